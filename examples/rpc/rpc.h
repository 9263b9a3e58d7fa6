/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header has the protocol of the RPC example, and what its server and its client share. A
 * request is any message of up to MAX_REQUEST bytes. The reply is its length and its hash.
 */

#ifndef RPC_H
#define RPC_H

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include <rdmadev.h>

#define PORT 7474
#define MAX_REQUEST 2048
/* A client may have this many requests unanswered, and must have a receive posted for each. */
#define WINDOW 8
/* Each side notices within this time that the other has died without disconnecting. */
#define KEEPALIVE_MS 5000
/* Seven retries then last two seconds, in case a peer on a software device waits for a CPU. */
#define ACK_TIMEOUT_US 250000

/* Both fields are in network byte order. */
struct reply {
	uint32_t length;
	uint32_t hash;
};

/* This is the remote procedure. Its hash is FNV-1a. */
static inline struct reply
reply_to(const uint8_t *request, uint32_t length)
{
	uint32_t hash = 2166136261u;

	for (uint32_t i = 0; i < length; i++)
		hash = (hash ^ request[i]) * 16777619u;
	return (struct reply){htobe32(length), htobe32(hash)};
}

static inline void
check(int ok, const char *why)
{
	if (!ok) {
		fprintf(stderr, "rpc: %s\n", why);
		exit(1);
	}
}

static inline void
try(int ret)
{
	if (ret < 0)
		check(0, rdmadev_last_error());
}

#endif
