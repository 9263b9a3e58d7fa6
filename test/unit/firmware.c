/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The firmware refuses what it should. Each case spoils one field of a command that works. */

#include <string.h>

#include <rte_eal.h>

#include "commands.h"
#include "softhca/transport/qp.h"

static void
commands_out_of_turn(void **state __rte_unused)
{
	struct command set_caps = command(PRM_CMD_OP_SET_HCA_CAP, PRM_SIZE(set_hca_cap_in));
	struct command query = on(PRM_CMD_OP_QUERY_ISSI, 0);

	PRM_SET(nop_in, set_caps.bytes, op_mod, PRM_CAP_ATOMIC << 1);
	refused(on(PRM_CMD_OP_INIT_HCA, 0), PRM_CMD_STAT_BAD_SYS_STATE_ERR, "in this phase");
	run(on(PRM_CMD_OP_ENABLE_HCA, 0));
	refused(on(PRM_CMD_OP_ALLOC_PD, 0), PRM_CMD_STAT_BAD_SYS_STATE_ERR, "in this phase");
	run(set_caps);
	refused(on(PRM_CMD_OP_INIT_HCA, 0), PRM_CMD_STAT_BAD_SYS_STATE_ERR, "version is not set");
	refused(on(PRM_CMD_OP_SET_ISSI, 2), PARAM, "unsupported version");
	run(on(PRM_CMD_OP_SET_ISSI, 1));
	run(on(PRM_CMD_OP_INIT_HCA, 0));
	refused(set_caps, PRM_CMD_STAT_BAD_SYS_STATE_ERR, "in this phase");
	refused(on(0x7777, 0), PRM_CMD_STAT_BAD_OP_ERR, "unknown command");
	softhca_command(hca, query.bytes, query.size, out, PRM_SIZE(nop_out));
	assert_int_equal(PRM_GET(nop_out, out, status), PRM_CMD_STAT_BAD_OUTP_LEN_ERR);
	run(on(PRM_CMD_OP_ALLOC_PD, 0));
	run(on(PRM_CMD_OP_TEARDOWN_HCA, 0));
	assert_int_equal(hca->tables[SHCA_PD].count, 0);
	run(on(PRM_CMD_OP_DISABLE_HCA, 0));
}

static void *
allocate_a_pd(void *done)
{
	struct command in = on(PRM_CMD_OP_ALLOC_PD, 0);
	uint8_t answer[PRM_SIZE(alloc_pd_out)];

	softhca_command(hca, in.bytes, in.size, answer, sizeof(answer));
	*(bool *)done = PRM_GET(nop_out, answer, status) == PRM_CMD_STAT_OK;
	return NULL;
}

static uint64_t
counter(enum shca_stat stat)
{
	uint64_t value;

	assert_non_null(softhca_counter(hca, stat - SHCA_RX_MALFORMED, &value));
	return value;
}

static void
a_held_command_waits_alone(void **state __rte_unused)
{
	const uint64_t before = counter(SHCA_COMMANDS);
	const uint32_t pds = hca->tables[SHCA_PD].count;
	char why[SOFTHCA_WHY_SIZE];
	pthread_t threads[2];
	bool done[2] = {0};

	assert_int_equal(softhca_configure(hca, "hold=0", why), -EINVAL);
	assert_int_equal(softhca_configure(hca, "hold=0x800", why), 0);
	for (int i = 0; i < 2; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, allocate_a_pd, &done[i]), 0);
	UNTIL(counter(SHCA_COMMANDS_HELD) == 2)
		sched_yield();
	run(on(PRM_CMD_OP_NOP, 0));
	assert_int_equal(softhca_configure(hca, "hold=all", why), 0);
	run(command(PRM_CMD_OP_QUERY_VPORT_COUNTER, PRM_SIZE(query_vport_counter_in)));
	assert_int_equal(counter(SHCA_COMMANDS), before + 3);
	assert_int_equal(counter(SHCA_COMMANDS_HELD), 2);
	assert_int_equal(hca->tables[SHCA_PD].count, pds);
	assert_int_equal(softhca_configure(hca, "hold=off", why), 0);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(pthread_join(threads[i], NULL), 0);
		assert_true(done[i]);
	}
	assert_int_equal(counter(SHCA_COMMANDS_HELD), 0);
}

