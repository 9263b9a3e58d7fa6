/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file tracks the process's open devices, and stops them if the process calls exit() or
 * rte_eal_cleanup() without closing them.
 *
 * A stopped device is never freed, because another thread may be inside a call, and an exit handler
 * may still use the device's handles.
 *
 * Each device is stopped by its own background control thread, while the exiting thread waits. That
 * wait has a short timeout, to avoid a deadlock: if exit() was called from a signal handler, the
 * exiting thread may hold a lock that the control thread needs. The timeout is extended for as long
 * as a control thread is still delivering data to its peers.
 */

#include <time.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "private.h"

/*
 * During rte_eal_cleanup(), a device disconnects its QPs. It then waits for the peers to
 * acknowledge the disconnection, until they have all been silent for this many milliseconds.
 */
#define LINGER_MS 1000
/* At exit the wait is only long enough for the CM's first retransmission. */
#define EXIT_LINGER_MS 150
#define CLEANUP_TIMEOUT_MS 2000
#define EXIT_TIMEOUT_MS 500
#define OTHER_THREADS_MS 200

pthread_mutex_t rdev_devices_lock = PTHREAD_MUTEX_INITIALIZER;
struct rdev_devices rdev_devices = TAILQ_HEAD_INITIALIZER(rdev_devices);

static pid_t opener_pid; /* The ID of the process that most recently opened a device. */
static bool has_stopped;
/*
 * At shutdown, the number of devices whose control thread has not yet noticed the request to stop.
 */
static uint32_t threads_yet_to_stop;
/* The number of control threads that have not yet told their peers that the process is exiting. */
static uint32_t threads_announcing;
/*
 * This counter tells the exiting thread that sent data is still being delivered at shutdown. A
 * device's control thread keeps incrementing the counter while it delivers that data. The thread in
 * exit() or rte_eal_cleanup() extends its timeout whenever the counter has changed.
 */
static uint32_t delivery_rounds;

/* This copy of the process's ID saves a system call in each rdmadev_cq_arm(). */
static pid_t own_pid;

static void
remember_pid(void)
{
	own_pid = getpid();
}

RTE_INIT_PRIO(follow_forks, LOG)
{
	remember_pid();
	pthread_atfork(NULL, NULL, remember_pid);
}

void
rdev_devices_add(struct rdmadev *dev)
{
	struct rdmadev *next;

	pthread_mutex_lock(&rdev_devices_lock);
	rdev_eal_hook_install();
	__atomic_store_n(&opener_pid, dev->pid, __ATOMIC_RELAXED);
	dev->number = 0;
	for (next = TAILQ_FIRST(&rdev_devices); next != NULL && next->number == dev->number;
	     next = TAILQ_NEXT(next, link))
		dev->number++;
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, dev, link);
	else
		TAILQ_INSERT_TAIL(&rdev_devices, dev, link);
	pthread_mutex_unlock(&rdev_devices_lock);
}

bool
rdev_devices_remove(struct rdmadev *dev)
{
	bool removes;

	/*
	 * Check before taking rdev_devices_lock, because a forked child may have inherited that
	 * lock in the locked state.
	 */
	if (rdev_is_stopped(dev))
		return false;
	pthread_mutex_lock(&rdev_devices_lock);
	removes = !rdev_is_stopped(dev);
	if (removes)
		TAILQ_REMOVE(&rdev_devices, dev, link);
	pthread_mutex_unlock(&rdev_devices_lock);
	return removes;
}

bool
rdev_is_stopped(const struct rdmadev *dev)
{
	return __atomic_load_n(&dev->stop, __ATOMIC_SEQ_CST) != RDEV_RUNNING || dev->pid != own_pid;
}

bool
rdev_devices_have_stopped(void)
{
	return __atomic_load_n(&has_stopped, __ATOMIC_RELAXED);
}

bool
rdev_devices_are_inherited(void)
{
	return __atomic_load_n(&opener_pid, __ATOMIC_RELAXED) != getpid() &&
	       !TAILQ_EMPTY(&rdev_devices);
}

/*
 * Disconnect and flush every QP of a device, during rte_eal_cleanup(). The process may keep running
 * afterwards. Its peers must therefore be told now that the connections are over, and must lose
 * access to its memory.
 */
