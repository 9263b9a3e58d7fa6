/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file has the code that all QP types share. It runs a QP's send work, writes completions, and
 * handles the error state, flushing and reset.
 */

#include <time.h>

#include "peer.h"
#include "wqe.h"

#define SECOND_FLUSH_US 1000

void
shca_qp_adjust_shard_counts(struct shca_qp *qp, int change)
{
	uint32_t shard = qp->shard->index;

	__atomic_store_n(&qp->shard->qps, qp->shard->qps + change, __ATOMIC_RELAXED);
	shca_sharing_add(&qp->send_cq->sharing, shard, change);
	shca_sharing_add(&qp->recv_cq->sharing, shard, change);
	if (qp->srq != NULL)
		shca_sharing_add(&qp->srq->sharing, shard, change);
}

void
shca_qp_enter_shard(struct softhca *hca, struct shca_qp *qp, const struct shca_uar *uar)
{
	qp->shard = &hca->shards[uar->obj.id % SHCA_SHARDS];
	qp->qpn = qp->obj.id << SHCA_LOG_SHARDS | qp->shard->index;
	shca_qp_adjust_shard_counts(qp, 1);
}

void
shca_qp_reset(struct shca_qp *qp)
{
	struct shca_shard *shard = qp->shard;

	if (qp->is_active)
		TAILQ_REMOVE(&shard->active, qp, active_link);
	shca_timer_remove(qp);
	shca_qp_leave_peer(qp);
	if (qp->is_watched)
		TAILQ_REMOVE(&shard->failed, qp, failed_link);
	if (qp->route != NULL)
		shard->hca->link->ops->route_put(qp->route);
	if (qp->counter_set != NULL)
		qp->counter_set->obj.users--;
	qp->rq.taken = 0;
	memset((uint8_t *)qp + offsetof(struct shca_qp, state), 0,
	       offsetof(struct shca_qp, context) - offsetof(struct shca_qp, state));
}

/*
 * Receives that are posted to a QP in the error state must be flushed, but posting a receive rings
 * no doorbell. Put the QP on the list of failed QPs, whose doorbell records are polled.
 *
 * softhca_receives_posted() takes no lock to see whether a QP has failed, so it may miss a failure
 * that happens at the same moment. The QP's timer therefore flushes the QP once more.
 */
static void
watch_receives(struct shca_qp *qp)
{
	struct shca_shard *shard = qp->shard;

	__atomic_store_n(&qp->is_watched, true, __ATOMIC_RELAXED);
	TAILQ_INSERT_TAIL(&shard->failed, qp, failed_link);
	if (qp->service != SHCA_ST_RAW)
		shca_qp_set_deadline(qp,
				     rte_rdtsc() + shca_us_to_ticks(shard->hca, SECOND_FLUSH_US));
}

void
shca_qp_fail(struct shca_qp *qp)
{
	if (qp->state == PRM_QPC_STATE_ERR)
		return;
	qp->state = PRM_QPC_STATE_ERR;
	qp->deadline = 0;
	shca_qp_activate(qp);
	if (qp->has_rq && !qp->never_flushes)
		watch_receives(qp);
}

void
shca_qp_fail_with_event(struct shca_qp *qp, enum prm_event_type event)
{
	uint8_t raw_type = qp->has_rq ? PRM_EVENT_QUEUE_TYPE_RQ : PRM_EVENT_QUEUE_TYPE_SQ;

	if (qp->state != PRM_QPC_STATE_ERR)
		shca_event(qp->shard, event,
			   qp->service == SHCA_ST_RAW ? raw_type : PRM_EVENT_QUEUE_TYPE_QP,
			   qp->qpn);
	shca_qp_fail(qp);
}

void
shca_qp_set_cqe_fields(const struct softhca *hca, struct shca_qp *qp, uint32_t user_index,
		       uint32_t ts_format)
{
	qp->user_index = rte_cpu_to_be_32(user_index);
	qp->real_time = ts_format == PRM_TIMESTAMP_FORMAT_REAL_TIME ||
			hca->profile.ts_formats == PRM_TIMESTAMP_FORMAT_CAP_REAL_TIME;
}

static __rte_noinline uint64_t
time_of_day(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec;
}

static inline void
stamp(const struct shca_qp *qp, struct prm_cqe64 *cqe)
{
	cqe->srqn_uidx = qp->user_index;
	if (likely(cqe->syndrome == 0))
		cqe->timestamp =
			rte_cpu_to_be_64(unlikely(qp->real_time) ? time_of_day() : qp->shard->now);
}

void
shca_qp_complete(struct shca_qp *qp, struct shca_cq *cq, struct prm_cqe64 *cqe)
{
	stamp(qp, cqe);
	if (unlikely(!shca_cq_push(qp->shard, cq, cqe)))
		shca_qp_fail_with_event(qp, PRM_EVENT_TYPE_WQ_CATAS_ERROR);
}

void
shca_qp_complete_inline(struct shca_qp *qp, struct shca_cq *cq, struct prm_cqe64 *cqe,
			const uint8_t *payload, uint32_t size)
{
	if (size <= PRM_CQE_SCATTER_SIZE) {
		memcpy(cqe, payload, size);
		cqe->op_own |= PRM_INLINE_SCATTER_32;
		shca_qp_complete(qp, cq, cqe);
		return;
	}
	cqe->op_own |= PRM_INLINE_SCATTER_64;
	stamp(qp, cqe);
	if (!shca_cq_push_wide(qp->shard, cq, cqe, payload, size))
		shca_qp_fail_with_event(qp, PRM_EVENT_TYPE_WQ_CATAS_ERROR);
}

