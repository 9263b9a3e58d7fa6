/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The shm fabric: whom a broadcast reaches, what daemons do to their process, and sleeping. */

#include <netinet/if_ether.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_eal.h>

#include "private_fd.h"
#include "rig.h"
#include "softhca/link/shm/shm.h"

#define NOBODY 65534

static struct shm_link *
link_of(const struct softhca *hca)
{
	return (struct shm_link *)hca->link;
}

static int
listen_at(struct shm_name name)
{
	int fd = shm_listen(&name);

	assert_true(fd >= 0);
	return fd;
}

/* Accept all frames that wait at a listener, and return their number. */
static unsigned int
take_frames(int listener)
{
	unsigned int count = 0;

	for (int fd; (fd = shm_accept(listener)) >= 0; count++)
		private_fd_close(fd);
	return count;
}

/* Broadcast an ARP request from side a for the address 192.0.2.@p host. */
static void
ask_for(uint8_t host)
{
	struct {
		struct ether_header ether;
		struct ether_arp arp;
	} frame = {.ether.ether_type = RTE_BE16(ETHERTYPE_ARP),
		   .arp = {.ea_hdr.ar_op = RTE_BE16(ARPOP_REQUEST), .arp_tpa = {192, 0, 2, host}}};

	memset(frame.ether.ether_dhost, 0xff, ETH_ALEN);
	shca_lock_all(hca_a);
	shm_send_frame(hca_a->link, hca_a->shards, (const uint8_t *)&frame, sizeof(frame));
	shca_unlock_all(hca_a);
}

static void
a_broadcast_reaches_members_beyond_those_that_left(void **state __rte_unused)
{
	const struct shm_fabric *fabric = &link_of(hca_a)->fabric;
	int survivor = listen_at(shm_name_of_number(fabric, 900)), newcomer;
	struct rdmadev *dev;

	/* A device announces its address when it opens. */
	assert_ok(rdmadev_open(device_name, &dev));
	UNTIL(take_frames(survivor) > 0)
		usleep(1000);
	rdmadev_close(dev);
	private_fd_close(survivor);

	newcomer = listen_at(shm_name_of_number(fabric, 2));
	ask_for(1);
	assert_true(take_frames(newcomer) > 0);
	private_fd_close(newcomer);
}

static void
an_arp_request_goes_only_to_the_owner_of_the_address(void **state __rte_unused)
{
	const uint8_t ip[ROCE_GID_SIZE] = {[10] = 0xff, 0xff, 192, 0, 2, 9};
	const struct shm_fabric *fabric = &link_of(hca_a)->fabric;
	int owner = listen_at(shm_name_of_ip(fabric, ip));
	int bystander = listen_at(shm_name_of_number(fabric, 2));

	for (int i = 0; i < 10; i++)
		ask_for(9);
	assert_int_equal(take_frames(owner), 10);
	/* Only the two devices' announcements may have reached the bystander. */
	assert_uint_in_range(take_frames(bystander), 0, 4);
	private_fd_close(owner);
	private_fd_close(bystander);
}

