# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# Users build these against the installed library, as a test does. Here they are tested and linted.
examples = {}
foreach name : ['ipoib-bridge', 'kv', 'pingpong', 'rping', 'sequencer', 'tunnel']
    examples += {name: executable(name + '-example', name / name + '.c', dependencies: rdmadev_dep)}
endforeach
foreach name : ['client', 'server']
    examples += {'rpc-' + name: executable('rpc-' + name, 'rpc' / name + '.c', dependencies: rdmadev_dep)}
endforeach
