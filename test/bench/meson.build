# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

executable('bench-datapath', 'datapath.c', dependencies: [rdmadev_dep, app_common])
bench_incast = executable('bench-incast', 'incast.c', dependencies: [rdmadev_dep, app_common])
executable('bench-pkt', 'pkt.c', dependencies: [internals, clock])
executable('bench-iwarp', 'iwarp.c', dependencies: [rdmadev_dep, app_common])
