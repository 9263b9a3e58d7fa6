# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

perf_stats_sources = files('stats.c', 'mesh_plan.c', 'window.c')
perf_includes = include_directories('.')

pmix = dependency('pmix', required: get_option('mesh'), include_type: 'system')
mesh_sources = files('mesh_missing.c')
if pmix.found()
    mesh_sources = files('launcher.c', 'mesh.c', 'mesh_plot.c', 'mesh_report.c')
endif

perf_dependencies = [app_common, jansson, libm, threads, pmix]

# All but main(), which a fuzz target replaces.
perf_library = static_library('perf',
        perf_stats_sources,
        mesh_sources,
        files(
            'bandwidth.c',
            'buffer.c',
            'channel.c',
            'channel_rdma.c',
            'channel_tcp.c',
            'cpu.c',
            'credit.c',
            'delivery.c',
            'device.c',
            'document.c',
            'flags.c',
            'greeting.c',
            'handshake.c',
            'inbound.c',
            'key.c',
            'latency.c',
            'meeting.c',
            'options.c',
            'outcome.c',
            'outfile.c',
            'plot.c',
            'progress.c',
            'queues.c',
            'report.c',
            'session.c',
            'stream.c',
            'svg.c',
            'table.c',
            'verify.c',
            'watch.c',
        ),
        dependencies: [rdmadev_dep.partial_dependency(compile_args: true, includes: true), perf_dependencies],
)
perf_parts = declare_dependency(link_with: perf_library, include_directories: perf_includes,
        dependencies: perf_dependencies)

perf = executable('rdmadev-perf', 'main.c',
        dependencies: [perf_parts, rdmadev_dep],
        install: true,
        install_rpath: app_rpath,
)
