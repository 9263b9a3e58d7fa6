/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares the table that maps a buffer's address to its lkey. Each protection domain
 * (PD) that sends mbufs has one table.
 *
 * The table has three levels, like a page table. For each 4 KiB page, it points to a record of the
 * first MR that overlaps the page.
 *
 * Lookups take no lock. Two rules make that safe. A record is fully initialised before it is
 * linked into the table. A removed record is only given a size of 0, and stays allocated until the
 * table is freed.
 */

#ifndef PKT_KEYS_H
#define PKT_KEYS_H

#include <pthread.h>

#include <rte_mbuf.h>

#include "rdmadev_layer.h"

#define PKT_PAGE_BITS 12
#define PKT_LEVEL_BITS 12
#define PKT_LEVEL_SIZE (1u << PKT_LEVEL_BITS)
#define PKT_ADDRESS_LIMIT (UINT64_C(1) << (PKT_PAGE_BITS + 3 * PKT_LEVEL_BITS))

/** A range is a contiguous block of memory that is registered as one MR. */
struct pkt_range {
	uint64_t start;
	uint64_t size;
	uint32_t lkey;
	struct pkt_range *next; /* The registered range at the next higher address. */
	struct pkt_range *next_allocated;
	struct rdmadev_mr *mr;
	const struct pkt_registration *reg;
};

struct pkt_keys {
	struct rdev_layer layer;
	struct rdmadev_pd *pd;
	/* Incremented whenever a range is removed, to invalidate every pkt_key_cache. */
	uint32_t epoch;
	uint32_t users;
	pthread_mutex_t lock; /* This lock serialises changes to the table. */
	struct pkt_range *first;
	struct pkt_range *allocated;
	LIST_HEAD(, pkt_registration) registrations;
	struct pkt_range ***pages[PKT_LEVEL_SIZE];
};

/** This cache holds the address range and lkey of the MR that one thread used most recently. */
struct pkt_key_cache {
	uint64_t start;
	uint64_t size;
	uint32_t lkey;
	uint32_t epoch;
	const struct pkt_keys *keys;
};

/*
 * key_table.c implements the next four functions. A caller that modifies the table must hold
 * the table's lock.
 */
/**
 * Look up the MR that contains a buffer, and store the MR's range and lkey in @p cache.
 * @return false if no single MR contains the whole buffer.
 */
bool pkt_key_find(struct pkt_key_cache *cache, uint64_t addr, uint32_t length);
int pkt_range_add(struct pkt_keys *keys, const struct pkt_registration *reg, uint64_t start,
		  uint64_t size);
void pkt_ranges_remove(struct pkt_keys *keys, const struct pkt_registration *reg);
void pkt_key_table_free(struct pkt_keys *keys);

/* keys.c implements the next two functions. */
/**
 * Get a PD's address-to-lkey table, and take a reference on it. If @p pool is not NULL, also
 * register the pool's memory. A NULL @p pd selects the device's default PD. pkt_keys_put() drops
 * the reference.
 */
int pkt_keys_get(struct rdmadev *dev, struct rdmadev_pd *pd, struct rte_mempool *pool,
		 struct pkt_keys **keys);
void pkt_keys_put(struct pkt_keys *keys, struct rte_mempool *pool);

/**
 * Empty the lkey cache if any MR has been removed since the last call. Call this once per burst.
 */
static inline void
pkt_key_refresh(struct pkt_key_cache *cache)
{
	uint32_t epoch = __atomic_load_n(&cache->keys->epoch, __ATOMIC_ACQUIRE);

	if (unlikely(cache->epoch != epoch)) {
		cache->epoch = epoch;
		cache->start = cache->size = 0;
	}
}

/**
 * Look up a buffer's lkey, and leave it in cache->lkey. Return false if the buffer is not in
 * registered memory.
 */
static __rte_always_inline bool
pkt_key_load(struct pkt_key_cache *cache, uint64_t addr, uint32_t length)
{
	return likely(addr >= cache->start && addr + length <= cache->start + cache->size) ||
	       pkt_key_find(cache, addr, length);
}

#endif
