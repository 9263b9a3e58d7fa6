/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * These tests cover what a server needs in order not to wait on its lcores: events for each CQ,
 * stopping a QP in the background, and accepting on another thread. Side a is the server.
 */

#include <sched.h>

#include <rte_string_fns.h>

#include "sleeper.h"

#define SERVING (RDMADEV_CQ_F_WAITABLE | RDMADEV_CQ_F_OWN_EVENTS)

static void
expect_no_event(const struct side *side, struct rdmadev_cq *cq)
{
	struct rdmadev_event event;

	assert_int_equal(cq != NULL ? rdmadev_cq_event_poll(cq, &event)
				    : rdmadev_event_poll(side->dev, &event),
			 0);
}

static void
drop_own_events(struct rdmadev_cq *cq)
{
	struct rdmadev_event event;

	while (rdmadev_cq_event_poll(cq, &event) == 1)
		assert_int_equal(event.type, RDMADEV_EVENT_CONN);
}

static void
stop_and_wait(struct side *side, enum way way)
{
	assert_ok(rdmadev_qp_stop(side->qp));
	assert_ptr_equal(sleep_until_event(side->cq, RDMADEV_EVENT_QP_STOPPED, way).qp, side->qp);
}

static void
the_event_descriptor_is_readable_while_an_event_is_pending(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	const int fd = rdmadev_event_fd(a->dev);
	struct rdmadev_qp *qps[2];
	struct rdmadev_event event;

	assert_false(is_readable(fd, 10));
	for (size_t i = 0; i < RTE_DIM(qps); i++) {
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[i]));
		assert_ok(rdmadev_qp_stop(qps[i]));
	}
	for (size_t i = 0; i < RTE_DIM(qps); i++) {
		assert_true(is_readable(fd, PATIENCE_MS));
		assert_int_equal(rdmadev_event_poll(a->dev, &event), 1);
		assert_int_equal(event.type, RDMADEV_EVENT_QP_STOPPED);
	}
	assert_false(is_readable(fd, 10));
	create_qp(a);
	assert_ok(rdmadev_qp_stop(a->qp));
	assert_true(is_readable(fd, PATIENCE_MS));
	assert_ok(rdmadev_qp_destroy(a->qp));
	assert_false(is_readable(fd, 10));
	assert_int_equal(rdmadev_event_fd(a->dev), fd);
}

/* The descriptor is first asked for after the client has connected, and nobody polls. */
static void
a_connection_request_makes_the_event_descriptor_readable(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_listener *listener = NULL;
	struct rdmadev_event event = {0};

	need(pair, RDMADEV_CAP_CONNECT);
	use_cq(b, SERVING);
	create_qp(b);
	assert_ok(rdmadev_listen(a->dev, ip_of(a->dev), 0, NULL, &listener));
	assert_ok(rdmadev_connect(b->qp, ip_of(a->dev), rdmadev_listener_port(listener), NULL));
	UNTIL(is_readable(rdmadev_event_fd(a->dev), 10))
		assert_int_equal(rdmadev_conn_poll(b->qp), 0);
	assert_int_equal(rdmadev_event_poll(a->dev, &event), 1);
	assert_int_equal(event.type, RDMADEV_EVENT_INCOMING);
	assert_ptr_equal(event.listener, listener);
}

static void
a_qps_events_go_to_the_cq_that_owns_them(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_cq *plain = a->cq, *one = make_cq(a, CQ_DEPTH, SERVING),
			  *other = make_cq(a, CQ_DEPTH, SERVING);
	struct {
		struct rdmadev_cq *send, *recv, *owner;
	} const cases[] = {
		{one, NULL, one}, {one, plain, one}, {plain, other, other}, {one, other, other}};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		a->conf.send_cq = cases[i].send;
		a->conf.recv_cq = cases[i].recv;
		a->cq = cases[i].owner;
		create_qp(a);
		stop_and_wait(a, i % WAYS);
		expect_no_event(a, one);
		expect_no_event(a, other);
		expect_no_event(a, NULL);
	}
}

