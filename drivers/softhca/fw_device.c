/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Bring-up, tear-down and capabilities. Only what is implemented is advertised. */

#include "fw.h"

#define ISSI 1 /* the version of the command interface */

bool
shca_fw_nop(struct shca_cmd *cmd __rte_unused)
{
	return true;
}

bool
shca_fw_enable_hca(struct shca_cmd *cmd)
{
	cmd->hca->phase = SHCA_ENABLED;
	return true;
}

bool
shca_fw_disable_hca(struct shca_cmd *cmd)
{
	cmd->hca->phase = SHCA_DISABLED;
	cmd->hca->host_atomics = false;
	return true;
}

bool
shca_fw_init_hca(struct shca_cmd *cmd)
{
	if (cmd->hca->issi != ISSI)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_SYS_STATE_ERR,
				   "the interface's version is not set");
	if (!shca_has_init_pages(cmd->hca))
		return shca_refuse(cmd, PRM_CMD_STAT_NO_RES_ERR,
				   "the firmware has not been given its pages");
	cmd->hca->phase = SHCA_RUNNING;
	return true;
}

bool
shca_fw_teardown_hca(struct shca_cmd *cmd)
{
	shca_tear_down(cmd->hca);
	cmd->hca->phase = SHCA_ENABLED;
	return true;
}

bool
shca_fw_query_issi(struct shca_cmd *cmd)
{
	PRM_SET(query_issi_out, cmd->out, current_issi, cmd->hca->issi);
	PRM_SET(query_issi_out, cmd->out, supported_issi_dw0, 1u << ISSI);
	return true;
}

bool
shca_fw_set_issi(struct shca_cmd *cmd)
{
	if (!shca_require(cmd, PRM_GET(set_issi_in, cmd->in, current_issi) == ISSI,
			  "unsupported version of the interface"))
		return false;
	cmd->hca->issi = ISSI;
	return true;
}

static void
general_caps(const struct softhca *hca, uint8_t *caps)
{
	PRM_SET(cmd_hca_cap, caps, port_type, PRM_CAP_PORT_TYPE_ETH);
	PRM_SET(cmd_hca_cap, caps, num_vhca_ports, 1);
	PRM_SET(cmd_hca_cap, caps, num_ports, 1);
	PRM_SET(cmd_hca_cap, caps, roce, 1);
	PRM_SET(cmd_hca_cap, caps, rc, 1);
	PRM_SET(cmd_hca_cap, caps, ud, 1);
	PRM_SET(cmd_hca_cap, caps, atomic, 1);
	PRM_SET(cmd_hca_cap, caps, sctr_data_cqe, 1);
	PRM_SET(cmd_hca_cap, caps, umem_uid_0, 1);
	PRM_SET(cmd_hca_cap, caps, device_memory, 1);
	PRM_SET(cmd_hca_cap, caps, general_obj_types, UINT64_C(1) << PRM_OBJ_TYPE_SW_ICM);
	PRM_SET(cmd_hca_cap, caps, nic_flow_table, 1);
	PRM_SET(cmd_hca_cap, caps, bf, hca->blueflame);
	PRM_SET(cmd_hca_cap, caps, log_bf_reg_size, SHCA_LOG_BF_REG_SIZE);
	PRM_SET(cmd_hca_cap, caps, log_pg_sz, PRM_ADAPTER_PAGE_SHIFT);

	PRM_SET(cmd_hca_cap, caps, log_max_qp, shca_log_max_objects(SHCA_QP));
	PRM_SET(cmd_hca_cap, caps, log_max_cq, shca_log_max_objects(SHCA_CQ));
	PRM_SET(cmd_hca_cap, caps, log_max_eq, shca_log_max_objects(SHCA_EQ));
	PRM_SET(cmd_hca_cap, caps, log_max_rmp, shca_log_max_objects(SHCA_SRQ));
	PRM_SET(cmd_hca_cap, caps, log_max_mkey, shca_log_max_objects(SHCA_MKEY));
	PRM_SET(cmd_hca_cap, caps, log_max_umem, shca_log_max_objects(SHCA_UMEM));
	PRM_SET(cmd_hca_cap, caps, log_max_pd, shca_log_max_objects(SHCA_PD));
	PRM_SET(cmd_hca_cap, caps, log_max_sq, shca_log_max_objects(SHCA_QP));
	PRM_SET(cmd_hca_cap, caps, log_max_rq, shca_log_max_objects(SHCA_QP));
	PRM_SET(cmd_hca_cap, caps, log_max_tir, shca_log_max_objects(SHCA_TIR));
	PRM_SET(cmd_hca_cap, caps, log_max_tis, shca_log_max_objects(SHCA_TIS));
	PRM_SET(cmd_hca_cap, caps, log_max_transport_domain,
		shca_log_max_objects(SHCA_TRANSPORT_DOMAIN));
	PRM_SET(cmd_hca_cap, caps, log_max_mcg, shca_log_max_objects(SHCA_MEMBER));
	PRM_SET(cmd_hca_cap, caps, max_qp_mcg, (1u << shca_log_max_objects(SHCA_MEMBER)) - 1);
	PRM_SET(cmd_hca_cap, caps, log_max_qp_sz, SHCA_LOG_MAX_QP_SIZE);
	PRM_SET(cmd_hca_cap, caps, log_max_srq_sz, SHCA_LOG_MAX_SRQ_SIZE);
	PRM_SET(cmd_hca_cap, caps, log_max_cq_sz, SHCA_LOG_MAX_CQ_SIZE);
	PRM_SET(cmd_hca_cap, caps, log_max_eq_sz, SHCA_LOG_MAX_EQ_SIZE);
	PRM_SET(cmd_hca_cap, caps, log_max_ra_req_qp, SHCA_LOG_MAX_READS);
	PRM_SET(cmd_hca_cap, caps, log_max_ra_res_qp, SHCA_LOG_MAX_READS);
	PRM_SET(cmd_hca_cap, caps, log_max_msg, SHCA_LOG_MAX_MSG);
	PRM_SET(cmd_hca_cap, caps, max_wqe_sz_sq, PRM_SEND_WQE_MAX_SIZE);
	PRM_SET(cmd_hca_cap, caps, max_wqe_sz_rq, SHCA_MAX_RECV_WQE);

	PRM_SET(cmd_hca_cap, caps, max_qp_cnt, (1u << shca_log_max_objects(SHCA_COUNTER_SET)) - 1);
	PRM_SET(cmd_hca_cap, caps, vport_counters, 1);
	PRM_SET(cmd_hca_cap, caps, out_of_seq_cnt, 1);
	PRM_SET(cmd_hca_cap, caps, retransmission_q_counters, 1);
	PRM_SET(cmd_hca_cap, caps, enhanced_error_q_counters, 1);
}

