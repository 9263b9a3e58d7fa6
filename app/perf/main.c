/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-perf: perftest's latency and bandwidth tests on any rdmadev device. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_eal.h>

#include "eal.h"
#include "perf.h"

#define CHILD_GRACE_MS 2000

static int
reach_peer(struct session *s)
{
	const struct perf_options *o = s->options;
	uint16_t port = o->port != PERF_UNSET ? (uint16_t)o->port : PERF_DEFAULT_PORT;

	return o->host != NULL ? channel_connect(&s->channel, o->host, port)
			       : channel_serve(&s->channel, port);
}

static void
run_end(struct session *s, bool is_client)
{
	const struct perf_options *o = s->options;
	const char *why = app_eal_start(o->eal_argc, o->eal_argv, is_client);
	int ret = why != NULL ? perf_fail("%s", why) : session_open(s);

	/* The silent half of a pair goes on even after a failure, to pass it to the other half. */
	if (o->pair ? ret == 0 || !is_client : ret == 0 && reach_peer(s) == 0)
		ret = handshake_connect(s);
	if (ret == 0 && perf_failure() == NULL)
		(o->test->bandwidth ? bandwidth_run : latency_run)(s);
	session_close(s);
	if (why == NULL)
		rte_eal_cleanup();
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
run_pair(struct session *s)
{
	struct channel server = s->channel;
	pid_t child;

	if (channel_pair(&server, &s->channel,
			 s->options->port != PERF_UNSET ? (uint16_t)s->options->port : 0) < 0)
		return;
	child = fork();
	if (child < 0) {
		perf_record(1, "cannot start the server process: %s", strerror(errno));
		return;
	}
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		close(s->channel.fd);
		s->channel = server;
		report_silence();
		run_end(s, false);
		return;
	}
	close(server.fd);
	run_end(s, true);
	collect_child(child);
}

int
main(int argc, char **argv)
{
	struct perf_options options;
	struct session session = {.options = &options, .channel.fd = -1};

	if (perf_options_parse(argc, argv, &options) == 0) {
		session.channel.timeout = options.timeout;
		perf_catch_signals();
		if (options.help)
			perf_print_help();
		else if (options.version)
			printf("rdmadev-perf %s\n", rdmadev_version());
		else if (options.pair)
			run_pair(&session);
		else
			run_end(&session, options.host != NULL);
	}
	report_end(&options);
	return perf_exit_status();
}
