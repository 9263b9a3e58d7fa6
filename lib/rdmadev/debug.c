/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the inspection and fault injection functions that rdmadev_debug.h declares.
 */

#include "private.h"
#include "rdmadev_driver_debug.h"

/*
 * The callback and argument of the rdmadev_describe() call that this thread is executing. The
 * callback is NULL outside that function.
 */
static __thread rdmadev_fact_visitor *fact_visitor;
static __thread void *fact_arg;

static pthread_mutex_t refusal_lock = PTHREAD_MUTEX_INITIALIZER;
static rdmadev_refusal_handler *refusal_handler;
static void *refusal_arg;

int
rdmadev_configure(struct rdmadev *dev, const char *keys)
{
	int ret = -ENOTSUP;

	if (dev == NULL || keys == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(dev);
	if (dev->ops->configure != NULL)
		ret = dev->ops->configure(dev, keys);
	if (ret == -ENOTSUP)
		return rdev_fail(ENOTSUP, "device %s cannot be changed once open: only soft can",
				 dev->info.name);
	return ret;
}

static int
dump(struct rdev_object *obj, enum rdev_ring ring, uint32_t index, FILE *to)
{
	RDEV_MAY_WAIT(obj->dev);
	if (obj->dev->ops->dump == NULL)
		return rdev_fail(ENOTSUP,
				 "device %s has no WQEs or CQEs to dump: only mlx5 has them",
				 obj->dev->info.name);
	return obj->dev->ops->dump(obj, ring, index, to);
}

int
rdmadev_dump_send_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to)
{
	if (qp == NULL || to == NULL)
		return rdev_null_argument();
	return dump(&rdev_qp_of(qp)->obj, RDEV_SEND_RING, index, to);
}

int
rdmadev_dump_recv_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to)
{
	if (qp == NULL || to == NULL)
		return rdev_null_argument();
	return dump(&rdev_qp_of(qp)->obj, RDEV_RECV_RING, index, to);
}

int
rdmadev_dump_cqe(struct rdmadev_cq *cq, uint32_t index, FILE *to)
{
	if (cq == NULL || to == NULL)
		return rdev_null_argument();
	return dump(&rdev_cq_of(cq)->obj, RDEV_CQ_RING, index, to);
}

bool
rdev_is_describing(void)
{
	return fact_visitor != NULL;
}

void
rdev_describe_text(const char *name, const char *text)
{
	if (fact_visitor != NULL && text != NULL && text[0] != '\0')
		fact_visitor(&(struct rdmadev_fact){.name = name, .text = text}, fact_arg);
}

void
rdev_describe_number(const char *name, uint64_t number)
{
	if (fact_visitor != NULL)
		fact_visitor(&(struct rdmadev_fact){.name = name, .number = number}, fact_arg);
}

int
rdmadev_describe(const char *name, rdmadev_fact_visitor *visit, void *arg)
{
	struct rdmadev *dev = NULL;
	int ret;

	if (visit == NULL)
		return rdev_null_argument();
	fact_visitor = visit;
	fact_arg = arg;
	ret = rdmadev_open(name, &dev);
	if (ret < 0)
		goto clear_visitor;
	rdev_describe_text("identity.driver", dev->info.driver);
	rdev_describe_text("identity.description", dev->info.description);
	rdev_describe_text("firmware", dev->info.firmware);
	ret = rdmadev_close(dev);
clear_visitor:
	fact_visitor = NULL;
	return ret;
}

void
rdmadev_refusal_watch(rdmadev_refusal_handler *handler, void *arg)
{
	pthread_mutex_lock(&refusal_lock);
	__atomic_store_n(&refusal_handler, handler, __ATOMIC_RELAXED);
	refusal_arg = arg;
	pthread_mutex_unlock(&refusal_lock);
}

bool
rdev_refusals_are_watched(void)
{
	return __atomic_load_n(&refusal_handler, __ATOMIC_RELAXED) != NULL;
}

void
rdev_refusal_report(const struct rdmadev_refusal *refusal)
{
	pthread_mutex_lock(&refusal_lock);
	if (refusal_handler != NULL)
		refusal_handler(refusal, refusal_arg);
	pthread_mutex_unlock(&refusal_lock);
}
