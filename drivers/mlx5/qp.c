/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates, resets and destroys QPs. */

#include <stdlib.h>

#include <rte_bitops.h>

#include "mlx5/net/net.h"

#define LOG_RQ_STRIDE_BASE 4
#define NO_USER_INDEX 0xffffff
#define DRAIN_TIMEOUT_MS 1000

static uint32_t
wqebbs_per_request(const struct rdmadev_qp_conf *conf)
{
	size_t address = conf->type == RDMADEV_QP_UD ? sizeof(struct prm_av)
						     : sizeof(struct prm_wqe_raddr_seg);
	uint32_t header = (sizeof(struct prm_wqe_ctrl_seg) + address) / PRM_SEND_WQE_DS;

	return prm_wqebb_count(header +
			       RTE_MAX(conf->max_send_sge, prm_inline_ds_count(conf->max_inline)));
}

/*
 * Return the size of a QP's SQ in WQEBBs, or a negative errno. The SQ is sized as if every request
 * had the largest WQE that the QP allows. Posting then only needs to count requests, not WQEBBs, to
 * know whether the SQ is full.
 */
static int
size_send_queue(const struct mlx_dev *dev, const struct rdmadev_qp_conf *conf)
{
	uint32_t wqebbs = wqebbs_per_request(conf);
	uint32_t max_depth = dev->base.info.max_send_depth / wqebbs;

	if (conf->send_depth > max_depth)
		return rdev_fail(EINVAL,
				 "send_depth %u is out of range: with max_send_sge %u and "
				 "max_inline %u, give 0 to %u",
				 conf->send_depth, conf->max_send_sge, conf->max_inline, max_depth);
	return (int)rte_align32pow2(RTE_MAX(conf->send_depth * wqebbs, 1u));
}

size_t
mlx_qp_rq_size(const struct mlx_qp *qp)
{
	return qp->base.conf.recv_depth > 0 ? (size_t)(qp->rq.mask + 1) << qp->rq.log_stride : 0;
}

size_t
mlx_qp_sq_size(const struct mlx_qp *qp)
{
	return qp->base.conf.send_depth > 0 ? (size_t)(qp->sq.mask + 1) * PRM_SEND_WQE_BB : 0;
}

uint8_t
mlx_qp_service_type(const struct mlx_qp *qp)
{
	if (qp->role == MLX_QP1)
		return PRM_QPC_ST_QP1;
	return qp->base.conf.type == RDMADEV_QP_UD ? PRM_QPC_ST_UD : PRM_QPC_ST_RC;
}

/**
 * Put the location of the QP's rings and doorbell record in a CREATE_QP command. Return the size of
 * the command in bytes.
 */
static size_t
set_ring_fields(const struct mlx_ring *ring, uint8_t *in)
{
	uint8_t *qpc = PRM_AT(create_qp_in, in, qpc);

	PRM_SET(qpc, qpc, dbr_addr, mlx_record_address(ring));
	if (ring->umem.create_opcode == 0) {
		PRM_SET(qpc, qpc, log_page_size, ring->log_page_size);
		prm_store64(PRM_AT(create_qp_in, in, pas), ring->mapping.iova);
		return PRM_SIZE(create_qp_in) + PRM_SIZE(mtt);
	}
	PRM_SET(create_qp_in, in, wq_umem_valid, 1);
	PRM_SET(create_qp_in, in, wq_umem_id, ring->umem.id);
	PRM_SET(create_qp_in, in, wq_umem_offset, ring->umem_offset);
	PRM_SET(qpc, qpc, dbr_umem_valid, 1);
	PRM_SET(qpc, qpc, dbr_umem_id, ring->umem.id);
	return PRM_SIZE(create_qp_in);
}

