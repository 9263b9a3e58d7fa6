/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The connection manager, against messages that Linux sent, and spoiled copies of them. */

#include <malloc.h>
#include <netinet/if_ether.h>

#include <rte_eal.h>

#include "rig.h"
#include "scripted_wire.h"
#include "clock.h"
#include "cm.h"
#include "cm_mad.h"
#include "softhca/link/eth/eth.h"
#include "softhca/transport/qp.h"

#define RPING_PORT 7174

struct mad {
	uint8_t bytes[CM_MAD_SIZE];
};

static struct side *side;
static struct rdmadev_listener *listener;
static struct mad request;

static struct mad
mad_of(struct frame frame)
{
	struct shca_packet packet = packet_of(&frame);
	struct mad mad;

	assert_int_equal(packet.payload_size, CM_MAD_SIZE);
	assert_int_equal(rte_be_to_cpu_32(packet.headers.bth.qpn), ROCE_QP1);
	memcpy(mad.bytes, packet.payload, CM_MAD_SIZE);
	return mad;
}

static void
send_bytes(const uint8_t *bytes, uint32_t size)
{
	struct roce_headers headers = {
		.bth = {.opcode = ROCE_UD_SEND_ONLY, .qpn = RTE_BE32(ROCE_QP1)},
		.deth = {RTE_BE32(ROCE_QP1_QKEY), RTE_BE32(ROCE_QP1)}};
	struct frame frame = roce_frame(&inbound, headers, bytes, size);

	feed(&frame);
}

static void
send_mad(struct mad mad)
{
	send_bytes(mad.bytes, CM_MAD_SIZE);
}

/** Answer ARP, and pass over other messages, which may be repeats. */
static struct mad
next_mad(enum cm_attribute attribute)
{
	struct mad mad = {0};
	struct shca_view view;

	UNTIL(CM_GET(mad, mad.bytes, attribute) == attribute) {
		struct frame frame = next_frame();

		if (shca_frame_view(frame.bytes, frame.size, &view) && view.is_roce) {
			mad = mad_of(frame);
		} else {
			frame = arp_frame(ARPOP_REPLY, inbound.src_gid, inbound.dst_gid);
			feed(&frame);
		}
	}
	return mad;
}

static struct mad
answer_to(struct mad theirs, enum cm_attribute attribute)
{
	struct mad mad = {0};

	memcpy(mad.bytes, theirs.bytes, CM_HEADER_SIZE);
	CM_SET(mad, mad.bytes, attribute, attribute);
	CM_SET(mad, mad.bytes, sender_id, CM_GET(mad, theirs.bytes, receiver_id));
	CM_SET(mad, mad.bytes, receiver_id, CM_GET(mad, theirs.bytes, sender_id));
	return mad;
}

static void
start(void **state, uint32_t backlog)
{
	struct rdmadev_listen_conf conf = RDMADEV_LISTEN_CONF_DEFAULT;
	struct frame frame;

	side = plug_in(state, "ip=192.0.2.1/24");
	frame = arp_frame(ARPOP_REQUEST, inbound.src_gid, inbound.dst_gid);
	feed(&frame);
	next_frame();
	conf.backlog = backlog;
	assert_ok(rdmadev_listen(side->dev, NULL, RPING_PORT, &conf, &listener));
	create_qp(side);
	request = mad_of(captured("rxe-rping.pcap", 0));
}

static struct mad
accept_linux(void)
{
	struct rdmadev_incoming *incoming = NULL;

	send_mad(request);
	UNTIL(rdmadev_listener_poll(listener, &incoming) == 1)
		continue;
	assert_ok(rdmadev_accept(incoming, side->qp, NULL, 0));
	return next_mad(CM_REP);
}

static int
outcome(int before)
{
	UNTIL(rdmadev_conn_poll(side->qp) != before)
		continue;
	return rdmadev_conn_poll(side->qp);
}

static struct mad
establish(void)
{
	struct mad reply = accept_linux();

	send_mad(answer_to(reply, CM_RTU));
	assert_int_equal(outcome(0), 1);
	return reply;
}

