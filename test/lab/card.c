/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What only a card goes through: being taken again, many registrations, interrupts and death. */

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include "fixture.h"

static void
it_opens_again_after_a_close(void **state)
{
	for (int i = 0; i < 3; i++) {
		struct pair *pair;

		pair_setup(state);
		pair = *state;
		assert_ptr_equal(pair->a.dev, pair->b.dev);
		assert_int_equal(rdmadev_link_up(pair->a.dev), 1);
		assert_int_equal(rdmadev_info_get(pair->a.dev)->mtu, 1024);
		assert_int_equal(rdmadev_info_get(pair->a.dev)->page_size, 2 << 20);
		connect_pair(pair);
		expect_working(&pair->a);
		pair_teardown(state);
	}
}

/* libmlx5's own regions fail here: by crossing a large power of two, or by being released. */
static void
two_thousand_registrations_of_mixed_sizes(void **state)
{
	enum { LIVE = 16, SPAN = 1 << 20 };
	const size_t gib = (size_t)1 << 30;
	uint8_t *space = mmap(NULL, 2 * gib, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uint8_t *middle = RTE_PTR_ALIGN_CEIL(space + SPAN, gib);
	struct pair *pair = *state;
	struct rdmadev_mr *live[LIVE] = {0};
	uint64_t random = 1;

	connect_pair(pair);
	for (uint64_t i = 0; i < 2000; i++) {
		uint32_t size =
			8 +
			random_below(&random, 1u << random_below(&random, i % 50 == 0 ? 21 : 16));
		uint8_t *start = middle - random_below(&random, i % 2 == 0 ? size : SPAN);
		struct rdmadev_mr **mr = &live[random_below(&random, LIVE)];

		assert_ok(rdmadev_mr_deregister(*mr));
		assert_ok(rdmadev_mr_register(pair->b.dev, NULL, start, size, RDMADEV_ACCESS_ALL,
					      mr));
		assert_ok(rdmadev_write(pair->a.qp, i, rdmadev_inline_sge(&i, 8),
					rdmadev_mr_remote(*mr, size - 8), NOW | RDMADEV_F_INLINE));
		expect_ok(&pair->a, i, RDMADEV_OP_WRITE);
		assert_memory_equal(start + size - 8, &i, 8);
	}
	for (size_t i = 0; i < LIVE; i++)
		assert_ok(rdmadev_mr_deregister(live[i]));
	munmap(space, 2 * gib);
}

static void
an_mtu_past_the_ports_is_refused(void **state __rte_unused)
{
	struct rdmadev *dev;
	char name[64];

	snprintf(name, sizeof(name), "%s,mtu=20000", device_name);
	assert_refused(rdmadev_open(name, &dev), EINVAL, "give 576 to 9978");
	assert_ok(rdmadev_open(device_name, &dev));
	assert_ok(rdmadev_close(dev));
}

static void
a_sleeper_is_woken_by_each_completion(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_cq *cq = make_cq(b, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE);
	struct pollfd fd = {.fd = rdmadev_cq_fd(cq), .events = POLLIN};
	struct rdmadev_completion got;

	b->conf.send_cq = cq;
	connect_pair(pair);
	/* The sequence number of the arming doorbell wraps after four events. */
	for (uint64_t i = 0; i < 20; i++) {
		assert_ok(rdmadev_recv(b->qp, i, local(b, 0, 8)));
		assert_int_equal(rdmadev_cq_arm(cq), 0);
		assert_int_equal(poll(&fd, 1, 0), 0);
		assert_ok(rdmadev_send(a->qp, i, local(a, 0, 8), NOW));
		assert_int_equal(poll(&fd, 1, (int)PATIENCE_SECONDS * MS_PER_S), 1);
		assert_int_equal(rdmadev_poll(cq, &got, 1), 1);
		assert_int_equal(got.id, i);
		expect_ok(a, i, RDMADEV_OP_SEND);
	}
}

static long
count_wake_ups(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

static void
an_idle_card_wakes_at_most_twice_a_second(void **state)
{
	enum { SECONDS = 5 };
	struct pair *pair = *state;
	long before;

	connect_pair(pair);
	expect_working(&pair->a);
	sleep(1);
	before = count_wake_ups();
	sleep(SECONDS);
	assert_uint_in_range(count_wake_ups() - before, 1, 2 * SECONDS + 1);
}

static void
it_opens_again_beside_a_forked_child(void **state)
{
	int started[2];
	pid_t child;
	char byte;

	pair_setup(state);
	assert_ok(pipe(started));
	child = fork();
	if (child == 0) {
		close(started[1]);
		sleep(60);
		_exit(0);
	}
	close(started[1]);
	assert_int_equal(read(started[0], &byte, 1), 0);
	close(started[0]);
	connect_pair(*state);
	expect_working(&((struct pair *)*state)->a);
	pair_teardown(state);

	pair_setup(state);
	connect_pair(*state);
	expect_working(&((struct pair *)*state)->a);
	pair_teardown(state);
	assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void
expect_dead(struct pair *pair, const char *why)
{
	struct rdmadev_cq *cq;

	assert_int_equal(next_event(&pair->a).type, RDMADEV_EVENT_DEVICE_FAILED);
	assert_refused(rdmadev_cq_create(pair->a.dev, NULL, &cq), EIO, why);
	assert_int_equal(query(pair->a.qp).cause, RDMADEV_STATUS_DEVICE_ERROR);
	expect_quiet(pair);
	assert_refused(rdmadev_close(pair->a.dev), EIO, why);
}

static void
dies_in_traffic(void **state)
{
	enum { RECEIVES = 300 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	uint64_t posted = 0, ended = 0, succeeded = 0;
	bool seen[RECEIVES] = {0};

	assert_ok(rdmadev_srq_create(b->dev, NULL, &b->conf.srq));
	a->conf.send_depth = 16;
	connect_pair(pair);
	for (uint64_t i = 0; i < RECEIVES; i++)
		assert_ok(rdmadev_srq_recv(b->conf.srq, i, local(b, 0, 100)));
	while (ended < RECEIVES) {
		struct rdmadev_completion got;

		while (posted < RECEIVES && rdmadev_send(a->qp, posted, local(a, 0, 100), NOW) == 0)
			posted++;
		got = next_completion(a);
		succeeded += got.status == RDMADEV_STATUS_OK && succeeded == ended;
		check_completion(got, ended, RDMADEV_OP_SEND,
				 ended < succeeded ? RDMADEV_STATUS_OK : RDMADEV_STATUS_FLUSHED,
				 __FILE__, __LINE__);
		ended++;
	}
	assert_uint_in_range(succeeded, 100, 199);
	for (uint64_t i = 0; i < RECEIVES; i++) {
		uint64_t id = next_completion(b).id;

		assert_false(seen[id]);
		seen[id] = true;
	}
	assert_ok(rdmadev_recv(a->qp, 7, local(a, 0, 8)));
	expect(a, 7, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	expect_dead(pair, "its health counter has stopped");
}

/* The card stops without an interrupt, so only the control thread's health check can notice. */
static void
dies_under_a_sleeper(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct rdmadev_cq *cq = make_cq(a, CQ_DEPTH, RDMADEV_CQ_F_WAITABLE);
	struct rdmadev_completion got;

	a->conf.send_cq = cq;
	connect_pair(pair);
	do {
		assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 8), remote(&pair->b, 0), NOW));
		while (rdmadev_poll(cq, &got, 1) == 0)
			assert_int_equal(rdmadev_cq_wait(cq, (int)PATIENCE_SECONDS * MS_PER_S), 1);
	} while (got.status == RDMADEV_STATUS_OK);
	assert_int_equal(got.status, RDMADEV_STATUS_FLUSHED);
	assert_refused(rdmadev_cq_wait(cq, -1), EIO, "its health counter has stopped");
	expect_dead(pair, "its health counter has stopped");
}

static void
on_alarm(int number __rte_unused)
{
}

/* A signal would make libmlx5 return with the command still running. */
static void
dies_in_command(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_srq *srq;

	sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
	ualarm(100000, 100000);
	assert_refused(rdmadev_srq_create(a->dev, NULL, &srq), EIO,
		       "did not answer a command in time");
	ualarm(0, 0);
	assert_int_equal(next_event(a).type, RDMADEV_EVENT_DEVICE_FAILED);
	assert_refused(rdmadev_close(a->dev), EIO, "did not answer");
}

static void
dies_in_close(void **state)
{
	struct pair *pair = *state;

	connect_pair(pair);
	expect_working(&pair->a);
	assert_refused(rdmadev_close(pair->a.dev), EIO, "did not answer");
}

/* It says its process id, and keeps the card busy until it is killed. */
static void
hold(void)
{
	struct pair *pair;

	pair_setup((void **)&pair);
	connect_pair(pair);
	printf("%d\n", getpid());
	fflush(stdout);
	UNTIL(false)
		expect_working(&pair->a);
}

static void
export_and_wait(void)
{
	struct rdmadev_dmabuf memory, doorbell;
	struct pair *pair;

	pair_setup((void **)&pair);
	assert_ok(rdmadev_dm_export(
		make_dm(pair->a.dev, RDMADEV_DM_MEMIC, 5000, RDMADEV_DM_F_EXPORTABLE), &memory));
	assert_ok(
		rdmadev_doorbell_export(make_cq(&pair->a, 1, RDMADEV_CQ_F_EXPORTABLE), &doorbell));
	printf("%d\n", getpid());
	fflush(stdout);
	sleep((unsigned int)PATIENCE_SECONDS);
}

int
main(int argc, char **argv)
{
	static const struct CMUnitTest life[] = {
		cmocka_unit_test(it_opens_again_after_a_close),
		cmocka_unit_test(an_mtu_past_the_ports_is_refused),
		TEST(two_thousand_registrations_of_mixed_sizes),
	};
	static const struct CMUnitTest daemon[] = {
		TEST(a_sleeper_is_woken_by_each_completion),
		TEST(an_idle_card_wakes_at_most_twice_a_second),
		cmocka_unit_test(it_opens_again_beside_a_forked_child),
	};
	static const struct CMUnitTest deaths[] = {
		{"dies-under-a-sleeper", dies_under_a_sleeper, pair_setup, NULL, NULL},
		{"dies-in-traffic", dies_in_traffic, pair_setup, NULL, NULL},
		{"dies-in-command", dies_in_command, pair_setup, NULL, NULL},
		{"dies-in-close", dies_in_close, pair_setup, NULL, NULL},
	};

	if (argc != 3)
		return 2;
	device_name = argv[2];
	start_eal(argv[0]);
	if (strcmp(argv[1], "life") == 0)
		return cmocka_run_group_tests(life, NULL, NULL);
	if (strcmp(argv[1], "daemon") == 0)
		return cmocka_run_group_tests(daemon, NULL, NULL);
	for (size_t i = 0; i < RTE_DIM(deaths); i++)
		if (strcmp(argv[1], deaths[i].name) == 0)
			return _cmocka_run_group_tests(argv[1], &deaths[i], 1, NULL, NULL);
	if (strcmp(argv[1], "hold") == 0)
		hold();
	if (strcmp(argv[1], "export") == 0)
		export_and_wait();
	return 2;
}
