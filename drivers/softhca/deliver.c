/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Checking a packet that has arrived, and finding its QP. */

#include "packet.h"

enum {
	BTH = sizeof(struct roce_bth),
	RETH = sizeof(struct roce_reth),
	AETH = sizeof(struct roce_aeth),
	DETH = sizeof(struct roce_deth),
	IMM = sizeof(rte_be32_t),
};

/* Kind, header size; first, last, immediate, payload. */
const struct shca_opcode shca_opcodes[UINT8_MAX + 1] = {
	[ROCE_RC_SEND_FIRST] = {SHCA_PACKET_SEND, BTH, 1, 0, 0, 1},
	[ROCE_RC_SEND_MIDDLE] = {SHCA_PACKET_SEND, BTH, 0, 0, 0, 1},
	[ROCE_RC_SEND_LAST] = {SHCA_PACKET_SEND, BTH, 0, 1, 0, 1},
	[ROCE_RC_SEND_LAST_WITH_IMMEDIATE] = {SHCA_PACKET_SEND, BTH + IMM, 0, 1, 1, 1},
	[ROCE_RC_SEND_ONLY] = {SHCA_PACKET_SEND, BTH, 1, 1, 0, 1},
	[ROCE_RC_SEND_ONLY_WITH_IMMEDIATE] = {SHCA_PACKET_SEND, BTH + IMM, 1, 1, 1, 1},
	[ROCE_RC_RDMA_WRITE_FIRST] = {SHCA_PACKET_WRITE, BTH + RETH, 1, 0, 0, 1},
	[ROCE_RC_RDMA_WRITE_MIDDLE] = {SHCA_PACKET_WRITE, BTH, 0, 0, 0, 1},
	[ROCE_RC_RDMA_WRITE_LAST] = {SHCA_PACKET_WRITE, BTH, 0, 1, 0, 1},
	[ROCE_RC_RDMA_WRITE_LAST_WITH_IMMEDIATE] = {SHCA_PACKET_WRITE, BTH + IMM, 0, 1, 1, 1},
	[ROCE_RC_RDMA_WRITE_ONLY] = {SHCA_PACKET_WRITE, BTH + RETH, 1, 1, 0, 1},
	[ROCE_RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = {SHCA_PACKET_WRITE, BTH + RETH + IMM, 1, 1, 1,
						    1},
	[ROCE_RC_RDMA_READ_REQUEST] = {SHCA_PACKET_READ, BTH + RETH, 1, 1, 0, 0},
	[ROCE_RC_RDMA_READ_RESPONSE_FIRST] = {SHCA_PACKET_READ_RESPONSE, BTH + AETH, 1, 0, 0, 1},
	[ROCE_RC_RDMA_READ_RESPONSE_MIDDLE] = {SHCA_PACKET_READ_RESPONSE, BTH, 0, 0, 0, 1},
	[ROCE_RC_RDMA_READ_RESPONSE_LAST] = {SHCA_PACKET_READ_RESPONSE, BTH + AETH, 0, 1, 0, 1},
	[ROCE_RC_RDMA_READ_RESPONSE_ONLY] = {SHCA_PACKET_READ_RESPONSE, BTH + AETH, 1, 1, 0, 1},
	[ROCE_RC_ACKNOWLEDGE] = {SHCA_PACKET_ACK, BTH + AETH, 1, 1, 0, 0},
	[ROCE_RC_ATOMIC_ACKNOWLEDGE] = {SHCA_PACKET_ATOMIC_ACK,
					BTH + sizeof(struct roce_atomic_ack), 1, 1, 0, 0},
	[ROCE_RC_COMPARE_SWAP] = {SHCA_PACKET_ATOMIC, BTH + sizeof(struct roce_atomic_eth), 1, 1, 0,
				  0},
	[ROCE_RC_FETCH_ADD] = {SHCA_PACKET_ATOMIC, BTH + sizeof(struct roce_atomic_eth), 1, 1, 0,
			       0},
	[ROCE_UD_SEND_ONLY] = {SHCA_PACKET_DATAGRAM, BTH + DETH, 1, 1, 0, 1},
	[ROCE_UD_SEND_ONLY_WITH_IMMEDIATE] = {SHCA_PACKET_DATAGRAM, BTH + DETH + IMM, 1, 1, 1, 1},
};

/* The migration bit may have either value, and the P_Key either kind of membership. */
static inline bool
is_well_formed(const struct shca_packet *packet, struct shca_opcode op)
{
	const struct roce_bth *bth = &packet->headers.bth;

	return op.kind != SHCA_PACKET_INVALID && packet->header_size == op.header_size &&
	       packet->payload_size <= (op.payload ? ROCE_MAX_MTU : 0) &&
	       (bth->flags & ~(ROCE_BTH_SOLICITED | ROCE_BTH_MIGRATED)) ==
		       (-packet->payload_size & 3) << ROCE_BTH_PAD_SHIFT &&
	       (bth->pkey | RTE_BE16(0x8000)) == RTE_BE16(ROCE_DEFAULT_PKEY);
}

static inline bool
port_takes(const struct shca_port *port, const struct shca_packet *packet)
{
	uint32_t frame = packet->payload_size + ROCE_MAX_OVERHEAD + ROCE_ETHERNET_OVERHEAD;

	return port->up && port->mac_listed && frame <= port->mtu && frame <= port->vport_mtu;
}

static bool
is_our_gid(const struct softhca *hca, const uint8_t *gid)
{
	for (uint32_t i = 0; i < SHCA_GIDS; i++)
		if (hca->port.gids[i].valid &&
		    memcmp(hca->port.gids[i].address, gid, ROCE_GID_SIZE) == 0)
			return true;
	return false;
}

static inline bool
is_addressed_to(const struct shca_qp *qp, const struct shca_path *path)
{
	if (qp->service == PRM_QPC_ST_UD)
		return is_our_gid(qp->lane->hca, path->dst_gid);
	return memcmp(path->src_gid, qp->path.dst_gid, ROCE_GID_SIZE) == 0 &&
	       memcmp(path->dst_gid, qp->path.src_gid, ROCE_GID_SIZE) == 0;
}

static inline bool
accepts(const struct shca_qp *qp, struct shca_opcode op)
{
	return (qp->service == PRM_QPC_ST_UD) == (op.kind == SHCA_PACKET_DATAGRAM) &&
	       qp->state >= PRM_QPC_STATE_RTR && qp->state != PRM_QPC_STATE_ERR;
}

void
shca_deliver(struct shca_lane *lane, const struct shca_packet *packet)
{
	struct shca_opcode op = shca_opcodes[packet->headers.bth.opcode];
	struct shca_qp *qp =
		shca_find_qp(lane->hca, prm_low24(rte_be_to_cpu_32(packet->headers.bth.qpn)));

	lane->stats[SHCA_RX_PACKETS]++;
	lane->stats[SHCA_RX_BYTES] += packet->header_size + packet->payload_size;
	if (unlikely(!is_well_formed(packet, op)))
		lane->stats[SHCA_RX_MALFORMED]++;
	else if (unlikely(!port_takes(&lane->hca->port, packet)))
		lane->stats[SHCA_PORT_DROPS]++;
	else if (unlikely(qp == NULL || qp->lane != lane || !accepts(qp, op)))
		lane->stats[SHCA_RX_NO_QP]++;
	else if (unlikely(!is_addressed_to(qp, packet->path)))
		lane->stats[SHCA_RX_MISADDRESSED]++;
	else if (op.kind <= SHCA_PACKET_ATOMIC)
		shca_responder_receive(qp, packet);
	else if (op.kind <= SHCA_PACKET_ACK)
		shca_requester_receive(qp, packet);
	else
		shca_datagram_receive(qp, packet);
}
