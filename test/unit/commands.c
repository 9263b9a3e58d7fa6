/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file lets tests send firmware commands directly to a software HCA, without the driver. It
 * builds valid commands, and checks that the HCA refuses them when a field is made invalid.
 */

#include <string.h>

#include "commands.h"

uint8_t memory[PAGES * PAGE] __rte_aligned(PAGE), out[MAX_COMMAND];
struct softhca *hca;
uint32_t pd, uar, umem, eq, cq;

/* The bus has the pages in reverse, so nothing longer than a page is in one piece. */
static uint8_t *
translate(void *context __rte_unused, uint64_t iova, bool write __rte_unused, uint64_t *run)
{
	*run = PAGE - iova % PAGE;
	return iova - BASE < sizeof(memory)
		       ? &memory[(PAGES - 1 - (iova - BASE) / PAGE) * PAGE + iova % PAGE]
		       : NULL;
}

struct command
command(uint16_t opcode, size_t size)
{
	struct command made = {.size = size};

	PRM_SET(nop_in, made.bytes, opcode, opcode);
	return made;
}

/* Every command that names one object has it here. */
struct command
on(uint16_t opcode, uint32_t id)
{
	struct command made = command(opcode, PRM_SIZE(nop_in));

	PRM_SET(destroy_qp_in, made.bytes, qpn, id);
	return made;
}

uint32_t
run(struct command in)
{
	softhca_command(hca, in.bytes, in.size, out, sizeof(out));
	if (PRM_GET(nop_out, out, status) != PRM_CMD_STAT_OK)
		fail_msg("refused: %s", softhca_syndrome_str(hca, PRM_GET(nop_out, out, syndrome)));
	return PRM_GET(create_qp_out, out, qpn);
}

void
refused(struct command in, enum prm_status status, const char *why)
{
	struct shca_table before[SHCA_KINDS];

	memcpy(before, hca->tables, sizeof(before));
	softhca_command(hca, in.bytes, in.size, out, sizeof(out));
	if (PRM_GET(nop_out, out, status) == PRM_CMD_STAT_OK)
		fail_msg("accepted, in spite of: %s", why);
	assert_contains(softhca_syndrome_str(hca, PRM_GET(nop_out, out, syndrome)), why);
	assert_int_equal(PRM_GET(nop_out, out, status), status);
	for (int kind = 0; kind < SHCA_KINDS; kind++)
		assert_int_equal(hca->tables[kind].count, before[kind].count);
}

/** @return What the unspoiled command makes, which is run last. */
uint32_t
each_refused(struct command good, const struct spoil *spoils, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct command bad = good;

		prm_set(bad.bytes + spoils[i].at, spoils[i].field, spoils[i].value);
		refused(bad, spoils[i].status, spoils[i].why);
	}
	good.size--;
	refused(good, PRM_CMD_STAT_BAD_INP_LEN_ERR, "too short");
	good.size++;
	return run(good);
}

/* One page of 64 KiB, as libmlx5's VFIO provider would make it. */
struct command
create_umem(void)
{
	struct command in =
		command(PRM_CMD_OP_CREATE_UMEM, PRM_SIZE(create_umem_in) + PRM_SIZE(mtt));

	PRM_SET(umem, in.bytes + UMEM, log_page_size, 4);
	PRM_SET(umem, in.bytes + UMEM, num_of_mtt, 1);
	prm_store64(PRM_AT(umem, in.bytes + UMEM, mtt), BASE | 3);
	return in;
}

struct command
create_cq(void)
{
	struct command in = command(PRM_CMD_OP_CREATE_CQ, PRM_SIZE(create_cq_in));

	PRM_SET(create_cq_in, in.bytes, cq_umem_valid, 1);
	PRM_SET(create_cq_in, in.bytes, cq_umem_id, umem);
	PRM_SET(cqc, in.bytes + CQC, dbr_umem_valid, 1);
	PRM_SET(cqc, in.bytes + CQC, dbr_umem_id, umem);
	PRM_SET(cqc, in.bytes + CQC, log_cq_size, 4);
	PRM_SET(cqc, in.bytes + CQC, uar_page, uar);
	PRM_SET(cqc, in.bytes + CQC, c_eqn_or_apu_element, eq);
	return in;
}

