/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What this process has mapped at an address. */

#ifndef MLX_VMA_H
#define MLX_VMA_H

#include <stdbool.h>
#include <stdint.h>

struct mlx_vma {
	uint64_t run; /* bytes from the address to the mapping's end */
	uint64_t offset; /* of the address, in the file */
	bool readable;
	bool writable;
	bool vfio_device;
};

/** @return false if nothing is mapped there. */
bool mlx_vma_at(const void *address, struct mlx_vma *vma);

#endif