static void
a_child_keeps_neither_rings_nor_addresses(void **state)
{
	struct pair *pair = *state;
	struct rdmadev *dev;
	int status, ready[2], hold[2];
	struct shm_ring *ring;
	pid_t child;
	char byte;

	connect_pair(pair);
	ring = shca_find_qp(hca_a, query(pair->a.qp).qpn)->route->end.ring;
	assert_ok(rdmadev_open("soft,fabric=unit,ip=192.0.2.9", &dev));
	assert_ok(pipe(ready));
	assert_ok(pipe(hold));
	child = fork();
	if (child == 0) {
		close(hold[1]);
		_exit(write(ready[1], "", 1) != 1 || read(hold[0], &byte, 1) != 0 ||
		      msync(ring, 1, MS_ASYNC) == 0);
	}
	assert_int_equal(read(ready[0], &byte, 1), 1);
	rdmadev_close(dev);
	assert_ok(rdmadev_open("soft,fabric=unit,ip=192.0.2.9", &dev));
	rdmadev_close(dev);
	for (int i = 0; i < 2; i++) {
		close(ready[i]);
		close(hold[i]);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void
connect_and_write(struct pair *pair)
{
	create_qp(&pair->a);
	create_qp(&pair->b);
	connect_by_address(pair->a.qp, pair->b.dev, pair->b.qp);
	assert_ok(rdmadev_write(pair->a.qp, 1, local(&pair->a, 0, 8), remote(&pair->b, 0), NOW));
	expect_ok(&pair->a, 1, RDMADEV_OP_WRITE);
}

/*
 * Make the fabric's user a stranger to the process. Only root can change its user ID, so any other
 * user stays as it is, and the tests then cover only the members that have not changed.
 */
static bool
drop_privileges(void)
{
	return geteuid() == 0 && seteuid(NOBODY) == 0;
}

static struct rlimit usual_limit;

static int
restore_and_tear_down(void **state)
{
	return seteuid(getuid()) | setrlimit(RLIMIT_NOFILE, &usual_limit) | pair_teardown(state);
}

static void
a_member_that_drops_privileges_still_connects(void **state)
{
	struct pair *pair = *state;

	drop_privileges();
	connect_and_write(pair);
	assert_int_equal(device_counter(pair->b.dev, "link_refused"), 0);
}

static void
another_user_cannot_make_a_proof_of_membership(void **state)
{
	struct pair *pair = *state;
	struct shm_fabric forged = link_of(hca_a)->fabric;
	struct shm_end writer = {.socket = -1};
	const bool is_stranger = drop_privileges();
	struct shm_bells *bells;

	assert_ok(shm_create_bells(&forged, &bells));
	memcpy(writer.path.dst_mac, hca_b->link->mac, sizeof(writer.path.dst_mac));
	assert_ok(shm_connect(&forged, &writer));
	/* The receiver either answers with its bells or hangs up. */
	assert_int_equal(poll(&(struct pollfd){writer.socket, POLLIN, 0}, 1, 60000), 1);
	assert_int_equal(shm_read_message(&writer), !is_stranger);
	assert_int_equal(device_counter(pair->b.dev, "link_refused"), is_stranger);
	shm_disconnect(&writer);
	munmap(bells, sizeof(*bells));
	private_fd_close(forged.bells_fd);
}

/* Let the process open only @p spare more descriptors, which is 0 or 1. */
static void
limit_descriptors(int spare)
{
	const int lowest_free = dup(STDERR_FILENO);

	close(lowest_free);
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){spare > 0 ? lowest_free + 1 : 0,
							    usual_limit.rlim_max}));
}

static void
a_lack_of_descriptors_is_named_and_passes(void **state)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;
	struct pair *pair = *state;

	create_qp(&pair->a);
	conf.timeout_ms = 200;
	limit_descriptors(0);
	assert_refused(rdmadev_connect_wait(pair->a.qp, ip_of(pair->b.dev), 7471, &conf), EMFILE,
		       "file descriptors");
	assert_ok(setrlimit(RLIMIT_NOFILE, &usual_limit));
	connect_and_write(pair);
}

/* Send descriptors that nobody receives, until the kernel allows this user no more. */
static void
fill_flight(int sockets[2])
{
	const struct shm_end sink = {.socket = sockets[0]};
	const struct shm_fabric any = {.bells_fd = STDERR_FILENO};
	int ret;

	do
		ret = shm_pass_bells(&any, &sink);
	while (ret == 0);
	assert_int_equal(ret, -ETOOMANYREFS);
}

static void
a_ring_waits_until_the_kernel_will_pass_it(void **state)
{
	struct pair *pair = *state;
	const struct shca_route *route;
	bool was_postponed;
	int sockets[2];

	/* The limit does not apply to root. */
	drop_privileges();
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){150, usual_limit.rlim_max}));
	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, sockets));
	fill_flight(sockets);
	/* Leave a margin, since the user's other processes may be passing descriptors too. */
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, usual_limit.rlim_max}));
	connect_pair(pair);
	route = shca_find_qp(hca_a, query(pair->a.qp).qpn)->route;
	shca_lock_all(hca_a);
	was_postponed = route->is_postponed;
	shca_unlock_all(hca_a);
	assert_ok(setrlimit(RLIMIT_NOFILE, &usual_limit));
	close(sockets[0]);
	close(sockets[1]);
	assert_true(was_postponed);
	UNTIL(__atomic_load_n(&route->end.ring, __ATOMIC_RELAXED) != NULL)
		usleep(1000);
	expect_working(&pair->a);
}

/* Return a link that no HCA serves. The test calls its operations, with the shards of side b. */
static struct shm_link *
open_idle_link(struct shm_end *writer)
{
	struct softhca_options options;
	char why[SOFTHCA_WHY_SIZE];
	struct shca_link *link;

	assert_ok(softhca_options_parse("fabric=idle", &options, why));
	assert_ok(shca_shm_open(&options, &link, why));
	*writer = (struct shm_end){.socket = -1};
	memcpy(writer->path.dst_mac, link->mac, sizeof(link->mac));
	assert_ok(shm_connect(&((struct shm_link *)link)->fabric, writer));
	return (struct shm_link *)link;
}

