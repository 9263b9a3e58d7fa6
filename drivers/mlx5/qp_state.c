/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Moving a QP through the firmware's states. */

#include <rte_bitops.h>

#include "mlx_queue.h"
#include "roce.h"

#define LOG_ACK_REQUEST_FREQUENCY 8 /* as Linux */

struct transition {
	uint8_t in[PRM_SIZE(rst2init_qp_in)];
};

static uint8_t *
context_of(struct transition *transition)
{
	return PRM_AT(rst2init_qp_in, transition->in, qpc);
}

static int
move(struct mlx_qp *qp, uint16_t opcode, struct transition *transition)
{
	uint8_t out[PRM_SIZE(nop_out)];

	PRM_SET(nop_in, transition->in, opcode, opcode);
	PRM_SET(rst2init_qp_in, transition->in, qpn, qp->base.qpn);
	return mlx_command(mlx_dev_of(&qp->base.obj), &qp->object,
			   MLX_COMMAND(transition->in, out));
}

static int
to_init(struct mlx_qp *qp)
{
	const struct mlx_counter_set *counters =
		qp->counters.object.made_by != 0 ? &qp->counters
						 : &mlx_dev_of(&qp->base.obj)->shared_counters;
	struct transition transition = {0};
	uint8_t *qpc = context_of(&transition);

	PRM_SET(qpc, qpc, pm_state, PRM_QPC_PM_STATE_MIGRATED);
	PRM_SET(qpc, qpc, counter_set_id, counters->object.id);
	PRM_SET(ads, PRM_AT(qpc, qpc, primary_address_path), vhca_port_num, 1);
	if (qp->base.conf.type == RDMADEV_QP_UD) {
		PRM_SET(qpc, qpc, q_key, qp->base.conf.qkey);
	} else {
		PRM_SET(qpc, qpc, rre,
			(rdev_qp_peer_rights(&qp->base) & RDMADEV_ACCESS_REMOTE_READ) != 0);
		PRM_SET(qpc, qpc, rwe,
			(rdev_qp_peer_rights(&qp->base) & RDMADEV_ACCESS_REMOTE_WRITE) != 0);
		PRM_SET(qpc, qpc, rae,
			(rdev_qp_peer_rights(&qp->base) & RDMADEV_ACCESS_REMOTE_ATOMIC) != 0);
	}
	return move(qp, PRM_CMD_OP_RST2INIT_QP, &transition);
}

static int
to_ready_to_send(struct mlx_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	struct transition transition = {0};
	uint8_t *qpc = context_of(&transition);
	int ret;

	PRM_SET(qpc, qpc, next_send_psn, qp->base.psn);
	if (conf->type == RDMADEV_QP_RC) {
		/* Depths are powers of two: ours rounds down, and what we allow the peer up. */
		qp->base.max_reads_out = qp->base.max_reads_out > 0
						 ? rte_align32prevpow2(qp->base.max_reads_out)
						 : 0;
		PRM_SET(qpc, qpc, log_sra_max, rte_log2_u32(qp->base.max_reads_out));
		PRM_SET(qpc, qpc, retry_count, conf->retries);
		PRM_SET(qpc, qpc, rnr_retry, conf->rnr_retries);
		PRM_SET(qpc, qpc, log_ack_req_freq, LOG_ACK_REQUEST_FREQUENCY);
		PRM_SET(ads, PRM_AT(qpc, qpc, primary_address_path), ack_timeout,
			roce_ack_timeout_code(conf->ack_timeout_us));
	}
	ret = move(qp, PRM_CMD_OP_RTR2RTS_QP, &transition);
	if (ret == 0)
		mlx_sq_set_depth(&qp->sq, conf->send_depth);
	return ret;
}

int
mlx_qp_start(struct mlx_qp *qp)
{
	struct transition transition = {0};
	uint8_t mtu = qp->role == MLX_QP1 ? PRM_QPC_MTU_256_BYTES : PRM_QPC_MTU_4K_BYTES;
	int ret = to_init(qp);

	if (ret < 0 || qp->base.conf.type != RDMADEV_QP_UD)
		return ret;
	PRM_SET(qpc, context_of(&transition), mtu, mtu);
	PRM_SET(qpc, context_of(&transition), log_msg_max, roce_mtu_log(mtu));
	return move(qp, PRM_CMD_OP_INIT2RTR_QP, &transition) ?: to_ready_to_send(qp);
}

