# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

cm_sources = files('active.c', 'cm.c', 'conn.c', 'end.c', 'passive.c', 'peer.c', 'send.c')
cm_includes = include_directories('.')
