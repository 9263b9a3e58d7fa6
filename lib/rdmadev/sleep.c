/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file lets a thread sleep until a CQ needs polling.
 *
 * A sleeper is woken through two descriptors. The driver may have one that the device itself makes
 * readable. The library's eventfd, wake_fd, serves every other reason to wake.
 */

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "private.h"
#include "private_fd.h"

int
rdev_cq_open_wake_fd(struct rdev_cq *cq)
{
	cq->wake_fd = cq->epoll_fd = -1;
	if ((cq->conf.flags & RDMADEV_CQ_F_WAITABLE) == 0)
		return 0;
	cq->wake_fd = private_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	return cq->wake_fd >= 0 ? 0 : rdev_system_error("create a waitable CQ");
}

void
rdev_eventfd_signal(int fd)
{
	const eventfd_t one = 1;

	syscall(SYS_write, fd, &one, sizeof(one));
}

void
rdev_eventfd_clear(int fd)
{
	eventfd_t count;

	syscall(SYS_read, fd, &count, sizeof(count));
}

void
rdev_cq_notify(struct rdev_cq *cq)
{
	/* This exchange pairs with the one in rdmadev_cq_arm(). */
	if (!__atomic_exchange_n(&cq->is_armed, false, __ATOMIC_SEQ_CST))
		return;
	/* Count the signal first, since the woken thread may preempt this one and arm the CQ. */
	__atomic_fetch_add(&cq->signals, 1, __ATOMIC_SEQ_CST);
	rdev_eventfd_signal(cq->wake_fd);
}

static void
clear_signals(struct rdev_cq *cq)
{
	eventfd_t count;

	if (__atomic_load_n(&cq->signals, __ATOMIC_SEQ_CST) > 0 &&
	    syscall(SYS_read, cq->wake_fd, &count, sizeof(count)) > 0)
		__atomic_fetch_sub(&cq->signals, (uint32_t)count, __ATOMIC_RELAXED);
}

static int
check_waitable(const struct rdev_cq *cq)
{
	if (cq == NULL)
		return rdev_fail(EINVAL, "the CQ is NULL");
	if (cq->wake_fd < 0)
		return rdev_fail(EINVAL, "a thread cannot sleep on this CQ: create it with "
					 "RDMADEV_CQ_F_WAITABLE");
	return 0;
}

static int
driver_fd(struct rdev_cq *cq)
{
	const struct rdev_ops *ops = cq->obj.dev->ops;

	return ops->cq_fd != NULL ? ops->cq_fd(cq) : -1;
}

static int
watch(int set, int fd)
{
	return epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

int
rdmadev_cq_fd(struct rdmadev_cq *handle)
{
	struct rdev_cq *cq = rdev_cq_of(handle);
	int ret = check_waitable(cq), set;

	if (ret < 0)
		return ret;
	if (driver_fd(cq) < 0)
		return cq->wake_fd;
	RDEV_LOCKED(cq->obj.dev);
	if (cq->epoll_fd >= 0)
		return cq->epoll_fd;
	set = private_fd(epoll_create1(EPOLL_CLOEXEC));
	if (set < 0 || watch(set, cq->wake_fd) < 0 || watch(set, driver_fd(cq)) < 0) {
		ret = rdev_system_error("create the CQ's descriptor");
		private_fd_close(set);
		return ret;
	}
	cq->epoll_fd = set;
	return set;
}

/*
 * No wake-up is lost, because each side writes before it reads. This function sets is_armed, and
 * then looks for a reason to stay awake. A waker stores its reason, and then looks at is_armed.
 */
int
rdmadev_cq_arm(struct rdmadev_cq *handle)
{
	struct rdev_cq *cq = rdev_cq_of(handle);
	int ret = check_waitable(cq);

	if (ret < 0)
		return ret;
	clear_signals(cq);
	(void)__atomic_exchange_n(&cq->is_armed, true, __ATOMIC_SEQ_CST);
	ret = rdev_check_running(cq->obj.dev);
	if (ret < 0)
		return ret;
	if (__atomic_exchange_n(&cq->is_wake_requested, false, __ATOMIC_ACQUIRE) ||
	    __atomic_load_n(&cq->events.count, __ATOMIC_RELAXED) > 0 ||
	    __atomic_load_n(&cq->due, __ATOMIC_RELAXED) != NULL)
		ret = 1;
	else
		ret = cq->obj.dev->ops->cq_arm(cq);
	if (ret != 0)
		__atomic_store_n(&cq->is_armed, false, __ATOMIC_RELAXED);
	return ret;
}

static int
sleep_on_descriptors(struct rdev_cq *cq, int timeout_ms)
{
	struct pollfd fds[] = {{.fd = cq->wake_fd, .events = POLLIN},
			       {.fd = driver_fd(cq), .events = POLLIN}};

	return poll(fds, RTE_DIM(fds), timeout_ms);
}

int
rdmadev_cq_wait(struct rdmadev_cq *handle, int timeout_ms)
{
	struct rdev_cq *cq = rdev_cq_of(handle);
	int ret = rdmadev_cq_arm(handle);

	if (ret != 0)
		return ret;
	ret = (cq->obj.dev->ops->cq_sleep ?: sleep_on_descriptors)(cq, timeout_ms);
	__atomic_store_n(&cq->is_armed, false, __ATOMIC_RELAXED);
	if (ret < 0)
		return rdev_system_error("wait for the CQ");
	/* rte_eal_cleanup() wakes every sleeper, which must not poll again. */
	if (__atomic_load_n(&cq->obj.dev->stop, __ATOMIC_ACQUIRE) != RDEV_RUNNING)
		return rdev_check_running(cq->obj.dev);
	return ret > 0;
}

void
rdmadev_cq_wake(struct rdmadev_cq *handle)
{
	struct rdev_cq *cq = rdev_cq_of(handle);

	__atomic_store_n(&cq->is_wake_requested, true, __ATOMIC_RELEASE);
	rdev_cq_notify(cq);
}
