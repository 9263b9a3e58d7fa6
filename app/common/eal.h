/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Starting EAL so that an app needs no options, root or hugepages. */

#ifndef APP_EAL_H
#define APP_EAL_H

#include <limits.h>

#define APP_ANY_CPU UINT_MAX

/** @return The index of the "--" that ends EAL's options, or 0 if there is none. */
int app_eal_words(int argc, char **argv);

/**
 * Start EAL with the user's options, and with defaults for what they leave unsaid.
 * @param argv The program's name, then EAL's options.
 * @param rank Which of the available CPUs to run on, so that two ends take one each.
 * @param card The address of a card that DPDK's own drivers must leave alone, or NULL.
 * @return NULL, or what went wrong.
 */
const char *app_eal_start(int argc, char **argv, unsigned int rank, const char *card);

/** Move the calling thread to the CPU of another rank. */
void app_eal_move(unsigned int rank);

#endif
