/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-conformance: what every driver must do, run on each device that is named. */

#include <getopt.h>
#include <stdio.h>

#include <rte_eal.h>

#include "other_process.h"

static const struct suite *const suites[] = {
	&object_suite,	   &endpoint_suite, &transfer_suite, &empty_suite,    &flow_suite,
	&protection_suite, &failure_suite,  &srq_suite,	     &datagram_suite, &peer_suite,
	&thread_suite,	   &model_suite,    &wrap_suite,     &dm_suite,	      &dmabuf_suite,
	&connection_suite, &group_suite,    &packets_suite,
};

static int
usage(FILE *to, int status)
{
	fputs("Usage: rdmadev-conformance [--suite NAME] [--test PATTERN] [--one-device | --second "
	      "DEVICE] "
	      "[DEVICE...]\n"
	      "Check that each device (by default, soft) does what rdmadev's API promises.\n"
	      "  --suite NAME     only this suite:",
	      to);
	for (size_t i = 0; i < RTE_DIM(suites); i++)
		fprintf(to, " %s", suites[i]->name);
	fputs("\n  --test PATTERN   only the tests whose names match, with * and ?\n"
	      "  --one-device     put both ends on one open device, even if it can be opened "
	      "twice\n"
	      "  --second DEVICE  put the other end on this device, of the same kind\n",
	      to);
	return status;
}

static int
run_suites(const char *device, const struct suite *only)
{
	struct rdmadev_listener *listener;
	struct rdmadev *dev;
	bool connects;
	int failed = 0;

	if (rdmadev_open(device, &dev) < 0) {
		fprintf(stderr, "rdmadev-conformance: %s\n", rdmadev_last_error());
		return 1;
	}
	printf("Device %s: %s; %s\n", device, rdmadev_info_get(dev)->description,
	       rte_eal_has_hugepages() ? "hugepages" : "no hugepages");
	/* librdmacm keeps some descriptors for good, which the first test must not be blamed for.
	 */
	connects = rdmadev_listen(dev, NULL, 0, NULL, &listener) != -ENOTSUP;
	if (connects != ((rdmadev_info_get(dev)->caps & RDMADEV_CAP_CONNECT) != 0)) {
		puts("RDMADEV_CAP_CONNECT does not tell whether the device can listen");
		failed++;
	}

	rdmadev_close(dev);
	device_name = device;
	for (size_t i = 0; i < RTE_DIM(suites); i++)
		if ((only == NULL || only == suites[i]) &&
		    (connects || suites[i] != &connection_suite))
			failed += _cmocka_run_group_tests(suites[i]->name, suites[i]->tests,
							  suites[i]->count, NULL, NULL) != 0;
	return failed;
}

static const struct suite *
find_suite(const char *name)
{
	for (size_t i = 0; i < RTE_DIM(suites); i++)
		if (strcmp(suites[i]->name, name) == 0)
			return suites[i];
	return NULL;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{"suite", required_argument, NULL, 's'}, {"test", required_argument, NULL, 't'},
		{"one-device", no_argument, NULL, '1'},	 {"second", required_argument, NULL, '2'},
		{"peer", required_argument, NULL, 'p'},	 {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},	 {0},
	};
	const struct suite *only = NULL;
	int option, first_device, failed = 0;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 's':
			only = find_suite(optarg);
			if (only == NULL)
				return usage(stderr, 2);
			break;
		case 't':
			cmocka_set_test_filter(optarg);
			break;
		case '1':
			share_one_device = true;
			break;
		case '2':
			second_device_name = optarg;
			break;
		case 'p':
			device_name = optarg;
			start_eal(argv[0], 1);
			return peer_main(device_name);
		case 'V':
			printf("rdmadev-conformance %s\n", rdmadev_version());
			return 0;
		default:
			return option == 'h' ? usage(stdout, 0) : usage(stderr, 2);
		}
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	first_device = optind;
	start_eal(argv[0], 0);
	if (first_device == argc)
		failed = run_suites("soft", only);
	for (int i = first_device; i < argc; i++)
		failed += run_suites(argv[i], only);
	rte_eal_cleanup();
	return failed != 0;
}
