/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file allocates ranges of bus addresses (IOVAs) by next fit: each search starts where the
 * previous allocation ended. A search therefore seldom has to skip allocated ranges. Freed
 * addresses are also not reused soon, so a stray DMA to freed memory causes an IOMMU fault.
 *
 * The search wraps to the start long before it reaches the end of the address space. The reason is
 * that Linux never frees the IOMMU page tables of addresses that were once mapped.
 *
 * Between two wraps, the searches skip each allocated range once, and hand out more bytes than all
 * those ranges hold. So the average cost of a page does not grow with the number of ranges.
 */

#include <stddef.h>

#include "iova.h"

void
iova_space_init(struct iova_space *space, uint64_t start, uint64_t end, uint64_t slack)
{
	*space = (struct iova_space){.start = start, .end = end, .slack = slack, .rover = start};
	TAILQ_INIT(&space->ranges);
}

/**
 * Assign @p range the lowest free, suitably aligned addresses at or above @p from.
 * @param next The first allocated range at or above @p from, or NULL if there is none.
 * @return false if no gap is large enough.
 */
static bool
place_from(struct iova_space *space, uint64_t from, struct iova_range *next,
	   struct iova_range *range, uint64_t align, uint64_t offset)
{
	for (;;) {
		uint64_t gap_end = next != NULL ? next->start : space->end;

		range->start = from + ((offset - from) & (align - 1));
		if (range->start <= gap_end && range->size <= gap_end - range->start)
			break;
		if (next == NULL)
			return false;
		from = next->start + next->size;
		next = TAILQ_NEXT(next, link);
	}
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, range, link);
	else
		TAILQ_INSERT_TAIL(&space->ranges, range, link);
	space->rover = range->start + range->size;
	space->after_rover = next;
	space->handed_out += space->rover - from;
	space->used += range->size;
	return true;
}

bool
iova_alloc(struct iova_space *space, struct iova_range *range, uint64_t align, uint64_t offset)
{
	if (space->handed_out < space->slack + space->used &&
	    place_from(space, space->rover, space->after_rover, range, align, offset))
		return true;
	space->handed_out = 0;
	return place_from(space, space->start, TAILQ_FIRST(&space->ranges), range, align, offset);
}

void
iova_free(struct iova_space *space, struct iova_range *range)
{
	if (space->after_rover == range)
		space->after_rover = TAILQ_NEXT(range, link);
	TAILQ_REMOVE(&space->ranges, range, link);
	space->used -= range->size;
}
