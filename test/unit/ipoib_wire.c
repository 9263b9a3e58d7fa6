/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* An IPoIB port, against bare QPs that speak the RFCs' formats, rightly and wrongly. */

#include <netinet/icmp6.h>

#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_ip.h>

#include "clock.h"
#include "private.h"
#include "ipoib_hosts.h"

#define LINUX_SERVICE UINT64_C(0x1000000000000000)
#define RFC_SERVICE UINT64_C(0x0100000000000000)
#define HEADER 4
#define MESSAGE_AT (RDMADEV_GRH_SIZE + HEADER)

/* The bare side has b's device, and a UD QP in the group. */
static struct side *bare;
static struct rdmadev_ah *to_group;
static uint32_t port_qpn;
static uint8_t own_address[20];

static const uint8_t *
next_datagram(uint32_t length)
{
	static uint8_t message[4096];
	struct rdmadev_completion got;

	do {
		UNTIL(rdmadev_poll(bare->cq, &got, 1) == 1)
			turn();
		memcpy(message, bare->buffer + got.id * 4096, sizeof(message));
		assert_ok(rdmadev_recv(bare->qp, got.id, local(bare, got.id * 4096, 4096)));
	} while (got.length != RDMADEV_GRH_SIZE + length || got.src_qpn == query(bare->qp).qpn ||
		 (port_qpn != 0 && message[MESSAGE_AT + 28] == 0 &&
		  message[RDMADEV_GRH_SIZE + 1] == 6));
	port_qpn = got.src_qpn;
	return message + RDMADEV_GRH_SIZE;
}

static void
broadcast(const void *bytes, uint32_t size)
{
	UNTIL(rdmadev_send_to(bare->qp, 0, rdmadev_inline_sge(bytes, size), to_group,
			      RDMADEV_F_INLINE | RDMADEV_F_SUBMIT) == 0)
		collect(bare);
}

static void
start(void)
{
	struct rdmadev_endpoint group;

	bare = b.side;
	bare->conf.type = RDMADEV_QP_UD;
	bare->conf.qkey = 0x0b1b;
	bare->conf.max_inline = 200;
	create_qp(bare);
	for (uint64_t i = 0; i < 100; i++)
		assert_ok(rdmadev_recv(bare->qp, i, local(bare, i * 4096, 4096)));
	assert_ok(rdmadev_group_endpoint(bare->dev, "ff12:401b:ffff::ffff:ffff", 0x0b1b, &group));
	assert_ok(rdmadev_qp_join(bare->qp, &group));
	assert_ok(rdmadev_ah_create(bare->dev, NULL, &group, &to_group));
	*(rte_be32_t *)own_address = rte_cpu_to_be_32(0x80000000 | query(bare->qp).qpn);
	memcpy(own_address + 4, rdmadev_info_get(bare->dev)->gid, 16);
	open_host(&a);
	port_qpn = 0;
	next_datagram(HEADER + 56);
}

static void
expect_ports_address(const uint8_t *address)
{
	assert_int_equal(rte_be_to_cpu_32(*(const rte_be32_t *)address), 0x80000000 | port_qpn);
	assert_memory_equal(address + 4, rdmadev_info_get(a.side->dev)->gid, 16);
}

static void
introduce_bare(void)
{
	uint8_t arp[HEADER + 56] = {8, 6,  0xff, 0xff, 0, 32,	     8,
				    0, 20, 4,	 0,    1, [32] = 10, [56] = 10};
	struct rte_mbuf *frame;

	memcpy(arp + 12, own_address, sizeof(own_address));
	broadcast(arp, sizeof(arp));
	frame = next_frame(&a);
	a.peer = rte_pktmbuf_mtod(frame, struct rte_ether_hdr *)->src_addr;
	rte_pktmbuf_free(frame);
}

static void
arp_has_twenty_byte_addresses(void **state __rte_unused)
{
	uint8_t reply[28] = {0, 1, 8, 0, 6, 4, 0, 2, [14] = 10, 0, 0, 1, [24] = 10, 0, 0, 2};
	const uint8_t *message;

	start();
	introduce_bare();
	memcpy(reply + 8, &a.mac, 6);
	memcpy(reply + 18, &a.peer, 6);
	send_frame(&a, frame_of(&a, &a.peer, RTE_ETHER_TYPE_ARP, reply, sizeof(reply)));
	message = next_datagram(HEADER + 56);
	assert_memory_equal(message, "\x08\x06\0\0\0\x20\x08\0\x14\x04\0\x02", 12);
	expect_ports_address(message + 12);
	assert_memory_equal(message + 32, reply + 14, 4);
	assert_memory_equal(message + 36, own_address, 20);
	assert_memory_equal(message + 56, reply + 24, 4);
}

