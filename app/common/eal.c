/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <getopt.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include "eal.h"

#define MAX_USER_OPTIONS 128
#define MAX_DEFAULTS 16
#define HUGEPAGES_WANTED (32u << 20) /* bytes: enough for both ends' rings */

static bool
mentions(int argc, char **argv, const char *const *prefixes)
{
	for (int i = 1; i < argc; i++)
		for (const char *const *prefix = prefixes; *prefix != NULL; prefix++)
			if (strncmp(argv[i], *prefix, strlen(*prefix)) == 0)
				return true;
	return false;
}

/* EAL cannot be started twice, so find out first whether this user can have hugepages. */
static bool
hugepages_available(void)
{
	void *trial = mmap(NULL, HUGEPAGES_WANTED, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	if (trial == MAP_FAILED)
		return false;
	munmap(trial, HUGEPAGES_WANTED);
	return true;
}

static int
nth_cpu(unsigned int rank)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return 0;
	rank %= (unsigned int)CPU_COUNT(&cpus);
	for (int cpu = 0;; cpu++)
		if (CPU_ISSET(cpu, &cpus) && rank-- == 0)
			return cpu;
}

static void
move_to_nth_lcore(unsigned int rank)
{
	unsigned int lcore = rte_get_main_lcore();
	rte_cpuset_t cpus;

	while (rank-- > 0)
		lcore = rte_get_next_lcore(lcore, 0, 1);
	cpus = rte_lcore_cpuset(lcore);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

const char *
app_eal_start(int argc, char **argv, unsigned int rank)
{
	static const char *const cores[] = {"-l", "-c", "--lcores", NULL};
	static const char *const pages[] = {"--no-huge",     "--in-memory", "--huge-",
					    "--socket-mem",  "--numa-mem",  "--legacy-mem",
					    "--single-file", NULL};
	static const char *const sharing[] = {"--in-memory", "--file-prefix", "--no-shconf", NULL};
	static const char *const amount[] = {"-m", NULL};
	static const char *const no_huge[] = {"--no-huge", NULL};
	static const char *const pci[] = {"-a", "--allow", "-b", "--block", "--no-pci", NULL};
	/* EAL keeps pointers into its arguments. */
	static const char *args[MAX_USER_OPTIONS + MAX_DEFAULTS];
	static char lcores[32], why[128];
	bool choose_pages = !mentions(argc, argv, pages);
	bool huge = choose_pages ? hugepages_available() : !mentions(argc, argv, no_huge);
	int count = 0;

	if (argc > MAX_USER_OPTIONS)
		return "too many EAL options: give at most 127";
	args[count++] = argv[0];
	args[count++] = "--log-level=lib.eal:error";
	args[count++] = "--no-telemetry";
	if (!mentions(argc, argv, cores)) {
		snprintf(lcores, sizeof(lcores), "--lcores=0@%d", nth_cpu(rank));
		args[count++] = lcores;
	}
	if (choose_pages)
		args[count++] = huge ? "--iova-mode=va" : "--no-huge";
	if (!huge && !mentions(argc, argv, amount))
		args[count++] = "-m256";
	/* No files, so any number of processes can run, and none leaves anything behind. */
	if (!mentions(argc, argv, sharing))
		args[count++] = huge && choose_pages ? "--in-memory" : "--no-shconf";
	if (!mentions(argc, argv, pci))
		args[count++] = "--no-pci";
	for (int i = 1; i < argc; i++)
		args[count++] = argv[i];

	rte_openlog_stream(stderr);
	optind = 1;
	if (rte_eal_init(count, (char **)args) < 0) {
		snprintf(why, sizeof(why), "EAL did not start: %s", rte_strerror(rte_errno));
		return why;
	}
	if (mentions(argc, argv, cores))
		move_to_nth_lcore(rank);
	return NULL;
}
