/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * These tests sleep on side a's CQ, and check each reason to wake. Nobody polls side b meanwhile,
 * and a thread may always wake too early, so only a sleep that never ends is a failure.
 */

#include <signal.h>

#include "sleeper.h"

enum { ID = 7, SHORT_MS = 30 };

static struct side *
connect_sleeper(struct pair *pair)
{
	use_cq(&pair->a, RDMADEV_CQ_F_WAITABLE);
	connect_pair(pair);
	return &pair->a;
}

static int
send_short(struct side *side)
{
	return rdmadev_send(side->qp, ID, local(side, 0, 8), NOW);
}

static int
send_long(struct side *side)
{
	return rdmadev_send(side->qp, ID, local(side, 0, BUFFER_SIZE), NOW);
}

/* Sleep until side a has a completion, which another thread causes by acting on side b. */
static void
sleep_while_peer(int (*act)(struct side *), struct side *a, enum way way)
{
	struct task task;

	start_once_asleep(&task, act, a->peer);
	sleep_until_completion(a, way);
	assert_ok(finish_task(&task));
}

static void
a_wait_ends_when_its_time_is_up(void **state)
{
	struct side *a = connect_sleeper(*state);
	double start = seconds_now();

	UNTIL(rdmadev_cq_wait(a->cq, SHORT_MS) == 0) {
		collect(a);
		start = seconds_now();
	}
	assert_true(seconds_now() - start >= (SHORT_MS - 1) / 1e3);
	UNTIL(rdmadev_cq_wait(a->cq, 0) == 0)
		collect(a);
	expect_working(a);
}

static void
a_wait_may_have_no_time_limit(void **state)
{
	struct side *a = connect_sleeper(*state);
	struct task task;

	assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
	start_once_asleep(&task, send_short, a->peer);
	UNTIL(a->backlog_head != a->backlog_tail) {
		assert_int_equal(rdmadev_cq_wait(a->cq, -1), 1);
		collect(a);
	}
	assert_ok(finish_task(&task));
	expect_ok(a, 1, RDMADEV_OP_RECV);
}

static void
nobody_sleeps_on_an_unpolled_completion(void **state)
{
	enum { COUNT = 3 };
	struct side *a = connect_sleeper(*state), *b = a->peer;
	struct rdmadev_completion got;

	for (uint64_t i = 0; i < COUNT; i++) {
		assert_ok(rdmadev_recv(a->qp, i, local(a, 0, 8)));
		assert_ok(send_short(b));
	}
	/* The read is answered after the sends have arrived. */
	assert_ok(rdmadev_read(b->qp, 1, local(b, 8, 8), remote(a, 8), NOW));
	UNTIL(b->backlog_tail - b->backlog_head == COUNT + 1)
		collect(b);
	for (uint64_t i = 0; i < COUNT; i++) {
		sleep_on(a->cq, BY_EPOLL);
		sleep_on(a->cq, BY_WAIT);
		sleep_on(a->cq, BY_EPOLL);
		UNTIL(rdmadev_poll(a->cq, &got, 1) == 1)
			continue;
		assert_int_equal(got.id, i);
	}
	arm_quietly(a);
}

static void
one_descriptor_serves_every_arming(void **state)
{
	struct side *a = connect_sleeper(*state);
	const int fd = rdmadev_cq_fd(a->cq);

	/* A card counts its armings in two bits, so go round more than four times. */
	for (uint64_t i = 0; i < 9; i++) {
		assert_ok(rdmadev_recv(a->qp, i, local(a, 0, 8)));
		arm_quietly(a);
		arm_quietly(a);
		assert_ok(send_short(a->peer));
		assert_true(is_readable(fd, PATIENCE_MS));
		expect_ok(a, i, RDMADEV_OP_RECV);
		expect_ok(a->peer, ID, RDMADEV_OP_SEND);
	}
	assert_int_equal(rdmadev_cq_fd(a->cq), fd);
}

static void
a_receive_wakes(void **state)
{
	struct side *a = connect_sleeper(*state), *b = a->peer;

	for (enum way way = 0; way < WAYS; way++) {
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		sleep_while_peer(send_short, a, way);
		expect_ok(a, 1, RDMADEV_OP_RECV);
		random_fill(way, b->buffer, BUFFER_SIZE);
		assert_ok(rdmadev_recv(a->qp, 2, local(a, 0, BUFFER_SIZE)));
		sleep_while_peer(send_long, a, way);
		expect_ok(a, 2, RDMADEV_OP_RECV);
		assert_memory_equal(a->buffer, b->buffer, BUFFER_SIZE);
	}
}

