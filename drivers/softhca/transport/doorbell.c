/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file handles send doorbells, both plain 8-byte doorbells and BlueFlame copies of a WQE. */

#include <rte_cycles.h>

#include "softhca/dma.h"
#include "softhca/pcie.h"
#include "softhca/trace.h"
#include "wqe.h"

#define HALF_SIZE (1u << (SHCA_LOG_BF_REG_SIZE - 1))

static bool
is_nop(const struct prm_wqe_ctrl_seg *ctrl)
{
	return (uint8_t)rte_be_to_cpu_32(ctrl->opmod_idx_opcode) == PRM_OPCODE_NOP;
}

/*
 * Check that the BlueFlame copy of a WQE equals the WQE in the SQ. A card may execute either copy,
 * so a difference is a driver bug.
 */
static __rte_noinline bool
blueflame_matches_ring(const struct shca_qp *qp, const uint8_t *copy)
{
	const struct prm_wqe_ctrl_seg *ctrl = (const struct prm_wqe_ctrl_seg *)copy;
	uint32_t ds = rte_be_to_cpu_32(ctrl->qpn_ds) & PRM_WQE_CTRL_DS_MASK;
	uint16_t index = (uint16_t)(rte_be_to_cpu_32(ctrl->opmod_idx_opcode) >> 8);
	struct shca_wqe_buffer buffer;
	const uint8_t *wqe;

	/*
	 * Skip the comparison if an earlier doorbell already announced this WQE: the driver may
	 * have reused the WQE's place in the SQ since then.
	 */
	if (qp->shard->hca->blueflame && (int16_t)(index - qp->req.submitted) < 0)
		return true;
	if (!qp->shard->hca->blueflame || ds * PRM_SEND_WQE_DS > HALF_SIZE ||
	    prm_wqebb_count(ds) > qp->sq_wqebbs)
		return false;
	wqe = shca_send_fetch(qp, index, ds, &buffer);
	return wqe != NULL &&
	       memcmp(wqe, copy, is_nop(ctrl) ? sizeof(uint64_t) : (size_t)ds * PRM_SEND_WQE_DS) ==
		       0;
}

/*
 * A faster version of blueflame_matches_ring() for the common case, in which the BlueFlame copy is
 * of the SQ's next WQE and fits in one WQEBB.
 */
static __rte_always_inline bool
matches_next_wqebb(const struct shca_qp *qp, const uint8_t *copy)
{
	const size_t at = (size_t)(qp->req.submitted & (qp->sq_wqebbs - 1)) * PRM_SEND_WQE_BB;
	typedef uint64_t vector_t __attribute__((vector_size(16), may_alias, aligned(8)));
	vector_t differences = {0};

	if (qp->sq_ring.flat == NULL || !qp->shard->hca->blueflame)
		return false;
	for (size_t i = 0; i < PRM_SEND_WQE_BB / sizeof(differences); i++)
		differences |= ((const vector_t *)copy)[i] ^
			       ((const vector_t *)(qp->sq_ring.flat + at))[i];
	return (differences[0] | differences[1]) == 0 &&
	       (rte_be_to_cpu_32(((const struct prm_wqe_ctrl_seg *)copy)->qpn_ds) &
		PRM_WQE_CTRL_DS_MASK) <= PRM_SEND_WQE_BB / PRM_SEND_WQE_DS;
}

/*
 * Return the SQ index just after the WQE that this doorbell names. The HCA executes WQEs only up to
 * that index, even if the doorbell record already counts later WQEs.
 *
 * The reason is that a later WQE's payload may not have arrived yet. A driver can write a payload
 * to on-chip memory (MEMIC) through the BAR. On PCIe, that write arrives before a card can read the
 * updated doorbell record. In this emulation, BAR writes travel over a vfio-user socket, so the
 * doorbell record in shared memory can overtake them. Doorbells use the same socket, so a WQE's
 * payload has always arrived by the time its own doorbell does. UCX depends on this order
 * (uct_rc_mlx5_common_ep_short_dm()).
 *
 * @param counter The SQ's producer index, from the doorbell record. It is the upper limit of the
 *   result.
 */
