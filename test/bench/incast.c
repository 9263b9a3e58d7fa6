/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Some senders, each with an HCA on an interface of its own, write to one receiver in another
 * process, and read their last message back. Prints MiB/s. Usage: bench-incast SENDERS WRITES
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>

#include <rdmadev.h>

#include "bench.h"
#include "eal.h"

#define MAX_SENDERS 8
#define SIZE 65536
#define DEPTH 8
#define PORT 1
#define NOW (RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT)

struct host {
	struct rdmadev *dev;
	struct rdmadev_qp_conf conf;
	struct rdmadev_qp *qp;
	struct rdmadev_mr *mr;
	struct rdmadev_remote target;
	uint32_t posted;
	uint32_t ended;
	uint8_t memory[MAX_SENDERS][SIZE];
};

static struct host hosts[1 + MAX_SENDERS];

static void
open_host(unsigned int number)
{
	struct host *host = &hosts[number];
	char name[80];

	snprintf(name, sizeof(name), "soft,link=eth,iface=host%u,ip=192.0.2.%u/24", number,
		 1 + number);
	host->conf = (struct rdmadev_qp_conf)RDMADEV_QP_CONF_DEFAULT;
	host->conf.send_depth = DEPTH;
	host->conf.recv_depth = 0;
	try(rdmadev_open(name, &host->dev));
	try(rdmadev_cq_create(host->dev, NULL, &host->conf.send_cq));
	try(rdmadev_mr_register(host->dev, NULL, host->memory, sizeof(host->memory),
				RDMADEV_ACCESS_ALL, &host->mr));
}

static void
receive(unsigned int senders, int ready)
{
	struct rdmadev_listener *listener;
	struct rdmadev_completion none;
	struct host *host = hosts;

	open_host(0);
	try(rdmadev_listen(host->dev, NULL, PORT, NULL, &listener));
	close(ready);
	for (size_t i = 0; i < senders; i++) {
		host->target = rdmadev_mr_remote(host->mr, i * SIZE);
		try(rdmadev_qp_create(host->dev, &host->conf, &host->qp));
		try(rdmadev_accept_wait(listener, host->qp, &host->target, sizeof(host->target),
					-1));
	}
	for (;;)
		rdmadev_poll(host->conf.send_cq, &none, 1);
}

static void
connect_sender(unsigned int number)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct host *host = &hosts[number];

	open_host(number);
	try(rdmadev_qp_create(host->dev, &host->conf, &host->qp));
	try(rdmadev_connect_wait(host->qp, "192.0.2.1", PORT, NULL));
	try(rdmadev_conn_query(host->qp, &info));
	memcpy(&host->target, info.data, sizeof(host->target));
	for (size_t i = 0; i < SIZE; i++)
		host->memory[0][i] = (uint8_t)(number + i + i / 251);
}

static uint16_t
reap(struct host *host)
{
	struct rdmadev_completion done;
	uint16_t count = rdmadev_poll(host->conf.send_cq, &done, 1);

	check(count == 0 || done.status == RDMADEV_STATUS_OK,
	      count > 0 ? rdmadev_status_str(done.status) : "");
	host->ended += count;
	return count;
}

static double
stream(struct host *senders, unsigned int count, uint32_t each)
{
	uint64_t start = rte_rdtsc();

	for (uint32_t left = count * each; left > 0;) {
		for (struct host *host = senders; host != senders + count; host++) {
			for (; host->posted < each && host->posted - host->ended < DEPTH;
			     host->posted++)
				try(rdmadev_write(host->qp, 0, rdmadev_mr_sge(host->mr, 0, SIZE),
						  host->target, NOW));
			left -= reap(host);
		}
	}
	return (double)(rte_rdtsc() - start) / (double)rte_get_tsc_hz();
}

int
main(int argc, char **argv)
{
	unsigned int senders = argc == 3 ? strtoul(argv[1], NULL, 10) : 0, each;
	const char *why;
	double seconds;
	pid_t receiver;
	int ready[2];

	check(senders >= 1 && senders <= MAX_SENDERS && pipe(ready) == 0,
	      "give SENDERS, to 8, and WRITES");
	each = strtoul(argv[2], NULL, 10) / senders;
	receiver = fork();
	check(receiver >= 0, "cannot fork");
	why = app_eal_start(1, argv, receiver != 0);
	check(why == NULL, why);
	if (receiver == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		receive(senders, ready[1]);
	}
	close(ready[1]);
	check(read(ready[0], ready, 1) == 0, "the receiver did not start");
	for (unsigned int i = 1; i <= senders; i++)
		connect_sender(i);
	seconds = stream(hosts + 1, senders, each);
	for (struct host *host = hosts + 1; host <= hosts + senders; host++) {
		try(rdmadev_read(host->qp, 0, rdmadev_mr_sge(host->mr, SIZE, SIZE), host->target,
				 NOW));
		while (reap(host) == 0)
			continue;
		check(memcmp(host->memory[0], host->memory[1], SIZE) == 0, "wrong bytes arrived");
		rdmadev_close(host->dev);
	}
	kill(receiver, SIGKILL);
	waitpid(receiver, NULL, 0);
	printf("%.1f\n", (double)senders * each * SIZE / 1048576 / seconds);
	return rte_eal_cleanup();
}
