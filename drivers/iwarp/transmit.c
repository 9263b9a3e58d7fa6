/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file turns our requests, and our responses to the peer's requests, into DDP segments. When
 * both are waiting, requests and responses alternate, one whole message at a time.
 */

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "iwarp.h"
#include "siw_split.h"

#define BATCHES_PER_CALL 4
#define WAKEUP_MS UINT64_C(50)
#define MAX_WAKEUPS 3

/*
 * Return the payload size for the next segment, so that its FPDU fits in one TCP segment (RFC 5044
 * section 4.5). The TCP segment size is queried repeatedly, because it grows with the peer's
 * window.
 */
static uint32_t
next_payload_size(struct iw_qp *qp, uint32_t left, uint32_t header_size)
{
	struct iw_tx *tx = &qp->tx;
	socklen_t size = sizeof(int);
	int mss;

	if (left + header_size > tx->max_ulpdu && tx->max_ulpdu < MPA_MAX_ULPDU && tx->count == 0 &&
	    getsockopt(qp->fd, IPPROTO_TCP, TCP_MAXSEG, &mss, &size) == 0)
		tx->max_ulpdu = RTE_MIN(RTE_MAX((uint32_t)mss / 4 * 4, MPA_MIN_ULPDU + 8) -
						MPA_LENGTH_SIZE - MPA_CRC_SIZE,
					MPA_MAX_ULPDU);
	return RTE_MIN(left, tx->max_ulpdu + MPA_LENGTH_SIZE - header_size);
}

/**
 * Put the next segment of the current outgoing message into an FPDU. Return true if that was the
 * message's last segment.
 */
static bool
frame_part(struct iw_qp *qp, struct iw_header header, const struct iw_spans *payload, uint32_t size,
	   uint32_t length, bool copy)
{
	bool last = qp->tx.offset + size == length;

	header.ddp |= last ? DDP_LAST : 0;
	iw_frame(qp, header, payload, size, copy);
	qp->tx.offset = last ? 0 : qp->tx.offset + size;
	return last;
}

static void
frame_response(struct iw_qp *qp)
{
	const struct iw_response *response = &qp->reads_in[qp->irq.tail & qp->irq.mask];
	uint32_t offset = qp->tx.offset, length = response->source.length;
	uint32_t size = next_payload_size(qp, length - offset, IW_TAGGED_SIZE);
	struct iw_spans payload;
	enum iw_error error;

	if (response->is_atomic) {
		struct rdmap_atomic_response body = {htobe32(response->sink.rkey),
						     htobe64(response->sink.addr)};

		iw_frame_control(qp, RDMAP_ATOMIC_RESPONSE, DDP_ATOMIC_RESPONSES, &body,
				 sizeof(body));
		qp->irq.tail++;
		return;
	}
	error = iw_resolve(qp, qp->base.conf.pd, &response->source, 1, RDMADEV_ACCESS_REMOTE_READ,
			   offset, size, &payload);
	/*
	 * With CRCs enabled, a Read Response's payload is copied. The application may write to that
	 * memory at any time, and the CRC must match the bytes that are sent.
	 */
	if (error != IW_NO_ERROR)
		iw_terminate(qp, error, NULL, NULL);
	else
		qp->irq.tail += frame_part(qp,
					   iw_tagged(RDMAP_READ_RESPONSE, response->sink.rkey,
						     response->sink.addr + offset),
					   &payload, size, length, qp->mpa.crc);
}

/*
 * Build a Read Request for the bytes between the offsets @p from and @p to of a read. The sink STag
 * field carries the request's message sequence number instead of a real key. No key is needed,
 * because the driver copies the response to the read's SGEs itself.
 */
static void
frame_read(struct iw_qp *qp, uint32_t from, uint32_t to, struct rdmadev_remote source)
{
	struct rdmap_read body = {htobe32(qp->tx.msn[DDP_REQUESTS]), htobe64(from),
				  htobe32(to - from), htobe32(source.rkey),
				  htobe64(source.addr + from)};

	iw_frame_control(qp, RDMAP_READ_REQUEST, DDP_REQUESTS, &body, sizeof(body));
}

/**
 * Build the next Read Request message for an RDMA read, and return true if it is the read's last.
 * Most reads need only one message. A short read that crosses a page boundary needs two, because a
 * peer that runs Linux's siw would corrupt a single response.
 */
static bool
frame_part_of_read(struct iw_qp *qp, struct iw_send *send)
{
	uint32_t from = send->first_part, to = send->length;

	if (from == 0) {
		send->first_part = siw_split_point(send->request.remote.addr, send->length);
		to = send->first_part > 0 ? send->first_part : to;
	}
	frame_read(qp, from, to, send->request.remote);
	return to == send->length;
}

