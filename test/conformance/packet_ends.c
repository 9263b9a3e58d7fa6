/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* How packet queues connect, and how their connection ends. */

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_log.h>

#include <rdmadev_debug.h>

#include "packet_fixture.h"

#define PATIENCE_MS (1000 * (int)PATIENCE_SECONDS)

static void
create_with_lengths(struct pair *pair, uint32_t of_sender, uint32_t of_receiver)
{
	qp_conf.recv_depth = 8;
	pkt_conf.pool = tx_pool;
	pkt_conf.max_length = of_sender;
	assert_ok(rdmadev_pkt_create(pair->a.dev, &pkt_conf, &sender));
	pkt_conf.pool = rx_pool;
	pkt_conf.max_length = of_receiver;
	assert_ok(rdmadev_pkt_create(pair->b.dev, &pkt_conf, &receiver));
}

static void
expect_limit_of_1000(void)
{
	FILE *before = rte_log_get_stream(), *log;
	char *text = NULL;
	size_t size;

	log = open_memstream(&text, &size);
	rte_openlog_stream(log);
	expect_intact(packet_of(1, 1000));
	expect_too_long(packet_of(2, 1001));
	expect_too_long(chain_of(3, 600));
	rte_openlog_stream(before);
	fclose(log);
	assert_non_null(strstr(text, "max_length = 1001"));
	assert_null(strstr(text, "max_length = 1800"));
	free(text);
	assert_ok(rdmadev_pkt_check(sender));
	assert_ok(rdmadev_pkt_reset(sender));
	assert_ok(rdmadev_pkt_reset(receiver));
}

static void
the_ends_agree_on_the_longest_packet(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_endpoint endpoint;
	char text[RDMADEV_ENDPOINT_STRLEN];

	create_with_lengths(pair, 2 * ROOM, 1000);
	if (can(&pair->a, RDMADEV_CAP_ENDPOINT)) {
		for (int i = 0; i < 2; i++) {
			assert_ok(rdmadev_qp_endpoint(rdmadev_pkt_qp(i ? sender : receiver),
						      &endpoint));
			assert_ok(rdmadev_endpoint_parse(rdmadev_endpoint_format(&endpoint, text),
							 &endpoint));
			assert_ok(rdmadev_qp_connect_endpoint(rdmadev_pkt_qp(i ? receiver : sender),
							      &endpoint));
		}
		expect_limit_of_1000();
	}
	if (can(&pair->a, RDMADEV_CAP_CONNECT)) {
		connect_by_address(rdmadev_pkt_qp(sender), pair->b.dev, rdmadev_pkt_qp(receiver));
		expect_limit_of_1000();
		connect_by_address(rdmadev_pkt_qp(receiver), pair->a.dev, rdmadev_pkt_qp(sender));
		expect_limit_of_1000();
	}
}

/** Leave the receiver with a peer that says no goodbye. */
static void
lose_sender(struct pair *pair)
{
	if (injects_faults(pair))
		assert_ok(rdmadev_configure(pair->a.dev, "loss=1"));
	else
		assert_ok(rdmadev_pkt_destroy(sender));
}

/* The receiver has the default keepalive, and never calls its sending side. */
static void
a_receiver_notices_that_its_sender_has_died(void **state)
{
	struct pair *pair = *state;
	struct rte_mbuf *packet;
	double died;

	start_queues(pair);
	if (injects_faults(pair) && can(&pair->a, RDMADEV_CAP_CONNECT)) {
		assert_ok(rdmadev_pkt_reset(sender));
		assert_ok(rdmadev_pkt_reset(receiver));
		connect_by_address(rdmadev_pkt_qp(sender), pair->b.dev, rdmadev_pkt_qp(receiver));
	} else {
		expect_intact(packet_of(1, 64));
	}
	lose_sender(pair);
	died = seconds_now();
	UNTIL(rdmadev_pkt_check(receiver) != 0) {
		assert_int_equal(rdmadev_pkt_rx_burst(receiver, &packet, 1), 0);
		usleep(1000);
	}
	assert_true(seconds_now() - died < 10);
	if (injects_faults(pair))
		assert_refused(rdmadev_pkt_check(receiver), EIO, "retries exceeded");
	if (injects_faults(pair))
		assert_ok(rdmadev_configure(pair->a.dev, "loss=0"));
}

static void
expect_private_data(const struct rdmadev_conn_info *info, const uint8_t *data, size_t length)
{
	assert_true(info->length >= length);
	assert_memory_equal(info->data, data, length);
	for (size_t i = length; i < sizeof(info->data); i++)
		assert_int_equal(info->data[i], 0);
}

