/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/**
 * @file
 * This header declares the functions with which a thread sleeps until there is work. Applications
 * include rdmadev.h instead of this file.
 *
 * A thread polls while it is busy. When it has been idle for a while, it calls rdmadev_cq_wait().
 * A thread with an event loop of its own instead calls rdmadev_cq_arm(), and then waits for the
 * descriptor of rdmadev_cq_fd(). A thread may wake although there is nothing to do, but it never
 * sleeps through a completion.
 */

#ifndef RDMADEV_WAIT_H
#define RDMADEV_WAIT_H

#include <rdmadev_types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rdmadev;
struct rdmadev_cq;

/**
 * Sleep until a CQ needs polling.
 *
 * The wait ends when the CQ has a completion, when rdmadev_cq_event_poll() has an event, when a
 * keepalive probe is due, or when rdmadev_cq_wake() is called. Poll the CQ before waiting again.
 * The thread may be cancelled with pthread_cancel() while it sleeps.
 *
 * @param cq A CQ that was created with RDMADEV_CQ_F_WAITABLE.
 * @param timeout_ms The longest time to sleep, in milliseconds. A negative value means no limit.
 * @return 1 if the CQ needs polling, 0 if the time ran out, or a negative errno:
 * - -EINTR: a signal handler ran.
 * - An error of rdmadev_cq_arm().
 *
 * Thread safety: only the thread that polls the CQ may call this function.
 */
int rdmadev_cq_wait(struct rdmadev_cq *cq, int timeout_ms);

/**
 * Ask for the CQ's descriptor to become readable when the CQ next needs polling, without waiting.
 *
 * Call this function before each sleep, and after the last post or poll. It also clears the
 * descriptor. Unlike with ibv_req_notify_cq(), there is no need to poll once more before sleeping,
 * and no event to acknowledge.
 *
 * @param cq A CQ that was created with RDMADEV_CQ_F_WAITABLE.
 * @return 0 if the caller may sleep, 1 if the CQ needs polling already, or a negative errno:
 * - -EINVAL: @p cq is NULL, or was created without RDMADEV_CQ_F_WAITABLE.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: only the thread that polls the CQ may call this function.
 */
int rdmadev_cq_arm(struct rdmadev_cq *cq);

/**
 * Get the descriptor that becomes readable when an armed CQ needs polling.
 *
 * The descriptor is for poll(), select() or epoll. Do not read or close it. It stays the same until
 * the CQ is destroyed, and means nothing while the CQ is not armed.
 *
 * @param cq A CQ that was created with RDMADEV_CQ_F_WAITABLE.
 * @return The descriptor, or a negative errno:
 * - -EINVAL: @p cq is NULL, or was created without RDMADEV_CQ_F_WAITABLE.
 * - -EMFILE: the process has run out of descriptors.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_cq_fd(struct rdmadev_cq *cq);

/**
 * Wake the thread that sleeps on a CQ, for example to give it work or to stop it. If no thread is
 * sleeping, the next rdmadev_cq_wait() or rdmadev_cq_arm() returns 1 at once.
 *
 * @param cq A CQ. It must not be NULL.
 *
 * This function cannot fail.
 *
 * Thread safety: any thread may call this function, and so may a signal handler.
 */
void rdmadev_cq_wake(struct rdmadev_cq *cq);

/**
 * Get a descriptor that is readable while rdmadev_event_poll() has an event to return.
 *
 * The descriptor is for poll(), select() or epoll, and needs no arming. Do not read or close it. It
 * stays the same until the device is closed.
 *
 * @param dev An open device.
 * @return The descriptor, or a negative errno:
 * - -EINVAL: @p dev is NULL.
 * - -EMFILE: the process has run out of descriptors.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_event_fd(struct rdmadev *dev);

#ifdef __cplusplus
}
#endif

#endif
