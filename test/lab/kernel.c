/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * These tests cover what only a kernel-bound device meets: a second user, new addresses, removal,
 * and the ways of the kernel's connection manager.
 */

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_arp.h>
#include <rte_eal.h>
#include <rte_ethdev.h>

#include "placement.h"

#define PORT 0
#define RING 128

struct arp_frame {
	struct rte_ether_hdr ether;
	struct rte_arp_hdr arp;
};

static struct rte_mempool *
start_port(void)
{
	struct rte_mempool *pool =
		rte_pktmbuf_pool_create("frames", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	struct rte_eth_dev_info info;

	assert_int_equal(rte_eth_dev_info_get(PORT, &info), 0);
	assert_contains(info.driver_name, "mlx5");
	assert_int_equal(rte_eth_dev_configure(PORT, 1, 1, &(struct rte_eth_conf){0}), 0);
	assert_int_equal(rte_eth_rx_queue_setup(PORT, 0, RING, 0, NULL, pool), 0);
	assert_int_equal(rte_eth_tx_queue_setup(PORT, 0, RING, 0, NULL), 0);
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	return pool;
}

static void
ask_for_the_host(struct rte_mempool *pool)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);
	struct arp_frame *frame = rte_pktmbuf_mtod(packet, struct arp_frame *);

	packet->pkt_len = packet->data_len = sizeof(*frame);
	memset(&frame->ether.dst_addr, 0xff, RTE_ETHER_ADDR_LEN);
	assert_int_equal(rte_eth_macaddr_get(PORT, &frame->ether.src_addr), 0);
	frame->ether.ether_type = RTE_BE16(RTE_ETHER_TYPE_ARP);
	frame->arp = (struct rte_arp_hdr){
		.arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
		.arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = 4,
		.arp_opcode = RTE_BE16(RTE_ARP_OP_REQUEST),
		.arp_data = {.arp_sha = frame->ether.src_addr,
			     .arp_sip = RTE_BE32(RTE_IPV4(192u, 0, 2, 9)),
			     .arp_tip = RTE_BE32(RTE_IPV4(192u, 0, 2, 1))},
	};
	assert_int_equal(rte_eth_tx_burst(PORT, 0, &packet, 1), 1);
}

static bool
the_host_has_answered(void)
{
	struct rte_mbuf *packets[8];
	uint16_t count = rte_eth_rx_burst(PORT, 0, packets, RTE_DIM(packets));
	bool answered = false;

	for (uint16_t i = 0; i < count; i++) {
		const struct arp_frame *frame = rte_pktmbuf_mtod(packets[i], struct arp_frame *);

		answered |= frame->ether.ether_type == RTE_BE16(RTE_ETHER_TYPE_ARP) &&
			    frame->arp.arp_data.arp_tip == RTE_BE32(RTE_IPV4(192u, 0, 2, 9));
	}
	rte_pktmbuf_free_bulk(packets, count);
	return answered;
}

static void
frames_and_rdma_share_the_card(void **state)
{
	struct rte_mempool *pool = start_port();
	struct pair *pair;

	pair_setup(state);
	pair = *state;
	connect_pair(pair);
	for (int i = 0; i < 2 * RING; i++) {
		ask_for_the_host(pool);
		expect_working(&pair->a);
		UNTIL(the_host_has_answered())
			continue;
	}
	pair_teardown(state);
	assert_int_equal(rte_eth_dev_stop(PORT), 0);
	assert_int_equal(rte_eth_dev_close(PORT), 0);
}

