/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file handles the card's asynchronous events, and reports a failure of the card. */

#include "arm.h"

void
mlx_dev_fail(struct mlx_dev *dev, const char *why)
{
	RDEV_LOG(ERR, "card %s has failed: %s", dev->base.info.name, why);
	__atomic_store_n(&dev->failure, why, __ATOMIC_RELEASE);
	/* The device may fail before rdev_device_init() has run. */
	if (dev->base.ops != NULL)
		rdev_control_wake(&dev->base);
}

int
mlx_dev_check(const struct mlx_dev *dev)
{
	if (!mlx_dev_failed(dev))
		return 0;
	return rdev_fail(
		EIO,
		"card %s has failed: %s. Under VFIO, the card is reset and can be opened again "
		"after this process exits",
		dev->base.info.name, dev->failure);
}

static void
flush_in_software(struct mlx_cq *cq)
{
	__atomic_store_n(&cq->failed, true, __ATOMIC_RELEASE);
	rdev_cq_notify(&cq->base);
}

static void
report_overrun(struct rdev_job *job)
{
	struct mlx_cq *cq = container_of(job, struct mlx_cq, overrun_job);

	RDEV_LOCKED(cq->base.obj.dev);
	flush_in_software(cq);
	rdev_event_raise(&cq->base.obj, RDMADEV_EVENT_CQ_OVERRUN);
}

/*
 * Handle a CQ error event. The card will write no more CQEs to this CQ, so polling must generate
 * flush completions in software. To make that safe, first move every QP that uses the CQ to the
 * error state. The worker thread runs its jobs in order, so report_overrun() comes last.
 */
static void
cq_failed(struct mlx_dev *dev, struct mlx_cq *cq)
{
	struct rdev_object *obj;

	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_QP], link) {
		struct mlx_qp *qp = container_of(obj, struct mlx_qp, base.obj);

		if (qp->base.conf.send_cq == &cq->base.pub ||
		    qp->base.conf.recv_cq == &cq->base.pub)
			rdev_qp_fail_later(&qp->base, RDMADEV_STATUS_DEVICE_ERROR);
	}
	cq->base.overrun = true;
	rdev_job_start(&dev->base, &cq->overrun_job, report_overrun);
}

static void
srq_failed(struct mlx_dev *dev, struct mlx_srq *srq)
{
	struct rdev_object *obj;

	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_QP], link) {
		struct mlx_qp *qp = container_of(obj, struct mlx_qp, base.obj);

		if (qp->srq == srq)
			rdev_qp_fail_later(&qp->base, RDMADEV_STATUS_DEVICE_ERROR);
	}
	rdev_event_raise(&srq->base.obj, RDMADEV_EVENT_SRQ_FATAL);
}

static void
report_failure(struct mlx_dev *dev)
{
	struct rdev_object *obj;

	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_QP], link)
		rdev_qp_set_cause(container_of(obj, struct rdev_qp, obj),
				  RDMADEV_STATUS_DEVICE_ERROR);
	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_CQ], link)
		flush_in_software(container_of(obj, struct mlx_cq, base.obj));
	rdev_event_raise(&dev->base.self, RDMADEV_EVENT_DEVICE_FAILED);
	dev->failure_reported = true;
}

static void
qp_failed(struct mlx_qp *qp, enum rdmadev_event_type event, enum rdmadev_status cause)
{
	rdev_qp_set_cause(&qp->base, cause);
	rdev_event_raise(&qp->base.obj, event);
}

static void
qp_event(struct mlx_qp *qp, uint8_t type)
{
	if (type == PRM_EVENT_TYPE_WQ_CATAS_ERROR) {
		qp_failed(qp, RDMADEV_EVENT_QP_FATAL, RDMADEV_STATUS_DEVICE_ERROR);
	} else if (type == PRM_EVENT_TYPE_WQ_ACCESS_ERROR) {
		qp_failed(qp, RDMADEV_EVENT_QP_ACCESS, RDMADEV_STATUS_LOCAL_ACCESS);
	} else if (type == PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR) {
		qp_failed(qp, RDMADEV_EVENT_QP_REQUEST, RDMADEV_STATUS_REMOTE_INVALID);
	} else if (type == PRM_EVENT_TYPE_SRQ_LAST_WQE) {
		rdev_qp_report_drained(&qp->base);
	}
}

static void
report_port_change(struct rdev_job *job)
{
	struct mlx_dev *dev = container_of(job, struct mlx_dev, port_job);

	if (dev->access->refresh_port != NULL && dev->access->refresh_port(dev) < 0)
		RDEV_LOG(NOTICE, "%s: %s", dev->base.info.name, rdmadev_last_error());
	RDEV_LOCKED(&dev->base);
	dev->link_changed = true;
	dev->access->control(dev);
	rdev_event_raise(&dev->base.self, RDMADEV_EVENT_LINK);
}

/*
 * Pass an event to the object that it names. The object may have been destroyed since the card
 * raised the event, and then the event is dropped.
 */
static void
dispatch(struct mlx_dev *dev, const struct prm_eqe *eqe)
{
	uint32_t number = prm_low24(rte_be_to_cpu_32(eqe->qp_srq_n));

	if (eqe->type == PRM_EVENT_TYPE_COMP) {
		mlx_cq_event(dev, eqe);
	} else if (eqe->type == PRM_EVENT_TYPE_PORT_CHANGE) {
		rdev_job_start(&dev->base, &dev->port_job, report_port_change);
	} else if (eqe->type == PRM_EVENT_TYPE_CQ_ERROR) {
		struct mlx_cq *cq = rdev_map_get(&dev->cqs, prm_low24(rte_be_to_cpu_32(eqe->cqn)));

		if (cq != NULL && cq->base.obj.dev != NULL)
			cq_failed(dev, cq);
	} else if (eqe->type == PRM_EVENT_TYPE_SRQ_RQ_LIMIT) {
		struct mlx_srq *srq = rdev_map_get(&dev->srqs, number);

		if (srq != NULL)
			rdev_event_raise(&srq->base.obj, RDMADEV_EVENT_SRQ_LOW);
	} else if (eqe->type == PRM_EVENT_TYPE_SRQ_CATAS_ERROR) {
		struct mlx_srq *srq = rdev_map_get(&dev->srqs, number);

		if (srq != NULL)
			srq_failed(dev, srq);
	} else {
		struct mlx_qp *qp = rdev_map_get(&dev->qps, number);

		if (qp != NULL)
			qp_event(qp, eqe->type);
	}
}

void
mlx_control(struct rdmadev *base)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;
	struct prm_eqe eqe;

	while (dev->access->next_event(dev, &eqe))
		dispatch(dev, &eqe);
	if (mlx_dev_failed(dev) && !dev->failure_reported)
		report_failure(dev);
	dev->access->control(dev);
}
