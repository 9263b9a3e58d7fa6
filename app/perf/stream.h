/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Keeping every QP of a bandwidth test full, and its receives posted. */

#ifndef PERF_STREAM_H
#define PERF_STREAM_H

#include "perf.h"

#define STREAM_MARKS 20000 /* above this many messages, as in perftest, no peak is worked out */

/** What shows that a message has reached the peer. */
enum proof {
	PROOF_COMPLETION,
	PROOF_READ, /* the answer to a later read */
	PROOF_CREDIT, /* a stock receiver's count of its messages */
	PROOF_NONE, /* completions are counted, but give no figure */
};

struct stream {
	struct session *s;
	struct rdmadev_request *requests;
	struct rdmadev_sge *sges;
	bool sends;
	bool receives;
	uint64_t window; /* messages in flight on each flow */
	uint64_t moderation; /* one message in this many is signalled */
	bool adapts_moderation;
	uint64_t slow_ticks; /* a stream is slow if it takes this long for each message */
	uint64_t started;
	STAILQ_HEAD(, flow) ready; /* which may have room */

	/* Of all flows together. */
	uint64_t posted;
	uint64_t completed;
	uint64_t received;
	struct tally delivered; /* our messages that the peer is known to have */
	struct tally arrived; /* the peer's messages */
	bool has_arrivals; /* since it was last cleared */
	uint64_t idle_at; /* the last poll that found nothing, before those arrivals */
	uint64_t run_began;
	double arrival_rate; /* in messages a tick, of the latest measurement */

	enum proof proof;
	uint32_t reads_out;
	struct mark pace; /* the messages of a recent round, and how long they took */

	uint64_t *post_times; /* a ring for each flow, of its signalled requests */
	uint32_t times_mask;

	bool marking;
	size_t post_marks;
	size_t completion_marks;
	struct mark posts[STREAM_MARKS];
	struct mark completions[STREAM_MARKS];
};

/** @return NULL, with the failure recorded, for lack of memory. */
struct stream *stream_create(struct session *s);
void stream_destroy(struct stream *stream);
/** Start on the session's size, right after any barrier with the peer. */
void stream_reset(struct stream *stream);
/** Go on until each flow has had @p end messages, or time is up, or datagrams have stopped. */
int stream_until(struct stream *stream, uint64_t end);
/** Go on until each flow has sent @p count more messages, or time is up. */
int stream_more(struct stream *stream, uint64_t count);
/** Poll once, and post no message. */
int stream_reap(struct stream *stream);
/** Record that the peer has this many messages by now. */
void stream_note_delivered(struct stream *stream, uint64_t messages);

/* delivery.c: these two run the stream, and bring its count of delivered messages up to date. */
/** Until each flow has had @p end messages. */
int delivery_count(struct stream *stream, uint64_t end);
/** Until the deadline, or a little longer if messages are still on their way. */
int delivery_time(struct stream *stream, uint64_t deadline);
enum proof delivery_choose_proof(const struct session *s);

#endif
