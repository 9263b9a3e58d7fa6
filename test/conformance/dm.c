/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* On-chip memory. */

#include <pthread.h>
#include <stdio.h>

#include "placement.h"

#define NO_ATOMICS (RDMADEV_ACCESS_ALL & ~RDMADEV_ACCESS_REMOTE_ATOMIC)
#define MAX_SMALL 16384

static struct rdmadev_mr *
whole_region(struct rdmadev_dm *dm, uint64_t length, uint32_t access)
{
	struct rdmadev_mr *mr = NULL;

	assert_ok(rdmadev_dm_register(dm, NULL, 0, length, access, &mr));
	return mr;
}

static void
expect_bytes(struct rdmadev_dm *dm, uint64_t offset, const void *bytes, size_t size)
{
	uint8_t got[8192];

	assert_ok(rdmadev_dm_read(dm, offset, got, size));
	assert_memory_equal(got, bytes, size);
}

static void
bad_allocations_are_refused(void **state)
{
	struct rdmadev *dev = ((struct pair *)*state)->a.dev;
	struct rdmadev_dm_conf conf = RDMADEV_DM_CONF_DEFAULT;
	struct rdmadev_dm_info info = RDMADEV_DM_INFO_DEFAULT;
	struct rdmadev_dm *dm;
	char free_size[32];

	conf.type = RDMADEV_DM_ENCAP + 1;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), ENOTSUP, "unknown type");
	assert_refused(rdmadev_dm_query(dev, conf.type, &info), ENOTSUP, "unknown type");
	if (!has(*state, RDMADEV_CAP_DM))
		return;
	info = dm_space(dev, RDMADEV_DM_MEMIC);
	conf = (struct rdmadev_dm_conf)RDMADEV_DM_CONF_DEFAULT;
	conf.length = 0;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), EINVAL, "0 bytes");
	snprintf(free_size, sizeof(free_size), ": %zu of", (size_t)info.free);
	conf.length = info.total + 1;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), ENOMEM, free_size);
	conf.length = UINT64_MAX;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), ENOMEM, free_size);
	conf.length = 1;
	conf.align = 96;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), EINVAL, "power of two");
	conf.align = 2 * info.max_align;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), EINVAL, "power of two");
	/* This keeps the others from all landing at the start, which has every alignment. */
	make_dm(dev, RDMADEV_DM_MEMIC, 1, 0);
	for (conf.align = 1; conf.align <= info.max_align; conf.align *= 2) {
		assert_ok(rdmadev_dm_alloc(dev, &conf, &dm));
		assert_int_equal(rdmadev_dm_address(dm) % conf.align, 0);
		assert_ok(rdmadev_dm_free(dm));
	}
}

/* Some firmware cannot give all that it advertises, so rdma-core's tests ask for half at most. */
static void
small_allocations_can_use_the_space(void **state)
{
	struct rdmadev *dev = ((struct pair *)*state)->a.dev;
	static struct rdmadev_dm *small[MAX_SMALL];
	uint32_t count = 0;

	need(*state, RDMADEV_CAP_DM);
	for (; count < MAX_SMALL && rdmadev_dm_alloc(dev, NULL, &small[count]) == 0; count++)
		assert_ok(rdmadev_dm_write(small[count], 60, &count, sizeof(count)));
	assert_contains(rdmadev_last_error(), "no room for 64 bytes");
	assert_true((uint64_t)count * 64 >= dm_space(dev, RDMADEV_DM_MEMIC).total / 2);
	for (uint32_t i = 0; i < count; i++) {
		expect_bytes(small[i], 60, &i, sizeof(i));
		assert_ok(rdmadev_dm_free(small[i]));
	}
	make_dm(dev, RDMADEV_DM_MEMIC, dm_space(dev, RDMADEV_DM_MEMIC).total / 2, 0);
}

