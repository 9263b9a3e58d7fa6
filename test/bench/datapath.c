/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The loops whose instructions datapath.sh counts: post signalled 8-byte inline writes, ring
 * once, and reap them. Whatever has "counted" in its name is counted, with all that it calls
 * except the software HCA and settle().
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_eal.h>

#include <rdmadev.h>

#include "eal.h"

#define MAX_BATCH 32

struct bench {
	struct rdmadev *dev;
	struct rdmadev_cq *cq;
	struct rdmadev_qp *qp;
	struct rdmadev_remote target;
};

static uint64_t payload = 42, landed;

static void
check(int ret)
{
	if (ret < 0) {
		fprintf(stderr, "bench-datapath: %s\n", rdmadev_last_error());
		exit(1);
	}
}

static uint64_t
counter(const struct rdmadev_counter *counters, const char *name)
{
	while (strcmp(counters->name, name) != 0)
		counters++;
	return counters->value;
}

/* The device's time: until every packet is in, so that the poll finds its work ready. */
static __rte_noinline void
settle(struct rdmadev *dev)
{
	struct rdmadev_counter counters[64];

	do {
		rdmadev_progress(dev);
		check(rdmadev_counters(dev, counters, RTE_DIM(counters)));
	} while (counter(counters, "rx_packets") != counter(counters, "tx_packets"));
}

static __rte_always_inline uint64_t
run(const struct bench *bench, uint64_t total, uint16_t batch)
{
	struct rdmadev_completion completions[MAX_BATCH];
	struct rdmadev_sge sge = rdmadev_inline_sge(&payload, sizeof(payload));
	struct rdmadev_remote target = bench->target;
	struct rdmadev_qp *qp = bench->qp;
	uint64_t id = 0;

	while (id < total) {
		for (uint16_t i = 0; i < batch; i++)
			if (rdmadev_write(qp, id + i, sge, target,
					  RDMADEV_F_INLINE | RDMADEV_F_SIGNAL) < 0)
				return id;
		rdmadev_submit(qp);
		settle(bench->dev);
		if (rdmadev_poll(bench->cq, completions, batch) != batch)
			return id;
		for (uint16_t i = 0; i < batch; i++, id++)
			if (completions[i].status != RDMADEV_OK || completions[i].id != id)
				return id;
	}
	return id;
}

static __rte_noinline uint64_t
counted_1(const struct bench *bench, uint64_t total)
{
	return run(bench, total, 1);
}

static __rte_noinline uint64_t
counted_32(const struct bench *bench, uint64_t total)
{
	return run(bench, total, MAX_BATCH);
}

/* One QP is its own peer. The first write waits until the link is up. */
static void
set_up(struct bench *bench, const char *device)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_completion first;
	struct rdmadev_endpoint itself;
	struct rdmadev_mr *mr;

	check(rdmadev_open(device, &bench->dev));
	check(rdmadev_mr_register(bench->dev, NULL, &landed, sizeof(landed), RDMADEV_ACCESS_ALL,
				  &mr));
	check(rdmadev_cq_create(bench->dev, NULL, &bench->cq));
	conf.send_cq = bench->cq;
	conf.ack_timeout_us = 10000000;
	check(rdmadev_qp_create(bench->dev, &conf, &bench->qp));
	check(rdmadev_qp_endpoint(bench->qp, &itself));
	check(rdmadev_qp_connect(bench->qp, &itself));
	bench->target = rdmadev_mr_remote(mr, 0);
	check(rdmadev_write(bench->qp, 0, rdmadev_inline_sge(NULL, 0), bench->target,
			    RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT));
	while (rdmadev_poll(bench->cq, &first, 1) == 0)
		continue;
}

int
main(int argc, char **argv)
{
	struct bench bench;
	uint64_t total, done;
	const char *why;

	if (argc != 4) {
		fputs("Usage: bench-datapath DEVICE 1|32 WRITES\n", stderr);
		return 2;
	}
	why = app_eal_start(1, argv, 0);
	if (why != NULL) {
		fprintf(stderr, "bench-datapath: %s\n", why);
		return 1;
	}
	set_up(&bench, argv[1]);
	total = strtoull(argv[3], NULL, 10);
	done = strcmp(argv[2], "1") == 0 ? counted_1(&bench, total) : counted_32(&bench, total);
	rdmadev_close(bench.dev);
	rte_eal_cleanup();
	if (done == total && landed == payload)
		return 0;
	fprintf(stderr, "bench-datapath: write %zu failed, or was not ready to be reaped\n",
		(size_t)done);
	return 1;
}
