/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file receives frames on the eth link, and distributes them to the shards. */

#include <netinet/in.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_pause.h>
#include <rte_ring.h>
#include <rte_udp.h>

#include "softhca/link/capture.h"
#include "softhca/link/frame.h"
#include "softhca/hca.h"
#include "eth.h"

/* This many bytes at the start of a RoCE frame always include the destination QP number. */
#define HEADERS 128u
/* Longer frames are cut to this size, which leaves room to reinsert a stripped VLAN tag. */
#define LONGEST (SHCA_MAX_FRAME - RTE_VLAN_HLEN)
/* Offset from the UDP header of the destination QP number's low byte, which selects the shard. */
#define QPN_LOW_BYTE (sizeof(struct rte_udp_hdr) + offsetof(struct roce_bth, ack_psn) - 1)
/* During a ping-pong, a poll that finds no frame reads the wire up to this many more times. */
#define REREADS 8

/** A contiguous view of the first bytes of a frame, whose mbuf may have several segments. */
struct peek {
	const uint8_t *bytes;
	uint32_t size;
	struct shca_view view;
	uint8_t copy[HEADERS] __rte_aligned(2);
};

static bool
peek_at(const struct rte_mbuf *frame, struct peek *peek)
{
	peek->size = RTE_MIN(frame->pkt_len, HEADERS);
	peek->bytes = rte_pktmbuf_read(frame, 0, peek->size, peek->copy);
	return peek->bytes != NULL && shca_frame_view(peek->bytes, peek->size, &peek->view);
}

/*
 * Return the index of the shard that owns a RoCE frame's destination QP, or 0 for any other frame.
 * This function only reads the bytes where a valid frame has its UDP port and QP number. A wrong
 * guess is harmless, because every shard validates its frames and can handle one that is not RoCE.
 */
static __rte_always_inline uint32_t
shard_of_bytes(const uint8_t *bytes, uint32_t size)
{
	const rte_be16_t *type = (const rte_be16_t *)bytes + RTE_ETHER_ADDR_LEN;
	const struct rte_udp_hdr *udp;

	if (unlikely(size < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN))
		return 0;
	if (*type == RTE_BE16(RTE_ETHER_TYPE_VLAN))
		type += RTE_VLAN_HLEN / sizeof(*type);
	udp = RTE_PTR_ADD(type + 1, *type == RTE_BE16(RTE_ETHER_TYPE_IPV6)
					    ? sizeof(struct rte_ipv6_hdr)
					    : sizeof(struct rte_ipv4_hdr));
	if (unlikely(RTE_PTR_DIFF(udp, bytes) + QPN_LOW_BYTE >= size ||
		     udp->dst_port != RTE_BE16(ROCE_UDP_PORT)))
		return 0;
	return shca_shard_of_qpn(((const uint8_t *)udp)[QPN_LOW_BYTE]);
}

static __rte_noinline uint32_t
shard_of_chain(const struct rte_mbuf *frame)
{
	struct peek peek;

	return peek_at(frame, &peek) ? shard_of_bytes(peek.bytes, peek.size) : 0;
}

static inline uint32_t
shard_of(const struct rte_mbuf *frame)
{
	if (unlikely(frame->nb_segs != 1))
		return shard_of_chain(frame);
	return shard_of_bytes(rte_pktmbuf_mtod(frame, const uint8_t *), frame->data_len);
}

bool
eth_demux(struct eth_link *eth, struct rte_mbuf *frame)
{
	const uint32_t index = shard_of(frame);

	if (rte_ring_sp_enqueue(eth->shards[index].inbox, frame) != 0)
		return false;
	eth_wake(eth, index);
	return true;
}

static __rte_noinline void
demux_or_drop(struct eth_link *eth, struct rte_mbuf *frame)
{
	if (frame != NULL && eth_demux(eth, frame))
		return;
	rte_pktmbuf_free(frame);
	shca_link_count(&eth->link, SHCA_RX_MISSED, 1);
}

/** Return whether an application thread has polled @p other recently, by the clock of @p shard. */
static bool
has_poller(const struct shca_shard *shard, const struct shca_shard *other)
{
	return shca_is_recent(shard, __atomic_load_n(&other->polled_at, __ATOMIC_RELAXED));
}

bool
eth_wire_is_polled(const struct eth_link *eth, const struct shca_shard *shard)
{
	const struct shca_shard *poller = __atomic_load_n(&eth->poller, __ATOMIC_RELAXED);

	return poller != NULL && has_poller(shard, poller);
}

