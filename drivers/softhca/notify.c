/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file writes CQEs and EQEs to the driver's completion and event queues. */

#include "dma.h"
#include "trace.h"

#define ENTRY_SIZE 64
/* This bit of a CQE's op_own field is set only in error CQEs. */
#define ERROR_OPCODES 0x80

/*
 * Copy a CQE or EQE into its ring slot. The last word holds the owner bit, so it is written last:
 * the driver must not see a partly written entry as valid.
 */
static inline void
publish(uint8_t *slot, const void *entry, uint32_t phase)
{
	rte_be32_t last;

	memcpy(slot, entry, ENTRY_SIZE - sizeof(last));
	memcpy(&last, (const uint8_t *)entry + ENTRY_SIZE - sizeof(last), sizeof(last));
	last |= rte_cpu_to_be_32(phase & PRM_CQE_OWNER_MASK);
	__atomic_store_n((rte_be32_t *)(slot + ENTRY_SIZE) - 1, last, __ATOMIC_RELEASE);
}

static inline bool
is_full(uint32_t producer, uint32_t consumer, uint8_t log_size)
{
	return prm_low24(producer - consumer) >> log_size != 0;
}

/* Apply the value of one of an EQ's doorbells, unless the value names another EQ. */
static bool
take_doorbell(const struct softhca *hca, struct shca_eq *eq, uint32_t value, bool arm)
{
	if (value >> 24 != eq->obj.id)
		return false;
	if (hca->trace != NULL)
		shca_trace_eq_doorbell(hca, eq, value, arm);
	if (prm_low24(value - eq->consumer) <= prm_low24(eq->producer - eq->consumer))
		eq->consumer = value;
	eq->armed |= arm;
	return true;
}

/* Raise an interrupt if the EQ is armed and holds an event. The interrupt disarms the EQ. */
static void
interrupt_if_armed(const struct softhca *hca, struct shca_eq *eq)
{
	if (!eq->armed || prm_low24(eq->producer - eq->consumer) == 0)
		return;
	eq->armed = false;
	if (hca->bus.interrupt != NULL)
		hca->bus.interrupt(hca->bus.context, eq->vector);
}

void
softhca_eq_doorbell(struct softhca *hca, uint32_t uar, uint32_t value, bool arm)
{
	struct shca_eq *eq;

	shca_lock_all(hca);
	eq = shca_find(hca, SHCA_EQ, value >> 24);
	if (eq != NULL && eq->uar->obj.id == uar) {
		take_doorbell(hca, eq, value, arm);
		interrupt_if_armed(hca, eq);
	} else {
		hca->shards->stats[SHCA_BAD_DOORBELLS]++;
	}
	shca_unlock_all(hca);
}

/*
 * Read the EQ's doorbells from its UAR page. When the HCA runs in the driver's process, the page is
 * plain memory, so the HCA is not told of doorbell writes. No EQ has the number 0, so clearing the
 * arming doorbell makes each write to it count once.
 */
static void
read_doorbells(const struct softhca *hca, struct shca_eq *eq)
{
	const rte_be32_t *update = (const rte_be32_t *)(eq->uar->page + PRM_EQ_DOORBELL_UPDATE);
	rte_be32_t *arm = (rte_be32_t *)(eq->uar->page + PRM_EQ_DOORBELL_ARM);

	take_doorbell(hca, eq, rte_be_to_cpu_32(__atomic_load_n(update, __ATOMIC_ACQUIRE)), false);
	if (take_doorbell(hca, eq, rte_be_to_cpu_32(__atomic_load_n(arm, __ATOMIC_ACQUIRE)), true))
		__atomic_store_n(arm, 0, __ATOMIC_RELAXED);
}

void
shca_eq_push(struct shca_shard *shard, struct shca_eq *eq, const struct prm_eqe *eqe)
{
	uint8_t *slot = NULL;

	yield_lock(&eq->lock);
	read_doorbells(shard->hca, eq);
	if (!is_full(eq->producer, eq->consumer, eq->log_size))
		slot = shca_dma_at(shard->hca, &eq->ring,
				   (eq->producer * (uint64_t)ENTRY_SIZE) & (eq->ring.length - 1),
				   ENTRY_SIZE, true);
	if (slot != NULL)
		publish(slot, eqe, eq->producer++ >> eq->log_size);
	else
		shard->stats[SHCA_EVENTS_LOST]++;
	interrupt_if_armed(shard->hca, eq);
	yield_unlock(&eq->lock);
}

void
shca_notify(struct shca_shard *shard, const struct prm_eqe *eqe)
{
	for (uint32_t id = 0; id < shard->hca->tables[SHCA_EQ].size; id++) {
		struct shca_eq *eq = shca_find(shard->hca, SHCA_EQ, id);

		if (eq != NULL && (eq->event_mask >> eqe->type & 1) != 0)
			shca_eq_push(shard, eq, eqe);
	}
}

