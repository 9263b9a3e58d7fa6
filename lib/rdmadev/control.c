/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The control thread: one for each device, to do what must happen while nobody polls. */

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_lcore.h>

#include "private.h"

static cpu_set_t process_cpus;

/* EAL will pin the main thread, and new threads would inherit that. */
RTE_INIT(remember_process_cpus)
{
	sched_getaffinity(0, sizeof(process_cpus), &process_cpus);
}

/* The process's CPUs without the lcores', or all of them if that leaves too few. */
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
	/* A single spare CPU may be another program's poller, so keep a choice. */
	return CPU_COUNT(&spare) > 1 ? spare : process_cpus;
}

int
rdev_thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *arg)
{
	cpu_set_t cpus = spare_cpus();
	sigset_t all, before;
	int error;

	/* Signals are the application's, so none may land on our threads. */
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

static void *
control_main(void *arg)
{
	struct rdmadev *dev = arg;
	struct pollfd fds[] = {
		{.fd = dev->stop_fd, .events = POLLIN},
		{.fd = dev->service_fd, .events = POLLIN},
	};

	while (fds[0].revents == 0) {
		uint32_t wait_us = dev->ops->service(dev);
		struct timespec wait = {wait_us / US_PER_S, wait_us % US_PER_S * 1000L};

		/* Whoever holds the lock may be waiting for the service, so never block on it. */
		if (pthread_mutex_trylock(&dev->lock) == 0) {
			dev->ops->collect_events(dev);
			pthread_mutex_unlock(&dev->lock);
		}
		ppoll(fds, RTE_DIM(fds), &wait, NULL);
	}
	rdev_device_finish(dev);
	return NULL;
}

int
rdev_control_start(struct rdmadev *dev)
{
	int ret;

	dev->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (dev->stop_fd < 0) {
		ret = errno;
		return rdev_fail(ret, "cannot start the control thread: %s", strerror(ret));
	}
	ret = rdev_thread_start(&dev->control_thread, "rdmadev-ctrl", control_main, dev);
	if (ret < 0)
		close(dev->stop_fd);
	return ret;
}

void
rdev_control_stop(struct rdmadev *dev)
{
	eventfd_write(dev->stop_fd, 1);
	pthread_join(dev->control_thread, NULL);
	close(dev->stop_fd);
}
