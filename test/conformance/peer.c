/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A peer in another process: one that never polls, one that is killed, and one that is stopped. */

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define PEER_FD 3
#define PEER_RECEIVES 64

struct introduction {
	int error;
	struct rdmadev_endpoint endpoint;
	struct rdmadev_remote memory;
	uint16_t port; /* of a listener, on a device with no endpoints */
};

struct peer {
	pid_t pid;
	int fd;
	struct rdmadev_remote memory;
};

/* It connects, posts some receives, and then only waits. */
int
peer_main(const char *device)
{
	static uint8_t memory[BUFFER_SIZE];
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct introduction ours = {0};
	struct rdmadev_endpoint theirs;
	struct rdmadev_mr *mr = NULL;
	struct rdmadev_qp *qp = NULL;
	struct rdmadev *dev = NULL;
	struct rdmadev_listener *listener = NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(PEER_FD, &theirs, sizeof(theirs)) != sizeof(theirs))
		return 1;
	ours.error = rdmadev_open(device, &dev)
		?: rdmadev_mr_register(dev, NULL, memory, sizeof(memory), RDMADEV_ACCESS_ALL, &mr)
		?: rdmadev_cq_create(dev, NULL, &conf.send_cq)
		?: rdmadev_qp_create(dev, &conf, &qp);
	if (ours.error == 0 && rdmadev_qp_endpoint(qp, &ours.endpoint) == 0)
		ours.error = rdmadev_qp_connect(qp, &theirs);
	else if (ours.error == 0 &&
		 (ours.error = rdmadev_listen(dev, ip_of(dev), 0, NULL, &listener)) == 0)
		ours.port = rdmadev_listener_port(listener);
	for (int i = 0; i < PEER_RECEIVES && ours.error == 0 && mr != NULL && qp != NULL; i++) {
		ours.memory = rdmadev_mr_remote(mr, 0);
		ours.error = rdmadev_recv(qp, 0, rdmadev_mr_sge(mr, 0, sizeof(memory)));
	}
	if (write(PEER_FD, &ours, sizeof(ours)) == sizeof(ours) &&
	    (listener == NULL ||
	     rdmadev_accept_wait(listener, qp, NULL, 0, 1000 * (int)PATIENCE_SECONDS) == 0))
		while (read(PEER_FD, &theirs, 1) > 0)
			continue;
	rdmadev_close(dev);
	return 0;
}

static void
end_peer(struct peer *peer)
{
	kill(peer->pid, SIGKILL);
	waitpid(peer->pid, NULL, 0);
	close(peer->fd);
}

/** @return false if only one process can have the device, which is then what has been shown. */
static bool
start_peer(struct side *a, struct peer *peer)
{
	const char *args[] = {"rdmadev-conformance", "--peer", device_name, NULL};
	posix_spawn_file_actions_t actions;
	struct rdmadev_endpoint ours = {0};
	struct introduction theirs;
	int fds[2];

	create_qp(a);
	if (can(a, RDMADEV_CAP_ENDPOINT))
		assert_ok(rdmadev_qp_endpoint(a->qp, &ours));
	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fds[1], PEER_FD);
	assert_ok(
		posix_spawn(&peer->pid, "/proc/self/exe", &actions, NULL, (char **)args, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(fds[1]);
	peer->fd = fds[0];
	assert_int_equal(write(peer->fd, &ours, sizeof(ours)), sizeof(ours));
	assert_int_equal(read(peer->fd, &theirs, sizeof(theirs)), sizeof(theirs));
	if (theirs.error != 0) {
		end_peer(peer);
		assert_true(theirs.error == -EBUSY || theirs.error == -EADDRINUSE);
		return false;
	}
	peer->memory = theirs.memory;
	assert_ok(theirs.port != 0 ? rdmadev_connect_wait(a->qp, ip_of(a->dev), theirs.port, NULL)
				   : rdmadev_qp_connect(a->qp, &theirs.endpoint));
	return true;
}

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
		if (!can(a, RDMADEV_CAP_ACK) && got.status == RDMADEV_OK && op < RDMADEV_OP_READ &&
		    first_failure == 0) {
			assert_int_equal(got.id, ended++);
			continue;
		}
		check_completion(got, ended, op,
				 first_failure == 0 &&
						 (can(a, RDMADEV_CAP_ACK) || signal == SIGSTOP)
					 ? RDMADEV_RETRY_EXCEEDED
					 : RDMADEV_FLUSHED,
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
	if (injects_faults(*state) || strcmp(rdmadev_info(a->dev)->driver, "iwarp") == 0) {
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