static void
set_checksum(uint8_t *packet, uint16_t payload)
{
	struct rte_ipv6_hdr *ip = (struct rte_ipv6_hdr *)packet;
	struct icmp6_hdr *icmp = (struct icmp6_hdr *)(ip + 1);

	ip->payload_len = rte_cpu_to_be_16(payload);
	icmp->icmp6_cksum = 0;
	icmp->icmp6_cksum = rte_ipv6_udptcp_cksum(ip, icmp);
}

static void
discovery_has_options_of_24_bytes(void **state __rte_unused)
{
	const struct rte_ether_addr group = {{0x33, 0x33, 0, 0, 0, 1}};
	uint8_t narrow[80] __rte_aligned(4) = {
		0x60, [6] = 58, 255, [24] = 0xff, [39] = 1, 135, [64] = 1, 1, [72] = 14, 1, 7};
	uint8_t wide[HEADER + 96] __rte_aligned(4) = {0x86, 0xdd};
	struct rte_mbuf *frame;

	start();
	introduce_bare();
	memcpy(narrow + 66, &a.mac, 6);
	set_checksum(narrow, 40);
	send_frame(&a, frame_of(&a, &group, RTE_ETHER_TYPE_IPV6, narrow, sizeof(narrow)));
	memcpy(wide, next_datagram(sizeof(wide)), sizeof(wide));
	assert_memory_equal(wide + HEADER + 64, "\1\3\0\0", 4);
	expect_ports_address(wide + HEADER + 68);
	assert_memory_equal(wide + HEADER + 88, narrow + 72, 8);

	memcpy(wide + HEADER + 68, own_address, sizeof(own_address));
	set_checksum(wide + HEADER, 56);
	wide[sizeof(wide) - 1] ^= 1;
	broadcast(wide, sizeof(wide));
	await_counter(&a, "rx_drop_malformed", 1);
	wide[sizeof(wide) - 1] ^= 1;
	broadcast(wide, sizeof(wide));
	memcpy(narrow + 66, &a.peer, 6);
	set_checksum(narrow, 40);
	frame = next_frame(&a);
	assert_int_equal(frame->pkt_len, RTE_ETHER_HDR_LEN + sizeof(narrow));
	assert_memory_equal(rte_pktmbuf_mtod_offset(frame, void *, RTE_ETHER_HDR_LEN), narrow,
			    sizeof(narrow));
	rte_pktmbuf_free(frame);

	for (uint8_t length = 0; length <= 5; length += length == 2 ? 3 : 1) {
		uint64_t before = counter(&a, "rx_drop_malformed");

		wide[HEADER + 65] = length;
		set_checksum(wide + HEADER, 56);
		broadcast(wide, sizeof(wide));
		await_counter(&a, "rx_drop_malformed", before + 1);
	}
}

static void
nonsense_is_counted_and_the_table_is_bounded(void **state __rte_unused)
{
	uint8_t arp[HEADER + 56] = {8, 6, 0, 0, 0, 32, 8, 0, 20, 4, 0, 1, [32] = 10, [56] = 10};
	uint64_t seed = 1;

	start();
	broadcast("\x12\x34\0\0text", 8);
	await_counter(&a, "rx_drop_protocol", 1);
	memcpy(arp + 12, own_address, sizeof(own_address));
	for (uint32_t size = 0; size < sizeof(arp); size++) {
		broadcast(arp, size);
		await_counter(&a, "rx_drop_malformed", size + 1);
	}
	for (uint64_t i = 0; i < 1000; i++) {
		uint8_t spoiled[sizeof(arp)];

		memcpy(spoiled, arp, sizeof(arp));
		random_fill(i, spoiled + 24, 8);
		spoiled[random_below(&seed, sizeof(arp))] ^= 1 << random_below(&seed, 8);
		broadcast(spoiled, sizeof(spoiled));
		for (turn(); a.head != a.tail;)
			rte_pktmbuf_free(next_frame(&a));
	}
	assert_int_equal(counter(&a, "peers"), a.conf.max_peers);
}

