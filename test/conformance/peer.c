/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A peer in another process: one that never polls, one that is killed, and one that is stopped. */

#include <fcntl.h>
#include <signal.h>

#include <stdio.h>

#include <sys/wait.h>
#include <unistd.h>

#include "opcodes.h"
#include "other_process.h"

/* A card under VFIO belongs to one process, so the other process needs the card of --second. */
static void
need_peer(struct pair *pair, struct peer *peer)
{
	struct side *a = &pair->a, *b = &pair->b;

	if (second_device_name != NULL && b->dev != a->dev) {
		rdmadev_close(b->dev);
		b->dev = a->dev;
		a->peer = a;
		other_process_device = second_device_name;
	}
	if (!start_peer(a, peer))
		not_applicable("only one process can have the device, and there is no --second");
}

static void
a_process_that_never_polls_still_answers(void **state)
{
	enum { SIZE = BUFFER_SIZE / 2 };
	struct side *a = &((struct pair *)*state)->a;
	struct peer peer;

	need_peer(*state, &peer);
	for (uint64_t round = 0; round < 3; round++) {
		random_fill(round, a->buffer, SIZE);
		assert_ok(rdmadev_send(a->qp, 1, local(a, 0, SIZE), 0));
		assert_ok(rdmadev_read(a->qp, 2, local(a, SIZE, SIZE), peer.memory, NOW));
		expect_ok(a, 2, RDMADEV_OP_READ);
		assert_memory_equal(a->buffer + SIZE, a->buffer, SIZE);
		usleep(20000);
	}
	end_peer(&peer);
}

static void
work_goes_on_while_nobody_polls(void **state)
{
	struct pair *pair = *state;

	connect_pair(pair);
	memset(pair->a.buffer, 1, BUFFER_SIZE);
	assert_ok(rdmadev_write(pair->a.qp, 1, local(&pair->a, 0, BUFFER_SIZE), remote(&pair->b, 0),
				NOW));
	UNTIL(all_bytes_are(pair->b.buffer, BUFFER_SIZE, 1))
		usleep(1000);
}

/* Requests keep coming after the peer has gone, and must not keep the timer from running out. */
static void
survive(struct side *a, struct peer *peer, uint8_t op, int signal)
{
	struct rdmadev_sge sge = local(a, 0, op == RDMADEV_OP_FETCH_ADD ? 8 : 100000);
	struct rdmadev_request request = {
		.sge = &sge, .nb_sge = 1, .op = op, .flags = NOW, .remote = peer->memory};
	uint64_t ended = 0, first_failure = 0;
	struct rdmadev_completion got;
	double next_post = 0;
	uint64_t last = UINT64_MAX;

	if (left_out_if(is_rxe(a), "new_requests", "each restarts rxe's timer"))
		last = 20;
	assert_ok(rdmadev_post(a->qp, &request));
	expect_ok(a, ended++, op);
	kill(peer->pid, signal);
	assert_ok(waitid(P_PID, (id_t)peer->pid, &(siginfo_t){0}, WEXITED | WSTOPPED | WNOWAIT));
	UNTIL(first_failure != 0 && ended > request.id) {
		if (first_failure == 0 && seconds_now() > next_post && request.id < last) {
			request.id++;
			assert_ok(rdmadev_post(a->qp, &request));
			next_post = seconds_now() + 0.01;
		}
		if (rdmadev_poll(a->cq, &got, 1) == 0)
			continue;
		/* TCP takes what it has room for, and says when the peer has gone. */
		if (!can(a, RDMADEV_CAP_ACK) && got.status == RDMADEV_STATUS_OK &&
		    !op_fetches(op) && first_failure == 0) {
			assert_int_equal(got.id, ended++);
			continue;
		}
		check_completion(got, ended, op,
				 first_failure == 0 &&
						 (can(a, RDMADEV_CAP_ACK) || signal == SIGSTOP)
					 ? RDMADEV_STATUS_RETRY_EXCEEDED
					 : RDMADEV_STATUS_FLUSHED,
				 __FILE__, __LINE__);
		first_failure = first_failure ?: ended;
		ended++;
	}
	assert_int_equal(rdmadev_poll(a->cq, &got, 1), 0);
	assert_int_equal(qp_counter(a->qp, "send_pending"), 0);
}

static void
lose_the_peer(struct pair *pair, int signal)
{
	static const uint8_t ops[] = {RDMADEV_OP_SEND, RDMADEV_OP_WRITE, RDMADEV_OP_READ,
				      RDMADEV_OP_FETCH_ADD};
	bool atomics = has(pair, RDMADEV_CAP_ATOMIC);
	struct peer peer;

	pair->a.conf.send_depth = 1800;
	pair->a.conf.retries = 3;
	for (size_t i = 0; i < RTE_DIM(ops); i++) {
		if (ops[i] == RDMADEV_OP_FETCH_ADD && !atomics)
			continue;
		need_peer(pair, &peer);
		survive(&pair->a, &peer, ops[i], signal);
		end_peer(&peer);
	}
}

static void
a_killed_peer_ends_every_request(void **state)
{
	lose_the_peer(*state, SIGKILL);
}

/* The child must not keep the connection open, nor keep the peer's QP answering probes. */
static void
a_killed_peer_is_noticed_while_its_child_lives(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct peer peer;

	a->conf.keepalive_ms = 2000;
	need_peer(*state, &peer);
	assert_ok(rdmadev_recv(a->qp, 1, local(a, 0, 8)));
	fork_peer(&peer);
	assert_ok(rdmadev_read(a->qp, 2, local(a, 8, 8), peer.memory, NOW));
	expect_ok(a, 2, RDMADEV_OP_READ);
	kill(peer.pid, SIGKILL);
	expect(a, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_FLUSHED);
	end_peer(&peer);
}

static bool
lives_in_the_process(const struct pair *pair)
{
	return injects_faults(pair) || strcmp(rdmadev_info_get(pair->a.dev)->driver, "iwarp") == 0;
}

static void
a_stopped_peer_ends_every_request(void **state)
{
	if (!lives_in_the_process(*state))
		not_applicable("the device does not stop with its process");
	lose_the_peer(*state, SIGSTOP);
}

static void
a_stopped_peers_device_still_answers(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct peer peer;

	if (lives_in_the_process(*state))
		not_applicable("the device stops with its process");
	need_peer(*state, &peer);
	kill(peer.pid, SIGSTOP);
	assert_ok(waitid(P_PID, (id_t)peer.pid, &(siginfo_t){0}, WSTOPPED | WNOWAIT));
	assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 100000), peer.memory, NOW));
	expect_ok(a, 1, RDMADEV_OP_READ);
	end_peer(&peer);
}

SUITE(peer, TEST(a_process_that_never_polls_still_answers), TEST(work_goes_on_while_nobody_polls),
      TEST(a_killed_peer_ends_every_request), TEST(a_killed_peer_is_noticed_while_its_child_lives),
      TEST(a_stopped_peer_ends_every_request), TEST(a_stopped_peers_device_still_answers));
