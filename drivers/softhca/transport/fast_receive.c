/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file is the receiving half of the fast path, which fast_path.h describes. Every received
 * packet comes here first, and goes on to deliver.c unless the fast path can handle it.
 */

#include "congestion.h"
#include "fast_path.h"
#include "peer.h"

#define BTH sizeof(struct roce_bth)

static bool
is_private(const struct shca_sharing *sharing)
{
	return (sharing->shards & (sharing->shards - 1)) == 0;
}

static bool
suits_cq(const struct shca_cq *cq)
{
	return cq->ring.flat != NULL && is_private(&cq->sharing) && cq->arming == SHCA_DISARMED;
}

/*
 * Return true if a QP's configuration allows the fast path. These settings change only while the
 * whole HCA is locked, as for a firmware command, so a result of true holds until the shard's epoch
 * changes. The QP can enter the error state at any time, so deliver_to_suited() checks for that
 * state again.
 */
static bool
suits_qp(const struct shca_qp *qp)
{
	const struct softhca *hca = qp->shard->hca;
	const struct shca_srq *srq = qp->srq;

	if (qp->service != PRM_QPC_ST_RC || qp->is_qp1 || !shca_qp_receives(qp))
		return false;
	return shca_port_accepts(hca, 1u << qp->log_mtu) && !hca->profile.variant.grh_required &&
	       hca->trace == NULL && (qp->pkey & ROCE_PKEY_FULL_MEMBER) != 0 &&
	       qp->max_message >> qp->log_mtu != 0 && !qp->real_time &&
	       qp->recv_scatter <= PRM_CQE_SCATTER_SIZE && qp->record.flat != NULL &&
	       suits_cq(qp->send_cq) && suits_cq(qp->recv_cq) &&
	       (srq == NULL || (srq->record.flat != NULL && is_private(&srq->sharing)));
}

/* Return false if the CQ is in error, or is full as far as the HCA knows. */
static __rte_always_inline bool
has_room(const struct shca_cq *cq)
{
	return !cq->failed && prm_low24(cq->producer - cq->consumer) >> cq->log_size == 0;
}

/* Clear the CQ's next CQE, fill in its user index and timestamp, and return it. */
static __rte_always_inline struct prm_cqe64 *
begin_cqe(const struct shca_qp *qp, const struct shca_cq *cq)
{
	const size_t start = ((size_t)cq->producer << cq->log_stride) & (cq->ring.length - 1);
	/* A 128-byte slot has the CQE in its second half. */
	struct prm_cqe64 *cqe =
		(struct prm_cqe64 *)(cq->ring.flat + start + ((size_t)1 << cq->log_stride)) - 1;

	memset(cqe, 0, offsetof(struct prm_cqe64, timestamp));
	cqe->srqn_uidx = qp->user_index;
	cqe->timestamp = rte_cpu_to_be_64(qp->shard->now);
	return cqe;
}

/* Store the last 8 bytes of a CQE, whose owner bit hands the CQE to the driver. */
static __rte_always_inline void
publish_cqe(struct shca_cq *cq, struct prm_cqe64 *cqe, uint32_t sop_drop_qpn, uint16_t wqe_counter,
	    uint8_t op_own)
{
	const uint32_t owner = cq->producer++ >> cq->log_size & PRM_CQE_OWNER_MASK;

	__atomic_store_n((rte_be64_t *)(cqe + 1) - 1,
			 rte_cpu_to_be_64((uint64_t)sop_drop_qpn << 32 |
					  (uint32_t)wqe_counter << 16 | op_own | owner),
			 __ATOMIC_RELEASE);
}

/* The next receive WQE of a QP, which has been found but not consumed. */
struct receive {
	const struct prm_wqe_data_seg *segment;
	const struct shca_object *pd;
	uint16_t index;
	uint16_t srq_next;
};

static __rte_always_inline uint16_t
count_posted(const struct shca_recv_ring *ring, const struct shca_pages *record)
{
	const rte_be32_t *word = (const rte_be32_t *)record->flat + PRM_RCV_DBR;

	return rte_be_to_cpu_32(__atomic_load_n(word, __ATOMIC_ACQUIRE)) - ring->taken;
}

