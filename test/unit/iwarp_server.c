/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file tests what a server needs from the iWARP driver: idle connections cost nothing, work on
 * one QP leaves the others alone, and a listener survives a lack of descriptors.
 */

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fixture.h"
#include "iwarp/iwarp.h"

#define IDLE_QPS 100

static uint32_t epoll_changes, accepts;

int __real_epoll_ctl(int set, int operation, int fd, struct epoll_event *event);
int __wrap_epoll_ctl(int set, int operation, int fd, struct epoll_event *event);
int __real_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);
int __wrap_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);

int
__wrap_epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
	__atomic_fetch_add(&epoll_changes, 1, __ATOMIC_RELAXED);
	return __real_epoll_ctl(set, operation, fd, event);
}

int
__wrap_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags)
{
	__atomic_fetch_add(&accepts, 1, __ATOMIC_RELAXED);
	return __real_accept4(fd, address, size, flags);
}

static uint32_t
count(const uint32_t *calls)
{
	return __atomic_load_n(calls, __ATOMIC_RELAXED);
}

static bool
is_idle(struct rdmadev *base)
{
	struct iw_dev *dev = (struct iw_dev *)base;
	bool idle;

	yield_lock(&dev->list_lock);
	idle = TAILQ_EMPTY(&dev->active) && TAILQ_EMPTY(&dev->claimed);
	yield_unlock(&dev->list_lock);
	return idle;
}

/** Make connections that have each carried a message, and wait until both devices are idle. */
static void
connect_idle(struct pair *pair, int connections)
{
	pair->a.conf.send_depth = pair->b.conf.send_depth = 4;
	pair->a.conf.recv_depth = pair->b.conf.recv_depth = 4;
	for (int i = 0; i < connections; i++) {
		pair->a.qp = pair->b.qp = NULL;
		connect_pair(pair);
		expect_working(&pair->b);
	}
	UNTIL(is_idle(pair->a.dev) && is_idle(pair->b.dev))
		usleep(1000);
}

static void
idle_connections_share_their_wake_ups(void **state)
{
	struct pair *pair = *state;
	struct rusage before, after;
	double began;

	pair->b.conf.keepalive_ms = 3000;
	connect_idle(pair, IDLE_QPS);
	began = seconds_now();
	getrusage(RUSAGE_SELF, &before);
	sleep(3);
	getrusage(RUSAGE_SELF, &after);
	/* Two a second are side b's. The margin is for this thread's own sleep and a busy host. */
	assert_true(after.ru_nvcsw - before.ru_nvcsw <= 2 * (seconds_now() - began) + 6);
}

static void
handing_a_cq_over_costs_nothing_for_each_qp(void **state)
{
	enum { NAPS = 5 };
	struct pair *pair = *state;
	uint32_t before;

	connect_idle(pair, IDLE_QPS);
	before = count(&epoll_changes);
	for (int i = 0; i < NAPS; i++) {
		collect(&pair->b);
		usleep(25000);
	}
	assert_int_equal(count(&epoll_changes), before);
	UNTIL(__atomic_load_n(&iw_cq_of(pair->b.cq)->is_claimed, __ATOMIC_RELAXED)) {
		before = count(&epoll_changes);
		expect_working(&pair->a);
	}
	UNTIL(is_idle(pair->b.dev))
		usleep(1000);
	assert_uint_in_range(count(&epoll_changes) - before, 1, IDLE_QPS / 2);
}

/* Any of these calls would hang if it visited the idle QP, whose lock this thread holds. */
static void
work_on_other_objects_never_visits_an_idle_qp(void **state)
{
	struct pair *pair = *state;
	struct side *b = &pair->b;
	struct iw_qp *idle;
	uint64_t packets;

	connect_idle(pair, 1);
	idle = (struct iw_qp *)b->qp;
	packets = qp_counter(b->qp, "tx_packets");
	yield_lock(&idle->lock);
	assert_int_equal(device_counter(b->dev, "tx_packets"), packets);
	connect_idle(pair, 1);
	for (int i = 0; i < 200; i++)
		make_mr(b, NULL, 0, 8, RDMADEV_ACCESS_ALL);
	assert_ok(rdmadev_mr_deregister(make_mr(b, NULL, 0, 8, RDMADEV_ACCESS_ALL)));
	assert_ok(rdmadev_disconnect(b->qp));
	drop_events(b->dev);
	packets += qp_counter(b->qp, "tx_packets");
	assert_ok(rdmadev_qp_destroy(b->qp));
	b->qp = NULL;
	assert_int_equal(device_counter(b->dev, "tx_packets"), packets);
	yield_unlock(&idle->lock);
}

enum { FLUSHED_QPS = 16, FLUSHED_DEPTH = 4, STEPS = 20000 };

/* The completions that a CQ should hold, oldest first. An ID's low bits are its QP's index. */
struct expected {
	uint64_t ids[FLUSHED_QPS * FLUSHED_DEPTH];
	uint32_t count;
};

static void
forget(struct expected *expected, uint64_t mask, uint64_t id)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < expected->count; i++)
		if ((expected->ids[i] & mask) != id)
			expected->ids[kept++] = expected->ids[i];
	expected->count = kept;
}

