/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file generates completion events. An armed CQ sends one event to its EQ when it has a new
 * CQE, and CQ moderation may delay the event.
 *
 * A CQ's arming state is protected like its producer index: by the lock of any shard that uses the
 * CQ, together with the CQ's sharing lock. Only the drivers of the PCI device use moderation. One
 * thread runs that whole device, so the list of delayed events needs no lock.
 */

#include <sys/queue.h>

#include "trace.h"

#define SEQUENCE_SHIFT 28

void
shca_cq_cancel_delayed_event(struct shca_cq *cq)
{
	if (cq->event_at != 0)
		LIST_REMOVE(cq, delayed_event_link);
	cq->event_at = 0;
}

static void
fire(struct shca_shard *shard, struct shca_cq *cq)
{
	/*
	 * A completion EQE carries the CQ number in the field where other EQEs carry a QP number.
	 */
	struct prm_eqe eqe = {.type = PRM_EVENT_TYPE_COMP,
			      .qp_srq_n = rte_cpu_to_be_32(cq->obj.id)};

	shca_cq_cancel_delayed_event(cq);
	cq->arming = SHCA_DISARMED;
	cq->has_fired = true;
	cq->notified_end = cq->producer;
	shca_eq_push(shard, cq->eq, &eqe);
}

/*
 * A CQE raises an event only if the driver has not consumed it, and it is newer than the CQ's last
 * event. A card keeps the second index in the CQ context's last_notified_index. perftest's
 * run_iter_lat_send() relies on this rule, because it arms the CQ before it polls.
 */
static void
fire_if_due(struct shca_shard *shard, struct shca_cq *cq)
{
	const uint32_t waiting =
		RTE_MIN(prm_low24(cq->producer - cq->armed_at), cq->producer - cq->notified_end);

	if (cq->arming == SHCA_DISARMED || waiting == 0 ||
	    (cq->arming == SHCA_ARMED_FOR_SOLICITED && cq->producer - cq->solicited_end >= waiting))
		return;
	if (cq->period_us == 0 || (cq->max_count != 0 && waiting >= cq->max_count)) {
		fire(shard, cq);
	} else if (cq->event_at == 0) {
		cq->event_at = rte_rdtsc() + shca_us_to_ticks(shard->hca, cq->period_us);
		LIST_INSERT_HEAD(&shard->hca->delayed_event_cqs, cq, delayed_event_link);
	}
}

void
shca_cq_note_entry(struct shca_shard *shard, struct shca_cq *cq, bool solicited)
{
	if (solicited)
		cq->solicited_end = cq->producer;
	fire_if_due(shard, cq);
}

static void
arm(struct shca_shard *shard, struct shca_cq *cq, uint32_t command)
{
	const uint8_t sequence = command >> SEQUENCE_SHIFT & 3;

	/*
	 * Ignore a stale doorbell, which repeats the sequence number of an arm request that has
	 * already produced an event.
	 */
	if (cq->has_fired && sequence == cq->sequence)
		return;
	/* The fast path remembers that a CQ is disarmed until the shard's epoch changes. */
	if (cq->arming == SHCA_DISARMED) {
		shard->epoch++;
		shard->recent.receiver = NULL;
	}
	if ((command & PRM_CQ_DB_REQ_NOT_SOL) == 0)
		cq->arming = SHCA_ARMED;
	else if (cq->arming == SHCA_DISARMED)
		cq->arming = SHCA_ARMED_FOR_SOLICITED;
	cq->sequence = sequence;
	cq->has_fired = false;
	cq->armed_at = command;
	fire_if_due(shard, cq);
}

void
softhca_cq_doorbell(struct softhca *hca, uint32_t uar, uint32_t command, uint32_t cqn)
{
	struct shca_shard *shard = &hca->shards[uar % SHCA_SHARDS];
	struct shca_cq *cq;

	/* Lock a shard that uses the CQ. Any shard's lock keeps the set of those shards stable. */
	for (;;) {
		uint32_t shards;

		yield_lock(&shard->lock);
		cq = shca_find(hca, SHCA_CQ, prm_low24(cqn));
		shards = cq != NULL ? cq->sharing.shards : 0;
		if (shards == 0 || (shards >> shard->index & 1) != 0)
			break;
		yield_unlock(&shard->lock);
		shard = &hca->shards[__builtin_ctz(shards)];
	}
	if (cq == NULL || cq->uar->obj.id != uar) {
		shard->stats[SHCA_BAD_DOORBELLS]++;
	} else {
		if (hca->trace != NULL)
			shca_trace_cq_doorbell(hca, cq, command, cqn);
		shca_sharing_lock(&cq->sharing);
		arm(shard, cq, command);
		shca_sharing_unlock(&cq->sharing);
	}
	yield_unlock(&shard->lock);
}

uint32_t
shca_moderation_tick(struct softhca *hca)
{
	uint64_t now = rte_rdtsc(), wait = UINT32_MAX;
	struct shca_cq *cq, *next;

	for (cq = LIST_FIRST(&hca->delayed_event_cqs); cq != NULL; cq = next) {
		next = LIST_NEXT(cq, delayed_event_link);
		if (now >= cq->event_at)
			fire(hca->shards, cq);
		else
			wait = RTE_MIN(wait, (cq->event_at - now) * 1000 / hca->ticks_per_ms);
	}
	return (uint32_t)wait;
}
