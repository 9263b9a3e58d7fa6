# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""The direction of #include between folders. Usage: dependencies.py SOURCE_DIRECTORY"""

import graphlib
import re
import sys
from pathlib import Path

PUBLIC = {'rdmadev.h', 'rdmadev_debug.h', 'rdmadev_pkt.h', 'rdmadev_ipoib.h'}
DRIVER = {'drivers/common', 'lib/rdmadev'}
MAY_USE = {
    'drivers/common': set(),
    'drivers/softhca': {'drivers/common'},
    'lib/rdmadev': {'drivers/common'},
    'lib/cm': DRIVER,
    'lib/pkt': DRIVER,
    'lib/ipoib': DRIVER | {'lib/pkt'},
    'drivers/iwarp': DRIVER,
    'drivers/uverbs': DRIVER,
    'drivers/verbs': DRIVER | {'drivers/uverbs'},
    'drivers/mlx5': DRIVER | {'drivers/uverbs', 'lib/cm'},
    'drivers/drivers.c': {'drivers/iwarp', 'drivers/mlx5', 'drivers/verbs'},
    'app/common': set(),
    'app/perf': {'app/common'},
    'app/testpmd': {'app/common'},
    'app/softhca': {'app/common', 'drivers/common', 'drivers/softhca'},
}
SEAM = ('drivers/mlx5/soft', 'drivers/softhca/softhca.h')


def part_of(path):
    return '/'.join(path.split('/')[:2])


def is_allowed(user, header):
    part, name = part_of(user), header.rsplit('/', 1)[1]
    if part == part_of(header) or (user.startswith(SEAM[0]) and header == SEAM[1]):
        return True
    if user.startswith(('app/', 'examples/')) and name in PUBLIC:
        return True
    if user.startswith('drivers/') and header == 'lib/rdmadev/private.h':
        return False
    return part_of(header) in MAY_USE.get(part, ())


def includes(root):
    files = [str(path.relative_to(root)) for top in ('app', 'drivers', 'examples', 'lib')
             for path in (root / top).rglob('*.[ch]')]
    for user in files:
        text = (root / user).read_text()
        for name in re.findall(r'^#include (?:"|<(?=rdmadev))(?:\.\./)*(.*)[">]', text, re.M):
            found = [path for path in files if path.endswith('/' + name)]
            nearest = [path for path in found if part_of(path) == part_of(user)] or found
            yield user, next((path for path in nearest if is_allowed(user, path)), nearest[0])


def the_rules_have_no_cycle(_):
    graphlib.TopologicalSorter(MAY_USE).prepare()


def the_rules_refuse_shortcuts(_):
    assert not is_allowed('drivers/mlx5/send.c', 'drivers/softhca/softhca.h')
    assert not is_allowed('drivers/mlx5/soft.c', 'drivers/softhca/hca.h')
    assert not is_allowed('drivers/softhca/qp.c', 'lib/rdmadev/rdmadev.h')
    assert not is_allowed('app/perf/main.c', 'lib/rdmadev/rdmadev_driver.h')


def every_include_follows_them(root):
    edges = list(includes(root))
    assert ('drivers/mlx5/soft.c', SEAM[1]) in edges
    wrong = [edge for edge in edges if not is_allowed(*edge)]
    assert not wrong, wrong


for check in the_rules_have_no_cycle, the_rules_refuse_shortcuts, every_include_follows_them:
    check(Path(sys.argv[1]))
    print('[       OK ]', check.__name__)
