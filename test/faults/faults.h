/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Long runs under faults. Each does a hundredth of its work, unless FAULTS_IN_FULL is set. */

#ifndef FAULTS_H
#define FAULTS_H

#include <stdlib.h>

#include "fixture.h"

static inline uint64_t
amount(uint64_t in_full)
{
	return getenv("FAULTS_IN_FULL") != NULL ? in_full : in_full / 100;
}

static inline bool
is_iwarp(const struct side *side)
{
	return strcmp(rdmadev_info_get(side->dev)->driver, "iwarp") == 0;
}

void a_long_mix_loses_nothing(void **state);
void a_peer_dies_at_random_moments(void **state);
void connections_come_and_go_in_flat_memory(void **state);

/* footprint.c */

/** What the process holds. Under a sanitizer the heap is not libc's, and reads as constant. */
struct holdings {
	size_t heap_bytes;
	size_t dpdk_bytes;
	unsigned int descriptors;
	unsigned int threads;
	unsigned int shared_mappings;
};

struct holdings holdings(void);

#endif
