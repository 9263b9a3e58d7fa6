/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares the functions that map memory for a card's DMA, in the VFIO container that
 * libmlx5 has opened for the card.
 */

#ifndef MLX_VFIO_DMA_H
#define MLX_VFIO_DMA_H

#include "iova.h"
#include "mlx5/access/access.h"

struct vfio_dma {
	int container_fd; /* The VFIO container's descriptor, which libmlx5 owns and closes. */
	pthread_mutex_t lock; /* This lock protects space, and is never held during an ioctl. */
	struct iova_space space;
};

int vfio_dma_init(struct vfio_dma *dma, int container_fd);
/**
 * Map memory for DMA, as the dma_map operation of struct mlx_access describes.
 * @return 0, or a positive errno, which is libmlx5's convention. No error message is set.
 */
int vfio_dma_map(struct vfio_dma *dma, void *addr, size_t size, bool writable, uint64_t page_size,
		 uint64_t offset, struct mlx_mapping *mapping);
void vfio_dma_unmap(struct vfio_dma *dma, struct mlx_mapping *mapping);
/**
 * Free the records of any remaining mappings. The kernel removes the mappings themselves when the
 * VFIO container is closed.
 */
void vfio_dma_free(struct vfio_dma *dma);

#endif