static void
copies_take_any_offset_and_length(void **state)
{
	enum { SIZE = 203 };
	struct rdmadev *dev = ((struct pair *)*state)->a.dev;
	uint8_t model[SIZE] = {0}, bytes[SIZE + 1];
	volatile uint32_t *words;
	struct rdmadev_dm *dm;

	need(*state, RDMADEV_CAP_DM);
	make_dm(dev, RDMADEV_DM_MEMIC, 1, 0);
	dm = make_dm(dev, RDMADEV_DM_MEMIC, SIZE, 0);
	expect_bytes(dm, 0, model, SIZE);
	for (size_t length = 0; length < 14; length++) {
		for (size_t offset = SIZE - length - 8; offset <= SIZE - length; offset++) {
			random_fill(offset * length, bytes + 1, length);
			memcpy(model + offset, bytes + 1, length);
			assert_ok(rdmadev_dm_write(dm, offset, bytes + 1, length));
			expect_bytes(dm, offset, bytes + 1, length);
			expect_bytes(dm, SIZE - 32, model + SIZE - 32, 32);
		}
	}
	assert_refused(rdmadev_dm_write(dm, SIZE, bytes, 1), EINVAL, "run past");
	assert_refused(rdmadev_dm_read(dm, 1, bytes, SIZE), EINVAL, "run past");
	assert_refused(rdmadev_dm_read(dm, UINT64_MAX, bytes, 2), EINVAL, "run past");
	assert_refused(rdmadev_dm_write(dm, 2, bytes, SIZE_MAX), EINVAL, "run past");
	assert_ok(rdmadev_dm_map(dm, &words));
	words[1] = 0x01010101;
	expect_bytes(dm, 3, "\0\1\1\1\1\0", 6);

	assert_ok(rdmadev_dm_free(dm));
	memset(model, 0, SIZE);
	expect_bytes(make_dm(dev, RDMADEV_DM_MEMIC, SIZE, 0), 0, model, SIZE);
}

/* Both ends are on the chip. The short sizes are those that the driver itself places. */
static void
it_is_source_and_target_of_transfers(void **state)
{
	enum { SIZE = 6000, SKIP = 67, AT = 5 };
	static const uint32_t sizes[] = {1, 6, 32, 33, 5000};
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_dm *ours, *theirs;
	struct rdmadev_mr *from, *to;

	need(pair, RDMADEV_CAP_DM);
	connect_pair(pair);
	ours = make_dm(a->dev, RDMADEV_DM_MEMIC, SIZE, 0);
	theirs = make_dm(b->dev, RDMADEV_DM_MEMIC, SIZE, 0);
	from = whole_region(ours, SIZE, RDMADEV_ACCESS_LOCAL_WRITE);
	assert_ok(rdmadev_dm_register(theirs, NULL, SKIP, SIZE - SKIP, RDMADEV_ACCESS_ALL, &to));
	assert_int_equal(rdmadev_mr_remote(to, 0).addr, 0);
	for (size_t i = 0; i < 2 * RTE_DIM(sizes); i++) {
		struct rdmadev_sge sge = rdmadev_mr_sge(from, 1, sizes[i / 2]);
		uint8_t *bytes = memset(a->buffer, 0, SIZE);

		random_fill(i, bytes + 1, sge.length);
		assert_ok(rdmadev_dm_write(ours, 0, bytes, sge.length + 2));
		if (i % 2 == 0) {
			assert_ok(rdmadev_recv(b->qp, 1, rdmadev_mr_sge(to, AT, sge.length)));
			assert_ok(rdmadev_send(a->qp, 2, sge, NOW));
			expect_ok(b, 1, RDMADEV_OP_RECV);
		} else {
			assert_ok(rdmadev_write(a->qp, 2, sge, rdmadev_mr_remote(to, AT), NOW));
		}
		expect_ok(a, 2, i % 2 == 0 ? RDMADEV_OP_SEND : RDMADEV_OP_WRITE);
		expect_bytes(theirs, SKIP + AT - 1, bytes, sge.length + 2);
		assert_ok(rdmadev_read(a->qp, 3, rdmadev_mr_sge(from, 2, sge.length),
				       rdmadev_mr_remote(to, AT), NOW));
		expect_ok(a, 3, RDMADEV_OP_READ);
		expect_bytes(ours, 2, bytes + 1, sge.length);
	}
}