static uint16_t
stop_at_named_wqe(const struct shca_qp *qp, const struct prm_wqe_ctrl_seg *ctrl, uint16_t counter)
{
	uint32_t ds = rte_be_to_cpu_32(ctrl->qpn_ds) & PRM_WQE_CTRL_DS_MASK;
	uint16_t end =
		(rte_be_to_cpu_32(ctrl->opmod_idx_opcode) >> 8) + prm_wqebb_count(RTE_MAX(ds, 1u));

	return (uint16_t)(end - qp->req.submitted) <= (uint16_t)(counter - qp->req.submitted)
		       ? end
		       : counter;
}

/* Let a QP send the newly posted WQEs, as far as its turn and the link allow. */
static __rte_noinline void
give_turn(struct shca_qp *qp, const struct prm_wqe_ctrl_seg *ctrl, bool blueflame)
{
	struct shca_shard *shard = qp->shard;
	bool more;

	/*
	 * For a NOP, use the flags in the BlueFlame copy of the WQE, not those in the SQ. Linux
	 * relies on this to detect whether write combining works. It posts a NOP that requests a
	 * CQE only in the BlueFlame copy, and checks that the CQE arrives.
	 */
	if (unlikely(blueflame && is_nop(ctrl)) && shard->hca->whole_writes &&
	    qp->service == SHCA_ST_RAW && qp->req.parsed != qp->req.submitted &&
	    qp->req.parsed == (uint16_t)(rte_be_to_cpu_32(ctrl->opmod_idx_opcode) >> 8))
		shca_send_parse(qp)->flags = ctrl->fm_ce_se;
	shard->now = rte_rdtsc();
	shca_qp_turn(qp, &more);
	if (more)
		shca_qp_activate(qp);
}

/*
 * Send the packets that the link has buffered for any shard. The caller's lock on @p own is
 * released meanwhile, because waiting for a second shard's lock could deadlock with
 * shca_lock_all().
 */
static void
flush_all_shards(struct shca_shard *own)
{
	yield_unlock(&own->lock);
	for (uint32_t i = 0; i < SHCA_SHARDS; i++) {
		struct shca_shard *shard = &own->hca->shards[i];

		if (!__atomic_load_n(&shard->unsent, __ATOMIC_RELAXED))
			continue;
		yield_lock(&shard->lock);
		shca_shard_flush(shard);
		yield_unlock(&shard->lock);
	}
	yield_lock(&own->lock);
}

/*
 * Find the QP that a doorbell names. QP1 carries disconnect requests, which must not overtake an
 * ACK that the link is holding: the peer would flush a request that has been delivered. So each
 * doorbell of QP1 comes here, and first sends such ACKs.
 */
static __rte_noinline struct shca_qp *
find_sender(struct shca_shard *shard, uint32_t qpn)
{
	struct shca_qp *qp = shca_find_qp(shard->hca, qpn);

	if (qp != NULL && qp->is_qp1) {
		flush_all_shards(shard);
		return shca_find_qp(shard->hca, qpn);
	}
	shard->recent.sender = qp;
	return qp;
}

/**
 * Validate one send doorbell, and start executing the QP's newly posted WQEs.
 * @param memic_may_lag If true, execute WQEs only up to the one that this doorbell names. A later
 *   WQE may have its payload in on-chip memory (MEMIC), and the driver's write of that payload may
 *   not have arrived yet.
 */
