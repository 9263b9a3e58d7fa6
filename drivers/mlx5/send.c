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

static __rte_always_inline uint8_t *
next_wqe(const struct mlx_sq *sq)
{
	return sq->ring + (size_t)(sq->head & sq->mask) * PRM_SEND_WQE_BB;
}

static __rte_always_inline void
set_remote(uint8_t *wqe, uint64_t addr, uint32_t rkey)
{
	*(struct prm_wqe_raddr_seg *)(wqe + sizeof(struct prm_wqe_ctrl_seg)) =
		(struct prm_wqe_raddr_seg){
			.raddr = rte_cpu_to_be_64(addr),
			.rkey = rte_cpu_to_be_32(rkey),
		};
}

/** Write the control segment, remember the request, and step past the WQE. */
static __rte_always_inline void
finish_wqe(struct mlx_sq *sq, uint8_t *wqe, uint64_t id, uint8_t op, uint32_t flags, uint32_t units,
	   uint32_t blocks)
{
	uint32_t head = sq->head;
	struct mlx_send_entry *entry = &sq->entries[head & sq->mask];
	uint64_t posted = sq->posted + 1;
	rte_be32_t *words = (rte_be32_t *)wqe;

	words[0] = rte_cpu_to_be_32(head << 8 | opcodes[op]);
	words[1] = sq->qpn_ds | rte_cpu_to_be_32(units);
	words[2] = rte_cpu_to_be_32(flags & WQE_FLAGS);
	words[3] = 0;
	sq->last_wqe = wqe;
	sq->posted = posted;
	sq->head = head + blocks;
	entry->id = id;
	entry->end = (struct mlx_position){head + blocks, posted};
	entry->op = op;
	entry->flags = flags;
}

static int
check_operation(const struct mlx_qp *qp, const struct rdmadev_request *request)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;

	if (conf->send_depth == 0)
		return rdev_fail(EINVAL, "the QP has no send queue: give it a send_depth");
	if (request->op >= RTE_DIM(opcodes))
		return rdev_fail(EINVAL, "unknown operation %u", request->op);
	if (conf->type == RDMADEV_QP_UD && request->op > RDMADEV_OP_SEND_IMM)
		return rdev_fail(ENOTSUP, "a UD QP can only send");
	if (conf->type == RDMADEV_QP_UD && (request->ah == NULL || request->ah->obj.pd != conf->pd))
		return rdev_fail(
			EINVAL,
			"a datagram needs an address handle from its QP's protection domain");
	if (qp->sq.depth == 0)
		return rdev_fail(ENOTCONN, "the QP is not connected");
	if (request->nb_sge > conf->max_send_sge)
		return rdev_fail(E2BIG, "%u segments are too many: the QP's max_send_sge is %u",
				 request->nb_sge, conf->max_send_sge);
	if (request->op < RDMADEV_OP_READ)
		return 0;
	if (request->op > RDMADEV_OP_READ &&
	    (qp->base.obj.dev->info.caps & RDMADEV_CAP_ATOMIC) == 0)
		return rdev_fail(ENOTSUP, "the device has no atomics");
	if (qp->base.max_reads_out == 0)
		return rdev_fail(EINVAL, "the connection allows no reads or atomics: our "
					 "max_reads_out, or the peer's max_reads_in, is 0");
	if ((request->flags & RDMADEV_F_INLINE) != 0)
		return rdev_fail(EINVAL, "a read or atomic cannot be inline");
	return 0;
}

static int
check_length(const struct mlx_qp *qp, const struct rdmadev_request *request, uint64_t length)
{
	const char *limit_name = "a message";
	uint32_t limit = qp->sq.max_msg_size;

	if (request->op > RDMADEV_OP_READ && (request->nb_sge != 1 || length != sizeof(uint64_t)))
		return rdev_fail(EINVAL, "an atomic needs one segment of 8 bytes for its result");
	if (qp->base.conf.type == RDMADEV_QP_UD) {
		limit_name = "a datagram on this path";
		limit = RTE_MIN(qp->base.mtu, ((const struct mlx_ah *)request->ah)->mtu);
	}
	if ((request->flags & RDMADEV_F_INLINE) != 0 && qp->sq.max_inline < limit) {
		limit_name = "inline data on this QP";
		limit = qp->sq.max_inline;
	}
	if (length > limit)
		return rdev_fail(EMSGSIZE, "%zu bytes are too many: the limit for %s is %u",
				 (size_t)length, limit_name, limit);
	return 0;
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
	struct prm_wqe_ctrl_seg *ctrl;
	int ret = check_operation(qp, request);
	uint64_t length = 0;
	uint32_t units;

	if (ret < 0)
		return ret;
	for (uint16_t i = 0; i < request->nb_sge; i++)
		length += request->sge[i].length;
	ret = check_length(qp, request, length);
	if (ret < 0)
		return ret;
	if (is_full(sq))
		return -ENOSPC;

	ctrl = (struct prm_wqe_ctrl_seg *)next_wqe(sq);
	units = set_data(sq, request, (uint32_t)length, set_headers(qp, request, (uint8_t *)ctrl));
	finish_wqe(sq, (uint8_t *)ctrl, request->id, request->op, request->flags, units,
		   prm_wqe_blocks(units));
	if (request->op == RDMADEV_OP_SEND_IMM || request->op == RDMADEV_OP_WRITE_IMM)
		ctrl->imm = rte_cpu_to_be_32(request->imm);
	/* Polling puts the result in host order, so it needs a CQE even if the caller does not. */
	if (request->op > RDMADEV_OP_READ && mlx_dev_of(&qp->base.obj)->caps.swap_atomics)
		ctrl->fm_ce_se |= PRM_WQE_CTRL_CQ_UPDATE;
	return 0;
}

