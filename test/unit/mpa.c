/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The iWARP driver's handshakes, with peers that differ from it. */

#include <arpa/inet.h>
#include <unistd.h>

#include "iwarp/iwarp.h"
#include "raw_peer.h"

static void
revision_1_is_served(void **state)
{
	struct side *b = &((struct pair *)*state)->b;

	connect_raw_peer(b, 1, 0);
	assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
	say(b, untagged(SEND, 0, 1, 8));
	expect_ok(b, 1, RDMADEV_OP_RECV);
	assert_int_equal(query(b->qp).max_reads_out, rdmadev_info_get(b->dev)->max_reads);
}

static void
the_responder_waits_for_each_kind_of_ready_message(void **state)
{
	static const uint32_t ways[] = {BY_WRITE, BY_READ, BY_SEND};
	struct pair *pair = *state;
	struct side *b = &pair->b;

	b->conf.max_reads_in = 5;
	b->conf.max_reads_out = 9;
	for (size_t i = 0; i < RTE_DIM(ways); i++) {
		assert_int_equal(connect_raw_peer(b, 2, PEER_TO_PEER | ways[i] | DEPTHS(3, 20)),
				 PEER_TO_PEER | ways[i] | DEPTHS(5, 3));
		assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
		assert_ok(rdmadev_send(b->qp, 2, local(b, 0, 8), NOW));
		expect_quiet(pair);
		say(b, ways[i] == BY_WRITE  ? tagged(WRITE, 0, 0, 0)
		       : ways[i] == BY_SEND ? untagged(SEND, 0, 1, 0)
					    : read_request(1, (struct rdmadev_remote){0}, 0));
		expect_ok(b, 2, RDMADEV_OP_SEND);
		say(b, untagged(SEND, 0, 1 + (ways[i] == BY_SEND), 3));
		assert_int_equal(expect_ok(b, 1, RDMADEV_OP_RECV).length, 3);
	}
}

static void
bad_callers_never_reach_the_program(void **state)
{
	static const char too_long[] = REQUEST_KEY "\x40\x01\x02\x01";
	struct side *b = &((struct pair *)*state)->b;
	struct rdmadev_listener *listener;
	struct rdmadev_incoming *incoming;

	assert_ok(rdmadev_listen(b->dev, NULL, 0, NULL, &listener));
	dial(listener);
	say_mpa(REQUEST_KEY, MARKERS, 1, 0);
	hear_mpa(b, REPLY_KEY, REJECT | CRC, 1);
	expect_closed(b);
	dial(listener);
	say_mpa(REQUEST_KEY, 0, 3, 0);
	expect_closed(b);
	dial(listener);
	say_mpa("GET / HTTP/1.1\r\n", 0, 1, 0);
	expect_closed(b);
	dial(listener);
	assert_int_equal(write(raw_peer, too_long, 20), 20);
	expect_closed(b);
	dial(listener); /* and say nothing */
	expect_closed(b);
	assert_int_equal(rdmadev_listener_poll(listener, &incoming), 0);
	assert_int_equal(device_counter(b->dev, "bad_handshakes"), 5);
}

