/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file binds the packet socket of iface= to its interface, and follows that interface's
 * changes. A renamed interface stays in use. A deleted one is replaced by the next interface that
 * has the name. Neither step needs a privilege or a new descriptor.
 */

#include <arpa/inet.h>
#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <rte_string_fns.h>

#include "softhca/hca.h"
#include "iface.h"
#include "private_fd.h"

bool
shca_iface_watch(struct iface_wire *iface)
{
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);

	iface->wire.changes_fd = private_fd(fd);
	return fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

/*
 * Record the interface's index, or 0 if there is no interface. With an index, filter out the
 * notifications about the host's other interfaces, which would wake the device for nothing.
 */
static void
set_index(struct iface_wire *iface, int index)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 NLMSG_HDRLEN + offsetof(struct ifinfomsg, ifi_index)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(index), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = {RTE_DIM(code), code};

	__atomic_store_n(&iface->wire.link->ifindex, index, __ATOMIC_RELAXED);
	setsockopt(iface->wire.changes_fd, SOL_SOCKET,
		   index != 0 ? SO_ATTACH_FILTER : SO_DETACH_FILTER, &program, sizeof(program));
}

static int
index_of(const struct iface_wire *iface)
{
	return __atomic_load_n(&iface->wire.link->ifindex, __ATOMIC_RELAXED);
}

/* The kernel undoes a membership when the socket is closed, or when the interface is deleted. */
static bool
join(const struct iface_wire *iface, int index, unsigned short type, const uint8_t *mac)
{
	struct packet_mreq request = {.mr_ifindex = index, .mr_type = type};

	if (mac != NULL) {
		request.mr_alen = ETH_ALEN;
		memcpy(request.mr_address, mac, ETH_ALEN);
	}
	return setsockopt(iface->wire.fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request,
			  sizeof(request)) == 0;
}

bool
shca_iface_accept_mac(struct shca_wire *wire, const uint8_t mac[6])
{
	const struct iface_wire *iface = (const struct iface_wire *)wire;
	const int index = index_of(iface);

	return index == 0 || join(iface, index, PACKET_MR_UNICAST, mac);
}

bool
shca_iface_attach(struct iface_wire *iface, int index)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = index};

	if (!join(iface, index, PACKET_MR_ALLMULTI, NULL) ||
	    !join(iface, index, PACKET_MR_UNICAST, iface->wire.link->mac) ||
	    bind(iface->wire.fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return false;
	set_index(iface, index);
	return true;
}

/*
 * Ask the socket whether it is still bound. An interface with the right index proves nothing,
 * because an interface that is made again can get its old index.
 */
static bool
is_bound(const struct iface_wire *iface)
{
	struct sockaddr_ll address = {0};
	socklen_t size = sizeof(address);

	return getsockname(iface->wire.fd, (struct sockaddr *)&address, &size) < 0 ||
	       address.sll_ifindex > 0;
}

/* Return whether the interface gets only the unicast frames for its own MAC address. */
static bool
has_fixed_filter(const struct iface_wire *iface, struct ifreq *request)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};

	request->ifr_data = (void *)&info;
	return ioctl(iface->wire.fd, SIOCETHTOOL, request) == 0 &&
	       (strcmp(info.driver, "macvlan") == 0 || strcmp(info.driver, "ipvlan") == 0);
}

/**
 * Note the interface's current MAC address. The HCA keeps the address that it was opened with,
 * because its QPs and its peers have stored that address.
 * @return Why the HCA cannot use the interface, or NULL if it can.
 */
static const char *
follow(struct iface_wire *iface, struct ifreq *request)
{
	const int fd = iface->wire.fd;
	uint64_t new_mac = 0;

	if (ioctl(fd, SIOCGIFHWADDR, request) == 0 &&
	    !rte_is_zero_ether_addr((const struct rte_ether_addr *)iface->borrowed_mac) &&
	    memcmp(request->ifr_hwaddr.sa_data, iface->borrowed_mac, ETH_ALEN) != 0)
		memcpy(&new_mac, request->ifr_hwaddr.sa_data, ETH_ALEN);
	__atomic_store_n(&iface->new_mac, new_mac, __ATOMIC_RELAXED);
	if (new_mac != 0 && has_fixed_filter(iface, request))
		return "its MAC address has changed, and it gets no frames for the old one";
	if (ioctl(fd, SIOCGIFMTU, request) == 0 && (uint32_t)request->ifr_mtu < iface->least_mtu)
		return "its MTU has become too small for the device's packets";
	return NULL;
}

bool
shca_iface_check(struct shca_wire *wire)
{
	struct iface_wire *iface = (struct iface_wire *)wire;
	struct ifreq request = {.ifr_ifindex = index_of(iface)};
	socklen_t size = sizeof(int);
	const char *fault;
	int error;

	/*
	 * Discard the notifications, and read the interface's state instead. It then does not
	 * matter if the socket has overflowed, which it reports as ENOBUFS.
	 */
	while (recv(wire->changes_fd, NULL, 0, 0) >= 0 || errno == ENOBUFS)
		;
	/* An interface that goes down leaves an error on the socket, which keeps waking epoll. */
	getsockopt(wire->fd, SOL_SOCKET, SO_ERROR, &error, &size);
	if (!is_bound(iface)) {
		set_index(iface, 0);
		return false;
	}
	if (ioctl(wire->fd, SIOCGIFNAME, &request) < 0)
		return false;
	fault = follow(iface, &request);
	if (fault != NULL && fault != iface->fault)
		SHCA_LOG(WARNING, "the link on interface %s is down: %s", request.ifr_name, fault);
	iface->fault = fault;
	return fault == NULL && ioctl(wire->fd, SIOCGIFFLAGS, &request) == 0 &&
	       (request.ifr_flags & IFF_RUNNING) != 0;
}

bool
shca_iface_reattach(struct shca_wire *wire)
{
	struct iface_wire *iface = (struct iface_wire *)wire;
	struct ifreq request = {0};

	rte_strlcpy(request.ifr_name, iface->name, sizeof(request.ifr_name));
	return index_of(iface) == 0 && ioctl(wire->fd, SIOCGIFHWADDR, &request) == 0 &&
	       request.ifr_hwaddr.sa_family == ARPHRD_ETHER &&
	       ioctl(wire->fd, SIOCGIFINDEX, &request) == 0 &&
	       shca_iface_attach(iface, request.ifr_ifindex);
}
