/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file reads the TCP stream and splits it into MPA frames (FPDUs). A small frame has its CRC
 * checked before its payload is copied. A large frame's payload is read directly into its
 * destination, except for the last 8 bytes. The application may be polling those bytes, so they are
 * written only after the CRC check.
 */

#include <sys/socket.h>

#include "iwarp.h"

#define HELD_BACK 8u
#define READS_PER_CALL 8
/*
 * The minimum number of bytes to request from the socket. The size is chosen for 64 KiB messages,
 * which need one full frame and then one short frame. A single recv() of this size fetches the
 * whole short frame and the header of the next frame.
 */
#define MIN_READ 1024u

/**
 * Advance by @p size bytes through the destination buffers of an incoming segment.
 * @param from The bytes to copy into those buffers. NULL means that a socket read has already put
 *   the bytes there.
 * @param crc A running CRC to update with the bytes, or NULL. It is used only if @p from is NULL.
 */
static void
advance(struct iw_segment *segment, const uint8_t *from, size_t size, uint32_t *crc)
{
	segment->left -= size;
	while (size > 0) {
		struct iovec *span = &segment->spans.iov[segment->span];
		size_t step = RTE_MIN(size, span->iov_len);

		if (from != NULL) {
			memcpy(span->iov_base, from, step);
			from += step;
		} else if (crc != NULL) {
			*crc = mpa_crc_add(*crc, span->iov_base, step);
		}
		span->iov_base = (uint8_t *)span->iov_base + step;
		span->iov_len -= step;
		segment->span += span->iov_len == 0;
		size -= step;
	}
}

void
iw_place_rest(struct iw_segment *segment, const uint8_t *from)
{
	uint32_t size = segment->left, early = size - RTE_MIN(size, HELD_BACK);

	advance(segment, from, early, NULL);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	advance(segment, from + early, size - early, NULL);
}

static void
end_frame(struct iw_qp *qp, const uint8_t *rest)
{
	iw_place_rest(&qp->rx.segment, rest);
	if (unlikely(qp->deferred.arriving != NULL))
		iw_defer_end(qp);
	else
		iw_segment_end(qp, &qp->rx.segment);
}

static bool
check_crc(struct iw_qp *qp, uint32_t crc, const uint8_t *bytes, uint32_t size)
{
	if (!qp->mpa.crc)
		return true;
	crc = mpa_crc_end(mpa_crc_add(crc, bytes, size));
	if (memcmp(&crc, bytes + size, MPA_CRC_SIZE) == 0)
		return true;
	qp->counters[IW_RX_BAD_CRC]++;
	iw_terminate(qp, MPA_BAD_CRC, NULL, NULL);
	return false;
}

/**
 * Process the header of an incoming frame. Return true if the caller must then copy the frame's
 * payload to its destination.
 */
static bool
start_frame(struct iw_qp *qp, const uint8_t *frame, uint32_t ulpdu)
{
	uint32_t size = iw_header_size(frame[offsetof(struct iw_header, ddp)]);
	struct iw_segment *segment = &qp->rx.segment;
	enum iw_segment_result result;

	qp->counters[IW_RX_PACKETS]++;
	if (MPA_LENGTH_SIZE + ulpdu < size) {
		iw_terminate(qp, RDMAP_STREAM_CATASTROPHIC, NULL, NULL);
		return false;
	}
	/*
	 * Always copy as many bytes as an untagged header has. A tagged header is 4 bytes shorter,
	 * but the copy stays within the frame, because at least a 4-byte CRC follows the header.
	 */
	memcpy(&segment->header, frame, sizeof(segment->header));
	segment->left = segment->payload = MPA_LENGTH_SIZE + ulpdu - size;
	segment->span = 0;
	if (unlikely(!STAILQ_EMPTY(&qp->deferred.frames)) && iw_segment_is_request(segment))
		return iw_defer_start(qp, segment);
	result = iw_segment_start(qp, segment, frame + size);
	if (unlikely(result == IW_NEEDS_RECV))
		return iw_defer_start(qp, segment);
	return result == IW_PLACE_PAYLOAD;
}

/*
 * Process the frame at the start of the input buffer. Return the number of bytes consumed, or 0 if
 * more input is needed.
 */
