/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file opens and closes the eth link. */

#include <stdlib.h>

#include <rte_ether.h>
#include <rte_ring.h>

#include "softhca/link/frame.h"
#include "softhca/hca.h"
#include "eth.h"
#include "private_fd.h"

#define INBOX_SIZE 1024
/*
 * Initial congestion window in packets. It is small because a network, unlike the shm link, drops
 * packets when it is overloaded.
 */
#define FIRST_WINDOW 32

static bool
eth_listen_at(struct shca_link *link, const uint8_t mac[6])
{
	struct shca_wire *wire = ((struct eth_link *)link)->wire;

	return wire->ops->accept_mac == NULL || wire->ops->accept_mac(wire, mac);
}

static void
eth_close(struct shca_link *link)
{
	struct eth_link *eth = (struct eth_link *)link;

	for (uint32_t i = 0; i < SHCA_SHARDS; i++) {
		shca_ring_free(eth->shards[i].inbox);
		rte_pktmbuf_free_bulk(eth->shards[i].batch, eth->shards[i].batched);
		rte_pktmbuf_free_bulk(eth->shards[i].used, eth->shards[i].used_count);
		rte_pktmbuf_free_bulk(eth->shards[i].spares, eth->shards[i].spare_count);
	}
	if (eth->wire != NULL)
		eth->wire->ops->close(eth->wire);
	private_fd_close(eth->wake_fd);
	private_fd_close(link->fd);
	free(eth);
}

static const struct shca_link_ops eth_ops = {
	.route_get = eth_route_get,
	.route_put = eth_route_put,
	.reserve = eth_reserve,
	.commit = eth_commit,
	.send_frame = eth_send_frame,
	.flush = eth_flush,
	.receive = eth_receive,
	.arm = eth_arm,
	.service = eth_service,
	.listen_at = eth_listen_at,
	.close = eth_close,
};

static int
start(struct eth_link *eth, const struct softhca_options *options, char why[SOFTHCA_WHY_SIZE])
{
	struct shca_link *link = &eth->link;
	int ret;

	for (uint32_t i = 0; i < SHCA_SHARDS; i++) {
		eth->shards[i].inbox = shca_ring_create(INBOX_SIZE, RING_F_SP_ENQ | RING_F_SC_DEQ);
		if (eth->shards[i].inbox == NULL)
			return shca_explain(why, ENOMEM, "out of memory for the link");
	}
	if (options->shared)
		ret = shca_shared_open(options, link, &eth->wire, why);
	else if (options->iface[0] != '\0')
		ret = shca_iface_open(options, link, &eth->wire, why);
	else
		ret = shca_port_open(options, link, &eth->wire, why);
	if (ret < 0)
		return ret;
	if (!rte_is_valid_assigned_ether_addr((const struct rte_ether_addr *)link->mac))
		return shca_explain(why, EINVAL,
				    "the link has no unicast MAC address: give one with mac=");
	if (roce_gid_is_unset(link->ip.address))
		roce_link_local_gid(link->mac, link->ip.address);
	link->no_carrier = !eth->wire->ops->check(eth->wire);
	return eth_wake_open(eth, why);
}

int
shca_eth_open(const struct softhca_options *options, struct shca_link **link,
	      char why[SOFTHCA_WHY_SIZE])
{
	struct eth_link *eth = shca_zalloc(sizeof(*eth));
	int ret;

	if (eth == NULL)
		return shca_explain(why, ENOMEM, "out of memory for the link");
	eth->link = (struct shca_link){.ops = &eth_ops,
				       .fd = -1,
				       .ip = options->net.ip,
				       .mtu = RTE_MIN(options->mtu, SHCA_MAX_IP_MTU),
				       .first_window = FIRST_WINDOW};
	memcpy(eth->link.mac, options->mac, sizeof(options->mac));
	eth->shared = options->shared;
	eth->wake_fd = -1;
	ret = start(eth, options, why);
	if (ret < 0)
		eth_close(&eth->link);
	else
		*link = &eth->link;
	return ret;
}

int
softhca_eth_output(struct softhca *hca, struct rte_mbuf **frames, uint16_t max)
{
	const struct eth_link *eth = (const struct eth_link *)hca->link;

	if (hca->link->ops != &eth_ops || !eth->shared)
		return -ENOTSUP;
	return shca_shared_output(eth->wire, frames, max);
}
