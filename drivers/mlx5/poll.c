/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Reading CQEs. poll_error.c has those of requests that failed. */

#include "barrier.h"
#include "mlx_queue.h"

#define CQE_QPN_MASK RTE_BE32(0xffffff)

/**
 * Where the driver may write for a segment. The card has not made this access, so we check the
 * key as it would; the region may also have been deregistered since the CQE was written.
 */
static inline uint8_t *
writable(const struct mlx_qp *qp, const struct rdmadev_pd *pd,
	 const struct prm_wqe_data_seg *segment, uint32_t length)
{
	uint32_t lkey = rte_be_to_cpu_32(segment->lkey);
	const struct mlx_region *region =
		mlx_map_entry(&mlx_dev_of(&qp->base.obj)->regions, lkey >> 8, sizeof(*region));
	uint64_t offset;

	if (unlikely(region == NULL || region->lkey != lkey || region->pd != pd))
		return NULL;
	offset = rte_be_to_cpu_64(segment->addr) - (uintptr_t)region->start;
	return likely(offset < region->length && length <= region->length - offset)
		       ? region->start + offset
		       : NULL;
}

/* A small message has come in the CQE itself, which saved the card a write. */
static inline uint8_t
scatter_from_cqe(const struct mlx_qp *qp, const struct mlx_rq *rq, uint32_t index,
		 const uint8_t *from, uint32_t length)
{
	const struct prm_wqe_data_seg *segment = mlx_rq_segments(rq, index);

	for (uint32_t slot = 0; length > 0; slot++, segment++) {
		uint32_t part;
		uint8_t *to;

		if (unlikely(slot == rq->slots || segment->byte_count == 0))
			return RDMADEV_LOCAL_LENGTH;
		part = RTE_MIN(length, rte_be_to_cpu_32(segment->byte_count));
		to = writable(qp, rq->pd, segment, part);
		if (unlikely(to == NULL))
			return RDMADEV_LOCAL_PROTECTION;
		mlx_copy_small(to, from, part);
		from += part;
		length -= part;
	}
	return RDMADEV_OK;
}

static __rte_always_inline void
complete_receive(struct mlx_qp *qp, const struct prm_cqe64 *cqe, struct rdmadev_completion *out)
{
	static const uint8_t ops[] = {
		[PRM_CQE_RESP_WR_IMM] = RDMADEV_OP_RECV_WRITE_IMM,
		[PRM_CQE_RESP_SEND] = RDMADEV_OP_RECV,
		[PRM_CQE_RESP_SEND_IMM] = RDMADEV_OP_RECV_IMM,
	};
	struct mlx_rq *rq = qp->srq != NULL ? &qp->srq->rq : &qp->rq;
	uint32_t index = rte_be_to_cpu_16(cqe->wqe_counter) & rq->mask;
	uint32_t length = rte_be_to_cpu_32(cqe->byte_cnt);

	*out = (struct rdmadev_completion){
		.id = rq->ids[index],
		.qp = &qp->base.pub,
		.length = length,
		.imm = rte_be_to_cpu_32(cqe->imm_inval_pkey),
		.op = ops[cqe->op_own >> 4],
	};
	if ((cqe->op_own & PRM_INLINE_SCATTER_32) != 0)
		out->status = scatter_from_cqe(qp, rq, index, (const uint8_t *)cqe, length);
	else
		out->src_qpn = prm_low24(rte_be_to_cpu_32(cqe->flags_rqpn));
	qp->received++;
	qp->received_bytes += length;
	if (qp->srq != NULL)
		mlx_srq_release(qp->srq, index);
	else
		rq->tail++;
}

