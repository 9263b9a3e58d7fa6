/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Bursts of mbufs, of every shape and from every kind of memory. */

#include <stdlib.h>

#include <rte_malloc.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#include "packet_fixture.h"

static int
set_up_frugal(void **state)
{
	return packet_setup_on(state, pair_setup, 100);
}

static int
set_up_lossy(void **state)
{
	return packet_setup_on(state, lossy_setup, 1023);
}

static uint16_t
length_of(uint32_t number)
{
	return number % 7 == 0 ? number % 40 : number * 37 % (ROOM + 1);
}

/** @param hoard Whether the receiver keeps its packets until its pool has run dry. */
static void
stream(struct rte_mempool *pool, uint32_t total, bool hoard)
{
	static struct rte_mbuf *kept[1024];
	uint32_t made = 0, received = 0, checked = 0, pending = 0;
	uint64_t seed = 1, dry_spells = 0;
	struct rte_mbuf *burst[100];
	uint8_t bytes[ROOM];

	UNTIL(checked == total) {
		uint32_t taken, wanted = random_below(&seed, RTE_DIM(burst));

		for (; pending < wanted && made < total; made++)
			burst[pending++] =
				fill_packet(rte_pktmbuf_alloc(pool), made, length_of(made));
		taken = rdmadev_pkt_tx_burst(sender, burst, pending);
		memmove(burst, burst + taken, (pending -= taken) * sizeof(struct rte_mbuf *));
		received += rdmadev_pkt_rx_burst(receiver, kept + received - checked,
						 random_below(&seed, 70));
		if (hoard && received < total && received - checked < rx_pool->size)
			continue;
		dry_spells += rte_mempool_avail_count(rx_pool) == 0;
		for (uint32_t i = 0; checked < received; i++, checked++) {
			random_fill(checked, bytes, length_of(checked));
			expect_bytes(kept[i], bytes, length_of(checked));
		}
	}
	assert_true(!hoard || (dry_spells > 1 && packet_counter(receiver, "rx_no_mbuf") > 0));
	assert_int_equal(packet_counter(sender, "tx_packets"), total);
	assert_int_equal(packet_counter(receiver, "rx_packets"), total);
	assert_int_equal(packet_counter(receiver, "rx_bytes"), packet_counter(sender, "tx_bytes"));
	await_sends();
}

static void
bursts_arrive_whole_and_in_order(void **state)
{
	start_queues(*state);
	stream(tx_pool, 3000, false);
}

static void
bursts_arrive_whole_and_in_order_under_faults(void **state)
{
	need_loss(*state);
	bursts_arrive_whole_and_in_order(state);
	expect_faults_struck(*state);
}

static void
an_empty_pool_slows_the_sender_and_loses_nothing(void **state)
{
	start_queues(*state);
	stream(tx_pool, 600, true);
}

static void
a_full_ring_gives_a_short_count(void **state)
{
	struct pair *pair = *state;
	struct rte_mbuf *burst[DEPTH + 10];

	for (size_t i = 0; i < RTE_DIM(burst); i++)
		burst[i] = packet_of(i, 64);
	pkt_conf.pool = tx_pool;
	assert_ok(rdmadev_pkt_create(pair->a.dev, &pkt_conf, &sender));
	assert_int_equal(rdmadev_pkt_tx_burst(sender, burst, RTE_DIM(burst)), 0);
	pkt_conf.max_length = ROOM;
	pkt_conf.pool = NULL;
	qp_conf.recv_depth = 0;
	assert_ok(rdmadev_pkt_create(pair->b.dev, &pkt_conf, &receiver));
	connect_queues();
	send_all(burst, DEPTH);
	for (int i = 0; i < 100; i++) {
		assert_int_equal(rdmadev_pkt_tx_burst(sender, burst + DEPTH, 10), 0);
		rdmadev_progress(pair->b.dev);
	}
	rte_pktmbuf_free_bulk(burst + DEPTH, 10);
	assert_ok(rdmadev_pkt_destroy(sender));
	assert_int_equal(rte_mempool_in_use_count(tx_pool), 0);
}

static void
chains_and_clones(void **state)
{
	struct rte_mbuf *packet;

	pkt_conf.max_length = 3 * ROOM;
	qp_conf.recv_depth = 4;
	start_queues(*state);
	for (unsigned int segments = 1; segments <= 4; segments++) {
		expect_intact(chain_of(segments, 1));
		expect_intact(chain_of(segments, 3 * ROOM / 4));
	}
	expect_intact(chain_of(3, ROOM));
	expect_intact(chain_of(9, 0));
	expect_copied(chain_of(5, 10));
	expect_too_long(chain_of(4, ROOM));

	packet = chain_of(2, 500);
	expect_intact(rte_pktmbuf_clone(packet, rx_pool));
	rte_pktmbuf_refcnt_update(packet, 1);
	expect_intact(packet);
	expect_intact(packet);
}

