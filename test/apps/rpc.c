/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This test runs the RPC example with 200 clients that come, go and are killed. Each client checks
 * its own replies. Usage: test-rpc SERVER CLIENT soft|iwarp
 */

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <rte_common.h>

#include "../../examples/rpc/rpc.h"
#include "process.h"

#define EAL "--no-huge --no-shconf --no-pci --no-telemetry -m 64 --log-level=lib.eal:error"
#define FOREVER 1000000000u

enum { CLIENTS = 200, AT_ONCE = 20, WORKERS = 3 };

struct client {
	struct process process;
	unsigned int requests; /* A client that is to be killed makes requests FOREVER. */
	double grace; /* Such a client is killed this many seconds after its first reply. */
	double kill_at;
};

static const char *server_program, *client_program, *server_device, *client_device, *address;
static struct process server;
static int cpus[2];

static void
start_server(void)
{
	program = server_program;
	start(&server, EAL " --lcores=(0-%d)@(%d,%d) --vdev %s", WORKERS, cpus[0], cpus[1],
	      server_device);
	wait_for_output(&server, "Listening");
}

static void
start_client(struct process *client, unsigned int requests, unsigned int seed)
{
	program = client_program;
	start(client, EAL " --lcores=0@(%d,%d) --vdev %s -- %s %u %u", cpus[0], cpus[1],
	      client_device, address, requests, seed);
}

static void
finish_client(struct process *client, unsigned int requests)
{
	char expected[64];

	finish(client, 0);
	snprintf(expected, sizeof(expected), "\n%u replies were right", requests);
	assert_contains(client->out, expected);
}

static void
kill_client(struct process *client)
{
	kill(client->pid, SIGKILL);
	finish(client, 128 + SIGKILL);
}

static void
await_clients(unsigned int count)
{
	char line[32];
	size_t seen;

	snprintf(line, sizeof(line), "\n%u clients\n", count);
	read_output(&server);
	seen = strlen(server.out) - 1;
	UNTIL(strstr(server.out + seen, line) != NULL) {
		kill(server.pid, SIGUSR1);
		usleep(50000);
		read_output(&server);
	}
}

/* Stop a server that has no clients left. Return the number of clients that it has accepted. */
static unsigned int
stop_server(int signal)
{
	unsigned int total = 0;
	char *at = server.out;

	await_clients(0);
	kill(server.pid, signal);
	finish(&server, 0);
	for (int i = 0; i < WORKERS; i++) {
		at = strstr(at, "\nlcore ");
		assert_non_null(at);
		total += strtoul(strchr(at, ':') + 1, &at, 10);
		at = strstr(at, " replies");
		assert_non_null(at);
		if (strncmp(at, " replies, 0 connected, 0 buffers missing", 40) != 0)
			fail_msg("something is left over: %s", at);
	}
	return total;
}

/* Return whether the client has gone, after checking how it went. */
static bool
has_gone(struct client *client)
{
	siginfo_t exited = {0};

	waitid(P_PID, (id_t)client->process.pid, &exited, WEXITED | WNOHANG | WNOWAIT);
	if (exited.si_pid != 0) {
		finish_client(&client->process, client->requests);
		return true;
	}
	if (client->requests != FOREVER)
		return false;
	read_output(&client->process);
	if (client->kill_at == 0 && strstr(client->process.out, "answers") != NULL)
		client->kill_at = seconds_now() + client->grace;
	if (client->kill_at == 0 || seconds_now() < client->kill_at)
		return false;
	kill_client(&client->process);
	return true;
}

static void
clients_come_go_and_are_killed(void **state __rte_unused)
{
	static struct client clients[AT_ONCE];
	unsigned int started = 0, gone = 0;
	double deadline = 0;
	uint64_t seed = 19;

	start_server();
	for (unsigned int i = 0; gone < CLIENTS; i = (i + 1) % AT_ONCE) {
		struct client *client = &clients[i];

		if (client->requests == 0 && started < CLIENTS) {
			const bool is_killed = random_below(&seed, 3) == 0;

			client->requests = is_killed ? FOREVER : 1 + random_below(&seed, 1000);
			client->grace = random_below(&seed, 100) / 1e3;
			client->kill_at = 0;
			start_client(&client->process, client->requests, ++started);
			deadline = seconds_now() + PATIENCE_SECONDS;
		} else if (client->requests != 0 && has_gone(client)) {
			client->requests = 0;
			gone++;
		}
		assert_true(seconds_now() < deadline);
		usleep(500);
	}
	assert_int_equal(stop_server(SIGTERM), CLIENTS);
	assert_null(strstr(server.out, ": 0 accepted"));
}

