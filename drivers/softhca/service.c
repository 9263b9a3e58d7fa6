/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The background service runs the shards that no application thread is polling.
 *
 * The service thread has no periodic tick on an idle HCA. Before it sleeps, it arms the link for
 * each unpolled shard, and records in the shard's service_at when it will be back. A thread that
 * then leaves earlier work in the shard wakes the service thread. A polled shard is different,
 * because its thread may stop polling without notice. The service thread looks at such a shard
 * every few milliseconds, and nothing needs to wake it.
 */

#include <rte_cycles.h>

#include "softhca/progress.h"
#include "softhca/transport/qp.h"

/* When the service thread runs out of work, it keeps polling for this long before it sleeps. */
#define LINGER_US 50
/* softhca_service() returns to its caller after this long, even if it still has work. */
#define SLICE_US 1000
/*
 * If a QP cannot send because the link is full, the service thread retries after this long. While
 * the link stays full, the pause grows up to LONGEST_LOOK_US.
 */
#define BLOCKED_US 100
/* The pause between looks at the polled shards doubles from SHCA_TAKEOVER_US up to this value. */
#define LONGEST_LOOK_US 4000
/* The polled_at of a shard whose thread has gone to sleep. */
#define HANDED_OVER 1
#define NEVER UINT64_MAX

static uint64_t
time_after(const struct shca_shard *shard, uint32_t us)
{
	return us == UINT32_MAX ? NEVER : shard->now + shca_us_to_ticks(shard->hca, us);
}

static uint32_t
us_until(const struct softhca *hca, uint64_t time)
{
	const uint64_t now = rte_rdtsc();

	if (time <= now)
		return 0;
	if ((time - now) / hca->ticks_per_ms >= UINT32_MAX / 1000)
		return UINT32_MAX;
	return (uint32_t)((time - now) * 1000 / hca->ticks_per_ms + 1);
}

/* Return the TSC time at which a locked shard must next be run, even if no packet arrives. */
static uint64_t
next_work(const struct shca_shard *shard)
{
	uint64_t retry_at = shard->now;

	if (!shca_shard_has_work(shard))
		return shard->next_timer;
	if (TAILQ_EMPTY(&shard->active) && shard->now > shard->worked_at)
		retry_at += (shard->now - shard->worked_at) / 4;
	retry_at = RTE_MAX(retry_at, time_after(shard, BLOCKED_US));
	retry_at = RTE_MIN(retry_at, time_after(shard, LONGEST_LOOK_US));
	return RTE_MIN(shard->next_timer, retry_at);
}

/*
 * Ask the link to wake the service thread when a packet arrives for a locked shard, and then do the
 * pending work. Return the TSC time at which the shard must next be run.
 */
static uint64_t
prepare_to_sleep(struct shca_shard *shard)
{
	struct shca_link *link = shard->hca->link;
	uint32_t link_wait_us;

	shard->now = rte_rdtsc();
	link_wait_us = link->ops->arm(link, shard);
	if (shca_run_locked(shard) > 0)
		return shard->now;
	return RTE_MIN(next_work(shard), time_after(shard, link_wait_us));
}

static void
wake(const struct softhca *hca)
{
	if (hca->bus.wake != NULL)
		hca->bus.wake(hca->bus.context);
}

void
shca_service_wake(struct shca_shard *shard)
{
	if (__atomic_exchange_n(&shard->service_at, 0, __ATOMIC_SEQ_CST) != 0)
		wake(shard->hca);
}

void
shca_service_check(struct shca_shard *shard)
{
	const uint64_t service_at = __atomic_load_n(&shard->service_at, __ATOMIC_RELAXED);
	/* Fault injection may be holding a packet back. */
	const uint64_t due = shard->faults != NULL ? shard->now : next_work(shard);

	if (due < service_at)
		shca_service_wake(shard);
}

/* Give a shard to the service thread. Return whether that thread must be woken for it. */
static bool
hand_over_shard(struct shca_shard *shard)
{
	uint64_t due, service_at;

	yield_lock(&shard->lock);
	/*
	 * softhca_service() clears service_at, and then reads polled_at. So either it finds the
	 * shard unpolled, or this function finds that service_at is 0.
	 */
	__atomic_store_n(&shard->polled_at, HANDED_OVER, __ATOMIC_SEQ_CST);
	due = prepare_to_sleep(shard);
	service_at = __atomic_load_n(&shard->service_at, __ATOMIC_SEQ_CST)
			     ?: time_after(shard, LONGEST_LOOK_US);
	yield_unlock(&shard->lock);
	return due < service_at;
}

