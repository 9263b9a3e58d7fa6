/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file checks the peer's read and atomic requests, and adds them to the inbound read queue,
 * from which transmit.c sends the responses.
 */

#include "iwarp.h"

static enum iw_error
admit(struct iw_qp *qp, const struct rdmadev_sge *target, uint32_t right)
{
	if (iw_read_count(&qp->irq) >= qp->base.conf.max_reads_in)
		return DDP_NO_BUFFER;
	if (target->length > 0 && (qp->base.conf.access & right) == 0)
		return RDMAP_UNEXPECTED_OPCODE;
	return iw_check_access(qp, qp->base.conf.pd, target, right);
}

enum iw_error
iw_handle_read(struct iw_qp *qp, const struct rdmap_read *read)
{
	struct iw_response response = {
		.source = {be64toh(read->source_offset), be32toh(read->length),
			   be32toh(read->source_stag)},
		.sink = {be64toh(read->sink_offset), be32toh(read->sink_stag)},
	};
	enum iw_error error = admit(qp, &response.source, RDMADEV_ACCESS_REMOTE_READ);

	if (error != IW_NO_ERROR)
		return error;
	qp->reads_in[qp->irq.head++ & qp->irq.mask] = response;
	qp->counters[IW_RX_READS]++;
	return IW_NO_ERROR;
}

/*
 * Compute the value that an atomic operation stores (RFC 7306 section 5.1). For FetchAdd, each set
 * bit of the mask discards the carry out of that bit position. For CmpSwap, the masks select the
 * bits to compare and the bits to swap.
 */
static uint64_t
atomic_result(const struct rdmap_atomic *atomic, bool swaps, uint64_t original)
{
	uint64_t operand = be64toh(atomic->operand), mask = be64toh(atomic->operand_mask);

	if (!swaps)
		return ((original & ~mask) + (operand & ~mask)) ^ ((original ^ operand) & mask);
	if (((original ^ be64toh(atomic->compare)) & be64toh(atomic->compare_mask)) != 0)
		return original;
	return (original & ~mask) | (operand & mask);
}

enum iw_error
iw_handle_atomic(struct iw_qp *qp, const struct rdmap_atomic *atomic)
{
	struct rdmadev_sge target = {be64toh(atomic->offset), sizeof(uint64_t),
				     be32toh(atomic->stag)};
	enum iw_error error = admit(qp, &target, RDMADEV_ACCESS_REMOTE_ATOMIC);
	uint32_t opcode = be32toh(atomic->opcode) & RDMAP_ATOMIC_MASK;
	uint64_t *word = (uint64_t *)(uintptr_t)target.addr, original;

	if (error != IW_NO_ERROR)
		return error;
	if (opcode != RDMAP_FETCH_ADD && opcode != RDMAP_COMPARE_SWAP)
		return RDMAP_UNEXPECTED_OPCODE;
	if (target.addr % sizeof(*word) != 0)
		return RDMAP_STREAM_CATASTROPHIC;
	original = __atomic_load_n(word, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(
		word, &original, atomic_result(atomic, opcode == RDMAP_COMPARE_SWAP, original),
		true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		continue;
	qp->reads_in[qp->irq.head++ & qp->irq.mask] =
		(struct iw_response){.sink = {original, be32toh(atomic->id)}, .is_atomic = true};
	qp->counters[IW_RX_ATOMICS]++;
	return IW_NO_ERROR;
}
