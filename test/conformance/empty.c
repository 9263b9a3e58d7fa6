/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Messages, segments and queues of size zero. */

#include "fixture.h"

static const struct rdmadev_sge nothing = {.addr = 1, .lkey = 0xdead};
static const struct rdmadev_remote nowhere = {.addr = 1, .rkey = 0xdead};

static void
empty_messages(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_request no_segment = {.id = 1, .flags = NOW};
	struct rdmadev_recv_request no_buffer = {.id = 1};

	connect_pair(pair);
	assert_int_equal(rdmadev_recv_burst(b->qp, &no_buffer, 1), 1);
	assert_ok(rdmadev_recv(b->qp, 2, nothing));
	assert_ok(rdmadev_recv(b->qp, 3, local(b, 0, 8)));
	assert_ok(rdmadev_post(a->qp, &no_segment));
	assert_ok(rdmadev_send(a->qp, 2, nothing, NOW));
	assert_ok(rdmadev_send(a->qp, 3, rdmadev_inline_sge(NULL, 0), NOW | RDMADEV_F_INLINE));
	for (uint64_t id = 1; id <= 3; id++) {
		assert_int_equal(expect_ok(b, id, RDMADEV_OP_RECV).length, 0);
		expect_ok(a, id, RDMADEV_OP_SEND);
	}
	assert_true(all_bytes_are(b->buffer, 8, UNTOUCHED));
}

static void
an_empty_segment_between_two_full_ones(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	a->conf.max_send_sge = b->conf.max_recv_sge = 3;
	connect_pair(pair);
	for (uint32_t round = 0; round < 3; round++) {
		uint32_t half = round < 2 ? 10 : 5000;
		struct rdmadev_sge gather[] = {local(a, 0, half), nothing, local(a, half, half)};
		struct rdmadev_sge scatter[] = {local(b, 0, half), nothing, local(b, half, half)};
		struct rdmadev_request request = {.sge = gather,
						  .nb_sge = 3,
						  .flags = NOW |
							   (round == 0 ? RDMADEV_F_INLINE : 0)};
		struct rdmadev_recv_request recv = {.sge = scatter, .nb_sge = 3};

		random_fill(round, a->buffer, (size_t)2 * half);
		assert_int_equal(rdmadev_recv_burst(b->qp, &recv, 1), 1);
		assert_ok(rdmadev_post(a->qp, &request));
		assert_int_equal(expect_ok(b, 0, RDMADEV_OP_RECV).length, 2 * half);
		expect_ok(a, 0, RDMADEV_OP_SEND);
		assert_memory_equal(b->buffer, a->buffer, (size_t)2 * half);
	}
}

static void
an_empty_receive_holds_nothing(void **state)
{
	struct pair *pair = *state;

	connect_pair(pair);
	assert_ok(rdmadev_recv(pair->b.qp, 1, local(&pair->b, 0, 0)));
	assert_ok(rdmadev_send(pair->a.qp, 2, local(&pair->a, 0, 100), NOW));
	expect(&pair->b, 1, RDMADEV_OP_RECV,
	       unless_rxe(&pair->b, RDMADEV_STATUS_LOCAL_LENGTH, RDMADEV_STATUS_LOCAL_OPERATION));
}

static void
empty_reads_and_writes_need_no_key(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	connect_pair(pair);
	for (int round = 0; round < 3; round++) {
		assert_ok(rdmadev_write(a->qp, 1, nothing, nowhere, SIGNAL));
		assert_ok(rdmadev_read(a->qp, 2, nothing, nowhere, NOW));
		expect_ok(a, 1, RDMADEV_OP_WRITE);
		assert_int_equal(expect_ok(a, 2, RDMADEV_OP_READ).length, 0);
		expect_working(a);
	}
	if (has(pair, RDMADEV_CAP_ACK))
		assert_int_equal(device_counter(pair->b.dev, "rx_out_of_sequence"), 0);
}

static void
qps_with_only_one_queue(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	a->conf.recv_depth = 0;
	b->conf.send_depth = 0;
	b->conf.recv_cq = b->cq;
	b->conf.send_cq = NULL;
	connect_pair(pair);
	assert_refused(rdmadev_recv(a->qp, 1, local(a, 0, 8)), EINVAL, "no receive queue");
	assert_refused(rdmadev_send(b->qp, 1, local(b, 0, 8), NOW), EINVAL, "no send queue");
	rdmadev_submit(b->qp);
	expect_working(a);
	assert_ok(rdmadev_qp_flush(a->qp));
	assert_ok(rdmadev_qp_flush(b->qp));
	expect_quiet(pair);
}

