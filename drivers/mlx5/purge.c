/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file removes a stopped QP's CQEs from its CQs.
 *
 * rdma-core's __mlx5_cq_clean() compacts the whole ring for each QP, so destroying many flushed QPs
 * takes quadratic time. Here the cost follows the number of the QP's own CQEs:
 * - Each unpolled CQE is examined once, and linked to the previous CQE of the same QP. The link
 *   takes the place of the CQE's timestamp, which the driver does not use.
 * - A purge follows the QP's chain, and marks each CQE as discarded. Polling skips such CQEs.
 * - The ring is compacted only when the discarded CQEs no longer fit in its spare entries.
 */

#include "mlx_queue.h"

/* The offset in a CQE of the distance to the QP's previous CQE. A distance of 0 ends the chain. */
#define LINK_OFFSET 48

static struct prm_cqe64 *
cqe_at(const struct mlx_cq *cq, uint32_t index)
{
	return &cq->ring[index & cq->mask];
}

static uint32_t *
link_at(const struct mlx_cq *cq, uint32_t index)
{
	return RTE_PTR_ADD(cqe_at(cq, index), LINK_OFFSET);
}

static uint32_t
qpn_at(const struct mlx_cq *cq, uint32_t index)
{
	return prm_low24(rte_be_to_cpu_32(cqe_at(cq, index)->sop_drop_qpn));
}

static uint32_t *
newest_of(const struct mlx_cq *cq, struct mlx_qp *qp)
{
	return &qp->newest_cqe[qp->base.conf.send_cq != &cq->base.pub];
}

/** Return true if the CQE at @p index is unpolled, and is in the chain of @p qp. */
static bool
is_chained(const struct mlx_cq *cq, const struct mlx_qp *qp, uint32_t index)
{
	const uint32_t consumer = mlx_cq_consumer(cq);

	return index - consumer < cq->chained_end - consumer && qpn_at(cq, index) == qp->base.qpn;
}

static void
chain_new_cqes(struct mlx_cq *cq)
{
	const uint32_t consumer = mlx_cq_consumer(cq);

	if (cq->chained_end - consumer > cq->mask + 1)
		cq->chained_end = consumer;
	for (; cq->chained_end - consumer <= cq->mask && mlx_cq_has(cq, cq->chained_end);
	     cq->chained_end++) {
		struct mlx_qp *qp;
		uint32_t *newest;

		mlx_from_device_barrier();
		qp = rdev_map_get(cq->qps, qpn_at(cq, cq->chained_end));
		if (qp == NULL)
			continue;
		newest = newest_of(cq, qp);
		*link_at(cq, cq->chained_end) =
			is_chained(cq, qp, *newest) ? cq->chained_end - *newest : 0;
		*newest = cq->chained_end;
	}
}

static void
discard(struct mlx_cq *cq, struct mlx_qp *qp, uint32_t index)
{
	struct prm_cqe64 *cqe = cqe_at(cq, index);
	const uint64_t word = MLX_DISCARDED_CQE | mlx_cq_phase(cq, index);
	const uint8_t opcode = cqe->op_own >> 4;

	if (qp->srq != NULL && opcode != PRM_CQE_REQ && opcode != PRM_CQE_REQ_ERR)
		mlx_srq_repost(qp->srq, rte_be_to_cpu_16(cqe->wqe_counter) & qp->srq->rq.mask);
	prm_store64((uint8_t *)(cqe + 1) - sizeof(word), word);
	cq->discarded++;
	/* look_ahead.c would take the changed CQE for a new one, and start its search again. */
	if (prm_low24(index + 1 - cq->look_ahead.end) == 0)
		cq->look_ahead.last_word = word;
}

/*
 * Move the remaining CQEs towards the producer index, and advance the consumer index past the freed
 * entries. The producer index cannot be moved back instead, because the card may still be appending
 * CQEs.
 */
static void
compact(struct mlx_cq *cq)
{
	const uint32_t consumer = mlx_cq_consumer(cq);
	uint32_t kept = cq->chained_end;

	for (uint32_t index = cq->chained_end; index != consumer;) {
		struct prm_cqe64 cqe = *cqe_at(cq, --index);

		if (cqe.op_own >> 4 == PRM_CQE_INVALID)
			continue;
		kept--;
		cqe.op_own = (cqe.op_own & ~PRM_CQE_OWNER_MASK) | mlx_cq_phase(cq, kept);
		*cqe_at(cq, kept) = cqe;
	}
	mlx_cq_seek(cq, kept);
	mlx_release_barrier();
	mlx_record_write(cq->record, prm_low24(kept));
	cq->look_ahead.end = cq->chained_end = kept;
	cq->discarded = 0;
}

static void
purge(struct mlx_cq *cq, struct mlx_qp *qp)
{
	yield_lock(&cq->look_ahead.lock);
	cq->last_sender.sop_drop_qpn = cq->last_receiver.sop_drop_qpn = MLX_NO_QPN;
	chain_new_cqes(cq);
	/* A link of 0 leads to the CQE that has just been discarded, which ends the loop. */
	for (uint32_t index = *newest_of(cq, qp); is_chained(cq, qp, index);
	     index -= *link_at(cq, index))
		discard(cq, qp, index);
	if (cq->discarded > cq->spare)
		compact(cq);
	yield_unlock(&cq->look_ahead.lock);
}

void
mlx_qp_purge(struct rdev_qp *base)
{
	struct mlx_qp *qp = (struct mlx_qp *)base;

	qp->failed_in_poll = false;
	purge(mlx_cq_of(base->conf.send_cq), qp);
	if (base->conf.recv_cq != base->conf.send_cq)
		purge(mlx_cq_of(base->conf.recv_cq), qp);
}
