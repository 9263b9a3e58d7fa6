# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Run groups of benchmarks, and print one table of them. Usage: table.py BUILD [--json] GROUP...

A group is a script that prints, for each paired run: name, ours, the peer's, unit, and perhaps
our 99.9th percentile. A row is the run whose ratio is the median. The exit status is 1 if a row
misses what it must hold.
"""

import collections
import fnmatch
import json
import subprocess
import sys
from pathlib import Path

# Name, the peer, which way is better, and the ratios that it must and that it aims to reach.
# With '+', the bound is on the difference.
ROWS = [
    ('post_poll_1', 'libmlx5', '<=', 0.40, 0.25),
    ('post_poll_32', 'libmlx5', '<=', 0.33, 0.20),
    ('recv_32', 'libmlx5', '<=', 0.40, 0.25),
    ('empty_poll', 'libmlx5', '<=', 0.50, 0.30),
    ('*_barriers', 'libmlx5', '<=', 1, None),
    ('*_mmio', 'libmlx5', '<=', 1, None),
    ('*_lines', 'libmlx5', '<=', 1, None),
    ('*_recorded', 'ours, on record', '<=', 1.05, None),
    ('shm_floor', 'a cache line between cores', None, None, None),
    ('shm_lat', 'UCX tag_lat', '<=', 1.5, 1.0),
    ('shm_lat_ofi', 'fi_pingpong, by the means', '<=', 0.75, 0.45),
    ('shm_rate', 'UCX tag_bw', '>=', 1.2, 3),
    ('shm_bw', 'UCX tag_bw', '>=', 0.7, 1.2),
    ('eth_lat', 'bare frames on memif', '<=', 1.5, 1.2),
    ('qp_scale', '1 QP, against 10,000', '<=', 1.1, 1.0),
    ('qp_spread', '1 QP, against 1,000', '>=', 0.5, 0.8),
    ('two_lcores', 'one lcore', None, None, None),
    ('qp_create', 'each of 1,000, against 10,000', '<=', 1.5, 1.0),
    ('qp_memory', 'each of 1,000, against 10,000', '<=', 1.1, 1.0),
    ('start_up', 'EAL alone', None, None, None),
    ('pkt_*', 'bare calls', '+', 40, None),
    ('ipoib_*', '1 connection, against 128', '<=', 1.1, None),
    ('iwarp_lat', 'busy-polled TCP', '<=', 1.15, None),
    ('iwarp_lat_ucx', 'UCX tag_lat over TCP', '<=', 1, None),
    ('iwarp_bw', 'iperf3', '>=', 0.85, None),
    ('iwarp_bw_crc', 'iperf3', '>=', 0.7, None),
    ('iwarp_idle_*', 'no idle QPs, against 1,000', '<=', 1.1, None),
    ('incast*', 'one sender, against eight', '>=', 0.5, None),
]


def rule_of(name):
    return next(rule for rule in ROWS if fnmatch.fnmatch(name, rule[0]))


def ratio_of(ours, peer):
    if peer == 0:
        return 1.0 if ours == 0 else None
    return ours / peer


def run_group(build, group):
    print(f'bench: {group}', file=sys.stderr)
    script = subprocess.run([Path(__file__).with_name(f'{group}.sh'), build], check=False,
                            stdout=subprocess.PIPE, text=True)
    if script.returncode != 0:
        sys.exit(f'{script.stdout}bench: {group} has failed')
    runs = collections.defaultdict(list)
    for line in script.stdout.splitlines():
        if line.startswith('lab:'):
            continue
        name, ours, peer, unit, *tail = line.split()
        runs[name].append({'name': name, 'ours': float(ours), 'peer': float(peer),
                           'ratio': ratio_of(float(ours), float(peer)), 'unit': unit,
                           'ours_p99_9': float(tail[0]) if tail else None})
    return [sorted(rows, key=lambda row: row['ratio'])[len(rows) // 2] for rows in runs.values()]


def holds(row):
    _, _, way, must, _ = rule_of(row['name'])
    if way is None:
        return True
    if way == '+':
        return row['ours'] - row['peer'] <= must
    if row['ratio'] is None:
        return False
    return row['ratio'] <= must if way == '<=' else row['ratio'] >= must


def show(rows):
    layout = '{:<22} {:>9} {:>8} {:>9} {:<12} {:>6} {:>8} {:>5}  {}'
    print('Measured on the software HCA and over TCP, not on a card.\n')
    print(layout.format('name', 'ours', '99.9%', 'peer', 'unit', 'ratio', 'must', 'aim',
                        'the peer'))
    for row in rows:
        _, peer, way, must, aim = rule_of(row['name'])
        ours, tail, theirs = ('' if row[key] is None else f'{row[key]:.5g}'
                              for key in ('ours', 'ours_p99_9', 'peer'))
        print(layout.format(row['name'], ours, tail, theirs, row['unit'],
                            '' if row['ratio'] is None else f"{row['ratio']:.2f}",
                            f'{way} {must}' if way else '', aim or '',
                            peer + ('' if holds(row) else '  MISSED')))


def main(build, *words):
    rows = [row for group in words if group != '--json' for row in run_group(build, group)]
    if '--json' in words:
        print(json.dumps(rows, indent=2))
    else:
        show(rows)
    return 0 if all(holds(row) for row in rows) else 1


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
