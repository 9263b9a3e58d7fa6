/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Addresses as the card wants them: an RC context's path, a UD WQE's vector, and groups. */

#include <stdlib.h>

#include <rte_jhash.h>

#include "mlx_queue.h"
#include "roce.h"

/* Switches spread flows by this port. It is the same in both directions. */
static uint16_t
source_port(uint32_t qpn, uint32_t peer_qpn)
{
	return (uint16_t)rte_jhash_1word(qpn + peer_qpn, 0) | ROCE_UDP_SPORT_MIN;
}

int
mlx_path_set(struct mlx_dev *dev, uint32_t qpn, const struct rdmadev_endpoint *peer, uint8_t *path)
{
	uint8_t gid_index;
	int ret = dev->access->resolve(dev, peer, PRM_AT(ads, path, rmac_47_32), &gid_index);

	if (ret < 0)
		return ret;
	memcpy(PRM_AT(ads, path, rgid_rip), peer->gid, sizeof(peer->gid));
	PRM_SET(ads, path, src_addr_index, gid_index);
	PRM_SET(ads, path, hop_limit, ROCE_HOP_LIMIT);
	PRM_SET(ads, path, dscp, dev->traffic_class >> 2);
	PRM_SET(ads, path, eth_prio, dev->priority);
	PRM_SET(ads, path, udp_sport, source_port(qpn, peer->qpn));
	PRM_SET(ads, path, vhca_port_num, 1);
	return 0;
}

void
mlx_ah_fill(const struct mlx_dev *dev, const struct rdmadev_endpoint *peer, uint8_t gid_index,
	    struct mlx_ah *ah)
{
	ah->base.mtu = peer->mtu;
	ah->av.qkey = rte_cpu_to_be_32(peer->qkey);
	ah->av.dqp_dct = rte_cpu_to_be_32(peer->qpn | PRM_EXTENDED_UD_AV);
	ah->av.stat_rate_sl = dev->priority << 1;
	ah->av.udp_sport = rte_cpu_to_be_16(source_port(0, peer->qpn));
	ah->av.tclass = dev->traffic_class;
	ah->av.hop_limit = ROCE_HOP_LIMIT;
	ah->av.grh_gid_fl = rte_cpu_to_be_32((uint32_t)gid_index << PRM_AV_GID_INDEX_SHIFT);
	memcpy(ah->av.rgid, peer->gid, sizeof(peer->gid));
}

int
mlx_ah_create(struct rdmadev_pd *pd, const struct rdmadev_endpoint *peer, struct rdmadev_ah **out)
{
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_ah *ah = rdev_zalloc(sizeof(*ah));
	uint8_t gid_index;
	int ret = ah != NULL ? dev->access->resolve(dev, peer, ah->av.rmac, &gid_index) : -ENOMEM;

	if (ret < 0) {
		free(ah);
		return ret;
	}
	mlx_ah_fill(dev, peer, gid_index, ah);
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

	PRM_SET(nop_in, in, opcode, opcode);
	PRM_SET(attach_to_mcg_in, in, qpn, qp->qpn);
	memcpy(PRM_AT(attach_to_mcg_in, in, multicast_gid), gid, ROCE_GID_SIZE);
	return mlx_command(mlx_dev_of(&qp->obj), &((struct mlx_qp *)qp)->object,
			   MLX_COMMAND(in, out));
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
