/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-perf: perftest's latency and bandwidth tests on any rdmadev device. */

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_lcore.h>
#include <rte_pci.h>

#include "eal.h"
#include "perf.h"

#define CHILD_GRACE_MS 2000

static int
reach_by_address(struct session *s, uint16_t port)
{
	const char *host = s->options->host;
	char ip[RDMADEV_GID_STRLEN];

	if (host != NULL ? meeting_find(&s->meeting, s->dev, host, port) < 0 ||
				   session_wait_for_link(s) < 0
			 : meeting_host(&s->meeting, s->dev, NULL, port) < 0)
		return -1;
	rdmadev_gid_format(rdmadev_info(s->dev)->gid, ip);
	if (host == NULL)
		fprintf(stderr, "Waiting for a client on %s, RDMA port %u\n",
			strcmp(ip, "::") != 0 ? ip : "every address", port);
	return channel_meet(&s->channel, s->dev, &s->meeting, session_ack_timeout_us(s));
}

static int
reach_peer(struct session *s)
{
	const struct perf_options *o = s->options;
	uint16_t port = o->port != PERF_UNSET ? (uint16_t)o->port : PERF_DEFAULT_PORT;

	if (s->by_address)
		return reach_by_address(s, port);
	return o->host != NULL ? channel_connect(&s->channel, o->host, port)
			       : channel_serve(&s->channel, port);
}

/** The device, and whether the two ends of a pair must share. */
struct choice {
	const char *devargs;
	char default_name[RDMADEV_NAME_STRLEN];
	char card[RDMADEV_NAME_STRLEN]; /* "" for any other device */
	bool exclusive;
	char *with_gid;
};

static int
match_card(const struct rdmadev_card *card, void *arg)
{
	struct choice *choice = arg;
	struct rte_pci_addr theirs, ours;
	char name[RDMADEV_NAME_STRLEN];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(choice->devargs, ","), choice->devargs);
	if (rte_pci_addr_parse(name, &ours) != 0 || rte_pci_addr_parse(card->name, &theirs) != 0 ||
	    rte_pci_addr_cmp(&ours, &theirs) != 0)
		return 0;
	snprintf(choice->card, sizeof(choice->card), "%s", card->name);
	choice->exclusive = (card->flags & RDMADEV_CARD_EXCLUSIVE) != 0;
	return 1;
}

/* An address, a port and a capture file each have room for one device. */
static bool
is_one_of_a_kind(const char *devargs)
{
	return strncmp(devargs, "soft,", 5) == 0 &&
	       (strstr(devargs, ",ip=") != NULL || strstr(devargs, ",link=eth") != NULL ||
		strstr(devargs, ",pcap=") != NULL);
}

static int
choose_device(const struct perf_options *o, struct choice *choice)
{
	choice->devargs = o->device != NULL ? o->device : choice->default_name;
	if (o->device == NULL && perf_library(rdmadev_default_name(choice->default_name)) < 0)
		return -1;
	if (o->gid_index != PERF_UNSET) {
		if (asprintf(&choice->with_gid, "%s,gid=%" PRIu64, choice->devargs, o->gid_index) <
		    0)
			return perf_fail("out of memory");
		choice->devargs = choice->with_gid;
	}
	choice->exclusive = is_one_of_a_kind(choice->devargs);
	/* Listing opens each card for a moment, which could get in another process's way. */
	if (strchr(choice->devargs, ':') != NULL)
		rdmadev_list(match_card, choice);
	return 0;
}

static bool eal_started;

static int
open_device(struct session *s, const struct choice *choice, bool is_client)
{
	const struct perf_options *o = s->options;
	const char *why = app_eal_start(o->eal_argc, o->eal_argv, is_client,
					choice->card[0] != '\0' ? choice->card : NULL);

	eal_started = why == NULL;
	return eal_started ? perf_library(rdmadev_open(choice->devargs, &s->dev))
			   : perf_fail("%s", why);
}

static void
close_device(struct session *s)
{
	perf_library(rdmadev_close(s->dev));
	if (eal_started)
		rte_eal_cleanup();
}

static void
run_test(struct session *s, bool is_client)
{
	const struct perf_options *o = s->options;
	int ret = s->dev != NULL ? session_start(s) : -1;

	/* The silent half of a pair goes on even after a failure, to pass it to the other half. */
	if (o->pair ? ret == 0 || !is_client : ret == 0 && reach_peer(s) == 0)
		ret = handshake_connect(s);
	if (ret == 0 && perf_failure() == NULL)
		(o->test->bandwidth ? bandwidth_run : latency_run)(s);
	session_close(s);
}

static void
run_end(struct session *s, const struct choice *choice, bool is_client)
{
	open_device(s, choice, is_client);
	run_test(s, is_client);
	close_device(s);
}

static void *
server_thread(void *session)
{
	app_eal_move(0);
	rte_thread_register();
	report_silence();
	run_test(session, false);
	rte_thread_unregister();
	return perf_failure() != NULL ? session : NULL;
}

/* Where one process owns the device, as under VFIO, the two ends are two lcores. */
static void
run_two_lcores(struct session *s, struct session *server, const struct choice *choice)
{
	pthread_t thread;
	void *failed;

	if (open_device(s, choice, true) == 0) {
		server->dev = s->dev;
		if (pthread_create(&thread, NULL, server_thread, server) == 0) {
			run_test(s, true);
			pthread_join(thread, &failed);
			if (failed != NULL)
				perf_record(1, "the server's end failed");
		} else {
			perf_record(1, "cannot start the server's thread");
		}
	}
	close_device(s);
}

static void
collect_child(pid_t child)
{
	int status = 0, waited_ms = 0;

	/* A failed run may be the child's doing: it may have been stopped, or be stuck. */
	while (waitpid(child, &status, WNOHANG) == 0) {
		if (perf_check_signals() < 0 || perf_failure() != NULL)
			waited_ms++;
		if (waited_ms == CHILD_GRACE_MS)
			kill(child, SIGKILL);
		usleep(1000);
	}
	if (WIFSIGNALED(status))
		perf_record(1, "the server process ended by signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status) != 0)
		perf_record(1, "the server process failed");
}

/* EAL does not survive a fork, so each end starts its own afterwards. */
static void
run_two_processes(struct session *s, struct session *server, const struct choice *choice)
{
	pid_t child = fork();

	if (child < 0) {
		perf_record(1, "cannot start the server process: %s", strerror(errno));
	} else if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		close(s->channel.fd);
		report_silence();
		run_end(server, choice, false);
	} else {
		close(server->channel.fd);
		run_end(s, choice, true);
		collect_child(child);
	}
}

static void
run(struct session *s)
{
	const struct perf_options *o = s->options;
	struct choice choice = {0};
	struct session server = *s;

	if (choose_device(o, &choice) < 0)
		return;
	if (!o->pair)
		run_end(s, &choice, o->host != NULL);
	else if (channel_pair(&server.channel, &s->channel,
			      o->port != PERF_UNSET ? (uint16_t)o->port : 0) == 0)
		(choice.exclusive ? run_two_lcores : run_two_processes)(s, &server, &choice);
	free(choice.with_gid);
}

int
main(int argc, char **argv)
{
	struct perf_options options;
	struct session session = {.options = &options};

	if (perf_options_parse(argc, argv, &options) == 0) {
		session.channel.timeout = session.meeting.timeout = options.timeout;
		perf_catch_signals();
		if (options.help)
			perf_print_help();
		else if (options.version)
			printf("rdmadev-perf %s\n", rdmadev_version());
		else
			run(&session);
	}
	report_end(&options);
	return perf_exit_status();
}
