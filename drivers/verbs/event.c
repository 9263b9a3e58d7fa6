/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file converts the asynchronous events of libibverbs to rdmadev events, and fails the QPs
 * that they affect.
 */

#include "verbs.h"

static void
qp_failed(struct verbs_qp *qp, enum rdmadev_event_type event, enum rdmadev_status cause)
{
	verbs_qp_note_failure(qp, cause);
	rdev_event_raise(&qp->base.obj, event);
}

/** Fail every QP that uses @p cq, or every QP of the device if @p cq is NULL. */
static void
fail_qps(struct verbs_dev *dev, const struct rdmadev_cq *cq)
{
	struct rdev_object *obj;

	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_QP], link) {
		struct verbs_qp *qp = container_of(obj, struct verbs_qp, base.obj);

		if (cq == NULL || qp->base.conf.send_cq == cq || qp->base.conf.recv_cq == cq)
			verbs_qp_fail_later(qp, RDMADEV_STATUS_DEVICE_ERROR);
	}
}

static void
wake_sleepers(struct verbs_dev *dev)
{
	struct rdev_object *obj;

	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_CQ], link)
		rdev_cq_notify(container_of(obj, struct rdev_cq, obj));
}

static void
dispatch(struct verbs_dev *dev, const struct ibv_async_event *event)
{
	struct verbs_cq *cq;
	struct verbs_qp *qp;

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
		qp_failed(event->element.qp->qp_context, RDMADEV_EVENT_QP_FATAL,
			  RDMADEV_STATUS_DEVICE_ERROR);
		break;
	case IBV_EVENT_QP_ACCESS_ERR:
		qp_failed(event->element.qp->qp_context, RDMADEV_EVENT_QP_ACCESS,
			  RDMADEV_STATUS_LOCAL_ACCESS);
		break;
	case IBV_EVENT_QP_REQ_ERR:
		qp_failed(event->element.qp->qp_context, RDMADEV_EVENT_QP_REQUEST,
			  RDMADEV_STATUS_REMOTE_INVALID);
		break;
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		qp = event->element.qp->qp_context;
		rdev_qp_report_drained(&qp->base);
		break;
	case IBV_EVENT_CQ_ERR:
		cq = event->element.cq->cq_context;
		cq->base.overrun = true;
		fail_qps(dev, &cq->base.pub);
		rdev_event_raise(&cq->base.obj, RDMADEV_EVENT_CQ_OVERRUN);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		rdev_event_raise(&((struct verbs_srq *)event->element.srq->srq_context)->base.obj,
				 RDMADEV_EVENT_SRQ_LOW);
		break;
	case IBV_EVENT_SRQ_ERR:
		rdev_event_raise(&((struct verbs_srq *)event->element.srq->srq_context)->base.obj,
				 RDMADEV_EVENT_SRQ_FATAL);
		break;
	default:
		if (!uverbs_handle_event(&dev->port, event))
			break;
		fail_qps(dev, NULL);
		wake_sleepers(dev);
		rdev_event_raise(&dev->base.self, RDMADEV_EVENT_DEVICE_FAILED);
		break;
	}
}

void
verbs_control(struct rdmadev *base)
{
	struct verbs_dev *dev = (struct verbs_dev *)base;
	struct ibv_async_event event;

	while (!dev->port.failed && ibv_get_async_event(dev->port.context, &event) == 0) {
		dispatch(dev, &event);
		ibv_ack_async_event(&event);
	}
}
