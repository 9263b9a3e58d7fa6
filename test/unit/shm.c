/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The shm link: who may join, what is left behind, and peers that misbehave. */

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_eal.h>

#include "private_fd.h"
#include "rig.h"
#include "softhca/link/shm/shm.h"

#define NOBODY 65534

static struct shm_fabric unit = {.name = "unit"};

static struct shm_end
writer_to(const struct side *side)
{
	struct shm_end writer = {.socket = -1};

	memcpy(writer.path.dst_mac, rdmadev_info_get(side->dev)->mac, 6);
	return writer;
}

static void
another_user_is_kept_out_both_ways(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct shm_end writer = writer_to(a);
	struct shm_name ours = shm_name_of_mac(&unit, writer.path.dst_mac), squatted;
	int status, ready[2];
	pid_t child;

	if (geteuid() != 0) {
		print_message("Skipped: only root can play another user\n");
		skip();
	}
	writer.path.dst_mac[5] ^= 1;
	squatted = shm_name_of_mac(&unit, writer.path.dst_mac);
	assert_ok(pipe(ready));
	child = fork();
	if (child == 0) {
		/* It knocks at our name, and listens on one that could be a member's. */
		int in, out, caller;
		char byte;

		if (setuid(NOBODY) < 0)
			_exit(1);
		in = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		out = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		if (bind(in, (struct sockaddr *)&squatted.address, squatted.size) < 0 ||
		    listen(in, 1) < 0 ||
		    connect(out, (struct sockaddr *)&ours.address, ours.size) < 0 ||
		    write(ready[1], "", 1) != 1)
			_exit(1);
		caller = accept(in, NULL, NULL);
		_exit(recv(out, &byte, 1, 0) != 0 || recv(caller, &byte, 1, 0) != 0);
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &status, 1), 1);
	close(ready[0]);
	assert_int_equal(shm_connect(&unit, &writer), -EACCES);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	UNTIL(device_counter(a->dev, "link_refused") == 1)
		continue;
}

static bool
has_reader(struct softhca *hca)
{
	bool has;

	shca_lock_all(hca);
	has = !LIST_EMPTY(&((struct shm_link *)hca->link)->shards[0].polled);
	shca_unlock_all(hca);
	return has;
}

