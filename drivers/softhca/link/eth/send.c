/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file builds, batches and transmits frames on the eth link. */

#include <stdlib.h>

#include <rte_cycles.h>

#include "softhca/link/capture.h"
#include "softhca/link/frame.h"
#include "softhca/hca.h"
#include "eth.h"

/*
 * Senders wait while the transmit queue of the port or interface is full. If the queue accepts
 * nothing for this long, the waiting frames are dropped, so that the QPs' retransmission timers can
 * start.
 */
#define STALL_US 100000

struct eth_route {
	struct eth_link *eth;
	struct shca_shard *shard;
	struct eth_shard *own;
	uint32_t outer_size;
	/* ACKs have their own prefix, because they alternate with the route's other packets. */
	struct shca_prefix ack;
	struct shca_prefix other;
	struct shca_path path;
};

struct shca_route *
eth_route_get(struct shca_link *link, struct shca_shard *shard, const struct shca_path *path)
{
	struct eth_link *eth = (struct eth_link *)link;
	struct eth_route *route = malloc(sizeof(*route));

	if (route == NULL)
		return NULL;
	*route = (struct eth_route){.eth = eth,
				    .shard = shard,
				    .own = &eth->shards[shard->index],
				    .outer_size = shca_frame_outer_size(path),
				    .path = *path};
	route->own->routes++;
	eth_expect_answer(eth, shard);
	return (struct shca_route *)route;
}

void
eth_route_put(struct shca_route *handle)
{
	struct eth_route *route = (struct eth_route *)handle;

	/* The device may be about to close, so send an ACK that is waiting for a reply. */
	if (unlikely(route->own->hold.chosen && !route->own->hold.replied))
		shca_shard_flush(route->shard);
	route->own->routes--;
	free(route);
}

static inline bool
is_our_mac(const struct eth_link *eth, const uint8_t *mac)
{
	return memcmp(mac, eth->link.mac, sizeof(eth->link.mac)) == 0;
}

static bool
is_for_us(const struct eth_link *eth, const struct rte_mbuf *frame)
{
	return is_our_mac(eth, rte_pktmbuf_mtod(frame, const uint8_t *));
}

static inline uint16_t
transmit(struct eth_link *eth, struct rte_mbuf **frames, uint16_t count)
{
	yield_lock(&eth->tx_lock);
	count = eth->wire->ops->transmit(eth->wire, frames, count);
	yield_unlock(&eth->tx_lock);
	return count;
}

/**
 * Send or loop back the first frames in the array, and return how many were accepted. As on a card,
 * a frame addressed to the HCA's own MAC address is looped back. One call handles either
 * looped-back frames or outgoing frames, and stops at the first frame of the other kind.
 */
static uint16_t
transmit_or_loop_back(struct eth_link *eth, struct rte_mbuf **frames, uint16_t count)
{
	uint16_t run = 0;

	if (is_for_us(eth, frames[0])) {
		yield_lock(&eth->rx_lock);
		while (run < count && is_for_us(eth, frames[run]) && eth_demux(eth, frames[run]))
			run++;
		yield_unlock(&eth->rx_lock);
		return run;
	}
	while (run < count && !is_for_us(eth, frames[run]))
		run++;
	return transmit(eth, frames, run);
}

/* Send what remains of a batch whose first @p done frames have been accepted. */
static __rte_noinline void
flush_rest(struct eth_link *eth, struct shca_shard *shard, uint16_t done)
{
	struct eth_shard *own = &eth->shards[shard->index];
	/* If the wire has just refused the whole batch, do not offer it again at once. */
	uint16_t run = own->loops_back || done > 0;

	for (; done < own->batched && run > 0; done += run)
		run = transmit_or_loop_back(eth, own->batch + done, own->batched - done);
	if (done > 0 || own->batched == 0) {
		own->full_since = 0;
	} else if (own->full_since == 0) {
		own->full_since = rte_rdtsc();
	} else if (shard->now > own->full_since + shca_us_to_ticks(shard->hca, STALL_US)) {
		done = own->batched;
		rte_pktmbuf_free_bulk(own->batch, done);
		shard->stats[SHCA_TX_STALLED] += done;
	}
	own->batched -= done;
	memmove(own->batch, own->batch + done, own->batched * sizeof(struct rte_mbuf *));
	__atomic_store_n(&shard->unsent, own->batched > 0, __ATOMIC_RELAXED);
	own->loops_back &= own->batched > 0;
	if (own->batched > 0)
		eth_wake_for_own(eth, shard);
}

void
eth_flush(struct shca_link *link, struct shca_shard *shard)
{
	struct eth_link *eth = (struct eth_link *)link;
	struct eth_shard *own = &eth->shards[shard->index];
	uint16_t done;

	if (ack_hold_skips_flush(&own->hold)) {
		/* The service thread must send the ACK if the application makes no further call. */
		eth_wake_for_own(eth, shard);
		return;
	}
	done = likely(!own->loops_back) ? transmit(eth, own->batch, own->batched) : 0;
	if (unlikely(done < own->batched)) {
		flush_rest(eth, shard, done);
		return;
	}
	own->batched = 0;
	own->full_since = 0;
	__atomic_store_n(&shard->unsent, false, __ATOMIC_RELAXED);
}

