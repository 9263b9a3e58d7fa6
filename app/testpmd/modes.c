/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What each forwarding mode does with a stream, a burst at a time. */

#include <rte_ip.h>
#include <rte_udp.h>

#include "forward.h"

#define DISCARD_PORT 9

static inline void
add(uint64_t *counts, enum count which, uint64_t amount)
{
	__atomic_store_n(&counts[which], counts[which] + amount, __ATOMIC_RELAXED);
}

static uint64_t
bytes_of(struct rte_mbuf *const *packets, uint16_t count)
{
	uint64_t bytes = 0;

	for (uint16_t i = 0; i < count; i++)
		bytes += packets[i]->pkt_len;
	return bytes;
}

static uint16_t
receive(const struct stream *stream, struct rte_mbuf **packets)
{
	struct port *port = stream->rx_port;
	struct queue *queue = &port->queues[stream->queue];
	uint16_t count = port->kind == PORT_RDMA
				 ? rdmadev_pkt_rx_burst(queue->far.pkt ?: queue->near.pkt, packets,
							(uint16_t)settings.burst)
				 : rte_eth_rx_burst(port->eth_id, stream->queue, packets,
						    (uint16_t)settings.burst);

	if (count > 0) {
		add(queue->rx_counts, RX_PACKETS, count);
		add(queue->rx_counts, RX_BYTES, bytes_of(packets, count));
	}
	return count;
}

/* What finds no room waits, and holds up its source: a connected QP then loses nothing. */
static void
send_waiting(struct stream *stream)
{
	struct port *port = stream->tx_port;
	struct queue *queue = &port->queues[stream->queue];
	struct rte_mbuf **packets = stream->packets + stream->sent;
	uint16_t count = stream->waiting - stream->sent;
	uint64_t bytes = bytes_of(packets, count);
	uint16_t taken = port->kind == PORT_RDMA
				 ? rdmadev_pkt_tx_burst(queue->near.pkt, packets, count)
				 : rte_eth_tx_burst(port->eth_id, stream->queue, packets, count);

	if (taken == 0)
		return;
	add(queue->tx_counts, TX_PACKETS, taken);
	add(queue->tx_counts, TX_BYTES, bytes - bytes_of(packets + taken, count - taken));
	stream->sent += taken;
	if (stream->sent == stream->waiting)
		stream->sent = stream->waiting = 0;
}

static void
drop_waiting(struct stream *stream)
{
	add(stream->tx_port->queues[stream->queue].tx_counts, TX_DROPPED,
	    stream->waiting - stream->sent);
	rte_pktmbuf_free_bulk(stream->packets + stream->sent, stream->waiting - stream->sent);
	stream->sent = stream->waiting = 0;
}

static void
step_io(struct stream *stream)
{
	if (stream->waiting == 0)
		stream->waiting = receive(stream, stream->packets);
	send_waiting(stream);
}

static void
step_echo(struct stream *stream)
{
	uint16_t count =
		stream->waiting == 0 ? (stream->waiting = receive(stream, stream->packets)) : 0;

	for (uint16_t i = 0; stream->rx_port->kind != PORT_RDMA && i < count; i++) {
		struct rte_ether_hdr *header =
			rte_pktmbuf_mtod(stream->packets[i], struct rte_ether_hdr *);

		header->dst_addr = header->src_addr;
		header->src_addr = stream->rx_port->mac;
	}
	send_waiting(stream);
}

static void
step_rxonly(struct stream *stream)
{
	struct rte_mbuf *packets[MAX_BURST];
	uint16_t count = receive(stream, packets);

	rte_pktmbuf_free_bulk(packets, count);
}

uint32_t
txpkts_length(void)
{
	uint32_t length = 0;

	for (size_t i = 0; i < MAX_SEGMENTS; i++)
		length += settings.segments[i];
	return length;
}

struct headers {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
};

/* dpdk-testpmd's: UDP to the discard port, between RFC 2544's addresses. */
static struct headers
headers_for(const struct port *port)
{
	uint16_t length = (uint16_t)(RTE_MAX(txpkts_length(), (uint32_t)sizeof(struct headers)) -
				     RTE_ETHER_HDR_LEN);
	struct headers h = {
		{port->peer_mac, port->mac, RTE_BE16(RTE_ETHER_TYPE_IPV4)},
		{.version_ihl = RTE_IPV4_VHL_DEF,
		 .total_length = rte_cpu_to_be_16(length),
		 .time_to_live = 64,
		 .next_proto_id = IPPROTO_UDP,
		 .src_addr = RTE_BE32(RTE_IPV4(198u, 18, 0, 1)),
		 .dst_addr = RTE_BE32(RTE_IPV4(198u, 18, 0, 2))},
		{RTE_BE16(DISCARD_PORT), RTE_BE16(DISCARD_PORT),
		 rte_cpu_to_be_16(length - sizeof(h.ip)), 0},
	};

	h.ip.hdr_checksum = rte_ipv4_cksum(&h.ip);
	return h;
}

