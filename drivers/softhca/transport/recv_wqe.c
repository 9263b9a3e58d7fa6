/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file consumes receive WQEs from RQs and SRQs, fills their buffers and completes them. */

#include "softhca/dma.h"
#include "softhca/trace.h"
#include "wqe.h"

static inline uint64_t
entry_offset(const struct shca_recv_ring *ring, uint16_t index)
{
	return (uint64_t)(index & ((1u << ring->log_size) - 1)) << ring->log_stride;
}

/**
 * Return the number of posted receive WQEs that have not been consumed. Return 0 if the doorbell
 * record claims more WQEs than the ring can hold.
 */
static inline uint16_t
entries_posted(const struct softhca *hca, const struct shca_recv_ring *ring,
	       const struct shca_pages *record)
{
	uint32_t counter;
	uint16_t posted;

	if (unlikely(!shca_record_read(hca, record, PRM_RCV_DBR, &counter)))
		return 0;
	posted = (uint16_t)(counter - ring->taken);
	return posted <= 1u << ring->log_size ? posted : 0;
}

/**
 * Return the index of the SRQ WQE that follows srq->next. If the linked list of WQEs is corrupt,
 * the result lies outside the ring.
 */
static inline uint32_t
successor(const struct softhca *hca, const struct shca_srq *srq)
{
	const struct prm_wqe_srq_next_seg *link;

	if (srq->is_cyclic)
		return (srq->next + 1u) & ((1u << srq->ring.log_size) - 1);
	link = shca_dma_at(hca, &srq->ring.pages, entry_offset(&srq->ring, srq->next),
			   sizeof(*link), false);
	return link != NULL ? rte_be_to_cpu_16(link->next_wqe_index) : UINT32_MAX;
}

/*
 * Consume the next WQE of an SRQ. If the number of remaining WQEs falls below the SRQ limit, raise
 * the limit event and disarm the limit, as get_srq_wqe() does in Linux's rxe_resp.c.
 */
static bool
take_shared(struct shca_qp *qp, struct shca_srq *srq)
{
	const struct softhca *hca = qp->shard->hca;
	uint16_t posted = entries_posted(hca, &srq->ring, &srq->record);
	uint32_t next;

	if (posted == 0 || srq->failed)
		return false;
	next = successor(hca, srq);
	if (next >> srq->ring.log_size != 0) {
		srq->failed = true;
		shca_event(qp->shard, PRM_EVENT_TYPE_SRQ_CATAS_ERROR, PRM_EVENT_QUEUE_TYPE_RQ,
			   srq->obj.id);
		return false;
	}
	qp->resp.recv_index = srq->next;
	srq->next = (uint16_t)next;
	srq->ring.taken++;
	if (posted - 1 < srq->limit) {
		srq->limit = 0;
		shca_event(qp->shard, PRM_EVENT_TYPE_SRQ_RQ_LIMIT, PRM_EVENT_QUEUE_TYPE_RQ,
			   srq->obj.id);
	}
	return true;
}

bool
shca_rq_has_posted(const struct shca_qp *qp)
{
	return entries_posted(qp->shard->hca, &qp->rq, &qp->record) > 0;
}

bool
shca_recv_take(struct shca_qp *qp)
{
	if (qp->srq != NULL) {
		shca_sharing_lock(&qp->srq->sharing);
		qp->resp.holds_recv = take_shared(qp, qp->srq);
		shca_sharing_unlock(&qp->srq->sharing);
	} else if (qp->has_rq && entries_posted(qp->shard->hca, &qp->rq, &qp->record) > 0) {
		qp->resp.recv_index = qp->rq.taken++;
		qp->resp.holds_recv = true;
	}
	if (unlikely(qp->shard->hca->trace != NULL) && qp->resp.holds_recv)
		shca_trace_receive(qp);
	return qp->resp.holds_recv;
}

static __rte_always_inline bool
find_segments(const struct shca_qp *qp, struct shca_wqe_buffer *buffer, struct shca_segments *list)
{
	const struct softhca *hca = qp->shard->hca;
	const struct shca_recv_ring *ring = qp->srq != NULL ? &qp->srq->ring : &qp->rq;
	uint64_t at = entry_offset(ring, qp->resp.recv_index);
	uint32_t stride = 1u << ring->log_stride;
	const uint8_t *wqe = shca_dma_at(hca, &ring->pages, at, stride, false);

	if (unlikely(wqe == NULL || qp->service == SHCA_ST_RAW)) {
		if (!shca_dma_read(hca, &ring->pages, at, buffer->bytes, stride))
			return false;
		/*
		 * The start-padding bit in byte_count permits a card to insert padding before the
		 * frame. The padding is optional, so ignore the bit.
		 */
		if (qp->service == SHCA_ST_RAW)
			((struct prm_wqe_data_seg *)buffer->bytes)->byte_count &=
				~RTE_BE32(PRM_HW_START_PADDING);
		wqe = buffer->bytes;
	}
	*list = (struct shca_segments){wqe, wqe + stride, ring->pd};
	if (qp->srq != NULL)
		list->at += sizeof(struct prm_wqe_srq_next_seg);
	return true;
}

bool
shca_recv_segments(const struct shca_qp *qp, struct shca_wqe_buffer *buffer,
		   struct shca_segments *list)
{
	return find_segments(qp, buffer, list);
}

uint8_t
shca_recv_scatter(const struct shca_qp *qp, uint32_t offset, const uint8_t *from, uint32_t length)
{
	struct shca_wqe_buffer buffer;
	struct shca_segments list;

	if (unlikely(!find_segments(qp, &buffer, &list)))
		return PRM_CQE_SYNDROME_LOCAL_QP_OP_ERR;
	return shca_segments_scatter(qp->shard->hca, list, offset, from, length);
}

static inline void
release_held(struct shca_qp *qp, struct prm_cqe64 *cqe, uint32_t number)
{
	cqe->sop_drop_qpn = rte_cpu_to_be_32(number);
	cqe->wqe_counter = rte_cpu_to_be_16(qp->resp.recv_index);
	qp->resp.holds_recv = false;
}

void
shca_recv_complete_as(struct shca_qp *qp, struct prm_cqe64 *cqe, uint32_t number)
{
	release_held(qp, cqe, number);
	shca_qp_complete(qp, qp->recv_cq, cqe);
}

void
shca_recv_complete_inline(struct shca_qp *qp, struct prm_cqe64 *cqe, const uint8_t *payload,
			  uint32_t size)
{
	release_held(qp, cqe, qp->qpn);
	shca_qp_complete_inline(qp, qp->recv_cq, cqe, payload, size);
}

void
shca_recv_fail(struct shca_qp *qp, uint8_t syndrome)
{
	struct prm_cqe64 cqe = {.syndrome = syndrome, .op_own = PRM_CQE_RESP_ERR << 4};

	shca_count(qp, SHCA_RESPONDER_ERRORS);
	shca_recv_complete(qp, &cqe);
}
