/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file implements tasks, which are timers that any thread can make due without a lock. */

#include "private.h"

static void
run_task(struct rdev_timer *timer, uint64_t now)
{
	struct rdev_task *task = container_of(timer, struct rdev_task, timer);

	rdev_timer_start(task->dev, timer, task->run(task, now), run_task);
}

void
rdev_task_add(struct rdmadev *dev, struct rdev_task *task, uint64_t due_ms,
	      uint64_t (*run)(struct rdev_task *, uint64_t))
{
	task->run = run;
	__atomic_store_n(&task->dev, dev, __ATOMIC_RELEASE);
	rdev_timer_start(dev, &task->timer, due_ms, run_task);
}

void
rdev_task_remove(struct rdev_task *task)
{
	if (task->dev == NULL)
		return;
	rdev_tasks_take_woken(task->dev);
	rdev_timer_stop(task->dev, &task->timer);
	task->dev = NULL;
}

void
rdev_task_wake(struct rdev_task *task)
{
	struct rdmadev *dev = __atomic_load_n(&task->dev, __ATOMIC_ACQUIRE);
	struct rdev_task *top;

	if (dev == NULL || __atomic_exchange_n(&task->is_woken, true, __ATOMIC_ACQ_REL))
		return;
	top = __atomic_load_n(&dev->woken_tasks, __ATOMIC_RELAXED);
	do
		task->next_woken = top;
	while (!__atomic_compare_exchange_n(&dev->woken_tasks, &top, task, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
	if (top == NULL)
		rdev_control_wake(dev);
}

void
rdev_tasks_take_woken(struct rdmadev *dev)
{
	struct rdev_task *task = __atomic_exchange_n(&dev->woken_tasks, NULL, __ATOMIC_ACQUIRE);

	for (struct rdev_task *next; task != NULL; task = next) {
		next = task->next_woken;
		(void)__atomic_exchange_n(&task->is_woken, false, __ATOMIC_ACQ_REL);
		rdev_timer_start(dev, &task->timer, 0, run_task);
	}
}
