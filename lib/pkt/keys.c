/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file registers mbuf pools and external memory in a protection domain (PD), and counts the
 * references to each registration.
 */

#include <pthread.h>
#include <stdlib.h>

#include "keys.h"
#include "rdmadev_pkt.h"

enum holder { BY_USER, BY_QUEUE, HOLDERS };

/**
 * This structure records one mbuf pool, or one block of external memory, that is registered in a
 * PD.
 */
struct pkt_registration {
	/* The mbuf pool, or the start address of the external memory. */
	const void *memory;
	uint32_t refs[HOLDERS];
	/* Size of the external memory in bytes, or 0 if the registration is for a pool. */
	size_t length;
	LIST_ENTRY(pkt_registration) link;
};

struct address_range {
	uint64_t start;
	uint64_t end;
};

/*
 * This lock protects each PD's pointer to its table, and each table's count of users. It is shared
 * by all devices, so it is never held while memory is registered.
 */
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;

static void
collect_chunk(struct rte_mempool *pool __rte_unused, void *ranges, struct rte_mempool_memhdr *chunk,
	      unsigned int index)
{
	((struct address_range *)ranges)[index] =
		(struct address_range){(uintptr_t)chunk->addr, (uintptr_t)chunk->addr + chunk->len};
}

static void
collect_buffer(struct rte_mempool *pool __rte_unused, void *ranges, void *object,
	       unsigned int index)
{
	const struct rte_mbuf *mbuf = object;

	((struct address_range *)ranges)[index] = (struct address_range){
		(uintptr_t)mbuf->buf_addr, (uintptr_t)mbuf->buf_addr + mbuf->buf_len};
}

static int
compare_spans(const void *one, const void *other)
{
	const struct address_range *a = one, *b = other;

	return (a->start > b->start) - (a->start < b->start);
}

/*
 * Register all the memory of a pool. Adjacent chunks are merged into one MR, because an mbuf's
 * buffer may cross the boundary between two chunks.
 */
static int
add_pool(struct pkt_keys *keys, const struct pkt_registration *reg, struct rte_mempool *pool)
{
	bool pinned = (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) != 0;
	uint32_t count = pinned ? pool->populated_size : pool->nb_mem_chunks;
	uint64_t padding = pinned ? (1u << PKT_PAGE_BITS) - 1 : 0;
	struct address_range *ranges = rdev_zalloc(count * sizeof(*ranges));
	int ret = 0;

	if (ranges == NULL)
		return -ENOMEM;
	if (pinned)
		rte_mempool_obj_iter(pool, collect_buffer, ranges);
	else
		rte_mempool_mem_iter(pool, collect_chunk, ranges);
	qsort(ranges, count, sizeof(*ranges), compare_spans);
	for (uint32_t first = 0, last = 0; last < count; last++) {
		if (last + 1 < count && ranges[last + 1].start - ranges[last].end <= padding)
			continue;
		ret = pkt_range_add(keys, reg, ranges[first].start,
				    ranges[last].end - ranges[first].start);
		if (ret < 0)
			break;
		first = last + 1;
	}
	free(ranges);
	return ret;
}

static struct pkt_registration *
find_registration(const struct pkt_keys *keys, const void *memory)
{
	struct pkt_registration *reg;

	LIST_FOREACH(reg, &keys->registrations, link)
		if (reg->memory == memory)
			break;
	return reg;
}

static void
remove_registration(struct pkt_keys *keys, struct pkt_registration *reg)
{
	pkt_ranges_remove(keys, reg);
	LIST_REMOVE(reg, link);
	free(reg);
}

static void
free_keys(struct rdev_layer *layer)
{
	struct pkt_keys *keys = (struct pkt_keys *)layer;

	for (struct pkt_registration *reg = LIST_FIRST(&keys->registrations), *next; reg != NULL;
	     reg = next) {
		next = LIST_NEXT(reg, link);
		remove_registration(keys, reg);
	}
	rdev_layer_remove(layer);
	pkt_key_table_free(keys);
	free(keys);
}

/** Take a reference on a PD's table. Return NULL if there is no memory to create the table. */
static struct pkt_keys *
get_table(struct rdmadev *dev, struct rdmadev_pd *pd)
{
	struct pkt_keys **table = rdev_pd_key_table(pd), *keys;

	pthread_mutex_lock(&tables_lock);
	if (*table == NULL && (*table = rdev_zalloc(sizeof(**table))) != NULL) {
		(*table)->pd = pd;
		pthread_mutex_init(&(*table)->lock, NULL);
		rdev_layer_add(dev, &(*table)->layer, free_keys);
	}
	keys = *table;
	if (keys != NULL)
		keys->users++;
	pthread_mutex_unlock(&tables_lock);
	return keys;
}

static void
put_table(struct pkt_keys *keys, uint32_t references)
{
	bool is_unused;

	pthread_mutex_lock(&tables_lock);
	keys->users -= references;
	is_unused = keys->users == 0;
	if (is_unused)
		*rdev_pd_key_table(keys->pd) = NULL;
	pthread_mutex_unlock(&tables_lock);
	if (is_unused)
		free_keys(&keys->layer);
}

