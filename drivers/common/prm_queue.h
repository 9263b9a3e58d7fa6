/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file defines the formats of mlx5 WQEs, CQEs and event queue entries, and the offsets of the
 * doorbells. A constant named PRM_X here is named MLX5_X in Linux or rdma-core. The tests in
 * test/layout check each constant and field against those definitions.
 */

#ifndef PRM_QUEUE_H
#define PRM_QUEUE_H

#include <stdint.h>

#include <rte_byteorder.h>

/*
 * Locations of the doorbells. PRM_RCV_DBR and PRM_SND_DBR are indices of the 32-bit words in a QP's
 * doorbell record. The *_DOORBELL* and PRM_BF_OFFSET values are byte offsets of registers in a UAR
 * page.
 */
enum {
	PRM_RCV_DBR = 0,
	PRM_SND_DBR = 1,
	PRM_CQ_ARM_DB = 1, /* The index of the arming word in a CQ's doorbell record. */
	PRM_CQ_DOORBELL = 0x20,
	/*
	 * This flag, in the first word of a CQ doorbell, arms the CQ for solicited completions
	 * only.
	 */
	PRM_CQ_DB_REQ_NOT_SOL = 1 << 24,
	PRM_EQ_DOORBELL_ARM = 0x40,
	PRM_EQ_DOORBELL_UPDATE = 0x48,
	PRM_BF_OFFSET = 0x800,
};

enum prm_opcode {
	PRM_OPCODE_NOP = 0x00,
	PRM_OPCODE_RDMA_WRITE = 0x08,
	PRM_OPCODE_RDMA_WRITE_IMM = 0x09,
	PRM_OPCODE_SEND = 0x0a,
	PRM_OPCODE_SEND_IMM = 0x0b,
	PRM_OPCODE_LSO = 0x0e,
	PRM_OPCODE_RDMA_READ = 0x10,
	PRM_OPCODE_ATOMIC_CS = 0x11,
	PRM_OPCODE_ATOMIC_FA = 0x12,
	PRM_OPCODE_ATOMIC_MASKED_CS = 0x14,
	PRM_OPCODE_ATOMIC_MASKED_FA = 0x15,
	PRM_OPCODE_UMR = 0x25,
};

/* In a masked atomic WQE, the opcode modifier gives the size of the operands. */
enum {
	PRM_OPMOD_EXT_ATOMIC_4_BYTES = 8,
	PRM_OPMOD_EXT_ATOMIC_8_BYTES = 9,
};

enum {
	/*
	 * Size in bytes of one WQE segment (DS). A WQE states its own size as a count of these
	 * segments.
	 */
	PRM_SEND_WQE_DS = 16,
	/* Size in bytes of a WQE basic block (WQEBB). Every send WQE starts on a WQEBB boundary. */
	PRM_SEND_WQE_BB = 64,
	PRM_SEND_WQEBB_NUM_DS = 4,
	PRM_SEND_WQE_MAX_SIZE = 1024,
	/*
	 * The largest number of scatter entries in an RDMA read. This limit keeps the WQE within
	 * 512 bytes. Linux calls it MLX5_MAX_SGE_RD.
	 */
	PRM_MAX_SGE_RD = 30,
	PRM_WQE_CTRL_DS_MASK = 0x3f,
	PRM_WQE_CTRL_SOLICITED = 0x02,
	PRM_WQE_CTRL_CQ_UPDATE = 0x08,
	PRM_WQE_CTRL_FENCE = 0x80,
	PRM_FENCE_MODE_FENCE = 0x40,
	PRM_ETH_WQE_L3_CSUM = 0x40,
	PRM_ETH_WQE_L4_CSUM = 0x80,
	/*
	 * If a receive uses fewer scatter entries than its WQE has room for, an entry with this
	 * lkey marks the end of the list.
	 */
	PRM_INVALID_LKEY = 0x100,
};

#define PRM_HW_START_PADDING UINT32_C(0x80000000)
#define PRM_INLINE_SEG UINT32_C(0x80000000)
#define PRM_EXTENDED_UD_AV UINT32_C(0x80000000)

