/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The checksum and VLAN offloads that an mbuf can request, done by the CPU. */

#ifndef PKT_OFFLOAD_H
#define PKT_OFFLOAD_H

#include <stdbool.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

#define PKT_TAGS (RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_QINQ)
/* A request for segmentation implies one for the L4 checksum. We do not segment. */
#define PKT_OFFLOADS \
	(RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_TCP_SEG | \
	 RTE_MBUF_F_TX_UDP_SEG | RTE_MBUF_F_TX_OUTER_IP_CKSUM | RTE_MBUF_F_TX_OUTER_UDP_CKSUM | \
	 PKT_TAGS)

#define PKT_MAX_TAG_BYTES (2 * RTE_VLAN_HLEN)

/** How many bytes of VLAN tags a packet will gain. */
static inline uint32_t
pkt_tag_bytes(const struct rte_mbuf *packet)
{
	if ((packet->ol_flags & RTE_MBUF_F_TX_QINQ) != 0)
		return PKT_MAX_TAG_BYTES;
	return (packet->ol_flags & RTE_MBUF_F_TX_VLAN) != 0 ? RTE_VLAN_HLEN : 0;
}

/** Whether the first segment is ours alone to change, and holds the headers and room for tags. */
bool pkt_offload_works_in_place(const struct rte_mbuf *packet);

/**
 * Carry out a packet's requests, and clear their flags.
 * @return false if one was left undone, since the packet lacks the headers that the mbuf describes.
 */
bool pkt_offload(struct rte_mbuf *packet);

#endif
