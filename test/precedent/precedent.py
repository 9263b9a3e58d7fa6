# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Work out the shapes in traces of the software HCA, and compare them. See doc/precedent.md."""

import argparse
import sys
from pathlib import Path

from compare import judge, read_exceptions
from ifc import Headers
from shapes import Shapes
from traces import OURS, read_trace

HERE = Path(__file__).parent
REFERENCE = HERE / 'reference.txt'
EXCEPTIONS = HERE / 'exceptions.txt'


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('command', choices=('ours', 'theirs', 'judge'),
                        help="print our driver's shapes, or those of the others, or the findings")
    parser.add_argument('headers', type=Path, help="Linux's include/linux/mlx5")
    parser.add_argument('traces', type=Path, nargs='+', help='without marks, they count as soft')
    parser.add_argument('--reference', type=Path, default=REFERENCE, help='the shapes to judge by')
    arguments = parser.parse_args()

    headers, shapes = Headers(arguments.headers), Shapes()
    for trace in arguments.traces:
        read_trace(headers, trace, shapes)
    if arguments.command != 'judge':
        senders = OURS if arguments.command == 'ours' else shapes.senders() - OURS
        print(*shapes.only(senders).lines(), sep='\n')
        return 0
    ours = shapes.only(OURS)
    if not ours.kinds:
        sys.exit('the traces have nothing from our driver')
    findings = judge(ours, Shapes.read(arguments.reference), read_exceptions(EXCEPTIONS))
    print(*findings, f'{len(ours.kinds)} kinds of command and WQE from '
          f'{", ".join(sorted(ours.senders()))}: {len(findings)} findings', sep='\n')
    return 1 if findings else 0


if __name__ == '__main__':
    sys.exit(main())
