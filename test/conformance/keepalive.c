/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* QPs that ask for a keepalive. */

#include "fixture.h"

#define KEEPALIVE_MS 2000

/* Side a polls its CQ and has a peer that denies writes. Side b has no send queue. */
static void
probes_are_unseen_by_both_programs(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	a->conf.keepalive_ms = b->conf.keepalive_ms = KEEPALIVE_MS;
	b->conf.access = RDMADEV_ACCESS_REMOTE_READ;
	b->conf.send_depth = 0;
	connect_pair(pair);
	assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
	/* Our iWARP driver leaves the probes to TCP. */
	if (strcmp(rdmadev_info_get(a->dev)->driver, "iwarp") != 0)
		UNTIL(qp_counter(a->qp, "send_posted") >= 2 &&
		      qp_counter(b->qp, "send_posted") >= 2)
			expect_quiet(pair);
	assert_refused(rdmadev_send(b->qp, 0, local(b, 0, 8), NOW), EINVAL, "send");
	assert_ok(rdmadev_send(a->qp, 2, local(a, 0, 8), NOW));
	expect_ok(a, 2, RDMADEV_OP_SEND);
	expect_ok(b, 1, RDMADEV_OP_RECV);
	assert_int_equal(query(a->qp).state, RDMADEV_QP_STATE_READY);
	assert_int_equal(query(b->qp).state, RDMADEV_QP_STATE_READY);
}

/* With endpoints, nothing tells a QP that its peer has been destroyed. */
static void
a_qp_that_only_receives_notices_a_dead_peer(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	need(pair, RDMADEV_CAP_ENDPOINT);
	a->conf.keepalive_ms = KEEPALIVE_MS;
	connect_pair(pair);
	assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
	assert_ok(rdmadev_qp_destroy(pair->b.qp));
	pair->b.qp = NULL;
	expect(a, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	assert_int_equal(query(a->qp).cause, RDMADEV_STATUS_RETRY_EXCEEDED);
	assert_ptr_equal(next_event(a).qp, a->qp);
	expect_quiet(pair);

	assert_ok(rdmadev_qp_reset(a->qp));
	create_qp(&pair->b);
	connect_qps(a->qp, pair->b.qp);
	expect_working(a);
}

static void
bad_periods_are_refused(void **state)
{
	struct side *a = &((struct pair *)*state)->a;

	a->conf.keepalive_ms = KEEPALIVE_MS - 1;
	assert_refused(rdmadev_qp_create(a->dev, &a->conf, &a->qp), EINVAL, "keepalive_ms 1999");
	a->conf.keepalive_ms = KEEPALIVE_MS;
	a->conf.ack_timeout_us = 1000000;
	if (can(a, RDMADEV_CAP_RNR))
		assert_refused(rdmadev_qp_create(a->dev, &a->conf, &a->qp), EINVAL,
			       "lower ack_timeout_us");
}

SUITE(keepalive, TEST(probes_are_unseen_by_both_programs),
      TEST(a_qp_that_only_receives_notices_a_dead_peer), TEST(bad_periods_are_refused));
