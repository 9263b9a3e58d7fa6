/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file posts requests to an SQ.
 *
 * One builder makes every WQE, and the compiler specialises that builder for each opcode. The
 * builder compares a request with limits that mlx_sq_open() has prepared. It leaves any request
 * that fails the comparison to post_slow(), which finds the error.
 *
 * The builder never wraps a WQE round the end of the ring. It writes on into the spare bytes after
 * the ring, and submit.c copies those bytes to the ring's start.
 */

#include "small_copy.h"
#include "wqe.h"

#define RC(op) ((struct mlx_kind){RDMADEV_OP_##op, false})
#define UD(op) ((struct mlx_kind){RDMADEV_OP_##op, true})

/** The forms of a request's data. SHORT_INLINE data fits in the WQE's first WQEBB. */
enum form { POINTER, SHORT_INLINE, INLINE, POINTER_LIST };

/** A request that is being written. It is not posted until commit(), so it can be abandoned. */
struct draft {
	struct mlx_sq *sq;
	struct mlx_kind kind;
	union mlx_position at;
	struct mlx_send_entry *entry;
	uint8_t *wqe;
};

/** Return the number of requests that the SQ has room for. */
static __rte_always_inline uint16_t
room_in(struct mlx_sq *sq)
{
	sq->full_at = sq->tail.request + sq->depth;
	return sq->full_at - sq->head.request;
}

static __rte_always_inline bool
has_room(struct mlx_sq *sq, union mlx_position head)
{
	return likely((uint16_t)head.word != sq->full_at) || room_in(sq) > 0;
}

/** Return the longest message that the builder may post, or 0 if it must not post the request. */
static __rte_always_inline uint32_t
max_length(const struct mlx_qp *qp, struct mlx_kind kind, enum form form,
	   const struct rdmadev_ah *ah)
{
	const uint32_t limit = form == INLINE ? qp->sq.max_inline : qp->sq.max_length;

	if (rdev_op_has(kind.op, RDEV_OP_FETCHES))
		return kind.op == RDMADEV_OP_READ && (form == POINTER || form == POINTER_LIST)
			       ? qp->sq.max_read
			       : 0;
	if (form == SHORT_INLINE)
		return kind.datagram ? 0 : qp->sq.max_short_inline[kind.op];
	if (!kind.datagram)
		return limit;
	return likely(ah != NULL && ah->obj.pd == qp->base.conf.pd) ? RTE_MIN(limit, ah->mtu) : 0;
}

/** Return true if a request with one buffer of the given length is valid and is not empty. */
static __rte_always_inline bool
fits(const struct mlx_qp *qp, struct mlx_kind kind, enum form form, const struct rdmadev_ah *ah,
     uint32_t length)
{
	if (rdev_op_has(kind.op, RDEV_OP_ATOMIC) && form == POINTER)
		return likely(length == qp->sq.atomic_length);
	return likely(length - 1 < max_length(qp, kind, form, ah));
}

/** Start a request at a position of the SQ: save its id, and copy its WQE's template. */
static __rte_always_inline struct draft
begin(struct mlx_qp *qp, struct mlx_kind kind, union mlx_position at, uint64_t id)
{
	const size_t offset = mlx_entry_offset(&qp->sq, at.word, MLX_WQEBB_SHIFT);
	struct draft draft = {&qp->sq, kind, at, RTE_PTR_ADD(qp->entries, offset), NULL};

	draft.entry->id = id;
	draft.wqe = qp->sq.ring + offset * (PRM_SEND_WQE_BB / sizeof(*qp->entries));
	*(struct prm_wqe_ctrl_seg *)draft.wqe = qp->sq.controls[kind.op];
	return draft;
}

static __rte_always_inline size_t
wqebbs_in(size_t size)
{
	return (size + PRM_SEND_WQE_BB - 1) / PRM_SEND_WQE_BB;
}

