/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The fields of firmware commands and contexts that we use: layout, name, offset and width in
 * bits. Names are those of the adapter's programming reference manual (PRM), as Linux spells
 * them. test/layout holds every line against a definition that is not ours.
 */

#ifndef PRM_FIELDS_H
#define PRM_FIELDS_H

#include "prm_access.h"

/* The header of every command, and the shortest command and answer. */
PRM_LAYOUT(nop_in, 0x80);
PRM_BITS(nop_in, opcode, 0x0, 16);
PRM_BITS(nop_in, op_mod, 0x30, 16);
PRM_LAYOUT(nop_out, 0x80);
PRM_BITS(nop_out, status, 0x0, 8);
PRM_BITS(nop_out, syndrome, 0x20, 32);

/* The start of BAR 0, and the command queue with its chains of mailboxes. */
PRM_BITS(initial_seg, fw_rev_minor, 0x0, 16);
PRM_BITS(initial_seg, fw_rev_major, 0x10, 16);
PRM_BITS(initial_seg, cmd_interface_rev, 0x20, 16);
PRM_BITS(initial_seg, cmdq_phy_addr_63_32, 0x80, 32);
PRM_BITS(initial_seg, cmdq_phy_addr_31_12, 0xa0, 20);
PRM_BITS(initial_seg, nic_interface, 0xb6, 2);
PRM_BITS(initial_seg, log_cmdq_size, 0xb8, 4);
PRM_BITS(initial_seg, log_cmdq_stride, 0xbc, 4);
PRM_BITS(initial_seg, command_doorbell_vector, 0xc0, 32);
PRM_PLACE(initial_seg, health_buffer, 0x1000);
PRM_BITS(initial_seg, health_counter, 0x8088, 24);
PRM_BITS(health_buffer, fw_version, 0x180, 32);
PRM_BITS(health_buffer, rfr, 0x1c0, 1);
PRM_BITS(health_buffer, synd, 0x1e8, 8);
PRM_LAYOUT(cmd_queue_entry, 0x200);
PRM_BITS(cmd_queue_entry, type, 0x0, 8);
PRM_BITS(cmd_queue_entry, input_length, 0x20, 32);
PRM_BITS(cmd_queue_entry, input_mailbox_pointer_63_32, 0x40, 32);
PRM_PLACE(cmd_queue_entry, command_input_inline_data, 0x80);
PRM_PLACE(cmd_queue_entry, command_output_inline_data, 0x100);
PRM_BITS(cmd_queue_entry, output_mailbox_pointer_63_32, 0x180, 32);
PRM_BITS(cmd_queue_entry, output_length, 0x1c0, 32);
PRM_BITS(cmd_queue_entry, token, 0x1e0, 8);
PRM_BITS(cmd_queue_entry, status, 0x1f8, 7);
PRM_BITS(cmd_queue_entry, ownership, 0x1ff, 1);
PRM_LAYOUT(cmd_if_box, 0x1200);
PRM_PLACE(cmd_if_box, mailbox_data, 0x0);
PRM_BITS(cmd_if_box, next_pointer_63_32, 0x1180, 32);
PRM_BITS(cmd_if_box, block_number, 0x11c0, 32);
PRM_BITS(cmd_if_box, token, 0x11e8, 8);