static void
count_release(void *addr __rte_unused, void *count)
{
	++*(int *)count;
}

static struct rte_mbuf *
external(uint8_t *at, uint16_t length, struct rte_mbuf_ext_shared_info *shared)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc(tx_pool);

	rte_mbuf_ext_refcnt_update(shared, 1);
	rte_pktmbuf_attach_extbuf(packet, at, RTE_BAD_IOVA, length, shared);
	return fill_packet(packet, length, length);
}

static void
external_buffers(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	static int releases;
	static struct rte_mbuf_ext_shared_info shared = {count_release, &releases, 1};

	start_queues(*state);
	expect_copied(external(a->buffer, 100, &shared));
	/* Three pieces in one page, and one of many pages. */
	for (size_t at = 0; at <= 3000; at += 1000)
		assert_ok(rdmadev_extmem_register(a->dev, NULL, a->buffer + at,
						  at < 3000 ? 1000 : 100000));
	assert_refused(rdmadev_extmem_register(a->dev, NULL, a->buffer + 999, 2), EEXIST,
		       "overlaps");
	for (size_t at = 0; at <= 3000; at += 1000)
		expect_intact(external(a->buffer + at, 1000, &shared));
	expect_intact(external(a->buffer + 101000, 2000, &shared));
	expect_copied(external(a->buffer + 101001, 2000, &shared));
	expect_copied(external(a->buffer + 999, 2, &shared));

	expect_intact(external(a->buffer, 1000, &shared));
	await_sends();
	assert_ok(rdmadev_extmem_deregister(a->dev, NULL, a->buffer));
	assert_refused(rdmadev_extmem_deregister(a->dev, NULL, a->buffer), ENOENT,
		       "not been registered");
	expect_copied(external(a->buffer, 1000, &shared));
	expect_intact(external(a->buffer + 1000, 1000, &shared));
	await_sends();
	assert_int_equal(rte_mbuf_ext_refcnt_read(&shared), 1);
}

static void
send_every_mbuf_of(struct pair *pair, struct rte_mempool *pool)
{
	struct rte_mbuf *all[64];
	unsigned int count = rte_mempool_avail_count(pool);
	uint64_t copied;

	assert_uint_in_range(count, 8, RTE_DIM(all));
	expect_copied(fill_packet(rte_pktmbuf_alloc(pool), 0, 1));
	await_sends();
	copied = packet_counter(sender, "tx_copied");
	assert_ok(rdmadev_mempool_register(pair->a.dev, NULL, pool));
	assert_ok(rte_pktmbuf_alloc_bulk(pool, all, count));
	for (unsigned int i = 0; i < count; i++)
		expect_intact(fill_packet(all[i], i, ROOM));
	assert_int_equal(packet_counter(sender, "tx_copied"), copied);
	UNTIL(rte_mempool_in_use_count(pool) == 0)
		rdmadev_pkt_tx_burst(sender, NULL, 0);
	assert_ok(rdmadev_mempool_deregister(pair->a.dev, NULL, pool));
	end_pool(pool);
}

static void
pools_that_are_made_later(void **state)
{
	enum { CHUNK = 20000, STRIDE = 24000, CHUNKS = 5, BUFFER = RTE_PKTMBUF_HEADROOM + ROOM };
	struct pair *pair = *state;
	struct rte_pktmbuf_extmem pinned = {pair->a.buffer, RTE_BAD_IOVA, BUFFER_SIZE, BUFFER + 64};
	struct rte_mempool *pool =
		rte_mempool_create_empty("chunks", 64, sizeof(struct rte_mbuf) + BUFFER, 0,
					 sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY, 0);

	start_queues(pair);
	assert_ok(rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL));
	rte_pktmbuf_pool_init(pool, NULL);
	for (size_t i = CHUNKS; i > 0; i--)
		assert_true(rte_mempool_populate_iova(pool, (char *)pair->a.buffer + i * STRIDE,
						      RTE_BAD_IOVA, CHUNK, NULL, NULL) > 0);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	pool->size = pool->populated_size;
	assert_int_equal(pool->nb_mem_chunks, CHUNKS);
	send_every_mbuf_of(pair, pool);
	send_every_mbuf_of(pair, rte_pktmbuf_pool_create_extbuf("pinned", 63, 0, 0, BUFFER,
								SOCKET_ID_ANY, &pinned, 1));
	assert_refused(rdmadev_mempool_deregister(pair->a.dev, NULL, tx_pool), ENOENT, "");
}

