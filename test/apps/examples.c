/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The examples, run as their users would. Usage: test-examples RPING SEQUENCER KV */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <rte_common.h>

#include "process.h"

#define EAL "--no-huge --no-shconf --no-pci --no-telemetry -m 64 --log-level=lib.eal:error"
#define SOFT EAL " --vdev soft,fabric=examples"

static const char *rping, *sequencer, *kv;
static struct process server;

static void
no_number_is_skipped_or_repeated_under_loss(void **state __rte_unused)
{
	enum { CLIENTS = 4, EACH = 1500, ALL = CLIENTS * EACH };
	static struct process clients[CLIENTS];
	static uint8_t drawn[ALL];

	program = sequencer;
	start(&server, SOFT ",ip=192.0.2.1,loss=0.02");
	wait_for_output(&server, "192.0.2.1");
	for (int i = 0; i < CLIENTS; i++)
		start(&clients[i], SOFT ",loss=0.02,seed=%d -- 192.0.2.1 %d", i + 2, EACH);
	for (int i = 0; i < CLIENTS; i++) {
		char *at = clients[i].out;

		finish(&clients[i], 0);
		for (int n = 0; n < EACH; n++) {
			unsigned long number = strtoul(at, &at, 10);

			assert_uint_in_range(number, 0, ALL - 1);
			drawn[number]++;
		}
	}
	assert_true(all_bytes_are(drawn, ALL, 1));
	kill(server.pid, SIGTERM);
	finish(&server, 0);
	assert_contains(server.out, "\n6000 numbers were drawn");
}

static void
rping_echoes_under_loss(void **state __rte_unused)
{
	struct process client;

	program = rping;
	start(&server, SOFT ",ip=fd00::1/64,loss=0.01 -- -s");
	wait_for_output(&server, "Waiting");
	start(&client, SOFT ",ip=fd00::2/64 -- -c -a fd00::1 -p 7175");
	finish_failing(&client, 1, "nothing listens on that port");
	start(&client, SOFT ",ip=fd00::2/64,loss=0.01 -- -c -a fd00::1 -C 100 -S 65535");
	finish(&client, 0);
	finish(&server, 0);
	assert_contains(server.out, "\n100 pings");
}

static void
kv_outlives_its_clients_and_its_server(void **state __rte_unused)
{
	static struct process clients[2];

	program = kv;
	start(&server, SOFT ",ip=192.0.2.1,loss=0.01");
	wait_for_output(&server, "192.0.2.1");
	/* A client that does nothing but put is mostly killed with the lock in its hand. */
	for (int i = 0; i < 3; i++) {
		start_shell(&clients[0],
			    "exec $APP " SOFT " -- 192.0.2.1 < <(yes a b) > >(sed -un 1p)");
		wait_for_output(&clients[0], "a=b");
		kill(clients[0].pid, SIGKILL);
		waitpid(clients[0].pid, NULL, 0);
	}
	for (int i = 0; i < 2; i++)
		start_shell(&clients[i],
			    "seq -f 'key%d-%%g value' 1500 | $APP " SOFT " -- 192.0.2.1", i);
	finish(&clients[0], 0);
	finish(&clients[1], 0);
	start_shell(&clients[0], "seq -f key0-%%g 1500 | sed p\\;s/0-/1-/ | $APP " SOFT
				 " -- 192.0.2.1 | grep -c =value");
	finish(&clients[0], 0);
	assert_string_equal(clients[0].out, "3000\n");

	start_shell(&clients[0],
		    "{ echo a; sleep 2; printf 'a\\nc d\\nc\\n'; } | $APP " SOFT " -- 192.0.2.1");
	wait_for_output(&clients[0], "a=b");
	kill(server.pid, SIGKILL);
	waitpid(server.pid, NULL, 0);
	start(&server, SOFT ",ip=192.0.2.1");
	finish(&clients[0], 0);
	assert_string_equal(clients[0].out, "a=b\na=\nc=d\nc=d\n");
	kill(server.pid, SIGTERM);
	finish(&server, 0);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_number_is_skipped_or_repeated_under_loss),
		cmocka_unit_test(rping_echoes_under_loss),
		cmocka_unit_test(kv_outlives_its_clients_and_its_server),
	};

	if (argc != 4)
		return 2;
	rping = argv[1];
	sequencer = argv[2];
	kv = argv[3];
	return cmocka_run_group_tests_name("examples", tests, NULL, NULL);
}
