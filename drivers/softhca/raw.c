/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Raw Ethernet queues. Inside, each is a QP with only one of its two halves. */

#include <rte_ether.h>

#include "frame.h"
#include "wqe.h"

#define MIN_FRAME (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define L2_INLINE (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

uint8_t
shca_raw_send(struct shca_qp *qp, const struct shca_send *send, const uint8_t *wqe,
	      struct shca_turn *turn)
{
	const struct prm_wqe_eth_seg *eth =
		(const struct prm_wqe_eth_seg *)(wqe + sizeof(struct prm_wqe_ctrl_seg));
	const uint8_t *end = wqe + (size_t)send->units * PRM_SEND_WQE_DS;
	const uint8_t *start =
		(const uint8_t *)eth + offsetof(struct prm_wqe_eth_seg, inline_start);
	uint32_t head = rte_be_to_cpu_16(eth->inline_size);
	struct shca_segments list = {RTE_PTR_ALIGN_CEIL(start + head, PRM_SEND_WQE_DS), end,
				     qp->pd};
	struct softhca *hca = qp->lane->hca;
	uint8_t frame[SHCA_MAX_FRAME], syndrome;
	uint64_t rest;

	/* Like a ConnectX-4, this card steers by the Ethernet header, which it wants in the WQE. */
	if (head < L2_INLINE || head > (size_t)(end - start) || eth->cs_flags != 0)
		return PRM_CQE_SYNDROME_LOCAL_QP_OP_ERR;
	syndrome = shca_segments_measure(list, true, &rest);
	if (syndrome == 0 && head + rest > RTE_MIN(hca->port.mtu, SHCA_MAX_FRAME))
		syndrome = PRM_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	memset(frame, 0, MIN_FRAME);
	memcpy(frame, start, head);
	syndrome = syndrome ?: shca_segments_gather(hca, list, 0, frame + head, rest);
	if (syndrome != 0)
		return syndrome;
	if (turn->budget == 0 ||
	    (shca_port_is_up(hca) &&
	     !hca->link->ops->send_frame(hca->link, qp->lane, frame,
					 RTE_MAX(head + rest, (uint64_t)MIN_FRAME))))
		turn->more = true;
	else
		turn->budget--;
	return 0;
}

void
shca_raw_receive(struct shca_qp *qp, const uint8_t *frame, uint32_t size)
{
	struct prm_cqe64 cqe = {.byte_cnt = rte_cpu_to_be_32(size),
				.op_own = PRM_CQE_RESP_SEND << 4};
	uint8_t syndrome;

	if (!shca_recv_take(qp)) {
		qp->lane->stats[SHCA_RX_MISSED]++;
		return;
	}
	syndrome = shca_recv_scatter(qp, 0, NULL, size) ?: shca_recv_scatter(qp, 0, frame, size);
	if (syndrome == 0) {
		shca_recv_complete(qp, &cqe);
		return;
	}
	shca_recv_fail(qp, syndrome);
	shca_qp_fail(qp);
}
