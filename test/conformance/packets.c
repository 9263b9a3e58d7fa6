/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Bursts of mbufs. Every test ends with each pool whole. */

#include <stdlib.h>

#include <rte_malloc.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

#include <rdmadev_pkt.h>

#include "fixture.h"

#define ROOM 2048
#define DEPTH 64

static struct rte_mempool *tx_pool, *rx_pool;
static struct rdmadev_pkt *sender, *receiver;
static struct rdmadev_pkt_conf conf;
static struct rdmadev_qp_conf qp_conf;

static struct rte_mempool *
make_pool(const char *name, unsigned int size)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		name, size, 0, 0, RTE_PKTMBUF_HEADROOM + ROOM, SOCKET_ID_ANY);

	assert_non_null(pool);
	return pool;
}

static void
end_pool(struct rte_mempool *pool)
{
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
	rte_mempool_free(pool);
}

static int
set_up_on(void **state, int (*set_up_pair)(void **), unsigned int rx_pool_size)
{
	tx_pool = make_pool("tx", 511);
	rx_pool = make_pool("rx", rx_pool_size);
	conf = (struct rdmadev_pkt_conf)RDMADEV_PKT_CONF_DEFAULT;
	conf.qp = &qp_conf;
	qp_conf = (struct rdmadev_qp_conf)RDMADEV_QP_CONF_DEFAULT;
	qp_conf.send_depth = qp_conf.recv_depth = DEPTH;
	qp_conf.max_send_sge = 4;
	return set_up_pair(state);
}

static int
set_up(void **state)
{
	return set_up_on(state, pair_setup, 1023);
}

static int
set_up_frugal(void **state)
{
	return set_up_on(state, pair_setup, 100);
}

static int
set_up_lossy(void **state)
{
	return set_up_on(state, lossy_setup, 1023);
}

static int
tear_down(void **state)
{
	pair_teardown(state);
	end_pool(tx_pool);
	end_pool(rx_pool);
	return 0;
}

static uint64_t
counter(const struct rdmadev_pkt *pkt, const char *name)
{
	struct rdmadev_counter counters[MAX_COUNTERS];

	return find_counter(counters, rdmadev_pkt_counters(pkt, counters, MAX_COUNTERS), name);
}

static void
connect_queues(void)
{
	connect_qps(rdmadev_pkt_qp(sender), rdmadev_pkt_qp(receiver));
}

static void
start(struct pair *pair)
{
	conf.pool = tx_pool;
	assert_ok(rdmadev_pkt_create(pair->a.dev, &conf, &sender));
	conf.pool = rx_pool;
	assert_ok(rdmadev_pkt_create(pair->b.dev, &conf, &receiver));
	if (qp_conf.type == RDMADEV_QP_RC)
		connect_queues();
}

static struct rte_mbuf *
fill(struct rte_mbuf *packet, uint64_t seed, uint16_t length)
{
	assert_non_null(packet);
	random_fill(seed, (uint8_t *)rte_pktmbuf_append(packet, length), length);
	return packet;
}

static struct rte_mbuf *
packet_of(uint64_t seed, uint16_t length)
{
	return fill(rte_pktmbuf_alloc(tx_pool), seed, length);
}

/* Without RDMADEV_CAP_RNR, a sender may first have to ask for credit. */
static void
send_all(struct rte_mbuf **packets, uint16_t count)
{
	uint16_t taken = 0;

	UNTIL((taken += rdmadev_pkt_tx_burst(sender, packets + taken, count - taken)) == count)
		rdmadev_pkt_rx_burst(receiver, NULL, 0);
}

static struct rte_mbuf *
next_packet(void)
{
	struct rte_mbuf *packet = NULL;

	UNTIL(rdmadev_pkt_rx_burst(receiver, &packet, 1) == 1)
		rdmadev_pkt_tx_burst(sender, NULL, 0);
	return packet;
}

static void
expect_bytes(struct rte_mbuf *packet, const uint8_t *bytes, uint32_t length)
{
	static uint8_t copy[BUFFER_SIZE];
	const char *why;

	assert_int_equal(rte_mbuf_check(packet, 1, &why), 0);
	assert_int_equal(packet->pkt_len, length);
	assert_memory_equal(rte_pktmbuf_read(packet, 0, length, copy), bytes, length);
	rte_pktmbuf_free(packet);
}

static void
expect_intact(struct rte_mbuf *packet)
{
	static uint8_t bytes[BUFFER_SIZE];
	uint32_t length = packet->pkt_len;

	memmove(bytes, rte_pktmbuf_read(packet, 0, length, bytes), length);
	send_all(&packet, 1);
	expect_bytes(next_packet(), bytes, length);
}

static void
expect_refused(struct rte_mbuf *packet, const char *reason)
{
	uint64_t before = counter(sender, reason);

	send_all(&packet, 1);
	assert_int_equal(counter(sender, reason), before + 1);
	expect_intact(packet_of(0, 9));
}

