/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What users make by hand. Each kind is numbered from 0, and a number is free again once unused. */

#ifndef TESTPMD_OBJECTS_H
#define TESTPMD_OBJECTS_H

#include "port.h"

#define MAX_OBJECTS 1024

enum object_kind { OBJECT_QP, OBJECT_CQ, OBJECT_MR, OBJECT_DM, OBJECT_KINDS };

struct object {
	union {
		void *handle; /* NULL if the number is free */
		struct rdmadev_qp *qp;
		struct rdmadev_cq *cq;
		struct rdmadev_mr *mr;
		struct rdmadev_dm *dm;
	};
	struct port *port;
	struct object *uses; /* a QP's CQ, or a region's on-chip memory */
	uint8_t *memory; /* of a region on the host */
	uint32_t size; /* a queue's depth, or bytes */
	bool datagrams;
	struct rdmadev_ah *ah; /* where a UD QP sends */
};

/** @return NULL, with the failure recorded, if there is none of that number. */
struct object *object_find(enum object_kind kind, const char *number);
/** @return -1 for one that was not made by hand. */
int object_number(enum object_kind kind, const void *handle);
/** After the devices have closed. */
void objects_free(void);
/** The rest of a line: its number, state and any cause of failure. */
void print_qp_state(struct rdmadev_qp *qp);

#endif
