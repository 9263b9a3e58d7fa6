/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This header declares an allocator for ranges of bus addresses (IOVAs). */

#ifndef MLX_IOVA_H
#define MLX_IOVA_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct iova_range {
	uint64_t start;
	uint64_t size;
	TAILQ_ENTRY(iova_range) link;
};

struct iova_space {
	uint64_t start;
	uint64_t end;
	/*
	 * The allocator hands out ever higher addresses, in order to delay reusing freed ones. It
	 * restarts from the lowest address once it has handed out this many bytes more than the
	 * live allocations hold.
	 */
	uint64_t slack;
	uint64_t used;
	uint64_t handed_out; /* Bytes allocated since the last restart, with their alignment. */
	/* The address just after the latest allocation, where the next search starts. */
	uint64_t rover;
	/* The first allocated range that the next search will meet, or NULL if there is none. */
	struct iova_range *after_rover;
	TAILQ_HEAD(, iova_range) ranges; /* The allocated ranges, sorted by address. */
};

void iova_space_init(struct iova_space *space, uint64_t start, uint64_t end, uint64_t slack);

/**
 * Allocate range->size bytes of addresses, and set range->start so that start % align == offset.
 * @param align A power of two.
 * @return true on success, or false if no gap is large enough.
 */
bool iova_alloc(struct iova_space *space, struct iova_range *range, uint64_t align,
		uint64_t offset);
void iova_free(struct iova_space *space, struct iova_range *range);

#endif
