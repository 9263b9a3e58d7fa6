/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file checks each incoming DDP segment (RFC 5041 section 7.1, RFC 5040 section 7.2), and
 * finds the memory that receives its payload.
 */

#include "iwarp.h"

/**
 * This table gives two facts for each RDMAP opcode. "queue" is the opcode's DDP queue number; a
 * tagged message uses no queue, and has the placeholder DDP_QUEUES. "size" is the size of the
 * message's body, or 0 if the size varies.
 */
static const struct kind {
	enum ddp_queue queue;
	uint8_t size;
} kinds[] = {
	[RDMAP_WRITE] = {DDP_QUEUES, 0},
	[RDMAP_READ_REQUEST] = {DDP_REQUESTS, sizeof(struct rdmap_read)},
	[RDMAP_READ_RESPONSE] = {DDP_QUEUES, 0},
	[RDMAP_SEND] = {DDP_SENDS, 0},
	[RDMAP_SEND_INVALIDATE] = {DDP_SENDS, 0},
	[RDMAP_SEND_SOLICITED] = {DDP_SENDS, 0},
	[RDMAP_SEND_SOLICITED_INVALIDATE] = {DDP_SENDS, 0},
	[RDMAP_TERMINATE] = {DDP_TERMINATES, 0},
	[RDMAP_IMMEDIATE] = {DDP_SENDS, sizeof(struct rdmap_immediate)},
	[RDMAP_IMMEDIATE_SOLICITED] = {DDP_SENDS, sizeof(struct rdmap_immediate)},
	[RDMAP_ATOMIC_REQUEST] = {DDP_REQUESTS, sizeof(struct rdmap_atomic)},
	[RDMAP_ATOMIC_RESPONSE] = {DDP_ATOMIC_RESPONSES, sizeof(struct rdmap_atomic_response)},
};

static enum rdmap_opcode
opcode_of(const struct iw_segment *segment)
{
	return segment->header.rdmap & RDMAP_OPCODE_MASK;
}

static bool
is_last(const struct iw_segment *segment)
{
	return (segment->header.ddp & DDP_LAST) != 0;
}

static enum iw_error
check_header(const struct iw_qp *qp, const struct iw_segment *segment)
{
	const struct iw_rx *rx = &qp->rx;
	bool tagged = (segment->header.ddp & DDP_TAGGED) != 0,
	     extended = iw_dev_of(&qp->base.obj)->extensions;
	uint32_t queue = tagged ? DDP_QUEUES : be32toh(segment->header.queue);
	enum rdmap_opcode opcode = opcode_of(segment);

	if ((segment->header.ddp & DDP_VERSION_MASK) != DDP_VERSION)
		return tagged ? DDP_BAD_TAGGED_VERSION : DDP_BAD_UNTAGGED_VERSION;
	if (!tagged && queue > (extended ? DDP_ATOMIC_RESPONSES : DDP_TERMINATES))
		return DDP_BAD_QUEUE;
	if ((segment->header.rdmap & RDMAP_VERSION_MASK) != RDMAP_VERSION)
		return RDMAP_BAD_VERSION;
	if (opcode > (extended ? RDMAP_ATOMIC_RESPONSE : RDMAP_TERMINATE) ||
	    kinds[opcode].queue != queue)
		return RDMAP_UNEXPECTED_OPCODE;
	/*
	 * Accept a Terminate with any sequence number, because we must not answer a Terminate with
	 * another.
	 */
	if (tagged || opcode == RDMAP_TERMINATE)
		return IW_NO_ERROR;
	if (be32toh(segment->header.msn) != rx->msn[queue])
		return DDP_BAD_MSN;
	if (be32toh(segment->header.offset) != (queue == DDP_SENDS ? rx->send_offset : 0))
		return DDP_BAD_OFFSET;
	if (kinds[opcode].size == 0)
		return IW_NO_ERROR;
	if (segment->payload > kinds[opcode].size)
		return DDP_TOO_LONG;
	return segment->payload == kinds[opcode].size && is_last(segment) &&
			       segment->header.offset == 0
		       ? IW_NO_ERROR
		       : RDMAP_STREAM_CATASTROPHIC;
}

