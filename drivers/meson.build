# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

common_includes = include_directories('common')
common_sources = files('common/devargs.c')

subdir('softhca')
subdir('uverbs')
subdir('mlx5')
subdir('iwarp')
subdir('verbs')

driver_sources = files('drivers.c') + mlx5_sources + iwarp_sources + uverbs_sources + verbs_sources
driver_dependencies = mlx5_dependencies + softhca_dependencies + uverbs_dependencies