int
mlx_qp_create_by_command(struct mlx_dev *dev, struct mlx_qp *qp)
{
	uint8_t in[PRM_SIZE(create_qp_in) + PRM_SIZE(mtt)] = {0}, out[PRM_SIZE(create_qp_out)];
	uint8_t *qpc = PRM_AT(create_qp_in, in, qpc);
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int ret = mlx_ring_create(dev, &qp->memory, mlx_qp_rq_size(qp) + mlx_qp_sq_size(qp));
	size_t size;

	if (ret < 0)
		return ret;
	if (qp->role == MLX_RAW) {
		if (conf->send_depth > 0)
			return mlx_raw_sq_create(dev, qp);
		return mlx_raw_rq_create(dev, qp);
	}
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_CREATE_QP);
	size = set_ring_fields(&qp->memory, in);
	PRM_SET(qpc, qpc, st, mlx_qp_service_type(qp));
	/*
	 * For QP1, set the same fields as Linux's create_kernel_qp(), which is the only known code
	 * that creates QP1 on a card.
	 */
	if (qp->role == MLX_QP1) {
		PRM_SET(qpc, qpc, fre, 1);
		PRM_SET(qpc, qpc, user_index, NO_USER_INDEX);
	}
	PRM_SET(qpc, qpc, pm_state, PRM_QPC_PM_STATE_MIGRATED);
	PRM_SET(qpc, qpc, pd, mlx_pd_number(conf->pd));
	PRM_SET(qpc, qpc, uar_page, mlx_cq_of(conf->send_cq)->uar.object.id);
	PRM_SET(qpc, qpc, cqn_snd, mlx_cq_of(conf->send_cq)->object.id);
	PRM_SET(qpc, qpc, cqn_rcv, mlx_cq_of(conf->recv_cq)->object.id);
	PRM_SET(qpc, qpc, ts_format, dev->caps.qp_ts_format);
	PRM_SET(qpc, qpc, no_sq, conf->send_depth == 0);
	PRM_SET(qpc, qpc, log_sq_size, rte_log2_u32(qp->sq.mask + 1));
	if (qp->srq != NULL) {
		PRM_SET(qpc, qpc, rq_type, PRM_SRQ_RQ);
		PRM_SET(qpc, qpc, srqn_rmpn_xrqn, qp->srq->object.id);
	} else if (conf->recv_depth == 0) {
		PRM_SET(qpc, qpc, rq_type, PRM_ZERO_LEN_RQ);
	} else {
		PRM_SET(qpc, qpc, log_rq_size, rte_log2_u32(qp->rq.mask + 1));
		PRM_SET(qpc, qpc, log_rq_stride, qp->rq.log_stride - LOG_RQ_STRIDE_BASE);
	}
	/*
	 * Enable scatter to CQE for receives, but not for RDMA read responses. Read data must reach
	 * its buffer without waiting for a poll, because a later fenced request may send from that
	 * buffer.
	 */
	if (qp->scatters)
		PRM_SET(qpc, qpc, cs_res, PRM_QPC_CS_RES_UP_TO_32B);
	return dev->access->object_create(dev, (struct mlx_command){in, size, out, sizeof(out)},
					  &qp->object);
}

static void
init_datapath(const struct mlx_dev *dev, struct mlx_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	struct mlx_cq *send_cq = mlx_cq_of(conf->send_cq);

	qp->base.qpn = qp->object.id;
	if (qp->sq.doorbell == NULL)
		qp->sq.doorbell = &send_cq->doorbell;
	qp->submit = dev->access->submit ?: qp->sq.doorbell->submit;
	if (send_cq->shares_uar && dev->access->submit_shared != NULL)
		qp->submit = dev->access->submit_shared;
	qp->base.pub.submit = dev->caps.flushes_unsignalled ? qp->submit : mlx_submit_all_signalled;
	qp->base.pub.recv = dev->access->recv ?: mlx_recv;
	qp->base.pub.recv_burst = dev->access->recv_burst ?: mlx_recv_burst;
	mlx_sq_set_calls(qp);

	qp->rq.ring = qp->memory.memory;
	qp->sq.ring = qp->memory.memory + mlx_qp_rq_size(qp);
	qp->sq.ring_end = qp->sq.ring + mlx_qp_sq_size(qp);
	qp->sq.last_mr = &mlx_no_mr;
	qp->sq.record = &qp->memory.record[PRM_SND_DBR];
	qp->sq.signal_due = qp->sq.signal_interval = (conf->send_depth + 1) / 2;
	qp->rq.record = &qp->memory.record[PRM_RCV_DBR];
	qp->rq.full_at = qp->rq.depth = conf->recv_depth;
	qp->rq.pd = conf->pd;
}

void
mlx_qp_free(struct mlx_dev *dev, struct mlx_qp *qp)
{
	if (qp == NULL)
		return;
	if (qp->object.create_opcode != 0)
		mlx_map_set(dev, &dev->qps, qp->object.id, NULL);
	mlx_ring_destroy(dev, &qp->object, &qp->memory);
	mlx_counter_set_destroy(dev, &qp->counters);
	mlx_placement_remove_qp(qp);
	free(qp->rq.ids);
	free(qp);
}

