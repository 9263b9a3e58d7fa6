# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# Its own library, built without the include paths of the driver and of lib/rdmadev.
softhca_lib = static_library('softhca',
        common_sources,
        files(
            'datagram.c',
            'deliver.c',
            'dma.c',
            'doorbell.c',
            'faults.c',
            'fw.c',
            'fw_counters.c',
            'fw_device.c',
            'fw_dm.c',
            'fw_host_pages.c',
            'fw_memory.c',
            'fw_pages.c',
            'fw_port.c',
            'fw_qp.c',
            'fw_queues.c',
            'hca.c',
            'notify.c',
            'objects.c',
            'options.c',
            'progress.c',
            'qp.c',
            'recv_wqe.c',
            'requester.c',
            'responder.c',
            'response.c',
            'retransmit.c',
            'segments.c',
            'send_wqe.c',
            'shm_link.c',
            'shm_ring.c',
            'shm_socket.c',
        ),
        include_directories: common_includes,
        dependencies: [dpdk, threads],
        gnu_symbol_visibility: 'hidden',
        pic: true,
)
softhca_includes = include_directories('.')

# The PCI face is for rdmadev-softhca alone, and stays out of the library.
softhca_pci = declare_dependency(
        link_with: static_library('softhca_pci',
            files('pci/bar.c', 'pci/command_queue.c', 'pci/config.c', 'pci/device.c',
                'pci/mappings.c', 'pci/vfio_user.c'),
            include_directories: common_includes,
            link_with: softhca_lib,
            dependencies: dpdk,
        ),
        include_directories: [softhca_includes, common_includes],
        dependencies: [dpdk, threads],
)
