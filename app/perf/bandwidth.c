/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The bandwidth tests: what is measured of a stream, and perftest's barriers around it. */

#include <inttypes.h>

#include "report.h"
#include "stream.h"

/** When only receives can be counted, in both directions together if need be. */
static bool
counts_arrivals(const struct stream *stream)
{
	return stream->receives && (!stream->sends || perf_is_timed(stream->s->options));
}

static struct mark
mark_now(const struct stream *stream)
{
	return (struct mark){stream->completed + (counts_arrivals(stream) ? stream->received : 0),
			     rte_rdtsc()};
}

static void
sum_up(const struct stream *stream, struct mark start, struct mark end, bool partial)
{
	struct session *s = stream->s;
	double hz = (double)rte_get_tsc_hz();
	double rate = (double)(end.messages - start.messages) * hz /
		      (double)RTE_MAX(end.time - start.time, UINT64_C(1));
	double peak = stats_peak_rate(stream->posts, stream->post_marks, stream->completions,
				      stream->completion_marks);

	s->result = (struct result){
		.size = s->size,
		.iterations = end.messages - start.messages,
		.partial = partial,
		.peak = peak * hz * s->size / PERF_MIB,
		.average = rate * s->size / PERF_MIB,
		.mpps = rate / 1e6,
		.latency = stats_summary(s->stats, hz / US_PER_S),
	};
}

/* The target can check a write only when told: one barrier before that, and one after. */
static int
check_round(struct stream *stream, uint64_t start, uint64_t end)
{
	struct session *s = stream->s;
	bool is_target = !s->is_client || s->options->bidirectional;

	watch_serve_meanwhile(s);
	if ((stream->sends && session_drain_writes(s) < 0) || handshake_barrier(s) < 0)
		return -1;
	FOREACH_FLOW(flow, s)
		for (uint64_t i = start; is_target && i < end; i++)
			if (verify_payload(s, flow, exposed_slot(s, flow, i), s->size, i) < 0)
				return -1;
	return handshake_barrier(s);
}

/** Stream some of each flow's messages. @param last Receives the mark at the end. */
static int
stream_range(struct stream *stream, uint64_t start, uint64_t end, struct mark *last)
{
	const struct session *s = stream->s;
	bool in_rounds = s->options->verify && s->options->test->verb == PERF_WRITE;
	int ret = 0;

	*last = mark_now(stream);
	while (ret == 0 && start < end) {
		uint64_t next = in_rounds ? RTE_MIN(start + s->slots, end) : end;

		ret = stream_until(stream, next);
		*last = mark_now(stream);
		if (ret == 0 && in_rounds)
			ret = check_round(stream, start, next);
		start = next;
	}
	return ret;
}

/* Receives of this size must not meet the next. A QP keeps its number. */
static int
forget_lost_datagrams(const struct stream *stream)
{
	const struct session *s = stream->s;
	uint64_t total = s->options->messages * s->options->qps;

	if (!stream->receives || stream->received == total)
		return 0;
	perf_warn("%" PRIu64 " of %" PRIu64 " datagrams of %u bytes were lost",
		  total - stream->received, total, s->size);
	FOREACH_FLOW(flow, s)
		if (perf_library(rdmadev_qp_reset(flow->qp)) < 0)
			return -1;
	return 0;
}

static int
measure_count(struct stream *stream)
{
	struct session *s = stream->s;
	const struct perf_options *o = s->options;
	struct mark start, end;
	uint64_t before;
	int ret = stream_range(stream, 0, o->warmup, &start);

	if (ret < 0)
		return -1;
	stats_reset(s->stats);
	stream->marking = !o->no_peak && o->iterations * o->qps <= STREAM_MARKS;
	stream->first_arrival.time = 0;
	before = RTE_MIN(start.messages, o->warmup * o->qps);
	start = mark_now(stream);
	ret = stream_range(stream, o->warmup, o->messages, &end);
	/* A receiver's clock starts when the first messages have come, so those are not timed. */
	if (counts_arrivals(stream) && stream->first_arrival.time != 0) {
		if (stream->first_arrival.messages < end.messages)
			start = stream->first_arrival;
		if (o->datagrams)
			end.time = stream->last_arrival;
	}
	sum_up(stream, start, end, ret < 0);
	s->result.iterations = end.messages - before;
	return ret ?: forget_lost_datagrams(stream);
}

