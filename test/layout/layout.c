/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Every field and constant of ours has a judge that we did not write, and no judge disagrees. */

#include <string.h>

#include "facts.h"
#include "support.h"

struct verdict {
	unsigned int agree;
	unsigned int disagree;
};

/* Later kernels have widened this field into the reserved bits above it. Its low bits stay. */
static bool
has_widened(const struct fact *judge, const struct fact *ours)
{
	return strcmp(ours->name, "nic_vport_context.allowed_list_size") == 0 &&
	       judge->width > ours->width &&
	       judge->value + judge->width == ours->value + ours->width;
}

static struct verdict
ask(const struct fact *judge, const struct fact *ours)
{
	struct verdict verdict = {0};

	for (; judge->name != NULL; judge++) {
		if (strcmp(judge->name, ours->name) != 0)
			continue;
		if ((judge->value == ours->value && judge->width == ours->width) ||
		    has_widened(judge, ours)) {
			verdict.agree++;
			continue;
		}
		verdict.disagree++;
		print_error("%s: we have 0x%x/%u, and the judge 0x%x/%u\n", ours->name, ours->value,
			    ours->width, judge->value, judge->width);
	}
	return verdict;
}

static void
expect_agreement(const struct fact *judge, unsigned int at_least)
{
	unsigned int agree = 0, disagree = 0;

	for (const struct fact *ours = our_facts; ours->name != NULL; ours++) {
		struct verdict verdict = ask(judge, ours);

		agree += verdict.agree > 0;
		disagree += verdict.disagree;
	}
	assert_int_equal(disagree, 0);
	assert_true(agree >= at_least);
}

static void
need_linux(void)
{
	if (linux_facts[0].name == NULL) {
		print_message(
			"Skipped: no Linux headers were found; see the option kernel_headers\n");
		skip();
	}
}

static void
linux_agrees(void **state)
{
	(void)state;
	need_linux();
	expect_agreement(linux_facts, 400);
}

static void
rdma_core_agrees(void **state)
{
	(void)state;
	expect_agreement(rdma_core_facts, 80);
}

static void
the_cited_values_agree_and_are_all_used(void **state)
{
	unsigned int cited = 0;

	(void)state;
	while (cited_facts[cited].name != NULL)
		cited++;
	expect_agreement(cited_facts, cited);
}

static void
everything_has_a_judge(void **state)
{
	unsigned int unjudged = 0;

	(void)state;
	need_linux();
	for (const struct fact *ours = our_facts; ours->name != NULL; ours++) {
		if (ask(linux_facts, ours).agree + ask(rdma_core_facts, ours).agree +
			    ask(cited_facts, ours).agree >
		    0)
			continue;
		print_error("%s has no judge\n", ours->name);
		unjudged++;
	}
	assert_int_equal(unjudged, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(linux_agrees),
		cmocka_unit_test(rdma_core_agrees),
		cmocka_unit_test(the_cited_values_agree_and_are_all_used),
		cmocka_unit_test(everything_has_a_judge),
	};

	return cmocka_run_group_tests_name("layout", tests, NULL, NULL);
}
