/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates and polls the driver's control queues, which are QP1, a raw Ethernet send queue
 * and a raw Ethernet receive queue. All three share one CQ.
 */

#include <rte_malloc.h>

#include "mlx5/arm.h"
#include "net.h"

#define SEND_DEPTH 128u
/* A peer's CM has at most 128 requests in flight, so QP1 can hold a burst from 16 peers. */
#define MADS 2048u
#define MAD_BUFFER RTE_CACHE_LINE_ROUNDUP(ROCE_GRH_SIZE + CM_MAD_SIZE)
#define FRAMES 256u
#define BURST 32u
/*
 * Maximum number of bursts in one poll, so that a flood of packets cannot hold the device's lock
 * indefinitely.
 */
#define BURSTS 32u
/*
 * Offsets of the source IP address in the 40-byte GRH area before a received datagram. On RoCEv2,
 * an IPv6 header fills the area, and an IPv4 header occupies its last 20 bytes.
 */
#define GRH_IPV4_SOURCE 32
#define GRH_IPV6_SOURCE 8

static int
create_qp(struct mlx_net *net, enum mlx_role role, uint32_t sends, uint32_t receives,
	  struct mlx_qp **qp)
{
	struct rdev_qp model = {.conf = RDMADEV_QP_CONF_DEFAULT, .mtu = CM_MAD_SIZE};

	mlx_object_hide(net->dev, &model.obj);
	model.conf.type = RDMADEV_QP_UD;
	model.conf.pd = net->queues.pd;
	model.conf.send_cq = model.conf.recv_cq = &net->queues.cq->pub;
	model.conf.send_depth = sends;
	model.conf.recv_depth = receives;
	model.conf.max_inline = role == MLX_QP1 ? CM_MAD_SIZE : MLX_MAX_RAW_FRAME;
	model.conf.qkey = ROCE_QP1_QKEY;
	return mlx_qp_create_as(&model, role, qp);
}

/*
 * Post the receive buffer at the given offset in queues.buffers. The offset is also the receive's
 * id.
 */
static int
post_receive(const struct mlx_net *net, struct mlx_qp *qp, uint64_t offset)
{
	struct rdmadev_sge sge = {(uintptr_t)net->queues.buffers + offset,
				  qp == net->queues.qp1 ? MAD_BUFFER : net->frame_size,
				  net->queues.key.key};

	return mlx_recv(&qp->base.pub, offset, sge);
}

static int
fill_receive_queues(struct mlx_net *net)
{
	struct mlx_net_queues *queues = &net->queues;
	size_t frames_at = (size_t)MADS * MAD_BUFFER,
	       size = frames_at + (size_t)FRAMES * net->frame_size;
	struct mlx_dev *dev = net->dev;
	int ret;

	queues->buffers = mlx_dma_alloc(dev, size);
	if (queues->buffers == NULL)
		return -ENOMEM;
	ret = mlx_mkey_create(dev, queues->pd, queues->buffers, size, RDMADEV_ACCESS_LOCAL_WRITE,
			      &queues->key);
	if (ret < 0)
		return ret;
	for (uint64_t i = 0; i < MADS; i++) {
		ret = post_receive(net, queues->qp1, i * MAD_BUFFER);
		if (ret < 0)
			return ret;
	}
	for (uint64_t i = 0; i < FRAMES; i++) {
		ret = post_receive(net, queues->raw_rq, frames_at + i * net->frame_size);
		if (ret < 0)
			return ret;
	}
	return 0;
}

int
mlx_net_queues_create(struct mlx_net *net)
{
	struct mlx_net_queues *queues = &net->queues;
	struct mlx_dev *dev = net->dev;
	int ret = mlx_pd_create(&dev->base, &queues->pd);

	if (ret != 0)
		return ret;
	mlx_object_hide(dev, &queues->pd->obj);
	ret = mlx_cq_create_hidden(dev, 2 * SEND_DEPTH + MADS + FRAMES, &queues->cq);
	if (ret != 0)
		return ret;
	ret = create_qp(net, MLX_QP1, SEND_DEPTH, MADS, &queues->qp1);
	if (ret < 0)
		return ret;
	ret = mlx_raw_tis_create(net);
	if (ret < 0)
		return ret;
	ret = create_qp(net, MLX_RAW, SEND_DEPTH, 0, &queues->raw_sq);
	if (ret < 0)
		return ret;
	ret = create_qp(net, MLX_RAW, 0, FRAMES, &queues->raw_rq);
	if (ret < 0)
		return ret;
	ret = fill_receive_queues(net);
	if (ret < 0)
		return ret;
	return mlx_steering_create(net);
}

void
mlx_net_queues_destroy(struct mlx_net *net)
{
	struct mlx_net_queues *queues = &net->queues;
	struct mlx_dev *dev = net->dev;

	for (int part = MLX_RULE; part >= MLX_TIR; part--)
		mlx_object_destroy(dev, &queues->steering[part]);
	mlx_qp_free(dev, queues->raw_rq);
	mlx_qp_free(dev, queues->raw_sq);
	mlx_qp_free(dev, queues->qp1);
	mlx_object_destroy(dev, &queues->steering[MLX_TIS]);
	mlx_object_destroy(dev, &queues->steering[MLX_TRANSPORT_DOMAIN]);
	if (dev->access->mr_deregister(dev, &queues->key) == 0)
		rte_free(queues->buffers);
	else
		mlx_dma_keep(dev, queues->buffers);
	if (queues->cq != NULL)
		mlx_cq_destroy(&queues->cq->obj);
	if (queues->pd != NULL)
		mlx_pd_destroy(&queues->pd->obj);
	*queues = (struct mlx_net_queues){0};
}

static void
handle_mad(struct mlx_net *net, const uint8_t *grh, uint32_t size)
{
	uint8_t gid[ROCE_GID_SIZE];

	if (roce_gid_is_ipv4(net->dev->base.info.gid))
		roce_gid_of_ipv4(grh + GRH_IPV4_SOURCE, gid);
	else
		memcpy(gid, grh + GRH_IPV6_SOURCE, sizeof(gid));
	cm_receive(net->cm, gid, grh + ROCE_GRH_SIZE, size - ROCE_GRH_SIZE);
}

/*
 * This function calls mlx_poll() directly, and bypasses the CQ's poll callback. On the software
 * HCA, the callback makes the HCA assume that the caller is busy-polling and will keep the HCA
 * running. That is not true of the control thread, which polls only occasionally.
 */
bool
mlx_net_queues_poll(struct mlx_net *net)
{
	struct mlx_net_queues *queues = &net->queues;
	struct rdmadev_completion done[BURST];
	uint16_t count = BURST;

	for (uint32_t round = 0; round < BURSTS && count == BURST; round++) {
		count = mlx_poll(&queues->cq->pub, done, BURST);
		for (uint16_t i = 0; i < count; i++) {
			struct mlx_qp *qp = (struct mlx_qp *)done[i].qp;

			if (done[i].status != RDMADEV_STATUS_OK)
				return false;
			if (qp == queues->qp1)
				handle_mad(net, queues->buffers + done[i].id, done[i].length);
			else
				mlx_arp_nd_receive(net, queues->buffers + done[i].id,
						   done[i].length);
			post_receive(net, qp, done[i].id);
		}
	}
	if (count == BURST)
		rdev_control_wake(&net->dev->base);
	else
		mlx_cq_arm_hidden(queues->cq);
	mlx_net_send_backlog(net);
	return !queues->cq->overrun;
}