/* The first packets find the receiver's ring, and the others wait for it to be filled again. */
static void
a_queue_with_room_takes_every_packet(void **state)
{
	struct rte_mempool *foreign = make_pool("foreign", DEPTH);
	uint8_t bytes[ROOM];

	qp_conf.recv_depth = 4;
	start_queues(*state);
	for (uint32_t i = 0; i < DEPTH; i++) {
		struct rte_mbuf *packet = fill_packet(rte_pktmbuf_alloc(foreign), i, ROOM);

		send_all(&packet, 1);
	}
	for (uint32_t i = 0; i < DEPTH; i++) {
		random_fill(i, bytes, ROOM);
		expect_bytes(next_packet(), bytes, ROOM);
	}
	assert_ok(rdmadev_pkt_tx_drain(sender, 1000 * (int)PATIENCE_SECONDS));
	assert_int_equal(packet_counter(sender, "tx_copied"), DEPTH);
	end_pool(foreign);
}

/* With a small ring, the copies wrap round the bounce buffer many times and at many offsets. */
static void
copies_arrive_whole_and_in_order(void **state)
{
	struct rte_mempool *foreign = make_pool("foreign", 255);

	qp_conf.send_depth = 7;
	start_queues(*state);
	stream(foreign, 1500, false);
	assert_true(packet_counter(sender, "tx_copied") > 1400);
	assert_ok(rdmadev_pkt_tx_drain(sender, 1000 * (int)PATIENCE_SECONDS));
	end_pool(foreign);
}

static void
a_queue_without_a_pool_copies_too(void **state)
{
	struct pair *pair = *state;

	pkt_conf.pool = rx_pool;
	assert_ok(rdmadev_pkt_create(pair->b.dev, &pkt_conf, &receiver));
	pkt_conf.pool = NULL;
	pkt_conf.max_length = ROOM;
	qp_conf.recv_depth = 0;
	assert_ok(rdmadev_pkt_create(pair->a.dev, &pkt_conf, &sender));
	connect_queues();
	expect_intact(chain_of(100, 20));
	assert_int_equal(packet_counter(sender, "tx_copied"), 1);
}

static void
datagrams_come_without_their_header(void **state)
{
	struct pair *pair = *state;
	struct rdmadev_endpoint endpoint;
	struct rdmadev_ah *ah;
	struct rte_mbuf *packet;

	need(pair, RDMADEV_CAP_UD);
	qp_conf.type = RDMADEV_QP_UD;
	pkt_conf.max_length = 1024;
	start_queues(pair);
	packet = packet_of(1, 1024);
	assert_int_equal(rdmadev_pkt_tx_burst(sender, &packet, 1), 0);
	assert_ok(rdmadev_qp_endpoint(rdmadev_pkt_qp(receiver), &endpoint));
	assert_ok(rdmadev_ah_create(pair->a.dev, NULL, &endpoint, &ah));
	assert_ok(rdmadev_pkt_set_destination(sender, ah));
	expect_intact(packet);
	expect_intact(chain_of(2, 30));
	expect_too_long(packet_of(2, 1025));
}

static void
bad_configurations_are_named(void **state)
{
	struct side *a = &((struct pair *)*state)->a;

	assert_refused(rdmadev_pkt_create(a->dev, &pkt_conf, &sender), EINVAL, "give a pool");
	pkt_conf.pool = tx_pool;
	pkt_conf.max_length = 1 << 20;
	assert_refused(rdmadev_pkt_create(a->dev, &pkt_conf, &sender), EINVAL, "larger mbufs");
	pkt_conf.max_length = 0;
	assert_refused(rdmadev_pkt_create(a->dev, &pkt_conf, &sender), EINVAL, "max_length");
	pkt_conf.max_length = 100;
	qp_conf.retries = 8;
	assert_refused(rdmadev_pkt_create(a->dev, &pkt_conf, &sender), EINVAL, "retries");
	qp_conf.send_cq = a->cq;
	assert_refused(rdmadev_pkt_create(a->dev, &pkt_conf, &sender), EINVAL, "its own CQs");
}

SUITE(packets, PACKET_TEST(bursts_arrive_whole_and_in_order),
      cmocka_unit_test_setup_teardown(bursts_arrive_whole_and_in_order_under_faults, set_up_lossy,
				      packet_teardown),
      cmocka_unit_test_setup_teardown(an_empty_pool_slows_the_sender_and_loses_nothing,
				      set_up_frugal, packet_teardown),
      PACKET_TEST(a_full_ring_gives_a_short_count), PACKET_TEST(chains_and_clones),
      PACKET_TEST(external_buffers), PACKET_TEST(pools_that_are_made_later),
      PACKET_TEST(a_queue_with_room_takes_every_packet),
      PACKET_TEST(copies_arrive_whole_and_in_order), PACKET_TEST(a_queue_without_a_pool_copies_too),
      PACKET_TEST(datagrams_come_without_their_header), PACKET_TEST(bad_configurations_are_named));
