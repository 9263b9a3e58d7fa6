/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file builds the endpoints of multicast groups, and lets UD QPs join and leave those groups.
 */

#include <stdlib.h>
#include <string.h>

#include "private.h"
#include "roce.h"

struct rdev_group {
	uint8_t gid[ROCE_GID_SIZE];
	LIST_ENTRY(rdev_group) link;
};

static int
check_group(const struct rdmadev *dev, const uint8_t gid[ROCE_GID_SIZE])
{
	char text[RDMADEV_GID_STRLEN];

	if (!roce_gid_is_multicast(gid))
		return rdev_fail(
			EINVAL, "%s is not a multicast group: give an address in 224/4 or ff00::/8",
			rdmadev_gid_format(gid, text));
	return rdev_check_cap(dev, RDMADEV_CAP_MULTICAST, "multicast")
		       ?: rdev_check_family(dev, gid);
}

int
rdmadev_group_endpoint(struct rdmadev *dev, const char *ip, uint32_t qkey,
		       struct rdmadev_endpoint *group)
{
	struct rdmadev_endpoint made = {
		.type = RDMADEV_QP_UD, .qpn = ROCE_MULTICAST_QPN, .qkey = qkey};
	int ret;

	if (dev == NULL || ip == NULL || group == NULL)
		return rdev_null_argument();
	ret = rdev_ip_parse(ip, made.gid);
	if (ret < 0)
		return ret;
	ret = check_group(dev, made.gid) ?: rdev_check_range("qkey", qkey, 0, INT32_MAX);
	if (ret < 0)
		return ret;
	made.mtu = dev->info.mtu;
	roce_multicast_mac(made.gid, made.mac);
	*group = made;
	return 0;
}

static struct rdev_group *
find_group(const struct rdev_qp *qp, const uint8_t gid[ROCE_GID_SIZE])
{
	struct rdev_group *group;

	LIST_FOREACH(group, &qp->groups, link)
		if (memcmp(group->gid, gid, ROCE_GID_SIZE) == 0)
			break;
	return group;
}

static int
join(struct rdev_qp *qp, const uint8_t gid[ROCE_GID_SIZE])
{
	struct rdev_group *group;
	int ret;

	if (find_group(qp, gid) != NULL)
		return 0;
	group = rdev_zalloc(sizeof(*group));
	if (group == NULL)
		return -ENOMEM;
	ret = qp->obj.dev->ops->qp_join(qp, gid);
	if (ret != 0) {
		free(group);
		return ret;
	}
	memcpy(group->gid, gid, ROCE_GID_SIZE);
	LIST_INSERT_HEAD(&qp->groups, group, link);
	return 0;
}

int
rdmadev_qp_join(struct rdmadev_qp *handle, const struct rdmadev_endpoint *endpoint)
{
	struct rdev_qp *qp = rdev_qp_of(handle);
	int ret;

	if (qp == NULL || endpoint == NULL)
		return rdev_null_argument();
	if (qp->conf.type != RDMADEV_QP_UD)
		return rdev_fail(EINVAL, "only a UD QP can join a group");
	RDEV_MAY_WAIT(qp->obj.dev);
	ret = rdev_check_running(qp->obj.dev);
	if (ret < 0)
		return ret;
	ret = check_group(qp->obj.dev, endpoint->gid);
	if (ret < 0)
		return ret;
	pthread_mutex_lock(&qp->obj.dev->groups_lock);
	ret = join(qp, endpoint->gid);
	pthread_mutex_unlock(&qp->obj.dev->groups_lock);
	return ret;
}

static void
leave(struct rdev_qp *qp, struct rdev_group *group)
{
	qp->obj.dev->ops->qp_leave(qp, group->gid);
	LIST_REMOVE(group, link);
	free(group);
}

int
rdmadev_qp_leave(struct rdmadev_qp *handle, const struct rdmadev_endpoint *endpoint)
{
	struct rdev_qp *qp = rdev_qp_of(handle);
	struct rdev_group *group;
	int ret = 0;

	if (qp == NULL || endpoint == NULL)
		return rdev_null_argument();
	RDEV_MAY_WAIT(qp->obj.dev);
	if (rdev_is_stopped(qp->obj.dev))
		return 0;
	pthread_mutex_lock(&qp->obj.dev->groups_lock);
	group = find_group(qp, endpoint->gid);
	if (group != NULL)
		leave(qp, group);
	else
		ret = rdev_fail(ENOENT, "the QP has not joined that group");
	pthread_mutex_unlock(&qp->obj.dev->groups_lock);
	return ret;
}

void
rdev_groups_leave(struct rdev_qp *qp)
{
	struct rdev_group *group, *next;

	for (group = LIST_FIRST(&qp->groups); group != NULL; group = next) {
		next = LIST_NEXT(group, link);
		pthread_mutex_lock(&qp->obj.dev->groups_lock);
		leave(qp, group);
		pthread_mutex_unlock(&qp->obj.dev->groups_lock);
	}
}