static void
await_sends(void)
{
	UNTIL(rte_mempool_in_use_count(tx_pool) == qp_conf.recv_depth)
		rdmadev_pkt_tx_burst(sender, NULL, 0);
}

static uint16_t
length_of(uint32_t number)
{
	return number % 7 == 0 ? number % 40 : number * 37 % (ROOM + 1);
}

/** @param hoard Whether the receiver keeps its packets until its pool has run dry. */
static void
stream(uint32_t total, bool hoard)
{
	static struct rte_mbuf *kept[1024];
	uint32_t made = 0, received = 0, checked = 0, pending = 0;
	uint64_t seed = 1, dry_spells = 0;
	struct rte_mbuf *burst[100];
	uint8_t bytes[ROOM];

	UNTIL(checked == total) {
		uint32_t taken, wanted = random_below(&seed, RTE_DIM(burst));

		for (; pending < wanted && made < total; made++)
			burst[pending++] = packet_of(made, length_of(made));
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
	assert_true(!hoard || (dry_spells > 1 && counter(receiver, "rx_no_mbuf") > 0));
	assert_int_equal(counter(sender, "tx_packets"), total);
	assert_int_equal(counter(receiver, "rx_packets"), total);
	assert_int_equal(counter(receiver, "rx_bytes"), counter(sender, "tx_bytes"));
	await_sends();
}

static void
bursts_arrive_whole_and_in_order(void **state)
{
	start(*state);
	stream(3000, false);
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
	start(*state);
	stream(600, true);
}

static void
a_full_ring_gives_a_short_count(void **state)
{
	struct pair *pair = *state;
	struct rte_mbuf *burst[DEPTH + 10];

	for (size_t i = 0; i < RTE_DIM(burst); i++)
		burst[i] = packet_of(i, 64);
	conf.pool = tx_pool;
	assert_ok(rdmadev_pkt_create(pair->a.dev, &conf, &sender));
	assert_int_equal(rdmadev_pkt_tx_burst(sender, burst, RTE_DIM(burst)), 0);
	conf.max_length = ROOM;
	conf.pool = NULL;
	qp_conf.recv_depth = 0;
	if (!can(&pair->a, RDMADEV_CAP_RNR)) {
		/* The ring that fills is then the peer's. */
		conf.pool = rx_pool;
		qp_conf.recv_depth = DEPTH;
		qp_conf.send_depth = 0;
	}
	assert_ok(rdmadev_pkt_create(pair->b.dev, &conf, &receiver));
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

static struct rte_mbuf *
chain_of(unsigned int segments, uint16_t each)
{
	struct rte_mbuf *head = packet_of(0, each);

	for (unsigned int i = 1; i < segments; i++)
		assert_ok(rte_pktmbuf_chain(head, packet_of(i, each)));
	return head;
}

static void
chains_and_clones(void **state)
{
	struct rte_mbuf *packet;

	conf.max_length = 3 * ROOM;
	qp_conf.recv_depth = 4;
	start(*state);
	for (unsigned int segments = 1; segments <= 4; segments++) {
		expect_intact(chain_of(segments, 1));
		expect_intact(chain_of(segments, 3 * ROOM / 4));
	}
	expect_intact(chain_of(3, ROOM));
	expect_intact(chain_of(9, 0));
	expect_refused(chain_of(5, 10), "tx_drop_segments");
	expect_refused(chain_of(4, ROOM), "tx_drop_too_long");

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
	return fill(packet, length, length);
}

static void
external_buffers(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	static int releases;
	static struct rte_mbuf_ext_shared_info shared = {count_release, &releases, 1};

	start(*state);
	expect_refused(external(a->buffer, 100, &shared), "tx_drop_unregistered");
	/* Three pieces in one page, and one of many pages. */
	for (size_t at = 0; at <= 3000; at += 1000)
		assert_ok(rdmadev_extmem_register(a->dev, NULL, a->buffer + at,
						  at < 3000 ? 1000 : 100000));
	assert_refused(rdmadev_extmem_register(a->dev, NULL, a->buffer + 999, 2), EEXIST,
		       "overlaps");
	for (size_t at = 0; at <= 3000; at += 1000)
		expect_intact(external(a->buffer + at, 1000, &shared));
	expect_intact(external(a->buffer + 101000, 2000, &shared));
	expect_refused(external(a->buffer + 101001, 2000, &shared), "tx_drop_unregistered");
	expect_refused(external(a->buffer + 999, 2, &shared), "tx_drop_unregistered");

	expect_intact(external(a->buffer, 1000, &shared));
	await_sends();
	assert_ok(rdmadev_extmem_deregister(a->dev, NULL, a->buffer));
	assert_refused(rdmadev_extmem_deregister(a->dev, NULL, a->buffer), ENOENT,
		       "not been registered");
	expect_refused(external(a->buffer, 1000, &shared), "tx_drop_unregistered");
	expect_intact(external(a->buffer + 1000, 1000, &shared));
	await_sends();
	assert_int_equal(rte_mbuf_ext_refcnt_read(&shared), 1);
}

static void
send_every_mbuf_of(struct pair *pair, struct rte_mempool *pool)
{
	struct rte_mbuf *all[64];
	unsigned int count = rte_mempool_avail_count(pool);

	assert_uint_in_range(count, 8, RTE_DIM(all));
	expect_refused(fill(rte_pktmbuf_alloc(pool), 0, 1), "tx_drop_unregistered");
	assert_ok(rdmadev_mempool_register(pair->a.dev, NULL, pool));
	assert_ok(rte_pktmbuf_alloc_bulk(pool, all, count));
	for (unsigned int i = 0; i < count; i++)
		expect_intact(fill(all[i], i, ROOM));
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

	start(pair);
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

static void
a_failure_frees_every_mbuf_and_a_reset_starts_again(void **state)
{
	struct rte_mbuf *burst[DEPTH];
	bool acknowledges = can(&((struct pair *)*state)->a, RDMADEV_CAP_ACK);

	conf.max_length = 2 * ROOM;
	qp_conf.ack_timeout_us = 20000;
	start(*state);
	expect_intact(packet_of(1, 100));
	for (size_t i = 0; i < 10; i++)
		burst[i] = packet_of(i, 64);
	if (!acknowledges)
		send_all(burst, 10);
	assert_ok(rdmadev_qp_flush(rdmadev_pkt_qp(receiver)));
	if (acknowledges)
		send_all(burst, 10);
	UNTIL(rte_mempool_in_use_count(tx_pool) + rte_mempool_in_use_count(rx_pool) == 0) {
		rdmadev_pkt_tx_burst(sender, NULL, 0);
		assert_int_equal(rdmadev_pkt_rx_burst(sender, burst, DEPTH), 0);
		rte_pktmbuf_free_bulk(burst, rdmadev_pkt_rx_burst(receiver, burst, DEPTH));
	}
	assert_refused(rdmadev_pkt_check(sender), EIO, acknowledges ? "retries exceeded" : "");
	assert_true(counter(sender, "tx_errors") >= 10 || !acknowledges);
	burst[0] = packet_of(2, 100);
	assert_int_equal(rdmadev_pkt_tx_burst(sender, burst, 1), 0);

	assert_ok(rdmadev_pkt_reset(sender));
	assert_ok(rdmadev_pkt_reset(receiver));
	assert_ok(rdmadev_pkt_check(sender));
	connect_queues();
	expect_intact(burst[0]);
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
	conf.max_length = 1024;
	start(pair);
	packet = packet_of(1, 1024);
	assert_int_equal(rdmadev_pkt_tx_burst(sender, &packet, 1), 0);
	assert_ok(rdmadev_qp_endpoint(rdmadev_pkt_qp(receiver), &endpoint));
	assert_ok(rdmadev_ah_create(pair->a.dev, NULL, &endpoint, &ah));
	assert_ok(rdmadev_pkt_set_destination(sender, ah));
	expect_intact(packet);
	expect_intact(chain_of(2, 30));
	expect_refused(packet_of(2, 1025), "tx_drop_too_long");
}

static void
bad_configurations_are_named(void **state)
{
	struct side *a = &((struct pair *)*state)->a;

	assert_refused(rdmadev_pkt_create(a->dev, &conf, &sender), EINVAL, "give a pool");
	conf.pool = tx_pool;
	conf.max_length = 1 << 20;
	assert_refused(rdmadev_pkt_create(a->dev, &conf, &sender), EINVAL, "larger mbufs");
	conf.max_length = 0;
	assert_refused(rdmadev_pkt_create(a->dev, &conf, &sender), EINVAL, "max_length");
	conf.max_length = 100;
	qp_conf.retries = 8;
	assert_refused(rdmadev_pkt_create(a->dev, &conf, &sender), EINVAL, "retries");
	qp_conf.send_cq = a->cq;
	assert_refused(rdmadev_pkt_create(a->dev, &conf, &sender), EINVAL, "its own CQs");
}

#define PACKET_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

SUITE(packets, PACKET_TEST(bursts_arrive_whole_and_in_order),
      cmocka_unit_test_setup_teardown(bursts_arrive_whole_and_in_order_under_faults, set_up_lossy,
				      tear_down),
      cmocka_unit_test_setup_teardown(an_empty_pool_slows_the_sender_and_loses_nothing,
				      set_up_frugal, tear_down),
      PACKET_TEST(a_full_ring_gives_a_short_count), PACKET_TEST(chains_and_clones),
      PACKET_TEST(external_buffers), PACKET_TEST(pools_that_are_made_later),
      PACKET_TEST(a_failure_frees_every_mbuf_and_a_reset_starts_again),
      PACKET_TEST(datagrams_come_without_their_header), PACKET_TEST(bad_configurations_are_named));
