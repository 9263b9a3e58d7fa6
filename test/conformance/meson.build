# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

conformance_parts = files('mix.c', 'other_process.c')
conformance_includes = include_directories('.')
conformance_fixture = declare_dependency(
        link_with: static_library('fixture', 'fixture.c',
            dependencies: [rdmadev_dep.partial_dependency(includes: true), test_support]),
        include_directories: conformance_includes,
)
conformance = executable('rdmadev-conformance',
        conformance_parts,
        files(
            'connection.c',
            'datagram.c',
            'dm.c',
            'dmabuf.c',
            'empty.c',
            'endpoint.c',
            'failure.c',
            'flow.c',
            'group.c',
            'main.c',
            'model.c',
            'object.c',
            'packets.c',
            'peer.c',
            'protection.c',
            'srq.c',
            'thread.c',
            'transfer.c',
            'wrap.c',
        ),
        c_args: '-DALLOW_EXPERIMENTAL_API', # pools with pinned buffers, in DPDK 22.11
        dependencies: [conformance_fixture, rdmadev_dep, test_support, threads],
        install: true,
        install_rpath: app_rpath,
)

installed += conformance
install_man('../../doc/man/rdmadev-conformance.1')

# Each of these reaches paths of the driver that the others do not.
conformance_runs = {
    'soft': ['soft'],
    'soft-plain-doorbells': ['soft,blueflame=0,host_atomics=1'],
    'soft-one-device-ipv6': ['soft,fabric=conformance,ip=fd00::1'],
    'soft-infiniband': ['soft,port_type=ib,sm_delay=0'],
    'iwarp': ['iwarp,timeout_ms=1500'],
    'iwarp-extended-ipv6': ['iwarp,ip=::1,crc=0,extensions=1,timeout_ms=1500'],
}
foreach name, args : conformance_runs
    test(name, conformance, args: args, suite: ['conformance'] + (name in ['soft', 'iwarp'] ? [] : ['long']),
            is_parallel: false, timeout: 600)
endforeach
