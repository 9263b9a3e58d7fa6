/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file allocates the card's on-chip memory. The card uses up at least one page of address
 * space for each allocation, however small. The driver therefore packs several small allocations
 * into one page.
 */

#include <stdlib.h>

#include <rte_bitops.h>

#include "dm.h"

#define SLOT PRM_MEMIC_BASE_SIZE
#define PAGE PRM_ADAPTER_PAGE_SIZE

void
mlx_dm_query(struct rdmadev *base, uint32_t type, struct rdmadev_dm_info *info)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;
	const struct mlx_dm_space *space = &dev->caps.dm[type];

	info->access = RDMADEV_ACCESS_ALL;
	if (type != RDMADEV_DM_MEMIC)
		info->access &= ~RDMADEV_ACCESS_REMOTE_ATOMIC;
	info->total = space->total;
	pthread_mutex_lock(&dev->dm_lock);
	info->free = space->total - space->unavailable - dev->dm_used[type];
	pthread_mutex_unlock(&dev->dm_lock);
	info->grain = space->grain;
	info->max_align = space->max_align;
}

static void
chunk_free(struct mlx_dev *dev, struct mlx_chunk *chunk)
{
	if (chunk->export_prepared)
		mlx_pages_unprepare_export(dev, chunk->block.cpu);
	dev->access->dm_free(dev, &chunk->block);
	LIST_REMOVE(chunk, link);
	free(chunk);
}

static int
chunk_alloc(struct mlx_dev *dev, uint32_t type, uint64_t size, uint64_t align, struct mlx_dm *dm)
{
	struct mlx_chunk *chunk = rdev_zalloc(sizeof(*chunk));
	int ret;

	if (chunk == NULL)
		return -ENOMEM;
	chunk->block = (struct mlx_dm_block){.type = type, .size = size};
	ret = dev->access->dm_alloc(dev, align, &chunk->block);
	if (ret < 0) {
		free(chunk);
		return ret;
	}
	LIST_INSERT_HEAD(&dev->dm_chunks, chunk, link);
	dm->chunk = chunk;
	return 0;
}

/*
 * A page of on-chip memory is divided into 64 slots of 64 bytes. Return a mask with one bit set for
 * each slot in the given byte range. @p size must be less than a page.
 */
static uint64_t
slots_of(uint64_t offset, uint64_t size)
{
	return ((UINT64_C(1) << size / SLOT) - 1) << offset / SLOT;
}

/*
 * Find room for a small allocation in an existing shared page. The fullest page that has room is
 * chosen, so that emptier pages can drain and be returned to the card.
 */
static bool
find_slots(const struct mlx_dev *dev, uint64_t align, struct mlx_dm *dm)
{
	struct mlx_chunk *chunk;
	int fullest = 0;

	LIST_FOREACH(chunk, &dev->dm_chunks, link) {
		int used = __builtin_popcountll(chunk->slots);

		for (uint64_t at = 0; used > fullest && at + dm->size <= PAGE; at += SLOT) {
			if ((chunk->block.address + at) % align == 0 &&
			    (chunk->slots & slots_of(at, dm->size)) == 0) {
				dm->chunk = chunk;
				dm->offset = at;
				fullest = used;
			}
		}
	}
	return dm->chunk != NULL;
}

static int
place_shared(struct mlx_dev *dev, uint64_t align, struct mlx_dm *dm)
{
	if (!find_slots(dev, align, dm)) {
		int ret = chunk_alloc(dev, RDMADEV_DM_MEMIC, PAGE, align, dm);

		/*
		 * A whole page could not be allocated, so retry with only the bytes that this
		 * allocation needs.
		 */
		if (ret == -ENOSPC)
			return chunk_alloc(dev, RDMADEV_DM_MEMIC, dm->size, align, dm);
		if (ret < 0)
			return ret;
	}
	dm->chunk->slots |= slots_of(dm->offset, dm->size);
	return 0;
}

static int
place_exportable(struct mlx_dev *dev, uint64_t align, struct mlx_dm *dm)
{
	int ret = chunk_alloc(dev, RDMADEV_DM_MEMIC, dm->size, align, dm);

	if (ret != 0)
		return ret;
	ret = mlx_pages_prepare_export(dev, dm->chunk->block.cpu, dm->size);
	if (ret < 0) {
		chunk_free(dev, dm->chunk);
		return ret;
	}
	dm->chunk->export_prepared = true;
	return 0;
}

static int
place(struct mlx_dev *dev, const struct rdmadev_dm_conf *conf, struct mlx_dm *dm)
{
	uint64_t grain = dev->caps.dm[conf->type].grain, align = RTE_MAX(conf->align, grain);

	if (conf->type != RDMADEV_DM_MEMIC) {
		/*
		 * This allocation will hold a table in the card's context memory (ICM). The card
		 * finds a table's entries by masking address bits, so the table's size must be a
		 * power of two, and the table must be aligned to that size.
		 */
		dm->size = rte_align64pow2(RTE_MAX(conf->length, grain));
		return chunk_alloc(dev, conf->type, dm->size, RTE_MAX(align, dm->size), dm);
	}
	if ((conf->flags & RDMADEV_DM_F_EXPORTABLE) != 0) {
		dm->size = RTE_ALIGN_CEIL(conf->length, PAGE);
		return place_exportable(dev, align, dm);
	}
	dm->size = RTE_ALIGN_CEIL(conf->length, SLOT);
	if (dm->size < PAGE)
		return place_shared(dev, align, dm);
	return chunk_alloc(dev, conf->type, dm->size, align, dm);
}

