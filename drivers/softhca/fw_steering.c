/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Flow tables for receiving, and multicast groups. */

#include "fw.h"
#include "qp.h"
#include "steering.h"

#define LOG_MAX_TABLE_SIZE 10
#define MAX_LEVEL 63
#define OUTER_HEADERS (1u << PRM_CREATE_FLOW_GROUP_IN_MATCH_CRITERIA_ENABLE_OUTER_HEADERS)

void
shca_flow_table_caps(uint8_t *caps)
{
	uint8_t *rx = PRM_AT(flow_table_nic_cap, caps, flow_table_properties_nic_receive);
	uint8_t *tx = PRM_AT(flow_table_nic_cap, caps, flow_table_properties_nic_transmit);
	uint8_t *fields = PRM_AT(flow_table_prop_layout, rx, ft_field_support);

	PRM_SET(flow_table_prop_layout, rx, ft_support, 1);
	PRM_SET(flow_table_prop_layout, rx, modify_root, 1);
	PRM_SET(flow_table_prop_layout, rx, log_max_ft_size, LOG_MAX_TABLE_SIZE);
	PRM_SET(flow_table_prop_layout, rx, max_ft_level, MAX_LEVEL);
	PRM_SET(flow_table_prop_layout, rx, log_max_ft_num, shca_log_max_objects(SHCA_FLOW_TABLE));
	PRM_SET(flow_table_prop_layout, rx, log_max_flow, shca_log_max_objects(SHCA_FLOW));
	PRM_SET(flow_table_fields_supported, fields, outer_dmac, 1);
	PRM_SET(flow_table_fields_supported, fields, outer_smac, 1);
	PRM_SET(flow_table_fields_supported, fields, outer_ether_type, 1);
	PRM_SET(flow_table_fields_supported, fields, outer_first_vid, 1);
	PRM_SET(flow_table_fields_supported, fields, outer_ip_protocol, 1);
	/* Drivers take these as leave to allocate ICM. No table here can be made of it. */
	PRM_SET(flow_table_prop_layout, rx, sw_owner_v2, 1);
	PRM_SET(flow_table_prop_layout, tx, sw_owner_v2, 1);
}

static bool
is_for_receiving(struct shca_cmd *cmd)
{
	return shca_require(cmd,
			    PRM_GET(destroy_flow_table_in, cmd->in, table_type) ==
				    PRM_FLOW_TABLE_TYPE_NIC_RX,
			    "unsupported type of flow table");
}

static struct shca_flow_table *
table_of(struct shca_cmd *cmd)
{
	return is_for_receiving(cmd)
		       ? shca_cmd_find(cmd, SHCA_FLOW_TABLE,
				       PRM_GET(destroy_flow_table_in, cmd->in, table_id))
		       : NULL;
}

bool
shca_fw_create_flow_table(struct shca_cmd *cmd)
{
	const uint8_t *context = PRM_AT(create_flow_table_in, cmd->in, flow_table_context);
	struct shca_flow_table *table;

	if (!is_for_receiving(cmd) ||
	    !shca_require(cmd,
			  PRM_GET(flow_table_context, context, log_size) <= LOG_MAX_TABLE_SIZE &&
				  PRM_GET(flow_table_context, context, level) <= MAX_LEVEL,
			  "the table is too large, or too deep") ||
	    !shca_require(cmd,
			  !PRM_GET(flow_table_context, context, sw_owner) &&
				  PRM_GET(flow_table_context, context, table_miss_action) == 0,
			  "a table is the firmware's, and drops what it misses"))
		return false;
	table = shca_cmd_make(cmd, SHCA_FLOW_TABLE);
	if (table == NULL)
		return false;
	table->size = 1u << PRM_GET(flow_table_context, context, log_size);
	table->level = PRM_GET(flow_table_context, context, level);
	PRM_SET(create_flow_table_out, cmd->out, table_id, table->obj.id);
	return true;
}

bool
shca_fw_destroy_flow_table(struct shca_cmd *cmd)
{
	const struct shca_flow_table *table = table_of(cmd);

	return table != NULL && shca_cmd_destroy(cmd, SHCA_FLOW_TABLE, table->obj.id);
}

bool
shca_fw_set_flow_table_root(struct shca_cmd *cmd)
{
	struct shca_flow_table *table = table_of(cmd);

	if (table != NULL)
		cmd->hca->root_table = table;
	return table != NULL;
}

