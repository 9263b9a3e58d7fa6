/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Ports: RDMA devices, DPDK's Ethernet ports and IPoIB, under one set of numbers. */

#ifndef TESTPMD_PORT_H
#define TESTPMD_PORT_H

#include <rte_ethdev.h>

#include <rdmadev_ipoib.h>

#include "testpmd.h"

#define MAX_XSTATS 2048 /* of an Ethernet port */
#define MAX_COUNTERS 128
#define MAX_PKT_COUNTERS 16
#define DEFAULT_SERVICE 18516
/* Of the area that one-sided load reads or writes. Our own area follows it. */
#define LOAD_AREA (MAX_LENGTH + 1u)

enum port_kind { PORT_RDMA, PORT_ETHERNET, PORT_IPOIB };

enum count { RX_PACKETS, RX_BYTES, RX_MISSED, TX_PACKETS, TX_BYTES, TX_DROPPED, TX_ERRORS, COUNTS };

/** One end of a queue's two connections: for packets, and for one-sided load. */
struct end {
	struct rdmadev_pkt *pkt;
	struct rdmadev_cq *cq;
	struct rdmadev_qp *qp;
	struct rdmadev_remote remote;
};

struct queue {
	struct end near;
	struct end far; /* only on a port that is looped back, which receives here */
	struct rdmadev_mr *mr;
	void *memory;
	uint32_t load_out; /* requests in flight */
	bool load_failed;
	uint64_t rx_counts[COUNTS] __rte_cache_aligned; /* each has one lcore that writes it */
	uint64_t tx_counts[COUNTS] __rte_cache_aligned;
};

struct port {
	uint32_t number;
	enum port_kind kind;
	char name[512];
	struct rdmadev *dev; /* IPoIB's too, but there it is another port's */
	struct rdmadev_ipoib *ipoib;
	uint16_t eth_id;
	uint16_t nb_queues;
	struct rte_ether_addr mac;
	struct rte_ether_addr peer_mac;
	char peer[96]; /* in words; "" while an RDMA port is not connected */
	struct port *local_peer;

	uint64_t missed_before; /* an Ethernet port's counters were last reset */
	uint64_t cleared[COUNTS];
	uint64_t shown[COUNTS];
	double shown_at;
	struct rte_eth_stats cleared_faults;
	uint64_t cleared_counters[MAX_COUNTERS];
	uint64_t cleared_pkt[MAX_PKT_COUNTERS];
	struct queue queues[MAX_QUEUES];
};

extern struct port ports[MAX_PORTS];
extern uint32_t nb_ports;
extern struct rte_mempool *pool;

#define FOREACH_PORT(each) for (struct port *each = ports; (each) != ports + nb_ports; (each)++)

/* port.c */
int ports_open(const char *const *devices, int count);
void ports_close(void);
/** @param name NULL for the default device. */
int port_attach(const char *name);
int port_add_ipoib(const struct port *on, const struct rdmadev_ipoib_conf *conf);
struct port *port_find(const char *number);
struct port *port_find_rdma(const char *number);
uint32_t port_max_length(void);

/* port_show.c */
/** Since the start. */
void port_counts(const struct port *port, uint64_t counts[COUNTS]);
void port_show_stats(struct port *port);

/* cable.c */
/** Connect every queue to the same queue of @p other, which may be the port itself. */
int port_connect_locally(struct port *port, struct port *other);
/** @param ip NULL to wait for the peer. */
int port_connect(struct port *port, const char *ip, uint16_t service);
void port_disconnect(struct port *port);
/** Connect two QPs of this process by address. */
int connect_by_address(struct rdmadev_qp *qp, const struct port *other,
		       struct rdmadev_qp *other_qp);

#endif
