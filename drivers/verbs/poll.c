/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file polls CQs. It also generates flush completions for the requests of a failed QP that the
 * device does not flush itself.
 */

#include <endian.h>

#include "verbs.h"
#include "rdmadev_wc_status.h"

#define BURST 16

/**
 * Complete the send queue's request @p number and all earlier requests, and write the completion to
 * @p out. Return false if that completion must be hidden from the application, as it is for an
 * unsignalled request that succeeded.
 */
static bool
complete_send(struct verbs_qp *qp, uint32_t number, uint8_t status, struct rdmadev_completion *out)
{
	const struct verbs_send *send = &qp->sends[number & qp->sq.mask];

	if (unlikely(send->second_part_length > 0) && status == RDMADEV_STATUS_OK) {
		verbs_finish_split_read(qp, number);
		return false;
	}
	if (unlikely(qp->has_rejected_request) && number == qp->rejected_request)
		status = RDMADEV_STATUS_LOCAL_OPERATION;
	*out = (struct rdmadev_completion){
		.id = send->id, .qp = &qp->base.pub, .op = send->op, .status = status};
	if (status == RDMADEV_STATUS_OK && rdev_op_has(send->op, RDEV_OP_FETCHES))
		out->length = send->length;
	qp->sq.completed = number + 1;
	qp->sq.errors += status != RDMADEV_STATUS_OK;
	if (unlikely(qp->sq.forwarded != qp->sq.submitted) && status == RDMADEV_STATUS_OK)
		verbs_forward_sends(qp);
	return send->signal || status != RDMADEV_STATUS_OK;
}

static void
complete_receive(struct verbs_qp *qp, uint32_t number, uint8_t status,
		 struct rdmadev_completion *out)
{
	struct verbs_srq *srq = (struct verbs_srq *)qp->base.conf.srq;

	*out = (struct rdmadev_completion){
		.id = srq != NULL ? verbs_srq_release(srq, number)
				  : qp->recv_ids[qp->rq.completed++ & qp->rq.mask],
		.qp = &qp->base.pub,
		.op = RDMADEV_OP_RECV,
		.status = status,
	};
	qp->rq.errors += status != RDMADEV_STATUS_OK;
}

static void
describe_message(struct verbs_qp *qp, const struct ibv_wc *wc, struct rdmadev_completion *out)
{
	out->length = wc->byte_len;
	out->src_qpn = qp->base.conf.type == RDMADEV_QP_UD ? wc->src_qp : 0;
	if ((wc->wc_flags & IBV_WC_WITH_IMM) != 0) {
		out->op = wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM ? RDMADEV_OP_RECV_WRITE_IMM
								  : RDMADEV_OP_RECV_IMM;
		out->imm = be32toh(wc->imm_data);
	}
	qp->received++;
	qp->received_bytes += wc->byte_len;
}

static bool
is_pending(const struct verbs_queue *queue, uint32_t number)
{
	return number - queue->completed < queue->submitted - queue->completed;
}

/*
 * Convert a verbs completion to an rdmadev completion, and return whether the application should
 * get it. A late completion for a request that the driver has already flushed is dropped.
 */
static bool
translate(struct verbs_cq *cq, const struct ibv_wc *wc, struct rdmadev_completion *out)
{
	struct verbs_qp *qp = rdev_map_get(&verbs_dev_of(&cq->base.obj)->qps, wc->qp_num);
	uint8_t status = status_of_wc(wc->status);
	uint32_t number = (uint32_t)wc->wr_id;

	if (qp == NULL)
		return false;
	/*
	 * After a send error, a UD QP enters the SQ Error state, in which it can still receive. The
	 * driver therefore moves the whole QP to the error state itself.
	 */
	if (unlikely(status != RDMADEV_STATUS_OK)) {
		if (qp->base.conf.type == RDMADEV_QP_UD)
			verbs_qp_fail(qp, status);
		else
			verbs_qp_note_failure(qp, status);
	}
	if ((wc->wr_id & VERBS_RECEIVE) == 0)
		return is_pending(&qp->sq, number) && complete_send(qp, number, status, out);
	if (qp->base.conf.srq == NULL && !is_pending(&qp->rq, number))
		return false;
	complete_receive(qp, number, status, out);
	if (status == RDMADEV_STATUS_OK)
		describe_message(qp, wc, out);
	return true;
}

/*
 * Return whether the driver must generate the flush completion for the oldest request in a failed
 * QP's queue. The driver does so for a request that was never passed to the device, and for any
 * request that is still outstanding VERBS_FLUSH_GRACE_MS after the failure.
 */
static bool
needs_software_flush(const struct verbs_qp *qp, const struct verbs_queue *queue, uint64_t now)
{
	return queue->completed != queue->submitted &&
	       ((int32_t)(queue->forwarded - queue->completed) <= 0 ||
		now > qp->failed_at + VERBS_FLUSH_GRACE_MS);
}

/**
 * Generate flush completions for the failed QPs of a CQ, and return how many were written.
 * @param now The time in ms. The caller must read the clock before it polls the device's CQ.
 *   Otherwise, the device could complete a request between the poll and the clock reading, and this
 *   function would wrongly treat the request as overdue and flush it.
 */
static uint16_t
flush_failed(struct verbs_cq *cq, uint64_t now, struct rdmadev_completion *out, uint16_t max)
{
	struct rdmadev *dev = cq->base.obj.dev;
	struct rdev_object *obj;
	uint16_t count = 0;

	if (!rdev_trylock(dev))
		return 0;
	TAILQ_FOREACH(obj, &dev->objects[RDEV_QP], link) {
		struct verbs_qp *qp = container_of(obj, struct verbs_qp, base.obj);

		if (!verbs_qp_has_failed(qp))
			continue;
		while (qp->base.conf.send_cq == &cq->base.pub && count < max &&
		       needs_software_flush(qp, &qp->sq, now))
			complete_send(qp, qp->sq.completed, RDMADEV_STATUS_FLUSHED, &out[count++]);
		while (qp->base.conf.recv_cq == &cq->base.pub && count < max &&
		       needs_software_flush(qp, &qp->rq, now))
			complete_receive(qp, qp->rq.completed, RDMADEV_STATUS_FLUSHED,
					 &out[count++]);
	}
	rdev_unlock(dev);
	return count;
}

uint16_t
verbs_poll(struct rdmadev_cq *handle, struct rdmadev_completion *out, uint16_t max)
{
	struct verbs_cq *cq = verbs_cq_of(handle);
	uint64_t now =
		__atomic_load_n(&cq->failed_queues, __ATOMIC_RELAXED) > 0 ? rdev_now_ms() : 0;
	struct ibv_wc wcs[BURST];
	uint16_t count = 0;
	int got = 1;

	while (count < max && got > 0) {
		got = verbs_cq_poll(cq, RTE_MIN(max - count, BURST), wcs);
		for (int i = 0; i < got; i++)
			count += translate(cq, &wcs[i], &out[count]);
	}
	if (unlikely(now != 0) && count < max)
		count += flush_failed(cq, now, out + count, max - count);
	return count;
}
