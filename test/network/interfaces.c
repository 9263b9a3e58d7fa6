/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Devices on the eth link, while they idle and the host changes their interfaces and routes. The
 * program runs in a network namespace of its own.
 */

#include <linux/capability.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_eal.h>

#include "fixture.h"
#include "mlx5/net/net.h"

#define CABLE "link add name left type veth peer name right"
#define LEFT "soft,link=eth,iface=left"
#define RIGHT "soft,link=eth,iface=right"

/** Run commands of ip(8), which are separated by semicolons. */
static void
ip(const char *commands)
{
	FILE *batch = popen("tr ';' '\\n' | ip -batch -", "w"); /* NOLINT(cert-env33-c) */

	assert_non_null(batch);
	fprintf(batch, "%s\n", commands);
	assert_int_equal(pclose(batch), 0);
}

static void
raise_cable(void)
{
	ip("link set left up; link set right up");
}

static int
lay_cable(void **state __rte_unused)
{
	ip(CABLE "; address add 192.0.2.1/24 dev left; address add fd00::1/64 dev left nodad");
	raise_cable();
	return 0;
}

static int
cut_cable(void **state __rte_unused)
{
	ip("link del right");
	return 0;
}

/* Side a shares the kernel's address, and side b has an address of its own. */
static int
connect_over_cable(void **state)
{
	lay_cable(state);
	device_name = LEFT;
	second_device_name = RIGHT ",ip=192.0.2.2/24";
	pair_setup(state);
	connect_pair(*state);
	return 0;
}

static int
close_and_cut(void **state)
{
	pair_teardown(state);
	return cut_cable(state);
}

/* Wait for an event after which the link is in the given state. */
static void
await_link(struct side *side, int up)
{
	struct rdmadev_event event;

	UNTIL(rdmadev_event_poll(side->dev, &event) == 1 && event.type == RDMADEV_EVENT_LINK &&
	      rdmadev_link_up(side->dev) == up)
		usleep(1000);
}

static void
await_links(struct pair *pair, int up)
{
	await_link(&pair->a, up);
	await_link(&pair->b, up);
}

static void
expect_traffic(struct pair *pair)
{
	struct side *a = &pair->a, *b = &pair->b;

	assert_ok(rdmadev_write(b->qp, 1, local(b, 0, 5000), rdmadev_mr_remote(a->mr, 0), NOW));
	expect_ok(b, 1, RDMADEV_OP_WRITE);
}

/* The old connection works, and so does a new one. */
static void
expect_service(struct pair *pair)
{
	expect_traffic(pair);
	create_qp(&pair->a);
	create_qp(&pair->b);
	connect_by_address(pair->b.qp, pair->a.dev, pair->a.qp);
	expect_traffic(pair);
}

static void
an_interface_goes_down_and_up(void **state)
{
	ip("link set left down");
	await_links(*state, 0);
	ip("link set left up");
	await_links(*state, 1);
	expect_service(*state);
}

static void
a_renamed_interface_stays_in_use(void **state)
{
	ip("link set left down; link set left name other");
	await_links(*state, 0);
	ip("link set other up");
	await_links(*state, 1);
	expect_service(*state);
}

static void
an_interface_is_made_again(void **state)
{
	ip("link del left");
	await_links(*state, 0);
	ip(CABLE);
	raise_cable();
	await_links(*state, 1);
	expect_service(*state);
}

static void
an_interface_is_made_again_with_its_old_index(void **state)
{
	for (int i = 0; i < 2; i++) {
		ip("link del left");
		await_links(*state, 0);
		ip("link add name left index 900 type veth peer name right index 901");
		raise_cable();
		await_links(*state, 1);
	}
	expect_service(*state);
}

/* The kernel would tell peers the new address, so side b sends its frames there. */
static void
frames_for_the_new_mac_address_arrive(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_endpoint a, b;

	ip("link set left down; link set left address 02:00:00:00:00:77");
	await_links(pair, 0);
	raise_cable();
	await_links(pair, 1);
	create_qp(&pair->a);
	create_qp(&pair->b);
	assert_ok(rdmadev_qp_endpoint(pair->a.qp, &a));
	assert_ok(rdmadev_qp_endpoint(pair->b.qp, &b));
	memcpy(a.mac, (const uint8_t[]){2, 0, 0, 0, 0, 0x77}, sizeof(a.mac));
	assert_ok(rdmadev_qp_connect_endpoint(pair->a.qp, &b));
	assert_ok(rdmadev_qp_connect_endpoint(pair->b.qp, &a));
	expect_traffic(pair);
}