struct command
create_qp(void)
{
	struct command in = command(PRM_CMD_OP_CREATE_QP, PRM_SIZE(create_qp_in));

	PRM_SET(create_qp_in, in.bytes, wq_umem_valid, 1);
	PRM_SET(create_qp_in, in.bytes, wq_umem_id, umem);
	PRM_SET(qpc, in.bytes + QPC, dbr_umem_valid, 1);
	PRM_SET(qpc, in.bytes + QPC, dbr_umem_id, umem);
	PRM_SET(qpc, in.bytes + QPC, pm_state, PRM_QPC_PM_STATE_MIGRATED);
	PRM_SET(qpc, in.bytes + QPC, pd, pd);
	PRM_SET(qpc, in.bytes + QPC, uar_page, uar);
	PRM_SET(qpc, in.bytes + QPC, cqn_snd, cq);
	PRM_SET(qpc, in.bytes + QPC, cqn_rcv, cq);
	PRM_SET(qpc, in.bytes + QPC, log_rq_size, 2);
	return in;
}

struct command
create_mkey(uint64_t start, uint64_t length)
{
	struct command in = command(PRM_CMD_OP_CREATE_MKEY, PRM_SIZE(create_mkey_in));

	PRM_SET(mkc, in.bytes + MKC, access_mode_1_0, PRM_MKC_ACCESS_MODE_MTT);
	PRM_SET(mkc, in.bytes + MKC, qpn, 0xffffff);
	PRM_SET(mkc, in.bytes + MKC, pd, pd);
	PRM_SET(mkc, in.bytes + MKC, lr, 1);
	PRM_SET(mkc, in.bytes + MKC, lw, 1);
	PRM_SET(mkc, in.bytes + MKC, start_addr, start);
	PRM_SET(mkc, in.bytes + MKC, len, length);
	PRM_SET(mkc, in.bytes + MKC, log_page_size, 12);
	PRM_SET(mkc, in.bytes + MKC, translations_octword_size, PAGES);
	PRM_SET(create_mkey_in, in.bytes, translations_octword_actual_size, PAGES);
	return in;
}

struct command
transition(uint16_t opcode, uint32_t qpn)
{
	struct command in = on(opcode, qpn);

	in.size = PRM_SIZE(rst2init_qp_in);
	PRM_SET(ads, in.bytes + PATH, vhca_port_num, 1);
	if (hca->infiniband) {
		PRM_SET(ads, in.bytes + PATH, rlid, 1);
	} else {
		PRM_SET(ads, in.bytes + PATH, udp_sport, ROCE_UDP_SPORT_MIN);
		PRM_AT(ads, in.bytes + PATH, rgid_rip)[0] = 0xfd;
	}
	PRM_SET(qpc, in.bytes + QPC, mtu, 3);
	PRM_SET(qpc, in.bytes + QPC, log_msg_max, 30);
	return in;
}

int
power_on(void **state)
{
	struct softhca_bus bus = {translate, NULL, .stable = true};
	char keys[128], why[SOFTHCA_WHY_SIZE];
	struct softhca_options options;

	snprintf(keys, sizeof(keys), "fabric=unit,%s", *state != NULL ? (char *)*state : "vf=0");
	if (softhca_options_parse(keys, &options, why) < 0)
		fail_msg("%s", why);
	return softhca_create(&options, &bus, NULL, &hca, why);
}

int
bring_up(void **state)
{
	struct command in = command(PRM_CMD_OP_CREATE_EQ, PRM_SIZE(create_eq_in) + PRM_SIZE(mtt));

	assert_int_equal(power_on(state), 0);
	run(on(PRM_CMD_OP_ENABLE_HCA, 0));
	run(on(PRM_CMD_OP_SET_ISSI, 1));
	run(on(PRM_CMD_OP_INIT_HCA, 0));
	if (!hca->infiniband)
		run(enable_roce(true));
	pd = run(on(PRM_CMD_OP_ALLOC_PD, 0));
	uar = run(on(PRM_CMD_OP_ALLOC_UAR, 0));
	umem = run(create_umem());
	PRM_SET(eqc, PRM_AT(create_eq_in, in.bytes, eq_context_entry), uar_page, uar);
	prm_store64(PRM_AT(create_eq_in, in.bytes, pas), BASE);
	eq = run(in);
	cq = run(create_cq());
	return 0;
}

