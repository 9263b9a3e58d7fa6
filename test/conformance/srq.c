/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Shared receive queues. */

#include "fixture.h"

enum { SLOT = 40000 };

static void
share_receives(struct pair *pair, uint32_t depth, uint32_t max_sge)
{
	struct rdmadev_srq_conf conf = RDMADEV_SRQ_CONF_DEFAULT;

	need(pair, RDMADEV_CAP_SRQ);
	conf.depth = depth;
	conf.max_sge = max_sge;
	assert_ok(rdmadev_srq_create(pair->b.dev, &conf, &pair->b.conf.srq));
	connect_pair(pair);
}

static void
post_slots(const struct side *b, uint64_t count)
{
	for (uint64_t slot = 0; slot < count; slot++)
		assert_ok(rdmadev_srq_recv(b->conf.srq, slot, local(b, slot * SLOT, SLOT)));
}

/* Long and short messages on different QPs end out of order, which shuffles the free list. */
static void
several_qps_draw_on_one_queue(void **state)
{
	enum { QPS = 3, DEPTH = 5 };
	static const uint32_t sizes[QPS] = {SLOT, 20, 5000};
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_qp *senders[QPS], *receivers[QPS];

	share_receives(pair, DEPTH, 1);
	a->conf.mtu = 256;
	for (size_t i = 0; i < QPS; i++) {
		b->conf.context = &receivers[i];
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &senders[i]));
		assert_ok(rdmadev_qp_create(b->dev, &b->conf, &receivers[i]));
		connect_qps(senders[i], receivers[i]);
	}
	post_slots(b, DEPTH);
	assert_int_equal(rdmadev_srq_recv(b->conf.srq, 0, local(b, 0, 8)), -ENOSPC);
	assert_refused(rdmadev_recv(b->qp, 0, local(b, 0, 8)), EINVAL, "shared queue");
	for (uint64_t round = 0; round < 20; round++) {
		random_fill(round, a->buffer, (size_t)QPS * SLOT);
		for (size_t i = 0; i < QPS; i++)
			assert_ok(rdmadev_send(senders[i], i, local(a, i * SLOT, sizes[i]), NOW));
		for (size_t i = 0; i < QPS; i++) {
			struct rdmadev_completion got = next_completion(b);
			size_t from = (struct rdmadev_qp **)rdmadev_qp_context(got.qp) - receivers;

			assert_int_equal(got.status, RDMADEV_STATUS_OK);
			assert_int_equal(got.length, sizes[from]);
			assert_memory_equal(b->buffer + got.id * SLOT, a->buffer + from * SLOT,
					    got.length);
			assert_ok(rdmadev_srq_recv(b->conf.srq, got.id,
						   local(b, got.id * SLOT, SLOT)));
		}
		for (size_t i = 0; i < QPS; i++)
			assert_int_equal(next_completion(a).status, RDMADEV_STATUS_OK);
	}
	assert_refused(rdmadev_srq_destroy(b->conf.srq), EBUSY, "destroy its QPs");
}

static void
shared_receives_scatter_and_skip_empty_segments(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	share_receives(pair, 1, 3);
	for (uint32_t half = 10; half <= 10000; half *= 10) {
		struct rdmadev_sge sges[] = {local(b, SLOT, half), {0}, local(b, 0, half), {0}};
		struct rdmadev_recv_request request = {half, sges, 4};

		assert_refused(rdmadev_srq_recv_burst(b->conf.srq, &request, 1), E2BIG,
			       "limit is 3");
		request.nb_sge = 3;
		assert_int_equal(rdmadev_srq_recv_burst(b->conf.srq, &request, 1), 1);
		random_fill(half, a->buffer, (size_t)2 * half);
		assert_ok(rdmadev_send(a->qp, 1, local(a, 0, 2 * half), NOW));
		expect_ok(b, half, RDMADEV_OP_RECV);
		expect_ok(a, 1, RDMADEV_OP_SEND);
		assert_memory_equal(b->buffer + SLOT, a->buffer, half);
		assert_memory_equal(b->buffer, a->buffer + half, half);
	}
}

static void
the_limit_event_comes_once(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_event event;

	share_receives(pair, 8, 1);
	post_slots(b, 8);
	assert_refused(rdmadev_srq_arm(b->conf.srq, 9), EINVAL, "1 to 8");
	assert_ok(rdmadev_srq_arm(b->conf.srq, 4));
	for (uint64_t i = 0; i < 8; i++) {
		assert_ok(rdmadev_send(a->qp, i, local(a, 0, 8), RDMADEV_F_SUBMIT));
		expect_ok(b, i, RDMADEV_OP_RECV);
		if (i == 4) {
			event = next_event(b);
			assert_int_equal(event.type, RDMADEV_EVENT_SRQ_LOW);
			assert_ptr_equal(event.srq, b->conf.srq);
		}
		assert_int_equal(rdmadev_event_poll(b->dev, &event), 0);
	}
}

