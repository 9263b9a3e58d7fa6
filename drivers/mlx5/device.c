/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* An HCA as an rdmadev device: its capabilities, and the table of operations. */

#include <rte_malloc.h>
#include <rte_memory.h>

#include "dm.h"
#include "net.h"
#include "roce.h"

#define MAX_LOG_DEPTH 15u /* the rings' counters have 16 bits */
#define MAX_LOG_READS 7u /* and a context's read depths three */

int
mlx_query_caps(struct mlx_dev *dev, uint32_t page, uint8_t out[PRM_SIZE(query_hca_cap_out)])
{
	uint8_t in[PRM_SIZE(nop_in)] = {0};

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_HCA_CAP);
	PRM_SET(nop_in, in, op_mod, page << 1 | PRM_HCA_CAP_OPMOD_GET_CUR);
	return mlx_command(dev, NULL,
			   (struct mlx_command){in, sizeof(in), out, PRM_SIZE(query_hca_cap_out)});
}

static uint32_t
power_of_two(uint32_t log, uint32_t max_log)
{
	return UINT32_C(1) << RTE_MIN(log, max_log);
}

static void
read_limits(struct mlx_dev *dev, const uint8_t *caps)
{
	/* A datagram's WQE has the longest header: its control segment and address. */
	uint32_t header_units =
		(sizeof(struct prm_wqe_ctrl_seg) + sizeof(struct prm_av)) / PRM_SEND_WQE_DS;
	uint32_t max_units = PRM_GET(cmd_hca_cap, caps, max_wqe_sz_sq) / PRM_SEND_WQE_DS;
	uint32_t log_reads_out = PRM_GET(cmd_hca_cap, caps, log_max_ra_req_qp);
	uint32_t log_reads_in = PRM_GET(cmd_hca_cap, caps, log_max_ra_res_qp);
	struct rdmadev_info *info = &dev->base.info;

	dev->caps.max_send_units = RTE_MIN(max_units, (uint32_t)PRM_WQE_CTRL_DS_MASK);
	info->max_send_sge = dev->caps.max_send_units - header_units;
	info->max_read_sge = info->max_send_sge;
	info->max_inline = info->max_send_sge * PRM_SEND_WQE_DS - sizeof(rte_be32_t);
	/* A shared queue's link takes the place of one segment. */
	info->max_recv_sge = PRM_GET(cmd_hca_cap, caps, max_wqe_sz_rq) / PRM_SEND_WQE_DS - 1;
	info->max_send_depth =
		power_of_two(PRM_GET(cmd_hca_cap, caps, log_max_qp_sz), MAX_LOG_DEPTH);
	info->max_recv_depth = info->max_send_depth;
	info->max_srq_depth =
		power_of_two(PRM_GET(cmd_hca_cap, caps, log_max_srq_sz), MAX_LOG_DEPTH) - 1;
	info->max_cq_depth = power_of_two(PRM_GET(cmd_hca_cap, caps, log_max_cq_sz), 23) - 1;
	info->max_msg_size = power_of_two(PRM_GET(cmd_hca_cap, caps, log_max_msg), 30);
	info->max_reads = power_of_two(RTE_MIN(log_reads_out, log_reads_in), MAX_LOG_READS);
}

static int
probe_atomics(struct mlx_dev *dev)
{
	uint32_t both = PRM_ATOMIC_OPS_CMP_SWAP | PRM_ATOMIC_OPS_FETCH_ADD;
	uint8_t out[PRM_SIZE(query_hca_cap_out)];
	const uint8_t *caps = PRM_AT(query_hca_cap_out, out, capability);
	int ret = mlx_query_caps(dev, PRM_CAP_ATOMIC, out);

	if (ret < 0)
		return ret;
	if ((PRM_GET(atomic_caps, caps, atomic_operations) & both) == both &&
	    (PRM_GET(atomic_caps, caps, atomic_size_qp) & PRM_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES) !=
		    0)
		dev->base.info.caps |= RDMADEV_CAP_ATOMIC;
	dev->caps.swap_atomics = RTE_BYTE_ORDER == RTE_LITTLE_ENDIAN &&
				 PRM_GET(atomic_caps, caps, atomic_req_8B_endianness_mode) == 0;
	return 0;
}