static void
fail_all_qps(struct rdmadev *dev)
{
	struct rdev_object *obj;

	RDEV_LOCKED(dev);
	TAILQ_FOREACH(obj, &dev->objects[RDEV_QP], link) {
		struct rdev_qp *qp = container_of(obj, struct rdev_qp, obj);

		if (qp->conn != NULL)
			rdev_conn_close(dev, qp->conn);
		rdev_qp_fail_later(qp, RDMADEV_STATUS_FLUSHED);
	}
}

/* Make the threads that wait in the library return, before rte_eal_cleanup() unmaps the queues. */
static void
wake_sleepers(struct rdmadev *dev)
{
	struct rdev_object *obj;

	RDEV_LOCKED(dev);
	rdev_announce_change(dev);
	TAILQ_FOREACH(obj, &dev->objects[RDEV_CQ], link)
		rdev_cq_notify(container_of(obj, struct rdev_cq, obj));
}

/*
 * Return whether the device can complete a send before the data has reached the peer. Such a device
 * lacks RDMADEV_CAP_ACK, and may still have data to deliver at shutdown.
 */
static bool
may_hold_completed_sends(const struct rdmadev *dev)
{
	return (dev->info.caps & RDMADEV_CAP_ACK) == 0 && dev->conn_ops != NULL &&
	       dev->conn_ops->disconnecting != NULL;
}

/*
 * Wait until the driver has delivered the data of all completed sends. The loop needs no timeout,
 * because the driver gives up on a peer that makes no progress.
 */
static void
deliver_completed_sends(struct rdmadev *dev)
{
	while (dev->conn_ops->disconnecting(dev) > 0) {
		__atomic_fetch_add(&delivery_rounds, 1, __ATOMIC_RELAXED);
		usleep(RDEV_WAIT_US);
	}
}

/*
 * Wait for the other devices' control threads to reach a step of the shutdown. *remaining counts
 * the threads that have not reached that step yet.
 *
 * Give up after OTHER_THREADS_MS, because a thread may be blocked on a lock. That limit is below
 * EXIT_TIMEOUT_MS, so the caller can still finish before the process exits.
 */
static void
await_other_threads(const uint32_t *remaining)
{
	uint64_t until = rdev_now_ms() + OTHER_THREADS_MS;

	while (__atomic_load_n(remaining, __ATOMIC_ACQUIRE) > 0 && rdev_now_ms() < until)
		usleep(RDEV_WAIT_US);
}

/*
 * Tell every connected peer that this process is exiting, without failing the local QPs. exit()
 * does not stop the lcores, so they may still be polling and must not see errors.
 */
static void
announce_exit(struct rdmadev *dev)
{
	struct rdev_object *obj;

	if (dev->conn_ops == NULL || dev->conn_ops->announce_exit == NULL)
		return;
	/*
	 * Before sending disconnect messages, wait until the control threads of all devices in this
	 * process have stopped handling incoming messages. The peer may be another device in this
	 * process. If that device handled the disconnect, it would fail a QP that an lcore is still
	 * polling.
	 */
	await_other_threads(&threads_yet_to_stop);
	RDEV_LOCKED(dev);
	TAILQ_FOREACH(obj, &dev->objects[RDEV_QP], link) {
		struct rdev_conn *conn = container_of(obj, struct rdev_qp, obj)->conn;

		if (conn != NULL && __atomic_load_n(&conn->result, __ATOMIC_ACQUIRE) >= 0)
			dev->conn_ops->announce_exit(conn);
	}
}

