/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The port: its context and its addresses. */

#include "fw.h"

#define MIN_PORT_MTU 64

bool
shca_fw_query_nic_vport_context(struct shca_cmd *cmd)
{
	const struct softhca *hca = cmd->hca;
	uint8_t *context = PRM_AT(query_nic_vport_context_out, cmd->out, nic_vport_context);
	uint8_t *address = PRM_AT(nic_vport_context, context, permanent_address);

	PRM_SET(nic_vport_context, context, roce_en, hca->port.roce_enabled);
	PRM_SET(nic_vport_context, context, mtu, hca->port.vport_mtu);
	memcpy(PRM_AT(mac_address_layout, address, mac_addr_47_32), hca->link->mac,
	       sizeof(hca->link->mac));
	return true;
}

static uint32_t
max_mtu(const struct softhca *hca)
{
	return hca->link->mtu != 0 ? hca->link->mtu + ROCE_ETHERNET_OVERHEAD : SHCA_MAX_PORT_MTU;
}

static bool
check_mtu(struct shca_cmd *cmd, uint32_t mtu)
{
	return shca_require(cmd, mtu >= MIN_PORT_MTU && mtu <= max_mtu(cmd->hca),
			    "the port cannot have that MTU");
}

/* The link knows us by one address, so the list can only have that or nothing. */
static bool
check_address_list(struct shca_cmd *cmd, const uint8_t *context)
{
	const uint8_t *list = PRM_AT(nic_vport_context, context, current_uc_mac_address);
	uint32_t count = PRM_GET(nic_vport_context, context, allowed_list_size);

	if ((size_t)(list - cmd->in) + count * PRM_SIZE(mac_address_layout) > cmd->in_size)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_INP_LEN_ERR,
				   "the list of addresses is too short");
	return shca_require(cmd,
			    PRM_GET(nic_vport_context, context, allowed_list_type) ==
					    PRM_NVPRT_LIST_TYPE_UC &&
				    count <= 1 &&
				    (count == 0 ||
				     memcmp(PRM_AT(mac_address_layout, list, mac_addr_47_32),
					    cmd->hca->link->mac, sizeof(cmd->hca->link->mac)) == 0),
			    "the vport can have no address but its own");
}

static bool
take_selected(uint8_t *select, prm_field_t field)
{
	bool selected = prm_get(select, field) != 0;

	prm_set(select, field, 0);
	return selected;
}

bool
shca_fw_modify_nic_vport_context(struct shca_cmd *cmd)
{
	const uint8_t *context = PRM_AT(modify_nic_vport_context_in, cmd->in, nic_vport_context);
	struct shca_port *port = &cmd->hca->port;
	uint8_t select[sizeof(uint32_t)];
	bool roce, mtu, list, promiscuous;

	memcpy(select, PRM_AT(modify_nic_vport_context_in, cmd->in, field_select), sizeof(select));
	roce = take_selected(select, PRM_FIELD(modify_nic_vport_field_select, roce_en));
	mtu = take_selected(select, PRM_FIELD(modify_nic_vport_field_select, mtu));
	list = take_selected(select, PRM_FIELD(modify_nic_vport_field_select, addresses_list));
	promiscuous = take_selected(select, PRM_FIELD(modify_nic_vport_field_select, promisc));
	if (!shca_require(cmd, (select[0] | select[1] | select[2] | select[3]) == 0,
			  "this field of the vport cannot be changed") ||
	    (mtu && !check_mtu(cmd, PRM_GET(nic_vport_context, context, mtu))) ||
	    (promiscuous && !shca_require(cmd,
					  !PRM_GET(nic_vport_context, context, promisc_uc) &&
						  !PRM_GET(nic_vport_context, context, promisc_all),
					  "the vport takes no unicast but its own")) ||
	    (list && !check_address_list(cmd, context)))
		return false;
	if (promiscuous)
		port->all_multicast = PRM_GET(nic_vport_context, context, promisc_mc);
	if (roce)
		port->roce_enabled = PRM_GET(nic_vport_context, context, roce_en);
	if (mtu)
		port->vport_mtu = PRM_GET(nic_vport_context, context, mtu);
	if (list)
		port->mac_listed = PRM_GET(nic_vport_context, context, allowed_list_size) > 0;
	return true;
}

bool
shca_fw_query_vport_state(struct shca_cmd *cmd)
{
	PRM_SET(query_vport_state_out, cmd->out, admin_state, PRM_QUERY_VPORT_STATE_OUT_STATE_UP);
	PRM_SET(query_vport_state_out, cmd->out, state,
		shca_port_is_up(cmd->hca) ? PRM_QUERY_VPORT_STATE_OUT_STATE_UP : 0);
	return true;
}

static void
report_change(struct softhca *hca, bool was_up)
{
	struct prm_eqe eqe = {
		.type = PRM_EVENT_TYPE_PORT_CHANGE,
		.sub_type = was_up ? PRM_PORT_CHANGE_SUBTYPE_DOWN : PRM_PORT_CHANGE_SUBTYPE_ACTIVE,
		.port = 1 << 4,
	};

	if (shca_port_is_up(hca) != was_up)
		shca_notify(hca->lanes, &eqe);
}

