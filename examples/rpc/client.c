/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This is the client of the RPC example. It sends random requests, and checks every reply.
 *
 *   rpc-client [EAL options] -- ADDRESS COUNT [SEED]
 */

#include <string.h>

#include <rte_eal.h>

#include "rpc.h"

/* Request number N uses slot N % WINDOW. */
static struct slot {
	uint8_t request[MAX_REQUEST];
	struct reply expected;
	struct reply reply;
} slots[WINDOW];

static void
call(struct rdmadev_qp *qp, const struct rdmadev_mr *mr, uint64_t number)
{
	const uint64_t offset = number % WINDOW * sizeof(struct slot);
	const uint32_t length = random() % (MAX_REQUEST + 1);
	struct slot *slot = &slots[number % WINDOW];

	for (uint32_t i = 0; i < length; i++)
		slot->request[i] = random();
	slot->expected = reply_to(slot->request, length);
	try(rdmadev_recv(
		qp, number,
		rdmadev_mr_sge(mr, offset + offsetof(struct slot, reply), sizeof(slot->reply))));
	try(rdmadev_send(qp, number, rdmadev_mr_sge(mr, offset, length),
			 RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT));
}

static void
make_calls(struct rdmadev_qp *qp, struct rdmadev_cq *cq, struct rdmadev_mr *mr, uint64_t count)
{
	uint64_t posted = 0, sent = 0, answered = 0;
	struct rdmadev_completion done;

	while (answered < count) {
		const struct slot *slot = &slots[answered % WINDOW];

		/* A slot is free when both its send and its receive have completed. */
		while (posted < count && posted < sent + WINDOW && posted < answered + WINDOW)
			call(qp, mr, posted++);
		while (rdmadev_poll(cq, &done, 1) == 0)
			try(rdmadev_cq_wait(cq, -1));
		check(done.status == RDMADEV_STATUS_OK, rdmadev_status_str(done.status));
		if (done.op == RDMADEV_OP_SEND) {
			sent++;
			continue;
		}
		check(done.length == sizeof(slot->reply) &&
			      memcmp(&slot->reply, &slot->expected, sizeof(slot->reply)) == 0,
		      "a reply is wrong");
		if (answered++ == 0)
			puts("The server answers");
	}
}

int
main(int argc, char **argv)
{
	struct rdmadev_cq_conf cq_conf = RDMADEV_CQ_CONF_DEFAULT;
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	const char *name = NULL;
	unsigned long long count;
	struct rdmadev *dev;
	struct rdmadev_mr *mr;
	struct rdmadev_qp *qp;
	int taken;

	setlinebuf(stdout);
	try(rdmadev_args_take(&argc, argv, &name, 1));
	taken = rte_eal_init(argc, argv);
	check(taken >= 0, "EAL did not start; try --no-huge --no-shconf --no-pci");
	check(argc - taken >= 3, "give the server's address and a number of requests");
	count = strtoull(argv[taken + 2], NULL, 10);
	srandom(argc - taken > 3 ? strtoul(argv[taken + 3], NULL, 10) : 1);

	try(rdmadev_open(name, &dev));
	try(rdmadev_mr_register(dev, NULL, slots, sizeof(slots), RDMADEV_ACCESS_LOCAL_WRITE, &mr));
	cq_conf.flags = RDMADEV_CQ_F_WAITABLE;
	try(rdmadev_cq_create(dev, &cq_conf, &conf.send_cq));
	conf.keepalive_ms = KEEPALIVE_MS;
	conf.ack_timeout_us = ACK_TIMEOUT_US;
	try(rdmadev_qp_create(dev, &conf, &qp));
	try(rdmadev_connect_wait(qp, argv[taken + 1], PORT, NULL));
	make_calls(qp, conf.send_cq, mr, count);
	printf("%llu replies were right\n", count);
	rdmadev_close(dev);
	return rte_eal_cleanup();
}