/** The receiver calls the sender. @return The result of the caller's rdmadev_conn_poll(). */
static int
connect_with_data(struct pair *pair, size_t request_length, size_t reply_length)
{
	struct rdmadev_connect_conf call = RDMADEV_CONNECT_CONF_DEFAULT;
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct rdmadev_qp *caller = rdmadev_pkt_qp(receiver);
	uint8_t data[RDMADEV_ACCEPT_DATA_MAX];
	struct rdmadev_incoming *incoming;
	struct rdmadev_listener *listener;
	int ret;

	random_fill(request_length, data, sizeof(data));
	call.data = data;
	call.length = request_length;
	assert_ok(rdmadev_pkt_reset(sender));
	assert_ok(rdmadev_pkt_reset(receiver));
	assert_ok(rdmadev_listen(pair->a.dev, ip_of(pair->a.dev), 0, NULL, &listener));
	assert_ok(rdmadev_connect(caller, ip_of(pair->a.dev), rdmadev_listener_port(listener),
				  &call));
	UNTIL(rdmadev_listener_poll(listener, &incoming) == 1)
		rdmadev_conn_poll(caller);
	assert_ok(rdmadev_listener_destroy(listener));
	assert_ok(rdmadev_incoming_query(incoming, &info));
	expect_private_data(&info, data, request_length);
	assert_ok(rdmadev_accept(incoming, rdmadev_pkt_qp(sender), data, reply_length));
	UNTIL((ret = rdmadev_conn_poll(caller)) != 0)
		continue;
	assert_ok(rdmadev_conn_query(caller, &info));
	expect_private_data(&info, data, reply_length);
	UNTIL(rdmadev_conn_poll(rdmadev_pkt_qp(sender)) != 0)
		continue;
	return ret;
}

static void
private_data_is_all_the_programs(void **state)
{
	struct pair *pair = *state;

	need(pair, RDMADEV_CAP_CONNECT);
	create_with_lengths(pair, ROOM, 1000);
	assert_int_equal(connect_with_data(pair, 48, 3), 1);
	expect_too_long(packet_of(1, 1001));
	/* On RoCE, a full request has no room for the caller's lower limit. */
	if (can(&pair->a, RDMADEV_CAP_RNR)) {
		assert_int_equal(connect_with_data(pair, RDMADEV_CONNECT_DATA_MAX, 0), -EPROTO);
	} else {
		assert_int_equal(connect_with_data(pair, RDMADEV_CONNECT_DATA_MAX, 0), 1);
		expect_too_long(packet_of(1, 1001));
	}
	assert_ok(rdmadev_pkt_destroy(sender));
	assert_ok(rdmadev_pkt_destroy(receiver));
	qp_conf.keepalive_ms = 2000;
	create_with_lengths(pair, ROOM, ROOM);
	assert_int_equal(connect_with_data(pair, RDMADEV_CONNECT_DATA_MAX, RDMADEV_ACCEPT_DATA_MAX),
			 1);
	/* Neither end has been told the other's rights, and yet their probes must be allowed. */
	if (strcmp(rdmadev_info_get(pair->a.dev)->driver, "iwarp") != 0)
		UNTIL(qp_counter(rdmadev_pkt_qp(sender), "send_posted") > 0)
			usleep(1000);
	expect_intact(packet_of(1, ROOM));
}

static void
the_peer_may_be_a_plain_qp(void **state)
{
	struct pair *pair = *state;
	struct rte_mbuf *packet = packet_of(5, 100);
	uint8_t bytes[100];

	pkt_conf.pool = tx_pool;
	assert_ok(rdmadev_pkt_create(pair->a.dev, &pkt_conf, &sender));
	create_qp(&pair->b);
	assert_ok(rdmadev_recv(pair->b.qp, 7, local(&pair->b, 0, ROOM)));
	connect_qps(rdmadev_pkt_qp(sender), pair->b.qp);
	send_all(&packet, 1);
	assert_ok(rdmadev_pkt_tx_drain(sender, PATIENCE_MS));
	assert_int_equal(expect_ok(&pair->b, 7, RDMADEV_OP_RECV).length, sizeof(bytes));
	random_fill(5, bytes, sizeof(bytes));
	assert_memory_equal(pair->b.buffer, bytes, sizeof(bytes));
}

static void
send_numbered(uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		struct rte_mbuf *packet = packet_of(i, 64);

		send_all(&packet, 1);
	}
}

