/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Writes and reads of them back, to a process that is killed or stopped in their midst. */

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "faults.h"
#include "other_process.h"

enum { PEERS = 200, DEPTH = 16, SLOT = BUFFER_SIZE / DEPTH, MAX_DELAY_US = 30000 };

/* For the timers' grain, and for a machine that has other work. */
#define GRACE_SECONDS 1.0

struct fate {
	pid_t pid;
	int signal;
	uint32_t delay_us;
	double struck_at;
};

static void *
strike(void *arg)
{
	struct fate *fate = arg;

	usleep(fate->delay_us);
	kill(fate->pid, fate->signal);
	fate->struck_at = seconds_now();
	return NULL;
}

/* Request 2n writes, and 2n + 1 reads those bytes back. */
static uint32_t
size_of(uint64_t id)
{
	uint64_t seed = id / 2;

	random_below(&seed, 1);
	return random_below(&seed, random_below(&seed, 2) ? 64 : SLOT);
}

static void
post(struct side *a, const struct peer *peer, uint64_t id)
{
	struct rdmadev_remote at = peer->memory;
	size_t slot = id % DEPTH * SLOT;

	at.addr += id / 2 % DEPTH * SLOT;
	random_fill(id, a->buffer + slot, size_of(id));
	assert_ok((id % 2 ? rdmadev_read : rdmadev_write)(a->qp, id, local(a, slot, size_of(id)),
							  at, NOW));
}

static void
work_until_failure(struct side *a, const struct peer *peer)
{
	uint64_t posted = 0, ended = 0;
	struct rdmadev_completion got;
	bool failed = false;

	UNTIL(failed &&ended == posted) {
		/* A pair's slots are free once its read has been checked. */
		if (!failed && posted - ended / 2 * 2 < DEPTH)
			post(a, peer, posted++);
		if (rdmadev_poll(a->cq, &got, 1) == 0)
			continue;
		assert_int_equal(got.id, ended++);
		assert_true(!failed || got.status == RDMADEV_STATUS_FLUSHED);
		failed |= got.status != RDMADEV_STATUS_OK;
		if (!failed && got.op == RDMADEV_OP_READ)
			assert_memory_equal(a->buffer + got.id % DEPTH * SLOT,
					    a->buffer + (got.id - 1) % DEPTH * SLOT,
					    size_of(got.id));
	}
	assert_int_equal(rdmadev_poll(a->cq, &got, 1), 0);
	assert_int_equal(qp_counter(a->qp, "send_pending"), 0);
}

static double
timeout_of(const struct side *side)
{
	const char *key = strstr(device_name, "timeout_ms=");

	if (!is_iwarp(side))
		return (side->conf.retries + 1) * side->conf.ack_timeout_us / 1e6;
	assert_non_null(key);
	return strtod(strchr(key, '=') + 1, NULL) / 1e3;
}

void
a_peer_dies_at_random_moments(void **state)
{
	struct pair *pair = *state;
	double longest = 0;
	uint64_t seed = 1;

	/* The other process takes side b's place. */
	rdmadev_close(pair->b.dev);
	pair->b.dev = pair->a.dev;
	for (uint64_t i = 0; i < RTE_MAX(amount(PEERS), UINT64_C(6)); i++) {
		struct fate fate = {.signal = i % 2 ? SIGKILL : SIGSTOP,
				    .delay_us = random_below(&seed, MAX_DELAY_US)};
		struct peer peer;
		pthread_t thread;
		double ended_at;

		assert_true(start_peer(&pair->a, &peer));
		fate.pid = peer.pid;
		assert_ok(pthread_create(&thread, NULL, strike, &fate));
		work_until_failure(&pair->a, &peer);
		ended_at = seconds_now();
		pthread_join(thread, NULL);
		end_peer(&peer);
		longest = RTE_MAX(longest, ended_at - fate.struck_at);
	}
	print_message(
		"| the survivor ended at most %.2f s after the signal; its timeout is %.2f s\n",
		longest, timeout_of(&pair->a));
	assert_true(longest <= timeout_of(&pair->a) + GRACE_SECONDS);
}