struct prm_wqe_ctrl_seg {
	rte_be32_t opmod_idx_opcode;
	rte_be32_t qpn_ds;
	uint8_t reserved0[3];
	uint8_t fm_ce_se;
	rte_be32_t imm;
};

struct prm_wqe_raddr_seg {
	rte_be64_t raddr;
	rte_be32_t rkey;
	rte_be32_t reserved0;
};

struct prm_wqe_atomic_seg {
	rte_be64_t swap_add;
	rte_be64_t compare;
};

enum {
	PRM_UMR_TRANSLATION_OFFSET_EN = 1 << 4,
	PRM_UMR_CHECK_NOT_FREE = 1 << 5,
	PRM_UMR_CHECK_FREE = 2 << 5,
	PRM_UMR_INLINE = 1 << 7,
};

enum {
	PRM_MKEY_MASK_LEN = 1 << 0,
	PRM_MKEY_MASK_PAGE_SIZE = 1 << 1,
	PRM_MKEY_MASK_START_ADDR = 1 << 6,
	PRM_MKEY_MASK_PD = 1 << 7,
	PRM_MKEY_MASK_KEY = 1 << 13,
	PRM_MKEY_MASK_LR = 1 << 17,
	PRM_MKEY_MASK_LW = 1 << 18,
	PRM_MKEY_MASK_RR = 1 << 19,
	PRM_MKEY_MASK_RW = 1 << 20,
	PRM_MKEY_MASK_A = 1 << 21,
	PRM_MKEY_MASK_FREE = 1 << 29,
};

struct prm_wqe_umr_ctrl_seg {
	uint8_t flags;
	uint8_t reserved0[3];
	rte_be16_t xlt_octowords;
	rte_be16_t xlt_offset;
	rte_be64_t mkey_mask;
	rte_be32_t xlt_offset_47_16;
	uint8_t reserved1[28];
};

/*
 * A data segment of a WQE. A byte_count of zero means 2 GiB. If byte_count has PRM_INLINE_SEG set,
 * the payload follows byte_count in place of lkey and addr.
 */
struct prm_wqe_data_seg {
	rte_be32_t byte_count;
	rte_be32_t lkey;
	rte_be64_t addr;
};

/*
 * One entry of an indirect mkey, which maps a range of another mkey. bcount is the range's length
 * in bytes. The fixed-size kind of indirect mkey (KSM) ignores bcount, because all its entries have
 * the same length.
 */
struct prm_klm {
	rte_be32_t bcount;
	rte_be32_t key;
	rte_be64_t va;
};

/*
 * The Ethernet segment of a raw send WQE. The frame's inline headers begin at inline_start, and
 * continue into the following 16-byte segments.
 */
struct prm_wqe_eth_seg {
	uint8_t reserved0[4];
	uint8_t cs_flags;
	uint8_t reserved1;
	rte_be16_t mss;
	uint8_t reserved2[4];
	rte_be16_t inline_size;
	uint8_t inline_start[2];
};

struct prm_av {
	rte_be32_t qkey;
	rte_be32_t reserved0;
	rte_be32_t dqp_dct;
	/*
	 * This byte holds the static rate and, in its low four bits, the InfiniBand service level.
	 * On RoCE, bits 1 to 3 hold the Ethernet priority instead of a service level.
	 */
	uint8_t stat_rate_sl;
	uint8_t reserved1;
	union {
		rte_be16_t udp_sport;
		rte_be16_t rlid;
	};
	uint8_t reserved2[4];
	uint8_t rmac[6];
	uint8_t tclass;
	uint8_t hop_limit;
	rte_be32_t grh_gid_fl;
	uint8_t rgid[16];
};

enum {
	/* Position of the source GID index in the address vector's grh_gid_fl field. */
	PRM_AV_GID_INDEX_SHIFT = 20,
	PRM_AV_GRH = 1 << 30,
};

struct prm_wqe_srq_next_seg {
	uint8_t reserved0[2];
	rte_be16_t next_wqe_index;
	uint8_t reserved1[12];
};

/* The CQE opcodes, which occupy the high four bits of a CQE's op_own byte. */
enum prm_cqe_opcode {
	PRM_CQE_REQ = 0,
	PRM_CQE_RESP_WR_IMM = 1,
	PRM_CQE_RESP_SEND = 2,
	PRM_CQE_RESP_SEND_IMM = 3,
	PRM_CQE_REQ_ERR = 13,
	PRM_CQE_RESP_ERR = 14,
	PRM_CQE_INVALID = 15,
};

