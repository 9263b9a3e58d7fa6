/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* These tests do what daemons do: they fork, signal and cancel threads, and sit idle. */

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "sleeper.h"

static struct rdmadev_listener *listener;
static char listener_ip[RDMADEV_GID_STRLEN];

static void
listen_at(const struct side *side, uint16_t port)
{
	rte_strscpy(listener_ip, ip_of(side->dev), sizeof(listener_ip));
	assert_ok(rdmadev_listen(side->dev, listener_ip, port, NULL, &listener));
}

static pid_t
fork_idle_child(void)
{
	const pid_t child = fork();

	assert_true(child >= 0);
	if (child > 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		pause();
}

static void
a_forked_child_holds_neither_device_nor_port(void **state)
{
	struct pair *pair = *state;
	const bool listens = has(pair, RDMADEV_CAP_CONNECT);
	const bool opens_twice = pair->a.dev != pair->b.dev;
	uint16_t port = 0;
	pid_t child;

	connect_pair(pair);
	if (listens) {
		listen_at(&pair->b, 0);
		port = rdmadev_listener_port(listener);
	}
	child = fork_idle_child();
	if (listens) {
		assert_ok(rdmadev_listener_destroy(listener));
		listen_at(&pair->b, port);
	}
	expect_working(&pair->a);
	pair_teardown(state);
	pair_setup(state);
	assert_int_equal(pair->a.dev != pair->b.dev, opens_twice);
	if (listens)
		listen_at(&pair->b, port);
	connect_pair(pair);
	expect_working(&pair->a);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void
a_childs_exit_leaves_the_parent_connected(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	int status = -1;
	pid_t child;

	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	connect_pair(pair);
	assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
	arm_quietly(a);
	child = fork();
	if (child == 0)
		_exit(rdmadev_cq_wait(a->cq, 0) != -EPERM || rdmadev_qp_stop(a->qp) != 0 ||
		      rdmadev_qp_destroy(a->qp) != 0 || rdmadev_close(a->dev) != 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_ok(rdmadev_send(pair->b.qp, 2, local(&pair->b, 0, 8), RDMADEV_F_SUBMIT));
	assert_true(is_readable(rdmadev_cq_fd(a->cq), PATIENCE_MS));
	expect_ok(a, 1, RDMADEV_OP_RECV);
	expect_working(a);
}

/* Return only when the wait fails. */
static int
wait_on_cq(struct side *side)
{
	struct rdmadev_completion none;
	int ret;

	while ((ret = rdmadev_cq_wait(side->cq, -1)) > 0)
		rdmadev_poll(side->cq, &none, 1);
	return ret;
}

static int
accept_one(struct side *side)
{
	return rdmadev_accept_wait(listener, side->qp, NULL, 0, -1);
}

static int
connect_one(struct side *side)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;

	conf.timeout_ms = PATIENCE_MS;
	return rdmadev_connect_wait(side->qp, listener_ip, rdmadev_listener_port(listener), &conf);
}

static void
cancel_asleep(int (*wait)(struct side *), struct side *side)
{
	struct task task;

	start_task(&task, wait, side);
	await_sleep(&task);
	assert_ok(pthread_cancel(task.thread));
	assert_int_equal(finish_task(&task), -ECANCELED);
}

static unsigned int signals_handled;

static void
count_signal(int number __rte_unused)
{
	__atomic_fetch_add(&signals_handled, 1, __ATOMIC_RELAXED);
}

static void
interrupt(const struct task *task)
{
	const unsigned int before = __atomic_load_n(&signals_handled, __ATOMIC_RELAXED);

	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
	assert_ok(pthread_kill(task->thread, SIGUSR1));
	UNTIL(__atomic_load_n(&signals_handled, __ATOMIC_RELAXED) != before)
		usleep(100);
}

static void
a_sleeper_can_be_cancelled_or_interrupted(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct task task;

	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	connect_pair(pair);
	cancel_asleep(wait_on_cq, a);
	/* The cancelled thread may have been the one that served the peer. */
	assert_ok(rdmadev_read(b->qp, 1, local(b, 0, 8), remote(a, 0), NOW));
	UNTIL(b->backlog_head != b->backlog_tail)
		collect(b);
	expect_ok(b, 1, RDMADEV_OP_READ);

	start_task(&task, wait_on_cq, a);
	await_sleep(&task);
	interrupt(&task);
	assert_int_equal(finish_task(&task), -EINTR);

	assert_ok(rdmadev_recv(a->qp, 2, local(a, 0, 8)));
	assert_ok(rdmadev_send(b->qp, 3, local(b, 0, 8), RDMADEV_F_SUBMIT));
	sleep_until_completion(a, BY_WAIT);
	expect_ok(a, 2, RDMADEV_OP_RECV);
}

static void
prepare_to_connect(struct pair *pair)
{
	need(pair, RDMADEV_CAP_CONNECT);
	create_qp(&pair->a);
	create_qp(&pair->b);
	listen_at(&pair->b, 0);
}

static void
a_wait_for_a_connection_can_be_cancelled(void **state)
{
	struct pair *pair = *state;
	struct task acceptor;

	prepare_to_connect(pair);
	cancel_asleep(accept_one, &pair->b);
	cancel_asleep(connect_one, &pair->a);
	assert_ok(rdmadev_qp_reset(pair->a.qp));
	assert_ok(rdmadev_listener_destroy(listener));
	listen_at(&pair->b, 0);
	start_task(&acceptor, accept_one, &pair->b);
	assert_ok(connect_one(&pair->a));
	assert_ok(finish_task(&acceptor));
	expect_working(&pair->a);
}

static void
a_wait_for_a_connection_outlasts_signals(void **state)
{
	struct pair *pair = *state;
	struct task task;

	for (int accepts = 0; accepts < 2; accepts++) {
		prepare_to_connect(pair);
		start_task(&task, accepts ? accept_one : connect_one,
			   accepts ? &pair->b : &pair->a);
		for (int i = 0; i < 3; i++) {
			await_sleep(&task);
			interrupt(&task);
		}
		assert_ok(accepts ? connect_one(&pair->a) : accept_one(&pair->b));
		assert_ok(finish_task(&task));
		expect_working(&pair->a);
	}
}

static int
poll_everything(struct side *side)
{
	struct rdmadev_completion none;
	struct rdmadev_event event;

	while (rdmadev_event_poll(side->dev, &event) >= 0) {
		rdmadev_poll(side->cq, &none, 1);
		rdmadev_progress(side->dev);
		if (rdmadev_cq_arm(side->cq) < 0)
			break;
		pthread_testcancel();
	}
	return -EIO;
}

/* A thread that ended with a lock held would make the calls after it hang. */
static void
a_polling_thread_can_be_cancelled_or_interrupted(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	uint64_t seed = 1;
	struct task task;

	use_cq(a, RDMADEV_CQ_F_WAITABLE);
	b->conf.ack_timeout_us = 1000000;
	connect_pair(pair);
	for (int round = 0; round < 30; round++) {
		start_task(&task, poll_everything, a);
		assert_ok(rdmadev_read(b->qp, 1, local(b, 0, 100000), remote(a, 0), NOW));
		interrupt(&task);
		usleep(random_below(&seed, 500));
		assert_ok(pthread_cancel(task.thread));
		assert_int_equal(finish_task(&task), -ECANCELED);
		expect_ok(b, 1, RDMADEV_OP_READ);
		assert_ok(rdmadev_mr_deregister(make_mr(a, NULL, 0, 8, 0)));
	}
	expect_working(a);
}

static double
cpu_seconds(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

/*
 * One side sleeps on its CQ, and the other is left alone. The timers of the last traffic may still
 * run out at first, so the test tries a few times.
 */
static void
an_idle_device_wakes_at_most_twice_a_second(void **state)
{
	enum { SECONDS = 2, TRIES = 5 };
	struct pair *pair = *state;
	const long allowed = 2L * SECONDS * (pair->a.dev == pair->b.dev ? 1 : 2);
	struct rusage before, after;
	long wake_ups = 0;
	struct task task;
	double busy = 0;

	use_cq(&pair->a, RDMADEV_CQ_F_WAITABLE);
	connect_pair(pair);
	if (can(&pair->b, RDMADEV_CAP_CONNECT))
		listen_at(&pair->b, 0);
	expect_working(&pair->a);
	expect_working(&pair->b);
	start_task(&task, wait_on_cq, &pair->a);
	usleep(300000);
	for (int i = 0; i < TRIES && (i == 0 || wake_ups > allowed || busy > 0.05); i++) {
		getrusage(RUSAGE_SELF, &before);
		sleep(SECONDS);
		getrusage(RUSAGE_SELF, &after);
		/* One of the context switches is this thread's own. */
		wake_ups = after.ru_nvcsw - before.ru_nvcsw - 1;
		busy = (cpu_seconds(&after) - cpu_seconds(&before)) / SECONDS;
	}
	assert_ok(pthread_cancel(task.thread));
	assert_int_equal(finish_task(&task), -ECANCELED);
	if (wake_ups > allowed || busy > 0.05)
		fail_msg("in %d s, the process woke %ld times and used %.0f%% of a core", SECONDS,
			 wake_ups, 100 * busy);
}

SUITE(daemon, TEST(a_forked_child_holds_neither_device_nor_port),
      TEST(a_childs_exit_leaves_the_parent_connected),
      TEST(a_sleeper_can_be_cancelled_or_interrupted),
      TEST(a_wait_for_a_connection_can_be_cancelled),
      TEST(a_wait_for_a_connection_outlasts_signals),
      TEST(a_polling_thread_can_be_cancelled_or_interrupted),
      TEST(an_idle_device_wakes_at_most_twice_a_second));
