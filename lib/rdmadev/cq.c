/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates, resizes and destroys CQs, and accounts for the CQ entries that QPs and SRQs
 * reserve.
 */

#include <stdlib.h>

#include "private.h"
#include "private_fd.h"

/*
 * Several QPs may share both an SRQ and a receive CQ. The CQ must reserve entries for that SRQ's
 * receives only once, so it keeps one of these structures per SRQ to count the QPs.
 */
struct rdev_srq_share {
	LIST_ENTRY(rdev_srq_share) link;
	struct rdev_srq *srq;
	uint32_t qps;
};

static int
check_conf(const struct rdmadev *dev, const struct rdmadev_cq_conf *conf)
{
	int ret = rdev_check_flags("CQ flags", conf->flags,
				   RDMADEV_CQ_F_OVERCOMMIT | RDMADEV_CQ_F_EXPORTABLE |
					   RDMADEV_CQ_F_WAITABLE | RDMADEV_CQ_F_OWN_EVENTS);

	if (ret < 0)
		return ret;
	ret = rdev_check_range("CQ depth", conf->depth, 1, dev->info.max_cq_depth);
	if (ret < 0)
		return ret;
	if ((conf->flags & RDMADEV_CQ_F_EXPORTABLE) != 0) {
		ret = rdev_check_cap(dev, RDMADEV_CAP_EXPORT, "doorbell page to export");
		if (ret < 0)
			return ret;
	}
	if ((conf->flags & RDMADEV_CQ_F_OVERCOMMIT) != 0)
		return rdev_check_cap(dev, RDMADEV_CAP_OVERCOMMIT, "overcommitted CQs");
	return 0;
}

int
rdev_cq_create(struct rdmadev *dev, const struct rdmadev_cq_conf *conf, struct rdmadev_cq **out)
{
	struct rdev_cq *cq;
	int ret = rdev_check_running(dev);

	if (ret != 0)
		return ret;
	ret = dev->ops->cq_create(dev, conf, &cq);
	if (ret < 0)
		return ret;
	cq->conf = *conf;
	cq->driver_poll = cq->pub.poll;
	rdev_event_queue_init(&cq->events);
	ret = rdev_cq_open_wake_fd(cq);
	rdev_object_add(dev, &cq->obj, RDEV_CQ, NULL);
	if (ret < 0) {
		rdev_object_free(&cq->obj);
		return ret;
	}
	*out = &cq->pub;
	return 0;
}

void
rdev_cq_free(struct rdev_cq *cq)
{
	const int wake_fd = cq->wake_fd;

	private_fd_close(cq->epoll_fd);
	/* The driver may call rdev_cq_notify() until it has destroyed the CQ. */
	cq->obj.dev->ops->destroy[RDEV_CQ](&cq->obj);
	private_fd_close(wake_fd);
}

int
rdmadev_cq_create(struct rdmadev *dev, const struct rdmadev_cq_conf *given, struct rdmadev_cq **out)
{
	struct rdmadev_cq_conf conf = RDMADEV_CQ_CONF_DEFAULT;
	int ret;

	if (dev == NULL || out == NULL)
		return rdev_null_argument();
	ret = rdev_conf_read("rdmadev_cq_conf", &conf, given);
	if (ret < 0)
		return ret;
	ret = check_conf(dev, &conf);
	if (ret < 0)
		return ret;
	RDEV_MAY_WAIT(dev);
	return rdev_cq_create(dev, &conf, out);
}

/*
 * Keep new QPs from reserving more than @p depth entries while the driver resizes a CQ. Return the
 * CQ's present depth, or a negative errno.
 */
static int
limit_reservations(struct rdev_cq *cq, uint32_t depth)
{
	RDEV_LOCKED(cq->obj.dev);
	const uint32_t before = cq->conf.depth;

	if ((cq->conf.flags & RDMADEV_CQ_F_OVERCOMMIT) == 0 && depth < cq->reserved)
		return rdev_fail(ENOSPC,
				 "the CQ's queues have reserved room for %u completions, which is "
				 "more than %u",
				 cq->reserved, depth);
	cq->conf.depth = RTE_MIN(depth, before);
	return (int)before;
}