static bool
add_segments(struct rte_mbuf *packet)
{
	for (size_t i = 1; i < MAX_SEGMENTS && settings.segments[i] > 0; i++) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);

		if (segment == NULL)
			return false;
		segment->pkt_len = segment->data_len = (uint16_t)settings.segments[i];
		rte_pktmbuf_chain(packet, segment);
	}
	return true;
}

static void
make_packets(struct stream *stream)
{
	struct headers headers = headers_for(stream->tx_port);
	bool whole = true;

	if (rte_pktmbuf_alloc_bulk(pool, stream->packets, settings.burst) < 0)
		return;
	for (uint32_t i = 0; i < settings.burst; i++) {
		struct rte_mbuf *packet = stream->packets[i];

		memcpy(rte_pktmbuf_mtod(packet, void *), &headers, sizeof(headers));
		packet->pkt_len = packet->data_len = (uint16_t)settings.segments[0];
		whole = whole && add_segments(packet);
	}
	if (whole)
		stream->waiting = (uint16_t)settings.burst;
	else
		rte_pktmbuf_free_bulk(stream->packets, settings.burst);
}

void
stream_send_first(struct stream *stream, double deadline)
{
	make_packets(stream);
	/* On iWARP the peer's first credits may be on their way. */
	do
		send_waiting(stream);
	while (stream->waiting > 0 && seconds_now() < deadline);
	drop_waiting(stream);
}

/* What an RDMA port does not receive holds up its sender, which may be itself. */
static void
step_txonly(struct stream *stream)
{
	if (stream->waiting == 0)
		make_packets(stream);
	if (stream->rx_port->kind != PORT_ETHERNET)
		step_rxonly(stream);
	send_waiting(stream);
}

/* A completion's id is the number of requests that it stands for. */
static void
reap_load(struct queue *queue)
{
	struct rdmadev_completion done[MAX_BURST];
	uint16_t count = rdmadev_poll(queue->near.cq, done, MAX_BURST);
	uint32_t length =
		settings.mode->op == RDMADEV_OP_FETCH_ADD ? sizeof(uint64_t) : txpkts_length();

	for (uint16_t i = 0; i < count; i++) {
		bool fetches = settings.mode->op == RDMADEV_OP_READ;

		queue->load_out -= (uint32_t)done[i].id;
		queue->load_failed |= done[i].status != RDMADEV_STATUS_OK;
		if (done[i].status != RDMADEV_STATUS_OK) {
			add(queue->tx_counts, TX_ERRORS, 1);
			continue;
		}
		add(queue->tx_counts, fetches ? RX_PACKETS : TX_PACKETS, done[i].id);
		add(queue->tx_counts, fetches ? RX_BYTES : TX_BYTES, done[i].id * length);
	}
	/* A software device answers for the far end on the core that polls for it. */
	if (queue->far.cq != NULL)
		rdmadev_poll(queue->far.cq, done, 1);
}

static void
step_load(struct stream *stream)
{
	struct queue *queue = &stream->tx_port->queues[stream->queue];
	uint32_t count = RTE_MIN(settings.burst, settings.txd);
	uint8_t op = settings.mode->op;
	struct rdmadev_sge sge =
		rdmadev_mr_sge(queue->mr, LOAD_AREA,
			       op == RDMADEV_OP_FETCH_ADD ? sizeof(uint64_t) : txpkts_length());
	struct rdmadev_request requests[MAX_BURST];

	reap_load(queue);
	if (queue->load_failed || queue->load_out + count > settings.txd)
		return;
	for (uint32_t i = 0; i < count; i++)
		requests[i] =
			(struct rdmadev_request){.id = i + 1 == count ? count : 0,
						 .sge = &sge,
						 .nb_sge = 1,
						 .op = op,
						 .flags = i + 1 == count ? RDMADEV_F_SIGNAL : 0,
						 .remote = queue->near.remote,
						 .operand = 1};
	if (rdmadev_post_burst(queue->near.qp, requests, (uint16_t)count) == (int)count) {
		queue->load_out += count;
	} else {
		queue->load_failed = true;
		add(queue->tx_counts, TX_ERRORS, 1);
	}
	rdmadev_submit(queue->near.qp);
}

bool
stream_finish(struct stream *stream)
{
	struct queue *queue = &stream->tx_port->queues[stream->queue];

	if (settings.mode->one_sided) {
		reap_load(queue);
		return queue->load_out > 0;
	}
	drop_waiting(stream);
	return false;
}

const struct mode modes[] = {
	{"io", step_io, .pairs_ports = true, .receives = true, .sends = true},
	{"echo", step_echo, .receives = true, .sends = true},
	{"txonly", step_txonly, .sends = true},
	{"rxonly", step_rxonly, .receives = true},
	{"write", step_load, .sends = true, .one_sided = true, .op = RDMADEV_OP_WRITE},
	{"read", step_load, .sends = true, .one_sided = true, .op = RDMADEV_OP_READ},
	{"atomic", step_load, .sends = true, .one_sided = true, .op = RDMADEV_OP_FETCH_ADD},
	{0},
};
