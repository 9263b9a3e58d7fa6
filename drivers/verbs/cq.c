/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates, resizes, arms and destroys CQs, and stores the completions that the driver
 * reads from a CQ before the application polls.
 */

#include <stdlib.h>

#include "rdmadev_wc_status.h"
#include "verbs.h"

#define PREFETCH_BURST 64

static void
store_init(struct verbs_store *store, struct verbs_stored *entries, uint32_t size)
{
	*store = (struct verbs_store){.entries = entries, .size = size};
	TAILQ_INIT(&store->in_order);
	TAILQ_INIT(&store->free);
}

static bool
store_has_room(const struct verbs_store *store)
{
	return store->used < store->size || !TAILQ_EMPTY(&store->free);
}

static struct verbs_queue *
queue_of_wc(struct verbs_qp *qp, const struct ibv_wc *wc)
{
	return (wc->wr_id & VERBS_RECEIVE) != 0 ? &qp->rq : &qp->sq;
}

/* Append a completion to a store that has room. Drop the completion if its QP has been purged. */
static void
store_add(struct verbs_cq *cq, const struct ibv_wc *wc)
{
	struct verbs_qp *qp = verbs_qp_of_wc(cq, wc);
	struct verbs_store *store = &cq->store;
	struct verbs_stored *entry = TAILQ_FIRST(&store->free);

	if (qp == NULL || queue_of_wc(qp, wc)->cq != cq || !queue_of_wc(qp, wc)->is_attached)
		return;
	if (entry != NULL)
		TAILQ_REMOVE(&store->free, entry, link);
	else
		entry = &store->entries[store->used++];
	entry->wc = *wc;
	TAILQ_INSERT_TAIL(&store->in_order, entry, link);
	LIST_INSERT_HEAD(&queue_of_wc(qp, wc)->stored, entry, queue_link);
	if (wc->status != IBV_WC_SUCCESS) {
		rdev_qp_set_cause(&qp->base, status_of_wc(wc->status));
		__atomic_store_n(&qp->has_stored_error, true, __ATOMIC_RELAXED);
	}
}

static void
store_remove(struct verbs_store *store, struct verbs_stored *entry)
{
	LIST_REMOVE(entry, queue_link);
	TAILQ_REMOVE(&store->in_order, entry, link);
	TAILQ_INSERT_HEAD(&store->free, entry, link);
}

/*
 * Move up to @p max completions from the device to the store, and return how many were read. The
 * store is as deep as the CQ, so it can hold a completion for every outstanding request.
 */
static uint32_t
store_fill(struct verbs_cq *cq, uint32_t max)
{
	uint32_t count = 0;
	struct ibv_wc wc;

	while (count < max && store_has_room(&cq->store) && ibv_poll_cq(cq->cq, 1, &wc) == 1) {
		store_add(cq, &wc);
		count++;
	}
	return count;
}

static void
cq_free(struct verbs_cq *cq)
{
	if (cq->cq != NULL)
		ibv_destroy_cq(cq->cq);
	uverbs_channel_destroy(cq->channel);
	free(cq->store.entries);
	free(cq);
}

static int
set_up(struct verbs_cq *cq, const struct uverbs_port *port, const struct rdmadev_cq_conf *conf)
{
	store_init(&cq->store, calloc(conf->depth, sizeof(struct verbs_stored)), conf->depth);
	if (cq->store.entries == NULL)
		return uverbs_fail(ENOMEM, "create a CQ");
	TAILQ_INIT(&cq->to_examine);
	TAILQ_INIT(&cq->awaiting_device);
	cq->base.pub.poll = verbs_poll;
	if ((conf->flags & RDMADEV_CQ_F_WAITABLE) != 0) {
		int ret = uverbs_channel_create(port, &cq->channel);

		if (ret < 0)
			return ret;
	}
	cq->cq = ibv_create_cq(port->context, (int)conf->depth, cq, cq->channel, 0);
	return cq->cq != NULL ? 0 : uverbs_fail(errno, "create a CQ");
}

int
verbs_cq_create(struct rdmadev *dev, const struct rdmadev_cq_conf *conf, struct rdev_cq **out)
{
	struct verbs_cq *cq = rdev_zalloc(sizeof(*cq));
	int ret;

	if (cq == NULL)
		return -ENOMEM;
	ret = set_up(cq, &((struct verbs_dev *)dev)->port, conf);
	if (ret < 0)
		cq_free(cq);
	else
		*out = &cq->base;
	return ret;
}