static void
capabilities_are_cut_to_the_room_for_them(void **state __rte_unused)
{
	struct command query = on(PRM_CMD_OP_QUERY_HCA_CAP, 0);
	struct {
		uint8_t answer[PRM_OFFSET(query_hca_cap_out, capability) + 20];
		uint8_t beyond[PRM_SIZE(query_hca_cap_out)];
	} room;

	memset(&room, 0xa5, sizeof(room));
	run(query);
	softhca_command(hca, query.bytes, query.size, room.answer, sizeof(room.answer));
	assert_memory_equal(room.answer, out, sizeof(room.answer));
	for (size_t i = 0; i < sizeof(room.beyond); i++)
		assert_int_equal(room.beyond[i], 0xa5);
}

static void
bad_umems(void **state __rte_unused)
{
	const struct spoil spoils[] = {
		{UMEM, PRM_FIELD(umem, num_of_mtt), 2, PRM_CMD_STAT_BAD_INP_LEN_ERR, "too short"},
		{UMEM, PRM_FIELD(umem, num_of_mtt), 0, PARAM, "first page"},
		{UMEM, PRM_FIELD(umem, page_offset), sizeof(memory), PARAM, "first page"},
		{UMEM, PRM_FIELD(umem, log_page_size), 9, PARAM, "not aligned"},
		{UMEM + PRM_OFFSET(umem, mtt), PRM_FIELD(mtt, rd_en), 0, PARAM, "not readable"},
	};
	struct command read_only = create_umem();

	each_refused(create_umem(), spoils, RTE_DIM(spoils));
	PRM_SET(mtt, PRM_AT(umem, read_only.bytes + UMEM, mtt), wr_en, 0);
	umem = run(read_only);
	refused(create_cq(), PARAM, "not writable");
}

static void
bad_cqs(void **state __rte_unused)
{
	const struct spoil spoils[] = {
		{0, PRM_FIELD(create_cq_in, cq_umem_valid), 0, PARAM,
		 "ring's umem id is given without its valid bit"},
		{CQC, PRM_FIELD(cqc, dbr_umem_valid), 0, PARAM,
		 "record's umem id is given without its valid bit"},
		{0, PRM_FIELD(create_cq_in, cq_umem_id), 999, MISSING, "no such umem"},
		{0, PRM_FIELD(create_cq_in, cq_umem_offset), 512, PARAM, "64th"},
		{0, PRM_FIELD(create_cq_in, cq_umem_offset), sizeof(memory), PARAM,
		 "past its umem"},
		{0, PRM_FIELD(create_cq_in, cq_umem_offset), UINT64_MAX, PARAM, "past its umem"},
		{CQC, PRM_FIELD(cqc, log_cq_size), 11, PARAM, "past its umem"},
		{CQC, PRM_FIELD(cqc, log_cq_size), 23, PARAM, "too large"},
		{CQC, PRM_FIELD(cqc, dbr_addr), sizeof(memory) - 4, PARAM, "past its umem"},
		{CQC, PRM_FIELD(cqc, dbr_addr), 2, PARAM, "misaligned"},
		{CQC, PRM_FIELD(cqc, cqe_sz), 3, PARAM, "size of CQE"},
		{CQC, PRM_FIELD(cqc, cqe_comp_en), 1, PARAM, "compression"},
		{CQC, PRM_FIELD(cqc, uar_page), 999, MISSING, "no such UAR"},
		{CQC, PRM_FIELD(cqc, c_eqn_or_apu_element), 0, MISSING, "no such EQ"},
	};
	struct command good = create_cq();

	PRM_SET(create_cq_in, good.bytes, cq_umem_offset, 1024);
	each_refused(good, spoils, RTE_DIM(spoils));
}

