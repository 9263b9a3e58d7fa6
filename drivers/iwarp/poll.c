/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file polls CQs. A poll also reads and writes the sockets of the CQ's QPs. */

#include <sched.h>
#include <sys/epoll.h>

#include <rte_debug.h>

#include <rte_cycles.h>

#include "iwarp.h"
#include "rdmadev_wc_status.h"

#define READY_BURST 32
/* While one QP is read directly, the other QPs are checked after this many calls or microseconds.
 */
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

void
iw_qp_progress(struct iw_qp *qp)
{
	if (!yield_trylock(&qp->lock))
		return;
	if (iw_state(qp) == RDMADEV_QP_STATE_READY && (iw_receive(qp) || qp->wants_output))
		iw_transmit(qp);
	yield_unlock(&qp->lock);
}

static void
try_set_direct(struct iw_qp *qp, struct iw_cq *cq, bool is_direct)
{
	if (qp == NULL || !yield_trylock(&qp->lock))
		return;
	iw_stream_set_direct(qp, cq, is_direct);
	yield_unlock(&qp->lock);
}

/** Serve the QPs that epoll reports as ready. Return whether there were any. */
static bool
serve_ready(struct iw_cq *cq)
{
	struct epoll_event ready[READY_BURST];
	int count = epoll_wait(cq->epoll_fd, ready, READY_BURST, 0);

	for (int i = 0; i < count; i++) {
		struct iw_qp *qp =
			container_of((enum iw_watched *)ready[i].data.ptr, struct iw_qp, watched);
		uint32_t streak = 0;

		iw_qp_progress(qp);
		if (count == 1 && qp == __atomic_load_n(&cq->last_active, __ATOMIC_RELAXED))
			streak = __atomic_load_n(&cq->streak, __ATOMIC_RELAXED) + 1;
		if (streak == DIRECT_STREAK) {
			try_set_direct(qp, cq, true);
			streak = 0;
		}
		__atomic_store_n(&cq->streak, streak, __ATOMIC_RELAXED);
		__atomic_store_n(&cq->last_active, qp, __ATOMIC_RELEASE);
	}
	return count > 0;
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
		iw_qp_progress(direct);
		if (sockets > 1 && is_time_for_epoll(cq, calls) && serve_ready(cq))
			try_set_direct(direct, cq, false);
	} else if (sockets > 0) {
		serve_ready(cq);
		if (sockets == 1)
			try_set_direct(__atomic_load_n(&cq->last_active, __ATOMIC_ACQUIRE), cq,
				       true);
	}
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
reap(struct iw_dev *dev, const struct ib_uverbs_wc *entry, struct rdmadev_completion *out)
{
	struct iw_qp *qp = rdev_map_get(&dev->qps, entry->qp_num);

	RTE_VERIFY(qp != NULL);
	*out = (struct rdmadev_completion){
		.id = entry->wr_id,
		.qp = &qp->base.pub,
		.length = entry->byte_len,
		.imm = be32toh(entry->ex.imm_data),
		.op = op_of(entry),
		.status = status_of_wc(entry->status),
	};
	if (!rdev_op_has(out->op, RDEV_OP_RECEIVE))
		qp->sq.polled++;
	else if (iw_srq_of(qp) == NULL)
		qp->rq.polled++;
	else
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
		if (unlikely(__atomic_load_n(&cq->overran, __ATOMIC_RELAXED)) &&
		    rdev_trylock(&dev->base)) {
			iw_fail_overrun(cq);
			rdev_unlock(&dev->base);
		}
	}
	for (; count < max && (entry = iw_ring_peek(&cq->ring)) != NULL; iw_ring_pop(&cq->ring))
		reap(dev, entry, &out[count++]);
	cq->reaped += count;
	cq->idle_polls = count > 0 ? 0 : cq->idle_polls + 1;
	if (cq->idle_polls % IDLE_POLLS_PER_YIELD == IDLE_POLLS_PER_YIELD - 1)
		sched_yield();
	return count;
}
