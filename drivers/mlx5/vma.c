/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vma.h"

/* A line is "start-end rwxp offset device inode name", with numbers in hexadecimal. */
static bool
covers(const char *line, uintptr_t address, struct mlx_vma *vma)
{
	char *next;
	uint64_t start = strtoull(line, &next, 16), end = strtoull(next + 1, &next, 16);

	if (address < start || address >= end)
		return false;
	*vma = (struct mlx_vma){
		.run = end - address,
		.offset = strtoull(next + sizeof("rwxp"), NULL, 16) + (address - start),
		.readable = next[1] == 'r',
		.writable = next[2] == 'w',
		.vfio_device = strstr(next, "[vfio-device]") != NULL,
	};
	return true;
}

bool
mlx_vma_at(const void *address, struct mlx_vma *vma)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	while (maps != NULL && !found && getline(&line, &size, maps) > 0)
		found = covers(line, (uintptr_t)address, vma);
	free(line);
	if (maps != NULL)
		fclose(maps);
	return found;
}
