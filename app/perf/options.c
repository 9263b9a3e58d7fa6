/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include <rdmadev.h>

#include "eal.h"
#include "options.h"
#include "outcome.h"

#define LARGEST_SWEPT_SIZE (8u << 20)
#define MAX_TIMEOUT 86400
#define MAX_QP_TIMEOUT 27
#define FIRST_LONG_ONLY 256
#define TEST_NAMES \
	"send_lat, send_bw, write_lat, write_bw, read_lat, read_bw, atomic_lat or atomic_bw"

static const struct perf_test tests[] = {
	{"send_lat", "Send Latency Test", "Send_Latency_Test", PERF_SEND, false},
	{"send_bw", "Send BW Test", "Send_BW_Test", PERF_SEND, true},
	{"write_lat", "RDMA_Write Latency Test", "RDMA_Write_Latency_Test", PERF_WRITE, false},
	{"write_bw", "RDMA_Write BW Test", "RDMA_Write_BW_Test", PERF_WRITE, true},
	{"read_lat", "RDMA_Read Latency Test", "RDMA_Read_Latency_Test", PERF_READ, false},
	{"read_bw", "RDMA_Read BW Test", "RDMA_Read_BW_Test", PERF_READ, true},
	{"atomic_lat", "Atomic FETCH_AND_ADD Latency Test", "Atomic_FETCH_AND_ADD_Latency_Test",
	 PERF_ATOMIC, false},
	{"atomic_bw", "Atomic FETCH_AND_ADD BW Test", "Atomic_FETCH_AND_ADD_BW_Test", PERF_ATOMIC,
	 true},
};

enum value_kind { SWITCH, TEXT, COUNT, BYTES, SECONDS };

#define AT(field) offsetof(struct perf_options, field)

static const struct flag {
	char letter;
	const char *name;
	enum value_kind kind;
	size_t offset;
	uint64_t min;
	uint64_t max;
	const char *help;
} flags[] = {
	{'d', "ib-dev", TEXT, AT(device), 0, 0,
	 "device, such as 03:00.0 or soft (the only card, else soft)"},
	{'p', "port", COUNT, AT(port), 1, UINT16_MAX, "port of the side channel (18515)"},
	{'R', "rdma_cm", SWITCH, AT(by_address), 0, 0,
	 "connect by the device's own address, with no TCP"},
	{'x', "gid-index", COUNT, AT(gid_index), 0, UINT8_MAX,
	 "which of the device's addresses to use, as its key gid="},
	{'c', "connection", TEXT, AT(connection), 0, 0,
	 "RC, or UD for send tests, up to the MTU (RC)"},
	{'u', "qp-timeout", COUNT, AT(qp_timeout), 1, MAX_QP_TIMEOUT,
	 "send again after 4.096 us times 2^N (14, which is 67 ms)"},
	{'s', "size", BYTES, AT(max_size), 1, UINT32_MAX,
	 "message size, with K or M (2; bandwidth 64K; atomics 8)"},
	{'a', "all", SWITCH, AT(all_sizes), 0, 0, "every size from 2 bytes to 8M"},
	{'n', "iters", COUNT, AT(iterations), 5, UINT64_C(1000000000000),
	 "iterations (1000; write_bw 5000)"},
	{'m', "mtu", COUNT, AT(mtu), 256, 4096, "256, 512, 1024, 2048 or 4096 (the device's)"},
	{'t', "tx-depth", COUNT, AT(tx_depth), 1, UINT16_MAX, "send depth (1; bandwidth 128)"},
	{'I', "inline_size", COUNT, AT(inline_size), 0, UINT16_MAX,
	 "send inline up to this size (send_lat 236, write_lat 220)"},
	{'Q', "cq-mod", COUNT, AT(cq_mod), 1, UINT16_MAX,
	 "signal one request in N (100; 1 above 8K)"},
	{'l', "post_list", COUNT, AT(post_list), 1, UINT16_MAX,
	 "requests for each doorbell, in bandwidth tests (1)"},
	{'F', "CPU-freq", SWITCH, AT(ignore_cpu_freq), 0, 0,
	 "accepted for perftest's scripts; the clock does not scale"},
	{0, "pair", SWITCH, AT(pair), 0, 0, "run both ends on this host"},
	{0, "verify", SWITCH, AT(verify), 0, 0, "check every payload, which is timed too"},
	{0, "dm", SWITCH, AT(dm), 0, 0,
	 "put the buffers in on-chip memory; -a and bandwidth go to 32K"},
	{0, "json", SWITCH, AT(json), 0, 0, "print one JSON document instead of the table"},
	{0, "timeout", SECONDS, AT(timeout), 0, 0, "give up on a silent peer (10)"},
	{'h', "help", SWITCH, AT(help), 0, 0, "show this text"},
	{'V', "version", SWITCH, AT(version), 0, 0, "show the version"},
};

