/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This header provides the logging function of the library and the software HCA. */

#ifndef LOG_UNCANCELLED_H
#define LOG_UNCANCELLED_H

#include <pthread.h>
#include <stdarg.h>

#include <rte_log.h>

/**
 * Log as rte_log() does, but without being a cancellation point. The fast path logs while it holds
 * locks, which a cancelled thread would never release.
 */
static __attribute__((cold, noinline, unused, format(printf, 3, 4))) void
log_uncancelled(uint32_t level, uint32_t type, const char *format, ...)
{
	va_list arguments;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	va_start(arguments, format);
	rte_vlog(level, type, format, arguments);
	va_end(arguments);
	pthread_setcancelstate(cancel_state, NULL);
}

#endif
