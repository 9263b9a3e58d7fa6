/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What a driver may ask of an InfiniBand port: its state, LID, GID and P_Key. */

#include <string.h>

#include "fw.h"

#define MANAGER_LID 1
#define GID_TABLE_SIZE 8 /* the least that the capability can say, as are 128 P_Keys */
#define PKEY_TABLE_SIZE 128
#define SUBNET_TIMEOUT_CODE 18
#define SERVICES (1u << 1 | 1u << 16) /* IsSM and IsCMSupported, in PortInfo's capability mask */

/* PortInfo's values (InfiniBand Architecture Specification, volume 1, section 14.2.5.6). */
enum { STATE_DOWN = 1, STATE_INITIALIZE = 2, STATE_ACTIVE = 4 };
enum { PHYSICAL_DISABLED = 3, PHYSICAL_LINK_UP = 5 };

static bool
is_infiniband(struct shca_cmd *cmd)
{
	return shca_require(cmd, cmd->hca->infiniband, "the port is not InfiniBand");
}

bool
shca_fw_query_hca_vport_context(struct shca_cmd *cmd)
{
	uint8_t *context = PRM_AT(query_hca_vport_context_out, cmd->out, hca_vport_context);
	const struct softhca *hca = cmd->hca;
	bool active = shca_port_is_up(hca);

	PRM_SET(hca_vport_context, context, vport_state,
		active	       ? STATE_ACTIVE
		: hca->port.up ? STATE_INITIALIZE
			       : STATE_DOWN);
	PRM_SET(hca_vport_context, context, port_physical_state,
		hca->port.up ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED);
	PRM_SET(hca_vport_context, context, lid, active ? shca_lid_of_mac(hca->link->mac) : 0);
	PRM_SET(hca_vport_context, context, sm_lid, active ? MANAGER_LID : 0);
	PRM_SET(hca_vport_context, context, subnet_timeout, SUBNET_TIMEOUT_CODE);
	PRM_SET(hca_vport_context, context, cap_mask1, hca->port.services);
	PRM_SET(hca_vport_context, context, cap_mask1_field_select, SERVICES);
	PRM_SET(hca_vport_context, context, port_guid, shca_port_guid(hca));
	PRM_SET(hca_vport_context, context, node_guid, shca_port_guid(hca));
	PRM_SET(hca_vport_context, context, system_image_guid, shca_port_guid(hca));
	return is_infiniband(cmd);
}

bool
shca_fw_modify_hca_vport_context(struct shca_cmd *cmd)
{
	const uint8_t *context = PRM_AT(modify_hca_vport_context_in, cmd->in, hca_vport_context);
	uint32_t changes = PRM_GET(hca_vport_context, context, cap_mask1_field_select);
	uint32_t *services = &cmd->hca->port.services;

	if (!is_infiniband(cmd) ||
	    !shca_require(cmd,
			  PRM_GET(hca_vport_context, context, field_select) == 0 &&
				  (changes & ~SERVICES) == 0,
			  "only the port's services can be changed"))
		return false;
	*services =
		(*services & ~changes) | (PRM_GET(hca_vport_context, context, cap_mask1) & changes);
	return true;
}

/** @return Where an entry goes, behind the fixed part of the answer; or NULL after a refusal. */
static uint8_t *
table_entry(struct shca_cmd *cmd, uint32_t index, uint32_t entries, size_t at, size_t size)
{
	if (!shca_require(cmd, index < entries, "the index is past the table"))
		return NULL;
	return shca_cmd_answers(cmd, at + size) ? cmd->out + at : NULL;
}

bool
shca_fw_query_hca_vport_gid(struct shca_cmd *cmd)
{
	uint32_t index = PRM_GET(query_hca_vport_gid_in, cmd->in, gid_index);
	uint8_t *gid = table_entry(cmd, index, GID_TABLE_SIZE, PRM_SIZE(query_hca_vport_gid_out),
				   ROCE_GID_SIZE);

	if (gid == NULL || !is_infiniband(cmd))
		return false;
	PRM_SET(query_hca_vport_gid_out, cmd->out, gids_num, 1);
	memcpy(gid, cmd->hca->port.gids[index].address, ROCE_GID_SIZE);
	return true;
}

/* An Ethernet port has this table too. */
bool
shca_fw_query_hca_vport_pkey(struct shca_cmd *cmd)
{
	uint32_t index = PRM_GET(query_hca_vport_pkey_in, cmd->in, pkey_index);
	uint8_t *entry = table_entry(cmd, index, PKEY_TABLE_SIZE,
				     PRM_SIZE(query_hca_vport_pkey_out), PRM_SIZE(pkey));

	if (entry != NULL)
		PRM_SET(pkey, entry, pkey, index == 0 ? ROCE_DEFAULT_PKEY : 0);
	return entry != NULL;
}
