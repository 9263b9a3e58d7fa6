/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the API for on-chip memory. It makes the argument checks that are common to
 * all drivers, and then calls the driver.
 */

#include <inttypes.h>

#include <rte_bitops.h>

#include "private.h"

static const char *const type_names[] = {
	[RDMADEV_DM_MEMIC] = "MEMIC",
	[RDMADEV_DM_STEERING] = "steering memory",
	[RDMADEV_DM_HEADER_MODIFY] = "header modification memory",
	[RDMADEV_DM_HEADER_PATTERN] = "header pattern memory",
	[RDMADEV_DM_ENCAP] = "encapsulation memory",
};

static int
query_type(struct rdmadev *dev, uint32_t type, struct rdmadev_dm_info *info)
{
	*info = (struct rdmadev_dm_info)RDMADEV_DM_INFO_DEFAULT;
	if (type >= RTE_DIM(type_names))
		return rdev_fail(ENOTSUP, "unknown type %u of on-chip memory", type);
	if (dev->ops->dm_query != NULL)
		dev->ops->dm_query(dev, type, info);
	if (info->total == 0)
		return rdev_fail(ENOTSUP, "device %s has no on-chip %s", dev->info.name,
				 type_names[type]);
	return 0;
}

int
rdmadev_dm_query(struct rdmadev *dev, uint32_t type, struct rdmadev_dm_info *out)
{
	struct rdmadev_dm_info info;
	int ret, written;

	if (dev == NULL || out == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(dev);
	ret = query_type(dev, type, &info);
	/*
	 * Copy the result to the caller even if the query failed. If the device lacks this type of
	 * on-chip memory, the caller then reads a total size of 0.
	 */
	written = rdev_info_write("rdmadev_dm_info", out, &info);
	return written < 0 ? written : ret;
}

static int
in_no_bar(uint32_t type)
{
	return rdev_fail(EINVAL, "%s lies in no BAR, so it cannot be exported: use MEMIC",
			 type_names[type]);
}

static int
check_conf(const struct rdmadev_dm_conf *conf, const struct rdmadev_dm_info *info)
{
	if ((conf->align & (conf->align - 1)) != 0 || conf->align > info->max_align)
		return rdev_fail(EINVAL,
				 "bad alignment %" PRIu64 ": give a power of two up to %" PRIu64,
				 conf->align, info->max_align);
	if ((conf->flags & RDMADEV_DM_F_EXPORTABLE) != 0 && conf->type != RDMADEV_DM_MEMIC)
		return in_no_bar(conf->type);
	if (conf->length == 0)
		return rdev_fail(EINVAL, "cannot allocate 0 bytes of on-chip memory");
	return rdev_check_flags("on-chip memory flags", conf->flags, RDMADEV_DM_F_EXPORTABLE)
		       ?: rdev_check_range("the reserved field", conf->reserved, 0, 0);
}

static int
no_room(const struct rdmadev_dm_conf *conf, const struct rdmadev_dm_info *info)
{
	return rdev_fail(ENOMEM,
			 "no room for %" PRIu64 " bytes of on-chip %s: %" PRIu64 " of %" PRIu64
			 " are free%s",
			 conf->length, type_names[conf->type], info->free, info->total,
			 conf->length <= info->free
				 ? ", but they are fragmented, or another process has them"
				 : "");
}

int
rdmadev_dm_alloc(struct rdmadev *dev, const struct rdmadev_dm_conf *given, struct rdmadev_dm **dm)
{
	struct rdmadev_dm_conf conf = RDMADEV_DM_CONF_DEFAULT;
	struct rdmadev_dm_info info;
	int ret;

	if (dev == NULL || dm == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(dev);
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = rdev_conf_read("rdmadev_dm_conf", &conf, given);
	if (ret < 0)
		return ret;
	ret = query_type(dev, conf.type, &info);
	if (ret < 0)
		return ret;
	ret = check_conf(&conf, &info);
	if (ret != 0)
		return ret;
	/*
	 * Ask the device even if info.free looks too small, because info.free is only an estimate.
	 * Other processes may have freed on-chip memory since the driver made that estimate.
	 */
	if (conf.length <= info.total)
		ret = dev->ops->dm_alloc(dev, &conf, dm);
	else
		ret = -ENOSPC;
	if (ret == -ENOSPC) {
		dev->ops->dm_query(dev, conf.type, &info);
		return no_room(&conf, &info);
	}
	if (ret < 0)
		return ret;
	(*dm)->conf = conf;
	rdev_object_add(dev, &(*dm)->obj, RDEV_DM, NULL);
	return 0;
}

int
rdmadev_dm_free(struct rdmadev_dm *dm)
{
	return dm != NULL ? rdev_object_destroy(&dm->obj) : 0;
}

uint64_t
rdmadev_dm_address(const struct rdmadev_dm *dm)
{
	return dm->address;
}

static int
check_span(const struct rdmadev_dm *dm, uint64_t offset, uint64_t length)
{
	if (offset > dm->conf.length || length > dm->conf.length - offset)
		return rdev_fail(EINVAL,
				 "%" PRIu64 " bytes at offset %" PRIu64
				 " run past the allocation's %" PRIu64,
				 length, offset, dm->conf.length);
	return 0;
}

static int
check_mapped(const struct rdmadev_dm *dm)
{
	if (dm->words == NULL)
		return rdev_fail(ENOTSUP, "the CPU cannot reach %s: register it, and use RDMA",
				 type_names[dm->conf.type]);
	return 0;
}

int
rdmadev_dm_write(struct rdmadev_dm *dm, uint64_t offset, const void *from, size_t length)
{
	int ret;

	if (dm == NULL || (from == NULL && length > 0))
		return rdev_null_argument();
	ret = check_mapped(dm) ?: check_span(dm, offset, length);
	if (ret < 0)
		return ret;
	return dm->obj.dev->ops->dm_write(dm, offset, from, length);
}

int
rdmadev_dm_read(struct rdmadev_dm *dm, uint64_t offset, void *to, size_t length)
{
	int ret;

	if (dm == NULL || (to == NULL && length > 0))
		return rdev_null_argument();
	ret = check_mapped(dm) ?: check_span(dm, offset, length);
	if (ret < 0)
		return ret;
	return dm->obj.dev->ops->dm_read(dm, offset, to, length);
}

int
rdmadev_dm_map(struct rdmadev_dm *dm, volatile uint32_t **words)
{
	if (dm == NULL || words == NULL)
		return rdev_null_argument();
	*words = dm->words;
	return check_mapped(dm);
}

int
rdmadev_dm_register(struct rdmadev_dm *dm, struct rdmadev_pd *pd, uint64_t offset, uint64_t length,
		    uint32_t access, struct rdmadev_mr **out)
{
	struct rdmadev_dm_info info;
	struct rdmadev *dev;
	struct rdev_mr *mr;
	int ret;

	if (dm == NULL || out == NULL)
		return rdev_null_argument();
	dev = dm->obj.dev;
	RDEV_MAY_WAIT(dev);
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = query_type(dev, dm->conf.type, &info);
	if (ret < 0)
		return ret;
	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	ret = check_span(dm, offset, length);
	if (ret < 0)
		return ret;
	ret = rdev_mr_resolve(length, &access);
	if (ret < 0)
		return ret;
	/*
	 * Ignore relaxed ordering. It affects only accesses over PCIe, and the card does not use
	 * PCIe to access its own memory.
	 */
	access &= ~RDMADEV_ACCESS_RELAXED_ORDERING;
	if ((access & ~info.access) != 0)
		return rdev_fail(EINVAL, "%s allows no atomics: its rights are 0x%x",
				 type_names[dm->conf.type], info.access);
	ret = dev->ops->dm_register(dm, pd, offset, length, access, &mr);
	if (ret != 0)
		return ret;
	mr->dm = dm;
	RDEV_LOCKED(dev);
	dm->obj.users++;
	rdev_object_link(dev, &mr->obj, RDEV_MR, pd);
	*out = &mr->pub;
	return 0;
}

int
rdmadev_dm_export(struct rdmadev_dm *dm, struct rdmadev_dmabuf *dmabuf)
{
	if (dm == NULL || dmabuf == NULL)
		return rdev_null_argument();
	if (dm->words == NULL)
		return in_no_bar(dm->conf.type);
	if ((dm->conf.flags & RDMADEV_DM_F_EXPORTABLE) == 0)
		return rdev_fail(EINVAL, "the allocation may share its page with others: make it "
					 "with RDMADEV_DM_F_EXPORTABLE");
	RDEV_MAY_WAIT(dm->obj.dev);
	return dm->obj.dev->ops->dm_export(dm, dmabuf);
}

int
rdmadev_doorbell_export(struct rdmadev_cq *handle, struct rdmadev_dmabuf *dmabuf)
{
	struct rdev_cq *cq = rdev_cq_of(handle);

	if (cq == NULL || dmabuf == NULL)
		return rdev_null_argument();
	if ((cq->conf.flags & RDMADEV_CQ_F_EXPORTABLE) == 0)
		return rdev_fail(EINVAL, "the CQ's doorbell page cannot be exported: make the CQ "
					 "with RDMADEV_CQ_F_EXPORTABLE");
	RDEV_MAY_WAIT(cq->obj.dev);
	return cq->obj.dev->ops->doorbell_export(cq, dmabuf);
}
