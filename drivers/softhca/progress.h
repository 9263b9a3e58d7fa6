/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* These functions of progress.c run shards on behalf of the background service. */

#ifndef SOFTHCA_PROGRESS_H
#define SOFTHCA_PROGRESS_H

#include <stdint.h>

struct shca_shard;
struct softhca;

/** Do one round of work for a shard whose lock the caller holds. @return The amount of work. */
uint32_t shca_run_locked(struct shca_shard *shard);

/**
 * Do one round of work for each unlocked shard in the bit mask @p shards, without counting as the
 * thread that polls them. @return The amount of work.
 */
uint32_t shca_run_shards(struct softhca *hca, uint32_t shards);

/** Return the bit mask of the shards that no thread has polled lately. */
uint32_t shca_unpolled_shards(const struct softhca *hca);

#endif