static void
bad_qps(void **state __rte_unused)
{
	const struct spoil spoils[] = {
		{0, PRM_FIELD(create_qp_in, wq_umem_valid), 0, PARAM, "valid bit"},
		{QPC, PRM_FIELD(qpc, dbr_umem_valid), 0, PARAM, "valid bit"},
		{0, PRM_FIELD(create_qp_in, wq_umem_offset), 64, PARAM, "64th"},
		{QPC, PRM_FIELD(qpc, st), 5, PARAM, "service type"},
		{QPC, PRM_FIELD(qpc, pm_state), 0, PARAM, "migrated"},
		{QPC, PRM_FIELD(qpc, rq_type), 2, PARAM, "type of receive queue"},
		{QPC, PRM_FIELD(qpc, rq_type), PRM_SRQ_RQ, MISSING, "no such RMP"},
		{QPC, PRM_FIELD(qpc, log_rq_size), 1, PARAM, "at least 64 bytes"},
		{QPC, PRM_FIELD(qpc, log_rq_stride), 6, PARAM, "size of receive WQE"},
		{QPC, PRM_FIELD(qpc, log_sq_size), 10, PARAM, "past its umem"},
		{QPC, PRM_FIELD(qpc, cs_req), 1, PARAM, "scatter"},
		{QPC, PRM_FIELD(qpc, cs_res), PRM_QPC_CS_RES_UP_TO_64B, PARAM, "128-byte"},
		{QPC, PRM_FIELD(qpc, cs_req), PRM_QPC_CS_REQ_UP_TO_64B, PARAM, "128-byte"},
		{QPC, PRM_FIELD(qpc, pd), 999, MISSING, "no such PD"},
		{QPC, PRM_FIELD(qpc, cqn_rcv), 999, MISSING, "no such CQ"},
	};
	uint32_t qpn = each_refused(create_qp(), spoils, RTE_DIM(spoils));

	/* No refusal has kept a hold on what it had already looked up. */
	run(on(PRM_CMD_OP_DESTROY_QP, qpn));
	run(on(PRM_CMD_OP_DESTROY_CQ, cq));
	run(on(PRM_CMD_OP_DEALLOC_PD, pd));
	run(on(PRM_CMD_OP_DESTROY_UMEM, umem));
}

static void
set_up_roce(void)
{
	const struct spoil spoils[] = {
		{0, PRM_FIELD(set_roce_address_in, roce_address_index), SHCA_GIDS, PARAM,
		 "past the table"},
		{0, PRM_FIELD(set_roce_address_in, vhca_port_num), 0, PARAM, "no such port"},
		{GID, PRM_FIELD(roce_addr_layout, roce_l3_type), PRM_ROCE_L3_TYPE_IPV4, PARAM,
		 "L3 type"},
	};

	run(enable_roce(true));
	each_refused(set_gid(), spoils, RTE_DIM(spoils));
}

static void
bad_transitions(void **state __rte_unused)
{
	const struct spoil to_init[] = {
		{PATH, PRM_FIELD(ads, vhca_port_num), 0, PARAM, "no such port"},
		{PATH, PRM_FIELD(ads, pkey_index), 1, PARAM, "P_Key"},
		{QPC, PRM_FIELD(qpc, atomic_mode), 8, PARAM, "atomic mode"},
		{QPC, PRM_FIELD(qpc, lag_tx_port_affinity), 2, PARAM, "LAG ports"},
		{QPC, PRM_FIELD(qpc, counter_set_id), 9, MISSING, "counter set"},
		{0, PRM_FIELD(rst2init_qp_in, qpn), 999, MISSING, "no such QP"},
	};
	const struct spoil to_rtr[] = {
		{QPC, PRM_FIELD(qpc, mtu), 0, PARAM, "MTU"},
		{QPC, PRM_FIELD(qpc, mtu), 6, PARAM, "MTU"},
		{QPC, PRM_FIELD(qpc, log_msg_max), 31, PARAM, "message's size"},
		{QPC, PRM_FIELD(qpc, log_rra_max), 5, PARAM, "inbound reads"},
		{PATH, PRM_FIELD(ads, rlid), 1, PARAM, "no LID"},
		{PATH, PRM_FIELD(ads, src_addr_index), 1, PARAM, "no GID"},
		{PATH, PRM_FIELD(ads, udp_sport), 0, PARAM, "source port"},
		{PATH, PRM_FIELD(ads, grh), 1, PARAM, "GRH"},
	};
	const struct spoil to_rts[] = {
		{QPC, PRM_FIELD(qpc, log_sra_max), 5, PARAM, "outbound reads"},
		{0, PRM_FIELD(rst2init_qp_in, opt_param_mask), 1u << 12, PARAM,
		 "optional parameter"},
	};
	uint32_t qpn = run(create_qp());

	refused(on(PRM_CMD_OP_2ERR_QP, qpn), PRM_CMD_STAT_BAD_QP_STATE_ERR, "reset state");
	refused(transition(PRM_CMD_OP_INIT2RTR_QP, qpn), PRM_CMD_STAT_BAD_QP_STATE_ERR,
		"not in the state");
	each_refused(transition(PRM_CMD_OP_RST2INIT_QP, qpn), to_init, RTE_DIM(to_init));
	refused(transition(PRM_CMD_OP_RTR2RTS_QP, qpn), PRM_CMD_STAT_BAD_QP_STATE_ERR,
		"not in the state");
	run(enable_roce(false));
	refused(transition(PRM_CMD_OP_INIT2RTR_QP, qpn), PRM_CMD_STAT_BAD_SYS_STATE_ERR,
		"RoCE is not enabled");
	set_up_roce();
	each_refused(transition(PRM_CMD_OP_INIT2RTR_QP, qpn), to_rtr, RTE_DIM(to_rtr));
	each_refused(transition(PRM_CMD_OP_RTR2RTS_QP, qpn), to_rts, RTE_DIM(to_rts));
	run(on(PRM_CMD_OP_2ERR_QP, qpn));
	refused(transition(PRM_CMD_OP_RST2INIT_QP, qpn), PRM_CMD_STAT_BAD_QP_STATE_ERR,
		"not in the state");
	run(on(PRM_CMD_OP_2RST_QP, qpn));
	run(transition(PRM_CMD_OP_RST2INIT_QP, qpn));
}

