/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Multicast. A socket holds each membership too, so that the kernel speaks IGMP or MLD for it. */

#include <stdlib.h>
#include <unistd.h>

#include "roce.h"
#include "verbs.h"

struct verbs_group {
	union ibv_gid gid;
	int fd;
	LIST_ENTRY(verbs_group) link;
};

/** @return A socket, or -1 with errno set. */
static int
join_by_ip(uint32_t interface, const uint8_t gid[ROCE_GID_SIZE])
{
	union ip_address address = ip_address_of(gid, 0);
	struct group_req request = {.gr_interface = interface};
	int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), error;

	memcpy(&request.gr_group, &address, sizeof(address));
	if (fd < 0 || setsockopt(fd, roce_gid_is_ipv4(gid) ? IPPROTO_IP : IPPROTO_IPV6,
				 MCAST_JOIN_GROUP, &request, sizeof(request)) == 0)
		return fd;
	error = errno;
	close(fd);
	errno = error;
	return -1;
}

int
verbs_qp_join(struct rdev_qp *base, const uint8_t gid[16])
{
	struct verbs_group *group = rdev_zalloc(sizeof(*group));
	struct verbs_qp *qp = (struct verbs_qp *)base;
	int error;

	if (group == NULL)
		return -ENOMEM;
	memcpy(&group->gid, gid, sizeof(group->gid));
	group->fd = join_by_ip(verbs_dev_of(&base->obj)->interface, gid);
	error = group->fd < 0 ? errno : ibv_attach_mcast(qp->qp, &group->gid, 0);
	if (error == 0) {
		LIST_INSERT_HEAD(&qp->groups, group, link);
		return 0;
	}
	if (group->fd >= 0)
		close(group->fd);
	free(group);
	return verbs_fail(error, "join the group");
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
		close(group->fd);
		LIST_REMOVE(group, link);
		free(group);
		return;
	}
}
