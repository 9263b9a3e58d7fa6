/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A revoked mkey, or one from before a restart, does not come back. */

#include <stdlib.h>

#include <rte_eal.h>

#include "mlx5/mlx.h"
#include "rig.h"

static struct rdmadev_mr *
new_region(struct side *side)
{
	return make_mr(side, NULL, 0, 64, RDMADEV_ACCESS_ALL);
}

static int
compare(const void *one, const void *other)
{
	uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;

	return (a > b) - (a < b);
}

/** This sorts the values. */
static size_t
count_repeats(uint32_t *values, size_t count)
{
	size_t repeats = 0;

	qsort(values, count, sizeof(*values), compare);
	for (size_t i = 1; i < count; i++)
		repeats += values[i] == values[i - 1];
	return repeats;
}

/* By chance, a given bit is the same in all 40 lives once in 2^39 runs. */
static void
every_bit_of_a_key_varies_between_restarts(void **state __rte_unused)
{
	static uint8_t buffer[64];
	uint32_t ones = 0, zeros = 0;

	for (int life = 0; life < 40; life++) {
		struct rdmadev_mr *mr = NULL;
		struct rdmadev *dev = NULL;

		assert_ok(rdmadev_open("soft,fabric=unit", &dev));
		assert_ok(rdmadev_mr_register(dev, NULL, buffer, sizeof(buffer), RDMADEV_ACCESS_ALL,
					      &mr));
		ones |= mr->rkey;
		zeros |= ~mr->rkey;
		assert_ok(rdmadev_close(dev));
	}
	assert_int_equal(ones, UINT32_MAX);
	assert_int_equal(zeros, UINT32_MAX);
}

static void
indices_follow_no_pattern_and_do_not_return_soon(void **state)
{
	enum { COUNT = 5000 };
	static uint32_t indices[COUNT], steps[COUNT - 1];

	for (size_t i = 0; i < COUNT; i++) {
		struct rdmadev_mr *mr = new_region(&((struct pair *)*state)->a);

		indices[i] = mr->rkey >> 8;
		if (i > 0)
			steps[i - 1] = indices[i] - indices[i - 1];
		assert_ok(rdmadev_mr_deregister(mr));
	}
	assert_int_equal(count_repeats(indices, COUNT), 0);
	assert_true(count_repeats(steps, COUNT - 1) < COUNT / 10);
}

/* The pool is emptied, and then goes round its ring with some slots held and some resting. */
static void
the_pool_gives_each_slot_once_and_rests_those_freed(void **state __rte_unused)
{
	enum { HELD = 1000, REST = 65536 };
	static uint32_t slots[SHCA_MKEYS], freed_at[SHCA_MKEYS];
	struct shca_mkey_pool pool;
	uint32_t base, frees = 0;

	assert_ok(shca_mkey_pool_init(&pool, &base));
	for (uint32_t i = 0; i < SHCA_MKEYS; i++)
		slots[i] = shca_mkey_pool_take(&pool);
	shca_mkey_pool_give(&pool, slots[0]);
	shca_mkey_pool_give(&pool, slots[1]);
	assert_int_equal(shca_mkey_pool_take(&pool), slots[0]);
	assert_int_equal(shca_mkey_pool_take(&pool), slots[1]);
	assert_int_equal(count_repeats(slots, SHCA_MKEYS), 0);
	assert_int_equal(slots[SHCA_MKEYS - 1], SHCA_MKEYS - 1);

	for (uint32_t slot = HELD; slot < SHCA_MKEYS; slot++) {
		shca_mkey_pool_give(&pool, slot);
		freed_at[slot] = ++frees;
	}
	for (uint32_t i = 0; i < 2 * SHCA_MKEYS; i++) {
		uint32_t slot = shca_mkey_pool_take(&pool);

		assert_true(slot >= HELD && frees - freed_at[slot] >= REST);
		shca_mkey_pool_give(&pool, slot);
		freed_at[slot] = ++frees;
	}
	free(pool.ring);
}

