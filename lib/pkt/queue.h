/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A packet queue. Each side writes only its own half. */

#ifndef PKT_QUEUE_H
#define PKT_QUEUE_H

#include "credit.h"
#include "rdmadev_pkt.h"
#include "rx.h"
#include "tx.h"

enum pkt_tx_counter {
	PKT_TX_PACKETS,
	PKT_TX_BYTES,
	PKT_TX_ERRORS,
	PKT_TX_TOO_LONG,
	PKT_TX_SEGMENTS,
	PKT_TX_UNREGISTERED,
	PKT_TX_COUNTERS,
};

enum pkt_rx_counter {
	PKT_RX_PACKETS,
	PKT_RX_BYTES,
	PKT_RX_ERRORS,
	PKT_RX_NO_MBUF,
	PKT_RX_COUNTERS
};

struct pkt_sender {
	struct pkt_tx tx;
	struct rdmadev_cq *cq;
	struct pkt_key_cache key;
	uint32_t max_length; /* to the present destination */
	uint32_t max_segments;
	uint64_t counters[PKT_TX_COUNTERS];
	/* Each has its operation and destination already, and points to its own first segment. */
	struct rdmadev_request requests[PKT_BURST];
	struct rdmadev_sge sges[PKT_BURST];
} __rte_cache_aligned;

struct pkt_receiver {
	struct pkt_rx rx;
	struct rdmadev_cq *cq;
	uint64_t counters[PKT_RX_COUNTERS];
} __rte_cache_aligned;

struct rdmadev_pkt {
	struct rdev_layer layer;
	struct rdmadev_qp *qp;
	struct pkt_keys *keys;
	struct rte_mempool *pool;
	struct pkt_credit *credit; /* NULL where a send can wait for a receive */
	uint32_t max_length;
	bool datagrams;
	bool failed;
	struct pkt_sender out;
	struct pkt_receiver in;
};

#endif
