/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-perf's command line. */

#ifndef PERF_OPTIONS_H
#define PERF_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define PERF_UNSET UINT64_MAX
#define PERF_DEFAULT_PORT 18515
#define PERF_DM_AREA (32u << 10) /* two for each end fit in the smallest card */

enum perf_verb { PERF_SEND, PERF_WRITE, PERF_READ, PERF_ATOMIC };

struct perf_test {
	const char *name;
	const char *title;
	const char *json_name;
	enum perf_verb verb;
	bool bandwidth;
};

/* Once parsed, only the port, MTU, GID index and inline size can be unset. */
struct perf_options {
	int eal_argc;
	char **eal_argv;
	const struct perf_test *test;
	const char *device;
	const char *host;
	const char *connection;
	uint64_t port;
	uint64_t min_size;
	uint64_t max_size;
	uint64_t iterations;
	uint64_t mtu;
	uint64_t tx_depth;
	uint64_t inline_size;
	uint64_t cq_mod;
	uint64_t post_list;
	uint64_t gid_index;
	uint64_t qp_timeout;
	double timeout;
	bool all_sizes;
	bool size_given;
	bool datagrams;
	bool by_address;
	bool ignore_cpu_freq; /* for perftest's scripts: the TSC does not scale */
	bool pair;
	bool verify;
	bool dm;
	bool json;
	bool help;
	bool version;
};

/** @return 0, or -1 with the failure recorded. */
int perf_options_parse(int argc, char **argv, struct perf_options *options);
void perf_print_help(void);

static inline bool
perf_fetches(const struct perf_test *test)
{
	return test->verb == PERF_READ || test->verb == PERF_ATOMIC;
}

#endif
