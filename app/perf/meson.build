# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

perf_stats_sources = files('stats.c')
perf_includes = include_directories('.')
perf = executable('rdmadev-perf',
        perf_stats_sources,
        files(
            'bandwidth.c',
            'buffer.c',
            'channel.c',
            'channel_rdma.c',
            'channel_tcp.c',
            'credit.c',
            'handshake.c',
            'key.c',
            'latency.c',
            'main.c',
            'meeting.c',
            'options.c',
            'outcome.c',
            'report.c',
            'session.c',
            'verify.c',
            'watch.c',
        ),
        dependencies: [rdmadev_dep, app_common, jansson, libm, threads],
        install: true,
        install_rpath: app_rpath,
)
