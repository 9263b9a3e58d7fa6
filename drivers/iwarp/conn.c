/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file holds the parts of the MPA handshake that the initiator and the responder share:
 * reading and writing MPA's start-up frames, timeouts, and clean-up.
 */

#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "conn.h"
#include "private_fd.h"

int
iw_conn_watch(struct iw_conn *conn, int fd, enum iw_stage stage)
{
	struct epoll_event event = {stage == IW_CONNECTING ? EPOLLOUT : EPOLLIN,
				    {.ptr = &conn->watched}};
	int ret;

	if (epoll_ctl(conn->dev->handshake_fd, EPOLL_CTL_ADD, fd, &event) < 0) {
		ret = rdev_system_error("watch the socket");
		private_fd_close(fd);
		return ret;
	}
	conn->watched = IW_WATCHED_CONN;
	conn->fd = fd;
	conn->stage = stage;
	return 0;
}

int
iw_conn_unwatch(struct iw_conn *conn)
{
	int fd = conn->fd;

	epoll_ctl(conn->dev->handshake_fd, EPOLL_CTL_DEL, fd, NULL);
	conn->fd = -1;
	return fd;
}

static int
parse_private_data(struct iw_conn *conn)
{
	size_t length = be16toh(conn->frame.length), skipped;

	conn->is_enhanced = conn->frame.revision >= 2 && (conn->frame.flags & MPA_ENHANCED) != 0;
	skipped = conn->is_enhanced ? sizeof(conn->enhanced_word) : 0;
	if (conn->frame.revision == 0 || length < skipped ||
	    length - skipped > sizeof(conn->base.info.data))
		return -EPROTO;
	memcpy(&conn->enhanced_word, conn->frame.data, sizeof(conn->enhanced_word));
	conn->enhanced_word = conn->is_enhanced ? be32toh(conn->enhanced_word)
						: MPA_DEPTH_MASK << MPA_IRD_SHIFT | MPA_DEPTH_MASK;
	rdev_conn_set_data(&conn->base, conn->frame.data + skipped, length - skipped);
	return 1;
}

/*
 * This function never reads past the end of the MPA frame, because the following bytes are FPDUs
 * for the QP.
 */
int
iw_mpa_read(struct iw_conn *conn, const char *key)
{
	for (;;) {
		size_t size =
			MPA_HEADER_SIZE +
			(conn->bytes_read >= MPA_HEADER_SIZE ? be16toh(conn->frame.length) : 0);
		ssize_t got;

		if (size > sizeof(conn->frame) ||
		    memcmp(conn->frame.key, key,
			   RTE_MIN(conn->bytes_read, sizeof(conn->frame.key))) != 0)
			return -EPROTO;
		if (conn->bytes_read == size)
			return parse_private_data(conn);
		got = recv(conn->fd, (uint8_t *)&conn->frame + conn->bytes_read,
			   size - conn->bytes_read, 0);
		if (got <= 0)
			return got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -ECONNRESET;
		conn->bytes_read += got;
	}
}

/* The MPA frame is the first data written to the socket, so one send() has room for all of it. */
bool
iw_mpa_write(const struct iw_conn *conn, const char *key, uint8_t flags,
	     const uint32_t *enhanced_word, const void *data, size_t length)
{
	struct mpa_frame frame = {.flags = flags | (enhanced_word != NULL ? MPA_ENHANCED : 0),
				  .revision = conn->revision};
	size_t size = enhanced_word != NULL ? sizeof(*enhanced_word) : 0;

	memcpy(frame.key, key, sizeof(frame.key));
	if (enhanced_word != NULL)
		memcpy(frame.data, &(uint32_t){htobe32(*enhanced_word)}, size);
	if (length > 0)
		memcpy(frame.data + size, data, length);
	frame.length = htobe16(size + length);
	size += MPA_HEADER_SIZE + length;
	return send(conn->fd, &frame, size, MSG_NOSIGNAL) == (ssize_t)size;
}

