/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The process that follows the workers, and gives each test its result. */

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"

#define POLL_MS 100
#define MAX_FAILED_OPENS 3
#define REAP_SECONDS 30.0
#define MAX_LINE 32768

struct supervisor {
	const struct plan *plan;
	unsigned int totals[RESULTS];
	unsigned int parts_left_out;

	/* The test that is running. At the plan's count, the worker has only to exit. */
	size_t current;
	double started_at;
	char message[8192];
	char reason[256]; /* why it is not applicable, or "" */
	json_t *left_out;

	/* The worker. */
	bool opened;
	bool gave_up; /* after a failure, as it should */
	char line[MAX_LINE];
	size_t line_length;
};

static volatile sig_atomic_t interrupted;

static void
on_signal(int signal __rte_unused)
{
	interrupted = 1;
}

void
catch_signals(void)
{
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGPIPE, SIG_IGN);
}

static const char *
current_name(const struct supervisor *s)
{
	return s->current < s->plan->count ? s->plan->cases[s->current].name : "process.exits";
}

static void
add_to_message(struct supervisor *s, const char *line)
{
	size_t used = strlen(s->message);

	puts(line);
	snprintf(s->message + used, sizeof(s->message) - used, "%s%s", used > 0 ? "\n" : "", line);
}

static void
begin_test(struct supervisor *s)
{
	s->started_at = seconds_now();
	s->message[0] = s->reason[0] = '\0';
	json_decref(s->left_out);
	s->left_out = json_object();
	if (s->current < s->plan->count)
		printf("[ RUN      ] %s\n", current_name(s));
}

/** What was not applicable, as the lines of an expected list. */
static json_t *
not_applicable_lines(const struct supervisor *s)
{
	json_t *lines = json_object(), *reason;
	const char *part;
	char line[512];

	json_object_foreach(s->left_out, part, reason) {
		snprintf(line, sizeof(line), "%s/%s: %s", current_name(s), part,
			 json_string_value(reason));
		json_object_set_new(lines, line, json_true());
	}
	if (s->reason[0] != '\0') {
		snprintf(line, sizeof(line), "%s: %s", current_name(s), s->reason);
		json_object_set_new(lines, line, json_true());
	}
	return lines;
}

static enum result
judge_pass(struct supervisor *s)
{
	json_t *lines = not_applicable_lines(s);
	char *difference = expected_difference(current_name(s), lines);
	enum result result = s->reason[0] != '\0' ? NOT_APPLICABLE : PASSED;

	for (void *at = json_object_iter(lines); at != NULL; at = json_object_iter_next(lines, at))
		printf("[   N/A    ] %s\n", json_object_iter_key(at));
	if (difference != NULL) {
		add_to_message(s, difference);
		result = FAILED;
	}
	free(difference);
	json_decref(lines);
	return result;
}

static void
end_test(struct supervisor *s, enum result result)
{
	static const char *const labels[RESULTS] = {
		[PASSED] = "[       OK ]", [FAILED] = "[  FAILED  ]", [SKIPPED] = "[  SKIPPED ]"};

	/* A later worker that cannot open the device has not run its test. */
	if (result == FAILED && !s->opened && s->current > 0)
		result = SKIPPED;
	if (result == PASSED)
		result = judge_pass(s);
	if (labels[result] != NULL)
		printf("%s %s\n", labels[result], current_name(s));
	s->totals[result]++;
	s->parts_left_out += json_object_size(s->left_out);
	report_test(current_name(s), result, result == NOT_APPLICABLE ? s->reason : s->message,
		    seconds_now() - s->started_at, s->left_out);
	report_save();
	s->current++;
}

static void
take_record(struct supervisor *s, json_t *record)
{
	const char *text, *part = NULL;
	json_t *value;
	int passed;

	if (json_unpack(record, "{sb}", "passed", &passed) == 0) {
		end_test(s, passed ? PASSED : FAILED);
		s->gave_up = !passed;
		if (passed)
			begin_test(s);
	} else if (json_unpack(record, "{sss?s}", "not_applicable", &text, "part", &part) == 0) {
		if (part != NULL)
			json_object_set_new(s->left_out, part, json_string(text));
		else
			snprintf(s->reason, sizeof(s->reason), "%s", text);
	} else if (json_unpack(record, "{ssso}", "fact", &text, "value", &value) == 0) {
		report_fact(text, value);
	} else if (json_unpack(record, "{so}", "refusal", &value) == 0) {
		report_refusal(current_name(s), value);
	} else if (json_object_get(record, "opened") != NULL) {
		s->opened = true;
	}
}