/** @return As rdmadev_conn_poll(), once that is not 0. */
static int
connect_bare(uint64_t service, uint32_t size, struct rdmadev_qp **qp)
{
	rte_be32_t offer[] = {rte_cpu_to_be_32(0xab000000 | query(bare->qp).qpn),
			      rte_cpu_to_be_32(size)};
	struct rdmadev_connect_conf to = RDMADEV_CONNECT_CONF_DEFAULT;
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	char ip[RDMADEV_GID_STRLEN];

	conf.send_cq = bare->cq;
	conf.send_depth = 2;
	conf.recv_depth = 0;
	to.service_id = service | port_qpn;
	to.data = offer;
	to.length = sizeof(offer);
	assert_ok(rdmadev_qp_create(bare->dev, &conf, qp));
	assert_ok(rdmadev_connect(*qp, rdmadev_gid_format(rdmadev_info_get(a.side->dev)->gid, ip),
				  0, &to));
	UNTIL(rdmadev_conn_poll(*qp) != 0)
		turn();
	return rdmadev_conn_poll(*qp);
}

static void
expect_delivery(struct rdmadev_qp *qp, uint8_t mark)
{
	uint8_t message[] = {8, 0, 0xff, 0xff, mark};
	struct rte_mbuf *frame;

	assert_ok(rdmadev_send(qp, 0, rdmadev_inline_sge(message, sizeof(message)),
			       RDMADEV_F_INLINE | RDMADEV_F_SUBMIT));
	frame = next_frame(&a);
	assert_int_equal(frame->pkt_len, RTE_ETHER_HDR_LEN + 1);
	assert_int_equal(*rte_pktmbuf_mtod_offset(frame, uint8_t *, RTE_ETHER_HDR_LEN), mark);
	rte_pktmbuf_free(frame);
}

static void
both_service_ids_are_served(void **state __rte_unused)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct rdmadev_qp *linuxs, *rfcs, *refused;
	rte_be32_t offer[2];

	a.conf.mtu = 3000;
	start();
	assert_int_equal(connect_bare(LINUX_SERVICE, 65524, &linuxs), 1);
	assert_int_equal(connect_bare(RFC_SERVICE, 5, &rfcs), 1);
	assert_int_equal(connect_bare(LINUX_SERVICE, 4, &refused), -ECONNABORTED);
	assert_ok(rdmadev_conn_query(linuxs, &info));
	memcpy(offer, info.data, sizeof(offer));
	assert_int_equal(rte_be_to_cpu_32(offer[0]), port_qpn);
	assert_int_equal(rte_be_to_cpu_32(offer[1]), 3004);
	expect_delivery(linuxs, 1);

	/* A message that is too long ends its own connection, and no other. */
	assert_ok(rdmadev_send(linuxs, 0, local(bare, 0, 3005), RDMADEV_F_SUBMIT));
	await_counter(&a, "connections_in", 1);
	assert_int_equal(counter(&a, "rx_errors"), 1);
	expect_delivery(rfcs, 2);
}

static void
we_try_the_rfcs_id_and_refuse_an_mtu_of_4(void **state __rte_unused)
{
	struct rdmadev_listen_conf at = RDMADEV_LISTEN_CONF_DEFAULT;
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	rte_be32_t offer[] = {RTE_BE32(2), RTE_BE32(4)};
	struct rdmadev_listener *listener;
	struct rdmadev_incoming *request;
	struct rdmadev_qp *qp;

	start();
	introduce_bare();
	at.service_id = RFC_SERVICE | query(bare->qp).qpn;
	conf.send_cq = make_cq(bare, 256, 0);
	assert_ok(rdmadev_listen(bare->dev, NULL, 0, &at, &listener));
	assert_ok(rdmadev_qp_create(bare->dev, &conf, &qp));
	send_packet(&a, 1, 333);
	UNTIL(rdmadev_listener_poll(listener, &request) == 1)
		turn();
	assert_ok(rdmadev_accept(request, qp, offer, sizeof(offer)));
	assert_memory_equal(next_datagram(HEADER + 333), "\x08\0\0\0", HEADER);
	assert_int_equal(counter(&a, "connections_failed"), 1);
}

