/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Making and ending objects, their limits, and counters. */

#include <stdio.h>
#include <sys/mman.h>

#include <rte_bitops.h>

#include "fixture.h"

static void
the_device_describes_itself(void **state)
{
	const struct rdmadev_info *info = rdmadev_info_get(((struct pair *)*state)->a.dev);

	assert_true(info->name[0] != '\0' && info->driver[0] != '\0');
	assert_null(strchr(info->name, ','));
	assert_true(rte_is_power_of_2(info->mtu) && info->mtu >= 256 && info->mtu <= 4096);
	assert_true(info->page_size >= 4096);
	if ((info->caps & RDMADEV_CAP_ENDPOINT) != 0)
		assert_false(all_bytes_are(info->gid, sizeof(info->gid), 0));
	if ((info->caps & RDMADEV_CAP_SOFTWARE) != 0)
		assert_contains(info->description, "software");
}

static void
a_bad_key_is_named(void **state __rte_unused)
{
	struct rdmadev *dev = NULL;
	char name[600];

	snprintf(name, sizeof(name), "%s,colour=red", device_name);
	assert_refused(rdmadev_open(name, &dev), EINVAL, "unknown key 'colour'; the keys are");
	assert_null(dev);
}

static void
objects_in_use_cannot_be_destroyed(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_mr *mr;

	assert_ok(rdmadev_pd_create(a->dev, &a->conf.pd));
	a->conf.recv_cq = make_cq(a, 128, 0);
	mr = make_mr(a, a->conf.pd, 0, 1, 0);
	create_qp(a);
	assert_refused(rdmadev_cq_destroy(a->cq), EBUSY, "destroy its QPs");
	assert_refused(rdmadev_cq_destroy(a->conf.recv_cq), EBUSY, "destroy its QPs");
	assert_ok(rdmadev_qp_destroy(a->qp));
	assert_refused(rdmadev_pd_destroy(a->conf.pd), EBUSY, "regions");
	assert_ok(rdmadev_mr_deregister(mr));
	assert_ok(rdmadev_pd_destroy(a->conf.pd));
	assert_ok(rdmadev_cq_destroy(a->cq));
	assert_ok(rdmadev_cq_destroy(a->conf.recv_cq));
}

static void
null_is_harmless(void **state)
{
	struct side *a = &((struct pair *)*state)->a;

	rdmadev_close(NULL);
	assert_ok(rdmadev_pd_destroy(NULL) | rdmadev_mr_deregister(NULL) |
		  rdmadev_cq_destroy(NULL) | rdmadev_srq_destroy(NULL) | rdmadev_qp_destroy(NULL) |
		  rdmadev_ah_destroy(NULL));
	assert_refused(rdmadev_qp_create(a->dev, NULL, &a->qp), EINVAL,
		       "rdmadev_qp_create: a required argument is NULL");
	assert_refused(rdmadev_cq_create(NULL, NULL, &a->cq), EINVAL, "NULL");
	assert_refused(rdmadev_qp_connect_endpoint(NULL, NULL), EINVAL, "NULL");
}

static void
each_limit_of_a_qp_is_named(void **state)
{
#define CASE(field, value, words) \
	{ \
		offsetof(struct rdmadev_qp_conf, field), value, words \
	}
	struct side *a = &((struct pair *)*state)->a;
	const struct rdmadev_info *info = rdmadev_info_get(a->dev);
	const struct {
		size_t offset;
		uint32_t value;
		const char *words;
	} cases[] = {
		CASE(size, 0, "_DEFAULT"),
		CASE(flags, 0x100, "QP flags 0x100"),
		CASE(type, 7, "QP type 7"),
		CASE(send_depth, info->max_send_depth + 1, "send_depth"),
		CASE(recv_depth, info->max_recv_depth + 1, "recv_depth"),
		CASE(max_send_sge, info->max_send_sge + 1, "max_send_sge"),
		CASE(max_recv_sge, info->max_recv_sge + 1, "max_recv_sge"),
		CASE(max_recv_sge, 0, "max_recv_sge 0"),
		CASE(max_inline, info->max_inline + 1, "max_inline"),
		CASE(access, 0x40, "access rights 0x40"),
		CASE(max_reads_out, info->max_reads + 1, "max_reads_out"),
		CASE(max_reads_in, info->max_reads + 1, "max_reads_in"),
		CASE(mtu, 1500, "mtu 1500"),
		CASE(mtu, 8192, "mtu 8192"),
		CASE(ack_timeout_us, 0, "ack_timeout_us 0"),
		CASE(retries, 8, "retries 8 is out of range: give 0 to 7"),
		CASE(rnr_delay_us, 0, "rnr_delay_us 0"),
		CASE(rnr_retries, 8, "rnr_retries 8"),
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct rdmadev_qp_conf conf = a->conf;

		memcpy((char *)&conf + cases[i].offset, &cases[i].value, sizeof(uint32_t));
		assert_refused(rdmadev_qp_create(a->dev, &conf, &a->qp), EINVAL, cases[i].words);
		assert_null(a->qp);
	}
	a->conf.size += 8;
	assert_refused(rdmadev_qp_create(a->dev, &a->conf, &a->qp), ENOTSUP, "upgrade the library");
	a->conf.size -= 8;
	a->conf.send_cq = NULL;
	assert_refused(rdmadev_qp_create(a->dev, &a->conf, &a->qp), EINVAL, "send_cq");
	/* None of those has kept the CQ. */
	assert_ok(rdmadev_cq_destroy(a->cq));
}