static int
probe_general(struct mlx_dev *dev)
{
	uint8_t out[PRM_SIZE(query_hca_cap_out)];
	const uint8_t *caps = PRM_AT(query_hca_cap_out, out, capability);
	int ret = mlx_query_caps(dev, PRM_CAP_GENERAL, out);

	if (ret < 0)
		return ret;
	dev->base.infiniband = PRM_GET(cmd_hca_cap, caps, port_type) != PRM_CAP_PORT_TYPE_ETH;
	if (!dev->base.infiniband && !PRM_GET(cmd_hca_cap, caps, roce))
		return rdev_fail(ENOTSUP,
				 "the port does not offer RoCE: enable that with mlxconfig");
	read_limits(dev, caps);
	dev->base.info.caps |= RDMADEV_CAP_UD | RDMADEV_CAP_SRQ | RDMADEV_CAP_SEND_IMM |
			       RDMADEV_CAP_WRITE_IMM | RDMADEV_CAP_ACK | RDMADEV_CAP_RNR |
			       RDMADEV_CAP_ENDPOINT | RDMADEV_CAP_EXPORT | RDMADEV_CAP_OVERCOMMIT |
			       RDMADEV_CAP_QP_COUNTERS;
	/* On InfiniBand a group also needs the subnet administrator. */
	if (!dev->base.infiniband && PRM_GET(cmd_hca_cap, caps, max_qp_mcg) > 0)
		dev->base.info.caps |= RDMADEV_CAP_MULTICAST;
	dev->caps.sq_timestamp_format =
		PRM_GET(cmd_hca_cap, caps, sq_ts_format) != PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING;
	dev->caps.rq_timestamp_format =
		PRM_GET(cmd_hca_cap, caps, rq_ts_format) != PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING;
	dev->caps.manages_switch = PRM_GET(cmd_hca_cap, caps, eswitch_manager);
	dev->caps.numbers_ports = PRM_GET(cmd_hca_cap, caps, num_vhca_ports) > 0;
	dev->caps.scatter_to_cqe = PRM_GET(cmd_hca_cap, caps, sctr_data_cqe);
	if (PRM_GET(cmd_hca_cap, caps, bf))
		dev->caps.blueflame_size = (1u << PRM_GET(cmd_hca_cap, caps, log_bf_reg_size)) / 2;
	return (PRM_GET(cmd_hca_cap, caps, atomic) ? probe_atomics(dev) : 0)
		       ?: mlx_dm_probe(dev, caps);
}

static int
probe_roce(struct mlx_dev *dev)
{
	uint8_t out[PRM_SIZE(query_hca_cap_out)];
	const uint8_t *caps = PRM_AT(query_hca_cap_out, out, capability);
	int ret = mlx_query_caps(dev, PRM_CAP_ROCE, out);

	if (ret < 0)
		return ret;
	if ((PRM_GET(roce_cap, caps, roce_version) & PRM_ROCE_VERSION_2_CAP) == 0)
		return rdev_fail(ENOTSUP, "the card lacks RoCE version 2");
	dev->caps.timestamp_format =
		PRM_GET(roce_cap, caps, qp_ts_format) != PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING;
	return 0;
}

static int
probe_port(struct mlx_dev *dev)
{
	uint8_t in[PRM_SIZE(nop_in)] = {0}, out[PRM_SIZE(query_nic_vport_context_out)];
	const uint8_t *context = PRM_AT(query_nic_vport_context_out, out, nic_vport_context);
	struct rdmadev_info *info = &dev->base.info;
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_NIC_VPORT_CONTEXT);
	ret = mlx_command(dev, NULL, MLX_COMMAND(in, out));
	if (ret < 0)
		return ret;
	memcpy(info->mac,
	       PRM_AT(mac_address_layout, PRM_AT(nic_vport_context, context, permanent_address),
		      mac_addr_47_32),
	       sizeof(info->mac));

	return 0;
}

uint32_t
mlx_payload_mtu(uint32_t ip_mtu)
{
	uint32_t mtu = ROCE_MAX_MTU;

	while (mtu > 256 && mtu + ROCE_MAX_OVERHEAD > ip_mtu)
		mtu /= 2;
	return mtu;
}

static int
dev_link_up(struct rdmadev *base)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	return dev->access->link_up(dev);
}

