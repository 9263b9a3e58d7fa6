/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file finds, creates and frees a shard's peers. */

#include <stdlib.h>

#include <rte_hash_crc.h>

#include "peer.h"

static struct shca_peer_list *
bucket_of(struct shca_shard *shard, const struct shca_path *key)
{
	return &shard->peers[rte_hash_crc(key, sizeof(*key), 0) % SHCA_PEER_BUCKETS];
}

struct shca_peer *
shca_peer_find(struct shca_shard *shard, const struct shca_path *path)
{
	const struct shca_path key = shca_path_of_all_flows(path);
	struct shca_peer *peer;

	LIST_FOREACH(peer, bucket_of(shard, &key), hash_link)
		if (memcmp(&peer->path, &key, sizeof(key)) == 0)
			break;
	return peer;
}

static struct shca_peer *
create_peer(struct shca_shard *shard, const struct shca_path *path)
{
	struct shca_link *link = shard->hca->link;
	struct shca_peer *peer = shca_zalloc(sizeof(*peer));

	if (peer == NULL)
		return NULL;
	peer->route = link->ops->route_get(link, shard, path);
	if (peer->route == NULL) {
		free(peer);
		return NULL;
	}
	peer->shard = shard;
	peer->path = shca_path_of_all_flows(path);
	for (int i = 0; i < SHCA_WAIT_QUEUES; i++)
		TAILQ_INIT(&peer->waiting[i]);
	STAILQ_INIT(&peer->backlog);
	LIST_INSERT_HEAD(bucket_of(shard, &peer->path), peer, hash_link);
	return peer;
}

struct shca_peer *
shca_peer_get(struct shca_shard *shard, const struct shca_path *path)
{
	struct shca_peer *peer = shca_peer_find(shard, path) ?: create_peer(shard, path);

	if (peer != NULL)
		peer->users++;
	return peer;
}

void
shca_peer_put(struct shca_peer *peer)
{
	if (--peer->users > 0)
		return;
	shca_backlog_free(peer);
	peer->shard->hca->link->ops->route_put(peer->route);
	LIST_REMOVE(peer, hash_link);
	free(peer);
}

void
shca_peer_set_busy(struct shca_peer *peer)
{
	if (peer->is_busy)
		return;
	peer->is_busy = true;
	peer->users++;
	TAILQ_INSERT_TAIL(&peer->shard->busy, peer, busy_link);
}

void
shca_qp_stop_waiting(struct shca_qp *qp)
{
	if (qp->waits_in != NULL)
		TAILQ_REMOVE(qp->waits_in, qp, waiting_link);
	qp->waits_in = NULL;
}

void
shca_qp_leave_peer(struct shca_qp *qp)
{
	if (qp->peer == NULL)
		return;
	shca_qp_stop_waiting(qp);
	shca_peer_put(qp->peer);
	qp->peer = NULL;
}

void
shca_peers_free(struct shca_shard *shard)
{
	struct shca_peer *peer, *next;

	for (peer = TAILQ_FIRST(&shard->busy); peer != NULL; peer = next) {
		next = TAILQ_NEXT(peer, busy_link);
		shca_peer_put(peer);
	}
	TAILQ_INIT(&shard->busy);
}
