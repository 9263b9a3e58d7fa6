/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file turns the send WQEs of an RC QP into request packets. retransmit.c handles the
 * acknowledgements and responses that come back.
 */

#include "congestion.h"
#include "packet.h"
#include "wqe.h"

static inline uint8_t
request_opcode(uint8_t wqe_opcode, bool first, bool last)
{
	bool write = wqe_opcode == PRM_OPCODE_RDMA_WRITE || wqe_opcode == PRM_OPCODE_RDMA_WRITE_IMM;
	bool immediate =
		wqe_opcode == PRM_OPCODE_SEND_IMM || wqe_opcode == PRM_OPCODE_RDMA_WRITE_IMM;
	uint8_t as_send = first ? ROCE_RC_SEND_FIRST : ROCE_RC_SEND_MIDDLE;

	if (wqe_opcode == PRM_OPCODE_RDMA_READ)
		return ROCE_RC_RDMA_READ_REQUEST;
	if (unlikely(shca_is_masked_atomic(wqe_opcode)))
		return wqe_opcode == PRM_OPCODE_ATOMIC_MASKED_CS ? SHCA_RC_MASKED_COMPARE_SWAP
								 : SHCA_RC_MASKED_FETCH_ADD;
	if (shca_is_atomic(wqe_opcode))
		return wqe_opcode == PRM_OPCODE_ATOMIC_CS ? ROCE_RC_COMPARE_SWAP
							  : ROCE_RC_FETCH_ADD;
	if (last)
		as_send = (first ? ROCE_RC_SEND_ONLY : ROCE_RC_SEND_LAST) + immediate;
	/* The six RDMA WRITE opcodes have the same order as the six SEND opcodes. */
	return as_send + (write ? ROCE_RC_RDMA_WRITE_FIRST : 0);
}

static inline void
fill_extended_headers(struct roce_headers *headers, const struct shca_send *send,
		      const uint8_t *wqe, uint32_t offset)
{
	const struct shca_opcode *op = &shca_opcodes[headers->bth.opcode];
	const struct prm_wqe_ctrl_seg *ctrl = (const struct prm_wqe_ctrl_seg *)wqe;
	const struct prm_wqe_raddr_seg *remote = (const struct prm_wqe_raddr_seg *)(ctrl + 1);

	if (op->kind == SHCA_PACKET_ATOMIC && !op->payload) {
		const struct prm_wqe_atomic_seg *operands =
			(const struct prm_wqe_atomic_seg *)(remote + 1);

		headers->atomic = (struct roce_atomic_eth){remote->raddr, remote->rkey,
							   operands->swap_add, operands->compare};
	} else if (op->first && op->kind != SHCA_PACKET_SEND) {
		/* A retransmitted RDMA read requests only the bytes that have not arrived yet. */
		headers->reth = (struct roce_reth){
			.va = rte_cpu_to_be_64(rte_be_to_cpu_64(remote->raddr) + offset),
			.rkey = remote->rkey,
			.length = rte_cpu_to_be_32(send->length - offset),
		};
	}
	if (op->immediate)
		shca_set_immediate(headers, ctrl->imm);
	if (op->last && (op->kind == SHCA_PACKET_SEND || op->immediate) &&
	    (send->flags & PRM_WQE_CTRL_SOLICITED) != 0)
		headers->bth.flags |= ROCE_BTH_SOLICITED;
}

/** Return the payload size of the request packet that starts @p offset bytes into the message. */
static inline uint32_t
payload_size(const struct shca_qp *qp, const struct shca_send *send, uint32_t offset)
{
	if (likely(!shca_is_read_like(send->opcode)))
		return RTE_MIN(send->length - offset, 1u << qp->log_mtu);
	if (!shca_is_masked_atomic(send->opcode))
		return 0;
	return shca_masked_operands_size(send->opcode == PRM_OPCODE_ATOMIC_MASKED_CS, send->length);
}

/**
 * Send the request packet whose PSN is req.next_psn.
 * @return false if the packet cannot be sent yet, or if the WQE is invalid. An invalid WQE has its
 *   error stored in send->syndrome.
 */