/** Finish a request whose WQE has @p size bytes, and return the position after the request. */
static __rte_always_inline union mlx_position
finish(struct draft draft, uint8_t flags, size_t size, size_t wqebbs)
{
	const union mlx_position end = {draft.at.word + (wqebbs << MLX_WQEBB_SHIFT) + 1};

	mlx_finish_control(draft.wqe, draft.kind, draft.at, flags, size);
	draft.entry->end = end;
	draft.entry->end.op = draft.kind.op;
	if (rdev_op_has(draft.kind.op, RDEV_OP_FETCHES))
		draft.entry->end.steps = MLX_STEP_LENGTH;
	/* Polling swaps an atomic's result, so even an unsignalled atomic needs a CQE. */
	if (rdev_op_has(draft.kind.op, RDEV_OP_ATOMIC) && draft.sq->swaps_atomics) {
		draft.entry->end.steps |= MLX_STEP_SWAP;
		mlx_force_cqe(draft.wqe, draft.entry);
	}
	return end;
}

/** Finish a request and post it, by advancing the SQ's head. */
static __rte_always_inline void
commit(struct draft draft, uint8_t flags, size_t size, size_t wqebbs)
{
	draft.sq->last_wqe = draft.wqe;
	draft.sq->head = finish(draft, flags, size, wqebbs);
}

static __rte_always_inline uint8_t *
data_of(struct draft draft)
{
	return draft.wqe + mlx_headers_size(draft.kind);
}

/** Commit a request that has the given number of data segments. */
static __rte_always_inline void
commit_pointers(struct draft draft, uint8_t flags, size_t count)
{
	const size_t size = mlx_headers_size(draft.kind) + count * PRM_SEND_WQE_DS;

	commit(draft, flags, size, wqebbs_in(size));
}

/** Commit a request that has @p length bytes of inline data, which come from the given buffers. */
static __rte_always_inline void
commit_inline(struct draft draft, enum form form, uint8_t flags, size_t length,
	      const struct rdmadev_sge *sge, size_t count)
{
	const size_t size = mlx_headers_size(draft.kind) + sizeof(rte_be32_t) + length;
	uint8_t *to = data_of(draft) + sizeof(rte_be32_t);

	*(rte_be32_t *)data_of(draft) = htobe32(length + PRM_INLINE_SEG);
	commit(draft, flags, size, form == SHORT_INLINE ? 1 : wqebbs_in(size));
	if (form == SHORT_INLINE)
		small_copy(to, (const uint8_t *)(uintptr_t)sge->addr, length);
	else
		for (size_t i = 0; i < count; to += sge[i++].length)
			any_copy(to, (const uint8_t *)(uintptr_t)sge[i].addr,
				 count == 1 ? length : sge[i].length);
}

/**
 * Post a request that has the given form at the SQ's head, which is @p head. The SQ must have room.
 * @return false, with nothing posted, if the request needs a slower function.
 */
static __rte_always_inline bool
build(struct mlx_qp *qp, struct mlx_kind kind, enum form form, union mlx_position head,
      const struct rdmadev_request *request)
{
	const size_t count = form == POINTER_LIST ? request->nb_sge : 1;
	const uint32_t length = form == POINTER_LIST ? 1 : request->sge->length;
	struct draft draft;

	if (form == POINTER_LIST &&
	    unlikely(count > (kind.op == RDMADEV_OP_READ ? qp->sq.max_read_sge : qp->sq.max_sge)))
		return false;
	/*
	 * A list's total length is not known until its segments have been copied. For a list, this
	 * check therefore uses a length of 1, and only tests that the QP allows the request.
	 */
	if ((form != POINTER_LIST || kind.datagram || rdev_op_has(kind.op, RDEV_OP_FETCHES)) &&
	    !fits(qp, kind, form, request->ah, length))
		return false;
	draft = begin(qp, kind, head, request->id);
	mlx_set_headers(draft.wqe, kind, request);
	if (form == POINTER)
		mlx_copy_data_seg(data_of(draft), request->sge);
	if (form == POINTER_LIST &&
	    unlikely(mlx_copy_data_segs(data_of(draft), request->sge, count) >
		     max_length(qp, kind, form, request->ah)))
		return false;
	if (form == POINTER || form == POINTER_LIST)
		commit_pointers(draft, request->flags, count);
	else
		commit_inline(draft, form, request->flags, length, request->sge, 1);
	return true;
}

