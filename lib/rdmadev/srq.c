/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates, arms and destroys shared receive queues (SRQs). */

#include "private.h"

static int
resolve_conf(struct rdmadev *dev, const struct rdmadev_srq_conf *given,
	     struct rdmadev_srq_conf *conf)
{
	int ret = rdev_conf_read("rdmadev_srq_conf", conf, given);

	if (ret < 0)
		return ret;
	ret = rdev_check_cap(dev, RDMADEV_CAP_SRQ, "shared receive queues");
	if (ret < 0)
		return ret;
	ret = rdev_pd_resolve(dev, &conf->pd);
	if (ret < 0)
		return ret;
	return  rdev_check_flags("SRQ flags", conf->flags, 0)
		?: rdev_check_range("SRQ depth", conf->depth, 1, dev->info.max_srq_depth)
		?: rdev_check_range("max_sge", conf->max_sge, 1, dev->info.max_recv_sge);
}

int
rdmadev_srq_create(struct rdmadev *dev, const struct rdmadev_srq_conf *given,
		   struct rdmadev_srq **out)
{
	struct rdmadev_srq_conf conf = RDMADEV_SRQ_CONF_DEFAULT;
	struct rdev_srq *srq;
	int ret;

	if (dev == NULL || out == NULL)
		return rdev_null_argument();
	ret = resolve_conf(dev, given, &conf);
	if (ret != 0)
		return ret;
	RDEV_MAY_WAIT(dev);
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = dev->ops->srq_create(&conf, &srq);
	if (ret < 0)
		return ret;
	srq->conf = conf;
	rdev_object_add(dev, &srq->obj, RDEV_SRQ, conf.pd);
	*out = &srq->pub;
	return 0;
}

int
rdmadev_srq_arm(struct rdmadev_srq *handle, uint32_t limit)
{
	struct rdev_srq *srq = rdev_srq_of(handle);
	int ret;

	if (srq == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(srq->obj.dev);
	ret = rdev_check_range("SRQ limit", limit, 1, srq->conf.depth);
	if (ret < 0)
		return ret;
	return srq->obj.dev->ops->srq_arm(srq, limit);
}

int
rdmadev_srq_destroy(struct rdmadev_srq *srq)
{
	return srq != NULL ? rdev_object_destroy(&rdev_srq_of(srq)->obj) : 0;
}

void
rdev_qp_report_drained(struct rdev_qp *qp)
{
	qp->drained = true;
	rdev_event_raise(&qp->obj, RDMADEV_EVENT_QP_DRAINED);
}

static bool
is_drained(struct rdev_qp *qp)
{
	struct rdmadev *dev = qp->obj.dev;

	RDEV_LOCKED(dev);
	dev->ops->control(dev);
	return qp->drained;
}

bool
rdev_qp_drain_srq(struct rdev_qp *qp, int timeout_ms)
{
	const uint64_t deadline = rdev_deadline_in(timeout_ms);
	uint32_t changes;

	do {
		changes = rdev_change_count(qp->obj.dev);
		if (is_drained(qp))
			return true;
	} while (rdev_await_change(qp->obj.dev, changes, deadline));
	/* Look once more, because this thread may have been preempted until the deadline. */
	return is_drained(qp);
}
