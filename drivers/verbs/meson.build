# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

verbs_sources = files(
        'counters.c',
        'cq.c',
        'device.c',
        'event.c',
        'flush.c',
        'group.c',
        'objects.c',
        'placement.c',
        'poll.c',
        'post.c',
        'probe.c',
        'provider.c',
        'qp.c',
        'srq.c',
        'workaround.c',
)