/* A program that was built with an earlier header passes structures that end sooner. */
static void
shorter_structures_get_the_defaults(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct rdmadev_listen_conf listen = {.size = sizeof(uint32_t), .backlog = 0};
	struct rdmadev_cq_conf cq_conf = {.size = offsetof(struct rdmadev_cq_conf, depth)};
	struct rdmadev_qp_info info = {.size = offsetof(struct rdmadev_qp_info, qpn), .qpn = 77};
	struct rdmadev_listener *listener;

	assert_ok(rdmadev_cq_create(a->dev, &cq_conf, &a->conf.send_cq));
	a->conf.recv_cq = NULL;
	a->conf.size = offsetof(struct rdmadev_qp_conf, retries);
	memset(&a->conf.retries, 0xff, sizeof(a->conf) - a->conf.size);
	assert_ok(rdmadev_qp_create(a->dev, &a->conf, &a->qp));

	info.state = RDMADEV_QP_STATE_FAILED;
	assert_ok(rdmadev_qp_query(a->qp, &info));
	assert_int_equal(info.state, RDMADEV_QP_STATE_IDLE);
	assert_int_equal(info.size, offsetof(struct rdmadev_qp_info, qpn));
	assert_int_equal(info.qpn, 77);
	if (can(a, RDMADEV_CAP_CONNECT))
		assert_ok(rdmadev_listen(a->dev, NULL, 0, &listen, &listener));

	cq_conf.size = 0;
	assert_refused(rdmadev_cq_create(a->dev, &cq_conf, &a->cq), EINVAL, "_DEFAULT initialiser");
	info.size = 5;
	assert_refused(rdmadev_qp_query(a->qp, &info), EINVAL, "_DEFAULT initialiser");
}

static void
limits_of_cqs_and_shared_queues(void **state)
{
	struct pair *pair = *state;
	const struct rdmadev_info *info = rdmadev_info_get(pair->a.dev);
	struct rdmadev_srq_conf srq_conf = RDMADEV_SRQ_CONF_DEFAULT;
	struct rdmadev_cq_conf cq_conf = RDMADEV_CQ_CONF_DEFAULT;
	struct rdmadev_srq *srq;
	struct rdmadev_cq *cq;

	cq_conf.depth = 0;
	assert_refused(rdmadev_cq_create(pair->a.dev, &cq_conf, &cq), EINVAL, "CQ depth 0");
	cq_conf.depth = info->max_cq_depth + 1;
	assert_refused(rdmadev_cq_create(pair->a.dev, &cq_conf, &cq), EINVAL, "CQ depth");
	assert_ok(rdmadev_cq_create(pair->a.dev, NULL, &cq));
	if (!has(pair, RDMADEV_CAP_SRQ))
		return;
	srq_conf.depth = info->max_srq_depth + 1;
	assert_refused(rdmadev_srq_create(pair->a.dev, &srq_conf, &srq), EINVAL, "SRQ depth");
	srq_conf.depth--;
	assert_ok(rdmadev_srq_create(pair->a.dev, &srq_conf, &srq));
	assert_ok(rdmadev_srq_destroy(srq));
	srq_conf.depth = 1;
	srq_conf.max_sge = info->max_recv_sge;
	assert_ok(rdmadev_srq_create(pair->a.dev, &srq_conf, &srq));
}

