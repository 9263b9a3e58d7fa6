/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates, resizes, purges and destroys CQs. The caller is always the CQ's only consumer,
 * so taking the producer lock is enough to freeze the ring.
 */

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "iwarp.h"

int
iw_cq_create(struct rdmadev *dev, const struct rdmadev_cq_conf *conf, struct rdev_cq **out)
{
	struct iw_cq *cq = rdev_zalloc(sizeof(*cq));
	int ret;

	if (cq == NULL)
		return -ENOMEM;
	cq->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (cq->epoll_fd < 0) {
		ret = iw_system_error("create a CQ");
		goto free_cq;
	}
	if (!iw_ring_create(&cq->ring, conf->depth)) {
		ret = iw_system_error("create a CQ");
		goto close_epoll;
	}
	cq->base.pub.poll = iw_poll;
	rdev_lock(dev);
	TAILQ_INSERT_TAIL(&((struct iw_dev *)dev)->cqs, cq, link);
	rdev_unlock(dev);
	*out = &cq->base;
	return 0;
close_epoll:
	close(cq->epoll_fd);
free_cq:
	free(cq);
	return ret;
}

void
iw_cq_destroy(struct rdev_object *obj)
{
	struct iw_cq *cq = container_of(obj, struct iw_cq, base.obj);

	RDEV_LOCKED(obj->dev);
	TAILQ_REMOVE(&iw_dev_of(obj)->cqs, cq, link);
	iw_ring_free(&cq->ring);
	close(cq->epoll_fd);
	free(cq);
}

int
iw_cq_resize(struct rdev_cq *base, uint32_t depth)
{
	struct iw_cq *cq = (struct iw_cq *)base;
	struct iw_ring fresh, old;
	uint32_t waiting;

	if (!iw_ring_create(&fresh, depth))
		return iw_system_error("resize the CQ");
	yield_lock(&cq->producer_lock);
	waiting = iw_ring_count(&cq->ring);
	if (waiting > depth) {
		yield_unlock(&cq->producer_lock);
		iw_ring_free(&fresh);
		return rdev_fail(ENOSPC,
				 "the CQ holds %u completions, which is more than %u: poll first",
				 waiting, depth);
	}
	for (old = cq->ring; iw_ring_peek(&old) != NULL; iw_ring_pop(&old))
		iw_ring_push(&fresh, iw_ring_peek(&old));
	cq->ring = fresh;
	yield_unlock(&cq->producer_lock);
	iw_ring_free(&old);
	return 0;
}

void
iw_cq_purge(struct iw_cq *cq, const struct iw_qp *qp)
{
	yield_lock(&cq->producer_lock);
	for (uint32_t left = iw_ring_count(&cq->ring); left > 0; left--) {
		struct ib_uverbs_wc entry = cq->ring.shared->uqueue[cq->ring.shared->tail.val];

		iw_ring_pop(&cq->ring);
		if (entry.qp_num != qp->base.qpn)
			iw_ring_push(&cq->ring, &entry);
		else if (iw_srq_of(qp) != NULL && (entry.opcode & IBV_WC_RECV) != 0)
			iw_srq_repost(iw_srq_of(qp), entry.src_qp);
	}
	yield_unlock(&cq->producer_lock);
	if (__atomic_load_n(&cq->last_active, __ATOMIC_RELAXED) == qp)
		__atomic_store_n(&cq->last_active, NULL, __ATOMIC_RELAXED);
}
