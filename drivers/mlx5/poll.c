/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file polls CQs and turns successful CQEs into completions. Error CQEs are handled in
 * poll_error.c.
 *
 * There is one loop for the CQEs of requests, and one for the CQEs of receives. A loop serves any
 * mixture of QPs, and goes on until the CQEs' op_own byte changes. That byte holds the CQE's opcode
 * and its owner bit, so one comparison shows that a CQE is both ready and of the same kind. The
 * loops call no function. They leave a CQE that needs a call to poll_unusual().
 *
 * This file calls a CQE's last eight bytes its "word". They hold the QPN, the WQE counter and
 * op_own.
 */

#include "poll_copy.h"
#include "shuffle.h"
#include "small_copy.h"

/** The progress of one call to rdmadev_poll(). */
struct poll {
	struct mlx_cq *cq;
	struct rdmadev_completion *out;
	uint32_t left; /* The number of completions that the caller still has room for. */
	struct prm_cqe64 *cqe;
};

/*
 * A completion's second half is made with one shuffle. It consists of the length, the immediate
 * data, the source QPN, and a 32-bit word that starts with the opcode.
 */
#define SECOND_HALF(completion) (*(mlx_bytes_t *)&(completion)->length)
#define CQE_FIELD(name) MLX_SWAPPED_32(offsetof(struct prm_cqe64, name) - PRM_CQE_SCATTER_SIZE)
#define OP_BYTE(op, rest) \
	rest, rest, rest, rest, rest, rest, rest, rest, rest, rest, rest, rest, op, rest, rest, rest

/** How to make the second half of a receive's completion from the CQE's third 16 bytes. */
struct receive_format {
	mlx_order_t order;
	mlx_order_t op;
};

static const struct receive_format receive_formats[] = {
	[PRM_CQE_RESP_WR_IMM] = {{CQE_FIELD(byte_cnt), CQE_FIELD(imm_inval_pkey), MLX_ZERO_32,
				  MLX_ZERO_32},
				 {OP_BYTE(RDMADEV_OP_RECV_WRITE_IMM, 0)}},
	[PRM_CQE_RESP_SEND] = {{CQE_FIELD(byte_cnt), MLX_ZERO_32, MLX_ZERO_32, MLX_ZERO_32},
			       {OP_BYTE(RDMADEV_OP_RECV, 0)}},
	[PRM_CQE_RESP_SEND_IMM] = {{CQE_FIELD(byte_cnt), CQE_FIELD(imm_inval_pkey), MLX_ZERO_32,
				    MLX_ZERO_32},
				   {OP_BYTE(RDMADEV_OP_RECV_IMM, 0)}},
};

/**
 * Return a CQE's kind, which is its op_own byte XORed with the CQ's phase. The owner bit of the
 * result is 0 if the CQE is ready.
 */
static __rte_always_inline uint8_t
kind_of(const struct mlx_cq *cq, const struct prm_cqe64 *cqe)
{
	return __atomic_load_n(&cqe->op_own, __ATOMIC_RELAXED) ^ cq->phase;
}

#define IS_READY(kind) (((kind)&PRM_CQE_OWNER_MASK) == 0)
#define IS_REQUEST(kind) ((kind) < (PRM_CQE_REQ + 1) << 4)
#define IS_SUCCESS(kind) ((kind) < (PRM_CQE_RESP_SEND_IMM + 1) << 4)

/**
 * Step to the next CQE and the next completion. Return true if the caller has room for another
 * completion, and the next CQE has the given op_own byte.
 */
static __rte_always_inline bool
advance(struct poll *poll, uint8_t op_own)
{
	poll->out++;
	poll->cqe++;
	return --poll->left != 0 && __atomic_load_n(&poll->cqe->op_own, __ATOMIC_RELAXED) == op_own;
}

static __rte_always_inline bool
is_last(const struct mlx_last_qp *last, rte_be64_t word)
{
	return (rte_be32_t)word == last->sop_drop_qpn;
}

/** Return the QP of a CQE, or NULL if that QP does not exist. */
static __rte_always_inline struct mlx_qp *
qp_of(const struct mlx_cq *cq, rte_be64_t word)
{
	return rdev_map_get(cq->qps, prm_low24(be32toh(word)));
}

/** Look up the QP of a CQE as qp_of() does, and remember it in @p last. */
static __rte_always_inline struct mlx_qp *
look_up(const struct mlx_cq *cq, rte_be64_t word, struct mlx_last_qp *last)
{
	struct mlx_qp *qp = qp_of(cq, word);

	if (likely(qp != NULL)) {
		last->sop_drop_qpn = word;
		last->qp = qp;
	}
	return qp;
}

