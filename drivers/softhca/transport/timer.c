/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file keeps the timers of a shard's QPs in a binary heap.
 *
 * A QP restarts or stops its timer for nearly every ACK, and the timer hardly ever expires. So
 * postponing or stopping a timer only changes qp->deadline, and leaves the heap's entry at its old
 * time. The entry is corrected when that time comes.
 */

#include <stdlib.h>

#include "qp.h"

/* At most this many entries are handled before the HCA checks for received packets again. */
#define TIMERS_PER_PASS 64

struct shca_timer {
	uint64_t due;
	struct shca_qp *qp;
};

bool
shca_timers_reserve(struct shca_shard *shard)
{
	struct shca_timer *timers;

	if (shard->timer_capacity >= shard->qps)
		return true;
	timers = reallocarray(shard->timers, 2 * (size_t)shard->qps, sizeof(*timers));
	if (timers == NULL)
		return false;
	shard->timers = timers;
	shard->timer_capacity = 2 * shard->qps;
	return true;
}

void
shca_timers_free(struct shca_shard *shard)
{
	free(shard->timers);
	shard->timers = NULL;
	shard->timer_capacity = 0;
}

static void
store(struct shca_shard *shard, uint32_t index, struct shca_timer timer)
{
	shard->timers[index] = timer;
	timer.qp->timer_index = index;
}

/* Put @p timer in the place of the entry at @p index, and restore the heap's order. */
static void
replace(struct shca_shard *shard, uint32_t index, struct shca_timer timer)
{
	const struct shca_timer *timers = shard->timers;

	for (; index > 0 && timer.due < timers[(index - 1) / 2].due; index = (index - 1) / 2)
		store(shard, index, timers[(index - 1) / 2]);
	for (uint32_t child; (child = 2 * index + 1) < shard->timer_count; index = child) {
		child +=
			child + 1 < shard->timer_count && timers[child + 1].due < timers[child].due;
		if (timer.due <= timers[child].due)
			break;
		store(shard, index, timers[child]);
	}
	store(shard, index, timer);
	shard->next_timer = timers[0].due;
}

void
shca_timer_advance(struct shca_qp *qp)
{
	struct shca_shard *shard = qp->shard;
	const uint32_t index = qp->timer_due != 0 ? qp->timer_index : shard->timer_count++;

	qp->timer_due = qp->deadline;
	replace(shard, index, (struct shca_timer){qp->deadline, qp});
}

void
shca_timer_remove(struct shca_qp *qp)
{
	struct shca_shard *shard = qp->shard;

	if (qp->timer_due == 0)
		return;
	qp->timer_due = 0;
	if (--shard->timer_count == 0)
		shard->next_timer = UINT64_MAX;
	else if (qp->timer_index != shard->timer_count)
		replace(shard, qp->timer_index, shard->timers[shard->timer_count]);
}

void
shca_timers_run(struct shca_shard *shard)
{
	for (uint32_t i = 0; i < TIMERS_PER_PASS && shard->next_timer <= shard->now; i++) {
		struct shca_qp *qp = shard->timers[0].qp;

		shca_timer_remove(qp);
		if (qp->deadline > shard->now)
			shca_timer_advance(qp);
		else if (qp->deadline != 0)
			shca_requester_timer(qp);
	}
}
