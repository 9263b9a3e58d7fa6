# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

mlx5_sources = files(
        'address.c',
        'command.c',
        'counters.c',
        'cq.c',
        'device.c',
        'event.c',
        'map.c',
        'memory.c',
        'owner.c',
        'poll.c',
        'poll_error.c',
        'qp.c',
        'qp_state.c',
        'recv.c',
        'send.c',
        'soft.c',
        'soft_iommu.c',
        'srq.c',
        'submit.c',
)
mlx5_includes = include_directories('.')
