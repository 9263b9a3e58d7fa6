/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The tables that generate.py writes. Each ends with a NULL name. */

#ifndef LAYOUT_FACTS_H
#define LAYOUT_FACTS_H

#include <stddef.h>
#include <stdint.h>

struct fact {
	const char *name;
	uint32_t value; /* of a constant; or a size or an offset, in bits */
	uint32_t width; /* of a field, in bits; otherwise 0 */
};

extern const struct fact our_facts[], linux_facts[], rdma_core_facts[], cited_facts[];

#endif
