/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Multicast. */

#include "fixture.h"

#define QKEY 0x11111111

static struct rdmadev_endpoint
group_of(const struct side *side, bool second)
{
	static const char *const names[][2] = {{"ff05::1:7", "ff05::1:8"},
					       {"239.1.1.7", "239.1.1.8"}};
	struct rdmadev_endpoint group;
	bool ipv4 = rdmadev_info_get(side->dev)->gid[0] == 0;

	assert_ok(rdmadev_group_endpoint(side->dev, names[ipv4][second], QKEY, &group));
	return group;
}

static void
start_datagrams(struct pair *pair)
{
	need(pair, RDMADEV_CAP_MULTICAST);
	pair->a.conf.type = pair->b.conf.type = RDMADEV_QP_UD;
	connect_pair(pair);
}

static void
send_to_group(struct side *from, const struct rdmadev_endpoint *group, uint32_t size)
{
	struct rdmadev_ah *ah;

	random_fill(size, from->buffer, size);
	assert_ok(rdmadev_ah_create(from->dev, NULL, group, &ah));
	assert_ok(rdmadev_send_to(from->qp, 0, local(from, 0, size), ah, RDMADEV_F_SUBMIT));
}

static void
every_member_gets_a_copy(void **state)
{
	enum { AT = 8192, SIZE = 200 };
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_endpoint group;
	struct rdmadev_qp *other;
	uint64_t ids = 0;

	start_datagrams(pair);
	group = group_of(a, false);
	assert_ok(rdmadev_qp_create(b->dev, &b->conf, &other));
	assert_ok(rdmadev_recv(a->qp, 1, local(a, AT, 1000)));
	assert_ok(rdmadev_recv(b->qp, 2, local(b, 2 * AT, 1000)));
	assert_ok(rdmadev_recv(other, 4, local(b, 4 * AT, 1000)));
	assert_ok(rdmadev_qp_join(a->qp, &group));
	assert_ok(rdmadev_qp_join(b->qp, &group));
	assert_ok(rdmadev_qp_join(other, &group));
	send_to_group(a, &group, SIZE);
	for (int i = 0; i < 3; i++) {
		struct side *side = i == 0 ? a : b;
		struct rdmadev_completion got = next_completion(side);

		assert_int_equal(got.status, RDMADEV_STATUS_OK);
		assert_int_equal(got.length, RDMADEV_GRH_SIZE + SIZE);
		assert_memory_equal(side->buffer + got.id * AT + RDMADEV_GRH_SIZE, a->buffer, SIZE);
		ids += got.id;
	}
	assert_int_equal(ids, 7);
	expect_quiet(pair);
}

static void
only_members_receive(void **state)
{
	struct pair *pair = *state;
	struct side *a = &pair->a, *b = &pair->b;
	struct rdmadev_endpoint left, kept, unicast;

	start_datagrams(pair);
	left = group_of(a, false);
	kept = group_of(a, true);
	assert_ok(rdmadev_qp_join(b->qp, &left));
	assert_ok(rdmadev_qp_join(b->qp, &kept));
	assert_ok(rdmadev_qp_leave(b->qp, &left));
	assert_ok(rdmadev_qp_reset(b->qp));
	assert_ok(rdmadev_recv(b->qp, 1, local(b, 0, 1000)));
	send_to_group(a, &left, 1);
	send_to_group(a, &kept, 2);
	assert_int_equal(expect_ok(b, 1, RDMADEV_OP_RECV).length, RDMADEV_GRH_SIZE + 2);

	assert_refused(rdmadev_qp_leave(b->qp, &left), ENOENT, "");
	assert_ok(rdmadev_qp_endpoint(a->qp, &unicast));
	assert_refused(rdmadev_qp_join(b->qp, &unicast), EINVAL, "group");
	assert_refused(rdmadev_group_endpoint(a->dev, "192.0.2.1", QKEY, &left), EINVAL,
		       "multicast");
}

SUITE(group, TEST(every_member_gets_a_copy), TEST(only_members_receive));
