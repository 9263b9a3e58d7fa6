/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Learning what has reached the peer. Without RDMADEV_CAP_ACK, a send or write completes when TCP
 * has taken it, and TCP takes megabytes. But a read is answered only after the messages before it
 * are in place (RFC 5040 section 5.5). So the stream runs in rounds, each ending with a read on
 * every QP. A round's end leaves the link idle for one round trip, so rounds are few and long.
 */

#include <string.h>

#include "stream.h"

/* A counted run confirms now and then, for the peak and for the results so far. */
#define SHORTEST_SLICE_SECONDS 0.1
#define LONGEST_SLICE_SECONDS 1.0
/* A timed run starts small, because what TCP has taken cannot be called back at the deadline. */
#define FIRST_ROUND_BYTES 32768u
#define FRAME_OVERHEAD_BYTES 24u
#define ROUND_GROWTH 8.0
#define ROUND_EXCESS 1.02 /* so that one round usually reaches the deadline */

/* MPA revision 1 does not tell us that a stock peer takes no reads. */
static bool
peer_takes_reads(const struct session *s)
{
	const char *device = s->options->device;

	return s->reads > 0 &&
	       (s->channel.peer_is_ours || device == NULL || strstr(device, ",mpa=1") == NULL);
}

enum proof
delivery_choose_proof(const struct session *s)
{
	bool peer_sends = s->options->two_sided || s->options->bidirectional;

	if (!queues_complete_early(s))
		return PROOF_COMPLETION;
	/* siw fails the connection if an empty read comes while it is sending data or credits. */
	if (peer_takes_reads(s) && (queues_confirm_by_byte(s) || !peer_sends))
		return PROOF_READ;
	return credit_will_be_reported(s) ? PROOF_CREDIT : PROOF_NONE;
}

static int
post_read(struct stream *stream, struct flow *flow)
{
	const struct session *s = stream->s;
	struct rdmadev_sge sge =
		rdmadev_mr_sge(s->mr, flow->own - s->buffer, queues_confirm_by_byte(s));

	stream->reads_out++;
	return perf_library(
		rdmadev_read(flow->qp, 0, sge, flow->remote, RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT));
}

/** End a round. Time is up afterwards only if a stock peer has left at the end of a timed run. */
static int
confirm_by_reads(struct stream *stream)
{
	struct session *s = stream->s;

	watch_set_deadline(s, UINT64_MAX);
	if (stream->delivered.last.messages == stream->posted)
		return 0;
	FOREACH_FLOW(flow, s) {
		while (flow->posted - flow->completed == s->options->tx_depth &&
		       !s->watch.time_is_up)
			if (stream_reap(stream) < 0)
				return -1;
		if (!s->watch.time_is_up && post_read(stream, flow) < 0)
			return -1;
	}
	while (stream->reads_out > 0 && !s->watch.time_is_up)
		if (stream_reap(stream) < 0)
			return -1;
	if (!s->watch.time_is_up)
		stream_note_delivered(stream, stream->posted);
	return 0;
}

/* The messages after the peer's last credit stay unconfirmed, and so are not timed. */
static int
await_last_credits(struct stream *stream)
{
	struct session *s = stream->s;

	FOREACH_FLOW(flow, s)
		while (credit_is_due(s, flow) && !s->watch.message)
			if (stream_reap(stream) < 0)
				return -1;
	return stream_reap(stream);
}

int
delivery_count(struct stream *stream, uint64_t end)
{
	struct session *s = stream->s;
	double slice = SHORTEST_SLICE_SECONDS;
	bool has_more;

	if (stream->proof != PROOF_READ) {
		if (stream_until(stream, end) < 0)
			return -1;
		return stream->proof == PROOF_CREDIT ? await_last_credits(stream) : 0;
	}
	do {
		watch_set_deadline(s, rte_rdtsc() + seconds_to_ticks(slice));
		if (stream_until(stream, end) < 0)
			return -1;
		has_more = s->watch.time_is_up;
		if (confirm_by_reads(stream) < 0)
			return -1;
		slice = RTE_MIN(2 * slice, LONGEST_SLICE_SECONDS);
	} while (has_more);
	return 0;
}

/** How many messages of each flow should last for this long, at the pace of an earlier round. */
static uint64_t
plan_round(const struct stream *stream, uint64_t ticks)
{
	const struct session *s = stream->s;
	double messages = (double)FIRST_ROUND_BYTES / ((double)s->size + FRAME_OVERHEAD_BYTES);

	if (stream->pace.messages > 0)
		messages = (double)stream->pace.messages *
			   RTE_MIN(ROUND_EXCESS * (double)ticks / (double)stream->pace.time,
				   ROUND_GROWTH);
	return (uint64_t)(messages / (double)s->options->qps) + 1;
}

static int
run_round(struct stream *stream, uint64_t deadline)
{
	const struct mark start = {stream->posted, rte_rdtsc()};
	struct mark round;

	watch_set_deadline(stream->s, deadline);
	if (stream_more(stream, plan_round(stream, deadline - RTE_MIN(start.time, deadline))) < 0 ||
	    confirm_by_reads(stream) < 0)
		return -1;
	round = (struct mark){stream->posted - start.messages, rte_rdtsc() - start.time};
	/* A short round that fills the rest of a period shows the round trip, not the link's rate.
	 */
	if (round.messages >= stream->pace.messages / 2 || round.time >= stream->pace.time / 2)
		stream->pace = round;
	return 0;
}

int
delivery_time(struct stream *stream, uint64_t deadline)
{
	if (stream->proof != PROOF_READ) {
		watch_set_deadline(stream->s, deadline);
		return rte_rdtsc() < deadline ? stream_until(stream, PERF_ENDLESS) : 0;
	}
	do {
		if (run_round(stream, deadline) < 0)
			return -1;
	} while (rte_rdtsc() < deadline && !stream->s->watch.time_is_up);
	return 0;
}