void
perf_print_help(void)
{
	static const char *const placeholders[] = {"", " NAME", " N", " BYTES", " SECONDS"};

	puts("Usage: rdmadev-perf [EAL options --] TEST [options] [HOST]\n\n"
	     "TEST is " TEST_NAMES ".\n"
	     "Without HOST this is the server. Give both ends the same options.\n");
	for (const struct flag *flag = flags; flag != flags + RTE_DIM(flags); flag++) {
		int width = flag->letter != 0 ? printf("  -%c, ", flag->letter) : printf("      ");

		width += printf("--%s%s", flag->name, placeholders[flag->kind]);
		printf("%*s%s\n", 26 - width, "", flag->help);
	}
	puts("\nExample: rdmadev-perf send_lat --pair -s 8 -n 100000");
}

static int
parse_count(const struct flag *flag, const char *text, uint64_t *value)
{
	unsigned int shift = 0;
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	if (flag->kind == BYTES &&
	    (toupper((unsigned char)*end) == 'K' || toupper((unsigned char)*end) == 'M'))
		shift = toupper((unsigned char)*end++) == 'K' ? 10 : 20;
	if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 ||
	    *value > flag->max >> shift || *value << shift < flag->min)
		return perf_usage("bad value '%.40s' for -%c (--%s): give %" PRIu64 " to %" PRIu64,
				  text, flag->letter, flag->name, flag->min, flag->max);
	*value <<= shift;
	return 0;
}

static int
set_flag(const struct flag *flag, const char *text, struct perf_options *options)
{
	void *field = (char *)options + flag->offset;
	char *end;

	switch (flag->kind) {
	case SWITCH:
		*(bool *)field = true;
		return 0;
	case TEXT:
		*(const char **)field = text;
		return 0;
	case SECONDS:
		*(double *)field = strtod(text, &end);
		if (*end == '\0' && *(double *)field >= 0.1 && *(double *)field <= MAX_TIMEOUT)
			return 0;
		return perf_usage("bad value '%.40s' for --%s: give 0.1 to %d seconds", text,
				  flag->name, MAX_TIMEOUT);
	default:
		return parse_count(flag, text, field);
	}
}

static int
refuse_option(int result, const char *word)
{
	char known[256];
	size_t used = 0;

	if (result == ':')
		return perf_usage("option '%.40s' needs a value: see --help", word);
	for (const struct flag *flag = flags; flag != flags + RTE_DIM(flags); flag++)
		used += flag->letter != 0 ? sprintf(known + used, " -%c", flag->letter)
					  : sprintf(known + used, " --%s", flag->name);
	if (optopt > 0 && optopt < FIRST_LONG_ONLY)
		return perf_usage("unknown option '-%c'; the options are%s", optopt, known);
	return perf_usage("unknown option '%.40s'; the options are%s", word, known);
}

