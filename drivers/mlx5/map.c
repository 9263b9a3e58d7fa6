/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Finding an object from the number that the card gave it. */

#include <stdlib.h>

#include "mlx.h"

void *
mlx_map_make_entry(struct mlx_map *map, uint32_t number, size_t entry_size)
{
	void **leaf = &map->leaves[number >> MLX_MAP_LOG_LEAF];

	if (*leaf == NULL)
		__atomic_store_n(leaf, rdev_zalloc(MLX_MAP_LEAF * entry_size), __ATOMIC_RELEASE);
	return mlx_map_entry(map, number, entry_size);
}

int
mlx_map_set(struct mlx_map *map, uint32_t number, void *object)
{
	void **entry = mlx_map_make_entry(map, number, sizeof(*entry));

	if (entry == NULL)
		return -ENOMEM;
	*entry = object;
	return 0;
}

void
mlx_map_clear(struct mlx_map *map, uint32_t number)
{
	void **entry = mlx_map_entry(map, number, sizeof(*entry));

	if (entry != NULL)
		*entry = NULL;
}

void
mlx_map_free(struct mlx_map *map)
{
	for (size_t i = 0; i < RTE_DIM(map->leaves); i++)
		free(map->leaves[i]);
}
