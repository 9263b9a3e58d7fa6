/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates and destroys QPs, and moves them through the verbs QP states. */

#include <stdlib.h>

#include <rte_bitops.h>

#include "roce.h"
#include "verbs.h"

#define DRAIN_TIMEOUT_MS 200

static int
modify_state(struct verbs_qp *qp, enum ibv_qp_state state, struct ibv_qp_attr *attr, int mask,
	     const char *doing)
{
	int error;

	attr->qp_state = state;
	error = ibv_modify_qp(qp->qp, attr, IBV_QP_STATE | mask);
	return error == 0 ? 0 : uverbs_fail(error, doing);
}

/** Move a QP out of the RESET state: an RC QP to INIT, and a UD QP all the way to RTS. */
static int
init_qp(struct verbs_qp *qp)
{
	const struct verbs_dev *dev = verbs_dev_of(&qp->base.obj);
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	const char *doing = "initialise the QP";
	struct ibv_qp_attr attr = {
		.qkey = conf->qkey,
		.sq_psn = qp->base.psn,
		.qp_access_flags = uverbs_access(rdev_qp_peer_rights(&qp->base)),
		.port_num = dev->port.number,
		.pkey_index = dev->port.pkey_index,
	};
	int port_mask = dev->port.iwarp ? 0 : IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	int ret;

	qp->ready = conf->type == RDMADEV_QP_UD;
	if (conf->type == RDMADEV_QP_RC)
		return modify_state(qp, IBV_QPS_INIT, &attr, port_mask | IBV_QP_ACCESS_FLAGS,
				    doing);
	ret = modify_state(qp, IBV_QPS_INIT, &attr, port_mask | IBV_QP_QKEY, doing);
	if (ret < 0)
		return ret;
	ret = modify_state(qp, IBV_QPS_RTR, &attr, 0, doing);
	if (ret < 0)
		return ret;
	return modify_state(qp, IBV_QPS_RTS, &attr, IBV_QP_SQ_PSN, doing);
}

static void
purge(struct verbs_qp *qp)
{
	verbs_cq_purge(verbs_cq_of(qp->base.conf.send_cq), qp);
	if (qp->base.conf.recv_cq != qp->base.conf.send_cq)
		verbs_cq_purge(verbs_cq_of(qp->base.conf.recv_cq), qp);
}

/*
 * Destroy the rdma-core QP, and only then remove its completions from the CQs. A provider can add
 * flush completions right up to the destruction. Any that remained could be mistaken for those of a
 * new QP with the same number.
 */
static void
destroy_ibv_qp(struct verbs_qp *qp)
{
	if (qp->qp != NULL) {
		rdev_map_clear(&verbs_dev_of(&qp->base.obj)->qps, qp->base.qpn);
		ibv_destroy_qp(qp->qp);
		purge(qp);
	}
}

static void
qp_free(struct verbs_qp *qp)
{
	destroy_ibv_qp(qp);
	verbs_placement_remove_qp(qp);
	free(qp->sends);
	free(qp->sges);
	free(qp->inline_data);
	free(qp->recv_ids);
	free(qp);
}

/*
 * Create the rdma-core QP, replacing any earlier one. Some devices reject a queue of depth 0, so an
 * unused queue gets a depth of 1.
 */
static int
create_ibv_qp(struct verbs_qp *qp)
{
	struct rdev_map *qps = &verbs_dev_of(&qp->base.obj)->qps;
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	uint32_t min_recv_depth = conf->srq == NULL ? 1 : 0;
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = qp,
		.send_cq = verbs_cq_of(conf->send_cq)->cq,
		.recv_cq = verbs_cq_of(conf->recv_cq)->cq,
		.srq = conf->srq != NULL ? ((struct verbs_srq *)conf->srq)->srq : NULL,
		.cap = {conf->send_depth ?: 1, conf->recv_depth ?: min_recv_depth,
			qp->sges_per_send, conf->srq == NULL ? conf->max_recv_sge : 0,
			conf->max_inline},
		.qp_type = conf->type == RDMADEV_QP_UD ? IBV_QPT_UD : IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = verbs_pd_of(conf->pd),
	};
	struct ibv_qp *fresh = verbs_placement_create_qp(qp, &attr);

	if (fresh == NULL)
		return uverbs_fail(errno, "create a QP");
	destroy_ibv_qp(qp);
	qp->qp = fresh;
	qp->base.qpn = fresh->qp_num;
	return rdev_map_set(qps, qp->base.qpn, qp);
}

