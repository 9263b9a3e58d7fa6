/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file carries raw Ethernet frames and multicast packets on the shm link. Such frames are
 * rare, so they use no ring. Each frame is sent over a new Unix socket connection, and the
 * receiver's service thread reads it.
 *
 * Each member takes the lowest free member number, and listens at a name that holds the number. A
 * broadcast goes to these names in order. Nothing is shared between the members, so a member that
 * is stopped or killed cannot hold up the others.
 */

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>

#include <rte_cycles.h>
#include <rte_ether.h>

#include "private_fd.h"
#include "softhca/link/capture.h"
#include "softhca/hca.h"
#include "shm.h"

/*
 * A broadcast looks for new members until it has found SHORT_GAP unused numbers in a row after the
 * highest known member. Members that leave can open a wider gap, so a member's first broadcast
 * searches across LONG_GAP numbers. Such a census is repeated at most every CENSUS_US.
 */
#define SHORT_GAP 16u
#define LONG_GAP 1024u
#define CENSUS_US 1000000

/* A frame on its way to one or more members. */
struct delivery {
	struct shm_link *shm;
	struct shca_shard *shard;
	const uint8_t *frame;
	uint32_t size;
	int spare_socket;
};

/** Send the frame to one name. The caller counts the result -ECONNREFUSED, if that is a loss. */
static int
send_to(struct delivery *delivery, struct shm_name name)
{
	int ret = shm_pass_frame(&delivery->shm->fabric, &name, &delivery->spare_socket,
				 delivery->frame, delivery->size);

	if (ret == -EAGAIN)
		delivery->shard->stats[SHCA_TX_STALLED]++;
	else if (ret < 0 && ret != -ECONNREFUSED && ret != -EPIPE && ret != -ECONNRESET)
		delivery->shard->stats[SHCA_LINK_REFUSED]++;
	shca_link_note_error(&delivery->shm->link, ret);
	return ret;
}

static void
send_to_all(struct delivery *delivery)
{
	struct shm_link *shm = delivery->shm;
	const uint64_t now = rte_rdtsc();
	const bool is_census = now >= __atomic_load_n(&shm->next_census, __ATOMIC_RELAXED);
	const uint32_t known = __atomic_load_n(&shm->member_limit, __ATOMIC_RELAXED);
	const uint32_t gap = is_census ? LONG_GAP : SHORT_GAP;
	uint32_t limit = shm->number + 1;

	for (uint32_t number = 0; number < RTE_MAX(limit, known) + gap; number++) {
		int ret = number == shm->number
				  ? 0
				  : send_to(delivery, shm_name_of_number(&shm->fabric, number));

		if (shca_is_shortage(ret))
			return;
		if (ret == 0 || ret == -EAGAIN)
			limit = RTE_MAX(limit, number + 1);
	}
	__atomic_store_n(&shm->member_limit, is_census ? limit : RTE_MAX(limit, known),
			 __ATOMIC_RELAXED);
	if (is_census)
		__atomic_store_n(&shm->next_census,
				 now + shca_us_to_ticks(delivery->shard->hca, CENSUS_US),
				 __ATOMIC_RELAXED);
}

/**
 * If a frame is an ARP request or a neighbour solicitation, find the IP address that it asks for.
 * An ARP announcement, which asks for the sender's own address, does not count.
 */
static bool
find_question(const uint8_t *frame, uint32_t size, uint8_t target[ROCE_GID_SIZE])
{
	struct shca_view view;
	struct ether_arp arp;
	struct {
		struct ip6_hdr ip;
		struct nd_neighbor_solicit message;
	} nd;
	uint32_t at;

	if (!shca_frame_view(frame, size, &view))
		return false;
	at = RTE_ETHER_HDR_LEN + (view.tagged ? RTE_VLAN_HLEN : 0);
	if (view.ethertype == RTE_ETHER_TYPE_ARP && at + sizeof(arp) <= size) {
		memcpy(&arp, frame + at, sizeof(arp));
		roce_gid_of_ipv4(arp.arp_tpa, target);
		return arp.arp_op == RTE_BE16(ARPOP_REQUEST) &&
		       memcmp(arp.arp_spa, arp.arp_tpa, sizeof(arp.arp_tpa)) != 0;
	}
	if (view.ethertype != RTE_ETHER_TYPE_IPV6 || at + sizeof(nd) > size)
		return false;
	memcpy(&nd, frame + at, sizeof(nd));
	memcpy(target, &nd.message.nd_ns_target, ROCE_GID_SIZE);
	return nd.ip.ip6_nxt == IPPROTO_ICMPV6 && nd.message.nd_ns_type == ND_NEIGHBOR_SOLICIT;
}

/*
 * Send an ARP request or neighbour solicitation only to the member that has claimed the address,
 * like a switch that suppresses ARP flooding. Otherwise, N members that look each other up would
 * cause N^3 deliveries. Return false if the frame must go to all members.
 */
static bool
send_to_owner(struct delivery *delivery)
{
	const struct shm_link *shm = delivery->shm;
	uint8_t target[ROCE_GID_SIZE];

	return find_question(delivery->frame, delivery->size, target) &&
	       memcmp(target, shm->link.ip.address, sizeof(target)) != 0 &&
	       send_to(delivery, shm_name_of_ip(&shm->fabric, target)) == 0;
}

bool
shm_send_frame(struct shca_link *link, struct shca_shard *shard, const uint8_t *frame,
	       uint32_t size)
{
	struct delivery delivery = {(struct shm_link *)link, shard, frame, size, -1};
	int cancel_state;

	/* The socket calls are cancellation points, and the caller holds the shard's lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (link->capture != NULL)
		shca_capture_frame(link->capture, frame, size);
	if ((frame[0] & RTE_ETHER_GROUP_ADDR) == 0)
		shard->stats[SHCA_TX_NO_PEER] +=
			send_to(&delivery, shm_name_of_mac(&delivery.shm->fabric, frame)) ==
			-ECONNREFUSED;
	else if (!send_to_owner(&delivery))
		send_to_all(&delivery);
	private_fd_close(delivery.spare_socket);
	pthread_setcancelstate(cancel_state, NULL);
	return true;
}

void
shm_send_to_group(const struct shca_route *route, const struct roce_headers *headers)
{
	uint8_t frame[SHCA_MAX_FRAME] __rte_aligned(2);
	const struct shca_path *path = &route->end.path;

	memcpy(frame + shca_frame_outer_size(path) + route->header_size,
	       route->end.shard->scratch_payload, route->payload_size);
	shm_send_frame(
		&route->shm->link, route->end.shard, frame,
		shca_frame_build(frame, path, headers, route->header_size, route->payload_size));
}

void
shm_take_frame(struct shm_link *shm, struct shca_shard *shard, const uint8_t *frame, uint32_t size)
{
	if (shm->link.capture != NULL)
		shca_capture_frame(shm->link.capture, frame, size);
	yield_lock(&shard->lock);
	shca_frame_arrive(shard, frame, size);
	yield_unlock(&shard->lock);
}
