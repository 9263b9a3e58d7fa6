/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The figures of a run. Times are in clock ticks until they are summed up. */

#ifndef PERF_STATS_H
#define PERF_STATS_H

#include <stddef.h>
#include <stdint.h>

/* Samples below 2^13 ticks are kept exactly, and longer ones to 1 part in 8,192. */
#define STATS_LOG_STEPS 12
#define STATS_LOG_RANGE 44 /* percentiles stop there, at over an hour; the maximum does not */
#define STATS_BUCKETS ((size_t)(STATS_LOG_RANGE - STATS_LOG_STEPS + 1) << STATS_LOG_STEPS)

/** Any number of latency samples, in 1 MiB. */
struct stats {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	double mean;
	double squares; /* of the distances from the mean, by Welford's method */
	uint64_t buckets[STATS_BUCKETS];
};

#define STATS_STEPS_PER_NINE 10
#define STATS_NINES 5
#define STATS_CURVE (STATS_NINES * STATS_STEPS_PER_NINE + 1)
#define STATS_BINS 20

struct latency_result {
	uint64_t count; /* all else is zero without samples */
	double min;
	double max;
	double median;
	double mean;
	double deviation;
	/* These five are set however few the samples are. Show them by stats_percentile(). */
	double p90;
	double p99;
	double p99_9;
	double p99_99;
	double p99_999;
	double curve[STATS_CURVE]; /* point i has one sample in 10^(i / 10) above it */
	uint64_t bins[STATS_BINS]; /* from min to max, each wider than the last by one factor */
};

void stats_reset(struct stats *stats);
void stats_add(struct stats *stats, uint64_t ticks);
/** Sum up, in units of @p ticks_per_unit. Percentiles are by nearest rank. */
struct latency_result stats_summary(const struct stats *stats, double ticks_per_unit);

/**
 * The percentile with this many nines, from 1 for 90% to 5 for 99.999%.
 * @return NAN with fewer than 10^nines samples, where it would only repeat the maximum.
 */
double stats_percentile(const struct latency_result *result, unsigned int nines);

/** Where a bin starts. */
double stats_bin_edge(const struct latency_result *result, size_t bin);

/** When a number of messages had been posted, or had completed. */
struct mark {
	uint64_t messages;
	uint64_t time;
};

/** In messages a tick. */
double stats_rate(struct mark start, struct mark end);

/**
 * The best rate, in messages a tick, over any run of messages from a post to a completion that
 * lasts at least @p shortest ticks, or is the whole run. A post's count is of the messages before
 * it.
 */
double stats_peak_rate(const struct mark *posts, size_t post_count, const struct mark *completions,
		       size_t completion_count, uint64_t shortest);

/** A count that rises in steps, such as 100 messages for one completion, cut into periods. */
struct tally {
	struct mark last; /* the latest step */
	struct mark edge; /* where this period starts */
	uint64_t longest_wait; /* for a step, in this period */
	uint64_t usual_wait; /* the same, in the latest period that had a step */
};

static inline void
tally_start(struct tally *tally, uint64_t now)
{
	*tally = (struct tally){.last.time = now, .edge.time = now};
}

static inline void
tally_step(struct tally *tally, struct mark step)
{
	uint64_t wait = step.time - tally->last.time;

	if (wait > tally->longest_wait)
		tally->longest_wait = wait;
	tally->last = step;
}

/**
 * End a period at its last step, so that no step counts without the time that it took. Time beyond
 * the usual wait for a step is a stall, and stays in the period.
 * @return The period's rate, in messages a tick.
 */
double tally_cut(struct tally *tally, uint64_t now);

#endif