static void
frame_atomic(struct iw_qp *qp, const struct rdmadev_request *request)
{
	bool swaps = request->op == RDMADEV_OP_COMPARE_SWAP;
	struct rdmap_atomic body = {
		.opcode = htobe32(swaps ? RDMAP_COMPARE_SWAP : RDMAP_FETCH_ADD),
		.id = htobe32(qp->tx.msn[DDP_REQUESTS]),
		.stag = htobe32(request->remote.rkey),
		.offset = htobe64(request->remote.addr),
		.operand = htobe64(request->operand),
		.operand_mask = swaps ? UINT64_MAX : 0,
		.compare = swaps ? htobe64(request->compare) : 0,
		.compare_mask = UINT64_MAX,
	};

	iw_frame_control(qp, RDMAP_ATOMIC_REQUEST, DDP_REQUESTS, &body, sizeof(body));
}

static void
frame_data(struct iw_qp *qp, const struct iw_send *send)
{
	const struct rdmadev_request *request = &send->request;
	bool sends = request->op == RDMADEV_OP_SEND,
	     solicits = (request->flags & RDMADEV_F_SOLICIT) != 0;
	bool is_inline = (request->flags & RDMADEV_F_INLINE) != 0;
	uint32_t offset = qp->tx.offset;
	struct iw_header header =
		sends ? iw_untagged(solicits ? RDMAP_SEND_SOLICITED : RDMAP_SEND, DDP_SENDS,
				    qp->tx.msn[DDP_SENDS], offset)
		      : iw_tagged(RDMAP_WRITE, request->remote.rkey, request->remote.addr + offset);
	uint32_t size = next_payload_size(qp, send->length - offset, iw_header_size(header.ddp));
	struct iw_spans payload;

	if (is_inline) {
		payload.count = size > 0;
		payload.iov[0] =
			(struct iovec){(void *)(uintptr_t)(request->sge->addr + offset), size};
	} else if (iw_resolve(qp, qp->base.conf.pd, request->sge, request->nb_sge, 0, offset, size,
			      &payload) != IW_NO_ERROR) {
		iw_fail_request(qp, qp->sq.framed);
		return;
	}
	if (!frame_part(qp, header, &payload, size, send->length, is_inline))
		return;
	qp->tx.msn[DDP_SENDS] += sends;
	qp->sq.framed++;
	if (request->op == RDMADEV_OP_WRITE_IMM)
		iw_frame_control(qp, solicits ? RDMAP_IMMEDIATE_SOLICITED : RDMAP_IMMEDIATE,
				 DDP_SENDS, &(struct rdmap_immediate){htobe32(request->imm), 0},
				 sizeof(struct rdmap_immediate));
}

static bool
has_bad_buffer(struct iw_qp *qp, const struct rdmadev_request *request)
{
	uint32_t right = rdev_op_has(request->op, RDEV_OP_FETCHES) ? RDMADEV_ACCESS_LOCAL_WRITE : 0;

	for (uint16_t i = 0; (request->flags & RDMADEV_F_INLINE) == 0 && i < request->nb_sge; i++)
		if (iw_check_access(qp, qp->base.conf.pd, &request->sge[i], right) != IW_NO_ERROR)
			return true;
	return false;
}

static void
frame_request(struct iw_qp *qp)
{
	struct iw_send *send = iw_send_at(qp, qp->sq.framed);

	qp->sq.error_pending = qp->tx.offset == 0 && has_bad_buffer(qp, &send->request);
	if (qp->sq.error_pending)
		return;
	if (!rdev_op_has(send->request.op, RDEV_OP_FETCHES)) {
		frame_data(qp, send);
		return;
	}
	send->stream_offset = qp->counters[IW_TX_BYTES] + qp->tx.bytes;
	qp->reads_out[qp->orq.head++ & qp->orq.mask] = qp->sq.framed;
	if (send->request.op == RDMADEV_OP_READ) {
		qp->sq.framed += frame_part_of_read(qp, send);
		return;
	}
	frame_atomic(qp, &send->request);
	qp->sq.framed++;
}

static bool
request_may_start(const struct iw_qp *qp)
{
	const struct rdmadev_request *request;

	if (qp->sq.framed == qp->sq.submitted || qp->sq.error_pending)
		return false;
	request = &iw_send_at(qp, qp->sq.framed)->request;
	if ((request->flags & RDMADEV_F_FENCE) != 0 && iw_read_count(&qp->orq) > 0)
		return false;
	return !rdev_op_has(request->op, RDEV_OP_FETCHES) ||
	       iw_read_count(&qp->orq) < qp->mpa.max_reads_out;
}

static bool
has_more(const struct iw_qp *qp)
{
	return iw_state(qp) == RDMADEV_QP_STATE_READY && !qp->mpa.awaits_first_fpdu &&
	       (qp->tx.offset > 0 || iw_read_count(&qp->irq) > 0 || request_may_start(qp));
}

static void
fill_batch(struct iw_qp *qp)
{
	struct iw_tx *tx = &qp->tx;

	while (iw_frames_have_room(tx) && has_more(qp)) {
		if (tx->offset == 0)
			tx->responding = iw_read_count(&qp->irq) > 0 &&
					 !(tx->responding && request_may_start(qp));
		if (tx->responding)
			frame_response(qp);
		else
			frame_request(qp);
	}
}

