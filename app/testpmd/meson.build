# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

testpmd = executable('rdmadev-testpmd', 'main.c',
        dependencies: rdmadev_dep,
        install: true,
        install_rpath: app_rpath,
)