/**
 * Return the frame as contiguous bytes, using @p copy if necessary. If the port stripped a VLAN
 * tag, reinsert the tag.
 */
static const uint8_t *
whole_frame(const struct rte_mbuf *frame, uint8_t copy[SHCA_MAX_FRAME], uint32_t *size)
{
	const size_t addresses = 2 * (size_t)RTE_ETHER_ADDR_LEN;
	const rte_be16_t tag[] = {RTE_BE16(RTE_ETHER_TYPE_VLAN), rte_cpu_to_be_16(frame->vlan_tci)};
	const uint8_t *bytes;

	*size = RTE_MIN(frame->pkt_len, LONGEST);
	bytes = rte_pktmbuf_read(frame, 0, *size, copy + sizeof(tag));
	if (likely((frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) == 0) || bytes == NULL ||
	    *size < addresses)
		return bytes;
	memmove(copy, bytes, addresses);
	memmove(copy + addresses + sizeof(tag), bytes + addresses, *size - addresses);
	memcpy(copy + addresses, tag, sizeof(tag));
	*size += sizeof(tag);
	return copy;
}

static __rte_noinline void
arrive_slow(struct eth_link *eth, struct shca_shard *shard, const struct rte_mbuf *mbuf)
{
	uint8_t copy[SHCA_MAX_FRAME] __rte_aligned(2);
	uint32_t size;
	const uint8_t *frame = whole_frame(mbuf, copy, &size);

	if (eth->link.capture != NULL && frame != NULL)
		shca_capture_frame(eth->link.capture, frame, size);
	shca_frame_arrive_and_keep(shard, &eth->shards[shard->index].received, frame,
				   frame != NULL ? size : 0);
}

/* Refill the spares with the last burst's unshared, single-segment mbufs, and free the rest. */
static __rte_noinline void
recycle(const struct eth_link *eth, struct eth_shard *own)
{
	while (own->used_count > 0 && own->spare_count < ETH_SPARES) {
		struct rte_mbuf *frame = own->used[own->used_count - 1];

		if (frame->pool != eth->wire->pool || frame->nb_segs != 1 ||
		    !RTE_MBUF_DIRECT(frame) || rte_mbuf_refcnt_read(frame) != 1)
			break;
		rte_pktmbuf_reset(frame);
		own->spares[own->spare_count++] = frame;
		own->used_count--;
	}
	if (own->used_count > 0)
		rte_pktmbuf_free_bulk(own->used, own->used_count);
	own->used_count = 0;
}

static __rte_noinline void
arrive(struct eth_link *eth, struct shca_shard *shard, uint32_t count)
{
	struct eth_shard *own = &eth->shards[shard->index];

	for (uint32_t i = 0; i < count; i++) {
		const struct rte_mbuf *frame = own->used[i];

		if (unlikely(frame->nb_segs != 1 ||
			     (frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0 ||
			     eth->link.capture != NULL ||
			     !shca_frame_arrive_known(shard, &own->received,
						      rte_pktmbuf_mtod(frame, const uint8_t *),
						      frame->data_len)))
			arrive_slow(eth, shard, frame);
	}
	own->used_count = count;
	/*
	 * A poll has taken frames that would have woken the service thread. Wake the thread anyway,
	 * so that it stops watching the wire, which slows down every frame.
	 */
	if (eth_in_poll(shard))
		eth_wake_for_own(eth, shard);
	/* A shared port's mbufs belong to the application, so free them in this poll. */
	if (eth->shared)
		recycle(eth, own);
}

/**
 * Sort a burst that shard @p index has read from the wire. That shard's own frames stay in
 * @p frames, and the others go to their shards' inboxes. If its own inbox is not empty, its frames
 * go there too, to keep their order. The caller holds rx_lock.
 * @return The number of frames that were left in @p frames.
 */
static inline uint32_t
keep_own(struct eth_link *eth, uint32_t index, struct rte_mbuf **frames, uint32_t count)
{
	const bool in_order = rte_ring_empty(eth->shards[index].inbox);
	uint32_t kept = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (likely(in_order && shard_of(frames[i]) == index))
			frames[kept++] = frames[i];
		else
			demux_or_drop(eth, frames[i]);
	}
	return kept;
}

static __rte_noinline uint32_t
read_inbox(struct eth_shard *own)
{
	return rte_ring_sc_dequeue_burst(own->inbox, (void **)own->used, SHCA_WIRE_BURST, NULL);
}