enum {
	PRM_CQE_OWNER_MASK = 1,
	PRM_CQE_SOLICITED = 2,
	PRM_INLINE_SCATTER_32 = 4,
	/*
	 * This flag in a CQE's op_own byte means that the received payload was delivered inside the
	 * CQE, in the first 64 bytes of a 128-byte CQE.
	 */
	PRM_INLINE_SCATTER_64 = 8,
	PRM_CQE_ROCE_L3_HEADER_TYPE_IPV6 = 1,
	PRM_CQE_ROCE_L3_HEADER_TYPE_IPV4 = 2,
	/*
	 * Position of the bits in a CQE's flags_rqpn field that say whether the received packet had
	 * a global route header (GRH).
	 */
	PRM_CQE_GRH_SHIFT = 28,
	/*
	 * Position of the service level in a CQE's flags_rqpn field. On RoCE, the same bits hold a
	 * PRM_CQE_ROCE_L3_HEADER_TYPE_* value.
	 */
	PRM_CQE_SL_SHIFT = 24,
	/*
	 * With scatter-to-CQE, a payload of up to 32 bytes overwrites the first bytes of the CQE.
	 */
	PRM_CQE_SCATTER_SIZE = 32,
};

enum prm_syndrome {
	PRM_CQE_SYNDROME_LOCAL_LENGTH_ERR = 0x01,
	PRM_CQE_SYNDROME_LOCAL_QP_OP_ERR = 0x02,
	PRM_CQE_SYNDROME_LOCAL_PROT_ERR = 0x04,
	PRM_CQE_SYNDROME_WR_FLUSH_ERR = 0x05,
	PRM_CQE_SYNDROME_MW_BIND_ERR = 0x06,
	PRM_CQE_SYNDROME_BAD_RESP_ERR = 0x10,
	PRM_CQE_SYNDROME_LOCAL_ACCESS_ERR = 0x11,
	PRM_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR = 0x12,
	PRM_CQE_SYNDROME_REMOTE_ACCESS_ERR = 0x13,
	PRM_CQE_SYNDROME_REMOTE_OP_ERR = 0x14,
	PRM_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR = 0x15,
	PRM_CQE_SYNDROME_RNR_RETRY_EXC_ERR = 0x16,
	PRM_CQE_SYNDROME_REMOTE_ABORTED_ERR = 0x22,
};

/*
 * Values with which a CQE describes a received Ethernet frame: its checksum results, its header
 * types and its RSS hash type. They appear in the CQE fields hds_ip_ext, l4_l3_hdr_type and
 * rss_hash_type.
 */
enum {
	PRM_CQE_L2_OK = 1 << 0,
	PRM_CQE_L3_OK = 1 << 1,
	PRM_CQE_L4_OK = 1 << 2,
	PRM_CQE_VLAN_STRIPPED = 1,
	PRM_CQE_L3_HDR_SHIFT = 2,
	PRM_CQE_L3_HDR_TYPE_IPV6 = 1,
	PRM_CQE_L3_HDR_TYPE_IPV4 = 2,
	PRM_CQE_L4_HDR_SHIFT = 4,
	PRM_CQE_L4_HDR_TYPE_TCP_NO_ACK = 1,
	PRM_CQE_L4_HDR_TYPE_UDP = 2,
	PRM_CQE_L4_HDR_TYPE_TCP_ACK_NO_DATA = 3,
	PRM_CQE_L4_HDR_TYPE_TCP_ACK_AND_DATA = 4,
	PRM_CQE_RSS_IP_SHIFT = 2,
	PRM_CQE_RSS_IPV4 = 1,
	PRM_CQE_RSS_IPV6 = 2,
	PRM_CQE_RSS_L4_SHIFT = 6,
	PRM_CQE_RSS_L4_TCP = 1,
	PRM_CQE_RSS_L4_UDP = 2,
};