static void
a_qp_with_no_queue_is_still_a_target(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	b->conf.send_depth = b->conf.recv_depth = 0;
	connect_pair(pair);
	*word_at(b, 0) = 42;
	assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 8), remote(b, 0), NOW));
	expect_ok(a, 1, RDMADEV_OP_READ);
	assert_int_equal(*word_at(a, 0), 42);
	assert_ok(rdmadev_qp_reset(b->qp));
	assert_ok(rdmadev_qp_destroy(b->qp));
}

static void
queues_of_one(void **state)
{
	struct pair *pair = *state;

	pair->a.conf.send_depth = pair->b.conf.recv_depth = 1;
	connect_pair(pair);
	for (int i = 0; i < 10; i++)
		expect_working(&pair->a);
}

static void
read_depths_of_zero(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	for (uint32_t combination = 0; combination < 4; combination++) {
		a->conf.max_reads_out = combination & 1;
		b->conf.max_reads_in = combination >> 1;
		connect_pair(pair);
		assert_int_equal(query(a->qp).max_reads_out, agreed_reads(pair, a));
		if (agreed_reads(pair, a) > 0) {
			assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 8), remote(b, 0), NOW));
			expect_ok(a, 1, RDMADEV_OP_READ);
		} else {
			assert_refused(rdmadev_read(a->qp, 1, local(a, 0, 8), remote(b, 0), NOW),
				       EINVAL, "no reads");
		}
		assert_ok(rdmadev_write(a->qp, 2, local(a, 0, 8), remote(b, 0),
					NOW | RDMADEV_F_FENCE));
		expect_ok(a, 2, RDMADEV_OP_WRITE);
		expect_working(a);
	}
}

static void
a_read_that_the_peer_has_no_depth_for_fails(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_endpoint of_a, of_b;

	need(pair, RDMADEV_CAP_ENDPOINT);
	b->conf.max_reads_in = 0;
	create_qp(a);
	create_qp(b);
	assert_ok(rdmadev_qp_endpoint(a->qp, &of_a));
	assert_ok(rdmadev_qp_endpoint(b->qp, &of_b));
	of_b.max_reads_in = 1;
	assert_ok(rdmadev_qp_connect_endpoint(a->qp, &of_b));
	assert_ok(rdmadev_qp_connect_endpoint(b->qp, &of_a));
	assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 8), remote(b, 0), NOW));
	expect(a, 1, RDMADEV_OP_READ, RDMADEV_STATUS_REMOTE_INVALID);
}

/* Each end has or lacks each of its three queues. */
static void
every_combination_of_empty_queues(void **state)
{
	struct pair *pair = *state;

	for (uint32_t bits = 0; bits < 64; bits++) {
		struct side *sides[] = {&pair->a, &pair->b};

		for (uint32_t i = 0; i < 2; i++) {
			sides[i]->conf.max_reads_out = (bits >> 3 * i & 1) * 3;
			sides[i]->conf.max_reads_in = (bits >> 3 * i & 2) * 3;
			sides[i]->conf.recv_depth = (bits >> 3 * i & 4) * 3;
		}
		connect_pair(pair);
		for (size_t i = 0; i < 2; i++) {
			struct side *from = sides[i], *to = from->peer;
			bool reads = agreed_reads(pair, from) > 0;

			assert_int_equal(
				rdmadev_read(from->qp, 1, local(from, 0, 8), remote(to, 0), SIGNAL),
				reads ? 0 : -EINVAL);
			assert_ok(rdmadev_write(from->qp, 2, local(from, 8, 8), remote(to, 16),
						NOW | RDMADEV_F_FENCE));
			if (reads)
				expect_ok(from, 1, RDMADEV_OP_READ);
			expect_ok(from, 2, RDMADEV_OP_WRITE);
			if (to->conf.recv_depth > 0)
				expect_working(from);
			else
				assert_refused(rdmadev_recv(to->qp, 0, local(to, 0, 8)), EINVAL,
					       "no receive queue");
		}
	}
}

SUITE(empty, TEST(empty_messages), TEST(an_empty_segment_between_two_full_ones),
      TEST(an_empty_receive_holds_nothing), TEST(empty_reads_and_writes_need_no_key),
      TEST(qps_with_only_one_queue), TEST(a_qp_with_no_queue_is_still_a_target),
      TEST(queues_of_one), TEST(read_depths_of_zero), TEST(every_combination_of_empty_queues),
      TEST(a_read_that_the_peer_has_no_depth_for_fails));
