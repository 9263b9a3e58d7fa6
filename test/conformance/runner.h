/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * How rdmadev-conformance runs its tests. A supervisor, which never starts EAL, forks a worker that
 * runs them. After a failure, a crash or a hang it forks a new worker for the next test.
 *
 * The worker's output goes through one pipe. Between its text lie records for the supervisor: each
 * is RECORD_MARK, a JSON object and a newline, as in RFC 7464.
 */

#ifndef CONFORMANCE_RUNNER_H
#define CONFORMANCE_RUNNER_H

#include <jansson.h>

#include <rdmadev_debug.h>

#include "fixture.h"

#define RECORD_MARK '\x1e'
#define TEST_NAME_SIZE 160
#define WITHHELD "withheld"

struct test_case {
	char name[TEST_NAME_SIZE]; /* SUITE.TEST */
	const struct CMUnitTest *test;
};

/** The tests to run on each device. The first is always device_opens. */
struct plan {
	char *program;
	struct test_case *cases;
	size_t count;
	double timeout_s;
	bool reports;
};

enum result { PASSED, FAILED, SKIPPED, NOT_APPLICABLE, RESULTS };

/* suites.c */
/** Ends with NULL. */
extern const struct suite *const all_suites[];

/* supervisor.c */
/** Have SIGINT and SIGTERM skip the remaining tests, so that the report is still written. */
void catch_signals(void);
/** Run the plan on the device that device_name names. @return false if any test did not pass. */
bool supervise(const struct plan *plan);

/* worker.c */
extern const struct CMUnitTest device_opens;
/** Run the cases from @p first on, until one fails. */
__attribute__((noreturn)) void run_worker(const struct plan *plan, size_t first);

/* expected.c: which tests and parts of tests must turn out not applicable, and why. */
/** Add a file's lines to the list. @return false, after saying why, if the file is unusable. */
bool expected_load(const char *path);
/**
 * @param found The test's lines, as the keys of an object.
 * @return NULL if they agree with the list or there is no list; else a text for free().
 */
char *expected_difference(const char *test, const json_t *found);

/* report.c. Without report_open(), the rest do nothing. */
bool report_open(const char *path);
void report_device(const char *name, const char *second_name);
void report_fact(const char *path, json_t *value);
/** @param left_out The reasons for the test's parts that were not applicable, by their names. */
void report_test(const char *name, enum result result, const char *message, double seconds,
		 json_t *left_out);
void report_refusal(const char *test, const json_t *refusal);
/** Write what is known so far, in case the machine does not survive the next test. */
void report_save(void);
/** @return false, after saying why, if the file could not be written. */
bool report_close(void);

/* refusal.c: refused commands in JSON, from the three places that can see some. */
json_t *fact_value(const struct rdmadev_fact *fact);
json_t *refusal_from_driver(const struct rdmadev_refusal *refusal);
/** @return NULL unless this line of libmlx5's debug file tells of a refusal. */
json_t *refusal_from_libmlx5(const char *line);
/** @return An array of the refusals since the last call, or NULL if the kernel does not tell. */
json_t *refusals_from_kernel(const char *device);

/* redact.c */
/** A device's name without what identifies a host. Later texts lose those values too. */
json_t *redact_device(const char *name);
/** A text without its addresses, and in ASCII. */
json_t *redact(const char *text);
/** The same for a version, which may look like an IPv4 address and only loses the host's name. */
json_t *redact_version(const char *text);

#endif
