/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file passes packets between shards, which are independently locked groups of QPs. Most
 * packets arrive directly at the right shard, because the destination QP number identifies it.
 * Packets for QP1, a multicast group or a raw Ethernet RQ may arrive at any shard. The receiving
 * shard then queues a copy for the shard that owns the destination QP.
 */

#include <stdlib.h>

#include "qp.h"

#define MAX_QUEUED_PACKETS 1024

struct shca_queued_packet {
	STAILQ_ENTRY(shca_queued_packet) link;
	uint32_t qpn;
	/*
	 * The queued packet. If it is a raw Ethernet frame, only packet.payload and
	 * packet.payload_size are set.
	 */
	struct shca_packet packet;
	struct shca_path path;
	struct shca_rx_metadata metadata;
	uint8_t payload[];
};

static void
post(struct shca_shard *from, const struct shca_qp *qp, const struct shca_packet *packet,
     struct shca_rx_metadata metadata)
{
	struct shca_inter_shard_queue *queue = &qp->shard->inter_shard;
	struct shca_queued_packet *queued = NULL;

	if (__atomic_load_n(&queue->count, __ATOMIC_RELAXED) < MAX_QUEUED_PACKETS)
		queued = malloc(sizeof(*queued) + packet->payload_size);
	if (queued == NULL) {
		from->stats[SHCA_RX_MISSED]++;
		return;
	}
	*queued = (struct shca_queued_packet){
		.qpn = qp->qpn, .packet = *packet, .metadata = metadata};
	queued->packet.payload = memcpy(queued->payload, packet->payload, packet->payload_size);
	if (packet->path != NULL)
		queued->packet.path = memcpy(&queued->path, packet->path, sizeof(queued->path));
	yield_lock(&queue->lock);
	STAILQ_INSERT_TAIL(&queue->packets, queued, link);
	__atomic_store_n(&queue->count, queue->count + 1, __ATOMIC_RELAXED);
	yield_unlock(&queue->lock);
	shca_service_wake(qp->shard);
}

void
shca_inter_shard_post(struct shca_shard *from, const struct shca_qp *qp,
		      const struct shca_packet *packet)
{
	post(from, qp, packet, (struct shca_rx_metadata){0});
}

void
shca_inter_shard_post_frame(struct shca_shard *from, const struct shca_qp *rq, const uint8_t *frame,
			    uint32_t size, const struct shca_rx_metadata *metadata)
{
	post(from, rq, &(struct shca_packet){.payload = frame, .payload_size = size}, *metadata);
}

uint32_t
shca_inter_shard_deliver(struct shca_shard *shard)
{
	struct shca_queued_packet *queued, *next;
	uint32_t count;

	yield_lock(&shard->inter_shard.lock);
	queued = STAILQ_FIRST(&shard->inter_shard.packets);
	STAILQ_INIT(&shard->inter_shard.packets);
	count = __atomic_exchange_n(&shard->inter_shard.count, 0, __ATOMIC_RELAXED);
	yield_unlock(&shard->inter_shard.lock);
	for (; queued != NULL; queued = next) {
		struct shca_qp *qp = shca_find_qp(shard->hca, queued->qpn);
		bool raw = queued->packet.path == NULL;

		if (qp == NULL || !shca_qp_receives(qp) ||
		    qp->service != (raw ? SHCA_ST_RAW : PRM_QPC_ST_UD))
			shard->stats[SHCA_RX_NO_QP]++;
		else if (raw)
			shca_raw_receive(qp, queued->payload, queued->packet.payload_size,
					 &queued->metadata);
		else
			shca_datagram_receive(qp, &queued->packet);
		next = STAILQ_NEXT(queued, link);
		free(queued);
	}
	return count;
}
