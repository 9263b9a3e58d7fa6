/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The table of firmware commands, and the checks that all of them share. */

#include <rte_jhash.h>
#include <rte_log.h>

#include "fw.h"

RTE_LOG_REGISTER(shca_logtype, lib.rdmadev.softhca, NOTICE)

struct command {
	uint16_t opcode;
	shca_handler_t *handler;
	size_t in_size;
	size_t out_size;
	uint8_t phases; /* a bit for each in which it is allowed */
};

enum {
	DISABLED = 1 << SHCA_DISABLED,
	ENABLED = 1 << SHCA_ENABLED,
	RUNNING = 1 << SHCA_RUNNING,
};

/* Some drivers leave room for no more than an answer's status and syndrome. */
PRM_LAYOUT(status_only, 64);

#define COMMAND(opcode, handler, in, out, phases) \
	{ \
		opcode, handler, PRM_SIZE(in), PRM_SIZE(out), phases \
	}

static const struct command commands[] = {
	COMMAND(PRM_CMD_OP_NOP, shca_fw_nop, nop_in, status_only, ENABLED | RUNNING),
	COMMAND(PRM_CMD_OP_ENABLE_HCA, shca_fw_enable_hca, nop_in, status_only, DISABLED),
	COMMAND(PRM_CMD_OP_DISABLE_HCA, shca_fw_disable_hca, nop_in, status_only, ENABLED),
	COMMAND(PRM_CMD_OP_INIT_HCA, shca_fw_init_hca, nop_in, status_only, ENABLED),
	COMMAND(PRM_CMD_OP_TEARDOWN_HCA, shca_fw_teardown_hca, nop_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_HCA_CAP, shca_fw_query_hca_cap, nop_in, query_hca_cap_out,
		ENABLED | RUNNING),
	COMMAND(PRM_CMD_OP_SET_HCA_CAP, shca_fw_set_hca_cap, set_hca_cap_in, status_only, ENABLED),
	COMMAND(PRM_CMD_OP_QUERY_ISSI, shca_fw_query_issi, nop_in, query_issi_out,
		ENABLED | RUNNING),
	COMMAND(PRM_CMD_OP_SET_ISSI, shca_fw_set_issi, set_issi_in, status_only, ENABLED),
	COMMAND(PRM_CMD_OP_QUERY_PAGES, shca_fw_query_pages, nop_in, query_pages_out,
		ENABLED | RUNNING),
	COMMAND(PRM_CMD_OP_MANAGE_PAGES, shca_fw_manage_pages, manage_pages_in, manage_pages_out,
		ENABLED | RUNNING),
	COMMAND(PRM_CMD_OP_ACCESS_REG, shca_fw_access_reg, access_register_in, access_register_out,
		ENABLED | RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_VPORT_STATE, shca_fw_query_vport_state, nop_in,
		query_vport_state_out, RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_NIC_VPORT_CONTEXT, shca_fw_query_nic_vport_context, nop_in,
		query_nic_vport_context_out, RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_NIC_VPORT_CONTEXT, shca_fw_modify_nic_vport_context,
		modify_nic_vport_context_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_SET_ROCE_ADDRESS, shca_fw_set_roce_address, set_roce_address_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_Q_COUNTER, shca_fw_alloc_q_counter, nop_in, alloc_q_counter_out,
		RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_Q_COUNTER, shca_fw_dealloc_q_counter, dealloc_q_counter_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_Q_COUNTER, shca_fw_query_q_counter, query_q_counter_in,
		query_q_counter_out, RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_VPORT_COUNTER, shca_fw_query_vport_counter, query_vport_counter_in,
		query_vport_counter_out, RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_PD, shca_fw_alloc_pd, nop_in, alloc_pd_out, RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_PD, shca_fw_dealloc_pd, dealloc_pd_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_UAR, shca_fw_alloc_uar, nop_in, alloc_uar_out, RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_UAR, shca_fw_dealloc_uar, dealloc_uar_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_UMEM, shca_fw_create_umem, create_umem_in, create_umem_out,
		RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_UMEM, shca_fw_destroy_umem, destroy_umem_in, status_only,
		RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_MKEY, shca_fw_create_mkey, create_mkey_in, create_mkey_out,
		RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_MKEY, shca_fw_destroy_mkey, destroy_mkey_in, status_only,
		RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_MEMIC, shca_fw_alloc_memic, alloc_memic_in, alloc_memic_out,
		RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_MEMIC, shca_fw_dealloc_memic, dealloc_memic_in, status_only,
		RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_GENERAL_OBJECT, shca_fw_create_general_object, create_sw_icm_in,
		general_obj_out_cmd_hdr, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_GENERAL_OBJECT, shca_fw_destroy_general_object,
		general_obj_in_cmd_hdr, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_EQ, shca_fw_create_eq, create_eq_in, create_eq_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_EQ, shca_fw_destroy_eq, destroy_eq_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_CQ, shca_fw_create_cq, create_cq_in, create_cq_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_CQ, shca_fw_destroy_cq, destroy_cq_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_RMP, shca_fw_create_rmp, create_rmp_in, create_rmp_out, RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_RMP, shca_fw_modify_rmp, modify_rmp_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_RMP, shca_fw_destroy_rmp, destroy_rmp_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_QP, shca_fw_create_qp, create_qp_in, create_qp_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_QP, shca_fw_destroy_qp, destroy_qp_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_QUERY_QP, shca_fw_query_qp, query_qp_in, rst2init_qp_in, RUNNING),
	COMMAND(PRM_CMD_OP_RST2INIT_QP, shca_fw_rst2init_qp, rst2init_qp_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_INIT2RTR_QP, shca_fw_init2rtr_qp, rst2init_qp_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_RTR2RTS_QP, shca_fw_rtr2rts_qp, rst2init_qp_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_2ERR_QP, shca_fw_2err_qp, qp_2err_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_2RST_QP, shca_fw_2rst_qp, qp_2err_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_ALLOC_TRANSPORT_DOMAIN, shca_fw_alloc_transport_domain, nop_in,
		alloc_transport_domain_out, RUNNING),
	COMMAND(PRM_CMD_OP_DEALLOC_TRANSPORT_DOMAIN, shca_fw_dealloc_transport_domain,
		dealloc_transport_domain_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_TIS, shca_fw_create_tis, create_tis_in, create_tis_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_TIS, shca_fw_destroy_tis, destroy_tis_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_TIR, shca_fw_create_tir, create_tir_in, create_tir_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_TIR, shca_fw_destroy_tir, destroy_tir_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_SQ, shca_fw_create_sq, create_sq_in, create_sq_out, RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_SQ, shca_fw_modify_sq, modify_sq_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_SQ, shca_fw_destroy_sq, destroy_sq_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_RQ, shca_fw_create_rq, create_rq_in, create_rq_out, RUNNING),
	COMMAND(PRM_CMD_OP_MODIFY_RQ, shca_fw_modify_rq, modify_rq_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_RQ, shca_fw_destroy_rq, destroy_rq_in, status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_FLOW_TABLE, shca_fw_create_flow_table, create_flow_table_in,
		create_flow_table_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_FLOW_TABLE, shca_fw_destroy_flow_table, destroy_flow_table_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_SET_FLOW_TABLE_ROOT, shca_fw_set_flow_table_root, set_flow_table_root_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_CREATE_FLOW_GROUP, shca_fw_create_flow_group, create_flow_group_in,
		create_flow_group_out, RUNNING),
	COMMAND(PRM_CMD_OP_DESTROY_FLOW_GROUP, shca_fw_destroy_flow_group, destroy_flow_group_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_SET_FLOW_TABLE_ENTRY, shca_fw_set_flow_table_entry, set_fte_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_DELETE_FLOW_TABLE_ENTRY, shca_fw_delete_flow_table_entry, delete_fte_in,
		status_only, RUNNING),
	COMMAND(PRM_CMD_OP_ATTACH_TO_MCG, shca_fw_attach_to_mcg, attach_to_mcg_in, status_only,
		RUNNING),
	COMMAND(PRM_CMD_OP_DETACH_FROM_MCG, shca_fw_detach_from_mcg, attach_to_mcg_in, status_only,
		RUNNING),
};