/** Whether a whole set of match parameters has no bit outside a mask of the outer headers. */
static bool
is_within(const uint8_t *match, const uint8_t mask[SHCA_MATCH_SIZE])
{
	for (size_t i = 0; i < PRM_SIZE(fte_match_param); i++)
		if ((match[i] & ~(i < SHCA_MATCH_SIZE ? mask[i] : 0)) != 0)
			return false;
	return true;
}

static bool
overlaps(const struct softhca *hca, const struct shca_flow_table *table, uint32_t first,
	 uint32_t last)
{
	for (uint32_t id = 0; id < hca->tables[SHCA_FLOW_GROUP].size; id++) {
		const struct shca_flow_group *group = shca_find(hca, SHCA_FLOW_GROUP, id);

		if (group != NULL && group->table == table && first <= group->last &&
		    group->first <= last)
			return true;
	}
	return false;
}

bool
shca_fw_create_flow_group(struct shca_cmd *cmd)
{
	const uint8_t *mask = PRM_AT(create_flow_group_in, cmd->in, match_criteria);
	uint32_t first = PRM_GET(create_flow_group_in, cmd->in, start_flow_index);
	uint32_t last = PRM_GET(create_flow_group_in, cmd->in, end_flow_index);
	uint32_t enabled = PRM_GET(create_flow_group_in, cmd->in, match_criteria_enable);
	struct shca_flow_table *table = table_of(cmd);
	uint8_t supported[SHCA_MATCH_SIZE] = {0};
	struct shca_flow_group *group;

	if (enabled == OUTER_HEADERS)
		shca_match_supported(supported);
	if (table == NULL ||
	    !shca_require(cmd,
			  first <= last && last < table->size &&
				  !overlaps(cmd->hca, table, first, last),
			  "the group's entries are past the table, or another group's") ||
	    !shca_require(cmd, (enabled & ~OUTER_HEADERS) == 0 && is_within(mask, supported),
			  "the mask has a field that is unsupported, or not enabled"))
		return false;
	group = shca_cmd_make(cmd, SHCA_FLOW_GROUP);
	if (group == NULL)
		return false;
	group->table = table;
	table->obj.users++;
	group->first = first;
	group->last = last;
	memcpy(group->mask, mask, SHCA_MATCH_SIZE);
	PRM_SET(create_flow_group_out, cmd->out, group_id, group->obj.id);
	return true;
}

static struct shca_flow_group *
group_of(struct shca_cmd *cmd, uint32_t id)
{
	const struct shca_flow_table *table = table_of(cmd);
	struct shca_flow_group *group =
		table != NULL ? shca_cmd_find(cmd, SHCA_FLOW_GROUP, id) : NULL;

	return group != NULL && shca_require(cmd, group->table == table,
					     "the group is another table's")
		       ? group
		       : NULL;
}

bool
shca_fw_destroy_flow_group(struct shca_cmd *cmd)
{
	const struct shca_flow_group *group =
		group_of(cmd, PRM_GET(destroy_flow_group_in, cmd->in, group_id));

	return group != NULL && shca_cmd_destroy(cmd, SHCA_FLOW_GROUP, group->obj.id);
}

/** @return The last entry whose index is at most this one, or NULL. */
static struct shca_flow *
flow_up_to(const struct shca_flow_table *table, uint32_t index)
{
	struct shca_flow *flow, *found = NULL;

	LIST_FOREACH(flow, &table->flows, link)
		if (flow->index <= index)
			found = flow;
	return found;
}

static bool
set_destination(struct shca_cmd *cmd, const uint8_t *context, uint8_t level, struct shca_flow *flow)
{
	const uint8_t *destination = PRM_AT(flow_context, context, destination);
	uint32_t action = PRM_GET(flow_context, context, action), id;
	uint32_t count = PRM_GET(flow_context, context, destination_list_size);

	if (action == PRM_FLOW_CONTEXT_ACTION_DROP && count == 0)
		return true;
	if (!shca_require(cmd, action == PRM_FLOW_CONTEXT_ACTION_FWD_DEST && count == 1,
			  "an entry drops, or forwards to one destination"))
		return false;
	if (cmd->in_size < PRM_SIZE(set_fte_in) + PRM_SIZE(dest_format_struct))
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_INP_LEN_ERR,
				   "the list of destinations is too short");
	id = PRM_GET(dest_format_struct, destination, destination_id);
	switch (PRM_GET(dest_format_struct, destination, destination_type)) {
	case PRM_IFC_FLOW_DESTINATION_TYPE_TIR:
		flow->tir = shca_cmd_hold(cmd, SHCA_TIR, id);
		return flow->tir != NULL;
	case PRM_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE:
		flow->next_table = shca_cmd_hold(cmd, SHCA_FLOW_TABLE, id);
		return flow->next_table != NULL &&
		       shca_require(cmd, flow->next_table->level > level,
				    "the next table is not of a higher level");
	default:
		return shca_require(cmd, false, "unsupported type of destination");
	}
}