/*
 * In a ping-pong, the next frame is about to arrive, so read an empty wire a few more times. This
 * finds the frame sooner than the application's next poll would. Without the pause, reads of a
 * memif ring would keep taking its cache line from the peer that is writing to it.
 */
static __rte_noinline uint32_t
await_answer(struct eth_link *eth, const struct shca_shard *shard, struct eth_shard *own)
{
	uint32_t read = 0;

	if (shard->now - shard->last_rx_at > shca_us_to_ticks(shard->hca, ACK_HOLD_PROMPT_US) ||
	    shard->unsent || !TAILQ_EMPTY(&shard->active) || !rte_ring_empty(own->inbox))
		return 0;
	for (int i = 0; i < REREADS && read == 0; i++) {
		rte_pause();
		read = eth->wire->ops->receive(eth->wire, own->used, SHCA_WIRE_BURST);
	}
	return read;
}

uint32_t
eth_receive(struct shca_link *link, struct shca_shard *shard)
{
	struct eth_link *eth = (struct eth_link *)link;
	struct eth_shard *own = &eth->shards[shard->index];
	const bool polling = eth_in_poll(shard) || has_poller(shard, shard);
	uint32_t read = 0, count = 0;

	if (own->used_count > 0)
		recycle(eth, own);
	ack_hold_end(&own->hold, shard->hca, shard->now);
	/*
	 * If no application thread is polling the shard, leave the wire to a thread that has read
	 * it recently. This gives the polling threads priority.
	 */
	if (!eth->shared && (polling || !eth_wire_is_polled(eth, shard)) &&
	    yield_trylock(&eth->rx_lock)) {
		if (polling)
			__atomic_store_n(&eth->poller, shard, __ATOMIC_RELAXED);
		read = eth->wire->ops->receive(eth->wire, own->used, SHCA_WIRE_BURST);
		if (read == 0 && own->hold.streak == ACK_HOLD_STREAK)
			read = await_answer(eth, shard, own);
		if (read > 0)
			count = keep_own(eth, shard->index, own->used, read);
		yield_unlock(&eth->rx_lock);
	}
	if (count == 0 && !rte_ring_empty(own->inbox))
		count = read_inbox(own);
	if (count > 0)
		arrive(eth, shard, count);
	/*
	 * Return the number of frames handled, where 0 means "idle". For a polling application
	 * thread, do not count frames that it only queued for other shards (groups of QPs). The
	 * thread must then appear idle, because an idle thread goes on to process the shards
	 * that nobody polls.
	 */
	return count > 0 || polling ? count : read;
}

enum claim { NOT_OURS, OURS, COMMON };

/*
 * Decide whether a frame on a shared port belongs to the HCA, to the application, or to both. ARP,
 * ICMPv6 and multicast RoCE frames go to both, because the application may have its own IP stack or
 * may have joined the same group.
 */
static enum claim
claim_of(const struct eth_link *eth, const struct rte_mbuf *frame)
{
	uint8_t gid[ROCE_GID_SIZE];
	struct peek peek;

	if (!peek_at(frame, &peek))
		return NOT_OURS;
	if (!peek.view.is_roce)
		return peek.view.ethertype == RTE_ETHER_TYPE_ARP ||
				       peek.view.protocol == IPPROTO_ICMPV6
			       ? COMMON
			       : NOT_OURS;
	shca_frame_destination(peek.bytes, &peek.view, gid);
	if (roce_gid_is_multicast(gid))
		return COMMON;
	return memcmp(gid, eth->link.ip.address, sizeof(gid)) == 0 ? OURS : NOT_OURS;
}

int
softhca_eth_input(struct softhca *hca, struct rte_mbuf **frames, uint16_t count)
{
	struct eth_link *eth = (struct eth_link *)hca->link;
	uint16_t left = 0;

	if (hca->link->ops->receive != eth_receive || !eth->shared)
		return -ENOTSUP;
	yield_lock(&eth->rx_lock);
	for (uint16_t i = 0; i < count; i++) {
		enum claim claim = claim_of(eth, frames[i]);

		if (claim == OURS) {
			demux_or_drop(eth, frames[i]);
			continue;
		}
		if (claim == COMMON)
			demux_or_drop(eth, rte_pktmbuf_copy(frames[i], eth->wire->pool, 0,
							    SHCA_MAX_FRAME));
		frames[left++] = frames[i];
	}
	yield_unlock(&eth->rx_lock);
	return left;
}
