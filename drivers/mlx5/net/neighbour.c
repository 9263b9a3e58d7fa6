/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file chooses the next hop for an IP address, and caches the MAC addresses of neighbours. The
 * cache is set-associative with a fixed size, and evicts the least recently used entry of a set.
 */

#include <limits.h>

#include <rte_jhash.h>

#include "net.h"

#define PROBES 6u
/*
 * Time to wait for a reply to the first ARP or ND request. The wait doubles with each retry, so
 * resolution gives up after about 3 s.
 */
#define FIRST_WAIT_MS 50u
#define LIFETIME_MS 30000u
/*
 * An address that was confirmed this recently is not probed again when the CM retransmits. The
 * neighbour is more likely to be overloaded than replaced, and probes would add to its load.
 */
#define TRUSTED_MS 2000u
/*
 * After resolution fails, lookups return -EHOSTUNREACH for this long, so that every waiting caller
 * sees the failure before a new attempt starts.
 */
#define HOLD_DOWN_MS 100u
#define IPV4_PREFIX_BASE 96u

/*
 * Return true if an address is in the device's subnet, or is IPv6 link-local (RFC 4291, section
 * 2.5.6).
 */
static bool
is_on_link(const struct net_options *options, const uint8_t gid[ROCE_GID_SIZE])
{
	const uint8_t *local = options->ip.address;
	uint32_t bits = options->ip.length + (roce_gid_is_ipv4(local) ? IPV4_PREFIX_BASE : 0);
	uint32_t whole = bits / CHAR_BIT, part = bits % CHAR_BIT;

	if (mlx_is_link_local(gid))
		return true;
	return memcmp(local, gid, whole) == 0 &&
	       (part == 0 || (local[whole] ^ gid[whole]) >> (CHAR_BIT - part) == 0);
}

int
mlx_routes_check(const struct net_options *options)
{
	const uint8_t *gateway = options->gateway;

	if (options->priority != 0 && options->vlan == NET_NO_VLAN)
		return rdev_fail(
			EINVAL,
			"priority= needs a VLAN tag to carry it: give vlan= too, which may be 0");
	if (roce_gid_is_unset(gateway))
		return 0;
	if (options->ip.length == 0)
		return rdev_fail(
			EINVAL,
			"gateway needs a subnet: give ip= a prefix length, as in 192.0.2.3/24");
	if (!roce_gid_is_unicast(gateway) ||
	    roce_gid_is_ipv4(gateway) != roce_gid_is_ipv4(options->ip.address) ||
	    !is_on_link(options, gateway) ||
	    memcmp(gateway, options->ip.address, ROCE_GID_SIZE) == 0)
		return rdev_fail(
			EINVAL, "bad value for gateway: give another address in the subnet of ip=");
	return 0;
}

/* Return whether the device's address is in one of the subnets of the host's interface. */
static bool
is_on_hosts_link(const struct mlx_net *net)
{
	struct mlx_host_route route;

	return mlx_host_route_find(net, net->options.ip.address, &route) &&
	       roce_gid_is_unset(route.gateway);
}

/*
 * If both the subnet of ip= and a route of the host cover the address, the longer prefix wins. If
 * ip= has no prefix length, the host's gateways are used only if ip= is on the host's own link.
 */
const uint8_t *
mlx_next_hop(struct mlx_net *net, const uint8_t gid[ROCE_GID_SIZE])
{
	const struct net_options *options = &net->options;
	const bool on_link = is_on_link(options, gid);
	struct mlx_host_route *route = &net->route;

	if (mlx_is_link_local(gid) || memcmp(gid, options->ip.address, ROCE_GID_SIZE) == 0)
		return gid;
	if (!mlx_host_route_find(net, gid, route)) {
		if (on_link)
			return gid;
		return roce_gid_is_unset(options->gateway) ? NULL : options->gateway;
	}
	if (roce_gid_is_unset(route->gateway))
		return gid;
	if (options->ip.length == 0)
		return is_on_hosts_link(net) ? route->gateway : gid;
	return on_link && route->prefix_length <= options->ip.length ? gid : route->gateway;
}

static void
stop_probing(struct mlx_net *net, struct mlx_neighbour *neighbour)
{
	rdev_timer_stop(&net->dev->base, &neighbour->timer);
	neighbour->probes = 0;
}

