/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file presents an IPoIB port to DPDK as an ethdev port. Distribution packages of DPDK lack
 * the headers for writing an ethdev driver, so the port is a net_ring port whose Rx and Tx
 * callbacks do the IPoIB work.
 */

#include <stdio.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_eth_ring.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "ipoib.h"

/* Prefix that rte_eth_from_rings() adds to a port's name to form the vdev name. */
#define RING_PREFIX "net_ring_"

/*
 * Run the port's timers, transmit queued frames, and receive up to max frames. The Rx and Tx bursts
 * may call this function from different lcores. If one lcore is already inside, the second lcore
 * returns 0 at once instead of waiting.
 */
static uint16_t
work(struct rdmadev_ipoib *port, struct rte_mbuf **frames, uint16_t max)
{
	uint64_t now;

	if (!yield_trylock(&port->busy))
		return 0;
	now = rdev_now_ms();
	if (now != port->now)
		ipoib_tick(port, now);
	if (unlikely(__atomic_load_n(&port->has_done_jobs, __ATOMIC_RELAXED)))
		ipoib_jobs_finish(port);
	ipoib_transmit(port);
	max = max > 0 ? ipoib_receive(port, frames, max) : 0;
	yield_unlock(&port->busy);
	return max;
}

static uint16_t
on_receive(uint16_t id __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	   uint16_t count, uint16_t max, void *port)
{
	return count + work(port, frames + count, max - count);
}

/*
 * This Tx callback transmits the frames that earlier bursts left in tx_ring. The current burst's
 * frames are not there yet, because DPDK enqueues them only after the callback returns.
 */
static uint16_t
on_transmit(uint16_t id __rte_unused, uint16_t queue __rte_unused,
	    struct rte_mbuf **frames __rte_unused, uint16_t count, void *port)
{
	work(port, NULL, 0);
	return count;
}

/*
 * This handler runs when the ethdev port is closed, whether by the library or by the application.
 * It removes the Rx and Tx callbacks, so that a later port with the same port ID does not inherit
 * them.
 */
static int
on_close(uint16_t id, enum rte_eth_event_type type __rte_unused, void *arg,
	 void *result __rte_unused)
{
	struct rdmadev_ipoib *port = arg;

	if (!port->port_is_open)
		return 0;
	port->port_is_open = false;
	if (port->rx_callback != NULL && rte_eth_remove_rx_callback(id, 0, port->rx_callback) == 0)
		rte_free((void *)port->rx_callback);
	if (port->tx_callback != NULL && rte_eth_remove_tx_callback(id, 0, port->tx_callback) == 0)
		rte_free((void *)port->tx_callback);
	return 0;
}

static struct rte_ring *
create_ring(const char *port_name, const char *side, uint32_t size, int socket)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "%.20s_%.2s", port_name, side);
	return rte_ring_create(name, size, socket, RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ);
}

static int
configure(struct rdmadev_ipoib *port, int socket)
{
	struct rte_eth_conf conf = {.rxmode.mtu = port->conf.mtu};
	struct rte_ether_addr mac = ipoib_mac_of(port->address.gid);
	uint16_t id = port->port_id;
	int ret;

	ret = rte_eth_dev_callback_register(id, RTE_ETH_EVENT_DESTROY, on_close, port);
	if (ret < 0)
		return ret;
	ret = rte_eth_dev_configure(id, 1, 1, &conf);
	if (ret < 0)
		return ret;
	ret = rte_eth_rx_queue_setup(id, 0, 0, socket, NULL, port->conf.pool);
	if (ret < 0)
		return ret;
	ret = rte_eth_tx_queue_setup(id, 0, 0, socket, NULL);
	if (ret < 0)
		return ret;
	/*
	 * A net_ring port starts without a MAC address, so the first address that is added becomes
	 * the port's primary address.
	 */
	rte_eth_dev_mac_addr_add(id, &mac, 0);
	port->rx_callback = rte_eth_add_rx_callback(id, 0, on_receive, port);
	port->tx_callback = rte_eth_add_tx_callback(id, 0, on_transmit, port);
	return port->rx_callback != NULL && port->tx_callback != NULL ? 0 : -rte_errno;
}

int
ipoib_ethdev_create(struct rdmadev_ipoib *port)
{
	static uint32_t serial;
	int socket = RTE_MAX(port->conf.pool->socket_id, 0), ret = -1;
	const char *name = port->vdev + strlen(RING_PREFIX);

	snprintf(port->vdev, sizeof(port->vdev), RING_PREFIX "ipoib%u",
		 __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED));
	port->rx_ring = create_ring(name, "rx", 1, socket);
	port->tx_ring = create_ring(name, "tx", port->conf.tx_depth, socket);
	if (port->rx_ring != NULL && port->tx_ring != NULL)
		ret = rte_eth_from_rings(name, &port->rx_ring, 1, &port->tx_ring, 1, socket);
	if (ret < 0) {
		port->vdev[0] = '\0';
		return rdev_fail(
			ENOSPC,
			"DPDK has no memory for another port, or has reached its limit of %u ports",
			RTE_MAX_ETHPORTS);
	}
	port->port_id = (uint16_t)ret;
	port->port_is_open = true;
	ret = configure(port, socket);
	if (ret < 0)
		return rdev_fail(-ret, "cannot set the port up: %s", rte_strerror(-ret));
	return 0;
}

void
ipoib_ethdev_destroy(struct rdmadev_ipoib *port)
{
	void *frame;

	if (port->port_is_open && rte_eth_dev_stop(port->port_id) == 0)
		rte_eth_dev_close(port->port_id);
	if (port->vdev[0] != '\0') {
		rte_eth_dev_callback_unregister(RTE_ETH_ALL, RTE_ETH_EVENT_DESTROY, on_close, port);
		rte_eal_hotplug_remove("vdev", port->vdev);
	}
	while (port->tx_ring != NULL && rte_ring_dequeue(port->tx_ring, &frame) == 0)
		rte_pktmbuf_free(frame);
	rte_ring_free(port->rx_ring);
	rte_ring_free(port->tx_ring);
}
