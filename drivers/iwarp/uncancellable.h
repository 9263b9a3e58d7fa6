/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header has the system calls that the driver makes under a spinlock. libc's functions of the
 * same names are cancellation points, at which pthread_cancel() would leave the lock held.
 */

#ifndef IW_UNCANCELLABLE_H
#define IW_UNCANCELLABLE_H

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline ssize_t
iw_recv(int fd, void *buffer, size_t size, int flags)
{
	return syscall(SYS_recvfrom, fd, buffer, size, flags, NULL, NULL);
}

static inline ssize_t
iw_recvmsg(int fd, struct msghdr *message)
{
	return syscall(SYS_recvmsg, fd, message, 0);
}

static inline ssize_t
iw_send(int fd, const void *buffer, size_t size)
{
	return syscall(SYS_sendto, fd, buffer, size, MSG_NOSIGNAL, NULL, 0);
}

static inline ssize_t
iw_sendmsg(int fd, const struct msghdr *message)
{
	return syscall(SYS_sendmsg, fd, message, MSG_NOSIGNAL);
}

/** Fetch up to @p max ready events from an epoll set, without waiting. */
static inline int
iw_epoll_ready(int set, struct epoll_event *events, int max)
{
#ifdef SYS_epoll_wait
	return (int)syscall(SYS_epoll_wait, set, events, max, 0);
#else
	return (int)syscall(SYS_epoll_pwait, set, events, max, 0, NULL, 0L);
#endif
}

#endif