static __rte_always_inline void
handle_doorbell(struct shca_shard *shard, uint32_t uar, const uint8_t *reg, bool blueflame,
		bool memic_may_lag)
{
	const struct prm_wqe_ctrl_seg *ctrl = (const struct prm_wqe_ctrl_seg *)reg;
	const uint32_t qpn = rte_be_to_cpu_32(ctrl->qpn_ds) >> 8;
	struct shca_qp *qp = shard->recent.sender;
	uint32_t counter;

	if (unlikely(qp == NULL || qp->qpn != qpn))
		qp = find_sender(shard, qpn);
	if (unlikely(qp == NULL || qp->sq_wqebbs == 0 || qp->uar->obj.id != uar ||
		     qp->state < PRM_QPC_STATE_RTS)) {
		shard->stats[SHCA_BAD_DOORBELLS]++;
		return;
	}
	if (unlikely(!shca_record_read(shard->hca, &qp->record, PRM_SND_DBR, &counter) ||
		     (uint16_t)(counter - qp->req.done) > qp->sq_wqebbs ||
		     (uint16_t)(counter - qp->req.submitted) > (uint16_t)(counter - qp->req.done) ||
		     (blueflame && !matches_next_wqebb(qp, reg) &&
		      !blueflame_matches_ring(qp, reg)))) {
		shard->stats[SHCA_BAD_DOORBELLS]++;
		shca_qp_fail_with_event(qp, PRM_EVENT_TYPE_WQ_CATAS_ERROR);
		return;
	}
	if (memic_may_lag)
		counter = stop_at_named_wqe(qp, ctrl, (uint16_t)counter);
	if (unlikely(shard->hca->trace != NULL))
		shca_trace_doorbell(qp, blueflame ? ctrl : NULL, (uint16_t)counter);
	qp->req.submitted = (uint16_t)counter;
	if (unlikely(qp->req.submitted == qp->req.next || qp->service != PRM_QPC_ST_RC ||
		     qp->state != PRM_QPC_STATE_RTS || qp->is_active || !shca_fast_path_send(qp) ||
		     qp->req.submitted != qp->req.next))
		give_turn(qp, ctrl, blueflame);
	shca_shard_flush(shard);
}

static __rte_noinline void
read_half(struct shca_shard *shard, uint32_t uar, uint64_t *words)
{
	yield_lock(&shard->lock);
	shca_shard_expect_tx(shard);
	/*
	 * Tell a BlueFlame copy of a WQE from a plain doorbell. A plain doorbell writes only
	 * words[0], so words[1] to words[3] are nonzero only for a BlueFlame copy. All four words
	 * are cleared after each doorbell.
	 */
	handle_doorbell(shard, uar, (const uint8_t *)words, (words[1] | words[2] | words[3]) != 0,
			false);
	shca_shard_release(shard);
	memset(words, 0, 4 * sizeof(*words));
}

static __rte_noinline void
read_both_halves(struct shca_shard *shard, uint32_t uar, uint64_t *first, uint64_t *second)
{
	read_half(shard, uar, first);
	read_half(shard, uar, second);
}

/*
 * Look for a send doorbell in both halves of the BlueFlame register at PRM_BF_OFFSET, because a
 * driver may write to either half.
 */
void
softhca_doorbell(struct softhca *hca, uint32_t uar)
{
	struct shca_shard *shard = &hca->shards[uar % SHCA_SHARDS];
	const struct shca_uar *own = shca_find(hca, SHCA_UAR, uar);
	uint64_t *first, *second;

	if (unlikely(own == NULL))
		return;
	first = (uint64_t *)(own->page + PRM_BF_OFFSET);
	second = (uint64_t *)(own->page + PRM_BF_OFFSET + HALF_SIZE);
	if (unlikely(*first != 0 && *second != 0))
		read_both_halves(shard, uar, first, second);
	else if (*first != 0)
		read_half(shard, uar, first);
	else if (*second != 0)
		read_half(shard, uar, second);
}

void
softhca_doorbell_write(struct softhca *hca, uint32_t uar, const uint8_t *bytes, uint32_t size)
{
	const struct prm_wqe_ctrl_seg *ctrl = (const struct prm_wqe_ctrl_seg *)bytes;
	uint32_t ds = rte_be_to_cpu_32(ctrl->qpn_ds) & PRM_WQE_CTRL_DS_MASK;
	struct shca_shard *shard = &hca->shards[uar % SHCA_SHARDS];

	yield_lock(&shard->lock);
	handle_doorbell(shard, uar, bytes, size >= RTE_MAX(ds, 1u) * PRM_SEND_WQE_DS,
			hca->tables[SHCA_MEMIC].count > 0);
	yield_unlock(&shard->lock);
}

void
softhca_doorbell_was_copy(struct softhca *hca, const uint8_t *wqe)
{
	const struct prm_wqe_ctrl_seg *ctrl = (const struct prm_wqe_ctrl_seg *)wqe;
	struct shca_qp *qp;

	if (hca->trace == NULL)
		return;
	shca_lock_all(hca);
	qp = shca_find_qp(hca, rte_be_to_cpu_32(ctrl->qpn_ds) >> 8);
	if (qp != NULL)
		shca_pcie_count_copy(qp, ctrl);
	shca_unlock_all(hca);
}
