/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The background work of keepalives and packet queues: when it runs, and what it leaves alone. */

#include <pthread.h>

#include <rte_eal.h>
#include <rte_mbuf.h>

#include <rdmadev_pkt.h>

#include "clock.h"
#include "fixture.h"
#include "private.h"

#define KEEPALIVE_MS 2000
#define QUEUES 20
#define CROWD 1000

static struct rte_mempool *pool;

static int
teardown(void **state)
{
	restart_clock();
	return pair_teardown(state);
}

/** Move the stopped clock to a device's next timer, run the timers, and return the step. */
static uint64_t
run_next_timers(struct rdmadev *dev)
{
	uint64_t step;

	RDEV_LOCKED(dev);
	assert_true(rdev_timers_next(dev) != RDEV_NEVER);
	step = RTE_MAX(rdev_timers_next(dev), rdev_now_ms()) - rdev_now_ms();
	rdev_unlock(dev);
	skip_ms(step);
	rdev_lock(dev);
	while (rdev_timers_next(dev) <= rdev_now_ms())
		rdev_timers_run(dev);
	return step;
}

static struct rdmadev_pkt *
make_queue(struct rdmadev *dev, uint32_t keepalive_ms)
{
	struct rdmadev_pkt_conf conf = RDMADEV_PKT_CONF_DEFAULT;
	struct rdmadev_qp_conf qp = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_pkt *pkt;

	qp.send_depth = qp.recv_depth = 4;
	qp.keepalive_ms = keepalive_ms;
	conf.pool = pool;
	conf.max_length = 100;
	conf.qp = &qp;
	assert_ok(rdmadev_pkt_create(dev, &conf, &pkt));
	return pkt;
}

static void
idle_packet_queues_share_their_wake_ups(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_pkt *queues[QUEUES];
	uint32_t wake_ups = 0;

	stop_clock();
	for (uint32_t i = 0; i < QUEUES; i++) {
		queues[i] = make_queue(pair->a.dev, 5000 + i * 700);
		connect_qps(rdmadev_pkt_qp(queues[i]), rdmadev_pkt_qp(make_queue(pair->b.dev, 0)));
		skip_ms(37);
	}
	for (uint64_t ms = 0; ms<50000; wake_ups += ms> 10000) {
		/* The probes cross the link by the real clock. */
		for (uint32_t i = 0; i < QUEUES; i++)
			UNTIL(!rdev_cq_has_probes(
				rdev_cq_of(rdev_qp_of(rdmadev_pkt_qp(queues[i]))->conf.send_cq)))
				assert_ok(rdmadev_pkt_tx_drain(queues[i], 0));
		ms += run_next_timers(pair->a.dev);
	}
	/* In 40 s there are 20 rounds of probes. The driver has a few timers of its own. */
	assert_uint_in_range(wake_ups, 20, 30);
	for (uint32_t i = 0; i < QUEUES; i++) {
		assert_true(qp_counter(rdmadev_pkt_qp(queues[i]), "send_posted") >= 4);
		assert_ok(rdmadev_pkt_check(queues[i]));
	}
}

static void
a_sleeper_probes_and_learns_of_a_dead_peer(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct rdmadev_completion done;
	struct rdmadev_event event;
	uint32_t wake_ups = 0;

	a->conf.send_cq = make_cq(a, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE | RDMADEV_CQ_F_OWN_EVENTS);
	a->conf.recv_cq = a->conf.send_cq;
	a->conf.keepalive_ms = KEEPALIVE_MS;
	connect_pair(pair);
	assert_ok(rdmadev_qp_destroy(pair->b.qp));
	pair->b.qp = NULL;
	while (rdmadev_cq_event_poll(a->conf.send_cq, &event) == 0) {
		assert_int_equal(rdmadev_cq_wait(a->conf.send_cq, PATIENCE_SECONDS * 1000), 1);
		assert_int_equal(rdmadev_poll(a->conf.send_cq, &done, 1), 0);
		assert_uint_in_range(++wake_ups, 1, 50);
	}
	assert_int_equal(event.type, RDMADEV_EVENT_QP_FATAL);
	assert_int_equal(query(a->qp).cause, RDMADEV_STATUS_RETRY_EXCEEDED);
}

