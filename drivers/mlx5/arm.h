/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This header declares the arming of CQs, which arm.c implements for every access layer. */

#ifndef MLX_ARM_H
#define MLX_ARM_H

#include "mlx_queue.h"

/** Implement rdev_ops.cq_arm. */
int mlx_cq_arm(struct rdev_cq *cq);
/** Implement rdev_ops.cq_fd. */
int mlx_cq_fd(struct rdev_cq *cq);
/** Make the next unpolled CQE of a hidden CQ wake the control thread. */
void mlx_cq_arm_hidden(struct rdev_cq *cq);
/** Record that a CQ's completion event has been received, so that the CQ can be armed again. */
void mlx_cq_count_event(struct mlx_cq *cq);
/** Handle a completion EQE. The caller must keep the EQE's CQ from being freed meanwhile. */
void mlx_cq_event(struct mlx_dev *dev, const struct prm_eqe *eqe);

#endif
