/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Ending a benchmark that cannot go on. */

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

#endif
