/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The mlx5 driver's arming and EQ, and the software HCA's service thread, which has no tick. */

#include <poll.h>
#include <unistd.h>

#include <rte_eal.h>

#include "mlx5/arm.h"
#include "rdmadev_layer.h"
#include "rig.h"

#define PATIENCE_MS (1000 * (int)PATIENCE_SECONDS)

static bool
is_readable(struct rdmadev_cq *cq, int timeout_ms)
{
	return poll(&(struct pollfd){.fd = rdmadev_cq_fd(cq), .events = POLLIN}, 1, timeout_ms) > 0;
}

static bool
sleeps_for_ever(const struct softhca *hca)
{
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		if (__atomic_load_n(&hca->shards[i].service_at, __ATOMIC_RELAXED) != UINT64_MAX)
			return false;
	return true;
}

static void
await_idleness(void)
{
	UNTIL(sleeps_for_ever(hca_a) && (hca_b == NULL || sleeps_for_ever(hca_b)))
		usleep(1000);
}

static void
no_event_is_lost_while_the_control_thread_is_late(void **state)
{
	enum { EVENTS = 40000 };
	struct side *a = &((struct pair *)*state)->a;
	struct shca_shard *shard = hca_a->shards;
	struct rdmadev_srq *srq;

	assert_ok(rdmadev_srq_create(a->dev, NULL, &srq));
	rdev_lock(a->dev);
	yield_lock(&shard->lock);
	for (int i = 0; i < EVENTS; i++)
		shca_event(shard, PRM_EVENT_TYPE_SRQ_LAST_WQE, PRM_EVENT_QUEUE_TYPE_QP, 0xfffff0);
	shca_event(shard, PRM_EVENT_TYPE_SRQ_RQ_LIMIT, 0, ((struct mlx_srq *)srq)->object.id);
	yield_unlock(&shard->lock);
	rdev_unlock(a->dev);
	assert_int_equal(poll(&(struct pollfd){.fd = rdmadev_event_fd(a->dev), .events = POLLIN}, 1,
			      PATIENCE_MS),
			 1);
	assert_int_equal(next_event(a).type, RDMADEV_EVENT_SRQ_LOW);
	assert_int_equal(device_counter(a->dev, "events_lost"), 0);
}

/* These CQs outnumber the EQ's entries, and most of them share their UARs and shards. */
static void
every_armed_cq_is_woken_once(void **state)
{
	enum { CQS = 150 };
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_cq *cqs[CQS];
	struct rdmadev_qp *qps[CQS];

	for (int i = 0; i < CQS; i++) {
		a->conf.send_depth = a->conf.recv_depth = 2;
		a->conf.send_cq = cqs[i] = make_cq(a, 8, RDMADEV_CQ_F_WAITABLE);
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[i]));
		assert_ok(rdmadev_recv(qps[i], 1, local(a, 0, 8)));
		assert_ok(rdmadev_recv(qps[i], 2, local(a, 0, 8)));
		assert_int_equal(rdmadev_cq_arm(cqs[i]), 0);
		assert_int_equal(rdmadev_cq_arm(cqs[i]), 0);
	}
	for (int i = 0; i < CQS; i++)
		assert_ok(rdmadev_qp_flush(qps[i]));
	for (int i = 0; i < CQS; i++) {
		assert_true(is_readable(cqs[i], PATIENCE_MS));
		assert_int_equal(mlx_cq_of(cqs[i])->arming.events, 1);
	}
	assert_int_equal(device_counter(a->dev, "bad_doorbells"), 0);
}

/* Arm a CQ without polling it, and return whether the HCA raised an event at once. */
static bool
arming_raises_event(struct mlx_cq *cq, uint32_t sequence)
{
	const struct shca_cq *model = shca_find(hca_a, SHCA_CQ, cq->object.id);

	softhca_cq_doorbell(hca_a, cq->uar.object.id, sequence << 28, cq->object.id);
	return model->arming == SHCA_DISARMED;
}

/* perftest's latency tests with -e arm the CQ before they poll, and expect a CQE for each event. */
static void
a_cqe_raises_only_one_event(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct mlx_cq *cq;

	a->conf.send_cq = make_cq(a, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE);
	cq = mlx_cq_of(a->conf.send_cq);
	create_qp(a);
	assert_ok(rdmadev_qp_flush(a->qp));
	for (uint32_t i = 0; i < 2; i++) {
		assert_ok(rdmadev_recv(a->qp, i, local(a, 0, 8)));
		UNTIL(mlx_cq_has(cq, i))
			rdmadev_progress(a->dev);
		assert_true(arming_raises_event(cq, i));
	}
	assert_false(arming_raises_event(cq, 2));
}

static void
a_receive_on_any_failed_qp_keeps_the_thread_awake(void **state)
{
	enum { QPS = 100 };
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_cq *cq = make_cq(a, 8 * QPS, RDMADEV_CQ_F_WAITABLE);
	struct rdmadev_completion got;
	struct rdmadev_qp *qps[QPS];

	a->conf.send_depth = a->conf.recv_depth = 2;
	a->conf.send_cq = cq;
	for (int i = 0; i < QPS; i++) {
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &qps[i]));
		assert_ok(rdmadev_qp_flush(qps[i]));
	}
	for (uint64_t i = 0; i < QPS; i += 33) {
		await_idleness();
		assert_ok(rdmadev_recv(qps[i], i, local(a, 0, 8)));
		assert_int_equal(rdmadev_cq_arm(cq), 1);
		assert_int_equal(rdmadev_poll(cq, &got, 1), 1);
		assert_int_equal(got.id, i);
	}
}

