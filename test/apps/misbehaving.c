/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * rdmadev-conformance with other tests, for report.py: they crash, hang, fail and print addresses.
 * With REFUSE=OPCODE,STATUS,SYNDROME the software HCA refuses each command of that opcode. With
 * REFUSE_LATER, it does so only once the test "connects" has started.
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "prm_fields.h"
#include "runner.h"
#include "softhca/softhca.h"

static const char *rule_variable = "REFUSE";

__typeof__(softhca_command) __real_softhca_command, __wrap_softhca_command;

void
__wrap_softhca_command(struct softhca *hca, const uint8_t *in, size_t in_size, uint8_t *out,
		       size_t out_size)
{
	unsigned int opcode, status, syndrome;

	if (sscanf(getenv(rule_variable) ?: "", "%x,%x,%x", &opcode, &status, &syndrome) != 3 ||
	    PRM_GET(nop_in, in, opcode) != opcode) {
		__real_softhca_command(hca, in, in_size, out, out_size);
		return;
	}
	memset(out, 0, out_size);
	PRM_SET(nop_out, out, status, status);
	PRM_SET(nop_out, out, syndrome, syndrome);
}

static void
connects(void **state)
{
	rule_variable = "REFUSE_LATER";
	connect_pair(*state);
	expect_working(&((struct pair *)*state)->a);
}

static void
crashes(void **state __rte_unused)
{
	/* No core file. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	raise(SIGSEGV);
}

static void
exits(void **state __rte_unused)
{
	_exit(0);
}

static void
hangs(void **state __rte_unused)
{
	puts("hanging");
	sleep(600);
}

static void
prints_addresses(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	char text[RDMADEV_ENDPOINT_STRLEN];
	struct rdmadev_endpoint endpoint;

	create_qp(a);
	assert_ok(rdmadev_qp_endpoint(a->qp, &endpoint));
	printf("endpoint %s\nbuffer %p %zu\n%s\n", rdmadev_endpoint_format(&endpoint, text),
	       (void *)a->buffer, (size_t)a->buffer, getenv("SAY") ?: "");
	assert_memory_equal(endpoint.gid, a->buffer, sizeof(endpoint.gid));
}

static void
is_not_applicable(void **state)
{
	need(*state, RDMADEV_CAP_CQ_RESIZE);
	fail();
}

static void
lacks_a_part(void **state)
{
	assert_false(has(*state, RDMADEV_CAP_CQ_RESIZE));
}

SUITE(bad, TEST(crashes), TEST(exits), TEST(prints_addresses), TEST(connects));
SUITE(slow, TEST(hangs), TEST(connects));
SUITE(gaps, TEST(is_not_applicable), TEST(lacks_a_part), TEST(connects));

const struct suite *const all_suites[] = {&bad_suite, &slow_suite, &gaps_suite, NULL};