/** Retire the request of a CQE, together with all earlier requests, and write its completion. */
static __rte_always_inline void
complete_request(struct mlx_qp *qp, rte_be64_t word, struct rdmadev_completion *out)
{
	const mlx_order_t order = {OP_BYTE(offsetof(struct mlx_send_entry, end.op), MLX_ZERO)};
	/* The WQE counter, in bits 16 to 31 of the word, is the index of the request's record. */
	const size_t offset = mlx_entry_offset(&qp->sq, be64toh(word), 16);
	const mlx_vector_t entry = *(const mlx_vector_t *)RTE_PTR_ADD(qp->entries, offset);

	qp->sq.tail.word = entry[1];
	out->id = entry[0];
	out->qp = &qp->base.pub;
	SECOND_HALF(out) = mlx_shuffle(&entry, order);
}

/** Return the data segment of the atomic that has just been retired. That segment ends its WQE. */
static __rte_always_inline const struct prm_wqe_data_seg *
result_segment(const struct mlx_sq *sq)
{
	const size_t index = (sq->tail.wqebb - 1u) & sq->mask;

	return (const struct prm_wqe_data_seg *)(sq->ring + (index + 1) * PRM_SEND_WQE_BB) - 1;
}

/**
 * Convert an atomic's result to host byte order. Return false, with nothing changed, if the
 * result's buffer is not in a valid MR of host memory.
 */
static __rte_always_inline bool
swap_result(struct mlx_qp *qp, const struct prm_wqe_data_seg *segment)
{
	const struct mlx_mr_info *mr = qp->sq.last_mr;
	uint8_t *result;
	uint64_t value;

	if (unlikely(segment->lkey != mr->lkey || mr->pd != qp->base.conf.pd))
		mr = qp->sq.last_mr = mlx_find_mr(qp->base.conf.pd, segment);
	if (unlikely(!mlx_host_buffer(mr, segment, sizeof(value), &result)))
		return false;
	mlx_from_device_barrier();
	value = prm_load64(result);
	memcpy(result, &value, sizeof(value));
	return true;
}

/**
 * Poll the CQEs of requests. A send or a write needs only the CQE's word, so it needs no barrier.
 * @param thorough False to stop at a CQE that the application did not ask for, or at an atomic
 *   whose result needs a byte swap. The loop then needs fewer registers.
 */
static __rte_always_inline void
poll_requests(struct poll *poll, bool thorough)
{
	struct mlx_cq *cq = poll->cq;
	struct mlx_qp *qp = cq->last_sender.qp;

	do {
		const rte_be64_t word = mlx_cqe_word(poll->cqe);

		if (!is_last(&cq->last_sender, word) &&
		    unlikely((qp = look_up(cq, word, &cq->last_sender)) == NULL))
			return;
		complete_request(qp, word, poll->out);
		if (unlikely(qp->sq.tail.steps != 0)) {
			uint8_t steps;

			mlx_cqe_barrier();
			steps = qp->sq.tail.steps;
			if (!thorough && steps != MLX_STEP_LENGTH)
				return;
			poll->out->length = qp->sq.tail.op == RDMADEV_OP_READ
						    ? be32toh(poll->cqe->byte_cnt)
						    : sizeof(uint64_t);
			if ((steps & MLX_STEP_SWAP) != 0 &&
			    !swap_result(qp, result_segment(&qp->sq)))
				return;
			if ((steps & MLX_STEP_HIDE) != 0) {
				poll->out--;
				poll->left++;
			}
		}
	} while (advance(poll, cq->phase));
}

/*
 * Copy a small message from its CQE into the receive's buffer. With scatter to CQE, the card saves
 * a DMA write and leaves this copy to software, as in rdma-core's handle_responder().
 * @param mr The previous message's MR. This function updates it if the lkey has changed.
 * @return true if the message was copied. That requires the receive's first buffer to be in host
 *   memory, and to be long enough for the whole message.
 */
static __rte_always_inline bool
copy_message(struct mlx_rq *rq, size_t index, const struct mlx_mr_info **mr,
	     const struct prm_cqe64 *cqe, size_t length)
{
	const struct prm_wqe_data_seg *segment = mlx_rq_segments(rq, index);
	uint8_t *to;

	if (unlikely(segment->lkey != (*mr)->lkey))
		*mr = rq->last_mr = mlx_find_mr(rq->pd, segment);
	if (unlikely((uint32_t)length > be32toh(segment->byte_count) ||
		     !mlx_host_buffer(*mr, segment, length, &to)))
		return false;
	small_copy(to, (const uint8_t *)cqe, length);
	return true;
}

