/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Checks for any kind of memory that the CPU cannot reach. */

#ifndef CONFORMANCE_PLACEMENT_H
#define CONFORMANCE_PLACEMENT_H

#include "fixture.h"

#define UNREACHABLE_SIZE 4096

/** Register that much of it in a side's default PD, for all reads and writes. */
typedef struct rdmadev_mr *unreachable_maker(struct side *side);

/** Receive into it on side b, with each order of registering, creating and connecting. */
void check_unreachable_memory(struct pair *pair, unreachable_maker *make);

#endif
