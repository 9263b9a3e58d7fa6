/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file queues the CM messages to and from each host.
 *
 * QP1 is unreliable: a host drops a message for which it has no receive posted. Thousands of REQs
 * or DREQs sent at once would overflow the host's receive queue, and so would each wave of
 * retransmissions. So only CM_WINDOW of them are in flight to a host, and the rest wait their turn.
 * A message leaves the window when it is answered, or when its retransmission falls due. Each host
 * has a window of its own, so a dead host does not delay the others.
 *
 * Messages in both directions also wait here while the host's MAC address is being resolved.
 */

#include <stdlib.h>

#include "cm_private.h"

#define MAX_RECHECK_MS 32u

static struct cm_peer *
find_peer(const struct cm *cm, const uint8_t gid[ROCE_GID_SIZE])
{
	struct cm_peer *host;

	LIST_FOREACH(host, &cm->peers[cm_bucket_of(cm, gid, 0)], link)
		if (memcmp(host->gid, gid, ROCE_GID_SIZE) == 0)
			break;
	return host;
}

struct cm_peer *
cm_peer_get(struct cm *cm, const uint8_t gid[ROCE_GID_SIZE])
{
	struct cm_peer *host = find_peer(cm, gid);

	if (host == NULL) {
		host = rdev_zalloc(sizeof(*host));
		if (host == NULL)
			return NULL;
		host->cm = cm;
		memcpy(host->gid, gid, ROCE_GID_SIZE);
		TAILQ_INIT(&host->waiting);
		TAILQ_INIT(&host->deferred);
		LIST_INSERT_HEAD(&cm->peers[cm_bucket_of(cm, gid, 0)], host, link);
	}
	host->references++;
	return host;
}

void
cm_peer_put(struct cm_peer *host)
{
	if (--host->references > 0)
		return;
	rdev_timer_stop(host->cm->dev, &host->timer);
	LIST_REMOVE(host, link);
	free(host);
}

static void
unlink_deferred(struct cm_deferred *deferred)
{
	struct cm *cm = deferred->host->cm;

	TAILQ_REMOVE(&deferred->host->deferred, deferred, host_link);
	TAILQ_REMOVE(&cm->deferred, deferred, link);
	cm->deferred_count--;
}

void
cm_drop_deferred(struct cm_deferred *deferred)
{
	deferred->host->cm->counters[CM_UNRESOLVED]++;
	unlink_deferred(deferred);
	cm_peer_put(deferred->host);
	free(deferred);
}

static void serve(struct cm_peer *host);

static void
serve_on_timer(struct rdev_timer *timer, uint64_t now __rte_unused)
{
	serve(container_of(timer, struct cm_peer, timer));
}

static void
serve_in(struct cm_peer *host, uint32_t ms)
{
	rdev_timer_start(host->cm->dev, &host->timer, rdev_now_ms() + ms, serve_on_timer);
}

/*
 * A REP bypasses the window, because the other host's window has already paced the REQs. A REP
 * would also stay in the window for too long, since the RTU waits for the other host's application.
 */
static bool
needs_window(const struct cm_conn *conn)
{
	return conn->state != CM_REP_SENT;
}

static void
leave_queue(struct cm_conn *conn)
{
	TAILQ_REMOVE(&conn->host->waiting, conn, turn_link);
	conn->turn = CM_TURN_NONE;
}

/** Return the connection whose message may be sent now, or NULL. */
static struct cm_conn *
next_to_send(const struct cm_peer *host)
{
	struct cm_conn *conn = TAILQ_FIRST(&host->waiting);

	return conn != NULL && (!needs_window(conn) || host->in_flight < CM_WINDOW) ? conn : NULL;
}

