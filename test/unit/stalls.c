/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * While one thread waits for an ARP reply, a firmware command or memory, the calls that do not wait
 * must return, and peers must be served. A call that waits by mistake never returns here, so an
 * alarm ends the test.
 */

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_eal.h>

#include <rdmadev_debug.h>

#include "clock.h"
#include "fixture.h"

#define MESSAGE 64

/* Side a's device is the one on which something waits. Side b is its peer. */
static struct pair *pair;
static struct side *a, *b;
static struct rdmadev_listener *listener_a, *listener_b;
static struct rdmadev_cq *waitable;
static struct rdmadev_qp *spare_a, *spare_b, *victim;
static struct rdmadev_mr *victim_mr;

static pthread_t waiter;
static int (*waiting_call)(void);
static bool has_returned;
static int waiter_result;

static void *held_range;
static sem_t is_held, may_go_on;

int __real_madvise(void *addr, size_t length, int advice);
int __wrap_madvise(void *addr, size_t length, int advice);

/* Registration faults its pages in with madvise(), so this stands for a slow page fault. */
int
__wrap_madvise(void *addr, size_t length, int advice)
{
	if (addr == __atomic_load_n(&held_range, __ATOMIC_RELAXED)) {
		sem_post(&is_held);
		sem_wait(&may_go_on);
	}
	return __real_madvise(addr, length, advice);
}

static struct rdmadev_qp *
make_qp(const struct side *side, struct rdmadev_cq *cq)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_qp *qp = NULL;

	conf.send_cq = cq;
	conf.send_depth = conf.recv_depth = 4;
	assert_ok(rdmadev_qp_create(side->dev, &conf, &qp));
	return qp;
}

static int
set_up(void **state)
{
	device_name = *state;
	pair_setup(state);
	pair = *state;
	a = &pair->a;
	b = &pair->b;
	create_qp(a);
	create_qp(b);
	connect_by_address(a->qp, b->dev, b->qp);
	waitable = make_cq(a, 64, RDMADEV_CQ_F_WAITABLE | RDMADEV_CQ_F_OWN_EVENTS);
	spare_a = make_qp(a, waitable);
	victim = make_qp(a, waitable);
	spare_b = make_qp(b, make_cq(b, 64, 0));
	victim_mr = make_mr(a, NULL, 0, MESSAGE, RDMADEV_ACCESS_ALL);
	assert_ok(rdmadev_listen(a->dev, NULL, 0, NULL, &listener_a));
	assert_ok(rdmadev_listen(b->dev, NULL, 0, NULL, &listener_b));
	alarm((unsigned int)(2 * PATIENCE_SECONDS));
	return 0;
}

static void *
run_waiting_call(void *arg __rte_unused)
{
	waiter_result = waiting_call();
	__atomic_store_n(&has_returned, true, __ATOMIC_RELEASE);
	return NULL;
}

static void
start_waiter(int (*call)(void))
{
	waiting_call = call;
	has_returned = false;
	assert_int_equal(pthread_create(&waiter, NULL, run_waiting_call, NULL), 0);
}

static int
join_waiter(void)
{
	assert_int_equal(pthread_join(waiter, NULL), 0);
	return waiter_result;
}

static struct rdmadev_incoming *
await_request(struct rdmadev_listener *listener)
{
	struct rdmadev_incoming *incoming = NULL;

	UNTIL(rdmadev_listener_poll(listener, &incoming) == 1)
		continue;
	return incoming;
}

/* Connect to a listener that rejects the request. Neither side needs the firmware for that. */
static void
expect_rejection(struct rdmadev_qp *qp, struct rdmadev *to, struct rdmadev_listener *listener)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct rdmadev_incoming *incoming;

	assert_ok(rdmadev_connect(qp, ip_of(to), rdmadev_listener_port(listener), NULL));
	incoming = await_request(listener);
	assert_ok(rdmadev_incoming_query(incoming, &info));
	assert_ok(rdmadev_reject(incoming, NULL, 0));
	UNTIL(rdmadev_conn_poll(qp) != 0)
		continue;
	assert_int_equal(rdmadev_conn_poll(qp), -ECONNABORTED);
	assert_ok(rdmadev_conn_query(qp, &info));
}

/* Only side b is polled, so side a's control thread must answer. */
static void
expect_peer_served(void)
{
	struct rdmadev_completion done;

	random_fill(1, a->buffer, MESSAGE);
	assert_ok(rdmadev_read(b->qp, 7, local(b, 0, MESSAGE), remote(a, 0), NOW));
	UNTIL(rdmadev_poll(b->cq, &done, 1) == 1)
		continue;
	assert_int_equal(done.status, RDMADEV_STATUS_OK);
	assert_memory_equal(b->buffer, a->buffer, MESSAGE);
}