bool
shca_fw_set_flow_table_entry(struct shca_cmd *cmd)
{
	const uint8_t *context = PRM_AT(set_fte_in, cmd->in, flow_context);
	const uint8_t *value = PRM_AT(flow_context, context, match_value);
	struct shca_flow_group *group = group_of(cmd, PRM_GET(flow_context, context, group_id));
	uint32_t index = PRM_GET(set_fte_in, cmd->in, flow_index);
	struct shca_flow *before, *flow;

	if (group == NULL)
		return false;
	before = flow_up_to(group->table, index);
	if (!shca_require(cmd,
			  index >= group->first && index <= group->last &&
				  (before == NULL || before->index != index),
			  "the index is outside its group, or in use") ||
	    !shca_require(cmd, is_within(value, group->mask),
			  "the value has a bit outside its group's mask"))
		return false;
	flow = shca_cmd_make(cmd, SHCA_FLOW);
	if (flow == NULL || !set_destination(cmd, context, group->table->level, flow))
		return false;
	flow->group = group;
	group->obj.users++;
	flow->index = index;
	memcpy(flow->value, value, SHCA_MATCH_SIZE);
	if (before != NULL)
		LIST_INSERT_AFTER(before, flow, link);
	else
		LIST_INSERT_HEAD(&group->table->flows, flow, link);
	return true;
}

bool
shca_fw_delete_flow_table_entry(struct shca_cmd *cmd)
{
	uint32_t index = PRM_GET(delete_fte_in, cmd->in, flow_index);
	const struct shca_flow_table *table = table_of(cmd);
	const struct shca_flow *flow = table != NULL ? flow_up_to(table, index) : NULL;

	if (table == NULL)
		return false;
	if (flow == NULL || flow->index != index)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_ERR, "no such flow entry");
	return shca_cmd_destroy(cmd, SHCA_FLOW, flow->obj.id);
}

static const struct shca_member *
member_of(const struct shca_cmd *cmd)
{
	const struct shca_member *member;

	LIST_FOREACH(member, &cmd->hca->members, link)
		if (member->qp->qpn == PRM_GET(attach_to_mcg_in, cmd->in, qpn) &&
		    memcmp(member->gid, PRM_AT(attach_to_mcg_in, cmd->in, multicast_gid),
			   ROCE_GID_SIZE) == 0)
			break;
	return member;
}

bool
shca_fw_attach_to_mcg(struct shca_cmd *cmd)
{
	struct shca_qp *qp = shca_find_qp(cmd->hca, PRM_GET(attach_to_mcg_in, cmd->in, qpn));
	const uint8_t *gid = PRM_AT(attach_to_mcg_in, cmd->in, multicast_gid);
	struct shca_member *member;

	if (qp == NULL || qp->service != PRM_QPC_ST_UD)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_ERR, "no such UD QP");
	if (!shca_require(cmd, roce_gid_is_multicast(gid), "the GID is not a group's"))
		return false;
	if (member_of(cmd) != NULL)
		return true;
	member = shca_cmd_make(cmd, SHCA_MEMBER);
	if (member == NULL)
		return false;
	member->qp = qp;
	qp->obj.users++;
	memcpy(member->gid, gid, ROCE_GID_SIZE);
	LIST_INSERT_HEAD(&cmd->hca->members, member, link);
	return true;
}

bool
shca_fw_detach_from_mcg(struct shca_cmd *cmd)
{
	const struct shca_member *member = member_of(cmd);

	if (member == NULL)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_ERR, "the QP is not in that group");
	return shca_cmd_destroy(cmd, SHCA_MEMBER, member->obj.id);
}
