/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file maps and unmaps host memory for the card's DMA, using the VFIO container's ioctls. */

#include <errno.h>
#include <linux/vfio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include <rte_log.h>

#include "dma.h"

#define PAGE ((uint64_t)PRM_ADAPTER_PAGE_SIZE)
#define INFO_SIZE 4096u
/*
 * The IOVA allocator hands out about this much unused address space before it reuses freed
 * addresses. The 1 GiB costs 2 MiB of IOMMU page tables.
 */
#define SLACK (UINT64_C(1) << 30)
#define MAX_IOVA ((UINT64_C(1) << 48) - 1)
/*
 * Linux before 5.4 does not report the usable IOVA ranges. The driver then uses 4 GiB to 512 GiB,
 * which is above the reserved regions and within the address width of every IOMMU.
 */
#define SAFE_RANGE ((struct vfio_iova_range){UINT64_C(1) << 32, (UINT64_C(1) << 39) - 1})

static struct vfio_iova_range
largest_range(const struct vfio_iommu_type1_info *info)
{
	const struct vfio_iommu_type1_info_cap_iova_range *cap;
	struct vfio_iova_range largest = {0};

	for (uint32_t at = info->cap_offset; at != 0; at = cap->header.next) {
		cap = RTE_PTR_ADD(info, at);
		if (cap->header.id != VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE)
			continue;
		for (uint32_t i = 0; i < cap->nr_iovas; i++) {
			struct vfio_iova_range range = cap->iova_ranges[i];

			range.end = RTE_MIN(range.end, MAX_IOVA);
			if (range.start < range.end &&
			    range.end - range.start > largest.end - largest.start)
				largest = range;
		}
	}
	return largest.end != 0 ? largest : SAFE_RANGE;
}

int
vfio_dma_init(struct vfio_dma *dma, int container_fd)
{
	union {
		struct vfio_iommu_type1_info info;
		uint8_t capabilities[INFO_SIZE];
	} answer = {0};
	struct vfio_iova_range range;

	answer.info.argsz = sizeof(answer);
	if (ioctl(container_fd, VFIO_IOMMU_GET_INFO, &answer) < 0)
		return rdev_fail(EIO, "cannot query the card's IOMMU: %s", strerror(errno));
	range = largest_range(&answer.info);
	/*
	 * Leave the first eighth of the IOVA range to libmlx5. libmlx5 maps its own memory in the
	 * same container, and always takes the lowest free addresses.
	 */
	range.start += (range.end - range.start) / 8;
	dma->container_fd = container_fd;
	pthread_mutex_init(&dma->lock, NULL);
	iova_space_init(&dma->space, RTE_ALIGN_CEIL(range.start, PAGE), range.end + 1, SLACK);
	return 0;
}

static void
free_range(struct vfio_dma *dma, struct iova_range *range)
{
	pthread_mutex_lock(&dma->lock);
	iova_free(&dma->space, range);
	pthread_mutex_unlock(&dma->lock);
	free(range);
}

int
vfio_dma_map(struct vfio_dma *dma, void *addr, size_t size, bool writable, uint64_t page_size,
	     uint64_t offset, struct mlx_mapping *mapping)
{
	uint64_t lead = (uintptr_t)addr % PAGE;
	struct vfio_iommu_type1_dma_map map = {
		.argsz = sizeof(map),
		.flags = VFIO_DMA_MAP_FLAG_READ | (writable ? VFIO_DMA_MAP_FLAG_WRITE : 0),
		.vaddr = (uintptr_t)addr - lead,
		.size = RTE_ALIGN_CEIL(lead + size, PAGE),
	};
	struct iova_range *range = calloc(1, sizeof(*range));
	bool placed;
	int error;

	if (range == NULL)
		return ENOMEM;
	range->size = map.size;
	pthread_mutex_lock(&dma->lock);
	placed = iova_alloc(&dma->space, range, page_size, offset - lead);
	pthread_mutex_unlock(&dma->lock);
	if (!placed) {
		free(range);
		return ENOSPC;
	}
	map.iova = range->start;
	if (ioctl(dma->container_fd, VFIO_IOMMU_MAP_DMA, &map) < 0) {
		error = errno;
		free_range(dma, range);
		return error;
	}
	*mapping = (struct mlx_mapping){range->start + lead, range};
	return 0;
}

void
vfio_dma_unmap(struct vfio_dma *dma, struct mlx_mapping *mapping)
{
	struct iova_range *range = mapping->handle;
	struct vfio_iommu_type1_dma_unmap unmap = {
		.argsz = sizeof(unmap), .iova = range->start, .size = range->size};

	/*
	 * If unmapping fails, the IOVA range stays allocated, because addresses that are still
	 * mapped must not be reused.
	 */
	if (ioctl(dma->container_fd, VFIO_IOMMU_UNMAP_DMA, &unmap) < 0) {
		RDEV_LOG(ERR, "VFIO refused to unmap memory: %s", strerror(errno));
		return;
	}
	free_range(dma, range);
}

void
vfio_dma_free(struct vfio_dma *dma)
{
	struct iova_range *range, *next;

	for (range = TAILQ_FIRST(&dma->space.ranges); range != NULL; range = next) {
		next = TAILQ_NEXT(range, link);
		free(range);
	}
}