static __rte_always_inline size_t
receive_index(const struct mlx_rq *rq, rte_be64_t word)
{
	return be64toh(word) >> 16 & rq->mask;
}

static __rte_always_inline mlx_bytes_t
second_half_of(const struct prm_cqe64 *cqe, struct receive_format format)
{
	return mlx_shuffle(RTE_PTR_ADD(cqe, PRM_CQE_SCATTER_SIZE), format.order) | format.op;
}

static __rte_always_inline size_t
length_in(mlx_bytes_t second_half)
{
	typedef uint32_t words_t __attribute__((vector_size(16)));

	return ((words_t)second_half)[0];
}

static __rte_always_inline void
complete_receive(struct mlx_qp *qp, struct mlx_rq *rq, size_t index, mlx_bytes_t second_half,
		 struct rdmadev_completion *out)
{
	qp->received_bytes += length_in(second_half);
	qp->received++;
	out->id = rq->ids[index];
	out->qp = &qp->base.pub;
	SECOND_HALF(out) = second_half;
	mlx_rq_retire(rq, index);
}

/**
 * Poll the CQEs of receives.
 * @param in_cqe True if the messages are inside their CQEs.
 */
static __rte_always_inline void
poll_receives(struct poll *poll, bool in_cqe)
{
	struct mlx_cq *cq = poll->cq;
	rte_be64_t word = mlx_cqe_word(poll->cqe);
	const size_t op_own = word >> 56;
	const struct receive_format format = receive_formats[op_own >> 4];
	struct mlx_qp *qp = cq->last_receiver.qp;

	if (!is_last(&cq->last_receiver, word) &&
	    unlikely((qp = look_up(cq, word, &cq->last_receiver)) == NULL))
		return;
	do {
		struct mlx_rq *rq = qp->receives;
		/* Deregistering an MR clears its pd field, so this test rejects a stale last_mr. */
		const struct mlx_mr_info *mr =
			in_cqe && likely(rq->last_mr->pd == rq->pd) ? rq->last_mr : &mlx_no_mr;

		do {
			const size_t index = receive_index(rq, word);
			mlx_bytes_t half;

			mlx_cqe_barrier();
			half = second_half_of(poll->cqe, format);
			if (in_cqe &&
			    unlikely(!copy_message(rq, index, &mr, poll->cqe, length_in(half))))
				return;
			complete_receive(qp, rq, index, half, poll->out);
			if (!in_cqe)
				poll->out->src_qpn = prm_low24(be32toh(poll->cqe->flags_rqpn));
			if (!advance(poll, op_own))
				return;
			word = mlx_cqe_word(poll->cqe);
		} while ((rte_be32_t)word == poll->cqe[-1].sop_drop_qpn);
		qp = qp_of(cq, word);
	} while (likely(qp != NULL));
}

/**
 * Handle a CQE that the polling loops cannot handle: the marker after the ring, a CQE whose QP no
 * longer exists, an error CQE, or a CQE whose buffer needs poll_copy.c. Set cq->next to the CQE at
 * which polling must continue.
 * @return True if there is a completion for the application.
 */
static __rte_noinline bool
poll_unusual(struct mlx_cq *cq, struct prm_cqe64 *cqe, struct rdmadev_completion *out)
{
	const rte_be64_t word = mlx_cqe_word(cqe);
	const uint8_t op_own = be64toh(word);
	struct mlx_qp *qp;

	if (cqe == cq->ring_end) {
		const uint32_t consumer = mlx_cq_index(cq, cqe);

		/* Keep purge.c's index from falling 2^32 CQEs behind, and so seeming ahead. */
		if ((int32_t)(cq->chained_end - consumer) < 0)
			cq->chained_end = consumer;
		mlx_cq_seek(cq, consumer);
		return false;
	}
	mlx_from_device_barrier();
	cq->next = cqe + 1;
	qp = qp_of(cq, word);
	if (qp == NULL) {
		cq->discarded -=
			(be64toh(word) & ~(uint64_t)PRM_CQE_OWNER_MASK) == MLX_DISCARDED_CQE;
		return false;
	}
	if (IS_REQUEST(op_own)) {
		complete_request(qp, word, out);
		out->length = sizeof(uint64_t);
		out->status = mlx_swap_atomic_result(qp, result_segment(&qp->sq));
		return (qp->sq.tail.steps & MLX_STEP_HIDE) == 0 || out->status != RDMADEV_STATUS_OK;
	}
	if (IS_SUCCESS(op_own)) {
		const size_t index = receive_index(qp->receives, word);
		const uint8_t status = mlx_scatter_from_cqe(qp, index, cqe);

		complete_receive(qp, qp->receives, index,
				 second_half_of(cqe, receive_formats[op_own >> 4]), out);
		out->status = status;
	} else if (!mlx_poll_error(qp, cqe, out)) {
		cq->next = cqe;
	}
	return true;
}