static uint32_t
responder_rights(uint32_t qpn)
{
	return shca_find_qp(hca, qpn)->resp.rights;
}

static void
an_optional_field_needs_its_mask_bit(void **state __rte_unused)
{
	run(set_gid());
	for (int masked = 0; masked < 2; masked++) {
		uint32_t qpn = run(create_qp());
		struct command to_rtr = transition(PRM_CMD_OP_INIT2RTR_QP, qpn);

		run(with(transition(PRM_CMD_OP_RST2INIT_QP, qpn), QPC, PRM_FIELD(qpc, rae), 1));
		PRM_SET(qpc, to_rtr.bytes + QPC, atomic_mode, PRM_QPC_ATOMIC_MODE_IB_SPEC);
		PRM_SET(qpc, to_rtr.bytes + QPC, rae, 1);
		PRM_SET(qpc, to_rtr.bytes + QPC, rwe, 1);
		PRM_SET(rst2init_qp_in, to_rtr.bytes, opt_param_mask,
			masked ? PRM_QP_OPTPAR_RAE : 0);
		run(to_rtr);
		assert_int_equal(responder_rights(qpn), masked ? SHCA_REMOTE_ATOMIC : 0);
	}
}

static void
a_qp_in_service_changes_its_counter_set(void **state __rte_unused)
{
	uint32_t qpn = run(create_qp()), first = run(on(PRM_CMD_OP_ALLOC_Q_COUNTER, 0));
	uint32_t second = run(on(PRM_CMD_OP_ALLOC_Q_COUNTER, 0));
	prm_field_t set = PRM_FIELD(qpc, counter_set_id);
	struct command change = with(transition(PRM_CMD_OP_RTS2RTS_QP, qpn), QPC, set, second);

	run(set_gid());
	run(with(transition(PRM_CMD_OP_RST2INIT_QP, qpn), QPC, set, first));
	run(transition(PRM_CMD_OP_INIT2RTR_QP, qpn));
	run(transition(PRM_CMD_OP_RTR2RTS_QP, qpn));
	run(change);
	assert_int_equal(shca_find_qp(hca, qpn)->counter_set->obj.id, first);

	PRM_SET(rst2init_qp_in, change.bytes, opt_param_mask, PRM_QP_OPTPAR_COUNTER_SET_ID);
	refused(with(change, QPC, set, second + 1), MISSING, "no such");
	run(change);
	assert_int_equal(shca_find_qp(hca, qpn)->counter_set->obj.id, second);
	run(on(PRM_CMD_OP_DEALLOC_Q_COUNTER, first));
}

static void
bad_rmps(void **state __rte_unused)
{
	const struct spoil spoils[] = {
		{WQ, PRM_FIELD(wq, wq_umem_valid), 0, PARAM, "valid bit"},
		{WQ, PRM_FIELD(wq, dbr_umem_valid), 0, PARAM, "valid bit"},
		{RMPC, PRM_FIELD(rmpc, state), 0, PARAM, "ready state"},
		{WQ, PRM_FIELD(wq, wq_type), 2, PARAM, "linked list or cyclic"},
		{RMPC, PRM_FIELD(rmpc, basic_cyclic_rcv_wqe), 1, PARAM, "link segment"},
		{WQ, PRM_FIELD(wq, log_wq_sz), 16, PARAM, "too large"},
		{WQ, PRM_FIELD(wq, log_wq_stride), 4, PARAM, "size of receive WQE"},
		{WQ, PRM_FIELD(wq, pd), 0, MISSING, "no such PD"},
	};

	each_refused(create_rmp(), spoils, RTE_DIM(spoils));
}

