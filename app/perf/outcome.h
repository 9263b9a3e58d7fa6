/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* How a run ends: the first failure, the request to stop, and deadlines. */

#ifndef PERF_OUTCOME_H
#define PERF_OUTCOME_H

#include <stdbool.h>
#include <stddef.h>

enum { EXIT_USAGE = 2 };

void perf_record(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each records its line, unless there is one already, and yields -1. */
#define perf_fail(...) (perf_record(1, __VA_ARGS__), -1)
#define perf_usage(...) (perf_record(EXIT_USAGE, __VA_ARGS__), -1)

/** Pass on a library call's result: its failure, with the library's words, as -1. */
int perf_library(int ret);

int perf_exit_status(void);
/** NULL while all is well. It is one line of printable ASCII. */
const char *perf_failure(void);

void perf_forget_failure(void);
/** Record that a signal, here or at the peer, has ended the run. @return -1. */
int perf_stop(const char *why);
bool perf_was_stopped(void);

void perf_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
/** Zeroed memory whose pages are in place, so that none faults while the clock runs; or NULL. */
void *perf_calloc(size_t count, size_t size);

void perf_catch_signals(void);
/** @return -1, recording why, once SIGINT or SIGTERM has come. */
int perf_check_signals(void);

/** Seconds on a steady clock. */
double perf_now(void);
/** For a loop that waits outside the measurement: sleep a moment, and check for signals. */
int perf_nap(void);

#endif