/*
 * Find the destination of an incoming RDMA write. DDP is the layer that checks a write's STag and
 * address range, so those errors are converted from RDMAP codes to DDP codes. A missing access
 * right stays an RDMAP error, because DDP has no code for it.
 */
static enum iw_error
start_write(struct iw_qp *qp, struct iw_segment *segment)
{
	struct rdmadev_sge target = {be64toh(segment->header.tagged_offset), segment->payload,
				     be32toh(segment->header.stag)};
	enum iw_error error =
		iw_resolve(qp, qp->base.conf.pd, &target, 1, RDMADEV_ACCESS_REMOTE_WRITE, 0,
			   segment->payload, &segment->spans);

	if (segment->payload > 0 && (qp->base.conf.access & RDMADEV_ACCESS_REMOTE_WRITE) == 0)
		return RDMAP_UNEXPECTED_OPCODE;
	switch (error) {
	case RDMAP_INVALID_STAG:
		return DDP_INVALID_STAG;
	case RDMAP_BOUNDS:
		return DDP_BOUNDS;
	case RDMAP_FOREIGN_STAG:
		return DDP_FOREIGN_STAG;
	case RDMAP_WRAP:
		return DDP_WRAP;
	default:
		return error;
	}
}

static enum iw_error
start_send(struct iw_qp *qp, struct iw_segment *segment)
{
	const struct rdmadev_pd *pd =
		iw_srq_of(qp) != NULL ? iw_srq_of(qp)->base.conf.pd : qp->base.conf.pd;
	struct iw_rx *rx = &qp->rx;
	uint64_t room = 0;

	for (uint16_t i = 0; i < rx->recv->nb_sge; i++)
		room += rx->recv->sge[i].length;
	if ((uint64_t)rx->send_offset + segment->payload > RTE_MIN(room, (uint64_t)UINT32_MAX)) {
		rx->error_cause = RDMADEV_STATUS_LOCAL_LENGTH;
		return DDP_TOO_LONG;
	}
	if (iw_resolve(qp, pd, rx->recv->sge, rx->recv->nb_sge, RDMADEV_ACCESS_LOCAL_WRITE,
		       rx->send_offset, segment->payload, &segment->spans) == IW_NO_ERROR)
		return IW_NO_ERROR;
	rx->error_cause = RDMADEV_STATUS_LOCAL_PROTECTION;
	return DDP_LOCAL_CATASTROPHIC;
}

/**
 * Return the send queue entry of our oldest outstanding read or atomic. That request may be the
 * handshake's ready-to-receive (RTR) message, a zero-length read with no send queue entry. In that
 * case, return a dummy entry, which is built in @p rtr_read.
 */
static struct iw_send *
oldest_read(const struct iw_qp *qp, struct iw_send *rtr_read)
{
	*rtr_read = (struct iw_send){.request.op = RDMADEV_OP_READ};
	return qp->mpa.rtr == MPA_RTR_READ
		       ? rtr_read
		       : iw_send_at(qp, qp->reads_out[qp->orq.tail & qp->orq.mask]);
}

static bool
awaits_first_part(const struct iw_send *read)
{
	return read->first_part > 0 && !read->is_first_part_answered;
}

/**
 * Check a response against our oldest outstanding read or atomic, and find the destination of its
 * payload.
 * @param request_id The STag of a Read Response, or the identifier in an Atomic Response.
 */
