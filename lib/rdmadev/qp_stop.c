/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file takes QPs out of service: it fails, flushes, stops, resets and destroys them.
 *
 * Changing a QP's state waits for the firmware. A thread that must not wait leaves the change to
 * the QP's job, which the worker thread runs. A thread that may wait first cancels the job, so that
 * only one thread changes the QP's state at a time.
 */

#include "private.h"

static void
run_work(struct rdev_job *job)
{
	struct rdev_qp *qp = container_of(job, struct rdev_qp, job);
	const uint32_t work = __atomic_exchange_n(&qp->work, 0, __ATOMIC_ACQUIRE);
	struct rdmadev *dev = qp->obj.dev;

	/* is_stopped needs no lock here: no other thread changes it while this job can run. */
	if (qp->is_stopped)
		return;
	if ((work & RDEV_QP_STOP) != 0) {
		dev->ops->qp_stop(qp);
		RDEV_LOCKED(dev);
		qp->is_stopped = true;
		rdev_event_raise(&qp->obj, RDMADEV_EVENT_QP_STOPPED);
	} else if ((work & RDEV_QP_FAIL) != 0) {
		dev->ops->qp_fail(qp);
	} else if ((work & RDEV_QP_CONNECT) != 0) {
		rdev_conn_connect_qp(qp);
	}
}

void
rdev_qp_start_work(struct rdev_qp *qp, enum rdev_qp_work work)
{
	__atomic_fetch_or(&qp->work, work, __ATOMIC_RELEASE);
	rdev_job_start(qp->obj.dev, &qp->job, run_work);
}

void
rdev_qp_fail_later(struct rdev_qp *qp, enum rdmadev_status cause)
{
	rdev_qp_set_cause(qp, cause);
	rdev_qp_start_work(qp, RDEV_QP_FAIL);
}

static void
close_connection(struct rdev_qp *qp)
{
	RDEV_LOCKED(qp->obj.dev);
	if (qp->conn != NULL)
		rdev_conn_close(qp->obj.dev, qp->conn);
}

/** Close a QP's connection, and cancel the changes of state that the worker thread had to make. */
static void
take_from_worker(struct rdev_qp *qp)
{
	close_connection(qp);
	rdev_job_cancel(qp->obj.dev, &qp->job);
	__atomic_store_n(&qp->work, 0, __ATOMIC_RELAXED);
}

int
rdmadev_qp_flush(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	if (qp == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(qp->obj.dev);
	if (rdev_is_stopped(qp->obj.dev) || qp->is_stopping)
		return 0;
	take_from_worker(qp);
	return qp->obj.dev->ops->qp_flush(qp);
}

int
rdmadev_qp_stop(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	if (qp == NULL)
		return rdev_null_argument();
	if (rdev_is_stopped(qp->obj.dev))
		return 0;
	RDEV_LOCKED(qp->obj.dev);
	if (qp->is_stopping)
		return 0;
	qp->is_stopping = true;
	rdev_events_drop(&qp->obj);
	if (qp->conn != NULL)
		rdev_conn_close(qp->obj.dev, qp->conn);
	rdev_qp_set_cause(qp, RDMADEV_STATUS_FLUSHED);
	qp->obj.dev->ops->qp_allow_sends(qp, false);
	rdev_qp_start_work(qp, RDEV_QP_STOP);
	return 0;
}

/** Stop a QP on the calling thread, unless the worker thread has already stopped it. */
static int
stop_now(struct rdev_qp *qp)
{
	take_from_worker(qp);
	return qp->is_stopped ? 0 : qp->obj.dev->ops->qp_stop(qp);
}

/** Remove a stopped QP's keepalive, connection and completions, under the device's lock. */
static void
purge(struct rdev_qp *qp)
{
	rdev_keepalive_stop(qp);
	__atomic_store_n(&qp->has_peer, false, __ATOMIC_RELAXED);
	rdev_conn_detach(qp);
	qp->obj.dev->ops->qp_purge(qp);
}

static bool
has_overrun(struct rdev_qp *qp)
{
	RDEV_LOCKED(qp->obj.dev);
	qp->obj.dev->ops->control(qp->obj.dev);
	return rdev_cq_of(qp->conf.send_cq)->overrun || rdev_cq_of(qp->conf.recv_cq)->overrun;
}

void
rdev_qp_purge(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	RDEV_LOCKED(qp->obj.dev);
	purge(qp);
	rdev_qp_forget_path(qp);
	qp->obj.dev->ops->qp_allow_sends(qp, false);
	qp->is_with_acceptor = qp->is_stopping = qp->is_stopped = qp->drained = false;
}

int
rdev_qp_restart(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);
	int ret;

	RDEV_MAY_WAIT(qp->obj.dev);
	rdev_job_cancel(qp->obj.dev, &qp->job);
	__atomic_store_n(&qp->work, 0, __ATOMIC_RELAXED);
	ret = qp->obj.dev->ops->qp_reset(qp);
	RDEV_LOCKED(qp->obj.dev);
	rdev_events_drop(&qp->obj);
	__atomic_store_n(&qp->cause, RDMADEV_STATUS_OK, __ATOMIC_RELAXED);
	return ret;
}