static int
set_up(struct verbs_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	size_t sends = rte_align32pow2(conf->send_depth ?: 1),
	       receives = rte_align32pow2(conf->recv_depth ?: 1);
	int ret;

	/* Reserve two SGEs for each request if verbs_split_request() may split one SGE in two. */
	qp->sges_per_send =
		RTE_MAX(conf->max_send_sge,
			verbs_dev_of(&qp->base.obj)->provider.garbles_page_crossings ? 2u : 1u);
	qp->sq.mask = sends - 1;
	qp->rq.mask = receives - 1;
	qp->sends = calloc(sends, sizeof(*qp->sends));
	qp->sges = calloc(sends * qp->sges_per_send, sizeof(*qp->sges));
	qp->inline_data = calloc(sends, conf->max_inline ?: 1);
	qp->recv_ids = calloc(receives, sizeof(*qp->recv_ids));
	if (qp->sends == NULL || qp->sges == NULL || qp->inline_data == NULL ||
	    qp->recv_ids == NULL)
		return uverbs_fail(ENOMEM, "create a QP");
	verbs_post_ops_set(qp);
	ret = create_ibv_qp(qp);
	if (ret < 0)
		return ret;
	return init_qp(qp);
}

int
verbs_qp_create(const struct rdev_qp *model, struct rdev_qp **out)
{
	struct verbs_qp *qp = rdev_zalloc(sizeof(*qp));
	int ret;

	if (qp == NULL)
		return -ENOMEM;
	qp->base = *model;
	verbs_placement_add_qp(qp);
	ret = set_up(qp);
	if (ret < 0)
		qp_free(qp);
	else
		*out = &qp->base;
	return ret;
}

int
verbs_qp_make_ready(struct verbs_qp *qp, struct ibv_qp_attr *attr)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	int ret;

	attr->max_dest_rd_atomic = conf->max_reads_in;
	attr->min_rnr_timer = roce_rnr_timer_code(conf->rnr_delay_us);
	attr->max_rd_atomic = qp->base.max_reads_out;
	attr->timeout = roce_ack_timeout_code(conf->ack_timeout_us);
	attr->retry_cnt = uverbs_retries(&verbs_dev_of(&qp->base.obj)->port, &qp->base);
	attr->rnr_retry = conf->rnr_retries;
	ret = modify_state(qp, IBV_QPS_RTR, attr,
			   IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
			   "resolve the path to the peer");
	if (ret < 0)
		return ret;
	ret = modify_state(qp, IBV_QPS_RTS, attr,
			   IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				   IBV_QP_MAX_QP_RD_ATOMIC,
			   "connect the QP");
	qp->ready = ret == 0;
	if (ret < 0)
		verbs_qp_fail(qp, RDMADEV_STATUS_DEVICE_ERROR);
	return ret;
}

int
verbs_qp_connect(struct rdev_qp *qp, const struct rdmadev_endpoint *peer)
{
	struct ibv_qp_attr attr = {
		.path_mtu = roce_mtu_code(qp->mtu),
		.rq_psn = peer->psn,
		.sq_psn = qp->psn,
		.dest_qp_num = peer->qpn,
		.ah_attr = uverbs_path_to(&verbs_dev_of(&qp->obj)->port, peer),
	};

	return verbs_qp_make_ready((struct verbs_qp *)qp, &attr);
}

static void
count_failed(const struct verbs_qp *qp, int change)
{
	__atomic_fetch_add(&verbs_cq_of(qp->base.conf.send_cq)->failed_queues, change,
			   __ATOMIC_RELAXED);
	__atomic_fetch_add(&verbs_cq_of(qp->base.conf.recv_cq)->failed_queues, change,
			   __ATOMIC_RELAXED);
}

void
verbs_qp_note_failure(struct verbs_qp *qp, enum rdmadev_status cause)
{
	uint64_t healthy = 0;

	rdev_qp_set_cause(&qp->base, cause);
	if (!verbs_qp_has_failed(qp) &&
	    __atomic_compare_exchange_n(&qp->failed_at, &healthy, rdev_now_ms(), false,
					__ATOMIC_RELEASE, __ATOMIC_RELAXED))
		count_failed(qp, 1);
}

void
verbs_qp_fail(struct verbs_qp *qp, enum rdmadev_status cause)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

	if (!verbs_qp_has_failed(qp))
		ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE);
	verbs_qp_note_failure(qp, cause);
}

void
verbs_qp_note_drained(struct verbs_qp *qp)
{
	if (!verbs_dev_of(&qp->base.obj)->provider.lacks_last_wqe_event ||
	    qp->base.conf.srq == NULL || qp->base.drained)
		return;
	rdev_qp_report_drained(&qp->base);
}

int
verbs_qp_flush(struct rdev_qp *base)
{
	struct verbs_qp *qp = (struct verbs_qp *)base;

	verbs_qp_fail(qp, RDMADEV_STATUS_FLUSHED);
	verbs_qp_note_drained(qp);
	qp->ready = true;
	rdmadev_submit(&base->pub);
	return 0;
}