/* The RDMA MTU is 1,024, so the longest packet has 1,108 bytes. */
static void
too_small_an_mtu_is_reported_as_down(void **state)
{
	struct pair *pair = *state;

	ip("link set left mtu 1107");
	await_link(&pair->a, 0);
	ip("link set left mtu 1108");
	await_link(&pair->a, 1);
	expect_service(pair);
}

static void
a_macvlan_needs_its_old_mac_address(void **state __rte_unused)
{
	struct side side = {0};

	ip("link add link left name guest address 02:00:00:00:00:01 up type macvlan");
	assert_ok(rdmadev_open("soft,link=eth,iface=guest,ip=192.0.2.3", &side.dev));
	UNTIL(rdmadev_link_up(side.dev) == 1)
		usleep(1000);
	ip("link set guest address 02:00:00:00:00:02");
	await_link(&side, 0);
	ip("link set guest address 02:00:00:00:00:01");
	await_link(&side, 1);
	rdmadev_close(side.dev);
}

/* Return how often the process's other threads wake up in @p ms milliseconds. */
static long
wake_ups_in(unsigned int ms)
{
	struct rusage before, after;

	getrusage(RUSAGE_SELF, &before);
	usleep(ms * 1000);
	getrusage(RUSAGE_SELF, &after);
	return after.ru_nvcsw - before.ru_nvcsw - 1;
}

/* Side b reads from side a, whose program makes no call. */
static void
expect_an_unattended_answer(struct pair *pair)
{
	struct side *b = &pair->b;
	struct rdmadev_completion done;

	assert_ok(rdmadev_read(b->qp, 1, local(b, 0, 5000), rdmadev_mr_remote(pair->a.mr, 0), NOW));
	UNTIL(rdmadev_poll(b->cq, &done, 1) == 1)
		usleep(100);
	assert_int_equal(done.status, RDMADEV_STATUS_OK);
}

static void
an_idle_device_sleeps_until_a_frame_arrives(void **state)
{
	for (int round = 0; round < 2; round++) {
		expect_an_unattended_answer(*state);
		UNTIL(wake_ups_in(300) == 0)
			continue;
	}
	expect_an_unattended_answer(*state);
}

static void
an_idle_dpdk_port_is_polled_rarely(void **state)
{
	struct pair *pair;

	assert_int_equal(rte_eal_hotplug_add("vdev", "net_tap0", "iface=tap0"), 0);
	/* The kernel's router solicitations would keep the port busy. */
	ip("link set tap0 addrgenmode none");
	device_name = "soft,link=eth,port=net_tap0,ip=198.51.100.1";
	second_device_name = "soft,link=eth,iface=tap0,mac=02:00:00:00:00:02,ip=198.51.100.2";
	pair_setup(state);
	pair = *state;
	UNTIL(wake_ups_in(500) <= 1)
		continue;
	connect_pair(pair);
	expect_an_unattended_answer(pair);
	/* pair_teardown() would count the link's pool, which stays while the port has its mbufs. */
	rdmadev_close(pair->a.dev);
	rdmadev_close(pair->b.dev);
	free(pair->a.buffer);
	free(pair->b.buffer);
	assert_int_equal(rte_eal_hotplug_remove("vdev", "net_tap0"), 0);
}

static int
count_packet_sockets(void)
{
	FILE *table = fopen("/proc/net/packet", "r");
	int lines = 0;

	assert_non_null(table);
	for (int c; (c = getc(table)) != EOF;)
		lines += c == '\n';
	fclose(table);
	return lines - 1;
}