static bool
is_readable(const struct shm_link *shm)
{
	return poll(&(struct pollfd){shm->link.fd, POLLIN, 0}, 1, 0) > 0;
}

/** Serve the link as the service thread does. Return the time for which that thread may sleep. */
static uint32_t
serve(struct shm_link *shm)
{
	struct shca_shard *shard = hca_b->shards;
	uint32_t wait_us;

	shm->link.ops->service(&shm->link, hca_b->shards);
	yield_lock(&shard->lock);
	shard->now = rte_rdtsc();
	wait_us = shm->link.ops->arm(&shm->link, shard);
	shm_receive(&shm->link, shard);
	yield_unlock(&shard->lock);
	return wait_us;
}

static void
a_ring_waits_for_the_receiver_to_have_descriptors(void **state __rte_unused)
{
	/* With one descriptor, the receiver can accept the connection but not take the ring. */
	for (int spare = 0; spare < 2; spare++) {
		struct shm_end writer;
		struct shm_link *shm = open_idle_link(&writer);
		uint32_t wait_us;

		__atomic_store_n(&writer.ring->slots[0].stamp, 1, __ATOMIC_RELEASE);
		limit_descriptors(spare);
		wait_us = serve(shm);
		assert_ok(setrlimit(RLIMIT_NOFILE, &usual_limit));
		assert_int_equal(shm->link.shortage, -EMFILE);
		assert_int_not_equal(wait_us, UINT32_MAX);
		assert_false(is_readable(shm));
		UNTIL(writer.ring->slots_read == 1)
			usleep(RTE_MIN(serve(shm), 1000u));
		shm_disconnect(&writer);
		shm->link.ops->close(&shm->link);
	}
}

static void
an_idle_link_needs_no_tick_and_misses_nothing(void **state __rte_unused)
{
	struct shm_end writer;
	struct shm_link *shm = open_idle_link(&writer);
	struct shca_route route = {.end = writer, .shm = shm};
	const struct roce_headers headers = {0};

	route.end.shard = hca_a->shards;
	for (uint32_t sent = 1; sent <= 3; sent++) {
		UNTIL(serve(shm) == UINT32_MAX)
			usleep(1000);
		assert_false(is_readable(shm));
		shca_lock_all(hca_a);
		shm_reserve(&route, sizeof(headers.bth), 0);
		shm_commit(&route, &headers);
		shca_unlock_all(hca_a);
		assert_true(is_readable(shm));
		/* A packet may cross the new request, so the receiver must look once more. */
		assert_int_not_equal(serve(shm), UINT32_MAX);
		assert_int_equal(writer.ring->slots_read, sent);
	}
	/* The sender dies after its last packet, before it can announce the packet. */
	writer.ring->slots[3].stamp = 4;
	private_fd_close(writer.socket);
	writer.socket = -1;
	assert_true(is_readable(shm));
	assert_int_equal(serve(shm), UINT32_MAX);
	assert_int_equal(writer.ring->slots_read, 4);
	assert_int_equal(shm->shards[0].rings, 0);
	shm_disconnect(&writer);
	shm->link.ops->close(&shm->link);
}

#define DAEMON_TEST(function) \
	cmocka_unit_test_setup_teardown(function, rig_setup, restore_and_tear_down)

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_broadcast_reaches_members_beyond_those_that_left),
		RIG_TEST(an_arp_request_goes_only_to_the_owner_of_the_address),
		RIG_TEST(a_child_keeps_neither_rings_nor_addresses),
		DAEMON_TEST(a_member_that_drops_privileges_still_connects),
		DAEMON_TEST(another_user_cannot_make_a_proof_of_membership),
		DAEMON_TEST(a_lack_of_descriptors_is_named_and_passes),
		DAEMON_TEST(a_ring_waits_for_the_receiver_to_have_descriptors),
		DAEMON_TEST(a_ring_waits_until_the_kernel_will_pass_it),
		RIG_TEST(an_idle_link_needs_no_tick_and_misses_nothing),
	};

	getrlimit(RLIMIT_NOFILE, &usual_limit);
	start_eal(argv[0]);
	return cmocka_run_group_tests_name("shm_fabric", tests, NULL, NULL) | rte_eal_cleanup();
}
