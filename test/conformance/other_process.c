/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file starts a second copy of the test program, to act as an RDMA peer in another process. It
 * also holds the code that the second copy runs.
 */

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "other_process.h"

#define PEER_FD 3
#define PEER_RECEIVES 64

const char *other_process_device;

struct introduction {
	int error;
	struct rdmadev_endpoint endpoint;
	struct rdmadev_remote memory;
	char ip[RDMADEV_GID_STRLEN];
	uint16_t port; /* of a listener, on a device with no endpoints */
};

static int
create_peer_qp(struct rdmadev *dev, struct rdmadev_mr **mr, struct rdmadev_qp **qp)
{
	static uint8_t memory[BUFFER_SIZE];
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	int ret = rdmadev_mr_register(dev, NULL, memory, sizeof(memory), RDMADEV_ACCESS_ALL, mr);

	if (ret < 0)
		return ret;
	ret = rdmadev_cq_create(dev, NULL, &conf.send_cq);
	if (ret < 0)
		return ret;
	return rdmadev_qp_create(dev, &conf, qp);
}

/** Create a QP and post its receives. On a device with no endpoints, also create a listener. */
static int
prepare_peer(struct rdmadev *dev, const struct rdmadev_endpoint *theirs, struct introduction *ours,
	     struct rdmadev_qp **qp, struct rdmadev_listener **listener)
{
	struct rdmadev_mr *mr;
	int ret = create_peer_qp(dev, &mr, qp);

	if (ret < 0)
		return ret;
	if (rdmadev_qp_endpoint(*qp, &ours->endpoint) == 0)
		ret = rdmadev_qp_connect_endpoint(*qp, theirs);
	else
		ret = rdmadev_listen(dev, ip_of(dev), 0, NULL, listener);
	if (ret < 0)
		return ret;
	if (*listener != NULL)
		ours->port = rdmadev_listener_port(*listener);
	snprintf(ours->ip, sizeof(ours->ip), "%s", ip_of(dev));
	ours->memory = rdmadev_mr_remote(mr, 0);
	for (int i = 0; i < PEER_RECEIVES; i++) {
		ret = rdmadev_recv(*qp, 0, rdmadev_mr_sge(mr, 0, BUFFER_SIZE));
		if (ret < 0)
			return ret;
	}
	return 0;
}

/* Fork for each byte that the test sends. The child answers, and ends when the socket closes. */
static void
fork_on_request(void)
{
	char byte;

	while (read(PEER_FD, &byte, 1) > 0)
		if (fork() == 0)
			_exit(write(PEER_FD, &byte, 1) != 1 || read(PEER_FD, &byte, 1) != 0);
}

/* It connects, posts some receives, and then only waits. */
int
peer_main(const char *device)
{
	struct introduction ours = {0};
	struct rdmadev_endpoint theirs;
	struct rdmadev_qp *qp = NULL;
	struct rdmadev *dev = NULL;
	struct rdmadev_listener *listener = NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(PEER_FD, &theirs, sizeof(theirs)) != sizeof(theirs))
		return 1;
	ours.error = rdmadev_open(device, &dev);
	if (ours.error == 0)
		ours.error = prepare_peer(dev, &theirs, &ours, &qp, &listener);
	if (write(PEER_FD, &ours, sizeof(ours)) == sizeof(ours) &&
	    (listener == NULL ||
	     rdmadev_accept_wait(listener, qp, NULL, 0, 1000 * (int)PATIENCE_SECONDS) == 0))
		fork_on_request();
	rdmadev_close(dev);
	return 0;
}

void
fork_peer(const struct peer *peer)
{
	char byte = 0;

	assert_int_equal(write(peer->fd, &byte, 1), 1);
	assert_int_equal(read(peer->fd, &byte, 1), 1);
}

void
end_peer(struct peer *peer)
{
	kill(peer->pid, SIGKILL);
	waitpid(peer->pid, NULL, 0);
	close(peer->fd);
}

bool
start_peer(struct side *a, struct peer *peer)
{
	const char *args[] = {"rdmadev-conformance", "--peer", other_process_device ?: device_name,
			      NULL};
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
	assert_ok(theirs.port != 0 ? rdmadev_connect_wait(a->qp, theirs.ip, theirs.port, NULL)
				   : rdmadev_qp_connect_endpoint(a->qp, &theirs.endpoint));
	return true;
}
