/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Counters that wrap: PSNs, and the 16-bit indices of rings. */

#include "fixture.h"

#define LAST_PSN 0xffffffu

static void
packets_cross_the_psn_wrap(void **state)
{
	enum { SIZE = 8 * 256, READ_TO = 100000 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	/* Only a QP that is connected by its endpoint starts at the PSN that it is given. */
	need(pair, RDMADEV_CAP_ENDPOINT);
	a->conf.mtu = 256;
	a->conf.ack_timeout_us = 16000;
	for (uint32_t round = 0; round < 24; round++) {
		a->conf.psn = LAST_PSN - 1 - round;
		connect_pair(pair);
		random_fill(round, a->buffer, SIZE);
		assert_ok(rdmadev_recv(b->qp, 1, local(b, SIZE, SIZE)));
		assert_ok(rdmadev_write(a->qp, 2, local(a, 0, SIZE), remote(b, 0), 0));
		assert_ok(rdmadev_read(a->qp, 3, local(a, READ_TO, SIZE), remote(b, 0), 0));
		assert_ok(rdmadev_send(a->qp, 4, local(a, 0, SIZE), NOW));
		expect_ok(a, 4, RDMADEV_OP_SEND);
		expect_ok(b, 1, RDMADEV_OP_RECV);
		assert_memory_equal(a->buffer + READ_TO, a->buffer, SIZE);
		assert_memory_equal(b->buffer + SIZE, a->buffer, SIZE);
	}
}

/* Each connection crosses the wrap with 24 packets, so over all of them many are lost there. */
static void
packets_cross_the_psn_wrap_under_faults(void **state)
{
	need_loss(*state);
	packets_cross_the_psn_wrap(state);
	expect_faults_struck(*state);
}

static void
a_psn_has_24_bits(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_endpoint endpoint;

	need(*state, RDMADEV_CAP_ENDPOINT);
	a->conf.psn = LAST_PSN + 1;
	assert_refused(rdmadev_qp_create(a->dev, &a->conf, &a->qp), EINVAL, "psn 16777216");
	a->conf.psn = LAST_PSN;
	create_qp(a);
	assert_ok(rdmadev_qp_endpoint(a->qp, &endpoint));
	assert_int_equal(endpoint.psn, LAST_PSN);
	endpoint.psn++;
	assert_refused(rdmadev_qp_connect_endpoint(a->qp, &endpoint), EINVAL, "psn 16777216");
}

static void
stream_past_16_bits(struct pair *pair, struct rdmadev_srq *srq)
{
	enum { BURST = 100, TOTAL = 70000 };
	struct side *a = &pair->a, *b = &pair->b;

	b->conf.srq = srq;
	connect_pair(pair);
	for (uint64_t first = 0; first < TOTAL; first += BURST) {
		for (uint64_t i = first; i < first + BURST; i++) {
			struct rdmadev_sge to = local(b, i % BURST * 8, 8);

			assert_ok(srq != NULL ? rdmadev_srq_recv(srq, i, to)
					      : rdmadev_recv(b->qp, i, to));
			assert_ok(rdmadev_send(a->qp, i, rdmadev_inline_sge(&i, 8),
					       SIGNAL | RDMADEV_F_INLINE));
		}
		rdmadev_submit(a->qp);
		for (uint64_t i = first; i < first + BURST; i++) {
			expect_ok(b, i, RDMADEV_OP_RECV);
			assert_int_equal(*word_at(b, i % BURST * 8), i);
			expect_ok(a, i, RDMADEV_OP_SEND);
		}
	}
	assert_int_equal(qp_counter(a->qp, "send_posted"), TOTAL);
	assert_int_equal(qp_counter(b->qp, "recv_messages"), TOTAL);
}

static void
ring_indices_pass_16_bits(void **state)
{
	stream_past_16_bits(*state, NULL);
}

static void
a_shared_queues_indices_pass_16_bits(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_srq *srq;

	need(pair, RDMADEV_CAP_SRQ);
	assert_ok(rdmadev_srq_create(pair->b.dev, NULL, &srq));
	stream_past_16_bits(pair, srq);
}

static void
the_deepest_queues_fill_and_flush(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	uint32_t depth = RTE_MIN(rdmadev_info_get(a->dev)->max_send_depth,
				 rdmadev_info_get(a->dev)->max_recv_depth);
	uint64_t sends = 0, receives = 0;

	depth = RTE_MIN(depth, rdmadev_info_get(a->dev)->max_cq_depth / 2);

	a->conf.send_cq = a->cq = make_cq(a, 2 * depth, 0);
	a->conf.send_depth = a->conf.recv_depth = depth;
	connect_pair(*state);
	for (uint64_t i = 0; i <= depth; i++) {
		assert_int_equal(rdmadev_send(a->qp, i, local(a, 0, 8), 0),
				 i < depth ? 0 : -ENOSPC);
		assert_int_equal(rdmadev_recv(a->qp, i, local(a, 0, 8)), i < depth ? 0 : -ENOSPC);
	}
	assert_ok(rdmadev_qp_flush(a->qp));
	while (sends < depth || receives < depth) {
		struct rdmadev_completion got = next_completion(a);

		assert_int_equal(got.status, RDMADEV_STATUS_FLUSHED);
		assert_int_equal(got.id, got.op == RDMADEV_OP_RECV ? receives++ : sends++);
	}
	expect_quiet(*state);
}

SUITE(wrap, TEST(packets_cross_the_psn_wrap), LOSSY_TEST(packets_cross_the_psn_wrap_under_faults),
      TEST(a_psn_has_24_bits), TEST(ring_indices_pass_16_bits),
      TEST(a_shared_queues_indices_pass_16_bits), TEST(the_deepest_queues_fill_and_flush));
