/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Opening a device by its rdma-core name, and the table of operations. */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "verbs.h"

#define SERVICE_US 50000

int
verbs_fail(int error, const char *doing)
{
	struct rlimit limit;

	error = error > 0 ? error : EIO;
	if (error == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		return rdev_fail(
			ENOMEM,
			"no memory to %s; the locked-memory limit is %zu KiB, and this raises "
			"it: sudo prlimit --memlock=unlimited --pid $$",
			doing, (size_t)limit.rlim_cur >> 10);
	return rdev_fail(error, "rdma-core could not %s: %s", doing, strerror(error));
}

static int
dev_close(struct rdmadev *base)
{
	struct verbs_dev *dev = (struct verbs_dev *)base;
	int ret = dev->failed ? rdev_fail(EIO, "the device had failed") : 0;

	if (dev->channel != NULL)
		rdma_destroy_event_channel(dev->channel);
	if (base->service_fd >= 0)
		close(base->service_fd);
	if (dev->ballast != NULL)
		ibv_destroy_cq(dev->ballast);
	if (dev->context != NULL)
		ibv_close_device(dev->context);
	rdev_map_free(&dev->qps);
	free(dev);
	return ret;
}

static int
link_up(struct rdmadev *base)
{
	const struct verbs_dev *dev = (const struct verbs_dev *)base;
	struct ibv_port_attr port;
	int error = ibv_query_port(dev->context, dev->port, &port);

	return error != 0 ? verbs_fail(error, "query the port") : port.state == IBV_PORT_ACTIVE;
}

static uint32_t
service(struct rdmadev *dev __rte_unused)
{
	return SERVICE_US;
}

static const struct rdev_ops verbs_ops = {
	.close = dev_close,
	.link_up = link_up,
	.service = service,
	.collect_events = verbs_collect_events,
	.counters = verbs_dev_counters,
	.pd_create = verbs_pd_create,
	.mr_register = verbs_mr_register,
	.cq_create = verbs_cq_create,
	.cq_resize = verbs_cq_resize,
	.srq_create = verbs_srq_create,
	.srq_arm = verbs_srq_arm,
	.ah_create = verbs_ah_create,
	.qp_create = verbs_qp_create,
	.qp_connect = verbs_qp_connect,
	.qp_flush = verbs_qp_flush,
	.qp_reset = verbs_qp_reset,
	.qp_state = verbs_qp_state,
	.qp_counters = verbs_qp_counters,
	.qp_join = verbs_qp_join,
	.qp_leave = verbs_qp_leave,
	.conn = &verbs_conn_ops,
	.destroy[RDEV_QP] = verbs_qp_destroy,
	.destroy[RDEV_AH] = verbs_ah_destroy,
	.destroy[RDEV_SRQ] = verbs_srq_destroy,
	.destroy[RDEV_CQ] = verbs_cq_destroy,
	.destroy[RDEV_MR] = verbs_mr_deregister,
	.destroy[RDEV_PD] = verbs_pd_destroy,
};

/** @param context If not NULL, receives the open device. @return Whether there is such a device. */
static bool
find_device(const char *name, struct ibv_context **context)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **at = list;
	bool found;
	int error;

	if (list == NULL)
		return false;
	while (*at != NULL && strcmp(ibv_get_device_name(*at), name) != 0)
		at++;
	found = *at != NULL;
	if (found && context != NULL)
		*context = ibv_open_device(*at);
	error = errno;
	ibv_free_device_list(list);
	errno = error;
	return found;
}

static int
start(struct verbs_dev *dev, const char *name, const char *keys)
{
	struct epoll_event readable = {.events = EPOLLIN};

	dev->base.service_fd = epoll_create1(EPOLL_CLOEXEC);
	if (dev->base.service_fd < 0)
		return verbs_fail(errno, "open the device");
	if (!find_device(name, &dev->context))
		return rdev_fail(ENODEV, "device %s has gone", name);
	if (dev->context == NULL || fcntl(dev->context->async_fd, F_SETFL, O_NONBLOCK) < 0 ||
	    epoll_ctl(dev->base.service_fd, EPOLL_CTL_ADD, dev->context->async_fd, &readable) < 0)
		return verbs_fail(errno, "open the device");
	return verbs_probe(dev, keys);
}

static int
verbs_open(const char *name, const char *keys, struct rdmadev **out)
{
	struct verbs_dev *dev = rdev_zalloc(sizeof(*dev));
	int ret;

	if (dev == NULL)
		return -ENOMEM;
	rdev_device_init(&dev->base);
	dev->base.ops = &verbs_ops;
	ret = start(dev, name, keys);
	if (ret < 0) {
		dev_close(&dev->base);
		return ret;
	}
	verbs_counters_start(dev);
	*out = &dev->base;
	return 0;
}

static bool
verbs_claims(const char *name)
{
	return find_device(name, NULL);
}

const struct rdev_driver verbs_driver = {
	.names = "a name that `rdma link` shows",
	.claims = verbs_claims,
	.open = verbs_open,
};
