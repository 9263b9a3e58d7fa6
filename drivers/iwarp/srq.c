/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements shared receive queues (SRQs). When an SRQ is empty, QPs with an incoming
 * message wait in a queue, and each gets one newly posted receive in turn.
 */

#include <stdlib.h>

#include "iwarp.h"

/** Return the first QP that waits on the SRQ, or NULL if no QP waits or no receive is posted. */
static struct iw_qp *
next_to_serve(struct iw_srq *srq)
{
	struct iw_qp *qp;

	yield_lock(&srq->lock);
	qp = srq->rq.completed != srq->rq.posted ? TAILQ_FIRST(&srq->waiters) : NULL;
	yield_unlock(&srq->lock);
	return qp;
}

void
iw_srq_serve(struct iw_srq *srq)
{
	struct iw_qp *qp;

	yield_lock(&srq->serve_lock);
	while ((qp = next_to_serve(srq)) != NULL) {
		yield_lock(&qp->lock);
		iw_defer_resume(qp);
		yield_unlock(&qp->lock);
	}
	yield_unlock(&srq->serve_lock);
}

static int
post_one(void *queue, const void *entry)
{
	const struct rdmadev_recv_request *request = entry;
	struct iw_srq *srq = queue;
	int ret = rdev_receive_check(srq->base.conf.depth, srq->base.conf.max_sge, request);
	uint32_t slot;

	if (ret < 0)
		return ret;
	if (srq->nb_free == 0)
		return -ENOSPC;
	slot = srq->free_slots[--srq->nb_free];
	iw_recv_fill(iw_recv_at(&srq->rq, slot), request);
	srq->posted_slots[srq->rq.posted++ & srq->rq.mask] = slot;
	return 0;
}

static int
recv_burst(struct rdmadev_srq *handle, const struct rdmadev_recv_request *requests, uint16_t count)
{
	struct iw_srq *srq = (struct iw_srq *)handle;
	bool has_waiters;
	int ret;

	yield_lock(&srq->lock);
	ret = rdev_post_each(srq, requests, sizeof(*requests), count, post_one);
	has_waiters = !TAILQ_EMPTY(&srq->waiters);
	yield_unlock(&srq->lock);
	if (unlikely(has_waiters))
		iw_srq_serve(srq);
	return ret;
}

static void
remove_waiter(struct iw_srq *srq, struct iw_qp *qp)
{
	if (qp->is_srq_waiter)
		TAILQ_REMOVE(&srq->waiters, qp, srq_link);
	qp->is_srq_waiter = false;
}

void
iw_srq_stop_waiting(struct iw_srq *srq, struct iw_qp *qp)
{
	yield_lock(&srq->lock);
	remove_waiter(srq, qp);
	yield_unlock(&srq->lock);
}

const struct iw_recv *
iw_srq_take(struct iw_srq *srq, struct iw_qp *qp)
{
	const struct iw_recv *recv = NULL;

	yield_lock(&srq->lock);
	if (srq->rq.completed != srq->rq.posted &&
	    (TAILQ_EMPTY(&srq->waiters) || TAILQ_FIRST(&srq->waiters) == qp)) {
		remove_waiter(srq, qp);
		qp->rx.slot = srq->posted_slots[srq->rq.completed++ & srq->rq.mask];
		recv = iw_recv_at(&srq->rq, qp->rx.slot);
	} else if (!qp->is_srq_waiter) {
		TAILQ_INSERT_TAIL(&srq->waiters, qp, srq_link);
		qp->is_srq_waiter = true;
	}
	if (srq->rq.posted - srq->rq.completed < srq->limit) {
		srq->limit = 0;
		iw_queue_event(&srq->base.obj, &srq->pending, RDMADEV_EVENT_SRQ_LOW);
	}
	yield_unlock(&srq->lock);
	return recv;
}

void
iw_srq_repost(struct iw_srq *srq, uint32_t slot)
{
	yield_lock(&srq->lock);
	srq->posted_slots[srq->rq.posted++ & srq->rq.mask] = slot;
	yield_unlock(&srq->lock);
}

void
iw_srq_release(struct iw_srq *srq, uint32_t slot)
{
	yield_lock(&srq->lock);
	srq->free_slots[srq->nb_free++] = slot;
	yield_unlock(&srq->lock);
}

int
iw_srq_arm(struct rdev_srq *base, uint32_t limit)
{
	struct iw_srq *srq = (struct iw_srq *)base;

	yield_lock(&srq->lock);
	srq->limit = limit;
	yield_unlock(&srq->lock);
	return 0;
}

static void
srq_free(struct iw_srq *srq)
{
	free(srq->rq.entries);
	free(srq->posted_slots);
	free(srq->free_slots);
	free(srq);
}

void
iw_srq_destroy(struct rdev_object *obj)
{
	struct iw_srq *srq = container_of(obj, struct iw_srq, base.obj);

	rdev_lock(obj->dev);
	iw_drop_events(iw_dev_of(obj), &srq->pending);
	rdev_unlock(obj->dev);
	srq_free(srq);
}

int
iw_srq_create(const struct rdmadev_srq_conf *conf, struct rdev_srq **out)
{
	struct iw_srq *srq = rdev_zalloc(sizeof(*srq));

	if (srq == NULL)
		return -ENOMEM;
	if (iw_rq_create(&srq->rq, conf->depth, conf->max_sge) < 0)
		goto destroy;
	srq->posted_slots = rdev_zalloc(((size_t)srq->rq.mask + 1) * sizeof(*srq->posted_slots));
	srq->free_slots = rdev_zalloc(conf->depth * sizeof(*srq->free_slots));
	if (srq->posted_slots == NULL || srq->free_slots == NULL)
		goto destroy;
	for (; srq->nb_free < conf->depth; srq->nb_free++)
		srq->free_slots[srq->nb_free] = srq->nb_free;
	TAILQ_INIT(&srq->waiters);
	srq->base.pub.recv_burst = recv_burst;
	srq->base.pub.recv = rdev_srq_recv_as_burst;
	*out = &srq->base;
	return 0;
destroy:
	srq_free(srq);
	return -ENOMEM;
}