int
iw_conn_attach(struct iw_conn *conn, const struct iw_mpa_params *mpa)
{
	struct iw_qp *qp = (struct iw_qp *)conn->base.qp;
	int fd = iw_conn_unwatch(conn), ret = iw_stream_start(qp, &conn->base, fd, mpa);

	rdev_timer_stop(&conn->dev->base, &conn->timer);
	if (ret < 0) {
		private_fd_close(fd);
		return ret;
	}
	iw_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	conn->qp = qp;
	return 0;
}

static void
close_conn(struct rdev_conn *base)
{
	struct iw_conn *conn = (struct iw_conn *)base;

	rdev_timer_stop(&conn->dev->base, &conn->timer);
	if (conn->qp != NULL) {
		yield_lock(&conn->qp->lock);
		if (conn->qp->conn == base)
			iw_qp_fail(conn->qp, RDMADEV_STATUS_FLUSHED, ENOTCONN, NULL, false);
		yield_unlock(&conn->qp->lock);
		conn->qp = NULL;
	} else if (conn->fd >= 0 && conn->stage >= IW_AWAITING_BACKLOG) {
		iw_reject(base, NULL, 0);
	} else if (conn->fd >= 0) {
		private_fd_close(iw_conn_unwatch(conn));
	}
}

static void
release(struct rdev_conn *base)
{
	struct iw_conn *conn = (struct iw_conn *)base;

	close_conn(base);
	if (conn->listener != NULL)
		iw_leave_listener(conn);
	free(conn);
}

void
iw_conn_fail(struct iw_conn *conn, int error, const char *why)
{
	struct rdmadev_listener *backlog = conn->base.listener;

	if (conn->listener != NULL) {
		release(&conn->base);
		return;
	}
	close_conn(&conn->base);
	rdev_conn_report(&conn->base, -error, why);
	if (backlog != NULL)
		iw_fill_backlog(backlog);
}

void
iw_conn_progress(struct iw_conn *conn)
{
	if (conn->stage == IW_CONNECTING)
		iw_send_request(conn);
	else if (conn->stage == IW_AWAITING_REPLY)
		iw_read_reply(conn);
	else if (conn->stage == IW_AWAITING_REQUEST)
		iw_read_request(conn);
	else /* Before our MPA Reply, any input means that the peer closed or broke the protocol. */
		iw_conn_fail(conn, ECONNABORTED, NULL);
}

static void
time_out(struct rdev_timer *timer, uint64_t now __rte_unused)
{
	struct iw_conn *conn = container_of(timer, struct iw_conn, timer);
	struct pollfd answer = {.fd = conn->fd, .events = POLLIN};

	/* If this process was suspended or busy, the peer may have answered in time. */
	if (conn->stage != IW_CONNECTING && poll(&answer, 1, 0) > 0) {
		iw_conn_set_timeout(conn, 1);
		return;
	}
	conn->dev->bad_handshakes += conn->listener != NULL;
	iw_conn_fail(conn, ETIMEDOUT, NULL);
}

void
iw_conn_set_timeout(struct iw_conn *conn, uint32_t timeout_ms)
{
	rdev_timer_start(&conn->dev->base, &conn->timer, rdev_now_ms() + timeout_ms + 1, time_out);
}

/*
 * This table omits the optional "finish" operation. Other drivers' QPs have no lock, so those
 * drivers use "finish" to make a QP ready on the thread that owns it. An iWARP QP has a lock, so
 * any thread can make it ready.
 */
const struct rdev_conn_ops iw_conn_ops = {
	.listen = iw_listen,
	.unlisten = iw_unlisten,
	.backlog_has_room = iw_fill_backlog,
	.connect = iw_connect,
	.accept = iw_accept,
	.reject = iw_reject,
	.close = close_conn,
	.release = release,
	.announce_exit = iw_linger_at_exit,
	.disconnecting = iw_is_lingering,
};
