/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-conformance: what every driver must do, run on each device that is named. */

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "other_process.h"
#include "runner.h"

#define EXIT_USAGE 2
#define MAX_CASES 512
#define GO_ON (-1)

struct choices {
	const char *suite;
	const char *pattern;
	const char *report;
};

static int
usage(FILE *to, int status)
{
	fputs("Usage: rdmadev-conformance [OPTION...] [DEVICE...]\n"
	      "Check that each device (by default, soft) does what rdmadev's API promises.\n"
	      "  --report FILE    write the results, the card's capabilities and the refused "
	      "commands as JSON, without addresses or serial numbers\n"
	      "  --suite NAME     only this suite:",
	      to);
	for (size_t i = 0; all_suites[i] != NULL; i++)
		fprintf(to, " %s", all_suites[i]->name);
	fputs("\n  --test PATTERN   only the tests whose names match, with * and ?\n"
	      "  --one-device     put both ends on one open device, even if it can be opened "
	      "twice\n"
	      "  --second DEVICE  put the other end on this device, of the same kind\n"
	      "  --lossy          the link loses packets by itself, so run the tests that need "
	      "loss\n"
	      "  --expect FILE    fail unless what is not applicable is just what this file lists; "
	      "may be repeated\n"
	      "  --races COUNT    run each race for this many rounds (default 2000)\n"
	      "  --timeout SECS   end a test that takes longer than this (default 300)\n",
	      to);
	return status;
}

static __attribute__((format(printf, 1, 2))) int
bad_usage(const char *format, ...)
{
	va_list args;

	fputs("rdmadev-conformance: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputs("; see --help\n", stderr);
	return EXIT_USAGE;
}

static void
add_case(struct plan *plan, const char *suite, const struct CMUnitTest *test, const char *pattern)
{
	struct test_case *added = &plan->cases[plan->count];

	if (plan->count == MAX_CASES)
		abort();
	snprintf(added->name, sizeof(added->name), "%s.%s", suite, test->name);
	added->test = test;
	if (fnmatch(pattern, test->name, 0) == 0 || fnmatch(pattern, added->name, 0) == 0)
		plan->count++;
}

static void
choose_cases(struct plan *plan, const struct choices *choices)
{
	add_case(plan, "device", &device_opens, "*");
	for (const struct suite *const *suite = all_suites; *suite != NULL; suite++) {
		if (choices->suite != NULL && strcmp(choices->suite, (*suite)->name) != 0)
			continue;
		for (size_t i = 0; i < (*suite)->count; i++)
			add_case(plan, (*suite)->name, &(*suite)->tests[i], choices->pattern);
	}
}

/** @return GO_ON, or the status to exit with. */
static int
take_option(int option, struct plan *plan, struct choices *choices)
{
	long rounds;
	char *end;

	switch (option) {
	case 's':
		choices->suite = optarg;
		return GO_ON;
	case 't':
		choices->pattern = optarg;
		return GO_ON;
	case 'r':
		choices->report = optarg;
		return GO_ON;
	case '1':
		share_one_device = true;
		return GO_ON;
	case '2':
		second_device_name = optarg;
		return GO_ON;
	case 'l':
		link_is_lossy = true;
		return GO_ON;
	case 'e':
		return expected_load(optarg) ? GO_ON : EXIT_USAGE;
	case 'T':
		plan->timeout_s = strtod(optarg, &end);
		if (*end != '\0' || !(plan->timeout_s > 0))
			return bad_usage("--timeout takes a positive number of seconds");
		return GO_ON;
	case 'R':
		rounds = strtol(optarg, &end, 10);
		if (*end != '\0' || rounds < 1 || rounds > INT32_MAX)
			return bad_usage("--races takes a positive number of rounds");
		race_rounds = (uint32_t)rounds;
		return GO_ON;
	case 'p':
		device_name = optarg;
		start_eal(plan->program);
		return peer_main(device_name);
	case 'V':
		printf("rdmadev-conformance %s\n", rdmadev_version());
		return 0;
	default:
		return option == 'h' ? usage(stdout, 0) : usage(stderr, EXIT_USAGE);
	}
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{"suite", required_argument, NULL, 's'},
		{"test", required_argument, NULL, 't'},
		{"report", required_argument, NULL, 'r'},
		{"one-device", no_argument, NULL, '1'},
		{"second", required_argument, NULL, '2'},
		{"lossy", no_argument, NULL, 'l'},
		{"expect", required_argument, NULL, 'e'},
		{"timeout", required_argument, NULL, 'T'},
		{"peer", required_argument, NULL, 'p'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},
		{"races", required_argument, NULL, 'R'},
		{0},
	};
	static struct test_case cases[MAX_CASES];
	struct plan plan = {.program = argv[0], .cases = cases, .timeout_s = 300};
	struct choices choices = {.pattern = "*"};
	bool passed = true;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		int status = take_option(option, &plan, &choices);

		if (status != GO_ON)
			return status;
	}
	choose_cases(&plan, &choices);
	if (plan.count == 1)
		return bad_usage("no test of %s matches '%s'", choices.suite ?: "any suite",
				 choices.pattern);
	plan.reports = choices.report != NULL;
	if (plan.reports && !report_open(choices.report))
		return EXIT_FAILURE;
	setvbuf(stdout, NULL, _IOLBF, 0);
	catch_signals();
	do {
		device_name = optind < argc ? argv[optind] : "soft";
		passed &= supervise(&plan);
	} while (++optind < argc);
	passed &= report_close();
	return passed ? 0 : EXIT_FAILURE;
}