/* Bring-up and capabilities. */
PRM_LAYOUT(query_issi_out, 0x380);
PRM_BITS(query_issi_out, current_issi, 0x50, 16);
PRM_BITS(query_issi_out, supported_issi_dw0, 0x360, 32);
PRM_LAYOUT(set_issi_in, 0x80);
PRM_BITS(set_issi_in, current_issi, 0x50, 16);
PRM_LAYOUT(query_pages_out, 0x80);
PRM_BITS(query_pages_out, num_pages, 0x60, 32);
PRM_LAYOUT(manage_pages_in, 0x80);
PRM_BITS(manage_pages_in, input_num_entries, 0x60, 32);
PRM_PLACE(manage_pages_in, pas, 0x80);
PRM_LAYOUT(manage_pages_out, 0x80);
PRM_BITS(manage_pages_out, output_num_entries, 0x40, 32);
PRM_PLACE(manage_pages_out, pas, 0x80);
PRM_LAYOUT(query_hca_cap_out, 0x8080);
PRM_PLACE(query_hca_cap_out, capability, 0x80);
PRM_LAYOUT(set_hca_cap_in, 0x8080);
PRM_PLACE(set_hca_cap_in, capability, 0x80);
PRM_BITS(cmd_hca_cap, log_max_srq_sz, 0x80, 8);
PRM_BITS(cmd_hca_cap, log_max_qp_sz, 0x88, 8);
PRM_BITS(cmd_hca_cap, log_max_qp, 0x9b, 5);
PRM_BITS(cmd_hca_cap, log_max_cq_sz, 0xc8, 8);
PRM_BITS(cmd_hca_cap, log_max_cq, 0xdb, 5);
PRM_BITS(cmd_hca_cap, log_max_eq_sz, 0xe0, 8);
PRM_BITS(cmd_hca_cap, log_max_mkey, 0xea, 6);
PRM_BITS(cmd_hca_cap, log_max_eq, 0xfc, 4);
PRM_BITS(cmd_hca_cap, log_max_ra_req_qp, 0x14a, 6);
PRM_BITS(cmd_hca_cap, log_max_ra_res_qp, 0x15a, 6);
PRM_BITS(cmd_hca_cap, out_of_seq_cnt, 0x180, 1);
PRM_BITS(cmd_hca_cap, vport_counters, 0x181, 1);
PRM_BITS(cmd_hca_cap, retransmission_q_counters, 0x182, 1);
PRM_BITS(cmd_hca_cap, max_qp_cnt, 0x186, 10);
PRM_BITS(cmd_hca_cap, eswitch_manager, 0x1a7, 1);
PRM_BITS(cmd_hca_cap, enhanced_error_q_counters, 0x1b1, 1);
PRM_BITS(cmd_hca_cap, disable_link_up_by_init_hca, 0x1b4, 1);
PRM_BITS(cmd_hca_cap, port_type, 0x1b6, 2);
PRM_BITS(cmd_hca_cap, num_ports, 0x1b8, 8);
PRM_BITS(cmd_hca_cap, log_max_msg, 0x1c3, 5);
PRM_BITS(cmd_hca_cap, cmdif_checksum, 0x210, 2);
PRM_BITS(cmd_hca_cap, sctr_data_cqe, 0x215, 1);
PRM_BITS(cmd_hca_cap, roce, 0x21d, 1);
PRM_BITS(cmd_hca_cap, atomic, 0x21e, 1);
PRM_BITS(cmd_hca_cap, ud, 0x23d, 1);
PRM_BITS(cmd_hca_cap, rc, 0x23f, 1);
PRM_BITS(cmd_hca_cap, umem_uid_0, 0x252, 1);
PRM_BITS(cmd_hca_cap, log_pg_sz, 0x258, 8);
PRM_BITS(cmd_hca_cap, bf, 0x260, 1);
PRM_BITS(cmd_hca_cap, log_bf_reg_size, 0x26b, 5);
PRM_BITS(cmd_hca_cap, max_wqe_sz_sq, 0x290, 16);
PRM_BITS(cmd_hca_cap, max_wqe_sz_rq, 0x2b0, 16);
PRM_BITS(cmd_hca_cap, log_max_pd, 0x32b, 5);
PRM_BITS(cmd_hca_cap, log_max_rmp, 0x383, 5);
PRM_BITS(cmd_hca_cap, log_max_umem, 0x46b, 5);
PRM_BITS(cmd_hca_cap, num_vhca_ports, 0x610, 8);
PRM_BITS(atomic_caps, atomic_req_8B_endianness_mode, 0x40, 2);
PRM_BITS(atomic_caps, supported_atomic_req_8B_endianness_mode_1, 0x46, 1);
PRM_BITS(atomic_caps, atomic_operations, 0x90, 16);
PRM_BITS(atomic_caps, atomic_size_qp, 0xb0, 16);
PRM_BITS(roce_cap, sw_r_roce_src_udp_port, 0x4, 1);
PRM_BITS(roce_cap, qp_ts_format, 0x1e, 2);
PRM_BITS(roce_cap, l3_type, 0x8c, 4);
PRM_BITS(roce_cap, roce_version, 0x98, 8);
PRM_BITS(roce_cap, r_roce_dest_udp_port, 0xb0, 16);
PRM_BITS(roce_cap, r_roce_max_src_udp_port, 0xc0, 16);
PRM_BITS(roce_cap, r_roce_min_src_udp_port, 0xd0, 16);
PRM_BITS(roce_cap, roce_address_table_size, 0xf0, 16);

