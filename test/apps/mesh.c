/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-perf mesh, under Open MPI's mpirun. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "document.h"

/* Each rank leaves its process id in a file. PMIx's own leaks are not ours to mend. */
#define MPIRUN_OF(ranks) \
	"echo leak:libpmix >leaks; export " \
	"LSAN_OPTIONS=suppressions=leaks:fast_unwind_on_malloc=0:print_suppressions=0\n" \
	"mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n " #ranks \
	" sh -c 'echo $$ >pid$PMIX_RANK; exec $APP mesh %s'"
#define MPIRUN MPIRUN_OF(4)

static struct process job, helper;

static void
every_pair_is_measured_both_ways(void **state __rte_unused)
{
	json_t *document, *row;
	unsigned int seen = 0;

	start_shell(&job, MPIRUN, "-d iwarp -D 0.3 -f 0 -s 4K --json");
	finish(&job, 0);
	document = parse(&job);
	for (size_t i = 0; (row = json_array_get(json_object_get(document, "results"), i)) != NULL;
	     i++) {
		seen |= 1u << (int)(number(row, "from") * 4 + number(row, "to"));
		assert_true(number(row, "t_typical") > 0 && number(row, "BW_average") > 0);
	}
	assert_int_equal(seen, 0x7bde);
	json_decref(document);
}

/* On one core all six pairs would share it. */
static void
the_matrix_and_the_heat_map_are_drawn(void **state __rte_unused)
{
	start_shell(&job, MPIRUN, "-d soft,fabric=mesh -D 0.1 -f 0 --plot map.svg");
	finish(&job, 0);
	assert_contains(
		job.out,
		" from\\to         0          1          2          3 \n       0         - ");
	assert_contains(job.out, "BW average[MiB/sec]: writes of 65536 bytes");
	assert_null(strstr(job.out, "failed"));
	assert_null(strstr(job.err, "of 6 pairs share"));
	start_shell(&helper, "python3 -c \"import xml.dom.minidom as x; assert "
			     "len(x.parse('map.svg').getElementsByTagName('rect')) > 32\"");
	finish(&helper, 0);
}

static void
a_pair_that_fails_is_shown_and_the_rest_go_on(void **state __rte_unused)
{
	start_shell(&job, MPIRUN,
		    "-d soft,fabric=mesh$((PMIX_RANK / 3)) -D 0.1 -f 0 --timeout 0.5 --csv");
	finish(&job, 1);
	assert_contains(job.err, "3 pairs could not be measured");
	assert_contains(job.err, "rank 0, with rank 3 on ");
	assert_non_null(strstr(strstr(job.out, "\n2,3,"), "\",,,,false,false\n3,0,"));
}

static void
a_rank_that_dies_or_hangs_is_named(void **state __rte_unused)
{
	for (int stop = 0; stop < 2; stop++) {
		/* Open MPI 4.1's mpirun at times crashes as it ends such a job. */
		start_shell(&job,
			    MPIRUN " || { status=$?; [ $status != 139 ] || { echo it crashed; exit "
				   "%d; }; exit $status; }",
			    "-d soft,fabric=mesh -D 0.2 --timeout 0.5", stop ? 1 : 128 + SIGKILL);
		wait_for_output(&job, "Measuring 6 pairs");
		start_shell(&helper, "kill -%s $(cat pid2)", stop ? "STOP" : "KILL");
		finish(&helper, 0);
		finish(&job, stop ? 1 : 128 + SIGKILL);
		if (stop)
			assert_contains(job.err, "rank 0 ends the job: rank 2 on ");
		else
			assert_true(strstr(job.out, "it crashed") != NULL ||
				    strstr(job.out, "rank 2 with PID") != NULL ||
				    strstr(job.err, "rank 2 with PID") != NULL);
	}
}

static void
it_asks_for_a_launcher(void **state __rte_unused)
{
	start(&job, "mesh");
	finish_failing(&job, 2, "needs a launcher");
	start_shell(&job, MPIRUN_OF(1), "");
	finish(&job, 2);
	assert_contains(job.err, "give 2 to 512");
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_pair_is_measured_both_ways),
		cmocka_unit_test(the_matrix_and_the_heat_map_are_drawn),
		cmocka_unit_test(a_pair_that_fails_is_shown_and_the_rest_go_on),
		cmocka_unit_test(a_rank_that_dies_or_hangs_is_named),
		cmocka_unit_test(it_asks_for_a_launcher),
	};

	program = argv[argc - 1];
	return cmocka_run_group_tests_name("mesh", tests, enter_scratch, leave_scratch);
}