/** The sender delivers packets and leaves. The receiver's sending side is the first to notice. */
static void
leave_packets_unfetched(uint16_t count)
{
	struct rte_mbuf *packet = packet_of(0, 64);

	send_numbered(count);
	assert_ok(rdmadev_pkt_tx_drain(sender, PATIENCE_MS));
	assert_ok(rdmadev_qp_flush(rdmadev_pkt_qp(sender)));
	assert_ok(rdmadev_qp_flush(rdmadev_pkt_qp(receiver)));
	UNTIL(rdmadev_pkt_tx_burst(receiver, &packet, 1) == 0) {
		rdmadev_pkt_tx_drain(receiver, PATIENCE_MS);
		packet = packet_of(0, 64);
	}
	rte_pktmbuf_free(packet);
}

static void
the_end_comes_after_the_last_packet(void **state)
{
	uint32_t fetched = 0;
	uint8_t bytes[64];

	start_queues(*state);
	leave_packets_unfetched(DEPTH - 3);
	UNTIL(rdmadev_pkt_check(receiver) != 0) {
		struct rte_mbuf *packet;

		rdmadev_pkt_tx_burst(receiver, NULL, 0);
		if (rdmadev_pkt_rx_burst(receiver, &packet, 1) == 0)
			continue;
		random_fill(fetched++, bytes, sizeof(bytes));
		expect_bytes(packet, bytes, sizeof(bytes));
	}
	assert_int_equal(fetched, DEPTH - 3);
}

#define STREAM 3000

static void *
send_stream(void *drained)
{
	for (uint32_t i = 0; i < STREAM && rdmadev_pkt_check(sender) == 0; i++) {
		struct rte_mbuf *packet = packet_of(i, 64);

		while (rdmadev_pkt_tx_burst(sender, &packet, 1) == 0 &&
		       rdmadev_pkt_check(sender) == 0)
			sched_yield();
	}
	*(int *)drained = rdmadev_pkt_tx_drain(sender, PATIENCE_MS);
	return NULL;
}

/* One thread sends on a queue while another fetches the peer's echoes from it. */
static void
the_two_sides_run_on_two_threads(void **state)
{
	struct rte_mbuf *echo = NULL, *packet;
	uint32_t fetched = 0;
	pthread_t thread;
	int drained = 1;

	start_queues(*state);
	assert_int_equal(pthread_create(&thread, NULL, send_stream, &drained), 0);
	UNTIL(fetched == STREAM) {
		if (echo == NULL && rdmadev_pkt_rx_burst(receiver, &echo, 1) == 0)
			sched_yield();
		if (rdmadev_pkt_tx_burst(receiver, &echo, echo != NULL) == 1)
			echo = NULL;
		if (rdmadev_pkt_rx_burst(sender, &packet, 1) == 0)
			continue;
		assert_int_equal(packet->pkt_len, 64);
		rte_pktmbuf_free(packet);
		fetched++;
	}
	pthread_join(thread, NULL);
	assert_int_equal(drained, 0);
}

static void *
check_receiver(void *result)
{
	*(int *)result = rdmadev_pkt_check(receiver);
	return NULL;
}

static void
unfetched_packets_hang_no_sender(void **state)
{
	struct rte_mbuf *packet = packet_of(0, 64);
	pthread_t thread;
	int result = 1;

	start_queues(*state);
	leave_packets_unfetched(2);
	rte_pktmbuf_free(next_packet());
	assert_ok(rdmadev_pkt_check(receiver));
	UNTIL(rdmadev_pkt_check(receiver) != 0) {
		assert_int_equal(rdmadev_pkt_tx_burst(receiver, &packet, 1), 0);
		usleep(1000);
	}
	rte_pktmbuf_free(packet);
	/* Another thread, which may be the one that fetches, is still told to go on. */
	assert_int_equal(pthread_create(&thread, NULL, check_receiver, &result), 0);
	pthread_join(thread, NULL);
	assert_int_equal(result, 0);
	rte_pktmbuf_free(next_packet());
}

/* The ACKs come before the disconnection, whether or not the sender has looked at them. */
static void
a_receiver_may_leave_after_the_last_packet(void **state)
{
	struct pair *pair = *state;
	struct rte_mbuf *none;

	need(pair, RDMADEV_CAP_CONNECT);
	create_with_lengths(pair, ROOM, ROOM);
	connect_by_address(rdmadev_pkt_qp(sender), pair->b.dev, rdmadev_pkt_qp(receiver));
	send_numbered(5);
	for (int i = 0; i < 5; i++)
		rte_pktmbuf_free(next_packet());
	assert_ok(rdmadev_disconnect(rdmadev_pkt_qp(receiver)));
	UNTIL(rdmadev_conn_poll(rdmadev_pkt_qp(sender)) < 0)
		continue;
	rdmadev_pkt_tx_drain(sender, PATIENCE_MS);
	assert_int_equal(packet_counter(sender, "tx_completed"), 5);
	UNTIL(rdmadev_pkt_check(sender) != 0)
		rdmadev_pkt_rx_burst(sender, &none, 1);
	assert_refused(rdmadev_pkt_check(sender), EIO, "the peer has disconnected");
}