static int
probe_memory(struct mlx_dev *dev)
{
	void *sample = mlx_dma_alloc(dev, 1);

	if (sample == NULL)
		return -ENOMEM;
	dev->base.info.page_size = rte_mem_virt2memseg_list(sample)->page_sz;
	rte_free(sample);
	return 0;
}

int
mlx_dev_close(struct rdmadev *base)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	mlx_net_stop(dev);
	mlx_dm_close(dev);
	mlx_cqs_close(dev);
	mlx_counter_set_destroy(dev, &dev->shared_counters);
	rdev_map_free(&dev->qps);
	rdev_map_free(&dev->cqs);
	rdev_map_free(&dev->srqs);
	rdev_map_free(&dev->regions);
	return dev->access->close(dev);
}

static uint32_t
dev_service(struct rdmadev *base)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	return dev->access->service(dev);
}

static void
dev_progress(struct rdmadev *base)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	if (dev->access->progress != NULL)
		dev->access->progress(dev);
}

static void
dev_collect_events(struct rdmadev *base)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	mlx_collect_events(base);
	dev->access->run_network(dev);
}

static int
dev_eth_input(struct rdmadev *base, struct rte_mbuf **frames, uint16_t count)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	return dev->access->eth_input != NULL ? dev->access->eth_input(dev, frames, count)
					      : -ENOTSUP;
}

static int
dev_eth_output(struct rdmadev *base, struct rte_mbuf **frames, uint16_t max)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	return dev->access->eth_output != NULL ? dev->access->eth_output(dev, frames, max)
					       : -ENOTSUP;
}

static int
dev_configure(struct rdmadev *base, const char *keys)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;

	return dev->access->configure != NULL ? dev->access->configure(dev, keys) : -ENOTSUP;
}

static const struct rdev_ops mlx_ops = {
	.close = mlx_dev_close,
	.link_up = dev_link_up,
	.service = dev_service,
	.progress = dev_progress,
	.collect_events = dev_collect_events,
	.counters = mlx_dev_counters,
	.pd_create = mlx_pd_create,
	.mr_register = mlx_mr_register,
	.import = mlx_import,
	.cq_create = mlx_cq_create,
	.srq_create = mlx_srq_create,
	.srq_arm = mlx_srq_arm,
	.ah_create = mlx_ah_create,
	.qp_create = mlx_qp_create,
	.qp_connect = mlx_qp_connect,
	.qp_flush = mlx_qp_flush,
	.qp_reset = mlx_qp_reset,
	.qp_state = mlx_qp_state,
	.qp_counters = mlx_qp_counters,
	.qp_join = mlx_qp_join,
	.qp_leave = mlx_qp_leave,

	.find_neighbour = mlx_neighbour_find,
	.configure = dev_configure,
	.dump = mlx_dump,
	.eth_input = dev_eth_input,
	.eth_output = dev_eth_output,
	.dm_query = mlx_dm_query,
	.dm_alloc = mlx_dm_alloc,
	.dm_register = mlx_dm_register,
	.dm_export = mlx_dm_export,
	.doorbell_export = mlx_doorbell_export,
	.dm_write = mlx_dm_write,
	.dm_read = mlx_dm_read,
	.destroy =
		{
			[RDEV_QP] = mlx_qp_destroy,
			[RDEV_AH] = mlx_ah_destroy,
			[RDEV_SRQ] = mlx_srq_destroy,
			[RDEV_CQ] = mlx_cq_destroy,
			[RDEV_MR] = mlx_mr_deregister,
			[RDEV_DM] = mlx_dm_free,
			[RDEV_PD] = mlx_pd_destroy,
		},
};

int
mlx_dev_start(struct mlx_dev *dev)
{
	rdev_device_init(&dev->base);
	dev->base.ops = &mlx_ops;
	mlx_describe(dev);
	/* So that a peer's key from before a restart is seldom good. */
	dev->next_key_byte = (uint8_t)rdev_random();
	dev->base.info.driver = "mlx5";
	return probe_general(dev) ?: (dev->base.infiniband ? RTE_MIN(mlx_infiniband_refresh(dev), 0) : probe_roce(dev) ?: probe_port(dev)) ?: probe_memory(dev)
		?: mlx_counter_set_create(dev, &dev->shared_counters);
}
