/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file keeps a device's timers in a pairing heap (Fredman, Sedgewick, Sleator and Tarjan,
 * 1986). The heap needs no allocation, so starting a timer cannot fail. DPDK's rte_timer is
 * unsuitable, because it ties each timer to an lcore.
 *
 * No timer is due before its parent. A timer's "previous" link leads to its left sibling, or to its
 * parent if the timer is the first child.
 */

#include "private.h"

/* One call expires at most this many timers, so that other threads get the device's lock. */
#define EXPIRIES_PER_CALL 256

/** Join two heaps, either of which may be empty, and return the new root. */
static struct rdev_timer *
meld(struct rdev_timer *a, struct rdev_timer *b)
{
	if (a == NULL || b == NULL)
		return a ?: b;
	if (b->due_ms < a->due_ms)
		RTE_SWAP(a, b);
	b->previous = a;
	b->next = a->child;
	if (b->next != NULL)
		b->next->previous = b;
	a->child = b;
	return a;
}

/** Join a list of siblings into one heap: first in pairs, and then the pairs from right to left. */
static struct rdev_timer *
meld_siblings(struct rdev_timer *first)
{
	struct rdev_timer *pairs = NULL, *root = NULL;

	while (first != NULL) {
		struct rdev_timer *second = first->next;
		struct rdev_timer *rest = second != NULL ? second->next : NULL;
		struct rdev_timer *pair = meld(first, second);

		pair->next = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs != NULL) {
		struct rdev_timer *rest = pairs->next;

		root = meld(root, pairs);
		pairs = rest;
	}
	return root;
}

void
rdev_timer_stop(struct rdmadev *dev, struct rdev_timer *timer)
{
	if (!timer->is_running)
		return;
	timer->is_running = false;
	if (timer == dev->timers) {
		dev->timers = meld_siblings(timer->child);
		return;
	}
	if (timer->previous->child == timer)
		timer->previous->child = timer->next;
	else
		timer->previous->next = timer->next;
	if (timer->next != NULL)
		timer->next->previous = timer->previous;
	dev->timers = meld(dev->timers, meld_siblings(timer->child));
}

void
rdev_timer_start(struct rdmadev *dev, struct rdev_timer *timer, uint64_t due_ms,
		 void (*expire)(struct rdev_timer *, uint64_t))
{
	rdev_timer_stop(dev, timer);
	if (due_ms == RDEV_NEVER)
		return;
	*timer = (struct rdev_timer){.expire = expire, .due_ms = due_ms, .is_running = true};
	dev->timers = meld(dev->timers, timer);
	if (due_ms < dev->sleeps_until_ms) {
		dev->sleeps_until_ms = 0;
		rdev_control_wake(dev);
	}
}

uint64_t
rdev_timers_next(const struct rdmadev *dev)
{
	return dev->timers != NULL ? dev->timers->due_ms : RDEV_NEVER;
}

void
rdev_timers_run(struct rdmadev *dev)
{
	const uint64_t now = dev->timers != NULL ? rdev_now_ms() : 0;

	for (int i = 0; i < EXPIRIES_PER_CALL && rdev_timers_next(dev) <= now; i++) {
		struct rdev_timer *timer = dev->timers;

		rdev_timer_stop(dev, timer);
		timer->expire(timer, now);
	}
}
