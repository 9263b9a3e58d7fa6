/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file ends connections after a rejection, a disconnection, a timeout or a restart of the
 * peer.
 */

#include "cm_private.h"

void
cm_fail(struct cm_conn *conn, int error, const char *why)
{
	cm_enter(conn, CM_TIME_WAIT, 0);
	rdev_conn_report(&conn->base, -error, why);
}

static void
send_dreq(struct cm_conn *conn)
{
	/* A DREQ starts a new transaction, so it needs a different transaction ID from the REQ. */
	conn->transaction = (uint64_t)CM_DREQ << 32 | conn->keys[CM_BY_LOCAL_ID];
	CM_SET(dreq, cm_compose(conn, CM_DREQ), qpn, conn->peer.qpn);
	/* The time limit starts when the DREQ has had its turn. */
	cm_enter(conn, CM_DREQ_SENT, 0);
	cm_transmit(conn);
}

/*
 * Tell the peer that we are ending the connection. If we have already sent a REP or an RTU, send a
 * DREQ: the peer may consider itself connected, and may then ignore a REJ. Earlier in the
 * handshake, send a REJ.
 */
static void
notify_peer(struct cm_conn *conn, enum cm_reason reason)
{
	enum cm_state state = conn->state;
	bool known = state != CM_REQ_SENT || conn->sent;

	if (state == CM_REP_SENT || state == CM_ESTABLISHED) {
		send_dreq(conn);
		return;
	}
	if (state == CM_REQ_SENT)
		cm_compose_rejection(conn, CM_REJECTED_OTHER, CM_REJ_TIMEOUT);
	else
		cm_compose_rejection(
			conn, state == CM_REQ_RECEIVED ? CM_REJECTED_REQ : CM_REJECTED_REP, reason);
	cm_enter(conn, CM_TIME_WAIT, 0);
	if (known)
		cm_send_once(conn);
}

void
cm_close(struct rdev_conn *base)
{
	/* If the library itself failed the connection, the REJ must not blame the application. */
	const bool is_broken =
		base->result < 0 && base->result != -ENOTCONN && base->result != -EPROTO;

	notify_peer((struct cm_conn *)base, is_broken ? CM_REJ_NO_RESOURCES : CM_REJ_CONSUMER);
}

static void
abort_conn(struct cm_conn *conn, enum cm_reason reason, int error, const char *why)
{
	notify_peer(conn, reason);
	rdev_conn_report(&conn->base, -error, why);
}

/* The peer's silence may be the fault of this host, for example if it has no descriptors left. */
static void
abort_unanswered(struct cm_conn *conn, int error)
{
	const char *why = conn->cm->port->local_fault(conn->cm->dev, conn->started_at, &error);

	abort_conn(conn, CM_REJ_TIMEOUT, error, why);
}

void
cm_expire(struct cm_conn *conn, int error)
{
	if (conn->state == CM_DREQ_SENT)
		cm_enter(conn, CM_TIME_WAIT, 0);
	else if (conn->state == CM_REP_RECEIVED || conn->state == CM_REQ_RECEIVED)
		abort_conn(conn, CM_REJ_TIMEOUT, ECONNABORTED,
			   "this side did not answer the peer's message within 30 s");
	else
		abort_unanswered(conn, error);
}

bool
cm_abort_stale(struct cm *cm, const uint8_t gid[ROCE_GID_SIZE], uint32_t qpn)
{
	struct cm_conn *stale = cm_find(cm, CM_BY_PEER_QPN, gid, qpn);

	if (stale == NULL)
		return false;
	cm->counters[CM_STALE]++;
	abort_conn(stale, CM_REJ_STALE, stale->state == CM_ESTABLISHED ? ECONNRESET : ECONNABORTED,
		   "the peer's QP has started another connection");
	return true;
}

static const char *
reject_text(uint32_t reason)
{
	switch (reason) {
	case CM_REJ_CONSUMER:
	case CM_REJ_INVALID_SERVICE:
		return NULL;
	case CM_REJ_NO_QP:
	case CM_REJ_NO_RESOURCES:
		return "the peer lacks the resources";
	case CM_REJ_TIMEOUT:
		return "the peer has timed out waiting for this side";
	case CM_REJ_INVALID_ID:
	case CM_REJ_STALE:
		return "the peer no longer knows the connection";
	default:
		return "the peer cannot use the path or the transport";
	}
}

void
cm_handle_rej(struct cm_conn *conn, const struct cm_message *message)
{
	uint32_t reason = CM_GET(rej, message->mad, reason);
	bool refused = conn->state == CM_REQ_SENT && reason == CM_REJ_INVALID_SERVICE;

	if (conn->state == CM_TIME_WAIT) {
		conn->cm->counters[CM_DUPLICATES]++;
		return;
	}
	if (conn->state == CM_REQ_SENT && cm_retry_req(conn, message->mad))
		return;
	if (conn->state == CM_REQ_SENT)
		rdev_conn_set_data(&conn->base, CM_AT(rej, message->mad, data),
				   RDMADEV_REJECT_DATA_MAX);
	cm_fail(conn, refused ? ECONNREFUSED : ECONNABORTED, reject_text(reason));
}

/*
 * Handle a disconnect request (DREQ). Reply with a DREP even if the connection is unknown, because
 * an earlier DREP may have been lost and the connection freed since then. Linux does the same in
 * cm_dreq_handler().
 */
void
cm_handle_dreq(struct cm_conn *conn, const struct cm_message *message)
{
	if (conn != NULL && conn->state == CM_REQ_SENT) {
		/*
		 * We are still waiting for a REP, but a DREQ has arrived. So the peer did send a
		 * REP, which was lost or delayed. The peer then gave up waiting for our RTU, and
		 * disconnected.
		 */
		cm_fail(conn, ECONNABORTED, reject_text(CM_REJ_TIMEOUT));
	} else if (conn != NULL && conn->state != CM_TIME_WAIT) {
		int error = conn->state == CM_REP_SENT || conn->state == CM_ESTABLISHED
				    ? ECONNRESET
				    : ECONNABORTED;

		if (conn->base.qp != NULL &&
		    CM_GET(dreq, message->mad, qpn) != conn->base.qp->qpn) {
			conn->cm->counters[CM_UNEXPECTED]++;
			return;
		}
		cm_fail(conn, error, NULL);
	}
	cm_respond(message, CM_DREP, 0);
}
