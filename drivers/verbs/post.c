/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file posts requests and receives to a QP. Requests wait in the driver until a submit passes
 * them to ibv_post_send() as one list.
 */

#include <endian.h>

#include "verbs.h"

static void
set_destination(const struct verbs_qp *qp, const struct rdmadev_request *request,
		struct ibv_send_wr *wr)
{
	const struct verbs_ah *ah = (const struct verbs_ah *)request->ah;
	bool swaps = request->op == RDMADEV_OP_COMPARE_SWAP;

	if (qp->base.conf.type == RDMADEV_QP_UD) {
		wr->wr.ud.ah = ah->ah;
		wr->wr.ud.remote_qpn = ah->qpn;
		wr->wr.ud.remote_qkey = ah->qkey;
	} else if (rdev_op_has(request->op, RDEV_OP_ATOMIC)) {
		wr->wr.atomic.remote_addr = request->remote.addr;
		wr->wr.atomic.rkey = request->remote.rkey;
		wr->wr.atomic.compare_add = swaps ? request->compare : request->operand;
		wr->wr.atomic.swap = swaps ? request->operand : 0;
	} else {
		wr->wr.rdma.remote_addr = request->remote.addr;
		wr->wr.rdma.rkey = request->remote.rkey;
	}
}

static int
post_one(void *queue, const void *entry)
{
	const struct rdmadev_request *request = entry;
	struct verbs_qp *qp = queue;
	static const enum ibv_wr_opcode opcodes[] = {
		[RDMADEV_OP_SEND] = IBV_WR_SEND,
		[RDMADEV_OP_SEND_IMM] = IBV_WR_SEND_WITH_IMM,
		[RDMADEV_OP_WRITE] = IBV_WR_RDMA_WRITE,
		[RDMADEV_OP_WRITE_IMM] = IBV_WR_RDMA_WRITE_WITH_IMM,
		[RDMADEV_OP_READ] = IBV_WR_RDMA_READ,
		[RDMADEV_OP_FETCH_ADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[RDMADEV_OP_COMPARE_SWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int length = rdev_request_check(&qp->base, qp->ready, request);
	uint32_t number = (uint32_t)qp->sq.posted, flags = request->flags;
	size_t slot = number & qp->sq.mask;
	struct verbs_send *send = &qp->sends[slot];

	if (length < 0)
		return length;
	if (number - qp->sq.completed >= conf->send_depth)
		return -ENOSPC;
	*send = (struct verbs_send){
		.wr.wr_id = qp->wr_id_base | number,
		.wr.next = &qp->sends[(number + 1) & qp->sq.mask].wr,
		.wr.sg_list = &qp->sges[slot * qp->sges_per_send],
		.wr.opcode = opcodes[request->op],
		.wr.send_flags = ((flags & RDMADEV_F_SIGNAL) != 0 ? IBV_SEND_SIGNALED : 0) |
				 ((flags & RDMADEV_F_SOLICIT) != 0 ? IBV_SEND_SOLICITED : 0) |
				 ((flags & RDMADEV_F_FENCE) != 0 ? IBV_SEND_FENCE : 0) |
				 ((flags & RDMADEV_F_INLINE) != 0 ? IBV_SEND_INLINE : 0),
		.wr.imm_data = htobe32(request->imm),
		.id = request->id,
		.length = length,
		.op = request->op,
		.signal = (flags & RDMADEV_F_SIGNAL) != 0,
	};
	if ((flags & RDMADEV_F_INLINE) != 0) {
		uint8_t *copy = qp->inline_data + slot * conf->max_inline;

		rdev_request_gather(request, copy);
		*send->wr.sg_list = (struct ibv_sge){(uintptr_t)copy, length, 0};
		send->wr.num_sge = length > 0;
	} else {
		send->wr.num_sge = verbs_copy_sges(verbs_dev_of(&qp->base.obj), send->wr.sg_list,
						   request->sge, request->nb_sge);
	}
	set_destination(qp, request, &send->wr);
	if (verbs_dev_of(&qp->base.obj)->provider.garbles_page_crossings &&
	    (flags & RDMADEV_F_INLINE) == 0)
		verbs_split_request(send);
	qp->sq.posted++;
	return 0;
}

static int
post_burst(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint16_t count)
{
	return rdev_post_each(qp, requests, sizeof(*requests), count, post_one);
}

static int
post_list(struct verbs_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused)
{
	int cancel_state, error;

	if (!verbs_dev_of(&qp->base.obj)->provider.doorbell_is_cancellable)
		return ibv_post_send(qp->qp, list, refused);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	error = ibv_post_send(qp->qp, list, refused);
	pthread_setcancelstate(cancel_state, NULL);
	return error;
}

/*
 * The last request of each list passed to ibv_post_send() is always signalled. Its completion frees
 * the slots of the unsignalled requests before it. The completion also proves that those requests
 * succeeded, so they are not reported as flushed if the QP fails later.
 */
void
verbs_forward_sends(struct verbs_qp *qp)
{
	const struct verbs_provider *provider = &verbs_dev_of(&qp->base.obj)->provider;
	bool needs_admission = provider->mishandles_pending_reads || provider->needs_all_signalled;
	uint32_t first = qp->sq.forwarded;
	uint32_t end = needs_admission ? verbs_admit_sends(qp) : qp->sq.submitted;
	struct ibv_send_wr *last = &qp->sends[(end - 1) & qp->sq.mask].wr, *refused = NULL;

	if (unlikely(verbs_qp_has_failed(qp))) {
		verbs_flush_examine(&qp->sq);
		return;
	}
	if (first == end)
		return;
	last->next = NULL;
	last->send_flags |= IBV_SEND_SIGNALED;
	qp->sq.forwarded = end;
	if (post_list(qp, &qp->sends[first & qp->sq.mask].wr, &refused) == 0)
		return;
	qp->has_rejected_request = true;
	qp->rejected_request = refused != NULL ? (uint32_t)refused->wr_id : first;
	verbs_qp_fail_later(qp, RDMADEV_STATUS_LOCAL_OPERATION);
}

static void
submit(struct rdmadev_qp *handle)
{
	struct verbs_qp *qp = (struct verbs_qp *)handle;

	qp->sq.submitted = (uint32_t)qp->sq.posted;
	verbs_forward_sends(qp);
}

static int
receive_one(void *queue, const void *entry)
{
	const struct rdmadev_recv_request *request = entry;
	struct verbs_qp *qp = queue;
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int ret = rdev_receive_check(conf->recv_depth, conf->max_recv_sge, request);
	struct ibv_sge sges[VERBS_MAX_SGE];
	struct ibv_recv_wr *refused,
		wr = {.wr_id = qp->wr_id_base | VERBS_RECEIVE | qp->rq.submitted, .sg_list = sges};

	if (ret == 0 && qp->scatters)
		ret = verbs_placement_check(conf->pd, request);
	if (ret < 0)
		return ret;
	if (qp->rq.submitted - qp->rq.completed >= conf->recv_depth)
		return -ENOSPC;
	wr.num_sge =
		verbs_copy_sges(verbs_dev_of(&qp->base.obj), sges, request->sge, request->nb_sge);
	qp->recv_ids[qp->rq.submitted++ & qp->rq.mask] = request->id;
	if (unlikely(verbs_qp_has_failed(qp)))
		verbs_flush_examine(&qp->rq);
	else if (ibv_post_recv(qp->qp, &wr, &refused) == 0)
		qp->rq.forwarded = qp->rq.submitted;
	else
		verbs_qp_fail_later(qp, RDMADEV_STATUS_LOCAL_OPERATION);
	return 0;
}

static int
recv_burst(struct rdmadev_qp *qp, const struct rdmadev_recv_request *requests, uint16_t count)
{
	return rdev_post_each(qp, requests, sizeof(*requests), count, receive_one);
}

void
verbs_post_ops_set(struct verbs_qp *qp)
{
	qp->base.pub = rdev_qp_by_bursts(post_burst, submit, recv_burst);
}
