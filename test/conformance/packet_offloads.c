/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Checksum and VLAN requests, judged by sums that use none of DPDK's helpers. */

#include <netinet/in.h>

#include "packet_fixture.h"

#define L2 14
#define OUTER_L4 (L2 + 20)
#define VXLAN (8 + 8) /* The outer UDP header, and VXLAN's own. */
#define PADDING 5 /* Bytes behind the IP packet, which no checksum covers. */

/** A frame as it is handed over, as it must arrive, and the mbuf fields that request that. */
struct frame {
	uint8_t given[ROOM];
	uint8_t wanted[ROOM + 8];
	uint16_t length;
	uint16_t wanted_length;
	struct rte_mbuf fields;
};

static void
put16(uint8_t *at, uint32_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

static uint32_t
sum16(uint32_t sum, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sum += (uint32_t)bytes[i] << (i % 2 == 0 ? 8 : 0);
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

static void
put_crc32c(uint8_t *at, const uint8_t *bytes, size_t length)
{
	uint32_t crc = UINT32_MAX;

	memset(at, 0, sizeof(crc));
	for (size_t bit = 0; bit < 8 * length; bit++)
		crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0x82f63b78 : 0);
	for (int i = 0; i < 4; i++)
		at[i] = (uint8_t)(~crc >> 8 * i);
}

/* Over 20 bytes, an IPv4 header has options. Over 40, an IPv6 header has an extension. */
static void
put_ip_header(uint8_t *ip, bool ipv6, size_t size, uint8_t protocol, size_t total)
{
	ip[0] = ipv6 ? 0x60 : (uint8_t)(0x40 | size / 4);
	put16(ip + (ipv6 ? 4 : 2), (uint32_t)(ipv6 ? total - 40 : total));
	ip[ipv6 ? 6 : 9] = ipv6 && size > 40 ? IPPROTO_DSTOPTS : protocol;
}

static void
put_checksums(uint8_t *ip, bool ipv6, size_t size, uint8_t protocol, size_t total)
{
	uint8_t *l4 = ip + size, *field = l4 + (protocol == IPPROTO_TCP ? 16 : 6);
	uint32_t sum =
		sum16(protocol + (uint32_t)(total - size), ip + (ipv6 ? 8 : 12), ipv6 ? 32 : 8);

	if (!ipv6) {
		put16(ip + 10, 0);
		put16(ip + 10, ~sum16(0, ip, size));
	}
	if (protocol == IPPROTO_SCTP) {
		put_crc32c(l4 + 8, l4, total - size);
		return;
	}
	put16(field, 0);
	sum = ~sum16(sum, l4, total - size) & UINT16_MAX;
	put16(field, sum == 0 && protocol == IPPROTO_UDP ? UINT16_MAX : sum);
}

static void
put_tag(struct frame *frame, uint16_t type, uint16_t tci)
{
	memmove(frame->wanted + 16, frame->wanted + 12, frame->wanted_length - 12u);
	put16(frame->wanted + 12, type);
	put16(frame->wanted + 14, tci);
	frame->wanted_length += 4;
}

static void
make_frame(struct frame *frame, uint64_t *seed)
{
	static const uint8_t protocols[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
	static const uint64_t flags[] = {RTE_MBUF_F_TX_TCP_CKSUM, RTE_MBUF_F_TX_UDP_CKSUM,
					 RTE_MBUF_F_TX_SCTP_CKSUM};
	bool ipv6 = random_below(seed, 2), tunnel = random_below(seed, 3) == 0;
	size_t l4 = random_below(seed, RTE_DIM(protocols)), tags = random_below(seed, 3);
	size_t l3_length = (ipv6 ? 40 : 20) + 8 * random_below(seed, 2);
	size_t ip = tunnel ? OUTER_L4 + VXLAN + L2 : L2,
	       total = l3_length + 20 + random_below(seed, 900);
	struct rte_mbuf *fields = &frame->fields;

	*frame = (struct frame){.length = (uint16_t)(ip + total + PADDING)};
	random_fill(*seed, frame->given, frame->length);
	put_ip_header(frame->given + ip, ipv6, l3_length, protocols[l4], total);
	if (tunnel)
		put_ip_header(frame->given + L2, false, 20, IPPROTO_UDP, ip + total - L2);
	memcpy(frame->wanted, frame->given, frame->wanted_length = frame->length);

	put_checksums(frame->wanted + ip, ipv6, l3_length, protocols[l4], total);
	fields->ol_flags = flags[l4] | (ipv6 ? RTE_MBUF_F_TX_IPV6
					     : RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM);
	fields->l2_len = tunnel ? VXLAN + L2 : L2;
	fields->l3_len = l3_length;
	if (tunnel) {
		put_checksums(frame->wanted + L2, false, 20, IPPROTO_UDP, ip + total - L2);
		fields->ol_flags |= RTE_MBUF_F_TX_TUNNEL_VXLAN | RTE_MBUF_F_TX_OUTER_IPV4 |
				    RTE_MBUF_F_TX_OUTER_IP_CKSUM | RTE_MBUF_F_TX_OUTER_UDP_CKSUM;
		fields->outer_l2_len = L2;
		fields->outer_l3_len = 20;
	}
	if (tags > 0) {
		put_tag(frame, 0x8100, fields->vlan_tci = 0x2064);
		fields->ol_flags |= RTE_MBUF_F_TX_VLAN;
	}
	if (tags > 1) {
		put_tag(frame, 0x88a8, fields->vlan_tci_outer = 7);
		fields->ol_flags |= RTE_MBUF_F_TX_QINQ;
	}
}

static struct rte_mbuf *
segment_of(const uint8_t *bytes, uint16_t length, uint16_t headroom)
{
	struct rte_mbuf *segment = rte_pktmbuf_alloc(tx_pool);

	segment->data_off = headroom;
	memcpy(rte_pktmbuf_append(segment, length), bytes, length);
	return segment;
}

/** @param first How many bytes the first segment has. A second one has the others. */
static struct rte_mbuf *
mbuf_of(const struct frame *frame, uint16_t first, uint16_t headroom)
{
	struct rte_mbuf *packet = segment_of(frame->given, first, headroom);

	if (first < frame->length)
		assert_ok(rte_pktmbuf_chain(
			packet, segment_of(frame->given + first, frame->length - first, 1)));
	packet->ol_flags = frame->fields.ol_flags;
	packet->tx_offload = frame->fields.tx_offload;
	packet->vlan_tci = frame->fields.vlan_tci;
	packet->vlan_tci_outer = frame->fields.vlan_tci_outer;
	return packet;
}

static void
expect_offloaded(struct rte_mbuf *packet, const struct frame *frame)
{
	send_all(&packet, 1);
	expect_bytes(next_packet(), frame->wanted, frame->wanted_length);
}

static void
requests_are_carried_out_in_place(void **state)
{
	struct frame frame;
	uint64_t seed = 1;

	start_queues(*state);
	for (int i = 0; i < 50; i++) {
		make_frame(&frame, &seed);
		expect_offloaded(mbuf_of(&frame, frame.length - (i % 2) * (PADDING + 1), 8 + 2 * i),
				 &frame);
	}
	assert_int_equal(packet_counter(sender, "tx_copied"), 0);
}

static void
split_headers_and_no_headroom(void **state)
{
	struct frame frame;
	uint64_t seed = 2;

	start_queues(*state);
	for (uint16_t i = 0; i < 60; i++) {
		make_frame(&frame, &seed);
		expect_offloaded(mbuf_of(&frame, i, i % 9), &frame);
	}
}

static void
shared_packets_stay_as_they_were(void **state)
{
	struct frame frame;
	uint64_t seed = 3;

	start_queues(*state);
	for (int i = 0; i < 10; i++) {
		struct rte_mbuf *packet;

		make_frame(&frame, &seed);
		packet = mbuf_of(&frame, frame.length, RTE_PKTMBUF_HEADROOM);
		expect_offloaded(rte_pktmbuf_clone(packet, tx_pool), &frame);
		rte_pktmbuf_refcnt_update(packet, 1);
		expect_offloaded(packet, &frame);
		expect_bytes(packet, frame.given, frame.length);
	}
}

static void
impossible_requests_are_counted(void **state)
{
	struct rte_mbuf *packet;

	start_queues(*state);
	packet = packet_of(1, 60);
	packet->ol_flags = RTE_MBUF_F_TX_IP_CKSUM;
	expect_counted(packet, "tx_bad_offloads", true);

	packet = packet_of(2, 60);
	put_ip_header(rte_pktmbuf_mtod_offset(packet, uint8_t *, L2), false, 20, IPPROTO_UDP,
		      60 - L2 + 1);
	packet->ol_flags = RTE_MBUF_F_TX_UDP_CKSUM;
	packet->l2_len = L2;
	packet->l3_len = 20;
	expect_counted(packet, "tx_bad_offloads", true);

	packet = packet_of(3, 11);
	packet->ol_flags = RTE_MBUF_F_TX_VLAN;
	expect_counted(packet, "tx_bad_offloads", true);

	/* The tag counts towards the length. */
	packet = packet_of(4, ROOM - 3);
	packet->ol_flags = RTE_MBUF_F_TX_VLAN;
	expect_too_long(packet);
}

SUITE(packet_offloads, PACKET_TEST(requests_are_carried_out_in_place),
      PACKET_TEST(split_headers_and_no_headroom), PACKET_TEST(shared_packets_stay_as_they_were),
      PACKET_TEST(impossible_requests_are_counted));