/* The port and its addresses. */
PRM_LAYOUT(access_register_in, 0x80);
PRM_BITS(access_register_in, register_id, 0x50, 16);
PRM_PLACE(access_register_in, register_data, 0x80);
PRM_LAYOUT(access_register_out, 0x80);
PRM_PLACE(access_register_out, register_data, 0x80);
PRM_LAYOUT(paos_reg, 0x80);
PRM_BITS(paos_reg, local_port, 0x8, 8);
PRM_BITS(paos_reg, admin_status, 0x14, 4);
PRM_BITS(paos_reg, oper_status, 0x1c, 4);
PRM_BITS(paos_reg, ase, 0x20, 1);
PRM_LAYOUT(pmtu_reg, 0x80);
PRM_BITS(pmtu_reg, local_port, 0x8, 8);
PRM_BITS(pmtu_reg, max_mtu, 0x20, 16);
PRM_BITS(pmtu_reg, admin_mtu, 0x40, 16);
PRM_BITS(pmtu_reg, oper_mtu, 0x60, 16);
PRM_LAYOUT(query_vport_state_out, 0x80);
PRM_BITS(query_vport_state_out, admin_state, 0x78, 4);
PRM_BITS(query_vport_state_out, state, 0x7c, 4);
PRM_LAYOUT(set_l2_table_entry_in, 0x200);
PRM_PLACE(set_l2_table_entry_in, mac_address, 0x100);
PRM_BITS(nic_vport_context, roce_en, 0x1f, 1);
PRM_BITS(nic_vport_context, mtu, 0x130, 16);
PRM_BITS(nic_vport_context, allowed_list_type, 0x785, 3);
PRM_BITS(nic_vport_context, allowed_list_size, 0x794, 12);
PRM_PLACE(nic_vport_context, permanent_address, 0x7a0);
PRM_PLACE(nic_vport_context, current_uc_mac_address, 0x800);
PRM_LAYOUT(mac_address_layout, 0x40);
PRM_BITS(mac_address_layout, mac_addr_47_32, 0x10, 16);
PRM_LAYOUT(query_nic_vport_context_out, 0x880);
PRM_PLACE(query_nic_vport_context_out, nic_vport_context, 0x80);
PRM_LAYOUT(modify_nic_vport_context_in, 0x1000);
PRM_PLACE(modify_nic_vport_context_in, field_select, 0x60);
PRM_PLACE(modify_nic_vport_context_in, nic_vport_context, 0x800);
PRM_BITS(modify_nic_vport_field_select, mtu, 0x19, 1);
PRM_BITS(modify_nic_vport_field_select, addresses_list, 0x1d, 1);
PRM_BITS(modify_nic_vport_field_select, roce_en, 0x1e, 1);
PRM_LAYOUT(set_roce_address_in, 0x180);
PRM_BITS(set_roce_address_in, roce_address_index, 0x40, 16);
PRM_BITS(set_roce_address_in, vhca_port_num, 0x5c, 4);
PRM_PLACE(set_roce_address_in, roce_address, 0x80);
PRM_PLACE(roce_addr_layout, source_l3_address, 0x0);
PRM_BITS(roce_addr_layout, source_mac_47_32, 0x90, 16);
PRM_BITS(roce_addr_layout, roce_l3_type, 0xd4, 4);
PRM_BITS(roce_addr_layout, roce_version, 0xd8, 8);

/* Counters. */
PRM_LAYOUT(alloc_q_counter_out, 0x80);
PRM_BITS(alloc_q_counter_out, counter_set_id, 0x58, 8);
PRM_LAYOUT(dealloc_q_counter_in, 0x80);
PRM_BITS(dealloc_q_counter_in, counter_set_id, 0x58, 8);
PRM_LAYOUT(query_q_counter_in, 0x100);
PRM_BITS(query_q_counter_in, clear, 0xc0, 1);
PRM_BITS(query_q_counter_in, counter_set_id, 0xf8, 8);
PRM_LAYOUT(query_q_counter_out, 0x800);
PRM_BITS(query_q_counter_out, rx_write_requests, 0x80, 32);
PRM_BITS(query_q_counter_out, rx_read_requests, 0xc0, 32);
PRM_BITS(query_q_counter_out, rx_atomic_requests, 0x100, 32);
PRM_BITS(query_q_counter_out, out_of_buffer, 0x180, 32);
PRM_BITS(query_q_counter_out, out_of_sequence, 0x1c0, 32);
PRM_BITS(query_q_counter_out, duplicate_request, 0x200, 32);
PRM_BITS(query_q_counter_out, rnr_nak_retry_err, 0x240, 32);
PRM_BITS(query_q_counter_out, packet_seq_err, 0x280, 32);
PRM_BITS(query_q_counter_out, implied_nak_seq_err, 0x2c0, 32);
PRM_BITS(query_q_counter_out, local_ack_timeout_err, 0x300, 32);
PRM_BITS(query_q_counter_out, resp_cqe_error, 0x480, 32);
PRM_BITS(query_q_counter_out, req_cqe_error, 0x4a0, 32);
PRM_BITS(query_q_counter_out, roce_adp_retrans, 0x640, 32);
PRM_LAYOUT(query_vport_counter_in, 0x100);
PRM_LAYOUT(query_vport_counter_out, 0x1080);
PRM_PLACE(query_vport_counter_out, received_ib_unicast, 0x180);
PRM_PLACE(query_vport_counter_out, transmitted_ib_unicast, 0x200);
PRM_BITS(traffic_counter, packets, 0x0, 64);
PRM_BITS(traffic_counter, octets, 0x40, 64);

