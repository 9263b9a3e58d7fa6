/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A small region on the heap, and requests in it that must each end exactly once. */

#ifndef FUZZ_LEDGER_H
#define FUZZ_LEDGER_H

#include "fixture.h"
#include "fuzz.h"

#define LEDGER_REGION 6000

struct ledger {
	struct rdmadev_mr *mr;
	struct rdmadev_cq *cq;
	uint64_t posted; /* a request's id is its bit here */
	uint64_t open;
};

void ledger_start(struct ledger *ledger, const struct side *side);
void ledger_bind(const struct ledger *ledger, struct record *record);
/** These two do nothing once 64 requests have been made, or if the QP refuses. */
void ledger_receive(struct ledger *ledger, struct rdmadev_qp *qp, uint32_t length);
void ledger_post(struct ledger *ledger, struct rdmadev_qp *qp, uint8_t op, uint32_t length);
void ledger_poll(struct ledger *ledger);
/** Wait for every request of QPs that have been flushed. */
void ledger_settle(struct ledger *ledger);

#endif
