/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file finds out whether a QP has failed, by searching the CQEs that have not been polled yet.
 * A failed request raises no event, and querying the QP's state from the firmware is slow and does
 * not give the cause.
 *
 * Any thread may search, even while another thread polls the CQ. The search therefore reads the
 * consumer index from the doorbell record, which the polling thread stores atomically. The record
 * holds only 24 bits of the index, so indices here are compared modulo 2^24.
 */

#include "mlx_queue.h"

static uint32_t
released_index(const struct mlx_cq *cq)
{
	return rte_be_to_cpu_32(__atomic_load_n(cq->record, __ATOMIC_ACQUIRE));
}

static uint64_t
word_at(const struct mlx_cq *cq, uint32_t index)
{
	return rte_be_to_cpu_64(mlx_cqe_word(&cq->ring[index & cq->mask]));
}

static void
note_error(const struct mlx_cq *cq, uint32_t index, uint32_t qpn)
{
	struct mlx_qp *qp = rdev_map_get(&mlx_dev_of(&cq->base.obj)->qps, qpn);
	uint8_t syndrome;

	mlx_from_device_barrier();
	syndrome = __atomic_load_n(&cq->ring[index & cq->mask].syndrome, __ATOMIC_RELAXED);
	mlx_from_device_barrier();
	/*
	 * Ignore the syndrome if another thread has polled the CQE in the meantime, because the
	 * card may then have overwritten the CQE.
	 */
	if (qp != NULL && prm_low24(index - released_index(cq)) <= cq->mask)
		rdev_qp_set_cause(&qp->base, mlx_status_of(syndrome));
}

/*
 * Return the CQE index at which to resume the search for error CQEs. Normally this is where the
 * previous search stopped. If polling has already passed that point, it is the consumer index.
 *
 * Indices wrap at 2^24, so comparing them cannot always show that polling has passed that point.
 * The function therefore also checks that the last CQE searched has not been overwritten.
 */
static uint32_t
first_unseen(const struct mlx_cq *cq, uint32_t consumer)
{
	const struct mlx_look_ahead *look = &cq->look_ahead;

	if (prm_low24(look->end - consumer) > cq->mask + 1 ||
	    word_at(cq, look->end - 1) != look->last_word)
		return consumer;
	return look->end;
}

/*
 * Search for error CQEs among the CQEs that have arrived since the previous search. No later search
 * will revisit those CQEs, so errors are recorded for all QPs that use the CQ, and not only for the
 * caller's QP.
 */
static void
look_ahead(struct mlx_cq *cq)
{
	struct mlx_look_ahead *look = &cq->look_ahead;
	uint32_t consumer, index;

	yield_lock(&look->lock);
	consumer = released_index(cq);
	for (index = first_unseen(cq, consumer); prm_low24(index - consumer) <= cq->mask; index++) {
		uint64_t word = word_at(cq, index);
		uint8_t opcode = (uint8_t)word >> 4;

		if ((word & PRM_CQE_OWNER_MASK) != mlx_cq_phase(cq, index))
			break;
		if (opcode == PRM_CQE_REQ_ERR || opcode == PRM_CQE_RESP_ERR)
			note_error(cq, index, prm_low24(word >> 32));
		look->last_word = word;
	}
	look->end = index;
	yield_unlock(&look->lock);
}

void
mlx_qp_look_ahead(struct rdev_qp *qp)
{
	look_ahead(mlx_cq_of(qp->conf.send_cq));
	if (qp->conf.recv_cq != qp->conf.send_cq)
		look_ahead(mlx_cq_of(qp->conf.recv_cq));
}

void
mlx_qp_find_failure(struct rdev_qp *qp)
{
	struct rdmadev *dev = qp->obj.dev;

	mlx_qp_look_ahead(qp);
	/*
	 * When a responder QP rejects a peer's request, its receives complete as merely "flushed".
	 * The real cause is in an asynchronous event, so collect the events now.
	 */
	if (__atomic_load_n(&qp->cause, __ATOMIC_RELAXED) == RDMADEV_STATUS_FLUSHED &&
	    rdev_trylock(dev)) {
		mlx_control(dev);
		rdev_unlock(dev);
	}
}
