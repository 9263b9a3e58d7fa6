# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Check in a card's trace that each CQ and umem of 2 MiB or more had pages of 2 MiB or more.

Regions are not judged, because Linux chooses their pages with no say of ours.
Usage: judge_pages.py LINUX_HEADERS TRACE
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / 'precedent'))
from commands import Command  # noqa: E402
from ifc import Headers  # noqa: E402

HUGEPAGE = 2 << 20


def size_and_page(command):
    found = command.found
    page = 4096 << found['log_page_size']
    if command.name == 'CREATE_CQ':
        return 64 << found['log_cq_size'], page
    return found['num_of_mtt'] * page, page


headers = Headers(Path(sys.argv[1]))
unseen = {'CREATE_CQ', 'CREATE_UMEM'}
judged = frozenset(unseen)
for line in Path(sys.argv[2]).read_text().rpartition('mark kernel')[2].splitlines():
    if not line.startswith('command '):
        continue
    words = line.split()
    command = Command(headers, bytes.fromhex(words[4]), int(words[3]))
    if command.name not in judged:
        continue
    size, page = size_and_page(command)
    if size >= HUGEPAGE:
        print(f'| {command.name}: {size >> 10} KiB in pages of {page >> 10} KiB')
        assert page >= HUGEPAGE
        unseen.discard(command.name)
assert not unseen, f'the trace has no large {unseen}'