static int
parse_flags(int argc, char **argv, struct perf_options *options)
{
	struct option longs[RTE_DIM(flags) + 1] = {0};
	char shorts[2 * RTE_DIM(flags) + 2] = ":", *next = shorts + 1;
	int result;

	for (size_t i = 0; i < RTE_DIM(flags); i++) {
		longs[i] = (struct option){flags[i].name, flags[i].kind != SWITCH, NULL,
					   FIRST_LONG_ONLY + (int)i};
		if (flags[i].letter != 0)
			*next++ = flags[i].letter;
		if (flags[i].letter != 0 && flags[i].kind != SWITCH)
			*next++ = ':';
	}
	while ((result = getopt_long(argc, argv, shorts, longs, NULL)) != -1) {
		const struct flag *flag = flags;

		if (result == '?' || result == ':')
			return refuse_option(result, argv[optind - 1]);
		while (result != flag->letter && result != FIRST_LONG_ONLY + (flag - flags))
			flag++;
		if (set_flag(flag, optarg, options) < 0)
			return -1;
	}
	return 0;
}

static int
parse_operands(int count, char **words, struct perf_options *options)
{
	if (count == 0)
		return perf_usage("no test is named: give " TEST_NAMES);
	for (size_t i = 0; i < RTE_DIM(tests); i++)
		if (strcmp(words[0], tests[i].name) == 0)
			options->test = &tests[i];
	if (options->test == NULL)
		return perf_usage("unknown test '%.40s': give " TEST_NAMES, words[0]);
	if (count > 2)
		return perf_usage("unexpected argument '%.40s': give one TEST and at most one HOST",
				  words[2]);
	options->host = count == 2 ? words[1] : NULL;
	return 0;
}

static int
check_combination(const struct perf_options *o)
{
	const struct perf_test *test = o->test;

	if (o->pair && o->host != NULL)
		return perf_usage("--pair runs both ends here: leave out the host '%.40s'",
				  o->host);
	if (o->all_sizes && o->max_size != PERF_UNSET)
		return perf_usage("-a sweeps every size: give either -a or -s");
	if (test->verb == PERF_ATOMIC &&
	    (o->all_sizes || (o->max_size != PERF_UNSET && o->max_size != sizeof(uint64_t))))
		return perf_usage("an atomic is always 8 bytes: leave out -s and -a");
	if (o->mtu != PERF_UNSET && !rte_is_power_of_2((uint32_t)o->mtu))
		return perf_usage("bad value '%" PRIu64
				  "' for -m (--mtu): give 256, 512, 1024, 2048 or 4096",
				  o->mtu);
	if (perf_fetches(test) && o->inline_size != PERF_UNSET && o->inline_size > 0)
		return perf_usage("reads and atomics cannot be inline: leave out -I");
	if (o->dm && o->inline_size != PERF_UNSET && o->inline_size > 0)
		return perf_usage(
			"inline data comes from the host's memory: give either -I or --dm");
	if (!test->bandwidth && o->post_list > 1)
		return perf_usage("-l is for bandwidth tests only");
	if (!test->bandwidth && perf_fetches(test) && o->cq_mod != PERF_UNSET && o->cq_mod > 1)
		return perf_usage("%s times every completion: leave out -Q", test->name);
	return 0;
}

static int
check_connection(struct perf_options *o)
{
	o->datagrams = strcasecmp(o->connection, "UD") == 0;
	if (!o->datagrams && strcasecmp(o->connection, "RC") != 0)
		return perf_usage("bad value '%.40s' for -c (--connection): give RC or UD",
				  o->connection);
	if (o->datagrams && o->test->verb != PERF_SEND)
		return perf_usage("UD has only sends: give send_lat or send_bw, or leave out -c");
	if (o->datagrams && o->by_address)
		return perf_usage("-R makes RC connections: give either -R or -c UD");
	if (o->datagrams && o->verify && o->test->bandwidth)
		return perf_usage(
			"a stream of datagrams may lose some: use --verify with send_lat");
	return 0;
}

static uint64_t
default_size(const struct perf_options *o)
{
	if (o->test->verb == PERF_ATOMIC)
		return sizeof(uint64_t);
	if (!o->all_sizes && !o->test->bandwidth)
		return 2;
	if (o->dm)
		return PERF_DM_AREA;
	return o->all_sizes ? LARGEST_SWEPT_SIZE : 65536;
}