/* Regions come and go in a random order, so the driver often guesses the wrong index. */
static void
a_reused_index_goes_through_every_byte(void **state)
{
	enum { LIVE = 6, INDICES = 32, ROUNDS = 6000 };
	static uint32_t uses[INDICES], last_use[INDICES][UINT8_MAX + 1];
	struct side *a = &((struct pair *)*state)->a;
	uint32_t keys_before = hca_a->tables[SHCA_MKEY].count, returns = 0;
	struct rdmadev_mr *live[LIVE] = {0};
	uint64_t random = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct rdmadev_mr **mr = &live[random_below(&random, LIVE)];
		uint32_t index, *last;

		if (*mr != NULL) {
			assert_ok(rdmadev_mr_deregister(*mr));
			*mr = NULL;
			continue;
		}
		*mr = new_region(a);
		index = (*mr)->rkey >> 8;
		assert_true(index < INDICES);
		last = &last_use[index][(uint8_t)(*mr)->rkey];
		uses[index]++;
		if (*last != 0) {
			assert_int_equal(uses[index] - *last, UINT8_MAX + 1);
			returns++;
		}
		*last = uses[index];
	}
	assert_true(returns > 0);
	for (size_t i = 0; i < LIVE; i++)
		assert_ok(rdmadev_mr_deregister(live[i]));
	assert_int_equal(hca_a->tables[SHCA_MKEY].count, keys_before);
}

#define DELAYED 4

/* Firmware that frees an object's index only when DELAYED more objects have been destroyed. */
static struct {
	const struct mlx_access *real;
	struct mlx_object objects[DELAYED];
	uint32_t count;
} slow_firmware;

static int
destroy_later(struct mlx_dev *dev, struct mlx_object *object)
{
	struct mlx_object *place = &slow_firmware.objects[slow_firmware.count++ % DELAYED];
	int ret = place->create_opcode != 0 ? slow_firmware.real->object_destroy(dev, place) : 0;

	*place = *object;
	return ret;
}

static void
an_index_that_returns_later_avoids_its_recent_bytes(void **state)
{
	enum { INDICES = 32, ROUNDS = 1000, RECENT = 32 };
	static uint32_t uses[INDICES], last_use[INDICES][UINT8_MAX + 1];
	static struct mlx_access access;
	struct side *a = &((struct pair *)*state)->a;
	struct mlx_dev *dev = (struct mlx_dev *)a->dev;
	struct rdmadev_pd *pd = NULL;
	uint32_t soonest = UINT32_MAX;

	assert_ok(rdmadev_pd_create(a->dev, &pd));
	slow_firmware.real = dev->access;
	access = *dev->access;
	access.object_destroy = destroy_later;
	dev->access = &access;
	for (int round = 0; round < ROUNDS; round++) {
		struct mlx_mkey key = {0};
		uint32_t index, *last;

		assert_ok(mlx_mkey_create(dev, pd, a->buffer, 64, 0, &key));
		index = key.key >> 8;
		assert_true(index < INDICES);
		last = &last_use[index][(uint8_t)key.key];
		uses[index]++;
		if (*last != 0)
			soonest = RTE_MIN(soonest, uses[index] - *last);
		*last = uses[index];
		assert_ok(access.mr_deregister(dev, &key));
	}
	for (int i = 0; i < DELAYED; i++)
		assert_ok(destroy_later(dev, &(struct mlx_object){0}));
	dev->access = slow_firmware.real;
	assert_uint_in_range(soonest, RECENT + 1, ROUNDS);
}

/* With one counter for all indices, 255 keys in between would bring the same byte round. */
static void
a_long_lived_key_is_refused_once_its_index_is_reused(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_mr *mr = new_region(b);
	struct rdmadev_remote revoked = rdmadev_mr_remote(mr, 0);

	for (int i = 0; i < UINT8_MAX; i++)
		assert_ok(rdmadev_mr_deregister(new_region(b)));
	assert_ok(rdmadev_mr_deregister(mr));
	assert_int_equal(new_region(b)->rkey >> 8, revoked.rkey >> 8);
	connect_pair(pair);
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 8), revoked, NOW));
	expect(a, 1, RDMADEV_OP_WRITE, RDMADEV_STATUS_REMOTE_ACCESS);
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_bit_of_a_key_varies_between_restarts),
		RIG_TEST(indices_follow_no_pattern_and_do_not_return_soon),
		cmocka_unit_test(the_pool_gives_each_slot_once_and_rests_those_freed),
		RIG_WITH(a_reused_index_goes_through_every_byte, "reuse_mkeys=1"),
		RIG_WITH(an_index_that_returns_later_avoids_its_recent_bytes, "reuse_mkeys=1"),
		RIG_WITH(a_long_lived_key_is_refused_once_its_index_is_reused, "reuse_mkeys=1"),
	};

	start_eal(argv[0]);
	return cmocka_run_group_tests_name("keys", tests, NULL, NULL) | rte_eal_cleanup();
}