static void
a_killed_member_leaves_nothing(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	unsigned int descriptors = count_entries("/proc/self/fd"),
		     files = count_entries("/dev/shm");
	struct shm_end writer = writer_to(a);
	const uint8_t ip[16] = {[10] = 0xff, 0xff, 192, 0, 2, 9};
	const struct shm_name name = shm_name_of_ip(&unit, ip);
	struct rdmadev *dev = NULL;
	pid_t child = fork();

	if (child == 0) {
		if (shm_listen(&name) >= 0 && shm_connect(&unit, &writer) == 0 &&
		    prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
			pause();
		_exit(1);
	}
	UNTIL(has_reader(hca_a))
		usleep(1000);
	assert_refused(rdmadev_open("soft,fabric=unit,ip=192.0.2.9", &dev), EADDRINUSE,
		       "another member has this IP");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	UNTIL(!has_reader(hca_a) && count_entries("/proc/self/fd") <= descriptors)
		usleep(1000);
	assert_int_equal(count_entries("/dev/shm"), files);
	assert_ok(rdmadev_open("soft,fabric=unit,ip=192.0.2.9/24", &dev));
	rdmadev_close(dev);
}

static void
fabrics_are_apart(void **state)
{
	struct pair *pair = *state;
	struct shm_end writer = writer_to(&pair->a);

	assert_int_equal(shm_connect(&(struct shm_fabric){"elsewhere", unit.uid, -1}, &writer),
			 -ECONNREFUSED);
}

static void
a_scribbled_ring_is_only_bad_packets(void **state)
{
	struct pair *pair = *state;
	struct shm_end writer = writer_to(&pair->b);

	connect_pair(pair);
	writer.path.dst_shard = shca_shard_of_qpn(query(pair->b.qp).qpn);
	assert_ok(shm_connect(&unit, &writer));
	for (uint32_t i = 0; i < SHM_SLOTS; i++) {
		struct shm_slot *slot = &writer.ring->slots[i];

		random_fill(i, (uint8_t *)slot + sizeof(slot->stamp),
			    sizeof(*slot) - sizeof(slot->stamp));
		slot->header_size %= i % 2 == 0 ? 48 : UINT16_MAX;
		slot->payload_size %= i % 4 < 2 ? 5000 : UINT16_MAX;
		__atomic_store_n(&slot->stamp, i + 1, __ATOMIC_RELEASE);
	}
	UNTIL(device_counter(pair->b.dev, "rx_drop_malformed") == SHM_SLOTS)
		collect(&pair->b);
	shm_disconnect(&writer);
	assert_true(all_bytes_are(pair->b.buffer, BUFFER_SIZE, UNTOUCHED));
	expect_working(&pair->a);
}

static struct shm_ring *
ring_from(struct softhca *hca, struct rdmadev_qp *qp)
{
	uint32_t qpn = query(qp).qpn;
	struct shm_ring *ring;

	shca_lock_all(hca);
	ring = shca_find_qp(hca, qpn)->route->end.ring;
	shca_unlock_all(hca);
	/* A mapping of its own, as another process would have. */
	ring = mremap(ring, 0, sizeof(*ring), MREMAP_MAYMOVE);
	assert_ok(madvise(ring, sizeof(*ring), MADV_DOFORK));
	return ring;
}

/* Headers of packets in flight, which have a valid key; the reader's counts; and anything else. */
static void
scribble_for_ever(struct shm_ring *const rings[2], uint64_t seed)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		struct shm_ring *ring = rings[random_below(&seed, 2)];
		uint32_t next = __atomic_load_n(&ring->slots_read, __ATOMIC_RELAXED) +
				random_below(&seed, 8);
		volatile uint8_t *places[] = {(uint8_t *)&ring->slots[next % SHM_SLOTS] +
						      random_below(&seed, 40),
					      (uint8_t *)ring + random_below(&seed, 8),
					      (uint8_t *)ring + random_below(&seed, sizeof(*ring))};

		*places[random_below(&seed, 64) > 0 ? 0 : 1 + random_below(&seed, 2)] ^=
			1 << random_below(&seed, 8);
	}
}

static void
a_scribbling_process_stays_inside_registered_memory(void **state)
{
	enum { WINDOW = 8192, REST = BUFFER_SIZE - 2 * WINDOW, ROUNDS = 12, REQUESTS = 4000 };
	struct pair *pair = *state;
	struct side *sides[] = {&pair->a, &pair->b};
	struct rdmadev_completion got;
	unsigned int failures = 0;

	for (size_t i = 0; i < 2; i++) {
		assert_ok(rdmadev_mr_deregister(sides[i]->mr));
		sides[i]->mr = make_mr(sides[i], NULL, WINDOW, WINDOW, RDMADEV_ACCESS_ALL);
		sides[i]->conf.ack_timeout_us = 2000;
		sides[i]->conf.rnr_retries = 0;
	}
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		struct shm_ring *rings[2];
		pid_t child;

		connect_pair(pair);
		assert_ok(rdmadev_write(pair->a.qp, 0, local(&pair->a, 0, 8), remote(&pair->b, 0),
					NOW));
		next_completion(&pair->a);
		rings[0] = ring_from(hca_a, pair->a.qp);
		rings[1] = ring_from(hca_b, pair->b.qp);
		child = fork();
		if (child == 0)
			scribble_for_ever(rings, round);
		got.status = RDMADEV_STATUS_OK;
		for (uint64_t id = 0; id < REQUESTS && got.status == RDMADEV_STATUS_OK; id++) {
			uint32_t size = random_below(&seed, WINDOW);

			assert_ok((id % 2 ? rdmadev_read : rdmadev_write)(
				pair->a.qp, id, local(&pair->a, WINDOW - size, size),
				remote(&pair->b, WINDOW - size), NOW));
			got = next_completion(&pair->a);
			assert_int_equal(got.id, id);
		}
		failures += got.status != RDMADEV_STATUS_OK;
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
		for (size_t i = 0; i < 2; i++) {
			munmap(rings[i], sizeof(*rings[i]));
			assert_true(all_bytes_are(sides[i]->buffer, WINDOW, UNTOUCHED));
			assert_true(all_bytes_are(sides[i]->buffer + 2 * (size_t)WINDOW, REST,
						  UNTOUCHED));
			assert_ok(rdmadev_qp_reset(sides[i]->qp));
		}
	}
	assert_true(failures > 0);
}