void *
shca_cmd_make(struct shca_cmd *cmd, enum shca_kind kind)
{
	cmd->made = shca_object_new(cmd->hca, kind);
	cmd->made_kind = kind;
	if (cmd->made == NULL)
		shca_refuse(cmd, PRM_CMD_STAT_LIM_ERR, "no room for another object of this kind");
	return cmd->made;
}

void *
shca_cmd_find(struct shca_cmd *cmd, enum shca_kind kind, uint32_t id)
{
	static const char *const missing[SHCA_KINDS] = {
		[SHCA_FLOW_GROUP] = "no such flow group",
		[SHCA_FLOW_TABLE] = "no such flow table",
		[SHCA_TIR] = "no such TIR",
		[SHCA_TIS] = "no such TIS",
		[SHCA_TRANSPORT_DOMAIN] = "no such transport domain",
		[SHCA_QP] = "no such QP",
		[SHCA_SRQ] = "no such RMP",
		[SHCA_CQ] = "no such CQ",
		[SHCA_EQ] = "no such EQ",
		[SHCA_MKEY] = "no such mkey",
		[SHCA_UMEM] = "no such umem",
		[SHCA_MEMIC] = "no such MEMIC",
		[SHCA_ICM] = "no such ICM object",
		[SHCA_COUNTER_SET] = "no such counter set",
		[SHCA_UAR] = "no such UAR",
		[SHCA_PD] = "no such PD",
	};
	void *obj = shca_find(cmd->hca, kind, id);

	if (obj == NULL)
		shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_ERR, missing[kind]);
	return obj;
}