static void
bad_memory_is_refused(void **state)
{
	const size_t page = 65536;
	struct side *a = &((struct pair *)*state)->a;
	uint8_t *memory = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rdmadev_mr *mr;

	assert_ok(mprotect(memory + page, page, PROT_NONE));
	assert_refused(rdmadev_mr_register(a->dev, NULL, memory, 0, 0, &mr), EINVAL, "0 bytes");
	assert_refused(rdmadev_mr_register(a->dev, NULL, memory, SIZE_MAX, 0, &mr), EINVAL, "wrap");
	assert_refused(rdmadev_mr_register(a->dev, NULL, memory, 1, 0x80, &mr), EINVAL, "0x80");
	/* The remote rights imply local write, which this memory does not allow. */
	assert_ok(rdmadev_mr_deregister(make_mr(a, NULL, 0, 64, RDMADEV_ACCESS_REMOTE)));
	assert_refused(rdmadev_mr_register(a->dev, NULL, memory, 1, RDMADEV_ACCESS_REMOTE, &mr),
		       EFAULT, "mapped");
	assert_refused(rdmadev_mr_register(a->dev, NULL, NULL, 1, 0, &mr), EFAULT, "mapped");
	assert_refused(rdmadev_mr_register(a->dev, NULL, memory, page + 1, 0, &mr), EFAULT,
		       "mapped");
	assert_refused(
		rdmadev_mr_register(a->dev, NULL, memory, page, RDMADEV_ACCESS_LOCAL_WRITE, &mr),
		EFAULT, "mapped");
	munmap(memory, 2 * page);
}

static void
counters_follow_the_traffic(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_counter one[2] = {0};
	bool counted = count_for_qp(pair, b);

	connect_pair(pair);
	expect_working(a);
	assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 8)));
	assert_ok(rdmadev_write(a->qp, 1, local(a, 0, 10000), remote(b, 0), 0));
	assert_ok(rdmadev_read(a->qp, 2, local(a, 20000, 8), remote(b, 0), 0));
	assert_ok(rdmadev_read(a->qp, 3, local(a, 20000, 8), remote(b, 0), SIGNAL));
	assert_int_equal(qp_counter(a->qp, "send_pending"), 3);
	rdmadev_submit(a->qp);
	expect_ok(a, 3, RDMADEV_OP_READ);
	assert_int_equal(qp_counter(a->qp, "send_posted"), 4);
	assert_int_equal(qp_counter(a->qp, "send_pending"), 0);
	assert_int_equal(qp_counter(b->qp, "recv_pending"), 1);
	assert_int_equal(qp_counter(b->qp, "recv_messages"), 1);
	assert_int_equal(qp_counter(b->qp, "recv_bytes"), 100);
	if (counted)
		assert_int_equal(qp_counter(b->qp, "rx_write_requests"), 1);
	assert_ok(rdmadev_qp_destroy(b->qp));
	if (has_counter(b->dev, "rx_read_requests"))
		assert_int_equal(device_counter(b->dev, "rx_read_requests"), 2);
	if (has_counter(a->dev, "tx_bytes"))
		assert_true(device_counter(a->dev, "tx_bytes") > 10100 &&
			    device_counter(b->dev, "rx_bytes") > 10100);
	if (has_counter(a->dev, "tx_packets"))
		assert_true(device_counter(a->dev, "tx_packets") >=
			    (can(a, RDMADEV_CAP_ACK) ? 6 : 4));

	if (left_out_if(is_siw(a), "listing", "siw has no counters"))
		return;
	assert_true(rdmadev_counters(a->dev, one, 1) > 1);
	assert_int_equal(rdmadev_counters(a->dev, NULL, 0), rdmadev_counters(a->dev, one, 1));
	assert_true(one[0].name != NULL && one[1].name == NULL);
}

SUITE(object, TEST(the_device_describes_itself), TEST(a_bad_key_is_named),
      TEST(objects_in_use_cannot_be_destroyed), TEST(null_is_harmless),
      TEST(each_limit_of_a_qp_is_named), TEST(shorter_structures_get_the_defaults),
      TEST(limits_of_cqs_and_shared_queues), TEST(bad_memory_is_refused),
      TEST(counters_follow_the_traffic));
