/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file produces the completions of failed requests. It decodes the card's error CQEs, and it
 * generates flush completions in software when the card can no longer write CQEs.
 */

#include <limits.h>

#include "mlx_queue.h"

uint8_t
mlx_status_of(uint8_t syndrome)
{
	static const uint8_t statuses[UINT8_MAX + 1] = {
		[PRM_CQE_SYNDROME_LOCAL_LENGTH_ERR] = RDMADEV_STATUS_LOCAL_LENGTH,
		[PRM_CQE_SYNDROME_LOCAL_QP_OP_ERR] = RDMADEV_STATUS_LOCAL_OPERATION,
		[PRM_CQE_SYNDROME_LOCAL_PROT_ERR] = RDMADEV_STATUS_LOCAL_PROTECTION,
		[PRM_CQE_SYNDROME_WR_FLUSH_ERR] = RDMADEV_STATUS_FLUSHED,
		[PRM_CQE_SYNDROME_BAD_RESP_ERR] = RDMADEV_STATUS_BAD_RESPONSE,
		[PRM_CQE_SYNDROME_LOCAL_ACCESS_ERR] = RDMADEV_STATUS_LOCAL_ACCESS,
		[PRM_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = RDMADEV_STATUS_REMOTE_INVALID,
		[PRM_CQE_SYNDROME_REMOTE_ACCESS_ERR] = RDMADEV_STATUS_REMOTE_ACCESS,
		[PRM_CQE_SYNDROME_REMOTE_OP_ERR] = RDMADEV_STATUS_REMOTE_OPERATION,
		[PRM_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = RDMADEV_STATUS_RETRY_EXCEEDED,
		[PRM_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = RDMADEV_STATUS_RNR_EXCEEDED,
		[PRM_CQE_SYNDROME_REMOTE_ABORTED_ERR] = RDMADEV_STATUS_REMOTE_OPERATION,
	};

	return statuses[syndrome] != RDMADEV_STATUS_OK ? statuses[syndrome]
						       : RDMADEV_STATUS_DEVICE_ERROR;
}

uint8_t
mlx_qp_fail_in_poll(struct mlx_qp *qp, uint8_t status)
{
	rdev_qp_set_cause(&qp->base, status);
	/* The driver's own QPs are reset or replaced by the code that polls them. */
	if (!qp->failed_in_poll && qp->is_users)
		rdev_qp_fail_later(&qp->base, status);
	qp->failed_in_poll = true;
	return status;
}

static struct rdmadev_completion
fail_send(struct mlx_qp *qp, uint16_t wqebb, uint8_t status)
{
	const struct mlx_send_entry *entry = &qp->entries[wqebb & qp->sq.mask];

	qp->sq.tail = entry->end;
	qp->sq.failed = true;
	qp->send_errors++;
	return (struct rdmadev_completion){
		.id = entry->id, .qp = &qp->base.pub, .op = entry->end.op, .status = status};
}

static struct rdmadev_completion
fail_receive(struct mlx_qp *qp, uint16_t counter, uint8_t status)
{
	struct mlx_rq *rq = qp->receives;
	uint64_t id = rq->ids[counter & rq->mask];

	mlx_rq_retire(rq, counter & rq->mask);
	qp->recv_errors++;
	return (struct rdmadev_completion){
		.id = id, .qp = &qp->base.pub, .op = RDMADEV_OP_RECV, .status = status};
}

static bool
has_submitted(const struct mlx_sq *sq)
{
	return sq->tail.request != sq->doorbell_head.request;
}

bool
mlx_poll_error(struct mlx_qp *qp, const struct prm_cqe64 *cqe, struct rdmadev_completion *out)
{
	uint16_t counter = rte_be_to_cpu_16(cqe->wqe_counter);
	uint8_t status = mlx_status_of(cqe->syndrome);

	rdev_qp_set_cause(&qp->base, status);
	if (cqe->op_own >> 4 != PRM_CQE_REQ_ERR) {
		*out = fail_receive(qp, qp->srq != NULL ? counter : (uint16_t)mlx_rq_tail(&qp->rq),
				    status);
		return true;
	}
	/*
	 * After a send has failed, the card may flush the unsignalled WQEs behind it without
	 * writing CQEs for them. Generate their flush completions here, one per call, before
	 * reporting this CQE's own WQE. Those WQEs cannot have executed, because they follow a
	 * failed request.
	 */
	if (qp->sq.failed && qp->sq.tail.wqebb != counter && has_submitted(&qp->sq)) {
		*out = fail_send(qp, qp->sq.tail.wqebb, RDMADEV_STATUS_FLUSHED);
		return false;
	}
	*out = fail_send(qp, counter, status);
	/*
	 * A failed UD send stops only the SQ on the card (the SQ error state). In this API a QP
	 * fails as a whole, so move the QP to the error state.
	 */
	if (qp->base.conf.type == RDMADEV_QP_UD && status != RDMADEV_STATUS_FLUSHED)
		mlx_qp_fail_in_poll(qp, status);
	return true;
}

/*
 * Return true if the receive CQs of all QPs that use the SRQ are empty. Only then is it safe to
 * flush the SRQ in software: otherwise a receive might be flushed although its real completion is
 * waiting in another CQ.
 */
static bool
all_completions_polled(struct rdmadev *dev, const struct mlx_srq *srq)
{
	struct rdev_object *obj;

	TAILQ_FOREACH(obj, &dev->objects[RDEV_QP], link) {
		const struct mlx_qp *qp = container_of(obj, struct mlx_qp, base.obj);
		const struct mlx_cq *cq = mlx_cq_of(qp->base.conf.recv_cq);

		if (qp->srq == srq && mlx_cq_has(cq, mlx_cq_consumer(cq)))
			return false;
	}
	return true;
}

/*
 * Flush an SRQ's outstanding receives after the card has failed. The driver has no list of posted
 * WQEs, so it walks the free list and flushes every WQE that is not on that list.
 */
static uint16_t
flush_shared(struct mlx_qp *qp, struct rdmadev_completion *out, uint16_t max)
{
	uint8_t is_free[(INT16_MAX + 1) / CHAR_BIT] = {0};
	struct mlx_srq *srq = qp->srq;
	uint16_t index = srq->rq.first_free, count = 0;

	if (max == 0 || srq->rq.head == mlx_rq_tail(&srq->rq) ||
	    !all_completions_polled(qp->base.obj.dev, srq))
		return 0;
	for (uint32_t left = srq->rq.mask + 1 - (srq->rq.head - mlx_rq_tail(&srq->rq)); left > 0;
	     left--) {
		is_free[index / CHAR_BIT] |= 1u << index % CHAR_BIT;
		index = rte_be_to_cpu_16(
			mlx_srq_link(mlx_rq_segments(&srq->rq, index))->next_wqe_index);
	}
	for (index = 0; index <= srq->rq.mask && count < max; index++)
		if ((is_free[index / CHAR_BIT] >> index % CHAR_BIT & 1) == 0)
			out[count++] = fail_receive(qp, index, RDMADEV_STATUS_FLUSHED);
	return count;
}

static uint16_t
flush_qp(const struct mlx_cq *cq, struct mlx_qp *qp, struct rdmadev_completion *out, uint16_t max)
{
	uint16_t count = 0;

	if (qp->base.conf.send_cq == &cq->base.pub)
		while (count < max && has_submitted(&qp->sq))
			out[count++] = fail_send(qp, qp->sq.tail.wqebb, RDMADEV_STATUS_FLUSHED);
	if (qp->base.conf.recv_cq == &cq->base.pub)
		while (count < max && mlx_rq_tail(&qp->rq) != qp->rq.head)
			out[count++] = fail_receive(qp, (uint16_t)mlx_rq_tail(&qp->rq),
						    RDMADEV_STATUS_FLUSHED);
	if (qp->base.conf.recv_cq == &cq->base.pub && qp->srq != NULL &&
	    mlx_dev_failed(mlx_dev_of(&qp->base.obj)))
		count += flush_shared(qp, out + count, max - count);
	return count;
}

uint16_t
mlx_poll_failed(struct mlx_cq *cq, struct rdmadev_completion *out, uint16_t max)
{
	struct rdmadev *dev = cq->base.obj.dev;
	const bool needs_lock = !rdev_holds_lock(dev);
	struct rdev_object *obj;
	uint16_t count = 0;

	if (needs_lock)
		rdev_lock(dev);
	/* Flush requests in software only after every CQE that the card wrote has been polled. */
	if (!mlx_cq_has(cq, mlx_cq_consumer(cq)))
		TAILQ_FOREACH(obj, &dev->objects[RDEV_QP], link)
			count += flush_qp(cq, container_of(obj, struct mlx_qp, base.obj),
					  out + count, max - count);
	if (needs_lock)
		rdev_unlock(dev);
	return count;
}
