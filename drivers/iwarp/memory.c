/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file registers memory regions (MRs), and checks each access to them.
 *
 * A table of MRs is indexed by the low bits of the key. Registration skips any key whose slot is
 * occupied, so a lookup reads a single slot. A lookup holds only a QP's lock.
 *
 * Before its first lookup, a QP joins the device's list of MR users. Before it frees an MR or an
 * old table, the driver takes the lock of each QP on that list, to wait for lookups in progress. It
 * also takes those QPs off the list, unless they are partway through a frame. A QP that does not
 * move data is therefore never visited.
 */

#include <stdlib.h>

#include "iwarp.h"
#include "rdmadev_vma.h"

#define MAX_MRS ((1u << 24) - 1)
#define MIN_SLOTS 64u

struct iw_mr {
	struct rdev_mr base;
	const struct rdmadev_pd *pd;
	uint64_t addr;
	uint64_t length;
	uint32_t key;
	uint32_t access;
};

struct iw_mr_table {
	uint32_t mask;
	/*
	 * Each MR is stored at index (key & mask), and an unused slot is NULL. Access the slots
	 * atomically.
	 */
	struct iw_mr *slots[];
};

static __rte_noinline void
join_mr_users(struct iw_qp *qp)
{
	struct iw_dev *dev = iw_dev_of(&qp->base.obj);

	qp->is_mr_user = true;
	yield_lock(&dev->list_lock);
	LIST_INSERT_HEAD(&dev->mr_users[dev->mr_phase], qp, mr_link);
	yield_unlock(&dev->list_lock);
}

void
iw_mr_users_remove(struct iw_qp *qp)
{
	struct iw_dev *dev = iw_dev_of(&qp->base.obj);

	if (!qp->is_mr_user)
		return;
	qp->is_mr_user = false;
	yield_lock(&dev->list_lock);
	LIST_REMOVE(qp, mr_link);
	yield_unlock(&dev->list_lock);
}

static bool
has_key(const uint32_t *keys, uint32_t from, uint32_t to, uint32_t key)
{
	while (from < to && keys[from] != key)
		from++;
	return from < to;
}

/*
 * Fail a QP if it is in the middle of sending or receiving a frame in the MR that is being
 * deregistered. Such a frame holds raw pointers into the MR. Frames that start later are safe,
 * because they look up @p key and find that it is invalid.
 */
static void
fail_if_using_key(struct iw_qp *qp, uint32_t key)
{
	const struct iw_segment *segment = &qp->rx.segment;

	if (has_key(qp->tx.keys, qp->tx.first, qp->tx.count, key) ||
	    (qp->rx.is_large &&
	     has_key(segment->spans.keys, segment->span, segment->spans.count, key))) {
		iw_qp_queue_event(qp, RDMADEV_EVENT_QP_FATAL);
		iw_qp_fail(qp, RDMADEV_STATUS_LOCAL_PROTECTION, ENOTCONN,
			   "a memory region was deregistered while it was in use", false);
	}
}

/**
 * Wait for the lookups in progress, under the mr_lock. QPs that join meanwhile go to the other of
 * the two lists, so the walk ends.
 * @param gone An MR that has been removed from the table, or NULL.
 */
static void
wait_for_lookups(struct iw_dev *dev, const struct iw_mr *gone)
{
	struct iw_qp *qp;

	yield_lock(&dev->list_lock);
	dev->mr_phase = !dev->mr_phase;
	while ((qp = LIST_FIRST(&dev->mr_users[!dev->mr_phase])) != NULL) {
		yield_unlock(&dev->list_lock);
		yield_lock(&qp->lock);
		iw_mr_users_remove(qp);
		if (iw_state(qp) == RDMADEV_QP_STATE_READY &&
		    (qp->tx.count > 0 || qp->rx.is_large)) {
			join_mr_users(qp);
			if (gone != NULL)
				fail_if_using_key(qp, gone->key);
		}
		yield_unlock(&qp->lock);
		yield_lock(&dev->list_lock);
	}
	yield_unlock(&dev->list_lock);
}

/*
 * Double the MR table if it is half full. The table is indexed by the low bits of the key, so using
 * one more bit cannot make two existing MRs collide.
 */
static int
grow_table(struct iw_dev *dev)
{
	struct iw_mr_table *old = dev->mrs, *table;
	uint32_t old_slots = old != NULL ? old->mask + 1 : 0;
	uint32_t slots = RTE_MAX(2 * old_slots, MIN_SLOTS);

	if (dev->nb_mrs < old_slots / 2)
		return 0;
	table = rdev_zalloc(sizeof(*table) + slots * sizeof(struct iw_mr *));
	if (table == NULL)
		return -ENOMEM;
	table->mask = slots - 1;
	for (uint32_t i = 0; i < old_slots; i++)
		if (old->slots[i] != NULL)
			table->slots[old->slots[i]->key & table->mask] = old->slots[i];
	__atomic_store_n(&dev->mrs, table, __ATOMIC_RELEASE);
	wait_for_lookups(dev, NULL);
	free(old);
	return 0;
}