static void
await_due_probes(struct rdmadev *dev)
{
	skip_ms(KEEPALIVE_MS);
	RDEV_LOCKED(dev);
	while (rdev_timers_next(dev) <= rdev_now_ms())
		rdev_timers_run(dev);
}

static void
a_crowd_is_probed_in_batches_except_for_stopping_qps(void **state)
{
	static struct rdmadev_qp *qps[CROWD];
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdev_cq *cq = rdev_cq_of(a->cq);
	struct rdmadev_completion done;

	stop_clock();
	a->conf.send_depth = b->conf.send_depth = 1;
	a->conf.recv_depth = b->conf.recv_depth = 0;
	a->conf.keepalive_ms = KEEPALIVE_MS;
	for (uint32_t i = 0; i < CROWD; i++) {
		struct rdmadev_qp *other;

		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[i]));
		assert_ok(rdmadev_qp_create(b->dev, &b->conf, &other));
		connect_qps(qps[i], other);
	}
	await_due_probes(a->dev);
	for (uint32_t i = 0; i < CROWD; i += 4) {
		assert_ok(rdmadev_qp_stop(qps[i]));
		assert_ok(rdmadev_qp_destroy(qps[i + 1]));
	}
	assert_int_equal(rdmadev_poll(a->cq, &done, 1), 0);
	assert_uint_in_range(cq->probes, 1, 64);
	UNTIL(!rdev_cq_has_probes(cq))
		assert_int_equal(rdmadev_poll(a->cq, &done, 1), 0);
	for (uint32_t i = 0; i < CROWD; i += 4) {
		assert_int_equal(qp_counter(qps[i], "send_posted"), 0);
		assert_int_equal(qp_counter(qps[i + 2], "send_posted"), 1);
		assert_int_equal(query(qps[i + 3]).state, RDMADEV_QP_STATE_READY);
	}
}

static void
a_freed_place_in_an_internal_cq_is_reused(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_qp *qps[300];
	struct rdmadev_cq *first;

	a->conf.keepalive_ms = KEEPALIVE_MS;
	a->conf.send_depth = a->conf.recv_depth = 0;
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[i]));
	first = rdev_qp_of(qps[0])->conf.send_cq;
	assert_ptr_not_equal(rdev_qp_of(qps[RTE_DIM(qps) - 1])->conf.send_cq, first);
	assert_ok(rdmadev_qp_destroy(qps[0]));
	assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[0]));
	assert_ptr_equal(rdev_qp_of(qps[0])->conf.send_cq, first);
}

/* The queue logs the packet that is too long, while the burst holds the sending side's lock. */
static void *
send_while_cancelled(void *pkt)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);

	rte_pktmbuf_append(packet, 101);
	pthread_cancel(pthread_self());
	return rdmadev_pkt_tx_burst(pkt, &packet, 1) == 1 ? pkt : NULL;
}

static void
a_burst_is_no_cancellation_point(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_pkt *pkt = make_queue(pair->a.dev, 0);
	pthread_t thread;
	void *result;

	connect_qps(rdmadev_pkt_qp(pkt), rdmadev_pkt_qp(make_queue(pair->b.dev, 0)));
	assert_ok(pthread_create(&thread, NULL, send_while_cancelled, pkt));
	assert_ok(pthread_join(thread, &result));
	assert_ptr_equal(result, pkt);
}

#define CLOCK_TEST(function) cmocka_unit_test_setup_teardown(function, pair_setup, teardown)

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_sleeper_probes_and_learns_of_a_dead_peer),
		TEST(a_freed_place_in_an_internal_cq_is_reused),
		TEST(a_burst_is_no_cancellation_point),
		CLOCK_TEST(idle_packet_queues_share_their_wake_ups),
		CLOCK_TEST(a_crowd_is_probed_in_batches_except_for_stopping_qps),
	};

	start_eal(argv[0]);
	device_name = "soft,fabric=background";
	pool = rte_pktmbuf_pool_create("background", 511, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	return cmocka_run_group_tests_name("background", tests, NULL, NULL) | rte_eal_cleanup();
}