static int
set_up(struct mlx_dev *dev, struct mlx_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int ret;

	if (conf->recv_depth > 0) {
		ret = mlx_rq_init(&qp->rq, conf->recv_depth, conf->max_recv_sge, 0);
		if (ret < 0)
			return ret;
	}
	if (dev->access->qp_create != NULL)
		ret = dev->access->qp_create(dev, qp);
	else
		ret = mlx_qp_create_by_command(dev, qp);
	if (ret < 0)
		return ret;
	if ((conf->flags & RDMADEV_QP_F_OWN_COUNTERS) != 0) {
		ret = mlx_counter_set_create(dev, &qp->counters);
		if (ret < 0)
			return ret;
	}
	init_datapath(dev, qp);
	ret = mlx_map_set(dev, &dev->qps, qp->base.qpn, qp);
	if (ret < 0)
		return ret;
	if (qp->role != MLX_RAW)
		return mlx_qp_start(qp);
	/* A raw SQ is ready to send as soon as it has been created. */
	mlx_sq_open(qp);
	return 0;
}

int
mlx_qp_create_as(const struct rdev_qp *model, enum mlx_role role, struct mlx_qp **out)
{
	struct mlx_dev *dev = mlx_dev_of(&model->obj);
	int wqebbs = size_send_queue(dev, &model->conf), ret;
	struct mlx_qp *qp;

	if (wqebbs < 0)
		return wqebbs;
	qp = rdev_zalloc(sizeof(*qp) + wqebbs * sizeof(*qp->entries));
	if (qp == NULL)
		return -ENOMEM;
	qp->base = *model;
	qp->role = role;
	qp->srq = (struct mlx_srq *)model->conf.srq;
	qp->receives = qp->srq != NULL ? &qp->srq->rq : &qp->rq;
	qp->memory.spare = (size_t)(wqebbs_per_request(&model->conf) - 1) * PRM_SEND_WQE_BB;
	qp->sq.mask = wqebbs - 1;
	qp->sq.entry_offset_mask = qp->sq.mask * sizeof(*qp->entries);
	mlx_placement_add_qp(qp);
	ret = set_up(dev, qp);
	if (ret < 0) {
		mlx_qp_free(dev, qp);
		return ret;
	}
	*out = qp;
	return 0;
}

int
mlx_qp_create(const struct rdev_qp *model, struct rdev_qp **out)
{
	struct mlx_qp *qp;
	int ret = mlx_qp_create_as(model, MLX_USER_QP, &qp);

	if (ret < 0)
		return ret;
	qp->is_users = true;
	*out = &qp->base;
	return 0;
}

/*
 * Move a QP that uses an SRQ to the error state, and wait for its "last WQE reached" event. Only
 * that event guarantees that every SRQ receive which the QP consumed has a CQE.
 */
static void
drain_shared_receives(struct mlx_qp *qp)
{
	if (mlx_qp_to_error(qp) < 0)
		return;
	if (!rdev_qp_drain_srq(&qp->base, DRAIN_TIMEOUT_MS))
		RDEV_LOG(WARNING, "QP 0x%x did not report its last receive; one may be lost",
			 qp->base.qpn);
}

int
mlx_qp_stop(struct rdev_qp *base)
{
	struct mlx_qp *qp = (struct mlx_qp *)base;
	int ret;

	if (qp->srq != NULL)
		drain_shared_receives(qp);
	ret = mlx_qp_to_reset(qp);
	/*
	 * Consume the QP's pending events now. Otherwise they could be applied to this QP after its
	 * reset, or to a new QP that reuses its QPN.
	 */
	RDEV_LOCKED(base->obj.dev);
	mlx_control(base->obj.dev);
	return ret;
}

int
mlx_qp_reset(struct rdev_qp *base)
{
	struct mlx_qp *qp = (struct mlx_qp *)base;
	struct mlx_sq *sq = &qp->sq;

	mlx_sq_count(sq);
	sq->signal_due = sq->head.request + sq->signal_interval;
	sq->head.wqebb = 0;
	sq->tail = sq->doorbell_head = sq->head;
	mlx_sq_set_depth(sq, 0);
	sq->failed = false;
	qp->rq.head = 0;
	qp->rq.full_at = qp->rq.depth;
	*sq->record = *qp->rq.record = 0;
	return mlx_qp_start(qp);
}

void
mlx_qp_destroy(struct rdev_object *obj)
{
	struct mlx_qp *qp = container_of(obj, struct mlx_qp, base.obj);

	mlx_qp_free(mlx_dev_of(obj), qp);
}