static void
atomics_work_on_the_chip(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	const uint64_t values[] = {0x0102030405060708, 0x0102030405060713, 99};
	struct rdmadev_dm *result, *counter;
	struct rdmadev_remote at;
	struct rdmadev_sge old;

	need(pair, RDMADEV_CAP_DM);
	need(pair, RDMADEV_CAP_ATOMIC);
	connect_pair(pair);
	result = make_dm(a->dev, RDMADEV_DM_MEMIC, 11, 0);
	counter = make_dm(pair->b.dev, RDMADEV_DM_MEMIC, 16, 0);
	old = rdmadev_mr_sge(whole_region(result, 11, RDMADEV_ACCESS_LOCAL_WRITE), 3, 8);
	at = rdmadev_mr_remote(whole_region(counter, 16, RDMADEV_ACCESS_ALL), 8);
	assert_ok(rdmadev_dm_write(counter, 8, &values[0], 8));
	assert_ok(rdmadev_fetch_add(a->qp, 1, old, at, 11, NOW));
	expect_ok(a, 1, RDMADEV_OP_FETCH_ADD);
	expect_bytes(result, 3, &values[0], 8);
	assert_ok(rdmadev_compare_swap(a->qp, 2, old, at, values[1], values[2], NOW));
	expect_ok(a, 2, RDMADEV_OP_COMPARE_SWAP);
	expect_bytes(result, 3, &values[1], 8);
	expect_bytes(counter, 8, &values[2], 8);
}

static void
a_region_guards_its_neighbours(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_dm *dm, *next;
	struct rdmadev_mr *mr, *bad;
	const uint8_t zeros[64] = {0};

	need(pair, RDMADEV_CAP_DM);
	dm = make_dm(b->dev, RDMADEV_DM_MEMIC, 64, 0);
	next = make_dm(b->dev, RDMADEV_DM_MEMIC, 64, 0);
	assert_refused(rdmadev_dm_register(dm, NULL, 1, 64, 0, &bad), EINVAL, "run past");
	assert_refused(rdmadev_dm_register(dm, NULL, UINT64_MAX, 2, 0, &bad), EINVAL, "run past");
	assert_refused(rdmadev_dm_register(dm, NULL, 0, 0, 0, &bad), EINVAL, "not empty");
	mr = whole_region(dm, 64, RDMADEV_ACCESS_ALL);
	for (int i = 0; i < 2; i++) {
		connect_pair(pair);
		assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 8),
					rdmadev_mr_remote(mr, i == 0 ? 57 : rdmadev_dm_address(dm)),
					NOW));
		expect(a, 1, RDMADEV_OP_WRITE, RDMADEV_STATUS_REMOTE_ACCESS);
	}
	connect_pair(pair);
	assert_ok(rdmadev_recv(b->qp, 2, rdmadev_mr_sge(mr, 60, 8)));
	assert_ok(rdmadev_send(a->qp, 3, local(a, 0, 8), NOW));
	expect(b, 2, RDMADEV_OP_RECV, RDMADEV_STATUS_LOCAL_PROTECTION);
	expect_bytes(dm, 0, zeros, 64);
	expect_bytes(next, 0, zeros, 64);
	assert_refused(rdmadev_dm_free(dm), EBUSY, "deregister");
	assert_ok(rdmadev_mr_deregister(mr));
	assert_ok(rdmadev_dm_free(dm));
}

