/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file dispatches firmware commands through a table, and makes the checks that all commands
 * share.
 */

#include <rte_jhash.h>
#include <rte_log.h>

#include "fw.h"
#include "softhca/trace.h"

RTE_LOG_REGISTER(shca_logtype, lib.rdmadev.softhca, NOTICE)

/* The calling thread's last refused command. Other threads may be sending commands of their own. */
static __thread struct {
	const struct softhca *hca;
	const char *why;
	uint32_t syndrome;
} last_refusal;

struct command {
	uint16_t opcode;
	shca_handler_t *handler;
	size_t in_size;
	size_t out_size;
	/* Bit mask of the HCA's bring-up phases in which the command is allowed (WHEN_*). */
	uint8_t phases;
};

enum {
	WHEN_DISABLED = 1 << SHCA_DISABLED,
	WHEN_ENABLED = 1 << SHCA_ENABLED,
	WHEN_RUNNING = 1 << SHCA_RUNNING,
};

/*
 * The shortest response holds only the status and the syndrome. Some drivers provide an output
 * buffer of just this size.
 */
PRM_LAYOUT(status_only, 64);

#define COMMAND(opcode, handler, in, out, phases) \
	{ \
		opcode, handler, PRM_SIZE(in), PRM_SIZE(out), phases \
	}

