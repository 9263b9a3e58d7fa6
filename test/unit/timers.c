/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The heap of timers, against a plain array. */

#include "private.h"
#include "support.h"

#define TIMERS 300

static struct rdev_timer timers[TIMERS];
static uint64_t due[TIMERS];
static uint64_t last_expired;

static void
expire(struct rdev_timer *timer, uint64_t now __rte_unused)
{
	assert_false(timer->is_running);
	assert_int_equal(timer->due_ms, due[timer - timers]);
	assert_true(timer->due_ms >= last_expired);
	last_expired = timer->due_ms;
	due[timer - timers] = RDEV_NEVER;
}

static uint64_t
earliest(void)
{
	uint64_t first = RDEV_NEVER;

	for (size_t i = 0; i < TIMERS; i++)
		first = RTE_MIN(first, due[i]);
	return first;
}

static void
timers_expire_once_and_in_order(void **state __rte_unused)
{
	static struct rdmadev dev;
	const uint64_t far_future = rdev_now_ms() + 1000000000;
	uint64_t seed = 1;

	rdev_device_init(&dev);
	for (size_t i = 0; i < TIMERS; i++)
		due[i] = RDEV_NEVER;
	for (int step = 1; step <= 100000; step++) {
		const uint32_t i = random_below(&seed, TIMERS), choice = random_below(&seed, 4);

		if (choice == 0) {
			due[i] = RDEV_NEVER;
			rdev_timer_stop(&dev, &timers[i]);
		} else {
			/* The clock counts from boot, so times below 100 ms have long passed. */
			due[i] = (choice == 1 ? 0 : far_future) + random_below(&seed, 100);
			rdev_timer_start(&dev, &timers[i], due[i], expire);
		}
		if (step % 100 == 0) {
			last_expired = 0;
			rdev_timers_run(&dev);
			assert_true(earliest() >= far_future);
		}
		assert_int_equal(rdev_timers_next(&dev), earliest());
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(timers_expire_once_and_in_order)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
