/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Writing send WQEs. An RC send, write or read of one buffer that fits one block has a builder
 * of its own. Everything else, and every refusal, goes through post_any().
 */

#include <assert.h>

#include "mlx_queue.h"

#define WQE_FLAGS (RDMADEV_F_SIGNAL | RDMADEV_F_SOLICIT | RDMADEV_F_FENCE)

static_assert(RDMADEV_F_SIGNAL == PRM_WQE_CTRL_CQ_UPDATE &&
		      RDMADEV_F_SOLICIT == PRM_WQE_CTRL_SOLICITED &&
		      RDMADEV_F_FENCE == PRM_WQE_CTRL_FENCE,
	      "the flags go into a WQE as they are");

static const uint8_t opcodes[] = {
	[RDMADEV_OP_SEND] = PRM_OPCODE_SEND,
	[RDMADEV_OP_SEND_IMM] = PRM_OPCODE_SEND_IMM,
	[RDMADEV_OP_WRITE] = PRM_OPCODE_RDMA_WRITE,
	[RDMADEV_OP_WRITE_IMM] = PRM_OPCODE_RDMA_WRITE_IMM,
	[RDMADEV_OP_READ] = PRM_OPCODE_RDMA_READ,
	[RDMADEV_OP_FETCH_ADD] = PRM_OPCODE_ATOMIC_FA,
	[RDMADEV_OP_COMPARE_SWAP] = PRM_OPCODE_ATOMIC_CS,
};

static __rte_always_inline bool
is_full(const struct mlx_sq *sq)
{
	return (uint16_t)(sq->posted - sq->tail.request) >= sq->depth;
}

/** A big-endian word and a zero word after it, in one store. */
static __rte_always_inline void
store_padded(void *at, uint32_t value)
{
	uint64_t pair =
		RTE_BYTE_ORDER == RTE_LITTLE_ENDIAN ? rte_bswap32(value) : (uint64_t)value << 32;

	memcpy(at, &pair, sizeof(pair));
}

static __rte_always_inline void
set_remote(uint8_t *wqe, uint64_t addr, uint32_t rkey)
{
	struct prm_wqe_raddr_seg *segment =
		(struct prm_wqe_raddr_seg *)(wqe + sizeof(struct prm_wqe_ctrl_seg));

	segment->raddr = rte_cpu_to_be_64(addr);
	store_padded(&segment->rkey, rkey);
}

/* The next WQE's place, read once: to the compiler, any store to a ring may change the queue. */
struct place {
	uint8_t *wqe;
	size_t index;
	uint32_t head;
};

static __rte_always_inline struct place
next_place(const struct mlx_sq *sq)
{
	size_t index = sq->head & sq->mask;

	return (struct place){sq->ring + index * PRM_SEND_WQE_BB, index, sq->head};
}

/** Write the control segment, remember the request, and step past its WQE. */
static __rte_always_inline void
finish_wqe(struct mlx_sq *sq, struct place at, uint64_t id, uint8_t op, uint32_t flags,
	   uint32_t units, uint32_t blocks)
{
	struct prm_wqe_ctrl_seg *ctrl = (struct prm_wqe_ctrl_seg *)at.wqe;
	struct mlx_send_entry *entry = &sq->entries[at.index];

	entry->id = id;
	entry->op = op;
	entry->signal =
		op < RDMADEV_OP_READ ? flags & RDMADEV_F_SIGNAL : (flags & RDMADEV_F_SIGNAL) != 0;
	entry->end.request = ++sq->posted;
	store_padded(ctrl->reserved0, flags & WQE_FLAGS);
	entry->end.block = sq->head = at.head + blocks;
	ctrl->opmod_idx_opcode = rte_cpu_to_be_32(at.head << 8 | opcodes[op]);
	ctrl->qpn_ds = rte_cpu_to_be_32(sq->qpn_ds + units);
	sq->last_wqe = at.wqe;
}

/** What follows the control segment lies in the first block. @return The units so far. */
static uint32_t
set_headers(const struct mlx_qp *qp, const struct rdmadev_request *request, uint8_t *wqe)
{
	size_t size = sizeof(struct prm_wqe_ctrl_seg);

	if (qp->base.conf.type == RDMADEV_QP_UD) {
		*(struct prm_av *)(wqe + size) = ((const struct mlx_ah *)request->ah)->av;
		size += sizeof(struct prm_av);
	} else if (request->op >= RDMADEV_OP_WRITE) {
		set_remote(wqe, request->remote.addr, request->remote.rkey);
		size += sizeof(struct prm_wqe_raddr_seg);
	}
	if (request->op > RDMADEV_OP_READ) {
		*(struct prm_wqe_atomic_seg *)(wqe + size) = (struct prm_wqe_atomic_seg){
			.swap_add = rte_cpu_to_be_64(request->operand),
			.compare = request->op == RDMADEV_OP_COMPARE_SWAP
					   ? rte_cpu_to_be_64(request->compare)
					   : 0,
		};
		size += sizeof(struct prm_wqe_atomic_seg);
	}
	return size / PRM_SEND_WQE_DS;
}