/* The CQ is exactly as deep as its QPs need, so holes that took up room would overrun it. */
static void
purging_keeps_the_other_completions_in_order(void **state)
{
	struct side *b = &((struct pair *)*state)->b;
	struct rdmadev_cq *cq = make_cq(b, FLUSHED_QPS * FLUSHED_DEPTH, 0);
	struct rdmadev_qp *qps[FLUSHED_QPS] = {0};
	struct rdmadev_completion completion;
	struct expected expected = {0};
	unsigned int seed = 19;

	b->conf.send_cq = b->conf.recv_cq = cq;
	b->conf.send_depth = b->conf.recv_depth = FLUSHED_DEPTH / 2;
	for (uint64_t step = 0; step < STEPS; step++) {
		const uint64_t index = rand_r(&seed) % FLUSHED_QPS, id = step * FLUSHED_QPS + index;
		const int action = rand_r(&seed) % 100;

		if (qps[index] == NULL || action < 8) {
			assert_ok(rdmadev_qp_destroy(qps[index]));
			forget(&expected, FLUSHED_QPS - 1, index);
			assert_ok(rdmadev_qp_create(b->dev, &b->conf, &qps[index]));
			assert_ok(rdmadev_qp_flush(qps[index]));
		} else if (action < 9) {
			assert_ok(rdmadev_cq_resize(cq, FLUSHED_QPS * FLUSHED_DEPTH));
		} else if (action < 14 && expected.count > 0) {
			assert_int_equal(rdmadev_poll(cq, &completion, 1), 1);
			assert_int_equal(completion.id, expected.ids[0]);
			forget(&expected, UINT64_MAX, completion.id);
		} else if ((action % 2 == 0
				    ? rdmadev_recv(qps[index], id, local(b, 0, 8))
				    : rdmadev_send(qps[index], id, local(b, 0, 8), NOW)) == 0) {
			expected.ids[expected.count++] = id;
		}
	}
	assert_false(rdev_cq_of(cq)->overrun);
}

static void
a_stopped_qp_refuses_sends_until_it_connects_again(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;

	connect_pair(pair);
	assert_ok(rdmadev_qp_stop(b->qp));
	assert_int_equal(rdmadev_send(b->qp, 1, local(b, 0, 8), NOW), -ENOTCONN);
	assert_ok(rdmadev_qp_reset(b->qp));
	assert_int_equal(rdmadev_send(b->qp, 1, local(b, 0, 8), NOW), -ENOTCONN);
	create_qp(a);
	connect_qps(a->qp, b->qp);
	expect_working(b);
}

static void
a_listener_without_descriptors_rests_and_recovers(void **state)
{
	enum { TRIES = 3 };
	struct pair *pair = *state;
	struct rdmadev_listener *listener;
	struct rlimit limit;
	uint32_t before;
	double began;

	create_qp(&pair->a);
	create_qp(&pair->b);
	assert_ok(rdmadev_listen(pair->b.dev, NULL, 0, NULL, &listener));
	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	/* The device's lock keeps the listener from accepting before the limit is lowered. */
	rdev_lock(pair->b.dev);
	assert_ok(rdmadev_connect(pair->a.qp, "127.0.0.1", rdmadev_listener_port(listener), NULL));
	/* poll() refuses more descriptors than the limit, so leave room for the standard three. */
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}));
	before = count(&accepts);
	began = seconds_now();
	rdev_unlock(pair->b.dev);
	UNTIL(count(&accepts) - before >= TRIES)
		usleep(1000);
	assert_true(count(&accepts) - before <= 1 + 20 * (seconds_now() - began));
	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
	assert_ok(rdmadev_accept_wait(listener, pair->b.qp, NULL, 0, 20000));
}

static void
a_stalled_clients_handshakes_do_not_hold_up_another(void **state)
{
	enum { SILENT = 600 };
	struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct pair *pair = *state;
	struct rdmadev_listener *listener;
	struct rlimit limit;
	int silent[SILENT];

	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = 4096;
	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
	assert_ok(rdmadev_listen(pair->b.dev, NULL, 0, NULL, &listener));
	to.sin_port = htons(rdmadev_listener_port(listener));
	for (int i = 0; i < SILENT; i++) {
		silent[i] = socket(AF_INET, SOCK_STREAM, 0);
		assert_ok(connect(silent[i], (struct sockaddr *)&to, sizeof(to)));
	}
	create_qp(&pair->a);
	create_qp(&pair->b);
	assert_ok(rdmadev_connect(pair->a.qp, "127.0.0.1", rdmadev_listener_port(listener), NULL));
	assert_ok(rdmadev_accept_wait(listener, pair->b.qp, NULL, 0, 20000));
	for (int i = 0; i < SILENT; i++)
		close(silent[i]);
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(idle_connections_share_their_wake_ups),
		TEST(handing_a_cq_over_costs_nothing_for_each_qp),
		TEST(work_on_other_objects_never_visits_an_idle_qp),
		TEST(purging_keeps_the_other_completions_in_order),
		TEST(a_stopped_qp_refuses_sends_until_it_connects_again),
		TEST(a_listener_without_descriptors_rests_and_recovers),
		TEST(a_stalled_clients_handshakes_do_not_hold_up_another),
	};

	start_eal(argv[0]);
	device_name = "iwarp,ip=127.0.0.1,timeout_ms=3600000";
	return cmocka_run_group_tests(tests, NULL, NULL);
}