static void
expect_no_request(void)
{
	struct rdmadev_incoming *incoming;

	assert_int_equal(rdmadev_listener_poll(listener, &incoming), 0);
}

static void
our_reply_and_rejection_are_as_linuxs(void **state)
{
	struct mad ours, theirs = mad_of(captured("rxe-rping.pcap", 1));

	start(state, 1);
	ours = establish();
	assert_memory_equal(ours.bytes, theirs.bytes, CM_HEADER_SIZE);
	assert_int_equal(CM_GET(mad, ours.bytes, receiver_id),
			 CM_GET(mad, theirs.bytes, receiver_id));
	assert_int_equal(CM_GET(rep, ours.bytes, responder_resources),
			 CM_GET(rep, theirs.bytes, responder_resources));
	assert_int_equal(CM_GET(rep, ours.bytes, initiator_depth),
			 CM_GET(rep, theirs.bytes, initiator_depth));
	assert_int_equal(CM_GET(rep, ours.bytes, qpn), query(side->qp).qpn);
	assert_int_equal(query(side->qp).mtu, 1024);

	assert_ok(rdmadev_qp_reset(side->qp));
	assert_ok(rdmadev_listener_destroy(listener));
	send_mad(mad_of(captured("rxe-reject.pcap", 0)));
	ours = next_mad(CM_REJ);
	theirs = mad_of(captured("rxe-reject.pcap", 1));
	assert_memory_equal(ours.bytes, theirs.bytes, CM_MAD_SIZE);
}

static void
lost_messages_are_made_good(void **state)
{
	struct mad reply, again, leave;

	start(state, 8);
	reply = accept_linux();
	again = next_mad(CM_REP);
	assert_memory_equal(again.bytes, reply.bytes, CM_MAD_SIZE);
	send_mad(request);
	await_counter("cm_duplicates", 1);
	expect_no_request();
	send_mad(answer_to(reply, CM_RTU));
	assert_int_equal(outcome(0), 1);

	leave = answer_to(reply, CM_DREQ);
	send_mad(leave);
	await_counter("cm_drop_unexpected", 1);
	assert_int_equal(rdmadev_conn_poll(side->qp), 1);
	CM_SET(dreq, leave.bytes, qpn, query(side->qp).qpn);
	for (int i = 0; i < 2; i++) {
		send_mad(leave);
		next_mad(CM_DREP);
	}
	assert_int_equal(outcome(1), -ECONNRESET);
}

static void
a_late_request_waits_out_time_wait(void **state)
{
	start(state, 8);
	establish();
	assert_ok(rdmadev_qp_reset(side->qp));
	next_mad(CM_DREQ);
	send_mad(answer_to(next_mad(CM_DREQ), CM_DREP));
	send_mad(request);
	await_counter("cm_duplicates", 1);
	expect_no_request();

	skip_ms(21000);
	expect_no_request();
	establish();
}