/* Return false if no receive is posted, or if consuming the receive would raise an event. */
static __rte_always_inline bool
find_receive(const struct shca_qp *qp, const struct shca_srq *srq, struct receive *receive)
{
	const struct shca_recv_ring *ring = srq != NULL ? &srq->ring : &qp->rq;
	const uint32_t mask = (1u << ring->log_size) - 1;
	const uint16_t others = count_posted(ring, srq != NULL ? &srq->record : &qp->record) - 1;
	const struct prm_wqe_srq_next_seg *link;
	const uint8_t *wqe;

	if (unlikely(ring->pages.flat == NULL || others > mask))
		return false;
	receive->pd = ring->pd;
	receive->index = srq != NULL ? srq->next : ring->taken;
	wqe = ring->pages.flat + ((size_t)(receive->index & mask) << ring->log_stride);
	receive->segment = (const struct prm_wqe_data_seg *)wqe;
	receive->srq_next = 0;
	if (srq == NULL)
		return true;
	link = (const struct prm_wqe_srq_next_seg *)wqe;
	receive->segment = (const struct prm_wqe_data_seg *)(link + 1);
	receive->srq_next =
		srq->is_cyclic ? (srq->next + 1u) & mask : rte_be_to_cpu_16(link->next_wqe_index);
	return !srq->failed && others >= srq->limit && receive->srq_next <= mask &&
	       1u << ring->log_stride > sizeof(*link);
}

static __rte_always_inline void
consume_receive(struct shca_qp *qp, struct shca_srq *srq, const struct receive *receive)
{
	if (srq == NULL) {
		qp->rq.taken++;
	} else {
		srq->ring.taken++;
		srq->next = receive->srq_next;
	}
}

/* Check that a packet is the next request, and is a whole message that asks for an ACK. */
static __rte_always_inline bool
is_expected(const struct shca_qp *qp, const struct shca_packet *packet, uint32_t header_size)
{
	return packet->header_size == header_size &&
	       rte_be_to_cpu_32(packet->headers.bth.ack_psn) ==
		       (qp->resp.psn | ROCE_BTH_ACK_REQUEST) &&
	       (packet->payload_size - 1) >> qp->log_mtu == 0 &&
	       qp->resp.message == SHCA_NO_MESSAGE && !qp->resp.error_pending;
}

static __rte_always_inline void
end_request(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;

	resp->psn = roce_psn_add(resp->psn, 1);
	resp->msn++;
	resp->nak_sent = false;
	resp->ack_due = true;
	resp->ack_syndrome = ROCE_AETH_ACK_NO_CREDITS;
	shca_qp_activate(qp);
}

static __rte_always_inline bool
receive_send(struct shca_qp *qp, struct shca_srq *srq, const struct shca_packet *packet,
	     bool immediate)
{
	const uint32_t size = packet->payload_size;
	uint8_t op_own = (immediate ? PRM_CQE_RESP_SEND_IMM : PRM_CQE_RESP_SEND) << 4, *buffer;
	struct shca_cq *cq = qp->recv_cq;
	struct receive receive;
	struct prm_cqe64 *cqe;

	if (unlikely(!is_expected(qp, packet, BTH + (immediate ? sizeof(rte_be32_t) : 0)) ||
		     !has_room(cq) || !find_receive(qp, srq, &receive) ||
		     (int32_t)rte_be_to_cpu_32(receive.segment->byte_count) < (int32_t)size ||
		     !shca_flat_buffer(qp->shard, receive.pd, receive.segment->lkey,
				       receive.segment->addr, size, SHCA_LOCAL_WRITE, &buffer)))
		return false;
	consume_receive(qp, srq, &receive);
	end_request(qp);
	cqe = begin_cqe(qp, cq);
	cqe->byte_cnt = rte_cpu_to_be_32(size);
	if (immediate)
		cqe->imm_inval_pkey = shca_packet_immediate(packet);
	if (size <= qp->recv_scatter) {
		small_copy((uint8_t *)cqe, packet->payload, size);
		op_own |= PRM_INLINE_SCATTER_32;
	} else {
		shca_copy(buffer, packet->payload, size);
	}
	publish_cqe(cq, cqe, qp->qpn, receive.index, op_own);
	return true;
}