static void
a_shared_receive_wakes(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	need(pair, RDMADEV_CAP_SRQ);
	assert_ok(rdmadev_srq_create(a->dev, NULL, &a->conf.srq));
	connect_sleeper(pair);
	for (enum way way = 0; way < WAYS; way++) {
		assert_ok(rdmadev_srq_recv(a->conf.srq, 1, local(a, 0, 8)));
		sleep_while_peer(send_short, a, way);
		expect_ok(a, 1, RDMADEV_OP_RECV);
	}
}

/* The writes exceed any ring or socket buffer, so they must go on while their sender sleeps. */
static void
the_send_queue_wakes(void **state)
{
	enum { WRITES = 8 };
	struct side *a = connect_sleeper(*state), *b = a->peer;

	for (enum way way = 0; way < WAYS; way++) {
		assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
		assert_ok(send_short(a));
		sleep_until_completion(a, way);
		expect_ok(a, ID, RDMADEV_OP_SEND);
		for (int i = 1; i <= WRITES; i++)
			assert_ok(rdmadev_write(a->qp, 2, local(a, 0, BUFFER_SIZE), remote(b, 0),
						i == WRITES ? NOW : 0));
		sleep_until_completion(a, way);
		expect_ok(a, 2, RDMADEV_OP_WRITE);
		assert_ok(rdmadev_read(a->qp, 3, local(a, 0, BUFFER_SIZE), remote(b, 0), NOW));
		sleep_until_completion(a, way);
		expect_ok(a, 3, RDMADEV_OP_READ);
	}
}

static void
each_cq_of_a_qp_wakes_for_its_own_queue(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	a->conf.recv_cq = make_cq(a, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE);
	connect_sleeper(pair);
	for (enum way way = 0; way < WAYS; way++) {
		a->cq = a->conf.recv_cq;
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		sleep_while_peer(send_short, a, way);
		expect_ok(a, 1, RDMADEV_OP_RECV);
		a->cq = a->conf.send_cq;
		assert_ok(rdmadev_read(a->qp, 2, local(a, 0, 8), remote(a->peer, 0), NOW));
		sleep_until_completion(a, way);
		expect_ok(a, 2, RDMADEV_OP_READ);
	}
}

