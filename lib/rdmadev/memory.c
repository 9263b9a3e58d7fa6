/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates and destroys protection domains (PDs) and memory regions (MRs). */

#include "private.h"

int
rdmadev_pd_create(struct rdmadev *dev, struct rdmadev_pd **pd)
{
	int ret;

	if (dev == NULL || pd == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(dev);
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = dev->ops->pd_create(dev, pd);
	if (ret < 0)
		return ret;
	rdev_object_add(dev, &(*pd)->obj, RDEV_PD, NULL);
	return 0;
}

int
rdmadev_pd_destroy(struct rdmadev_pd *pd)
{
	return pd != NULL ? rdev_object_destroy(&pd->obj) : 0;
}

int
rdev_pd_resolve(struct rdmadev *dev, struct rdmadev_pd **pd)
{
	if (*pd == NULL)
		*pd = dev->default_pd;
	if ((*pd)->obj.dev != dev)
		return rdev_fail(EINVAL, "the protection domain belongs to another device");
	return 0;
}

int
rdev_mr_resolve(uint64_t length, uint32_t *access)
{
	if (length == 0)
		return rdev_fail(EINVAL, "cannot register 0 bytes: give a range that is not empty");
	/*
	 * Remote write and remote atomic access require local write access, as Linux enforces in
	 * ib_check_mr_access(). Add that right instead of failing.
	 */
	if ((*access & (RDMADEV_ACCESS_REMOTE_WRITE | RDMADEV_ACCESS_REMOTE_ATOMIC)) != 0)
		*access |= RDMADEV_ACCESS_LOCAL_WRITE;
	return rdev_check_flags("access rights", *access,
				RDMADEV_ACCESS_ALL | RDMADEV_ACCESS_RELAXED_ORDERING);
}

int
rdmadev_mr_register(struct rdmadev *dev, struct rdmadev_pd *pd, void *addr, size_t length,
		    uint32_t access, struct rdmadev_mr **out)
{
	struct rdev_mr *mr;
	int ret;

	if (dev == NULL || out == NULL)
		return rdev_null_argument();
	if ((uintptr_t)addr + length < length)
		return rdev_fail(EINVAL,
				 "cannot register %zu bytes at %p: give a range that does not wrap",
				 length, addr);
	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	ret = rdev_mr_resolve(length, &access);
	if (ret < 0)
		return ret;
	RDEV_MAY_WAIT(dev);
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = dev->ops->mr_register(pd, addr, length, access, &mr);
	if (ret < 0)
		return ret;
	rdev_object_add(dev, &mr->obj, RDEV_MR, pd);
	*out = &mr->pub;
	return 0;
}

int
rdmadev_mr_deregister(struct rdmadev_mr *mr)
{
	return mr != NULL ? rdev_object_destroy(&((struct rdev_mr *)mr)->obj) : 0;
}
