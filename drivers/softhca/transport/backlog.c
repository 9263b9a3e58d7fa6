/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file queues datagrams for a peer whose link is full, as a switch does in the buffer of an
 * output port. A UD QP sends its WQEs in order. Without this queue, one slow peer would hold up the
 * QP's datagrams to all other peers.
 */

#include <stdlib.h>

#include <rte_cycles.h>

#include "packet.h"
#include "peer.h"

#define MAX_BACKLOG_BYTES (2u << 20)
/* If a full backlog has not moved for this long, new datagrams are dropped instead of waiting. */
#define PATIENCE_US 10000

struct shca_datagram {
	STAILQ_ENTRY(shca_datagram) link;
	struct roce_headers headers;
	struct shca_path path;
	uint32_t size;
	uint8_t payload[];
};

bool
shca_backlog_must_wait(const struct shca_peer *peer)
{
	return peer->backlog_bytes >= MAX_BACKLOG_BYTES &&
	       rte_rdtsc() <
		       peer->backlog_moved_at + shca_us_to_ticks(peer->shard->hca, PATIENCE_US);
}

void
shca_backlog_add(struct shca_peer *peer, const struct shca_packet *packet)
{
	const size_t bytes = sizeof(struct shca_datagram) + packet->payload_size;
	struct shca_datagram *datagram =
		peer->backlog_bytes < MAX_BACKLOG_BYTES ? malloc(bytes) : NULL;

	if (datagram == NULL) {
		peer->shard->stats[SHCA_TX_STALLED]++;
		return;
	}
	*datagram = (struct shca_datagram){
		.headers = packet->headers, .path = *packet->path, .size = packet->payload_size};
	memcpy(datagram->payload, packet->payload, packet->payload_size);
	if (STAILQ_EMPTY(&peer->backlog))
		peer->backlog_moved_at = rte_rdtsc();
	STAILQ_INSERT_TAIL(&peer->backlog, datagram, link);
	peer->backlog_bytes += bytes;
	shca_peer_set_busy(peer);
}

static void
free_oldest(struct shca_peer *peer)
{
	struct shca_datagram *datagram = STAILQ_FIRST(&peer->backlog);

	STAILQ_REMOVE_HEAD(&peer->backlog, link);
	peer->backlog_bytes -= sizeof(*datagram) + datagram->size;
	free(datagram);
}

static bool
send_datagram(struct shca_shard *shard, const struct shca_datagram *datagram)
{
	struct shca_link *link = shard->hca->link;
	struct shca_route *route = link->ops->route_get(link, shard, &datagram->path);
	uint8_t *payload;

	if (route == NULL)
		return false;
	payload = link->ops->reserve(route, shca_opcodes[datagram->headers.bth.opcode].header_size,
				     datagram->size);
	if (payload != NULL) {
		memcpy(payload, datagram->payload, datagram->size);
		shca_packet_commit(shard, route, &datagram->headers, datagram->size);
	}
	link->ops->route_put(route);
	return payload != NULL;
}

uint32_t
shca_backlog_send(struct shca_peer *peer)
{
	uint32_t sent = 0;

	for (; sent < SHCA_TURN_BUDGET && !STAILQ_EMPTY(&peer->backlog) &&
	       send_datagram(peer->shard, STAILQ_FIRST(&peer->backlog));
	     sent++)
		free_oldest(peer);
	if (sent > 0)
		peer->backlog_moved_at = rte_rdtsc();
	return sent;
}

void
shca_backlog_free(struct shca_peer *peer)
{
	while (!STAILQ_EMPTY(&peer->backlog))
		free_oldest(peer);
}
