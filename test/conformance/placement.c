/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Small messages and atomic results in memory that the CPU cannot reach. */

#include "placement.h"

#define SPAN 64 /* The bytes of the MR that each transfer is checked over. */
#define SCRATCH_AT 8192

/* The CPU cannot look, so the peer writes and reads the memory. */
static void
access_remotely(struct side *a, const struct rdmadev_mr *mr, uint8_t op)
{
	struct rdmadev_sge sge = local(a, SCRATCH_AT, SPAN);

	assert_ok((op == RDMADEV_OP_READ ? rdmadev_read : rdmadev_write)(
		a->qp, 7, sge, rdmadev_mr_remote(mr, 0), NOW));
	expect_ok(a, 7, op);
}

static void
erase(struct side *a, const struct rdmadev_mr *mr)
{
	memset(a->buffer + SCRATCH_AT, 0, SPAN);
	access_remotely(a, mr, RDMADEV_OP_WRITE);
}

static void
expect_contents(struct side *a, const struct rdmadev_mr *mr, size_t at, const void *bytes,
		size_t size)
{
	uint8_t expected[SPAN] = {0};

	memcpy(expected + at, bytes, size);
	access_remotely(a, mr, RDMADEV_OP_READ);
	assert_memory_equal(a->buffer + SCRATCH_AT, expected, SPAN);
}

static int
post_receive(const struct side *b, struct rdmadev_sge sge)
{
	return b->conf.srq != NULL ? rdmadev_srq_recv(b->conf.srq, 1, sge)
				   : rdmadev_recv(b->qp, 1, sge);
}

static void
deliver(struct side *a, uint32_t size, uint8_t status)
{
	random_fill(size, a->buffer, size);
	assert_ok(rdmadev_send(a->qp, 2, local(a, 0, size), NOW));
	expect(a->peer, 1, RDMADEV_OP_RECV, status);
	expect_ok(a, 2, RDMADEV_OP_SEND);
}

static void
expect_placed(struct side *a, const struct rdmadev_mr *mr)
{
	static const uint32_t sizes[] = {1, 8, 31, 32, 33};

	for (size_t i = 0; i < RTE_DIM(sizes); i++) {
		erase(a, mr);
		assert_ok(post_receive(a->peer, rdmadev_mr_sge(mr, 3, SPAN - 3)));
		deliver(a, sizes[i], RDMADEV_STATUS_OK);
		expect_contents(a, mr, 3, a->buffer, sizes[i]);
	}
}

static void
expect_refused(struct side *b, const struct rdmadev_mr *mr)
{
	struct rdmadev_sge sges[] = {local(b, 0, 8), rdmadev_mr_sge(mr, 0, 8)};
	struct rdmadev_recv_request burst[] = {{1, &sges[0], 1}, {2, &sges[1], 1}};

	assert_refused(post_receive(b, sges[1]), EINVAL, "RDMADEV_QP_F_DEVICE_PLACES");
	assert_int_equal(b->conf.srq != NULL ? rdmadev_srq_recv_burst(b->conf.srq, burst, 2)
					     : rdmadev_recv_burst(b->qp, burst, 2),
			 1);
	deliver(b->peer, 8, RDMADEV_STATUS_OK);
	assert_memory_equal(b->buffer, b->peer->buffer, 8);
}

static bool
uses_verbs(const struct side *side)
{
	return strcmp(rdmadev_info_get(side->dev)->driver, "verbs") == 0;
}

static void
registered_first(struct pair *pair, unreachable_maker *make)
{
	struct rdmadev_mr *mr = make(&pair->b);

	connect_pair(pair);
	expect_placed(&pair->a, mr);
	assert_ok(rdmadev_mr_deregister(mr));
}

static void
registered_before_connecting(struct pair *pair, unreachable_maker *make)
{
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_mr *mr;

	create_qp(a);
	create_qp(b);
	mr = make(b);
	if (uses_verbs(b)) {
		connect_qps(a->qp, b->qp);
		expect_refused(b, mr);
	} else {
		assert_ok(post_receive(b, rdmadev_mr_sge(mr, 0, 8)));
		connect_qps(a->qp, b->qp);
		erase(a, mr);
		deliver(a, 8, RDMADEV_STATUS_OK);
		expect_contents(a, mr, 0, a->buffer, 8);
		/* A bad range fails its receive, and does not spoil the driver's later copies. */
		assert_ok(post_receive(b, rdmadev_mr_sge(mr, UNREACHABLE_SIZE - 4, 8)));
		assert_ok(rdmadev_send(a->qp, 2, local(a, 0, 8), NOW));
		expect(b, 1, RDMADEV_OP_RECV, RDMADEV_STATUS_LOCAL_PROTECTION);
		next_completion(a);
		assert_ok(rdmadev_qp_reset(a->qp));
		assert_ok(rdmadev_qp_reset(b->qp));
		connect_qps(a->qp, b->qp);
		expect_placed(a, mr);
	}
	assert_ok(rdmadev_mr_deregister(mr));
}

static void
registered_last(struct pair *pair, unreachable_maker *make)
{
	struct rdmadev_mr *mr;

	connect_pair(pair);
	mr = make(&pair->b);
	if (uses_verbs(&pair->b))
		expect_refused(&pair->b, mr);
	else
		expect_placed(&pair->a, mr);
	assert_ok(rdmadev_mr_deregister(mr));
}

/* Another QP of the PD lacks the flag, and does not share the receive queue. */
static void
registered_last_with_the_flag(struct pair *pair, unreachable_maker *make)
{
	struct rdmadev_qp_conf plain = pair->b.conf;
	struct rdmadev_qp *other = NULL;
	struct rdmadev_mr *mr;

	plain.srq = NULL;
	assert_ok(rdmadev_qp_create(pair->b.dev, &plain, &other));
	pair->b.conf.flags = RDMADEV_QP_F_DEVICE_PLACES;
	connect_pair(pair);
	pair->b.conf.flags = 0;
	mr = make(&pair->b);
	expect_placed(&pair->a, mr);
	assert_ok(rdmadev_mr_deregister(mr));
	assert_ok(rdmadev_qp_destroy(other));
}

static void
results_of_reads_and_atomics(struct pair *pair, unreachable_maker *make)
{
	const uint64_t value = 0x0102030405060708;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_mr *mr;

	connect_pair(pair);
	mr = make(b);
	*word_at(a, 0) = value;
	erase(a, mr);
	assert_ok(rdmadev_read(b->qp, 3, rdmadev_mr_sge(mr, 8, 8), remote(a, 0), NOW));
	expect_ok(b, 3, RDMADEV_OP_READ);
	expect_contents(a, mr, 8, &value, sizeof(value));
	erase(a, mr);
	assert_ok(rdmadev_fetch_add(b->qp, 4, rdmadev_mr_sge(mr, 8, 8), remote(a, 0), 1, NOW));
	expect_ok(b, 4, RDMADEV_OP_FETCH_ADD);
	expect_contents(a, mr, 8, &value, sizeof(value));
	assert_ok(rdmadev_mr_deregister(mr));
}

void
check_unreachable_memory(struct pair *pair, unreachable_maker *make)
{
	results_of_reads_and_atomics(pair, make);
	for (int shared = 0; shared < 2; shared++) {
		if (shared)
			assert_ok(rdmadev_srq_create(pair->b.dev, NULL, &pair->b.conf.srq));
		registered_first(pair, make);
		registered_before_connecting(pair, make);
		registered_last(pair, make);
		registered_last_with_the_flag(pair, make);
	}
}
