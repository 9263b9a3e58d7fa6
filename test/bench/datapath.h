/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * What the two programs share whose instructions are counted, ours and libmlx5's. Each has the
 * same loops: post, let the device finish, poll, and check each completion's status and id.
 * Whatever has "counted" in its name is counted, with all that it calls but the device and settle().
 */

#ifndef BENCH_DATAPATH_H
#define BENCH_DATAPATH_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#define BATCH 32
#define DEPTH 256
#define PAYLOAD UINT64_C(42)
#define OPERATIONS 6400

/** Receives each have a cache line, and writes land in the first. */
struct buffers {
	uint64_t lines[BATCH + 1][8];
};

/** A loop. @return How many operations ended well, having been ready at their first poll. */
struct loop {
	const char *name;
	uint64_t (*run)(uint64_t total);
};

/** Run the loop that is named. @return The program's exit status. */
static inline int
run_loop(const struct loop *loops, const char *name, const struct buffers *buffers)
{
	while (loops->name != NULL && strcmp(loops->name, name) != 0)
		loops++;
	if (loops->name != NULL && loops->run(OPERATIONS) == OPERATIONS &&
	    (strcmp(name, "empty_poll") == 0 || buffers->lines[0][0] == PAYLOAD))
		return 0;
	fprintf(stderr, "%s is unknown, has failed, or was not ready to be reaped\n", name);
	return 1;
}

#endif
