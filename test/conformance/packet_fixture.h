/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Two packet queues, each with a pool. Every test must end with both pools whole. */

#ifndef CONFORMANCE_PACKET_FIXTURE_H
#define CONFORMANCE_PACKET_FIXTURE_H

#include <rte_mbuf.h>

#include <rdmadev_pkt.h>

#include "fixture.h"

#define ROOM 2048
#define DEPTH 64

#define PACKET_TEST(function) \
	cmocka_unit_test_setup_teardown(function, packet_setup, packet_teardown)

extern struct rte_mempool *tx_pool, *rx_pool;
extern struct rdmadev_pkt *sender, *receiver;
/* Change these before start_queues(). */
extern struct rdmadev_pkt_conf pkt_conf;
extern struct rdmadev_qp_conf qp_conf;

int packet_setup(void **state);
int packet_setup_on(void **state, int (*set_up_pair)(void **), unsigned int rx_pool_size);
int packet_teardown(void **state);

struct rte_mempool *make_pool(const char *name, unsigned int size);
/** Free a pool, all of whose mbufs must have come back. */
void end_pool(struct rte_mempool *pool);

/** Create both queues, and connect RC ones. */
void start_queues(struct pair *pair);
void connect_queues(void);
uint64_t packet_counter(const struct rdmadev_pkt *pkt, const char *name);

/** Append random bytes. */
struct rte_mbuf *fill_packet(struct rte_mbuf *packet, uint64_t seed, uint16_t length);
struct rte_mbuf *packet_of(uint64_t seed, uint16_t length);
struct rte_mbuf *chain_of(unsigned int segments, uint16_t each);

/** The sender must take them all at the first offer. */
void send_all(struct rte_mbuf **packets, uint16_t count);
struct rte_mbuf *next_packet(void);
/** Wait until the sender has freed all that it sent from its pool. */
void await_sends(void);
/** Check a packet that has arrived, and free it. */
void expect_bytes(struct rte_mbuf *packet, const uint8_t *bytes, uint32_t length);
/** Send a packet, and check that it arrives as it was. */
void expect_intact(struct rte_mbuf *packet);
/** Send a packet that raises a counter, and then an ordinary one that does not. */
void expect_counted(struct rte_mbuf *packet, const char *name, bool arrives);

#define expect_copied(packet) expect_counted(packet, "tx_copied", true)
#define expect_too_long(packet) expect_counted(packet, "tx_drop_too_long", false)

#endif
