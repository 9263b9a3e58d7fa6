/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * In this example, a server answers requests on several lcores while clients come and go.
 *
 * The main lcore accepts connections, which may wait for the firmware. Each worker lcore serves its
 * own clients, with one CQ and one SRQ, and makes no call that waits for the firmware or a client.
 *
 *   rpc-server -l 0-3 [EAL options]   serve until SIGINT or SIGTERM; SIGUSR1 counts the clients
 */

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_lcore.h>
#include <rte_malloc.h>

#include "rpc.h"

#define MAX_CLIENTS 256 /* This limit is for each lcore. */
#define BUFFERS (MAX_CLIENTS * WINDOW)
/* A reply keeps its entry in the send queue for some time after the client has received it. */
#define SEND_DEPTH (8 * WINDOW)
#define BURST 32
#define IDLE_US 200 /* An lcore goes to sleep when it has had no work for this long. */

static struct __rte_cache_aligned worker {
	struct rdmadev_cq *cq;
	struct rdmadev_srq *srq;
	struct rdmadev_mr *mr;
	uint8_t (*buffers)[MAX_REQUEST];
	atomic_uint clients;
	unsigned int accepted;
	uint64_t replies;
} workers[RTE_MAX_LCORE];

static atomic_bool stopping;

static int
post_buffer(struct worker *w, uint64_t index)
{
	return rdmadev_srq_recv(w->srq, index,
				rdmadev_mr_sge(w->mr, index * MAX_REQUEST, MAX_REQUEST));
}

/*
 * The reply is inline, so the request's buffer is free at once, and no client can hold on to
 * buffers. A client that does not take its replies fills only its own send queue, and is dropped.
 */
static bool
answer(struct worker *w, const struct rdmadev_completion *request)
{
	const struct reply reply = reply_to(w->buffers[request->id], request->length);

	if (rdmadev_send(request->qp, 0, rdmadev_inline_sge(&reply, sizeof(reply)),
			 RDMADEV_F_INLINE | RDMADEV_F_SUBMIT) < 0)
		return false;
	w->replies++;
	return true;
}

static unsigned int
handle_completions(struct worker *w)
{
	struct rdmadev_completion done[BURST];
	const uint16_t count = rdmadev_poll(w->cq, done, BURST);

	/* Replies are not signalled, so every successful completion is a request. */
	for (uint16_t i = 0; i < count; i++) {
		if (done[i].status != RDMADEV_STATUS_OK || done[i].op != RDMADEV_OP_RECV ||
		    !answer(w, &done[i]))
			rdmadev_qp_stop(done[i].qp);
		if (done[i].op != RDMADEV_OP_SEND)
			try(post_buffer(w, done[i].id));
	}
	return count;
}

/*
 * Dropping a client takes two steps, and neither waits: stop its QP, and destroy the QP once it has
 * stopped. Destroying the QP returns to the SRQ any buffer that the QP had taken.
 */
static unsigned int
handle_event(struct worker *w)
{
	struct rdmadev_event event;

	if (rdmadev_cq_event_poll(w->cq, &event) != 1)
		return 0;
	if (event.type == RDMADEV_EVENT_QP_STOPPED) {
		rdmadev_qp_destroy(event.qp);
		w->clients--;
	} else if (event.qp != NULL && rdmadev_conn_poll(event.qp) < 0) {
		rdmadev_qp_stop(event.qp);
	}
	return 1;
}

static int
serve(void *arg)
{
	const uint64_t idle_cycles = rte_get_timer_hz() * IDLE_US / US_PER_S;
	struct worker *w = arg;
	uint64_t last_work = 0;

	while (!stopping) {
		if (handle_completions(w) + handle_event(w) > 0)
			last_work = rte_get_timer_cycles();
		else if (rte_get_timer_cycles() - last_work > idle_cycles)
			try(rdmadev_cq_wait(w->cq, -1));
	}
	return 0;
}

static void
start_worker(struct rdmadev *dev, unsigned int lcore)
{
	const size_t size = (size_t)BUFFERS * MAX_REQUEST;
	struct rdmadev_srq_conf srq_conf = RDMADEV_SRQ_CONF_DEFAULT;
	struct rdmadev_cq_conf cq_conf = RDMADEV_CQ_CONF_DEFAULT;
	struct worker *w = &workers[lcore];

	cq_conf.flags = RDMADEV_CQ_F_WAITABLE | RDMADEV_CQ_F_OWN_EVENTS;
	/* Each QP needs one more entry for its keepalive. */
	cq_conf.depth = BUFFERS + MAX_CLIENTS * (SEND_DEPTH + 1);
	srq_conf.depth = BUFFERS;
	w->buffers = rte_malloc("requests", size, 0);
	check(w->buffers != NULL, "EAL has too little memory");
	try(rdmadev_mr_register(dev, NULL, w->buffers, size, RDMADEV_ACCESS_LOCAL_WRITE, &w->mr));
	try(rdmadev_cq_create(dev, &cq_conf, &w->cq));
	try(rdmadev_srq_create(dev, &srq_conf, &w->srq));
	for (unsigned int i = 0; i < BUFFERS; i++)
		try(post_buffer(w, i));
	check(rte_eal_remote_launch(serve, w, lcore) == 0, "an lcore did not start");
}

