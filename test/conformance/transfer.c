/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Each operation moves the right bytes, and no others. */

#include <sched.h>

#include "fixture.h"

static const uint32_t sizes[] = {1,    2,    3,	   4,	 7,    8,    15,   16,	  17,
				 31,   32,   33,   44,	 45,   64,   255,  256,	  257,
				 1023, 1024, 1025, 4095, 4096, 4097, 8192, 65537, 300001};

/* The odd offsets keep alignment from hiding a fault. */
enum { FROM = 3, TO = 4093 };

static void
prepare(struct side *from, struct side *to, uint32_t size)
{
	random_fill(size, from->buffer + FROM, size);
	memset(to->buffer, UNTOUCHED, TO + size + 64);
}

static void
expect_moved(const struct side *from, struct side *to, uint32_t size)
{
	expect_written(to, TO, from->buffer + FROM, size);
	assert_true(all_bytes_are(to->buffer, TO, UNTOUCHED));
	assert_true(all_bytes_are(to->buffer + TO + size, 64, UNTOUCHED));
}

static void
every_size(struct pair *pair)
{
	struct side *a = &pair->a, *b = &pair->b;

	for (size_t i = 0; i < RTE_DIM(sizes); i++) {
		uint32_t size = sizes[i];
		struct rdmadev_completion got;

		prepare(a, b, size);
		assert_ok(rdmadev_recv(b->qp, 1, local(b, TO, size + 32)));
		assert_ok(rdmadev_send(a->qp, 2, local(a, FROM, size), NOW));
		got = expect_ok(b, 1, RDMADEV_OP_RECV);
		assert_int_equal(got.length, size);
		assert_ptr_equal(rdmadev_qp_context(got.qp), b);
		assert_ptr_equal(expect_ok(a, 2, RDMADEV_OP_SEND).qp, a->qp);
		expect_moved(a, b, size);

		prepare(a, b, size);
		assert_ok(rdmadev_write(a->qp, 3, local(a, FROM, size), remote(b, TO), NOW));
		expect_ok(a, 3, RDMADEV_OP_WRITE);
		expect_moved(a, b, size);

		prepare(b, a, size);
		assert_ok(
			rdmadev_read(a->qp, UINT64_MAX, local(a, TO, size), remote(b, FROM), NOW));
		assert_int_equal(expect_ok(a, UINT64_MAX, RDMADEV_OP_READ).length, size);
		expect_moved(b, a, size);
	}
	expect_quiet(pair);
}

static void
send_write_and_read_every_size(void **state)
{
	connect_pair(*state);
	every_size(*state);
}

static void
the_smaller_mtu_is_used(void **state)
{
	struct pair *pair = *state;

	pair->b.conf.mtu = 256;
	connect_pair(pair);
	if (!can(&pair->a, RDMADEV_CAP_ENDPOINT)) {
		assert_int_equal(query(pair->a.qp).mtu, rdmadev_info_get(pair->a.dev)->mtu);
		not_applicable("TCP cuts its own segments");
	}
	assert_int_equal(query(pair->a.qp).mtu, 256);
	every_size(pair);
}

/* A short queue makes these WQEs wrap around its end at every possible place. */
static void
inline_data_of_every_size(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	uint32_t max = RTE_MIN(rdmadev_info_get(a->dev)->max_inline, 1024u);
	uint8_t unregistered[1024];

	a->conf.max_inline = max;
	a->conf.send_depth = 2;
	connect_pair(pair);
	for (uint32_t size = 1; size <= max; size += size < 130 || size > max - 20 ? 1 : 13) {
		struct rdmadev_sge sge = rdmadev_inline_sge(unregistered, size);
		bool write = size % 2 == 0;

		for (int round = 0; round < 2; round++, write = !write) {
			prepare(a, b, size);
			memcpy(unregistered, a->buffer + FROM, size);
			if (write) {
				assert_ok(rdmadev_write(a->qp, size, sge, remote(b, TO),
							SIGNAL | RDMADEV_F_INLINE));
			} else {
				assert_ok(rdmadev_recv(b->qp, size, local(b, TO, size)));
				assert_ok(
					rdmadev_send(a->qp, size, sge, SIGNAL | RDMADEV_F_INLINE));
			}
			memset(unregistered, 0, size);
			rdmadev_submit(a->qp);
			expect_ok(a, size, write ? RDMADEV_OP_WRITE : RDMADEV_OP_SEND);
			if (!write)
				assert_int_equal(expect_ok(b, size, RDMADEV_OP_RECV).length, size);
			expect_moved(a, b, size);
		}
	}
}

