/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The regions of a domain, and the table that finds them. */

#include <errno.h>
#include <stdlib.h>

#include "keys.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static uint64_t
last_page(const struct pkt_region *region)
{
	return (region->start + region->size - 1) >> PKT_PAGE_BITS;
}

static struct pkt_region **
entry_of(const struct pkt_keys *keys, uint64_t page)
{
	struct pkt_region ***middle = LOAD(keys->pages[page >> 2 * PKT_LEVEL_BITS]), **leaf;

	leaf = middle != NULL ? LOAD(middle[(page >> PKT_LEVEL_BITS) % PKT_LEVEL_SIZE]) : NULL;
	return leaf != NULL ? &leaf[page % PKT_LEVEL_SIZE] : NULL;
}

bool
pkt_key_find(struct pkt_key_cache *cache, uint64_t addr, uint32_t length)
{
	struct pkt_region **entry =
		addr < PKT_ADDRESS_LIMIT ? entry_of(cache->keys, addr >> PKT_PAGE_BITS) : NULL;

	/* This passes only regions that end in the same page. */
	for (const struct pkt_region *region = entry != NULL ? LOAD(*entry) : NULL;
	     region != NULL && region->start <= addr; region = LOAD(region->next)) {
		uint64_t size = LOAD(region->size);

		if (addr + length <= region->start + size) {
			cache->start = region->start;
			cache->size = size;
			cache->lkey = region->lkey;
			return true;
		}
	}
	return false;
}

static int
make_levels(struct pkt_keys *keys, uint64_t first, uint64_t last)
{
	for (uint64_t leaf = first >> PKT_LEVEL_BITS; leaf <= last >> PKT_LEVEL_BITS; leaf++) {
		struct pkt_region ****middle = &keys->pages[leaf >> PKT_LEVEL_BITS];

		if (*middle == NULL)
			PUBLISH(*middle, rdev_zalloc(PKT_LEVEL_SIZE * sizeof(void *)));
		if (*middle != NULL && (*middle)[leaf % PKT_LEVEL_SIZE] == NULL)
			PUBLISH((*middle)[leaf % PKT_LEVEL_SIZE],
				rdev_zalloc(PKT_LEVEL_SIZE * sizeof(void *)));
		if (entry_of(keys, leaf << PKT_LEVEL_BITS) == NULL)
			return -ENOMEM;
	}
	return 0;
}

int
pkt_region_add(struct pkt_keys *keys, const struct pkt_owner *owner, uint64_t start, uint64_t size)
{
	struct pkt_region **link = &keys->first, *region;
	int ret;

	if (size == 0 || start >= PKT_ADDRESS_LIMIT || size > PKT_ADDRESS_LIMIT - start)
		return rdev_fail(EINVAL, "give memory that is not empty, and lies below 2^48");
	while (*link != NULL && (*link)->start + (*link)->size <= start)
		link = &(*link)->next;
	if (*link != NULL && (*link)->start < start + size)
		return rdev_fail(EEXIST,
				 "the memory overlaps a pool, or other memory, that is registered");
	region = rdev_zalloc(sizeof(*region));
	if (region == NULL)
		return -ENOMEM;
	*region = (struct pkt_region){start, size, .next = *link, keys->made, .owner = owner};
	ret = rdmadev_mr_register(keys->pd->obj.dev, keys->pd, (void *)(uintptr_t)start, size,
				  RDMADEV_ACCESS_LOCAL_WRITE, &region->mr)
		      ?: make_levels(keys, start >> PKT_PAGE_BITS, last_page(region));
	if (ret < 0) {
		rdmadev_mr_deregister(region->mr);
		free(region);
		return ret;
	}
	region->lkey = region->mr->lkey;
	keys->made = region;
	PUBLISH(*link, region);
	for (uint64_t page = start >> PKT_PAGE_BITS; page <= last_page(region); page++) {
		struct pkt_region **entry = entry_of(keys, page);

		if (*entry == NULL || (*entry)->start > start)
			PUBLISH(*entry, region);
	}
	return 0;
}

static void
withdraw(struct pkt_keys *keys, struct pkt_region *region)
{
	struct pkt_region *next = region->next;

	for (uint64_t page = region->start >> PKT_PAGE_BITS; page <= last_page(region); page++) {
		struct pkt_region **entry = entry_of(keys, page);

		if (*entry == region)
			PUBLISH(*entry,
				next != NULL && next->start >> PKT_PAGE_BITS == page ? next : NULL);
	}
	PUBLISH(region->size, 0);
	PUBLISH(keys->epoch, keys->epoch + 1);
	rdmadev_mr_deregister(region->mr);
}

void
pkt_regions_remove(struct pkt_keys *keys, const struct pkt_owner *owner)
{
	for (struct pkt_region **link = &keys->first; *link != NULL;) {
		struct pkt_region *region = *link;

		if (region->owner != owner) {
			link = &region->next;
			continue;
		}
		PUBLISH(*link, region->next);
		withdraw(keys, region);
	}
}

void
pkt_key_table_free(struct pkt_keys *keys)
{
	for (struct pkt_region *region = keys->made, *next; region != NULL; region = next) {
		next = region->next_made;
		free(region);
	}
	for (size_t top = 0; top < PKT_LEVEL_SIZE; top++) {
		for (size_t i = 0; keys->pages[top] != NULL && i < PKT_LEVEL_SIZE; i++)
			free(keys->pages[top][i]);
		free(keys->pages[top]);
	}
}