static const struct command commands[] = {
	COMMAND(PRM_CMD_OP_NOP, shca_fw_nop, nop_in, status_only, WHEN_ENABLED | WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ENABLE_HCA, shca_fw_enable_hca, nop_in, status_only, WHEN_DISABLED),
	COMMAND(PRM_CMD_OP_DISABLE_HCA, shca_fw_disable_hca, nop_in, status_only, WHEN_ENABLED),
	COMMAND(PRM_CMD_OP_INIT_HCA, shca_fw_init_hca, nop_in, status_only, WHEN_ENABLED),
	COMMAND(PRM_CMD_OP_TEARDOWN_HCA, shca_fw_teardown_hca, nop_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_HCA_CAP, shca_fw_query_hca_cap, nop_in, nop_out,
		WHEN_ENABLED | WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_SET_HCA_CAP, shca_fw_set_hca_cap, set_hca_cap_in, status_only,
		WHEN_ENABLED),
	COMMAND(PRM_CMD_OP_QUERY_ISSI, shca_fw_query_issi, nop_in, query_issi_out,
		WHEN_ENABLED | WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_SET_ISSI, shca_fw_set_issi, set_issi_in, status_only, WHEN_ENABLED),
	COMMAND(PRM_CMD_OP_QUERY_PAGES, shca_fw_query_pages, nop_in, query_pages_out,
		WHEN_ENABLED | WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MANAGE_PAGES, shca_fw_manage_pages, manage_pages_in, manage_pages_out,
		WHEN_ENABLED | WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ACCESS_REG, shca_fw_access_reg, access_register_in, access_register_out,
		WHEN_ENABLED | WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_ADAPTER, shca_fw_query_adapter, nop_in, query_adapter_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_UCTX, shca_fw_create_uctx, create_uctx_in, create_uctx_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_UCTX, shca_fw_destroy_uctx, destroy_uctx_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_VPORT_STATE, shca_fw_query_vport_state, nop_in,
		query_vport_state_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_NIC_VPORT_CONTEXT, shca_fw_query_nic_vport_context, nop_in,
		query_nic_vport_context_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_NIC_VPORT_CONTEXT, shca_fw_modify_nic_vport_context,
		modify_nic_vport_context_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_SET_ROCE_ADDRESS, shca_fw_set_roce_address, set_roce_address_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_ROCE_ADDRESS, shca_fw_query_roce_address, query_roce_address_in,
		query_roce_address_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_HCA_VPORT_CONTEXT, shca_fw_query_hca_vport_context, nop_in,
		query_hca_vport_context_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_HCA_VPORT_CONTEXT, shca_fw_modify_hca_vport_context,
		modify_hca_vport_context_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_HCA_VPORT_GID, shca_fw_query_hca_vport_gid, query_hca_vport_gid_in,
		query_hca_vport_gid_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_HCA_VPORT_PKEY, shca_fw_query_hca_vport_pkey,
		query_hca_vport_pkey_in, query_hca_vport_pkey_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MAD_IFC, shca_fw_mad_ifc, mad_ifc_in, mad_ifc_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_LAG, shca_fw_query_lag, nop_in, query_lag_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_Q_COUNTER, shca_fw_alloc_q_counter, nop_in, alloc_q_counter_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_Q_COUNTER, shca_fw_dealloc_q_counter, dealloc_q_counter_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_Q_COUNTER, shca_fw_query_q_counter, query_q_counter_in,
		query_q_counter_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_VPORT_COUNTER, shca_fw_query_vport_counter, query_vport_counter_in,
		query_vport_counter_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_PD, shca_fw_alloc_pd, nop_in, alloc_pd_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_PD, shca_fw_dealloc_pd, dealloc_pd_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_UAR, shca_fw_alloc_uar, nop_in, alloc_uar_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_UAR, shca_fw_dealloc_uar, dealloc_uar_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_UMEM, shca_fw_create_umem, create_umem_in, create_umem_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_UMEM, shca_fw_destroy_umem, destroy_umem_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_MKEY, shca_fw_create_mkey, create_mkey_in, create_mkey_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_MKEY, shca_fw_destroy_mkey, destroy_mkey_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_MEMIC, shca_fw_alloc_memic, alloc_memic_in, alloc_memic_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_MEMIC, shca_fw_dealloc_memic, dealloc_memic_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_GENERAL_OBJECT, shca_fw_create_general_object, create_sw_icm_in,
		general_obj_out_cmd_hdr, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_GENERAL_OBJECT, shca_fw_destroy_general_object,
		general_obj_in_cmd_hdr, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_EQ, shca_fw_create_eq, create_eq_in, create_eq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_EQ, shca_fw_destroy_eq, destroy_eq_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_CQ, shca_fw_create_cq, create_cq_in, create_cq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_CQ, shca_fw_modify_cq, modify_cq_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_CQ, shca_fw_destroy_cq, destroy_cq_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_RMP, shca_fw_create_rmp, create_rmp_in, create_rmp_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_RMP, shca_fw_modify_rmp, modify_rmp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_RMP, shca_fw_query_rmp, query_rmp_in, query_rmp_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_RMP, shca_fw_destroy_rmp, destroy_rmp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_XRCD, shca_fw_alloc_xrcd, nop_in, alloc_xrcd_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_XRCD, shca_fw_dealloc_xrcd, dealloc_xrcd_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_XRC_SRQ, shca_fw_create_xrc_srq, create_xrc_srq_in,
		create_xrc_srq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_XRC_SRQ, shca_fw_destroy_xrc_srq, destroy_xrc_srq_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_QP, shca_fw_create_qp, create_qp_in, create_qp_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_QP, shca_fw_destroy_qp, destroy_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_QP, shca_fw_query_qp, query_qp_in, rst2init_qp_in, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_RST2INIT_QP, shca_fw_modify_qp, rst2init_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_INIT2INIT_QP, shca_fw_modify_qp, rst2init_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_INIT2RTR_QP, shca_fw_modify_qp, rst2init_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_RTR2RTS_QP, shca_fw_modify_qp, rst2init_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_RTS2RTS_QP, shca_fw_modify_qp, rst2init_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_SQERR2RTS_QP, shca_fw_modify_qp, rst2init_qp_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_2ERR_QP, shca_fw_2err_qp, qp_2err_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_2RST_QP, shca_fw_2rst_qp, qp_2err_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_TRANSPORT_DOMAIN, shca_fw_alloc_transport_domain, nop_in,
		alloc_transport_domain_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_TRANSPORT_DOMAIN, shca_fw_dealloc_transport_domain,
		dealloc_transport_domain_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_TIS, shca_fw_create_tis, create_tis_in, create_tis_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_TIS, shca_fw_modify_tis, modify_tis_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_TIS, shca_fw_query_tis, destroy_tis_in, query_tis_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_TIS, shca_fw_destroy_tis, destroy_tis_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_TIR, shca_fw_create_tir, create_tir_in, create_tir_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_TIR, shca_fw_modify_tir, modify_tir_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_TIR, shca_fw_destroy_tir, destroy_tir_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_RQT, shca_fw_create_rqt, create_rqt_in, create_rqt_out,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_RQT, shca_fw_modify_rqt, modify_rqt_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_RQT, shca_fw_destroy_rqt, destroy_rqt_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_SQ, shca_fw_create_sq, create_sq_in, create_sq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_SQ, shca_fw_modify_sq, modify_sq_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_SQ, shca_fw_query_sq, query_sq_in, query_sq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_SQ, shca_fw_destroy_sq, destroy_sq_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_RQ, shca_fw_create_rq, create_rq_in, create_rq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_RQ, shca_fw_modify_rq, modify_rq_in, status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_RQ, shca_fw_query_rq, query_rq_in, query_rq_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_RQ, shca_fw_destroy_rq, destroy_rq_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_FLOW_TABLE, shca_fw_create_flow_table, create_flow_table_in,
		create_flow_table_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_FLOW_TABLE, shca_fw_modify_flow_table, modify_flow_table_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_FLOW_TABLE, shca_fw_destroy_flow_table, destroy_flow_table_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_SET_FLOW_TABLE_ROOT, shca_fw_set_flow_table_root, set_flow_table_root_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_FLOW_GROUP, shca_fw_create_flow_group, create_flow_group_in,
		create_flow_group_out, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_FLOW_GROUP, shca_fw_destroy_flow_group, destroy_flow_group_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_SET_FLOW_TABLE_ENTRY, shca_fw_set_flow_table_entry, set_fte_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DELETE_FLOW_TABLE_ENTRY, shca_fw_delete_flow_table_entry, delete_fte_in,
		status_only, WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_ATTACH_TO_MCG, shca_fw_attach_to_mcg, attach_to_mcg_in, status_only,
		WHEN_RUNNING),
	COMMAND(PRM_CMD_OP_DETACH_FROM_MCG, shca_fw_detach_from_mcg, attach_to_mcg_in, status_only,
		WHEN_RUNNING),
};

