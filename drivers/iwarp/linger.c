/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file closes sockets gracefully. If a socket is closed while it has unread input, Linux
 * resets the connection and discards the unsent output. A closing socket therefore lingers here,
 * and its input is discarded, until the peer closes or a timeout expires.
 */

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_log.h>

#include "conn.h"
#include "private_fd.h"

#define SOCKETS_PER_CALL 32
/* A closing socket's timeouts are checked this often in each timeout_ms, within limits. */
#define CHECKS_PER_TIMEOUT 4
#define MAX_CHECK_MS 1024u

struct iw_linger {
	TAILQ_ENTRY(iw_linger) link;
	uint64_t check_at; /* The time in ms of the next check of the timeouts. */
	int fd;
	bool is_shut;
	/* The time in ms at which the peer last acknowledged some of our bytes. */
	uint64_t progressed_at;
	/* The number of our bytes that the peer has yet to acknowledge, as of the last check. */
	size_t undelivered;
	/* The time in ms at which the peer last acknowledged or sent any bytes. */
	uint64_t heard_at;
	size_t sent;
	size_t size;
	uint8_t bytes[];
};

/*
 * Close a socket, after restoring the kernel's default TCP_USER_TIMEOUT. The driver's own value
 * suits a slow peer only while the driver keeps extending it. After the close the driver cannot do
 * that, although the kernel may still be sending data.
 */
void
iw_close_stream(int fd)
{
	iw_socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
	private_fd_close(fd);
}

/*
 * Return the number of data bytes that the peer has not acknowledged. The count excludes the FIN,
 * which TCP counts as one byte, and whose acknowledgement may be delayed.
 */
static size_t
undelivered_data(const struct iw_linger *linger)
{
	return linger->undelivered - (linger->is_shut && linger->undelivered > 0);
}

static void
report_loss(struct iw_dev *dev, size_t bytes)
{
	if (bytes == 0)
		return;
	__atomic_fetch_add(&dev->undelivered, bytes, __ATOMIC_RELAXED);
	RDEV_LOG(WARNING,
		 "iwarp: gave up on a peer that did not take a connection's last %zu bytes", bytes);
}

/*
 * Return whether a closing socket has waited too long for its peer. A silent peer gets timeout_ms.
 * A peer that keeps sending data is alive, so it gets IW_STALL_TIMEOUTS times as long to
 * acknowledge our data. A slow reader needs that time, because TCP reopens its receive window only
 * in large steps.
 */
static bool
has_timed_out(const struct iw_dev *dev, const struct iw_linger *linger, uint64_t now)
{
	uint64_t timeouts = undelivered_data(linger) > 0 ? IW_STALL_TIMEOUTS : 1;

	return now > linger->heard_at + dev->timeout_ms ||
	       now > linger->progressed_at + timeouts * dev->timeout_ms;
}

/**
 * Send a closing socket's remaining bytes, discard its input, and check its timeouts.
 * @param skip_peer_close If true, finish as soon as the peer has acknowledged all our data, without
 *   waiting for the peer's FIN.
 * @return Whether the socket can be closed now.
 */
static bool
progress_socket(struct iw_dev *dev, struct iw_linger *linger, bool skip_peer_close)
{
	ssize_t got =
		iw_send(linger->fd, linger->bytes + linger->sent, linger->size - linger->sent);
	uint64_t now = rdev_now_ms();
	int unacknowledged = 0;
	size_t undelivered;
	bool tcp_gave_up;

	linger->sent += RTE_MAX(got, 0);
	if (linger->sent == linger->size && !linger->is_shut)
		linger->is_shut = shutdown(linger->fd, SHUT_WR) == 0;
	got = iw_recv(linger->fd, NULL, INT32_MAX, MSG_TRUNC);
	if (got == 0 || (got < 0 && errno != EAGAIN && !iw_is_timeout(errno)))
		return true;
	tcp_gave_up = got < 0 && errno != EAGAIN;
	if (got > 0)
		linger->heard_at = now;
	ioctl(linger->fd, SIOCOUTQ, &unacknowledged);
	undelivered = linger->size - linger->sent + (size_t)unacknowledged;
	if (undelivered < linger->undelivered) {
		linger->undelivered = undelivered;
		linger->progressed_at = linger->heard_at = now;
	}
	if (skip_peer_close && linger->is_shut && undelivered_data(linger) == 0)
		return true;
	if (!tcp_gave_up && !has_timed_out(dev, linger, now))
		return false;
	report_loss(dev, undelivered_data(linger));
	return true;
}

static struct iw_linger *
create_linger(int fd, const struct iovec *last, uint32_t count)
{
	struct iw_linger *linger;
	size_t size = 0;

	for (uint32_t i = 0; i < count; i++)
		size += last[i].iov_len;
	linger = malloc(sizeof(*linger) + size);
	if (linger == NULL)
		return NULL;
	*linger = (struct iw_linger){.fd = fd, .undelivered = SIZE_MAX};
	for (uint32_t i = 0; i < count; linger->size += last[i++].iov_len)
		memcpy(linger->bytes + linger->size, last[i].iov_base, last[i].iov_len);
	return linger;
}

