/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The bandwidth tests. The client streams; the server receives, or only serves. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>

#include "perf.h"

#define PEAK_ITERATIONS 20000 /* above this, as in perftest, the peak is not worked out */
#define MIB 1048576.0
#define STRAGGLER_SECONDS 0.2

struct run {
	struct session *s;
	struct rdmadev_request *requests;
	struct rdmadev_sge *sges;
	uint64_t window; /* messages in flight */
	uint64_t posted;
	uint64_t signalled; /* messages up to the last that will give a completion */
	uint64_t completed;
	uint32_t slot;
	bool marking;
	size_t post_marks;
	size_t completion_marks;
	struct mark posts[PEAK_ITERATIONS];
	struct mark completions[PEAK_ITERATIONS];
};

/* The target can check a write only when told, so with --verify writes go in rounds of slots. */
static uint64_t
end_of_round(const struct session *s, uint64_t start)
{
	const struct perf_options *o = s->options;

	return o->verify && o->test->verb == PERF_WRITE ? RTE_MIN(start + s->slots, o->iterations)
							: o->iterations;
}

static int
post_list(struct run *run, uint16_t count, uint64_t end)
{
	struct session *s = run->s;
	const struct perf_options *o = s->options;
	uint64_t cq_mod = RTE_MIN(o->cq_mod, run->window);

	if (run->marking)
		run->posts[run->post_marks++] = (struct mark){run->posted, rte_rdtsc()};
	for (uint16_t i = 0; i < count; i++) {
		struct rdmadev_request *request = &run->requests[i];
		size_t offset = (size_t)run->slot * s->stride;

		if (unlikely(o->verify) && perf_fetches(o->test))
			verify_before_fetch(s, run->posted);
		else if (unlikely(o->verify))
			verify_fill(s, s->buffer + offset, s->size, run->posted);
		run->sges[i] = rdmadev_mr_sge(s->mr, offset, s->size);
		run->slot = run->slot + 1 < s->slots ? run->slot + 1 : 0;
		request->id = ++run->posted;
		request->remote.addr = s->remote.addr + offset;
		request->flags = inline_flag(s);
		if (run->posted - run->signalled == cq_mod || run->posted == end) {
			request->flags |= RDMADEV_F_SIGNAL;
			run->signalled = run->posted;
		}
	}
	if (rdmadev_post_burst(s->qp, run->requests, count) != count)
		return perf_fail("cannot post: %s", rdmadev_last_error());
	rdmadev_submit(s->qp);
	return 0;
}

static int
reap(struct run *run)
{
	struct rdmadev_completion completions[PERF_POLL_BURST];
	const struct perf_options *o = run->s->options;
	int count = session_poll(run->s, completions);

	if (count <= 0)
		return count;
	if (run->marking)
		run->completions[run->completion_marks++] =
			(struct mark){completions[count - 1].id, rte_rdtsc()};
	if (o->verify && perf_fetches(o->test))
		for (uint64_t i = run->completed; i < completions[count - 1].id; i++)
			if (verify_fetched(run->s, i) < 0)
				return -1;
	run->completed = completions[count - 1].id;
	return 0;
}

static int
stream(struct run *run, uint64_t end)
{
	while (run->completed < end) {
		uint64_t room = run->window - (run->posted - run->completed);
		uint64_t count = RTE_MIN(run->s->options->post_list, end - run->posted);

		if (unlikely(run->s->credit.mr != NULL))
			room = RTE_MIN(room, credit_left(run->s, run->posted));
		/* Wait for room for a whole list, unless no completion is coming to make it. */
		if (room < count)
			count = run->signalled > run->completed ? 0 : room;
		if ((count > 0 ? post_list(run, (uint16_t)count, end) : reap(run)) < 0)
			return -1;
	}
	return 0;
}

static struct bandwidth_result
result_of(const struct session *s, uint64_t messages, uint64_t ticks, double peak_per_tick)
{
	double hz = (double)rte_get_tsc_hz(),
	       rate = (double)messages * hz / (double)RTE_MAX(ticks, UINT64_C(1));

	return (struct bandwidth_result){
		.size = s->size,
		.iterations = s->options->iterations,
		.peak = peak_per_tick * hz * s->size / MIB,
		.average = rate * s->size / MIB,
		.mpps = rate / 1e6,
	};
}

static int
send_all(struct run *run, struct bandwidth_result *result)
{
	struct session *s = run->s;
	const struct perf_options *o = s->options;
	uint64_t start = rte_rdtsc(), ticks = 0;

	run->posted = run->signalled = run->completed = 0;
	run->post_marks = run->completion_marks = run->slot = 0;
	run->window = o->verify ? s->slots : o->tx_depth;
	while (run->completed < o->iterations) {
		if (stream(run, end_of_round(s, run->completed)) < 0)
			return -1;
		ticks = rte_rdtsc() - start;
		if (session_drain_writes(s) < 0)
			return -1;
		/* One barrier says that a round is there, and the next that it has been checked. */
		for (int i = 0; i < 2 && o->verify && o->test->verb == PERF_WRITE; i++)
			if (handshake_barrier(s) < 0)
				return -1;
	}
	*result = result_of(s, o->iterations, ticks,
			    stats_peak_rate(run->posts, run->post_marks, run->completions,
					    run->completion_marks));
	return 0;
}

