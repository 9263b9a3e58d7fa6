/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file tests sleeping on the iWARP driver's CQs. Most tests stop the sleeper's control thread,
 * so that only the sleeper's own sockets, or a notification, can wake it.
 */

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "fixture.h"
#include "iwarp/iwarp.h"
#include "private.h"

#define PATIENCE_MS 20000

static int
waitable_setup(void **state)
{
	struct pair *pair;

	pair_setup(state);
	pair = *state;
	pair->b.cq = make_cq(&pair->b, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE);
	pair->b.conf.send_cq = pair->b.conf.recv_cq = pair->b.cq;
	return 0;
}

static void
restart_control_thread(struct rdmadev *dev)
{
	dev->is_closing = false;
	rdev_worker_init(&dev->worker);
	assert_ok(rdev_control_start(dev));
}

static bool
has_direct_socket(const struct side *side)
{
	return __atomic_load_n(&iw_cq_of(side->cq)->direct, __ATOMIC_RELAXED) != NULL;
}

static void
send_to(struct side *to)
{
	assert_ok(rdmadev_recv(to->qp, 1, local(to, 0, 8)));
	assert_ok(rdmadev_send(to->peer->qp, 0, local(to->peer, 0, 8), RDMADEV_F_SUBMIT));
}

static void
make_direct(struct side *side)
{
	UNTIL(has_direct_socket(side)) {
		send_to(side);
		expect_ok(side, 1, RDMADEV_OP_RECV);
	}
}

static void
sleep_on_descriptor(struct rdmadev_cq *cq)
{
	assert_int_equal(poll(&(struct pollfd){rdmadev_cq_fd(cq), POLLIN, 0}, 1, PATIENCE_MS), 1);
}

/** Sleep before each poll, until a completion comes. Return its status. */
static uint8_t
sleep_for_completion(struct rdmadev_cq *cq, bool uses_descriptor)
{
	struct rdmadev_completion completion;

	do {
		if (!uses_descriptor)
			assert_int_equal(rdmadev_cq_wait(cq, PATIENCE_MS), 1);
		else if (rdmadev_cq_arm(cq) == 0)
			sleep_on_descriptor(cq);
	} while (rdmadev_poll(cq, &completion, 1) == 0);
	return completion.status;
}

static void
a_socket_outside_the_epoll_set_wakes_the_sleeper(void **state)
{
	struct side *b = &((struct pair *)*state)->b;

	connect_pair(*state);
	rdev_control_stop(b->dev);
	make_direct(b);
	send_to(b);
	assert_int_equal(sleep_for_completion(b->cq, false), RDMADEV_STATUS_OK);
	/* The program asks for the descriptor only after it has armed the CQ. */
	assert_true(has_direct_socket(b));
	assert_ok(rdmadev_cq_arm(b->cq));
	send_to(b);
	sleep_on_descriptor(b->cq);
	expect_ok(b, 1, RDMADEV_OP_RECV);
	make_direct(b);
	send_to(b);
	assert_int_equal(sleep_for_completion(b->cq, true), RDMADEV_STATUS_OK);
	restart_control_thread(b->dev);
}

static void
a_sleeper_sends_what_had_no_room(void **state)
{
	enum { WRITES = 32 };
	struct side *b = &((struct pair *)*state)->b;

	connect_pair(*state);
	rdev_control_stop(b->dev);
	for (int uses_descriptor = 0; uses_descriptor <= 1; uses_descriptor++) {
		make_direct(b);
		for (int i = 1; i <= WRITES; i++)
			assert_ok(rdmadev_write(b->qp, i, local(b, 0, BUFFER_SIZE),
						remote(b->peer, 0), i == WRITES ? NOW : 0));
		assert_int_equal(sleep_for_completion(b->cq, uses_descriptor), RDMADEV_STATUS_OK);
	}
	restart_control_thread(b->dev);
}

static void
peers_are_served_if_the_owner_never_returns(void **state)
{
	struct side *a = &((struct pair *)*state)->a, *b = a->peer;

	connect_pair(*state);
	make_direct(b);
	assert_ok(rdmadev_cq_arm(b->cq));
	assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 8), remote(b, 0), NOW));
	UNTIL(qp_counter(b->qp, "rx_read_requests") == 1)
		usleep(1000);
	expect_ok(a, 1, RDMADEV_OP_READ);
}

