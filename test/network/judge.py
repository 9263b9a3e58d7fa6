#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
"""Check a capture with scapy. Usage: judge.py FILE SOURCE [KEY=VALUE...]

Every RoCE frame must have the right ICRC. Those from SOURCE must have the
given vlan, priority and dscp, and use one port for each QP.
"""

import sys
from zlib import crc32

from scapy.all import IP, UDP, Dot1Q, IPv6, raw, rdpcap
from scapy.contrib.roce import BTH


def icrc_over_ipv6(ip):
    """Scapy knows only IPv4's. This is annex A17.3.3 on scapy's layers."""
    masked = ip.copy()
    masked.tc, masked.fl, masked.hlim = 0xff, 0xfffff, 0xff
    masked[UDP].chksum = 0xffff
    masked[BTH].fecn, masked[BTH].becn, masked[BTH].resv6 = 1, 1, 0x3f
    covered = raw(masked)[:40 + ip.plen - 4]
    return crc32(b'\xff' * 8 + covered).to_bytes(4, 'little')


def main():
    wanted = dict(word.split('=') for word in sys.argv[3:])
    ports = {}
    for frame in rdpcap(sys.argv[1]):
        if BTH not in frame:
            continue
        ip = frame[IP] if IP in frame else frame[IPv6]
        right = (frame[BTH].compute_icrc(None) if IP in frame
                 else icrc_over_ipv6(ip))
        assert frame[BTH].icrc.to_bytes(4, 'big') == right, frame.summary()
        if ip.src != sys.argv[2]:
            continue
        tag = frame[Dot1Q] if Dot1Q in frame else None
        seen = {'vlan': tag.vlan if tag else 0,
                'priority': tag.prio if tag else 0,
                'dscp': (ip.tos if IP in frame else ip.tc) >> 2}
        for key, value in seen.items():
            assert value == int(wanted.get(key, 0)), (key, value)
        assert frame[UDP].sport >= 0xc000
        ports.setdefault(frame[BTH].dqpn, set()).add(frame[UDP].sport)
    assert ports and all(len(used) == 1 for used in ports.values()), ports
    # Shared memory has no UDP header, and its capture makes one up.
    if wanted.get('link') != 'shm':
        assert len(set.union(*ports.values())) > 1, ports
    print('scapy agrees')


main()
