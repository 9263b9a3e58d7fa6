/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file does the work that needs the device's lock: it runs handshakes and raises events. */

#include "conn.h"

#define READY_BURST 64

void
iw_queue_event(struct rdev_object *obj, struct iw_pending *pending, enum rdmadev_event_type type)
{
	struct iw_dev *dev = iw_dev_of(obj);
	bool is_first;

	yield_lock(&dev->list_lock);
	is_first = TAILQ_EMPTY(&dev->pending);
	if (pending->events == 0)
		TAILQ_INSERT_TAIL(&dev->pending, pending, link);
	pending->obj = obj;
	pending->events |= 1u << type;
	yield_unlock(&dev->list_lock);
	if (is_first)
		rdev_control_wake(&dev->base);
}

void
iw_drop_events(struct iw_dev *dev, struct iw_pending *pending)
{
	yield_lock(&dev->list_lock);
	if (pending->events != 0)
		TAILQ_REMOVE(&dev->pending, pending, link);
	pending->events = 0;
	yield_unlock(&dev->list_lock);
}

static void
fail_overrun(struct iw_cq *cq)
{
	const struct iw_cq_user *user;

	if (!cq->base.overrun)
		rdev_event_raise(&cq->base.obj, RDMADEV_EVENT_CQ_OVERRUN);
	cq->base.overrun = true;
	LIST_FOREACH(user, &cq->users, link) {
		yield_lock(&user->qp->lock);
		iw_qp_fail(user->qp, RDMADEV_STATUS_DEVICE_ERROR, ENOTCONN, "the CQ overran",
			   false);
		yield_unlock(&user->qp->lock);
	}
}

bool
iw_try_fail_overrun(struct iw_cq *cq)
{
	if (!rdev_trylock(cq->base.obj.dev))
		return false;
	fail_overrun(cq);
	rdev_unlock(cq->base.obj.dev);
	return true;
}

/** Take the oldest object with pending events off the list. Return NULL if there is none. */
static struct rdev_object *
take_pending(struct iw_dev *dev, uint32_t *events)
{
	struct rdev_object *obj = NULL;
	struct iw_pending *pending;

	yield_lock(&dev->list_lock);
	pending = TAILQ_FIRST(&dev->pending);
	if (pending != NULL) {
		TAILQ_REMOVE(&dev->pending, pending, link);
		obj = pending->obj;
		*events = pending->events;
		pending->events = 0;
	}
	yield_unlock(&dev->list_lock);
	return obj;
}

static void
raise_events(struct rdev_object *obj, uint32_t events)
{
	if (obj->kind == RDEV_CQ) {
		if (!container_of(obj, struct rdev_cq, obj)->overrun)
			fail_overrun(container_of(obj, struct iw_cq, base.obj));
		return;
	}
	/* Wait until the thread that queued the events has finished changing the QP's state. */
	if (obj->kind == RDEV_QP) {
		struct iw_qp *qp = container_of(obj, struct iw_qp, base.obj);

		yield_lock(&qp->lock);
		yield_unlock(&qp->lock);
	}
	for (; events != 0; events &= events - 1)
		rdev_event_raise(obj, __builtin_ctz(events));
}

void
iw_control(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	struct epoll_event ready[READY_BURST];
	int count = iw_epoll_ready(dev->handshake_fd, ready, READY_BURST);
	struct rdev_object *obj;
	uint32_t events;

	for (int i = 0; i < count; i++) {
		enum iw_watched *watched = ready[i].data.ptr;

		if (*watched == IW_WATCHED_CONN)
			iw_conn_progress(container_of(watched, struct iw_conn, watched));
		else
			iw_listener_progress(container_of(watched, struct iw_listener, watched));
	}
	while ((obj = take_pending(dev, &events)) != NULL)
		raise_events(obj, events);
}