static void
immediate_data(void **state)
{
	static const uint32_t lengths[] = {0, 5, 10000};
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	bool supported[2];

	if (!can(a, RDMADEV_CAP_SEND_IMM))
		need(pair, RDMADEV_CAP_WRITE_IMM);
	supported[0] = has(pair, RDMADEV_CAP_SEND_IMM);
	supported[1] = has(pair, RDMADEV_CAP_WRITE_IMM);
	connect_pair(pair);
	for (size_t i = 0; i < 2 * RTE_DIM(lengths); i++) {
		bool write = i % 2 != 0;
		uint32_t size = lengths[i / 2];
		struct rdmadev_sge sge = local(a, FROM, size);
		struct rdmadev_request request = {
			.id = 7,
			.sge = &sge,
			.nb_sge = 1,
			.op = write ? RDMADEV_OP_WRITE_IMM : RDMADEV_OP_SEND_IMM,
			.flags = NOW | RDMADEV_F_SOLICIT,
			.imm = 0x01020304 + (uint32_t)i,
			.remote = remote(b, TO),
		};
		struct rdmadev_completion got;

		if (!supported[write])
			continue;
		prepare(a, b, size);
		assert_ok(rdmadev_recv(b->qp, 8, write ? local(b, 0, 16) : local(b, TO, size)));
		assert_ok(rdmadev_post(a->qp, &request));
		got = expect_ok(b, 8, write ? RDMADEV_OP_RECV_WRITE_IMM : RDMADEV_OP_RECV_IMM);
		assert_int_equal(got.imm, request.imm);
		assert_int_equal(got.length, size);
		expect_ok(a, 7, request.op);
		expect_moved(a, b, size);
	}
}

static void
atomics(void **state)
{
	const uint64_t start = UINT64_C(0x01020304ffffffff), swapped = UINT64_C(0xa1a2a3a4a5a6a7a8);
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	need(pair, RDMADEV_CAP_ATOMIC);
	connect_pair(pair);
	*word_at(b, 64) = start;
	/* Only the last is signalled, and the others' results must be right all the same. */
	assert_ok(rdmadev_fetch_add(a->qp, 1, local(a, 0, 8), remote(b, 64), 2, 0));
	assert_ok(rdmadev_compare_swap(a->qp, 2, local(a, 8, 8), remote(b, 64), start, 99, 0));
	assert_ok(rdmadev_compare_swap(a->qp, 3, local(a, 16, 8), remote(b, 64), start + 2, swapped,
				       0));
	assert_ok(rdmadev_fetch_add(a->qp, 4, local(a, 24, 8), remote(b, 64), UINT64_MAX, NOW));
	assert_int_equal(expect_ok(a, 4, RDMADEV_OP_FETCH_ADD).length, 8);
	assert_int_equal(*word_at(a, 0), start);
	assert_int_equal(*word_at(a, 8), start + 2);
	assert_int_equal(*word_at(a, 16), start + 2);
	assert_int_equal(*word_at(a, 24), swapped);
	assert_int_equal(*word_at(b, 64), swapped - 1);
	assert_refused(rdmadev_fetch_add(a->qp, 5, local(a, 0, 4), remote(b, 64), 1, NOW), EINVAL,
		       "8 bytes");
	expect_quiet(pair);
}

