/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * perftest's TCP side channel. Each step swaps two messages of one size; the client writes first.
 * Between two of our own ends, a byte before each message says whether it is data or a failure.
 */

#ifndef PERF_CHANNEL_H
#define PERF_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHANNEL_MAX_MESSAGE 512

struct channel {
	int fd;
	bool is_client;
	bool peer_is_ours;
	bool running; /* set-up is over */
	double timeout;
};

enum channel_news { CHANNEL_QUIET, CHANNEL_MESSAGE, CHANNEL_CLOSED };

/* All return -1 with the failure recorded. */

/** Wait for one client, on every address. */
int channel_serve(struct channel *channel, uint16_t port);
int channel_connect(struct channel *channel, const char *host, uint16_t port);
/** Two connected ends on loopback. With @p port 0, any free one is used. */
int channel_pair(struct channel *server, struct channel *client, uint16_t port);

int channel_exchange(struct channel *channel, const void *ours, void *theirs, size_t size);
/** Look without waiting. @return enum channel_news, or -1 if the peer has reported a failure. */
int channel_peek(struct channel *channel);
/** Record that the peer has gone. @return -1. */
int channel_lost(const struct channel *channel);
/** Tell one of our own ends of any recorded failure, and close. */
void channel_close(struct channel *channel);

#endif
