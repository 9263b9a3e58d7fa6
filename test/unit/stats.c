/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-perf's statistics, on known samples. A microsecond is 1000 ticks here. */

#include <math.h>

#include <rte_common.h>

#include "stats.h"
#include "support.h"

#define assert_near(value, expected) \
	assert_true(fabs((value) - (expected)) <= (expected) / 8000.0 + 1e-9)

static struct stats stats;

static int
reset(void **state __rte_unused)
{
	stats_reset(&stats);
	return 0;
}

static void
five_samples(void **state __rte_unused)
{
	static const uint64_t samples[] = {4000, 1000, 5000, 2000, 3000};
	struct latency_result r;

	for (size_t i = 0; i < RTE_DIM(samples); i++)
		stats_add(&stats, samples[i]);
	r = stats_summary(&stats, 1000);
	assert_true(r.min == 1 && r.max == 5 && r.median == 3 && r.mean == 3 && r.p99 == 5 &&
		    r.p99_9 == 5);
	assert_near(r.deviation, sqrt(2));
}

static void
ten_million_samples(void **state __rte_unused)
{
	enum { COUNT = 10000000 };
	struct latency_result r;

	/* Each of 1 to COUNT once, in a scrambled order. */
	for (uint64_t i = 0; i < COUNT; i++)
		stats_add(&stats, i * 7654321 % COUNT + 1);
	r = stats_summary(&stats, 1000);
	assert_true(r.min == 0.001 && r.max == 10000);
	assert_near(r.median, 5000);
	assert_near(r.mean, 5000);
	assert_near(r.p99, 9900);
	assert_near(r.p99_9, 9990);
	assert_near(r.deviation, 10000 / sqrt(12));
}

static void
jitter_below_a_microsecond_counts(void **state __rte_unused)
{
	for (int i = 0; i < 1000; i++)
		stats_add(&stats, i % 2 == 0 ? 1000 : 1800);
	assert_near(stats_summary(&stats, 1000).deviation, 0.40);
}

static void
one_outlier_is_the_maximum(void **state __rte_unused)
{
	struct latency_result r;

	for (int i = 0; i < 1000; i++)
		stats_add(&stats, i == 500 ? UINT64_C(1) << 50 : 1000);
	r = stats_summary(&stats, 1);
	assert_true(r.max == 0x1p50 && r.p99_9 == 1000 && r.median == 1000);
	assert_near(r.mean, 0x1p50 / 1000);
}

static void
the_peak_is_the_best_run(void **state __rte_unused)
{
	static const struct mark posts[] = {{0, 0}, {10, 100}, {20, 110}};
	static const struct mark completions[] = {{10, 90}, {30, 120}};

	assert_true(stats_peak_rate(posts, 3, completions, 2) == 1.0);
	assert_true(stats_peak_rate(posts, 1, completions, 2) == 0.25);
	assert_true(stats_peak_rate(posts, 0, completions, 0) == 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(five_samples, reset),
		cmocka_unit_test_setup(ten_million_samples, reset),
		cmocka_unit_test_setup(jitter_below_a_microsecond_counts, reset),
		cmocka_unit_test_setup(one_outlier_is_the_maximum, reset),
		cmocka_unit_test(the_peak_is_the_best_run),
	};

	return cmocka_run_group_tests_name("stats", tests, NULL, NULL);
}
