/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A daemon installs a seccomp filter after set-up. The filter stays, so this is a program of its
 * own. */

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_eal.h>

#include "fixture.h"

static void
refuse_on_all_threads(uint32_t call)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {RTE_DIM(code), code};

	assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	assert_int_equal(
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program),
		0);
}

static void
write_many(struct pair *pair)
{
	struct side *a = &pair->a;

	for (uint64_t id = 0; id < 10000; id++) {
		assert_ok(rdmadev_write(a->qp, id, local(a, 0, 8), rdmadev_mr_remote(pair->b.mr, 0),
					NOW));
		expect_ok(a, id, RDMADEV_OP_WRITE);
	}
}

/* The commands of a new connection take every lock that the stream of writes has been using. */
static void
traffic_and_commands_need_no_membarrier(void **state)
{
	connect_pair(*state);
	write_many(*state);
	refuse_on_all_threads(SYS_membarrier);
	for (int round = 0; round < 2; round++) {
		write_many(*state);
		connect_pair(*state);
	}
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {TEST(traffic_and_commands_need_no_membarrier)};

	device_name = "soft";
	start_eal(argv[0]);
	return cmocka_run_group_tests_name("seccomp", tests, NULL, NULL) | rte_eal_cleanup();
}
