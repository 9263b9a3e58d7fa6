/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <stdlib.h>

#include "dma.h"

uint8_t *
shca_dma_run(const struct softhca *hca, const struct shca_pages *pages, uint64_t offset, bool write,
	     uint64_t *run)
{
	uint64_t page_size = UINT64_C(1) << pages->log_page_size;
	uint64_t from_first = pages->offset + offset;
	uint64_t in_page = from_first & (page_size - 1);
	uint64_t iova = pages->iovas != NULL
				? pages->iovas[from_first >> pages->log_page_size] + in_page
				: from_first;
	uint8_t *at = hca->bus.translate(hca->bus.context, iova, write, run);

	if (at != NULL)
		*run = RTE_MIN(*run, page_size - in_page);
	return at;
}

bool
shca_dma_copy(const struct softhca *hca, const struct shca_pages *pages, uint64_t offset,
	      uint8_t *local, uint32_t length, bool write)
{
	uint64_t run;

	for (uint64_t done = 0; done < length; done += run) {
		uint8_t *at = shca_dma_run(hca, pages, offset + done, write, &run);

		if (at == NULL)
			return false;
		run = RTE_MIN(run, length - done);
		if (write)
			memcpy(at, local + done, run);
		else
			memcpy(local + done, at, run);
	}
	return true;
}

void
shca_pages_flatten(const struct softhca *hca, struct shca_pages *pages, bool write)
{
	uint8_t *first;
	uint64_t run;

	pages->flat = NULL;
	if (!hca->bus.stable || pages->length == 0)
		return;
	first = shca_dma_run(hca, pages, 0, write, &run);
	if (first == NULL)
		return;
	for (uint64_t done = run; done < pages->length; done += run)
		if (shca_dma_run(hca, pages, done, write, &run) != first + done)
			return;
	pages->flat = first;
}

void
shca_pages_release(struct shca_pages *pages)
{
	if (pages->umem != NULL)
		pages->umem->obj.users--;
	else
		free(pages->iovas);
}
