/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * What `./dev bench iwarp` needs besides the apps. Usage: bench-iwarp tcp | blocking | IDLE
 *
 * "tcp" prints the median half round trip, in microseconds, of 8 bytes between two processes that
 * spin on recv(). With "blocking" they sleep in recv() instead. A number prints the nanoseconds of
 * an empty poll and of one message, on a CQ that has that many idle connections beside a busy one.
 */

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_cycles.h>

#include <rdmadev.h>

#include "bench.h"
#include "eal.h"

#define ROUNDS 100000

static int
by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void
await_word(int fd, int flags)
{
	uint64_t word;
	ssize_t got;

	while ((got = recv(fd, &word, sizeof(word), flags)) < 0 && errno == EAGAIN)
		continue;
	check(got == sizeof(word), "the peer has gone");
}

static void
plain_tcp(char *program, int recv_flags)
{
	static uint64_t samples[ROUNDS];
	struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	bool is_client;

	check(bind(listener, (struct sockaddr *)&at, sizeof(at)) == 0 && listen(listener, 1) == 0 &&
		      getsockname(listener, (struct sockaddr *)&at, &(socklen_t){sizeof(at)}) ==
			      0 &&
		      connect(fd, (struct sockaddr *)&at, sizeof(at)) == 0,
	      "cannot connect on loopback");
	is_client = fork() != 0;
	if (!is_client) {
		close(fd);
		fd = accept(listener, NULL, NULL);
	}
	/* This gives each end the core that rdmadev-perf's has. */
	check(app_eal_start(1, &program, is_client) == NULL, "cannot start EAL");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	for (size_t i = 0; i < ROUNDS; i++) {
		uint64_t start = rte_rdtsc();

		if (!is_client)
			await_word(fd, recv_flags);
		check(send(fd, &start, sizeof(start), 0) == sizeof(start), "cannot send");
		if (is_client)
			await_word(fd, recv_flags);
		samples[i] = rte_rdtsc() - start;
	}
	if (!is_client)
		return;
	wait(NULL);
	qsort(samples, ROUNDS, sizeof(*samples), by_value);
	const uint64_t median = samples[ROUNDS / 2];

	printf("%.3f\n", (double)median * 1e6 / (double)rte_get_tsc_hz() / 2);
}

static double
ns_per_round(uint64_t start)
{
	return (double)(rte_rdtsc() - start) * 1e9 / (double)rte_get_tsc_hz() / ROUNDS;
}

static void
among_idle(char *program, unsigned long idle)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct rdmadev_cq_conf cq_conf = RDMADEV_CQ_CONF_DEFAULT;
	struct rdmadev_qp *from = NULL, *to = NULL;
	struct rdmadev_listener *listener;
	struct rdmadev_completion done;
	struct rdmadev *dev;
	struct rlimit files;
	uint64_t start;
	double message;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	check(app_eal_start(1, &program, 0) == NULL, "cannot start EAL");
	conf.send_depth = conf.recv_depth = 1;
	cq_conf.depth = 4 * (idle + 1);
	try(rdmadev_open("iwarp,ip=127.0.0.1", &dev));
	try(rdmadev_cq_create(dev, &cq_conf, &conf.send_cq));
	try(rdmadev_listen(dev, NULL, 0, NULL, &listener));
	for (unsigned long i = 0; i <= idle; i++) {
		try(rdmadev_qp_create(dev, &conf, &from));
		try(rdmadev_qp_create(dev, &conf, &to));
		try(rdmadev_connect(from, "127.0.0.1", rdmadev_listener_port(listener), NULL));
		try(rdmadev_accept_wait(listener, to, NULL, 0, 10000));
		while (rdmadev_conn_poll(from) == 0)
			continue;
	}
	start = rte_rdtsc();
	for (size_t i = 0; i < ROUNDS; i++) {
		try(rdmadev_recv(to, 0, rdmadev_inline_sge(NULL, 0)));
		try(rdmadev_send(from, 0, rdmadev_inline_sge(NULL, 0), RDMADEV_F_SUBMIT));
		while (rdmadev_poll(conf.send_cq, &done, 1) == 0)
			continue;
		check(done.status == RDMADEV_STATUS_OK, rdmadev_status_str(done.status));
	}
	message = ns_per_round(start);
	start = rte_rdtsc();
	for (size_t i = 0; i < ROUNDS; i++)
		check(rdmadev_poll(conf.send_cq, &done, 1) == 0, "a connection has failed");
	printf("%.1f %.1f\n", ns_per_round(start), message);
	rdmadev_close(dev);
}

int
main(int argc, char **argv)
{
	check(argc == 2, "give tcp, blocking, or a number of idle connections");
	if (strcmp(argv[1], "tcp") == 0)
		plain_tcp(argv[0], MSG_DONTWAIT);
	else if (strcmp(argv[1], "blocking") == 0)
		plain_tcp(argv[0], 0);
	else
		among_idle(argv[0], strtoul(argv[1], NULL, 10));
	return 0;
}
