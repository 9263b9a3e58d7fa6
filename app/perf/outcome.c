/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include <rdmadev.h>

#include "outcome.h"

#define NAP_US 20

/* The two ends of a pair may be threads. */
static __thread char failure[512];
static __thread int exit_status;
static volatile sig_atomic_t caught;

void
perf_record(int status, const char *format, ...)
{
	va_list args;

	if (exit_status != 0)
		return;
	exit_status = status;
	va_start(args, format);
	vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	/* It may quote the user or the peer, and goes to a terminal and into JSON. */
	for (char *c = failure; *c != '\0'; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
}

int
perf_library(int ret)
{
	if (ret >= 0)
		return ret;
	/* These two mean that an option asked for what does not exist. */
	perf_record(ret == -EINVAL || ret == -ENODEV ? EXIT_USAGE : 1, "%s", rdmadev_last_error());
	return -1;
}

int
perf_exit_status(void)
{
	return exit_status;
}

const char *
perf_failure(void)
{
	return exit_status != 0 ? failure : NULL;
}

static void
note_signal(int number)
{
	caught = number;
}

void
perf_catch_signals(void)
{
	struct sigaction action = {.sa_handler = note_signal};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

int
perf_check_signals(void)
{
	return caught == 0 ? 0
			   : perf_fail("stopped by %s", caught == SIGINT ? "SIGINT" : "SIGTERM");
}

double
perf_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int
perf_nap(void)
{
	usleep(NAP_US);
	return perf_check_signals();
}
