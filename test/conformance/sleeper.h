/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This header declares what the tests of sleeping and of other threads share. */

#ifndef CONFORMANCE_SLEEPER_H
#define CONFORMANCE_SLEEPER_H

#include <pthread.h>
#include <sys/types.h>

#include "fixture.h"

#define PATIENCE_MS (1000 * (int)PATIENCE_SECONDS)

/** The two ways to sleep on a CQ. */
enum way { BY_WAIT, BY_EPOLL, WAYS };

/** Give a side a new CQ with these flags, for the QPs that it creates from now on. */
void use_cq(struct side *side, uint32_t flags);
bool is_readable(int fd, int timeout_ms);
/** Sleep once, and fail if nothing ends the sleep. */
void sleep_on(struct rdmadev_cq *cq, enum way way);
/** Sleep on a side's CQ before each poll, until it has a completion. The peer is not polled. */
void sleep_until_completion(struct side *side, enum way way);
/** Poll until the CQ is armed and its descriptor is not readable. */
void arm_quietly(struct side *side);
/** Sleep on a CQ until it has an event of this type, and discard other events and completions. */
struct rdmadev_event sleep_until_event(struct rdmadev_cq *cq, uint32_t type, enum way way);

/** A function that runs on a thread of its own. It cannot assert, so it returns 0 or an errno. */
struct task {
	int (*run)(struct side *side);
	struct side *side;
	pthread_t thread;
	pid_t tid;
	pid_t awaited_tid;
	int result;
};

void start_task(struct task *task, int (*run)(struct side *), struct side *side);
/** Start a task that does nothing until the calling thread is asleep. */
void start_once_asleep(struct task *task, int (*run)(struct side *), struct side *side);
/** Wait until the task's thread is asleep. */
void await_sleep(const struct task *task);
/** Wait for the task to end. @return Its result, or -ECANCELED if its thread was cancelled. */
int finish_task(struct task *task);

#endif
