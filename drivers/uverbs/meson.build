# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

uverbs_sources = files('conn.c', 'gid.c', 'port.c')
uverbs_dependencies = [dependency('libibverbs'), dependency('librdmacm')]