int
verbs_cq_resize(struct rdev_cq *base, uint32_t depth)
{
	struct verbs_cq *cq = (struct verbs_cq *)base;
	struct verbs_stored *entries = calloc(depth, sizeof(*entries)), *old, *entry;
	int error;

	if (entries == NULL)
		return uverbs_fail(ENOMEM, "resize the CQ");
	error = abs(ibv_resize_cq(cq->cq, (int)depth));
	if (error != 0) {
		free(entries);
		return uverbs_fail(error, "resize the CQ");
	}
	yield_lock(&cq->lock);
	old = cq->store.entries;
	entry = TAILQ_FIRST(&cq->store.in_order);
	store_init(&cq->store, entries, depth);
	/*
	 * Drop any stored completions that do not fit in the resized CQ. The new depth has room for
	 * one completion per outstanding request, so any excess must be duplicates. A duplicate
	 * arises when the driver flushes a request in software and the device later flushes it too.
	 */
	for (; entry != NULL; entry = TAILQ_NEXT(entry, link)) {
		LIST_REMOVE(entry, queue_link);
		if (store_has_room(&cq->store))
			store_add(cq, &entry->wc);
	}
	yield_unlock(&cq->lock);
	free(old);
	return 0;
}

void
verbs_cq_destroy(struct rdev_object *obj)
{
	struct verbs_cq *cq = container_of(obj, struct verbs_cq, base.obj);

	rdev_lock(obj->dev);
	rdev_timer_stop(obj->dev, &cq->flush_timer);
	rdev_unlock(obj->dev);
	cq_free(cq);
}

int
verbs_cq_poll(struct verbs_cq *cq, int max, struct ibv_wc *out)
{
	struct verbs_store *store = &cq->store;
	int count = 0;

	yield_lock(&cq->lock);
	if (likely(TAILQ_EMPTY(&store->in_order))) {
		count = ibv_poll_cq(cq->cq, max, out);
	} else {
		while (count < max && !TAILQ_EMPTY(&store->in_order)) {
			out[count++] = TAILQ_FIRST(&store->in_order)->wc;
			store_remove(store, TAILQ_FIRST(&store->in_order));
		}
	}
	yield_unlock(&cq->lock);
	return count;
}

/* The lock is released after each burst, so that a long CQ does not hold up the polling thread. */
void
verbs_cq_prefetch(struct verbs_cq *cq)
{
	for (bool has_more = true; has_more;) {
		yield_lock(&cq->lock);
		has_more = store_fill(cq, PREFETCH_BURST) == PREFETCH_BURST;
		yield_unlock(&cq->lock);
	}
}

static void
drop_stored(struct verbs_queue *queue)
{
	struct verbs_srq *srq = (struct verbs_srq *)queue->qp->base.conf.srq;
	struct verbs_stored *entry;

	while ((entry = LIST_FIRST(&queue->stored)) != NULL) {
		if (srq != NULL && queue == &queue->qp->rq)
			verbs_srq_forward(srq, (uint32_t)entry->wc.wr_id);
		store_remove(&queue->cq->store, entry);
	}
}

/*
 * Each completion enters the store only once, and the purge visits only the queue's own entries. So
 * purging many QPs takes linear time.
 */
void
verbs_cq_purge(struct verbs_queue *queue)
{
	struct verbs_cq *cq = queue->cq;

	yield_lock(&cq->lock);
	drop_stored(queue);
	store_fill(cq, UINT32_MAX);
	drop_stored(queue);
	verbs_flush_forget(queue);
	queue->is_attached = false;
	yield_unlock(&cq->lock);
}

static void
wake_to_flush(struct rdev_timer *timer, uint64_t now_ms __rte_unused)
{
	rdev_cq_notify(&container_of(timer, struct verbs_cq, flush_timer)->base);
}

/*
 * Verbs announces only the completions that arrive after ibv_req_notify_cq(). So this function
 * looks for an earlier completion afterwards, and keeps it in the store for the next poll.
 */
int
verbs_cq_arm(struct rdev_cq *base)
{
	struct verbs_cq *cq = (struct verbs_cq *)base;
	struct verbs_dev *dev = verbs_dev_of(&base->obj);
	bool has_completion;
	uint64_t due;
	int error;

	uverbs_channel_clear(cq->channel);
	error = abs(ibv_req_notify_cq(cq->cq, 0));
	yield_lock(&cq->lock);
	/* Ask for a poll even if the store drops the completion, since others may follow it. */
	has_completion = !TAILQ_EMPTY(&cq->store.in_order) || store_fill(cq, 1) > 0;
	due = verbs_flush_due(cq);
	yield_unlock(&cq->lock);
	if (has_completion || (due != RDEV_NEVER && due <= rdev_now_ms()))
		return 1;
	if (due != RDEV_NEVER) {
		RDEV_LOCKED(&dev->base);
		rdev_timer_start(&dev->base, &cq->flush_timer, due, wake_to_flush);
		return 0;
	}
	if (__atomic_load_n(&dev->port.failed, __ATOMIC_RELAXED))
		return rdev_fail(EIO, "device %s has failed", dev->base.info.name);
	/* A CQ that has overrun may refuse to be armed, but it gets no more completions either. */
	return error == 0 || base->overrun ? 0 : uverbs_fail(error, "arm the CQ");
}

int
verbs_cq_fd(struct rdev_cq *cq)
{
	return ((const struct verbs_cq *)cq)->channel->fd;
}
