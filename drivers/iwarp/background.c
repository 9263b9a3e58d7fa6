/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file lets the control thread serve the QPs whose CQs nobody polls.
 *
 * Each CQ's epoll set is nested in the control thread's set, so one epoll_ctl() hands over all of
 * the CQ's sockets. The control thread is responsible for a QP through the QP's receive CQ.
 *
 * A CQ that has traffic and is polled often becomes "claimed": its set no longer wakes the control
 * thread. That thread looks at the claimed CQs every LOOK_MS, and takes back any that has not been
 * polled since. If no CQ is claimed, the thread has nothing to look at, and sleeps.
 */

#include <rte_cycles.h>

#include "iwarp.h"

#define LOOK_MS 2u
/*
 * A CQ is claimed if it has traffic twice within BUSY_MS and is polled in between, or if a poll
 * finds traffic after BUSY_POLLS polls that found none.
 */
#define BUSY_MS 4u
#define BUSY_POLLS 64u
#define CQS_PER_CALL 4

/* The caller holds the list_lock. */
static void
update_watch(struct iw_dev *dev, struct iw_cq *cq)
{
	const bool is_watched = cq->receivers > 0 && !cq->is_claimed;

	epoll_ctl(dev->base.control_fd, EPOLL_CTL_MOD, cq->epoll_fd,
		  &(struct epoll_event){is_watched ? EPOLLIN : 0, {.ptr = cq}});
}

/*
 * Return how often @p cq has been polled. If all the QPs whose receive CQ is @p cq share one send
 * CQ, add the polls of that send CQ, because they serve the same sockets. The caller holds the
 * list_lock.
 */
static uint32_t
count_polls(const struct iw_cq *cq)
{
	uint32_t polls = __atomic_load_n(&cq->progress_calls, __ATOMIC_RELAXED);

	if (cq->partner != NULL && cq->partnered == cq->receivers)
		polls += __atomic_load_n(&cq->partner->progress_calls, __ATOMIC_RELAXED);
	return polls;
}

int
iw_background_add_cq(struct iw_dev *dev, struct iw_cq *cq)
{
	/* Nest the set only once, because the kernel visits each of its sockets to nest it. */
	if (epoll_ctl(dev->base.control_fd, EPOLL_CTL_ADD, cq->epoll_fd,
		      &(struct epoll_event){0, {.ptr = cq}}) < 0)
		return -1;
	yield_lock(&dev->serve_lock);
	TAILQ_INSERT_TAIL(&dev->cqs, cq, link);
	yield_unlock(&dev->serve_lock);
	return 0;
}

void
iw_background_remove_cq(struct iw_dev *dev, struct iw_cq *cq)
{
	yield_lock(&dev->serve_lock);
	epoll_ctl(dev->base.control_fd, EPOLL_CTL_DEL, cq->epoll_fd, NULL);
	TAILQ_REMOVE(&dev->cqs, cq, link);
	yield_lock(&dev->list_lock);
	if (cq->is_claimed)
		TAILQ_REMOVE(&dev->claimed, cq, claim_link);
	yield_unlock(&dev->list_lock);
	yield_unlock(&dev->serve_lock);
}

void
iw_background_add_qp(const struct iw_qp *qp)
{
	struct iw_cq *send_cq = iw_cq_at(qp, 0), *cq = iw_cq_at(qp, 1);
	struct iw_dev *dev = iw_dev_of(&qp->base.obj);

	yield_lock(&dev->list_lock);
	/* Only a CQ's first QP chooses the partner, so "partnered" counts every QP that uses it. */
	if (cq->receivers++ == 0) {
		cq->partner = send_cq != cq ? send_cq : NULL;
		update_watch(dev, cq);
	}
	cq->partnered += send_cq == cq->partner;
	yield_unlock(&dev->list_lock);
}

void
iw_background_remove_qp(const struct iw_qp *qp)
{
	struct iw_cq *send_cq = iw_cq_at(qp, 0), *cq = iw_cq_at(qp, 1);
	struct iw_dev *dev = iw_dev_of(&qp->base.obj);

	yield_lock(&dev->list_lock);
	if (send_cq == cq->partner && --cq->partnered == 0)
		cq->partner = NULL;
	if (--cq->receivers == 0)
		update_watch(dev, cq);
	yield_unlock(&dev->list_lock);
}