/* Three pieces, in the opposite order to their addresses. */
static void
cut(const struct side *side, const uint32_t lengths[3], struct rdmadev_sge sges[3])
{
	for (size_t i = 0; i < 3; i++)
		sges[i] = local(side, (2 - i) * 10000, lengths[i]);
}

static void
join(const struct side *side, const uint32_t lengths[3], uint8_t *whole)
{
	for (size_t i = 0; i < 3; whole += lengths[i++])
		memcpy(whole, side->buffer + (2 - i) * 10000, lengths[i]);
}

static void
scatter_and_gather(void **state)
{
	static const uint32_t cuts[][2][3] = {
		{{1, 2, 17}, {7, 12, 1}},
		{{100, 1, 99}, {3, 190, 7}},
		{{5000, 4096, 1}, {1, 4095, 5001}},
	};
	static uint8_t sent[10000], arrived[10000];
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	a->conf.max_send_sge = b->conf.max_recv_sge = 3;
	a->conf.max_inline = inline_limit(a, 200);
	connect_pair(pair);
	for (size_t i = 0; i < 2 * RTE_DIM(cuts); i++) {
		const uint32_t *out = cuts[i / 2][0], *in = cuts[i / 2][1],
			       size = out[0] + out[1] + out[2];
		struct rdmadev_sge gather[3], scatter[3];
		struct rdmadev_recv_request recv = {1, scatter, 3};
		struct rdmadev_request request = {.id = 2,
						  .sge = gather,
						  .nb_sge = 3,
						  .flags = NOW,
						  .remote = remote(b, 50000)};

		if (i % 2 != 0 && size <= a->conf.max_inline)
			request.flags |= RDMADEV_F_INLINE;
		random_fill(i, a->buffer, 30000);
		cut(a, out, gather);
		cut(b, in, scatter);
		join(a, out, sent);
		assert_int_equal(rdmadev_recv_burst(b->qp, &recv, 1), 1);
		assert_ok(rdmadev_post(a->qp, &request));
		assert_int_equal(expect_ok(b, 1, RDMADEV_OP_RECV).length, size);
		expect_ok(a, 2, RDMADEV_OP_SEND);
		join(b, in, arrived);
		assert_memory_equal(arrived, sent, size);

		request.op = RDMADEV_OP_WRITE;
		assert_ok(rdmadev_post(a->qp, &request));
		expect_ok(a, 2, RDMADEV_OP_WRITE);
		expect_written(b, 50000, sent, size);

		request.op = RDMADEV_OP_READ;
		request.flags = NOW;
		cut(a, in, gather);
		if (rdmadev_info_get(a->dev)->max_read_sge < 3) {
			assert_refused(rdmadev_post(a->qp, &request), E2BIG, "max_read_sge");
			leave_out("read", "a read takes fewer than three segments");
			continue;
		}
		assert_ok(rdmadev_post(a->qp, &request));
		expect_ok(a, 2, RDMADEV_OP_READ);
		join(a, in, arrived);
		assert_memory_equal(arrived, sent, size);
	}
}

static void
as_many_segments_as_the_device_allows(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_sge gather[64], scatter[64];
	struct rdmadev_request request = {.sge = gather, .flags = NOW};
	struct rdmadev_recv_request recv = {.sge = scatter};
	uint32_t size;

	a->conf.max_send_sge = request.nb_sge =
		RTE_MIN(rdmadev_info_get(a->dev)->max_send_sge, 64u);
	b->conf.max_recv_sge = recv.nb_sge = RTE_MIN(rdmadev_info_get(b->dev)->max_recv_sge, 64u);
	a->conf.send_depth = 3;
	size = (uint32_t)request.nb_sge * recv.nb_sge;
	for (size_t i = 0; i < 64; i++) {
		gather[i] = local(a, FROM + i * recv.nb_sge, recv.nb_sge);
		scatter[i] = local(b, TO + i * request.nb_sge, request.nb_sge);
	}
	connect_pair(pair);
	for (int round = 0; round < 10; round++) {
		prepare(a, b, size);
		assert_int_equal(rdmadev_recv_burst(b->qp, &recv, 1), 1);
		assert_ok(rdmadev_post(a->qp, &request));
		assert_int_equal(expect_ok(b, 0, RDMADEV_OP_RECV).length, size);
		expect_ok(a, 0, RDMADEV_OP_SEND);
		expect_moved(a, b, size);
	}
}

