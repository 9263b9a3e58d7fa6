/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Regions and their keys. A key is an index and, in its low byte, a count of that index's uses. */

#include <stdlib.h>

#include "iwarp.h"
#include "rdmadev_vma.h"

#define INDEX_SHIFT 8
#define MAX_KEYS ((1u << 24) - 1)

struct iw_key {
	uint32_t key; /* atomic; 0 while it is free */
	uint32_t access;
	const struct rdmadev_pd *pd;
	uint64_t addr;
	uint64_t length;
	uint32_t next_free;
	uint8_t uses;
};

int
iw_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
	       struct rdev_mr **out)
{
	struct iw_dev *dev = iw_dev_of(&pd->obj);
	uint32_t index = dev->free_key ?: dev->keys_used + 1;
	int ret = vma_populate(addr, length, (access & RDMADEV_ACCESS_LOCAL_WRITE) != 0);
	struct iw_key *entry;
	struct rdev_mr *mr;

	if (ret < 0)
		return ret;
	if (index > MAX_KEYS)
		return rdev_fail(ENOMEM, "the device has %u regions, its limit", MAX_KEYS);
	entry = rdev_map_make_entry(&dev->keys, index, sizeof(*entry));
	mr = entry != NULL ? rdev_zalloc(sizeof(*mr)) : NULL;
	if (mr == NULL)
		return -ENOMEM;
	entry->uses = index > dev->keys_used ? (uint8_t)rdev_random() : entry->uses + 1;
	dev->keys_used = RTE_MAX(dev->keys_used, index);
	dev->free_key = entry->next_free;
	entry->access = access;
	entry->pd = pd;
	entry->addr = mr->pub.addr = (uintptr_t)addr;
	entry->length = length;
	mr->pub.lkey = mr->pub.rkey = index << INDEX_SHIFT | entry->uses;
	__atomic_store_n(&entry->key, mr->pub.lkey, __ATOMIC_RELEASE);
	*out = mr;
	return 0;
}

static bool
has_key(const uint32_t *keys, uint32_t from, uint32_t to, uint32_t key)
{
	while (from < to && keys[from] != key)
		from++;
	return from < to;
}

/* Only a frame that is part of the way through its socket remembers an address. */
static void
take_away(struct iw_qp *qp, uint32_t key)
{
	yield_lock(&qp->lock);
	if (iw_state(qp) == RDMADEV_QP_STATE_READY &&
	    (has_key(qp->tx.keys, qp->tx.first, qp->tx.count, key) ||
	     (qp->rx.is_large &&
	      has_key(qp->rx.spans.keys, qp->rx.span, qp->rx.spans.count, key)))) {
		iw_qp_announce(qp, RDMADEV_EVENT_QP_FATAL);
		iw_qp_fail(qp, RDMADEV_STATUS_LOCAL_PROTECTION, ENOTCONN,
			   "a region was deregistered while it was in use", false);
	}
	yield_unlock(&qp->lock);
}

void
iw_mr_deregister(struct rdev_object *obj)
{
	struct rdev_mr *mr = container_of(obj, struct rdev_mr, obj);
	struct iw_dev *dev = iw_dev_of(obj);
	uint32_t index = mr->pub.lkey >> INDEX_SHIFT;
	struct iw_key *entry = rdev_map_make_entry(&dev->keys, index, sizeof(*entry));
	struct iw_qp *qp;

	__atomic_store_n(&entry->key, 0, __ATOMIC_SEQ_CST);
	IW_FOREACH_QP(qp, dev)
		take_away(qp, mr->pub.lkey);
	entry->next_free = dev->free_key;
	dev->free_key = index;
	free(mr);
}

enum iw_error
iw_check_access(const struct rdmadev_pd *pd, const struct rdmadev_sge *sge, uint32_t right)
{
	const struct iw_key *entry = rdev_map_entry(&iw_dev_of(&pd->obj)->keys,
						    sge->lkey >> INDEX_SHIFT, sizeof(*entry));

	if (sge->length == 0)
		return IW_NO_ERROR;
	if (entry == NULL || sge->lkey == 0 ||
	    __atomic_load_n(&entry->key, __ATOMIC_ACQUIRE) != sge->lkey)
		return RDMAP_INVALID_STAG;
	if (entry->pd != pd)
		return RDMAP_FOREIGN_STAG;
	if ((entry->access & right) != right)
		return RDMAP_RIGHTS;
	if (sge->addr + sge->length < sge->addr)
		return RDMAP_WRAP;
	if (sge->addr < entry->addr || sge->addr + sge->length > entry->addr + entry->length)
		return RDMAP_BOUNDS;
	return IW_NO_ERROR;
}

enum iw_error
iw_resolve(const struct rdmadev_pd *pd, const struct rdmadev_sge *sge, uint16_t nb_sge,
	   uint32_t right, uint32_t offset, uint32_t length, struct iw_spans *spans)
{
	for (spans->count = 0; nb_sge > 0 && length > 0; nb_sge--, sge++) {
		uint32_t skipped = RTE_MIN(offset, sge->length),
			 size = RTE_MIN(sge->length - skipped, length);
		enum iw_error error;

		offset -= skipped;
		if (size == 0)
			continue;
		error = iw_check_access(pd, sge, right);
		if (error != IW_NO_ERROR)
			return error;
		spans->keys[spans->count] = sge->lkey;
		spans->iov[spans->count++] =
			(struct iovec){(void *)(uintptr_t)(sge->addr + skipped), size};
		length -= size;
	}
	return IW_NO_ERROR;
}
