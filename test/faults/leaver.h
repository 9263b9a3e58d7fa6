/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A program that leaves with a device open, while its peer floods it with packets. */

#ifndef LEAVER_H
#define LEAVER_H

#define LEAVER_STATUS 42 /* of a program that has left as it meant to */

enum way_to_leave {
	BY_RETURNING,
	BY_RTE_EXIT,
	BY_EXIT_ON_A_WORKER,
	BY_RTE_EXIT_ON_A_THREAD,
	BY_EXIT_IN_A_SIGNAL_HANDLER,
	BY_CLEANUP_AND_CLOSE, /* It then lives on until its standard input ends. */
	AFTER_ITS_CHILDREN,
};

/** @param argv The program, "--leave", a way, a device, and the peer's address and port. */
int leaver_main(char **argv);

#endif
