/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Credits, for a transport on which a message that finds no receive is fatal.
 *
 * Each end's first message says where it keeps a running count of the receives that it has posted.
 * A sender reads that count when it runs low, so the receiving side never uses the send queue.
 */

#ifndef PKT_CREDIT_H
#define PKT_CREDIT_H

#include <rte_byteorder.h>

#include "rdmadev_driver.h"
#include "yield_lock.h"

struct pkt_greeting {
	rte_be64_t addr;
	rte_be32_t rkey;
	rte_be32_t magic;
};

struct pkt_credit {
	struct {
		struct pkt_greeting ours;
		struct pkt_greeting theirs;
		rte_be32_t answer;
	} words;
	struct rdmadev_mr *words_mr;
	struct rdmadev_mr *granted_mr;
	struct rdmadev_qp *qp;
	struct rdmadev_cq *recv_cq;
	/* Whichever side runs first does the greeting. */
	struct yield_lock lock;
	bool has_greeted;
	int met; /* atomic: the result of pkt_credit_meet() */
	/* The sending side's. */
	bool is_asking;
	uint32_t limit;
	uint32_t window; /* the most credit that we have had */
	rte_be32_t granted __rte_cache_aligned;
};

/** This also gives the QP the room and rights that credits need. */
int pkt_credit_create(struct rdmadev *dev, struct rdmadev_qp_conf *qp, struct pkt_credit **credit);
void pkt_credit_free(struct pkt_credit *credit);
/** For an idle QP, before any other receive is posted. */
void pkt_credit_start(struct pkt_credit *credit, struct rdmadev_qp *qp, struct rdmadev_cq *recv_cq);
/** @return 1 once the ends have met, and the queues may be used; 0 until then; or -1 on failure. */
int pkt_credit_meet(struct pkt_credit *credit);
/** @return How many of @p count packets may follow the @p sent so far. */
uint16_t pkt_credit_take(struct pkt_credit *credit, uint32_t sent, uint16_t count);

static inline void
pkt_credit_answered(struct pkt_credit *credit)
{
	credit->is_asking = false;
	credit->limit = rte_be_to_cpu_32(credit->words.answer);
}

static inline void
pkt_credit_grant(struct pkt_credit *credit, uint32_t posted)
{
	__atomic_store_n(&credit->granted, rte_cpu_to_be_32(posted), __ATOMIC_RELEASE);
}

#endif
