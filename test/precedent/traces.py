# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Turn the files that the software HCA writes with trace=FILE into shapes."""

from functools import cache
from pathlib import Path

from commands import SERVICES, Command
from doorbells import DOORBELLS, doorbell_shape
from ifc import Headers
from shapes import Shapes
from wqes import Wqe

OURS = {'soft', 'vfio', 'kernel'}  # the paths of our driver; every other sender is a precedent
NOBODY = '-'
UNKNOWN_OPCODE = 2  # a status


def padded(digits: str, size: int) -> bytes:
    """The trace leaves out trailing zeros."""
    return bytes.fromhex(digits).ljust(size, b'\0')


@cache
def decode(headers: Headers, digits: str, size: int) -> Command:
    return Command(headers, bytes.fromhex(digits), size)


def read_trace(headers: Headers, path: Path, shapes: Shapes) -> None:
    """A line `mark SENDER [OTHER]` says who sends what follows. OTHER sends what has uid 0."""
    sender = sender_of_uid_0 = 'soft'
    services: dict[tuple[str, int], str] = {}  # by device and QP number
    for line in path.read_text().splitlines():
        what, *words = line.split()
        if what == 'mark':
            sender, sender_of_uid_0 = words[0], words[-1]
            continue
        if what == 'pcie':
            continue
        device, link, size = words[0], words[1], int(words[2])
        if what == 'command':
            command, answer = decode(headers, words[3], size), padded(words[4], 16)
            uid, status = int.from_bytes(padded(words[3], 4)[2:4], 'big'), answer[0]
            kind, shape = [command.name, *command.variant()], command.shape
            if command.name == 'CREATE_QP':
                kind.append(SERVICES.get(command.found['st'], str(command.found['st'])))
                if status == 0:
                    services[device, int.from_bytes(answer[9:12], 'big')] = kind[-1]
            elif command.name.endswith(('_QP', '_MCG')):
                kind.append(services.get((device, command.found['qpn']), 'unknown'))
        elif what in DOORBELLS:
            uid, status = int(words[3]), 0
            kind, shape = ['DOORBELL', what], doorbell_shape(what, padded(words[4], size))
        else:
            uid, status, service = int(words[3]), 0, SERVICES.get(int(words[4]), words[4])
            wqe = Wqe(headers, what, service, padded(words[5], size))
            kind, shape = ['WQE', wqe.name, service], wqe.shape
        who = sender if uid != 0 else sender_of_uid_0
        # Test suites send bad commands on purpose, so a refused one is no precedent, unless the
        # software HCA merely lacks its opcode.
        if who in OURS or (who != NOBODY and status in (0, UNKNOWN_OPCODE)):
            shapes.add(' '.join([*kind, link]), who, shape)