/* Protection domains and doorbell pages. */
PRM_LAYOUT(alloc_pd_out, 0x80);
PRM_BITS(alloc_pd_out, pd, 0x48, 24);
PRM_LAYOUT(dealloc_pd_in, 0x80);
PRM_BITS(dealloc_pd_in, pd, 0x48, 24);
PRM_LAYOUT(alloc_uar_out, 0x80);
PRM_BITS(alloc_uar_out, uar, 0x48, 24);
PRM_LAYOUT(dealloc_uar_in, 0x80);
PRM_BITS(dealloc_uar_in, uar, 0x48, 24);

/* Memory. */
PRM_LAYOUT(create_umem_in, 0x180);
PRM_PLACE(create_umem_in, umem, 0x80);
PRM_BITS(umem, log_page_size, 0x9b, 5);
PRM_BITS(umem, page_offset, 0xa0, 32);
PRM_BITS(umem, num_of_mtt, 0xc0, 64);
PRM_PLACE(umem, mtt, 0x100);
PRM_LAYOUT(mtt, 0x40);
PRM_BITS(mtt, wr_en, 0x3e, 1);
PRM_BITS(mtt, rd_en, 0x3f, 1);
PRM_LAYOUT(create_umem_out, 0x80);
PRM_BITS(create_umem_out, umem_id, 0x48, 24);
PRM_LAYOUT(destroy_umem_in, 0x80);
PRM_BITS(destroy_umem_in, umem_id, 0x48, 24);
PRM_BITS(mkc, free, 0x1, 1);
PRM_BITS(mkc, access_mode_4_2, 0x3, 3);
PRM_BITS(mkc, a, 0x11, 1);
PRM_BITS(mkc, rw, 0x12, 1);
PRM_BITS(mkc, rr, 0x13, 1);
PRM_BITS(mkc, lw, 0x14, 1);
PRM_BITS(mkc, lr, 0x15, 1);
PRM_BITS(mkc, access_mode_1_0, 0x16, 2);
PRM_BITS(mkc, qpn, 0x20, 24);
PRM_BITS(mkc, mkey_7_0, 0x38, 8);
PRM_BITS(mkc, length64, 0x60, 1);
PRM_BITS(mkc, pd, 0x68, 24);
PRM_BITS(mkc, start_addr, 0x80, 64);
PRM_BITS(mkc, len, 0xc0, 64);
PRM_BITS(mkc, translations_octword_size, 0x1a0, 32);
PRM_BITS(mkc, log_page_size, 0x1da, 6);
PRM_LAYOUT(create_mkey_in, 0x880);
PRM_BITS(create_mkey_in, mkey_umem_valid, 0x61, 1);
PRM_PLACE(create_mkey_in, memory_key_mkey_entry, 0x80);
PRM_BITS(create_mkey_in, translations_octword_actual_size, 0x300, 32);
PRM_BITS(create_mkey_in, mkey_umem_id, 0x320, 32);
PRM_BITS(create_mkey_in, mkey_umem_offset, 0x340, 64);
PRM_PLACE(create_mkey_in, klm_pas_mtt, 0x880);
PRM_LAYOUT(create_mkey_out, 0x80);
PRM_BITS(create_mkey_out, mkey_index, 0x48, 24);
PRM_LAYOUT(destroy_mkey_in, 0x80);
PRM_BITS(destroy_mkey_in, mkey_index, 0x48, 24);

