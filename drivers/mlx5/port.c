/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Bringing up the port of an HCA that we own, as the kernel's drivers otherwise would. */

#include <string.h>
#include <unistd.h>

#include <rte_ether.h>

#include "net.h"
#include "owner.h"
#include "roce.h"

#define LINK_WAIT_US 10000
#define LINK_WAITS 1000 /* a cable can take seconds to train */
#define REGISTER_SIZE PRM_SIZE(paos_reg) /* and PMTU's */

/** The register's contents replace @p data. */
static int
access_register(struct mlx_dev *dev, uint16_t id, uint16_t operation, uint8_t data[REGISTER_SIZE])
{
	uint8_t in[PRM_SIZE(access_register_in) + REGISTER_SIZE] = {0};
	uint8_t out[PRM_SIZE(access_register_out) + REGISTER_SIZE];
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_ACCESS_REG);
	PRM_SET(nop_in, in, op_mod, operation);
	PRM_SET(access_register_in, in, register_id, id);
	memcpy(PRM_AT(access_register_in, in, register_data), data, REGISTER_SIZE);
	ret = mlx_command(dev, NULL, MLX_COMMAND(in, out));
	if (ret == 0)
		memcpy(data, PRM_AT(access_register_out, out, register_data), REGISTER_SIZE);
	return ret;
}

static int
set_port_mtu(struct mlx_dev *dev, uint32_t ip_mtu)
{
	uint8_t current[REGISTER_SIZE] = {0}, wanted[REGISTER_SIZE] = {0};
	uint32_t max;
	int ret;

	PRM_SET(pmtu_reg, current, local_port, 1);
	ret = access_register(dev, PRM_REG_PMTU, PRM_ACCESS_REGISTER_IN_OP_MOD_READ, current);
	if (ret < 0)
		return ret;
	max = PRM_GET(pmtu_reg, current, max_mtu) - ROCE_ETHERNET_OVERHEAD;
	if (ip_mtu < MLX_MIN_IP_MTU || ip_mtu > max)
		return rdev_fail(EINVAL, "bad value '%u' for mtu: give %u to %u", ip_mtu,
				 MLX_MIN_IP_MTU, max);
	PRM_SET(pmtu_reg, wanted, local_port, 1);
	PRM_SET(pmtu_reg, wanted, admin_mtu, ip_mtu + ROCE_ETHERNET_OVERHEAD);
	return access_register(dev, PRM_REG_PMTU, PRM_ACCESS_REGISTER_IN_OP_MOD_WRITE, wanted);
}

/* The vport has an MTU of its own, and a list of the addresses that it receives for. */
static int
set_vport(struct mlx_dev *dev, uint32_t ip_mtu)
{
	uint8_t in[PRM_SIZE(modify_nic_vport_context_in) + PRM_SIZE(mac_address_layout)] = {0};
	uint8_t out[PRM_SIZE(nop_out)];
	uint8_t *select = PRM_AT(modify_nic_vport_context_in, in, field_select);
	uint8_t *context = PRM_AT(modify_nic_vport_context_in, in, nic_vport_context);
	uint8_t *list = PRM_AT(nic_vport_context, context, current_uc_mac_address);

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_MODIFY_NIC_VPORT_CONTEXT);
	PRM_SET(modify_nic_vport_field_select, select, mtu, 1);
	PRM_SET(nic_vport_context, context, mtu, ip_mtu + ROCE_ETHERNET_OVERHEAD);
	/* For ARP, neighbour discovery and groups. Flow rules and group lists drop the rest. */
	PRM_SET(modify_nic_vport_field_select, select, promisc, 1);
	PRM_SET(nic_vport_context, context, promisc_mc, 1);
	PRM_SET(modify_nic_vport_field_select, select, addresses_list, 1);
	PRM_SET(nic_vport_context, context, allowed_list_type, PRM_NVPRT_LIST_TYPE_UC);
	PRM_SET(nic_vport_context, context, allowed_list_size, 1);
	memcpy(PRM_AT(mac_address_layout, list, mac_addr_47_32), dev->base.info.mac,
	       RTE_ETHER_ADDR_LEN);
	return mlx_command(dev, NULL, MLX_COMMAND(in, out));
}

/* A function that manages the card's switch must also tell that switch its address. */
static int
enter_l2_table(struct mlx_dev *dev)
{
	uint8_t in[PRM_SIZE(set_l2_table_entry_in)] = {0}, out[PRM_SIZE(nop_out)];
	uint8_t *address = PRM_AT(set_l2_table_entry_in, in, mac_address);

	if (!dev->caps.manages_switch)
		return 0;
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_SET_L2_TABLE_ENTRY);
	memcpy(PRM_AT(mac_address_layout, address, mac_addr_47_32), dev->base.info.mac,
	       RTE_ETHER_ADDR_LEN);
	return mlx_command(dev, NULL, MLX_COMMAND(in, out));
}

