/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <stdlib.h>

#include <rte_bitops.h>

#include "stream.h"

#define STRAGGLER_SECONDS 0.2

struct stream *
stream_create(struct session *s)
{
	const struct perf_options *o = s->options;
	struct stream *stream = perf_calloc(1, sizeof(*stream));

	if (stream == NULL)
		return NULL;
	stream->s = s;
	stream->sends = s->is_client || o->bidirectional;
	stream->receives = o->two_sided && (!s->is_client || o->bidirectional);
	stream->requests = perf_calloc(o->post_list, sizeof(*stream->requests));
	stream->sges = perf_calloc(o->post_list, sizeof(*stream->sges));
	stream->times_mask =
		rte_align32pow2((uint32_t)(o->verify ? o->tx_depth : o->tx_depth / o->cq_mod) + 1) -
		1;
	stream->post_times =
		perf_calloc(o->qps, (stream->times_mask + 1) * sizeof(*stream->post_times));
	if (stream->requests == NULL || stream->sges == NULL || stream->post_times == NULL) {
		stream_destroy(stream);
		return NULL;
	}
	for (size_t i = 0; i < o->post_list; i++) {
		stream->requests[i] = queues_request(s);
		stream->requests[i].sge = &stream->sges[i];
	}
	return stream;
}

void
stream_destroy(struct stream *stream)
{
	free(stream->requests);
	free(stream->sges);
	free(stream->post_times);
	free(stream);
}

void
stream_reset(struct stream *stream)
{
	const struct perf_options *o = stream->s->options;

	stream->window = o->verify ? stream->s->slots : o->tx_depth;
	stream->posted = stream->completed = stream->received = 0;
	stream->post_marks = stream->completion_marks = 0;
	stream->marking = false;
	STAILQ_INIT(&stream->ready);
	FOREACH_FLOW(flow, stream->s)
		flow->is_ready = false;
}

static inline void
make_ready(struct stream *stream, struct flow *flow)
{
	if (!flow->is_ready)
		STAILQ_INSERT_TAIL(&stream->ready, flow, ready_link);
	flow->is_ready = true;
}

static inline uint64_t *
post_time(const struct stream *stream, const struct flow *flow, uint32_t signal)
{
	return &stream->post_times[(size_t)flow->index * (stream->times_mask + 1) +
				   (signal & stream->times_mask)];
}

/* Each slot of an atomic test is a counter, which a swap raises by one as an addition does. */
static void
prepare_unusual(const struct session *s, const struct flow *flow, struct rdmadev_request *request,
		size_t offset)
{
	if (perf_fetches(s->options->test))
		verify_before_fetch(s, flow, flow->posted);
	else
		verify_fill(s, flow, flow->own + offset, s->size, flow->posted);
	if (s->options->compare_swap) {
		request->compare = flow->posted / s->slots;
		request->operand = request->compare + 1;
	}
	request->imm = (uint32_t)flow->posted;
}

/** Count one more message of a flow. @return Its flags. */
static __rte_always_inline uint32_t
next_flags(const struct stream *stream, struct flow *flow)
{
	const struct session *s = stream->s;

	flow->slot = flow->slot + 1 < s->slots ? flow->slot + 1 : 0;
	if (++flow->posted - flow->signalled != RTE_MIN(s->options->cq_mod, stream->window) &&
	    flow->posted != stream->end)
		return inline_flag(s);
	flow->signalled = flow->posted;
	*post_time(stream, flow, flow->signals_posted++) = rte_rdtsc();
	return inline_flag(s) | RDMADEV_F_SIGNAL;
}

static int
post_list(struct stream *stream, struct flow *flow, uint16_t count)
{
	const struct session *s = stream->s;
	const struct perf_options *o = s->options;

	if (stream->marking)
		stream->posts[stream->post_marks++] = (struct mark){stream->posted, rte_rdtsc()};
	for (uint16_t i = 0; i < count; i++) {
		struct rdmadev_request *request = &stream->requests[i];
		size_t offset = (size_t)flow->slot * s->stride;

		if (unlikely(o->verify || o->compare_swap))
			prepare_unusual(s, flow, request, offset);
		stream->sges[i] = rdmadev_mr_sge(s->mr, flow->own - s->buffer + offset, s->size);
		request->flags = next_flags(stream, flow);
		request->id = flow->posted;
		request->remote =
			(struct rdmadev_remote){flow->remote.addr + offset, flow->remote.rkey};
		request->ah = flow->ah;
	}
	stream->posted += count;
	if (rdmadev_post_burst(flow->qp, stream->requests, count) != count)
		return perf_fail("cannot post: %s", rdmadev_last_error());
	rdmadev_submit(flow->qp);
	return 0;
}

/* One plain send or write, with its own doorbell. That is the default, and needs no list. */
static __rte_always_inline int
post_one(struct stream *stream, struct flow *flow)
{
	const struct session *s = stream->s;
	size_t offset = (size_t)flow->slot * s->stride;
	struct rdmadev_sge sge = rdmadev_mr_sge(s->mr, flow->own - s->buffer + offset, s->size);
	struct rdmadev_remote remote = {flow->remote.addr + offset, flow->remote.rkey};
	uint32_t flags = next_flags(stream, flow) | RDMADEV_F_SUBMIT;
	int ret = stream->requests->op == RDMADEV_OP_SEND
			  ? rdmadev_send(flow->qp, flow->posted, sge, flags)
			  : rdmadev_write(flow->qp, flow->posted, sge, remote, flags);

	stream->posted++;
	return likely(ret == 0) ? 0 : perf_fail("cannot post: %s", rdmadev_last_error());
}