static void
bad_keys(void **state __rte_unused)
{
	const struct spoil spoils[] = {
		{0, PRM_FIELD(create_mkey_in, mkey_umem_valid), 0, PARAM, "valid bit"},
		{0, PRM_FIELD(create_mkey_in, mkey_umem_offset), 8, PARAM, "within a page"},
		{MKC, PRM_FIELD(mkc, len), sizeof(memory) + 1, PARAM, "past its umem"},
		{MKC, PRM_FIELD(mkc, len), 0, PARAM, "empty or wraps"},
		{MKC, PRM_FIELD(mkc, start_addr), UINT64_MAX, PARAM, "empty or wraps"},
		{MKC, PRM_FIELD(mkc, access_mode_4_2), 2, PARAM, "access mode"},
		{MKC, PRM_FIELD(mkc, access_mode_1_0), PRM_MKC_ACCESS_MODE_KLMS, PARAM, "no umem"},
		{MKC, PRM_FIELD(mkc, log_page_size), 0, PARAM, "too few translations"},
		{MKC, PRM_FIELD(mkc, translations_octword_size), 0, PARAM, "no translations"},
		{MKC, PRM_FIELD(mkc, qpn), 0, PARAM, "bound"},
		{MKC, PRM_FIELD(mkc, pd), 999, MISSING, "no such PD"},
	};

	each_refused(create_mkey_in_umem(0x70000, 100), spoils, RTE_DIM(spoils));
}

static void
a_key_over_listed_pages_stops_where_the_bus_does(void **state __rte_unused)
{
	static const uint64_t pages[] = {BASE, BASE + 2 * PAGE, BASE + sizeof(memory), 0};
	struct command in = create_mkey(0x7ff0, (uint64_t)2 * PAGE);
	const struct shca_mkey *key;
	uint8_t bytes[32];

	in.size += sizeof(pages);
	for (size_t i = 0; i < RTE_DIM(pages); i++)
		prm_store64(PRM_AT(create_mkey_in, in.bytes, klm_pas_mtt) + i * PRM_SIZE(mtt),
			    pages[i] | 3);
	PRM_SET(create_mkey_in, in.bytes, translations_octword_actual_size, 1);
	refused(in, PARAM, "too few translations");
	PRM_SET(create_mkey_in, in.bytes, translations_octword_actual_size, 2);
	key = shca_find(hca, SHCA_MKEY, run(in));
	random_fill(1, bytes, sizeof(bytes));
	assert_true(shca_dma_write(hca, &key->pages, 0, bytes, sizeof(bytes)));
	assert_memory_equal(memory + sizeof(memory) - 16, bytes, 16);
	assert_memory_equal(memory + (size_t)(PAGES - 3) * PAGE, bytes + 16, 16);
	assert_false(shca_dma_read(hca, &key->pages, PAGE, bytes, sizeof(bytes)));
}

static struct command
on_chip_key(uint32_t mode, uint64_t start, uint64_t length)
{
	struct command in = create_mkey(start, length);

	PRM_SET(mkc, in.bytes + MKC, access_mode_1_0, mode);
	PRM_SET(mkc, in.bytes + MKC, access_mode_4_2, mode >> 2);
	PRM_SET(mkc, in.bytes + MKC, translations_octword_size, 0);
	return in;
}