static int
set_gid(struct mlx_dev *dev, uint32_t vlan)
{
	uint8_t in[PRM_SIZE(set_roce_address_in)] = {0}, out[PRM_SIZE(nop_out)];
	uint8_t *entry = PRM_AT(set_roce_address_in, in, roce_address), *gid = dev->base.info.gid;
	const uint8_t *mac = dev->base.info.mac;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_SET_ROCE_ADDRESS);
	PRM_SET(set_roce_address_in, in, roce_address_index, dev->gid_index);
	PRM_SET(set_roce_address_in, in, vhca_port_num, dev->caps.numbers_ports);
	memcpy(PRM_AT(roce_addr_layout, entry, source_l3_address), gid, ROCE_GID_SIZE);
	memcpy(PRM_AT(roce_addr_layout, entry, source_mac_47_32), mac, RTE_ETHER_ADDR_LEN);
	PRM_SET(roce_addr_layout, entry, vlan_valid, vlan != NET_NO_VLAN);
	PRM_SET(roce_addr_layout, entry, vlan_id, vlan != NET_NO_VLAN ? vlan : 0);
	PRM_SET(roce_addr_layout, entry, roce_version, PRM_ROCE_VERSION_2);
	PRM_SET(roce_addr_layout, entry, roce_l3_type,
		roce_gid_is_ipv4(gid) ? PRM_ROCE_L3_TYPE_IPV4 : PRM_ROCE_L3_TYPE_IPV6);
	return mlx_command(dev, NULL, MLX_COMMAND(in, out));
}

int
mlx_owner_link_up(struct mlx_dev *dev)
{
	uint8_t in[PRM_SIZE(nop_in)] = {0}, out[PRM_SIZE(query_vport_state_out)];

	if (dev->base.infiniband)
		return mlx_infiniband_refresh(dev);
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_VPORT_STATE);
	return mlx_command(dev, NULL, MLX_COMMAND(in, out))
		       ?: PRM_GET(query_vport_state_out, out, state) ==
				  PRM_QUERY_VPORT_STATE_OUT_STATE_UP;
}

/* A link that stays down is no failure: a cable may be plugged in later, and that is an event. */
static int
raise_link(struct mlx_dev *dev, bool trains)
{
	uint8_t paos[REGISTER_SIZE] = {0};
	struct prm_eqe eqe;
	int ret;

	PRM_SET(paos_reg, paos, local_port, 1);
	PRM_SET(paos_reg, paos, admin_status, PRM_PORT_UP);
	PRM_SET(paos_reg, paos, ase, 1);
	ret = access_register(dev, PRM_REG_PAOS, PRM_ACCESS_REGISTER_IN_OP_MOD_WRITE, paos);
	for (int i = 0; ret == 0 && trains && i < LINK_WAITS; i++) {
		ret = mlx_owner_link_up(dev);
		if (ret != 0)
			break;
		/* The control thread, which would do this, has not started. */
		dev->access->service(dev);
		usleep(LINK_WAIT_US);
	}
	/* The only events so far are of our own doing. */
	while (dev->access->next_event(dev, &eqe))
		continue;
	return ret < 0 ? ret : 0;
}

static int
start_infiniband(struct mlx_dev *dev, const struct net_options *options)
{
	uint8_t pmtu[REGISTER_SIZE] = {0};
	int ret;

	if (!roce_gid_is_unset(options->ip.address) || !roce_gid_is_unset(options->gateway) ||
	    options->vlan != NET_NO_VLAN)
		return rdev_fail(EINVAL, "an InfiniBand port has no ip=, gateway= or vlan=: the "
					 "subnet manager gives it its address");
	PRM_SET(pmtu_reg, pmtu, local_port, 1);
	ret = raise_link(dev, true) ?: mlx_infiniband_read_gid(dev) ?: access_register(dev, PRM_REG_PMTU, PRM_ACCESS_REGISTER_IN_OP_MOD_READ, pmtu);
	dev->base.info.mtu = mlx_payload_mtu(PRM_GET(pmtu_reg, pmtu, oper_mtu) + ROCE_MAX_OVERHEAD);
	return ret;
}

int
mlx_owner_start_port(struct mlx_dev *dev, uint32_t ip_mtu, struct net_options options, bool trains)
{
	struct rdmadev_info *info = &dev->base.info;
	struct rte_ether_addr mac;
	int ret;

	dev->class = (struct mlx_class){options.dscp << 2, options.priority};
	if (dev->base.infiniband)
		return start_infiniband(dev, &options);
	memcpy(&mac, info->mac, sizeof(mac));
	if (rte_is_zero_ether_addr(&mac))
		return rdev_fail(EADDRNOTAVAIL,
				 "the function has no MAC address: for a virtual function, run `ip "
				 "link set PF vf N mac ADDRESS` on its host");
	info->mtu = mlx_payload_mtu(ip_mtu);
	if (roce_gid_is_unset(options.ip.address))
		roce_link_local_gid(info->mac, options.ip.address);
	memcpy(info->gid, options.ip.address, sizeof(info->gid));

	ret = mlx_routes_check(&options) ?: set_port_mtu(dev, ip_mtu) ?: set_vport(dev, ip_mtu);
	ret = ret ?: enter_l2_table(dev) ?: set_gid(dev, options.vlan) ?: raise_link(dev, trains);
	return ret ?: mlx_net_start(dev, &options, ip_mtu);
}
