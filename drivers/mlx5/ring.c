/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file allocates, maps and frees the memory of queue rings and doorbell records. */

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_malloc.h>

#include "mlx.h"

struct mlx_kept_memory {
	void *memory;
	SLIST_ENTRY(mlx_kept_memory) link;
};

static void *
alloc_aligned(const struct mlx_dev *dev, size_t size, size_t align)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = RTE_ALIGN_CEIL(size, page);
	/*
	 * Ask for more than one page, even for a small size, because that is faster. Page-aligned
	 * allocations leave many small gaps in DPDK's heap. DPDK would try each of those gaps for a
	 * request of one page or less, but skips them for a larger request.
	 */
	size_t asked = RTE_MAX(whole, page + 1);
	int node = dev->base.info.numa_node;
	void *memory;

	align = RTE_MAX(align, page);
	memory = rte_zmalloc_socket("rdmadev", asked, align, node);
	if (memory == NULL && node != SOCKET_ID_ANY)
		memory = rte_zmalloc("rdmadev", asked, align);
	if (memory == NULL)
		rdev_set_error("out of DPDK memory for a ring of %zu bytes: give EAL more with -m, "
			       "or reserve more hugepages",
			       whole);
	return memory;
}

void *
mlx_dma_alloc(const struct mlx_dev *dev, size_t size)
{
	return alloc_aligned(dev, size, 0);
}

/*
 * If the list entry cannot be allocated, the DMA memory is leaked. Leaking is safe, whereas freeing
 * memory that the card may still use is not.
 */
void
mlx_dma_keep(struct mlx_dev *dev, void *memory)
{
	struct mlx_kept_memory *kept = malloc(sizeof(*kept));

	if (kept == NULL)
		return;
	kept->memory = memory;
	RDEV_LOCKED(&dev->base);
	SLIST_INSERT_HEAD(&dev->kept_memory, kept, link);
}

void
mlx_dma_free_kept(struct mlx_kept_memory *list)
{
	for (struct mlx_kept_memory *next; list != NULL; list = next) {
		next = SLIST_NEXT(list, link);
		rte_free(list->memory);
		free(list);
	}
}

int
mlx_ring_alloc(struct mlx_dev *dev, struct mlx_ring *ring, size_t size, size_t align)
{
	size_t record_at = RTE_CACHE_LINE_ROUNDUP(size + ring->spare),
	       used = record_at + RTE_CACHE_LINE_SIZE;

	/*
	 * Align a large ring to a hugepage, so that the card can translate its addresses in
	 * hugepage units.
	 */
	if (size >= MLX_HUGEPAGE_SIZE && dev->base.info.page_size >= MLX_HUGEPAGE_SIZE)
		align = RTE_MAX(align, MLX_HUGEPAGE_SIZE);
	ring->memory = alloc_aligned(dev, used, align);
	if (ring->memory == NULL)
		return -ENOMEM;
	ring->record = (rte_be32_t *)(ring->memory + record_at);
	ring->allocated = RTE_ALIGN_CEIL(used, PRM_ADAPTER_PAGE_SIZE);
	/*
	 * ASan does not track DPDK's heap, so poison the padding after the doorbell record to catch
	 * overruns.
	 */
	ASAN_POISON_MEMORY_REGION(ring->memory + used, ring->allocated - used);
	return 0;
}

int
mlx_ring_create(struct mlx_dev *dev, struct mlx_ring *ring, size_t size)
{
	int ret = mlx_ring_alloc(dev, ring, size, 0);

	if (ret < 0)
		return ret;
	return dev->access->ring_map(dev, ring);
}

void
mlx_ring_destroy(struct mlx_dev *dev, struct mlx_object *queue, struct mlx_ring *ring)
{
	ASAN_UNPOISON_MEMORY_REGION(ring->memory, ring->allocated);
	/*
	 * If the firmware refuses to destroy the queue, the card may still write to the ring, so
	 * the ring must not be freed yet.
	 */
	if (mlx_object_destroy(dev, queue) < 0) {
		mlx_dma_keep(dev, ring->memory);
	} else {
		dev->access->ring_unmap(dev, ring);
		rte_free(ring->memory);
	}
	*ring = (struct mlx_ring){.spare = ring->spare};
}

void
mlx_wq_describe(uint8_t *wq, const struct rdmadev_pd *pd, const struct mlx_ring *ring,
		uint32_t entries, uint32_t log_stride)
{
	PRM_SET(wq, wq, pd, mlx_pd_number(pd));
	PRM_SET(wq, wq, log_wq_sz, rte_log2_u32(entries));
	PRM_SET(wq, wq, log_wq_stride, log_stride);
	PRM_SET(wq, wq, log_wq_pg_sz, ring->log_page_size);
	PRM_SET(wq, wq, dbr_addr, mlx_record_address(ring));
	prm_store64(PRM_AT(wq, wq, pas), ring->mapping.iova);
}
