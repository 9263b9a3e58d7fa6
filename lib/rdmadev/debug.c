/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The calls of rdmadev_debug.h. */

#include <rdmadev_debug.h>

#include "private.h"

int
rdmadev_configure(struct rdmadev *dev, const char *keys)
{
	int ret;

	if (dev == NULL || keys == NULL)
		return rdev_null_argument();
	RDEV_LOCKED(dev);
	ret = dev->ops->configure != NULL ? dev->ops->configure(dev, keys) : -ENOTSUP;
	if (ret == -ENOTSUP)
		return rdev_fail(ENOTSUP, "device %s cannot be changed once open: only soft can",
				 dev->info.name);
	return ret;
}

static int
dump(struct rdev_object *obj, enum rdev_ring ring, uint32_t index, FILE *to)
{
	RDEV_LOCKED(obj->dev);
	if (obj->dev->ops->dump == NULL)
		return rdev_fail(ENOTSUP, "device %s has no WQEs or CQEs of ours: only mlx5 has",
				 obj->dev->info.name);
	return obj->dev->ops->dump(obj, ring, index, to);
}

int
rdmadev_dump_send_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to)
{
	return qp != NULL && to != NULL ? dump(&rdev_qp_of(qp)->obj, RDEV_SEND_RING, index, to)
					: rdev_null_argument();
}

int
rdmadev_dump_recv_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to)
{
	return qp != NULL && to != NULL ? dump(&rdev_qp_of(qp)->obj, RDEV_RECV_RING, index, to)
					: rdev_null_argument();
}

int
rdmadev_dump_cqe(struct rdmadev_cq *cq, uint32_t index, FILE *to)
{
	return cq != NULL && to != NULL ? dump(&rdev_cq_of(cq)->obj, RDEV_CQ_RING, index, to)
					: rdev_null_argument();
}