static void
stop_worker(unsigned int lcore)
{
	struct worker *w = &workers[lcore];
	unsigned int missing = 0;

	rdmadev_cq_wake(w->cq);
	rte_eal_wait_lcore(lcore);
	/* Count lost buffers. With no clients left, the SRQ is full unless one was lost. */
	while (w->clients == 0 && post_buffer(w, 0) == 0)
		missing++;
	printf("lcore %u: %u accepted, %" PRIu64 " replies, %u connected, %u buffers missing\n",
	       lcore, w->accepted, w->replies, w->clients, missing);
}

/* Give a client to the lcore that has the fewest. If that lcore's CQ is full, reject the client. */
static void
accept_client(struct rdmadev *dev, struct rdmadev_incoming *client)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct worker *w = &workers[rte_get_next_lcore(-1, true, false)];
	struct rdmadev_qp *qp;
	unsigned int lcore;

	RTE_LCORE_FOREACH_WORKER(lcore)
		if (workers[lcore].clients < w->clients)
			w = &workers[lcore];
	conf.send_cq = w->cq;
	conf.srq = w->srq;
	conf.send_depth = SEND_DEPTH;
	conf.keepalive_ms = KEEPALIVE_MS;
	conf.ack_timeout_us = ACK_TIMEOUT_US;
	if (rdmadev_qp_create(dev, &conf, &qp) < 0)
		goto reject;
	w->clients++;
	if (rdmadev_accept(client, qp, NULL, 0) == 0) {
		w->accepted++;
		return;
	}
	/* Only the lcore that polls the CQ may destroy the QP. Stopping the QP makes it do so. */
	rdmadev_qp_stop(qp);
reject:
	fprintf(stderr, "rpc: a client was rejected: %s\n", rdmadev_last_error());
	rdmadev_reject(client, NULL, 0);
}

static void
accept_until_stopped(struct rdmadev *dev, int signal_fd)
{
	struct pollfd fds[] = {{rdmadev_event_fd(dev), POLLIN, 0}, {signal_fd, POLLIN, 0}};
	struct rdmadev_incoming *client;
	struct signalfd_siginfo signal;
	struct rdmadev_event event;

	check(fds[0].fd >= 0 && fds[1].fd >= 0, "the process has run out of descriptors");
	while (!stopping) {
		poll(fds, RTE_DIM(fds), -1);
		if (rdmadev_event_poll(dev, &event) == 1) {
			check(event.type != RDMADEV_EVENT_DEVICE_FAILED, "the device has failed");
			while (event.type == RDMADEV_EVENT_INCOMING &&
			       rdmadev_listener_poll(event.listener, &client) == 1)
				accept_client(dev, client);
		}
		if (read(signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
			unsigned int lcore, clients = 0;

			RTE_LCORE_FOREACH_WORKER(lcore)
				clients += workers[lcore].clients;
			printf("%u clients\n", clients);
			stopping = signal.ssi_signo != SIGUSR1;
		}
	}
}

int
main(int argc, char **argv)
{
	struct rdmadev_listener *listener;
	char ip[RDMADEV_GID_STRLEN];
	const char *name = NULL;
	struct rdmadev *dev;
	unsigned int lcore;
	sigset_t signals;

	/* Block the signals before any thread starts, so that only the signalfd gets them. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	setlinebuf(stdout);

	try(rdmadev_args_take(&argc, argv, &name, 1));
	check(rte_eal_init(argc, argv) >= 0, "EAL did not start; try --no-huge --no-shconf");
	check(rte_lcore_count() > 1, "one lcore accepts and the others serve: give at least two");
	try(rdmadev_open(name, &dev));
	RTE_LCORE_FOREACH_WORKER(lcore)
		start_worker(dev, lcore);
	try(rdmadev_listen(dev, NULL, PORT, NULL, &listener));
	printf("Listening at %s\n", rdmadev_gid_format(rdmadev_info_get(dev)->gid, ip));
	accept_until_stopped(dev, signalfd(-1, &signals, SFD_NONBLOCK));
	RTE_LCORE_FOREACH_WORKER(lcore)
		stop_worker(lcore);
	rdmadev_close(dev);
	return rte_eal_cleanup();
}