static void
a_count_that_only_changes_is_no_progress(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct shm_ring *ring;
	uint32_t nonsense = 1u << 31;
	uint8_t status = RDMADEV_STATUS_OK;

	a->conf.ack_timeout_us = 2000;
	connect_pair(pair);
	expect_working(a);
	ring = ring_from(hca_a, a->qp);
	/* The ring comes to look full when nothing is unacknowledged, so no timer runs. */
	for (uint32_t id = 0; status == RDMADEV_STATUS_OK; id++) {
		assert_true(id < 100 * SHM_SLOTS);
		__atomic_store_n(&ring->slots_read, nonsense++, __ATOMIC_RELAXED);
		assert_ok(rdmadev_write(a->qp, id, local(a, 0, 8), remote(&pair->b, 0), NOW));
		UNTIL(a->backlog_head != a->backlog_tail) {
			collect(&pair->b);
			__atomic_store_n(&ring->slots_read, nonsense++, __ATOMIC_RELAXED);
			collect(a);
		}
		status = next_completion(a).status;
	}
	munmap(ring, sizeof(*ring));
	assert_int_equal(status, RDMADEV_STATUS_RETRY_EXCEEDED);
}

static void
a_bad_hello_is_refused(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct shm_end writer = writer_to(a);

	writer.path.dst_shard = SHCA_SHARDS;
	assert_ok(shm_connect(&unit, &writer));
	UNTIL(device_counter(a->dev, "link_refused") == 1)
		continue;
	shm_disconnect(&writer);
}

static void
datagrams_to_a_stuck_or_missing_member_still_complete(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_endpoint peer;
	struct rdmadev_ah *ah;
	struct shm_name name;
	int stuck;

	a->conf.type = RDMADEV_QP_UD;
	create_qp(a);
	assert_ok(rdmadev_qp_endpoint(a->qp, &peer));
	peer.mac[5] ^= 1;
	assert_ok(rdmadev_ah_create(a->dev, NULL, &peer, &ah));
	assert_ok(rdmadev_send_to(a->qp, 0, local(a, 0, 8), ah, NOW));
	expect_ok(a, 0, RDMADEV_OP_SEND);
	assert_int_equal(device_counter(a->dev, "tx_drop_no_peer"), 1);

	name = shm_name_of_mac(&unit, peer.mac);
	stuck = shm_listen(&name);
	assert_true(stuck >= 0);
	UNTIL(device_counter(a->dev, "tx_drop_stalled") > 0) {
		assert_ok(rdmadev_send_to(a->qp, 1, local(a, 0, 4096), ah, NOW));
		expect_ok(a, 1, RDMADEV_OP_SEND);
	}
	private_fd_close(stuck);
}

static void
many_members_reach_each_other(void **state)
{
	enum { MEMBERS = 12 };
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev *devs[MEMBERS];
	struct rdmadev_endpoint hub;

	a->conf.type = RDMADEV_QP_UD;
	create_qp(a);
	assert_ok(rdmadev_qp_endpoint(a->qp, &hub));
	for (uint64_t i = 0; i < MEMBERS; i++) {
		struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
		struct rdmadev_qp *qp;
		struct rdmadev_ah *ah;

		conf.type = RDMADEV_QP_UD;
		assert_ok(rdmadev_open(device_name, &devs[i]));
		assert_ok(rdmadev_cq_create(devs[i], NULL, &conf.send_cq));
		assert_ok(rdmadev_qp_create(devs[i], &conf, &qp));
		assert_ok(rdmadev_ah_create(devs[i], NULL, &hub, &ah));
		assert_ok(rdmadev_recv(a->qp, i, local(a, 0, 100)));
		assert_ok(rdmadev_send_to(qp, 0, rdmadev_inline_sge(&i, 8), ah,
					  NOW | RDMADEV_F_INLINE));
		expect_ok(a, i, RDMADEV_OP_RECV);
		assert_int_equal(*word_at(a, RDMADEV_GRH_SIZE), i);
	}
	for (size_t i = 0; i < MEMBERS; i++)
		rdmadev_close(devs[i]);
}

