/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file handles the ACKs, NAKs and responses that an RC requester receives, and its timers.
 * Lost packets are recovered by go-back-N retransmission (InfiniBand Architecture Specification,
 * volume 1, section 9.7).
 */

#include "congestion.h"
#include "packet.h"
#include "peer.h"
#include "wqe.h"

/*
 * Minimum delay before an early retransmission, which is one that precedes the ACK timeout.
 *
 * A connection starts to use early retransmission after its first packet loss, like a ConnectX with
 * adaptive retransmission. It waits two round trips for an ACK before it retransmits, and doubles
 * the wait each time. Early retransmissions do not count against the QP's retry limit.
 */
#define FIRST_EARLY_RETRY_US 250

static void
set_next_deadline(struct shca_qp *qp)
{
	const struct shca_requester *req = &qp->req;
	uint64_t deadline = req->expiry;

	if (req->lossy && req->retries > 0)
		deadline = RTE_MIN(deadline, qp->shard->now + req->early);
	shca_qp_set_deadline(qp, deadline);
}

static inline void
restart_timer(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (req->timeout == 0)
		return;
	req->held_back = false;
	req->sent_at = qp->shard->now;
	req->expiry = qp->shard->now + req->timeout;
	if (unlikely(req->lossy))
		req->early = RTE_MAX(2 * req->round_trip,
				     shca_us_to_ticks(qp->shard->hca, FIRST_EARLY_RETRY_US));
	set_next_deadline(qp);
}

void
shca_requester_restart_timer(struct shca_qp *qp)
{
	restart_timer(qp);
}

void
shca_requester_start_timer(struct shca_qp *qp)
{
	qp->req.waiting_since = qp->shard->now;
	restart_timer(qp);
}

static void
go_back(struct shca_qp *qp)
{
	qp->req.next = qp->req.done;
	qp->req.next_psn = qp->req.unacked;
	qp->req.reads = 0;
	qp->req.rewound = true;
	qp->req.timed_at = 0;
	shca_qp_activate(qp);
}

static void
retry(struct shca_qp *qp, enum shca_counter reason)
{
	shca_count(qp, reason);
	if (qp->req.retries_left == 0) {
		shca_send_complete(qp, PRM_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);
		return;
	}
	qp->req.retries_left--;
	/*
	 * Mark the connection as lossy, so that it retransmits sooner from now on. Skip this if the
	 * ACK timed out while other packets were still arriving, because the peer may just be slow.
	 */
	if (reason != SHCA_ACK_TIMEOUTS ||
	    qp->shard->now - qp->shard->last_rx_at > qp->req.timeout / 2)
		qp->req.lossy = true;
	shca_window_shrink(&qp->req);
	go_back(qp);
	restart_timer(qp);
}

/*
 * Retransmit after a NAK, or after an ACK or response that implies a lost packet. One loss can be
 * reported several times, so retransmit only once until a packet is acknowledged. rxe_completer()
 * in Linux does the same.
 */
static void
note_loss(struct shca_qp *qp, enum shca_counter reason)
{
	if (!qp->req.rewound && qp->state == PRM_QPC_STATE_RTS)
		retry(qp, reason);
}

/*
 * Remember the answer whose QP had waited longest. A record older than a quarter of the ACK timeout
 * is replaced by any late answer, so the record follows the peer's progress through its queue.
 */
void
shca_note_late_answer(const struct shca_qp *qp)
{
	struct shca_late_answer *late = &qp->peer->late;
	const struct shca_requester *req = &qp->req;
	const uint64_t now = qp->shard->now;

	if (qp->deadline != 0 &&
	    (req->waiting_since <= late->waiting_since || now > late->at + req->timeout / 4))
		*late = (struct shca_late_answer){now, req->waiting_since, req->rewound};
}

/*
 * Return whether, since the ACK timeout last began, the peer has answered another QP that had been
 * waiting since @p time or longer.
 */
static bool
answered_older_request(const struct shca_qp *qp, uint64_t time)
{
	const struct shca_late_answer *late = &qp->peer->late;

	return late->at > qp->req.expiry - qp->req.timeout && late->waiting_since <= time;
}

