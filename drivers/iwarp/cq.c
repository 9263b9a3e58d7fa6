/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates, resizes, purges and destroys CQs. The caller is always the CQ's only consumer,
 * so taking the producer lock is enough to freeze the ring.
 *
 * Purging a QP moves no other QP's completions. It leaves holes, which polling skips. The ring has
 * spare room for the holes, and is compacted only when they have used up that room.
 */

#include <stdlib.h>

#include <infiniband/verbs.h>

#include "iwarp.h"
#include "private_fd.h"

/* No QP has this number. */
#define HOLE_QPN 0
/* A ring has one spare entry for every ENTRIES_PER_SPARE entries of the CQ's depth. */
#define ENTRIES_PER_SPARE 4

static bool
create_ring(struct iw_ring *ring, uint32_t depth)
{
	return iw_ring_create(ring, depth + depth / ENTRIES_PER_SPARE);
}

static uint32_t
spare_entries(const struct iw_ring *ring)
{
	return ring->depth / (ENTRIES_PER_SPARE + 1);
}

int
iw_cq_create(struct rdmadev *dev, const struct rdmadev_cq_conf *conf, struct rdev_cq **out)
{
	struct iw_cq *cq = rdev_zalloc(sizeof(*cq));
	int ret;

	if (cq == NULL)
		return -ENOMEM;
	cq->base.pub.poll = iw_poll;
	cq->epoll_fd = private_fd(epoll_create1(EPOLL_CLOEXEC));
	if (cq->epoll_fd < 0 || !create_ring(&cq->ring, conf->depth)) {
		ret = rdev_system_error("create a CQ");
		goto free_cq;
	}
	if (iw_background_add_cq((struct iw_dev *)dev, cq) < 0) {
		ret = rdev_system_error("create a CQ");
		goto free_ring;
	}
	*out = &cq->base;
	return 0;
free_ring:
	iw_ring_free(&cq->ring);
free_cq:
	private_fd_close(cq->epoll_fd);
	free(cq);
	return ret;
}

void
iw_cq_destroy(struct rdev_object *obj)
{
	struct iw_cq *cq = container_of(obj, struct iw_cq, base.obj);

	iw_background_remove_cq(iw_dev_of(obj), cq);
	rdev_lock(obj->dev);
	iw_drop_events(iw_dev_of(obj), &cq->pending);
	rdev_unlock(obj->dev);
	iw_ring_free(&cq->ring);
	private_fd_close(cq->epoll_fd);
	free(cq);
}

/** Move the completions of @p from, without the holes, to the CQ's ring, which may be the same. */
static void
refill(struct iw_cq *cq, const struct iw_ring *from)
{
	const struct iw_dev *dev = iw_dev_of(&cq->base.obj);

	for (uint32_t left = iw_ring_count(from); left > 0; left--) {
		struct ib_uverbs_wc entry = from->shared->uqueue[from->shared->tail.val];

		iw_ring_pop(from);
		if (entry.qp_num != HOLE_QPN)
			iw_cq_append(cq, rdev_map_get(&dev->qps, entry.qp_num), &entry,
				     (entry.opcode & IBV_WC_RECV) != 0);
	}
	cq->holes = 0;
}

int
iw_cq_resize(struct rdev_cq *base, uint32_t depth)
{
	struct iw_cq *cq = (struct iw_cq *)base;
	struct iw_ring fresh, old;
	uint32_t waiting;

	if (!create_ring(&fresh, depth))
		return rdev_system_error("resize the CQ");
	yield_lock(&cq->producer_lock);
	waiting = iw_ring_count(&cq->ring) - cq->holes;
	if (waiting > depth) {
		yield_unlock(&cq->producer_lock);
		iw_ring_free(&fresh);
		return rdev_fail(ENOSPC,
				 "the CQ holds %u completions, which is more than %u: poll first",
				 waiting, depth);
	}
	old = cq->ring;
	cq->ring = fresh;
	refill(cq, &old);
	yield_unlock(&cq->producer_lock);
	iw_ring_free(&old);
	return 0;
}

bool
iw_cq_has_completion(struct iw_cq *cq)
{
	const struct ib_uverbs_wc *entry;

	while ((entry = iw_ring_peek(&cq->ring)) != NULL && entry->qp_num == HOLE_QPN) {
		iw_ring_pop(&cq->ring);
		cq->holes--;
	}
	return entry != NULL;
}

/** Turn a QP's newest @p count completions of one kind into holes. */
static void
purge_kind(struct iw_qp *qp, bool is_receive, uint32_t count)
{
	struct iw_cq *cq = iw_cq_at(qp, is_receive);
	uint32_t index, later = 0;
	struct ib_uverbs_wc *entries;

	yield_lock(&cq->producer_lock);
	entries = cq->ring.shared->uqueue;
	index = qp->newest_entry[is_receive];
	/* Reverse the links, so that the SRQ gets its receives back in their original order. */
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t earlier = entries[index].vendor_err;

		entries[index].qp_num = HOLE_QPN;
		entries[index].vendor_err = later;
		later = index;
		index = earlier;
	}
	for (uint32_t i = 0; is_receive && iw_srq_of(qp) != NULL && i < count; i++) {
		iw_srq_repost(iw_srq_of(qp), entries[later].src_qp);
		later = entries[later].vendor_err;
	}
	cq->holes += count;
	if (iw_cq_has_completion(cq) && cq->holes > spare_entries(&cq->ring))
		refill(cq, &cq->ring);
	yield_unlock(&cq->producer_lock);
}

void
iw_cq_purge(struct iw_qp *qp)
{
	purge_kind(qp, false, qp->sq.completed - qp->sq.unsignalled - qp->sq.polled);
	purge_kind(qp, true, qp->rq.completed - qp->rq.polled);
}