/*
 * Handle a failed write to the socket. If the peer closed or reset the connection, first read the
 * remaining input, which may hold the peer's last messages or a Terminate.
 */
static void
handle_send_error(struct iw_qp *qp)
{
	int error = errno;

	if (iw_is_timeout(error)) {
		iw_qp_fail(qp, RDMADEV_STATUS_RETRY_EXCEEDED, ETIMEDOUT, NULL, false);
	} else if (error == EPIPE || error == ECONNRESET) {
		qp->deferred.is_draining = true;
		while (iw_receive(qp))
			continue;
		if (!qp->deferred.peer_has_closed)
			iw_qp_fail(qp, RDMADEV_STATUS_FLUSHED, ECONNRESET, NULL, false);
	} else {
		iw_qp_queue_event(qp, RDMADEV_EVENT_QP_FATAL);
		iw_qp_fail(qp, RDMADEV_STATUS_DEVICE_ERROR, ENOTCONN,
			   error == EFAULT ? "a registered buffer is no longer mapped"
					   : "our socket has failed",
			   false);
	}
}

/*
 * Flush the send queue after the peer has closed the connection. The QP fails only later, once it
 * has delivered the incoming messages that are waiting for receives. The flush cannot wait that
 * long, because the application may want its send completions before it posts those receives.
 */
static void
give_up_sending(struct iw_qp *qp)
{
	struct iw_tx *tx = &qp->tx;

	tx->first = tx->count = tx->used = tx->bytes = tx->offset = 0;
	qp->orq.tail = qp->orq.head;
	qp->irq.tail = qp->irq.head;
	iw_stream_update_watch(qp, false);
	if (qp->sq.completed == qp->sq.submitted)
		return;
	iw_stream_report_disconnect(qp, ECONNRESET, NULL);
	qp->sq.sent = qp->sq.framed = qp->sq.submitted;
	iw_flush_sends(qp);
}

void
iw_transmit(struct iw_qp *qp)
{
	if (unlikely(qp->is_detached))
		return;
	iw_qp_activate(qp);
	if (unlikely(qp->deferred.peer_has_closed)) {
		give_up_sending(qp);
		return;
	}
	for (int i = 0, sent = 1; i < BATCHES_PER_CALL && sent > 0; i++) {
		if (qp->tx.count == 0)
			fill_batch(qp);
		if (qp->tx.count == 0 || iw_state(qp) != RDMADEV_QP_STATE_READY)
			break;
		sent = iw_frames_send(qp);
		if (sent > 0) {
			qp->sq.sent = qp->sq.framed;
			iw_complete_requests(qp);
		} else if (sent < 0) {
			handle_send_error(qp);
			return;
		}
	}
	if (unlikely(qp->sq.error_pending) && qp->sq.completed == qp->sq.framed &&
	    iw_state(qp) == RDMADEV_QP_STATE_READY)
		iw_fail_request(qp, qp->sq.framed);
	iw_stream_update_watch(qp, qp->tx.count > 0 || has_more(qp));
}

static void
frame_empty_write(struct iw_qp *qp)
{
	struct iw_header header = iw_tagged(RDMAP_WRITE, 1, 0);

	header.ddp |= DDP_LAST;
	iw_frame(qp, header, &(struct iw_spans){0}, 0, true);
}

/*
 * Send a zero-length RDMA write if the peer has sent nothing since the handshake. This works round
 * a bug in Linux's siw: data that reaches siw just after its MPA Reply stays unread until more data
 * arrives. The write is harmless to any peer, because the STag of a zero-length write is not
 * checked (RFC 5041 section 5.2).
 */
void
iw_transmit_wakeup(struct iw_qp *qp, uint64_t now)
{
	if (qp->wakeup_at == 0 || now < qp->wakeup_at || qp->tx.count > 0 || qp->tx.offset > 0)
		return;
	qp->wakeup_at = 0;
	if (qp->counters[IW_RX_PACKETS] != qp->packets_at_start)
		return;
	if (++qp->wakeups < MAX_WAKEUPS)
		qp->wakeup_at = now + (WAKEUP_MS << 2 * qp->wakeups);
	frame_empty_write(qp);
	iw_transmit(qp);
}

bool
iw_transmit_heartbeat(struct iw_qp *qp)
{
	if (qp->tx.count > 0 || qp->tx.offset > 0 || qp->deferred.peer_has_closed)
		return false;
	frame_empty_write(qp);
	iw_transmit(qp);
	return true;
}

void
iw_transmit_rtr(struct iw_qp *qp)
{
	qp->wakeups = 0;
	qp->wakeup_at = rdev_now_ms() + WAKEUP_MS;
	qp->packets_at_start = qp->counters[IW_RX_PACKETS];
	if (qp->mpa.rtr == MPA_RTR_READ) {
		frame_read(qp, 0, 0, (struct rdmadev_remote){0, 1});
		qp->orq.head++;
	} else if (qp->mpa.rtr == MPA_RTR_WRITE) {
		frame_empty_write(qp);
		qp->mpa.rtr = 0;
	}
	iw_transmit(qp);
}
