/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file defines the eth link, which carries the software HCA's packets as Ethernet frames. The
 * link uses a DPDK port of its own, a Linux interface, or a DPDK port that it shares with the
 * application. That device is called the "wire", and has one receive queue and one transmit queue.
 *
 * The HCA's QPs are divided into groups, called shards, and all shards use the same wire. The
 * thread that reads the wire handles its own shard's frames, and queues the others for their
 * shards. Each shard collects its outgoing frames, and transmits them as a batch at the end of each
 * poll or doorbell. ack_hold.h describes the one exception.
 */

#ifndef SHCA_ETH_H
#define SHCA_ETH_H

#include "softhca/link/parse.h"
#include "ack_hold.h"
#include "wire.h"

#define ETH_SPARES 4

struct eth_shard {
	struct rte_ring *inbox;
	struct rte_mbuf *batch[SHCA_WIRE_BURST];
	uint16_t batched;
	bool loops_back; /* The batch may hold a frame for the HCA's own MAC address. */
	struct ack_hold hold;
	uint32_t routes; /* The number of routes in use, which is 0 if no QP is connected. */
	/* TSC time of the latest datagram, raw frame or new connection, which may get an answer. */
	uint64_t asked_at;
	/* The service thread polls a DPDK port only rarely, because it expects no frame. */
	bool expects_nothing;
	/*
	 * TSC time at which the port's transmit queue was first found full, or 0 if the queue is
	 * accepting frames.
	 */
	uint64_t full_since;
	/*
	 * Empty mbufs for outgoing frames. The next frame is built in the last one. Received
	 * frames' mbufs are reused here, so a reply usually needs no allocation.
	 */
	struct rte_mbuf *spares[ETH_SPARES];
	uint16_t spare_count;
	/* The sizes of the packet that is being built, between eth_reserve() and eth_commit(). */
	uint16_t header_size;
	uint16_t payload_size;
	struct shca_recent_prefixes received;
	/*
	 * The last burst of received frames. Their mbufs are released when the shard is next run,
	 * so that releasing them does not delay a reply.
	 */
	uint16_t used_count;
	struct rte_mbuf *used[SHCA_WIRE_BURST];
} __rte_cache_aligned;

struct eth_link {
	/* link.fd is an epoll set of wake_fd, and of the wire's two descriptors if it has them. */
	struct shca_link link;
	struct shca_wire *wire;
	bool shared;
	int wake_fd;
	/* The lock protects armed, which is set while the wire's next frame will signal link.fd. */
	struct yield_lock arm_lock;
	bool armed;
	uint64_t next_check;
	/*
	 * This lock lets only one thread at a time read frames from the port or interface, and
	 * distribute them with eth_demux().
	 */
	struct yield_lock rx_lock __rte_cache_aligned;
	/* The shard whose poll read the wire last, or NULL. */
	const struct shca_shard *poller;
	/* Bit mask of the shards that no thread will run unless wake_fd is signalled. */
	uint32_t asleep;
	struct yield_lock tx_lock __rte_cache_aligned;
	struct eth_shard shards[SHCA_SHARDS];
};

/**
 * Return whether an application's poll is running the shard. Only such a poll sets the shard's
 * polled_at and now to the same time.
 */
static inline bool
eth_in_poll(const struct shca_shard *shard)
{
	return __atomic_load_n(&shard->polled_at, __ATOMIC_RELAXED) == shard->now;
}

/* The following functions are defined in wake.c. */
int eth_wake_open(struct eth_link *eth, char why[SOFTHCA_WHY_SIZE]);
uint32_t eth_arm(struct shca_link *link, struct shca_shard *shard);
void eth_service(struct shca_link *link, struct shca_shard shards[SHCA_SHARDS]);
/** Wake the service thread, if it has gone to sleep in charge of the shard @p index. */
void eth_wake(struct eth_link *eth, uint32_t index);

/** As eth_wake(), but cheaper. The caller holds the shard's lock, which eth_arm() needs too. */
static inline void
eth_wake_for_own(struct eth_link *eth, const struct shca_shard *shard)
{
	if (unlikely(__atomic_load_n(&eth->asleep, __ATOMIC_RELAXED) >> shard->index & 1))
		eth_wake(eth, shard->index);
}

/** Note that the shard is about to send, so that a DPDK port is polled for the answer. */
static inline void
eth_expect_answer(struct eth_link *eth, const struct shca_shard *shard)
{
	struct eth_shard *own = &eth->shards[shard->index];

	own->asked_at = shard->now;
	if (unlikely(own->expects_nothing)) {
		own->expects_nothing = false;
		eth_wake_for_own(eth, shard);
	}
}

/* The following functions are defined in receive.c. */
uint32_t eth_receive(struct shca_link *link, struct shca_shard *shard);
/**
 * Queue a received frame for the shard (group of QPs) that owns the frame's destination QP. The
 * caller holds rx_lock.
 * @return false if that shard's queue is full.
 */
bool eth_demux(struct eth_link *eth, struct rte_mbuf *frame);
bool eth_wire_is_polled(const struct eth_link *eth, const struct shca_shard *shard);

/* The following functions are defined in send.c. */
struct shca_route *eth_route_get(struct shca_link *link, struct shca_shard *shard,
				 const struct shca_path *path);
void eth_route_put(struct shca_route *route);
uint8_t *eth_reserve(struct shca_route *route, uint32_t header_size, uint32_t payload_size);
void eth_commit(struct shca_route *route, const struct roce_headers *headers);
bool eth_send_frame(struct shca_link *link, struct shca_shard *shard, const uint8_t *frame,
		    uint32_t size);
void eth_flush(struct shca_link *link, struct shca_shard *shard);

#endif