/* The defaults, and the limits that one option puts on another, are perftest's. */
static int
apply_defaults(struct perf_options *o)
{
	const struct perf_test *test = o->test;

	o->size_given = o->max_size != PERF_UNSET;
	if (!o->size_given)
		o->max_size = default_size(o);
	o->min_size = o->all_sizes ? 2 : o->max_size;
	if (o->iterations == PERF_UNSET)
		o->iterations = test->bandwidth && test->verb == PERF_WRITE ? 5000 : 1000;
	if (o->tx_depth == PERF_UNSET)
		o->tx_depth = test->bandwidth ? 128 : 1;
	o->tx_depth = RTE_MIN(o->tx_depth, o->iterations);
	if (o->cq_mod == PERF_UNSET && o->post_list > 1)
		o->cq_mod = o->post_list;
	else if (o->cq_mod == PERF_UNSET)
		o->cq_mod = (o->min_size > 8192 && !o->datagrams) ||
					    (!test->bandwidth && perf_fetches(test))
				    ? 1
				    : 100;
	o->cq_mod = RTE_MIN(o->cq_mod, o->tx_depth);

	if (o->iterations % o->post_list != 0)
		return perf_usage("-l %" PRIu64 " must divide the %" PRIu64 " iterations of -n",
				  o->post_list, o->iterations);
	if (o->post_list > o->tx_depth)
		return perf_usage("-l %" PRIu64 " is more than the send depth of %" PRIu64
				  ": raise -t",
				  o->post_list, o->tx_depth);
	return 0;
}

/** @return How many words were EAL's, the "--" among them; or -1. */
static int
split_eal_options(int argc, char **argv, struct perf_options *options, const char **device)
{
	int dashes = app_eal_words(argc, argv);

	options->eal_argv = argv;
	options->eal_argc = RTE_MAX(dashes, 1);
	if (rdmadev_args_take(&options->eal_argc, argv, device, 1) < 0)
		return perf_usage("%s", rdmadev_last_error());
	return dashes;
}

/* What is left among EAL's options is not ours, and must not quietly become the default device. */
static int
refuse_foreign_device(const struct perf_options *options)
{
	for (int i = 1; i < options->eal_argc; i++) {
		const char *word = options->eal_argv[i];

		if (strncmp(word, "-a", 2) == 0 || strncmp(word, "--allow", 7) == 0 ||
		    strncmp(word, "--vdev", 6) == 0)
			return perf_usage("EAL's option %s names no RDMA device that can be used: "
					  "'rdmadev-testpmd --list' shows what there is",
					  word);
	}
	return 0;
}

int
perf_options_parse(int argc, char **argv, struct perf_options *options)
{
	const char *eal_device = NULL;
	int skip;

	*options = (struct perf_options){
		.port = PERF_UNSET,
		.max_size = PERF_UNSET,
		.iterations = PERF_UNSET,
		.mtu = PERF_UNSET,
		.tx_depth = PERF_UNSET,
		.inline_size = PERF_UNSET,
		.cq_mod = PERF_UNSET,
		.post_list = 1,
		.connection = "RC",
		.gid_index = PERF_UNSET,
		.qp_timeout = 14,
		.timeout = 10,
	};
	skip = split_eal_options(argc, argv, options, &eal_device);
	if (skip < 0 || parse_flags(argc - skip, argv + skip, options) < 0)
		return -1;
	if (options->help || options->version)
		return 0;
	if (eal_device != NULL && options->device != NULL)
		return perf_usage(
			"two devices are named, one before the '--' and one with -d: give one");
	if (eal_device != NULL)
		options->device = eal_device;
	if (options->device == NULL && refuse_foreign_device(options) < 0)
		return -1;
	if (parse_operands(argc - skip - optind, argv + skip + optind, options) < 0 ||
	    check_combination(options) < 0 || check_connection(options) < 0)
		return -1;
	return apply_defaults(options);
}