static void
the_129th_peer_falls_back_and_later_gets_a_freed_ring(void **state __rte_unused)
{
	struct rdmadev_qp *qps[128], *refused;
	struct side third = {0};

	a.conf.mode = RDMADEV_IPOIB_RINGS;
	start();
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		assert_int_equal(connect_bare(LINUX_SERVICE, 2000, &qps[i]), 1);
	assert_int_equal(connect_bare(LINUX_SERVICE, 2000, &refused), -ECONNABORTED);
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		expect_delivery(qps[i], (uint8_t)i);

	assert_ok(rdmadev_open("soft,fabric=ipoib,ip=fd00::3", &third.dev));
	b.side = &third;
	open_host(&b);
	find_each_other();
	send_packet(&b, 1, 100);
	expect_packet(&a, 1, 100);
	assert_int_equal(counter(&a, "connections_rejected"), 2);
	assert_int_equal(counter(&b, "tx_datagrams"), 2);

	assert_ok(rdmadev_qp_destroy(qps[5]));
	await_counter(&a, "connections_in", 127);
	skip_ms(5000);
	send_packet(&b, 2, 100);
	expect_packet(&a, 2, 100);
	assert_int_equal(counter(&b, "connections_out"), 1);
	assert_ok(rdmadev_close(third.dev));
}

static void
one_peer_cannot_keep_every_connection(void **state __rte_unused)
{
	struct rdmadev_qp *qps[4];
	struct side third = {0};

	a.conf.mode = RDMADEV_IPOIB_RINGS;
	a.conf.max_rings = RTE_DIM(qps);
	start();
	for (size_t i = 0; i < RTE_DIM(qps); i++)
		assert_int_equal(connect_bare(LINUX_SERVICE, 2000, &qps[i]), 1);
	assert_ok(rdmadev_open("soft,fabric=ipoib,ip=fd00::3", &third.dev));
	b.side = &third;
	open_host(&b);
	find_each_other();
	for (uint32_t attempt = 0; attempt < 2; attempt++) {
		send_packet(&b, attempt, 100);
		expect_packet(&a, attempt, 100);
		assert_int_equal(counter(&b, "connections_out"), attempt);
		skip_ms(5000);
	}
	UNTIL(rdmadev_conn_poll(qps[0]) == -ECONNRESET)
		turn();
	for (size_t i = 1; i < RTE_DIM(qps); i++)
		expect_delivery(qps[i], (uint8_t)i);
	assert_ok(rdmadev_close(third.dev));
}

static void
a_ring_that_cannot_be_filled_rejects_only_its_connection(void **state __rte_unused)
{
	static struct rte_mbuf *hoard[8191];
	struct rdmadev_qp *first, *second;
	unsigned int count;

	a.conf.mode = RDMADEV_IPOIB_RINGS;
	start();
	assert_int_equal(connect_bare(LINUX_SERVICE, 2000, &first), 1);
	count = rte_mempool_avail_count(pool) - a.conf.rx_depth / 2;
	assert_ok(rte_pktmbuf_alloc_bulk(pool, hoard, count));
	assert_int_equal(connect_bare(LINUX_SERVICE, 2000, &second), -ECONNABORTED);
	expect_delivery(first, 1);
	rte_pktmbuf_free_bulk(hoard, count);
	assert_int_equal(connect_bare(LINUX_SERVICE, 2000, &second), 1);
	assert_int_equal(counter(&a, "connections_in"), 2);
}

static void
infiniband_is_refused(void **state __rte_unused)
{
	a.side->dev->infiniband = true;
	assert_refused(rdmadev_ipoib_create(a.side->dev, &a.conf, &a.ipoib), ENOTSUP,
		       "subnet administrator");
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		IPOIB_HOST_TEST(arp_has_twenty_byte_addresses),
		IPOIB_HOST_TEST(discovery_has_options_of_24_bytes),
		IPOIB_HOST_TEST(nonsense_is_counted_and_the_table_is_bounded),
		IPOIB_HOST_TEST(both_service_ids_are_served),
		IPOIB_HOST_TEST(we_try_the_rfcs_id_and_refuse_an_mtu_of_4),
		IPOIB_HOST_TEST(the_129th_peer_falls_back_and_later_gets_a_freed_ring),
		IPOIB_HOST_TEST(one_peer_cannot_keep_every_connection),
		IPOIB_HOST_TEST(a_ring_that_cannot_be_filled_rejects_only_its_connection),
		IPOIB_HOST_TEST(infiniband_is_refused),
	};

	start_eal(argv[0]);
	device_name = "soft,fabric=ipoib,ip=fd00::1";
	second_device_name = "soft,fabric=ipoib,ip=fd00::2";
	return cmocka_run_group_tests_name("ipoib wire", tests, NULL, NULL) | rte_eal_cleanup();
}