/* A card's reads take fewer segments than its sends, so they have a limit of their own. */
static void
a_read_takes_max_read_sge_segments_and_no_more(void **state)
{
	enum { MOST = 64, EACH = 50 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	const struct rdmadev_info *info = rdmadev_info_get(a->dev);
	struct rdmadev_sge scatter[MOST + 1];
	struct rdmadev_request request = {
		.sge = scatter, .op = RDMADEV_OP_READ, .flags = NOW, .remote = remote(b, FROM)};

	assert_uint_in_range(info->max_read_sge, 1, info->max_send_sge);
	request.nb_sge = RTE_MIN(info->max_read_sge, (uint32_t)MOST);
	a->conf.max_send_sge = RTE_MIN(info->max_send_sge, (uint32_t)MOST);
	a->conf.send_depth = 3;
	for (size_t i = 0; i < RTE_DIM(scatter); i++)
		scatter[i] = local(a, TO + i * EACH, EACH);
	connect_pair(pair);
	prepare(b, a, request.nb_sge * EACH);
	assert_ok(rdmadev_post(a->qp, &request));
	expect_ok(a, 0, RDMADEV_OP_READ);
	expect_moved(b, a, request.nb_sge * EACH);
	request.nb_sge++;
	assert_refused(rdmadev_post(a->qp, &request), E2BIG, "_sge");
}

static void
only_signalled_requests_complete(void **state)
{
	struct pair *pair = *state;

	connect_pair(pair);
	for (uint64_t i = 0; i < 100; i++)
		assert_ok(rdmadev_write(pair->a.qp, i, local(&pair->a, 0, 8), remote(&pair->b, 0),
					RDMADEV_F_SUBMIT | (i % 9 == 0 ? SIGNAL : 0)));
	for (uint64_t i = 0; i < 100; i += 9)
		expect_ok(&pair->a, i, RDMADEV_OP_WRITE);
	expect_quiet(pair);
}

static void
a_fence_waits_for_reads(void **state)
{
	enum { SIZE = 200000, COPY = 500000 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	connect_pair(pair);
	for (uint32_t size = 8; size <= SIZE; size *= 12) {
		random_fill(size, b->buffer, size);
		assert_ok(rdmadev_read(a->qp, 1, local(a, 0, size), remote(b, 0), SIGNAL));
		assert_ok(rdmadev_write(a->qp, 2, local(a, 0, size), remote(b, COPY),
					NOW | RDMADEV_F_FENCE));
		expect_ok(a, 1, RDMADEV_OP_READ);
		expect_ok(a, 2, RDMADEV_OP_WRITE);
		expect_written(b, COPY, b->buffer, size);
	}
}

static void
nothing_runs_before_submit(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	connect_pair(pair);
	rdmadev_submit(a->qp);
	memset(a->buffer, 1, 8);
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 8), remote(b, 0), SIGNAL));
	expect_quiet(pair);
	assert_true(all_bytes_are(b->buffer, 8, UNTOUCHED));
	rdmadev_submit(a->qp);
	rdmadev_submit(a->qp);
	expect_ok(a, 1, RDMADEV_OP_WRITE);
	expect_written(b, 0, a->buffer, 8);
	expect_quiet(pair);
}

