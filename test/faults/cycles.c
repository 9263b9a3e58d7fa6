/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Connecting, one message and disconnecting, again and again. */

#include "clock.h"
#include "faults.h"

#define CYCLES 10000
#define TIME_WAIT_MS 21000
#define SLACK 16384
#define QP_NUMBERS \
	131072 /* of the software HCA. The short run stays in the first part of that table. */

static void
cycle(struct pair *pair, struct rdmadev_listener *listener, uint64_t number)
{
	struct side *leaver = number % 2 ? &pair->a : &pair->b;
	struct rdmadev_incoming *incoming = NULL;

	create_qp(&pair->a);
	create_qp(&pair->b);
	assert_ok(rdmadev_connect(pair->a.qp, ip_of(pair->b.dev), rdmadev_listener_port(listener),
				  NULL));
	UNTIL(rdmadev_listener_poll(listener, &incoming) == 1)
		assert_int_equal(rdmadev_conn_poll(pair->a.qp), 0);
	assert_ok(rdmadev_accept(incoming, pair->b.qp, NULL, 0));
	UNTIL(rdmadev_conn_poll(pair->a.qp) + rdmadev_conn_poll(pair->b.qp) == 2)
		continue;
	expect_working(leaver->peer);
	assert_ok(rdmadev_disconnect(leaver->qp));
	UNTIL(rdmadev_conn_poll(leaver->peer->qp) == -ECONNRESET)
		collect(leaver->peer);
}

/* The connection manager remembers for a while those that have ended. */
static struct holdings
holdings_at_rest(struct pair *pair)
{
	struct rdmadev_event event;

	expect_quiet(pair);
	skip_ms(TIME_WAIT_MS);
	expect_quiet(pair);
	while (rdmadev_event_poll(pair->a.dev, &event) + rdmadev_event_poll(pair->b.dev, &event) >
	       0)
		continue;
	return holdings();
}

void
connections_come_and_go_in_flat_memory(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_listener *listener;
	struct holdings before, after;
	uint64_t number = 0;

	assert_ok(rdmadev_listen(pair->b.dev, NULL, 0, NULL, &listener));
	/* A table grows with the QP numbers, until they have come round once. */
	for (int i = 0; amount(CYCLES) == CYCLES && i < QP_NUMBERS; i++) {
		create_qp(&pair->a);
		create_qp(&pair->b);
	}
	while (number < 20)
		cycle(pair, listener, number++);
	before = holdings_at_rest(pair);
	for (uint64_t left = RTE_MAX(amount(CYCLES), UINT64_C(400)); left > 0; left--)
		cycle(pair, listener, number++);
	after = holdings_at_rest(pair);
	print_message("| the heap went from %zu to %zu bytes\n", before.heap_bytes,
		      after.heap_bytes);
	assert_true(after.heap_bytes < before.heap_bytes + SLACK);
	assert_true(after.dpdk_bytes < before.dpdk_bytes + SLACK);
	/* The last connections' rings and sockets may still be closing. */
	assert_true(after.descriptors < before.descriptors + 100);
	assert_true(after.shared_mappings < before.shared_mappings + 100);
}