/* This client, in the test's own process, sends requests for as long as the server lets it. */
static void
send_without_receiving(void)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_completion done;
	struct rdmadev_qp *qp = NULL;
	struct rdmadev *dev = NULL;

	assert_int_equal(rdmadev_open(client_device, &dev), 0);
	assert_int_equal(rdmadev_cq_create(dev, NULL, &conf.send_cq), 0);
	conf.ack_timeout_us = ACK_TIMEOUT_US;
	assert_int_equal(rdmadev_qp_create(dev, &conf, &qp), 0);
	assert_int_equal(rdmadev_connect_wait(qp, address, PORT, NULL), 0);
	UNTIL(rdmadev_poll(conf.send_cq, &done, 1) == 1 || rdmadev_conn_poll(qp) < 0)
		if (rdmadev_send(qp, 0, rdmadev_inline_sge("deaf", 4),
				 RDMADEV_F_INLINE | RDMADEV_F_SUBMIT) == -ENOSPC)
			usleep(100);
	rdmadev_close(dev);
}

static double
server_cpu_seconds(void)
{
	struct timespec used = {0};
	clockid_t clock;

	assert_int_equal(clock_getcpuclockid(server.pid, &clock), 0);
	assert_int_equal(clock_gettime(clock, &used), 0);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void
a_client_that_takes_no_replies_hurts_nobody(void **state __rte_unused)
{
	static struct process others[WORKERS];
	double before;

	start_server();
	/* Each lcore gets a well-behaved client, so one of them shares an SRQ with the bad one. */
	for (int i = 0; i < WORKERS; i++)
		start_client(&others[i], 20000, i);
	for (int i = 0; i < WORKERS; i++)
		wait_for_output(&others[i], "answers");
	send_without_receiving();
	for (int i = 0; i < WORKERS; i++)
		finish_client(&others[i], 20000);
	await_clients(0);
	before = server_cpu_seconds();
	usleep(500000);
	if (server_cpu_seconds() - before > 0.025)
		fail_msg("the idle server does not sleep");
	assert_int_equal(stop_server(SIGINT), WORKERS + 1);
}

static void
the_server_leaves_while_it_has_clients(void **state __rte_unused)
{
	static struct process client;

	start_server();
	start_client(&client, FOREVER, 1);
	wait_for_output(&client, "answers");
	kill(server.pid, SIGINT);
	finish(&server, 0);
	assert_contains(server.out, "1 connected");
	finish(&client, 1);
	assert_null(strstr(client.err, "a reply is wrong"));
}

/* Choose the first two CPUs that this process may use, or the only one twice. */
static void
choose_cpus(void)
{
	cpu_set_t allowed;
	int found = 0;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	cpus[1] = cpus[found - 1];
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clients_come_go_and_are_killed),
		cmocka_unit_test(a_client_that_takes_no_replies_hurts_nobody),
		cmocka_unit_test(the_server_leaves_while_it_has_clients),
	};
	const bool is_soft = argc == 4 && strcmp(argv[3], "soft") == 0;

	if (argc != 4)
		return 2;
	server_program = argv[1];
	client_program = argv[2];
	server_device = is_soft ? "soft,fabric=rpc,ip=192.0.2.1" : "iwarp,ip=127.0.0.1";
	client_device = is_soft ? "soft,fabric=rpc" : "iwarp";
	address = is_soft ? "192.0.2.1" : "127.0.0.1";
	choose_cpus();
	start_eal(argv[0]);
	return cmocka_run_group_tests_name("rpc", tests, NULL, NULL);
}
