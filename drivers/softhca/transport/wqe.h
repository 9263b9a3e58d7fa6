/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file declares the functions that read WQEs and copy data to and from their buffers.
 * Functions that return a CQE syndrome return 0 for success.
 *
 * As on a card, a WQE is read from memory again for each packet. It is validated each time, because
 * the driver could have changed it. Most of the checks are inferred from the WQE format. A check
 * that comes from a public report of a card's behaviour cites that report.
 */

#ifndef SHCA_WQE_H
#define SHCA_WQE_H

#include "qp.h"

/** A buffer for a contiguous copy of a WQE that wraps around its ring or spans several pages. */
struct shca_wqe_buffer {
	uint8_t bytes[PRM_SEND_WQE_MAX_SIZE];
} __rte_aligned(16);

/** The list of data segments in a WQE, and the PD to which their lkeys must belong. */
struct shca_segments {
	const uint8_t *at;
	const uint8_t *end;
	const struct shca_object *pd;
};

static inline bool
shca_is_masked_atomic(uint8_t opcode)
{
	return opcode == PRM_OPCODE_ATOMIC_MASKED_CS || opcode == PRM_OPCODE_ATOMIC_MASKED_FA;
}

static inline bool
shca_is_atomic(uint8_t opcode)
{
	return opcode == PRM_OPCODE_ATOMIC_CS || opcode == PRM_OPCODE_ATOMIC_FA ||
	       shca_is_masked_atomic(opcode);
}

/** Return the total size of a masked atomic's operands, for a target of @p size bytes. */
static inline uint32_t
shca_masked_operands_size(bool compare_swap, uint32_t size)
{
	return (compare_swap ? 4 : 2) * size;
}

/**
 * Return whether an opcode is an RDMA read or an atomic. These operations get a response instead of
 * an ACK, and count against the QP's limit on outstanding reads.
 */
static inline bool
shca_is_read_like(uint8_t opcode)
{
	return opcode == PRM_OPCODE_RDMA_READ || shca_is_atomic(opcode);
}

/**
 * Return whether the response to a read or atomic is written to the CQE instead of to the WQE's
 * buffers.
 */
static inline bool
shca_response_goes_in_cqe(const struct shca_qp *qp, const struct shca_send *send)
{
	return send->length - 1 < qp->send_scatter && shca_is_read_like(send->opcode) &&
	       (send->flags & PRM_WQE_CTRL_CQ_UPDATE) != 0;
}

/* The following functions are defined in send_wqe.c. */

/**
 * Fetch the first @p ds 16-byte units (DS) of the send WQE at @p index.
 * @return A pointer into the SQ or into @p buffer, or NULL if the SQ's memory cannot be read.
 */
const uint8_t *shca_send_fetch(const struct shca_qp *qp, uint16_t index, uint32_t ds,
			       struct shca_wqe_buffer *buffer);
/** Parse and validate the next posted send WQE, and store the result in qp->sends. */
struct shca_send *shca_send_parse(struct shca_qp *qp);
/**
 * Decode the opcode, flags, length and data segments of an RC or UD send WQE, without executing it.
 * @return false if the WQE is malformed, or is of another service type.
 */
bool shca_send_inspect(const struct shca_qp *qp, const uint8_t *wqe, uint32_t ds,
		       struct shca_send *send, struct shca_segments *list);
uint8_t shca_send_gather(const struct shca_qp *qp, const struct shca_send *send, const uint8_t *wqe,
			 uint32_t offset, uint8_t *to, uint32_t length);
/** Write part of a read or atomic response to the buffers of the oldest uncompleted send WQE. */
uint8_t shca_send_scatter(struct shca_qp *qp, uint32_t offset, const uint8_t *from,
			  uint32_t length);

/* The following functions are defined in recv_wqe.c. */

/**
 * Consume the next receive WQE from the QP's RQ or SRQ. The QP holds the WQE until
 * shca_recv_complete() is called.
 * @return false if no receive WQE is posted.
 */
bool shca_recv_take(struct shca_qp *qp);
/** Return whether a receive WQE is waiting in the QP's own RQ. */
bool shca_rq_has_posted(const struct shca_qp *qp);
/**
 * Find the data segments of the QP's current receive WQE, which may be copied to @p buffer.
 * @return false if the WQE cannot be read.
 */
bool shca_recv_segments(const struct shca_qp *qp, struct shca_wqe_buffer *buffer,
			struct shca_segments *list);
/**
 * Write data to the buffers of the QP's current receive WQE. If @p from is NULL, only check that
 * the write would succeed.
 */
uint8_t shca_recv_scatter(const struct shca_qp *qp, uint32_t offset, const uint8_t *from,
			  uint32_t length);
/**
 * Complete the QP's current receive WQE. The caller has filled in the CQE's opcode and the fields
 * that describe the message. @p number goes in the CQE's QP number field.
 */
void shca_recv_complete_as(struct shca_qp *qp, struct prm_cqe64 *cqe, uint32_t number);
/**
 * Complete the QP's current receive WQE, and deliver the message inside the CQE (scatter to CQE).
 */
void shca_recv_complete_inline(struct shca_qp *qp, struct prm_cqe64 *cqe, const uint8_t *payload,
			       uint32_t size);
void shca_recv_fail(struct shca_qp *qp, uint8_t syndrome);

static inline void
shca_recv_complete(struct shca_qp *qp, struct prm_cqe64 *cqe)
{
	shca_recv_complete_as(qp, cqe, qp->qpn);
}

/* The following functions are defined in segments.c. */

/** Check the format of a send WQE's data segments, and store their total size in @p length. */
uint8_t shca_segments_measure(struct shca_segments list, bool allow_inline, uint64_t *length);
/*
 * shca_segments_gather() copies data out of a WQE's buffers, and shca_segments_scatter() copies
 * data into them. If @p to or @p from is NULL, they only check the lkeys and lengths.
 */
uint8_t shca_segments_gather(const struct softhca *hca, struct shca_segments list, uint32_t offset,
			     uint8_t *to, uint32_t length);
uint8_t shca_segments_scatter(const struct softhca *hca, struct shca_segments list, uint32_t offset,
			      const uint8_t *from, uint32_t length);
/** Return how many of a WQE's buffers in host memory hold a part of this range of its data. */
uint32_t shca_segments_in_host_memory(const struct softhca *hca, struct shca_segments list,
				      uint32_t offset, uint32_t length);

static inline bool
shca_mkey_is_in_host_memory(const struct softhca *hca, uint32_t key)
{
	const struct shca_mkey *mkey = shca_find(hca, SHCA_MKEY, key >> 8);

	return mkey != NULL && mkey->block == NULL;
}

#endif