static void
draining_waits_for_a_slow_receiver(void **state)
{
	qp_conf.recv_depth = 4;
	start_queues(*state);
	assert_ok(rdmadev_pkt_tx_drain(sender, 0));
	send_numbered(6);
	assert_refused(rdmadev_pkt_tx_drain(sender, 30), EAGAIN, "not yet");
	for (int i = 0; i < 4; i++)
		rte_pktmbuf_free(next_packet());
	assert_ok(rdmadev_pkt_tx_drain(sender, PATIENCE_MS));
	assert_ok(rdmadev_pkt_destroy(sender));
	for (int i = 0; i < 2; i++)
		rte_pktmbuf_free(next_packet());
}

static void
packets_that_never_arrive_are_errors(void **state)
{
	qp_conf.recv_depth = 4;
	start_queues(*state);
	send_numbered(4);
	assert_ok(rdmadev_pkt_tx_drain(sender, PATIENCE_MS));
	send_numbered(6);
	assert_ok(rdmadev_qp_flush(rdmadev_pkt_qp(sender)));
	assert_refused(rdmadev_pkt_tx_drain(sender, PATIENCE_MS), EIO, "failed");
	assert_int_equal(packet_counter(sender, "tx_errors"), 6);

	assert_ok(rdmadev_pkt_reset(sender));
	assert_ok(rdmadev_pkt_reset(receiver));
	connect_queues();
	send_numbered(4);
	assert_ok(rdmadev_pkt_tx_drain(sender, PATIENCE_MS));
	send_numbered(5);
	assert_ok(rdmadev_pkt_reset(sender));
	assert_int_equal(packet_counter(sender, "tx_errors"), 6 + 5);
	assert_int_equal(packet_counter(sender, "tx_packets"), 19);
}

static void
a_failure_frees_every_mbuf_and_a_reset_starts_again(void **state)
{
	struct rte_mbuf *burst[DEPTH];
	bool acknowledges = can(&((struct pair *)*state)->a, RDMADEV_CAP_ACK);

	pkt_conf.max_length = 2 * ROOM;
	qp_conf.ack_timeout_us = 20000;
	start_queues(*state);
	expect_intact(packet_of(1, 100));
	for (size_t i = 0; i < 10; i++)
		burst[i] = packet_of(i, 64);
	if (!acknowledges)
		send_all(burst, 10);
	assert_ok(rdmadev_qp_flush(rdmadev_pkt_qp(receiver)));
	if (acknowledges)
		send_all(burst, 10);
	UNTIL(rte_mempool_in_use_count(tx_pool) + rte_mempool_in_use_count(rx_pool) == 0) {
		rdmadev_pkt_tx_burst(sender, NULL, 0);
		assert_int_equal(rdmadev_pkt_rx_burst(sender, burst, DEPTH), 0);
		rte_pktmbuf_free_bulk(burst, rdmadev_pkt_rx_burst(receiver, burst, DEPTH));
	}
	assert_refused(rdmadev_pkt_check(sender), EIO, acknowledges ? "retries exceeded" : "");
	assert_true(packet_counter(sender, "tx_errors") >= 10 || !acknowledges);
	burst[0] = packet_of(2, 100);
	assert_int_equal(rdmadev_pkt_tx_burst(sender, burst, 1), 0);

	assert_ok(rdmadev_pkt_reset(sender));
	assert_ok(rdmadev_pkt_reset(receiver));
	assert_ok(rdmadev_pkt_check(sender));
	connect_queues();
	expect_intact(burst[0]);
}

SUITE(packet_ends, PACKET_TEST(the_ends_agree_on_the_longest_packet),
      PACKET_TEST(private_data_is_all_the_programs),
      PACKET_TEST(a_receiver_notices_that_its_sender_has_died),
      PACKET_TEST(the_peer_may_be_a_plain_qp), PACKET_TEST(the_end_comes_after_the_last_packet),
      PACKET_TEST(the_two_sides_run_on_two_threads), PACKET_TEST(unfetched_packets_hang_no_sender),
      PACKET_TEST(a_receiver_may_leave_after_the_last_packet),
      PACKET_TEST(draining_waits_for_a_slow_receiver),
      PACKET_TEST(packets_that_never_arrive_are_errors),
      PACKET_TEST(a_failure_frees_every_mbuf_and_a_reset_starts_again));