static void
expect_nothing_stalls(void)
{
	struct rdmadev_listener *listener = NULL;
	struct rdmadev_event event;

	expect_peer_served();
	expect_working(a);
	expect_working(b);
	expect_rejection(spare_b, a->dev, listener_a);
	expect_rejection(spare_a, b->dev, listener_b);
	assert_int_equal(rdmadev_conn_poll(a->qp), 1);
	assert_true(rdmadev_event_fd(a->dev) >= 0);
	assert_int_equal(rdmadev_event_poll(a->dev, &event), 1);
	drop_events(a->dev);
	assert_int_equal(rdmadev_cq_event_poll(waitable, &event), 1);
	assert_true(rdmadev_cq_arm(waitable) >= 0);
	assert_true(rdmadev_cq_wait(waitable, 0) >= 0);
	assert_ok(rdmadev_listen(a->dev, NULL, 0, NULL, &listener));
	assert_ok(rdmadev_listener_destroy(listener));
	rdmadev_progress(a->dev);
}

/* The calls that wait for the firmware or for memory must not wait for each other's reason. */
static void
expect_set_up_works(void)
{
	struct rdmadev_qp *qp = make_qp(a, waitable);

	connect_by_address(spare_b, a->dev, qp);
	assert_ok(rdmadev_mr_deregister(make_mr(a, NULL, 0, MESSAGE, RDMADEV_ACCESS_ALL)));
	assert_ok(rdmadev_qp_destroy(qp));
}

static int
resolve_absent_host(void)
{
	struct rdmadev_endpoint peer;
	struct rdmadev_ah *ah;

	rdmadev_endpoint_parse("ud,qpn=0x00000d,qkey=0x11111111,ip=169.254.255.254,mtu=1024",
			       &peer);
	return rdmadev_ah_create(a->dev, NULL, &peer, &ah);
}

static void
an_unanswered_arp_request_stalls_nothing(void **state __rte_unused)
{
	const uint64_t asked = device_counter(a->dev, "neighbour_questions");

	/* The request stays open for as long as the library's clock stands still. */
	stop_clock();
	start_waiter(resolve_absent_host);
	UNTIL(device_counter(a->dev, "neighbour_questions") > asked)
		continue;
	expect_nothing_stalls();
	expect_set_up_works();
	assert_false(__atomic_load_n(&has_returned, __ATOMIC_ACQUIRE));
	restart_clock();
	UNTIL(__atomic_load_n(&has_returned, __ATOMIC_ACQUIRE))
		skip_ms(100);
	assert_int_equal(join_waiter(), -EHOSTUNREACH);
}

static int
register_held_range(void)
{
	struct rdmadev_mr *mr;
	int ret = rdmadev_mr_register(a->dev, NULL, held_range, MESSAGE, RDMADEV_ACCESS_ALL, &mr);

	return ret < 0 ? ret : rdmadev_mr_deregister(mr);
}