static void
progress_serves_a_caller_that_watches_memory(void **state)
{
	enum { SIZE = 50000 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	connect_pair(pair);
	memset(a->buffer, 1, SIZE);
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, SIZE), remote(b, 0), NOW));
	UNTIL(__atomic_load_n(&b->buffer[SIZE - 1], __ATOMIC_ACQUIRE) == 1) {
		rdmadev_progress(a->dev);
		rdmadev_progress(b->dev);
	}
	expect_ok(a, 1, RDMADEV_OP_WRITE);
	expect_written(b, 0, a->buffer, SIZE);
}

/* The watcher drives no device, so that the bytes land while it looks. */
static void
a_writes_last_byte_lands_last(void **state)
{
	static const uint32_t lengths[] = {65, 1000, 4097, 70000, 500000};
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	need(pair, RDMADEV_CAP_WRITE_ORDER);
	connect_pair(pair);
	for (size_t round = 1; round <= 4 * RTE_DIM(lengths); round++) {
		uint32_t size = lengths[round % RTE_DIM(lengths)];
		const uint8_t *target = b->buffer + TO;

		memset(a->buffer + FROM, (int)round, size);
		assert_ok(rdmadev_write(a->qp, round, local(a, FROM, size), remote(b, TO), NOW));
		UNTIL(__atomic_load_n(&target[size - 1], __ATOMIC_ACQUIRE) == round)
			sched_yield();
		/* From the end, since the bytes next to the last are the likeliest to be late. */
		for (size_t i = size; i > 0; i--)
			if (target[i - 1] != round)
				fail_msg("byte %zu of %u landed after the last", i - 1, size);
		expect_ok(a, round, RDMADEV_OP_WRITE);
	}
}

/* Every device takes the flag, and a completion still means that all the bytes are there. */
static void
regions_with_relaxed_ordering_move_every_size(void **state)
{
	const uint32_t access = RDMADEV_ACCESS_ALL | RDMADEV_ACCESS_RELAXED_ORDERING;
	struct pair *pair = *state;

	pair->a.mr = make_mr(&pair->a, NULL, 0, BUFFER_SIZE, access);
	pair->b.mr = make_mr(&pair->b, NULL, 0, BUFFER_SIZE, access);
	connect_pair(pair);
	every_size(pair);
}

/* Every range of up to 32 bytes that crosses a page boundary. Each gets a slot at its target. */
enum { BOUNDARY = 65536, TINY = 32, TINY_CASES = TINY * (TINY - 1) / 2, SLOTS_AT = 2 * BOUNDARY };

static void
post_tiny(struct pair *pair, uint8_t op, uint32_t number, size_t offset, uint32_t size)
{
	size_t slot = SLOTS_AT + (size_t)number * TINY;
	struct side *a = &pair->a, *b = &pair->b;
	bool reads = op == RDMADEV_OP_READ;
	struct rdmadev_sge sges[] = {local(a, reads ? slot : offset, size), {0}};
	struct rdmadev_request request = {
		.id = number,
		.sge = sges,
		.nb_sge = reads ? 1 : a->conf.max_send_sge,
		.op = op,
		.flags = SIGNAL,
		.remote = remote(b, reads ? offset : slot),
	};

	if (op == RDMADEV_OP_SEND)
		assert_ok(rdmadev_recv(b->qp, number, local(b, slot, TINY)));
	assert_ok(rdmadev_post(a->qp, &request));
}

