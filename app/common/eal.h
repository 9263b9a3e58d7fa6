/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Starting EAL so that an app needs no options, root or hugepages. */

#ifndef APP_EAL_H
#define APP_EAL_H

/**
 * Start EAL with the user's options, and with defaults for what they leave unsaid.
 * @param argv The program's name, then EAL's options.
 * @param rank Which of the available CPUs to run on, so that two ends take one each.
 * @return NULL, or what went wrong.
 */
const char *app_eal_start(int argc, char **argv, unsigned int rank);

#endif
