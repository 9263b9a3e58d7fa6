# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

mlx5_sources = files(
        'address.c',
        'card.c',
        'card_check.c',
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
        'port.c',
        'qp.c',
        'qp_state.c',
        'recv.c',
        'send.c',
        'soft.c',
        'soft_iommu.c',
        'srq.c',
        'submit.c',
        'vfio.c',
        'vfio_guard.c',
)
mlx5_dependencies = [dependency('libmlx5'), dependency('libibverbs'), dependency('libpci')]