static int
stream_for(struct stream *stream, uint64_t deadline)
{
	watch_set_deadline(stream->s, deadline);
	return rte_rdtsc() < deadline ? stream_until(stream, PERF_ENDLESS) : 0;
}

static int
measure_period(struct stream *stream, uint64_t deadline)
{
	struct session *s = stream->s;
	struct mark start = mark_now(stream);
	struct cpu_times cpu = {0};
	int ret;

	stats_reset(s->stats);
	if (s->options->cpu_util)
		cpu_use(&cpu);
	ret = stream_for(stream, deadline);
	sum_up(stream, start, mark_now(stream), ret < 0);
	s->result.cpu_util = s->options->cpu_util ? cpu_use(&cpu) : 0;
	return ret;
}

static int
measure_time(struct stream *stream)
{
	struct session *s = stream->s;
	const struct perf_options *o = s->options;
	uint64_t period = seconds_to_ticks(o->duration), margin = seconds_to_ticks(o->margin), end;

	if (stream_until(stream, o->warmup) < 0)
		return -1;
	for (end = rte_rdtsc() + period; o->endless; end += period) {
		if (measure_period(stream, end) < 0)
			return -1;
		report_result(s);
	}
	s->watch.measured_until = end - margin;
	return stream_for(stream, end - period + margin) ?: measure_period(stream, end - margin)
		?: stream_for(stream, end);
}

static int
report_sum(struct session *s)
{
	struct result ours = s->result, theirs;

	if (handshake_swap_results(s, &ours, &theirs) < 0)
		return -1;
	s->result.peak += theirs.peak;
	s->result.average += theirs.average;
	s->result.mpps += theirs.mpps;
	report_sides(s, &ours, &theirs);
	return 0;
}

static int
run_size(struct stream *stream)
{
	struct session *s = stream->s;
	const struct perf_options *o = s->options;
	bool meets = o->two_sided || o->bidirectional, is_send = o->test->verb == PERF_SEND;
	bool sums = o->bidirectional && !(o->two_sided && perf_is_timed(o));
	struct mark unused;

	stream_reset(stream);
	s->result.iterations = 0;
	if (!stream->sends && !stream->receives) {
		if (!o->verify || o->test->verb != PERF_WRITE)
			return 0;
		return stream_range(stream, 0, o->warmup, &unused)
			       ?: stream_range(stream, o->warmup, o->messages, &unused);
	}
	if ((stream->receives && queues_start_receiving(s) < 0) ||
	    (meets && handshake_barrier(s) < 0))
		return -1;
	if ((perf_is_timed(o) ? measure_time(stream) : measure_count(stream)) < 0) {
		if (perf_was_stopped() && s->result.iterations > 0)
			report_result(s);
		return -1;
	}
	if (o->bidirectional && !o->two_sided)
		watch_serve_meanwhile(s);
	/* Sends swap their results before the barrier of -a, and the others after it. */
	if (meets && o->all_sizes && !is_send && handshake_barrier(s) < 0)
		return -1;
	if (sums && report_sum(s) < 0)
		return -1;
	if (!sums)
		report_result(s);
	return is_send && o->all_sizes ? handshake_barrier(s) : 0;
}

/* The server of a one-sided test measures nothing, and prints the client's last figures. */
static int
share_result(struct session *s)
{
	struct result theirs;

	if (!s->is_client)
		watch_serve_meanwhile(s);
	if (handshake_barrier(s) < 0 || handshake_swap_results(s, &s->result, &theirs) < 0)
		return -1;
	if (!s->is_client) {
		s->result = theirs;
		report_result(s);
	}
	return 0;
}

int
bandwidth_run(struct session *s)
{
	const struct perf_options *o = s->options;
	struct stream *stream = stream_create(s);
	int ret = 0;

	if (stream == NULL)
		return -1;
	for (uint64_t size = s->min_size; ret == 0 && size <= s->max_size; size *= 2) {
		session_set_size(s, (uint32_t)size);
		ret = run_size(stream);
	}
	stream_destroy(stream);
	return ret ?: (o->two_sided || o->bidirectional ? 0 : share_result(s)) ?: handshake_barrier(s);
}