/* Both ends only sleep on their CQs, and no receive is posted that a disconnection could flush. */
static void
a_connections_events_wake_its_cq(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_listener *listener = NULL;
	struct rdmadev_incoming *incoming = NULL;

	need(pair, RDMADEV_CAP_CONNECT);
	use_cq(a, SERVING);
	use_cq(b, SERVING);
	assert_ok(rdmadev_listen(a->dev, ip_of(a->dev), 0, NULL, &listener));
	for (enum way way = 0; way < WAYS; way++) {
		create_qp(a);
		create_qp(b);
		assert_ok(rdmadev_connect(b->qp, ip_of(a->dev), rdmadev_listener_port(listener),
					  NULL));
		UNTIL(rdmadev_listener_poll(listener, &incoming) == 1)
			assert_int_equal(rdmadev_conn_poll(b->qp), 0);
		assert_ok(rdmadev_accept(incoming, a->qp, NULL, 0));
		UNTIL(rdmadev_conn_poll(b->qp) == 1)
			assert_ptr_equal(sleep_until_event(b->cq, RDMADEV_EVENT_CONN, way).qp,
					 b->qp);
		do
			assert_ptr_equal(sleep_until_event(a->cq, RDMADEV_EVENT_CONN, way).qp,
					 a->qp);
		while (rdmadev_conn_poll(a->qp) == 0);
		assert_ok(rdmadev_disconnect(b->qp));
		UNTIL(rdmadev_conn_poll(a->qp) < 0)
			sleep_until_event(a->cq, RDMADEV_EVENT_CONN, way);
	}
	for (struct rdmadev_event event; rdmadev_event_poll(a->dev, &event) == 1;)
		assert_null(event.qp);
}

static void
a_stopped_qp_sends_nothing_and_can_be_reset(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	use_cq(a, SERVING);
	connect_pair(pair);
	for (enum way way = 0; way < WAYS; way++) {
		expect_working(a);
		assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
		assert_ok(rdmadev_qp_stop(a->qp));
		assert_refused(rdmadev_send(a->qp, 2, local(a, 0, 8), NOW), ENOTCONN, "");
		stop_and_wait(a, way);
		assert_ok(rdmadev_qp_stop(a->qp));
		assert_int_equal(query(a->qp).state, RDMADEV_QP_STATE_FAILED);
		expect_no_event(a, a->cq);
		assert_ok(rdmadev_qp_reset(a->qp));
		assert_int_equal(query(a->qp).state, RDMADEV_QP_STATE_IDLE);
		create_qp(b);
		connect_qps(a->qp, b->qp);
		expect_quiet(pair);
		drop_own_events(a->cq);
	}
	expect_working(b);
}

static void
a_stopped_qp_lets_no_write_in(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	use_cq(a, SERVING);
	b->conf.retries = 1;
	connect_pair(pair);
	stop_and_wait(a, BY_WAIT);
	memset(b->buffer, 1, 8);
	assert_ok(rdmadev_write(b->qp, 1, local(b, 0, 8), remote(a, 0), NOW));
	await_failure(b);
	assert_true(all_bytes_are(a->buffer, 8, UNTOUCHED));
}