static void
bad_memic(void **state __rte_unused)
{
	const uint64_t start = hca->profile.memic_at + 2 * PAGE - 128;
	const struct spoil allocations[] = {
		{0, PRM_FIELD(alloc_memic_in, memic_size), 100, PARAM, "multiples of 64"},
		{0, PRM_FIELD(alloc_memic_in, memic_size), 0, PARAM, "multiples of 64"},
		{0, PRM_FIELD(alloc_memic_in, memic_size), PAGE + 64, PARAM, "large enough"},
		{0, PRM_FIELD(alloc_memic_in, range_start_addr), 0, PARAM, "of the window"},
		{0, PRM_FIELD(alloc_memic_in, range_size), SOFTHCA_MEMIC_WINDOW, PARAM,
		 "of the window"},
		{0, PRM_FIELD(alloc_memic_in, log_memic_addr_alignment), 9, PARAM, "alignment"},
		{0, PRM_FIELD(alloc_memic_in, log_memic_addr_alignment), 8, PRM_CMD_STAT_NO_RES_ERR,
		 "next"},
	};
	const struct spoil keys[] = {
		{MKC, PRM_FIELD(mkc, start_addr), 0, PARAM, "inside one allocation"},
		{MKC, PRM_FIELD(mkc, len), 129, PARAM, "inside one allocation"},
		{MKC, PRM_FIELD(mkc, access_mode_1_0), 0, PARAM, "inside one allocation"},
		{MKC, PRM_FIELD(mkc, translations_octword_size), 1, PARAM, "no translations"},
	};
	struct command alloc = command(PRM_CMD_OP_ALLOC_MEMIC, PRM_SIZE(alloc_memic_in));
	struct command dealloc = command(PRM_CMD_OP_DEALLOC_MEMIC, PRM_SIZE(dealloc_memic_in));
	uint32_t key;

	PRM_SET(alloc_memic_in, alloc.bytes, range_start_addr, hca->profile.memic_at + PAGE);
	PRM_SET(alloc_memic_in, alloc.bytes, range_size, PAGE);
	PRM_SET(alloc_memic_in, alloc.bytes, memic_size, 128);
	each_refused(alloc, allocations, RTE_DIM(allocations));
	assert_int_equal(PRM_GET64(alloc_memic_out, out, memic_start_addr), start);
	refused(alloc, PRM_CMD_STAT_NO_RES_ERR, "next");
	PRM_SET(alloc_memic_in, alloc.bytes, range_size, hca->profile.memic_size);
	PRM_SET(alloc_memic_in, alloc.bytes, memic_size, hca->profile.memic_size);
	refused(alloc, PRM_CMD_STAT_LIM_ERR, "run out");

	key = each_refused(on_chip_key(PRM_MKC_ACCESS_MODE_MEMIC, start, 128), keys, RTE_DIM(keys));
	PRM_SET(dealloc_memic_in, dealloc.bytes, memic_start_addr, start);
	refused(dealloc, MISSING, "that address and size");
	PRM_SET(dealloc_memic_in, dealloc.bytes, memic_size, 128);
	refused(dealloc, PRM_CMD_STAT_BAD_RES_STATE_ERR, "in use");
	run(on(PRM_CMD_OP_DESTROY_MKEY, key));
	run(dealloc);
}

static void
bad_icm(void **state __rte_unused)
{
	const size_t icm = PRM_OFFSET(create_sw_icm_in, sw_icm);
	const uint64_t start = UINT64_C(1) << 40;
	const struct spoil spoils[] = {
		{0, PRM_FIELD(general_obj_in_cmd_hdr, obj_type), 9, PARAM,
		 "type of general object"},
		{icm, PRM_FIELD(sw_icm, log_sw_icm_size), 11, PARAM, "whole blocks"},
		{icm, PRM_FIELD(sw_icm, sw_icm_start_addr), start + 64, PARAM, "whole blocks"},
		{icm, PRM_FIELD(sw_icm, log_sw_icm_size), 25, PARAM, "no window"},
		{icm, PRM_FIELD(sw_icm, sw_icm_start_addr), 0, PARAM, "no window"},
	};
	const struct spoil atomics = {MKC, PRM_FIELD(mkc, a), 1, PARAM, "no atomics"};
	struct command in = command(PRM_CMD_OP_CREATE_GENERAL_OBJECT, PRM_SIZE(create_sw_icm_in));

	PRM_SET(general_obj_in_cmd_hdr, in.bytes, obj_type, PRM_OBJ_TYPE_SW_ICM);
	PRM_SET(sw_icm, in.bytes + icm, sw_icm_start_addr, start);
	PRM_SET(sw_icm, in.bytes + icm, log_sw_icm_size, 12);
	each_refused(in, spoils, RTE_DIM(spoils));
	refused(in, PRM_CMD_STAT_RES_BUSY, "in use");
	each_refused(on_chip_key(PRM_MKC_ACCESS_MODE_SW_ICM, start, PAGE), &atomics, 1);
}

static void
objects_in_use_stay(void **state __rte_unused)
{
	uint32_t qpn = run(create_qp());
	const struct command destroy[] = {
		on(PRM_CMD_OP_DESTROY_CQ, cq),	   on(PRM_CMD_OP_DEALLOC_PD, pd),
		on(PRM_CMD_OP_DESTROY_UMEM, umem), on(PRM_CMD_OP_DESTROY_EQ, eq),
		on(PRM_CMD_OP_DEALLOC_UAR, uar),
	};

	for (size_t i = 0; i < RTE_DIM(destroy); i++)
		refused(destroy[i], PRM_CMD_STAT_BAD_RES_STATE_ERR, "in use");
	run(on(PRM_CMD_OP_DESTROY_QP, qpn));
	for (size_t i = 0; i < RTE_DIM(destroy); i++) {
		run(destroy[i]);
		refused(destroy[i], MISSING, "no such");
	}
}