void
shca_event(struct shca_shard *shard, enum prm_event_type type, uint8_t queue_type, uint32_t number)
{
	struct prm_eqe eqe = {
		.type = type, .queue_type = queue_type, .qp_srq_n = rte_cpu_to_be_32(number)};

	shca_notify(shard, &eqe);
}

bool
softhca_reports_commands(struct softhca *hca)
{
	bool wanted = false;

	for (uint32_t id = 0; id < hca->tables[SHCA_EQ].size; id++) {
		const struct shca_eq *eq = shca_find(hca, SHCA_EQ, id);

		wanted |= eq != NULL && (eq->event_mask >> PRM_EVENT_TYPE_CMD & 1) != 0;
	}
	return wanted;
}

void
softhca_commands_done(struct softhca *hca, uint32_t slots)
{
	struct prm_eqe eqe = {.type = PRM_EVENT_TYPE_CMD, .command_slots = rte_cpu_to_be_32(slots)};

	shca_lock_all(hca);
	shca_notify(hca->shards, &eqe);
	shca_unlock_all(hca);
}

static __rte_cold uint8_t *
cq_fail(struct shca_shard *shard, struct shca_cq *cq, uint8_t syndrome)
{
	struct prm_eqe eqe = {
		.type = PRM_EVENT_TYPE_CQ_ERROR,
		.cqn = rte_cpu_to_be_32(cq->obj.id),
		.cq_syndrome = syndrome,
	};

	cq->failed = true;
	shca_notify(shard, &eqe);
	return NULL;
}

static __rte_always_inline uint8_t *
cq_next_slot(struct shca_shard *shard, struct shca_cq *cq, const uint8_t *payload, uint32_t size)
{
	uint64_t start = ((uint64_t)cq->producer << cq->log_stride) & (cq->ring.length - 1);
	uint64_t end = start + (1u << cq->log_stride);
	uint8_t *slot;

	if (unlikely(is_full(cq->producer, cq->consumer, cq->log_size)) && !cq->ignore_overrun) {
		if (!shca_record_read(shard->hca, &cq->record, 0, &cq->consumer))
			return cq_fail(shard, cq, PRM_CQ_ERROR_SYNDROME_CQ_ACCESS_VIOLATION_ERROR);
		if (is_full(cq->producer, cq->consumer, cq->log_size))
			return cq_fail(shard, cq, PRM_CQ_ERROR_SYNDROME_CQ_OVERRUN);
	}
	/*
	 * A 128-byte CQ slot has the CQE in its second half, and any inline payload in its first.
	 */
	if (size > 0 && !shca_dma_write(shard->hca, &cq->ring, start, payload, size))
		return cq_fail(shard, cq, PRM_CQ_ERROR_SYNDROME_CQ_ACCESS_VIOLATION_ERROR);
	slot = shca_dma_at(shard->hca, &cq->ring, end - ENTRY_SIZE, ENTRY_SIZE, true);
	if (unlikely(slot == NULL))
		return cq_fail(shard, cq, PRM_CQ_ERROR_SYNDROME_CQ_ACCESS_VIOLATION_ERROR);
	return slot;
}

static __rte_always_inline bool
cq_push(struct shca_shard *shard, struct shca_cq *cq, const struct prm_cqe64 *cqe,
	const uint8_t *payload, uint32_t size)
{
	uint8_t *slot;

	shca_sharing_lock(&cq->sharing);
	slot = likely(!cq->failed) ? cq_next_slot(shard, cq, payload, size) : NULL;
	if (likely(slot != NULL)) {
		/*
		 * An error CQE counts as solicited, so it triggers a CQ that is armed for solicited
		 * CQEs.
		 */
		bool solicited = (cqe->op_own & (PRM_CQE_SOLICITED | ERROR_OPCODES)) != 0;

		publish(slot, cqe, cq->producer++ >> cq->log_size);
		if (unlikely(solicited || cq->arming != SHCA_DISARMED))
			shca_cq_note_entry(shard, cq, solicited);
	}
	shca_sharing_unlock(&cq->sharing);
	return slot != NULL;
}

bool
shca_cq_push(struct shca_shard *shard, struct shca_cq *cq, const struct prm_cqe64 *cqe)
{
	return cq_push(shard, cq, cqe, NULL, 0);
}

bool
shca_cq_push_wide(struct shca_shard *shard, struct shca_cq *cq, const struct prm_cqe64 *cqe,
		  const uint8_t *payload, uint32_t size)
{
	return cq_push(shard, cq, cqe, payload, size);
}
