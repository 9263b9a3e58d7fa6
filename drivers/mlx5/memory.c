/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Memory for rings, protection domains, and users' regions. */

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_malloc.h>

#include "mlx.h"

struct mlx_mr {
	struct rdev_mr base;
	struct mlx_key key;
	struct mlx_region *region;
};

void *
mlx_dma_alloc(const struct mlx_dev *dev, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = RTE_ALIGN_CEIL(size, page);
	int node = dev->base.info.numa_node;
	void *memory = rte_zmalloc_socket("rdmadev", whole, page, node);

	if (memory == NULL && node != SOCKET_ID_ANY)
		memory = rte_zmalloc("rdmadev", whole, page);
	if (memory == NULL)
		rdev_set_error("out of DPDK memory for a ring of %zu bytes: give EAL more with -m, "
			       "or reserve more hugepages",
			       whole);
	return memory;
}

int
mlx_ring_alloc(struct mlx_dev *dev, struct mlx_ring *ring, size_t size)
{
	size_t record_at = RTE_CACHE_LINE_ROUNDUP(size), used = record_at + 2 * sizeof(rte_be32_t);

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

int
mlx_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
		struct rdev_mr **out)
{
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_mr *mr = rdev_zalloc(sizeof(*mr));
	int ret;

	if (mr == NULL)
		return -ENOMEM;
	ret = dev->access->mr_register(dev, mlx_pd_number(pd), addr, length, access, &mr->key);
	if (ret < 0)
		goto free_mr;
	mr->region = mlx_map_make_entry(&dev->regions, mr->key.key >> 8, sizeof(*mr->region));
	if (mr->region == NULL) {
		ret = -ENOMEM;
		goto deregister;
	}
	if ((access & RDMADEV_ACCESS_LOCAL_WRITE) != 0)
		*mr->region = (struct mlx_region){mr->key.key, pd, addr, length};
	mr->base.pub = (struct rdmadev_mr){(uintptr_t)addr, mr->key.key, mr->key.key};
	*out = &mr->base;
	return 0;

deregister:
	dev->access->mr_deregister(dev, &mr->key);
free_mr:
	free(mr);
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
