/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file polls CQs. A poll also reads and writes the sockets of the CQ's QPs. */

#include <sched.h>

#include <rte_cycles.h>

#include "iwarp.h"
#include "rdmadev_wc_status.h"

#define READY_BURST 32
/* While one QP is read directly, the others are checked after this many calls or microseconds. */
#define PROGRESS_CALLS_PER_EPOLL 32
#define US_PER_EPOLL 50
/*
 * A QP is read directly once epoll has reported it alone this many times in a row. A shorter run
 * would not repay the two epoll_ctl() calls that take the socket out of the set and put it back.
 */
#define DIRECT_STREAK 8
#define COMPLETIONS_PER_PROGRESS 16
/*
 * After this many empty polls in a row, the thread yields its core, because the peer process or the
 * kernel's TCP stack may be waiting to run there.
 */
#define IDLE_POLLS_PER_YIELD 1024

/** Read and write a QP's socket. If another thread holds the QP's lock, only return false. */
static bool
serve_qp(struct iw_qp *qp)
{
	if (!yield_trylock(&qp->lock))
		return false;
	if (iw_state(qp) == RDMADEV_QP_STATE_READY && (iw_receive(qp) || qp->wants_output))
		iw_transmit(qp);
	yield_unlock(&qp->lock);
	return true;
}

static void
try_set_direct(struct iw_qp *qp, struct iw_cq *cq, bool is_direct)
{
	if (!yield_trylock(&qp->lock))
		return;
	iw_stream_set_direct(qp, cq, is_direct);
	yield_unlock(&qp->lock);
}

bool
iw_cq_end_direct(struct iw_cq *cq)
{
	struct iw_qp *qp = __atomic_load_n(&cq->direct, __ATOMIC_SEQ_CST);
	bool has_ended;

	if (qp == NULL)
		return true;
	yield_lock(&qp->lock);
	iw_stream_set_direct(qp, cq, false);
	has_ended = __atomic_load_n(&cq->direct, __ATOMIC_RELAXED) != qp;
	yield_unlock(&qp->lock);
	return has_ended;
}

static bool
is_claimed(const struct iw_cq *cq)
{
	return __atomic_load_n(&cq->is_claimed, __ATOMIC_RELAXED);
}

/** Adapt the way in which a CQ is served, after a poll has found traffic on @p qp. */
static void
follow_traffic(struct iw_cq *cq, struct iw_qp *qp, bool is_alone)
{
	struct iw_cq *recv_cq = iw_cq_at(qp, 1);
	uint32_t streak = 0;

	if (recv_cq != cq && unlikely(!is_claimed(recv_cq)))
		iw_cq_claim_if_busy(recv_cq, true);
	if (unlikely(!is_claimed(cq))) {
		iw_cq_claim_if_busy(cq, true);
		return;
	}
	if (is_alone && qp == __atomic_load_n(&cq->last_active, __ATOMIC_RELAXED))
		streak = __atomic_load_n(&cq->streak, __ATOMIC_RELAXED) + 1;
	if (streak == DIRECT_STREAK) {
		try_set_direct(qp, cq, true);
		streak = 0;
	}
	__atomic_store_n(&cq->streak, streak, __ATOMIC_RELAXED);
	__atomic_store_n(&cq->last_active, qp, __ATOMIC_RELAXED);
}

/** Serve the QPs that epoll reports as ready. Return whether there were any. */
static bool
serve_ready(struct iw_cq *cq, bool is_polling)
{
	struct epoll_event ready[READY_BURST];
	int count = iw_epoll_ready(cq->epoll_fd, ready, READY_BURST);
	bool has_served = false;

	if (count <= 0)
		return false;
	/* This load pairs with the increment in iw_stream_start(), which publishes a new QP. */
	(void)__atomic_load_n(&cq->sockets, __ATOMIC_ACQUIRE);
	for (int i = 0; i < count; i++)
		has_served |= serve_qp(ready[i].data.ptr);
	if (is_polling)
		follow_traffic(cq, ready[0].data.ptr, count == 1);
	else if (!has_served) /* The control thread may have preempted the holder of the lock. */
		sched_yield();
	return true;
}

void
iw_cq_serve(struct iw_cq *cq)
{
	serve_ready(cq, false);
}

static bool
is_time_for_epoll(struct iw_cq *cq, uint32_t calls)
{
	const uint64_t now = rte_rdtsc();

	if (calls % PROGRESS_CALLS_PER_EPOLL != 0 &&
	    now < __atomic_load_n(&cq->epoll_due_at, __ATOMIC_RELAXED))
		return false;
	__atomic_store_n(&cq->epoll_due_at, now + rte_get_tsc_hz() / US_PER_S * US_PER_EPOLL,
			 __ATOMIC_RELAXED);
	return true;
}