static __rte_always_inline bool
receive_write(struct shca_qp *qp, const struct shca_packet *packet, bool immediate)
{
	const uint32_t size = packet->payload_size;
	struct shca_cq *cq = qp->recv_cq;
	struct receive receive;
	struct prm_cqe64 *cqe;
	uint8_t *buffer;

	if (unlikely(!is_expected(qp, packet,
				  BTH + sizeof(struct roce_reth) +
					  (immediate ? sizeof(rte_be32_t) : 0)) ||
		     (qp->resp.rights & SHCA_REMOTE_WRITE) == 0 ||
		     rte_be_to_cpu_32(packet->headers.reth.length) != size ||
		     (immediate && (!has_room(cq) || !find_receive(qp, qp->srq, &receive))) ||
		     !shca_flat_buffer(qp->shard, qp->pd, packet->headers.reth.rkey,
				       packet->headers.reth.va, size, SHCA_REMOTE_WRITE, &buffer)))
		return false;
	/* The last byte is stored last, because a program may poll it, as with a card. */
	shca_copy(buffer, packet->payload, size - 1);
	__atomic_store_n(buffer + size - 1, packet->payload[size - 1], __ATOMIC_RELEASE);
	shca_count(qp, SHCA_RX_WRITE_REQUESTS);
	end_request(qp);
	if (!immediate)
		return true;
	consume_receive(qp, qp->srq, &receive);
	cqe = begin_cqe(qp, cq);
	cqe->byte_cnt = rte_cpu_to_be_32(size);
	cqe->imm_inval_pkey = shca_packet_immediate(packet);
	publish_cqe(cq, cqe, qp->qpn, receive.index, PRM_CQE_RESP_WR_IMM << 4);
	return true;
}

/* Count the consecutive WQEs that have one WQEBB, one packet and no flags, up to @p max. */
static __rte_always_inline uint32_t
count_unsignalled(const struct shca_send *first, uint32_t max)
{
	const struct shca_send *send = first, *end = first + max;

	while (send != end &&
	       ((send->packets ^ 1) | send->flags | (send->ds - 1u) / PRM_SEND_WQEBB_NUM_DS) == 0)
		send++;
	return (uint32_t)(send - first);
}

/**
 * Retire up to @p count of the oldest WQEs. Stop early at a WQE that does not have exactly one
 * packet, or at a CQE for which there may be no room.
 * @return The number of WQEs that were retired.
 */
static __rte_always_inline uint32_t
retire_sends(struct shca_qp *qp, uint32_t count)
{
	struct shca_cq *cq = qp->send_cq;
	uint16_t done = qp->req.done;
	uint32_t retired;

	for (retired = 0; retired < count; retired++) {
		const uint32_t index = done & (qp->sq_wqebbs - 1);
		const uint32_t skipped = count_unsignalled(
			qp->sends + index, RTE_MIN(count - retired, qp->sq_wqebbs - index) - 1);
		const struct shca_send *send = qp->sends + index + skipped;

		done += skipped;
		retired += skipped;
		if (send->packets != 1 || !has_room(cq))
			break;
		if ((send->flags & PRM_WQE_CTRL_CQ_UPDATE) != 0)
			publish_cqe(cq, begin_cqe(qp, cq), (uint32_t)send->opcode << 24 | qp->qpn,
				    done, PRM_CQE_REQ << 4);
		done += prm_wqebb_count(send->ds);
	}
	qp->req.done = done;
	return retired;
}

/*
 * Handle an ACK while no read, atomic or retransmission is under way. If this function retires only
 * some of the acknowledged WQEs, it returns false, and the slow path retires the others.
 */
static __rte_always_inline bool
receive_ack(struct shca_qp *qp, const struct shca_packet *packet)
{
	struct shca_requester *req = &qp->req;
	const uint32_t count = prm_low24(shca_packet_psn(packet) - req->unacked) + 1;
	const uint8_t syndrome = rte_be_to_cpu_32(packet->headers.aeth.syndrome_msn) >> 24;
	uint32_t retired;

	if (unlikely(packet->header_size != BTH + sizeof(struct roce_aeth) ||
		     packet->payload_size != 0 ||
		     (syndrome & ROCE_AETH_KIND_MASK) != ROCE_AETH_ACK ||
		     qp->state != PRM_QPC_STATE_RTS || req->reads != 0 || req->rewound ||
		     req->next_psn != req->sent_psn ||
		     count > prm_low24(req->sent_psn - req->unacked)))
		return false;
	retired = retire_sends(qp, count);
	req->unacked = roce_psn_add(req->unacked, retired);
	shca_window_grow(req, retired);
	if (unlikely(retired != count))
		return false;
	shca_round_trip_end(req, qp->shard->now);
	shca_note_answer(qp);
	req->retries_left = req->retries;
	req->unsent_retries = 0;
	req->rnr_retries_left = req->rnr_retries;
	if (req->next != req->submitted)
		shca_qp_activate(qp);
	if (roce_psn_diff(req->unacked, req->ack_req_psn) >= 0)
		qp->deadline = 0;
	else
		shca_requester_start_timer(qp);
	return true;
}