static void
silence_after_the_handshake_is_timed_out(void **state)
{
	struct side *b = &((struct pair *)*state)->b;

	for (int in_frame = 0; in_frame < 2; in_frame++) {
		connect_raw_peer(b, 2, in_frame ? 0 : PEER_TO_PEER | BY_WRITE);
		assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
		assert_int_equal(write(raw_peer, "\0", in_frame), in_frame);
		expect(b, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
		assert_refused(rdmadev_conn_poll(b->qp), ETIMEDOUT, "in time");
	}
}

enum { LARGE_WRITES = 64, SIP = 65536, SIP_US = 10000 };

/** Post a read among large writes, to a raw peer that says nothing after a first send. */
static void
post_read_after(struct side *side, int writes_before)
{
	connect_raw_peer(side, 2, DEPTHS(1, 1));
	assert_ok(setsockopt(raw_peer, SOL_SOCKET, SO_RCVBUF, &(int){2 * SIP}, sizeof(int)));
	assert_ok(rdmadev_recv(side->qp, 1, local(side, 0, 8)));
	say(side, untagged(SEND, 0, 1, 8));
	expect_ok(side, 1, RDMADEV_OP_RECV);
	for (int i = 0; i <= LARGE_WRITES; i++)
		assert_ok((i == writes_before ? rdmadev_read : rdmadev_write)(
			side->qp, i, local(side, 0, BUFFER_SIZE), remote(side, 0), NOW));
}

/** Take bytes slowly: 16 MiB last longer than the timeout. @return Whether the QP has held. */
static bool
sip(struct side *side, size_t amount)
{
	static uint8_t bytes[SIP];
	size_t taken = 0;

	UNTIL(taken >= amount || query(side->qp).state == RDMADEV_QP_STATE_FAILED) {
		ssize_t got = recv(raw_peer, bytes, SIP, MSG_DONTWAIT);

		taken += got > 0 ? got : 0;
		collect(side);
		usleep(SIP_US);
	}
	return taken >= amount;
}

static void
taking_later_bytes_is_no_answer_to_a_read(void **state)
{
	struct side *b = &((struct pair *)*state)->b;

	post_read_after(b, 0);
	assert_false(sip(b, LARGE_WRITES / 2 * BUFFER_SIZE));
	expect(b, 0, RDMADEV_OP_READ, RDMADEV_STATUS_RETRY_EXCEEDED);
}

static void
a_read_may_wait_behind_bytes_that_move(void **state)
{
	struct side *b = &((struct pair *)*state)->b;

	post_read_after(b, LARGE_WRITES);
	assert_true(sip(b, LARGE_WRITES / 4 * BUFFER_SIZE));
}

/* A socket that has been closed answers the peer's next byte with a reset, and drops its output. */
static void
completed_writes_reach_a_slow_peer_after_we_disconnect(void **state)
{
	enum { SIZE = 512 << 10, STEP = 4096, STEP_US = 16000 };
	struct side *b = &((struct pair *)*state)->b;
	uint64_t sent, taken = 0;
	uint8_t bytes[STEP];
	ssize_t got = -1;

	connect_raw_peer(b, 2, PEER_TO_PEER | BY_WRITE);
	assert_ok(setsockopt(raw_peer, SOL_SOCKET, SO_RCVBUF, &(int){SIP}, sizeof(int)));
	say(b, tagged(WRITE, 0, 0, 0));
	assert_ok(rdmadev_write(b->qp, 1, local(b, 0, 2 * SIZE), remote(b, 0), NOW));
	expect_ok(b, 1, RDMADEV_OP_WRITE);
	assert_ok(rdmadev_disconnect(b->qp));
	sent = qp_counter(b->qp, "tx_bytes");
	UNTIL(got == 0 || taken == sent) {
		send(raw_peer, "", 1, MSG_NOSIGNAL);
		got = recv(raw_peer, bytes, STEP, 0);
		assert_true(got >= 0);
		taken += got;
		usleep(taken < SIZE ? STEP_US : 0);
	}
	assert_int_equal(taken, sent);
}

static struct iw_qp *
ask_in_vain(struct side *side)
{
	connect_raw_peer(side, 2, PEER_TO_PEER | BY_WRITE | DEPTHS(8, 8));
	say(side, tagged(WRITE, 0, 0, 0));
	assert_ok(rdmadev_read(side->qp, 1, local(side, 0, 8), remote(side, 0), NOW));
	hear(side);
	return container_of(rdev_qp_of(side->qp), struct iw_qp, base);
}

static void
the_timer_reaches_a_qp_that_is_always_locked(void **state)
{
	struct side *b = &((struct pair *)*state)->b;
	struct iw_qp *qp = ask_in_vain(b);

	UNTIL(iw_state(qp) == RDMADEV_QP_STATE_FAILED)
		if (yield_trylock(&qp->lock)) {
			usleep(20000);
			yield_unlock(&qp->lock);
		}
	expect(b, 1, RDMADEV_OP_READ, RDMADEV_STATUS_RETRY_EXCEEDED);
}

static void
a_loop_of_progress_calls_does_not_starve_the_timer(void **state)
{
	struct side *b = &((struct pair *)*state)->b;
	struct iw_qp *qp = ask_in_vain(b);

	UNTIL(iw_state(qp) == RDMADEV_QP_STATE_FAILED)
		rdmadev_progress(b->dev);
	expect(b, 1, RDMADEV_OP_READ, RDMADEV_STATUS_RETRY_EXCEEDED);
}

static void
a_listener_binds_only_its_address(void **state __rte_unused)
{
	struct sockaddr_in other = {.sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1)};
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct rdmadev_listener *listener;
	struct rdmadev *dev;

	assert_refused(rdmadev_open("iwarp,ip=203.0.113.9", &dev), EADDRNOTAVAIL, "own address");
	assert_refused(rdmadev_open("iwarp,mpa=0", &dev), EINVAL, "1 or 2");
	for (int keyed = 0; keyed < 2; keyed++) {
		assert_ok(rdmadev_open(keyed ? "iwarp,ip=127.0.0.1" : "iwarp", &dev));
		assert_ok(rdmadev_listen(dev, keyed ? NULL : "127.0.0.1", 0, NULL, &listener));
		other.sin_port = htons(rdmadev_listener_port(listener));
		assert_true(connect(fd, (struct sockaddr *)&other, sizeof(other)) < 0 &&
			    errno == ECONNREFUSED);
		rdmadev_close(dev);
	}
	close(fd);
}

