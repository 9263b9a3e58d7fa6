/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* One end of a test. Calls return 0, or -1 with the failure recorded. */

#ifndef PERF_H
#define PERF_H

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include <rdmadev.h>

#include "channel.h"
#include "meeting.h"
#include "options.h"
#include "outcome.h"
#include "stats.h"

#define PERF_KEY_SIZE 108
#define PERF_POLL_BURST 32

/** What tells whether the peer is still there. Times are TSC. */
struct watch {
	uint32_t turns;
	bool heard; /* set by the loops when something comes */
	bool message; /* one waits on the side channel */
	uint64_t next_check;
	uint64_t heard_at;
	uint64_t counted_at;
	uint64_t packets;
	uint64_t closed_at;
};

/** perftest's flow control, for send_bw on a device whose sends cannot wait for a receive. */
struct credit {
	struct rdmadev_mr *mr; /* NULL where it is not needed */
	uint32_t granted; /* the receiver writes here how many messages it has taken */
	uint64_t told;
	uint32_t in_flight;
};

struct session {
	const struct perf_options *options;
	struct channel channel;
	struct meeting meeting;
	struct watch watch;
	struct rdmadev *dev;
	struct rdmadev_cq *cq;
	struct rdmadev_qp *qp;
	struct rdmadev_mr *mr;
	struct rdmadev_ah *ah; /* with -c UD */
	struct credit credit;
	bool by_address; /* with -R, or for want of endpoints */

	/* As agreed with the peer, or fitted to the device. */
	uint32_t mtu;
	uint32_t cycle_buffer;
	uint32_t cache_line;
	uint32_t inline_size;
	uint32_t rx_depth;
	uint32_t min_size;
	uint32_t max_size;
	uint32_t headroom; /* before each payload that is received, for a datagram's GRH */

	/* Two areas: what we send from or fetch into, then what the peer reaches. */
	uint8_t *buffer;
	size_t area_size;
	bool buffer_is_mapped;
	struct rdmadev_dm *dm; /* with --dm; the buffer is then only a copy */

	struct rdmadev_endpoint local;
	struct rdmadev_endpoint peer;
	struct rdmadev_remote remote;
	char key_message[PERF_KEY_SIZE];

	/* The size in progress. Message i uses slot i % slots of each area. */
	uint32_t size;
	uint32_t stride;
	uint32_t slots;
};

struct bandwidth_result {
	uint64_t size;
	uint64_t iterations;
	double peak; /* these two in MiB/s */
	double average;
	double mpps;
};

static inline size_t
slot_offset(const struct session *s, uint64_t message)
{
	return s->slots == 1 ? 0 : (size_t)(message % s->slots) * s->stride;
}

static inline uint8_t *
own_slot(const struct session *s, uint64_t message)
{
	return s->buffer + slot_offset(s, message);
}

static inline uint8_t *
exposed_slot(const struct session *s, uint64_t message)
{
	return s->buffer + s->area_size + slot_offset(s, message) + s->headroom;
}

static inline uint8_t
inline_flag(const struct session *s)
{
	return s->size <= s->inline_size ? RDMADEV_F_INLINE : 0;
}

/** After the CPU has changed part of the buffer. A device that has died shows in the next poll. */
static inline void
buffer_changed(const struct session *s, const uint8_t *at, size_t size)
{
	if (unlikely(s->dm != NULL))
		rdmadev_dm_write(s->dm, at - s->buffer, at, size);
}

/** Before the CPU looks at what the device may have changed. @return @p at. */
static inline const uint8_t *
buffer_look(const struct session *s, const uint8_t *at, size_t size)
{
	if (unlikely(s->dm != NULL))
		rdmadev_dm_read(s->dm, at - s->buffer, s->buffer + (at - s->buffer), size);
	return at;
}

/* buffer.c */
int buffer_create(struct session *s, uint32_t access);
void buffer_destroy(struct session *s);

/* session.c */
/** Fit the options to the device, which the caller has opened. */
int session_start(struct session *s);
int session_wait_for_link(struct session *s);
uint32_t session_ack_timeout_us(const struct session *s);
int session_create_queues(struct session *s);
void session_set_size(struct session *s, uint32_t size);
/** Post the receive for a message of the size in progress. */
int session_post_recv(struct session *s, uint64_t message);
/** With --verify, wait until the peer has all that we wrote. */
int session_drain_writes(struct session *s);
/** Post as many of a run's receives as fit, and tell the peer. */
int session_start_receiving(struct session *s, bool receives);
/** Reap completions, all of them successes. @return How many, or -1. */
int session_poll(struct session *s, struct rdmadev_completion completions[PERF_POLL_BURST]);
void session_close(struct session *s);

/* credit.c */
bool credit_is_needed(const struct session *s);
int credit_create(struct session *s);
/** How many more messages may go, after @p sent. */
uint64_t credit_left(const struct session *s, uint64_t sent);
int credit_grant(struct session *s, uint64_t received);

/* key.c */
size_t key_size(const struct session *s);
/** Write our own into the session. */
void key_format(struct session *s);
bool key_parse(struct session *s, const char message[PERF_KEY_SIZE + 1]);

/* handshake.c */
/** All of the side channel up to the first test: afterwards the QP is connected. */
int handshake_connect(struct session *s);
int handshake_barrier(struct session *s);
/** The server of a one-sided test takes the client's result. */
int handshake_share_result(struct session *s, struct bandwidth_result *result);

/* watch.c */
void watch_start(struct session *s);
int watch_check(struct session *s);
/** Serve the peer's one-sided requests until it speaks on the side channel. */
int watch_serve(struct session *s);

/** For each turn of a waiting loop: fails on a signal, and on a peer that is gone or silent. */
static inline int
watch_turn(struct session *s)
{
	return likely(++s->watch.turns % 64 != 0) ? 0 : watch_check(s);
}

/* latency.c and bandwidth.c */
int latency_run(struct session *s);
int bandwidth_run(struct session *s);

/* verify.c: these do nothing without --verify. */
void verify_fill(const struct session *s, uint8_t *payload, uint32_t size, uint64_t message);
int verify_payload(const struct session *s, const uint8_t *payload, uint32_t size,
		   uint64_t message);
int verify_received(const struct session *s, const struct rdmadev_completion *completion);
/** Give the area that the peer will read its known bytes. */
void verify_prepare_exposed(const struct session *s);
/** Spoil the slot into which a read or atomic is about to come, and check it afterwards. */
void verify_before_fetch(const struct session *s, uint64_t message);
int verify_fetched(const struct session *s, uint64_t message);

/* report.c */
/** Print nothing from now on: the other end of a pair reports. */
void report_silence(void);
void report_header(const struct session *s);
void report_latency(const struct session *s, const struct latency_result *result);
void report_bandwidth(const struct session *s, const struct bandwidth_result *result);
void report_end(const struct perf_options *options);

#endif
