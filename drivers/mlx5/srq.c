/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates, arms and destroys SRQs. The firmware's name for this kind of SRQ is RMP
 * (receive memory pool).
 */

#include <stdlib.h>

#include "mlx_queue.h"

static void
srq_free(struct mlx_dev *dev, struct mlx_srq *srq)
{
	if (srq->object.create_opcode != 0)
		mlx_map_set(dev, &dev->srqs, srq->object.id, NULL);
	mlx_ring_destroy(dev, &srq->object, &srq->memory);
	free(srq->rq.ids);
	free(srq);
}

static void
init_datapath(struct mlx_srq *srq, const struct rdmadev_srq_conf *conf)
{
	struct mlx_rq *rq = &srq->rq;

	srq->base.pub.recv = mlx_srq_recv;
	srq->base.pub.recv_burst = mlx_srq_recv_burst;
	rq->ring = srq->memory.memory + sizeof(struct prm_wqe_srq_next_seg);
	rq->record = &srq->memory.record[PRM_RCV_DBR];
	rq->full_at = rq->depth = conf->depth;
	rq->shared = true;
	for (uint32_t i = 0; i <= rq->mask; i++) {
		rq->last_free = mlx_rq_segments(rq, i);
		mlx_srq_link(rq->last_free)->next_wqe_index = rte_cpu_to_be_16((i + 1) & rq->mask);
	}
}

static int
create_by_command(struct mlx_dev *dev, struct mlx_srq *srq)
{
	uint8_t in[PRM_SIZE(create_rmp_in) + PRM_SIZE(mtt)] = {0}, out[PRM_SIZE(create_rmp_out)];
	uint8_t *rmpc = PRM_AT(create_rmp_in, in, ctx), *wq = PRM_AT(rmpc, rmpc, wq);
	int ret = mlx_ring_create(dev, &srq->memory,
				  (size_t)(srq->rq.mask + 1) << srq->rq.log_stride);

	if (ret < 0)
		return ret;
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_CREATE_RMP);
	PRM_SET(rmpc, rmpc, state, PRM_RMPC_STATE_RDY);
	PRM_SET(wq, wq, wq_type, PRM_WQ_TYPE_LINKED_LIST);
	mlx_wq_describe(wq, srq->rq.pd, &srq->memory, srq->rq.mask + 1, srq->rq.log_stride);
	return dev->access->object_create(dev, MLX_COMMAND(in, out), &srq->object);
}

static int
set_up(struct mlx_dev *dev, struct mlx_srq *srq, const struct rdmadev_srq_conf *conf)
{
	int ret = mlx_rq_init(&srq->rq, conf->depth + 1, conf->max_sge,
			      sizeof(struct prm_wqe_srq_next_seg));

	if (ret < 0)
		return ret;
	srq->rq.pd = conf->pd;
	if (dev->access->srq_create != NULL)
		ret = dev->access->srq_create(dev, srq);
	else
		ret = create_by_command(dev, srq);
	if (ret < 0)
		return ret;
	init_datapath(srq, conf);
	return mlx_map_set(dev, &dev->srqs, srq->object.id, srq);
}

int
mlx_srq_create(const struct rdmadev_srq_conf *conf, struct rdev_srq **out)
{
	struct mlx_dev *dev = mlx_dev_of(&conf->pd->obj);
	struct mlx_srq *srq = rdev_zalloc(sizeof(*srq));
	int ret;

	if (srq == NULL)
		return -ENOMEM;
	ret = set_up(dev, srq, conf);
	if (ret < 0) {
		srq_free(dev, srq);
		return ret;
	}
	*out = &srq->base;
	return 0;
}

int
mlx_srq_arm(struct rdev_srq *base, uint32_t limit)
{
	uint8_t in[PRM_SIZE(modify_rmp_in)] = {0}, out[PRM_SIZE(nop_out)];
	uint8_t *rmpc = PRM_AT(modify_rmp_in, in, ctx);
	struct mlx_srq *srq = (struct mlx_srq *)base;
	struct mlx_dev *dev = mlx_dev_of(&base->obj);

	if (dev->access->srq_arm != NULL)
		return dev->access->srq_arm(srq, limit);
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_MODIFY_RMP);
	PRM_SET(modify_rmp_in, in, rmpn, srq->object.id);
	PRM_SET(modify_rmp_in, in, rmp_state, PRM_RMPC_STATE_RDY);
	PRM_SET(rmp_bitmask, PRM_AT(modify_rmp_in, in, bitmask), lwm, 1);
	PRM_SET(rmpc, rmpc, state, PRM_RMPC_STATE_RDY);
	PRM_SET(wq, PRM_AT(rmpc, rmpc, wq), lwm, limit);
	return mlx_command(dev, &srq->object, MLX_COMMAND(in, out));
}

void
mlx_srq_destroy(struct rdev_object *obj)
{
	srq_free(mlx_dev_of(obj), container_of(obj, struct mlx_srq, base.obj));
}