static void
prefetch_completions(const struct rdev_qp *qp)
{
	verbs_cq_prefetch(verbs_cq_of(qp->conf.send_cq));
	if (qp->conf.recv_cq != qp->conf.send_cq)
		verbs_cq_prefetch(verbs_cq_of(qp->conf.recv_cq));
}

static bool
is_flushed_without_cause(const struct rdev_qp *qp)
{
	return __atomic_load_n(&qp->cause, __ATOMIC_RELAXED) == RDMADEV_STATUS_FLUSHED;
}

/*
 * Find out why a QP's requests were flushed. An asynchronous event or a disconnection normally
 * gives the cause. If neither has come within VERBS_FLUSH_GRACE_MS, assume a device error. That
 * assumption is not needed on iWARP, where a failed QP always disconnects.
 */
void
verbs_qp_find_failure(struct rdev_qp *base)
{
	struct verbs_dev *dev = verbs_dev_of(&base->obj);
	struct verbs_qp *qp = (struct verbs_qp *)base;

	prefetch_completions(base);
	if (!is_flushed_without_cause(base) || !rdev_trylock(&dev->base))
		return;
	verbs_control(&dev->base);
	verbs_qp_note_failure(qp, RDMADEV_STATUS_FLUSHED);
	if (!dev->port.iwarp && base->conn != NULL && base->conn->result > 0 &&
	    rdev_now_ms() > qp->failed_at + VERBS_FLUSH_GRACE_MS)
		rdev_qp_set_cause(base, RDMADEV_STATUS_DEVICE_ERROR);
	rdev_unlock(&dev->base);
}

int
verbs_qp_state(struct rdev_qp *base)
{
	struct verbs_qp *qp = (struct verbs_qp *)base;
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	if (!verbs_qp_has_failed(qp) && (ibv_query_qp(qp->qp, &attr, IBV_QP_STATE, &unused) != 0 ||
					 attr.qp_state >= IBV_QPS_SQE))
		verbs_qp_fail(qp, RDMADEV_STATUS_FLUSHED);
	if (!verbs_qp_has_failed(qp))
		return qp->ready ? RDMADEV_QP_STATE_READY : RDMADEV_QP_STATE_IDLE;
	prefetch_completions(base);
	return RDMADEV_QP_STATE_FAILED;
}

/*
 * Stop and reset a QP, and purge its completions from the CQs. The CQs are purged twice, because
 * providers differ. Some discard the completions at the reset, so a purge before the reset recovers
 * the SRQ receives that the QP consumed. Others keep the completions, so a second purge follows the
 * reset.
 */
static int
reset_and_purge(struct verbs_qp *qp)
{
	struct rdmadev *dev = qp->base.obj.dev;
	struct ibv_qp_attr attr = {0};
	int ret = 0;

	if (!verbs_dev_of(&qp->base.obj)->port.iwarp)
		ret = modify_state(qp, IBV_QPS_RESET, &attr, 0, "reset the QP");
	RDEV_LOCKED(dev);
	purge(qp);
	verbs_control(dev);
	count_failed(qp, -1);
	return ret;
}

int
verbs_qp_stop(struct rdev_qp *base)
{
	struct verbs_qp *qp = (struct verbs_qp *)base;

	verbs_qp_fail(qp, RDMADEV_STATUS_FLUSHED);
	rdev_lock(base->obj.dev);
	verbs_qp_note_drained(qp);
	verbs_control(base->obj.dev);
	rdev_unlock(base->obj.dev);
	if (base->conf.srq != NULL && qp->ready)
		rdev_qp_drain_srq(base, DRAIN_TIMEOUT_MS);
	return 0;
}

void
verbs_qp_allow_sends(struct rdev_qp *qp, bool is_allowed)
{
	((struct verbs_qp *)qp)->ready |= is_allowed;
}

void
verbs_qp_purge(struct rdev_qp *qp)
{
	purge((struct verbs_qp *)qp);
}

int
verbs_qp_reset(struct rdev_qp *base)
{
	struct verbs_qp *qp = (struct verbs_qp *)base;
	int ret = reset_and_purge(qp);

	qp->sq.completed = qp->sq.forwarded = qp->sq.submitted = (uint32_t)qp->sq.posted;
	qp->rq.completed = qp->rq.forwarded = qp->rq.submitted;
	qp->failed_at = 0;
	qp->base.drained = qp->has_rejected_request = false;
	if (ret < 0)
		return ret;
	/* An iWARP QP can serve only one connection, so a reset replaces the rdma-core QP. */
	if (verbs_dev_of(&base->obj)->port.iwarp) {
		ret = create_ibv_qp(qp);
		if (ret < 0)
			return ret;
	}
	return init_qp(qp);
}

void
verbs_qp_destroy(struct rdev_object *obj)
{
	struct verbs_qp *qp = container_of(obj, struct verbs_qp, base.obj);

	reset_and_purge(qp);
	qp_free(qp);
}