void
iw_cq_claim(struct iw_cq *cq)
{
	struct iw_dev *dev = iw_dev_of(&cq->base.obj);
	bool is_first;

	yield_lock(&dev->list_lock);
	is_first = TAILQ_EMPTY(&dev->claimed);
	if (!cq->is_claimed) {
		__atomic_store_n(&cq->is_claimed, true, __ATOMIC_RELAXED);
		/* The next look may come at once, so it must find that the CQ has been polled. */
		cq->polls_seen = count_polls(cq) - 1;
		TAILQ_INSERT_TAIL(&dev->claimed, cq, claim_link);
		update_watch(dev, cq);
	}
	yield_unlock(&dev->list_lock);
	if (is_first)
		rdev_control_wake(&dev->base);
}

void
iw_cq_claim_if_busy(struct iw_cq *cq, bool is_polling)
{
	struct iw_dev *dev = iw_dev_of(&cq->base.obj);
	const uint64_t now = rdev_now_ms();
	uint32_t polls;
	bool is_busy;

	yield_lock(&dev->list_lock);
	polls = count_polls(cq) - cq->polls_seen;
	is_busy = (polls > 0 && now < cq->traffic_at + BUSY_MS) ||
		  (is_polling && polls >= BUSY_POLLS);
	cq->polls_seen += polls;
	cq->traffic_at = now;
	yield_unlock(&dev->list_lock);
	if (is_busy)
		iw_cq_claim(cq);
}

/*
 * Take back the claimed CQs that have not been polled since the last look. Other threads only
 * append to the list, so the walk can release the list_lock.
 */
static void
look_at_claimed(struct iw_dev *dev)
{
	struct iw_cq *cq, *next;

	yield_lock(&dev->list_lock);
	for (cq = TAILQ_FIRST(&dev->claimed); cq != NULL; cq = next) {
		const uint32_t polls = count_polls(cq);

		next = TAILQ_NEXT(cq, claim_link);
		if (polls != cq->polls_seen) {
			cq->polls_seen = polls;
			continue;
		}
		TAILQ_REMOVE(&dev->claimed, cq, claim_link);
		__atomic_store_n(&cq->is_claimed, false, __ATOMIC_RELAXED);
		update_watch(dev, cq);
		yield_unlock(&dev->list_lock);
		/* If the direct socket cannot rejoin the epoll set, serve it every LOOK_MS. */
		if (!iw_cq_end_direct(cq)) {
			iw_cq_progress(cq);
			iw_cq_claim(cq);
		}
		yield_lock(&dev->list_lock);
	}
	yield_unlock(&dev->list_lock);
}

/** Look at the claimed CQs if that is due. Return the time of the next look. */
static uint64_t
look(struct iw_dev *dev, uint64_t now)
{
	bool has_claims;

	if (now >= dev->look_at) {
		look_at_claimed(dev);
		dev->look_at = now + LOOK_MS;
	}
	yield_lock(&dev->list_lock);
	has_claims = !TAILQ_EMPTY(&dev->claimed);
	yield_unlock(&dev->list_lock);
	return has_claims ? dev->look_at : RDEV_NEVER;
}

/*
 * Each round does a bounded amount of work, and epoll reports the ready sets and sockets in turn. A
 * peer that floods its socket therefore cannot keep the control thread from the other peers.
 */
uint32_t
iw_background_progress(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	struct epoll_event ready[CQS_PER_CALL];
	uint64_t now, due;
	int count;

	yield_lock(&dev->serve_lock);
	count = iw_epoll_ready(base->control_fd, ready, CQS_PER_CALL);
	for (int i = 0; i < count; i++) {
		if (ready[i].data.ptr == &dev->linger_fd) {
			iw_linger_serve(dev);
		} else if (ready[i].data.ptr != &dev->handshake_fd) {
			iw_cq_serve(ready[i].data.ptr);
			iw_cq_claim_if_busy(ready[i].data.ptr, false);
		}
	}
	now = rdev_now_ms();
	due = look(dev, now);
	due = RTE_MIN(due, iw_active_check(dev, now));
	due = RTE_MIN(due, iw_linger_check(dev, now));
	yield_unlock(&dev->serve_lock);
	if (due == RDEV_NEVER)
		return RDEV_FOREVER;
	return (uint32_t)(RTE_MAX(due, now) - now) * (US_PER_S / MS_PER_S);
}

void
iw_progress(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	struct iw_cq *first = NULL, *cq;

	if (!yield_trylock(&dev->serve_lock))
		return;
	for (int i = 0; i < CQS_PER_CALL && (cq = TAILQ_FIRST(&dev->cqs)) != first; i++) {
		first = first ?: cq;
		TAILQ_REMOVE(&dev->cqs, cq, link);
		TAILQ_INSERT_TAIL(&dev->cqs, cq, link);
		iw_cq_progress(cq);
	}
	yield_unlock(&dev->serve_lock);
}