static void
a_forked_worker_keeps_no_socket(void **state __rte_unused)
{
	struct rdmadev *dev;
	int to_child[2];
	pid_t child;
	char byte;

	assert_ok(rdmadev_open(LEFT ",pcap=/run/fork.pcap", &dev));
	assert_int_equal(pipe(to_child), 0);
	child = fork();
	if (child == 0) {
		close(to_child[1]);
		_exit((int)read(to_child[0], &byte, 1));
	}
	rdmadev_close(dev);
	UNTIL(count_packet_sockets() == 0)
		usleep(1000);
	/* The UDP port and the lock on the capture file become free too. */
	UNTIL(rdmadev_open(LEFT ",pcap=/run/fork.pcap", &dev) == 0)
		usleep(1000);
	rdmadev_close(dev);
	close(to_child[0]);
	close(to_child[1]);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

static void
a_lack_of_descriptors_is_named(void **state __rte_unused)
{
	struct rlimit limit, lowered;
	struct rdmadev *dev;
	int ret = -EMFILE;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	lowered = (struct rlimit){0, limit.rlim_max};
	for (; ret == -EMFILE; lowered.rlim_cur++) {
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &lowered), 0);
		ret = rdmadev_open(LEFT, &dev);
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
	}
	assert_ok(ret);
	assert_string_equal(ip_of(dev), "192.0.2.1");
	rdmadev_close(dev);
}

/*
 * A thread inherits the capabilities of its creator, so drop them as soon as the packet socket
 * exists. The device's own threads then never have them.
 */
static bool drops_capabilities;
__typeof__(socket) __real_socket, __wrap_socket;

static void
set_capabilities(bool effective)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	assert_int_equal(syscall(SYS_capget, &header, data), 0);
	for (size_t i = 0; i < RTE_DIM(data); i++)
		data[i].effective = effective ? data[i].permitted : 0;
	assert_int_equal(syscall(SYS_capset, &header, data), 0);
}

int
__wrap_socket(int family, int type, int protocol)
{
	int fd;

	if (!drops_capabilities || family != AF_PACKET)
		return __real_socket(family, type, protocol);
	set_capabilities(true);
	fd = __real_socket(family, type, protocol);
	set_capabilities(false);
	return fd;
}

static int
connect_without_capabilities(void **state)
{
	drops_capabilities = true;
	connect_over_cable(state);
	drops_capabilities = false;
	set_capabilities(true);
	return 0;
}

/** Check the next hop towards an address. A @p hop of NULL means that there is no route. */
static void
expect_hop(struct rdmadev *dev, const char *to, const char *hop)
{
	char text[RDMADEV_GID_STRLEN] = "none";
	uint8_t gid[ROCE_GID_SIZE];
	const uint8_t *found;

	assert_true(devarg_ip(NULL, to, gid));
	rdev_lock(dev);
	found = mlx_next_hop(((struct mlx_dev *)dev)->net, gid);
	if (found != NULL)
		rdmadev_gid_format(found, text);
	rdev_unlock(dev);
	assert_string_equal(text, hop ?: "none");
}

static void
ipv4_routes_are_the_hosts(void **state __rte_unused)
{
	struct rdmadev *dev;

	assert_ok(rdmadev_open(LEFT, &dev));
	ip("address add 203.0.113.1/24 dev right; route add default via 203.0.113.9 metric 1");
	expect_hop(dev, "192.0.2.7", "192.0.2.7");
	expect_hop(dev, "10.1.2.3", NULL);
	ip("route add default via 192.0.2.20 metric 20; route add default via 192.0.2.10 metric "
	   "10");
	expect_hop(dev, "10.1.2.3", "192.0.2.10");
	ip("route add 10.1.0.0/16 via 192.0.2.16; route add 10.1.2.0/24 dev left");
	expect_hop(dev, "10.1.3.3", "192.0.2.16");
	expect_hop(dev, "10.1.2.3", "10.1.2.3");
	ip("route add 192.0.2.7 via 192.0.2.32; route add unreachable 10.2.0.0/16");
	expect_hop(dev, "192.0.2.7", "192.0.2.32");
	expect_hop(dev, "10.2.0.1", NULL);
	ip("route add 10.3.0.0/16 nexthop via 203.0.113.9 nexthop via 192.0.2.33");
	expect_hop(dev, "10.3.0.1", "192.0.2.33");
	ip("route add 10.4.0.0/16 via inet6 fe80::9 dev left");
	expect_hop(dev, "10.4.0.1", NULL);
	ip("route add 10.5.0.0/16 via 192.0.2.55 table 5; rule add from 192.0.2.1 table 5");
	expect_hop(dev, "10.5.0.1", "192.0.2.55");
	ip("rule del table 5; route del default metric 10");
	expect_hop(dev, "10.9.9.9", "192.0.2.20");
	ip("link del left; " CABLE "; address add 192.0.2.1/24 dev left");
	raise_cable();
	ip("route add default via 192.0.2.40");
	UNTIL(rdmadev_link_up(dev) == 1 &&
	      __atomic_load_n(((struct mlx_dev *)dev)->net->options.ifindex, __ATOMIC_RELAXED) ==
		      (int)if_nametoindex("left"))
		usleep(1000);
	expect_hop(dev, "10.9.9.9", "192.0.2.40");
	rdmadev_close(dev);
}

