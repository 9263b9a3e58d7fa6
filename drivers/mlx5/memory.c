/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Memory for rings, protection domains, and users' regions. */

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>
#include <rte_malloc.h>

#include "dm.h"

struct mlx_mr {
	struct rdev_mr base;
	struct mlx_key key;
	struct mlx_region *region;
};

void *
mlx_dma_alloc(const struct mlx_dev *dev, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = RTE_ALIGN_CEIL(size, page);
	/* Each aligned block leaves a gap of under a page, and DPDK looks through those for as
	 * much. */
	size_t asked = RTE_MAX(whole, page + 1);
	int node = dev->base.info.numa_node;
	void *memory = rte_zmalloc_socket("rdmadev", asked, page, node);

	if (memory == NULL && node != SOCKET_ID_ANY)
		memory = rte_zmalloc("rdmadev", asked, page);
	if (memory == NULL)
		rdev_set_error("out of DPDK memory for a ring of %zu bytes: give EAL more with -m, "
			       "or reserve more hugepages",
			       whole);
	return memory;
}

int
mlx_ring_alloc(struct mlx_dev *dev, struct mlx_ring *ring, size_t size)
{
	size_t record_at = RTE_CACHE_LINE_ROUNDUP(size), used = record_at + RTE_CACHE_LINE_SIZE;

	ring->memory = mlx_dma_alloc(dev, used);
	if (ring->memory == NULL)
		return -ENOMEM;
	ring->record = (rte_be32_t *)(ring->memory + record_at);
	ring->allocated = RTE_ALIGN_CEIL(used, PRM_ADAPTER_PAGE_SIZE);
	/* ASan knows nothing of DPDK's heap unless told. */
	ASAN_POISON_MEMORY_REGION(ring->memory + used, ring->allocated - used);
	return dev->access->umem_register(dev, ring->memory, ring->allocated, true, &ring->umem);
}

void
mlx_ring_free(struct mlx_dev *dev, struct mlx_ring *ring)
{
	if (ring->umem.made_by != 0)
		dev->access->umem_deregister(dev, &ring->umem);
	ASAN_UNPOISON_MEMORY_REGION(ring->memory, ring->allocated);
	rte_free(ring->memory);
}

void
mlx_wq_describe(uint8_t *wq, const struct rdmadev_pd *pd, const struct mlx_ring *ring,
		uint32_t entries, uint32_t log_stride)
{
	PRM_SET(wq, wq, pd, mlx_pd_number(pd));
	PRM_SET(wq, wq, log_wq_sz, rte_log2_u32(entries));
	PRM_SET(wq, wq, log_wq_stride, log_stride);
	PRM_SET(wq, wq, wq_umem_valid, 1);
	PRM_SET(wq, wq, wq_umem_id, ring->umem.id);
	PRM_SET(wq, wq, dbr_umem_valid, 1);
	PRM_SET(wq, wq, dbr_umem_id, ring->umem.id);
	PRM_SET(wq, wq, dbr_addr, mlx_record_offset(ring));
}

int
mlx_pd_create(struct rdmadev *base, struct rdmadev_pd **out)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;
	struct mlx_pd *pd = rdev_zalloc(sizeof(*pd));
	int ret = pd != NULL ? dev->access->pd_alloc(dev, &pd->object) : -ENOMEM;

	if (ret < 0) {
		free(pd);
		return ret;
	}
	*out = &pd->base;
	return 0;
}

void
mlx_pd_destroy(struct rdev_object *obj)
{
	struct mlx_pd *pd = container_of(obj, struct mlx_pd, base.obj);

	mlx_object_destroy(mlx_dev_of(obj), &pd->object);
	free(pd);
}

/** Finish a region whose key has been made, unless @p ret says otherwise. */
static int
publish_region(struct mlx_dev *dev, struct mlx_mr *mr, int ret, struct mlx_region region,
	       uint32_t access, struct rdev_mr **out)
{
	if (ret == 0)
		mr->region = rdev_map_make_entry(&dev->regions, mr->key.key >> 8, sizeof(region));
	if (mr->region == NULL) {
		if (ret == 0)
			dev->access->mr_deregister(dev, &mr->key);
		free(mr);
		return ret ?: -ENOMEM;
	}
	region.lkey = mr->key.key;
	if ((access & RDMADEV_ACCESS_LOCAL_WRITE) != 0)
		*mr->region = region;
	mr->base.pub = (struct rdmadev_mr){(uintptr_t)region.start, mr->key.key, mr->key.key};
	*out = &mr->base;
	return 0;
}

int
mlx_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
		struct rdev_mr **out)
{
	struct mlx_region region = {.pd = pd, .start = addr, .length = length};
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_mr *mr = rdev_zalloc(sizeof(*mr));
	int ret;

	if (mr == NULL)
		return -ENOMEM;
	ret = dev->access->mr_register(dev, mlx_pd_object(pd), addr, length, access, &mr->key);
	return publish_region(dev, mr, ret, region, access, out);
}

int
mlx_dm_register(struct rdmadev_dm *base, struct rdmadev_pd *pd, uint64_t offset, uint64_t length,
		uint32_t access, struct rdev_mr **out)
{
	const struct mlx_dm *dm = (const struct mlx_dm *)base;
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_mr *mr = rdev_zalloc(sizeof(*mr));
	struct mlx_region region = {0};
	int ret;

	if (mr == NULL)
		return -ENOMEM;
	if (base->words != NULL)
		region = (struct mlx_region){
			.pd = pd, .dm = base, .dm_offset = offset, .dm_length = length};
	ret = dev->access->dm_register(dev, mlx_pd_object(pd), &dm->chunk->block,
				       dm->offset + offset, length, access, &mr->key);
	return publish_region(dev, mr, ret, region, access, out);
}

int
mlx_import(struct rdmadev_pd *pd, const struct rdev_import *import, struct rdev_mr **out)
{
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_mr *mr;
	int ret;

	if (dev->access->import == NULL)
		return -ENOTSUP;
	mr = rdev_zalloc(sizeof(*mr));
	if (mr == NULL)
		return -ENOMEM;
	ret = publish_region(dev, mr, dev->access->import(dev, mlx_pd_object(pd), import, &mr->key),
			     (struct mlx_region){0}, import->access, out);
	if (ret == 0)
		(*out)->pub.addr = import->offset;
	return ret;
}

void
mlx_mr_deregister(struct rdev_object *obj)
{
	struct mlx_mr *mr = container_of(obj, struct mlx_mr, base.obj);
	struct mlx_dev *dev = mlx_dev_of(obj);

	mr->region->pd = NULL;
	dev->access->mr_deregister(dev, &mr->key);
	free(mr);
}
