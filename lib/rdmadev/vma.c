/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file looks up the process's memory mappings, and checks that a range is mapped before a
 * driver registers it.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rdmadev_driver.h"
#include "rdmadev_vma.h"

#define POPULATE_STEP ((size_t)2 << 20)

/*
 * Parse one line of /proc/self/maps, and fill in *vma if that mapping contains the address. The
 * line's format is "start-end rwxp offset device inode name", with start, end and offset in
 * hexadecimal.
 */
static bool
covers(const char *line, uintptr_t address, struct vma *vma)
{
	char *next;
	uint64_t start = strtoull(line, &next, 16), end = strtoull(next + 1, &next, 16);

	if (address < start || address >= end)
		return false;
	*vma = (struct vma){
		.remaining = end - address,
		.offset = strtoull(next + sizeof("rwxp"), NULL, 16) + (address - start),
		.readable = next[1] == 'r',
		.writable = next[2] == 'w',
		.vfio_device = strstr(next, "[vfio-device]") != NULL,
	};
	return true;
}

bool
vma_at(const void *address, struct vma *vma)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	while (maps != NULL && !found && getline(&line, &size, maps) > 0)
		found = covers(line, (uintptr_t)address, vma);
	free(line);
	if (maps != NULL)
		fclose(maps);
	return found;
}

static bool
is_mapped(const uint8_t *addr, size_t size, bool writable)
{
	struct vma vma;

	for (size_t done = 0; done < size; done += vma.remaining)
		if (!vma_at(addr + done, &vma) || !vma.readable || (writable && !vma.writable))
			return false;
	return true;
}

/*
 * Linux holds the process's mmap lock during each madvise(), and other threads need that lock to
 * allocate memory. So populate a large range in small steps.
 */
static bool
populate(uint8_t *start, size_t size, int advice)
{
	for (size_t done = 0; done < size; done += POPULATE_STEP)
		if (madvise(start + done, RTE_MIN(size - done, POPULATE_STEP), advice) != 0)
			return false;
	return true;
}

int
vma_populate(void *addr, size_t size, bool writable)
{
	size_t lead = (uintptr_t)addr % (size_t)sysconf(_SC_PAGESIZE);
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	/*
	 * madvise() rejects MADV_POPULATE_* with EINVAL for a dma-buf mapping, and on Linux before
	 * 5.14. In that case, check the range against /proc/self/maps instead.
	 */
	if (addr != NULL && (populate((uint8_t *)addr - lead, size + lead, advice) ||
			     (errno == EINVAL && is_mapped(addr, size, writable))))
		return 0;
	return rdev_fail(EFAULT, "cannot register %zu bytes at %p: they are not all mapped %s",
			 size, addr, writable ? "for writing" : "for reading");
}
