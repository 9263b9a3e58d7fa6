/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the port= option. It takes ownership of a DPDK port that EAL has probed,
 * configures and starts the port, and sends and receives frames on it.
 */

#include <stdlib.h>

#include <rte_errno.h>
#include <rte_ethdev.h>

#include "softhca/link/frame.h"
#include "softhca/hca.h"
#include "wire.h"

#define DESCRIPTORS 1024

struct port_wire {
	struct shca_wire wire;
	struct rte_eth_dev_owner owner;
	uint16_t id;
	bool started;
	uint64_t missed;
};

static uint16_t
port_receive(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t max)
{
	return rte_eth_rx_burst(((struct port_wire *)wire)->id, 0, frames, max);
}

static uint16_t
port_transmit(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t count)
{
	return rte_eth_tx_burst(((struct port_wire *)wire)->id, 0, frames, count);
}

static bool
port_check(struct shca_wire *wire)
{
	struct port_wire *port = (struct port_wire *)wire;
	struct rte_eth_stats stats;
	struct rte_eth_link link;

	if (rte_eth_stats_get(port->id, &stats) == 0) {
		if (stats.imissed > port->missed)
			shca_link_count(wire->link, SHCA_RX_MISSED, stats.imissed - port->missed);
		port->missed = stats.imissed;
	}
	return rte_eth_link_get_nowait(port->id, &link) != 0 || link.link_status == RTE_ETH_LINK_UP;
}

static void
port_close(struct shca_wire *wire)
{
	struct port_wire *port = (struct port_wire *)wire;

	if (port->started && rte_eth_dev_stop(port->id) != 0)
		SHCA_LOG(ERR, "port %u did not stop", port->id);
	rte_eth_dev_owner_unset(port->id, port->owner.id);
	shca_pool_put(wire->pool);
	free(port);
}

/*
 * Make the port promiscuous if @p mac is not its own address. Errors are ignored, because a port
 * with no MAC filter refuses promiscuous mode but receives every frame anyway.
 */
static bool
port_accept_mac(struct shca_wire *wire, const uint8_t mac[6])
{
	uint16_t id = ((struct port_wire *)wire)->id;
	struct rte_ether_addr own;

	if (rte_eth_macaddr_get(id, &own) != 0 || memcmp(&own, mac, sizeof(own)) != 0)
		rte_eth_promiscuous_enable(id);
	return true;
}

static const struct shca_wire_ops port_ops = {
	.receive = port_receive,
	.transmit = port_transmit,
	.check = port_check,
	.close = port_close,
	.accept_mac = port_accept_mac,
};

/* Find a DPDK port by its number or name. A PCI address may omit the "0000:" domain. */
static bool
port_by_name(const char *name, uint16_t *port)
{
	char full[RTE_ETH_NAME_MAX_LEN + sizeof("0000:")], *end;
	unsigned long number = strtoul(name, &end, 10);

	if (*end == '\0') {
		*port = (uint16_t)number;
		return number < RTE_MAX_ETHPORTS && rte_eth_dev_is_valid_port(*port);
	}
	snprintf(full, sizeof(full), "0000:%s", name);
	return rte_eth_dev_get_port_by_name(name, port) == 0 ||
	       rte_eth_dev_get_port_by_name(full, port) == 0;
}

int
shca_port_find(const struct softhca_options *options, struct shca_link *link, uint16_t *port,
	       char why[SOFTHCA_WHY_SIZE])
{
	struct rte_ether_addr *mac = (struct rte_ether_addr *)link->mac;
	uint16_t mtu = RTE_ETHER_MTU;

	if (!port_by_name(options->port, port))
		return shca_explain(why, ENODEV,
				    "there is no DPDK port '%s': name it to EAL with -a or --vdev",
				    options->port);
	if (rte_is_zero_ether_addr(mac))
		rte_eth_macaddr_get(*port, mac);
	rte_eth_dev_get_mtu(*port, &mtu);
	link->mtu = link->mtu ?: RTE_MIN((uint32_t)mtu, SHCA_MAX_IP_MTU);
	return 0;
}

/*
 * Configure the DPDK port with one receive queue, one transmit queue and the link's MTU. Fail if
 * the port rejects that MTU, as a tap or af_packet port may. A memif port is left at its default
 * MTU, because it rejects a large MTU setting but carries frames of any size anyway.
 */
