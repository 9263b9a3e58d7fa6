/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Addresses as the card wants them: an RC context's path, a UD WQE's vector, and groups. */

#include <stdlib.h>

#include <rte_jhash.h>

#include "mlx_queue.h"
#include "roce.h"

#define SUBNET_PREFIX_SIZE 8

/* Switches spread flows by this port. It is the same in both directions. */
static uint16_t
source_port(uint32_t qpn, uint32_t peer_qpn)
{
	return (uint16_t)rte_jhash_1word(qpn + peer_qpn, 0) | ROCE_UDP_SPORT_MIN;
}

/* Within an InfiniBand subnet, a connection's packets need only the LID. */
static bool
needs_grh(const struct mlx_dev *dev, const struct rdmadev_endpoint *peer)
{
	return !roce_gid_is_unset(peer->gid) &&
	       (dev->caps.needs_grh ||
		memcmp(peer->gid, dev->base.info.gid, SUBNET_PREFIX_SIZE) != 0);
}

int
mlx_path_set(struct mlx_dev *dev, uint32_t qpn, const struct rdmadev_endpoint *peer,
	     struct mlx_class class, uint8_t *path)
{
	memcpy(PRM_AT(ads, path, rgid_rip), peer->gid, sizeof(peer->gid));
	PRM_SET(ads, path, src_addr_index, dev->gid_index);
	PRM_SET(ads, path, hop_limit, ROCE_HOP_LIMIT);
	PRM_SET(ads, path, vhca_port_num, 1);
	if (dev->base.infiniband) {
		PRM_SET(ads, path, rlid, peer->lid);
		PRM_SET(ads, path, grh, needs_grh(dev, peer));
		PRM_SET(ads, path, tclass, class.traffic_class);
		PRM_SET(ads, path, sl, class.priority);
		return 0;
	}
	PRM_SET(ads, path, dscp, class.traffic_class >> 2);
	PRM_SET(ads, path, eth_prio, class.priority);
	PRM_SET(ads, path, udp_sport, source_port(qpn, peer->qpn));
	return dev->access->resolve(dev, peer, PRM_AT(ads, path, rmac_47_32));
}

void
mlx_ah_fill(const struct mlx_dev *dev, const struct rdmadev_endpoint *peer, struct mlx_ah *ah)
{
	ah->base.mtu = peer->mtu;
	ah->av.qkey = rte_cpu_to_be_32(peer->qkey);
	ah->av.dqp_dct = rte_cpu_to_be_32(peer->qpn | PRM_EXTENDED_UD_AV);
	ah->av.tclass = dev->class.traffic_class;
	ah->av.hop_limit = ROCE_HOP_LIMIT;
	ah->av.grh_gid_fl = rte_cpu_to_be_32((uint32_t)dev->gid_index << PRM_AV_GID_INDEX_SHIFT);
	if (dev->base.infiniband) {
		ah->av.stat_rate_sl = dev->class.priority;
		ah->av.rlid = rte_cpu_to_be_16(peer->lid);
		/* With a GRH, the receiver learns who has sent the datagram. */
		ah->av.grh_gid_fl |= roce_gid_is_unset(peer->gid) ? 0 : RTE_BE32(PRM_AV_GRH);
	} else {
		ah->av.stat_rate_sl = dev->class.priority << 1;
		ah->av.udp_sport = rte_cpu_to_be_16(source_port(0, peer->qpn));
	}
	memcpy(ah->av.rgid, peer->gid, sizeof(peer->gid));
}

int
mlx_ah_create(struct rdmadev_pd *pd, const struct rdmadev_endpoint *peer, struct rdmadev_ah **out)
{
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_ah *ah = rdev_zalloc(sizeof(*ah));
	int ret;

	if (ah == NULL)
		return -ENOMEM;
	ret = dev->base.infiniband ? 0 : dev->access->resolve(dev, peer, ah->av.rmac);

	if (ret < 0) {
		free(ah);
		return ret;
	}
	mlx_ah_fill(dev, peer, ah);
	*out = &ah->base;
	return 0;
}

void
mlx_ah_destroy(struct rdev_object *obj)
{
	free(container_of(obj, struct mlx_ah, base.obj));
}

static int
change_membership(struct rdev_qp *qp, uint16_t opcode, const uint8_t gid[ROCE_GID_SIZE])
{
	uint8_t in[PRM_SIZE(attach_to_mcg_in)] = {0}, out[PRM_SIZE(nop_out)];
	struct mlx_dev *dev = mlx_dev_of(&qp->obj);

	PRM_SET(nop_in, in, opcode, opcode);
	PRM_SET(attach_to_mcg_in, in, qpn, qp->qpn);
	memcpy(PRM_AT(attach_to_mcg_in, in, multicast_gid), gid, ROCE_GID_SIZE);
	return dev->access->set_member(dev, MLX_COMMAND(in, out),
				       opcode == PRM_CMD_OP_ATTACH_TO_MCG);
}

int
mlx_qp_join(struct rdev_qp *qp, const uint8_t gid[16])
{
	return change_membership(qp, PRM_CMD_OP_ATTACH_TO_MCG, gid);
}

void
mlx_qp_leave(struct rdev_qp *qp, const uint8_t gid[16])
{
	if (change_membership(qp, PRM_CMD_OP_DETACH_FROM_MCG, gid) < 0 &&
	    !mlx_dev_failed(mlx_dev_of(&qp->obj)))
		RDEV_LOG(ERR, "%s", rdmadev_last_error());
}