/* If the socket cannot be watched, the checks of its timeouts still serve it. */
static void
watch(struct iw_dev *dev, struct iw_linger *linger, int operation)
{
	const uint32_t events = linger->sent < linger->size ? EPOLLIN | EPOLLOUT : EPOLLIN;

	epoll_ctl(dev->linger_fd, operation, linger->fd,
		  &(struct epoll_event){events, {.ptr = linger}});
}

/* The caller holds the linger_lock. */
static void
append(struct iw_dev *dev, struct iw_linger *linger, uint64_t now)
{
	const uint32_t period = RTE_MAX(dev->timeout_ms / CHECKS_PER_TIMEOUT, IW_CHECK_MS);

	linger->check_at = iw_next_multiple(now, RTE_MIN(period, MAX_CHECK_MS));
	TAILQ_INSERT_TAIL(&dev->lingering, linger, link);
}

static void
add_linger(struct iw_dev *dev, struct iw_linger *linger)
{
	bool is_first;

	yield_lock(&dev->linger_lock);
	is_first = TAILQ_EMPTY(&dev->lingering);
	append(dev, linger, rdev_now_ms());
	watch(dev, linger, EPOLL_CTL_ADD);
	yield_unlock(&dev->linger_lock);
	if (is_first)
		rdev_control_wake(&dev->base);
}

void
iw_linger(struct iw_dev *dev, int fd, const struct iovec *last, uint32_t count)
{
	struct iw_linger *linger = create_linger(fd, last, count);

	if (linger == NULL || progress_socket(dev, linger, false)) {
		iw_close_stream(fd);
		free(linger);
		return;
	}
	add_linger(dev, linger);
}

/** Serve a listed socket, under the linger_lock. Close and free it if it has finished. */
static void
serve(struct iw_dev *dev, struct iw_linger *linger, bool skip_peer_close)
{
	const bool had_output = linger->sent < linger->size;

	if (!progress_socket(dev, linger, skip_peer_close)) {
		if (had_output && linger->sent == linger->size)
			watch(dev, linger, EPOLL_CTL_MOD);
		return;
	}
	TAILQ_REMOVE(&dev->lingering, linger, link);
	watch(dev, linger, EPOLL_CTL_DEL);
	iw_close_stream(linger->fd);
	free(linger);
}

void
iw_linger_serve(struct iw_dev *dev)
{
	struct epoll_event ready[SOCKETS_PER_CALL];
	int count;

	yield_lock(&dev->linger_lock);
	count = iw_epoll_ready(dev->linger_fd, ready, SOCKETS_PER_CALL);
	for (int i = 0; i < count; i++)
		serve(dev, ready[i].data.ptr, false);
	yield_unlock(&dev->linger_lock);
}

uint64_t
iw_linger_check(struct iw_dev *dev, uint64_t now)
{
	uint64_t due;

	yield_lock(&dev->linger_lock);
	for (int checks = 0;; checks++) {
		struct iw_linger *linger = TAILQ_FIRST(&dev->lingering);

		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): freed entries are unlisted. */
		due = linger != NULL ? linger->check_at : RDEV_NEVER;
		if (linger == NULL || due > now || checks == SOCKETS_PER_CALL)
			break;
		TAILQ_REMOVE(&dev->lingering, linger, link);
		append(dev, linger, now);
		serve(dev, linger, false);
	}
	yield_unlock(&dev->linger_lock);
	return due;
}

uint32_t
iw_is_lingering(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	struct iw_linger *linger, *next;
	bool lingers;

	yield_lock(&dev->linger_lock);
	for (linger = TAILQ_FIRST(&dev->lingering); linger != NULL; linger = next) {
		next = TAILQ_NEXT(linger, link);
		serve(dev, linger, true);
	}
	lingers = !TAILQ_EMPTY(&dev->lingering);
	yield_unlock(&dev->linger_lock);
	return lingers;
}

/*
 * At process exit, queue a connection's socket for a graceful close, because the kernel would close
 * it abruptly. Do not call shutdown() yet: the peer may be another QP of this process, and would
 * fail. The sockets are shut down later, once they have all been detached from their QPs.
 */
void
iw_linger_at_exit(struct rdev_conn *base)
{
	struct iw_conn *conn = (struct iw_conn *)base;
	struct iw_linger *linger;
	int fd = -1;

	if (conn->qp == NULL)
		return;
	yield_lock(&conn->qp->lock);
	if (conn->qp->conn == base)
		fd = iw_stream_detach(conn->qp);
	yield_unlock(&conn->qp->lock);
	linger = fd >= 0 ? create_linger(fd, NULL, 0) : NULL;
	if (linger != NULL)
		add_linger(conn->dev, linger);
}