/* One submit has them all, since siw errs only in what it sends after the system call's end. */
static void
move_tiny_ranges(struct pair *pair, uint8_t op)
{
	struct side *from = op == RDMADEV_OP_READ ? &pair->b : &pair->a, *to = from->peer;
	uint8_t expected[TINY_CASES][TINY];
	uint32_t count = 0;

	random_fill(op, from->buffer + BOUNDARY - TINY, 2 * TINY);
	memset(to->buffer + SLOTS_AT, UNTOUCHED, sizeof(expected));
	memset(expected, UNTOUCHED, sizeof(expected));
	connect_pair(pair);
	for (uint32_t size = 2; size <= TINY; size++) {
		for (size_t offset = BOUNDARY - size + 1; offset < BOUNDARY; offset++) {
			memcpy(expected[count], from->buffer + offset, size);
			post_tiny(pair, op, count++, offset, size);
		}
	}
	rdmadev_submit(pair->a.qp);
	for (uint32_t i = 0; i < count; i++) {
		expect_ok(&pair->a, i, op);
		if (op == RDMADEV_OP_SEND)
			expect_ok(to, i, RDMADEV_OP_RECV);
	}
	/* This message follows the writes, so they have landed once it has. */
	expect_working(&pair->a);
	assert_memory_equal(to->buffer + SLOTS_AT, expected, sizeof(expected));
}

static void
expect_tiny_ranges_intact(struct pair *pair, uint8_t op)
{
	pair->a.conf.send_depth = pair->b.conf.recv_depth = TINY_CASES;
	pair->a.conf.max_inline = 0;
	for (uint32_t limit = 1; limit <= 2; limit++) {
		pair->a.conf.max_send_sge = pair->a.conf.max_reads_out = limit;
		move_tiny_ranges(pair, op);
	}
}

static void
tiny_sends_cross_a_page_boundary(void **state)
{
	expect_tiny_ranges_intact(*state, RDMADEV_OP_SEND);
}

static void
tiny_writes_cross_a_page_boundary(void **state)
{
	expect_tiny_ranges_intact(*state, RDMADEV_OP_WRITE);
}

static void
tiny_reads_cross_a_page_boundary(void **state)
{
	expect_tiny_ranges_intact(*state, RDMADEV_OP_READ);
}

static void
a_tiny_range_across_pages_still_needs_its_key(void **state)
{
	static const uint8_t ops[] = {RDMADEV_OP_WRITE, RDMADEV_OP_READ};
	struct pair *pair = *state;
	struct side *a = &pair->a;

	memset(a->buffer + BOUNDARY - 3, 1, 8);
	for (size_t i = 0; i < RTE_DIM(ops); i++) {
		struct rdmadev_sge sge = local(a, BOUNDARY - 3, 8);
		struct rdmadev_request request = {.id = i,
						  .sge = &sge,
						  .nb_sge = 1,
						  .op = ops[i],
						  .flags = SIGNAL,
						  .remote = remote(&pair->b, BOUNDARY - 3)};
		struct rdmadev_completion got;

		connect_pair(pair);
		sge.lkey ^= 1;
		assert_ok(rdmadev_post(a->qp, &request));
		rdmadev_submit(a->qp);
		got = next_completion(a);
		assert_int_equal(got.id, i);
		assert_int_not_equal(got.status, RDMADEV_STATUS_OK);
	}
	assert_true(all_bytes_are(a->buffer + BOUNDARY - 3, 8, 1));
	assert_true(all_bytes_are(pair->b.buffer + BOUNDARY - 3, 8, UNTOUCHED));
}

SUITE(transfer, TEST(send_write_and_read_every_size), TEST(the_smaller_mtu_is_used),
      TEST(inline_data_of_every_size), TEST(immediate_data), TEST(atomics),
      TEST(scatter_and_gather), TEST(as_many_segments_as_the_device_allows),
      TEST(a_read_takes_max_read_sge_segments_and_no_more), TEST(only_signalled_requests_complete),
      TEST(a_fence_waits_for_reads), TEST(nothing_runs_before_submit),
      TEST(progress_serves_a_caller_that_watches_memory), TEST(a_writes_last_byte_lands_last),
      TEST(regions_with_relaxed_ordering_move_every_size), TEST(tiny_sends_cross_a_page_boundary),
      TEST(tiny_writes_cross_a_page_boundary), TEST(tiny_reads_cross_a_page_boundary),
      TEST(a_tiny_range_across_pages_still_needs_its_key));
