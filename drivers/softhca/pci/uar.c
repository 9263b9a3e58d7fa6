/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Writes to UAR pages. The bus brings them a few bytes at a time, so a send doorbell is held for a
 * moment: if the rest of its WQE follows, that is BlueFlame.
 */

#include <string.h>

#include <rte_cycles.h>

#include "pci.h"

#define DOORBELL_SIZE 8u
#define BURST_US 50u

void
shca_burst_end(struct softhca_pci *pci)
{
	struct shca_burst *burst = &pci->burst;
	uint32_t size = burst->size;

	burst->size = 0;
	if (size < DOORBELL_SIZE || pci->dead)
		return;
	if (++pci->doorbells == pci->fate.after_doorbells && pci->doorbells != 0)
		shca_pci_die(pci);
	else
		softhca_doorbell_write(pci->hca, burst->at / PRM_ADAPTER_PAGE_SIZE, burst->bytes,
				       size);
}

uint32_t
shca_burst_tick(struct softhca_pci *pci)
{
	if (pci->burst.size < DOORBELL_SIZE)
		return UINT32_MAX;
	if (rte_rdtsc() < pci->burst.until)
		return BURST_US;
	shca_burst_end(pci);
	return 0;
}

static bool
is_complete(const struct softhca_pci *pci)
{
	const struct prm_wqe_ctrl_seg *ctrl = (const struct prm_wqe_ctrl_seg *)pci->burst.bytes;
	uint32_t whole = prm_wqe_blocks(rte_be_to_cpu_32(ctrl->qpn_ds) & PRM_WQE_CTRL_DS_MASK) *
			 PRM_SEND_WQE_BB;

	return pci->burst.size >= DOORBELL_SIZE &&
	       (!pci->blueflame || whole > sizeof(pci->burst.bytes) || pci->burst.size >= whole);
}

/* What is left of a burst that was broken off is ignored: the ring has the WQE too. */
static void
write_send_register(struct softhca_pci *pci, uint32_t at, rte_be32_t word)
{
	struct shca_burst *burst = &pci->burst;

	if (at % sizeof(burst->bytes) == 0) {
		shca_burst_end(pci);
		burst->at = at;
	} else if (burst->size == 0 || at != burst->at + burst->size) {
		return;
	}
	memcpy(burst->bytes + burst->size, &word, sizeof(word));
	burst->size += sizeof(word);
	burst->until = rte_rdtsc() + BURST_US * rte_get_tsc_hz() / US_PER_S;
	if (is_complete(pci))
		shca_burst_end(pci);
}

void
shca_uar_write(struct softhca_pci *pci, uint32_t at, rte_be32_t word)
{
	uint32_t uar = at / PRM_ADAPTER_PAGE_SIZE, offset = at % PRM_ADAPTER_PAGE_SIZE;

	if (offset >= PRM_BF_OFFSET)
		write_send_register(pci, at, word);
	else if (offset == PRM_EQ_DOORBELL_ARM || offset == PRM_EQ_DOORBELL_UPDATE)
		softhca_eq_doorbell(pci->hca, uar, rte_be_to_cpu_32(word),
				    offset == PRM_EQ_DOORBELL_ARM);
	else if (offset == PRM_CQ_DOORBELL)
		pci->cq_command = rte_be_to_cpu_32(word);
	else if (offset == PRM_CQ_DOORBELL + sizeof(word))
		softhca_cq_doorbell(pci->hca, uar, pci->cq_command, rte_be_to_cpu_32(word));
}
