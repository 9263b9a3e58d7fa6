/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Protection domains, memory regions and address handles. */

#include <stdlib.h>

#include "roce.h"
#include "verbs.h"

struct verbs_mr {
	struct rdev_mr base;
	struct ibv_mr *mr;
};

/** The end of a creation: the object is freed if rdma-core gave nothing for it. */
static int
made(void *object, const void *handle, const char *doing)
{
	int error = errno;

	if (handle != NULL)
		return 0;
	free(object);
	return uverbs_fail(error, doing);
}

int
verbs_pd_create(struct rdmadev *dev, struct rdmadev_pd **out)
{
	struct verbs_pd *pd = rdev_zalloc(sizeof(*pd));

	if (pd == NULL)
		return -ENOMEM;
	pd->pd = ibv_alloc_pd(((struct verbs_dev *)dev)->port.context);
	if (pd->pd != NULL)
		*out = &pd->base;
	return made(pd, pd->pd, "create a protection domain");
}

void
verbs_pd_destroy(struct rdev_object *obj)
{
	struct verbs_pd *pd = container_of(obj, struct verbs_pd, base.obj);

	ibv_dealloc_pd(pd->pd);
	free(pd);
}

/** The end of a registration, which may have failed. */
static int
wrap_region(struct ibv_mr *handle, int error, uint64_t addr, struct rdev_mr **out)
{
	struct verbs_mr *mr = handle != NULL ? rdev_zalloc(sizeof(*mr)) : NULL;

	if (mr == NULL) {
		if (handle != NULL)
			ibv_dereg_mr(handle);
		return error ?: -ENOMEM;
	}
	mr->mr = handle;
	mr->base.pub = (struct rdmadev_mr){addr, handle->lkey, handle->rkey};
	*out = &mr->base;
	return 0;
}

int
verbs_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
		  struct rdev_mr **out)
{
	int error;
	struct ibv_mr *handle = uverbs_register(verbs_pd_of(pd), addr, length, access, &error);

	return wrap_region(handle, error, (uintptr_t)addr, out);
}

int
verbs_import(struct rdmadev_pd *pd, const struct rdev_import *import, struct rdev_mr **out)
{
	int error;
	struct ibv_mr *handle = uverbs_import(verbs_pd_of(pd), import, &error);

	return wrap_region(handle, error, import->offset, out);
}

void
verbs_mr_deregister(struct rdev_object *obj)
{
	struct verbs_mr *mr = container_of(obj, struct verbs_mr, base.obj);

	ibv_dereg_mr(mr->mr);
	free(mr);
}

int
verbs_ah_create(struct rdmadev_pd *pd, const struct rdmadev_endpoint *peer, struct rdmadev_ah **out)
{
	struct ibv_ah_attr path = uverbs_path_to(&verbs_dev_of(&pd->obj)->port, peer);
	struct verbs_ah *ah = rdev_zalloc(sizeof(*ah));

	if (ah == NULL)
		return -ENOMEM;
	ah->base.mtu = peer->mtu;
	ah->qpn = peer->qpn;
	ah->qkey = peer->qkey;
	ah->ah = ibv_create_ah(verbs_pd_of(pd), &path);
	if (ah->ah != NULL)
		*out = &ah->base;
	return made(ah, ah->ah, "find the way to the peer");
}

void
verbs_ah_destroy(struct rdev_object *obj)
{
	struct verbs_ah *ah = container_of(obj, struct verbs_ah, base.obj);

	ibv_destroy_ah(ah->ah);
	free(ah);
}
