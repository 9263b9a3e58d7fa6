/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The background service runs the shards that no application thread is polling. */

#include <rte_cycles.h>

#include "softhca/progress.h"
#include "softhca/transport/qp.h"

/* When the background thread runs out of work, it keeps polling for this long before it sleeps. */
#define SERVICE_LINGER_US 50
/* softhca_service() returns to its caller after this long, even if it still has work. */
#define SERVICE_SLICE_US 1000
/*
 * If a QP cannot send because the link is full, the background service thread retries after
 * sleeping for this long.
 */
#define SERVICE_BLOCKED_US 100
/*
 * The service thread sleeps for at most this long. On waking, it does the work of any QPs that no
 * application thread is polling.
 */
#define SERVICE_TICK_US 4000

/**
 * Prepare a shard (a group of QPs) before the background service thread sleeps. Ask the link to
 * wake the thread when a packet arrives for the shard, and then do any pending work.
 * @return The number of microseconds for which the thread may sleep.
 */
static uint32_t
prepare_to_sleep(struct shca_shard *shard)
{
	struct softhca *hca = shard->hca;
	uint64_t wait_us = SERVICE_TICK_US;
	uint32_t link_wait_us;

	yield_lock(&shard->lock);
	shard->now = rte_rdtsc();
	link_wait_us = hca->link->ops->arm(hca->link, shard);
	if (shca_run_locked(shard) > 0)
		wait_us = 0;
	else if (!TAILQ_EMPTY(&shard->active))
		wait_us = SERVICE_BLOCKED_US;
	else if (shard->next_timer < shard->now + shca_us_to_ticks(hca, SERVICE_TICK_US))
		wait_us = (shard->next_timer - RTE_MIN(shard->next_timer, shard->now)) * 1000 /
			  hca->ticks_per_ms;
	yield_unlock(&shard->lock);
	return RTE_MIN((uint32_t)wait_us, link_wait_us);
}

uint32_t
softhca_service(struct softhca *hca)
{
	uint64_t start = rte_rdtsc(), linger_until = 0;
	uint32_t wait_us = SERVICE_TICK_US, shards;

	hca->link->ops->service(hca->link, hca->shards);
	wait_us = RTE_MIN(wait_us, shca_port_sweep(hca));
	do {
		shards = shca_unpolled_shards(hca);
		if (shca_run_shards(hca, shards) > 0)
			linger_until = rte_rdtsc() + shca_us_to_ticks(hca, SERVICE_LINGER_US);
		shca_moderation_tick(hca);
		if (rte_rdtsc() - start > shca_us_to_ticks(hca, SERVICE_SLICE_US))
			return 0;
	} while (rte_rdtsc() < linger_until);

	for (; shards != 0; shards &= shards - 1) {
		uint32_t shard_wait_us = prepare_to_sleep(&hca->shards[__builtin_ctz(shards)]);

		wait_us = RTE_MIN(wait_us, shard_wait_us);
	}
	return RTE_MIN(wait_us, shca_moderation_tick(hca));
}
