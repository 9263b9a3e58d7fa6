/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Two processes connect by hand and bounce a counter.
 *
 * Start one with no argument: it prints its endpoint, and reads the other's from its input.
 * Start the other with that endpoint as its argument.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_eal.h>

#include <rdmadev.h>

#define ROUNDS 1000

static void
check(int ok, const char *why)
{
	if (!ok) {
		fprintf(stderr, "pingpong: %s\n", why);
		exit(1);
	}
}

#define TRY(call) \
	do { \
		int ret = (call); \
		check(ret >= 0, rdmadev_last_error()); \
	} while (0)

static void
wait_for(struct rdmadev_cq *cq, int completions)
{
	struct rdmadev_completion done;

	while (completions-- > 0) {
		while (rdmadev_poll(cq, &done, 1) == 0)
			continue;
		check(done.status == RDMADEV_OK, rdmadev_status_str(done.status));
	}
}

int
main(int argc, char **argv)
{
	const uint32_t flags = RDMADEV_F_INLINE | RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT;
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	char text[RDMADEV_ENDPOINT_STRLEN] = "";
	struct rdmadev_endpoint ours, theirs;
	const char *name = NULL;
	struct rdmadev *dev;
	struct rdmadev_mr *mr;
	struct rdmadev_qp *qp;
	uint64_t ball = 0;
	int taken, first;

	TRY(rdmadev_args_take(&argc, argv, &name, 1));
	taken = rte_eal_init(argc, argv);
	check(taken >= 0, "EAL did not start; try --no-huge --no-shconf --no-pci");
	first = argc - taken < 2;

	TRY(rdmadev_open(name, &dev));
	TRY(rdmadev_mr_register(dev, NULL, &ball, sizeof(ball), RDMADEV_ACCESS_LOCAL_WRITE, &mr));
	TRY(rdmadev_cq_create(dev, NULL, &conf.send_cq));
	TRY(rdmadev_qp_create(dev, &conf, &qp));
	for (int i = 0; i < 2; i++)
		TRY(rdmadev_recv(qp, 0, rdmadev_mr_sge(mr, 0, sizeof(ball))));

	TRY(rdmadev_qp_endpoint(qp, &ours));
	puts(rdmadev_endpoint_format(&ours, text));
	fflush(stdout);
	check(!first || fgets(text, sizeof(text), stdin) != NULL, "no endpoint was given");
	TRY(rdmadev_endpoint_parse(first ? text : argv[taken + 1], &theirs));
	TRY(rdmadev_qp_connect(qp, &theirs));

	wait_for(conf.send_cq, first ? 0 : 1);
	for (int round = 1; round <= ROUNDS; round++) {
		uint64_t next = ball + 1;

		TRY(rdmadev_recv(qp, 0, rdmadev_mr_sge(mr, 0, sizeof(ball))));
		TRY(rdmadev_send(qp, 0, rdmadev_inline_sge(&next, sizeof(next)), flags));
		/* Our send, and the reply; the last send has none. */
		wait_for(conf.send_cq, first || round < ROUNDS ? 2 : 1);
	}
	fprintf(stderr, "pingpong: %d rounds, and the counter is at %" PRIu64 "\n", ROUNDS, ball);
	rdmadev_close(dev);
	return rte_eal_cleanup();
}