static void
tables_have_their_advertised_limits(void **state __rte_unused)
{
	uint32_t limit;

	run(on(PRM_CMD_OP_QUERY_HCA_CAP, 0));
	limit = PRM_GET(cmd_hca_cap, PRM_AT(query_hca_cap_out, out, capability), max_qp_cnt);
	for (uint32_t i = 0; i < limit; i++)
		run(on(PRM_CMD_OP_ALLOC_Q_COUNTER, 0));
	refused(on(PRM_CMD_OP_ALLOC_Q_COUNTER, 0), PRM_CMD_STAT_LIM_ERR, "no room");
	run(on(PRM_CMD_OP_DEALLOC_Q_COUNTER, 7));
	assert_int_equal(run(on(PRM_CMD_OP_ALLOC_Q_COUNTER, 0)), 7);
}

static void
bad_raw_queues(void **state __rte_unused)
{
	const size_t rqc = PRM_OFFSET(create_rq_in, ctx), rq_ring = rqc + PRM_OFFSET(rqc, wq);
	const struct spoil of_sq[] = {
		{SQC, PRM_FIELD(sqc, state), PRM_SQC_STATE_RDY, PARAM, "reset state"},
		{SQC, PRM_FIELD(sqc, tis_lst_sz), 2, PARAM, "one TIS"},
		{SQC, PRM_FIELD(sqc, tis_num_0), 999, MISSING, "no such TIS"},
		{SQC, PRM_FIELD(sqc, min_wqe_inline_mode), 2, PARAM, "header inline"},
		{SQ_RING, PRM_FIELD(wq, log_wq_stride), 5, PARAM, "one WQEBB"},
	};
	const struct spoil of_rq[] = {
		{rqc, PRM_FIELD(rqc, cqn), 999, MISSING, "no such CQ"},
		{rq_ring, PRM_FIELD(wq, wq_type), 0, PARAM, "cyclic"},
		{rq_ring, PRM_FIELD(wq, log_wq_stride), 3, PARAM, "size of receive WQE"},
	};
	struct command tis = command(PRM_CMD_OP_CREATE_TIS, PRM_SIZE(create_tis_in));
	struct command sq = create_sq();
	struct command rq = command(PRM_CMD_OP_CREATE_RQ, PRM_SIZE(create_rq_in));
	uint32_t domain = run(on(PRM_CMD_OP_ALLOC_TRANSPORT_DOMAIN, 0)), sqn;

	PRM_SET(tisc, PRM_AT(create_tis_in, tis.bytes, ctx), transport_domain, domain);
	PRM_SET(sqc, sq.bytes + SQC, tis_num_0, run(tis));
	PRM_SET(sqc, sq.bytes + SQC, tis_lst_sz, 1);
	PRM_SET(sqc, sq.bytes + SQC, min_wqe_inline_mode, PRM_INLINE_MODE_L2);
	sqn = each_refused(sq, of_sq, RTE_DIM(of_sq));
	PRM_SET(rqc, rq.bytes + rqc, cqn, cq);
	PRM_SET(rqc, rq.bytes + rqc, vsd, 1);
	each_refused(with_ring(rq, rq_ring, 4), of_rq, RTE_DIM(of_rq));
	refused(on(PRM_CMD_OP_DESTROY_RQ, sqn), MISSING, "no such RQ");
	refused(on(PRM_CMD_OP_DESTROY_QP, sqn), MISSING, "no such QP");
}