/*
 * The next four functions are not inlined, so that each one saves only the registers that its own
 * kind of packet needs.
 */

static __rte_noinline void
deliver_send(struct shca_qp *qp, const struct shca_packet *packet)
{
	if (unlikely(!receive_send(qp, NULL, packet, false)))
		shca_deliver_slow(qp->shard, qp, packet);
}

static __rte_noinline void
deliver_write(struct shca_qp *qp, const struct shca_packet *packet)
{
	if (unlikely(!receive_write(qp, packet, false)))
		shca_deliver_slow(qp->shard, qp, packet);
}

static __rte_noinline void
deliver_ack(struct shca_qp *qp, const struct shca_packet *packet)
{
	if (unlikely(!receive_ack(qp, packet)))
		shca_deliver_slow(qp->shard, qp, packet);
}

static __rte_noinline void
deliver_other(struct shca_qp *qp, const struct shca_packet *packet)
{
	const uint8_t opcode = packet->headers.bth.opcode;

	if ((opcode == ROCE_RC_SEND_ONLY || opcode == ROCE_RC_SEND_ONLY_WITH_IMMEDIATE) &&
	    receive_send(qp, qp->srq, packet, opcode != ROCE_RC_SEND_ONLY))
		return;
	if (opcode == ROCE_RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE && receive_write(qp, packet, true))
		return;
	shca_deliver_slow(qp->shard, qp, packet);
}

static __rte_always_inline void
deliver_to_suited(struct shca_qp *qp, const struct shca_packet *packet)
{
	const struct roce_bth *bth = &packet->headers.bth;

	if (unlikely(qp->state == PRM_QPC_STATE_ERR || !shca_is_from_peer(qp, packet->path) ||
		     rte_be_to_cpu_16(bth->pkey) != qp->pkey ||
		     (bth->flags & ~ROCE_BTH_MIGRATED) != (-packet->payload_size & 3)
								  << ROCE_BTH_PAD_SHIFT))
		shca_deliver_slow(qp->shard, qp, packet);
	else if (bth->opcode == ROCE_RC_SEND_ONLY && qp->srq == NULL)
		deliver_send(qp, packet);
	else if (bth->opcode == ROCE_RC_ACKNOWLEDGE)
		deliver_ack(qp, packet);
	else if (bth->opcode == ROCE_RC_RDMA_WRITE_ONLY)
		deliver_write(qp, packet);
	else
		deliver_other(qp, packet);
}

static __rte_noinline void
deliver_to_new_qp(struct shca_shard *shard, const struct shca_packet *packet, uint32_t qpn)
{
	struct shca_qp *qp = shca_find_qp(shard->hca, qpn);

	if (qp == NULL || qp->shard != shard) {
		shca_deliver_slow(shard, NULL, packet);
	} else if (qp->suited_in != shard->epoch && !suits_qp(qp)) {
		shca_deliver_slow(shard, qp, packet);
	} else {
		qp->suited_in = shard->epoch;
		shard->recent.receiver = qp;
		deliver_to_suited(qp, packet);
	}
}

void
shca_deliver(struct shca_shard *shard, const struct shca_packet *packet)
{
	const uint32_t qpn = prm_low24(rte_be_to_cpu_32(packet->headers.bth.qpn));
	struct shca_qp *qp = shard->recent.receiver;

	shard->stats[SHCA_RX_PACKETS]++;
	shard->stats[SHCA_RX_BYTES] += packet->header_size + packet->payload_size;
	if (likely(qp != NULL && qp->qpn == qpn))
		deliver_to_suited(qp, packet);
	else
		deliver_to_new_qp(shard, packet, qpn);
}
