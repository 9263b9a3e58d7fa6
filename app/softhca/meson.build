# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

softhca_app = executable('rdmadev-softhca', 'main.c',
        c_args: version_define,
        dependencies: [softhca_pci, app_common],
        install: true,
)