static void
bad_flow_rules(void **state __rte_unused)
{
	const size_t mask = PRM_OFFSET(create_flow_group_in, match_criteria);
	const size_t context = PRM_OFFSET(set_fte_in, flow_context);
	const size_t value = context + PRM_OFFSET(flow_context, match_value);
	const struct spoil of_group[] = {
		{0, PRM_FIELD(create_flow_group_in, table_id), 999, MISSING, "no such flow table"},
		{0, PRM_FIELD(create_flow_group_in, end_flow_index), 1, PARAM, "past the table"},
		{0, PRM_FIELD(create_flow_group_in, match_criteria_enable), 0, PARAM,
		 "not enabled"},
	};
	const struct spoil of_rule[] = {
		{0, PRM_FIELD(set_fte_in, flow_index), 1, PARAM, "outside its group"},
		{value, PRM_FIELD(fte_match_set_lyr_2_4, ip_protocol), 1, PARAM, "group's mask"},
		{context, PRM_FIELD(flow_context, action), PRM_FLOW_CONTEXT_ACTION_FWD_DEST, PARAM,
		 "at most 8 destinations"},
	};
	struct command group =
		command(PRM_CMD_OP_CREATE_FLOW_GROUP, PRM_SIZE(create_flow_group_in));
	struct command rule = command(PRM_CMD_OP_SET_FLOW_TABLE_ENTRY, PRM_SIZE(set_fte_in));
	uint32_t table = run(command(PRM_CMD_OP_CREATE_FLOW_TABLE, PRM_SIZE(create_flow_table_in)));

	PRM_SET(create_flow_group_in, group.bytes, table_id, table);
	PRM_SET(create_flow_group_in, group.bytes, match_criteria_enable, 1);
	PRM_SET(fte_match_set_lyr_2_4, group.bytes + mask, ethertype, UINT16_MAX);
	PRM_SET(flow_context, rule.bytes + context, group_id,
		each_refused(group, of_group, RTE_DIM(of_group)));
	refused(group, PARAM, "another group's");
	PRM_SET(set_fte_in, rule.bytes, table_id, table);
	PRM_SET(flow_context, rule.bytes + context, action, PRM_FLOW_CONTEXT_ACTION_DROP);
	each_refused(rule, of_rule, RTE_DIM(of_rule));
	refused(rule, PARAM, "in use");
}

static struct command
by(uint32_t uid, struct command in)
{
	PRM_SET(general_obj_in_cmd_hdr, in.bytes, uid, uid);
	return in;
}

static void
a_user_reaches_only_its_own_objects(void **state __rte_unused)
{
	struct command create = command(PRM_CMD_OP_CREATE_UCTX, PRM_SIZE(create_uctx_in));
	uint32_t owner = run(create), other = run(create);
	uint32_t domain = run(by(owner, on(PRM_CMD_OP_ALLOC_PD, 0)));

	refused(by(other, on(PRM_CMD_OP_DEALLOC_PD, domain)), MISSING, "another user's");
	refused(by(other, on(PRM_CMD_OP_DEALLOC_PD, pd)), MISSING, "another user's");
	refused(by(other + 1, on(PRM_CMD_OP_ALLOC_PD, 0)), MISSING, "no such user");
	run(by(owner, on(PRM_CMD_OP_DEALLOC_PD, domain)));
}

static void
what_is_not_implemented_is_refused(void **state __rte_unused)
{
	struct command reg = command(PRM_CMD_OP_ACCESS_REG, PRM_SIZE(access_register_in) + 256);
	struct command resize = on(PRM_CMD_OP_MODIFY_CQ, cq);

	PRM_SET(access_register_in, reg.bytes, register_id, 0x7777);
	refused(reg, PARAM, "no such register");
	PRM_SET(access_register_in, reg.bytes, register_id, PRM_REG_PTYS);
	PRM_SET(paos_reg, PRM_AT(access_register_in, reg.bytes, register_data), local_port, 1);
	refused(reg, PARAM, "cannot be written");
	resize.size = PRM_SIZE(modify_cq_in);
	run(resize);
	PRM_SET(nop_in, resize.bytes, op_mod, 1);
	refused(resize, PARAM, "only a CQ's moderation");
	refused(on(PRM_CMD_OP_QUERY_HCA_VPORT_CONTEXT, 0), PARAM, "not InfiniBand");
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(commands_out_of_turn, power_on, power_off),
		RUNNING(capabilities_are_cut_to_the_room_for_them),
		RUNNING(a_held_command_waits_alone),
		RUNNING(bad_umems),
		RUNNING(bad_cqs),
		RUNNING(bad_qps),
		RUNNING(bad_transitions),
		RUNNING(an_optional_field_needs_its_mask_bit),
		RUNNING(a_qp_in_service_changes_its_counter_set),
		RUNNING(bad_rmps),
		RUNNING(bad_keys),
		RUNNING(bad_memic),
		RUNNING(bad_icm),
		RUNNING(bad_raw_queues),
		RUNNING(bad_flow_rules),
		RUNNING(a_key_over_listed_pages_stops_where_the_bus_does),
		RUNNING(objects_in_use_stay),
		RUNNING(a_user_reaches_only_its_own_objects),
		RUNNING(what_is_not_implemented_is_refused),
		RUNNING(tables_have_their_advertised_limits),
	};

	start_eal(argv[0]);
	return cmocka_run_group_tests_name("firmware", tests, NULL, NULL) | rte_eal_cleanup();
}
