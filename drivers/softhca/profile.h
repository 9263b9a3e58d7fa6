/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Which card the software HCA stands for. One profile sets its identity, capabilities and limits.
 */

#ifndef SOFTHCA_PROFILE_H
#define SOFTHCA_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

#define SOFTHCA_MEMIC_WINDOW (512u << 10)

enum softhca_model { SOFTHCA_CX4LX, SOFTHCA_CX5, SOFTHCA_CX6DX, SOFTHCA_CX7, SOFTHCA_MODELS };

/** What the firmware says of the events to which a DEVX user may subscribe. */
enum softhca_event_mask {
	SOFTHCA_EVENT_MASK_ABSENT, /* It has no such mask, and Linux allows a fixed list. */
	SOFTHCA_EVENT_MASK_FULL,
	SOFTHCA_EVENT_MASK_EMPTY,
};

/** Behaviour that depends on a card's firmware or settings, or that nobody has published. */
struct softhca_variant {
	bool relaxed_only; /* Keys of host memory must have relaxed write ordering. */
	bool real_time; /* The clock runs only in real time. */
	bool memic_short; /* Only half of the advertised MEMIC can be allocated. */
	bool extended_atomics;
	bool flush_unsignalled; /* An unsignalled WQE gets a flush CQE of its own. */
	bool reuse_mkeys; /* A new mkey gets the lowest free index instead of a random one. */
	bool refuse_paos; /* A VF's write to the port's state is refused instead of ignored. */
	bool lag; /* The function's traffic leaves through a bond of two ports. */
	bool ib_virt; /* An InfiniBand port answers vport commands, as well as MAD_IFC. */
	bool grh_required; /* An InfiniBand port takes only packets that have a GRH. */
	enum softhca_event_mask event_mask;
	uint32_t pkey; /* The InfiniBand partition of which the port is a full member. */
};

struct softhca_profile {
	bool vf;
	uint16_t device_id;
	uint16_t firmware[3]; /* major, minor and subminor */
	uint32_t bar_size;
	uint32_t uar_pages; /* from the start of BAR 0 */
	uint32_t memic_at; /* the window's offset in BAR 0 */
	uint32_t memic_size; /* 0 if the card has no on-chip memory */
	uint32_t max_group_qps;
	uint16_t counter_sets;
	uint8_t log_max_qp;
	uint8_t ts_formats; /* PRM_TIMESTAMP_FORMAT_CAP_* */
	uint8_t link_mode; /* the bit of the Ethernet speed, in the PTYS register */
	bool extended_link_modes; /* That bit is in the register's extended fields. */
	bool has_infiniband;
	bool inline_header; /* A raw send must have its Ethernet header in the WQE. */
	bool relaxed_ordering;
	bool sparse_numbers; /* Objects have large numbers with gaps between them. */
	struct softhca_variant variant;
};

/** The name of a model in the key model=, such as "cx5". */
const char *softhca_model_key(enum softhca_model model);

struct softhca_profile softhca_profile_of(enum softhca_model model, bool vf,
					  const struct softhca_variant *variant);

#endif
