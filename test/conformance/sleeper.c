/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file has the helpers that put a test to sleep, and that act on another thread meanwhile. */

#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "sleeper.h"

void
use_cq(struct side *side, uint32_t flags)
{
	side->cq = side->conf.send_cq = make_cq(side, CQ_DEPTH, flags);
}

bool
is_readable(int fd, int timeout_ms)
{
	assert_true(fd >= 0);
	return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

void
sleep_on(struct rdmadev_cq *cq, enum way way)
{
	struct epoll_event event = {.events = EPOLLIN};
	int set, ret;

	if (way == BY_WAIT) {
		assert_int_equal(rdmadev_cq_wait(cq, PATIENCE_MS), 1);
		return;
	}
	set = epoll_create1(EPOLL_CLOEXEC);
	assert_ok(epoll_ctl(set, EPOLL_CTL_ADD, rdmadev_cq_fd(cq), &event));
	ret = rdmadev_cq_arm(cq);
	if (ret == 0)
		ret = epoll_wait(set, &event, 1, PATIENCE_MS);
	close(set);
	assert_int_equal(ret, 1);
}

void
sleep_until_completion(struct side *side, enum way way)
{
	UNTIL(side->backlog_head != side->backlog_tail) {
		sleep_on(side->cq, way);
		collect(side);
	}
}

void
arm_quietly(struct side *side)
{
	UNTIL(rdmadev_cq_arm(side->cq) == 0 && !is_readable(rdmadev_cq_fd(side->cq), 10))
		collect(side);
}

struct rdmadev_event
sleep_until_event(struct rdmadev_cq *cq, uint32_t type, enum way way)
{
	struct rdmadev_event event = {0};
	struct rdmadev_completion unwanted;

	UNTIL(rdmadev_cq_event_poll(cq, &event) == 1 && event.type == type) {
		sleep_on(cq, way);
		rdmadev_poll(cq, &unwanted, 1);
	}
	return event;
}

static bool
is_asleep(pid_t tid)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	file = fopen(path, "re");
	if (file == NULL)
		return false;
	if (fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
		state = 0;
	fclose(file);
	return state == 'S';
}

/* A thread also sleeps briefly for a lock, so look several times. */
static bool
stays_asleep(pid_t tid)
{
	for (int look = 0; look < 3; look++) {
		usleep(2000);
		if (!is_asleep(tid))
			return false;
	}
	return true;
}

static void *
run_task(void *arg)
{
	struct task *task = arg;

	__atomic_store_n(&task->tid, gettid(), __ATOMIC_RELEASE);
	while (task->awaited_tid != 0 && !stays_asleep(task->awaited_tid))
		continue;
	task->result = task->run(task->side);
	return NULL;
}

void
start_task(struct task *task, int (*run)(struct side *), struct side *side)
{
	*task = (struct task){.run = run, .side = side};
	assert_ok(pthread_create(&task->thread, NULL, run_task, task));
}

void
start_once_asleep(struct task *task, int (*run)(struct side *), struct side *side)
{
	*task = (struct task){.run = run, .side = side, .awaited_tid = gettid()};
	assert_ok(pthread_create(&task->thread, NULL, run_task, task));
}

void
await_sleep(const struct task *task)
{
	UNTIL(stays_asleep(__atomic_load_n(&task->tid, __ATOMIC_ACQUIRE)))
		continue;
}

int
finish_task(struct task *task)
{
	struct timespec deadline;
	void *exit_value = NULL;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (time_t)PATIENCE_SECONDS;
	assert_ok(pthread_timedjoin_np(task->thread, &exit_value, &deadline));
	return exit_value == PTHREAD_CANCELED ? -ECANCELED : task->result;
}
