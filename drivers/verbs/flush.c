/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file generates flush completions for the requests of a failed QP that the device does not
 * flush itself. Those are the requests that were never passed to the device, and any request that
 * is still outstanding VERBS_FLUSH_GRACE_MS after the device's QP has failed.
 *
 * Only the polling thread may read a work queue's counts. Other threads therefore just put the
 * queue in its CQ's list "to_examine". A poll flushes what it can, and moves a queue that still has
 * requests in the device to the list "awaiting_device". No poll looks at any other queue.
 */

#include "verbs.h"

static void
move(struct verbs_queue *queue, struct verbs_queues *to)
{
	struct verbs_cq *cq = queue->cq;
	const uint32_t flushing = cq->flushing + (to != NULL) - (queue->flush_list != NULL);

	if (queue->flush_list != NULL)
		TAILQ_REMOVE(queue->flush_list, queue, flush_link);
	queue->flush_list = to;
	if (to != NULL)
		TAILQ_INSERT_TAIL(to, queue, flush_link);
	__atomic_store_n(&cq->flushing, flushing, __ATOMIC_RELAXED);
}

void
verbs_flush_examine(struct verbs_queue *queue)
{
	struct verbs_cq *cq = queue->cq;

	yield_lock(&cq->lock);
	if (queue->is_attached && queue->flush_list != &cq->to_examine)
		move(queue, &cq->to_examine);
	yield_unlock(&cq->lock);
	rdev_cq_notify(&cq->base);
}

void
verbs_flush_forget(struct verbs_queue *queue)
{
	move(queue, NULL);
}

/* The device owns a request's buffers for as long as its QP is not in the error state. */
static uint64_t
overdue_at(const struct verbs_queue *queue)
{
	const uint64_t since = __atomic_load_n(&queue->qp->in_error_since, __ATOMIC_ACQUIRE);

	return since != 0 ? since + VERBS_FLUSH_GRACE_MS : RDEV_NEVER;
}

uint64_t
verbs_flush_due(const struct verbs_cq *cq)
{
	if (!TAILQ_EMPTY(&cq->to_examine))
		return 0;
	if (TAILQ_EMPTY(&cq->awaiting_device))
		return RDEV_NEVER;
	return overdue_at(TAILQ_FIRST(&cq->awaiting_device));
}

uint16_t
verbs_flush_poll(struct verbs_cq *cq, uint64_t now, struct rdmadev_completion *out, uint16_t max)
{
	uint16_t count = 0;

	yield_lock(&cq->lock);
	while (count < max && verbs_flush_due(cq) <= now) {
		struct verbs_queue *queue =
			TAILQ_FIRST(&cq->to_examine) ?: TAILQ_FIRST(&cq->awaiting_device);
		const bool is_in_device = (int32_t)(queue->forwarded - queue->completed) > 0;
		const uint64_t overdue = overdue_at(queue);

		if (queue->completed == queue->submitted || (is_in_device && overdue == RDEV_NEVER))
			move(queue, NULL);
		else if (is_in_device && now < overdue)
			move(queue, &cq->awaiting_device);
		else
			verbs_complete_flushed(queue, &out[count++]);
	}
	yield_unlock(&cq->lock);
	return count;
}
