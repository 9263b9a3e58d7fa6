# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

executable('bench-datapath', 'datapath.c', dependencies: [rdmadev_dep, app_common])

# Users build these against the installed library, as a test does. Here they get linted.
executable('pingpong', meson.project_source_root() / 'examples/pingpong/pingpong.c',
        dependencies: rdmadev_dep)
