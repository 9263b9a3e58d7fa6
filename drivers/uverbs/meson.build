# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

uverbs_sources = files(
        'channel.c',
        'cm_thread.c',
        'conn.c',
        'fork.c',
        'gid.c',
        'listen.c',
        'port.c',
)
uverbs_dependencies = [dependency('libibverbs'), dependency('librdmacm')]