static enum iw_error
start_response(struct iw_qp *qp, struct iw_segment *segment, bool atomic, uint32_t request_id,
	       uint64_t offset, uint32_t size)
{
	struct iw_rx *rx = &qp->rx;
	const struct iw_send *send;
	struct iw_send rtr_read;
	enum iw_error error;
	uint32_t left;

	if (iw_read_count(&qp->orq) == 0)
		return RDMAP_UNEXPECTED_OPCODE;
	send = oldest_read(qp, &rtr_read);
	left = (awaits_first_part(send) ? send->first_part : send->length) - rx->response_offset;
	if (atomic != (send->request.op != RDMADEV_OP_READ))
		error = RDMAP_UNEXPECTED_OPCODE;
	else if (size > 0 && request_id != qp->tx.msn[DDP_REQUESTS] - iw_read_count(&qp->orq))
		error = atomic ? RDMAP_STREAM_CATASTROPHIC : DDP_INVALID_STAG;
	else if ((size > 0 && offset != rx->response_offset) || size > left ||
		 (is_last(segment) && size != left))
		error = DDP_BOUNDS;
	else if (iw_resolve(qp, qp->base.conf.pd, send->request.sge, send->request.nb_sge,
			    RDMADEV_ACCESS_LOCAL_WRITE, rx->response_offset, size,
			    &segment->spans) != IW_NO_ERROR)
		error = DDP_LOCAL_CATASTROPHIC;
	else
		return IW_NO_ERROR;
	if (send != &rtr_read) {
		qp->sq.error_request = qp->reads_out[qp->orq.tail & qp->orq.mask];
		qp->sq.error_cause = error == DDP_LOCAL_CATASTROPHIC
					     ? RDMADEV_STATUS_LOCAL_PROTECTION
					     : RDMADEV_STATUS_BAD_RESPONSE;
	}
	return error;
}

static void
end_response(struct iw_qp *qp)
{
	struct iw_send rtr_read, *send = oldest_read(qp, &rtr_read);

	qp->mpa.rtr = 0;
	qp->orq.tail++;
	if (awaits_first_part(send)) {
		send->is_first_part_answered = true;
		return;
	}
	send->answered = true;
	qp->rx.response_offset = 0;
	iw_complete_requests(qp);
}

static enum iw_error
handle_atomic_response(struct iw_qp *qp, struct iw_segment *segment,
		       const struct rdmap_atomic_response *response)
{
	uint64_t original = be64toh(response->original);
	enum iw_error error =
		start_response(qp, segment, true, be32toh(response->id), 0, sizeof(original));

	if (error == IW_NO_ERROR) {
		memcpy(segment->spans.iov->iov_base, &original, sizeof(original));
		end_response(qp);
	}
	return error;
}

/*
 * Complete a receive for an Immediate Data message (RFC 7306 section 6). The completion reports the
 * length of the RDMA write that preceded the message.
 */
static void
handle_immediate(struct iw_qp *qp, const uint8_t *body)
{
	uint32_t value;

	memcpy(&value, body, sizeof(value));
	iw_complete_recv(qp, qp->rx.write_length, &value);
	qp->rx.write_length = 0;
}

static enum iw_error
handle_control(struct iw_qp *qp, struct iw_segment *segment, const uint8_t *body)
{
	enum rdmap_opcode opcode = opcode_of(segment);

	qp->rx.msn[kinds[opcode].queue]++;
	switch (opcode) {
	case RDMAP_READ_REQUEST:
		return iw_handle_read(qp, (const struct rdmap_read *)body);
	case RDMAP_ATOMIC_REQUEST:
		return iw_handle_atomic(qp, (const struct rdmap_atomic *)body);
	case RDMAP_ATOMIC_RESPONSE:
		return handle_atomic_response(qp, segment,
					      (const struct rdmap_atomic_response *)body);
	case RDMAP_IMMEDIATE:
	case RDMAP_IMMEDIATE_SOLICITED:
		handle_immediate(qp, body);
		return IW_NO_ERROR;
	case RDMAP_TERMINATE:
		/*
		 * If a Terminate is abnormally large, ignore its body. The driver handles a large
		 * frame as soon as the header arrives, so the body may not have been received yet.
		 */
		iw_handle_terminate(qp, body,
				    segment->payload < IW_LARGE_FRAME / 2 ? segment->payload : 0);
		return IW_NO_ERROR;
	default:
		return RDMAP_CANNOT_INVALIDATE;
	}
}