static void
a_restarted_peer_ends_its_stale_connection(void **state)
{
	start(state, 8);
	establish();
	assert_ok(rdmadev_recv(side->qp, 1, local(side, 0, 8)));
	CM_SET(mad, request.bytes, sender_id, 7);
	send_mad(request);
	assert_int_equal(CM_GET(rej, next_mad(CM_REJ).bytes, reason), CM_REJ_STALE);
	expect(side, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	assert_refused(rdmadev_conn_poll(side->qp), ECONNRESET, "another connection");
	assert_ok(rdmadev_qp_reset(side->qp));
	establish();
}

static void
an_unconfirmed_reply_times_out(void **state)
{
	start(state, 8);
	accept_linux();
	skip_ms(29000);
	assert_int_equal(rdmadev_conn_poll(side->qp), 0);
	skip_ms(1001);
	assert_int_equal(outcome(0), -ETIMEDOUT);
}

static void
malformed_messages_are_counted(void **state)
{
	const struct {
		bit_field_t field;
		uint32_t value;
	} spoils[] = {
		{CM_FIELD(mad, signature), 0x01030203},
		{CM_FIELD(mad, attribute), 0x0f},
		{CM_FIELD(mad, attribute), 0x17},
		{CM_FIELD(req, mtu), 0},
		{CM_FIELD(req, mtu), 6},
		{CM_FIELD(req, qpn), 1},
		{CM_FIELD(req, qpn), 0xffffff},
		{CM_FIELD(req, ip_major), 1},
		{CM_FIELD(req, ip_version), 6},
	};
	uint64_t count = 0;
	struct mad mad;

	start(state, 8);
	for (size_t i = 0; i < RTE_DIM(spoils); i++) {
		mad = request;
		bit_field_set(mad.bytes, spoils[i].field, spoils[i].value);
		send_mad(mad);
		await_counter("cm_drop_malformed", ++count);
	}
	mad = request;
	CM_AT(req, mad.bytes, local_gid)[15] = 99;
	send_mad(mad);
	send_bytes(request.bytes, CM_MAD_SIZE - 4);
	send_bytes(request.bytes, 0);
	await_counter("cm_drop_malformed", count + 3);
	expect_silence();
	expect_no_request();

	send_mad(answer_to(request, CM_RTU));
	await_counter("cm_drop_unexpected", 1);
	establish();
}

/* One that is too long for QP1's buffers would make that QP fail, if the HCA let it in. */
static void
an_oversized_message_does_not_stop_the_service(void **state)
{
	start(state, 8);
	send_bytes(side->buffer, 1024);
	await_counter("rx_drop_malformed", 1);
	establish();
}

static void
random_messages_leave_a_connection_alone(void **state)
{
	struct frame frame;
	uint64_t seed = 1;

	start(state, 8);
	establish();
	for (uint32_t i = 0; i < 3000; i++) {
		struct mad mad = request;

		for (uint32_t n = random_below(&seed, 20); n > 0; n--)
			mad.bytes[random_below(&seed, CM_MAD_SIZE)] =
				(uint8_t)random_below(&seed, 256);
		CM_SET(mad, mad.bytes, attribute, CM_REQ + random_below(&seed, 7));
		CM_SET(mad, mad.bytes, sender_id, i);
		CM_SET(req, mad.bytes, qpn, 0x1000 + i);
		send_mad(mad);
		rdmadev_event_poll(side->dev, &(struct rdmadev_event){0});
		try_fetch(&frame);
	}
	assert_int_equal(rdmadev_conn_poll(side->qp), 1);
}

/* Send @p count requests, or reject that many. */
static size_t
heap_after_flood(uint32_t first, uint32_t count, bool rejecting)
{
	uint32_t rejected = 0;
	struct rdmadev_incoming *incoming;
	struct rdmadev_event event;
	struct frame frame;

	for (uint32_t i = first; (rejecting ? rejected : i - first) < count; i++) {
		assert_true(i - first < 1000000);
		CM_SET(mad, request.bytes, sender_id, i);
		CM_SET(req, request.bytes, qpn, i);
		/* Every other comes from a host that will never answer ARP. */
		inbound.src_gid[15] = CM_AT(req, request.bytes, local_gid)[15] =
			i % 2 || rejecting ? 2 : 3 + i % 250;
		send_mad(request);
		rdmadev_event_poll(side->dev, &event);
		while (rejecting && rdmadev_listener_poll(listener, &incoming) == 1)
			rejected += rdmadev_reject(incoming, NULL, 0) == 0;
		while (try_fetch(&frame))
			continue;
	}
	return mallinfo2().uordblks;
}

static void
a_flood_uses_bounded_memory(void **state)
{
	enum { SLACK = 100000 };
	size_t heap = 0;

	start(state, 16);
	stop_clock();
	/* First fill the queue of messages that wait for ARP. */
	UNTIL(device_counter(side->dev, "cm_drop_no_way_back") > 0)
		heap = heap_after_flood(100, 1000, false);
	assert_true(heap_after_flood(2000, 10000, false) < heap + SLACK);
	restart_clock();
	assert_true(device_counter(side->dev, "cm_drop_backlog_full") > 1000);
	assert_true(device_counter(side->dev, "cm_drop_no_way_back") > 1000);
	/* More than are remembered, so that the table is full. */
	heap = heap_after_flood(20000, 6000, true);
	assert_true(heap_after_flood(2000000, 10000, true) < heap + SLACK);
}

/** Expect exactly @p count REQs from the device, and return the last. */
static struct mad
expect_requests(uint32_t count)
{
	struct mad last = {0};
	struct shca_view view;
	struct frame frame;

	while (count-- > 0)
		last = next_mad(CM_REQ);
	for (int i = 0; i < 100; i++) {
		rdmadev_event_poll(side->dev, &(struct rdmadev_event){0});
		if (try_fetch(&frame) && shca_frame_view(frame.bytes, frame.size, &view))
			assert_false(view.is_roce);
	}
	return last;
}

static void
requests_wait_their_turn_and_a_dead_host_delays_no_other(void **state)
{
	enum { QPS = 150, WINDOW = 128 };
	struct rdmadev_qp *qp = NULL;
	struct mad last, answer;

	start(state, 1);
	stop_clock();
	side->conf.send_depth = side->conf.recv_depth = 1;
	for (int i = 0; i < 2 * QPS; i++) {
		assert_ok(rdmadev_qp_create(side->dev, &side->conf, &qp));
		assert_ok(rdmadev_connect(qp, i < QPS ? "192.0.2.9" : "192.0.2.2", 1, NULL));
	}
	last = expect_requests(WINDOW);
	/* Each kind of answer lets one more request go. */
	send_mad(answer_to(last, CM_MRA));
	last = expect_requests(1);
	answer = answer_to(last, CM_REJ);
	CM_SET(rej, answer.bytes, reason, CM_REJ_CONSUMER);
	send_mad(answer);
	expect_requests(1);
	/* Retransmissions keep to the window too, behind the requests that have not been sent. */
	skip_ms(150);
	expect_requests(WINDOW);
	assert_int_equal(device_counter(side->dev, "cm_retransmits"), WINDOW - (QPS - WINDOW - 2));
	restart_clock();
}

static void
each_way_of_failing_has_its_own_error(void **state)
{
	struct mad rejection;

	start(state, 1);
	assert_refused(rdmadev_connect(side->qp, "198.51.100.1", 1, NULL), ENETUNREACH, "gateway=");

	assert_ok(rdmadev_connect(side->qp, "192.0.2.9", 1, NULL));
	for (int i = 0; i < 40 && rdmadev_conn_poll(side->qp) == 0; i++)
		skip_ms(200);
	assert_int_equal(outcome(0), -EHOSTUNREACH);
	assert_contains(rdmadev_last_error(), "ARP");

	for (int listens = 0; listens < 2; listens++) {
		assert_ok(rdmadev_connect(side->qp, "192.0.2.2", 1, NULL));
		rejection = answer_to(next_mad(CM_REQ), CM_REJ);
		CM_SET(rej, rejection.bytes, reason,
		       listens ? CM_REJ_CONSUMER : CM_REJ_INVALID_SERVICE);
		send_mad(rejection);
		assert_int_equal(outcome(0), listens ? -ECONNABORTED : -ECONNREFUSED);
	}

	assert_ok(rdmadev_connect(side->qp, "192.0.2.2", 1, NULL));
	next_mad(CM_REQ);
	skip_ms(10000);
	assert_int_equal(outcome(0), -ETIMEDOUT);
}

static void
the_mtu_comes_down_and_psns_are_random(void **state)
{
	struct mad mad, reply = mad_of(captured("rxe-rping.pcap", 1));
	uint32_t psns[3];
	struct frame frame;

	start(state, 1);
	CM_SET(req, request.bytes, mtu, 5);
	send_mad(request);
	mad = next_mad(CM_REJ);
	assert_int_equal(CM_GET(rej, mad.bytes, reason), CM_REJ_INVALID_MTU);
	assert_int_equal(CM_GET(rej, mad.bytes, mtu), 3);

	for (size_t i = 0; i < RTE_DIM(psns); i++) {
		assert_ok(rdmadev_qp_reset(side->qp));
		assert_ok(rdmadev_connect(side->qp, "192.0.2.2", 1, NULL));
		mad = next_mad(CM_REQ);
		psns[i] = CM_GET(req, mad.bytes, psn);
	}
	assert_true(psns[0] != psns[1] || psns[1] != psns[2]);
	mad = answer_to(mad, CM_REJ);
	CM_SET(rej, mad.bytes, reason, CM_REJ_INVALID_MTU);
	send_mad(mad);
	UNTIL(CM_GET(req, mad.bytes, mtu) == 2)
		mad = next_mad(CM_REQ);
	CM_SET(mad, reply.bytes, receiver_id, CM_GET(mad, mad.bytes, sender_id));
	for (int i = 0; i < 2; i++) {
		send_mad(reply);
		assert_int_equal(outcome(0), 1);
		next_mad(CM_RTU);
	}
	assert_int_equal(query(side->qp).mtu, 512);
	assert_ok(rdmadev_send(side->qp, 0, local(side, 0, 1), RDMADEV_F_SUBMIT));
	frame = next_frame();
	assert_int_equal(prm_low24(rte_be_to_cpu_32(packet_of(&frame).headers.bth.ack_psn)),
			 CM_GET(rep, reply.bytes, psn));
}

/* A peer that got the DREQ first would flush a send that has been delivered. */
static void
a_dreq_follows_a_held_ack(void **state)
{
	struct shca_shard *shard;
	struct frame frame;
	struct shca_qp *qp;

	hca_a = NULL;
	start(state, 1);
	establish();
	while (try_fetch(&frame))
		continue;
	qp = shca_find_qp(hca_a, query(side->qp).qpn);
	shard = qp->shard;
	yield_lock(&shard->lock);
	((struct eth_link *)hca_a->link)->shards[shard->index].hold =
		(struct ack_hold){.streak = ACK_HOLD_STREAK};
	shard->now = rte_rdtsc();
	__atomic_store_n(&shard->polled_at, shard->now, __ATOMIC_RELAXED);
	qp->resp.ack_due = true;
	qp->resp.ack_syndrome = ROCE_AETH_ACK_NO_CREDITS;
	shca_qp_turn(qp, &(bool){false});
	shca_shard_flush(shard);
	yield_unlock(&shard->lock);
	assert_ok(rdmadev_disconnect(side->qp));
	frame = next_frame();
	assert_int_equal(packet_of(&frame).headers.bth.opcode, ROCE_RC_ACKNOWLEDGE);
	send_mad(answer_to(next_mad(CM_DREQ), CM_DREP));
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED_WIRE_TEST(our_reply_and_rejection_are_as_linuxs),
		SCRIPTED_WIRE_TEST(lost_messages_are_made_good),
		SCRIPTED_WIRE_TEST(a_late_request_waits_out_time_wait),
		SCRIPTED_WIRE_TEST(a_restarted_peer_ends_its_stale_connection),
		SCRIPTED_WIRE_TEST(an_unconfirmed_reply_times_out),
		SCRIPTED_WIRE_TEST(malformed_messages_are_counted),
		SCRIPTED_WIRE_TEST(an_oversized_message_does_not_stop_the_service),
		SCRIPTED_WIRE_TEST(random_messages_leave_a_connection_alone),
		SCRIPTED_WIRE_TEST(a_flood_uses_bounded_memory),
		SCRIPTED_WIRE_TEST(requests_wait_their_turn_and_a_dead_host_delays_no_other),
		SCRIPTED_WIRE_TEST(each_way_of_failing_has_its_own_error),
		SCRIPTED_WIRE_TEST(the_mtu_comes_down_and_psns_are_random),
		SCRIPTED_WIRE_TEST(a_dreq_follows_a_held_ack),
	};

	start_eal(argv[0]);
	return cmocka_run_group_tests_name("cm", tests, NULL, NULL) | rte_eal_cleanup();
}
