# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

app_common = declare_dependency(
        link_with: static_library('app_common', files('eal.c'), dependencies: dpdk),
        include_directories: include_directories('.'),
        dependencies: dpdk,
)