/*
 * Check a request in full, and report its error if it has one. A valid request comes here only if
 * it has an empty buffer, or if it is an atomic whose lkey needs checking.
 */
static __rte_noinline int
post_slow(struct rdmadev_qp *handle, const struct rdmadev_request *request)
{
	struct mlx_qp *qp = (struct mlx_qp *)handle;
	const struct mlx_kind kind = {request->op, qp->base.conf.type == RDMADEV_QP_UD};
	const int length = rdev_request_check(&qp->base, qp->sq.depth != 0, request);
	struct draft draft;

	if (length < 0)
		return length;
	if (room_in(&qp->sq) == 0)
		return -ENOSPC;
	draft = begin(qp, kind, qp->sq.head, request->id);
	mlx_set_headers(draft.wqe, kind, request);
	if ((request->flags & RDMADEV_F_INLINE) != 0 && length > 0)
		commit_inline(draft, INLINE, request->flags, length, request->sge, request->nb_sge);
	else
		commit_pointers(
			draft, request->flags,
			mlx_copy_nonempty_segs(data_of(draft), request->sge, request->nb_sge));
	return 0;
}

/*
 * Post a request that gathers inline data from several buffers. This function is not specialised
 * for each opcode, because copying the data takes most of its time.
 */
static __rte_noinline int
post_gathered(struct rdmadev_qp *handle, const struct rdmadev_request *request,
	      struct mlx_kind kind)
{
	struct mlx_qp *qp = (struct mlx_qp *)handle;
	uint64_t length = 0;
	struct draft draft;

	if (unlikely(request->nb_sge > qp->sq.max_sge || !has_room(&qp->sq, qp->sq.head)))
		return post_slow(handle, request);
	for (size_t i = 0; i < request->nb_sge; i++)
		length += request->sge[i].length;
	if (unlikely(length - 1 >= max_length(qp, kind, INLINE, request->ah)))
		return post_slow(handle, request);
	draft = begin(qp, kind, qp->sq.head, request->id);
	mlx_set_headers(draft.wqe, kind, request);
	commit_inline(draft, INLINE, request->flags, length, request->sge, request->nb_sge);
	return 0;
}

static __rte_always_inline int
post(struct rdmadev_qp *handle, struct mlx_kind kind, enum form form,
     const struct rdmadev_request *request)
{
	struct mlx_qp *qp = (struct mlx_qp *)handle;
	const union mlx_position head = qp->sq.head;

	if (has_room(&qp->sq, head) &&
	    ((form == INLINE && build(qp, kind, SHORT_INLINE, head, request)) ||
	     build(qp, kind, form, head, request)))
		return 0;
	return post_slow(handle, request);
}

/**
 * Return true if a request has one buffer, the given opcode and the given inline flag. The fields
 * nb_sge, op and flags are adjacent, so one 32-bit load reads all three.
 */
static __rte_always_inline bool
has_one_buffer(const struct rdmadev_request *request, uint32_t op, uint32_t inline_flag)
{
	uint32_t word;

	memcpy(&word, &request->nb_sge, sizeof(word));
	return (word & (RDMADEV_F_INLINE << 24 | 0xffffff)) == (inline_flag << 24 | op << 16 | 1);
}

static int post_rest(struct rdmadev_qp *qp, const struct rdmadev_request *request, uint32_t count,
		     uint32_t left);

