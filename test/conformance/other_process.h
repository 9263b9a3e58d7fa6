/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A peer in another process: this program again, which passes "--peer DEVICE" to peer_main(). */

#ifndef CONFORMANCE_OTHER_PROCESS_H
#define CONFORMANCE_OTHER_PROCESS_H

#include <sys/types.h>

#include "fixture.h"

struct peer {
	pid_t pid;
	int fd;
	struct rdmadev_remote memory;
};

extern const char *other_process_device; /* NULL for the same name as ours */

/**
 * Give a side a new QP, connected to a new process.
 * @return false if only one process can have the device.
 */
bool start_peer(struct side *a, struct peer *peer);
/** Make the peer fork a child, which does nothing and lives until end_peer(). */
void fork_peer(const struct peer *peer);
void end_peer(struct peer *peer);
int peer_main(const char *device);

#endif