int
rdmadev_cq_resize(struct rdmadev_cq *handle, uint32_t depth)
{
	struct rdev_cq *cq = rdev_cq_of(handle);
	struct rdmadev *dev;
	int before, ret;

	if (cq == NULL)
		return rdev_null_argument();
	dev = cq->obj.dev;
	RDEV_MAY_WAIT(dev);
	ret = rdev_check_cap(dev, RDMADEV_CAP_CQ_RESIZE, "way to resize a CQ")
		      ?: rdev_check_range("CQ depth", depth, 1, dev->info.max_cq_depth);
	if (ret < 0)
		return ret;
	before = limit_reservations(cq, depth);
	if (before < 0)
		return before;
	ret = dev->ops->cq_resize(cq, depth);
	RDEV_LOCKED(dev);
	cq->conf.depth = ret < 0 ? (uint32_t)before : depth;
	return ret;
}

int
rdmadev_cq_destroy(struct rdmadev_cq *cq)
{
	return cq != NULL ? rdev_object_destroy(&rdev_cq_of(cq)->obj) : 0;
}

static struct rdev_srq_share *
find_share(struct rdev_cq *cq, const struct rdev_srq *srq)
{
	struct rdev_srq_share *share;

	LIST_FOREACH(share, &cq->shares, link)
		if (share->srq == srq)
			break;
	return share;
}

static int
check_room(const struct rdev_cq *cq, uint32_t need)
{
	if (cq->overrun)
		return rdev_fail(EIO, "the CQ has overrun: create another");
	if ((cq->conf.flags & RDMADEV_CQ_F_OVERCOMMIT) == 0 && need > cq->conf.depth - cq->reserved)
		return rdev_fail(ENOSPC,
				 "the QP needs room for %u completions, and its CQ has %u of %u "
				 "left: create a deeper CQ, or one with RDMADEV_CQ_F_OVERCOMMIT",
				 need, cq->conf.depth - cq->reserved, cq->conf.depth);
	return 0;
}

int
rdev_qp_reserve_cq_entries(const struct rdmadev_qp_conf *conf)
{
	struct rdev_cq *send_cq = rdev_cq_of(conf->send_cq), *recv_cq = rdev_cq_of(conf->recv_cq);
	struct rdev_srq *srq = rdev_srq_of(conf->srq);
	struct rdev_srq_share *share = find_share(recv_cq, srq);
	bool new_share = srq != NULL && share == NULL;
	uint32_t recv_need = new_share ? srq->conf.depth : conf->recv_depth;
	int ret;

	/*
	 * An SRQ cannot be combined with an overcommitted CQ: if the CQ overran and lost
	 * completions, the driver could not tell which of the SRQ's receives had been consumed.
	 */
	if (srq != NULL &&
	    ((recv_cq->conf.flags | send_cq->conf.flags) & RDMADEV_CQ_F_OVERCOMMIT) != 0)
		return rdev_fail(EINVAL,
				 "a QP with a shared receive queue cannot use an overcommitted CQ: "
				 "give it CQs without that flag");
	ret = check_room(recv_cq, recv_need + (send_cq == recv_cq ? conf->send_depth : 0))
		      ?: check_room(send_cq, conf->send_depth);
	if (ret < 0)
		return ret;
	if (new_share) {
		share = rdev_zalloc(sizeof(*share));
		if (share == NULL)
			return -ENOMEM;
		share->srq = srq;
		LIST_INSERT_HEAD(&recv_cq->shares, share, link);
	}
	if (srq != NULL) {
		share->qps++;
		srq->obj.users++;
	}
	send_cq->reserved += conf->send_depth;
	send_cq->obj.users++;
	recv_cq->reserved += recv_need;
	recv_cq->obj.users++;
	return 0;
}

void
rdev_qp_release_cq_entries(const struct rdmadev_qp_conf *conf)
{
	struct rdev_cq *send_cq = rdev_cq_of(conf->send_cq), *recv_cq = rdev_cq_of(conf->recv_cq);
	struct rdev_srq_share *share = find_share(recv_cq, rdev_srq_of(conf->srq));

	send_cq->reserved -= conf->send_depth;
	send_cq->obj.users--;
	recv_cq->reserved -= conf->recv_depth;
	recv_cq->obj.users--;
	if (share == NULL)
		return;
	share->srq->obj.users--;
	if (--share->qps == 0) {
		recv_cq->reserved -= share->srq->conf.depth;
		LIST_REMOVE(share, link);
		free(share);
	}
}
