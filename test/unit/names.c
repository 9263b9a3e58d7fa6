/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What users type: device names, endpoints and EAL's command line. EAL is not started. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <rte_common.h>
#include <rte_string_fns.h>

#include <rdmadev.h>

#include "softhca/softhca.h"
#include "support.h"

#define ENDPOINT "rc,qpn=0x00000d,psn=0xabcdef,reads=16,ip=192.0.2.3,mac=02:00:00:00:00:01,mtu=1024"

static void
bad_devices_are_named(void **state __rte_unused)
{
	char long_name[600];
	struct rdmadev *dev;

	assert_int_equal(rdmadev_open("hard,loss=1", &dev), -ENODEV);
	assert_contains(rdmadev_last_error(), "unknown device 'hard'; the devices are: soft");
	assert_int_equal(rdmadev_open("two\nlines", &dev), -ENODEV);
	assert_contains(rdmadev_last_error(), "'two?lines'");
	assert_int_equal(rdmadev_open("", &dev), -ENODEV);
	snprintf(long_name, sizeof(long_name), "soft,fabric=%0550d", 0);
	assert_int_equal(rdmadev_open(long_name, &dev), -EINVAL);
	assert_contains(rdmadev_last_error(), "0 to 511");
	assert_int_equal(rdmadev_open("soft", &dev), -EPERM);
	assert_contains(rdmadev_last_error(), "rte_eal_init");
}

static void
bad_keys_are_named(void **state __rte_unused)
{
	static const char *const cases[][2] = {
		{"los=1", "unknown key 'los'; the keys are model, vf, port_type, sm_delay, link"},
		{"loss=1.5", "bad value '1.5' for loss: give a fraction from 0 to 1"},
		{"loss=5%", "'5%'"},
		{"loss=-0.1", "'-0.1'"},
		{"dup=nan", "'nan'"},
		{"loss=0,5", "unknown key '5'"},
		{"loss", "bad value '' for loss"},
		{"loss=0.1,loss=0.2", "more than once"},
		{"seed=4294967296", "0 to 4294967295"},
		{"seed=-1", "'-1'"},
		{"link=carrier-pigeon", "give shm"},
		{"fabric=a/b", "letters"},
		{"fabric=123456789012345678901234567890123", "up to 32"},
		{"ip=192.0.2", "such as"},
		{"ip=192.0.2.3/33", "such as"},
		{"ip=224.0.0.1", "unicast"},
		{"ip=::", "unicast"},
		{"blueflame=yes", "0 or 1"},
		{"=1", "key=value"},
		{"seed=1,=", "key=value"},
		{"seed=[1", "seed"},
	};
	struct softhca_options options;
	char why[SOFTHCA_WHY_SIZE];

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(softhca_options_parse(cases[i][0], &options, why), -EINVAL);
		assert_contains(why, cases[i][1]);
	}
	assert_int_equal(softhca_options_parse("link=shm,loss=.25,dup=1e-2,seed=010,ip=fd00::3/64,",
					       &options, why),
			 0);
	assert_true(options.live.loss == 0.25 && options.live.dup == 0.01 &&
		    options.live.seed == 10 && options.net.ip.address[15] == 3);
}

static void
an_endpoints_text_is_stable(void **state __rte_unused)
{
	struct rdmadev_endpoint endpoint;
	char text[RDMADEV_ENDPOINT_STRLEN];

	assert_int_equal(rdmadev_endpoint_parse(" \t" ENDPOINT "\r\n", &endpoint), 0);
	assert_true(endpoint.qpn == 13 && endpoint.psn == 0xabcdef && endpoint.mtu == 1024 &&
		    endpoint.max_reads_in == 16);
	assert_string_equal(rdmadev_endpoint_format(&endpoint, text), ENDPOINT);
	memset(&endpoint, 0xff, sizeof(endpoint));
	endpoint.type = RDMADEV_QP_RC;
	assert_true(strlen(rdmadev_endpoint_format(&endpoint, text)) < sizeof(text) - 1);
}

static void
no_part_of_an_endpoint_is_one(void **state __rte_unused)
{
	struct rdmadev_endpoint endpoint;
	char text[sizeof(ENDPOINT)];

	for (size_t length = 0; length < strlen(ENDPOINT); length++) {
		*(char *)mempcpy(text, ENDPOINT, length) = '\0';
		assert_int_equal(rdmadev_endpoint_parse(text, &endpoint), -EINVAL);
	}
	assert_int_equal(rdmadev_endpoint_parse("rc,psn=0x1000000", &endpoint), -EINVAL);
	assert_contains(rdmadev_last_error(), "below 2^24");
}

static void
expect_taken(const char *line, const char *left, const char *taken)
{
	char words[256], joined[256] = "", *argv[16] = {0};
	const char *names[2];
	int argc, count, used = 0;

	rte_strlcpy(words, line, sizeof(words));
	argc = rte_strsplit(words, sizeof(words), argv, RTE_DIM(argv) - 1, ' ');
	count = rdmadev_args_take(&argc, argv, names, RTE_DIM(names));
	for (int i = 0; i < argc; i++)
		used += sprintf(joined + used, i > 0 ? " %s" : "%s", argv[i]);
	assert_string_equal(joined, left);
	assert_null(argv[argc]);
	used = sprintf(joined, "%d", count);
	for (int i = 0; i < count; i++)
		used += sprintf(joined + used, " %s", names[i]);
	assert_string_equal(joined, taken);
}

static void
our_devices_leave_eals_command_line(void **state __rte_unused)
{
	expect_taken("app -l 0 --vdev soft,loss=0.1 -- -a soft", "app -l 0 -- -a soft",
		     "1 soft,loss=0.1");
	expect_taken("app --vdev=net_tap0 --vdev=soft", "app --vdev=net_tap0", "1 soft");
	expect_taken("app -asoft --allow soft,seed=2 -m 8", "app --no-pci -m 8",
		     "2 soft soft,seed=2");
	expect_taken("app -a soft -a ff:1f.7", "app -a ff:1f.7", "1 soft");
	expect_taken("app --vdev software -a", "app --vdev software -a", "0");
	expect_taken("app -asoft -asoft -asoft", "app -asoft -asoft -asoft", "-7");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_devices_are_named),
		cmocka_unit_test(bad_keys_are_named),
		cmocka_unit_test(an_endpoints_text_is_stable),
		cmocka_unit_test(no_part_of_an_endpoint_is_one),
		cmocka_unit_test(our_devices_leave_eals_command_line),
	};

	return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
