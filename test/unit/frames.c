/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The eth link and the driver's neighbours, frame by frame. */

#include <netinet/if_ether.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <rte_eal.h>
#include <rte_ip.h>

#include "private.h"
#include "rig.h"
#include "scripted_wire.h"
#include "softhca/link/eth/eth.h"
#include "softhca/transport/qp.h"

#define V4 "ip=192.0.2.1/24"
#define V6 "ip=fd00::1/64"
#define PEER_QPN 0x77
#define PEER_PSN 1000
#define SIZE 21

static const uint8_t text[SIZE] = "twenty letters of it";

static void
connect_with_timeout(struct side *side, bool knows_mac, uint32_t ack_timeout_us)
{
	struct rdmadev_endpoint peer = {.qpn = PEER_QPN, .psn = PEER_PSN, .mtu = 1024};

	side->conf.psn = 0;
	side->conf.ack_timeout_us = ack_timeout_us;
	create_qp(side);
	memcpy(peer.gid, inbound.src_gid, ROCE_GID_SIZE);
	memcpy(peer.mac, inbound.src_mac, knows_mac ? sizeof(peer.mac) : 0);
	assert_ok(rdmadev_qp_connect_endpoint(side->qp, &peer));
}

static void
connect_to_the_test(struct side *side, bool knows_mac)
{
	connect_with_timeout(side, knows_mac, 100000000);
}

static struct roce_headers
write_headers(const struct side *side, uint32_t psn)
{
	struct rdmadev_remote to = remote(side, 0);

	return (struct roce_headers){
		.bth = {.opcode = ROCE_RC_RDMA_WRITE_ONLY,
			.qpn = rte_cpu_to_be_32(query(side->qp).qpn),
			.ack_psn = rte_cpu_to_be_32(ROCE_BTH_ACK_REQUEST | psn)},
		.reth = {rte_cpu_to_be_64(to.addr), rte_cpu_to_be_32(to.rkey), RTE_BE32(SIZE)}};
}

static struct frame
good_write(const struct side *side)
{
	return roce_frame(&inbound, write_headers(side, PEER_PSN), text, SIZE);
}

static void
expect_only_a_good_write_lands(struct side *side)
{
	struct frame frame = good_write(side);

	assert_true(all_bytes_are(side->buffer, BUFFER_SIZE, UNTOUCHED));
	assert_false(feed(&frame));
	UNTIL(memcmp(side->buffer, text, SIZE) == 0)
		collect(side);
	assert_int_equal(query(side->qp).state, RDMADEV_QP_STATE_READY);
}

static void
linuxs_frames_are_understood(void **state __rte_unused)
{
	static const char *const files[] = {"rxe-rping.pcap", "rxe-reject.pcap",
					    "rxe-ud_pingpong.pcap", "rxe-cm-fetch_add.pcap"};

	for (size_t i = 0; i < RTE_DIM(files); i++) {
		unsigned int packets = 0;
		struct frame frame;
		struct shca_view view;

		for (unsigned int n = 0; (frame = captured(files[i], n)).size > 0; n++)
			if (shca_frame_view(frame.bytes, frame.size, &view) && view.is_roce)
				packets += packet_of(&frame).header_size > 0;
		assert_true(packets >= 2);
	}
}