/*
 * While a single QP has all of a CQ's traffic, every call reads that QP's socket directly, and most
 * calls skip epoll_wait(). The socket also leaves the epoll set, so that the kernel need not notify
 * epoll of each segment that arrives.
 */
void
iw_cq_progress(struct iw_cq *cq)
{
	uint32_t calls = __atomic_load_n(&cq->progress_calls, __ATOMIC_RELAXED) + 1;
	struct iw_qp *direct = __atomic_load_n(&cq->direct, __ATOMIC_ACQUIRE);
	uint32_t sockets = __atomic_load_n(&cq->sockets, __ATOMIC_RELAXED);

	__atomic_store_n(&cq->progress_calls, calls, __ATOMIC_RELAXED);
	if (direct != NULL) {
		serve_qp(direct);
		if (sockets > 1 && is_time_for_epoll(cq, calls) && serve_ready(cq, true))
			try_set_direct(direct, cq, false);
	} else if (sockets > 0) {
		serve_ready(cq, true);
	}
}

void
iw_cq_progress_after_sleep(struct iw_cq *cq, bool is_set_ready)
{
	struct iw_qp *direct = __atomic_load_n(&cq->direct, __ATOMIC_ACQUIRE);

	cq->reaped = 0;
	__atomic_fetch_add(&cq->progress_calls, 1, __ATOMIC_RELAXED);
	if (direct != NULL)
		serve_qp(direct);
	if (is_set_ready && serve_ready(cq, true) && direct != NULL)
		try_set_direct(direct, cq, false);
}

static uint8_t
op_of(const struct ib_uverbs_wc *entry)
{
	switch (entry->opcode) {
	case IBV_WC_RECV:
		return RDMADEV_OP_RECV;
	case IBV_WC_RECV_RDMA_WITH_IMM:
		return RDMADEV_OP_RECV_WRITE_IMM;
	case IBV_WC_RDMA_WRITE:
		return entry->wc_flags != 0 ? RDMADEV_OP_WRITE_IMM : RDMADEV_OP_WRITE;
	case IBV_WC_RDMA_READ:
		return RDMADEV_OP_READ;
	case IBV_WC_FETCH_ADD:
		return RDMADEV_OP_FETCH_ADD;
	case IBV_WC_COMP_SWAP:
		return RDMADEV_OP_COMPARE_SWAP;
	default:
		return RDMADEV_OP_SEND;
	}
}

static void
reap(struct iw_qp *qp, const struct ib_uverbs_wc *entry, struct rdmadev_completion *out)
{
	*out = (struct rdmadev_completion){
		.id = entry->wr_id,
		.qp = &qp->base.pub,
		.length = entry->byte_len,
		.imm = be32toh(entry->ex.imm_data),
		.op = op_of(entry),
		.status = status_of_wc(entry->status),
	};
	if (!rdev_op_has(out->op, RDEV_OP_RECEIVE)) {
		qp->sq.polled++;
		return;
	}
	qp->rq.polled++;
	if (iw_srq_of(qp) != NULL)
		iw_srq_release(iw_srq_of(qp), entry->src_qp);
}

uint16_t
iw_poll(struct rdmadev_cq *handle, struct rdmadev_completion *out, uint16_t max)
{
	struct iw_cq *cq = iw_cq_of(handle);
	struct iw_dev *dev = iw_dev_of(&cq->base.obj);
	const struct ib_uverbs_wc *entry;
	uint16_t count = 0;

	if (iw_ring_peek(&cq->ring) == NULL || cq->reaped >= COMPLETIONS_PER_PROGRESS) {
		cq->reaped = 0;
		iw_cq_progress(cq);
		if (unlikely(__atomic_load_n(&cq->overran, __ATOMIC_RELAXED)))
			iw_try_fail_overrun(cq);
	}
	for (; count < max && (entry = iw_ring_peek(&cq->ring)) != NULL; iw_ring_pop(&cq->ring)) {
		struct iw_qp *qp = rdev_map_get(&dev->qps, entry->qp_num);

		if (likely(qp != NULL))
			reap(qp, entry, &out[count++]);
		else
			cq->holes--;
	}
	cq->reaped += count;
	cq->idle_polls = count > 0 ? 0 : cq->idle_polls + 1;
	if (cq->idle_polls % IDLE_POLLS_PER_YIELD == IDLE_POLLS_PER_YIELD - 1)
		sched_yield();
	return count;
}
