/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A hand on the library's clock, for programs that link with --wrap=rdev_now_ms. */

#ifndef UNIT_CLOCK_H
#define UNIT_CLOCK_H

#include <stdint.h>

void skip_ms(uint64_t ms);
/** From now on, only skipping moves it. */
void stop_clock(void);
void restart_clock(void);

#endif