static uint32_t
parse_frame(struct iw_qp *qp, const uint8_t *frame, uint32_t available)
{
	uint32_t ulpdu = available >= MPA_LENGTH_SIZE ? (uint32_t)frame[0] << 8 | frame[1] : 0;
	uint32_t crc_covered = MPA_LENGTH_SIZE + ulpdu + mpa_padding(ulpdu), size;

	if (available >= crc_covered + MPA_CRC_SIZE) {
		if (check_crc(qp, MPA_CRC_START, frame, crc_covered) &&
		    start_frame(qp, frame, ulpdu))
			end_frame(qp, frame + iw_header_size(qp->rx.segment.header.ddp));
		return crc_covered + MPA_CRC_SIZE;
	}
	if (crc_covered + MPA_CRC_SIZE < IW_LARGE_FRAME || available < sizeof(struct iw_header) ||
	    !start_frame(qp, frame, ulpdu))
		return 0;
	size = iw_header_size(qp->rx.segment.header.ddp);
	qp->rx.is_large = true;
	qp->rx.crc = mpa_crc_add(MPA_CRC_START, frame, size);
	return size;
}

/*
 * Process more input for a partly received large frame. Return the number of bytes consumed, or 0
 * if more input is needed.
 */
static uint32_t
continue_large(struct iw_qp *qp, const uint8_t *bytes, uint32_t available)
{
	struct iw_rx *rx = &qp->rx;
	uint32_t size = RTE_MIN(available, rx->segment.left - HELD_BACK),
		 tail = HELD_BACK + mpa_padding(be16toh(rx->segment.header.length));

	if (size > 0) {
		if (qp->mpa.crc)
			rx->crc = mpa_crc_add(rx->crc, bytes, size);
		advance(&rx->segment, bytes, size, NULL);
		return size;
	}
	if (available < tail + MPA_CRC_SIZE)
		return 0;
	rx->is_large = false;
	if (check_crc(qp, rx->crc, bytes, tail))
		end_frame(qp, bytes);
	return tail + MPA_CRC_SIZE;
}

/** Process the frames in the QP's input buffer. Return whether any of them was a large frame. */
static bool
parse(struct iw_qp *qp)
{
	struct iw_rx *rx = &qp->rx;
	bool large = false;
	uint32_t used = 1;

	while (rx->start < rx->end && used > 0 && iw_state(qp) == RDMADEV_QP_STATE_READY) {
		used = (rx->is_large ? continue_large : parse_frame)(qp, rx->buffer + rx->start,
								     rx->end - rx->start);
		large |= rx->segment.payload >= IW_LARGE_FRAME;
		rx->start += used;
	}
	rx->end -= rx->start;
	if (rx->end > 0)
		memmove(rx->buffer, rx->buffer + rx->start, rx->end);
	rx->start = 0;
	return large;
}

static ssize_t
read_socket(struct iw_qp *qp, size_t direct)
{
	struct iw_rx *rx = &qp->rx;
	struct iovec iov[IW_MAX_SGE + 1];
	size_t count = 0;

	if (direct == 0)
		return iw_recv(qp->fd, rx->buffer + rx->end, rx->read_size, 0);
	for (; direct > 0; direct -= iov[count++].iov_len) {
		iov[count] = rx->segment.spans.iov[rx->segment.span + count];
		iov[count].iov_len = RTE_MIN(iov[count].iov_len, direct);
	}
	iov[count++] = (struct iovec){rx->buffer + rx->end, rx->read_size};
	return iw_recvmsg(qp->fd, &(struct msghdr){.msg_iov = iov, .msg_iovlen = count});
}

bool
iw_receive(struct iw_qp *qp)
{
	struct iw_rx *rx = &qp->rx;
	int reads = 0;

	if (unlikely(qp->is_detached))
		return false;
	for (bool filled = true; filled && reads < READS_PER_CALL &&
				 iw_state(qp) == RDMADEV_QP_STATE_READY && iw_may_read_socket(qp);
	     reads++) {
		size_t direct = rx->is_large ? rx->segment.left - HELD_BACK : 0;
		ssize_t got = read_socket(qp, direct);

		if (got < 0 && iw_is_timeout(errno))
			iw_qp_fail(qp, RDMADEV_STATUS_RETRY_EXCEEDED, ETIMEDOUT, NULL, false);
		else if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
			iw_defer_peer_closed(qp);
		if (got <= 0)
			break;
		filled = (size_t)got == direct + rx->read_size;
		iw_qp_activate(qp);
		qp->counters[IW_RX_BYTES] += got;
		direct = RTE_MIN(direct, (size_t)got);
		advance(&rx->segment, NULL, direct, qp->mpa.crc ? &rx->crc : NULL);
		rx->end += got - direct;
		/*
		 * Choose how much to read into the input buffer next. Long reads save system calls
		 * on small frames. For large frames, keep the read short, so that the payload goes
		 * directly to its destination without an extra copy.
		 */
		if (parse(qp) || direct > 0)
			rx->read_size = MIN_READ;
		else if (filled)
			rx->read_size = RTE_MIN(2 * rx->read_size, IW_RX_MAX_READ);
	}
	return reads > 0;
}
