/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file defines a peer, which is a shard's state for one destination. Work that cannot be sent
 * at once waits in its peer's queues, and schedule.c serves the peers in turn. A peer that is slow
 * therefore delays only its own traffic, however many QPs it has.
 */

#ifndef SHCA_PEER_H
#define SHCA_PEER_H

#include "qp.h"

/*
 * QPs that owe the peer a response have a queue of their own. The peer's ACK timers are running, so
 * responses must not wait until all of our own requests have been sent.
 */
enum shca_wait_queue { SHCA_TO_REQUEST, SHCA_TO_RESPOND, SHCA_WAIT_QUEUES };

/** An ACK or response that took a large part of the ACK timeout to arrive. See retransmit.c. */
struct shca_late_answer {
	uint64_t at; /* TSC time at which the answer arrived. */
	uint64_t waiting_since; /* TSC time since which its QP had been waiting for it. */
	bool was_resent; /* The request had been retransmitted. */
};

struct shca_peer {
	uint64_t heard_at; /* TSC time of the peer's latest ACK or response. */
	struct shca_late_answer late;
	/* The TSC times at which the latest period with a full link began and was last seen. */
	uint64_t blocked_since;
	uint64_t blocked_until;
	bool is_blocked;
	struct shca_shard *shard;
	uint32_t users;
	bool is_busy; /* The peer is on the shard's list of busy peers, which counts as a user. */
	uint8_t next_queue;
	struct shca_qp_list waiting[SHCA_WAIT_QUEUES];
	/* Datagrams that have completed, but for which the link had no room yet. */
	STAILQ_HEAD(, shca_datagram) backlog;
	uint32_t backlog_bytes;
	uint64_t backlog_moved_at; /* TSC time at which the backlog began, or last shrank. */
	/* This reference keeps the link's state for the peer alive between two datagrams. */
	struct shca_route *route;
	TAILQ_ENTRY(shca_peer) busy_link;
	LIST_ENTRY(shca_peer) hash_link;
	struct shca_path path;
};

/* The following functions are defined in peer.c. */
/** Return the peer at the end of @p path without taking a reference, or NULL if there is none. */
struct shca_peer *shca_peer_find(struct shca_shard *shard, const struct shca_path *path);
/** Find or create a peer, and take a reference to it. Return NULL if memory has run out. */
struct shca_peer *shca_peer_get(struct shca_shard *shard, const struct shca_path *path);
void shca_peer_put(struct shca_peer *peer);
/** Have the scheduler serve the peer until its queues and its backlog are empty. */
void shca_peer_set_busy(struct shca_peer *peer);
/** Take a QP out of its peer's queue, if it is waiting there. */
void shca_qp_stop_waiting(struct shca_qp *qp);
/** Take a QP out of its peer's queue, and drop its reference to the peer, if it has one. */
void shca_qp_leave_peer(struct shca_qp *qp);

/* The following functions are defined in backlog.c. */
/**
 * Return whether a sender must wait before it calls shca_backlog_add(). It must if the backlog is
 * full but still moving.
 */
bool shca_backlog_must_wait(const struct shca_peer *peer);
/** Add a copy of a datagram to the peer's backlog, or drop the datagram if the backlog is full. */
void shca_backlog_add(struct shca_peer *peer, const struct shca_packet *packet);
/** Send the oldest datagrams of the backlog, as far as the link allows. Return their number. */
uint32_t shca_backlog_send(struct shca_peer *peer);
void shca_backlog_free(struct shca_peer *peer);

/* The following functions are defined in retransmit.c. */
/**
 * Take one retry from a QP for each ACK timeout during which its link was full and its peer was
 * silent. The QP has been waiting to send since @p queued_at, with no timer running. A dead peer is
 * thus noticed in the usual time, even by a QP that had to wait until the link began to drop
 * packets.
 */
void shca_requester_charge_wait(struct shca_qp *qp, uint64_t queued_at);
void shca_note_late_answer(const struct shca_qp *qp);

/** Record that the peer has answered a request. Call this before restarting the QP's timer. */
static inline void
shca_note_answer(const struct shca_qp *qp)
{
	const uint64_t now = qp->shard->now;

	qp->peer->heard_at = now;
	if (unlikely(now > qp->req.waiting_since + qp->req.timeout / 4))
		shca_note_late_answer(qp);
}

#endif
