/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Starting EAL so that an app needs no options, root or hugepages. */

#ifndef APP_EAL_H
#define APP_EAL_H

#include <limits.h>
#include <stdbool.h>

#define APP_ANY_CPU UINT_MAX
#define APP_MAX_WORKERS 63
#define APP_MAX_CARDS 16

/** @return The index of the "--" that ends EAL's options, or 0 if there is none. */
int app_eal_words(int argc, char **argv);

struct app_eal {
	int argc;
	char **argv; /* the program's name, then EAL's options */
	unsigned int
		rank; /* which of the available CPUs to run on, so that two ends take one each */
	unsigned int workers; /* lcores besides the main one, unless the user has chosen */
	bool telemetry; /* unless the user has chosen */
	const char *const *cards; /* that DPDK's own drivers must leave alone; ends with NULL */
};

/**
 * Start EAL with the user's options, and with defaults for what they leave unsaid.
 * @return NULL, or what went wrong.
 */
const char *app_eal_start_with(const struct app_eal *eal);

static inline const char *
app_eal_start(int argc, char **argv, unsigned int rank)
{
	return app_eal_start_with(&(struct app_eal){.argc = argc, .argv = argv, .rank = rank});
}

void app_eal_end(void);

/** Whether the user has named a device of DPDK's own. @return The option, or NULL. */
const char *app_eal_device_option(int argc, char **argv);

/** Move the calling thread to the CPU of another rank. */
void app_eal_move(unsigned int rank);

#endif