/* Event queues. */
PRM_BITS(eqc, page_offset, 0x54, 6);
PRM_BITS(eqc, log_eq_size, 0x63, 5);
PRM_BITS(eqc, uar_page, 0x68, 24);
PRM_BITS(eqc, intr, 0xb4, 12);
PRM_BITS(eqc, log_page_size, 0xc3, 5);
PRM_LAYOUT(create_eq_in, 0x880);
PRM_PLACE(create_eq_in, eq_context_entry, 0x80);
PRM_PLACE(create_eq_in, event_bitmask, 0x2c0);
PRM_PLACE(create_eq_in, pas, 0x880);
PRM_LAYOUT(create_eq_out, 0x80);
PRM_BITS(create_eq_out, eq_number, 0x58, 8);
PRM_LAYOUT(destroy_eq_in, 0x80);
PRM_BITS(destroy_eq_in, eq_number, 0x58, 8);

/* Completion queues. */
PRM_BITS(cqc, dbr_umem_valid, 0x6, 1);
PRM_BITS(cqc, cqe_sz, 0x8, 3);
PRM_BITS(cqc, oi, 0xe, 1);
PRM_BITS(cqc, cqe_comp_en, 0x11, 1);
PRM_BITS(cqc, dbr_umem_id, 0x20, 32);
PRM_BITS(cqc, page_offset, 0x54, 6);
PRM_BITS(cqc, log_cq_size, 0x63, 5);
PRM_BITS(cqc, uar_page, 0x68, 24);
PRM_BITS(cqc, c_eqn_or_apu_element, 0xa0, 32);
PRM_BITS(cqc, log_page_size, 0xc3, 5);
PRM_BITS(cqc, dbr_addr, 0x1c0, 64);
PRM_LAYOUT(create_cq_in, 0x880);
PRM_PLACE(create_cq_in, cq_context, 0x80);
PRM_BITS(create_cq_in, cq_umem_offset, 0x280, 64);
PRM_BITS(create_cq_in, cq_umem_id, 0x2c0, 32);
PRM_BITS(create_cq_in, cq_umem_valid, 0x2e0, 1);
PRM_PLACE(create_cq_in, pas, 0x880);
PRM_LAYOUT(create_cq_out, 0x80);
PRM_BITS(create_cq_out, cqn, 0x48, 24);
PRM_LAYOUT(destroy_cq_in, 0x80);
PRM_BITS(destroy_cq_in, cqn, 0x48, 24);

/* Shared receive queues. */
PRM_BITS(wq, wq_type, 0x0, 4);
PRM_BITS(wq, page_offset, 0x2b, 5);
PRM_BITS(wq, lwm, 0x30, 16);
PRM_BITS(wq, pd, 0x48, 24);
PRM_BITS(wq, dbr_addr, 0x80, 64);
PRM_BITS(wq, log_wq_stride, 0x10c, 4);
PRM_BITS(wq, log_wq_pg_sz, 0x113, 5);
PRM_BITS(wq, log_wq_sz, 0x11b, 5);
PRM_BITS(wq, dbr_umem_valid, 0x120, 1);
PRM_BITS(wq, wq_umem_valid, 0x121, 1);
PRM_BITS(wq, dbr_umem_id, 0x140, 32);
PRM_BITS(wq, wq_umem_id, 0x160, 32);
PRM_BITS(wq, wq_umem_offset, 0x180, 64);
PRM_PLACE(wq, pas, 0x600);
PRM_BITS(rmpc, state, 0x8, 4);
PRM_PLACE(rmpc, wq, 0x180);
PRM_LAYOUT(create_rmp_in, 0x880);
PRM_PLACE(create_rmp_in, ctx, 0x100);
PRM_LAYOUT(create_rmp_out, 0x80);
PRM_BITS(create_rmp_out, rmpn, 0x48, 24);
PRM_LAYOUT(modify_rmp_in, 0x880);
PRM_BITS(modify_rmp_in, rmp_state, 0x40, 4);
PRM_BITS(modify_rmp_in, rmpn, 0x48, 24);
PRM_PLACE(modify_rmp_in, bitmask, 0x80);
PRM_PLACE(modify_rmp_in, ctx, 0x100);
PRM_BITS(rmp_bitmask, lwm, 0x3f, 1);
PRM_LAYOUT(destroy_rmp_in, 0x80);
PRM_BITS(destroy_rmp_in, rmpn, 0x48, 24);