/*
 * Post a burst. The loop here posts the leading requests that are of the given kind and have one
 * buffer that is not inline, as is usual in a packet pipeline. Their WQEs all have the same size,
 * so the loop just steps through the ring. post_rest() posts any other requests.
 */
static __rte_always_inline int
post_pointers(struct rdmadev_qp *handle, struct mlx_kind kind,
	      const struct rdmadev_request *request, uint32_t count)
{
	struct mlx_qp *qp = (struct mlx_qp *)handle;
	const size_t size = mlx_headers_size(kind) + PRM_SEND_WQE_DS, wqebbs = wqebbs_in(size);
	const size_t first = qp->sq.head.wqebb & qp->sq.mask;
	const struct prm_wqe_ctrl_seg control = qp->sq.controls[kind.op];
	struct draft draft = {&qp->sq, kind, qp->sq.head, &qp->entries[first],
			      qp->sq.ring + first * PRM_SEND_WQE_BB};
	uint32_t left = count;

	if (unlikely(count > room_in(&qp->sq) || first + count * wqebbs - 1 > qp->sq.mask))
		return post_rest(handle, request, count, left);
	while (likely(has_one_buffer(request, kind.op, 0)) &&
	       fits(qp, kind, POINTER, request->ah, request->sge->length)) {
		mlx_copy_data_seg(data_of(draft), request->sge);
		draft.entry->id = request->id;
		*(struct prm_wqe_ctrl_seg *)draft.wqe = control;
		mlx_set_headers(draft.wqe, kind, request);
		draft.at = finish(draft, request->flags, size, wqebbs);
		if (--left == 0) {
			qp->sq.head = draft.at;
			qp->sq.last_wqe = draft.wqe;
			return (int)count;
		}
		request++;
		draft.entry += wqebbs;
		draft.wqe += wqebbs * PRM_SEND_WQE_BB;
	}
	if (left != count) {
		qp->sq.head = draft.at;
		qp->sq.last_wqe = draft.wqe - wqebbs * PRM_SEND_WQE_BB;
	}
	return post_rest(handle, request, count, left);
}

/** Post the leading requests of a burst that are of one kind, in any form. Return their number. */
static __rte_always_inline uint32_t
post_run(struct mlx_qp *qp, struct mlx_kind kind, const struct rdmadev_request *requests,
	 uint32_t count)
{
	const struct rdmadev_request *request = requests,
				     *end = requests + RTE_MIN(count, (uint32_t)room_in(&qp->sq));

	for (; request != end; request++) {
		const union mlx_position head = qp->sq.head;
		bool built;

		if (has_one_buffer(request, kind.op, RDMADEV_F_INLINE))
			built = build(qp, kind, SHORT_INLINE, head, request) ||
				build(qp, kind, INLINE, head, request);
		else if (has_one_buffer(request, kind.op, 0))
			built = build(qp, kind, POINTER, head, request);
		else
			built = request->op == kind.op &&
				(request->flags & RDMADEV_F_INLINE) == 0 &&
				build(qp, kind, POINTER_LIST, head, request);
		if (unlikely(!built))
			break;
	}
	return request - requests;
}

/*
 * This macro defines the functions for one kind of request. Each form has a function of its own, so
 * that a request with one pointer does not pay for the registers that the other forms must save.
 */
#define SPECIALISE(name, kind) \
	static __rte_noinline int name##_inline(struct rdmadev_qp * qp, \
						const struct rdmadev_request *r) \
	{ \
		return r->nb_sge == 1 ? post(qp, kind, INLINE, r) : post_gathered(qp, r, kind); \
	} \
	static __rte_noinline int name##_list(struct rdmadev_qp *qp, \
					      const struct rdmadev_request *r) \
	{ \
		return post(qp, kind, POINTER_LIST, r); \
	} \
	static int name##_one(struct rdmadev_qp *qp, const struct rdmadev_request *r) \
	{ \
		if ((r->flags & RDMADEV_F_INLINE) != 0) \
			return name##_inline(qp, r); \
		return r->nb_sge == 1 ? post(qp, kind, POINTER, r) : name##_list(qp, r); \
	} \
	static int name##_burst(struct rdmadev_qp *qp, const struct rdmadev_request *r, \
				uint32_t count) \
	{ \
		return post_pointers(qp, kind, r, count); \
	} \
	static uint32_t name##_run(struct mlx_qp *qp, const struct rdmadev_request *r, \
				   uint32_t count) \
	{ \
		return post_run(qp, kind, r, count); \
	}
