/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file writes the completions of requests and receives to their CQs. If a CQ is full, the QP
 * fails, and the request stays in its queue to be flushed later.
 */

#include "iwarp.h"
#include "rdmadev_wc_status.h"

static __rte_noinline void
report_overrun(struct iw_qp *qp, struct iw_cq *cq)
{
	if (!__atomic_exchange_n(&cq->overran, true, __ATOMIC_SEQ_CST))
		iw_queue_event(&cq->base.obj, &cq->pending, RDMADEV_EVENT_CQ_OVERRUN);
	if (iw_state(qp) != RDMADEV_QP_STATE_FAILED)
		iw_qp_fail(qp, RDMADEV_STATUS_DEVICE_ERROR, ENOTCONN, "the CQ overran", false);
}

static __rte_always_inline bool
push(struct iw_qp *qp, bool is_receive, struct ib_uverbs_wc *entry, uint8_t status)
{
	struct iw_cq *cq = iw_cq_at(qp, is_receive);

	entry->qp_num = qp->base.qpn;
	entry->status = status_to_wc(status);
	yield_lock(&cq->producer_lock);
	if (unlikely(!iw_cq_append(cq, qp, entry, is_receive))) {
		yield_unlock(&cq->producer_lock);
		report_overrun(qp, cq);
		return false;
	}
	if (likely(!cq->wants_notify)) {
		yield_unlock(&cq->producer_lock);
		return true;
	}
	cq->wants_notify = false;
	yield_unlock(&cq->producer_lock);
	rdev_cq_notify(&cq->base);
	return true;
}

static bool
complete_send(struct iw_qp *qp, uint8_t status)
{
	static const uint8_t opcodes[] = {
		[RDMADEV_OP_SEND] = IBV_WC_SEND,
		[RDMADEV_OP_WRITE] = IBV_WC_RDMA_WRITE,
		[RDMADEV_OP_WRITE_IMM] = IBV_WC_RDMA_WRITE,
		[RDMADEV_OP_READ] = IBV_WC_RDMA_READ,
		[RDMADEV_OP_FETCH_ADD] = IBV_WC_FETCH_ADD,
		[RDMADEV_OP_COMPARE_SWAP] = IBV_WC_COMP_SWAP,
	};
	const struct iw_send *send = iw_send_at(qp, qp->sq.completed);
	uint8_t op = send->request.op;

	if (status == RDMADEV_STATUS_OK && (send->request.flags & RDMADEV_F_SIGNAL) == 0)
		__atomic_store_n(&qp->sq.unsignalled, qp->sq.unsignalled + 1, __ATOMIC_RELEASE);
	else if (!push(qp, false,
		       &(struct ib_uverbs_wc){
			       .wr_id = send->request.id,
			       .opcode = opcodes[op],
			       .byte_len = status == RDMADEV_STATUS_OK &&
							   rdev_op_has(op, RDEV_OP_FETCHES)
						   ? send->length
						   : 0,
			       .wc_flags = op == RDMADEV_OP_WRITE_IMM ? IBV_WC_WITH_IMM : 0},
		       status))
		return false;
	qp->sq.completed++;
	qp->counts.send_errors += status != RDMADEV_STATUS_OK;
	return true;
}

bool
iw_take_recv(struct iw_qp *qp)
{
	if (qp->rx.recv != NULL)
		return true;
	if (iw_srq_of(qp) != NULL)
		qp->rx.recv = iw_state(qp) == RDMADEV_QP_STATE_READY
				      ? iw_srq_take(iw_srq_of(qp), qp)
				      : NULL;
	else if (qp->rq.completed != __atomic_load_n(&qp->rq.posted, __ATOMIC_SEQ_CST))
		qp->rx.recv = iw_recv_at(&qp->rq, qp->rq.completed);
	return qp->rx.recv != NULL;
}

/*
 * Write the completion of the current receive. A connected QP has no use for the src_qp field, so
 * the driver stores the receive's SRQ slot there, and iw_poll() later frees that slot.
 */
static bool
complete_recv(struct iw_qp *qp, struct ib_uverbs_wc *entry, uint8_t status)
{
	entry->wr_id = qp->rx.recv->id;
	entry->src_qp = qp->rx.slot;
	if (!push(qp, true, entry, status))
		return false;
	qp->rx.recv = NULL;
	qp->rq.completed++;
	return true;
}

void
iw_complete_recv(struct iw_qp *qp, uint32_t length, const uint32_t *immediate)
{
	struct ib_uverbs_wc entry = {.opcode = IBV_WC_RECV, .byte_len = length};

	if (immediate != NULL) {
		entry.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
		entry.wc_flags = IBV_WC_WITH_IMM;
		entry.ex.imm_data = *immediate;
	}
	if (!complete_recv(qp, &entry, RDMADEV_STATUS_OK))
		return;
	qp->counts.recv_messages++;
	qp->counts.recv_bytes += length;
}

void
iw_flush_sends(struct iw_qp *qp)
{
	struct iw_sq *sq = &qp->sq;

	while (sq->completed != sq->submitted &&
	       complete_send(qp, sq->error_cause != RDMADEV_STATUS_OK &&
						 sq->error_request == sq->completed
					 ? sq->error_cause
					 : RDMADEV_STATUS_FLUSHED))
		continue;
}

static void
flush(struct iw_qp *qp)
{
	iw_flush_sends(qp);
	while (iw_take_recv(qp) && complete_recv(qp, &(struct ib_uverbs_wc){.opcode = IBV_WC_RECV},
						 qp->rx.error_cause ?: RDMADEV_STATUS_FLUSHED)) {
		qp->rx.error_cause = RDMADEV_STATUS_OK;
		qp->counts.recv_errors++;
	}
}

void
iw_complete_requests(struct iw_qp *qp)
{
	if (unlikely(iw_state(qp) == RDMADEV_QP_STATE_FAILED)) {
		flush(qp);
		return;
	}
	while (qp->sq.completed != qp->sq.sent) {
		const struct iw_send *send = iw_send_at(qp, qp->sq.completed);

		if ((rdev_op_has(send->request.op, RDEV_OP_FETCHES) && !send->answered) ||
		    !complete_send(qp, RDMADEV_STATUS_OK))
			return;
	}
}