static void
use_icm(struct side *a, uint32_t type, struct rdmadev_dm_info info)
{
	struct rdmadev *dev = a->peer->dev;
	struct rdmadev_dm *first = make_dm(dev, type, 1, 0),
			  *dm = make_dm(dev, type, 2 * info.grain + 1, 0);
	struct rdmadev_dm_conf conf = RDMADEV_DM_CONF_DEFAULT;
	struct rdmadev_dmabuf dmabuf;
	volatile uint32_t *words;
	struct rdmadev_mr *mr;

	assert_int_equal(dm_space(dev, type).free, info.free - 5 * info.grain);
	assert_int_equal(rdmadev_dm_address(dm) % (4 * info.grain), 0);
	assert_int_equal(info.access, NO_ATOMICS);
	assert_refused(rdmadev_dm_map(dm, &words), ENOTSUP, "use RDMA");
	assert_refused(rdmadev_dm_write(dm, 0, "", 1), ENOTSUP, "use RDMA");
	assert_refused(rdmadev_dm_read(dm, 0, a->buffer, 1), ENOTSUP, "use RDMA");
	assert_refused(rdmadev_dm_export(dm, &dmabuf), EINVAL, "no BAR");
	assert_refused(rdmadev_dm_register(dm, NULL, 0, 8, RDMADEV_ACCESS_ALL, &mr), EINVAL,
		       "no atomics");
	assert_ok(rdmadev_dm_register(dm, NULL, info.grain, info.grain, NO_ATOMICS, &mr));
	random_fill(type, a->buffer, 100);
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 100), rdmadev_mr_remote(mr, 0), 0));
	assert_ok(rdmadev_read(a->qp, 2, local(a, 100, 100), rdmadev_mr_remote(mr, 0), NOW));
	expect_ok(a, 2, RDMADEV_OP_READ);
	assert_memory_equal(a->buffer + 100, a->buffer, 100);

	assert_ok(rdmadev_mr_deregister(mr) | rdmadev_dm_free(dm) | rdmadev_dm_free(first));
	conf.type = type;
	conf.flags = RDMADEV_DM_F_EXPORTABLE;
	assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), EINVAL, "no BAR");
	assert_int_equal(dm_space(dev, type).free, info.free);
}

/** @return Why a type of ICM cannot be used, or NULL if it can. */
static const char *
obstacle_to(struct rdmadev *dev, uint32_t type)
{
	struct rdmadev_dm_info info = RDMADEV_DM_INFO_DEFAULT;
	struct rdmadev_dm_conf conf = RDMADEV_DM_CONF_DEFAULT;
	struct rdmadev_dm *dm = NULL;
	int ret;

	conf.type = type;
	if (rdmadev_dm_query(dev, type, &info) < 0) {
		assert_refused(rdmadev_dm_alloc(dev, &conf, &dm), ENOTSUP, "has no");
		return "the device has no such memory";
	}
	ret = rdmadev_dm_alloc(dev, &conf, &dm);
	if (ret == -EPERM)
		return "the kernel gives this memory only with CAP_SYS_RAWIO and CAP_NET_RAW";
	assert_ok(ret);
	assert_ok(rdmadev_dm_free(dm));
	return NULL;
}

static void
steering_memory_is_filled_by_rdma(void **state)
{
	static const char *const names[] = {
		[RDMADEV_DM_STEERING] = "STEERING",
		[RDMADEV_DM_HEADER_MODIFY] = "HEADER_MODIFY",
		[RDMADEV_DM_HEADER_PATTERN] = "HEADER_PATTERN",
		[RDMADEV_DM_ENCAP] = "ENCAP",
	};
	const char *obstacles[RTE_DIM(names)];
	struct pair *pair = *state;
	bool any = false;

	for (uint32_t type = RDMADEV_DM_STEERING; type < RTE_DIM(names); type++) {
		obstacles[type] = obstacle_to(pair->b.dev, type);
		any |= obstacles[type] == NULL;
	}
	if (!any)
		not_applicable(obstacles[RDMADEV_DM_STEERING]);
	connect_pair(pair);
	for (uint32_t type = RDMADEV_DM_STEERING; type < RTE_DIM(names); type++) {
		if (obstacles[type] == NULL)
			use_icm(&pair->a, type, dm_space(pair->b.dev, type));
		else
			leave_out(names[type], obstacles[type]);
	}
}

