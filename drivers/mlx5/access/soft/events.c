/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file keeps the software HCA's asynchronous events until the driver handles them. */

#include <errno.h>
#include <stdlib.h>

#include <rte_log.h>

#include "events.h"
#include "rdmadev_driver.h"

#define FIRST_CAPACITY 1024

int
soft_events_init(struct soft_events *events)
{
	events->entries = malloc(FIRST_CAPACITY * sizeof(*events->entries));
	if (events->entries == NULL)
		return rdev_fail(ENOMEM, "out of memory for the software HCA");
	events->capacity = FIRST_CAPACITY;
	return 0;
}

void
soft_events_free(struct soft_events *events)
{
	free(events->entries);
}

static bool
grow(struct soft_events *events)
{
	struct prm_eqe *entries =
		reallocarray(events->entries, 2 * events->capacity, sizeof(*entries));

	if (entries == NULL)
		return false;
	events->entries = entries;
	events->capacity *= 2;
	return true;
}

bool
soft_events_add(struct soft_events *events, const struct prm_eqe *eqe)
{
	bool was_empty, has_room;

	yield_lock(&events->lock);
	was_empty = events->count == 0;
	has_room = events->count < events->capacity || grow(events);
	if (has_room)
		events->entries[events->count++] = *eqe;
	yield_unlock(&events->lock);
	if (!has_room)
		RDEV_LOG(ERR, "out of memory: an event of type %#x is lost", eqe->type);
	return was_empty;
}

bool
soft_events_take(struct soft_events *events, struct prm_eqe *eqe)
{
	bool found;

	yield_lock(&events->lock);
	found = events->taken < events->count;
	if (found)
		*eqe = events->entries[events->taken++];
	if (events->taken == events->count)
		events->taken = events->count = 0;
	yield_unlock(&events->lock);
	return found;
}