int
mlx_qp_connect_in_class(struct rdev_qp *base, const struct rdmadev_endpoint *peer,
			struct mlx_class class)
{
	struct mlx_qp *qp = (struct mlx_qp *)base;
	struct mlx_dev *dev = mlx_dev_of(&base->obj);
	struct transition transition = {0};
	uint8_t *qpc = context_of(&transition);
	int ret;

	PRM_SET(qpc, qpc, mtu, roce_mtu_code(base->mtu));
	PRM_SET(qpc, qpc, log_msg_max, rte_log2_u32(dev->base.info.max_msg_size));
	PRM_SET(qpc, qpc, remote_qpn, peer->qpn);
	PRM_SET(qpc, qpc, next_rcv_psn, peer->psn);
	PRM_SET(qpc, qpc, log_rra_max, rte_log2_u32(base->conf.max_reads_in));
	PRM_SET(qpc, qpc, min_rnr_nak, roce_rnr_timer_code(base->conf.rnr_delay_us));
	if ((rdev_qp_peer_rights(&qp->base) & RDMADEV_ACCESS_REMOTE_ATOMIC) != 0)
		PRM_SET(qpc, qpc, atomic_mode, PRM_QPC_ATOMIC_MODE_IB_SPEC);
	ret = mlx_path_set(dev, base->qpn, peer, class, PRM_AT(qpc, qpc, primary_address_path))
		      ?: move(qp, PRM_CMD_OP_INIT2RTR_QP, &transition);
	if (ret < 0)
		return ret;
	ret = to_ready_to_send(qp);
	/* There is no way back to idle that keeps the receives, so let them end. */
	if (ret < 0)
		mlx_qp_to_error(qp);
	return ret;
}

int
mlx_qp_connect(struct rdev_qp *qp, const struct rdmadev_endpoint *peer)
{
	return mlx_qp_connect_in_class(qp, peer, mlx_dev_of(&qp->obj)->class);
}

void
mlx_qp_fail(struct rdev_qp *qp)
{
	mlx_qp_to_error((struct mlx_qp *)qp);
	rdev_qp_blame(qp, RDMADEV_STATUS_FLUSHED);
}

int
mlx_qp_to_error(struct mlx_qp *qp)
{
	return mlx_short_command(mlx_dev_of(&qp->base.obj), &qp->object, PRM_CMD_OP_2ERR_QP,
				 PRM_FIELD(qp_2err_in, qpn), qp->base.qpn);
}

int
mlx_qp_to_reset(struct mlx_qp *qp)
{
	return mlx_short_command(mlx_dev_of(&qp->base.obj), &qp->object, PRM_CMD_OP_2RST_QP,
				 PRM_FIELD(qp_2err_in, qpn), qp->base.qpn);
}

int
mlx_qp_flush(struct rdev_qp *base)
{
	struct mlx_qp *qp = (struct mlx_qp *)base;
	int ret = mlx_qp_to_error(qp);

	if (ret < 0 && !mlx_dev_failed(mlx_dev_of(&base->obj)))
		return ret;
	rdev_qp_blame(base, RDMADEV_STATUS_FLUSHED);
	mlx_sq_set_depth(&qp->sq, base->conf.send_depth);
	/* What was enqueued and never submitted ends too, and does not run. */
	rdmadev_submit(&base->pub);
	return 0;
}

int
mlx_qp_state(struct rdev_qp *base)
{
	uint8_t in[PRM_SIZE(query_qp_in)] = {0}, out[PRM_SIZE(query_qp_out)];
	struct mlx_qp *qp = (struct mlx_qp *)base;
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_QP);
	PRM_SET(query_qp_in, in, qpn, base->qpn);
	ret = mlx_command(mlx_dev_of(&base->obj), &qp->object, MLX_COMMAND(in, out));
	if (ret < 0)
		return mlx_dev_failed(mlx_dev_of(&base->obj)) ? RDMADEV_QP_STATE_FAILED : ret;
	switch (PRM_GET(qpc, PRM_AT(query_qp_out, out, qpc), state)) {
	case PRM_QPC_STATE_INIT:
		return RDMADEV_QP_STATE_IDLE;
	case PRM_QPC_STATE_RTS:
		return RDMADEV_QP_STATE_READY;
	default:
		return RDMADEV_QP_STATE_FAILED;
	}
}
