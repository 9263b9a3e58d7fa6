/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file polls CQs. */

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
	struct verbs_qp *qp = verbs_qp_of_wc(cq, wc);
	uint8_t status = status_of_wc(wc->status);
	uint32_t number = (uint32_t)wc->wr_id;

	if (qp == NULL)
		return false;
	/*
	 * After a send error, a UD QP enters the SQ Error state, in which it can still receive. The
	 * driver therefore moves the whole QP to the error state itself.
	 */
	if (unlikely(status != RDMADEV_STATUS_OK)) {
		struct verbs_queue *queue = (wc->wr_id & VERBS_RECEIVE) != 0 ? &qp->rq : &qp->sq;

		if (qp->base.conf.type == RDMADEV_QP_UD)
			verbs_qp_fail_later(qp, status);
		else
			verbs_qp_note_failure(qp, status);
		/* After the device's last request, flush those that never reached it. */
		if (number + 1 == queue->forwarded && queue->forwarded != queue->submitted)
			verbs_flush_examine(queue);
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

void
verbs_complete_flushed(struct verbs_queue *queue, struct rdmadev_completion *out)
{
	if (queue == &queue->qp->sq)
		complete_send(queue->qp, queue->completed, RDMADEV_STATUS_FLUSHED, out);
	else
		complete_receive(queue->qp, queue->completed, RDMADEV_STATUS_FLUSHED, out);
}

uint16_t
verbs_poll(struct rdmadev_cq *handle, struct rdmadev_completion *out, uint16_t max)
{
	struct verbs_cq *cq = verbs_cq_of(handle);
	uint64_t now = __atomic_load_n(&cq->flushing, __ATOMIC_RELAXED) > 0 ? rdev_now_ms() : 0;
	struct ibv_wc wcs[BURST];
	uint16_t count = 0;
	int got = 1;

	while (count < max && got > 0) {
		got = verbs_cq_poll(cq, RTE_MIN(max - count, BURST), wcs);
		for (int i = 0; i < got; i++)
			count += translate(cq, &wcs[i], &out[count]);
	}
	if (unlikely(now != 0) && count < max)
		count += verbs_flush_poll(cq, now, out + count, max - count);
	return count;
}
