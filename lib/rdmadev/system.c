/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file provides a monotonic clock, random numbers and the text of a system call's error. */

#include <string.h>
#include <sys/random.h>
#include <time.h>

#include <rte_cycles.h>

#include "private.h"

uint64_t
rdev_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * MS_PER_S + now.tv_nsec / (NS_PER_S / MS_PER_S);
}

/*
 * Return a random number from the kernel. rte_rand() is unsuitable, because forked processes share
 * its seed, and all non-EAL threads share one generator state.
 */
uint32_t
rdev_random(void)
{
	uint32_t value;

	return getrandom(&value, sizeof(value), GRND_NONBLOCK) < 0 ? (uint32_t)rte_rdtsc() : value;
}

int
rdev_system_error(const char *doing)
{
	int error = errno ?: EIO;

	return rdev_fail(error, "cannot %s: %s%s", doing, strerror(error),
			 error == EMFILE
				 ? "; the process needs more descriptors, so raise `ulimit -n`"
				 : "");
}