/* Queue pairs. Every transition that carries a context has the layout of RST2INIT. */
PRM_BITS(ads, pkey_index, 0x10, 16);
PRM_BITS(ads, grh, 0x28, 1);
PRM_BITS(ads, ack_timeout, 0x40, 5);
PRM_BITS(ads, src_addr_index, 0x48, 8);
PRM_BITS(ads, hop_limit, 0x58, 8);
PRM_PLACE(ads, rgid_rip, 0x80);
PRM_BITS(ads, udp_sport, 0x110, 16);
PRM_BITS(ads, vhca_port_num, 0x128, 8);
PRM_BITS(ads, rmac_47_32, 0x130, 16);
PRM_BITS(qpc, state, 0x0, 4);
PRM_BITS(qpc, st, 0x8, 8);
PRM_BITS(qpc, pm_state, 0x13, 2);
PRM_BITS(qpc, pd, 0x28, 24);
PRM_BITS(qpc, mtu, 0x40, 3);
PRM_BITS(qpc, log_msg_max, 0x43, 5);
PRM_BITS(qpc, log_rq_size, 0x49, 4);
PRM_BITS(qpc, log_rq_stride, 0x4d, 3);
PRM_BITS(qpc, no_sq, 0x50, 1);
PRM_BITS(qpc, log_sq_size, 0x51, 4);
PRM_BITS(qpc, ts_format, 0x58, 2);
PRM_BITS(qpc, counter_set_id, 0x60, 8);
PRM_BITS(qpc, uar_page, 0x68, 24);
PRM_BITS(qpc, log_page_size, 0xa3, 5);
PRM_BITS(qpc, remote_qpn, 0xa8, 24);
PRM_PLACE(qpc, primary_address_path, 0xc0);
PRM_BITS(qpc, log_ack_req_freq, 0x380, 4);
PRM_BITS(qpc, log_sra_max, 0x388, 3);
PRM_BITS(qpc, retry_count, 0x38d, 3);
PRM_BITS(qpc, rnr_retry, 0x390, 3);
PRM_BITS(qpc, next_send_psn, 0x3c8, 24);
PRM_BITS(qpc, cqn_snd, 0x3e8, 24);
PRM_BITS(qpc, log_rra_max, 0x488, 3);
PRM_BITS(qpc, atomic_mode, 0x48c, 4);
PRM_BITS(qpc, rre, 0x490, 1);
PRM_BITS(qpc, rwe, 0x491, 1);
PRM_BITS(qpc, rae, 0x492, 1);
PRM_BITS(qpc, page_offset, 0x494, 6);
PRM_BITS(qpc, min_rnr_nak, 0x4a3, 5);
PRM_BITS(qpc, next_rcv_psn, 0x4a8, 24);
PRM_BITS(qpc, cqn_rcv, 0x4e8, 24);
PRM_BITS(qpc, dbr_addr, 0x500, 64);
PRM_BITS(qpc, q_key, 0x540, 32);
PRM_BITS(qpc, rq_type, 0x565, 3);
PRM_BITS(qpc, srqn_rmpn_xrqn, 0x568, 24);
PRM_BITS(qpc, cs_req, 0x630, 8);
PRM_BITS(qpc, cs_res, 0x638, 8);
PRM_BITS(qpc, dbr_umem_valid, 0x683, 1);
PRM_BITS(qpc, dbr_umem_id, 0x720, 32);
PRM_LAYOUT(create_qp_in, 0x880);
PRM_PLACE(create_qp_in, qpc, 0xc0);
PRM_BITS(create_qp_in, wq_umem_offset, 0x800, 64);
PRM_BITS(create_qp_in, wq_umem_id, 0x840, 32);
PRM_BITS(create_qp_in, wq_umem_valid, 0x860, 1);
PRM_PLACE(create_qp_in, pas, 0x880);
PRM_LAYOUT(create_qp_out, 0x80);
PRM_BITS(create_qp_out, qpn, 0x48, 24);
PRM_LAYOUT(destroy_qp_in, 0x80);
PRM_BITS(destroy_qp_in, qpn, 0x48, 24);
PRM_LAYOUT(rst2init_qp_in, 0x880);
PRM_BITS(rst2init_qp_in, qpn, 0x48, 24);
PRM_BITS(rst2init_qp_in, opt_param_mask, 0x80, 32);
PRM_PLACE(rst2init_qp_in, qpc, 0xc0);
PRM_LAYOUT(qp_2err_in, 0x80);
PRM_BITS(qp_2err_in, qpn, 0x48, 24);
PRM_LAYOUT(query_qp_in, 0x80);
PRM_BITS(query_qp_in, qpn, 0x48, 24);
PRM_LAYOUT(query_qp_out, 0xe80);
PRM_PLACE(query_qp_out, qpc, 0xc0);

#endif
