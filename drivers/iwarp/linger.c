/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Closing gently. A socket that is closed with input unread is reset, and drops its output. */

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "conn.h"

#define EXIT_WAIT_US 200

struct iw_linger {
	SLIST_ENTRY(iw_linger) link;
	int fd;
	bool is_shut;
	uint64_t moved_at; /* when the peer last took some of our bytes */
	size_t undelivered; /* at that time */
	size_t sent;
	size_t size;
	uint8_t bytes[];
};

/* The QP's timer has stopped, so the kernel's own limits apply to what is left in the socket. */
void
iw_close_stream(int fd)
{
	iw_socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
	close(fd);
}

/**
 * @param hurry Do not wait for the peer to close, once it has all that we sent.
 * @return Whether the socket can be closed now.
 */
static bool
work(const struct iw_dev *dev, struct iw_linger *linger, bool hurry)
{
	ssize_t got = send(linger->fd, linger->bytes + linger->sent, linger->size - linger->sent,
			   MSG_NOSIGNAL);
	uint64_t now = rdev_now_ms();
	int unacknowledged = 0;
	size_t undelivered;

	linger->sent += RTE_MAX(got, 0);
	if (linger->sent == linger->size && !linger->is_shut)
		linger->is_shut = shutdown(linger->fd, SHUT_WR) == 0;
	got = recv(linger->fd, NULL, INT32_MAX, MSG_TRUNC);
	if (got == 0 || (got < 0 && errno != EAGAIN))
		return true;
	ioctl(linger->fd, SIOCOUTQ, &unacknowledged);
	undelivered = linger->size - linger->sent + (size_t)unacknowledged;
	if (undelivered < linger->undelivered) {
		linger->undelivered = undelivered;
		linger->moved_at = now;
	}
	/* The FIN counts as one, and its acknowledgement may be delayed. */
	if (hurry && linger->is_shut && undelivered <= 1)
		return true;
	return now > linger->moved_at + dev->timeout_ms;
}

void
iw_linger(struct iw_dev *dev, int fd, const struct iovec *last, uint32_t count)
{
	struct iw_linger *linger;
	size_t size = 0;

	for (uint32_t i = 0; i < count; i++)
		size += last[i].iov_len;
	linger = malloc(sizeof(*linger) + size);
	if (linger != NULL) {
		*linger = (struct iw_linger){.fd = fd, .undelivered = SIZE_MAX};
		for (uint32_t i = 0; i < count; linger->size += last[i++].iov_len)
			memcpy(linger->bytes + linger->size, last[i].iov_base, last[i].iov_len);
	}
	if (linger == NULL || work(dev, linger, false)) {
		iw_close_stream(fd);
		free(linger);
		return;
	}
	yield_lock(&dev->linger_lock);
	SLIST_INSERT_HEAD(&dev->lingering, linger, link);
	yield_unlock(&dev->linger_lock);
}

void
iw_linger_work(struct iw_dev *dev, bool hurry)
{
	yield_lock(&dev->linger_lock);
	for (struct iw_linger **at = &SLIST_FIRST(&dev->lingering), *linger;
	     (linger = *at) != NULL;) {
		if (!work(dev, linger, hurry)) {
			at = &SLIST_NEXT(linger, link);
			continue;
		}
		*at = SLIST_NEXT(linger, link);
		iw_close_stream(linger->fd);
		free(linger);
	}
	yield_unlock(&dev->linger_lock);
}

bool
iw_is_lingering(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	bool lingers;

	iw_linger_work(dev, true);
	yield_lock(&dev->linger_lock);
	lingers = !SLIST_EMPTY(&dev->lingering);
	yield_unlock(&dev->linger_lock);
	return lingers;
}

static int
unsent_bytes(struct iw_qp *qp)
{
	int bytes = 0;

	yield_lock(&qp->lock);
	if (iw_state(qp) == RDMADEV_QP_STATE_READY)
		ioctl(qp->fd, SIOCOUTQNSD, &bytes);
	yield_unlock(&qp->lock);
	return bytes;
}

/* The kernel will close the socket abruptly, so let it send first what it has taken from us. */
void
iw_linger_at_exit(struct rdev_conn *base)
{
	struct iw_conn *conn = (struct iw_conn *)base;
	uint64_t deadline = rdev_now_ms() + conn->dev->timeout_ms;

	while (conn->qp != NULL && unsent_bytes(conn->qp) > 0 && rdev_now_ms() < deadline)
		usleep(EXIT_WAIT_US);
}
