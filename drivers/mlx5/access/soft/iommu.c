/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file maps memory for the software HCA, and translates the HCA's bus addresses to pointers.
 */

#include <errno.h>
#include <stdlib.h>

#include "rdmadev_driver.h"
#include "iommu.h"
#include "rdmadev_vma.h"

/*
 * Each mapping gets a separate window of 2^LOG_WINDOW bus addresses, so the top bits of a bus
 * address are the index of its mapping.
 */
#define LOG_WINDOW 45
#define MAPPINGS (UINT32_C(1) << (64 - LOG_WINDOW))
#define MAX_SIZE (UINT64_C(1) << (LOG_WINDOW - 1))

int
soft_iommu_init(struct soft_iommu *iommu)
{
	iommu->mappings = calloc(MAPPINGS, sizeof(*iommu->mappings));
	return iommu->mappings != NULL ? 0
				       : rdev_fail(ENOMEM, "out of memory for the software HCA");
}

void
soft_iommu_free(struct soft_iommu *iommu)
{
	free(iommu->mappings);
}

int
soft_iommu_map(struct soft_iommu *iommu, void *addr, size_t size, bool writable, uint64_t offset,
	       struct soft_mapping **out)
{
	struct soft_mapping *mapping;
	int ret = vma_populate(addr, size, writable);

	if (ret < 0)
		return ret;
	if (size > MAX_SIZE)
		return rdev_fail(EINVAL, "cannot register %zu bytes at once: the limit is %zu",
				 size, (size_t)MAX_SIZE);
	yield_lock(&iommu->lock);
	mapping = iommu->free_list;
	if (mapping != NULL)
		iommu->free_list = mapping->next_free;
	else if (iommu->used < MAPPINGS)
		mapping = &iommu->mappings[iommu->used++];
	yield_unlock(&iommu->lock);
	if (mapping == NULL)
		return rdev_fail(ENOMEM, "the software HCA is at its limit of %u rings and MRs",
				 MAPPINGS);
	*mapping = (struct soft_mapping){
		.addr = addr,
		.iova = (uint64_t)(mapping - iommu->mappings) << LOG_WINDOW | offset,
		.size = size,
		.writable = writable,
	};
	*out = mapping;
	return 0;
}

void
soft_iommu_unmap(struct soft_iommu *iommu, struct soft_mapping *mapping)
{
	yield_lock(&iommu->lock);
	*mapping = (struct soft_mapping){.next_free = iommu->free_list};
	iommu->free_list = mapping;
	yield_unlock(&iommu->lock);
}

uint8_t *
soft_iommu_translate(void *context, uint64_t iova, bool write, uint64_t *run)
{
	const struct soft_mapping *mapping =
		&((struct soft_iommu *)context)->mappings[iova >> LOG_WINDOW];
	uint64_t offset = iova - mapping->iova;

	if (offset >= mapping->size || (write && !mapping->writable))
		return NULL;
	*run = mapping->size - offset;
	return mapping->addr + offset;
}
