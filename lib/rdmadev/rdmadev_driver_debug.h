/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* How a driver feeds rdmadev_describe() and rdmadev_refusal_watch(). Not installed. */

#ifndef RDMADEV_DRIVER_DEBUG_H
#define RDMADEV_DRIVER_DEBUG_H

#include <stdbool.h>

#include "rdmadev_debug.h"

/** Whether this thread's open is for rdmadev_describe(). If not, the next two calls do nothing. */
bool rdev_is_describing(void);
/** A text that is NULL or empty is left out. */
void rdev_describe_text(const char *name, const char *text);
void rdev_describe_number(const char *name, uint64_t number);

bool rdev_refusals_are_watched(void);
void rdev_refusal_report(const struct rdmadev_refusal *refusal);

#endif