/** Make room in the batch, and get an mbuf, for one more frame. Return false if either fails. */
static __rte_noinline bool
make_room(struct eth_link *eth, struct shca_shard *shard)
{
	struct eth_shard *own = &eth->shards[shard->index];

	if (own->batched == SHCA_WIRE_BURST)
		eth_flush(&eth->link, shard);
	if (own->spare_count == 0 &&
	    rte_pktmbuf_alloc_bulk(eth->wire->pool, own->spares, ETH_SPARES) == 0)
		own->spare_count = ETH_SPARES;
	return own->batched < SHCA_WIRE_BURST && own->spare_count > 0;
}

static inline bool
has_room(struct eth_link *eth, struct shca_shard *shard, const struct eth_shard *own)
{
	return likely(own->batched < SHCA_WIRE_BURST && own->spare_count > 0) ||
	       make_room(eth, shard);
}

static inline uint8_t *
next_frame(const struct eth_shard *own)
{
	return rte_pktmbuf_mtod(own->spares[own->spare_count - 1], uint8_t *);
}

static inline void
queue_frame(struct eth_link *eth, struct shca_shard *shard, struct eth_shard *own,
	    const uint8_t *dst_mac, uint32_t size)
{
	struct rte_mbuf *frame = own->spares[--own->spare_count];

	frame->pkt_len = frame->data_len = size;
	own->batch[own->batched++] = frame;
	__atomic_store_n(&shard->unsent, true, __ATOMIC_RELAXED);
	if (unlikely(is_our_mac(eth, dst_mac)))
		own->loops_back = true;
	else if (unlikely(eth->link.capture != NULL))
		shca_capture_frame(eth->link.capture, rte_pktmbuf_mtod(frame, uint8_t *), size);
}

uint8_t *
eth_reserve(struct shca_route *handle, uint32_t header_size, uint32_t payload_size)
{
	const struct eth_route *route = (const struct eth_route *)handle;
	struct eth_shard *own = route->own;

	own->header_size = header_size;
	own->payload_size = payload_size;
	if (!has_room(route->eth, route->shard, own))
		return NULL;
	/*
	 * If the packet may exceed the link's MTU, return a scratch buffer for the payload.
	 * eth_commit() then drops the packet. This happens when a driver sets too large a path MTU.
	 */
	return likely(payload_size + ROCE_MAX_OVERHEAD <= route->eth->link.mtu)
		       ? next_frame(own) + route->outer_size + header_size
		       : route->shard->scratch_payload;
}

/** Return whether a packet is a positive ACK, and is the first packet of an application's poll. */
static inline bool
is_lone_ack(const struct eth_route *route, const struct roce_headers *headers)
{
	return headers->bth.opcode == ROCE_RC_ACKNOWLEDGE && route->own->batched == 0 &&
	       (headers->aeth.syndrome_msn & RTE_BE32((uint32_t)ROCE_AETH_KIND_MASK << 24)) == 0 &&
	       eth_in_poll(route->shard);
}

void
eth_commit(struct shca_route *handle, const struct roce_headers *headers)
{
	struct eth_route *route = (struct eth_route *)handle;
	struct shca_prefix *prefix =
		headers->bth.opcode == ROCE_RC_ACKNOWLEDGE ? &route->ack : &route->other;
	struct eth_shard *own = route->own;

	if (unlikely((uint32_t)own->payload_size + ROCE_MAX_OVERHEAD > route->eth->link.mtu)) {
		route->shard->stats[SHCA_PORT_DROPS]++;
		return;
	}
	if (is_lone_ack(route, headers) && !route->shard->has_short_timeout)
		ack_hold_begin(&own->hold, route->shard->now);
	else
		ack_hold_follow(&own->hold);
	queue_frame(route->eth, route->shard, own, route->path.dst_mac,
		    shca_frame_build_from(prefix, next_frame(own), &route->path, headers,
					  own->header_size, own->payload_size));
}

bool
eth_send_frame(struct shca_link *link, struct shca_shard *shard, const uint8_t *bytes,
	       uint32_t size)
{
	struct eth_link *eth = (struct eth_link *)link;
	struct eth_shard *own = &eth->shards[shard->index];

	if (!has_room(eth, shard, own))
		return false;
	if (size > link->mtu + ROCE_ETHERNET_OVERHEAD - RTE_ETHER_CRC_LEN) {
		shard->stats[SHCA_PORT_DROPS]++;
		return true;
	}
	ack_hold_follow(&own->hold);
	eth_expect_answer(eth, shard);
	memcpy(next_frame(own), bytes, size);
	queue_frame(eth, shard, own, next_frame(own), size);
	return true;
}