/** Give the polled CQEs back to the card, and return the number of completions. */
static __rte_always_inline uint16_t
finish(const struct poll *poll, uint32_t max)
{
	poll->cq->next = poll->cqe;
	/*
	 * This barrier finishes the reads of the CQEs before the card may overwrite them. It also
	 * keeps the application's later reads of its buffers after those reads.
	 */
	mlx_from_device_barrier();
	mlx_record_write(poll->cq->record, prm_low24(mlx_cq_index(poll->cq, poll->cqe)));
	return max - poll->left;
}

/* Poll CQEs of every kind, starting with one that is ready. */
static __rte_noinline uint16_t
poll_any(struct mlx_cq *cq, struct rdmadev_completion *out, uint32_t max, uint32_t left,
	 struct prm_cqe64 *cqe, uint8_t kind)
{
	struct poll poll = {cq, out, left, cqe};

	do {
		cqe = poll.cqe;
		if (IS_REQUEST(kind))
			poll_requests(&poll, true);
		else if (likely(IS_SUCCESS(kind)) && (kind & PRM_INLINE_SCATTER_32) != 0)
			poll_receives(&poll, true);
		else if (likely(IS_SUCCESS(kind)))
			poll_receives(&poll, false);
		if (unlikely(poll.cqe == cqe)) {
			const bool completed = poll_unusual(cq, cqe, poll.out);

			poll = (struct poll){cq, poll.out + completed, poll.left - completed,
					     cq->next};
		}
	} while (poll.left != 0 && IS_READY(kind = kind_of(cq, poll.cqe)));
	return finish(&poll, max);
}

/*
 * Finish a poll that began in one of the start_with_*() functions, or continue it in poll_any() if
 * another CQE is ready. Most polls find only one kind of CQE. The start_with_*() functions run just
 * that kind's loop, and so save fewer registers than poll_any() does.
 */
static __rte_always_inline uint16_t
finish_or_go_on(const struct poll *poll, uint32_t max)
{
	uint8_t kind;

	if (poll->left != 0 && IS_READY(kind = kind_of(poll->cq, poll->cqe)))
		return poll_any(poll->cq, poll->out, max, poll->left, poll->cqe, kind);
	return finish(poll, max);
}

static __rte_noinline uint16_t
start_with_requests(struct mlx_cq *cq, struct rdmadev_completion *out, uint32_t max,
		    struct prm_cqe64 *cqe)
{
	struct poll poll = {cq, out, max, cqe};

	poll_requests(&poll, false);
	return finish_or_go_on(&poll, max);
}

static __rte_noinline uint16_t
start_with_receives(struct mlx_cq *cq, struct rdmadev_completion *out, uint32_t max,
		    struct prm_cqe64 *cqe)
{
	struct poll poll = {cq, out, max, cqe};

	poll_receives(&poll, false);
	return finish_or_go_on(&poll, max);
}

uint16_t
mlx_poll(struct rdmadev_cq *handle, struct rdmadev_completion *out, uint16_t max)
{
	struct mlx_cq *cq = mlx_cq_of(handle);
	struct prm_cqe64 *cqe = cq->next;
	const uint8_t kind = kind_of(cq, cqe);

	if (!IS_READY(kind))
		return likely(!__atomic_load_n(&cq->failed, __ATOMIC_RELAXED))
			       ? 0
			       : mlx_poll_failed(cq, out, max);
	if (unlikely(max == 0))
		return 0;
	if (IS_REQUEST(kind))
		return start_with_requests(cq, out, max, cqe);
	if (IS_SUCCESS(kind) && (kind & PRM_INLINE_SCATTER_32) == 0)
		return start_with_receives(cq, out, max, cqe);
	return poll_any(cq, out, max, max, cqe, kind);
}
