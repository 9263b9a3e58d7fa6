/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Exporting and importing dma-bufs. */

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fixture.h"

#define PAGE 4096

static void
expect_exported(int ret, const struct rdmadev_dmabuf *dmabuf, uint64_t length)
{
	struct statfs system;

	if (ret == -ENOTSUP) {
		assert_contains(rdmadev_last_error(), "or later");
		not_applicable("the kernel or rdma-core is too old to export it");
	}
	assert_ok(ret);
	assert_int_equal(dmabuf->length, length);
	assert_int_equal(lseek(dmabuf->fd, 0, SEEK_END), length);
	assert_int_equal(fcntl(dmabuf->fd, F_GETFD), FD_CLOEXEC);
	assert_ok(fstatfs(dmabuf->fd, &system));
	assert_int_equal(system.f_type == DMA_BUF_MAGIC, dmabuf->kind != RDMADEV_DMABUF_MEMFD);
}

/* The importer's writes land in the allocation, unless the exporter allows no mapping. */
static void
import_and_write(struct side *a, struct rdmadev_dm *dm, const struct rdmadev_dmabuf *dmabuf)
{
	struct rdmadev_mr *mr;
	uint8_t bytes[100];
	int ret = rdmadev_dmabuf_register(a->peer->dev, NULL, dmabuf->fd, PAGE + 1, sizeof(bytes),
					  RDMADEV_ACCESS_ALL, &mr);

	if (ret < 0 && dmabuf->kind == RDMADEV_DMABUF_BAR) {
		assert_refused(ret, ENOTSUP, "cannot be mapped");
		leave_out("import", "the exporter allows no mapping of its BAR");
		return;
	}
	assert_ok(ret);
	random_fill(1, a->buffer, sizeof(bytes));
	assert_ok(
		rdmadev_write(a->qp, 1, local(a, 0, sizeof(bytes)), rdmadev_mr_remote(mr, 0), NOW));
	expect_ok(a, 1, RDMADEV_OP_WRITE);
	assert_ok(rdmadev_dm_read(dm, PAGE + 1, bytes, sizeof(bytes)));
	assert_memory_equal(bytes, a->buffer, sizeof(bytes));
}

static void
exported_memory_is_whole_pages_and_never_reused(void **state)
{
	struct pair *pair = *state;
	struct rdmadev *dev = pair->a.dev;
	struct rdmadev_dmabuf dmabuf;
	uint64_t before, address;
	struct rdmadev_dm *dm;

	need(pair, RDMADEV_CAP_DM);
	connect_pair(pair);
	dm = make_dm(dev, RDMADEV_DM_MEMIC, PAGE, 0);
	assert_refused(rdmadev_dm_export(dm, &dmabuf), EINVAL, "RDMADEV_DM_F_EXPORTABLE");
	before = dm_space(dev, RDMADEV_DM_MEMIC).free;
	assert_ok(rdmadev_dm_free(make_dm(dev, RDMADEV_DM_MEMIC, 1, RDMADEV_DM_F_EXPORTABLE)));
	assert_int_equal(dm_space(dev, RDMADEV_DM_MEMIC).free, before);

	dm = make_dm(dev, RDMADEV_DM_MEMIC, PAGE + 200, RDMADEV_DM_F_EXPORTABLE);
	address = rdmadev_dm_address(dm);
	assert_int_equal(address % PAGE, 0);
	expect_exported(rdmadev_dm_export(dm, &dmabuf), &dmabuf, 2 * PAGE);
	import_and_write(&pair->a, dm, &dmabuf);
	close(dmabuf.fd);
	assert_ok(rdmadev_dm_free(dm));
	assert_int_equal(dm_space(dev, RDMADEV_DM_MEMIC).free, before - 2 * PAGE);
	while (rdmadev_dm_alloc(dev, NULL, &dm) == 0)
		assert_true(rdmadev_dm_address(dm) - address >= 2 * PAGE);
}

static void
a_doorbell_page_is_exported(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a;
	struct rdmadev_dmabuf dmabuf;

	assert_refused(rdmadev_doorbell_export(a->cq, &dmabuf), EINVAL, "RDMADEV_CQ_F_EXPORTABLE");
	need(pair, RDMADEV_CAP_EXPORT);
	a->cq = a->conf.send_cq = make_cq(a, CQ_DEPTH, RDMADEV_CQ_F_EXPORTABLE);
	connect_pair(pair);
	expect_working(a);
	expect_exported(rdmadev_doorbell_export(a->cq, &dmabuf), &dmabuf, PAGE);
	expect_working(a);
	assert_ok(rdmadev_qp_destroy(a->qp));
	assert_ok(rdmadev_cq_destroy(a->cq));
	close(dmabuf.fd);
}

static void
imports_are_checked(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	int fd = memfd_create("import", MFD_ALLOW_SEALING), read_only;
	struct rdmadev_mr *mr;
	char path[32];

	connect_pair(pair);
	assert_int_equal(pwrite(fd, "imported", 8, 2 * PAGE - 8), 8);
	assert_refused(rdmadev_dmabuf_register(a->dev, NULL, -1, 0, 8, 0, &mr), EBADF, "not open");
	assert_refused(rdmadev_dmabuf_register(a->dev, NULL, fd, 0, 8, 0, &mr), EINVAL,
		       "F_SEAL_SHRINK");
	assert_ok(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	assert_refused(rdmadev_dmabuf_register(a->dev, NULL, fd, 1, 2 * PAGE, 0, &mr), EINVAL,
		       "run past");
	assert_refused(rdmadev_dmabuf_register(a->dev, NULL, fd, UINT64_MAX, 2, 0, &mr), EINVAL,
		       "run past");
	assert_refused(rdmadev_dmabuf_register(a->dev, NULL, fd, 0, 0, 0, &mr), EINVAL,
		       "not empty");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	read_only = open(path, O_RDONLY);
	assert_refused(
		rdmadev_dmabuf_register(a->dev, NULL, read_only, 0, 8, RDMADEV_ACCESS_ALL, &mr),
		EACCES, "does not allow");
	close(read_only);

	assert_ok(rdmadev_dmabuf_register(a->dev, NULL, fd, 2 * PAGE - 8, 8, 0, &mr));
	close(fd);
	assert_ok(rdmadev_write(a->qp, 1, rdmadev_mr_sge(mr, 0, 8), remote(b, 0), NOW));
	expect_ok(a, 1, RDMADEV_OP_WRITE);
	expect_written(b, 0, (const uint8_t *)"imported", 8);
}

SUITE(dmabuf, TEST(exported_memory_is_whole_pages_and_never_reused),
      TEST(a_doorbell_page_is_exported), TEST(imports_are_checked));
