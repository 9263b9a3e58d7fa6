/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the device's lock. It also lets a thread wait, without that lock, for a
 * change in the state that the lock protects. doc/architecture.md has the rules.
 */

#include <time.h>

#include <rte_cycles.h>

#include "private.h"

/* A thread that was cancelled with the lock held would block every other thread for ever. */
static void
note_locked(struct rdmadev *dev)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &dev->holder_cancel_state);
	__atomic_store_n(&dev->lock_holder, pthread_self(), __ATOMIC_RELAXED);
}

bool
rdev_holds_lock(const struct rdmadev *dev)
{
	return pthread_equal(__atomic_load_n(&dev->lock_holder, __ATOMIC_RELAXED), pthread_self());
}

struct rdmadev *
rdev_lock(struct rdmadev *dev)
{
	if (pthread_mutex_trylock(&dev->lock) != 0) {
		__atomic_fetch_add(&dev->lock_waiters, 1, __ATOMIC_RELAXED);
		pthread_mutex_lock(&dev->lock);
		__atomic_fetch_sub(&dev->lock_waiters, 1, __ATOMIC_RELAXED);
	}
	note_locked(dev);
	return dev;
}

bool
rdev_trylock(struct rdmadev *dev)
{
	if (__atomic_load_n(&dev->lock_waiters, __ATOMIC_RELAXED) != 0 ||
	    pthread_mutex_trylock(&dev->lock) != 0)
		return false;
	note_locked(dev);
	return true;
}

void
rdev_unlock(struct rdmadev *dev)
{
	const int cancel_state = dev->holder_cancel_state;

	__atomic_store_n(&dev->lock_holder, 0, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&dev->lock);
	pthread_setcancelstate(cancel_state, NULL);
}

struct rdev_call
rdev_call_begin(struct rdmadev *dev)
{
	struct rdev_call call = {.dev = dev};

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call.cancel_state);
	__atomic_fetch_add(&dev->calls, 1, __ATOMIC_SEQ_CST);
	return call;
}

void
rdev_call_end(const struct rdev_call *call)
{
	__atomic_fetch_sub(&call->dev->calls, 1, __ATOMIC_RELEASE);
	pthread_setcancelstate(call->cancel_state, NULL);
}

uint32_t
rdev_change_count(const struct rdmadev *dev)
{
	return __atomic_load_n(&dev->changes.count, __ATOMIC_SEQ_CST);
}

void
rdev_announce_change(struct rdmadev *dev)
{
	struct rdev_changes *changes = &dev->changes;

	pthread_mutex_lock(&changes->lock);
	__atomic_fetch_add(&changes->count, 1, __ATOMIC_SEQ_CST);
	pthread_cond_broadcast(&changes->announced);
	pthread_mutex_unlock(&changes->lock);
}

static void
unlock_mutex(void *mutex)
{
	pthread_mutex_unlock(mutex);
}

uint64_t
rdev_deadline_in(int timeout_ms)
{
	struct timespec now;

	if (timeout_ms < 0)
		return RDEV_NEVER;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec +
	       (uint64_t)timeout_ms * (NS_PER_S / MS_PER_S);
}

bool
rdev_await_change(struct rdmadev *dev, uint32_t count, uint64_t deadline)
{
	const struct timespec until = {(time_t)(deadline / NS_PER_S), (long)(deadline % NS_PER_S)};
	struct rdev_changes *changes = &dev->changes;

	pthread_mutex_lock(&changes->lock);
	pthread_cleanup_push(unlock_mutex, &changes->lock);
	while (changes->count == count &&
	       pthread_cond_clockwait(&changes->announced, &changes->lock, CLOCK_MONOTONIC,
				      &until) == 0)
		;
	pthread_cleanup_pop(true);
	return rdev_deadline_in(0) < deadline;
}