static void
a_peers_write_does_not_end_the_wait(void **state)
{
	struct side *a = &((struct pair *)*state)->a, *b = a->peer;

	connect_pair(*state);
	rdev_control_stop(b->dev);
	*word_at(a, 0) = 42;
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 8), remote(b, 0), RDMADEV_F_SUBMIT));
	UNTIL(*word_at(b, 0) == 42)
		assert_int_equal(rdmadev_cq_wait(b->cq, 20), 0);
	restart_control_thread(b->dev);
}

/* No socket becomes ready in any of these cases. */
static void
a_completion_from_another_call_wakes_the_sleeper(void **state)
{
	struct side *a = &((struct pair *)*state)->a, *b = a->peer;

	assert_ok(rdmadev_srq_create(b->dev, NULL, &b->conf.srq));
	connect_pair(*state);
	assert_ok(rdmadev_send(a->qp, 1, local(a, 0, 8), RDMADEV_F_SUBMIT));
	UNTIL(qp_counter(b->qp, "rx_no_buffer") == 1)
		usleep(1000);
	assert_ok(rdmadev_cq_arm(b->cq));
	assert_ok(rdmadev_srq_recv(b->conf.srq, 2, local(b, 0, 8)));
	sleep_on_descriptor(b->cq);
	expect_ok(b, 2, RDMADEV_OP_RECV);

	b->conf.srq = NULL;
	create_qp(b);
	assert_ok(rdmadev_recv(b->qp, 3, local(b, 0, 8)));
	assert_ok(rdmadev_cq_arm(b->cq));
	assert_ok(rdmadev_qp_flush(b->qp));
	sleep_on_descriptor(b->cq);
	expect(b, 3, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
}

/* The request to cancel is pending from the start, so the first cancellation point acts on it. */
static void *
work_until_cancelled(void *arg)
{
	struct side *side = arg;
	struct rdmadev_completion completion;

	pthread_cancel(pthread_self());
	rdmadev_write(side->qp, 0, local(side, 0, 8), remote(side->peer, 0), RDMADEV_F_SUBMIT);
	rdmadev_read(side->qp, 0, local(side, 0, 60000), remote(side->peer, 0), SIGNAL);
	rdmadev_write(side->qp, 0, local(side, 0, 60000), remote(side->peer, 0), RDMADEV_F_SUBMIT);
	while (rdmadev_poll(side->cq, &completion, 1) == 0)
		rdmadev_progress(side->dev);
	*word_at(side, 100000) = 1;
	for (;;)
		rdmadev_cq_wait(side->cq, -1);
	return NULL;
}

static void
a_thread_is_cancelled_only_while_it_sleeps(void **state)
{
	struct side *b = &((struct pair *)*state)->b;
	pthread_t thread;
	void *result;

	connect_pair(*state);
	assert_ok(pthread_create(&thread, NULL, work_until_cancelled, b));
	assert_ok(pthread_join(thread, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
	assert_int_equal(*word_at(b, 100000), 1);
	send_to(b);
	assert_int_equal(sleep_for_completion(b->cq, false), RDMADEV_STATUS_OK);
}

#define WAITABLE_TEST(function) \
	cmocka_unit_test_setup_teardown(function, waitable_setup, pair_teardown)

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		WAITABLE_TEST(a_socket_outside_the_epoll_set_wakes_the_sleeper),
		WAITABLE_TEST(a_sleeper_sends_what_had_no_room),
		WAITABLE_TEST(peers_are_served_if_the_owner_never_returns),
		WAITABLE_TEST(a_peers_write_does_not_end_the_wait),
		WAITABLE_TEST(a_completion_from_another_call_wakes_the_sleeper),
		WAITABLE_TEST(a_thread_is_cancelled_only_while_it_sleeps),
	};

	start_eal(argv[0]);
	device_name = "iwarp,ip=127.0.0.1";
	return cmocka_run_group_tests(tests, NULL, NULL);
}