static int
add_registration(struct pkt_keys *keys, void *memory, size_t length, enum holder holder)
{
	struct pkt_registration *reg = find_registration(keys, memory);
	int ret;

	if (reg != NULL) {
		if (reg->length != length)
			return rdev_fail(
				EEXIST,
				"the address is already registered with a different length");
		reg->refs[holder]++;
		return 0;
	}
	reg = rdev_zalloc(sizeof(*reg));
	if (reg == NULL)
		return -ENOMEM;
	*reg = (struct pkt_registration){.memory = memory, .length = length};
	LIST_INSERT_HEAD(&keys->registrations, reg, link);
	if (length == 0)
		ret = add_pool(keys, reg, memory);
	else
		ret = pkt_range_add(keys, reg, (uintptr_t)memory, length);
	if (ret < 0) {
		remove_registration(keys, reg);
		return ret;
	}
	reg->refs[holder]++;
	return 0;
}

/**
 * Take one reference on a PD's lkey table, and another on the registration of @p memory. If the
 * table or the registration does not exist yet, create it.
 * @param memory An mbuf pool, or the start of a block of external memory. Pass NULL to take only
 *   the reference on the table.
 * @param length The size of the external memory in bytes, or 0 for a pool.
 */
static int
get_ref(struct rdmadev *dev, struct rdmadev_pd *pd, void *memory, size_t length, enum holder holder)
{
	struct pkt_keys *keys;
	int ret = rdev_check_running(dev);

	if (ret < 0)
		return ret;
	keys = get_table(dev, pd);
	if (keys == NULL)
		return -ENOMEM;
	if (memory == NULL)
		return 0;
	pthread_mutex_lock(&keys->lock);
	ret = add_registration(keys, memory, length, holder);
	pthread_mutex_unlock(&keys->lock);
	if (ret < 0)
		put_table(keys, 1);
	return ret;
}

static int
put_ref(struct rdmadev *dev, struct rdmadev_pd *pd, const void *memory, enum holder holder)
{
	/* The caller may hold no reference, so take one for the time of this call. */
	struct pkt_keys *keys = get_table(dev, pd);
	struct pkt_registration *reg;
	bool has_ref;

	if (keys == NULL)
		return -ENOMEM;
	pthread_mutex_lock(&keys->lock);
	reg = find_registration(keys, memory);
	has_ref = reg != NULL ? reg->refs[holder] > 0 : holder == BY_QUEUE;
	if (has_ref && reg != NULL && --reg->refs[holder] + reg->refs[!holder] == 0)
		remove_registration(keys, reg);
	pthread_mutex_unlock(&keys->lock);
	put_table(keys, 1 + has_ref);
	return has_ref ? 0
		       : rdev_fail(ENOENT, "the pool or memory has not been registered in this "
					   "protection domain");
}

static int
check_pool(const struct rte_mempool *pool)
{
	if (pool != NULL && (pool->private_data_size < sizeof(struct rte_pktmbuf_pool_private) ||
			     pool->elt_size < sizeof(struct rte_mbuf) || pool->populated_size == 0))
		return rdev_fail(EINVAL, "pool '%s' has no mbufs", pool->name);
	return 0;
}

int
pkt_keys_get(struct rdmadev *dev, struct rdmadev_pd *pd, struct rte_mempool *pool,
	     struct pkt_keys **keys)
{
	int ret;

	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	ret = check_pool(pool);
	if (ret < 0)
		return ret;
	ret = get_ref(dev, pd, pool, 0, BY_QUEUE);
	if (ret < 0)
		return ret;
	*keys = *rdev_pd_key_table(pd);
	return 0;
}

void
pkt_keys_put(struct pkt_keys *keys, struct rte_mempool *pool)
{
	if (keys != NULL)
		put_ref(keys->layer.dev, keys->pd, pool, BY_QUEUE);
}

int
rdmadev_mempool_register(struct rdmadev *dev, struct rdmadev_pd *pd, struct rte_mempool *pool)
{
	int ret;

	if (dev == NULL || pool == NULL)
		return rdev_null_argument();
	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	ret = check_pool(pool);
	if (ret < 0)
		return ret;
	return get_ref(dev, pd, pool, 0, BY_USER);
}

int
rdmadev_extmem_register(struct rdmadev *dev, struct rdmadev_pd *pd, void *addr, size_t length)
{
	int ret;

	if (dev == NULL || addr == NULL)
		return rdev_null_argument();
	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	if (length == 0)
		return rdev_fail(EINVAL, "cannot register 0 bytes: give a range that is not empty");
	return get_ref(dev, pd, addr, length, BY_USER);
}

int
rdmadev_extmem_deregister(struct rdmadev *dev, struct rdmadev_pd *pd, void *addr)
{
	int ret;

	if (dev == NULL || addr == NULL)
		return rdev_null_argument();
	if (rdev_is_stopped(dev))
		return 0;
	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	return put_ref(dev, pd, addr, BY_USER);
}

int
rdmadev_mempool_deregister(struct rdmadev *dev, struct rdmadev_pd *pd, struct rte_mempool *pool)
{
	return rdmadev_extmem_deregister(dev, pd, pool);
}
