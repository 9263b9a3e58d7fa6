/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file posts requests and receives to a QP, and submits the requests. A signalled request or a
 * receive occupies its queue slot until its completion is polled.
 */

#include <stdlib.h>

#include <rte_bitops.h>

#include "iwarp.h"

static int
post_one(void *queue, const void *entry)
{
	const struct rdmadev_request *request = entry;
	struct iw_qp *qp = queue;
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int length = rdev_request_check(
		&qp->base, __atomic_load_n(&qp->accepts_sends, __ATOMIC_ACQUIRE), request);
	uint32_t number = (uint32_t)qp->sq.posted;
	size_t slot = number & qp->sq.mask;
	struct rdmadev_sge *sges;

	if (length < 0)
		return length;
	if (number - __atomic_load_n(&qp->sq.unsignalled, __ATOMIC_ACQUIRE) - qp->sq.polled >=
	    conf->send_depth)
		return -ENOSPC;
	sges = &qp->sq.sges[slot * conf->max_send_sge];
	qp->sq.sends[slot] = (struct iw_send){.request = *request, .length = (uint32_t)length};
	qp->sq.sends[slot].request.sge = sges;
	if ((request->flags & RDMADEV_F_INLINE) != 0 && length > 0) {
		sges->addr = (uintptr_t)(qp->sq.inline_data + slot * conf->max_inline);
		rdev_request_gather(request, qp->sq.inline_data + slot * conf->max_inline);
	} else {
		for (uint16_t i = 0; i < request->nb_sge; i++)
			sges[i] = request->sge[i];
	}
	qp->sq.posted++;
	return 0;
}

static int
post_burst(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint16_t count)
{
	return rdev_post_each(qp, requests, sizeof(*requests), count, post_one);
}

static void
submit(struct rdmadev_qp *handle)
{
	struct iw_qp *qp = (struct iw_qp *)handle;

	if (qp->sq.submitted == (uint32_t)qp->sq.posted)
		return;
	yield_lock(&qp->lock);
	qp->sq.submitted = (uint32_t)qp->sq.posted;

	if (iw_state(qp) == RDMADEV_QP_STATE_FAILED)
		iw_complete_requests(qp);
	else
		iw_transmit(qp);
	yield_unlock(&qp->lock);
}

int
iw_rq_create(struct iw_rq *rq, uint32_t depth, uint32_t max_sge)
{
	if (depth == 0)
		return 0;
	rq->mask = rte_align32pow2(depth) - 1;
	rq->stride = sizeof(struct iw_recv) + max_sge * sizeof(struct rdmadev_sge);
	rq->entries = rdev_zalloc(((size_t)rq->mask + 1) * rq->stride);
	return rq->entries != NULL ? 0 : -ENOMEM;
}

void
iw_recv_fill(struct iw_recv *recv, const struct rdmadev_recv_request *request)
{
	recv->id = request->id;
	recv->nb_sge = request->nb_sge;
	for (uint16_t i = 0; i < request->nb_sge; i++)
		recv->sge[i] = request->sge[i];
}

/* A burst of receives that is being written to a QP's RQ. */
struct recv_cursor {
	struct iw_qp *qp;
	/* A private copy of rq.posted, which is stored back once the whole burst is written. */
	uint32_t posted;
};

static int
recv_one(void *queue, const void *request)
{
	struct recv_cursor *cursor = queue;
	struct iw_qp *qp = cursor->qp;
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int ret = rdev_receive_check(conf->recv_depth, conf->max_recv_sge, request);

	if (ret < 0)
		return ret;
	if (cursor->posted - qp->rq.polled >= conf->recv_depth)
		return -ENOSPC;
	iw_recv_fill(iw_recv_at(&qp->rq, cursor->posted++), request);
	return 0;
}

static int
recv_burst(struct rdmadev_qp *handle, const struct rdmadev_recv_request *requests, uint16_t count)
{
	struct iw_qp *qp = (struct iw_qp *)handle;
	struct recv_cursor cursor = {qp, qp->rq.posted};
	int ret = rdev_post_each(&cursor, requests, sizeof(*requests), count, recv_one);

	/*
	 * Store the new count of receives before the two checks below, to avoid a race. Another
	 * thread may be failing the QP, or may have just found no receive for an incoming message.
	 * With this order, either that thread sees the new receives, or the checks below see what
	 * that thread did.
	 */
	__atomic_store_n(&qp->rq.posted, cursor.posted, __ATOMIC_SEQ_CST);
	if (unlikely(iw_state(qp) == RDMADEV_QP_STATE_FAILED)) {
		yield_lock(&qp->lock);
		iw_complete_requests(qp);
		yield_unlock(&qp->lock);
	} else if (unlikely(__atomic_load_n(&qp->deferred.is_waiting, __ATOMIC_SEQ_CST))) {
		yield_lock(&qp->lock);
		iw_defer_resume(qp);
		yield_unlock(&qp->lock);
	}
	return ret;
}

void
iw_post_ops_set(struct iw_qp *qp)
{
	qp->base.pub = rdev_qp_by_bursts(post_burst, submit, recv_burst);
}
