/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Forwarding on the worker lcores. */

#ifndef TESTPMD_FORWARD_H
#define TESTPMD_FORWARD_H

#include "port.h"

#define FORWARD_MODE_NAMES "io|echo|txonly|rxonly|write|read|atomic"

/** One lcore's piece of work: from a queue of one port to the same queue of another. */
struct stream {
	struct port *rx_port;
	struct port *tx_port;
	uint16_t queue;
	uint16_t sent; /* of the packets that wait for room */
	uint16_t waiting;
	struct rte_mbuf *packets[MAX_BURST];
} __rte_cache_aligned;

struct mode {
	const char *name;
	void (*step)(struct stream *stream);
	bool pairs_ports;
	bool receives; /* so --rxq limits it */
	bool sends;
	bool one_sided;
	uint8_t op;
};

/* modes.c */
extern const struct mode modes[];
uint32_t txpkts_length(void);
/** Send one burst of packets that we make, and drop what does not fit by the deadline. */
void stream_send_first(struct stream *stream, double deadline);
/** Once its lcore is to stop. @return Whether requests are still out. */
bool stream_finish(struct stream *stream);

/* forward.c */
int forward_set_mode(const char *name);
int forward_set_segments(const char *list);
bool forward_is_running(void);
int forward_check_stopped(void);
int forward_start(uint32_t first_bursts);
void forward_stop(void);

#endif
