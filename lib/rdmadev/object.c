/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file does the bookkeeping that is common to all of a device's objects: it lists them, counts
 * their users, and destroys them.
 */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "private.h"

void *
rdev_zalloc(size_t size)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));

	if (memory == NULL) {
		rdev_set_error("out of memory for %zu bytes", size);
		return NULL;
	}
	return memset(memory, 0, size);
}

int
rdev_check_running(const struct rdmadev *dev)
{
	if (!rdev_is_stopped(dev))
		return 0;
	return rdev_fail(
		EPERM,
		"device %s has been stopped by rte_eal_cleanup(), or belongs to the parent process",
		dev->info.name);
}

void
rdev_object_link(struct rdmadev *dev, struct rdev_object *obj, enum rdev_kind kind,
		 struct rdmadev_pd *pd)
{
	obj->dev = dev;
	obj->kind = kind;
	obj->pd = pd;
	if (pd != NULL)
		pd->obj.users++;
	TAILQ_INSERT_TAIL(&dev->objects[kind], obj, link);
}

void
rdev_object_add(struct rdmadev *dev, struct rdev_object *obj, enum rdev_kind kind,
		struct rdmadev_pd *pd)
{
	RDEV_LOCKED(dev);
	rdev_object_link(dev, obj, kind, pd);
}

void
rdev_object_unlink(struct rdev_object *obj)
{
	if (obj->pd != NULL)
		obj->pd->obj.users--;
	TAILQ_REMOVE(&obj->dev->objects[obj->kind], obj, link);
	rdev_events_drop(obj);
	/*
	 * Until the driver has destroyed the object, it may read an asynchronous event for that
	 * object. Suppress such events, because a queued event would point to the freed object.
	 */
	obj->events = RDEV_NO_EVENTS;
}

void
rdev_object_unpin(struct rdev_object *obj)
{
	if (--obj->pins == 0)
		rdev_announce_change(obj->dev);
}

void
rdev_object_await_unpinned(struct rdev_object *obj)
{
	struct rdmadev *dev = obj->dev;

	RDEV_LOCKED(dev);
	while (obj->pins > 0) {
		const uint32_t changes = rdev_change_count(dev);

		rdev_unlock(dev);
		rdev_await_change(dev, changes, RDEV_NEVER);
		rdev_lock(dev);
	}
}

static void
free_mr(struct rdev_mr *mr)
{
	const struct rdev_mr copy = *mr;

	copy.obj.dev->ops->destroy[RDEV_MR](&mr->obj);
	if (copy.mapping != NULL)
		munmap(copy.mapping, copy.mapping_size);
	RDEV_LOCKED(copy.obj.dev);
	if (copy.dm != NULL)
		copy.dm->obj.users--;
}

void
rdev_object_free(struct rdev_object *obj)
{
	struct rdmadev *dev = obj->dev;

	if (obj->kind == RDEV_QP) {
		rdev_qp_free(container_of(obj, struct rdev_qp, obj));
		return;
	}
	if (obj->kind == RDEV_INCOMING || obj->kind == RDEV_LISTENER) {
		RDEV_LOCKED(dev);
		(obj->kind == RDEV_INCOMING ? rdev_incoming_free : rdev_listener_free)(obj);
		return;
	}
	rdev_object_await_unpinned(obj);
	rdev_lock(dev);
	rdev_object_unlink(obj);
	rdev_unlock(dev);
	if (obj->kind == RDEV_MR)
		free_mr(container_of(obj, struct rdev_mr, obj));
	else if (obj->kind == RDEV_CQ)
		rdev_cq_free(container_of(obj, struct rdev_cq, obj));
	else
		dev->ops->destroy[obj->kind](obj);
}

static bool
is_in_use(const struct rdev_object *obj)
{
	RDEV_LOCKED(obj->dev);
	return obj->users > 0;
}

int
rdev_object_destroy(struct rdev_object *obj)
{
	static const char *const in_use[RDEV_KINDS] = {
		[RDEV_SRQ] = "the shared receive queue is in use: destroy its QPs first",
		[RDEV_CQ] = "the CQ is in use: destroy its QPs first",
		[RDEV_DM] = "the on-chip memory is in use: deregister its memory regions first",
		[RDEV_PD] =
			"the protection domain is in use: destroy its memory regions, queues and "
			"address handles first",
	};

	RDEV_MAY_WAIT(obj->dev);
	if (rdev_is_stopped(obj->dev))
		return 0;
	if (is_in_use(obj))
		return rdev_fail(EBUSY, "%s", in_use[obj->kind]);
	if (obj->kind == RDEV_MR && obj->dev->ops->mr_revoke != NULL) {
		int ret = obj->dev->ops->mr_revoke(container_of(obj, struct rdev_mr, obj));

		if (ret < 0)
			return ret;
	}
	rdev_object_free(obj);
	return 0;
}

void
rdev_layer_add(struct rdmadev *dev, struct rdev_layer *layer, void (*destroy)(struct rdev_layer *))
{
	RDEV_LOCKED(dev);
	layer->dev = dev;
	layer->destroy = destroy;
	LIST_INSERT_HEAD(&dev->layers, layer, link);
}

void
rdev_layer_remove(struct rdev_layer *layer)
{
	RDEV_LOCKED(layer->dev);
	LIST_REMOVE(layer, link);
}