static uint8_t
swap_atomic_result(const struct mlx_qp *qp, uint32_t index)
{
	const uint8_t *wqe = qp->sq.ring + (size_t)index * PRM_SEND_WQE_BB;
	const struct prm_wqe_data_seg *segment =
		(const struct prm_wqe_data_seg *)(wqe + PRM_SEND_WQE_BB) - 1;
	uint8_t *result = writable(qp, qp->base.conf.pd, segment, sizeof(uint64_t));
	uint64_t value;

	if (result == NULL)
		return RDMADEV_LOCAL_PROTECTION;
	value = prm_load64(result);
	memcpy(result, &value, sizeof(value));
	return RDMADEV_OK;
}

static __rte_noinline void
complete_read(const struct mlx_qp *qp, const struct prm_cqe64 *cqe, struct rdmadev_completion *out)
{
	out->length =
		out->op == RDMADEV_OP_READ ? rte_be_to_cpu_32(cqe->byte_cnt) : sizeof(uint64_t);
	if (out->op != RDMADEV_OP_READ && mlx_dev_of(&qp->base.obj)->caps.swap_atomics)
		out->status =
			swap_atomic_result(qp, rte_be_to_cpu_16(cqe->wqe_counter) & qp->sq.mask);
}

/** A send CQE retires all earlier requests too. @return Whether the caller is to see this one. */
static __rte_always_inline bool
complete_send(struct mlx_qp *qp, const struct prm_cqe64 *cqe, struct rdmadev_completion *out)
{
	const struct mlx_send_entry *entry =
		&qp->sq.entries[rte_be_to_cpu_16(cqe->wqe_counter) & qp->sq.mask];

	qp->sq.tail = entry->end;
	*out = (struct rdmadev_completion){.id = entry->id, .qp = &qp->base.pub, .op = entry->op};
	if (entry->op >= RDMADEV_OP_READ) {
		complete_read(qp, cqe, out);
		if (unlikely(out->status != RDMADEV_OK))
			return true;
	}
	return (entry->flags & RDMADEV_F_SIGNAL) != 0;
}

static __rte_always_inline bool
find_qp(struct mlx_cq *cq, const struct prm_cqe64 *cqe)
{
	rte_be32_t qpn = cqe->sop_drop_qpn & CQE_QPN_MASK;

	if (likely(qpn == cq->last_qpn))
		return true;
	cq->last_qp = mlx_map_get(&mlx_dev_of(&cq->base.obj)->qps, rte_be_to_cpu_32(qpn));
	cq->last_qpn = cq->last_qp != NULL ? qpn : MLX_NO_QPN;
	return cq->last_qp != NULL;
}

static __rte_noinline uint16_t
poll_ready(struct mlx_cq *cq, struct rdmadev_completion *first, uint16_t max,
	   const struct prm_cqe64 *cqe)
{
	struct rdmadev_completion *out = first, *end = first + max;
	uint32_t consumer = cq->consumer;

	for (; out != end && cqe != NULL; cqe = mlx_cqe_at(cq, consumer)) {
		mlx_from_device_barrier();
		consumer++;
		if (unlikely(!find_qp(cq, cqe)))
			continue;
		if (cqe->op_own >> 4 == PRM_CQE_REQ)
			out += complete_send(cq->last_qp, cqe, out);
		else if (likely(cqe->op_own >> 4 <= PRM_CQE_RESP_SEND_IMM))
			complete_receive(cq->last_qp, cqe, out++);
		else if (!mlx_poll_error(cq->last_qp, cqe, out++))
			consumer--;
	}
	cq->consumer = consumer;
	mlx_release_barrier();
	mlx_record_write(cq->record, prm_low24(consumer));
	return (uint16_t)(out - first);
}

uint16_t
mlx_poll(struct rdmadev_cq *handle, struct rdmadev_completion *out, uint16_t max)
{
	struct mlx_cq *cq = mlx_cq_of(handle);
	const struct prm_cqe64 *cqe = mlx_cqe_at(cq, cq->consumer);

	if (cqe != NULL)
		return poll_ready(cq, out, max, cqe);
	return likely(!__atomic_load_n(&cq->failed, __ATOMIC_RELAXED))
		       ? 0
		       : mlx_poll_failed(cq, out, max);
}