/*
 * Return whether the QP's request is probably still in the peer's queue.
 *
 * A peer serves its QPs in turn, and with thousands of QPs one round can outlast the ACK timeout.
 * While the peer is still answering older requests, ours is not overdue. It is overdue once the
 * peer is silent or answers only newer requests, so a QP whose remote QP is gone still fails,
 * however busy the other QPs are. TCP's RACK detects loss by the same reasoning (RFC 8985).
 *
 * An answer to a retransmission suggests loss instead of a long queue, so it holds back only the
 * QPs that have retransmitted too.
 */
static bool
waits_at_peer(const struct shca_qp *qp)
{
	return answered_older_request(qp, qp->req.sent_at) &&
	       (qp->req.rewound || !qp->peer->late.was_resent);
}

/*
 * Return whether a retransmission is still waiting behind our own traffic. The peer cannot answer
 * until the QP has again sent a packet that asks for an ACK.
 */
static bool
waits_here(const struct shca_qp *qp)
{
	return qp->waits_in != NULL && roce_psn_diff(qp->req.ack_req_psn, qp->req.next_psn) > 0;
}

static void
return_unsent_retries(struct shca_requester *req)
{
	req->retries_left = RTE_MIN(req->retries_left + req->unsent_retries, (int)req->retries);
	req->unsent_retries = 0;
}

void
shca_requester_charge_wait(struct shca_qp *qp, uint64_t queued_at)
{
	const struct shca_peer *peer = qp->peer;
	const uint64_t since = RTE_MAX(queued_at, peer->heard_at);
	const uint64_t start = RTE_MAX(since, peer->blocked_since);
	struct shca_requester *req = &qp->req;
	uint8_t charge;

	if (peer->heard_at > queued_at)
		return_unsent_retries(req);
	if (req->timeout == 0 || start + req->timeout > peer->blocked_until)
		return;
	charge = RTE_MIN((peer->blocked_until - start) / req->timeout, (uint64_t)req->retries_left);
	req->retries_left -= charge;
	req->unsent_retries += charge;
}

static void
handle_ack_timeout(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	const bool peer_answers = qp->peer->heard_at > req->expiry - req->timeout;

	if (peer_answers)
		return_unsent_retries(req);
	/* The peer has not reached our first transmission yet, so no retry so far should count. */
	if (answered_older_request(qp, req->waiting_since))
		req->retries_left = req->retries;
	req->held_back = peer_answers && waits_here(qp);
	if (req->held_back || waits_at_peer(qp)) {
		req->expiry = qp->shard->now + req->timeout;
		set_next_deadline(qp);
	} else {
		req->unsent_retries += waits_here(qp);
		retry(qp, SHCA_ACK_TIMEOUTS);
	}
}

static void
retransmit_early(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	/*
	 * The ACK did not arrive within the early retransmission delay (req->early), so the
	 * round-trip estimate may be too low. Raise the estimate to that delay. A new measurement
	 * could not correct the estimate, because retransmitted packets are not timed.
	 */
	req->round_trip = RTE_MAX(req->round_trip, req->early);
	req->early *= 2;
	if (!waits_at_peer(qp)) {
		shca_count(qp, SHCA_EARLY_RETRANSMITS);
		shca_window_shrink(req);
		go_back(qp);
	}
	set_next_deadline(qp);
}

void
shca_requester_timer(struct shca_qp *qp)
{
	qp->deadline = 0;
	if (qp->req.rnr_wait || qp->state == PRM_QPC_STATE_ERR) {
		qp->req.rnr_wait = false;
		shca_qp_activate(qp);
	} else if (qp->shard->now >= qp->req.expiry) {
		handle_ack_timeout(qp);
	} else {
		retransmit_early(qp);
	}
}

/**
 * Mark @p count more packets of the oldest WQE as acknowledged. Complete the WQE once all of its
 * packets are acknowledged.
 */
