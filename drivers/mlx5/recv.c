/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file posts receive WQEs. The same code serves a QP's own RQ, which uses its WQEs in ring
 * order, and an SRQ, which takes its WQEs from a free list. The compiler specialises it for each.
 */

#include <rte_bitops.h>

#include "wqe.h"

/*
 * This segment terminates a scatter list that does not fill its WQE, as in rdma-core's
 * mlx5_post_recv().
 */
static const struct prm_wqe_data_seg end_of_list = {.lkey = RTE_BE32(PRM_INVALID_LKEY)};

int
mlx_rq_init(struct mlx_rq *rq, uint32_t entries, uint32_t max_sge, size_t lead)
{
	uint32_t stride = rte_align32pow2(lead + max_sge * sizeof(struct prm_wqe_data_seg));

	/*
	 * Make the ring at least one WQEBB long, because a QP's SQ ring follows its RQ ring and
	 * must start on a WQEBB boundary.
	 */
	rq->mask = rte_align32pow2(RTE_MAX(entries, PRM_SEND_WQE_BB / stride)) - 1;
	rq->stride = stride;
	rq->log_stride = rte_log2_u32(stride);
	rq->slots = (stride - lead) / sizeof(struct prm_wqe_data_seg);
	rq->max_sge = max_sge;
	rq->last_mr = &mlx_no_mr;
	rq->ids = rdev_zalloc((rq->mask + 1) * sizeof(*rq->ids));
	return rq->ids != NULL ? 0 : -ENOMEM;
}

/** Save the next receive's id, and return its WQE's data segments. The queue must have room. */
static __rte_always_inline struct prm_wqe_data_seg *
begin(struct mlx_rq *rq, bool shared, uint64_t id)
{
	const uint32_t index = shared ? rq->first_free : rq->head & rq->mask;

	rq->ids[index] = id;
	return mlx_rq_segments(rq, index);
}

/** Count a receive whose WQE has been written, and take that WQE off an SRQ's free list. */
static __rte_always_inline void
commit(struct mlx_rq *rq, bool shared, struct prm_wqe_data_seg *segments)
{
	rq->head++;
	if (shared)
		rq->first_free = be16toh(mlx_srq_link(segments)->next_wqe_index);
}

static __rte_always_inline void
update_record(const struct mlx_rq *rq)
{
	mlx_record_write(rq->record, (uint16_t)rq->head);
}

/** Post the last @p left receives of a burst of @p count, and check each one in full. */
static __rte_noinline int
post_slow(struct mlx_rq *rq, const struct rdmadev_recv_request *next, uint32_t count, uint32_t left)
{
	for (; left > 0; left--, next++) {
		int ret = rdev_receive_check(rq->depth, rq->max_sge, next);
		struct prm_wqe_data_seg *segments;
		uint32_t used;

		if (ret == 0 && rq->head == rq->full_at)
			ret = -ENOSPC;
		if (ret < 0)
			return left == count ? ret : (int)(count - left);
		segments = begin(rq, rq->shared, next->id);
		used = mlx_copy_nonempty_segs(segments, next->sge, next->nb_sge);
		if (used < rq->slots)
			segments[used] = end_of_list;
		commit(rq, rq->shared, segments);
		update_record(rq);
	}
	return (int)count;
}

static __rte_noinline int
post_one_slow(struct mlx_rq *rq, uint64_t id, uint64_t addr, uint64_t lkey_length)
{
	const struct rdmadev_sge sge = rdev_unpack_sge(addr, lkey_length);

	return RTE_MIN(post_slow(rq, &(struct rdmadev_recv_request){id, &sge, 1}, 1, 1), 0);
}

static __rte_always_inline int
post_one(struct mlx_rq *rq, bool shared, uint64_t id, struct rdmadev_sge sge)
{
	struct prm_wqe_data_seg *segments;
	uint64_t lkey_length;

	memcpy(&lkey_length, &sge.length, sizeof(lkey_length));
	if (unlikely(rq->head == rq->full_at || (uint32_t)lkey_length - 1 >= RDEV_MAX_SEGMENT))
		return post_one_slow(rq, id, sge.addr, lkey_length);
	segments = begin(rq, shared, id);
	mlx_set_data_seg(segments, sge.addr, lkey_length);
	if (unlikely(rq->slots > 1))
		segments[1] = end_of_list;
	commit(rq, shared, segments);
	update_record(rq);
	return 0;
}

