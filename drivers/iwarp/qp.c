/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates, flushes, resets and destroys QPs. */

#include <stdlib.h>

#include <rte_bitops.h>

#include "iwarp.h"

#define MAX_QPN 0xffffffu

/**
 * Allocate a ring, with its depth rounded up to a power of two. If the depth or entry size is 0,
 * return NULL without an error. If memory runs out, set @p failed and return NULL.
 */
static void *
alloc_ring(uint32_t depth, size_t entry_size, uint32_t *mask, bool *failed)
{
	void *ring;

	if (depth == 0 || entry_size == 0)
		return NULL;
	*mask = rte_align32pow2(depth) - 1;
	ring = calloc((size_t)*mask + 1, entry_size);
	*failed |= ring == NULL;
	return ring;
}

static int
alloc_queues(struct iw_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	struct iw_sq *sq = &qp->sq;
	bool failed = false;

	sq->sends = alloc_ring(conf->send_depth, sizeof(*sq->sends), &sq->mask, &failed);
	sq->sges = alloc_ring(conf->send_depth, conf->max_send_sge * sizeof(*sq->sges), &sq->mask,
			      &failed);
	sq->inline_data = alloc_ring(conf->send_depth, conf->max_inline, &sq->mask, &failed);
	qp->reads_out =
		alloc_ring(conf->max_reads_out, sizeof(*qp->reads_out), &qp->orq.mask, &failed);
	qp->reads_in =
		alloc_ring(conf->max_reads_in, sizeof(*qp->reads_in), &qp->irq.mask, &failed);
	/*
	 * The transmit and receive buffers are not zeroed, so their pages use no physical memory
	 * until traffic touches them.
	 */
	qp->tx.buffer = malloc(IW_TX_BUFFER);
	qp->rx.buffer = malloc(IW_RX_BUFFER);
	if (failed || qp->tx.buffer == NULL || qp->rx.buffer == NULL)
		return rdev_fail(ENOMEM, "out of memory for the QP's queues");
	return iw_rq_create(&qp->rq, conf->recv_depth, conf->max_recv_sge);
}

static void
qp_free(struct iw_qp *qp)
{
	free(qp->sq.sends);
	free(qp->sq.sges);
	free(qp->sq.inline_data);
	free(qp->rq.entries);
	free(qp->reads_out);
	free(qp->reads_in);
	free(qp->tx.buffer);
	free(qp->rx.buffer);
	free(qp);
}

/** Give a QP its number, and enter it in the lists of its CQs. */
static int
insert(struct iw_dev *dev, struct iw_qp *qp)
{
	uint32_t range;
	int ret;

	RDEV_LOCKED(&dev->base);
	if (dev->nb_qps == MAX_QPN)
		return rdev_fail(ENOMEM, "the device has %u QPs, its limit", MAX_QPN);
	/*
	 * QP numbers are reused within a range that grows with the number of QPs, so that the map
	 * of QP numbers stays small.
	 */
	range = RTE_MIN(RTE_MAX(2 * dev->nb_qps, RDEV_MAP_LEAF - 1), MAX_QPN);
	do
		qp->base.qpn = dev->last_qpn = dev->last_qpn % range + 1;
	while (rdev_map_get(&dev->qps, qp->base.qpn) != NULL);
	ret = rdev_map_set(&dev->qps, qp->base.qpn, qp);
	if (ret < 0)
		return ret;
	dev->nb_qps++;
	for (int i = 0; i < iw_nb_cqs(qp); i++) {
		qp->cq_users[i].qp = qp;
		LIST_INSERT_HEAD(&iw_cq_at(qp, i)->users, &qp->cq_users[i], link);
	}
	return 0;
}

int
iw_qp_create(const struct rdev_qp *model, struct rdev_qp **out)
{
	struct iw_qp *qp = rdev_zalloc(sizeof(*qp));
	int ret;

	if (qp == NULL)
		return -ENOMEM;
	qp->base = *model;
	qp->fd = -1;
	STAILQ_INIT(&qp->deferred.frames);
	iw_post_ops_set(qp);
	ret = alloc_queues(qp);
	if (ret < 0)
		goto free_qp;
	ret = insert(iw_dev_of(&model->obj), qp);
	if (ret < 0)
		goto free_qp;
	iw_background_add_qp(qp);
	*out = &qp->base;
	return 0;
free_qp:
	qp_free(qp);
	return ret;
}

int
iw_qp_flush(struct rdev_qp *base)
{
	struct iw_qp *qp = (struct iw_qp *)base;

	yield_lock(&qp->lock);
	qp->sq.submitted = (uint32_t)qp->sq.posted;
	iw_qp_fail(qp, RDMADEV_STATUS_FLUSHED, ENOTCONN, "the QP was flushed", false);
	yield_unlock(&qp->lock);
	return 0;
}

/*
 * Reset a QP, and remove its completions from the CQs. The library has already closed the QP's
 * connection, so no new completions can appear meanwhile.
 */
void
iw_qp_purge(struct rdev_qp *base)
{
	struct iw_qp *qp = (struct iw_qp *)base;
	struct iw_sq *sq = &qp->sq;

	yield_lock(&qp->lock);
	iw_cq_purge(qp);
	sq->completed = sq->sent = sq->framed = sq->submitted = sq->polled = (uint32_t)sq->posted;
	sq->unsignalled = 0;
	sq->error_pending = false;
	sq->error_cause = qp->rx.error_cause = RDMADEV_STATUS_OK;
	qp->rq.completed = qp->rq.polled = qp->rq.posted;
	qp->rx.recv = NULL;
	iw_drop_events(iw_dev_of(&base->obj), &qp->pending);
	rdev_timer_stop(base->obj.dev, &qp->keepalive_timer);
	__atomic_store_n(&qp->state, RDMADEV_QP_STATE_IDLE, __ATOMIC_SEQ_CST);
	yield_unlock(&qp->lock);
}

/*
 * Purging a QP may have put receives back on its SRQ, so give those receives to any QPs that are
 * waiting. This also waits for any other thread that is still using the QP inside iw_srq_serve().
 */
int
iw_qp_reset(struct rdev_qp *base)
{
	struct iw_srq *srq = iw_srq_of((struct iw_qp *)base);

	if (srq != NULL)
		iw_srq_serve(srq);
	return 0;
}

static void
remove_from_tables(struct iw_dev *dev, struct iw_qp *qp)
{
	RDEV_LOCKED(&dev->base);
	for (int i = 0; i < iw_nb_cqs(qp); i++)
		LIST_REMOVE(&qp->cq_users[i], link);
	iw_drop_events(dev, &qp->pending);
	rdev_map_clear(&dev->qps, qp->base.qpn);
	dev->nb_qps--;
}

void
iw_qp_destroy(struct rdev_object *obj)
{
	struct iw_qp *qp = container_of(obj, struct iw_qp, base.obj);
	struct iw_dev *dev = iw_dev_of(obj);

	iw_qp_reset(&qp->base);
	remove_from_tables(dev, qp);
	iw_background_remove_qp(qp);
	/* Taking serve_lock and mr_lock waits for any thread that still points to the QP. */
	yield_lock(&dev->serve_lock);
	yield_lock(&qp->lock);
	iw_active_remove(qp);
	iw_mr_users_remove(qp);
	yield_unlock(&qp->lock);
	yield_unlock(&dev->serve_lock);
	pthread_mutex_lock(&dev->mr_lock);
	pthread_mutex_unlock(&dev->mr_lock);
	qp_free(qp);
}
