/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The receiver writes its count of messages, in its own byte order, to the word in the sender's
 * key. */

#include "perf.h"

bool
credit_is_needed(const struct session *s)
{
	const struct perf_test *test = s->options->test;

	return test->verb == PERF_SEND && test->bandwidth &&
	       (rdmadev_info(s->dev)->caps & RDMADEV_CAP_RNR) == 0;
}

int
credit_create(struct session *s)
{
	if (!credit_is_needed(s))
		return 0;
	return perf_library(rdmadev_mr_register(
		s->dev, NULL, &s->credit.granted, sizeof(s->credit.granted),
		RDMADEV_ACCESS_LOCAL_WRITE | RDMADEV_ACCESS_REMOTE_WRITE, &s->credit.mr));
}

uint64_t
credit_left(const struct session *s, uint64_t sent)
{
	uint32_t out = (uint32_t)sent - __atomic_load_n(&s->credit.granted, __ATOMIC_ACQUIRE);

	/* A count above ours is a late one from the size before. */
	if (out > INT32_MAX)
		out = (uint32_t)sent;
	return out < s->rx_depth ? s->rx_depth - out : 0;
}

/* perftest's sender stops one short of the depth, so it needs one more word than ours. */
int
credit_grant(struct session *s, uint64_t received)
{
	uint32_t count = (uint32_t)received;

	if (received - s->credit.told < RTE_MAX(s->rx_depth / 3, 1u) ||
	    s->credit.told + s->rx_depth - !s->channel.peer_is_ours >= s->options->iterations ||
	    s->credit.in_flight >= s->options->tx_depth)
		return 0;
	s->credit.told = received;
	s->credit.in_flight++;
	return perf_library(rdmadev_write(s->qp, 0, rdmadev_inline_sge(&count, sizeof(count)),
					  s->remote,
					  RDMADEV_F_INLINE | RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT));
}