void
rdev_device_finish(struct rdmadev *dev)
{
	enum rdev_stop stop = __atomic_load_n(&dev->stop, __ATOMIC_ACQUIRE);

	if (stop == RDEV_RUNNING)
		return;
	/* The software HCA may be holding the ACK for the last message that the program received.
	 */
	if ((dev->info.caps & RDMADEV_CAP_ACK) != 0)
		rdmadev_progress(dev);
	__atomic_fetch_sub(&threads_yet_to_stop, 1, __ATOMIC_RELEASE);
	if (stop == RDEV_STOP_FOR_EXIT) {
		announce_exit(dev);
		__atomic_fetch_sub(&threads_announcing, 1, __ATOMIC_RELEASE);
	} else {
		wake_sleepers(dev);
		rdev_await_calls(dev);
		fail_all_qps(dev);
	}
	if (may_hold_completed_sends(dev)) {
		/*
		 * deliver_completed_sends() closes this device's connections. The peer may be
		 * another device in this process, which must not react by failing a QP that is
		 * still in use. So first wait until every control thread has finished
		 * announce_exit(). After that point, those threads ignore incoming messages.
		 */
		await_other_threads(&threads_announcing);
		deliver_completed_sends(dev);
	} else {
		rdev_linger(dev, stop == RDEV_STOP_FOR_EXIT ? EXIT_LINGER_MS : LINGER_MS,
			    &delivery_rounds);
	}
}

static struct timespec
deadline_in(uint32_t ms)
{
	struct timespec at;

	clock_gettime(CLOCK_REALTIME, &at);
	at.tv_nsec += (long)(ms % MS_PER_S) * (NS_PER_S / MS_PER_S);
	at.tv_sec += ms / MS_PER_S + at.tv_nsec / NS_PER_S;
	at.tv_nsec %= NS_PER_S;
	return at;
}

static void
join_control_threads(uint32_t timeout_ms)
{
	struct timespec deadline = deadline_in(timeout_ms);
	uint32_t rounds_seen = 0;
	struct rdmadev *dev;

	TAILQ_FOREACH(dev, &rdev_devices, link) {
		if (dev->pid != getpid())
			continue;
		while (pthread_timedjoin_np(dev->control_thread, NULL, &deadline) == ETIMEDOUT) {
			uint32_t rounds = __atomic_load_n(&delivery_rounds, __ATOMIC_RELAXED);

			if (rounds == rounds_seen)
				break;
			rounds_seen = rounds;
			deadline = deadline_in(timeout_ms);
		}
	}
}

unsigned int
rdev_devices_stop(enum rdev_stop stop)
{
	uint32_t timeout_ms = stop == RDEV_STOP_FOR_EXIT ? EXIT_TIMEOUT_MS : CLEANUP_TIMEOUT_MS;
	struct timespec deadline = deadline_in(timeout_ms);
	unsigned int count = 0;
	struct rdmadev *dev;
	bool locked;

	if (__atomic_exchange_n(&has_stopped, true, __ATOMIC_RELAXED))
		return 0;
	/*
	 * Take rdev_devices_lock with a timeout, to avoid a deadlock. If exit() was called from a
	 * signal handler, the exiting thread may already hold that lock.
	 */
	locked = pthread_mutex_timedlock(&rdev_devices_lock, &deadline) == 0;
	TAILQ_FOREACH(dev, &rdev_devices, link)
		count += dev->pid == getpid();
	__atomic_store_n(&threads_yet_to_stop, count, __ATOMIC_RELEASE);
	if (stop == RDEV_STOP_FOR_EXIT)
		__atomic_store_n(&threads_announcing, count, __ATOMIC_RELEASE);
	TAILQ_FOREACH(dev, &rdev_devices, link) {
		if (dev->pid != getpid())
			continue;
		__atomic_store_n(&dev->stop, stop, __ATOMIC_SEQ_CST);
		rdev_control_wake(dev);
	}
	join_control_threads(timeout_ms);
	if (locked)
		pthread_mutex_unlock(&rdev_devices_lock);
	return count;
}

/*
 * Stop any devices that are still open when the process exits. The application's own destructors
 * must run first, because they may still close their devices normally. This destructor therefore
 * has DPDK's LOG priority, which is the last to run.
 */
RTE_FINI_PRIO(stop_at_exit, LOG)
{
	if (__atomic_load_n(&opener_pid, __ATOMIC_RELAXED) == getpid())
		rdev_devices_stop(RDEV_STOP_FOR_EXIT);
	/*
	 * This destructor also runs when dlclose() unloads the library. Remove the cleanup hook, so
	 * that DPDK does not call unloaded code.
	 */
	rdev_eal_hook_remove();
}
