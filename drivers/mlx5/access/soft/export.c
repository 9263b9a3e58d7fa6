/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file exports the software HCA's on-chip memory and doorbell pages as dma-bufs or memfds.
 * Those pages are ordinary memory of this process.
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_log.h>

#include "mlx5/access/export.h"
#include "private_fd.h"

struct soft_file {
	void *at;
	size_t size;
	int memfd;
	LIST_ENTRY(soft_file) link;
};

static struct soft_file *
file_at(const struct soft_files *files, const void *at)
{
	struct soft_file *file = LIST_FIRST(files);

	while (file->at != at)
		file = LIST_NEXT(file, link);
	return file;
}

int
soft_file_attach(struct soft_files *files, void *at, size_t size)
{
	struct soft_file *file = rdev_zalloc(sizeof(*file));
	int memfd, error;

	if (file == NULL)
		return -ENOMEM;
	memfd = private_fd(memfd_create("rdmadev-export", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (memfd < 0)
		goto fail;
	if (ftruncate(memfd, (off_t)size) < 0)
		goto fail;
	if (fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		goto fail;
	if (mmap(at, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memfd, 0) != at)
		goto fail;
	/* A forked child must not share the pages, or keep them alive. */
	madvise(at, size, MADV_DONTFORK);
	*file = (struct soft_file){.at = at, .size = size, .memfd = memfd};
	LIST_INSERT_HEAD(files, file, link);
	return 0;
fail:
	error = errno;
	private_fd_close(memfd);
	free(file);
	return rdev_fail(error, "cannot create exportable memory: %s", strerror(error));
}

void
soft_file_detach(struct soft_files *files, void *at)
{
	struct soft_file *file = file_at(files, at);

	if (mmap(at, file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != at)
		RDEV_LOG(ERR, "cannot remap exportable pages as private memory: %s",
			 strerror(errno));
	private_fd_close(file->memfd);
	LIST_REMOVE(file, link);
	free(file);
}

int
soft_file_export(const struct soft_files *files, const void *at, struct rdmadev_dmabuf *dmabuf)
{
	const struct soft_file *file = file_at(files, at);
	struct udmabuf_create create = {file->memfd, UDMABUF_FLAGS_CLOEXEC, 0, file->size};
	int udmabuf_fd = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
	int fd, error;

	if (udmabuf_fd >= 0)
		fd = ioctl(udmabuf_fd, UDMABUF_CREATE, &create);
	else
		fd = fcntl(file->memfd, F_DUPFD_CLOEXEC, 0);
	error = errno;
	if (udmabuf_fd >= 0)
		close(udmabuf_fd);
	if (fd < 0)
		return rdev_fail(error, "cannot export the memory: %s", strerror(error));
	*dmabuf = (struct rdmadev_dmabuf){
		fd, udmabuf_fd >= 0 ? RDMADEV_DMABUF_UDMABUF : RDMADEV_DMABUF_MEMFD, file->size};
	return 0;
}
