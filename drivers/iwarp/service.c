/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file does the work that needs the device's lock: it runs handshakes and timers, raises
 * pending events, and serves the QPs whose CQs nobody polls.
 */

#include <sys/epoll.h>

#include <rte_cycles.h>

#include "conn.h"

#define TICK_MS 2
#define IDLE_TICK_MS 20
#define CHECK_MS 50
#define READY_BURST 64
#define CQS_PER_PROGRESS 4

uint32_t
iw_service(struct rdmadev *dev)
{
	return (__atomic_load_n(&((struct iw_dev *)dev)->is_polled, __ATOMIC_RELAXED)
			? TICK_MS
			: IDLE_TICK_MS) *
	       (US_PER_S / MS_PER_S);
}

void
iw_progress(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	struct iw_cq *first = NULL, *cq;

	if (!rdev_trylock(base))
		return;
	for (int i = 0; i < CQS_PER_PROGRESS && (cq = TAILQ_FIRST(&dev->cqs)) != first; i++) {
		first = first ?: cq;
		TAILQ_REMOVE(&dev->cqs, cq, link);
		TAILQ_INSERT_TAIL(&dev->cqs, cq, link);
		iw_cq_progress(cq);
	}
	/*
	 * Run overdue timers here, because a thread that calls rdmadev_progress() in a loop can
	 * starve the control thread of the device's lock.
	 */
	if (rdev_now_ms() - dev->ticked_at >= CHECK_MS)
		iw_control(base);
	rdev_unlock(base);
}

void
iw_fail_overrun(struct iw_cq *cq)
{
	struct iw_qp *qp;

	if (!cq->base.overrun)
		rdev_event_raise(&cq->base.obj, RDMADEV_EVENT_CQ_OVERRUN);
	cq->base.overrun = true;
	IW_FOREACH_QP(qp, iw_dev_of(&cq->base.obj)) {
		if (qp->base.conf.send_cq != &cq->base.pub &&
		    qp->base.conf.recv_cq != &cq->base.pub)
			continue;
		yield_lock(&qp->lock);
		iw_qp_fail(qp, RDMADEV_STATUS_DEVICE_ERROR, ENOTCONN, "the CQ overran", false);
		yield_unlock(&qp->lock);
	}
}

static void
raise_pending_events(struct iw_dev *dev)
{
	struct rdev_object *obj;
	struct iw_qp *qp;
	struct iw_cq *cq;

	TAILQ_FOREACH(cq, &dev->cqs, link)
		if (!cq->base.overrun && __atomic_load_n(&cq->overran, __ATOMIC_SEQ_CST))
			iw_fail_overrun(cq);
	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_SRQ], link)
		if (__atomic_exchange_n(&container_of(obj, struct iw_srq, base.obj)->is_low, false,
					__ATOMIC_SEQ_CST))
			rdev_event_raise(obj, RDMADEV_EVENT_SRQ_LOW);
	IW_FOREACH_QP(qp, dev)
		for (uint32_t pending_events =
			     __atomic_exchange_n(&qp->pending_events, 0, __ATOMIC_SEQ_CST);
		     pending_events != 0; pending_events &= pending_events - 1)
			rdev_event_raise(&qp->base.obj, __builtin_ctz(pending_events));
}

/**
 * Record which CQs have been polled since the last tick. Return whether polling has started or
 * stopped on any CQ.
 */
static bool
update_polled_cqs(struct iw_dev *dev)
{
	bool changed = false, any = false;
	struct iw_cq *cq;

	TAILQ_FOREACH(cq, &dev->cqs, link) {
		uint32_t progress_calls = __atomic_load_n(&cq->progress_calls, __ATOMIC_RELAXED);
		bool is_polled = progress_calls != cq->progress_calls_at_tick;

		changed |= is_polled != cq->is_polled;
		any |= is_polled;
		cq->is_polled = is_polled;
		cq->progress_calls_at_tick = progress_calls;
	}
	__atomic_store_n(&dev->is_polled, any, __ATOMIC_RELAXED);
	return changed;
}

static void
tick(struct iw_dev *dev, uint64_t now)
{
	bool checks = now - dev->checked_at >= CHECK_MS;
	struct iw_qp *qp;

	dev->ticked_at = now;
	iw_linger_progress(dev, false);
	iw_handshakes_tick(dev, now);
	if (!update_polled_cqs(dev) && !checks)
		return;
	dev->checked_at = now;
	IW_FOREACH_QP(qp, dev) {
		if (iw_state(qp) != RDMADEV_QP_STATE_READY)
			continue;
		/*
		 * Wait for the QP's lock. A polling thread holds the lock almost constantly, so
		 * with a trylock the timeout check might never run.
		 */
		yield_lock(&qp->lock);
		iw_stream_assign_thread(qp);
		iw_stream_check_time(qp, now);
		yield_unlock(&qp->lock);
	}
}

void
iw_control(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	struct epoll_event ready[READY_BURST];
	int count = epoll_wait(base->control_fd, ready, READY_BURST, 0);
	uint64_t now = rdev_now_ms();

	for (int i = 0; i < count; i++) {
		enum iw_watched *watched = ready[i].data.ptr;

		if (*watched == IW_WATCHED_QP)
			iw_qp_progress(container_of(watched, struct iw_qp, watched));
		else if (*watched == IW_WATCHED_CONN)
			iw_conn_progress(container_of(watched, struct iw_conn, watched));
		else
			iw_listener_progress(container_of(watched, struct iw_listener, watched));
	}
	if (now - dev->ticked_at >= TICK_MS)
		tick(dev, now);
	if (__atomic_exchange_n(&dev->has_pending_events, false, __ATOMIC_SEQ_CST))
		raise_pending_events(dev);
}