static void
an_overrun_cq_sleeps_only_when_all_is_flushed(void **state)
{
	enum { RECEIVES = 64 };
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_cq *cq = make_cq(a, 4, RDMADEV_CQ_F_WAITABLE | RDMADEV_CQ_F_OVERCOMMIT);
	struct rdmadev_completion got;

	a->conf.send_cq = cq;
	a->conf.recv_depth = RECEIVES;
	create_qp(a);
	for (uint64_t i = 0; i < RECEIVES; i++)
		assert_ok(rdmadev_recv(a->qp, i, local(a, 0, 8)));
	assert_ok(rdmadev_qp_flush(a->qp));
	UNTIL(__atomic_load_n(&mlx_cq_of(cq)->failed, __ATOMIC_ACQUIRE))
		usleep(1000);
	for (uint64_t i = 0; i < RECEIVES; i++) {
		assert_int_equal(rdmadev_cq_arm(cq), 1);
		UNTIL(rdmadev_poll(cq, &got, 1) == 1)
			continue;
		assert_int_equal(got.id, i);
	}
	assert_int_equal(rdmadev_cq_arm(cq), 0);
}

static void
a_failed_device_wakes_its_sleepers(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_cq *cq = make_cq(a, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE);
	struct mlx_dev *dev = (struct mlx_dev *)a->dev;
	struct rdmadev_completion got;

	a->conf.send_cq = cq;
	create_qp(a);
	assert_ok(rdmadev_recv(a->qp, 7, local(a, 0, 8)));
	assert_int_equal(rdmadev_cq_arm(cq), 0);
	mlx_dev_fail(dev, "the test says so");
	assert_true(is_readable(cq, PATIENCE_MS));
	assert_int_equal(rdmadev_cq_arm(cq), 1);
	assert_int_equal(rdmadev_poll(cq, &got, 1), 1);
	assert_int_equal(got.status, RDMADEV_STATUS_FLUSHED);
	assert_refused(rdmadev_cq_arm(cq), EIO, "the test says so");
	__atomic_store_n(&dev->failure, NULL, __ATOMIC_RELEASE);
}

/* No packet comes back on this wire, so only the submit can tell the service thread of the timer.
 */
static void
a_submit_alone_leads_to_retransmissions(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct rdmadev_cq *cq = make_cq(a, CQ_DEPTH, 0);

	a->conf.send_cq = cq;
	a->conf.ack_timeout_us = 2000;
	a->conf.retries = 2;
	connect_pair(pair);
	await_idleness();
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 8), remote(&pair->b, 0), NOW));
	UNTIL(mlx_cq_has(mlx_cq_of(cq), 0))
		usleep(1000);
	await_idleness();
}

static void
a_long_write_finishes_without_a_poll_and_then_all_sleep(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct rdmadev_cq *cq = make_cq(a, CQ_DEPTH, 0);

	a->conf.send_cq = cq;
	connect_pair(pair);
	await_idleness();
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, BUFFER_SIZE), remote(&pair->b, 0), NOW));
	UNTIL(mlx_cq_has(mlx_cq_of(cq), 0))
		usleep(1000);
	await_idleness();
}

/* The control thread polls a keepalive's internal CQ while it holds the device's lock. */
static void
a_failed_device_flushes_its_keepalive_probes(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct rdev_cq *internal;

	a->conf.send_depth = 0;
	a->conf.keepalive_ms = 2000;
	connect_pair(pair);
	internal = rdev_cq_of(((struct rdev_qp *)a->qp)->conf.send_cq);
	/* The silent peer leaves the probe without a CQE. */
	shca_lock_all(hca_b);
	UNTIL(__atomic_load_n(&internal->probes, __ATOMIC_RELAXED) > 0 || rdev_qp_has_failed(a->qp))
		usleep(1000);
	mlx_dev_fail((struct mlx_dev *)a->dev, "the test says so");
	UNTIL(__atomic_load_n(&internal->probes, __ATOMIC_RELAXED) == 0)
		usleep(1000);
	shca_unlock_all(hca_b);
	assert_int_equal(query(a->qp).state, RDMADEV_QP_STATE_FAILED);
	__atomic_store_n(&((struct mlx_dev *)a->dev)->failure, NULL, __ATOMIC_RELEASE);
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(no_event_is_lost_while_the_control_thread_is_late),
		RIG_TEST(every_armed_cq_is_woken_once),
		RIG_TEST(a_cqe_raises_only_one_event),
		RIG_TEST(a_receive_on_any_failed_qp_keeps_the_thread_awake),
		RIG_TEST(an_overrun_cq_sleeps_only_when_all_is_flushed),
		RIG_TEST(a_failed_device_wakes_its_sleepers),
		RIG_TEST(a_failed_device_flushes_its_keepalive_probes),
		WIRE_TEST(a_submit_alone_leads_to_retransmissions),
		RIG_TEST(a_long_write_finishes_without_a_poll_and_then_all_sleep),
	};
	int failed;

	start_eal(argv[0]);
	failed = cmocka_run_group_tests_name("arming", tests, NULL, NULL);
	rte_eal_cleanup();
	return failed;
}