void
shca_set_carrier(struct softhca *hca, bool present)
{
	bool was_up;

	if (hca->link->no_carrier != present)
		return;
	shca_lock_all(hca);
	was_up = shca_port_is_up(hca);
	hca->link->no_carrier = !present;
	report_change(hca, was_up);
	shca_unlock_all(hca);
}

static bool
access_paos(struct shca_cmd *cmd, const uint8_t *in, uint8_t *out, bool write)
{
	uint32_t status = PRM_GET(paos_reg, in, admin_status);
	struct shca_port *port = &cmd->hca->port;
	bool was_up = shca_port_is_up(cmd->hca);

	write = write && PRM_GET(paos_reg, in, ase);
	if (!shca_require(cmd, PRM_GET(paos_reg, in, local_port) == 1, "no such port") ||
	    !shca_require(cmd, !write || status == PRM_PORT_UP || status == PRM_PORT_DOWN,
			  "unknown state for the port"))
		return false;
	if (write)
		port->up = status == PRM_PORT_UP;
	report_change(cmd->hca, was_up);
	PRM_SET(paos_reg, out, admin_status, port->up ? PRM_PORT_UP : PRM_PORT_DOWN);
	PRM_SET(paos_reg, out, oper_status,
		shca_port_is_up(cmd->hca) ? PRM_PORT_UP : PRM_PORT_DOWN);
	return true;
}

static bool
access_pmtu(struct shca_cmd *cmd, const uint8_t *in, uint8_t *out, bool write)
{
	if (!shca_require(cmd, PRM_GET(pmtu_reg, in, local_port) == 1, "no such port") ||
	    (write && !check_mtu(cmd, PRM_GET(pmtu_reg, in, admin_mtu))))
		return false;
	if (write)
		cmd->hca->port.mtu = PRM_GET(pmtu_reg, in, admin_mtu);
	PRM_SET(pmtu_reg, out, max_mtu, max_mtu(cmd->hca));
	PRM_SET(pmtu_reg, out, admin_mtu, cmd->hca->port.mtu);
	PRM_SET(pmtu_reg, out, oper_mtu, cmd->hca->port.mtu);
	return true;
}

bool
shca_fw_access_reg(struct shca_cmd *cmd)
{
	const uint8_t *in = PRM_AT(access_register_in, cmd->in, register_data);
	uint8_t *out = PRM_AT(access_register_out, cmd->out, register_data);
	bool write = PRM_GET(nop_in, cmd->in, op_mod) == PRM_ACCESS_REGISTER_IN_OP_MOD_WRITE;

	/* All of our registers have this size. */
	if (cmd->in_size < PRM_SIZE(access_register_in) + PRM_SIZE(paos_reg))
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_INP_LEN_ERR, "the register is too short");
	if (cmd->out_size < PRM_SIZE(access_register_out) + PRM_SIZE(paos_reg))
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_OUTP_LEN_ERR,
				   "the register has too little room");
	switch (PRM_GET(access_register_in, cmd->in, register_id)) {
	case PRM_REG_PAOS:
		return access_paos(cmd, in, out, write);
	case PRM_REG_PMTU:
		return access_pmtu(cmd, in, out, write);
	case PRM_REG_HOST_ENDIANNESS:
		return shca_require(cmd, !write || in[0] == 0, "the host must be little-endian");
	default:
		return shca_require(cmd, false, "no such register");
	}
}

bool
shca_fw_set_roce_address(struct shca_cmd *cmd)
{
	uint32_t index = PRM_GET(set_roce_address_in, cmd->in, roce_address_index);
	const uint8_t *entry = PRM_AT(set_roce_address_in, cmd->in, roce_address);
	const uint8_t *address = PRM_AT(roce_addr_layout, entry, source_l3_address);
	uint32_t l3_type =
		roce_gid_is_ipv4(address) ? PRM_ROCE_L3_TYPE_IPV4 : PRM_ROCE_L3_TYPE_IPV6;
	bool valid = !roce_gid_is_unset(address);

	if (!shca_require(cmd, index < SHCA_GIDS, "the GID index is past the table") ||
	    !shca_require(cmd, PRM_GET(set_roce_address_in, cmd->in, vhca_port_num) == 1,
			  "no such port"))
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
	memcpy(cmd->hca->port.gids[index].address, address, ROCE_GID_SIZE);
	cmd->hca->port.gids[index].valid = valid;
	cmd->hca->port.gids[index].tagged = PRM_GET(roce_addr_layout, entry, vlan_valid);
	cmd->hca->port.gids[index].vlan = PRM_GET(roce_addr_layout, entry, vlan_valid)
						  ? PRM_GET(roce_addr_layout, entry, vlan_id)
						  : 0;
	return true;
}

bool
shca_path_from(const struct softhca *hca, uint32_t index, uint8_t priority, struct shca_path *path)
{
	const struct shca_gid *gid = &hca->port.gids[index % SHCA_GIDS];

	memcpy(path->src_gid, gid->address, ROCE_GID_SIZE);
	memcpy(path->src_mac, hca->link->mac, sizeof(path->src_mac));
	path->tagged = gid->tagged;
	path->tci = gid->tagged ? priority << ROCE_PRIORITY_SHIFT | gid->vlan : 0;
	return index < SHCA_GIDS && gid->valid;
}