int
power_off(void **state __rte_unused)
{
	softhca_destroy(hca);
	return 0;
}

struct command
with_ring(struct command in, size_t wq, uint32_t log_stride)
{
	PRM_SET(wq, in.bytes + wq, wq_type, PRM_WQ_TYPE_CYCLIC);
	PRM_SET(wq, in.bytes + wq, pd, pd);
	PRM_SET(wq, in.bytes + wq, log_wq_stride, log_stride);
	PRM_SET(wq, in.bytes + wq, wq_umem_valid, 1);
	PRM_SET(wq, in.bytes + wq, wq_umem_id, umem);
	PRM_SET(wq, in.bytes + wq, dbr_umem_valid, 1);
	PRM_SET(wq, in.bytes + wq, dbr_umem_id, umem);
	return in;
}

struct command
enable_roce(bool enable)
{
	struct command in =
		command(PRM_CMD_OP_MODIFY_NIC_VPORT_CONTEXT, PRM_SIZE(modify_nic_vport_context_in));

	PRM_SET(modify_nic_vport_field_select,
		PRM_AT(modify_nic_vport_context_in, in.bytes, field_select), roce_en, 1);
	PRM_SET(nic_vport_context, PRM_AT(modify_nic_vport_context_in, in.bytes, nic_vport_context),
		roce_en, enable);
	return in;
}

struct command
set_gid(void)
{
	struct command in = command(PRM_CMD_OP_SET_ROCE_ADDRESS, PRM_SIZE(set_roce_address_in));

	PRM_SET(set_roce_address_in, in.bytes, vhca_port_num, 1);
	PRM_AT(roce_addr_layout, in.bytes + GID, source_l3_address)[0] = 0xfd;
	memcpy(PRM_AT(roce_addr_layout, in.bytes + GID, source_mac_47_32), hca->link->mac, 6);
	PRM_SET(roce_addr_layout, in.bytes + GID, roce_version, PRM_ROCE_VERSION_2);
	PRM_SET(roce_addr_layout, in.bytes + GID, roce_l3_type, PRM_ROCE_L3_TYPE_IPV6);
	return in;
}

struct command
create_sq(void)
{
	struct command in = command(PRM_CMD_OP_CREATE_SQ, PRM_SIZE(create_sq_in));

	PRM_SET(sqc, in.bytes + SQC, cqn, cq);
	PRM_SET(wq, in.bytes + SQ_RING, uar_page, uar);
	return with_ring(in, SQ_RING, 6);
}

struct command
create_rmp(void)
{
	struct command in =
		with_ring(command(PRM_CMD_OP_CREATE_RMP, PRM_SIZE(create_rmp_in)), WQ, 5);

	PRM_SET(rmpc, in.bytes + RMPC, state, PRM_RMPC_STATE_RDY);
	PRM_SET(wq, in.bytes + WQ, wq_type, PRM_WQ_TYPE_LINKED_LIST);
	return in;
}

struct command
create_mkey_in_umem(uint64_t start, uint64_t length)
{
	struct command in = create_mkey(start, length);

	PRM_SET(create_mkey_in, in.bytes, mkey_umem_valid, 1);
	PRM_SET(create_mkey_in, in.bytes, mkey_umem_id, umem);
	return in;
}

struct command
port_register(uint16_t id, uint16_t operation)
{
	struct command in =
		command(PRM_CMD_OP_ACCESS_REG, PRM_SIZE(access_register_in) + PRM_SIZE(ppcnt_reg));

	PRM_SET(nop_in, in.bytes, op_mod, operation);
	PRM_SET(access_register_in, in.bytes, register_id, id);
	PRM_SET(paos_reg, in.bytes + REGISTER, local_port, 1);
	return in;
}

struct command
with(struct command in, size_t at, prm_field_t field, uint64_t value)
{
	prm_set(in.bytes + at, field, value);
	return in;
}