/** The lab puts the name of the card's netdev in $NETDEV. */
static void
run(const char *command)
{
	int status;
	pid_t pid;

	assert_int_equal(posix_spawnp(&pid, "sh", NULL, NULL,
				      (char **)(const char *[]){"sh", "-ec", command, NULL},
				      environ),
			 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static bool
both_have(const struct pair *pair, const char *ip, uint8_t last_byte_of_mac)
{
	const struct side *sides[] = {&pair->a, &pair->b};

	for (size_t i = 0; i < RTE_DIM(sides); i++)
		if (strcmp(ip_of(sides[i]->dev), ip) != 0 ||
		    rdmadev_info_get(sides[i]->dev)->mac[5] != last_byte_of_mac)
			return false;
	return true;
}

static void
expect_working_at(struct pair *pair, const char *ip, uint8_t last_byte_of_mac)
{
	struct rdmadev_endpoint endpoint;

	UNTIL(both_have(pair, ip, last_byte_of_mac))
		usleep(10000);
	/* Linux rewrites the GID table in the background, and in several steps. */
	run("sleep 2");
	connect_pair(pair);
	expect_working(&pair->a);
	assert_ok(rdmadev_qp_endpoint(pair->a.qp, &endpoint));
	assert_int_equal(endpoint.mac[5], last_byte_of_mac);
}

static void
the_device_follows_its_netdevs_addresses(void **state)
{
	struct pair *pair = *state;

	run("ip link set $NETDEV address 02:00:00:00:00:22");
	expect_working_at(pair, "192.0.2.2", 0x22);
	run("ip address del 192.0.2.2/24 dev $NETDEV; ip address add 192.0.2.7/24 dev $NETDEV");
	expect_working_at(pair, "192.0.2.7", 0x22);
	/* The first address comes back at another index, since the second has taken its own. */
	run("ip address add 192.0.2.2/25 dev $NETDEV");
	expect_working_at(pair, "192.0.2.2", 0x22);
	run("ip -4 address flush dev $NETDEV; ip address add 192.0.2.2/24 dev $NETDEV");
	run("ip link set $NETDEV address 02:00:00:00:00:02");
	expect_working_at(pair, "192.0.2.2", 0x02);
}

/* judge_pages.py then reads in the card's trace how large the translation pages were. */
static void
large_rings_in_hugepages_work(void **state)
{
	struct pair *pair = *state;

	pair->a.cq = pair->a.conf.send_cq = make_cq(&pair->a, 65535, 0);
	pair->a.conf.send_depth = 32768;
	pair->a.conf.max_inline = 0;
	connect_pair(pair);
	expect_working(&pair->a);
}

/* The kernel pins no mapping of a udmabuf, so it imports this one as it would a GPU's memory. */
static struct rdmadev_mr *
import_a_udmabuf(struct side *side)
{
	int memory = memfd_create("import", MFD_ALLOW_SEALING);
	int maker = open("/dev/udmabuf", O_RDWR), dmabuf;
	struct rdmadev_mr *mr = NULL;

	assert_ok(ftruncate(memory, UNREACHABLE_SIZE));
	assert_ok(fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));
	dmabuf = ioctl(maker, UDMABUF_CREATE,
		       &(struct udmabuf_create){.memfd = memory, .size = UNREACHABLE_SIZE});
	assert_ok(rdmadev_dmabuf_register(side->dev, NULL, dmabuf, 0, UNREACHABLE_SIZE,
					  RDMADEV_ACCESS_ALL, &mr));
	assert_int_equal(mr->addr, 0);
	close(dmabuf);
	close(maker);
	close(memory);
	return mr;
}

static void
an_imported_dmabuf_takes_small_messages(void **state)
{
	check_unreachable_memory(*state, import_a_udmabuf);
}

static void
an_unbound_card_fails_its_queues(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_cq *cq;
	FILE *unbind = fopen("/sys/bus/pci/drivers/mlx5_core/unbind", "we");

	connect_pair(pair);
	expect_working(&pair->a);
	assert_ok(rdmadev_recv(pair->a.qp, 7, local(&pair->a, 0, 8)));
	assert_non_null(unbind);
	fputs(device_name, unbind);
	assert_int_equal(fclose(unbind), 0);

	UNTIL(next_event(&pair->a).type == RDMADEV_EVENT_DEVICE_FAILED)
		continue;
	expect(&pair->a, 7, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	assert_ok(rdmadev_send(pair->a.qp, 8, local(&pair->a, 0, 8), NOW));
	expect(&pair->a, 8, RDMADEV_OP_SEND, RDMADEV_STATUS_FLUSHED);
	assert_refused(rdmadev_cq_create(pair->a.dev, NULL, &cq), EIO,
		       "the kernel reports a fatal error");
	assert_refused(rdmadev_close(pair->a.dev), EIO, "the kernel reports a fatal error");
}

static struct rdmadev_listener *
listen_on_b(struct pair *pair, uint32_t backlog)
{
	struct rdmadev_listen_conf conf = RDMADEV_LISTEN_CONF_DEFAULT;
	struct rdmadev_listener *listener = NULL;

	conf.backlog = backlog;
	assert_ok(rdmadev_listen(pair->b.dev, ip_of(pair->b.dev), 0, &conf, &listener));
	return listener;
}

static void
start_connecting(struct rdmadev_qp *qp, const char *ip, uint16_t port)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;

	conf.timeout_ms = 120000;
	assert_ok(rdmadev_connect(qp, ip, port, &conf));
}

static void
accept_next(struct rdmadev_listener *listener, struct rdmadev_qp *qp)
{
	struct rdmadev_incoming *incoming = NULL;

	UNTIL(rdmadev_listener_poll(listener, &incoming) == 1)
		usleep(1000);
	assert_ok(rdmadev_accept(incoming, qp, NULL, 0));
}

static void
expect_connected(struct rdmadev_qp *qp)
{
	UNTIL(rdmadev_conn_poll(qp) != 0)
		usleep(1000);
	assert_int_equal(rdmadev_conn_poll(qp), 1);
}

static void
connect_through(struct pair *pair, struct rdmadev_listener *listener)
{
	start_connecting(pair->a.qp, ip_of(pair->b.dev), rdmadev_listener_port(listener));
	accept_next(listener, pair->b.qp);
	expect_connected(pair->a.qp);
	expect_connected(pair->b.qp);
}

static void
requests_wait_for_a_full_backlog(void **state)
{
	enum { COUNT = 30 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_listener *listener = listen_on_b(pair, 2);
	struct rdmadev_qp *clients[COUNT], *servers[COUNT];

	a->conf.send_depth = a->conf.recv_depth = b->conf.send_depth = b->conf.recv_depth = 4;
	for (size_t i = 0; i < COUNT; i++) {
		assert_ok(rdmadev_qp_create(a->dev, &a->conf, &clients[i]));
		assert_ok(rdmadev_qp_create(b->dev, &b->conf, &servers[i]));
	}
	for (size_t i = 0; i < COUNT; i++)
		start_connecting(clients[i], ip_of(b->dev), rdmadev_listener_port(listener));
	/* Give the requests time to fill the backlog. */
	sleep(1);
	for (size_t i = 0; i < COUNT; i++)
		accept_next(listener, servers[i]);
	for (size_t i = 0; i < COUNT; i++)
		expect_connected(clients[i]);
}

static void
a_lack_of_descriptors_is_named(void **state)
{
	struct rdmadev_cq_conf conf = RDMADEV_CQ_CONF_DEFAULT;
	struct pair *pair = *state;
	struct rdmadev_listener *listener;
	struct rlimit limit;
	struct rdmadev_cq *cq;
	struct rdmadev *dev;

	create_qp(&pair->a);
	create_qp(&pair->b);
	conf.flags = RDMADEV_CQ_F_WAITABLE;
	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	/* Standard input, output and error use up this limit, which still lets poll() work. */
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}));
	assert_refused(rdmadev_open(device_name, &dev), EMFILE, "ulimit -n");
	assert_refused(rdmadev_cq_create(pair->a.dev, &conf, &cq), EMFILE, "ulimit -n");
	assert_refused(rdmadev_listen(pair->b.dev, NULL, 0, NULL, &listener), EMFILE, "ulimit -n");
	assert_refused(rdmadev_connect_wait(pair->a.qp, ip_of(pair->b.dev), 1, NULL), EMFILE,
		       "ulimit -n");
	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
	connect_through(pair, listen_on_b(pair, 1));
	expect_working(&pair->a);
}