/*
 * Return whether an unsignalled WQE that completes with @p syndrome needs an error CQE. A WQE that
 * caused an error always needs one (InfiniBand specification, section 10.7.3.1). A flushed WQE gets
 * one only if the flush_unsignalled option is set, because no public document says what a card
 * does.
 */
static inline bool
needs_error_cqe(const struct shca_qp *qp, uint8_t syndrome)
{
	return syndrome != 0 && (syndrome != PRM_CQE_SYNDROME_WR_FLUSH_ERR ||
				 qp->shard->hca->profile.variant.flush_unsignalled);
}

void
shca_send_complete(struct shca_qp *qp, uint8_t syndrome)
{
	const struct shca_send *send = shca_send_at(qp, qp->req.done);
	uint16_t index = qp->req.done;
	struct prm_cqe64 cqe;

	qp->req.done += prm_wqebb_count(send->ds);
	if ((send->flags & PRM_WQE_CTRL_CQ_UPDATE) == 0 && !needs_error_cqe(qp, syndrome))
		return;
	cqe = (struct prm_cqe64){
		.byte_cnt = rte_cpu_to_be_32(
			send->opcode == PRM_OPCODE_RDMA_READ && syndrome == 0 ? send->length : 0),
		.syndrome = syndrome,
		.sop_drop_qpn = rte_cpu_to_be_32((uint32_t)send->opcode << 24 | qp->qpn),
		.wqe_counter = rte_cpu_to_be_16(index),
		.op_own = (syndrome != 0 ? PRM_CQE_REQ_ERR : PRM_CQE_REQ) << 4,
	};
	if (unlikely(shca_response_goes_in_cqe(qp, send)) && syndrome == 0)
		shca_qp_complete_inline(qp, qp->send_cq, &cqe, qp->response_data, send->length);
	else
		shca_qp_complete(qp, qp->send_cq, &cqe);
	if (likely(syndrome == 0))
		return;
	shca_count(qp, SHCA_REQUESTER_ERRORS);
	/*
	 * A send error moves a UD QP to the SQ Error state, in which it still receives. Other QPs
	 * move to the Error state.
	 */
	if (qp->service != PRM_QPC_ST_UD)
		shca_qp_fail(qp);
	else if (qp->state == PRM_QPC_STATE_RTS)
		qp->state = PRM_QPC_STATE_SQER;
}

static uint32_t
flush_sends(struct shca_qp *qp)
{
	uint32_t flushed = 0;

	for (; qp->req.done != qp->req.submitted; flushed++) {
		if (qp->req.done == qp->req.parsed)
			shca_send_parse(qp);
		shca_send_complete(qp, PRM_CQE_SYNDROME_WR_FLUSH_ERR);
	}
	return flushed;
}

static uint32_t
flush_receives(struct shca_qp *qp)
{
	uint32_t flushed = 0;

	/*
	 * Limit the loop, which would otherwise never end if the driver posted receives as fast as
	 * they are flushed.
	 */
	for (; flushed <= UINT16_MAX && (qp->resp.holds_recv || (qp->has_rq && shca_recv_take(qp)));
	     flushed++)
		shca_recv_fail(qp, PRM_CQE_SYNDROME_WR_FLUSH_ERR);
	if (qp->srq != NULL && !qp->drained)
		shca_event(qp->shard, PRM_EVENT_TYPE_SRQ_LAST_WQE, PRM_EVENT_QUEUE_TYPE_QP,
			   qp->qpn);
	qp->drained = true;
	return flushed;
}

static inline uint32_t
run(struct shca_qp *qp, void (*half)(struct shca_qp *, struct shca_turn *), bool *more)
{
	struct shca_turn turn = {.budget = SHCA_TURN_BUDGET};

	half(qp, &turn);
	*more |= turn.more;
	return SHCA_TURN_BUDGET - turn.budget;
}

/*
 * Run the requester and the responder of an RC QP. They alternate in going first, so that neither
 * starves the other when the link has little room.
 */
static inline uint32_t
run_connected(struct shca_qp *qp, bool *more)
{
	bool must_respond = qp->resp.pending != 0 || qp->resp.ack_due;
	uint32_t responded = 0, requested = 0;

	if (must_respond && qp->responder_first)
		responded = run(qp, shca_responder_send, more);
	if (qp->state == PRM_QPC_STATE_RTS && qp->req.next != qp->req.submitted)
		requested = run(qp, shca_requester_send, more);
	if (must_respond && !qp->responder_first && qp->state != PRM_QPC_STATE_ERR)
		responded = run(qp, shca_responder_send, more);
	if (must_respond && (qp->responder_first ? responded : requested) > 0)
		qp->responder_first = !qp->responder_first;
	return responded + requested;
}

uint32_t
shca_qp_turn(struct shca_qp *qp, bool *more)
{
	uint32_t work = 0;

	*more = false;
	if (qp->service == PRM_QPC_ST_RC && qp->state != PRM_QPC_STATE_ERR)
		work = run_connected(qp, more);
	else if (qp->state == PRM_QPC_STATE_RTS)
		work = run(qp, shca_datagram_send, more);

	if (unlikely(qp->state == PRM_QPC_STATE_ERR || qp->state == PRM_QPC_STATE_SQER)) {
		*more = false;
		if (qp->never_flushes)
			return work;
		work += flush_sends(qp);
		if (qp->state == PRM_QPC_STATE_ERR)
			work += flush_receives(qp);
	}
	return work;
}
