/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Making and ending CQs, and removing a QP's completions from one. */

#include <stdlib.h>

#include "verbs.h"

int
verbs_cq_create(struct rdmadev *dev, const struct rdmadev_cq_conf *conf, struct rdev_cq **out)
{
	struct verbs_cq *cq = rdev_zalloc(sizeof(*cq));
	int ret;

	if (cq == NULL)
		return -ENOMEM;
	cq->kept = calloc(conf->depth, sizeof(*cq->kept));
	if (cq->kept != NULL)
		cq->cq = ibv_create_cq(((struct verbs_dev *)dev)->port.context, (int)conf->depth,
				       cq, NULL, 0);
	if (cq->cq == NULL) {
		ret = uverbs_fail(errno, "create a CQ");
		free(cq->kept);
		free(cq);
		return ret;
	}
	cq->base.pub.poll = verbs_poll;
	*out = &cq->base;
	return 0;
}

int
verbs_cq_resize(struct rdev_cq *base, uint32_t depth)
{
	struct verbs_cq *cq = (struct verbs_cq *)base;
	struct ibv_wc *kept = calloc(depth, sizeof(*kept));
	int error = kept != NULL ? abs(ibv_resize_cq(cq->cq, (int)depth)) : ENOMEM;

	if (error != 0) {
		free(kept);
		return uverbs_fail(error, "resize the CQ");
	}
	cq->kept_to -= cq->kept_from;
	memcpy(kept, cq->kept + cq->kept_from, cq->kept_to * sizeof(*kept));
	cq->kept_from = 0;
	free(cq->kept);
	cq->kept = kept;
	return 0;
}

void
verbs_cq_destroy(struct rdev_object *obj)
{
	struct verbs_cq *cq = container_of(obj, struct verbs_cq, base.obj);

	ibv_destroy_cq(cq->cq);
	free(cq->kept);
	free(cq);
}

static void
keep_unless_of(struct verbs_cq *cq, const struct ibv_wc *wc, const struct verbs_qp *qp)
{
	if (wc->qp_num != qp->base.qpn)
		cq->kept[cq->kept_to++] = *wc;
	else if (qp->base.conf.srq != NULL && (wc->wr_id & VERBS_RECEIVE) != 0)
		verbs_srq_give((struct verbs_srq *)qp->base.conf.srq, (uint32_t)wc->wr_id);
}

/* Each completion has room reserved for it, so those that we keep fit. */
void
verbs_cq_purge(struct verbs_cq *cq, const struct verbs_qp *qp)
{
	uint32_t from = cq->kept_from, to = cq->kept_to;
	struct ibv_wc wc;

	cq->kept_from = cq->kept_to = 0;
	for (; from != to; from++)
		keep_unless_of(cq, &cq->kept[from], qp);
	while (cq->kept_to < cq->base.conf.depth && ibv_poll_cq(cq->cq, 1, &wc) == 1)
		keep_unless_of(cq, &wc, qp);
}
