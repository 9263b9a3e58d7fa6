/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the control thread. Each device has one control thread, which does the work
 * that must happen even while the application is not polling. The thread never waits for the
 * firmware, and sleeps until a descriptor or a timer wakes it.
 */

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_lcore.h>

#include "private.h"
#include "private_fd.h"

#define US_PER_MS 1000u

static cpu_set_t process_cpus;

/*
 * Save the process's CPU affinity before main() runs. EAL later pins the main thread to one CPU,
 * and the library's threads would otherwise inherit that pinning.
 */
RTE_INIT(remember_process_cpus)
{
	sched_getaffinity(0, sizeof(process_cpus), &process_cpus);
}

/*
 * Return the CPUs on which the library's background threads may run. Normally these are the CPUs of
 * the process that run no DPDK lcore. If there are fewer than two such CPUs, return all the CPUs of
 * the process.
 */
static cpu_set_t
spare_cpus(void)
{
	cpu_set_t spare = process_cpus;
	unsigned int lcore;

	RTE_LCORE_FOREACH(lcore) {
		rte_cpuset_t busy = rte_lcore_cpuset(lcore);

		CPU_AND(&busy, &busy, &spare);
		CPU_XOR(&spare, &spare, &busy);
	}
	/*
	 * "spare" holds the CPUs that run no DPDK lcore. Restrict the library's threads to these
	 * CPUs only if there are at least two. A thread pinned to a single CPU could not move away
	 * if another program were busy-polling there.
	 */
	return CPU_COUNT(&spare) > 1 ? spare : process_cpus;
}

int
rdev_thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *arg)
{
	cpu_set_t cpus = spare_cpus();
	sigset_t all, before;
	int error;

	/*
	 * Block all signals while creating the thread, which inherits the mask. Signals must be
	 * delivered to the application's threads only.
	 */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, main, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error != 0)
		return rdev_fail(error, "cannot start thread %s: %s", name, strerror(error));
	pthread_setname_np(*thread, name);
	pthread_setaffinity_np(*thread, sizeof(cpus), &cpus);
	return 0;
}

void
rdev_control_wake(struct rdmadev *dev)
{
	if (dev->wake_fd >= 0)
		rdev_eventfd_signal(dev->wake_fd);
}

void
rdev_control_run(struct rdmadev *dev)
{
	dev->ops->control(dev);
	rdev_tasks_take_woken(dev);
	rdev_timers_run(dev);
}

void
rdev_help_control(struct rdmadev *dev)
{
	rdmadev_progress(dev);
	if (!rdev_trylock(dev))
		return;
	rdev_control_run(dev);
	rdev_unlock(dev);
}

/** Do one round of the control thread's work. Return how many microseconds the thread may sleep. */
static uint64_t
work(struct rdmadev *dev)
{
	uint64_t sleep_us = RDEV_FOREVER, now, due;

	if (dev->ops->background_progress != NULL)
		sleep_us = dev->ops->background_progress(dev);
	RDEV_LOCKED(dev);
	/* A timer that starts during this round need not wake the thread. */
	dev->sleeps_until_ms = 0;
	rdev_control_run(dev);
	due = dev->sleeps_until_ms = rdev_timers_next(dev);
	if (due == RDEV_NEVER)
		return sleep_us;
	now = rdev_now_ms();
	return RTE_MIN(sleep_us, (RTE_MAX(due, now) - now) * US_PER_MS);
}

static void
sleep_until_woken(struct rdmadev *dev, uint64_t sleep_us)
{
	const struct timespec limit = {(time_t)(sleep_us / US_PER_S),
				       (long)(sleep_us % US_PER_S * 1000)};
	struct pollfd fds[] = {
		{.fd = dev->wake_fd, .events = POLLIN},
		{.fd = dev->control_fd, .events = POLLIN},
	};

	ppoll(fds, RTE_DIM(fds), &limit, NULL);
	if (fds[0].revents != 0)
		rdev_eventfd_clear(dev->wake_fd);
}

static void *
control_main(void *arg)
{
	struct rdmadev *dev = arg;

	while (!__atomic_load_n(&dev->is_closing, __ATOMIC_ACQUIRE) &&
	       __atomic_load_n(&dev->stop, __ATOMIC_ACQUIRE) == RDEV_RUNNING)
		sleep_until_woken(dev, work(dev));
	rdev_device_finish(dev);
	rdev_worker_stop(&dev->worker);
	return NULL;
}

static uint32_t
count_disconnecting(struct rdmadev *dev)
{
	RDEV_LOCKED(dev);
	return dev->conn_ops->disconnecting(dev);
}

void
rdev_linger(struct rdmadev *dev, int patience_ms, uint32_t *advances)
{
	uint64_t deadline = 0;

	if (dev->conn_ops == NULL || dev->conn_ops->disconnecting == NULL ||
	    (dev->info.caps & RDMADEV_CAP_ACK) == 0)
		return;
	for (uint32_t left, least = UINT32_MAX; (left = count_disconnecting(dev)) > 0;) {
		if (left < least) {
			least = left;
			__atomic_fetch_add(advances, 1, __ATOMIC_RELAXED);
			deadline = rdev_deadline_in(patience_ms);
		} else if (rdev_deadline_in(0) >= deadline) {
			return;
		}
		/* During rte_eal_cleanup(), the caller is the control thread itself. */
		if (pthread_equal(pthread_self(), dev->control_thread))
			work(dev);
		usleep(RDEV_WAIT_US);
	}
}

void
rdev_await_calls(struct rdmadev *dev)
{
	while (__atomic_load_n(&dev->calls, __ATOMIC_SEQ_CST) > 0)
		usleep(RDEV_WAIT_US);
}

int
rdev_control_start(struct rdmadev *dev)
{
	int ret;

	dev->wake_fd = private_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (dev->wake_fd < 0)
		return rdev_system_error("start the control thread");
	ret = rdev_worker_start(&dev->worker);
	if (ret < 0)
		goto close_wake;
	ret = rdev_thread_start(&dev->control_thread, "rdmadev-ctrl", control_main, dev);
	if (ret < 0)
		goto stop_worker;
	return 0;
stop_worker:
	rdev_worker_stop(&dev->worker);
close_wake:
	private_fd_close(dev->wake_fd);
	dev->wake_fd = -1;
	return ret;
}

void
rdev_control_stop(struct rdmadev *dev)
{
	__atomic_store_n(&dev->is_closing, true, __ATOMIC_RELEASE);
	rdev_control_wake(dev);
	pthread_join(dev->control_thread, NULL);
	private_fd_close(dev->wake_fd);
	dev->wake_fd = -1;
}
