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
	return verbs_fail(error, doing);
}

int
verbs_pd_create(struct rdmadev *dev, struct rdmadev_pd **out)
{
	struct verbs_pd *pd = rdev_zalloc(sizeof(*pd));

	if (pd == NULL)
		return -ENOMEM;
	pd->pd = ibv_alloc_pd(((struct verbs_dev *)dev)->context);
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

int
verbs_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
		  struct rdev_mr **out)
{
	struct verbs_mr *mr = rdev_zalloc(sizeof(*mr));

	if (mr == NULL)
		return -ENOMEM;
	mr->mr = ibv_reg_mr_iova2(verbs_pd_of(pd), addr, length, (uintptr_t)addr,
				  verbs_access(access));
	if (mr->mr != NULL) {
		mr->base.pub = (struct rdmadev_mr){(uintptr_t)addr, mr->mr->lkey, mr->mr->rkey};
		*out = &mr->base;
	}
	return made(mr, mr->mr,
		    errno == EFAULT ? "register memory that is not all mapped with those rights"
				    : "register the memory");
}

void
verbs_mr_deregister(struct rdev_object *obj)
{
	struct verbs_mr *mr = container_of(obj, struct verbs_mr, base.obj);

	ibv_dereg_mr(mr->mr);
	free(mr);
}

/* On RoCE the kernel finds the MAC. */
struct ibv_ah_attr
verbs_path_to(const struct verbs_dev *dev, const struct rdmadev_endpoint *peer)
{
	struct ibv_ah_attr path = {
		.grh = {.sgid_index = dev->gid_index, .hop_limit = ROCE_HOP_LIMIT},
		.dlid = peer->lid,
		.is_global = 1,
		.port_num = dev->port,
	};

	memcpy(path.grh.dgid.raw, peer->gid, sizeof(peer->gid));
	return path;
}

int
verbs_ah_create(struct rdmadev_pd *pd, const struct rdmadev_endpoint *peer, struct rdmadev_ah **out)
{
	struct ibv_ah_attr path = verbs_path_to(verbs_dev_of(&pd->obj), peer);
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