SPECIALISE(post_send, RC(SEND))
SPECIALISE(post_send_imm, RC(SEND_IMM))
SPECIALISE(post_write, RC(WRITE))
SPECIALISE(post_write_imm, RC(WRITE_IMM))
SPECIALISE(post_read, RC(READ))
SPECIALISE(post_fetch_add, RC(FETCH_ADD))
SPECIALISE(post_compare_swap, RC(COMPARE_SWAP))
SPECIALISE(post_datagram, UD(SEND))
SPECIALISE(post_datagram_imm, UD(SEND_IMM))

/*
 * This table has the posting functions for each type of QP and each opcode. The functions are NULL
 * if that type of QP does not support the opcode.
 */
#define FUNCTIONS(name) name##_one, name##_burst, name##_run
static const struct poster {
	int (*one)(struct rdmadev_qp *qp, const struct rdmadev_request *request);
	int (*burst)(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint32_t count);
	uint32_t (*run)(struct mlx_qp *qp, const struct rdmadev_request *requests, uint32_t count);
} __rte_aligned(32) posters[][RDMADEV_POSTS_] = {
	[RDMADEV_QP_RC][RDMADEV_OP_SEND] = {FUNCTIONS(post_send)},
	[RDMADEV_QP_RC][RDMADEV_OP_SEND_IMM] = {FUNCTIONS(post_send_imm)},
	[RDMADEV_QP_RC][RDMADEV_OP_WRITE] = {FUNCTIONS(post_write)},
	[RDMADEV_QP_RC][RDMADEV_OP_WRITE_IMM] = {FUNCTIONS(post_write_imm)},
	[RDMADEV_QP_RC][RDMADEV_OP_READ] = {FUNCTIONS(post_read)},
	[RDMADEV_QP_RC][RDMADEV_OP_FETCH_ADD] = {FUNCTIONS(post_fetch_add)},
	[RDMADEV_QP_RC][RDMADEV_OP_COMPARE_SWAP] = {FUNCTIONS(post_compare_swap)},
	[RDMADEV_QP_UD][RDMADEV_OP_SEND] = {FUNCTIONS(post_datagram)},
	[RDMADEV_QP_UD][RDMADEV_OP_SEND_IMM] = {FUNCTIONS(post_datagram_imm)},
};

static __rte_always_inline const struct poster *
poster_of(struct rdmadev_qp *qp, const struct rdmadev_request *request)
{
	return &posters[rdev_qp_of(qp)->conf.type][rdmadev_post_index_(request)];
}

/** Post the last @p left requests of a burst of @p count, whatever their kinds and forms. */
static __rte_noinline int
post_rest(struct rdmadev_qp *qp, const struct rdmadev_request *request, uint32_t count,
	  uint32_t left)
{
	for (uint32_t posted; left > 0; left -= posted, request += posted) {
		const struct poster *poster = poster_of(qp, request);
		int ret;

		/* The run function is faster only for two or more requests of one opcode. */
		if (left > 1 && request[1].op == request->op && likely(poster->run != NULL)) {
			posted = poster->run((struct mlx_qp *)qp, request, left);
			if (likely(posted > 0))
				continue;
		}
		ret = (poster->one ?: post_slow)(qp, request);
		if (unlikely(ret < 0))
			return left == count ? ret : (int)(count - left);
		posted = 1;
	}
	return (int)count;
}