static void
call_raw_peer(struct side *a, int listener, uint16_t port)
{
	a->conf.max_reads_in = 4;
	a->conf.max_reads_out = 6;
	create_qp(a);
	assert_ok(rdmadev_connect(a->qp, "127.0.0.1", port, NULL));
	take_call(listener);
	assert_int_equal(hear_mpa(a, REQUEST_KEY, CRC | ENHANCED, 2),
			 PEER_TO_PEER | BY_WRITE | BY_READ | DEPTHS(4, 6));
}

static int
outcome(struct side *a)
{
	UNTIL(rdmadev_conn_poll(a->qp) != 0)
		continue;
	return rdmadev_conn_poll(a->qp);
}

static void
the_initiator_follows_the_reply(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	uint16_t port;
	int listener = listen_as_raw_peer(&port);

	call_raw_peer(a, listener, port);
	say_mpa(REPLY_KEY, ENHANCED, 2, PEER_TO_PEER | BY_READ | DEPTHS(1, 4));
	assert_int_equal(outcome(a), 1);
	assert_int_equal(query(a->qp).max_reads_out, 1);
	assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 8), (struct rdmadev_remote){1, 2}, NOW));
	for (uint32_t size = 0; size <= 8; size += 8) {
		const struct bytes *request = hear(a);

		assert_int_equal(get(request, 30, 4), size);
		say(a, tagged(RESPONSE, get(request, 18, 4), get(request, 22, 8), size));
	}
	expect_ok(a, 1, RDMADEV_OP_READ);

	call_raw_peer(a, listener, port);
	shutdown(raw_peer, SHUT_RDWR);
	take_call(listener);
	hear_mpa(a, REQUEST_KEY, CRC, 1);
	say_mpa(REPLY_KEY, CRC, 1, 0);
	assert_int_equal(outcome(a), 1);
	/* A responder that says nothing is nudged. */
	for (int i = 0; i < 3; i++)
		assert_true(is_empty_write(hear_any(a)));

	call_raw_peer(a, listener, port);
	say_mpa(REPLY_KEY, MARKERS, 1, 0);
	assert_refused(outcome(a), EPROTO, "markers");
	call_raw_peer(a, listener, port);
	say_mpa(REPLY_KEY, ENHANCED, 2, DEPTHS(1, 5));
	expect_terminate(a, 0x2006);
	call_raw_peer(a, listener, port);
	say_mpa(REPLY_KEY, ENHANCED, 2, PEER_TO_PEER | BY_SEND);
	expect_terminate(a, 0x2007);
	assert_refused(outcome(a), EPROTO, "does not match");
	close(listener);
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		RAW_PEER_TEST(revision_1_is_served),
		RAW_PEER_TEST(the_responder_waits_for_each_kind_of_ready_message),
		RAW_PEER_TEST(bad_callers_never_reach_the_program),
		RAW_PEER_TEST(silence_after_the_handshake_is_timed_out),
		RAW_PEER_TEST(taking_later_bytes_is_no_answer_to_a_read),
		RAW_PEER_TEST(a_read_may_wait_behind_bytes_that_move),
		RAW_PEER_TEST(completed_writes_reach_a_slow_peer_after_we_disconnect),
		RAW_PEER_TEST(the_timer_reaches_a_qp_that_is_always_locked),
		RAW_PEER_TEST(a_loop_of_progress_calls_does_not_starve_the_timer),
		RAW_PEER_TEST(a_listener_binds_only_its_address),
		RAW_PEER_TEST(the_initiator_follows_the_reply),
	};

	device_name = "iwarp,ip=127.0.0.1,timeout_ms=1500";
	start_eal(argv[0]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