static struct shm_shard *
shard_of(struct softhca *hca, struct rdmadev_qp *qp)
{
	return &((struct shm_link *)hca->link)->shards[shca_shard_of_qpn(query(qp).qpn)];
}

static unsigned int
count_readers(struct softhca *hca, const struct shm_shard *own, enum shm_attention attention)
{
	const struct shm_end *reader;
	unsigned int count = 0;

	shca_lock_all(hca);
	for (size_t bit = 0; bit < SHM_BELL_BITS; bit++)
		LIST_FOREACH(reader, &own->readers[bit], link)
			count += reader->attention == attention;
	shca_unlock_all(hca);
	return count;
}

/* Connect idle senders to b's QP, and wait until b polls only the last few rings. */
static void
add_idle_senders(struct pair *pair, struct shm_end *writers, unsigned int count,
		 unsigned int others)
{
	const struct shm_shard *own = shard_of(hca_b, pair->b.qp);

	for (unsigned int i = 0; i < count; i++) {
		writers[i] = writer_to(&pair->b);
		writers[i].path.dst_shard = shca_shard_of_qpn(query(pair->b.qp).qpn);
		assert_ok(shm_connect(&unit, &writers[i]));
	}
	UNTIL(count_readers(hca_b, own, SHM_BY_BELL) == count + others - SHM_ALWAYS_POLLED)
		collect(&pair->b);
}

static bool
has_bells(struct softhca *hca, uint32_t qpn)
{
	bool has;

	shca_lock_all(hca);
	has = shca_find_qp(hca, qpn)->route->end.bells != NULL;
	shca_unlock_all(hca);
	return has;
}

static void
an_idle_ring_is_announced_by_the_bell(void **state)
{
	struct pair *pair = *state;
	struct shm_end writers[2 * SHM_ALWAYS_POLLED];
	struct rdmadev_remote target = remote(&pair->b, 0);
	struct rdmadev_sge source = local(&pair->a, 0, 8);
	struct shm_shard *own;
	uint64_t bell;
	int ret;

	connect_pair(pair);
	own = shard_of(hca_b, pair->b.qp);
	UNTIL(has_bells(hca_a, query(pair->a.qp).qpn))
		usleep(100);
	add_idle_senders(pair, writers, RTE_DIM(writers), 1);

	shca_lock_all(hca_b);
	ret = rdmadev_write(pair->a.qp, 1, source, target, NOW);
	bell = *own->bell;
	own->next_review = UINT64_MAX;
	shca_drain_link(hca_b);
	shca_unlock_all(hca_b);
	assert_ok(ret);
	assert_int_equal(bell, 1);
	assert_int_equal(count_readers(hca_b, own, SHM_POLLED), SHM_ALWAYS_POLLED + 1);
	expect_ok(&pair->a, 1, RDMADEV_OP_WRITE);
	for (size_t i = 0; i < RTE_DIM(writers); i++)
		shm_disconnect(&writers[i]);
}

static void
a_packet_is_found_although_no_bell_rings(void **state)
{
	struct pair *pair = *state;
	struct shm_end writers[SHM_BELL_BITS + 6];

	create_qp(&pair->b);
	add_idle_senders(pair, writers, RTE_DIM(writers), 0);
	/* Each sender dies straight after its packet, which has no headers. */
	for (size_t i = 0; i < RTE_DIM(writers); i++) {
		__atomic_store_n(&writers[i].ring->slots[0].stamp, 1, __ATOMIC_RELEASE);
		shm_disconnect(&writers[i]);
	}
	UNTIL(device_counter(pair->b.dev, "rx_drop_malformed") == RTE_DIM(writers))
		collect(&pair->b);
}