static int
configure(struct port_wire *port, const struct rte_eth_dev_info *info, char why[SOFTHCA_WHY_SIZE])
{
	struct rte_eth_conf conf = {.rxmode.mtu = port->wire.link->mtu};
	uint32_t limit = info->max_rx_pktlen - ROCE_ETHERNET_OVERHEAD + RTE_ETHER_CRC_LEN;
	int ret;

	if (strcmp(info->driver_name, "net_memif") == 0)
		conf.rxmode.mtu = 0;
	if (conf.rxmode.mtu > limit)
		return shca_explain(why, EINVAL,
				    "bad value '%u' for mtu: the port takes at most %u",
				    conf.rxmode.mtu, limit);
	ret = rte_eth_dev_configure(port->id, 1, 1, &conf);
	if (ret == -EBUSY)
		return shca_explain(why, EBUSY,
				    "the port is running: stop it, or give shared=1 to share it");
	if (ret != 0)
		return shca_explain(why, -ret, "cannot configure the port for an MTU of %u: %s",
				    port->wire.link->mtu, rte_strerror(-ret));
	return 0;
}

static int
start_queues(struct port_wire *port, int socket)
{
	uint16_t rx = DESCRIPTORS, tx = DESCRIPTORS;
	int ret;

	ret = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx, &tx);
	if (ret != 0)
		return ret;
	ret = rte_eth_rx_queue_setup(port->id, 0, rx, socket, NULL, port->wire.pool);
	if (ret != 0)
		return ret;
	ret = rte_eth_tx_queue_setup(port->id, 0, tx, socket, NULL);
	if (ret != 0)
		return ret;
	return rte_eth_dev_start(port->id);
}

static int
start(struct port_wire *port, char why[SOFTHCA_WHY_SIZE])
{
	int socket = rte_eth_dev_socket_id(port->id);
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(port->id, &info);

	if (ret != 0)
		return shca_explain(why, -ret, "cannot query the port: %s", rte_strerror(-ret));
	ret = configure(port, &info, why);
	if (ret < 0)
		return ret;
	ret = shca_pool_get(&port->wire, socket, strcmp(info.driver_name, "net_af_xdp") == 0, why);
	if (ret < 0)
		return ret;
	ret = start_queues(port, socket);
	if (ret != 0)
		return shca_explain(why, EIO,
				    "cannot start the port: see the log of its DPDK driver%s",
				    strcmp(info.driver_name, "net_memif") == 0
					    ? ". A memif client needs its server first"
					    : "");
	port->started = true;
	/*
	 * Do not wait for a memif port's carrier. The carrier appears only when the peer connects,
	 * which may never happen.
	 */
	port->wire.link->needs_training = strcmp(info.driver_name, "net_memif") != 0;
	/*
	 * Ignore an error here: a port with no multicast filter refuses the call, and does not need
	 * it.
	 */
	rte_eth_allmulticast_enable(port->id);
	port_accept_mac(&port->wire, port->wire.link->mac);
	return 0;
}

int
shca_port_open(const struct softhca_options *options, struct shca_link *link,
	       struct shca_wire **out, char why[SOFTHCA_WHY_SIZE])
{
	struct rte_eth_dev_owner holder = {0};
	struct port_wire *port;
	uint16_t id;
	int ret = shca_port_find(options, link, &id, why);

	if (ret < 0)
		return ret;
	port = shca_zalloc(sizeof(*port));
	if (port == NULL)
		return shca_explain(why, ENOMEM, "out of memory for the link");
	*port = (struct port_wire){
		.wire = {&port_ops, link, NULL, -1, -1}, .owner.name = "rdmadev", .id = id};
	if (rte_eth_dev_owner_get(id, &holder) != 0 || holder.id != RTE_ETH_DEV_NO_OWNER ||
	    rte_eth_dev_owner_new(&port->owner.id) != 0 ||
	    rte_eth_dev_owner_set(id, &port->owner) != 0) {
		free(port);
		return shca_explain(why, EBUSY, "port '%s' is in use, by %s", options->port,
				    holder.name);
	}
	ret = start(port, why);
	if (ret < 0)
		port_close(&port->wire);
	else
		*out = &port->wire;
	return ret;
}
