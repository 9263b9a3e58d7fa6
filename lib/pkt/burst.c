/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The fast path of a packet queue. */

#include <errno.h>

#include "queue.h"

static bool
has_failed(const struct rdmadev_pkt *pkt)
{
	return unlikely(__atomic_load_n(&pkt->failed, __ATOMIC_RELAXED));
}

static void
reap_sends(struct rdmadev_pkt *pkt)
{
	struct rdmadev_completion done[PKT_BURST];
	uint16_t count = rdmadev_poll(pkt->out.cq, done, PKT_BURST);

	if (count == 0)
		return;
	for (uint16_t i = 0; unlikely(pkt->credit != NULL) && i < count; i++)
		if (done[i].op == RDMADEV_OP_READ)
			pkt_credit_answered(pkt->credit);
	/* All that follows a failure fails too. */
	for (uint16_t i = count; unlikely(i > 0 && done[i - 1].status != RDMADEV_STATUS_OK); i--) {
		pkt->out.counters[PKT_TX_ERRORS] += done[i - 1].op != RDMADEV_OP_READ;
		__atomic_store_n(&pkt->failed, true, __ATOMIC_RELEASE);
	}
	pkt_tx_retire(&pkt->out.tx, (uint32_t)done[count - 1].id);
}

/** Post the first requests, whose packets are in the ring. Only the last gives a completion. */
static uint32_t
post(struct rdmadev_pkt *pkt, struct rdmadev_request *requests, uint32_t count, uint64_t bytes)
{
	struct pkt_sender *out = &pkt->out;
	int posted;

	requests[count - 1].flags = RDMADEV_F_SIGNAL;
	posted = rdmadev_post_burst(pkt->qp, requests, (uint16_t)count);
	requests[count - 1].flags = 0;
	/* Each has been checked and has room, so only the lack of a peer refuses them, and all. */
	if (unlikely(posted < 0))
		return 0;
	out->tx.head += count;
	out->counters[PKT_TX_PACKETS] += count;
	out->counters[PKT_TX_BYTES] += bytes;
	return count;
}

/** Send the leading packets that are one buffer each, in the region that we used last. */
static uint32_t
send_plain(struct rdmadev_pkt *pkt, struct rte_mbuf **packets, uint32_t max)
{
	struct pkt_sender *out = &pkt->out;
	struct rte_mbuf **ring = &out->tx.ring[out->tx.head & out->tx.mask];
	const uint32_t max_length = (uint32_t)RTE_MIN(RTE_MIN(out->max_length, UINT16_MAX),
						      out->key.size),
		       lkey = out->key.lkey;
	/* The few that start later than this are left to the general way. */
	const uint64_t start = out->key.start, last_offset = out->key.size - max_length,
		       first_id = out->tx.head + 1;
	uint64_t bytes = 0, count;

	max = RTE_MIN(RTE_MIN(max, PKT_BURST), out->tx.mask + 1 - (out->tx.head & out->tx.mask));
	for (count = 0; count < max; count++) {
		struct rte_mbuf *packet = packets[count];
		uint64_t addr = rte_pktmbuf_mtod(packet, uintptr_t);
		uint32_t length = packet->data_len;

		if (unlikely(packet->next != NULL || length > max_length ||
			     addr - start > last_offset))
			break;
		out->sges[count] = (struct rdmadev_sge){addr, length, lkey};
		out->requests[count].id = first_id + count;
		bytes += length;
	}
	memcpy(ring, packets, count * sizeof(struct rte_mbuf *));
	return count > 0 ? post(pkt, out->requests, (uint32_t)count, bytes) : 0;
}

static __rte_noinline uint32_t
send_any(struct rdmadev_pkt *pkt, struct rte_mbuf *packet)
{
	struct pkt_sender *out = &pkt->out;
	struct rdmadev_sge sges[PKT_MAX_SEGMENTS];
	struct rdmadev_request request = {
		.id = out->tx.head + 1, .sge = sges, .ah = out->requests->ah};
	int count = pkt_gather(&out->key, packet, 0, sges, out->max_segments);
	uint64_t length = 0;

	for (int i = 0; i < count; i++)
		length += sges[i].length;
	if (count >= 0 && length <= out->max_length) {
		request.nb_sge = (uint16_t)count;
		out->tx.ring[out->tx.head & out->tx.mask] = packet;
		return post(pkt, &request, 1, length);
	}
	if (count >= 0)
		out->counters[PKT_TX_TOO_LONG]++;
	else
		out->counters[count == -E2BIG ? PKT_TX_SEGMENTS : PKT_TX_UNREGISTERED]++;
	rte_pktmbuf_free(packet);
	return 1;
}

