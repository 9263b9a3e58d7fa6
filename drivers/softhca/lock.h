/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file gives other names to the calls of yield_lock.h, which new code should call directly. */

#ifndef SHCA_LOCK_H
#define SHCA_LOCK_H

#include "yield_lock.h"

#define shca_lock(lock, ignored) yield_lock(lock)
#define shca_unlock(lock) yield_unlock(lock)

#endif