/* Compute a frame's ICRC one bit at a time, straight from InfiniBand annex A17.3.3. */
static uint32_t
bitwise_icrc(const struct frame *frame, const struct shca_view *view)
{
	const bool ipv4 = view->ethertype == RTE_ETHER_TYPE_IPV4;
	const int udp = view->l4_at - view->ip_at;
	uint32_t crc = UINT32_MAX;

	for (int at = -8; at < view->ip_size - 4; at++) {
		uint8_t byte = frame->bytes[view->ip_at + at];

		if (at < 0 || at == udp + 6 || at == udp + 7 || at == udp + 12 || at == 1 ||
		    (ipv4 ? at == 8 || at == 10 || at == 11 : at == 2 || at == 3 || at == 7))
			byte = UINT8_MAX;
		crc ^= !ipv4 && at == 0 ? byte | 0x0f : byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

/* Each of the size, the opcode, the flags and the QP number changes while the others stay. */
static void
a_kept_prefix_never_changes_a_frame(void **state __rte_unused)
{
	for (int kind = 0; kind < 4; kind++) {
		struct shca_path path = {.src_gid = {0xfd, 1},
					 .dst_gid = {0xfd, 2},
					 .tagged = kind & 1,
					 .tci = 5,
					 .traffic_class = 0x6a,
					 .hop_limit = 9};
		struct shca_prefix prefix = {0};

		if (kind >= 2) {
			roce_gid_of_ipv4((uint8_t[]){192, 0, 2, 1}, path.src_gid);
			roce_gid_of_ipv4((uint8_t[]){192, 0, 2, 2}, path.dst_gid);
		}
		for (uint32_t i = 0; i < 2000; i++) {
			const uint8_t opcode = i / 7 % (ROCE_RC_FETCH_ADD + 1);
			const uint32_t header_size = shca_opcodes[opcode].header_size,
				       size = i / 11 % 90;
			struct roce_headers headers = {
				.bth = {opcode, (-size & 3) << ROCE_BTH_PAD_SHIFT, 0, i / 5, i},
				.atomic = {i, ~i, i, ~i}};
			struct frame fresh = {0}, kept;
			struct shca_view view;
			rte_le32_t icrc;

			memset(fresh.bytes, (int)i, 256);
			kept = fresh;
			fresh.size =
				shca_frame_build(fresh.bytes, &path, &headers, header_size, size);
			assert_int_equal(shca_frame_build_from(&prefix, kept.bytes, &path, &headers,
							       header_size, size),
					 fresh.size);
			assert_memory_equal(kept.bytes, fresh.bytes, fresh.size);
			assert_true(shca_frame_view(fresh.bytes, fresh.size, &view));
			assert_memory_equal(fresh.bytes + view.l4_at + 8, &headers, header_size);
			memcpy(&icrc, fresh.bytes + view.ip_at + view.ip_size - 4, sizeof(icrc));
			assert_int_equal(rte_le_to_cpu_32(icrc), bitwise_icrc(&fresh, &view));
			assert_int_equal(packet_of(&fresh).payload_size, size);
		}
	}
}

static void
expect_dropped(const struct side *side, struct frame frame, const char *counter)
{
	uint64_t before = device_counter(side->dev, counter);

	feed(&frame);
	await_counter(counter, before + 1);
}

static void
each_drop_has_its_reason(void **state)
{
	struct side *side = plug_in(state, V4);
	struct roce_headers headers;
	struct shca_path path = inbound;
	struct frame frame;

	connect_to_the_test(side, true);
	frame = good_write(side);
	frame.size -= 5;
	expect_dropped(side, frame, "rx_drop_truncated");
	frame = good_write(side);
	frame.bytes[frame.size - 8] ^= 1;
	expect_dropped(side, frame, "rx_drop_bad_icrc");
	frame = good_write(side);
	frame.bytes[RTE_ETHER_HDR_LEN + offsetof(struct rte_ipv4_hdr, hdr_checksum)] ^= 1;
	expect_dropped(side, frame, "rx_drop_malformed");

	headers = write_headers(side, PEER_PSN);
	path.dst_mac[5]++;
	expect_dropped(side, roce_frame(&path, headers, text, SIZE), "rx_drop_misaddressed");
	path = inbound;
	path.src_gid[15]++;
	expect_dropped(side, roce_frame(&path, headers, text, SIZE), "rx_drop_misaddressed");
	path = inbound;
	path.tagged = true;
	path.tci = 5;
	expect_dropped(side, roce_frame(&path, headers, text, SIZE), "rx_drop_misaddressed");

	headers.bth.pkey = RTE_BE16(0x8001);
	expect_dropped(side, roce_frame(&inbound, headers, text, SIZE), "rx_drop_malformed");
	headers = write_headers(side, PEER_PSN);
	headers.bth.opcode = 0x1f;
	expect_dropped(side, roce_frame(&inbound, headers, text, SIZE), "rx_drop_malformed");
	headers = write_headers(side, PEER_PSN);
	headers.bth.qpn = RTE_BE32(0x123456);
	expect_dropped(side, roce_frame(&inbound, headers, text, SIZE), "rx_drop_no_qp");
	expect_dropped(side, roce_frame(&inbound, write_headers(side, PEER_PSN + 1), text, SIZE),
		       "rx_out_of_sequence");
	expect_dropped(side, roce_frame(&inbound, write_headers(side, PEER_PSN - 1), text, SIZE),
		       "rx_duplicates");
	expect_only_a_good_write_lands(side);
}

/* Routers may change some bits, and the ICRC leaves those out. Offsets are from the IP header. */
static bool
may_change(uint32_t at, bool ipv4)
{
	uint32_t udp = ipv4 ? 20 : 40;

	return (!ipv4 && (at < 4 || at == 7)) || at == udp + 6 || at == udp + 7 || at == udp + 12;
}

/* Feed a frame while the receiver remembers the prefix of @p earlier, and then feed it again. */
static void
feed_after(const struct frame *earlier, const struct frame *frame)
{
	const struct eth_link *eth = (const struct eth_link *)hca_a->link;

	/* On a busy machine, the service thread may hold a shard's lock while its inbox fills. */
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		UNTIL(rte_ring_free_count(eth->shards[i].inbox) >= 3)
			sched_yield();
	feed(earlier);
	feed(frame);
	feed(frame);
}

static void
damage_never_reaches_memory(void **state, const char *keys)
{
	struct frame good, early;
	struct side *side;

	hca_a = NULL;
	side = plug_in(state, keys);
	connect_to_the_test(side, true);
	good = good_write(side);
	/* This frame has the good frame's prefix. After one NAK, the QP ignores it silently. */
	early = roce_frame(&inbound, write_headers(side, PEER_PSN + 1), text, SIZE);
	feed(&early);
	next_frame();
	for (uint32_t at = 0; at < good.size; at++) {
		struct frame frame = good;

		frame.size = at;
		feed_after(&early, &frame);
		if (at >= RTE_ETHER_HDR_LEN
			    ? may_change(at - RTE_ETHER_HDR_LEN, roce_gid_is_ipv4(inbound.src_gid))
			    : at < 2 * ETH_ALEN)
			continue;
		for (int bit = 0; bit < 8; bit++) {
			frame = good;
			frame.bytes[at] ^= 1 << bit;
			feed_after(&early, &frame);
		}
	}
	expect_silence();
	assert_int_equal(device_counter(side->dev, "rx_drop_missed"), 0);
	expect_only_a_good_write_lands(side);
}

static void
damage_to_ipv4_never_reaches_memory(void **state)
{
	damage_never_reaches_memory(state, V4);
}

static void
damage_to_ipv6_never_reaches_memory(void **state)
{
	damage_never_reaches_memory(state, V6);
}

static void
the_application_keeps_what_is_not_ours(void **state)
{
	struct side *side = plug_in(state, V4);
	struct shca_path path = inbound;
	struct frame frame;

	connect_to_the_test(side, true);
	path.dst_gid[15] = 9;
	frame = roce_frame(&path, write_headers(side, PEER_PSN), text, SIZE);
	assert_true(feed(&frame));
	frame = good_write(side);
	frame.bytes[RTE_ETHER_HDR_LEN + 20 + 3] ^= 1; /* another UDP port */
	assert_true(feed(&frame));
	frame = arp_frame(ARPOP_REQUEST, inbound.src_gid, path.dst_gid);
	assert_true(feed(&frame));
	expect_silence();
	expect_only_a_good_write_lands(side);
}

static void
arp_is_answered_and_checked(void **state)
{
	struct side *side = plug_in(state, V4);
	struct frame frame = arp_frame(ARPOP_REQUEST, inbound.src_gid, inbound.dst_gid), answer;
	const struct ether_arp *arp = (const struct ether_arp *)(answer.bytes + RTE_ETHER_HDR_LEN);

	feed(&frame);
	answer = next_frame();
	assert_memory_equal(answer.bytes, inbound.src_mac, ETH_ALEN);
	assert_int_equal(ntohs(arp->arp_op), ARPOP_REPLY);
	assert_memory_equal(arp->arp_sha, inbound.dst_mac, ETH_ALEN);
	assert_memory_equal(arp->arp_spa, inbound.dst_gid + 12, 4);

	/* The question has taught it the asker's address. */
	connect_to_the_test(side, false);
	assert_ok(rdmadev_send(side->qp, 0, local(side, 0, 1), RDMADEV_F_SUBMIT));
	answer = next_frame();
	assert_memory_equal(packet_of(&answer).path->dst_mac, inbound.src_mac, ETH_ALEN);

	frame.bytes[RTE_ETHER_HDR_LEN + offsetof(struct arphdr, ar_hln)] = 20;
	expect_dropped(side, frame, "neighbour_drop_malformed");
	frame = arp_frame(ARPOP_REQUEST, inbound.src_gid, inbound.dst_gid);
	frame.size = 30;
	expect_dropped(side, frame, "neighbour_drop_malformed");
	expect_dropped(side, arp_frame(ARPOP_REPLY, inbound.dst_gid, inbound.src_gid),
		       "address_conflicts");
	expect_silence();
}

/* A device with an IPv6 address has a rule for ICMPv6, and none for ARP. */
static void
a_frame_that_no_rule_wants_reaches_no_queue(void **state)
{
	struct side *side = plug_in(state, V6);

	expect_dropped(side, arp_frame(ARPOP_REQUEST, inbound.src_gid, inbound.dst_gid),
		       "rx_drop_no_rule");
	expect_silence();
	assert_int_equal(device_counter(side->dev, "neighbour_drop_malformed"), 0);
}

static void
acknowledge(const struct side *side, uint32_t psn, uint8_t syndrome)
{
	struct roce_headers headers = {.bth = {.opcode = ROCE_RC_ACKNOWLEDGE,
					       .qpn = rte_cpu_to_be_32(query(side->qp).qpn),
					       .ack_psn = rte_cpu_to_be_32(psn)},
				       .aeth = {rte_cpu_to_be_32((uint32_t)syndrome << 24)}};
	struct frame frame = roce_frame(&inbound, headers, text, 0);

	feed(&frame);
}

static uint32_t
psn_of(struct frame frame)
{
	return prm_low24(rte_be_to_cpu_32(packet_of(&frame).headers.bth.ack_psn));
}

static void
expect_flight(uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(psn_of(next_frame()), first + i);
}

static void
progress_grows_the_window_and_loss_halves_it(void **state)
{
	struct side *side = plug_in(state, V4);

	connect_to_the_test(side, true);
	assert_ok(rdmadev_write(side->qp, 1, local(side, 0, BUFFER_SIZE),
				(struct rdmadev_remote){0}, NOW));
	expect_flight(0, 32);
	expect_silence();
	acknowledge(side, 31, ROCE_AETH_ACK_NO_CREDITS);
	expect_flight(32, 64);
	expect_silence();
	acknowledge(side, 32, ROCE_AETH_NAK_SEQUENCE);
	expect_flight(32, 32);
	/* What comes next is an early retry. */
	assert_int_equal(psn_of(next_frame()), 32);
}

static void
a_full_wire_holds_its_senders_back(void **state)
{
	enum { COUNT = 1000 };
	struct side *side = plug_in(state, V4);
	struct rdmadev_endpoint peer = {.type = RDMADEV_QP_UD, .qpn = PEER_QPN, .mtu = 1024};
	struct rdmadev_ah *ah;

	side->conf.type = RDMADEV_QP_UD;
	side->conf.send_depth = COUNT;
	create_qp(side);
	memcpy(peer.gid, inbound.src_gid, ROCE_GID_SIZE);
	memcpy(peer.mac, inbound.src_mac, sizeof(peer.mac));
	assert_ok(rdmadev_ah_create(side->dev, NULL, &peer, &ah));
	for (uint32_t i = 0; i < COUNT; i++)
		assert_ok(rdmadev_send_to(side->qp, i, rdmadev_inline_sge(&i, sizeof(i)), ah,
					  RDMADEV_F_INLINE | SIGNAL));
	rdmadev_submit(side->qp);
	for (int i = 0; i < 200; i++)
		collect(side);
	assert_uint_in_range(side->backlog_tail, 1, COUNT / 2);
	for (uint32_t i = 0; i < COUNT; i++) {
		struct frame frame = next_frame();

		assert_memory_equal(packet_of(&frame).payload, &i, sizeof(i));
	}
}

static struct side *
plug_in_as_hca_a(void **state)
{
	hca_a = NULL;
	return plug_in(state, V4);
}

static void
a_known_prefix_obeys_the_ports_new_settings(void **state)
{
	struct side *side = plug_in_as_hca_a(state);
	struct frame frame;

	connect_to_the_test(side, true);
	expect_only_a_good_write_lands(side);
	frame = roce_frame(&inbound, write_headers(side, PEER_PSN + 1), text, SIZE);
	shca_lock_all(hca_a);
	hca_a->link->mac[5]++;
	shca_unlock_all(hca_a);
	expect_dropped(side, frame, "rx_drop_misaddressed");
}

/* Play one message to the policy at time *now, and return whether its ACK was held. */
static bool
ack_is_held(struct ack_hold *hold, uint64_t *now, bool replies, uint64_t away_us)
{
	static const struct softhca clock_only = {.ticks_per_ms = 1000};
	bool held;

	ack_hold_begin(hold, *now);
	held = ack_hold_skips_flush(hold);
	if (replies)
		ack_hold_follow(hold);
	*now += away_us;
	ack_hold_end(hold, &clock_only, *now);
	assert_false(ack_hold_skips_flush(hold));
	return held;
}

static uint32_t
replies_until_held(struct ack_hold *hold, uint64_t *now)
{
	uint32_t count = 0;

	while (!ack_is_held(hold, now, true, 1))
		count++;
	return count;
}

static void
only_prompt_replies_hold_an_ack(void **state __rte_unused)
{
	struct ack_hold hold = {0};
	uint64_t now = 1;

	for (int i = 0; i < 1000; i++)
		assert_false(ack_is_held(&hold, &now, i % ACK_HOLD_STREAK != 0, 1));
	for (int i = 0; i < 1000; i++)
		assert_false(ack_is_held(&hold, &now, true, ACK_HOLD_PROMPT_US + 1));
	assert_int_equal(replies_until_held(&hold, &now), ACK_HOLD_STREAK);
	assert_true(ack_is_held(&hold, &now, false, 1));
	assert_int_equal(replies_until_held(&hold, &now), ACK_HOLD_STREAK);
	assert_true(ack_is_held(&hold, &now, false, 4000));
	assert_int_equal(replies_until_held(&hold, &now), 4000 * ACK_HOLD_PENALTY);
}

/* A receiver that only polls, and acknowledges two QPs in each poll, has replied to nothing. */
static void
a_second_ack_is_not_a_reply(void **state __rte_unused)
{
	static const struct softhca clock_only = {.ticks_per_ms = 1000};
	struct ack_hold hold = {0};
	uint64_t now = 1;

	for (int i = 0; i < 2 * ACK_HOLD_STREAK; i++) {
		ack_hold_begin(&hold, now);
		ack_hold_follow(&hold);
		assert_false(ack_hold_skips_flush(&hold));
		ack_hold_end(&hold, &clock_only, ++now);
	}
	assert_false(ack_is_held(&hold, &now, false, 1));
}

/* Let one poll receive a write after many prompt replies. Return whether the ACK was held. */
static bool
receive_after_streak(const struct side *side, uint32_t psn)
{
	struct shca_shard *shard = &hca_a->shards[shca_shard_of_qpn(query(side->qp).qpn)];
	struct eth_shard *own = &((struct eth_link *)hca_a->link)->shards[shard->index];
	const struct frame frame = roce_frame(&inbound, write_headers(side, psn), text, SIZE);
	struct shca_qp *qp = shca_find_qp(hca_a, query(side->qp).qpn);
	bool held;

	yield_lock(&shard->lock);
	own->hold = (struct ack_hold){.streak = ACK_HOLD_STREAK};
	shard->now = rte_rdtsc();
	__atomic_store_n(&shard->polled_at, shard->now, __ATOMIC_RELAXED);
	shca_frame_arrive(shard, frame.bytes, frame.size);
	shca_qp_turn(qp, &(bool){false});
	shca_shard_flush(shard);
	held = own->batched > 0;
	yield_unlock(&shard->lock);
	return held;
}

/* Take the next frame without running the HCA, and check that it is the ACK for @p psn. */
static void
expect_ack(const struct side *side, uint32_t psn)
{
	struct frame frame = {0};
	struct rte_mbuf *mbuf;

	UNTIL(rdmadev_eth_output(side->dev, &mbuf, 1) == 1)
		sched_yield();
	frame.size = mbuf->pkt_len;
	memcpy(frame.bytes, rte_pktmbuf_mtod(mbuf, void *), frame.size);
	rte_pktmbuf_free(mbuf);
	assert_int_equal(packet_of(&frame).headers.bth.opcode, ROCE_RC_ACKNOWLEDGE);
	assert_int_equal(psn_of(frame), psn);
}

static void
a_held_ack_always_leaves(void **state)
{
	struct side *side = plug_in_as_hca_a(state);
	const struct shca_shard *shard;

	connect_to_the_test(side, true);
	shard = &hca_a->shards[shca_shard_of_qpn(query(side->qp).qpn)];
	assert_true(receive_after_streak(side, PEER_PSN));
	assert_ok(rdmadev_send(side->qp, 0, local(side, 0, 1), RDMADEV_F_SUBMIT));
	expect_ack(side, PEER_PSN);
	assert_int_equal(psn_of(next_frame()), 0);

	/* The application makes no further call, so the service thread sends this ACK. */
	assert_true(receive_after_streak(side, PEER_PSN + 1));
	expect_ack(side, PEER_PSN + 1);

	assert_true(receive_after_streak(side, PEER_PSN + 2));
	assert_int_equal(psn_of(next_frame()), PEER_PSN + 2);

	assert_true(receive_after_streak(side, PEER_PSN + 3));
	softhca_hand_over(hca_a, shca_find_qp(hca_a, query(side->qp).qpn)->recv_cq->obj.id, false);
	assert_false(__atomic_load_n(&shard->unsent, __ATOMIC_RELAXED));
	expect_ack(side, PEER_PSN + 3);

	assert_true(receive_after_streak(side, PEER_PSN + 4));
	assert_ok(rdmadev_qp_destroy(side->qp));
	side->qp = NULL;
	assert_false(__atomic_load_n(&shard->unsent, __ATOMIC_RELAXED));
	expect_ack(side, PEER_PSN + 4);
}

static void
a_short_timeout_stops_the_holding_of_acks(void **state)
{
	struct side *side = plug_in_as_hca_a(state);

	connect_with_timeout(side, true, 1000);
	assert_false(receive_after_streak(side, PEER_PSN));
	expect_ack(side, PEER_PSN);
}

/* This test stops every device for good, as exit() does, so it must run last. */
static void
a_held_ack_leaves_at_exit(void **state)
{
	struct shca_shard *shard;
	struct side *side;

#ifdef __SANITIZE_ADDRESS__
	/* A stopped device cannot be closed, so its memory is never freed. */
	__lsan_disable();
#endif
	side = plug_in_as_hca_a(state);
	connect_to_the_test(side, true);
	shard = &hca_a->shards[shca_shard_of_qpn(query(side->qp).qpn)];
	assert_true(receive_after_streak(side, PEER_PSN));
	/* Keep the service thread from taking the shard over. */
	__atomic_store_n(&shard->polled_at, UINT64_MAX / 2, __ATOMIC_RELAXED);
	assert_int_equal(rdev_devices_stop(RDEV_STOP_FOR_EXIT), 1);
	assert_false(__atomic_load_n(&shard->unsent, __ATOMIC_RELAXED));
}

static void
check_slot(struct rte_mempool *pool, void *unused __rte_unused, void *object,
	   unsigned int index __rte_unused)
{
	size_t slot = rte_mempool_calc_obj_size(pool->elt_size, pool->flags, NULL);
	uintptr_t base = (uintptr_t)STAILQ_FIRST(&pool->mem_list)->addr;
	const struct rte_mbuf *frame = object;
	uintptr_t first = (uintptr_t)frame - pool->header_size;
	uintptr_t last = (uintptr_t)frame->buf_addr + frame->buf_len - 1;

	assert_true(first >= base && last < base + pool->size * slot);
	assert_int_equal(first / RTE_PGSIZE_4K, last / RTE_PGSIZE_4K);
}

static void
af_xdp_can_reach_every_buffer(void **state __rte_unused)
{
	struct shca_wire wire = {.link = &(struct shca_link){.mtu = RTE_ETHER_MTU}};
	char why[SOFTHCA_WHY_SIZE];

	assert_int_equal(shca_pool_get(&wire, SOCKET_ID_ANY, true, why), 0);
	assert_true(rte_pktmbuf_data_room_size(wire.pool) >= RTE_MBUF_DEFAULT_BUF_SIZE);
	assert_int_equal(rte_mempool_obj_iter(wire.pool, check_slot, NULL), wire.pool->size);
	shca_pool_put(wire.pool);
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(linuxs_frames_are_understood),
		cmocka_unit_test(a_kept_prefix_never_changes_a_frame),
		cmocka_unit_test(only_prompt_replies_hold_an_ack),
		cmocka_unit_test(a_second_ack_is_not_a_reply),
		cmocka_unit_test(af_xdp_can_reach_every_buffer),
		SCRIPTED_WIRE_TEST(each_drop_has_its_reason),
		SCRIPTED_WIRE_TEST(damage_to_ipv4_never_reaches_memory),
		SCRIPTED_WIRE_TEST(damage_to_ipv6_never_reaches_memory),
		SCRIPTED_WIRE_TEST(the_application_keeps_what_is_not_ours),
		SCRIPTED_WIRE_TEST(arp_is_answered_and_checked),
		SCRIPTED_WIRE_TEST(a_frame_that_no_rule_wants_reaches_no_queue),
		SCRIPTED_WIRE_TEST(progress_grows_the_window_and_loss_halves_it),
		SCRIPTED_WIRE_TEST(a_full_wire_holds_its_senders_back),
		SCRIPTED_WIRE_TEST(a_known_prefix_obeys_the_ports_new_settings),
		SCRIPTED_WIRE_TEST(a_held_ack_always_leaves),
		SCRIPTED_WIRE_TEST(a_short_timeout_stops_the_holding_of_acks),
		cmocka_unit_test(a_held_ack_leaves_at_exit),
	};

	start_eal(argv[0]);
	return cmocka_run_group_tests_name("frames", tests, NULL, NULL) | rte_eal_cleanup();
}