/* Post a burst to a queue whose WQEs have several data segments. */
static __rte_noinline int
post_lists(struct mlx_rq *rq, const struct rdmadev_recv_request *next, uint32_t count)
{
	uint32_t left;

	for (left = count; left > 0; left--, next++) {
		const size_t used = next->nb_sge;
		struct prm_wqe_data_seg *segments;

		if (unlikely(rq->head == rq->full_at || used > rq->max_sge))
			break;
		segments = begin(rq, rq->shared, next->id);
		if (used < rq->slots)
			segments[used] = end_of_list;
		if (unlikely(mlx_copy_data_segs(segments, next->sge, used) > RDEV_MAX_SEGMENT))
			break;
		commit(rq, rq->shared, segments);
	}
	update_record(rq);
	return likely(left == 0) ? (int)count : post_slow(rq, next, count, left);
}

/* Post a burst to a queue whose WQEs have one data segment. The loop checks for room only once. */
static __rte_always_inline int
post_pointers(struct mlx_rq *rq, bool shared, const struct rdmadev_recv_request *next,
	      uint32_t count)
{
	const uint32_t room = RTE_MIN(count, rq->full_at - rq->head);
	/*
	 * The variable `at` is a byte offset into ids[]. A WQE is twice the size of an id, or four
	 * times on an SRQ, so multiplying `at` by that scale gives the WQE's offset in the ring.
	 */
	size_t at = (shared ? rq->first_free : rq->head & rq->mask) * sizeof(*rq->ids);
	const size_t last = rq->mask * sizeof(*rq->ids), scale = shared ? 4 : 2;
	uint8_t *const ring = rq->ring, *const ids = (uint8_t *)rq->ids;
	uint32_t left;

	for (left = room; left > 0; left--, next++) {
		struct prm_wqe_data_seg *segment;

		/* The cast rejects both a length of 0 and a length over RDEV_MAX_SEGMENT. */
		if (unlikely(next->nb_sge != 1 || (int32_t)next->sge->length <= 0))
			break;
		segment = (struct prm_wqe_data_seg *)(ring + at * scale);
		mlx_copy_data_seg(segment, next->sge);
		*(uint64_t *)(ids + at) = next->id;
		at = shared ? be16toh(mlx_srq_link(segment)->next_wqe_index) * sizeof(*rq->ids)
			    : (at + sizeof(*rq->ids)) & last;
	}
	rq->head += room - left;
	if (shared)
		rq->first_free = at / sizeof(*rq->ids);
	update_record(rq);
	left += count - room;
	return likely(left == 0) ? (int)count : post_slow(rq, next, count, left);
}

int
mlx_recv(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge sge)
{
	return post_one(&((struct mlx_qp *)qp)->rq, false, id, sge);
}

int
mlx_srq_recv(struct rdmadev_srq *srq, uint64_t id, struct rdmadev_sge sge)
{
	return post_one(&((struct mlx_srq *)srq)->rq, true, id, sge);
}

int
mlx_recv_burst(struct rdmadev_qp *qp, const struct rdmadev_recv_request *requests, uint16_t count)
{
	struct mlx_rq *rq = &((struct mlx_qp *)qp)->rq;

	return rq->slots == 1 ? post_pointers(rq, false, requests, count)
			      : post_lists(rq, requests, count);
}

int
mlx_srq_recv_burst(struct rdmadev_srq *srq, const struct rdmadev_recv_request *requests,
		   uint16_t count)
{
	struct mlx_rq *rq = &((struct mlx_srq *)srq)->rq;

	return rq->slots == 1 ? post_pointers(rq, true, requests, count)
			      : post_lists(rq, requests, count);
}

void
mlx_srq_repost(struct mlx_srq *srq, uint16_t index)
{
	struct mlx_rq *rq = &srq->rq;
	struct prm_wqe_data_seg *segments;

	mlx_rq_retire(rq, index);
	segments = begin(rq, true, rq->ids[index]);
	memcpy(segments, mlx_rq_segments(rq, index), rq->slots * sizeof(*segments));
	commit(rq, true, segments);
	update_record(rq);
}