struct prm_cqe64 {
	uint8_t reserved0[12];
	rte_be32_t rss_hash_result;
	uint8_t rss_hash_type;
	uint8_t reserved1[3];
	uint16_t check_sum; /* Checksum of the received IP packet, stored in network byte order. */
	rte_be16_t slid;
	rte_be32_t flags_rqpn;
	uint8_t hds_ip_ext;
	uint8_t l4_l3_hdr_type;
	rte_be16_t vlan_info;
	rte_be32_t srqn_uidx;
	rte_be32_t imm_inval_pkey;
	uint8_t reserved2[4];
	rte_be32_t byte_cnt;
	union {
		rte_be64_t timestamp;
		struct {
			uint8_t reserved3[7];
			/*
			 * The cause of the error (enum prm_syndrome). Valid only in an error CQE.
			 */
			uint8_t syndrome;
		};
	};
	rte_be32_t sop_drop_qpn;
	rte_be16_t wqe_counter;
	uint8_t reserved4;
	uint8_t op_own;
};

enum prm_event_type {
	PRM_EVENT_TYPE_COMP = 0x00,
	PRM_EVENT_TYPE_CQ_ERROR = 0x04,
	PRM_EVENT_TYPE_WQ_CATAS_ERROR = 0x05,
	PRM_EVENT_TYPE_PORT_CHANGE = 0x09,
	PRM_EVENT_TYPE_CMD = 0x0a,
	PRM_EVENT_TYPE_PAGE_REQUEST = 0x0b,
	PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR = 0x10,
	PRM_EVENT_TYPE_WQ_ACCESS_ERROR = 0x11,
	PRM_EVENT_TYPE_SRQ_CATAS_ERROR = 0x12,
	PRM_EVENT_TYPE_SRQ_LAST_WQE = 0x13,
	PRM_EVENT_TYPE_SRQ_RQ_LIMIT = 0x14,
};

enum {
	PRM_PORT_CHANGE_SUBTYPE_DOWN = 1,
	PRM_PORT_CHANGE_SUBTYPE_ACTIVE = 4,
	PRM_PORT_CHANGE_SUBTYPE_LID = 6,
	PRM_PORT_CHANGE_SUBTYPE_PKEY = 7,
	PRM_PORT_CHANGE_SUBTYPE_GUID = 8,
	PRM_EVENT_QUEUE_TYPE_QP = 0,
	PRM_EVENT_QUEUE_TYPE_RQ = 1,
	PRM_EVENT_QUEUE_TYPE_SQ = 2,
	PRM_CQ_ERROR_SYNDROME_CQ_OVERRUN = 1,
	PRM_CQ_ERROR_SYNDROME_CQ_ACCESS_VIOLATION_ERROR = 2,
};

struct prm_eqe {
	uint8_t reserved0;
	uint8_t type;
	uint8_t reserved1;
	uint8_t sub_type;
	uint8_t reserved2[28];
	union {
		rte_be32_t cqn;
		rte_be32_t command_slots;
	};
	rte_be32_t num_pages;
	uint8_t port; /* The port number of a port event is in the high four bits of this byte. */
	uint8_t reserved5[2];
	uint8_t cq_syndrome;
	uint8_t reserved3[8];
	uint8_t queue_type;
	uint8_t reserved6[3];
	rte_be32_t qp_srq_n;
	uint8_t reserved4[3];
	uint8_t owner;
};

/*
 * Return the low 24 bits of a value. QP numbers, CQ numbers, mkey indices and the consumer indices
 * of CQs and EQs are all 24 bits wide.
 */
static inline uint32_t
prm_low24(uint32_t value)
{
	return value & 0xffffff;
}

/* Return the number of 64-byte WQEBBs that a WQE of ds_count 16-byte segments occupies. */
static inline uint32_t
prm_wqebb_count(uint32_t ds_count)
{
	return (ds_count + PRM_SEND_WQEBB_NUM_DS - 1) / PRM_SEND_WQEBB_NUM_DS;
}

/*
 * Return the number of 16-byte segments (DS) that an inline payload occupies, including its 4-byte
 * length field.
 */
static inline uint32_t
prm_inline_ds_count(uint32_t bytes)
{
	return (bytes + (uint32_t)sizeof(rte_be32_t) + PRM_SEND_WQE_DS - 1) / PRM_SEND_WQE_DS;
}

#endif