/*
 * Update space->unavailable after an attempt to allocate on-chip memory. That field estimates how
 * many of the card's advertised bytes this process cannot get. The driver reports the free size as
 * the total, minus the bytes in use, minus the unavailable bytes.
 *
 * If a kernel-bound card refused the allocation, count more bytes as unavailable, since other
 * processes probably hold them. After a success, make sure that the unavailable bytes do not exceed
 * the bytes that are not in use.
 */
static void
update_estimate(struct mlx_dev *dev, uint32_t type, uint64_t size, bool granted)
{
	struct mlx_dm_space *space = &dev->caps.dm[type];
	uint64_t unused = space->total - dev->dm_used[type];

	if (granted)
		space->unavailable = RTE_MIN(space->unavailable, unused);
	else if (dev->caps.shared && size <= unused)
		space->unavailable = RTE_MAX(space->unavailable, unused - size + space->grain);
}

static bool
can_allocate(struct mlx_dev *dev, uint64_t size)
{
	struct mlx_dm_block block = {.type = RDMADEV_DM_MEMIC, .size = size};

	if (dev->access->dm_alloc(dev, SLOT, &block) < 0)
		return false;
	dev->access->dm_free(dev, &block);
	return true;
}

/*
 * Some firmware cannot allocate all the MEMIC that it advertises (see rdma-core commit 259fab390).
 * A binary search finds the largest allocation that succeeds.
 */
void
mlx_dm_measure(struct mlx_dev *dev)
{
	struct mlx_dm_space *space = &dev->caps.dm[RDMADEV_DM_MEMIC];
	uint64_t given = 0, refused = space->total;

	if (space->total == 0 || can_allocate(dev, space->total))
		return;
	while (refused - given > SLOT) {
		uint64_t size = RTE_ALIGN_CEIL((given + refused) / 2, SLOT);

		if (can_allocate(dev, size))
			given = size;
		else
			refused = size;
	}
	space->unavailable = space->total - given;
}

int
mlx_dm_alloc(struct rdmadev *base, const struct rdmadev_dm_conf *conf, struct rdmadev_dm **out)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;
	struct mlx_dm *dm = rdev_zalloc(sizeof(*dm));
	int ret;

	if (dm == NULL)
		return -ENOMEM;
	ret = mlx_dev_check(dev);
	if (ret < 0)
		goto free_dm;
	pthread_mutex_lock(&dev->dm_lock);
	ret = place(dev, conf, dm);
	if (ret == 0)
		dev->dm_used[conf->type] += dm->size;
	if (ret == 0 || ret == -ENOSPC)
		update_estimate(dev, conf->type, dm->size, ret == 0);
	pthread_mutex_unlock(&dev->dm_lock);
	if (ret != 0)
		goto free_dm;
	rte_spinlock_init(&dm->part_lock);
	dm->base.address = dm->chunk->block.address + dm->offset;
	if (dm->chunk->block.cpu != NULL) {
		dm->base.words = (volatile uint32_t *)(dm->chunk->block.cpu + dm->offset);
		mlx_dm_zero(dm);
	}
	*out = &dm->base;
	return 0;
free_dm:
	free(dm);
	return ret;
}

void
mlx_dm_free(struct rdev_object *obj)
{
	struct mlx_dm *dm = container_of(obj, struct mlx_dm, base.obj);
	struct mlx_dev *dev = mlx_dev_of(obj);
	struct mlx_chunk *chunk = dm->chunk;

	pthread_mutex_lock(&dev->dm_lock);
	if (chunk->slots != 0)
		chunk->slots &= ~slots_of(dm->offset, dm->size);
	if (!chunk->exported)
		dev->dm_used[chunk->block.type] -= dm->size;
	if (!chunk->exported && chunk->slots == 0)
		chunk_free(dev, chunk);
	pthread_mutex_unlock(&dev->dm_lock);
	free(dm);
}

int
mlx_dm_export(struct rdmadev_dm *base, struct rdmadev_dmabuf *dmabuf)
{
	struct mlx_chunk *chunk = ((struct mlx_dm *)base)->chunk;
	struct mlx_dev *dev = mlx_dev_of(&base->obj);
	int ret = dev->access->export(dev, &chunk->block.object, chunk->block.cpu,
				      chunk->block.size, dmabuf);

	if (ret < 0)
		return ret;
	__atomic_store_n(&chunk->exported, true, __ATOMIC_RELAXED);
	return 0;
}

void
mlx_dm_close(struct mlx_dev *dev)
{
	struct mlx_chunk *chunk, *next;

	for (chunk = LIST_FIRST(&dev->dm_chunks); chunk != NULL; chunk = next) {
		next = LIST_NEXT(chunk, link);
		chunk_free(dev, chunk);
	}
}