static void
ipv6_routes_are_the_hosts(void **state __rte_unused)
{
	struct rdmadev *dev;

	assert_ok(rdmadev_open(LEFT ",ip=fd00::1/64", &dev));
	ip("route add default via fe80::9 dev right metric 1");
	expect_hop(dev, "fd00::7", "fd00::7");
	expect_hop(dev, "fe80::7", "fe80::7");
	expect_hop(dev, "fd01::7", NULL);
	ip("route add default via fe80::20 dev left metric 20");
	expect_hop(dev, "fd01::7", "fe80::20");
	ip("route add fd01::/16 via fd00::16; route add fd01::/64 dev left");
	expect_hop(dev, "fd01:1::7", "fd00::16");
	expect_hop(dev, "fd01::7", "fd01::7");
	ip("route add fd03::/16 nexthop via fe80::9 dev right nexthop via fd00::33 dev left");
	expect_hop(dev, "fd03::7", "fd00::33");
	rdmadev_close(dev);
}

static void
the_devices_keys_come_before_the_hosts_routes(void **state __rte_unused)
{
	static const struct {
		const char *name, *to, *hop;
	} cases[] = {
		{LEFT ",gateway=192.0.2.99", "10.1.2.3", "192.0.2.99"},
		{LEFT ",ip=10.1.2.1/24", "10.1.2.3", "10.1.2.3"},
		{LEFT ",ip=10.1.2.1/24", "10.1.3.3", "192.0.2.10"},
		{LEFT ",ip=10.1.2.1", "10.1.3.3", "10.1.3.3"},
		{LEFT ",ip=192.0.2.2", "10.1.3.3", "192.0.2.10"},
		{LEFT ",ip=192.0.2.2/24,vlan=7", "10.1.3.3", NULL},
	};
	struct rdmadev *dev;

	ip("route add default via 192.0.2.10");
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_ok(rdmadev_open(cases[i].name, &dev));
		expect_hop(dev, cases[i].to, cases[i].hop);
		rdmadev_close(dev);
	}
}

#define ON_CABLE(test) cmocka_unit_test_setup_teardown(test, lay_cable, cut_cable)
#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, connect_over_cable, close_and_cut)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ON_CABLE(ipv4_routes_are_the_hosts),
		ON_CABLE(ipv6_routes_are_the_hosts),
		ON_CABLE(the_devices_keys_come_before_the_hosts_routes),
		ON_CABLE(a_macvlan_needs_its_old_mac_address),
		ON_CABLE(a_forked_worker_keeps_no_socket),
		ON_CABLE(a_lack_of_descriptors_is_named),
		CONNECTED(an_interface_goes_down_and_up),
		CONNECTED(a_renamed_interface_stays_in_use),
		CONNECTED(an_interface_is_made_again),
		CONNECTED(an_interface_is_made_again_with_its_old_index),
		{"an_interface_is_made_again without capabilities", an_interface_is_made_again,
		 connect_without_capabilities, close_and_cut, NULL},
		CONNECTED(frames_for_the_new_mac_address_arrive),
		CONNECTED(too_small_an_mtu_is_reported_as_down),
		CONNECTED(an_idle_device_sleeps_until_a_frame_arrives),
		cmocka_unit_test(an_idle_dpdk_port_is_polled_rarely),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	start_eal(argv[0]);
	return cmocka_run_group_tests_name("interfaces", tests, NULL, NULL) | rte_eal_cleanup();
}