static void
a_listener_outlasts_its_privileges(void **state)
{
	const uid_t nobody = 65534;
	struct pair *pair = *state;
	struct rdmadev_listener *listener = listen_on_b(pair, 1);

	create_qp(&pair->a);
	create_qp(&pair->b);
	connect_through(pair, listener);
	create_qp(&pair->a);
	create_qp(&pair->b);
	assert_ok(setuid(nobody));
	connect_through(pair, listener);
	/* Linux then refuses the doorbells of rxe and siw, which are writes to a descriptor. */
	if (!is_rxe(&pair->a) && !is_siw(&pair->a))
		expect_working(&pair->a);
}

/* The lab puts in $SILENT an address that has a neighbour entry, but no host. */
static void
a_silent_peer_delays_no_other_connection(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_listener *listener = listen_on_b(pair, 1);
	struct rdmadev_qp *waiting;

	assert_ok(rdmadev_qp_create(pair->a.dev, &pair->a.conf, &waiting));
	create_qp(&pair->a);
	create_qp(&pair->b);
	start_connecting(waiting, getenv("SILENT"), 1);
	connect_through(pair, listener);
	expect_working(&pair->a);
	assert_int_equal(rdmadev_conn_poll(waiting), 0);
}

/* pair_teardown() would count the two descriptors that librdmacm keeps for a device it has used. */
static int
close_devices(void **state)
{
	struct pair *pair = *state;

	assert_ok(rdmadev_close(pair->b.dev));
	assert_ok(rdmadev_close(pair->a.dev));
	return 0;
}

int
main(int argc, char **argv)
{
	static const struct CMUnitTest tests[] = {
		{"shares", frames_and_rdma_share_the_card, NULL, NULL, NULL},
		{"addresses", the_device_follows_its_netdevs_addresses, pair_setup, pair_teardown,
		 NULL},
		{"hugepages", large_rings_in_hugepages_work, pair_setup, pair_teardown, NULL},
		{"placement", an_imported_dmabuf_takes_small_messages, pair_setup, pair_teardown,
		 NULL},
		{"backlog", requests_wait_for_a_full_backlog, pair_setup, close_devices, NULL},
		{"descriptors", a_lack_of_descriptors_is_named, pair_setup, close_devices, NULL},
		{"privileges", a_listener_outlasts_its_privileges, pair_setup, close_devices, NULL},
		{"silent_peer", a_silent_peer_delays_no_other_connection, pair_setup, close_devices,
		 NULL},
		{"removal", an_unbound_card_fails_its_queues, pair_setup, NULL, NULL},
	};
	int used = rte_eal_init(argc, argv);

	if (used < 0 || argc - used != 3)
		return 2;
	device_name = argv[used + 2];
	for (size_t i = 0; i < RTE_DIM(tests); i++)
		if (strcmp(argv[used + 1], tests[i].name) == 0)
			return _cmocka_run_group_tests(tests[i].name, &tests[i], 1, NULL, NULL);
	return 2;
}