void *
shca_cmd_hold(struct shca_cmd *cmd, enum shca_kind kind, uint32_t id)
{
	struct shca_object *obj = shca_cmd_find(cmd, kind, id);

	if (obj != NULL)
		obj->users++;
	return obj;
}

bool
shca_cmd_destroy(struct shca_cmd *cmd, enum shca_kind kind, uint32_t id)
{
	struct shca_object *obj = shca_cmd_find(cmd, kind, id);

	if (obj == NULL)
		return false;
	if (obj->users > 0)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_STATE_ERR, "the object is in use");
	shca_object_free(cmd->hca, kind, obj);
	return true;
}

static bool
dispatch(struct shca_cmd *cmd)
{
	const struct command *command = commands;
	uint32_t opcode;

	if (cmd->in_size < PRM_SIZE(nop_in))
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_INP_LEN_ERR, "the command is too short");
	opcode = PRM_GET(nop_in, cmd->in, opcode);
	while (command->opcode != opcode) {
		if (++command == commands + RTE_DIM(commands)) {
			SHCA_LOG(NOTICE, "unknown command 0x%x", opcode);
			return shca_refuse(cmd, PRM_CMD_STAT_BAD_OP_ERR, "unknown command");
		}
	}
	if (cmd->in_size < command->in_size)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_INP_LEN_ERR, "the command is too short");
	if (cmd->out_size < command->out_size)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_OUTP_LEN_ERR,
				   "the answer has too little room");
	if ((command->phases >> cmd->hca->phase & 1) == 0)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_SYS_STATE_ERR,
				   "the command is out of turn in the HCA's bring-up");
	return command->handler(cmd);
}

/* A card's syndromes are opaque numbers too, one for each check. */
static uint32_t
syndrome_of(const char *why)
{
	char padded[128] = {0};

	strncpy(padded, why, sizeof(padded) - 1);
	return prm_low24(rte_jhash(padded, sizeof(padded) - 12, 0));
}

void
softhca_command(struct softhca *hca, const uint8_t *in, size_t in_size, uint8_t *out,
		size_t out_size)
{
	struct shca_cmd cmd = {
		.hca = hca, .in = in, .in_size = in_size, .out = out, .out_size = out_size};

	memset(out, 0, out_size);
	shca_lock_all(hca);
	if (!dispatch(&cmd)) {
		if (cmd.made != NULL)
			shca_object_free(hca, cmd.made_kind, cmd.made);
		hca->last_refusal = cmd.why;
		memset(out, 0, out_size);
		PRM_SET(nop_out, out, status, cmd.status);
		PRM_SET(nop_out, out, syndrome, syndrome_of(cmd.why));
		SHCA_LOG(DEBUG, "command refused with status 0x%x, syndrome 0x%x: %s", cmd.status,
			 syndrome_of(cmd.why), cmd.why);
	}
	shca_unlock_all(hca);
}

const char *
softhca_syndrome_str(struct softhca *hca, uint32_t syndrome)
{
	const char *why;

	pthread_mutex_lock(&hca->command_lock);
	why = hca->last_refusal;
	pthread_mutex_unlock(&hca->command_lock);
	return why != NULL && syndrome_of(why) == syndrome ? why : NULL;
}