static bool
posts_singly(const struct stream *stream)
{
	const struct perf_options *o = stream->s->options;

	return o->post_list == 1 && !o->verify && !o->datagrams && !stream->marking &&
	       stream->s->credits == NULL &&
	       (stream->requests->op == RDMADEV_OP_SEND ||
		stream->requests->op == RDMADEV_OP_WRITE);
}

static int
fill_next(struct stream *stream)
{
	struct flow *flow = STAILQ_FIRST(&stream->ready);
	const struct session *s = stream->s;

	STAILQ_REMOVE_HEAD(&stream->ready, ready_link);
	flow->is_ready = false;
	if (posts_singly(stream))
		for (uint64_t end = RTE_MIN(stream->end, flow->completed + stream->window);
		     flow->posted < end;)
			if (post_one(stream, flow) < 0)
				return -1;
	while (flow->posted < stream->end) {
		uint64_t room = stream->window - (flow->posted - flow->completed);
		uint64_t count = RTE_MIN(s->options->post_list, stream->end - flow->posted);

		if (unlikely(s->credits != NULL))
			room = RTE_MIN(room, credit_left(s, flow));
		/* Wait for room for a whole list, unless no completion is coming to make it. */
		if (room < count && flow->signalled > flow->completed)
			break;
		if (room == 0) {
			make_ready(stream, flow);
			break;
		}
		if (post_list(stream, flow, (uint16_t)RTE_MIN(count, room)) < 0)
			return -1;
	}
	return 0;
}

static int
on_completion(struct stream *stream, struct flow *flow, uint64_t id)
{
	const struct session *s = stream->s;

	if (unlikely(s->options->verify) && perf_fetches(s->options->test))
		for (uint64_t i = flow->completed; i < id; i++)
			if (verify_fetched(s, flow, i) < 0)
				return -1;
	stats_add(s->stats, rte_rdtsc() - *post_time(stream, flow, flow->signals_completed++));
	stream->completed += id - flow->completed;
	flow->completed = id;
	make_ready(stream, flow);
	return 0;
}

static int
on_arrival(struct stream *stream, struct flow *flow, const struct rdmadev_completion *completion)
{
	struct session *s = stream->s;

	if (unlikely(s->options->verify) && verify_received(s, flow, completion) < 0)
		return -1;
	flow->received++;
	stream->received++;
	return queues_repost(s, flow, completion->id)
		       ?: unlikely(s->credits != NULL) ? credit_grant(s, flow)
						       : 0;
}

static void
note_times(struct stream *stream, bool completed, bool arrived)
{
	if (completed && stream->marking)
		stream->completions[stream->completion_marks++] =
			(struct mark){stream->completed, rte_rdtsc()};
	if (arrived && stream->first_arrival.time == 0)
		stream->first_arrival = (struct mark){stream->received, rte_rdtsc()};
	if (arrived && stream->s->options->datagrams)
		stream->last_arrival = rte_rdtsc();
	__atomic_store_n(&stream->s->done, stream->sends ? stream->completed : stream->received,
			 __ATOMIC_RELAXED);
}

static int
reap(struct stream *stream)
{
	struct rdmadev_completion completions[PERF_POLL_BURST];
	uint64_t completed = stream->completed, received = stream->received;
	int count = session_poll(stream->s, completions), ret = 0;

	if (count <= 0)
		return count;
	for (int i = 0; ret == 0 && i < count; i++) {
		struct flow *flow = flow_of(stream->s, &completions[i]);

		if (completions[i].op >= RDMADEV_OP_RECV) {
			ret = on_arrival(stream, flow, &completions[i]);
		} else if (likely(completions[i].id != 0)) {
			ret = on_completion(stream, flow, completions[i].id);
		} else {
			flow->credit_writes--;
			ret = credit_grant(stream->s, flow);
		}
	}
	note_times(stream, stream->completed != completed, stream->received != received);
	return ret;
}

/* Their sender has gone on to the next barrier, or waits to hear from us, and nothing comes. */
static bool
datagrams_have_ended(const struct stream *stream)
{
	const struct session *s = stream->s;

	return s->options->datagrams &&
	       (s->watch.message ||
		((stream->sends || s->channel.is_client) && stream->first_arrival.time != 0)) &&
	       rte_rdtsc() - stream->last_arrival > seconds_to_ticks(STRAGGLER_SECONDS);
}

int
stream_until(struct stream *stream, uint64_t end)
{
	struct session *s = stream->s;
	uint64_t total = end * s->options->qps;

	stream->end = end;
	stream->last_arrival = rte_rdtsc();
	FOREACH_FLOW(flow, s)
		if (stream->sends)
			make_ready(stream, flow);
	while (!s->watch.time_is_up &&
	       ((stream->sends && stream->completed < total) ||
		(stream->receives && stream->received < total && !datagrams_have_ended(stream))))
		if ((!STAILQ_EMPTY(&stream->ready) && fill_next(stream) < 0) || reap(stream) < 0)
			return -1;
	return 0;
}
