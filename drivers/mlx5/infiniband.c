/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What the subnet manager has made of an InfiniBand port. */

#include <string.h>

#include "mlx.h"
#include "roce.h"

#define STATE_ACTIVE 4 /* in PortInfo */

int
mlx_infiniband_refresh(struct mlx_dev *dev)
{
	uint8_t in[PRM_SIZE(nop_in)] = {0}, out[PRM_SIZE(query_hca_vport_context_out)];
	const uint8_t *context = PRM_AT(query_hca_vport_context_out, out, hca_vport_context);
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_HCA_VPORT_CONTEXT);
	ret = mlx_command(dev, NULL, MLX_COMMAND(in, out));
	if (ret < 0)
		return ret;
	dev->base.lid = PRM_GET(hca_vport_context, context, lid);
	dev->caps.needs_grh = PRM_GET(hca_vport_context, context, grh_required);
	return PRM_GET(hca_vport_context, context, vport_state) == STATE_ACTIVE;
}

int
mlx_infiniband_read_gid(struct mlx_dev *dev)
{
	uint8_t in[PRM_SIZE(query_hca_vport_gid_in)] = {0},
		out[PRM_SIZE(query_hca_vport_gid_out) + ROCE_GID_SIZE];
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_HCA_VPORT_GID);
	ret = mlx_command(dev, NULL, MLX_COMMAND(in, out));
	if (ret == 0)
		memcpy(dev->base.info.gid, out + PRM_SIZE(query_hca_vport_gid_out), ROCE_GID_SIZE);
	return ret;
}
