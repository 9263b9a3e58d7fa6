/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file registers a dma-buf as an MR. It maps the dma-buf and registers the mapping like any
 * other memory; if that is impossible, it asks the kernel to import the dma-buf.
 */

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "private.h"

/*
 * Check that @p fd refers to a file that cannot shrink: either a dma-buf, or a memfd with
 * F_SEAL_SHRINK. A software device would crash with SIGBUS if the mapped file shrank. Also check
 * that the requested range lies within the file.
 */
static int
check_descriptor(int fd, uint64_t offset, uint64_t length)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat status;

	if (fstat(fd, &status) < 0 || fstatfs(fd, &system) < 0)
		return rdev_fail(EBADF, "descriptor %d is not open", fd);
	if (system.f_type != DMA_BUF_MAGIC && (seals < 0 || (seals & F_SEAL_SHRINK) == 0))
		return rdev_fail(
			EINVAL, "descriptor %d is neither a dma-buf nor a memfd with F_SEAL_SHRINK",
			fd);
	if (offset > (uint64_t)status.st_size || length > status.st_size - offset)
		return rdev_fail(EINVAL,
				 "%" PRIu64 " bytes at offset %" PRIu64
				 " run past the dma-buf's %" PRIu64,
				 length, offset, (uint64_t)status.st_size);
	return 0;
}

static int
cannot_map(int fd, int error)
{
	if (error == EACCES || error == EPERM)
		return rdev_fail(EACCES,
				 "dma-buf %d does not allow this access: ask for no "
				 "right to write, or export it for writing",
				 fd);
	if (error == ENOMEM)
		return rdev_fail(ENOMEM, "no address space is left for dma-buf %d", fd);
	return rdev_fail(ENOTSUP,
			 "dma-buf %d cannot be mapped (%s): its exporter offers it only to the "
			 "kernel's drivers, as VFIO and most GPUs do",
			 fd, strerror(error));
}

static int
map_and_register(struct rdmadev *dev, struct rdmadev_pd *pd, int fd, uint64_t offset,
		 uint64_t length, uint32_t access, struct rdmadev_mr **out)
{
	size_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE), size = lead + length;
	struct rdev_mr *mr;
	uint8_t *mapping;
	int ret;

	/*
	 * Try to map the dma-buf for reading and writing. If that fails, fall back to a read-only
	 * mapping, which is enough only for an MR without local write access.
	 */
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(offset - lead));
	if (mapping == MAP_FAILED) {
		int error = errno;

		mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)(offset - lead));
		if (mapping == MAP_FAILED)
			return cannot_map(fd, errno);
		if ((access & RDMADEV_ACCESS_LOCAL_WRITE) != 0) {
			munmap(mapping, size);
			return cannot_map(fd, error);
		}
	}
	ret = rdmadev_mr_register(dev, pd, mapping + lead, length, access, out);
	if (ret < 0) {
		munmap(mapping, size);
		/*
		 * -EFAULT means that the kernel refused to pin the mapped pages. Report that as
		 * -ENOTSUP.
		 *
		 * This happens with a udmabuf under VFIO. Linux maps a udmabuf as raw page frames,
		 * and VFIO accepts that kind of mapping only for PCI BARs.
		 */
		if (ret != -EFAULT)
			return ret;
		return rdev_fail(ENOTSUP,
				 "the kernel will not pin the mapping of descriptor %d "
				 "for this device: it must be writable, and for a "
				 "udmabuf, register the memfd behind it",
				 fd);
	}
	mr = (struct rdev_mr *)*out;
	mr->mapping = mapping;
	mr->mapping_size = size;
	return 0;
}

static int
import(struct rdmadev *dev, struct rdmadev_pd *pd, const struct rdev_import *part,
       struct rdmadev_mr **out)
{
	struct rdev_mr *mr;
	int ret;

	RDEV_MAY_WAIT(dev);
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = rdev_pd_resolve(dev, &pd);
	if (ret < 0)
		return ret;
	ret = dev->ops->import(pd, part, &mr);
	if (ret < 0)
		return ret;
	rdev_object_add(dev, &mr->obj, RDEV_MR, pd);
	*out = &mr->pub;
	return 0;
}

int
rdmadev_dmabuf_register(struct rdmadev *dev, struct rdmadev_pd *pd, int fd, uint64_t offset,
			uint64_t length, uint32_t access, struct rdmadev_mr **out)
{
	int ret;

	if (dev == NULL || out == NULL)
		return rdev_null_argument();
	ret = rdev_mr_resolve(length, &access);
	if (ret < 0)
		return ret;
	ret = check_descriptor(fd, offset, length);
	if (ret < 0)
		return ret;
	ret = map_and_register(dev, pd, fd, offset, length, access, out);
	if (ret != -ENOTSUP || dev->ops->import == NULL)
		return ret;
	return import(dev, pd, &(struct rdev_import){fd, offset, length, access}, out);
}