static void
a_failed_qp_leaves_the_shared_receives(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_event event;

	share_receives(pair, 4, 1);
	post_slots(b, 4);
	assert_ok(rdmadev_send(a->qp, 9, local(a, 0, SLOT + 1), NOW));
	expect(b, 0, RDMADEV_OP_RECV,
	       unless_rxe(b, RDMADEV_STATUS_LOCAL_LENGTH, RDMADEV_STATUS_LOCAL_OPERATION));
	expect_refusal(
		a, 9, RDMADEV_OP_SEND,
		unless_rxe(b, RDMADEV_STATUS_REMOTE_INVALID, RDMADEV_STATUS_REMOTE_OPERATION));
	do
		event = next_event(b);
	while (is_siw(b) && event.type != RDMADEV_EVENT_QP_DRAINED);
	assert_int_equal(event.type, RDMADEV_EVENT_QP_DRAINED);
	assert_ptr_equal(event.qp, b->qp);
	expect_quiet(pair);
	connect_pair(pair);
	assert_ok(rdmadev_send(a->qp, 9, local(a, 0, 8), NOW));
	expect_ok(b, 1, RDMADEV_OP_RECV);
}

static void
receives_of_a_destroyed_qp_go_back(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_completion got;
	uint32_t seen = 0;

	share_receives(pair, 4, 1);
	post_slots(b, 4);
	for (int i = 0; i < 3; i++)
		assert_ok(rdmadev_send(a->qp, 9, local(a, 0, 100), 0));
	assert_ok(rdmadev_read(a->qp, 9, local(a, 0, 8), remote(b, 0), NOW));
	UNTIL(rdmadev_poll(a->cq, &got, 1) == 1)
		rdmadev_progress(b->dev);
	connect_pair(pair);
	for (uint64_t i = 0; i < 4; i++) {
		assert_ok(rdmadev_send(a->qp, 9, rdmadev_inline_sge(&i, 8),
				       RDMADEV_F_SUBMIT | RDMADEV_F_INLINE));
		got = next_completion(b);
		assert_int_equal(got.status, RDMADEV_STATUS_OK);
		assert_int_equal(*word_at(b, got.id * SLOT), i);
		seen |= 1u << got.id;
	}
	assert_int_equal(seen, 0xf);
}

static void
a_shared_queue_reserves_its_depth_once(void **state)
{
	struct pair *pair = *state;
	struct side *b = &pair->b;
	struct rdmadev_qp *qps[3];

	share_receives(pair, 10, 1);
	if (has(pair, RDMADEV_CAP_OVERCOMMIT)) {
		b->conf.send_cq = make_cq(b, 100, RDMADEV_CQ_F_OVERCOMMIT);
		assert_refused(rdmadev_qp_create(b->dev, &b->conf, qps), EINVAL, "overcommitted");
		b->conf.recv_cq = b->conf.send_cq;
		b->conf.send_cq = b->cq;
		assert_refused(rdmadev_qp_create(b->dev, &b->conf, qps), EINVAL, "overcommitted");
	}
	b->conf.recv_cq = make_cq(b, 9, 0);
	assert_refused(rdmadev_qp_create(b->dev, &b->conf, qps), ENOSPC, "10 completions");
	b->conf.recv_cq = make_cq(b, 10, 0);
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		assert_ok(rdmadev_qp_create(b->dev, &b->conf, &qps[i]));
	b->conf.srq = NULL;
	b->conf.recv_depth = 10;
	for (size_t i = 0; i < RTE_DIM(qps); i++) {
		assert_refused(rdmadev_qp_create(b->dev, &b->conf, &b->qp), ENOSPC, "0 of 10");
		assert_ok(rdmadev_qp_destroy(qps[i]));
	}
	assert_ok(rdmadev_qp_create(b->dev, &b->conf, &b->qp));
}

SUITE(srq, TEST(several_qps_draw_on_one_queue),
      TEST(shared_receives_scatter_and_skip_empty_segments), TEST(the_limit_event_comes_once),
      TEST(a_failed_qp_leaves_the_shared_receives), TEST(receives_of_a_destroyed_qp_go_back),
      TEST(a_shared_queue_reserves_its_depth_once));