static int
post_burst(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint16_t count)
{
	if (unlikely(count == 0 || poster_of(qp, requests)->burst == NULL))
		return post_rest(qp, requests, count, count);
	return poster_of(qp, requests)->burst(qp, requests, count);
}

/**
 * Post a request whose fields are in registers, packed as struct rdmadev_qp describes.
 * @param to The remote address of a write or a read, or the address handle of a datagram.
 */
static __rte_always_inline int
post_packed(struct rdmadev_qp *handle, struct mlx_kind kind, enum form form, uint64_t id,
	    uint64_t addr, uint64_t lkey_length, uint64_t to, uint64_t rkey_flags)
{
	const struct rdmadev_ah *ah = (const struct rdmadev_ah *)(uintptr_t)to;
	struct mlx_qp *qp = (struct mlx_qp *)handle;
	struct draft draft;

	if (!fits(qp, kind, form, ah, lkey_length) || !has_room(&qp->sq, qp->sq.head)) {
		if (kind.datagram)
			return rdev_send_to_as_request(handle, id, addr, lkey_length, ah,
						       rkey_flags);
		if (kind.op == RDMADEV_OP_SEND)
			return rdev_send_as_request(handle, id, addr, lkey_length, rkey_flags);
		return rdev_write_or_read_as_request(handle, id, addr, lkey_length, to, rkey_flags);
	}
	draft = begin(qp, kind, qp->sq.head, id);
	if (kind.datagram)
		mlx_set_headers(draft.wqe, kind, &(struct rdmadev_request){.ah = ah});
	else if (kind.op != RDMADEV_OP_SEND)
		mlx_set_remote(draft.wqe, to, rkey_flags >> 32);
	if (form == POINTER) {
		mlx_set_data_seg(data_of(draft), addr, lkey_length);
		commit_pointers(draft, rkey_flags, 1);
	} else {
		commit_inline(draft, form, rkey_flags, lkey_length,
			      &(struct rdmadev_sge){.addr = addr}, 1);
	}
	return 0;
}

static int
rc_send(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t lkey_length, uint32_t flags)
{
	return post_packed(qp, RC(SEND), POINTER, id, addr, lkey_length, 0, flags);
}

static __rte_noinline int
rc_send_long(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length, uint32_t flags)
{
	return post_packed(qp, RC(SEND), INLINE, id, addr, length, 0, flags);
}

static int
rc_send_inline(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length, uint32_t flags)
{
	if (!fits((struct mlx_qp *)qp, RC(SEND), SHORT_INLINE, NULL, length))
		return rc_send_long(qp, id, addr, length, flags);
	return post_packed(qp, RC(SEND), SHORT_INLINE, id, addr, length, 0, flags);
}

static int
rc_write_or_read(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t lkey_length,
		 uint64_t to, uint64_t rkey_flags)
{
	if ((rkey_flags & RDMADEV_F_READ_) == 0)
		return post_packed(qp, RC(WRITE), POINTER, id, addr, lkey_length, to, rkey_flags);
	if (unlikely((rkey_flags & RDMADEV_F_INLINE) != 0))
		return rdev_write_or_read_as_request(qp, id, addr, lkey_length, to, rkey_flags);
	return post_packed(qp, RC(READ), POINTER, id, addr, lkey_length, to, rkey_flags);
}

static __rte_noinline int
rc_write_long(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length, uint64_t to,
	      uint64_t rkey_flags)
{
	return post_packed(qp, RC(WRITE), INLINE, id, addr, length, to, rkey_flags);
}

static int
rc_write_inline(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length, uint64_t to,
		uint64_t rkey_flags)
{
	if (!fits((struct mlx_qp *)qp, RC(WRITE), SHORT_INLINE, NULL, length))
		return rc_write_long(qp, id, addr, length, to, rkey_flags);
	return post_packed(qp, RC(WRITE), SHORT_INLINE, id, addr, length, to, rkey_flags);
}