static struct mlx_neighbour *
entry_for(struct mlx_net *net, const uint8_t gid[ROCE_GID_SIZE], bool create)
{
	uint32_t words[ROCE_GID_SIZE / sizeof(uint32_t)];
	struct mlx_neighbour *set, *oldest;

	memcpy(words, gid, sizeof(words));
	oldest = set =
		net->neighbours[rte_jhash_32b(words, RTE_DIM(words), 0) % MLX_NEIGHBOUR_SETS];
	for (struct mlx_neighbour *way = set; way != set + MLX_NEIGHBOUR_WAYS; way++) {
		if (memcmp(way->gid, gid, ROCE_GID_SIZE) == 0)
			return way;
		if (way->used_at < oldest->used_at)
			oldest = way;
	}
	if (!create)
		return NULL;
	stop_probing(net, oldest);
	*oldest = (struct mlx_neighbour){.used_at = rdev_now_ms(), .net = net};
	memcpy(oldest->gid, gid, ROCE_GID_SIZE);
	return oldest;
}

/* Send the next ARP or ND request for a neighbour, or give up after the last one. */
static void
probe(struct rdev_timer *timer, uint64_t now)
{
	struct mlx_neighbour *neighbour = container_of(timer, struct mlx_neighbour, timer);
	struct mlx_net *net = neighbour->net;

	if (neighbour->probes < PROBES) {
		rdev_timer_start(&net->dev->base, timer,
				 now + (FIRST_WAIT_MS << neighbour->probes++), probe);
		mlx_arp_nd_request(net, neighbour->gid);
		return;
	}
	stop_probing(net, neighbour);
	neighbour->confirmed_at = 0;
	neighbour->held_until = now + HOLD_DOWN_MS;
	rdev_announce_change(&net->dev->base);
}

int
mlx_neighbour_find(struct rdmadev *dev, const uint8_t gid[16], bool revalidate, uint8_t mac[6])
{
	struct mlx_net *net = ((struct mlx_dev *)dev)->net;
	const uint8_t *hop = mlx_next_hop(net, gid);
	struct mlx_neighbour *neighbour;
	uint64_t now = rdev_now_ms();
	bool known;

	if (hop == NULL)
		return -ENETUNREACH;
	if (memcmp(hop, dev->info.gid, ROCE_GID_SIZE) == 0) {
		memcpy(mac, dev->info.mac, sizeof(dev->info.mac));
		return 0;
	}
	neighbour = entry_for(net, hop, true);
	neighbour->used_at = now;
	known = neighbour->confirmed_at != 0 && now - neighbour->confirmed_at < LIFETIME_MS;
	if (neighbour->probes == 0 && now < neighbour->held_until && !known)
		return -EHOSTUNREACH;
	if (neighbour->probes == 0 &&
	    (!known || (revalidate && now - neighbour->confirmed_at > TRUSTED_MS)))
		probe(&neighbour->timer, now);
	if (!known)
		return -EINPROGRESS;
	memcpy(mac, neighbour->mac, sizeof(neighbour->mac));
	return 0;
}

void
mlx_neighbour_learn(struct mlx_net *net, const uint8_t gid[ROCE_GID_SIZE], const uint8_t mac[6],
		    bool create)
{
	struct mlx_neighbour *neighbour;

	if (memcmp(gid, net->dev->base.info.gid, ROCE_GID_SIZE) == 0) {
		if (memcmp(mac, net->dev->base.info.mac, sizeof(neighbour->mac)) != 0 &&
		    net->counters[MLX_NET_CONFLICTS]++ == 0)
			RDEV_LOG(WARNING,
				 "another host on the network has the IP address of device %s",
				 net->dev->base.info.name);
		return;
	}
	neighbour = roce_gid_is_unicast(gid) ? entry_for(net, gid, create) : NULL;
	if (neighbour == NULL)
		return;
	stop_probing(net, neighbour);
	memcpy(neighbour->mac, mac, sizeof(neighbour->mac));
	neighbour->confirmed_at = rdev_now_ms();
	neighbour->held_until = 0;
	rdev_announce_change(&net->dev->base);
	cm_neighbour_resolved(net->cm, gid);
}

void
mlx_neighbours_stop(struct mlx_net *net)
{
	for (uint32_t set = 0; set < MLX_NEIGHBOUR_SETS; set++)
		for (uint32_t way = 0; way < MLX_NEIGHBOUR_WAYS; way++)
			stop_probing(net, &net->neighbours[set][way]);
}
