/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The allocator of bus addresses, against a map of which addresses are taken. */

#include <string.h>

#include <rte_common.h>

#include "mlx5/access/vfio/iova.h"
#include "support.h"

enum { START = 16, END = 1024, SLACK = 256, RANGES = 40, STEPS = 20000 };

static bool taken[END];

static bool
is_free(uint64_t start, uint64_t size)
{
	return start >= START && start + size <= END && memchr(taken + start, true, size) == NULL;
}

static bool
has_room(uint64_t size, uint64_t align, uint64_t offset)
{
	for (uint64_t start = offset; start < END; start += align)
		if (is_free(start, size))
			return true;
	return false;
}

static void
a_range_is_placed_whenever_a_gap_can_hold_it(void **state __rte_unused)
{
	struct iova_range ranges[RANGES] = {0};
	struct iova_space space;
	uint32_t refused = 0;
	uint64_t seed = 1;

	iova_space_init(&space, START, END, SLACK);
	for (int step = 0; step < STEPS; step++) {
		struct iova_range *range = &ranges[random_below(&seed, RANGES)];
		uint64_t align = 1u << random_below(&seed, 8), offset = random_below(&seed, align);

		if (range->size != 0) {
			memset(taken + range->start, false, range->size);
			iova_free(&space, range);
			range->size = 0;
			continue;
		}
		range->size = 1 + random_below(&seed, 100);
		if (iova_alloc(&space, range, align, offset)) {
			assert_int_equal(range->start % align, offset);
			assert_true(is_free(range->start, range->size));
			memset(taken + range->start, true, range->size);
		} else {
			assert_false(has_room(range->size, align, offset));
			range->size = 0;
			refused++;
		}
	}
	assert_uint_in_range(refused, 1, STEPS / 2);
}

static void
a_freed_address_comes_back_after_the_slack(void **state __rte_unused)
{
	struct iova_range range = {.size = 8};
	struct iova_space space;

	iova_space_init(&space, START, END, SLACK);
	for (uint64_t passed = 0; passed < END; passed += range.size) {
		assert_true(iova_alloc(&space, &range, 1, 0));
		assert_int_equal(range.start, START + passed % SLACK);
		iova_free(&space, &range);
	}
}

/* Going back to the same address would mean that the search had skipped every range again. */
static void
scattered_ranges_are_not_skipped_for_each_allocation(void **state __rte_unused)
{
	enum { SCATTERED = SLACK / 8, LARGE = 16 };
	struct iova_range small[SCATTERED], large = {.size = LARGE};
	struct iova_space space;
	uint64_t previous = 0;
	uint32_t restarts = 0;

	iova_space_init(&space, START, END, SLACK / 4);
	for (size_t i = 0; i < SCATTERED; i++) {
		small[i].size = 1;
		assert_true(iova_alloc(&space, &small[i], 16, 0));
	}
	for (int i = 0; i < 100; i++) {
		assert_true(iova_alloc(&space, &large, 1, 0));
		restarts += large.start <= previous;
		previous = large.start;
		iova_free(&space, &large);
	}
	assert_uint_in_range(restarts, 1, 100 * LARGE / (SLACK / 4));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_range_is_placed_whenever_a_gap_can_hold_it),
		cmocka_unit_test(a_freed_address_comes_back_after_the_slack),
		cmocka_unit_test(scattered_ranges_are_not_skipped_for_each_allocation),
	};

	return cmocka_run_group_tests_name("iova", tests, NULL, NULL);
}
