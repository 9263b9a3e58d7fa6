/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A peer in another process: one that never polls, one that is killed, and one that is stopped. */

#include <fcntl.h>
#include <signal.h>

#include <stdio.h>

#include <sys/wait.h>
#include <unistd.h>

#include "other_process.h"

static void
a_process_that_never_polls_still_answers(void **state)
{
	enum { SIZE = BUFFER_SIZE / 2 };
	struct side *a = &((struct pair *)*state)->a;
	struct peer peer;

	if (!start_peer(a, &peer))
		return;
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
	UNTIL(__atomic_load_n(&pair->b.buffer[BUFFER_SIZE - 1], __ATOMIC_ACQUIRE) == 1)
		usleep(1000);
	assert_true(all_bytes_are(pair->b.buffer, BUFFER_SIZE, 1));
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
	uint64_t last = is_rxe(a) ? 20 : UINT64_MAX;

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
		    op < RDMADEV_OP_READ && first_failure == 0) {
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
	struct peer peer;

	pair->a.conf.send_depth = 1800;
	pair->a.conf.retries = 3;
	for (size_t i = 0; i < RTE_DIM(ops); i++) {
		if ((ops[i] == RDMADEV_OP_FETCH_ADD && !has(pair, RDMADEV_CAP_ATOMIC)) ||
		    !start_peer(&pair->a, &peer))
			return;
		survive(&pair->a, &peer, ops[i], signal);
		end_peer(&peer);
	}
}

static void
a_killed_peer_ends_every_request(void **state)
{
	lose_the_peer(*state, SIGKILL);
}

static void
a_stopped_peer_ends_every_request(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct peer peer;

	/* Only a device that lives in the process stops with it. */
	if (injects_faults(*state) || strcmp(rdmadev_info_get(a->dev)->driver, "iwarp") == 0) {
		lose_the_peer(*state, SIGSTOP);
	} else if (start_peer(a, &peer)) {
		kill(peer.pid, SIGSTOP);
		assert_ok(waitid(P_PID, (id_t)peer.pid, &(siginfo_t){0}, WSTOPPED | WNOWAIT));
		assert_ok(rdmadev_read(a->qp, 1, local(a, 0, 100000), peer.memory, NOW));
		expect_ok(a, 1, RDMADEV_OP_READ);
		end_peer(&peer);
	}
}

SUITE(peer, TEST(a_process_that_never_polls_still_answers), TEST(work_goes_on_while_nobody_polls),
      TEST(a_killed_peer_ends_every_request), TEST(a_stopped_peer_ends_every_request));