int
rdmadev_qp_reset(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);
	int ret;

	if (qp == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(qp->obj.dev);
	if (has_overrun(qp))
		return rdev_fail(EIO, "the QP's CQ has overrun: create another CQ and QP");
	ret = stop_now(qp);
	rdev_job_cancel(qp->obj.dev, &qp->job);
	rdev_qp_purge(handle);
	return ret < 0 ? ret : rdev_qp_restart(handle);
}

static void
pin(struct rdev_object *obj)
{
	obj->pins++;
}

static void
for_each_parent(const struct rdmadev_qp_conf *conf, void (*visit)(struct rdev_object *))
{
	visit(&conf->pd->obj);
	visit(&rdev_cq_of(conf->send_cq)->obj);
	visit(&rdev_cq_of(conf->recv_cq)->obj);
	if (conf->srq != NULL)
		visit(&rdev_srq_of(conf->srq)->obj);
}

/* Destroy an unlinked QP in the device, and unpin its PD, CQs and SRQ. */
static void
destroy_in_device(struct rdev_qp *qp)
{
	struct rdev_keepalive *keepalive = qp->keepalive;
	const struct rdmadev_qp_conf conf = qp->conf;
	struct rdmadev *dev = qp->obj.dev;
	struct rdev_cq *unused;

	rdev_job_cancel(dev, &qp->job);
	rdev_object_await_unpinned(&qp->obj);
	rdev_groups_leave(qp);
	dev->ops->destroy[RDEV_QP](&qp->obj);
	rdev_lock(dev);
	for_each_parent(&conf, rdev_object_unpin);
	unused = rdev_keepalive_free(keepalive, conf.send_cq);
	rdev_unlock(dev);
	if (unused != NULL)
		rdev_cq_free(unused);
}

static void
run_destroy(struct rdev_job *job)
{
	destroy_in_device(container_of(job, struct rdev_qp, destroy_job));
}

static bool
is_stopped(struct rdev_qp *qp)
{
	RDEV_LOCKED(qp->obj.dev);
	return qp->is_stopped;
}

void
rdev_qp_free(struct rdev_qp *qp)
{
	const bool was_stopped = is_stopped(qp);
	struct rdmadev *dev = qp->obj.dev;

	rdev_events_mute(&qp->obj);
	if (!was_stopped)
		stop_now(qp);
	rdev_lock(dev);
	purge(qp);
	/*
	 * The application may now destroy the QP's PD, CQs and SRQ. The device still refers to
	 * those objects, so pin them: destroying one then waits for destroy_in_device().
	 */
	for_each_parent(&qp->conf, pin);
	rdev_qp_release_cq_entries(&qp->conf);
	rdev_object_unlink(&qp->obj);
	rdev_unlock(dev);
	if (was_stopped)
		rdev_job_start(dev, &qp->destroy_job, run_destroy);
	else
		destroy_in_device(qp);
}

int
rdmadev_qp_destroy(struct rdmadev_qp *qp)
{
	return qp != NULL ? rdev_object_destroy(&rdev_qp_of(qp)->obj) : 0;
}