/* Their sender has gone on to the next barrier, and nothing has come for a while. */
static bool
datagrams_have_ended(const struct session *s, uint64_t last_at)
{
	return s->options->datagrams && s->watch.message &&
	       (double)(rte_rdtsc() - last_at) > STRAGGLER_SECONDS * (double)rte_get_tsc_hz();
}

static int
poll_receives(struct session *s, uint64_t received,
	      struct rdmadev_completion completions[PERF_POLL_BURST])
{
	int count, kept = 0;

	if (likely(s->credit.mr == NULL))
		return session_poll(s, completions);
	count = credit_grant(s, received) < 0 ? -1 : session_poll(s, completions);
	for (int i = 0; i < count; i++) {
		if (completions[i].op >= RDMADEV_OP_RECV)
			completions[kept++] = completions[i];
		else
			s->credit.in_flight--;
	}
	return count < 0 ? -1 : kept;
}

/* The clock starts when the first messages have come, so those are not counted. */
static int
receive_all(struct session *s, struct bandwidth_result *result)
{
	struct rdmadev_completion completions[PERF_POLL_BURST];
	uint64_t total = s->options->iterations, received = 0, untimed = 0, start = rte_rdtsc();
	uint64_t last_at = start;

	while (received < total && !datagrams_have_ended(s, last_at)) {
		int count = poll_receives(s, received, completions);

		if (count < 0)
			return -1;
		if (count > 0 && s->options->datagrams)
			last_at = rte_rdtsc();
		if (received == 0 && count > 0 && (uint64_t)count < total) {
			untimed = (uint64_t)count;
			start = rte_rdtsc();
		}
		for (int i = 0; i < count; i++, received++)
			if (verify_received(s, &completions[i]) < 0 ||
			    (received + s->rx_depth < total &&
			     session_post_recv(s, received + s->rx_depth) < 0))
				return -1;
	}
	*result = result_of(s, received - untimed,
			    (s->options->datagrams ? last_at : rte_rdtsc()) - start, 0);
	result->iterations = received;
	if (received == total)
		return 0;
	fprintf(stderr,
		"rdmadev-perf: %" PRIu64 " of %" PRIu64 " datagrams of %u bytes were lost\n",
		total - received, total, s->size);
	/* Receives of this size must not meet the next. The QP keeps its number. */
	if (perf_library(rdmadev_qp_reset(s->qp)) < 0)
		return -1;
	return 0;
}

static int
check_writes(struct session *s)
{
	for (uint64_t i = 0; i < s->options->iterations;) {
		uint64_t end = end_of_round(s, i);

		if (watch_serve(s) < 0 || handshake_barrier(s) < 0)
			return -1;
		for (; i < end; i++)
			if (verify_payload(s, exposed_slot(s, i), s->size, i) < 0)
				return -1;
		if (handshake_barrier(s) < 0)
			return -1;
	}
	return 0;
}

static int
run_size(struct run *run, struct bandwidth_result *result)
{
	struct session *s = run->s;
	const struct perf_options *o = s->options;
	bool is_send = o->test->verb == PERF_SEND, is_client = s->channel.is_client;

	if (!is_send && !is_client)
		return o->verify && o->test->verb == PERF_WRITE ? check_writes(s) : 0;
	if (is_send && session_start_receiving(s, !is_client) < 0)
		return -1;
	if ((is_client ? send_all(run, result) : receive_all(s, result)) < 0)
		return -1;
	report_bandwidth(s, result);
	return is_send && o->all_sizes ? handshake_barrier(s) : 0;
}

static int
run_sizes(struct run *run)
{
	struct session *s = run->s;
	const struct perf_options *o = s->options;
	struct bandwidth_result result = {0};

	for (uint64_t size = s->min_size; size <= s->max_size; size *= 2) {
		session_set_size(s, (uint32_t)size);
		if (run_size(run, &result) < 0)
			return -1;
	}
	if (o->test->verb != PERF_SEND) {
		if ((!s->channel.is_client && watch_serve(s) < 0) || handshake_barrier(s) < 0 ||
		    handshake_share_result(s, &result) < 0)
			return -1;
		if (!s->channel.is_client)
			report_bandwidth(s, &result);
	}
	return handshake_barrier(s);
}

int
bandwidth_run(struct session *s)
{
	static const uint8_t ops[] = {
		[PERF_SEND] = RDMADEV_OP_SEND,
		[PERF_WRITE] = RDMADEV_OP_WRITE,
		[PERF_READ] = RDMADEV_OP_READ,
		[PERF_ATOMIC] = RDMADEV_OP_FETCH_ADD,
	};
	static struct run of_each_end[2];
	struct run *run = &of_each_end[s->channel.is_client];
	const struct perf_options *o = s->options;
	int ret;

	/* This also touches the marks' pages before the clock runs. */
	memset(run, 0, sizeof(*run));
	run->s = s;
	run->marking = o->iterations <= PEAK_ITERATIONS;
	run->requests = calloc(o->post_list, sizeof(*run->requests));
	run->sges = calloc(o->post_list, sizeof(*run->sges));
	if (run->requests == NULL || run->sges == NULL) {
		ret = perf_fail("out of memory");
	} else {
		for (size_t i = 0; i < o->post_list; i++)
			run->requests[i] = (struct rdmadev_request){.sge = &run->sges[i],
								    .nb_sge = 1,
								    .op = ops[o->test->verb],
								    .remote = s->remote,
								    .ah = s->ah,
								    .operand = 1};
		ret = run_sizes(run);
	}
	free(run->requests);
	free(run->sges);
	return ret;
}
