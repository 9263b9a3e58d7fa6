/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates and destroys CQs. */

#include <stdlib.h>

#include <rte_bitops.h>

#include "mlx_queue.h"

#define SMALL_DEPTH 256

static void
free_with_doorbell(struct mlx_dev *dev, struct mlx_cq *cq)
{
	if (cq->export_prepared)
		mlx_pages_unprepare_export(dev, cq->uar.page);
	mlx_uar_put(dev, cq);
	free(cq);
}

static void
cq_free(struct mlx_dev *dev, struct mlx_cq *cq)
{
	if (cq->object.create_opcode != 0)
		mlx_map_set(dev, &dev->cqs, cq->object.id, NULL);
	rdev_job_cancel(&dev->base, &cq->overrun_job);
	mlx_ring_destroy(dev, &cq->object, &cq->memory);
	/*
	 * Do not free a doorbell page that was exported as a dma-buf, because the importer may
	 * still write to it. If a new CQ were given the page, those writes would ring the doorbells
	 * of the new CQ's QPs.
	 */
	if (cq->exported) {
		RDEV_LOCKED(&dev->base);
		LIST_INSERT_HEAD(&dev->retired_cqs, cq, retired_link);
	} else {
		free_with_doorbell(dev, cq);
	}
}

void
mlx_cqs_close(struct mlx_dev *dev)
{
	struct mlx_cq *cq, *next;

	for (cq = LIST_FIRST(&dev->retired_cqs); cq != NULL; cq = next) {
		next = LIST_NEXT(cq, retired_link);
		free_with_doorbell(dev, cq);
	}
}

int
mlx_doorbell_export(struct rdev_cq *base, struct rdmadev_dmabuf *dmabuf)
{
	struct mlx_dev *dev = mlx_dev_of(&base->obj);
	struct mlx_cq *cq = (struct mlx_cq *)base;
	int ret = dev->access->export(dev, &cq->uar.object, cq->uar.page, PRM_ADAPTER_PAGE_SIZE,
				      dmabuf);

	if (ret < 0)
		return ret;
	__atomic_store_n(&cq->exported, true, __ATOMIC_RELAXED);
	return 0;
}

static void
init_datapath(const struct mlx_dev *dev, struct mlx_cq *cq)
{
	cq->base.pub.poll = dev->access->poll;
	cq->ring = (struct prm_cqe64 *)cq->memory.memory;
	cq->record = cq->memory.record;
	cq->mask = (UINT32_C(1) << cq->log_size) - 1;
	cq->ring_end = cq->ring + cq->mask + 1;
	cq->qps = &dev->qps;
	if (cq->arming.page == NULL)
		cq->arming.page = cq->uar.page;
	cq->last_sender.sop_drop_qpn = cq->last_receiver.sop_drop_qpn = MLX_NO_QPN;
	mlx_cq_seek(cq, 0);
	for (uint32_t i = 0; i <= cq->mask; i++)
		cq->ring[i].op_own = PRM_CQE_INVALID << 4 | PRM_CQE_OWNER_MASK;
}

static int
create_by_command(struct mlx_dev *dev, struct mlx_cq *cq)
{
	uint8_t in[PRM_SIZE(create_cq_in) + PRM_SIZE(mtt)] = {0}, out[PRM_SIZE(create_cq_out)];
	uint8_t *cqc = PRM_AT(create_cq_in, in, cq_context);
	int ret = mlx_ring_create(dev, &cq->memory, sizeof(struct prm_cqe64) << cq->log_size);

	if (ret < 0)
		return ret;
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_CREATE_CQ);
	PRM_SET(cqc, cqc, log_cq_size, cq->log_size);
	PRM_SET(cqc, cqc, uar_page, cq->uar.object.id);
	PRM_SET(cqc, cqc, c_eqn_or_apu_element, dev->eqn);
	PRM_SET(cqc, cqc, log_page_size, cq->memory.log_page_size);
	PRM_SET(cqc, cqc, dbr_addr, mlx_record_address(&cq->memory));
	prm_store64(PRM_AT(create_cq_in, in, pas), cq->memory.mapping.iova);
	ret = dev->access->object_create(dev, MLX_COMMAND(in, out), &cq->object);
	if (ret < 0)
		return ret;
	/*
	 * The EQ may still hold an event of a destroyed CQ that had the same CQN. Read the EQ
	 * before the new CQ enters the map, or that event would advance the new CQ's arming
	 * sequence.
	 */
	RDEV_LOCKED(&dev->base);
	mlx_control(&dev->base);
	return 0;
}

static int
set_up(struct mlx_dev *dev, struct mlx_cq *cq, enum mlx_uar_use use)
{
	int ret = mlx_uar_get(dev, use, cq);

	if (ret < 0)
		return ret;
	if (use == MLX_UAR_DEDICATED) {
		ret = mlx_pages_prepare_export(dev, cq->uar.page, PRM_ADAPTER_PAGE_SIZE);
		if (ret < 0)
			return ret;
		cq->export_prepared = true;
	}
	if (dev->access->cq_create != NULL)
		ret = dev->access->cq_create(dev, cq);
	else
		ret = create_by_command(dev, cq);
	if (ret < 0)
		return ret;
	init_datapath(dev, cq);
	return mlx_map_set(dev, &dev->cqs, cq->object.id, cq);
}

static int
create(struct mlx_dev *dev, uint32_t depth, uint32_t flags, enum mlx_uar_use use,
       struct rdev_cq **out)
{
	struct mlx_cq *cq = rdev_zalloc(sizeof(*cq));
	int ret;

	if (cq == NULL)
		return -ENOMEM;
	/*
	 * The ring needs one more entry than the CQ's depth, as in rdma-core and Linux. A large
	 * ring also has room for discarded CQEs, so that purge.c seldom has to compact it.
	 */
	cq->log_size = rte_log2_u32(RTE_MIN(depth + (depth > SMALL_DEPTH ? depth / 8 : 0),
					    dev->base.info.max_cq_depth) +
				    1);
	cq->spare = (UINT32_C(1) << cq->log_size) - 1 - depth;
	cq->base.conf.flags = flags;
	ret = set_up(dev, cq, use);
	if (ret < 0) {
		cq_free(dev, cq);
		return ret;
	}
	*out = &cq->base;
	return 0;
}

int
mlx_cq_create(struct rdmadev *base, const struct rdmadev_cq_conf *conf, struct rdev_cq **out)
{
	bool exportable = (conf->flags & RDMADEV_CQ_F_EXPORTABLE) != 0;

	return create((struct mlx_dev *)base, conf->depth, conf->flags,
		      exportable ? MLX_UAR_DEDICATED : MLX_UAR_DEDICATED_IF_SPARE, out);
}

int
mlx_cq_create_hidden(struct mlx_dev *dev, uint32_t depth, struct rdev_cq **out)
{
	int ret = create(dev, depth, 0, MLX_UAR_SHARED, out);

	if (ret < 0)
		return ret;
	mlx_object_hide(dev, &(*out)->obj);
	return 0;
}

void
mlx_cq_destroy(struct rdev_object *obj)
{
	cq_free(mlx_dev_of(obj), container_of(obj, struct mlx_cq, base.obj));
}