/** Send or handle one of a host's queued messages. Return false if none can go on now. */
static bool
serve_one(struct cm_peer *host)
{
	struct cm_deferred *deferred = TAILQ_FIRST(&host->deferred);
	struct cm_conn *conn = deferred == NULL ? next_to_send(host) : NULL;
	struct cm_message message = {.cm = host->cm, .gid = host->gid};
	int ret;

	if (deferred == NULL && conn == NULL)
		return false;
	ret = host->cm->port->resolve(host->cm->dev, host->gid, conn != NULL && conn->sent,
				      message.mac);
	if (ret == -EINPROGRESS) {
		if (!host->timer.is_running) {
			host->recheck_ms = RTE_MIN(2 * host->recheck_ms + 1, MAX_RECHECK_MS);
			serve_in(host, host->recheck_ms);
		}
		return false;
	}
	host->recheck_ms = 0;
	if (deferred != NULL && ret < 0) {
		cm_drop_deferred(deferred);
	} else if (deferred != NULL) {
		unlink_deferred(deferred);
		message.mad = deferred->mad;
		cm_dispatch(&message);
		cm_peer_put(host);
		free(deferred);
	} else if (ret < 0) {
		leave_queue(conn);
		cm_expire(conn, -ret);
	} else {
		leave_queue(conn);
		if (needs_window(conn)) {
			conn->turn = CM_TURN_IN_FLIGHT;
			host->in_flight++;
		}
		cm_send_and_schedule(conn, message.mac);
	}
	return true;
}

static void
serve(struct cm_peer *host)
{
	/* Handling a message can call this function again. The outer call does the new work. */
	if (host->is_being_served)
		return;
	host->is_being_served = true;
	host->references++;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the reference above keeps the host. */
	while (serve_one(host))
		;
	host->is_being_served = false;
	cm_peer_put(host);
}

void
cm_end_turn(struct cm_conn *conn)
{
	struct cm_peer *host = conn->host;

	if (conn->turn == CM_TURN_WAITING)
		leave_queue(conn);
	if (conn->turn != CM_TURN_IN_FLIGHT)
		return;
	conn->turn = CM_TURN_NONE;
	host->in_flight--;
	/* The caller is still changing the connection, so let a timer send the next message. */
	if (!TAILQ_EMPTY(&host->waiting))
		serve_in(host, 0);
}

void
cm_transmit(struct cm_conn *conn)
{
	struct cm_peer *host = conn->host;
	uint8_t mac[6];

	cm_end_turn(conn);
	conn->send_at = RDEV_NEVER;
	cm_schedule(conn);
	conn->turn = CM_TURN_WAITING;
	if (needs_window(conn))
		TAILQ_INSERT_TAIL(&host->waiting, conn, turn_link);
	else
		TAILQ_INSERT_HEAD(&host->waiting, conn, turn_link);
	/*
	 * Send at once only if the MAC address is known. Otherwise leave the message to a timer,
	 * because serve() could fail the connection while the caller is still using it.
	 */
	if (conn->cm->port->resolve(conn->cm->dev, host->gid, false, mac) == 0 &&
	    TAILQ_EMPTY(&host->deferred))
		serve(host);
	else if (!host->timer.is_running)
		serve_in(host, 1);
}

void
cm_neighbour_resolved(struct cm *cm, const uint8_t gid[16])
{
	struct cm_peer *host = find_peer(cm, gid);

	if (host != NULL)
		serve(host);
}

/* A reply needs the sender's MAC address, which a UD completion does not report. */
void
cm_dispatch_or_defer(struct cm *cm, const uint8_t gid[ROCE_GID_SIZE], const uint8_t *mad)
{
	struct cm_deferred *deferred = malloc(sizeof(*deferred));
	struct cm_peer *host = deferred != NULL ? cm_peer_get(cm, gid) : NULL;

	if (host == NULL) {
		cm->counters[CM_UNRESOLVED]++;
		free(deferred);
		return;
	}
	/*
	 * If the queue is full, drop the oldest message. That message has waited longest for an ARP
	 * or neighbour discovery reply, so its sender is the least likely to exist.
	 */
	if (cm->deferred_count == CM_MAX_DEFERRED)
		cm_drop_deferred(TAILQ_FIRST(&cm->deferred));
	deferred->host = host;
	memcpy(deferred->mad, mad, CM_MAD_SIZE);
	TAILQ_INSERT_TAIL(&host->deferred, deferred, host_link);
	TAILQ_INSERT_TAIL(&cm->deferred, deferred, link);
	cm->deferred_count++;
	serve(host);
}
