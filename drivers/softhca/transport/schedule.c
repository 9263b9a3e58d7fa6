/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file decides which of a shard's QPs sends next.
 *
 * A QP with new work is on the shard's active list, and normally gets its turn at once. If work is
 * left after that turn, or if other QPs are already waiting for the same peer, the QP joins the
 * peer's queue. The peers take turns, and so do the QPs of each peer. When a peer's link is full,
 * only the first of its QPs is tried, so the others cost nothing while they wait.
 */

#include "peer.h"
#include "wqe.h"

/* At most this many QPs send before the HCA checks for received packets again. */
#define TURNS_PER_PASS 32
/* One pass visits at most this many peers, including the peers whose link turns out to be full. */
#define VISITS_PER_PASS 128
/*
 * A pass checks one failed QP for new receives, and one more for each WATCH_GAP_US since the last
 * pass, up to WATCHES_PER_PASS.
 */
#define WATCH_GAP_US 4
#define WATCHES_PER_PASS 64

static struct shca_qp_list *
queue_for(const struct shca_qp *qp)
{
	const bool must_respond = qp->resp.pending != 0 || qp->resp.ack_due;

	return &qp->peer->waiting[must_respond ? SHCA_TO_RESPOND : SHCA_TO_REQUEST];
}

/* Put a QP in its peer's queue. A QP that is already in the right queue keeps its place. */
static void
wait_for_turn(struct shca_qp *qp, bool at_head)
{
	struct shca_qp_list *queue = queue_for(qp);

	if (qp->waits_in == queue)
		return;
	shca_qp_stop_waiting(qp);
	qp->waits_in = queue;
	if (at_head) {
		TAILQ_INSERT_HEAD(queue, qp, waiting_link);
	} else {
		TAILQ_INSERT_TAIL(queue, qp, waiting_link);
		qp->queued_at = qp->shard->now;
	}
	shca_peer_set_busy(qp->peer);
}

/**
 * Give a QP a turn, and schedule it again if it has work left. A QP that finds the link full will
 * be the first to try again.
 * @return true if the QP had work, but could do none of it.
 */
static bool
is_blocked_in_turn(struct shca_qp *qp, uint32_t *turns)
{
	bool more, worked;

	shca_qp_stop_waiting(qp);
	worked = shca_qp_turn(qp, &more) > 0;
	*turns += worked;
	if (more && qp->peer != NULL)
		wait_for_turn(qp, !worked);
	else if (more)
		shca_qp_activate(qp);
	return more && !worked;
}

static uint32_t
run_active(struct shca_shard *shard)
{
	const struct shca_qp *last = TAILQ_LAST(&shard->active, shca_qp_list);
	uint32_t turns = 0, tries = 0;
	struct shca_qp *qp;

	do {
		bool may_wait;

		qp = TAILQ_FIRST(&shard->active);
		/* Flushing needs no room on the link, so a failed QP never waits for its peer. */
		may_wait = qp->peer != NULL && qp->state != PRM_QPC_STATE_ERR;
		if (tries == TURNS_PER_PASS && !may_wait)
			break;
		TAILQ_REMOVE(&shard->active, qp, active_link);
		qp->is_active = false;
		if (may_wait && (qp->peer->is_busy || tries == TURNS_PER_PASS)) {
			wait_for_turn(qp, false);
		} else {
			qp->queued_at = shard->worked_at = shard->now;
			is_blocked_in_turn(qp, &turns);
			tries++;
		}
	} while (qp != last);
	return turns;
}

static struct shca_qp *
next_waiting(const struct shca_peer *peer)
{
	return TAILQ_FIRST(&peer->waiting[peer->next_queue])
		       ?: TAILQ_FIRST(&peer->waiting[!peer->next_queue]);
}

/** Give a turn to a peer's backlog and to its next QP. Return false if the link is full. */
static bool
serve_peer(struct shca_peer *peer, uint32_t *turns)
{
	const bool backlog_moved = !STAILQ_EMPTY(&peer->backlog) && shca_backlog_send(peer) > 0;
	struct shca_qp *qp = next_waiting(peer);
	uint64_t queued_at;
	bool was_untimed;

	*turns += backlog_moved;
	if (qp == NULL)
		return backlog_moved;
	queued_at = qp->queued_at;
	was_untimed = qp->deadline == 0 && qp->req.next != qp->req.submitted;
	if (is_blocked_in_turn(qp, turns)) {
		if (!peer->is_blocked)
			peer->blocked_since = peer->shard->now;
		peer->blocked_until = peer->shard->now;
		peer->is_blocked = true;
		return backlog_moved;
	}
	if (was_untimed && qp->service == PRM_QPC_ST_RC)
		shca_requester_charge_wait(qp, queued_at);
	peer->is_blocked = false;
	peer->next_queue = !peer->next_queue;
	return true;
}

static uint32_t
run_busy_peers(struct shca_shard *shard)
{
	TAILQ_HEAD(, shca_peer) blocked = TAILQ_HEAD_INITIALIZER(blocked);
	uint32_t turns = 0;

	for (uint32_t visits = 0; visits < VISITS_PER_PASS && turns < TURNS_PER_PASS; visits++) {
		struct shca_peer *peer = TAILQ_FIRST(&shard->busy);
		bool has_room;

		if (peer == NULL)
			break;
		TAILQ_REMOVE(&shard->busy, peer, busy_link);
		has_room = serve_peer(peer, &turns);
		if (next_waiting(peer) == NULL && STAILQ_EMPTY(&peer->backlog)) {
			peer->is_busy = false;
			shca_peer_put(peer);
		} else if (has_room) {
			TAILQ_INSERT_TAIL(&shard->busy, peer, busy_link);
		} else {
			TAILQ_INSERT_TAIL(&blocked, peer, busy_link);
		}
	}
	TAILQ_CONCAT(&shard->busy, &blocked, busy_link);
	return turns;
}

uint32_t
shca_schedule(struct shca_shard *shard)
{
	uint32_t turns = !TAILQ_EMPTY(&shard->active) ? run_active(shard) : 0;

	if (!TAILQ_EMPTY(&shard->busy))
		turns += run_busy_peers(shard);
	if (turns > 0)
		shard->worked_at = shard->now;
	return turns;
}

void
shca_watch_failed(struct shca_shard *shard)
{
	const uint64_t gap = shca_us_to_ticks(shard->hca, WATCH_GAP_US);
	const struct shca_qp *first = TAILQ_FIRST(&shard->failed);
	uint32_t watches = 0;

	do {
		struct shca_qp *qp = TAILQ_FIRST(&shard->failed);

		TAILQ_REMOVE(&shard->failed, qp, failed_link);
		TAILQ_INSERT_TAIL(&shard->failed, qp, failed_link);
		if (shca_rq_has_posted(qp))
			shca_qp_activate(qp);
	} while (++watches < WATCHES_PER_PASS && TAILQ_FIRST(&shard->failed) != first &&
		 shard->watched_at + watches * gap < shard->now);
	shard->watched_at = shard->now;
}

static __rte_noinline void
flush_now(struct shca_qp *qp)
{
	bool more;

	yield_lock(&qp->shard->lock);
	shca_qp_turn(qp, &more);
	shca_shard_release(qp->shard);
}

void
softhca_receives_posted(struct softhca *hca, uint32_t qpn)
{
	struct shca_qp *qp = shca_find_qp(hca, qpn);

	if (unlikely(qp != NULL && __atomic_load_n(&qp->is_watched, __ATOMIC_RELAXED)))
		flush_now(qp);
}