static void
a_flush_wakes(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	for (enum way way = 0; way < WAYS; way++) {
		connect_sleeper(pair);
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		assert_ok(rdmadev_qp_flush(a->qp));
		sleep_until_completion(a, way);
		expect(a, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
		assert_ok(rdmadev_recv(a->qp, 2, local(a, 0, 8)));
		sleep_until_completion(a, way);
		expect(a, 2, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
		assert_ok(send_short(a));
		sleep_until_completion(a, way);
		expect(a, ID, RDMADEV_OP_SEND, RDMADEV_STATUS_FLUSHED);
	}
}

static int
disconnect(struct side *side)
{
	return rdmadev_disconnect(side->qp);
}

static void
the_peers_disconnection_wakes(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	need(pair, RDMADEV_CAP_CONNECT);
	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	for (enum way way = 0; way < WAYS; way++) {
		create_qp(a);
		create_qp(b);
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		connect_by_address(a->qp, b->dev, b->qp);
		sleep_while_peer(disconnect, a, way);
		expect(a, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	}
}

static int
destroy_qp(struct side *side)
{
	struct rdmadev_qp *qp = side->qp;

	side->qp = NULL;
	return rdmadev_qp_destroy(qp);
}

/* With endpoints, only a probe can tell. The sleeper must wake to post it, and when it fails. */
static void
a_keepalive_wakes(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	a->conf.keepalive_ms = 2000;
	for (enum way way = 0; way < WAYS; way++) {
		connect_sleeper(pair);
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		sleep_while_peer(destroy_qp, a, way);
		expect(a, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	}
}

/* Write to the peer and read the bytes back, polling only this side's CQ. */
static int
write_and_read(struct side *side)
{
	enum { SIZE = BUFFER_SIZE / 2 };
	const double deadline = seconds_now() + PATIENCE_SECONDS;
	struct rdmadev_completion got;
	static uint64_t seed;

	random_fill(seed++, side->buffer, SIZE);
	if (rdmadev_write(side->qp, 1, local(side, 0, SIZE), remote(side->peer, 0), 0) < 0 ||
	    rdmadev_read(side->qp, 2, local(side, SIZE, SIZE), remote(side->peer, 0), NOW) < 0)
		return -EINVAL;
	while (rdmadev_poll(side->cq, &got, 1) == 0)
		if (seconds_now() > deadline)
			return -ETIMEDOUT;
	return got.status == RDMADEV_STATUS_OK &&
			       memcmp(side->buffer, side->buffer + SIZE, SIZE) == 0
		       ? 0
		       : -EIO;
}

static int
write_read_and_send(struct side *side)
{
	const int ret = write_and_read(side);

	return send_short(side) ?: ret;
}

static void
peers_are_served_while_the_owner_sleeps(void **state)
{
	struct side *a = connect_sleeper(*state);

	for (enum way way = 0; way < WAYS; way++) {
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		sleep_while_peer(write_read_and_send, a, way);
		expect_ok(a, 1, RDMADEV_OP_RECV);
		expect_ok(a->peer, ID, RDMADEV_OP_SEND);
	}
}

/* An event loop may arm a CQ, and then be busy with other descriptors for a long time. */
static void
peers_are_served_after_the_owner_has_only_armed(void **state)
{
	struct side *a = connect_sleeper(*state);

	arm_quietly(a);
	for (int i = 0; i < 3; i++)
		assert_ok(write_and_read(a->peer));
	UNTIL(rdmadev_cq_wait(a->cq, 1) == 0)
		collect(a);
	assert_ok(write_and_read(a->peer));
}

static int
wake(struct side *side)
{
	rdmadev_cq_wake(side->cq);
	return 0;
}

static void
another_thread_wakes(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct task task;

	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	for (enum way way = 0; way < WAYS; way++) {
		start_once_asleep(&task, wake, a);
		sleep_on(a->cq, way);
		assert_ok(finish_task(&task));
		arm_quietly(a);
	}
}

static struct side *signalled_side;

static void
wake_on_signal(int number __rte_unused)
{
	wake(signalled_side);
}

static void
an_early_wake_is_remembered(void **state)
{
	struct side *a = &((struct pair *)*state)->a;

	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	wake(a);
	assert_int_equal(rdmadev_cq_arm(a->cq), 1);
	arm_quietly(a);
	signalled_side = a;
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = wake_on_signal}, NULL);
	raise(SIGUSR1);
	signal(SIGUSR1, SIG_DFL);
	assert_true(is_readable(rdmadev_cq_fd(a->cq), 0));
	assert_int_equal(rdmadev_cq_wait(a->cq, 0), 1);
	arm_quietly(a);
}

static void
an_armed_cq_can_be_destroyed(void **state)
{
	struct side *a = connect_sleeper(*state);

	assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
	arm_quietly(a);
	assert_ok(send_short(a->peer));
	assert_true(is_readable(rdmadev_cq_fd(a->cq), PATIENCE_MS));
	assert_ok(destroy_qp(a));
	assert_ok(rdmadev_cq_destroy(a->cq));
	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	arm_quietly(a);
	assert_ok(rdmadev_cq_destroy(a->cq));
}

static void
what_cannot_be_slept_on(void **state)
{
	struct side *a = &((struct pair *)*state)->a;

	assert_refused(rdmadev_cq_wait(a->cq, 0), EINVAL, "RDMADEV_CQ_F_WAITABLE");
	assert_refused(rdmadev_cq_arm(a->cq), EINVAL, "RDMADEV_CQ_F_WAITABLE");
	assert_refused(rdmadev_cq_fd(a->cq), EINVAL, "RDMADEV_CQ_F_WAITABLE");
	assert_refused(rdmadev_cq_wait(NULL, 0), EINVAL, "NULL");
	assert_refused(rdmadev_cq_arm(NULL), EINVAL, "NULL");
	assert_refused(rdmadev_cq_fd(NULL), EINVAL, "NULL");
	assert_refused(rdmadev_event_fd(NULL), EINVAL, "NULL");
	/* Any CQ may be woken, which does nothing if no thread can sleep on it. */
	wake(a);
}

SUITE(sleep, TEST(a_wait_ends_when_its_time_is_up), TEST(a_wait_may_have_no_time_limit),
      TEST(nobody_sleeps_on_an_unpolled_completion), TEST(one_descriptor_serves_every_arming),
      TEST(a_receive_wakes), TEST(a_shared_receive_wakes), TEST(the_send_queue_wakes),
      TEST(each_cq_of_a_qp_wakes_for_its_own_queue), TEST(a_flush_wakes),
      TEST(the_peers_disconnection_wakes), TEST(a_keepalive_wakes),
      TEST(peers_are_served_while_the_owner_sleeps),
      TEST(peers_are_served_after_the_owner_has_only_armed), TEST(another_thread_wakes),
      TEST(an_early_wake_is_remembered), TEST(an_armed_cq_can_be_destroyed),
      TEST(what_cannot_be_slept_on));
