/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * These tests race one thread that goes to sleep against another that gives it a reason to wake.
 * Nothing else happens in a round, so a lost wake-up leaves the sleeper asleep until it times out.
 */

#include <inttypes.h>
#include <sched.h>

#include <rte_cycles.h>

#include "sleeper.h"

#define SEED 19
#define STEP_NS 20
#define MAX_DELAY_NS 10000
/* A card's completion comes about this long after the send has been posted. */
#define FLIGHT_NS 1500
#define SPINS_BEFORE_YIELD 200

static struct {
	bool by_message; /* The waker sends a message, or else it calls rdmadev_cq_wake(). */
	uint32_t started; /* The sleeper has started this round. */
	uint32_t woken; /* The waker has given the reason to wake in this round. */
	uint32_t finished; /* The waker's call has returned in this round. */
} race;

static void
spin(uint32_t ns)
{
	const uint64_t end = rte_get_timer_cycles() + rte_get_timer_hz() * ns / NS_PER_S;

	while (rte_get_timer_cycles() < end)
		continue;
}

static int
run_waker(struct side *b)
{
	struct rdmadev_completion failed;
	uint64_t seed = SEED + 1;

	for (uint32_t round = 1; round <= race_rounds; round++) {
		for (int i = 0; __atomic_load_n(&race.started, __ATOMIC_ACQUIRE) < round; i++)
			if (i > SPINS_BEFORE_YIELD)
				sched_yield();
		spin(random_below(&seed, FLIGHT_NS / 2));
		if (!race.by_message) {
			__atomic_store_n(&race.woken, round, __ATOMIC_RELAXED);
			rdmadev_cq_wake(b->peer->cq);
		}
		while (race.by_message &&
		       rdmadev_send(b->qp, 0, rdmadev_inline_sge(&round, sizeof(round)),
				    RDMADEV_F_INLINE | RDMADEV_F_SUBMIT) == -ENOSPC)
			if (rdmadev_poll(b->cq, &failed, 1) > 0)
				return -EIO;
		__atomic_store_n(&race.finished, round, __ATOMIC_RELAXED);
	}
	return 0;
}

static bool
has_reason_to_wake(struct side *a, uint32_t round)
{
	struct rdmadev_completion got;

	if (rdmadev_poll(a->cq, &got, 1) == 0)
		return __atomic_load_n(&race.woken, __ATOMIC_RELAXED) == round;
	assert_int_equal(got.status, RDMADEV_STATUS_OK);
	assert_memory_equal(a->buffer, &round, sizeof(round));
	return true;
}

static bool
wakes(struct rdmadev_cq *cq, int fd, enum way way)
{
	int ret = way == BY_WAIT ? rdmadev_cq_wait(cq, PATIENCE_MS) : rdmadev_cq_arm(cq);

	return ret == 1 || (way == BY_EPOLL && ret == 0 && is_readable(fd, PATIENCE_MS));
}

/*
 * The sleeper's delay follows the machine's speed, so that the waker's call has returned in about
 * half of the rounds. The jitter then spreads the arming over the whole of that call.
 */
static void
run_race(struct pair *pair, bool by_message)
{
	struct side *a = &pair->a, *b = &pair->b;
	uint32_t delay_ns = 0;
	uint64_t seed = SEED;
	struct task waker;
	int fd = -1;

	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	b->conf.ack_timeout_us = 1000000;
	connect_pair(pair);
	memset(&race, 0, sizeof(race));
	race.by_message = by_message;
	start_task(&waker, run_waker, b);
	for (uint32_t round = 1; round <= race_rounds; round++) {
		/* A driver may sleep in another way until it has given out the descriptor. */
		const enum way way = round > race_rounds / 3 ? random_below(&seed, WAYS) : BY_WAIT;

		if (way == BY_EPOLL && fd < 0)
			fd = rdmadev_cq_fd(a->cq);
		if (by_message)
			assert_ok(rdmadev_recv(a->qp, round, local(a, 0, sizeof(round))));
		__atomic_store_n(&race.started, round, __ATOMIC_RELEASE);
		spin(random_below(&seed, delay_ns + FLIGHT_NS));
		if (__atomic_load_n(&race.finished, __ATOMIC_RELAXED) == round)
			delay_ns -= RTE_MIN(delay_ns, (uint32_t)STEP_NS);
		else if (delay_ns < MAX_DELAY_NS)
			delay_ns += STEP_NS;
		do {
			if (!wakes(a->cq, fd, way))
				fail_msg("the wake-up of round %" PRIu32 " was lost", round);
		} while (!has_reason_to_wake(a, round));
	}
	assert_ok(finish_task(&waker));
}

static void
arming_against_a_completion(void **state)
{
	run_race(*state, true);
}

static void
arming_against_a_wake(void **state)
{
	run_race(*state, false);
}

SUITE(race, TEST(arming_against_a_completion), TEST(arming_against_a_wake));
