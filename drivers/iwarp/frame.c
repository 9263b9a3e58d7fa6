/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file builds MPA frames (FPDUs, RFC 5044 section 4.1), and writes them to the socket in
 * batches.
 */

#include <sys/socket.h>

#include "iwarp.h"

#define BATCH_BYTES (256u << 10)
/*
 * A payload buffer up to this size is copied into the QP's transmit buffer. A longer payload is
 * cheaper to send in place, through an iovec of its own.
 */
#define MAX_COPIED 512u
/*
 * The extra space that the transmit buffer must have free when a frame is added, on top of the
 * frame's ULPDU. The space is for the MPA length, padding and CRC, and for two short messages that
 * may follow the frame: Immediate Data and Terminate.
 */
#define TX_SLACK_BYTES 256u
/* Another frame is added to the pending sendmsg() batch only if this many iovecs are free. */
#define RESERVED_IOVS (2 * IW_MAX_SGE + 2)

static uint8_t *
append(struct iw_tx *tx, const void *bytes, size_t size)
{
	uint8_t *at = memcpy(tx->buffer + tx->used, bytes, size);

	if (tx->count == tx->first || tx->keys[tx->count - 1] != 0) {
		tx->keys[tx->count] = 0;
		tx->iov[tx->count++] = (struct iovec){at, 0};
	}
	tx->iov[tx->count - 1].iov_len += size;
	tx->used += size;
	return at;
}

bool
iw_frames_have_room(const struct iw_tx *tx)
{
	RTE_BUILD_BUG_ON(IW_MAX_SGE * MAX_COPIED + TX_SLACK_BYTES > MPA_MAX_ULPDU);
	return tx->count + RESERVED_IOVS <= IW_TX_IOVS &&
	       tx->used + MPA_MAX_ULPDU + TX_SLACK_BYTES <= IW_TX_BUFFER && tx->bytes < BATCH_BYTES;
}

void
iw_frame(struct iw_qp *qp, struct iw_header header, const struct iw_spans *payload, uint32_t length,
	 bool copy)
{
	uint32_t size = iw_header_size(header.ddp), ulpdu = size - MPA_LENGTH_SIZE + length;
	uint32_t crc = MPA_CRC_START, zero = 0;
	struct iw_tx *tx = &qp->tx;
	const uint8_t *crc_start;

	header.length = htobe16(ulpdu);
	crc_start = append(tx, &header, size);
	for (uint32_t i = 0; i < payload->count; i++) {
		const struct iovec *piece = &payload->iov[i];

		if (copy || piece->iov_len <= MAX_COPIED) {
			append(tx, piece->iov_base, piece->iov_len);
			continue;
		}
		if (qp->mpa.crc)
			crc = mpa_crc_add(
				mpa_crc_add(crc, crc_start, tx->buffer + tx->used - crc_start),
				piece->iov_base, piece->iov_len);
		crc_start = tx->buffer + tx->used;
		tx->keys[tx->count] = payload->keys[i];
		tx->iov[tx->count++] = *piece;
	}
	append(tx, &zero, mpa_padding(ulpdu));
	crc = qp->mpa.crc
		      ? mpa_crc_end(mpa_crc_add(crc, crc_start, tx->buffer + tx->used - crc_start))
		      : 0;
	append(tx, &crc, MPA_CRC_SIZE);
	tx->bytes += ulpdu;
	qp->counters[IW_TX_PACKETS]++;
}

void
iw_frame_control(struct iw_qp *qp, enum rdmap_opcode opcode, enum ddp_queue queue, const void *body,
		 uint32_t size)
{
	struct iw_header header = iw_untagged(opcode, queue, qp->tx.msn[queue]++, 0);
	struct iw_spans payload;

	payload.count = 1;
	payload.iov[0] = (struct iovec){(void *)body, size};
	header.ddp |= DDP_LAST;
	iw_frame(qp, header, &payload, size, true);
}

int
iw_frames_send(struct iw_qp *qp)
{
	struct iw_tx *tx = &qp->tx;
	struct iovec *piece = &tx->iov[tx->first];
	struct msghdr message = {.msg_iov = piece, .msg_iovlen = tx->count - tx->first};
	ssize_t sent = message.msg_iovlen == 1 ? iw_send(qp->fd, piece->iov_base, piece->iov_len)
					       : iw_sendmsg(qp->fd, &message);

	if (sent < 0)
		return errno == EAGAIN || errno == EINTR || errno == ENOBUFS || errno == ENOMEM
			       ? 0
			       : -1;
	qp->counters[IW_TX_BYTES] += sent;
	for (; tx->first < tx->count && (size_t)sent >= piece->iov_len; tx->first++)
		sent -= (ssize_t)piece++->iov_len;
	if (tx->first == tx->count) {
		tx->first = tx->count = tx->used = tx->bytes = 0;
		return 1;
	}
	piece->iov_base = (uint8_t *)piece->iov_base + sent;
	piece->iov_len -= sent;
	return 0;
}
