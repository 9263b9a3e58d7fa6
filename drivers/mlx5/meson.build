# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

mlx5_sources = files(
        'address.c',
        'card.c',
        'card_check.c',
        'command.c',
        'counters.c',
        'cq.c',
        'decode.c',
        'describe.c',
        'device.c',
        'discovery.c',
        'dm.c',
        'dm_copy.c',
        'dm_probe.c',
        'dump.c',
        'event.c',
        'infiniband.c',
        'kernel.c',
        'kernel_memory.c',
        'kernel_objects.c',
        'memory.c',
        'neighbour.c',
        'net.c',
        'net_queues.c',
        'owner.c',
        'owner_dm.c',
        'poll.c',
        'poll_error.c',
        'port.c',
        'qp.c',
        'qp_state.c',
        'raw.c',
        'recv.c',
        'send.c',
        'soft.c',
        'soft_export.c',
        'soft_iommu.c',
        'srq.c',
        'submit.c',
        'syndrome.c',
        'vfio.c',
        'vfio_export.c',
        'vfio_guard.c',
)
mlx5_sources += custom_target('prm-names',
        input: files('../common/prm_fields.h', '../common/prm_cmd.h'),
        output: 'prm_names.c',
        command: [find_program('python3'), files('../../devtools/prm_names.py'), '@INPUT@'],
        capture: true,
)
mlx5_dependencies = [dependency('libmlx5'), dependency('libpci')]
mlx5_args = []
if cc.has_function('mlx5dv_devx_uar_export_dmabuf_fd', dependencies: mlx5_dependencies)
    mlx5_args += '-DHAVE_DMABUF_EXPORT'
endif
