/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file chooses which rings a receiver polls, so that idle peers cost a poll nothing.
 *
 * When a ring has been idle from one periodic review to the next, the receiver asks the sender to
 * ring the bell after its next packet. The receiver polls the ring until one more review, so that
 * it also sees a packet whose sender had not seen the request yet.
 *
 * The bell is only a hint. A sender may be stopped before it rings, or may have failed to map the
 * bell, and any other sender can clear the bell. So the reviews also look at every ring in turn.
 *
 * A receiver that sleeps does not use the bell. It asks each sender to write a byte to the ring's
 * socket after the next packet. The request stands until the byte arrives, so going to sleep costs
 * nothing for the rings that have stayed idle.
 */

#include <rte_cycles.h>

#include "softhca/hca.h"
#include "shm.h"

#define REVIEW_US 200
/* A review stops looking at idle rings once it has seen this many, which bounds a poll's cost. */
#define RINGS_PER_REVIEW 32
/*
 * A sender has no fence between writing a packet and reading the receiver's requests, because a
 * fence would slow every packet. So if a packet and a request are written at the same moment, each
 * side may miss the other's write. The receiver therefore looks at the ring once more, this long
 * after its request. The packet has left the sender's store buffer long before then.
 */
#define SETTLE_US 1000

static uint32_t
bits_in_use(const struct shm_shard *own)
{
	return (uint32_t)RTE_MIN(own->readers_added, (uint64_t)SHM_BELL_BITS);
}

static void
start_polling(struct shm_shard *own, struct shm_end *reader)
{
	if (reader->attention == SHM_BY_BELL)
		LIST_INSERT_HEAD(&own->polled, reader, polled_link);
	reader->attention = SHM_POLLED;
}

void
shm_answer_wake_up(struct shm_shard *own, struct shm_end *reader)
{
	if (!reader->is_unarmed)
		LIST_INSERT_HEAD(&own->unarmed, reader, unarmed_link);
	reader->is_unarmed = true;
	reader->asked_at = 0;
	start_polling(own, reader);
}

void
shm_add_reader(struct shm_shard *own, struct shm_end *reader)
{
	reader->bell_bit = own->readers_added++ % SHM_BELL_BITS;
	LIST_INSERT_HEAD(&own->readers[reader->bell_bit], reader, link);
	shm_answer_wake_up(own, reader);
}

void
shm_remove_reader(struct shm_end *reader)
{
	LIST_REMOVE(reader, link);
	if (reader->attention != SHM_BY_BELL)
		LIST_REMOVE(reader, polled_link);
	if (reader->is_unarmed)
		LIST_REMOVE(reader, unarmed_link);
}

/*
 * Start polling every ring whose bit is set, even a ring that is empty. An empty ring's sender may
 * have rung the bell for a packet that has already been read. That sender will not ring again until
 * the receiver asks it to, so its next packet would otherwise wait for a review.
 */
void
shm_answer_bell(struct shm_shard *own)
{
	struct shm_end *reader;

	for (uint64_t bits = __atomic_exchange_n(own->bell, 0, __ATOMIC_ACQUIRE); bits != 0;
	     bits &= bits - 1)
		LIST_FOREACH(reader, &own->readers[__builtin_ctzll(bits)], link)
			start_polling(own, reader);
}

static void
review_polled(struct shm_end *reader, bool may_leave)
{
	if (reader->slots != reader->slots_at_review || !may_leave) {
		reader->attention = SHM_POLLED;
	} else if (reader->attention == SHM_POLLED) {
		reader->attention = SHM_LEAVING;
		__atomic_fetch_add(&reader->ring->requests.bells, 1, __ATOMIC_RELAXED);
	} else {
		reader->attention = SHM_BY_BELL;
		LIST_REMOVE(reader, polled_link);
	}
	reader->slots_at_review = reader->slots;
}

void
shm_review_readers(struct shm_shard *own, const struct shca_shard *shard)
{
	uint64_t polled = 0, rings = 0;
	struct shm_end *reader, *next;

	for (reader = LIST_FIRST(&own->polled); reader != NULL; reader = next) {
		next = LIST_NEXT(reader, polled_link);
		review_polled(reader, ++polled > SHM_ALWAYS_POLLED);
	}
	for (uint32_t i = 0; i < bits_in_use(own) && rings < RINGS_PER_REVIEW; i++) {
		own->reviewed_bit = (own->reviewed_bit + 1) % bits_in_use(own);
		LIST_FOREACH(reader, &own->readers[own->reviewed_bit], link) {
			rings++;
			if (reader->attention == SHM_BY_BELL && shm_has_packet(reader))
				start_polling(own, reader);
		}
	}
	own->next_review = shard->now + shca_us_to_ticks(shard->hca, REVIEW_US);
}

uint32_t
shm_arm_readers(struct shm_shard *own, const struct shca_shard *shard)
{
	const uint64_t settled = rte_rdtsc() - shca_us_to_ticks(shard->hca, SETTLE_US);
	struct shm_end *reader, *next;

	for (reader = LIST_FIRST(&own->unarmed); reader != NULL; reader = next) {
		next = LIST_NEXT(reader, unarmed_link);
		if (reader->asked_at == 0) {
			__atomic_fetch_add(&reader->ring->requests.wake_ups, 1, __ATOMIC_SEQ_CST);
			reader->asked_at = rte_rdtsc();
		} else if (reader->asked_at <= settled) {
			LIST_REMOVE(reader, unarmed_link);
			reader->is_unarmed = false;
		}
		reader->backoff_until = 0;
		if (shm_has_packet(reader))
			start_polling(own, reader);
	}
	return LIST_EMPTY(&own->unarmed) ? UINT32_MAX : SETTLE_US;
}
