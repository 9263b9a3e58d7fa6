/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file lets a thread sleep until a CQ needs polling.
 *
 * The thread sleeps on the CQ's own sockets, so a message wakes it without a detour through the
 * control thread. A completion that another thread produces wakes it through rdev_cq_notify(). To
 * the control thread, a CQ with a sleeper is simply a CQ that is not being polled.
 */

#include <poll.h>

#include "iwarp.h"

/*
 * A sleeper returns after it has served its sockets this many times without a completion. A signal
 * interrupts only poll(), so under constant traffic the application might otherwise never notice
 * the signal.
 */
#define ROUNDS_PER_SLEEP 64

enum { WAKE_FD, EPOLL_SET, DIRECT_SOCKET, NB_FDS };

/** Set wants_notify, and return its previous value. */
static bool
swap_wants_notify(struct iw_cq *cq, bool wants_notify)
{
	bool before;

	yield_lock(&cq->producer_lock);
	before = cq->wants_notify;
	cq->wants_notify = wants_notify;
	yield_unlock(&cq->producer_lock);
	return before;
}

void
iw_cq_wake(struct iw_cq *cq)
{
	if (swap_wants_notify(cq, false))
		rdev_cq_notify(&cq->base);
}

/*
 * No wake-up is lost, because producers test wants_notify under the lock with which they append. A
 * completion is therefore either in the ring by the time of the test below, or is notified.
 */
int
iw_cq_arm(struct rdev_cq *base)
{
	struct iw_cq *cq = (struct iw_cq *)base;

	if (iw_cq_has_completion(cq))
		return 1;
	if (unlikely(__atomic_load_n(&cq->overran, __ATOMIC_RELAXED)) && !iw_try_fail_overrun(cq))
		return 1;
	swap_wants_notify(cq, true);
	if (__atomic_load_n(&cq->has_given_fd, __ATOMIC_SEQ_CST)) {
		__atomic_store_n(&cq->streak, 0, __ATOMIC_RELAXED);
		if (!iw_cq_end_direct(cq))
			return 1;
	}
	return iw_cq_has_completion(cq);
}

int
iw_cq_fd(struct rdev_cq *base)
{
	struct iw_cq *cq = (struct iw_cq *)base;

	/* If the CQ was armed with a socket outside the epoll set, it must be armed again. */
	if (!__atomic_exchange_n(&cq->has_given_fd, true, __ATOMIC_SEQ_CST) &&
	    __atomic_load_n(&cq->direct, __ATOMIC_SEQ_CST) != NULL)
		iw_cq_wake(cq);
	return cq->epoll_fd;
}

/*
 * Return the socket that is outside the CQ's epoll set, if any. A thread that changes this socket
 * or its events must call iw_cq_wake().
 */
static struct pollfd
direct_socket(struct iw_cq *cq)
{
	struct iw_qp *qp = __atomic_load_n(&cq->direct, __ATOMIC_ACQUIRE);
	struct pollfd direct = {.fd = -1};

	if (qp == NULL)
		return direct;
	yield_lock(&qp->lock);
	direct.events = (short)((qp->wants_input ? POLLIN : 0) | (qp->wants_output ? POLLOUT : 0));
	if (direct.events != 0)
		direct.fd = qp->fd;
	yield_unlock(&qp->lock);
	return direct;
}

int
iw_cq_sleep(struct rdev_cq *base, int timeout_ms)
{
	const uint64_t deadline = timeout_ms > 0 ? rdev_now_ms() + timeout_ms + 1 : 0;
	struct iw_cq *cq = (struct iw_cq *)base;

	for (int round = 0; round < ROUNDS_PER_SLEEP; round++) {
		struct pollfd fds[NB_FDS] = {
			[WAKE_FD] = {.fd = base->wake_fd, .events = POLLIN},
			[EPOLL_SET] = {.fd = cq->epoll_fd, .events = POLLIN},
			[DIRECT_SOCKET] = direct_socket(cq),
		};
		const int ready = poll(fds, NB_FDS, timeout_ms);

		/* The completions that this thread now produces need not wake anybody. */
		swap_wants_notify(cq, false);
		if (ready <= 0 || fds[WAKE_FD].revents != 0)
			return ready;
		iw_cq_progress_after_sleep(cq, fds[EPOLL_SET].revents != 0);
		if (iw_cq_arm(base) != 0)
			break;
		if (timeout_ms > 0)
			timeout_ms = (int)RTE_MIN(deadline - RTE_MIN(deadline, rdev_now_ms()),
						  (uint64_t)timeout_ms);
	}
	return 1;
}
