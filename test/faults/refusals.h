/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Making one call fail: of those by which the library gets memory, descriptors, threads or objects.
 */

#ifndef FAULTS_REFUSALS_H
#define FAULTS_REFUSALS_H

#include <stdint.h>

/** Refuse this thread's call with this number, from 1; or with 0, none. */
void refuse_call(uint32_t number);
/** @return The function that has been refused since then, or NULL. */
const char *refused_call(void);
/** In the firmware of every software HCA, but for those that have been switched off. */
uint32_t firmware_objects(void);
/** What HCAs still had when they were switched off, since this was last called. */
uint32_t firmware_objects_at_the_end(void);

#endif