/* To cmocka each test is a group of its own, and one that is not applicable is skipped. */
static bool
is_cmockas_tally(const char *line)
{
	static const char *const starts[] = {"[==========]",   "[ RUN      ]",	 "[       OK ]",
					     "[  PASSED  ]",   "[  FAILED  ]",	 "[  SKIPPED ]",
					     " 1 FAILED TEST", " 1 SKIPPED TEST"};

	for (size_t i = 0; i < RTE_DIM(starts); i++)
		if (strncmp(line, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

static void
take_line(struct supervisor *s)
{
	char *mark = memchr(s->line, RECORD_MARK, s->line_length);
	json_t *json;

	s->line[s->line_length] = '\0';
	s->line_length = 0;
	if (mark != NULL)
		*mark = '\0';
	if (s->line[0] != '\0' && !is_cmockas_tally(s->line))
		add_to_message(s, s->line);
	json = refusal_from_libmlx5(s->line);
	if (json != NULL)
		report_refusal(current_name(s), json);
	json_decref(json);
	if (mark == NULL)
		return;
	json = json_loads(mark + 1, 0, NULL);
	if (json != NULL)
		take_record(s, json);
	json_decref(json);
}

/** Read the worker's output to its end. @return false if the worker must be killed. */
static bool
follow(struct supervisor *s, int fd)
{
	while (!interrupted && seconds_now() - s->started_at < s->plan->timeout_s) {
		char bytes[4096];
		ssize_t size;

		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, POLL_MS) <= 0)
			continue;
		size = read(fd, bytes, sizeof(bytes));
		if (size == 0)
			return true;
		for (ssize_t i = 0; i < size; i++) {
			if (bytes[i] != '\n')
				s->line[s->line_length++] = bytes[i];
			if (bytes[i] == '\n' || s->line_length == MAX_LINE - 1)
				take_line(s);
		}
	}
	return false;
}

/* A process that waits for a dead card inside the kernel may outlast SIGKILL. */
static int
reap(pid_t pid)
{
	double deadline = seconds_now() + REAP_SECONDS;
	int status = W_EXITCODE(0, SIGKILL);

	while (waitpid(pid, &status, WNOHANG) == 0 && seconds_now() < deadline)
		usleep(1000);
	return status;
}

/** @return The worker's process, whose output is at @p fd; or -1. */
static pid_t
start_worker(const struct supervisor *s, int *fd)
{
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	fflush(NULL);
	pid = fork();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGINT, SIG_DFL);
		signal(SIGTERM, SIG_DFL);
		signal(SIGPIPE, SIG_DFL);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		close(ends[0]);
		close(ends[1]);
		run_worker(s->plan, s->current);
	}
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	*fd = ends[0];
	return pid;
}

static void
run_one_worker(struct supervisor *s)
{
	char why[128];
	int fd, status;
	bool ended;
	pid_t pid;

	s->opened = s->gave_up = false;
	begin_test(s);
	pid = start_worker(s, &fd);
	if (pid < 0) {
		add_to_message(s, "no process could be started for the test");
		end_test(s, FAILED);
		return;
	}
	ended = follow(s, fd);
	if (!ended)
		kill(pid, SIGKILL);
	status = reap(pid);
	close(fd);
	take_line(s);
	if (s->gave_up || interrupted || (ended && status == 0 && s->current == s->plan->count))
		return;
	if (!ended)
		snprintf(why, sizeof(why), "the test hung, and was killed after %g s",
			 s->plan->timeout_s);
	else if (WIFSIGNALED(status))
		snprintf(why, sizeof(why), "the test's process died: %s",
			 strsignal(WTERMSIG(status)));
	else
		snprintf(why, sizeof(why), "the test's process exited with status %d",
			 WEXITSTATUS(status));
	add_to_message(s, why);
	end_test(s, FAILED);
}

static void
skip_the_rest(struct supervisor *s, const char *reason)
{
	if (s->current < s->plan->count)
		printf("[  SKIPPED ] the %zu remaining tests: %s\n", s->plan->count - s->current,
		       reason);
	for (; s->current < s->plan->count; s->current++) {
		report_test(current_name(s), SKIPPED, reason, 0, NULL);
		s->totals[SKIPPED]++;
	}
}

bool
supervise(const struct plan *plan)
{
	static struct supervisor s;
	unsigned int failed_opens = 0;

	s = (struct supervisor){.plan = plan};
	report_device(device_name, second_device_name);
	report_save();
	while (s.current < plan->count && failed_opens < MAX_FAILED_OPENS && !interrupted) {
		run_one_worker(&s);
		failed_opens = s.opened ? 0 : failed_opens + 1;
	}
	skip_the_rest(&s, interrupted ? "the run was interrupted" : "the device does not open");
	json_decref(s.left_out);
	printf("%s: %u passed, %u failed, %u skipped, %u not applicable (and %u parts of tests)\n",
	       device_name, s.totals[PASSED], s.totals[FAILED], s.totals[SKIPPED],
	       s.totals[NOT_APPLICABLE], s.parts_left_out);
	return s.totals[FAILED] == 0 && s.totals[SKIPPED] == 0;
}
