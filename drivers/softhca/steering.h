/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Where frames that are not RoCE go: flow tables, their groups and their entries. */

#ifndef SHCA_STEERING_H
#define SHCA_STEERING_H

#include "frame.h"
#include "hca.h"

#define SHCA_MATCH_SIZE PRM_SIZE(fte_match_set_lyr_2_4)

/** A TIS, or a TIR with its receive queue. */
struct shca_interface {
	struct shca_object obj;
	struct shca_object *domain;
	struct shca_qp *rq;
};

struct shca_flow_table {
	struct shca_object obj;
	uint32_t size;
	uint8_t level;
	LIST_HEAD(, shca_flow) flows; /* by rising index, which is their priority */
};

struct shca_flow_group {
	struct shca_object obj;
	struct shca_flow_table *table;
	uint32_t first;
	uint32_t last;
	uint8_t mask[SHCA_MATCH_SIZE];
};

/** With no destination, it drops. */
struct shca_flow {
	struct shca_object obj;
	struct shca_flow_group *group;
	struct shca_interface *tir;
	struct shca_flow_table *next_table;
	uint32_t index;
	uint8_t value[SHCA_MATCH_SIZE];
	LIST_ENTRY(shca_flow) link;
};

/** A QP's place in a multicast group. */
struct shca_member {
	struct shca_object obj;
	struct shca_qp *qp;
	uint8_t gid[ROCE_GID_SIZE];
	LIST_ENTRY(shca_member) link;
};

/** Set the bits that a group's mask may have. */
void shca_match_supported(uint8_t mask[SHCA_MATCH_SIZE]);

/** Follow the flow rules. */
void shca_steer(struct shca_lane *lane, const uint8_t *frame, uint32_t size,
		const struct shca_view *view);

/** Give a datagram to each of its group's QPs. @return false if there is none. */
bool shca_multicast(struct shca_lane *lane, const struct shca_packet *packet);

#endif
