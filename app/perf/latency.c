/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The latency tests. As in perftest, a sample is the time from one post to the next, and is
 * halved for sends and writes, whose iteration is a round trip.
 */

#include <stdlib.h>

#include <rte_cycles.h>

#include "perf.h"

struct run {
	struct session *s;
	struct stats *stats;
	uint64_t posted;
	uint64_t completed;
	uint64_t received;
	uint64_t posted_at;
	uint32_t until_signal;
};

static int
reap(struct run *run)
{
	struct rdmadev_completion completions[PERF_POLL_BURST];
	int count = session_poll(run->s, completions);

	for (int i = 0; i < count; i++) {
		if (completions[i].op < RDMADEV_OP_RECV) {
			run->completed = completions[i].id;
			continue;
		}
		if (verify_received(run->s, &completions[i]) < 0)
			return -1;
		run->received++;
	}
	return count;
}

static int
wait_for_completions(struct run *run, uint64_t still_out)
{
	while (run->posted - run->completed > still_out)
		if (reap(run) < 0)
			return -1;
	return 0;
}

static int
enqueue(struct session *s, uint64_t id, uint32_t flags)
{
	struct rdmadev_sge sge = rdmadev_mr_sge(s->mr, 0, s->size);

	switch (s->options->test->verb) {
	case PERF_SEND:
		return s->ah != NULL ? rdmadev_send_to(s->qp, id, sge, s->ah, flags)
				     : rdmadev_send(s->qp, id, sge, flags);
	case PERF_WRITE:
		return rdmadev_write(s->qp, id, sge, s->remote, flags);
	case PERF_READ:
		return rdmadev_read(s->qp, id, sge, s->remote, flags);
	default:
		return rdmadev_fetch_add(s->qp, id, sge, s->remote, 1, flags);
	}
}

/* The sample is stored after the doorbell, while the message is on its way. */
static int
post(struct run *run)
{
	const struct perf_options *o = run->s->options;
	uint32_t flags = RDMADEV_F_SUBMIT | inline_flag(run->s);
	uint64_t now;

	if (--run->until_signal == 0 || run->posted + 1 == o->iterations) {
		flags |= RDMADEV_F_SIGNAL;
		run->until_signal = (uint32_t)o->cq_mod;
	}
	now = rte_rdtsc();
	if (perf_library(enqueue(run->s, ++run->posted, flags)) < 0)
		return -1;
	if (run->posted > 1)
		stats_add(run->stats, now - run->posted_at);
	run->posted_at = now;
	return 0;
}

/* perftest's rule for writes: the last byte of message i, from 1, is i modulo 256. */
static int
post_ping(struct run *run)
{
	struct session *s = run->s;
	bool is_write = s->options->test->verb == PERF_WRITE;
	uint64_t refill = run->received - 1 + s->rx_depth;

	if (wait_for_completions(run, s->options->tx_depth - 1) < 0)
		return -1;
	verify_fill(s, s->buffer, s->size - is_write, run->posted);
	if (is_write) {
		s->buffer[s->size - 1] = (uint8_t)(run->posted + 1);
		buffer_changed(s, &s->buffer[s->size - 1], 1);
	}
	if (post(run) < 0)
		return -1;
	return !is_write && run->received > 0 && refill < s->options->iterations
		       ? session_post_recv(s, refill)
		       : 0;
}

static int
wait_for_pong(struct run *run, uint64_t message)
{
	struct session *s = run->s;
	const uint8_t *payload = exposed_slot(s, 0);

	if (s->options->test->verb == PERF_SEND) {
		while (run->received <= message)
			if (reap(run) < 0)
				return -1;
		return 0;
	}
	while (__atomic_load_n(buffer_look(s, &payload[s->size - 1], 1), __ATOMIC_ACQUIRE) !=
	       (uint8_t)(message + 1))
		if (reap(run) < 0)
			return -1;
	s->watch.heard = true;
	return verify_payload(s, payload, s->size - 1, message);
}

static int
ping_pong(struct run *run)
{
	struct session *s = run->s;
	bool is_send = s->options->test->verb == PERF_SEND;
	bool first = s->channel.is_client == is_send;

	if (is_send && session_start_receiving(s, true) < 0)
		return -1;
	for (uint64_t i = 0; i < s->options->iterations; i++)
		if ((first && post_ping(run) < 0) || wait_for_pong(run, i) < 0 ||
		    (!first && post_ping(run) < 0))
			return -1;
	if (first)
		stats_add(run->stats, rte_rdtsc() - run->posted_at);
	return wait_for_completions(run, 0);
}

static int
fetch(struct run *run)
{
	for (uint64_t i = 0; i < run->s->options->iterations; i++) {
		verify_before_fetch(run->s, i);
		if (post(run) < 0 || wait_for_completions(run, 0) < 0 ||
		    verify_fetched(run->s, i) < 0)
			return -1;
	}
	stats_add(run->stats, rte_rdtsc() - run->posted_at);
	return 0;
}

static int
run_sizes(struct session *s, struct stats *stats)
{
	const struct perf_options *o = s->options;
	double ticks_per_us = (double)rte_get_tsc_hz() / US_PER_S;

	for (uint64_t size = s->min_size; size <= s->max_size; size *= 2) {
		struct run run = {.s = s, .stats = stats, .until_signal = (uint32_t)o->cq_mod};
		struct latency_result result;

		session_set_size(s, (uint32_t)size);
		stats_reset(stats);
		/* Our own ends also meet before each size of writes, so no sample holds a wait. */
		if (o->test->verb == PERF_WRITE && s->channel.peer_is_ours &&
		    handshake_barrier(s) < 0)
			return -1;
		if ((perf_fetches(o->test) ? fetch(&run) : ping_pong(&run)) < 0)
			return -1;
		result = stats_summary(stats,
				       perf_fetches(o->test) ? ticks_per_us : 2 * ticks_per_us);
		report_latency(s, &result);
	}
	return 0;
}

int
latency_run(struct session *s)
{
	static struct stats of_each_end[2];
	const struct perf_test *test = s->options->test;

	if ((perf_fetches(test) && !s->channel.is_client
		     ? watch_serve(s)
		     : run_sizes(s, &of_each_end[s->channel.is_client])) < 0)
		return -1;
	/* perftest's write test alone has no closing barrier. */
	return test->verb != PERF_WRITE || s->channel.peer_is_ours ? handshake_barrier(s) : 0;
}
