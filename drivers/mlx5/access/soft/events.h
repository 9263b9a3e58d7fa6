/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares the list in which the software HCA's interrupt handler leaves asynchronous
 * events for the control thread. The list grows as needed, however late that thread is.
 */

#ifndef MLX_SOFT_EVENTS_H
#define MLX_SOFT_EVENTS_H

#include <stddef.h>

#include "prm_queue.h"
#include "yield_lock.h"

struct soft_events {
	struct yield_lock lock;
	struct prm_eqe *entries;
	size_t capacity;
	size_t count;
	size_t taken;
};

/** Append an event. Return whether the list was empty, in which case its reader must be woken. */
bool soft_events_add(struct soft_events *events, const struct prm_eqe *eqe);
/** Take the oldest event. Return false if there is none. */
bool soft_events_take(struct soft_events *events, struct prm_eqe *eqe);
int soft_events_init(struct soft_events *events);
void soft_events_free(struct soft_events *events);

#endif
