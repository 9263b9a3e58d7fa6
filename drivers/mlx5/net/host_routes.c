/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file asks the kernel for its route to an address, as `ip route get` does. The kernel answers
 * during the system call that sends the question, and one lookup costs about the same in a table of
 * any size. So nothing is cached, and a change of the routes takes effect at once.
 */

#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "net.h"
#include "private_fd.h"

#define IPV4_SIZE 4u
/* The answer is cut short if it is longer, which happens only in a long list of next hops. */
#define ANSWER_SIZE 1024

struct question {
	struct nlmsghdr header;
	struct rtmsg route;
	uint8_t attributes[2 * RTA_SPACE(ROCE_GID_SIZE) + RTA_SPACE(sizeof(int))];
};

int
mlx_host_routes_open(struct mlx_net *net)
{
	const struct net_options *options = &net->options;

	/*
	 * The interface's routes do not describe a VLAN that the device adds by itself. A router
	 * does not forward packets from a link-local address (RFC 4291, section 2.5.6).
	 */
	if (options->ifindex == NULL || !roce_gid_is_unset(options->gateway) ||
	    (options->vlan != NET_NO_VLAN && options->vlan != 0) ||
	    mlx_is_link_local(options->ip.address))
		return 0;
	net->route_fd = private_fd(
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));
	return net->route_fd < 0 ? rdev_system_error("open a socket for the host's routes") : 0;
}

static void
add_attribute(struct question *question, unsigned short type, const void *value, size_t size)
{
	struct rtattr *attribute = RTE_PTR_ADD(question, question->header.nlmsg_len);

	*attribute = (struct rtattr){.rta_len = RTA_LENGTH(size), .rta_type = type};
	memcpy(RTA_DATA(attribute), value, size);
	question->header.nlmsg_len += RTA_SPACE(size);
}

/* Return the interface's index in an answer, or 0 if the route has no single next hop. */
static int
parse(const struct nlmsghdr *answer, int size, struct mlx_host_route *route)
{
	const struct rtmsg *message = NLMSG_DATA(answer);
	int ifindex = 0;

	*route = (struct mlx_host_route){.prefix_length = message->rtm_dst_len,
					 .is_local = message->rtm_type == RTN_LOCAL};
	size -= (int)NLMSG_SPACE(sizeof(*message));
	for (const struct rtattr *at = RTM_RTA(message); RTA_OK(at, size);
	     at = RTA_NEXT(at, size)) {
		if (at->rta_type == RTA_OIF)
			memcpy(&ifindex, RTA_DATA(at), sizeof(ifindex));
		else if (at->rta_type == RTA_GATEWAY && RTA_PAYLOAD(at) == IPV4_SIZE)
			roce_gid_of_ipv4(RTA_DATA(at), route->gateway);
		else if (at->rta_type == RTA_GATEWAY)
			memcpy(route->gateway, RTA_DATA(at), ROCE_GID_SIZE);
		/* This is an IPv4 route through an IPv6 router, which ARP cannot find. */
		else if (at->rta_type == RTA_VIA)
			return -1;
	}
	return ifindex;
}

/**
 * Look up the route to @p to through the interface @p ifindex.
 * @param from The source address for the host's policy rules, or NULL.
 * @param flags RTM_F_FIB_MATCH to get the table's entry, or 0 to get the path that a packet takes.
 * @return The index of the route's interface, 0 if it has several next hops, or -1 for no route.
 */
static int
ask(int fd, int ifindex, const uint8_t *from, const uint8_t *to, unsigned int flags,
    struct mlx_host_route *route)
{
	const bool ipv4 = roce_gid_is_ipv4(to);
	const size_t size = ipv4 ? IPV4_SIZE : ROCE_GID_SIZE, skip = ROCE_GID_SIZE - size;
	struct question question = {
		.header = {.nlmsg_len = NLMSG_SPACE(sizeof(struct rtmsg)),
			   .nlmsg_type = RTM_GETROUTE,
			   .nlmsg_flags = NLM_F_REQUEST},
		.route = {.rtm_family = ipv4 ? AF_INET : AF_INET6, .rtm_flags = flags},
	};
	struct nlmsghdr answer[ANSWER_SIZE / sizeof(struct nlmsghdr)];
	long length;

	add_attribute(&question, RTA_OIF, &ifindex, sizeof(ifindex));
	add_attribute(&question, RTA_DST, to + skip, size);
	if (from != NULL)
		add_attribute(&question, RTA_SRC, from + skip, size);
	/* Unlike send() and recv(), syscall() cannot cancel the thread, which holds a lock here. */
	if (syscall(SYS_sendto, fd, &question, (size_t)question.header.nlmsg_len, 0, NULL, 0) < 0)
		return -1;
	length = syscall(SYS_recvfrom, fd, answer, sizeof(answer), 0, NULL, NULL);
	if (length < (long)NLMSG_SPACE(sizeof(struct rtmsg)) || answer->nlmsg_type != RTM_NEWROUTE)
		return -1;
	return parse(answer, (int)length, route);
}

/*
 * Ask for the table's entry first. Asked for a path through a given interface, the kernel would
 * claim that an IPv4 address with no route is on that link (ip_route_output_key_hash_rcu()).
 */
static bool
find_from(int fd, int ifindex, const uint8_t *from, const uint8_t *to, struct mlx_host_route *route)
{
	int found = ask(fd, ifindex, from, to, RTM_F_FIB_MATCH, route);

	if (found == 0) {
		const uint8_t prefix_length = route->prefix_length;

		found = ask(fd, ifindex, from, to, 0, route);
		route->prefix_length = prefix_length;
	}
	return found == ifindex || (found > 0 && route->is_local);
}

/*
 * A lookup with a source address obeys the host's policy rules. But for IPv4 it fails unless the
 * address is the host's own, and for IPv6 it may find a route through another interface.
 */
bool
mlx_host_route_find(const struct mlx_net *net, const uint8_t gid[ROCE_GID_SIZE],
		    struct mlx_host_route *route)
{
	int ifindex;

	if (net->route_fd < 0)
		return false;
	ifindex = __atomic_load_n(net->options.ifindex, __ATOMIC_RELAXED);
	return ifindex != 0 &&
	       (find_from(net->route_fd, ifindex, net->options.ip.address, gid, route) ||
		find_from(net->route_fd, ifindex, NULL, gid, route));
}
