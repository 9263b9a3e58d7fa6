/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The port: its context and its addresses. */

#include "fw.h"

bool
shca_fw_query_nic_vport_context(struct shca_cmd *cmd)
{
	const struct softhca *hca = cmd->hca;
	uint8_t *context = PRM_AT(query_nic_vport_context_out, cmd->out, nic_vport_context);
	uint8_t *address = PRM_AT(nic_vport_context, context, permanent_address);

	PRM_SET(nic_vport_context, context, roce_en, hca->roce_enabled);
	PRM_SET(nic_vport_context, context, mtu, SHCA_PORT_MTU);
	memcpy(PRM_AT(mac_address_layout, address, mac_addr_47_32), hca->link->mac,
	       sizeof(hca->link->mac));
	return true;
}

bool
shca_fw_modify_nic_vport_context(struct shca_cmd *cmd)
{
	const uint8_t *context = PRM_AT(modify_nic_vport_context_in, cmd->in, nic_vport_context);
	uint8_t select[sizeof(uint32_t)];
	bool roce;

	memcpy(select, PRM_AT(modify_nic_vport_context_in, cmd->in, field_select), sizeof(select));
	roce = PRM_GET(modify_nic_vport_field_select, select, roce_en);
	PRM_SET(modify_nic_vport_field_select, select, roce_en, 0);
	if (!shca_require(cmd, (select[0] | select[1] | select[2] | select[3]) == 0,
			  "this field of the vport cannot be changed"))
		return false;
	if (roce)
		cmd->hca->roce_enabled = PRM_GET(nic_vport_context, context, roce_en);
	return true;
}

bool
shca_fw_set_roce_address(struct shca_cmd *cmd)
{
	static const uint8_t none[ROCE_GID_SIZE];
	uint32_t index = PRM_GET(set_roce_address_in, cmd->in, roce_address_index);
	const uint8_t *entry = PRM_AT(set_roce_address_in, cmd->in, roce_address);
	const uint8_t *address = PRM_AT(roce_addr_layout, entry, source_l3_address);
	uint32_t l3_type =
		roce_gid_is_ipv4(address) ? PRM_ROCE_L3_TYPE_IPV4 : PRM_ROCE_L3_TYPE_IPV6;
	bool valid = memcmp(address, none, sizeof(none)) != 0;

	if (!shca_require(cmd, index < SHCA_GIDS, "the GID index is past the table"))
		return false;
	if (valid &&
	    (!shca_require(cmd,
			   PRM_GET(roce_addr_layout, entry, roce_version) == PRM_ROCE_VERSION_2,
			   "only RoCE version 2 is supported") ||
	     !shca_require(cmd, PRM_GET(roce_addr_layout, entry, roce_l3_type) == l3_type,
			   "the L3 type does not fit the address") ||
	     !shca_require(cmd,
			   memcmp(PRM_AT(roce_addr_layout, entry, source_mac_47_32),
				  cmd->hca->link->mac, sizeof(cmd->hca->link->mac)) == 0,
			   "the source MAC is not the port's")))
		return false;
	memcpy(cmd->hca->gids[index].address, address, ROCE_GID_SIZE);
	cmd->hca->gids[index].valid = valid;
	return true;
}
