/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file removes the mappings of a device's doorbells and queues from a forked child.
 *
 * A mapping keeps the device's file open, just as a descriptor does. If the parent died, its QPs
 * would go on answering their peers for as long as the child lived. Providers do not reveal what
 * they have mapped, so the child finds those mappings in /proc/self/maps.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "uverbs.h"

#define FILE_PREFIX "/infiniband/uverbs"
/* This is Linux's limit on the number of uverbs files, RDMA_MAX_PORTS. */
#define MAX_FILES 8192

/* The number of open ports, in total and for each uverbs file. Access these counts atomically. */
static uint32_t open_ports;
static uint32_t ports_of_file[MAX_FILES];

static uint32_t *
count_for(const char *digits)
{
	return &ports_of_file[strtoul(digits, NULL, 10) % MAX_FILES];
}

void
uverbs_fork_count(const struct ibv_context *context, int change)
{
	const char *name = context->device->dev_name;

	__atomic_fetch_add(count_for(name + strcspn(name, "0123456789")), change, __ATOMIC_RELAXED);
	__atomic_fetch_add(&open_ports, change, __ATOMIC_RELAXED);
}

/* Put ordinary memory in a mapping's place, so that the child's own mappings cannot land there. */
static void
replace_if_of_device(const char *line)
{
	const char *file = strstr(line, FILE_PREFIX);
	uintptr_t start, end;
	char *rest;

	if (file == NULL || *count_for(file + strlen(FILE_PREFIX)) == 0)
		return;
	start = strtoul(line, &rest, 16);
	end = strtoul(rest + 1, NULL, 16);
	(void)mmap((void *)start, end - start, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static void
take_from_child(void)
{
	FILE *maps = open_ports > 0 ? fopen("/proc/self/maps", "re") : NULL;
	char *line = NULL;
	size_t size = 0;

	if (maps == NULL)
		return;
	while (getline(&line, &size, maps) > 0)
		replace_if_of_device(line);
	free(line);
	fclose(maps);
}

RTE_INIT(register_fork_handler)
{
	pthread_atfork(NULL, NULL, take_from_child);
}
