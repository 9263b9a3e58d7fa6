/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file supports receives into memory that the CPU cannot access, such as GPU memory or the
 * card's context memory (ICM).
 *
 * The difficulty is scatter to CQE. In that mode, the card puts a message of up to 32 bytes in the
 * CQE, and the CPU must copy the message to the receive buffer. So a new QP does not use the mode
 * if its receive queue's PD already has an MR that the CPU cannot access.
 *
 * Such an MR may also be registered after the QP was created. The mode cannot be changed by then,
 * and the QP cannot be replaced, because the peer may already know its QPN. In that case, polling
 * makes the card copy each small message, through a loopback QP (see loopback.c).
 *
 * Creating the loopback QP takes firmware commands and may fail, so it happens when the MR is
 * registered. Posting and polling then need no command.
 */

#include "mlx_queue.h"

static struct mlx_pd *
receiving_pd(const struct mlx_qp *qp)
{
	return (struct mlx_pd *)(qp->srq != NULL ? qp->srq->base.conf.pd : qp->base.conf.pd);
}

void
mlx_placement_add_qp(struct mlx_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	struct mlx_pd *pd = receiving_pd(qp);

	RDEV_LOCKED(qp->base.obj.dev);
	qp->scatters =
		mlx_dev_of(&qp->base.obj)->caps.scatter_to_cqe && conf->type == RDMADEV_QP_RC &&
		(conf->flags & RDMADEV_QP_F_DEVICE_PLACES) == 0 && pd->cpu_inaccessible_mrs == 0;
	pd->scattering_qps += qp->scatters;
}

void
mlx_placement_remove_qp(struct mlx_qp *qp)
{
	RDEV_LOCKED(qp->base.obj.dev);
	receiving_pd(qp)->scattering_qps -= qp->scatters;
}

int
mlx_placement_add_mr(struct rdmadev_pd *base)
{
	const struct mlx_dev *dev = mlx_dev_of(&base->obj);
	struct mlx_pd *pd = (struct mlx_pd *)base;
	bool needs_loopback;
	int ret;

	rdev_lock(base->obj.dev);
	pd->cpu_inaccessible_mrs++;
	needs_loopback = pd->scattering_qps > 0;
	rdev_unlock(base->obj.dev);
	/* If polling byte-swaps the results of atomics, the CPU writes to their buffers too. */
	needs_loopback |= dev->caps.swap_atomics && (dev->base.info.caps & RDMADEV_CAP_ATOMIC) != 0;
	ret = needs_loopback ? mlx_loopback_prepare(base) : 0;
	if (ret < 0)
		mlx_placement_remove_mr(base);
	return ret;
}

void
mlx_placement_remove_mr(struct rdmadev_pd *pd)
{
	RDEV_LOCKED(pd->obj.dev);
	((struct mlx_pd *)pd)->cpu_inaccessible_mrs--;
}