static __rte_noinline bool
has_met(struct rdmadev_pkt *pkt)
{
	int ret = pkt_credit_meet(pkt->credit);

	if (ret < 0)
		__atomic_store_n(&pkt->failed, true, __ATOMIC_RELEASE);
	return ret != 0;
}

static __rte_noinline uint16_t
within_credit(struct rdmadev_pkt *pkt, uint16_t count)
{
	if (!has_met(pkt))
		return 0;
	if (pkt->out.tx.head != pkt->out.tx.tail || pkt->credit->is_asking)
		reap_sends(pkt);
	return has_failed(pkt) ? 0 : pkt_credit_take(pkt->credit, pkt->out.tx.head, count);
}

uint16_t
rdmadev_pkt_tx_burst(struct rdmadev_pkt *pkt, struct rte_mbuf **packets, uint16_t count)
{
	struct pkt_sender *out = &pkt->out;
	uint32_t taken = 0, run = 1;

	if (unlikely(pkt->credit != NULL))
		count = within_credit(pkt, count);
	else if (out->tx.head != out->tx.tail)
		reap_sends(pkt);
	count = (uint16_t)RTE_MIN((uint32_t)count, pkt_tx_room(&out->tx));
	if (count == 0 || has_failed(pkt))
		return 0;
	pkt_key_refresh(&out->key);
	for (; taken < count && run > 0; taken += run)
		run = send_plain(pkt, packets + taken, count - taken)
			      ?: send_any(pkt, packets[taken]);
	rdmadev_submit(pkt->qp);
	return (uint16_t)taken;
}

static __rte_noinline uint32_t
take_any(struct rdmadev_pkt *pkt, const struct rdmadev_completion *done, uint32_t count,
	 struct rte_mbuf **packets)
{
	struct pkt_receiver *in = &pkt->in;
	uint32_t taken = 0;

	for (; count > 0; count--, done++) {
		if (done->status != RDMADEV_STATUS_OK) {
			in->counters[PKT_RX_ERRORS] += done->status != RDMADEV_STATUS_FLUSHED;
			__atomic_store_n(&pkt->failed, true, __ATOMIC_RELEASE);
			pkt_rx_discard(&in->rx, (uint32_t)done->id);
			continue;
		}
		packets[taken] = pkt_rx_take(&in->rx, done);
		if (pkt->datagrams)
			rte_pktmbuf_adj(packets[taken], RDMADEV_GRH_SIZE);
		in->counters[PKT_RX_BYTES] += packets[taken++]->pkt_len;
	}
	return taken;
}

static uint32_t
take_plain(struct pkt_receiver *in, const struct rdmadev_completion *done, uint32_t max,
	   struct rte_mbuf **packets)
{
	uint32_t *vacant = &in->rx.vacant[in->rx.vacancies], count;
	struct rte_mbuf **slots = in->rx.slots;
	uint64_t bytes = 0;

	for (count = 0; count < max && likely(done[count].status == RDMADEV_STATUS_OK); count++) {
		uint64_t slot = done[count].id;
		uint32_t length = done[count].length;

		vacant[count] = (uint32_t)slot;
		packets[count] = pkt_rx_take_one(&slots[slot], RTE_PKTMBUF_HEADROOM, length);
		bytes += length;
	}
	in->rx.vacancies += count;
	in->counters[PKT_RX_BYTES] += bytes;
	return count;
}

uint16_t
rdmadev_pkt_rx_burst(struct rdmadev_pkt *pkt, struct rte_mbuf **packets, uint16_t max)
{
	struct rdmadev_completion done[PKT_BURST];
	struct pkt_receiver *in = &pkt->in;
	uint32_t taken = 0, count = PKT_BURST;

	if (unlikely(pkt->credit != NULL) && !has_met(pkt))
		return 0;
	while (taken < max && count == PKT_BURST) {
		uint32_t plain = 0;

		count = rdmadev_poll(in->cq, done, (uint16_t)RTE_MIN(max - taken, PKT_BURST));
		if (in->rx.segments == 1 && !pkt->datagrams)
			plain = take_plain(in, done, count, packets + taken);
		taken += plain;
		if (plain < count)
			taken += take_any(pkt, done + plain, count - plain, packets + taken);
	}
	in->counters[PKT_RX_PACKETS] += taken;
	if (has_failed(pkt)) {
		/* A slot keeps what a short message did not use. */
		if (in->rx.vacancies == in->rx.depth && in->rx.segments > 1)
			pkt_rx_discard_all(&in->rx);
	} else if (pkt_rx_is_hungry(&in->rx)) {
		if (!pkt_rx_refill(&in->rx))
			in->counters[PKT_RX_NO_MBUF]++;
		if (unlikely(pkt->credit != NULL))
			pkt_credit_grant(pkt->credit, in->rx.posted);
	}
	return (uint16_t)taken;
}
