/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the shared=1 option, with which the application runs the port. The
 * application passes received frames to the HCA, and fetches and transmits the HCA's outgoing
 * frames.
 */

#include <stdlib.h>

#include <rte_ether.h>
#include <rte_ring.h>

#include "softhca/hca.h"
#include "wire.h"

#define OUTPUT_SIZE 256

struct shared_wire {
	struct shca_wire wire;
	struct rte_ring *output;
};

static uint16_t
shared_transmit(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t count)
{
	return rte_ring_enqueue_burst(((struct shared_wire *)wire)->output, (void **)frames, count,
				      NULL);
}

uint16_t
shca_shared_output(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t max)
{
	return rte_ring_dequeue_burst(((struct shared_wire *)wire)->output, (void **)frames, max,
				      NULL);
}

static bool
shared_check(struct shca_wire *wire __rte_unused)
{
	return true;
}

static void
shared_close(struct shca_wire *wire)
{
	shca_ring_free(((struct shared_wire *)wire)->output);
	shca_pool_put(wire->pool);
	free(wire);
}

static const struct shca_wire_ops shared_ops = {
	.transmit = shared_transmit,
	.check = shared_check,
	.close = shared_close,
};

int
shca_shared_open(const struct softhca_options *options, struct shca_link *link,
		 struct shca_wire **out, char why[SOFTHCA_WHY_SIZE])
{
	struct shared_wire *shared;
	uint16_t port;
	int ret;

	if (options->port[0] != '\0') {
		ret = shca_port_find(options, link, &port, why);
		if (ret < 0)
			return ret;
	}
	link->mtu = link->mtu ?: RTE_ETHER_MTU;
	shared = shca_zalloc(sizeof(*shared));
	if (shared == NULL)
		return shca_explain(why, ENOMEM, "out of memory for the link");
	shared->wire = (struct shca_wire){&shared_ops, link, NULL, -1, -1};
	shared->output = shca_ring_create(OUTPUT_SIZE, RING_F_SP_ENQ);
	if (shared->output == NULL) {
		ret = shca_explain(why, ENOMEM, "out of memory for the link");
		goto close_wire;
	}
	ret = shca_pool_get(&shared->wire, SOCKET_ID_ANY, false, why);
	if (ret < 0)
		goto close_wire;
	*out = &shared->wire;
	return 0;

close_wire:
	shared_close(&shared->wire);
	return ret;
}
