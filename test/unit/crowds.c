/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Many QPs on one CQ, and many connections at once. */

#include <stdlib.h>

#include <rte_eal.h>

#include "fixture.h"

#define RECEIVES 8
#define CONNECTIONS 2500

static int
set_up(void **state)
{
	device_name = *state;
	return pair_setup(state);
}

static struct rdmadev_qp *
make_qp(const struct side *side, struct rdmadev_cq *cq, uint32_t receives, void *context)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_qp *qp = NULL;

	conf.recv_cq = cq;
	conf.send_depth = 0;
	conf.recv_depth = receives;
	conf.context = context;
	assert_ok(rdmadev_qp_create(side->dev, &conf, &qp));
	return qp;
}

/** A flushed QP. Its receives have the ids from polled to posted. */
struct member {
	struct rdmadev_qp *qp;
	uint64_t posted;
	uint64_t polled;
};

static uint16_t
poll_and_check(struct rdmadev_cq *cq, uint16_t max)
{
	struct rdmadev_completion done[RECEIVES];
	uint16_t count = rdmadev_poll(cq, done, max);

	for (uint16_t i = 0; i < count; i++) {
		struct member *member = rdmadev_qp_context(done[i].qp);

		assert_ptr_equal(member->qp, done[i].qp);
		assert_int_equal(done[i].status, RDMADEV_STATUS_FLUSHED);
		assert_int_equal(done[i].id, member->polled++);
	}
	return count;
}

/*
 * The QPs reserve the whole CQ and keep it nearly full, so the CQ overruns if discarded completions
 * take up more room than it has to spare.
 */
static void
churn(const struct side *side, uint32_t qps, uint64_t seed)
{
	struct rdmadev_cq *cq = make_cq(side, qps * RECEIVES, 0);
	struct member *members = calloc(qps, sizeof(*members));

	for (uint32_t step = 0; step < 3000; step++) {
		struct member *member = &members[step < qps ? step : random_below(&seed, qps)];
		const uint32_t choice = step < qps ? 0 : random_below(&seed, 8);

		if (choice == 0) {
			assert_ok(rdmadev_qp_destroy(member->qp));
			member->qp = make_qp(side, cq, RECEIVES, member);
		} else if (choice == 1) {
			assert_ok(rdmadev_qp_reset(member->qp));
		} else if (choice == 2) {
			poll_and_check(cq, 1 + random_below(&seed, RECEIVES));
		}
		if (choice <= 1) {
			member->polled = member->posted;
			assert_ok(rdmadev_qp_flush(member->qp));
		}
		for (uint32_t n = random_below(&seed, RECEIVES);
		     n > 0 && member->posted - member->polled < RECEIVES; n--)
			assert_ok(rdmadev_recv(member->qp, member->posted++, local(side, 0, 8)));
		rdmadev_progress(side->dev);
	}
	for (uint32_t i = 0; i < qps; i++) {
		UNTIL(members[i].polled == members[i].posted)
			poll_and_check(cq, RECEIVES);
		assert_ok(rdmadev_qp_destroy(members[i].qp));
		members[i].qp = NULL;
	}
	assert_int_equal(poll_and_check(cq, RECEIVES), 0);
	assert_int_equal(rdmadev_event_poll(side->dev, &(struct rdmadev_event){0}), 0);
	free(members);
}

static void
destroying_a_qp_removes_its_completions_and_no_others(void **state)
{
	static const uint32_t sizes[] = {1, 3, 15, 113, 200};

	for (size_t i = 0; i < RTE_DIM(sizes); i++)
		churn(&((struct pair *)*state)->a, sizes[i], i + 1);
}

static struct rdmadev_qp *clients[CONNECTIONS], *servers[CONNECTIONS];
static struct rdmadev_incoming *requests[CONNECTIONS];

static void
await_result(struct rdmadev_qp *qp, int before, int expected)
{
	UNTIL(rdmadev_conn_poll(qp) != before)
		continue;
	assert_int_equal(rdmadev_conn_poll(qp), expected);
}

/* The server answers no request until it has them all, and then answers the newest first. */
static void
thousands_connect_at_once_and_all_learn_of_the_close(void **state)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;
	struct side *a = &((struct pair *)*state)->a, *b = a->peer;
	struct rdmadev_cq *cq_a = make_cq(a, CONNECTIONS, 0), *cq_b = make_cq(b, CONNECTIONS, 0);
	struct rdmadev_listener *listener = NULL;

	conf.timeout_ms = (uint32_t)(1000 * PATIENCE_SECONDS);
	assert_ok(rdmadev_listen(b->dev, NULL, 0, NULL, &listener));
	for (size_t i = 0; i < CONNECTIONS; i++) {
		clients[i] = make_qp(a, cq_a, 1, NULL);
		servers[i] = make_qp(b, cq_b, 1, NULL);
	}
	for (size_t i = 0; i < CONNECTIONS; i++)
		assert_ok(rdmadev_connect(clients[i], ip_of(b->dev),
					  rdmadev_listener_port(listener), &conf));
	for (size_t i = 0; i < CONNECTIONS; i++)
		UNTIL(rdmadev_listener_poll(listener, &requests[i]) == 1)
			continue;
	for (size_t i = CONNECTIONS; i-- > 0;)
		assert_ok(rdmadev_accept(requests[i], servers[i], NULL, 0));
	for (size_t i = 0; i < CONNECTIONS; i++)
		await_result(clients[i], 0, 1);
	for (size_t i = 0; i < CONNECTIONS; i++)
		await_result(servers[i], 0, 1);
	assert_int_equal(device_counter(a->dev, "control_unsent"), 0);
	assert_int_equal(device_counter(b->dev, "control_unsent"), 0);
	assert_int_equal(device_counter(b->dev, "cm_drop_backlog_full"), 0);
	assert_int_equal(device_counter(b->dev, "cm_drop_no_way_back"), 0);

	assert_ok(rdmadev_close(a->dev));
	a->dev = NULL;
	for (size_t i = 0; i < CONNECTIONS; i++)
		await_result(servers[i], 1, -ECONNRESET);
}

#define ON(device, function) \
	{ \
#function " on " device, function, set_up, pair_teardown, (void *)(device) \
	}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		ON("soft", destroying_a_qp_removes_its_completions_and_no_others),
		ON("iwarp", destroying_a_qp_removes_its_completions_and_no_others),
		ON("soft", thousands_connect_at_once_and_all_learn_of_the_close),
	};

	start_eal(argv[0]);
	return cmocka_run_group_tests_name("crowds", tests, NULL, NULL) | rte_eal_cleanup();
}
