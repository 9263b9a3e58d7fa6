# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Print the instructions, barriers and first-level cache misses of a callgrind profile.

The profile must have addresses, and neither names nor positions compressed.
"""

import collections
import re
import subprocess
import sys


def barriers_of(path):
    """Fences and locked instructions. An exchange with memory is locked too."""
    listing = subprocess.run(['objdump', '-d', '--no-show-raw-insn', path],
                             check=True, capture_output=True, text=True).stdout
    return {int(address, 16) for address in
            re.findall(r'^ *([0-9a-f]+):\t(?:[lms]fence|lock |xchg .*\()', listing, re.M)}


def main(path):
    runs = collections.defaultdict(collections.Counter)
    totals = collections.Counter()
    events, binary, function = [], None, None
    lines = iter(open(path))
    for line in lines:
        key, _, value = line.strip().partition('=')
        if line.startswith('events:'):
            events = line.split()[1:]
        elif key == 'ob':
            binary = value
        elif key == 'fn':
            function = value
        elif key == 'calls':
            next(lines)
        elif line.startswith('0x') and not function.startswith('settle'):
            address, *counts = (int(word, 0) for word in line.split())
            totals.update(dict(zip(events, counts)))
            runs[binary][address] += counts[0] if counts else 0
    barriers = sum(counts[address] for binary, counts in runs.items()
                   if sum(counts.values()) > 0 and binary.startswith('/')
                   for address in barriers_of(binary))
    print(totals['Ir'], barriers, totals['D1mr'] + totals['D1mw'])


if __name__ == '__main__':
    main(sys.argv[1])
