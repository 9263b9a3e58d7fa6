/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Writing completions and events to the driver's rings. */

#include "dma.h"

#define ENTRY_SIZE 64

/* The last word of an entry holds its owner bit, and is written after all the rest. */
static inline void
publish(uint8_t *slot, const void *entry, uint32_t lap)
{
	rte_be32_t last;

	memcpy(slot, entry, ENTRY_SIZE - sizeof(last));
	memcpy(&last, (const uint8_t *)entry + ENTRY_SIZE - sizeof(last), sizeof(last));
	last |= rte_cpu_to_be_32(lap & PRM_CQE_OWNER_MASK);
	__atomic_store_n((rte_be32_t *)(slot + ENTRY_SIZE) - 1, last, __ATOMIC_RELEASE);
}

static inline bool
is_full(uint32_t producer, uint32_t consumer, uint8_t log_size)
{
	return prm_low24(producer - consumer) >> log_size != 0;
}

/* Either of two registers may hold the newer index, and the EQs of a page share them. */
static void
read_eq_doorbells(struct shca_eq *eq)
{
	static const size_t offsets[] = {PRM_EQ_DOORBELL_ARM, PRM_EQ_DOORBELL_UPDATE};

	for (size_t i = 0; i < RTE_DIM(offsets); i++) {
		rte_be32_t *reg = (rte_be32_t *)(eq->uar->page + offsets[i]);
		uint32_t value = rte_be_to_cpu_32(__atomic_load_n(reg, __ATOMIC_ACQUIRE));

		if (value >> 24 == eq->obj.id &&
		    prm_low24(value - eq->consumer) <= prm_low24(eq->producer - eq->consumer))
			eq->consumer = value;
	}
}

static void
eq_push(struct shca_lane *lane, struct shca_eq *eq, const struct prm_eqe *eqe)
{
	uint8_t *slot = NULL;

	shca_lock(&eq->lock);
	read_eq_doorbells(eq);
	if (!is_full(eq->producer, eq->consumer, eq->log_size))
		slot = shca_dma_at(lane->hca, &eq->ring,
				   (eq->producer * (uint64_t)ENTRY_SIZE) & (eq->ring.length - 1),
				   ENTRY_SIZE, true);
	if (slot != NULL)
		publish(slot, eqe, eq->producer++ >> eq->log_size);
	else
		lane->stats[SHCA_EVENTS_LOST]++;
	shca_unlock(&eq->lock);
}

static void
broadcast(struct shca_lane *lane, const struct prm_eqe *eqe)
{
	for (uint32_t id = 0; id < lane->hca->tables[SHCA_EQ].size; id++) {
		struct shca_eq *eq = shca_find(lane->hca, SHCA_EQ, id);

		if (eq != NULL && (eq->event_mask >> eqe->type & 1) != 0)
			eq_push(lane, eq, eqe);
	}
}

void
shca_event(struct shca_lane *lane, enum prm_event_type type, uint32_t number)
{
	struct prm_eqe eqe = {.type = type, .qp_srq_n = rte_cpu_to_be_32(number)};

	broadcast(lane, &eqe);
}

static __rte_cold uint8_t *
cq_fail(struct shca_lane *lane, struct shca_cq *cq, uint8_t syndrome)
{
	struct prm_eqe eqe = {
		.type = PRM_EVENT_TYPE_CQ_ERROR,
		.cqn = rte_cpu_to_be_32(cq->obj.id),
		.cq_syndrome = syndrome,
	};

	cq->failed = true;
	broadcast(lane, &eqe);
	return NULL;
}

static inline uint8_t *
cq_next_slot(struct shca_lane *lane, struct shca_cq *cq)
{
	uint64_t end = (((uint64_t)cq->producer << cq->log_stride) & (cq->ring.length - 1)) +
		       (1u << cq->log_stride);
	uint8_t *slot;

	if (unlikely(is_full(cq->producer, cq->consumer, cq->log_size)) && !cq->ignore_overrun) {
		if (!shca_record_read(lane->hca, &cq->record, 0, &cq->consumer))
			return cq_fail(lane, cq, PRM_CQ_ERROR_SYNDROME_CQ_ACCESS_VIOLATION_ERROR);
		if (is_full(cq->producer, cq->consumer, cq->log_size))
			return cq_fail(lane, cq, PRM_CQ_ERROR_SYNDROME_CQ_OVERRUN);
	}
	/* A 128-byte slot has the entry in its second half. */
	slot = shca_dma_at(lane->hca, &cq->ring, end - ENTRY_SIZE, ENTRY_SIZE, true);
	return likely(slot != NULL)
		       ? slot
		       : cq_fail(lane, cq, PRM_CQ_ERROR_SYNDROME_CQ_ACCESS_VIOLATION_ERROR);
}

bool
shca_cq_push(struct shca_lane *lane, struct shca_cq *cq, const struct prm_cqe64 *cqe)
{
	uint8_t *slot;

	shca_sharing_lock(&cq->sharing);
	slot = likely(!cq->failed) ? cq_next_slot(lane, cq) : NULL;
	if (likely(slot != NULL))
		publish(slot, cqe, cq->producer++ >> cq->log_size);
	shca_sharing_unlock(&cq->sharing);
	return slot != NULL;
}