static inline void
advance(struct shca_qp *qp, const struct shca_send *send, uint32_t count)
{
	struct shca_requester *req = &qp->req;

	req->unacked = roce_psn_add(req->unacked, count);
	/*
	 * During a retransmission, an ACK for the original packets can cover PSNs that have not
	 * been resent yet. Do not resend those packets.
	 */
	if (unlikely(roce_psn_diff(req->next_psn, req->unacked) < 0))
		req->next_psn = req->unacked;
	shca_window_grow(req, count);
	shca_round_trip_end(req, qp->shard->now);
	shca_note_answer(qp);
	req->retries_left = req->retries;
	req->unsent_retries = 0;
	req->rnr_retries_left = req->rnr_retries;
	req->rewound = false;
	req->rnr_wait = false;
	if (roce_psn_diff(req->unacked, req->ack_req_psn) >= 0)
		qp->deadline = 0;
	else
		shca_requester_start_timer(qp);

	if (req->unacked == roce_psn_add(send->psn, send->packets)) {
		if (unlikely(req->next == req->done))
			req->next += prm_wqebb_count(send->ds);
		else
			req->reads -= shca_is_read_like(send->opcode);
		shca_send_complete(qp, 0);
	}
	if (req->next != req->submitted)
		shca_qp_activate(qp);
}

/**
 * Retire in one step the unsignalled single-packet WQEs that an ACK covers. This is only an
 * optimisation, and is skipped during a retransmission or while a read or atomic is outstanding.
 * The ACK's last packet is left to advance(), which also updates the timers.
 */
static inline void
skip_unsignalled(struct shca_qp *qp, uint32_t psn)
{
	struct shca_requester *req = &qp->req;
	uint32_t acknowledged = (uint32_t)roce_psn_diff(psn, req->unacked), count = 0;
	uint16_t done = req->done;

	if (req->reads != 0 || req->rewound || req->next_psn != req->sent_psn)
		return;
	for (const struct shca_send *send; count + 1 < acknowledged;
	     count++, done += prm_wqebb_count(send->ds)) {
		send = shca_send_at(qp, done);
		if (send->packets != 1 || (send->flags & PRM_WQE_CTRL_CQ_UPDATE) != 0)
			break;
	}
	req->done = done;
	req->unacked = roce_psn_add(req->unacked, count);
	shca_window_grow(req, count);
}

/**
 * Treat every packet before @p psn as acknowledged. If those packets include a read or atomic that
 * still awaits its response, the response was lost, so retransmit the request. check_psn() in
 * Linux's rxe_comp.c does the same.
 * @return false if a response was lost, or if the QP has left the RTS state.
 */
static inline bool
acknowledge_before(struct shca_qp *qp, uint32_t psn)
{
	while (qp->req.unacked != psn && qp->state == PRM_QPC_STATE_RTS) {
		const struct shca_send *send;
		int32_t in_send, acknowledged;

		skip_unsignalled(qp, psn);
		send = shca_send_at(qp, qp->req.done);
		in_send = roce_psn_diff(send->psn + send->packets, qp->req.unacked);
		acknowledged = roce_psn_diff(psn, qp->req.unacked);
		if (shca_is_read_like(send->opcode)) {
			note_loss(qp, SHCA_IMPLIED_NAKS);
			return false;
		}
		advance(qp, send, (uint32_t)RTE_MIN(in_send, acknowledged));
	}
	return qp->state == PRM_QPC_STATE_RTS;
}

static void
receiver_not_ready(struct shca_qp *qp, uint8_t timer)
{
	struct shca_requester *req = &qp->req;

	if (req->rnr_wait)
		return;
	shca_count(qp, SHCA_RNR_NAKS);
	if (req->rnr_retries_left == 0) {
		shca_send_complete(qp, PRM_CQE_SYNDROME_RNR_RETRY_EXC_ERR);
		return;
	}
	if (req->rnr_retries != ROCE_RNR_RETRY_FOREVER)
		req->rnr_retries_left--;
	req->retries_left = req->retries;
	go_back(qp);
	req->rnr_wait = true;
	shca_qp_set_deadline(
		qp, qp->shard->now + shca_us_to_ticks(qp->shard->hca, roce_rnr_delay_us(timer)));
}