void
softhca_hand_over(struct softhca *hca, uint32_t cqn, bool all)
{
	const struct shca_cq *cq = shca_find(hca, SHCA_CQ, cqn);
	const uint32_t own = __atomic_load_n(&cq->sharing.shards, __ATOMIC_RELAXED);
	const uint32_t shards = all ? own | ~shca_unpolled_shards(hca) : own;
	bool is_late = false;

	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		if ((shards >> i & 1) != 0)
			is_late |= hand_over_shard(&hca->shards[i]);
	if (is_late)
		wake(hca);
}

/*
 * Run the unpolled shards until they have no more work. The thread then polls for LINGER_US more,
 * unless the work was only in shards whose application thread has gone to sleep to save CPU time.
 * @return false if the time slice ran out first.
 */
static bool
run_until_idle(struct softhca *hca, uint32_t *shards)
{
	uint64_t start = rte_rdtsc(), linger_until = 0;
	bool worked;

	do {
		worked = false;
		*shards = shca_unpolled_shards(hca);
		for (uint32_t left = *shards; left != 0; left &= left - 1) {
			const struct shca_shard *shard = &hca->shards[__builtin_ctz(left)];
			const uint64_t polled_at =
				__atomic_load_n(&shard->polled_at, __ATOMIC_RELAXED);

			if (shca_run_shards(hca, UINT32_C(1) << shard->index) == 0)
				continue;
			worked = true;
			if (polled_at != HANDED_OVER)
				linger_until = rte_rdtsc() + shca_us_to_ticks(hca, LINGER_US);
		}
		shca_moderation_tick(hca);
		if (rte_rdtsc() - start > shca_us_to_ticks(hca, SLICE_US))
			return false;
	} while (worked || rte_rdtsc() < linger_until);
	return true;
}

static uint64_t
leave_shard(struct shca_shard *shard)
{
	uint64_t due;

	yield_lock(&shard->lock);
	due = prepare_to_sleep(shard);
	/*
	 * Another shard queues a packet without this shard's lock, and then calls
	 * shca_service_wake(). Either that call sees the new time, or this function sees the
	 * packet.
	 */
	(void)__atomic_exchange_n(&shard->service_at, due, __ATOMIC_SEQ_CST);
	yield_unlock(&shard->lock);
	return __atomic_load_n(&shard->inter_shard.count, __ATOMIC_RELAXED) > 0 ? 0 : due;
}

/* Return the number of microseconds until the next look at the polled shards. */
static uint32_t
next_look(struct softhca *hca, uint32_t unpolled)
{
	if (unpolled == (UINT32_C(1) << SHCA_SHARDS) - 1) {
		hca->look_us = 0;
		return UINT32_MAX;
	}
	hca->look_us = RTE_MIN(2 * hca->look_us ?: SHCA_TAKEOVER_US, (uint32_t)LONGEST_LOOK_US);
	return hca->look_us;
}

uint32_t
softhca_service(struct softhca *hca)
{
	uint64_t due = NEVER;
	uint32_t wait_us, shards;

	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		if (__atomic_load_n(&hca->shards[i].service_at, __ATOMIC_RELAXED) != 0)
			__atomic_store_n(&hca->shards[i].service_at, 0, __ATOMIC_RELAXED);
	rte_smp_mb();
	hca->link->ops->service(hca->link, hca->shards);
	wait_us = shca_port_sweep(hca);
	if (!run_until_idle(hca, &shards))
		return 0;
	wait_us = RTE_MIN(wait_us, next_look(hca, shards));
	for (; shards != 0; shards &= shards - 1)
		due = RTE_MIN(due, leave_shard(&hca->shards[__builtin_ctz(shards)]));
	wait_us = RTE_MIN(wait_us, shca_moderation_tick(hca));
	return RTE_MIN(wait_us, us_until(hca, due));
}