/**
 * Handle the initiator's first frame, after which our side (the responder) is allowed to send.
 * @return true if the frame is only the ready-to-receive message of RFC 6581, in the form of a
 *   zero-length send. That send must not consume a receive.
 */
static bool
handle_first_fpdu(struct iw_qp *qp, const struct iw_segment *segment)
{
	bool is_rtr = qp->mpa.rtr == MPA_RTR_SEND && opcode_of(segment) == RDMAP_SEND &&
		      segment->payload == 0 && is_last(segment);

	qp->mpa.awaits_first_fpdu = false;
	qp->mpa.rtr = 0;
	qp->rx.msn[DDP_SENDS] += is_rtr;
	return is_rtr;
}

static bool
needs_recv(enum rdmap_opcode opcode)
{
	return opcode == RDMAP_SEND || opcode == RDMAP_SEND_SOLICITED ||
	       opcode == RDMAP_IMMEDIATE || opcode == RDMAP_IMMEDIATE_SOLICITED;
}

bool
iw_segment_is_request(const struct iw_segment *segment)
{
	enum rdmap_opcode opcode = opcode_of(segment);

	return opcode != RDMAP_READ_RESPONSE && opcode != RDMAP_ATOMIC_RESPONSE &&
	       opcode != RDMAP_TERMINATE;
}

enum iw_segment_result
iw_segment_start(struct iw_qp *qp, struct iw_segment *segment, const uint8_t *body)
{
	enum rdmap_opcode opcode = opcode_of(segment);
	enum iw_error error = check_header(qp, segment);
	bool has_payload = true;

	if (error != IW_NO_ERROR) {
		iw_terminate(qp, error, &segment->header, NULL);
		return IW_FINISHED;
	}
	if (unlikely(qp->mpa.awaits_first_fpdu) && handle_first_fpdu(qp, segment))
		return IW_FINISHED;
	if (needs_recv(opcode) && unlikely(!iw_claim_recv(qp))) {
		if (iw_srq_of(qp) != NULL || qp->base.conf.recv_depth > 0)
			return IW_NEEDS_RECV;
		iw_fail_for_no_recv(qp, &segment->header,
				    "a message needs a receive, and our QP's recv_depth is 0");
		return IW_FINISHED;
	}
	if (opcode == RDMAP_SEND || opcode == RDMAP_SEND_SOLICITED) {
		error = start_send(qp, segment);
	} else if (opcode == RDMAP_WRITE) {
		error = start_write(qp, segment);
	} else if (opcode == RDMAP_READ_RESPONSE) {
		error = start_response(qp, segment, false, be32toh(segment->header.stag),
				       be64toh(segment->header.tagged_offset), segment->payload);
	} else {
		error = handle_control(qp, segment, body);
		has_payload = false;
	}
	if (error != IW_NO_ERROR)
		iw_terminate(qp, error, &segment->header,
			     opcode == RDMAP_READ_REQUEST ? body : NULL);
	return has_payload && error == IW_NO_ERROR ? IW_PLACE_PAYLOAD : IW_FINISHED;
}

void
iw_segment_end(struct iw_qp *qp, const struct iw_segment *segment)
{
	struct iw_rx *rx = &qp->rx;

	if (opcode_of(segment) == RDMAP_WRITE) {
		rx->write_length = segment->payload + (rx->write_has_ended ? 0 : rx->write_length);
		rx->write_has_ended = is_last(segment);
		qp->counters[IW_RX_WRITES] += is_last(segment) && rx->write_length > 0;
	} else if (opcode_of(segment) == RDMAP_READ_RESPONSE) {
		rx->response_offset += segment->payload;
		if (is_last(segment))
			end_response(qp);
	} else {
		rx->send_offset += segment->payload;
		if (!is_last(segment))
			return;
		iw_complete_recv(qp, rx->send_offset, NULL);
		rx->send_offset = 0;
		rx->msn[DDP_SENDS]++;
	}
}
