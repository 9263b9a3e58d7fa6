/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates and destroys PDs, and registers and deregisters the application's MRs. */

#include <stdlib.h>

#include "dm.h"
#include "mlx_queue.h"
#include "rdmadev_vma.h"

const struct mlx_mr_info mlx_no_mr;

struct mlx_mr {
	struct rdev_mr base;
	struct mlx_mkey key;
	struct mlx_mr_info *info;
	/* The MR is locally writable, but the CPU cannot access it. Its PD counts such MRs. */
	bool cpu_inaccessible;
};

int
mlx_pd_create(struct rdmadev *base, struct rdmadev_pd **out)
{
	struct mlx_dev *dev = (struct mlx_dev *)base;
	struct mlx_pd *pd = rdev_zalloc(sizeof(*pd));
	int ret;

	if (pd == NULL)
		return -ENOMEM;
	ret = dev->access->pd_alloc(dev, &pd->object);
	if (ret < 0) {
		free(pd);
		return ret;
	}
	*out = &pd->base;
	return 0;
}

void
mlx_pd_destroy(struct rdev_object *obj)
{
	struct mlx_pd *pd = container_of(obj, struct mlx_pd, base.obj);

	mlx_loopback_free(mlx_dev_of(obj), pd->loopback);
	mlx_object_destroy(mlx_dev_of(obj), &pd->object);
	free(pd);
}

/**
 * Record a new MR in the device's lkey table, after its mkey has been created. On failure, destroy
 * the mkey and free @p mr.
 */
static int
publish_mr(struct mlx_dev *dev, struct mlx_mr *mr, struct mlx_mr_info info, uint32_t access,
	   struct rdev_mr **out)
{
	const bool is_writable = (access & RDMADEV_ACCESS_LOCAL_WRITE) != 0;
	int ret = 0;

	rdev_lock(&dev->base);
	mr->info = rdev_map_make_entry(&dev->mrs, mr->key.key >> 8);
	rdev_unlock(&dev->base);
	mr->cpu_inaccessible = info.cpu_inaccessible && is_writable;
	if (mr->info == NULL)
		ret = -ENOMEM;
	else if (mr->cpu_inaccessible)
		ret = mlx_placement_add_mr((struct rdmadev_pd *)(uintptr_t)info.pd);
	if (ret != 0) {
		dev->access->mr_deregister(dev, &mr->key);
		free(mr);
		return ret;
	}
	info.lkey = rte_cpu_to_be_32(mr->key.key);
	if (is_writable)
		*mr->info = info;
	mr->base.pub = (struct rdmadev_mr){info.end - info.length, mr->key.key, mr->key.key};
	*out = &mr->base;
	return 0;
}

static uint32_t
mkey_access(const struct mlx_dev *dev, uint32_t access)
{
	return dev->caps.relaxed_only ? access | RDMADEV_ACCESS_RELAXED_ORDERING : access;
}

int
mlx_mkey_create(struct mlx_dev *dev, const struct rdmadev_pd *pd, void *addr, size_t size,
		uint32_t access, struct mlx_mkey *key)
{
	return dev->access->mr_register(dev, mlx_pd_object(pd), addr, size,
					mkey_access(dev, access), key);
}

int
mlx_mr_register(struct rdmadev_pd *pd, void *addr, size_t length, uint32_t access,
		struct rdev_mr **out)
{
	struct mlx_mr_info info = {.pd = pd, .end = (uintptr_t)addr + length, .length = length};
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_mr *mr = rdev_zalloc(sizeof(*mr));
	int ret;

	if (mr == NULL)
		return -ENOMEM;
	ret = mlx_mkey_create(dev, pd, addr, length, access, &mr->key);
	if (ret < 0) {
		free(mr);
		return ret;
	}
	/*
	 * Detect memory that the CPU cannot access, by probing the MR's first byte. With a
	 * peer-memory kernel module, the MR may be GPU memory, which would fault if the CPU touched
	 * it.
	 */
	if (dev->caps.shared && (access & RDMADEV_ACCESS_LOCAL_WRITE) != 0 &&
	    vma_populate(addr, 1, true) < 0)
		info = (struct mlx_mr_info){
			.pd = pd, .end = (uintptr_t)addr, .cpu_inaccessible = true};
	return publish_mr(dev, mr, info, access, out);
}

int
mlx_dm_register(struct rdmadev_dm *base, struct rdmadev_pd *pd, uint64_t offset, uint64_t length,
		uint32_t access, struct rdev_mr **out)
{
	const struct mlx_dm *dm = (const struct mlx_dm *)base;
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct mlx_mr *mr = rdev_zalloc(sizeof(*mr));
	struct mlx_mr_info info = {.pd = pd, .cpu_inaccessible = true};
	int ret;

	if (mr == NULL)
		return -ENOMEM;
	if (base->words != NULL)
		info = (struct mlx_mr_info){
			.pd = pd, .dm = base, .dm_offset = offset, .dm_length = length};
	ret = dev->access->dm_register(dev, mlx_pd_object(pd), &dm->chunk->block,
				       dm->offset + offset, length, access, &mr->key);
	/*
	 * Some firmware refuses every mkey that lacks relaxed ordering, so retry with relaxed
	 * ordering enabled. The first attempt followed Linux, which never enables it for on-chip
	 * memory.
	 */
	if (ret == -EINVAL && dev->caps.relaxed_only)
		ret = dev->access->dm_register(dev, mlx_pd_object(pd), &dm->chunk->block,
					       dm->offset + offset, length,
					       mkey_access(dev, access), &mr->key);
	if (ret < 0) {
		free(mr);
		return ret;
	}
	return publish_mr(dev, mr, info, access, out);
}

int
mlx_import(struct rdmadev_pd *pd, const struct rdev_import *import, struct rdev_mr **out)
{
	struct mlx_dev *dev = mlx_dev_of(&pd->obj);
	struct rdev_import ordered = *import;
	struct mlx_mr *mr;
	int ret;

	if (dev->access->import == NULL)
		return -ENOTSUP;
	mr = rdev_zalloc(sizeof(*mr));
	if (mr == NULL)
		return -ENOMEM;
	ordered.access = mkey_access(dev, import->access);
	ret = dev->access->import(dev, mlx_pd_object(pd), &ordered, &mr->key);
	if (ret < 0) {
		free(mr);
		return ret;
	}
	ret = publish_mr(dev, mr, (struct mlx_mr_info){.pd = pd, .cpu_inaccessible = true},
			 import->access, out);
	if (ret < 0)
		return ret;
	(*out)->pub.addr = import->offset;
	return 0;
}

/*
 * The MR leaves the lkey table first. Once the mkey is destroyed, the firmware may give its index,
 * and so its entry in the table, to another thread's MR.
 */
int
mlx_mr_revoke(struct rdev_mr *base)
{
	struct mlx_dev *dev = mlx_dev_of(&base->obj);
	struct mlx_mr *mr = (struct mlx_mr *)base;
	const struct rdmadev_pd *pd = mr->info->pd;
	int ret;

	mr->info->pd = NULL;
	ret = dev->access->mr_deregister(dev, &mr->key);
	if (ret < 0)
		mr->info->pd = pd;
	else
		mr->info = NULL;
	return ret;
}

void
mlx_mr_deregister(struct rdev_object *obj)
{
	struct mlx_mr *mr = container_of(obj, struct mlx_mr, base.obj);

	if (mr->info != NULL)
		mlx_mr_revoke(&mr->base);
	if (mr->cpu_inaccessible)
		mlx_placement_remove_mr(obj->pd);
	free(mr);
}