static void
stopping_tells_the_peer(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	need(pair, RDMADEV_CAP_CONNECT);
	create_qp(a);
	create_qp(b);
	assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
	connect_by_address(a->qp, b->dev, b->qp);
	assert_ok(rdmadev_qp_stop(a->qp));
	assert_true(rdmadev_conn_poll(a->qp) < 0);
	expect(b, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
}

enum { SRQ_DEPTH = 8, SLOT = BUFFER_SIZE / SRQ_DEPTH };

static void
post_slot(const struct side *a, uint64_t slot)
{
	assert_ok(rdmadev_srq_recv(a->conf.srq, slot, local(a, slot * SLOT, SLOT)));
}

static void
share_receives(struct pair *pair)
{
	struct rdmadev_srq_conf conf = RDMADEV_SRQ_CONF_DEFAULT;

	need(pair, RDMADEV_CAP_SRQ);
	conf.depth = SRQ_DEPTH;
	conf.pd = pair->a.conf.pd;
	assert_ok(rdmadev_srq_create(pair->a.dev, &conf, &pair->a.conf.srq));
}

/* Stop a QP while messages arrive. Each receive must be polled, or else go back to the SRQ. */
static void
stop_under_traffic(struct side *a, uint32_t longest, uint64_t *seed)
{
	const bool polls = random_below(seed, 2) == 0;
	struct rdmadev_event event = {0};
	struct rdmadev_completion got;

	for (int i = 0; i < SRQ_DEPTH / 2; i++)
		assert_ok(rdmadev_send(a->peer->qp, 0,
				       local(a->peer, 0, random_below(seed, longest)),
				       RDMADEV_F_SUBMIT));
	for (uint32_t i = random_below(seed, 4); i > 0; i--)
		rdmadev_progress(a->dev);
	assert_ok(rdmadev_qp_stop(a->qp));
	UNTIL(rdmadev_cq_event_poll(a->cq, &event) == 1)
		if (polls && rdmadev_poll(a->cq, &got, 1) == 1)
			post_slot(a, got.id);
		else
			sched_yield();
	assert_int_equal(event.type, RDMADEV_EVENT_QP_STOPPED);
}

static void
stopping_loses_no_shared_receive(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	uint32_t slots_seen = 0, longest = SLOT;
	uint64_t seed = 1;

	if (left_out_if(is_rxe(a), "long_messages", "rxe loses a receive that is half filled"))
		longest = rdmadev_info_get(a->dev)->mtu;
	use_cq(a, SERVING);
	share_receives(pair);
	for (uint64_t slot = 0; slot < SRQ_DEPTH; slot++)
		post_slot(a, slot);
	for (int round = 0; round <= 3 * SRQ_DEPTH; round++) {
		if (round > 0)
			stop_under_traffic(a, longest, &seed);
		if (round % 2 == 1)
			assert_ok(rdmadev_qp_reset(a->qp));
		else
			create_qp(a);
		create_qp(b);
		connect_qps(a->qp, b->qp);
	}
	for (int i = 0; i < SRQ_DEPTH; i++) {
		struct rdmadev_completion got;

		assert_ok(rdmadev_send(b->qp, 0, local(b, 0, 8), RDMADEV_F_SUBMIT));
		got = next_completion(a);
		assert_int_equal(got.status, RDMADEV_STATUS_OK);
		slots_seen |= 1u << got.id;
	}
	assert_int_equal(slots_seen, (1u << SRQ_DEPTH) - 1);
}

/* The device may still be stopping or destroying the QP in the background, at every step. */
static void
everything_can_be_destroyed_right_after_stopping(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;

	for (int round = 0; round < 8; round++) {
		use_cq(a, SERVING);
		assert_ok(rdmadev_pd_create(a->dev, &a->conf.pd));
		share_receives(pair);
		connect_pair(pair);
		assert_ok(rdmadev_qp_stop(a->qp));
		if (round % 2 == 0)
			stop_and_wait(a, BY_WAIT);
		assert_ok(rdmadev_qp_destroy(a->qp));
		a->qp = NULL;
		expect_no_event(a, a->cq);
		assert_ok(rdmadev_cq_destroy(a->cq));
		assert_ok(rdmadev_srq_destroy(a->conf.srq));
		assert_ok(rdmadev_pd_destroy(a->conf.pd));
	}
}

/* The fixture closes the device, and checks that nothing is left. */
static void
a_device_can_be_closed_right_after_stopping(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_qp *qps[6];

	use_cq(a, SERVING);
	connect_pair(*state);
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[i]));
	stop_and_wait(a, BY_WAIT);
	assert_ok(rdmadev_qp_destroy(a->qp));
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		assert_ok(rdmadev_qp_stop(qps[i]));
}

enum { CLIENTS = 20 };

static struct rdmadev_listener *shared_listener;
static char server_ip[RDMADEV_GID_STRLEN];
static uint32_t clients_accepted;
static bool waits_for_acceptor; /* A client sends only after rdmadev_accept() has returned. */

static int
accept_clients(struct side *a)
{
	for (int i = 0; i < CLIENTS; i++) {
		struct rdmadev_incoming *incoming;
		struct rdmadev_qp *qp;
		int ret;

		while (rdmadev_listener_poll(shared_listener, &incoming) == 0)
			sched_yield();
		ret = rdmadev_qp_create(a->dev, &a->conf, &qp);
		if (ret < 0)
			return ret;
		ret = rdmadev_accept(incoming, qp, NULL, 0);
		if (ret < 0)
			return ret;
		__atomic_store_n(&clients_accepted, i + 1, __ATOMIC_RELAXED);
	}
	return 0;
}

