/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file assigns doorbell pages (UARs) to CQs. UARs are scarce: a VF has a few hundred for all
 * its processes together.
 *
 * A single thread uses all SQs that complete into one CQ, so SQs on a dedicated UAR can use
 * BlueFlame without a lock. The first CQs each get a dedicated UAR, as each worker does in UCX.
 * Later CQs share a few UARs and ring plain doorbells, as Linux's mlx5e SQs do. A plain doorbell is
 * a single store, so it needs no lock either.
 */

#include "mlx_queue.h"

#define MAX_DEDICATED_UARS 64
/*
 * Default distance in bytes between the two halves of a doorbell register. It applies if the card
 * reports no BlueFlame register size.
 */
#define REGISTER_HALF 256

struct mlx_doorbell
mlx_doorbell_at(const struct mlx_dev *dev, uint8_t *reg, enum mlx_doorbell_kind kind)
{
	const uint32_t size = dev->caps.blueflame_size;

	if (size < PRM_SEND_WQE_BB)
		kind = MLX_DOORBELL_PLAIN;
	return (struct mlx_doorbell){
		.half = reg,
		.toggle = size ?: REGISTER_HALF,
		.submit = mlx_submit_functions[kind],
		.blueflame_size = kind == MLX_DOORBELL_COMBINED ? size : 0,
	};
}

int
mlx_uars_start(struct mlx_dev *dev)
{
	return dev->access->uar_alloc(dev, true, &dev->shared_uars[0]);
}

void
mlx_uars_close(struct mlx_dev *dev)
{
	for (size_t i = 0; i < MLX_SHARED_UARS; i++)
		mlx_object_destroy(dev, &dev->shared_uars[i].object);
}

/*
 * Return the next shared UAR in round-robin order, allocating it on first use. Using several UARs
 * spreads the doorbells of many threads. If the card has no more UARs, return the first shared UAR.
 */
static struct mlx_uar
next_shared_uar(struct mlx_dev *dev)
{
	struct mlx_uar *slot, uar, spare = {0};

	rdev_lock(&dev->base);
	slot = &dev->shared_uars[dev->next_shared_uar++ % MLX_SHARED_UARS];
	uar = *slot;
	rdev_unlock(&dev->base);
	if (uar.object.create_opcode != 0)
		return uar;
	if (dev->access->uar_alloc(dev, true, &spare) < 0)
		return dev->shared_uars[0];
	/* Another thread may have filled the slot while this thread waited for the firmware. */
	rdev_lock(&dev->base);
	if (slot->object.create_opcode == 0)
		RTE_SWAP(*slot, spare);
	uar = *slot;
	rdev_unlock(&dev->base);
	mlx_object_destroy(dev, &spare.object);
	return uar;
}

int
mlx_uar_get(struct mlx_dev *dev, enum mlx_uar_use use, struct mlx_cq *cq)
{
	const uint32_t dedicated = __atomic_fetch_add(&dev->dedicated_uars, 1, __ATOMIC_RELAXED);
	int ret = -ENOMEM;

	if (use == MLX_UAR_DEDICATED ||
	    (use == MLX_UAR_DEDICATED_IF_SPARE && dedicated < MAX_DEDICATED_UARS))
		ret = dev->access->uar_alloc(dev, false, &cq->uar);
	if (ret < 0) {
		__atomic_fetch_sub(&dev->dedicated_uars, 1, __ATOMIC_RELAXED);
		if (ret != -ENOMEM || use == MLX_UAR_DEDICATED)
			return ret;
		cq->uar = use == MLX_UAR_SHARED ? dev->shared_uars[0] : next_shared_uar(dev);
		cq->shares_uar = true;
	}
	cq->doorbell = mlx_doorbell_at(dev, cq->uar.send_register, cq->uar.doorbell);
	return 0;
}

void
mlx_uar_put(struct mlx_dev *dev, struct mlx_cq *cq)
{
	if (cq->shares_uar || cq->uar.object.create_opcode == 0)
		return;
	__atomic_fetch_sub(&dev->dedicated_uars, 1, __ATOMIC_RELAXED);
	mlx_object_destroy(dev, &cq->uar.object);
}