/** Copy into the ring at a running offset. A WQE wraps anywhere, even inside inline data. */
static void
put(const struct mlx_sq *sq, size_t *offset, const void *bytes, size_t size)
{
	size_t ring_size = (size_t)(sq->mask + 1) * PRM_SEND_WQE_BB, at = *offset & (ring_size - 1);
	size_t before_end = RTE_MIN(size, ring_size - at);

	memcpy(sq->ring + at, bytes, before_end);
	if (before_end < size)
		memcpy(sq->ring, (const uint8_t *)bytes + before_end, size - before_end);
	*offset += size;
}

/* Empty segments are left out: to the card, a count of zero means 2 GiB. */
static uint32_t
set_data(const struct mlx_sq *sq, const struct rdmadev_request *request, uint32_t length,
	 uint32_t units)
{
	size_t offset = (size_t)sq->head * PRM_SEND_WQE_BB + (size_t)units * PRM_SEND_WQE_DS;
	bool is_inline = (request->flags & RDMADEV_F_INLINE) != 0;
	rte_be32_t count = rte_cpu_to_be_32(length | PRM_INLINE_SEG);

	if (is_inline && length > 0) {
		put(sq, &offset, &count, sizeof(count));
		units += prm_inline_units(length);
	}
	for (const struct rdmadev_sge *sge = request->sge; length > 0; length -= sge++->length) {
		struct prm_wqe_data_seg segment = mlx_data_seg(*sge);

		if (sge->length > 0 && is_inline) {
			put(sq, &offset, (const void *)(uintptr_t)sge->addr, sge->length);
		} else if (sge->length > 0) {
			put(sq, &offset, &segment, sizeof(segment));
			units++;
		}
	}
	return units;
}

static __rte_noinline int
post_any(struct mlx_qp *qp, const struct rdmadev_request *request)
{
	struct mlx_sq *sq = &qp->sq;
	struct place at = next_place(sq);
	struct prm_wqe_ctrl_seg *ctrl = (struct prm_wqe_ctrl_seg *)at.wqe;
	int length = rdev_request_check(&qp->base, sq->depth != 0, request);
	uint32_t units;

	if (length < 0)
		return length;
	if (is_full(sq))
		return -ENOSPC;

	units = set_data(sq, request, (uint32_t)length, set_headers(qp, request, at.wqe));
	finish_wqe(sq, at, request->id, request->op, request->flags, units, prm_wqe_blocks(units));
	if (request->op == RDMADEV_OP_SEND_IMM || request->op == RDMADEV_OP_WRITE_IMM)
		ctrl->imm = rte_cpu_to_be_32(request->imm);
	/* Polling puts the result in host order, so it needs a CQE even if the caller does not. */
	if (request->op > RDMADEV_OP_READ && mlx_dev_of(&qp->base.obj)->caps.swap_atomics)
		ctrl->fm_ce_se |= PRM_WQE_CTRL_CQ_UPDATE;
	return 0;
}

int
mlx_raw_send(struct mlx_qp *qp, const uint8_t *frame, uint32_t size)
{
	struct prm_wqe_eth_seg eth = {.inline_size = rte_cpu_to_be_16(size)};
	const size_t fixed = offsetof(struct prm_wqe_eth_seg, inline_start);
	uint32_t units = (sizeof(struct prm_wqe_ctrl_seg) + fixed + size + PRM_SEND_WQE_DS - 1) /
			 PRM_SEND_WQE_DS;
	struct place at = next_place(&qp->sq);
	size_t offset = at.index * PRM_SEND_WQE_BB + sizeof(struct prm_wqe_ctrl_seg);

	if (is_full(&qp->sq))
		return -ENOSPC;
	put(&qp->sq, &offset, &eth, fixed);
	put(&qp->sq, &offset, frame, size);
	finish_wqe(&qp->sq, at, 0, RDMADEV_OP_SEND, 0, units, prm_wqe_blocks(units));
	return 0;
}

static __rte_always_inline uint32_t
header_size(uint8_t op)
{
	return sizeof(struct prm_wqe_ctrl_seg) +
	       (op == RDMADEV_OP_SEND ? 0 : sizeof(struct prm_wqe_raddr_seg));
}

/** @return false, having done nothing, if the request needs post_any(). */
static __rte_always_inline bool
post_simple(struct mlx_qp *qp, uint8_t op, bool is_inline, uint64_t id, struct rdmadev_sge sge,
	    struct rdmadev_remote remote, uint32_t flags)
{
	struct mlx_sq *sq = &qp->sq;
	struct place at;
	uint8_t *data;

