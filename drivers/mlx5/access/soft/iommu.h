/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares an emulated IOMMU for the software HCA, which runs inside this process. Like
 * a card, the HCA uses bus addresses instead of pointers, and can access only memory that has been
 * mapped for it.
 */

#ifndef MLX_SOFT_IOMMU_H
#define MLX_SOFT_IOMMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "yield_lock.h"

struct soft_mapping {
	uint8_t *addr;
	uint64_t iova;
	uint64_t size; /* Size of the mapping in bytes, or 0 if this entry is free. */
	bool writable;
	struct soft_mapping *next_free;
};

struct soft_iommu {
	/* This lock protects the free list and the count of used mappings. */
	struct yield_lock lock;
	struct soft_mapping *mappings;
	struct soft_mapping *free_list;
	uint32_t used; /* Number of entries of mappings[] that have ever been used. */
};

int soft_iommu_init(struct soft_iommu *iommu);
void soft_iommu_free(struct soft_iommu *iommu);
/**
 * Map memory for the software HCA. Each mapping gets its own aligned range of bus addresses.
 * @param offset Where in that range to map the first byte. It must be less than 4 GiB.
 */
int soft_iommu_map(struct soft_iommu *iommu, void *addr, size_t size, bool writable,
		   uint64_t offset, struct soft_mapping **mapping);
void soft_iommu_unmap(struct soft_iommu *iommu, struct soft_mapping *mapping);
uint8_t *soft_iommu_translate(void *iommu, uint64_t iova, bool write, uint64_t *run);

#endif
