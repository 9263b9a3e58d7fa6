/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <rte_ether.h>

#include "qp.h"
#include "steering.h"

static void
describe(uint8_t key[SHCA_MATCH_SIZE], const uint8_t *frame, const struct shca_view *view)
{
	memset(key, 0, SHCA_MATCH_SIZE);
	memcpy(PRM_AT(fte_match_set_lyr_2_4, key, dmac_47_16), frame, RTE_ETHER_ADDR_LEN);
	memcpy(PRM_AT(fte_match_set_lyr_2_4, key, smac_47_16), frame + RTE_ETHER_ADDR_LEN,
	       RTE_ETHER_ADDR_LEN);
	PRM_SET(fte_match_set_lyr_2_4, key, ethertype, view->ethertype);
	PRM_SET(fte_match_set_lyr_2_4, key, cvlan_tag, view->tagged);
	PRM_SET(fte_match_set_lyr_2_4, key, first_vid, view->tci & ROCE_VID_MASK);
	PRM_SET(fte_match_set_lyr_2_4, key, ip_protocol, view->protocol);
}

void
shca_match_supported(uint8_t mask[SHCA_MATCH_SIZE])
{
	const struct shca_view ones = {
		.ethertype = UINT16_MAX, .tci = UINT16_MAX, .tagged = true, .protocol = UINT8_MAX};
	uint8_t frame[RTE_ETHER_HDR_LEN];

	describe(mask, memset(frame, UINT8_MAX, sizeof(frame)), &ones);
}

static const struct shca_flow *
first_match(const struct shca_flow_table *table, const uint8_t key[SHCA_MATCH_SIZE])
{
	const struct shca_flow *flow;

	LIST_FOREACH(flow, &table->flows, link) {
		uint8_t differences = 0;

		for (size_t i = 0; i < SHCA_MATCH_SIZE; i++)
			differences |= (key[i] & flow->group->mask[i]) ^ flow->value[i];
		if (differences == 0)
			break;
	}
	return flow;
}

void
shca_steer(struct shca_lane *lane, const uint8_t *frame, uint32_t size,
	   const struct shca_view *view)
{
	const struct shca_flow_table *table = lane->hca->root_table;
	struct shca_packet packet = {.payload = frame, .payload_size = size};
	const struct shca_flow *flow = NULL;
	uint8_t key[SHCA_MATCH_SIZE];

	describe(key, frame, view);
	/* Levels rise along the way, so this ends. */
	for (; table != NULL; table = flow != NULL ? flow->next_table : NULL)
		flow = first_match(table, key);
	if (flow != NULL && flow->tir != NULL)
		shca_mail(lane, flow->tir->rq, &packet);
	else
		lane->stats[SHCA_RX_NO_RULE]++;
}

bool
shca_multicast(struct shca_lane *lane, const struct shca_packet *packet)
{
	const struct shca_member *member;
	bool found = false;

	LIST_FOREACH(member, &lane->hca->members, link) {
		if (memcmp(member->gid, packet->path->dst_gid, ROCE_GID_SIZE) == 0) {
			shca_mail(lane, member->qp, packet);
			found = true;
		}
	}
	return found;
}