static struct rdmadev_mr *
make_steering_region(struct side *side)
{
	return whole_region(make_dm(side->dev, RDMADEV_DM_STEERING, UNREACHABLE_SIZE, 0),
			    UNREACHABLE_SIZE, NO_ATOMICS);
}

static void
steering_memory_takes_small_messages(void **state)
{
	struct pair *pair = *state;
	const char *obstacle = obstacle_to(pair->b.dev, RDMADEV_DM_STEERING);

	if (obstacle != NULL)
		not_applicable(obstacle);
	check_unreachable_memory(pair, make_steering_region);
}

struct worker {
	struct rdmadev *dev;
	struct rdmadev_dm *common;
	uint8_t number;
	int faults;
	pthread_t thread;
};

/* Each has allocations of its own, and one byte of a word that all share. */
static void *
allocate_and_copy(void *arg)
{
	struct rdmadev_dm_conf conf = RDMADEV_DM_CONF_DEFAULT;
	struct worker *w = arg;
	uint64_t random = w->number;

	for (uint8_t round = 1; round < 100; round++) {
		uint8_t bytes[200], byte = 0;
		struct rdmadev_dm *dm = NULL;

		conf.length = 1 + random_below(&random, sizeof(bytes));
		w->faults += rdmadev_dm_alloc(w->dev, &conf, &dm) != 0 ||
			     rdmadev_dm_read(dm, 0, bytes, conf.length) != 0 ||
			     !all_bytes_are(bytes, conf.length, 0) ||
			     rdmadev_dm_write(dm, 0, memset(bytes, round, conf.length),
					      conf.length) != 0 ||
			     rdmadev_dm_write(w->common, w->number, &round, 1) != 0 ||
			     rdmadev_dm_read(dm, 0, bytes, conf.length) != 0 ||
			     !all_bytes_are(bytes, conf.length, round) ||
			     rdmadev_dm_read(w->common, w->number, &byte, 1) != 0 ||
			     byte != round || rdmadev_dm_free(dm) != 0;
	}
	return NULL;
}

static void
threads_allocate_and_copy_at_once(void **state)
{
	struct rdmadev *dev = ((struct pair *)*state)->a.dev;
	struct worker workers[4];
	struct rdmadev_dm *common;
	uint64_t before;

	need(*state, RDMADEV_CAP_DM);
	common = make_dm(dev, RDMADEV_DM_MEMIC, RTE_DIM(workers), 0);
	before = dm_space(dev, RDMADEV_DM_MEMIC).free;
	for (size_t i = 0; i < RTE_DIM(workers); i++) {
		workers[i] = (struct worker){.dev = dev, .common = common, .number = (uint8_t)i};
		assert_ok(pthread_create(&workers[i].thread, NULL, allocate_and_copy, &workers[i]));
	}
	for (size_t i = 0; i < RTE_DIM(workers); i++)
		pthread_join(workers[i].thread, NULL);
	for (size_t i = 0; i < RTE_DIM(workers); i++)
		assert_int_equal(workers[i].faults, 0);
	assert_int_equal(dm_space(dev, RDMADEV_DM_MEMIC).free, before);
}

SUITE(dm, TEST(bad_allocations_are_refused), TEST(small_allocations_can_use_the_space),
      TEST(copies_take_any_offset_and_length), TEST(it_is_source_and_target_of_transfers),
      TEST(atomics_work_on_the_chip), TEST(a_region_guards_its_neighbours),
      TEST(steering_memory_is_filled_by_rdma), TEST(steering_memory_takes_small_messages),
      TEST(threads_allocate_and_copy_at_once));
