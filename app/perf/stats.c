/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <math.h>
#include <string.h>

#include "stats.h"

static size_t
bucket_of(uint64_t ticks)
{
	int shift = 63 - __builtin_clzll(ticks | 1) - STATS_LOG_STEPS;

	if (shift <= 0)
		return ticks;
	if (ticks >> STATS_LOG_RANGE != 0)
		return STATS_BUCKETS - 1;
	return ((size_t)shift << STATS_LOG_STEPS) + (ticks >> shift);
}

static uint64_t
middle_of(size_t bucket)
{
	int shift = (int)(bucket >> STATS_LOG_STEPS) - 1;

	if (shift <= 0)
		return bucket;
	return ((bucket - ((size_t)shift << STATS_LOG_STEPS)) << shift) +
	       (UINT64_C(1) << (shift - 1));
}

void
stats_reset(struct stats *stats)
{
	memset(stats, 0, sizeof(*stats));
	stats->min = UINT64_MAX;
}

void
stats_add(struct stats *stats, uint64_t ticks)
{
	double distance = (double)ticks - stats->mean;

	stats->count++;
	stats->mean += distance / (double)stats->count;
	stats->squares += distance * ((double)ticks - stats->mean);
	if (ticks < stats->min)
		stats->min = ticks;
	if (ticks > stats->max)
		stats->max = ticks;
	stats->buckets[bucket_of(ticks)]++;
}

static double
percentile(const struct stats *stats, uint64_t per_thousand)
{
	uint64_t rank = (stats->count * per_thousand + 999) / 1000, seen = 0, value;
	size_t bucket = 0;

	if (rank == stats->count)
		return (double)stats->max;
	while ((seen += stats->buckets[bucket]) < rank)
		bucket++;
	value = middle_of(bucket);
	return (double)(value < stats->min ? stats->min : value > stats->max ? stats->max : value);
}

struct latency_result
stats_summary(const struct stats *stats, double ticks_per_unit)
{
	return (struct latency_result){
		.min = (double)stats->min / ticks_per_unit,
		.max = (double)stats->max / ticks_per_unit,
		.median = percentile(stats, 500) / ticks_per_unit,
		.mean = stats->mean / ticks_per_unit,
		.deviation = sqrt(stats->squares / (double)stats->count) / ticks_per_unit,
		.p99 = percentile(stats, 990) / ticks_per_unit,
		.p99_9 = percentile(stats, 999) / ticks_per_unit,
	};
}

double
stats_peak_rate(const struct mark *posts, size_t post_count, const struct mark *completions,
		size_t completion_count)
{
	double best = 0;

	for (const struct mark *end = completions; end != completions + completion_count; end++) {
		for (size_t i = 0; i < post_count && posts[i].messages < end->messages; i++) {
			double messages = (double)(end->messages - posts[i].messages);
			double ticks = (double)(end->time - posts[i].time);

			if (ticks > 0 && messages > best * ticks)
				best = messages / ticks;
		}
	}
	return best;
}
