# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Run rdma-core's own tests on mlx5_0, and hold their failures against a list with reasons.

Usage: judge_pyverbs.py FAILURES GID_INDEX [MODULE...]
"""

import fnmatch
import sys
import unittest
from pathlib import Path


def main(failures, gid, *modules):
    sys.argv = [sys.argv[0], '--dev', 'mlx5_0', '--gid', gid]
    from args_parser import parser
    parser.parse_args()

    modules = modules or sorted(path.stem for path in Path('/tmp/tests').glob('test_*.py'))
    known = [line.split()[0] for line in Path(failures).read_text().splitlines()
             if line and line[0] not in '# ']
    suite = unittest.defaultTestLoader.loadTestsFromNames([f'tests.{name}' for name in modules])
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    failed = {test.id().split()[0]: trace for test, trace in result.failures + result.errors}
    unknown = [name for name in failed if not any(fnmatch.fnmatch(name, k) for k in known)]
    passed = result.testsRun - len(failed) - len(result.skipped)
    print(f'| pyverbs: {passed} passed, {len(failed)} failed, {len(result.skipped)} skipped')
    for name in sorted(unknown):
        print(f'| no reason is listed for {name}:', *failed[name].splitlines()[-4:], sep='\n')
    return 1 if unknown or passed == 0 else 0


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