static const struct iw_mr *
find_mr(const struct iw_dev *dev, uint32_t key)
{
	const struct iw_mr_table *table = __atomic_load_n(&dev->mrs, __ATOMIC_ACQUIRE);
	const struct iw_mr *mr;

	if (table == NULL)
		return NULL;
	mr = __atomic_load_n(&table->slots[key & table->mask], __ATOMIC_ACQUIRE);
	return mr != NULL && mr->key == key ? mr : NULL;
}

/** Give an MR a key, and enter it in the table. The caller holds the mr_lock. */
static int
insert(struct iw_dev *dev, struct iw_mr *mr)
{
	struct iw_mr **slot;
	int ret;

	if (dev->nb_mrs == MAX_MRS)
		return rdev_fail(ENOMEM, "the device has %u memory regions, its limit", MAX_MRS);
	ret = grow_table(dev);
	if (ret < 0)
		return ret;
	iw_key_source_count(&dev->keys);
	do {
		mr->key = iw_key_source_next(&dev->keys);
		slot = &dev->mrs->slots[mr->key & dev->mrs->mask];
	} while (*slot != NULL);
	mr->base.pub.lkey = mr->base.pub.rkey = mr->key;
	__atomic_store_n(slot, mr, __ATOMIC_RELEASE);
	dev->nb_mrs++;
	return 0;
}

int
iw_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
	       struct rdev_mr **out)
{
	struct iw_dev *dev = iw_dev_of(&pd->obj);
	int ret = vma_populate(addr, length, (access & RDMADEV_ACCESS_LOCAL_WRITE) != 0);
	struct iw_mr *mr;

	if (ret < 0)
		return ret;
	/* Unlike rdev_zalloc()'s aligned allocation, calloc() reuses the memory of a freed MR. */
	mr = calloc(1, sizeof(*mr));
	if (mr == NULL)
		return rdev_fail(ENOMEM, "out of memory for the memory region");
	mr->pd = pd;
	mr->addr = mr->base.pub.addr = (uintptr_t)addr;
	mr->length = length;
	mr->access = access;
	pthread_mutex_lock(&dev->mr_lock);
	ret = insert(dev, mr);
	pthread_mutex_unlock(&dev->mr_lock);
	if (ret < 0)
		free(mr);
	else
		*out = &mr->base;
	return ret;
}

void
iw_mr_deregister(struct rdev_object *obj)
{
	struct iw_mr *mr = container_of(obj, struct iw_mr, base.obj);
	struct iw_dev *dev = iw_dev_of(obj);

	pthread_mutex_lock(&dev->mr_lock);
	__atomic_store_n(&dev->mrs->slots[mr->key & dev->mrs->mask], NULL, __ATOMIC_SEQ_CST);
	wait_for_lookups(dev, mr);
	dev->nb_mrs--;
	pthread_mutex_unlock(&dev->mr_lock);
	free(mr);
}

enum iw_error
iw_check_access(struct iw_qp *qp, const struct rdmadev_pd *pd, const struct rdmadev_sge *sge,
		uint32_t right)
{
	const struct iw_mr *mr;

	if (sge->length == 0)
		return IW_NO_ERROR;
	if (unlikely(!qp->is_mr_user))
		join_mr_users(qp);
	mr = find_mr(iw_dev_of(&pd->obj), sge->lkey);
	if (mr == NULL)
		return RDMAP_INVALID_STAG;
	if (mr->pd != pd)
		return RDMAP_FOREIGN_STAG;
	if ((mr->access & right) != right)
		return RDMAP_RIGHTS;
	if (sge->addr + sge->length < sge->addr)
		return RDMAP_WRAP;
	if (sge->addr < mr->addr || sge->addr + sge->length > mr->addr + mr->length)
		return RDMAP_BOUNDS;
	return IW_NO_ERROR;
}

enum iw_error
iw_resolve(struct iw_qp *qp, const struct rdmadev_pd *pd, const struct rdmadev_sge *sge,
	   uint16_t nb_sge, uint32_t right, uint32_t offset, uint32_t length,
	   struct iw_spans *spans)
{
	for (spans->count = 0; nb_sge > 0 && length > 0; nb_sge--, sge++) {
		uint32_t skipped = RTE_MIN(offset, sge->length),
			 size = RTE_MIN(sge->length - skipped, length);
		enum iw_error error;

		offset -= skipped;
		if (size == 0)
			continue;
		error = iw_check_access(qp, pd, sge, right);
		if (error != IW_NO_ERROR)
			return error;
		spans->keys[spans->count] = sge->lkey;
		spans->iov[spans->count++] =
			(struct iovec){(void *)(uintptr_t)(sge->addr + skipped), size};
		length -= size;
	}
	return IW_NO_ERROR;
}
