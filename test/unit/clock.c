/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file wraps the library's clock, rdev_now_ms(), so that a test can stop the clock or move it
 * forward.
 */

#include "clock.h"
#include "private.h"

static uint64_t skipped, stopped_at;

uint64_t __real_rdev_now_ms(void);
uint64_t __wrap_rdev_now_ms(void);

uint64_t
__wrap_rdev_now_ms(void)
{
	return (__atomic_load_n(&stopped_at, __ATOMIC_RELAXED) ?: __real_rdev_now_ms()) +
	       __atomic_load_n(&skipped, __ATOMIC_RELAXED);
}

/* A control thread sleeps by the real clock, so it must look at its timers again. */
static void
wake_control_threads(void)
{
	struct rdmadev *dev;

	pthread_mutex_lock(&rdev_devices_lock);
	TAILQ_FOREACH(dev, &rdev_devices, link)
		rdev_control_wake(dev);
	pthread_mutex_unlock(&rdev_devices_lock);
}

void
skip_ms(uint64_t ms)
{
	__atomic_fetch_add(&skipped, ms, __ATOMIC_RELAXED);
	wake_control_threads();
}

void
stop_clock(void)
{
	__atomic_store_n(&stopped_at, __real_rdev_now_ms(), __ATOMIC_RELAXED);
}

void
restart_clock(void)
{
	__atomic_store_n(&stopped_at, 0, __ATOMIC_RELAXED);
	wake_control_threads();
}