/* Connect, get one echo and leave, again and again. */
static int
come_and_go(struct side *b)
{
	for (uint64_t i = 0; i < CLIENTS; i++) {
		struct rdmadev_completion got;
		struct rdmadev_qp *qp;

		*word_at(b, 0) = i;
		if (rdmadev_qp_create(b->dev, &b->conf, &qp) < 0 ||
		    rdmadev_recv(qp, 0, local(b, 8, 8)) < 0 ||
		    rdmadev_connect_wait(qp, server_ip, rdmadev_listener_port(shared_listener),
					 NULL) < 0)
			return -ENOTCONN;
		while (waits_for_acceptor &&
		       __atomic_load_n(&clients_accepted, __ATOMIC_RELAXED) <= i)
			sched_yield();
		if (rdmadev_send(qp, 0, local(b, 0, 8), RDMADEV_F_SUBMIT) < 0)
			return -ENOTCONN;
		while (rdmadev_poll(b->cq, &got, 1) == 0)
			if (rdmadev_cq_wait(b->cq, PATIENCE_MS) != 1)
				return -ETIMEDOUT;
		if (got.status != RDMADEV_STATUS_OK || *word_at(b, 8) != i)
			return -EIO;
		rdmadev_qp_destroy(qp);
	}
	return 0;
}

/* Handle one completion and one event. Return whether a QP was destroyed. */
static bool
serve(struct side *a)
{
	struct rdmadev_completion got;
	struct rdmadev_event event;

	if (rdmadev_poll(a->cq, &got, 1) == 1 && got.op == RDMADEV_OP_RECV) {
		if (got.status == RDMADEV_STATUS_OK)
			assert_ok(rdmadev_send(got.qp, 0,
					       rdmadev_inline_sge(word_at(a, got.id * SLOT), 8),
					       RDMADEV_F_INLINE | RDMADEV_F_SUBMIT));
		post_slot(a, got.id);
	}
	if (rdmadev_cq_event_poll(a->cq, &event) == 0)
		return false;
	if (event.type == RDMADEV_EVENT_QP_STOPPED)
		return rdmadev_qp_destroy(event.qp) == 0;
	if (rdmadev_conn_poll(event.qp) < 0)
		assert_ok(rdmadev_qp_stop(event.qp));
	return false;
}

static void
one_thread_accepts_while_another_serves(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct task acceptor, client;

	need(pair, RDMADEV_CAP_CONNECT);
	use_cq(a, SERVING);
	use_cq(b, RDMADEV_CQ_F_WAITABLE);
	a->conf.send_depth = 4;
	share_receives(pair);
	for (uint64_t slot = 0; slot < SRQ_DEPTH; slot++)
		post_slot(a, slot);
	rte_strscpy(server_ip, ip_of(a->dev), sizeof(server_ip));
	assert_ok(rdmadev_listen(a->dev, server_ip, 0, NULL, &shared_listener));
	clients_accepted = 0;
	waits_for_acceptor = left_out_if(is_siw(a), "early_sends",
					 "siw overlooks a message that arrives while it accepts");
	start_task(&acceptor, accept_clients, a);
	start_task(&client, come_and_go, b);
	/* The first half of the clients find the server polling, and the rest find it asleep. */
	for (int gone = 0; gone < CLIENTS; gone++) {
		UNTIL(serve(a))
			if (gone >= CLIENTS / 2)
				sleep_on(a->cq, gone % WAYS);
	}
	assert_ok(finish_task(&client));
	assert_ok(finish_task(&acceptor));
}

static void
bad_arguments_are_refused(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_event event;

	assert_refused(rdmadev_cq_event_poll(a->cq, &event), EINVAL, "RDMADEV_CQ_F_OWN_EVENTS");
	use_cq(a, RDMADEV_CQ_F_OWN_EVENTS);
	expect_no_event(a, a->cq);
	assert_refused(rdmadev_cq_event_poll(a->cq, NULL), EINVAL, "NULL");
	assert_refused(rdmadev_cq_event_poll(NULL, &event), EINVAL, "NULL");
	assert_refused(rdmadev_qp_stop(NULL), EINVAL, "NULL");
}

SUITE(serving, TEST(the_event_descriptor_is_readable_while_an_event_is_pending),
      TEST(a_connection_request_makes_the_event_descriptor_readable),
      TEST(a_qps_events_go_to_the_cq_that_owns_them), TEST(a_connections_events_wake_its_cq),
      TEST(a_stopped_qp_sends_nothing_and_can_be_reset), TEST(a_stopped_qp_lets_no_write_in),
      TEST(stopping_tells_the_peer), TEST(stopping_loses_no_shared_receive),
      TEST(everything_can_be_destroyed_right_after_stopping),
      TEST(a_device_can_be_closed_right_after_stopping),
      TEST(one_thread_accepts_while_another_serves), TEST(bad_arguments_are_refused));
