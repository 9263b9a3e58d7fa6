/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Ringing a send queue's doorbell. */

#include "barrier.h"
#include "mlx_queue.h"

typedef uint64_t vector_t __attribute__((vector_size(16), may_alias));
typedef uint64_t word_t __attribute__((may_alias));

/*
 * Only a CQE frees a send queue's room. So once half the depth has been posted since we last
 * made sure, the last WQE is signalled, and polling drops that CQE if the caller did not ask.
 */
static inline void
keep_draining(struct mlx_sq *sq, uint16_t posted)
{
	if (unlikely((uint16_t)(posted - sq->signalled_at) >= sq->signal_interval)) {
		((struct prm_wqe_ctrl_seg *)sq->last_wqe)->fm_ce_se |= PRM_WQE_CTRL_CQ_UPDATE;
		sq->signalled_at = posted;
	}
}

static inline void
copy_block(uint8_t *reg, const uint8_t *block)
{
	volatile vector_t *to = (volatile vector_t *)reg;
	const vector_t *from = (const vector_t *)block;

	to[0] = from[0];
	to[1] = from[1];
	to[2] = from[2];
	to[3] = from[3];
}

/* BlueFlame: the whole WQE goes to the card, which then need not fetch it. */
static inline void
copy_wqe(const struct mlx_sq *sq, uint8_t *reg, uint32_t first, uint32_t blocks)
{
	copy_block(reg, sq->last_wqe);
	for (size_t i = 1; unlikely(i < blocks); i++)
		copy_block(reg + i * PRM_SEND_WQE_BB,
			   sq->ring + ((first + i) & sq->mask) * PRM_SEND_WQE_BB);
}

void
mlx_submit(struct rdmadev_qp *handle)
{
	struct mlx_sq *sq = &((struct mlx_qp *)handle)->sq;
	struct mlx_doorbell *doorbell = sq->doorbell;
	uint16_t posted = (uint16_t)sq->posted, requests = posted - sq->rung.request;
	uint16_t first = sq->rung.block, blocks = sq->head - first;
	uint8_t *reg = doorbell->half;

	if (unlikely(requests == 0))
		return;
	keep_draining(sq, posted);
	sq->rung.request = posted;
	doorbell->half = (uint8_t *)((uintptr_t)reg ^ doorbell->toggle);

	mlx_record_write(sq->record, sq->rung.block = sq->head);
	mlx_mmio_flush();
	if (requests == 1 && blocks <= doorbell->blueflame_blocks)
		copy_wqe(sq, reg, first, blocks);
	else
		*(volatile word_t *)reg = *(const word_t *)sq->last_wqe;
	mlx_mmio_flush();
}