static void
the_fast_path_forgets_a_deregistered_mr(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_mr *mr = make_mr(&pair->b, NULL, 0, 64, RDMADEV_ACCESS_ALL);
	struct rdmadev_remote target = rdmadev_mr_remote(mr, 0);

	connect_pair(pair);
	assert_ok(rdmadev_write(pair->a.qp, 1, local(&pair->a, 0, 8), target, NOW));
	expect_ok(&pair->a, 1, RDMADEV_OP_WRITE);
	assert_ok(rdmadev_mr_deregister(mr));
	target.addr += 8;
	assert_ok(rdmadev_write(pair->a.qp, 2, local(&pair->a, 0, 8), target, NOW));
	assert_int_equal(next_completion(&pair->a).status, RDMADEV_STATUS_REMOTE_ACCESS);
	assert_true(all_bytes_are(pair->b.buffer + 8, 8, UNTOUCHED));
}

/** @return A bit for each of 64 datagrams that got through. */
static uint64_t
survivors(const char *name)
{
	static uint64_t slots[64][6];
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_endpoint itself;
	struct rdmadev *dev;
	struct rdmadev_qp *qp;
	struct rdmadev_ah *ah;
	struct rdmadev_mr *mr;
	uint64_t seen = 0;

	conf.type = RDMADEV_QP_UD;
	memset(slots, 0, sizeof(slots));
	assert_ok(rdmadev_open(name, &dev));
	assert_ok(rdmadev_mr_register(dev, NULL, slots, sizeof(slots), RDMADEV_ACCESS_LOCAL_WRITE,
				      &mr));
	assert_ok(rdmadev_cq_create(dev, NULL, &conf.send_cq));
	assert_ok(rdmadev_qp_create(dev, &conf, &qp));
	assert_ok(rdmadev_qp_endpoint(qp, &itself));
	assert_ok(rdmadev_ah_create(dev, NULL, &itself, &ah));
	for (uint64_t i = 0, bit = 1; i < 64; i++, bit <<= 1) {
		assert_ok(rdmadev_recv(qp, i,
				       rdmadev_mr_sge(mr, i * sizeof(slots[0]), sizeof(slots[0]))));
		assert_ok(rdmadev_send_to(qp, 0, rdmadev_inline_sge(&bit, 8), ah,
					  RDMADEV_F_SUBMIT | RDMADEV_F_INLINE));
	}
	UNTIL(device_counter(dev, "rx_packets") + device_counter(dev, "fault_lost") == 64)
		rdmadev_progress(dev);
	rdmadev_close(dev);
	for (size_t i = 0; i < 64; i++)
		seen |= slots[i][5];
	return seen;
}

static void
a_seed_repeats_its_faults(void **state __rte_unused)
{
	uint64_t first = survivors("soft,loss=0.5,seed=7");

	assert_uint_in_range(__builtin_popcountll(first), 16, 48);
	assert_int_equal(survivors("soft,loss=0.5,seed=7"), first);
	assert_int_not_equal(survivors("soft,loss=0.5,seed=8"), first);
	assert_int_equal(survivors("soft,loss=1"), 0);
	assert_int_equal(survivors("soft,reorder=1"), UINT64_MAX);
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(another_user_is_kept_out_both_ways),
		RIG_TEST(a_killed_member_leaves_nothing),
		RIG_TEST(fabrics_are_apart),
		RIG_TEST(a_scribbled_ring_is_only_bad_packets),
		RIG_TEST(a_scribbling_process_stays_inside_registered_memory),
		RIG_TEST(a_count_that_only_changes_is_no_progress),
		RIG_TEST(a_bad_hello_is_refused),
		RIG_TEST(datagrams_to_a_stuck_or_missing_member_still_complete),
		RIG_TEST(many_members_reach_each_other),
		RIG_TEST(an_idle_ring_is_announced_by_the_bell),
		RIG_TEST(a_packet_is_found_although_no_bell_rings),
		RIG_TEST(the_fast_path_forgets_a_deregistered_mr),
		cmocka_unit_test(a_seed_repeats_its_faults),
	};

	unit.uid = geteuid();
	start_eal(argv[0]);
	return cmocka_run_group_tests_name("shm", tests, NULL, NULL) | rte_eal_cleanup();
}