static __rte_noinline int
ud_send_inline(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t length,
	       const struct rdmadev_ah *ah, uint32_t flags)
{
	return post_packed(qp, UD(SEND), INLINE, id, addr, length, (uintptr_t)ah, flags);
}

static int
ud_send(struct rdmadev_qp *qp, uint64_t id, uint64_t addr, uint64_t lkey_length,
	const struct rdmadev_ah *ah, uint32_t flags)
{
	if ((flags & RDMADEV_F_INLINE) != 0)
		return ud_send_inline(qp, id, addr, (uint32_t)lkey_length, ah, flags);
	return post_packed(qp, UD(SEND), POINTER, id, addr, lkey_length, (uintptr_t)ah, flags);
}

int
mlx_raw_send(struct mlx_qp *qp, const uint8_t *frame, uint32_t size)
{
	const size_t before =
		sizeof(struct prm_wqe_ctrl_seg) + offsetof(struct prm_wqe_eth_seg, inline_start);
	struct draft draft;

	if (room_in(&qp->sq) == 0)
		return -ENOSPC;
	draft = begin(qp, RC(SEND), qp->sq.head, 0);
	*(struct prm_wqe_eth_seg *)data_of(draft) =
		(struct prm_wqe_eth_seg){.inline_size = htobe16(size)};
	memcpy(draft.wqe + before, frame, size);
	commit(draft, 0, before + size, wqebbs_in(before + size));
	return 0;
}

void
mlx_sq_set_calls(struct mlx_qp *qp)
{
	const bool connected = qp->base.conf.type == RDMADEV_QP_RC;
	struct rdmadev_qp *calls = &qp->base.pub;

	calls->send = connected ? rc_send : rdev_send_as_request;
	calls->send_inline = connected ? rc_send_inline : rdev_send_as_request;
	calls->write_or_read = connected ? rc_write_or_read : rdev_write_or_read_as_request;
	calls->write_inline = connected ? rc_write_inline : rdev_write_or_read_as_request;
	calls->send_to = connected ? rdev_send_to_as_request : ud_send;
	calls->post_burst = post_burst;
	for (size_t op = 0; op < RTE_DIM(calls->post); op++)
		calls->post[op] = posters[qp->base.conf.type][op].one ?: post_slow;
}

void
mlx_sq_open(struct mlx_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	const struct mlx_dev *dev = mlx_dev_of(&qp->base.obj);
	const bool datagram = conf->type == RDMADEV_QP_UD;
	struct mlx_sq *sq = &qp->sq;

	sq->max_length = datagram ? qp->base.mtu : dev->base.info.max_msg_size;
	sq->max_inline = RTE_MIN(conf->max_inline, sq->max_length);
	sq->max_read = qp->base.max_reads_out > 0 ? sq->max_length : 0;
	sq->max_sge = conf->max_send_sge;
	sq->max_read_sge = RTE_MIN(conf->max_send_sge, dev->base.info.max_read_sge);
	sq->swaps_atomics = dev->caps.swap_atomics;
	for (size_t op = 0; op < RTE_DIM(sq->controls); op++)
		mlx_set_template(&sq->controls[op], (struct mlx_kind){op, datagram}, qp->base.qpn);
	for (size_t op = 0; op < RTE_DIM(sq->max_short_inline); op++)
		sq->max_short_inline[op] = RTE_MIN(
			sq->max_inline, PRM_SEND_WQE_BB - sizeof(rte_be32_t) -
						mlx_headers_size((struct mlx_kind){op, false}));
	sq->atomic_length =
		qp->base.max_reads_out > 0 && (dev->base.info.caps & RDMADEV_CAP_ATOMIC) != 0
			? sizeof(uint64_t)
			: UINT64_MAX;
	mlx_sq_set_depth(sq, conf->send_depth);
}