	if (op == RDMADEV_OP_READ &&
	    unlikely((flags & RDMADEV_F_INLINE) != 0 || qp->base.max_reads_out == 0))
		return false;
	if (unlikely(sge.length - 1 >= (is_inline ? sq->simple_inline : sq->max_msg_size) ||
		     is_full(sq)))
		return false;
	at = next_place(sq);
	data = at.wqe + header_size(op);
	if (op != RDMADEV_OP_SEND)
		set_remote(at.wqe, remote.addr, remote.rkey);
	finish_wqe(sq, at, id, op, flags,
		   header_size(op) / PRM_SEND_WQE_DS +
			   (is_inline ? prm_inline_units(sge.length) : 1),
		   1);
	if (is_inline) {
		*(rte_be32_t *)data = rte_cpu_to_be_32(sge.length | PRM_INLINE_SEG);
		mlx_copy_small(data + sizeof(rte_be32_t), (const uint8_t *)(uintptr_t)sge.addr,
			       sge.length);
	} else {
		*(struct prm_wqe_data_seg *)data = mlx_data_seg(sge);
	}
	return true;
}

static __rte_always_inline int
post_one(struct rdmadev_qp *qp, uint8_t op, bool is_inline, uint64_t id, uint64_t addr,
	 uint64_t lkey_length, uint64_t remote_addr, uint64_t rkey_flags)
{
	if (likely(post_simple((struct mlx_qp *)qp, op, is_inline, id,
			       rdev_unpack_sge(addr, lkey_length),
			       rdev_unpack_remote(remote_addr, rkey_flags), (uint32_t)rkey_flags)))
		return 0;
	if (op == RDMADEV_OP_SEND)
		return rdev_send_as_burst(qp, id, addr, lkey_length, (uint32_t)rkey_flags);
	return rdev_write_or_read_as_burst(qp, id, addr, lkey_length, remote_addr, rkey_flags);
}

static int
rc_send(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t lkey_length, uint32_t flags)
{
	return post_one(qp, RDMADEV_OP_SEND, false, id, addr, lkey_length, 0, flags);
}

static int
rc_send_inline(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length, uint32_t flags)
{
	return post_one(qp, RDMADEV_OP_SEND, true, id, addr, length, 0, flags);
}

static int
rc_write_or_read(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t lkey_length,
		 uint64_t remote_addr, uint64_t rkey_flags)
{
	if ((rkey_flags & RDMADEV_F_READ_) != 0)
		return post_one(qp, RDMADEV_OP_READ, false, id, addr, lkey_length, remote_addr,
				rkey_flags);
	return post_one(qp, RDMADEV_OP_WRITE, false, id, addr, lkey_length, remote_addr,
			rkey_flags);
}

static int
rc_write_inline(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length,
		uint64_t remote_addr, uint64_t rkey_flags)
{
	return post_one(qp, RDMADEV_OP_WRITE, true, id, addr, length, remote_addr, rkey_flags);
}

static __rte_always_inline bool
post_as(struct mlx_qp *qp, uint8_t op, const struct rdmadev_request *request)
{
	if (op != RDMADEV_OP_READ && (request->flags & RDMADEV_F_INLINE) != 0)
		return post_simple(qp, op, true, request->id, *request->sge, request->remote,
				   request->flags);
	return post_simple(qp, op, false, request->id, *request->sge, request->remote,
			   request->flags);
}

static __rte_always_inline bool
post_request_simply(struct mlx_qp *qp, const struct rdmadev_request *request)
{
	if (unlikely(request->nb_sge != 1))
		return false;
	if (request->op == RDMADEV_OP_WRITE)
		return post_as(qp, RDMADEV_OP_WRITE, request);
	if (request->op == RDMADEV_OP_SEND)
		return post_as(qp, RDMADEV_OP_SEND, request);
	return request->op == RDMADEV_OP_READ && post_as(qp, RDMADEV_OP_READ, request);
}

static __rte_always_inline int
post_burst(struct mlx_qp *qp, const struct rdmadev_request *requests, uint16_t count,
	   bool connected)
{
	for (const struct rdmadev_request *request = requests; request != requests + count;
	     request++) {
		int ret = connected && likely(post_request_simply(qp, request))
				  ? 0
				  : post_any(qp, request);

		if (unlikely(ret < 0))
			return request == requests ? ret : (int)(request - requests);
	}
	return count;
}

static int
rc_post_burst(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint16_t count)
{
	return post_burst((struct mlx_qp *)qp, requests, count, true);
}

static int
ud_post_burst(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint16_t count)
{
	return post_burst((struct mlx_qp *)qp, requests, count, false);
}

void
mlx_send_ops_set(struct mlx_qp *qp)
{
	bool connected = qp->base.conf.type == RDMADEV_QP_RC;

	qp->sq.simple_inline =
		RTE_MIN(qp->base.conf.max_inline, PRM_SEND_WQE_BB - header_size(RDMADEV_OP_WRITE) -
							  (uint32_t)sizeof(rte_be32_t));
	qp->base.pub.send = connected ? rc_send : rdev_send_as_burst;
	qp->base.pub.send_inline = connected ? rc_send_inline : rdev_send_as_burst;
	qp->base.pub.write_or_read = connected ? rc_write_or_read : rdev_write_or_read_as_burst;
	qp->base.pub.write_inline = connected ? rc_write_inline : rdev_write_or_read_as_burst;
	qp->base.pub.post_burst = connected ? rc_post_burst : ud_post_burst;
}
