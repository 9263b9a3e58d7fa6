/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What the benchmarks' programs share. */

#ifndef BENCH_H
#define BENCH_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <rdmadev.h>

static inline void
check(bool ok, const char *why)
{
	if (!ok) {
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
		exit(1);
	}
}

static inline void
try(int ret)
{
	if (ret < 0)
		check(false, rdmadev_last_error());
}

static inline int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/** This sorts the samples. */
static inline double
percentile(double *samples, size_t count, double fraction)
{
	qsort(samples, count, sizeof(*samples), compare_doubles);
	return samples[(size_t)((double)count * fraction)];
}

#endif
