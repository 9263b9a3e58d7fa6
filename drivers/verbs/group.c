/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file attaches QPs to multicast groups. A UDP socket joins each group as well, so that the
 * kernel sends the IGMP or MLD reports.
 */

#include <stdlib.h>

#include "private_fd.h"
#include "roce.h"
#include "verbs.h"

struct verbs_group {
	union ibv_gid gid;
	int fd;
	LIST_ENTRY(verbs_group) link;
};

int
verbs_qp_join(struct rdev_qp *base, const uint8_t gid[16])
{
	struct verbs_group *group = rdev_zalloc(sizeof(*group));
	struct verbs_qp *qp = (struct verbs_qp *)base;
	int error;

	if (group == NULL)
		return -ENOMEM;
	memcpy(&group->gid, gid, sizeof(group->gid));
	group->fd = uverbs_join(&verbs_dev_of(&base->obj)->port, gid);
	if (group->fd < 0) {
		error = -group->fd;
		goto free_group;
	}
	error = ibv_attach_mcast(qp->qp, &group->gid, 0);
	if (error != 0)
		goto close_socket;
	LIST_INSERT_HEAD(&qp->groups, group, link);
	return 0;
close_socket:
	private_fd_close(group->fd);
free_group:
	free(group);
	return uverbs_fail(error, "join the group");
}

void
verbs_qp_leave(struct rdev_qp *base, const uint8_t gid[16])
{
	struct verbs_qp *qp = (struct verbs_qp *)base;
	struct verbs_group *group;

	LIST_FOREACH(group, &qp->groups, link) {
		if (memcmp(&group->gid, gid, sizeof(group->gid)) != 0)
			continue;
		ibv_detach_mcast(qp->qp, &group->gid, 0);
		private_fd_close(group->fd);
		LIST_REMOVE(group, link);
		free(group);
		return;
	}
}
