/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file has the helpers that build and parse transport headers for both RC and UD. */

#ifndef SHCA_PACKET_H
#define SHCA_PACKET_H

#include "qp.h"

static inline uint32_t
shca_packet_psn(const struct shca_packet *packet)
{
	return rte_be_to_cpu_32(packet->headers.bth.ack_psn) & ROCE_PSN_MASK;
}

/*
 * Check a packet's P_Key against the QP's P_Key. Both must name the same partition, and at least
 * one must be a full member, as in pkey_match() in Linux's rxe driver.
 */
static inline bool
shca_packet_in_partition(const struct shca_packet *packet, uint16_t pkey)
{
	uint16_t theirs = rte_be_to_cpu_16(packet->headers.bth.pkey);

	return ((theirs ^ pkey) & ~ROCE_PKEY_FULL_MEMBER) == 0 &&
	       ((theirs | pkey) & ROCE_PKEY_FULL_MEMBER) != 0;
}

/** Return whether the port is ready to receive a packet with a payload of @p size bytes. */
static inline bool
shca_port_accepts(const struct softhca *hca, uint32_t size)
{
	const struct shca_port *port = &hca->port;
	uint32_t frame = size + ROCE_MAX_OVERHEAD + ROCE_ETHERNET_OVERHEAD;

	return port->up && port->sweep_at == 0 && port->mac_listed && frame <= port->mtu &&
	       frame <= port->vport_mtu;
}

/*
 * Check the addresses of a packet for an RC QP. The source GID must be the peer's and the
 * destination GID must be the QP's own, as in check_addr() in Linux's rxe_recv.c.
 */
static inline bool
shca_is_from_peer(const struct shca_qp *qp, const struct shca_path *path)
{
	return memcmp(path->src_gid, qp->path.dst_gid, ROCE_GID_SIZE) == 0 &&
	       memcmp(path->dst_gid, qp->path.src_gid, ROCE_GID_SIZE) == 0 &&
	       ((path->tci ^ qp->path.tci) & ROCE_VID_MASK) == 0;
}

/** Build the op_own byte of a receive CQE, without the owner bit. */
static inline uint8_t
shca_packet_op_own(const struct shca_packet *packet, enum prm_cqe_opcode opcode)
{
	return opcode << 4 |
	       ((packet->headers.bth.flags & ROCE_BTH_SOLICITED) != 0 ? PRM_CQE_SOLICITED : 0);
}

static inline rte_be32_t
shca_packet_immediate(const struct shca_packet *packet)
{
	rte_be32_t value;

	memcpy(&value, (const uint8_t *)&packet->headers + packet->header_size - sizeof(value),
	       sizeof(value));
	return value;
}

static inline void
shca_set_immediate(struct roce_headers *headers, rte_be32_t value)
{
	memcpy((uint8_t *)headers + shca_opcodes[headers->bth.opcode].header_size - sizeof(value),
	       &value, sizeof(value));
}

/*
 * Build a BTH. The link copies the header with 32-bit loads, so write it with 32-bit stores.
 * Matching sizes let the CPU use store forwarding and avoid a stall.
 */
static inline struct roce_bth
shca_bth(uint8_t opcode, uint16_t pkey, uint32_t qpn, uint32_t psn, uint32_t payload_size)
{
	uint32_t flags = ROCE_BTH_MIGRATED | (-payload_size & 3) << ROCE_BTH_PAD_SHIFT;
	const rte_be32_t words[] = {rte_cpu_to_be_32((uint32_t)opcode << 24 | flags << 16 | pkey),
				    rte_cpu_to_be_32(qpn), rte_cpu_to_be_32(psn)};
	struct roce_bth bth;

	memcpy(&bth, words, sizeof(bth));
	return bth;
}

/**
 * Reserve room on the link for the QP's next packet.
 * @return The address at which to write the payload. NULL means that the link is full or that
 *   turn->budget allows no more packets, and the QP must try again when it is next scheduled.
 */
static inline uint8_t *
shca_packet_begin(struct shca_qp *qp, struct shca_route *route, struct shca_turn *turn,
		  uint8_t opcode, uint32_t payload_size)
{
	uint8_t *payload = NULL;

	if (likely(turn->budget > 0))
		payload = qp->shard->hca->link->ops->reserve(
			route, shca_opcodes[opcode].header_size, payload_size);
	if (unlikely(payload == NULL))
		turn->more = true;
	return payload;
}

static inline void
shca_packet_commit(struct shca_shard *shard, struct shca_route *route,
		   const struct roce_headers *headers, uint32_t payload_size)
{
	if (likely(shca_port_is_up(shard->hca)))
		shard->hca->link->ops->commit(route, headers);
	else
		shard->stats[SHCA_PORT_DROPS]++;
	shard->stats[SHCA_TX_PACKETS]++;
	shard->stats[SHCA_TX_BYTES] += shca_opcodes[headers->bth.opcode].header_size + payload_size;
}

static inline void
shca_packet_end(struct shca_qp *qp, struct shca_route *route, struct shca_turn *turn,
		const struct roce_headers *headers, uint32_t payload_size)
{
	shca_packet_commit(qp->shard, route, headers, payload_size);
	turn->budget--;
}

#endif