static __rte_noinline int
post_one_as_any(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge,
		struct rdmadev_target target, uint8_t op)
{
	struct rdmadev_request request = {
		.id = id,
		.sge = &sge,
		.nb_sge = 1,
		.op = op,
		.flags = target.flags,
		.remote = {target.addr, target.rkey},
	};

	return post_any((struct mlx_qp *)qp, &request);
}

/** @return false, having done nothing, if the request needs post_any(). */
static __rte_always_inline bool
post_simple(struct mlx_qp *qp, uint8_t op, uint64_t id, struct rdmadev_sge sge,
	    struct rdmadev_target target)
{
	const uint32_t header = sizeof(struct prm_wqe_ctrl_seg) +
				(op == RDMADEV_OP_SEND ? 0 : sizeof(struct prm_wqe_raddr_seg));
	struct mlx_sq *sq = &qp->sq;
	uint8_t *wqe = next_wqe(sq);
	bool is_inline = (target.flags & RDMADEV_F_INLINE) != 0;

	if (unlikely(is_full(sq)))
		return false;
	if (op == RDMADEV_OP_READ && unlikely(is_inline || qp->base.max_reads_out == 0))
		return false;
	if (is_inline) {
		if (unlikely(sge.length - 1 >= PRM_SEND_WQE_BB - header - sizeof(rte_be32_t) ||
			     sge.length > sq->max_inline))
			return false;
		finish_wqe(sq, wqe, id, op, target.flags,
			   header / PRM_SEND_WQE_DS + prm_inline_units(sge.length), 1);
		if (op != RDMADEV_OP_SEND)
			set_remote(wqe, target.addr, target.rkey);
		*(rte_be32_t *)(wqe + header) = rte_cpu_to_be_32(sge.length | PRM_INLINE_SEG);
		mlx_copy_small(wqe + header + sizeof(rte_be32_t),
			       (const uint8_t *)(uintptr_t)sge.addr, sge.length);
		return true;
	}
	if (unlikely(sge.length - 1 >= sq->max_msg_size))
		return false;
	finish_wqe(sq, wqe, id, op, target.flags, header / PRM_SEND_WQE_DS + 1, 1);
	if (op != RDMADEV_OP_SEND)
		set_remote(wqe, target.addr, target.rkey);
	*(struct prm_wqe_data_seg *)(wqe + header) = mlx_data_seg(sge);
	return true;
}

/* These three serve a UD QP too, which post_any() then refuses by name. */

static __rte_noinline int
any_send(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge, uint32_t flags)
{
	return post_one_as_any(qp, id, sge, (struct rdmadev_target){.flags = flags},
			       RDMADEV_OP_SEND);
}

static __rte_noinline int
any_write(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge, struct rdmadev_target target)
{
	return post_one_as_any(qp, id, sge, target, RDMADEV_OP_WRITE);
}

static __rte_noinline int
any_read(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge, struct rdmadev_target target)
{
	return post_one_as_any(qp, id, sge, target, RDMADEV_OP_READ);
}

static int
rc_send(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge, uint32_t flags)
{
	if (likely(post_simple((struct mlx_qp *)qp, RDMADEV_OP_SEND, id, sge,
			       (struct rdmadev_target){.flags = flags})))
		return 0;
	return any_send(qp, id, sge, flags);
}

static int
rc_write(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge, struct rdmadev_target target)
{
	if (likely(post_simple((struct mlx_qp *)qp, RDMADEV_OP_WRITE, id, sge, target)))
		return 0;
	return any_write(qp, id, sge, target);
}

static int
rc_read(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge, struct rdmadev_target target)
{
	if (likely(post_simple((struct mlx_qp *)qp, RDMADEV_OP_READ, id, sge, target)))
		return 0;
	return any_read(qp, id, sge, target);
}

static __rte_always_inline bool
post_request_simply(struct mlx_qp *qp, const struct rdmadev_request *request)
{
	struct rdmadev_target target = {request->remote.addr, request->remote.rkey, request->flags};

	if (unlikely(request->nb_sge != 1))
		return false;
	if (request->op == RDMADEV_OP_WRITE)
		return post_simple(qp, RDMADEV_OP_WRITE, request->id, *request->sge, target);
	if (request->op == RDMADEV_OP_SEND)
		return post_simple(qp, RDMADEV_OP_SEND, request->id, *request->sge, target);
	return request->op == RDMADEV_OP_READ &&
	       post_simple(qp, RDMADEV_OP_READ, request->id, *request->sge, target);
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

	qp->base.pub.send = connected ? rc_send : any_send;
	qp->base.pub.write = connected ? rc_write : any_write;
	qp->base.pub.read = connected ? rc_read : any_read;
	qp->base.pub.post_burst = connected ? rc_post_burst : ud_post_burst;
}
