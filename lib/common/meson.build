# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

common_includes = include_directories('.')
common_sources = files('devargs.c', 'private_fd.c')