/*
 * Handle a NAK. Each fatal NAK gives the same completion status as in check_ack() in Linux's
 * rxe_comp.c.
 */
static void
negative_acknowledge(struct shca_qp *qp, uint8_t syndrome)
{
	if ((syndrome & ROCE_AETH_KIND_MASK) == ROCE_AETH_RNR_NAK)
		receiver_not_ready(qp, syndrome & ROCE_AETH_VALUE_MASK);
	else if (syndrome == ROCE_AETH_NAK_SEQUENCE)
		note_loss(qp, SHCA_SEQUENCE_NAKS);
	else if (syndrome == ROCE_AETH_NAK_INVALID_REQUEST)
		shca_send_complete(qp, PRM_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
	else if (syndrome == ROCE_AETH_NAK_REMOTE_ACCESS)
		shca_send_complete(qp, PRM_CQE_SYNDROME_REMOTE_ACCESS_ERR);
	else if (syndrome == ROCE_AETH_NAK_REMOTE_OPERATION)
		shca_send_complete(qp, PRM_CQE_SYNDROME_REMOTE_OP_ERR);
	else
		qp->shard->stats[SHCA_RX_MALFORMED]++;
}

static uint8_t
place_response(struct shca_qp *qp, const struct shca_send *send, const struct shca_packet *packet)
{
	uint32_t offset = (uint32_t)roce_psn_diff(qp->req.unacked, send->psn) << qp->log_mtu;
	uint64_t original;

	if (shca_opcodes[packet->headers.bth.opcode].kind == SHCA_PACKET_READ_RESPONSE) {
		if (send->opcode != PRM_OPCODE_RDMA_READ ||
		    packet->payload_size != RTE_MIN(send->length - offset, 1u << qp->log_mtu))
			return PRM_CQE_SYNDROME_BAD_RESP_ERR;
		return shca_send_scatter(qp, offset, packet->payload, packet->payload_size);
	}
	if (!shca_is_atomic(send->opcode))
		return PRM_CQE_SYNDROME_BAD_RESP_ERR;
	original = packet->headers.atomic_ack.original;
	/*
	 * A 4-byte atomic result is always big-endian. Only 8-byte results can be returned in host
	 * byte order (uct_ib_mlx5_devx_md_open() in UCX).
	 */
	if (send->length == sizeof(uint32_t))
		return shca_send_scatter(qp, 0, (const uint8_t *)&original + sizeof(uint32_t),
					 sizeof(uint32_t));
	if (qp->shard->hca->host_atomics)
		original = rte_be_to_cpu_64(original);
	return shca_send_scatter(qp, 0, (const uint8_t *)&original, sizeof(original));
}

void
shca_requester_receive(struct shca_qp *qp, const struct shca_packet *packet)
{
	uint32_t psn = shca_packet_psn(packet);
	const struct shca_send *send;
	uint8_t syndrome;

	if (qp->state != PRM_QPC_STATE_RTS ||
	    ((psn - qp->req.unacked) & ROCE_PSN_MASK) >=
		    ((qp->req.sent_psn - qp->req.unacked) & ROCE_PSN_MASK)) {
		qp->shard->stats[SHCA_RX_STALE]++;
		return;
	}
	if (packet->headers.bth.opcode == ROCE_RC_ACKNOWLEDGE) {
		syndrome = rte_be_to_cpu_32(packet->headers.aeth.syndrome_msn) >> 24;
		if (likely((syndrome & ROCE_AETH_KIND_MASK) == ROCE_AETH_ACK))
			acknowledge_before(qp, roce_psn_add(psn, 1));
		else if (acknowledge_before(qp, psn))
			negative_acknowledge(qp, syndrome);
		return;
	}
	if (!acknowledge_before(qp, psn))
		return;
	send = shca_send_at(qp, qp->req.done);
	syndrome = place_response(qp, send, packet);
	if (syndrome == 0)
		advance(qp, send, 1);
	else
		shca_send_complete(qp, syndrome);
}
