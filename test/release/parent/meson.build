# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# A user's project, with rdmadev in subprojects/.
project('parent', 'c')

executable('pingpong', 'pingpong.c', dependencies: dependency('rdmadev'))
