/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "credit.h"

#define MAGIC 0x706b7431 /* "pkt1" */

int
pkt_credit_create(struct rdmadev *dev, struct rdmadev_qp_conf *qp, struct pkt_credit **out)
{
	struct pkt_credit *credit = *out = rdev_zalloc(sizeof(*credit));

	if (credit == NULL)
		return -ENOMEM;
	qp->send_depth += 2; /* the greeting, and a read */
	qp->recv_depth++;
	qp->max_reads_in = qp->max_reads_out = 1;
	qp->access = RDMADEV_ACCESS_REMOTE_READ;
	return rdmadev_mr_register(dev, qp->pd, &credit->words, sizeof(credit->words),
				   RDMADEV_ACCESS_LOCAL_WRITE, &credit->words_mr)
		       ?: rdmadev_mr_register(dev, qp->pd, &credit->granted,
					      sizeof(credit->granted), RDMADEV_ACCESS_REMOTE_READ,
					      &credit->granted_mr);
}

void
pkt_credit_free(struct pkt_credit *credit)
{
	if (credit == NULL)
		return;
	rdmadev_mr_deregister(credit->words_mr);
	rdmadev_mr_deregister(credit->granted_mr);
	free(credit);
}

static struct rdmadev_sge
sge_of(const struct pkt_credit *credit, const void *word, uint32_t size)
{
	return rdmadev_mr_sge(credit->words_mr, (uintptr_t)word - (uintptr_t)&credit->words, size);
}

void
pkt_credit_start(struct pkt_credit *credit, struct rdmadev_qp *qp, struct rdmadev_cq *recv_cq)
{
	struct rdmadev_remote at = rdmadev_mr_remote(credit->granted_mr, 0);

	memset(&credit->words, 0, sizeof(credit->words));
	credit->words.ours = (struct pkt_greeting){rte_cpu_to_be_64(at.addr),
						   rte_cpu_to_be_32(at.rkey), RTE_BE32(MAGIC)};
	credit->qp = qp;
	credit->recv_cq = recv_cq;
	credit->has_greeted = credit->is_asking = false;
	credit->limit = credit->window = 0;
	credit->met = rdmadev_recv(qp, 0,
				   sge_of(credit, &credit->words.theirs,
					  sizeof(credit->words.theirs))) == 0
			      ? 0
			      : -1;
}

static int
greet(struct pkt_credit *credit)
{
	struct rdmadev_completion done;
	int state = rdmadev_conn_poll(credit->qp);

	/* A QP that failed while idle also takes this, and then flushes our receive. */
	if (!credit->has_greeted && state != 0)
		credit->has_greeted = rdmadev_send(credit->qp, 0,
						   sge_of(credit, &credit->words.ours,
							  sizeof(credit->words.ours)),
						   RDMADEV_F_SUBMIT) == 0;
	if (!credit->has_greeted || rdmadev_poll(credit->recv_cq, &done, 1) == 0)
		return 0;
	if (done.status == RDMADEV_STATUS_OK && credit->words.theirs.magic == RTE_BE32(MAGIC))
		return 1;
	rdev_qp_blame(rdev_qp_of(credit->qp), done.status ?: RDMADEV_STATUS_BAD_RESPONSE);
	rdmadev_qp_flush(credit->qp);
	return -1;
}

int
pkt_credit_meet(struct pkt_credit *credit)
{
	if (__atomic_load_n(&credit->met, __ATOMIC_ACQUIRE) == 0 && yield_trylock(&credit->lock)) {
		if (credit->met == 0)
			__atomic_store_n(&credit->met, greet(credit), __ATOMIC_RELEASE);
		yield_unlock(&credit->lock);
	}
	return __atomic_load_n(&credit->met, __ATOMIC_ACQUIRE);
}

/* The read's id is that of the last packet before it, for its end shows theirs. */
uint16_t
pkt_credit_take(struct pkt_credit *credit, uint32_t sent, uint16_t count)
{
	uint32_t left = (uint32_t)RTE_MAX((int32_t)(credit->limit - sent), 0),
		 taken = RTE_MIN(left, (uint32_t)count);
	struct rdmadev_remote at = {rte_be_to_cpu_64(credit->words.theirs.addr),
				    rte_be_to_cpu_32(credit->words.theirs.rkey)};

	credit->window = RTE_MAX(credit->window, left);
	if (count > 0 && !credit->is_asking && left - taken <= credit->window / 2)
		credit->is_asking = rdmadev_read(credit->qp, sent,
						 sge_of(credit, &credit->words.answer,
							sizeof(credit->words.answer)),
						 at, RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT) == 0;
	return (uint16_t)taken;
}