static inline bool
send_packet(struct shca_qp *qp, struct shca_send *send, struct shca_turn *turn)
{
	struct shca_requester *req = &qp->req;
	uint32_t number = (uint32_t)roce_psn_diff(req->next_psn, send->psn);
	uint32_t offset = number << qp->log_mtu;
	bool read_like = shca_is_read_like(send->opcode);
	bool last = read_like || number + 1 == send->packets;
	uint32_t size = payload_size(qp, send, offset);
	uint8_t opcode = request_opcode(send->opcode, number == 0, last);
	uint8_t *payload = shca_packet_begin(qp, qp->route, turn, opcode, size);
	struct roce_headers headers = {
		.bth = shca_bth(opcode, qp->pkey, qp->remote_qpn, req->next_psn, size)};
	struct shca_wqe_buffer buffer;
	bool ack_req = last || (req->next_psn & req->window_ack_mask) == 0;
	const uint8_t *wqe;

	if (payload == NULL)
		return false;
	wqe = shca_send_fetch(qp, req->next, send->ds, &buffer);
	if (unlikely(wqe == NULL)) {
		send->syndrome = PRM_CQE_SYNDROME_LOCAL_QP_OP_ERR;
		return false;
	}
	/*
	 * Only sends and writes carry data from the WQE's buffers. A masked atomic's payload is its
	 * operands, and other atomics and reads have no payload.
	 */
	if (!read_like)
		send->syndrome = shca_send_gather(qp, send, wqe, offset, payload, size);
	else if (size > 0)
		memcpy(payload,
		       wqe + sizeof(struct prm_wqe_ctrl_seg) + sizeof(struct prm_wqe_raddr_seg),
		       size);
	if (unlikely(send->syndrome != 0))
		return false;
	fill_extended_headers(&headers, send, wqe, offset);
	if (ack_req)
		headers.bth.ack_psn |= RTE_BE32(ROCE_BTH_ACK_REQUEST);
	shca_packet_end(qp, qp->route, turn, &headers, size);

	req->next_psn = roce_psn_add(send->psn, last ? send->packets : number + 1);
	if (roce_psn_diff(req->next_psn, req->sent_psn) > 0)
		req->sent_psn = req->next_psn;
	if (last) {
		req->next += prm_wqebb_count(send->ds);
		req->reads += read_like;
	}
	/*
	 * Start the ACK timer only after a packet that requests an ACK. Otherwise the timer could
	 * expire while the rest of the message is merely waiting for room on the link.
	 */
	if (ack_req) {
		req->ack_req_psn = req->next_psn;
		shca_round_trip_start(req, qp->shard->now);
		if (qp->deadline == 0)
			shca_requester_start_timer(qp);
		else if (unlikely(req->held_back))
			shca_requester_restart_timer(qp);
	}
	return true;
}

/*
 * Return whether the congestion window, the fence flag and the limit on outstanding reads allow
 * this WQE to be sent. If they do not, a later ACK or response schedules the QP again.
 *
 * A fenced WQE waits for all earlier reads and atomics, as in rxe_wqe_is_fenced() in Linux.
 */
static inline bool
may_send(const struct shca_requester *req, const struct shca_send *send)
{
	if (roce_psn_diff(req->next_psn, req->unacked) >= (int32_t)req->window)
		return false;
	if (req->reads == 0)
		return true;
	if ((send->flags & (PRM_WQE_CTRL_FENCE | PRM_FENCE_MODE_FENCE)) != 0)
		return false;
	return !shca_is_read_like(send->opcode) || req->reads < req->max_reads;
}

void
shca_requester_send(struct shca_qp *qp, struct shca_turn *turn)
{
	struct shca_requester *req = &qp->req;

	while (req->next != req->submitted && !req->rnr_wait) {
		struct shca_send *send = shca_send_at(qp, req->next);

		if (likely(turn->budget > 0 && shca_fast_path_send(qp))) {
			turn->budget--;
			continue;
		}
		if (req->next == req->parsed) {
			shca_send_parse(qp);
			send->psn = req->free_psn;
			req->free_psn = roce_psn_add(req->free_psn, send->packets);
		}
		if (likely(send->syndrome == 0 && send->packets > 0) && may_send(req, send) &&
		    send_packet(qp, send, turn))
			continue;
		/*
		 * WQEs must complete in order, so an invalid WQE or a NOP completes only after all
		 * earlier WQEs have completed.
		 */
		if ((send->syndrome == 0 && send->packets > 0) || req->next != req->done)
			return;
		req->next += prm_wqebb_count(send->ds);
		shca_send_complete(qp, send->syndrome);
		if (qp->state != PRM_QPC_STATE_RTS)
			return;
	}
}