static bool
dispatch(struct shca_cmd *cmd)
{
	const struct command *command = commands;
	uint32_t opcode;

	if (!shca_cmd_check_in_size(cmd, PRM_SIZE(nop_in)))
		return false;
	opcode = PRM_GET(nop_in, cmd->in, opcode);
	while (command->opcode != opcode) {
		if (++command == commands + RTE_DIM(commands)) {
			SHCA_LOG(NOTICE, "unknown command 0x%x", opcode);
			return shca_refuse_inferred(cmd, PRM_CMD_STAT_BAD_OP_ERR,
						    "unknown command");
		}
	}
	if (!shca_cmd_check_in_size(cmd, command->in_size) ||
	    !shca_cmd_check_out_size(cmd, command->out_size))
		return false;
	cmd->uid = PRM_GET(general_obj_in_cmd_hdr, cmd->in, uid);
	if (cmd->uid != 0 && cmd->uid != PRM_SHARED_RESOURCE_UID &&
	    shca_find(cmd->hca, SHCA_USER, cmd->uid) == NULL)
		return shca_refuse_inferred(cmd, PRM_CMD_STAT_BAD_RES_ERR, "no such user context");
	if ((command->phases >> cmd->hca->phase & 1) == 0)
		return shca_refuse_inferred(
			cmd, PRM_CMD_STAT_BAD_SYS_STATE_ERR,
			"the command is not allowed in this phase of the HCA's bring-up");
	return command->handler(cmd);
}