static void
an_open_registration_stalls_nothing(void **state __rte_unused)
{
	void *range =
		mmap(NULL, MESSAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	__atomic_store_n(&held_range, range, __ATOMIC_RELAXED);
	start_waiter(register_held_range);
	sem_wait(&is_held);
	expect_nothing_stalls();
	expect_set_up_works();
	sem_post(&may_go_on);
	assert_int_equal(join_waiter(), 0);
	__atomic_store_n(&held_range, NULL, __ATOMIC_RELAXED);
	munmap(range, MESSAGE);
}

static void
hold_commands(void)
{
	assert_ok(rdmadev_configure(a->dev, "hold=all"));
}

static void
await_held_command(void)
{
	UNTIL(device_counter(a->dev, "commands_held") > 0)
		continue;
}

static void
release_commands(void)
{
	assert_ok(rdmadev_configure(a->dev, "hold=off"));
	UNTIL(device_counter(a->dev, "commands_held") == 0)
		continue;
}

static int
create_a_qp(void)
{
	struct rdmadev_qp *qp;

	return rdmadev_qp_create(a->dev, &a->conf, &qp);
}

static int
create_a_cq(void)
{
	struct rdmadev_cq *cq;

	return rdmadev_cq_create(a->dev, NULL, &cq);
}

static int
create_an_srq(void)
{
	struct rdmadev_srq *srq;

	return rdmadev_srq_create(a->dev, NULL, &srq);
}

static int
create_a_pd(void)
{
	struct rdmadev_pd *pd;

	return rdmadev_pd_create(a->dev, &pd);
}

static int
allocate_on_chip(void)
{
	struct rdmadev_dm_conf conf = RDMADEV_DM_CONF_DEFAULT;
	struct rdmadev_dm *dm;

	conf.length = MESSAGE;
	return rdmadev_dm_alloc(a->dev, &conf, &dm);
}

static int
register_memory(void)
{
	struct rdmadev_mr *mr;

	return rdmadev_mr_register(a->dev, NULL, a->buffer, MESSAGE, 0, &mr);
}

static int
deregister_memory(void)
{
	return rdmadev_mr_deregister(victim_mr);
}

static int
query_the_link(void)
{
	return rdmadev_link_up(a->dev) - 1;
}

static int
query_a_qp(void)
{
	struct rdmadev_qp_info info = RDMADEV_QP_INFO_DEFAULT;

	return rdmadev_qp_query(victim, &info);
}

static int
flush_a_qp(void)
{
	return rdmadev_qp_flush(victim);
}

static int
reset_a_qp(void)
{
	return rdmadev_qp_reset(victim);
}

static int
destroy_a_qp(void)
{
	return rdmadev_qp_destroy(victim);
}

static void
an_open_command_stalls_nothing(void **state __rte_unused)
{
	static int (*const calls[])(void) = {
		create_a_qp,	  create_a_cq,	   create_an_srq,     create_a_pd,
		allocate_on_chip, register_memory, deregister_memory, query_the_link,
		query_a_qp,	  flush_a_qp,	   reset_a_qp,	      destroy_a_qp,
	};

	/* The waiter resets and destroys this QP, so its CQ must be one that nobody else polls. */
	victim = make_qp(a, make_cq(a, 64, 0));
	for (size_t i = 0; i < RTE_DIM(calls); i++) {
		hold_commands();
		start_waiter(calls[i]);
		await_held_command();
		expect_nothing_stalls();
		assert_false(__atomic_load_n(&has_returned, __ATOMIC_ACQUIRE));
		release_commands();
		assert_int_equal(join_waiter(), 0);
	}
}

static void
await_event(const struct rdmadev_qp *qp, uint32_t type)
{
	struct rdmadev_event event;

	UNTIL(rdmadev_cq_event_poll(waitable, &event) == 1 && event.qp == qp && event.type == type)
		continue;
}

/* The commands of a whole connection, from its handshake to its end, are held in turn. */
static void
the_polling_thread_sends_no_command_for_a_connection(void **state __rte_unused)
{
	struct rdmadev_qp *peer = make_qp(b, make_cq(b, 64, 0));

	hold_commands();
	assert_ok(rdmadev_connect(victim, ip_of(b->dev), rdmadev_listener_port(listener_b), NULL));
	assert_ok(rdmadev_accept(await_request(listener_b), peer, NULL, 0));
	await_held_command();
	assert_int_equal(rdmadev_conn_poll(victim), 0);
	expect_nothing_stalls();
	release_commands();
	UNTIL(rdmadev_conn_poll(victim) == 1)
		continue;

	hold_commands();
	assert_ok(rdmadev_disconnect(peer));
	await_held_command();
	assert_int_equal(rdmadev_conn_poll(victim), -ECONNRESET);
	assert_ok(rdmadev_qp_stop(victim));
	expect_nothing_stalls();
	release_commands();
	await_event(victim, RDMADEV_EVENT_QP_STOPPED);

	hold_commands();
	assert_ok(rdmadev_qp_destroy(victim));
	await_held_command();
	expect_nothing_stalls();
	release_commands();
}

static struct rdmadev_incoming *request;

static int
accept_the_request(void)
{
	return rdmadev_accept(request, victim, NULL, 0);
}

static void
a_client_may_give_up_while_the_firmware_connects_its_qp(void **state __rte_unused)
{
	struct rdmadev_qp *client = make_qp(b, make_cq(b, 64, 0));
	struct rdmadev_completion done;

	assert_ok(rdmadev_recv(victim, 5, local(a, 0, MESSAGE)));
	assert_ok(rdmadev_connect(client, ip_of(a->dev), rdmadev_listener_port(listener_a), NULL));
	request = await_request(listener_a);
	hold_commands();
	start_waiter(accept_the_request);
	await_held_command();
	assert_ok(rdmadev_qp_destroy(client));
	/* These later messages from the same host arrive after the client's rejection. */
	expect_nothing_stalls();
	release_commands();
	assert_int_equal(join_waiter(), 0);
	await_event(victim, RDMADEV_EVENT_CONN);
	assert_int_equal(rdmadev_conn_poll(victim), -ECONNABORTED);
	UNTIL(rdmadev_poll(waitable, &done, 1) == 1)
		continue;
	assert_int_equal(done.status, RDMADEV_STATUS_FLUSHED);
}

#define ON(device, function) \
	{ \
#function " on " device, function, set_up, pair_teardown, (void *)(device) \
	}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		ON("soft", an_unanswered_arp_request_stalls_nothing),
		ON("soft", an_open_registration_stalls_nothing),
		ON("iwarp", an_open_registration_stalls_nothing),
		ON("soft", an_open_command_stalls_nothing),
		ON("soft", the_polling_thread_sends_no_command_for_a_connection),
		ON("soft", a_client_may_give_up_while_the_firmware_connects_its_qp),
	};

	sem_init(&is_held, 0, 0);
	sem_init(&may_go_on, 0, 0);
	start_eal(argv[0]);
	return cmocka_run_group_tests_name("stalls", tests, NULL, NULL) | rte_eal_cleanup();
}