static void
atomic_caps(const struct softhca *hca, uint8_t *caps)
{
	PRM_SET(atomic_caps, caps, atomic_req_8B_endianness_mode, hca->host_atomics);
	PRM_SET(atomic_caps, caps, supported_atomic_req_8B_endianness_mode_1, 1);
	PRM_SET(atomic_caps, caps, atomic_operations,
		PRM_ATOMIC_OPS_CMP_SWAP | PRM_ATOMIC_OPS_FETCH_ADD);
	PRM_SET(atomic_caps, caps, atomic_size_qp, PRM_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES);
}

static void
roce_caps(uint8_t *caps)
{
	PRM_SET(roce_cap, caps, sw_r_roce_src_udp_port, 1);
	PRM_SET(roce_cap, caps, qp_ts_format, PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING_AND_REAL_TIME);
	PRM_SET(roce_cap, caps, l3_type, PRM_ROCE_L3_TYPE_IPV4_CAP | PRM_ROCE_L3_TYPE_IPV6_CAP);
	PRM_SET(roce_cap, caps, roce_version, PRM_ROCE_VERSION_2_CAP);
	PRM_SET(roce_cap, caps, r_roce_dest_udp_port, ROCE_UDP_PORT);
	PRM_SET(roce_cap, caps, r_roce_min_src_udp_port, ROCE_UDP_SPORT_MIN);
	PRM_SET(roce_cap, caps, r_roce_max_src_udp_port, UINT16_MAX);
	PRM_SET(roce_cap, caps, roce_address_table_size, SHCA_GIDS);
}

bool
shca_fw_query_hca_cap(struct shca_cmd *cmd)
{
	uint8_t *caps = PRM_AT(query_hca_cap_out, cmd->out, capability);

	switch (PRM_GET(nop_in, cmd->in, op_mod) >> 1) {
	case PRM_CAP_GENERAL:
		general_caps(cmd->hca, caps);
		return true;
	case PRM_CAP_ATOMIC:
		atomic_caps(cmd->hca, caps);
		return true;
	case PRM_CAP_ROCE:
		roce_caps(caps);
		return true;
	case PRM_CAP_FLOW_TABLE:
		shca_flow_table_caps(caps);
		return true;
	case PRM_CAP_DEV_MEM:
		shca_dm_caps(caps);
		return true;
	default:
		return shca_require(cmd, false, "no such page of capabilities");
	}
}

/* A driver may send the general page back, as long as it asks for nothing else. */
static bool
set_general_caps(struct shca_cmd *cmd, const uint8_t *caps)
{
	uint8_t ours[PRM_SIZE(set_hca_cap_in) - PRM_OFFSET(set_hca_cap_in, capability)] = {0};

	general_caps(cmd->hca, ours);
	/* With or without this, our link stays down until the driver raises it. */
	PRM_SET(cmd_hca_cap, ours, disable_link_up_by_init_hca,
		PRM_GET(cmd_hca_cap, caps, disable_link_up_by_init_hca));
	return shca_require(cmd, memcmp(caps, ours, sizeof(ours)) == 0,
			    "a general capability cannot be changed");
}

bool
shca_fw_set_hca_cap(struct shca_cmd *cmd)
{
	const uint8_t *caps = PRM_AT(set_hca_cap_in, cmd->in, capability);
	uint32_t mode = PRM_GET(atomic_caps, caps, atomic_req_8B_endianness_mode);

	if (PRM_GET(nop_in, cmd->in, op_mod) >> 1 == PRM_CAP_GENERAL)
		return set_general_caps(cmd, caps);
	if (!shca_require(cmd, PRM_GET(nop_in, cmd->in, op_mod) >> 1 == PRM_CAP_ATOMIC,
			  "this page of capabilities cannot be set") ||
	    !shca_require(cmd, mode <= 1, "unknown byte order for atomics"))
		return false;
	cmd->hca->host_atomics = mode == 1;
	return true;
}