/*
 * Make up a syndrome by hashing the error message, for a refusal whose real syndrome is unknown.
 * Each check thus gets its own opaque syndrome, as on a real card.
 */
static uint32_t
syndrome_of(const char *why)
{
	char padded[128] = {0};

	strncpy(padded, why, sizeof(padded) - 1);
	return prm_low24(rte_jhash(padded, sizeof(padded) - 12, 0));
}

/*
 * A test learns of held commands from the counters. The commands that read counters are therefore
 * not counted, and hold=all lets them pass.
 */
static bool
reads_counters(uint32_t opcode)
{
	return opcode == PRM_CMD_OP_QUERY_Q_COUNTER || opcode == PRM_CMD_OP_QUERY_VPORT_COUNTER;
}

static bool
is_held(const struct softhca *hca, uint32_t opcode)
{
	if (hca->live.hold == SOFTHCA_HOLD_ALL)
		return !reads_counters(opcode);
	return hca->live.hold != 0 && hca->live.hold == opcode;
}

/*
 * Wait for as long as the hold key covers a command. A card goes on moving packets while its
 * firmware is slow, so the command waits before it takes any shard's lock.
 */
static void
wait_while_held(struct softhca *hca, uint32_t opcode)
{
	uint64_t *held = &hca->link->stats[SHCA_COMMANDS_HELD];
	int cancel_state;

	pthread_mutex_lock(&hca->live_lock);
	if (is_held(hca, opcode)) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		__atomic_fetch_add(held, 1, __ATOMIC_RELAXED);
		while (is_held(hca, opcode))
			pthread_cond_wait(&hca->live_changed, &hca->live_lock);
		__atomic_fetch_sub(held, 1, __ATOMIC_RELAXED);
		pthread_setcancelstate(cancel_state, NULL);
	}
	pthread_mutex_unlock(&hca->live_lock);
}

void
softhca_command(struct softhca *hca, const uint8_t *in, size_t in_size, uint8_t *out,
		size_t out_size)
{
	struct shca_cmd cmd = {
		.hca = hca, .in = in, .in_size = in_size, .out = out, .out_size = out_size};
	const uint32_t opcode = in_size >= PRM_SIZE(nop_in) ? PRM_GET(nop_in, in, opcode) : 0;

	shca_link_count(hca->link, SHCA_COMMANDS, !reads_counters(opcode));
	wait_while_held(hca, opcode);
	memset(out, 0, out_size);
	shca_lock_all(hca);
	/*
	 * Before moving a QP to the error state, process the packets that have already arrived, as
	 * a real card would have done. Otherwise, a request whose ACK arrived just before the peer
	 * disconnected would be flushed instead of completing successfully.
	 */
	if (opcode == PRM_CMD_OP_2ERR_QP)
		shca_drain_link(hca);
	if (!dispatch(&cmd)) {
		if (cmd.created != NULL)
			shca_object_free(hca, cmd.created_kind, cmd.created);
		last_refusal.hca = hca;
		last_refusal.why = cmd.why;
		last_refusal.syndrome = cmd.syndrome ?: syndrome_of(cmd.why);
		memset(out, 0, out_size);
		PRM_SET(nop_out, out, status, cmd.status);
		PRM_SET(nop_out, out, syndrome, last_refusal.syndrome);
		SHCA_LOG(DEBUG, "command 0x%x refused with status 0x%x, syndrome 0x%x: %s", opcode,
			 cmd.status, last_refusal.syndrome, cmd.why);
	}
	if (hca->trace != NULL)
		shca_trace_command(hca, in, in_size, out, out_size);
	shca_unlock_all(hca);
}

const char *
softhca_syndrome_str(struct softhca *hca, uint32_t syndrome)
{
	return last_refusal.hca == hca && last_refusal.syndrome == syndrome ? last_refusal.why
									    : NULL;
}
