/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the keepalive of RC QPs. A QP that sends nothing cannot detect that its peer
 * has died, so the library probes the peer with a zero-length RDMA write or read, as UCX's
 * uct_rc_ep_check() does. A zero-length request needs no valid rkey (InfiniBand specification,
 * C9-88), and the peer's application never sees it.
 *
 * Only the thread that polls a QP's send CQ may post to the QP. The control thread therefore only
 * marks a probe as due. The application's next poll of the send CQ posts the probe, and a later
 * poll hides the probe's completion. If the application created the QP without a send queue, the
 * library adds a send queue with an internal CQ, which the control thread polls.
 */

#include <stdlib.h>

#include <rte_branch_prediction.h>
#include <rte_log.h>

#include "private.h"
#include "roce.h"

#define MIN_KEEPALIVE_MS 2000u
#define PROBES_PER_PERIOD 4
#define INTERNAL_CQ_DEPTH 256
#define BURST 32
/* The control thread looks at each keepalive at this interval, in milliseconds. */
#define TICK_MS 250u

enum outcome { ALIVE, PROBE_FAILED, PROBE_UNANSWERED, REPORTED };

struct rdev_keepalive {
	struct rdev_task task;
	struct rdev_qp *qp;
	bool has_internal_cq;
	bool is_started;
	bool is_paused;
	bool probes_by_read;
	bool reads_credit_word;
	/* The time in milliseconds at which the control thread will mark the next probe as due. */
	uint64_t due_at;
	/*
	 * A saved copy of the QP's fast-path function pointers, used to post keepalive probes.
	 *
	 * This copy is needed only if the application created the QP without a send queue. The
	 * library then adds a send queue just for the probes. To keep the application off that
	 * queue, it replaces the QP's send functions with stubs that fail.
	 */
	struct rdmadev_qp calls;

	/*
	 * True while the QP is waiting to send a keepalive probe. The control thread sets this flag
	 * and adds the QP to the send CQ's "due" list. The next poll of that CQ takes the QP off
	 * the list and clears the flag.
	 */
	bool is_due;
	struct rdev_keepalive *next_due;

	/*
	 * The next three fields track the latest keepalive probe. They are written by the thread
	 * that polls the QP's send CQ.
	 */
	bool is_probing;
	uint64_t probed_at;
	uint8_t outcome;
};

static struct rdev_cq *
cq_of(const struct rdev_keepalive *keepalive)
{
	return rdev_cq_of(keepalive->qp->conf.send_cq);
}

uint32_t
rdev_retry_time_ms(const struct rdmadev_qp_conf *conf)
{
	uint64_t timeout_ns = roce_ack_timeout_ns(roce_ack_timeout_code(conf->ack_timeout_us));

	return (uint32_t)(timeout_ns * (conf->retries + UINT64_C(1)) / 1000000);
}

int
rdev_keepalive_check(const struct rdmadev *dev, const struct rdmadev_qp_conf *conf)
{
	if (conf->keepalive_ms == 0)
		return 0;
	if (conf->type != RDMADEV_QP_RC)
		return rdev_fail(EINVAL, "a UD QP has no peer to keep alive: give keepalive_ms 0");
	if ((dev->info.caps & RDMADEV_CAP_RNR) != 0 &&
	    conf->keepalive_ms / 2 < rdev_retry_time_ms(conf))
		return rdev_fail(
			EINVAL,
			"the QP's retries take %u ms, so keepalive_ms must be at least twice "
			"that: raise it, or lower ack_timeout_us",
			rdev_retry_time_ms(conf));
	return rdev_check_range("keepalive_ms", conf->keepalive_ms, MIN_KEEPALIVE_MS,
				RDEV_MAX_KEEPALIVE_MS);
}

/* The functions in this section run on the thread that polls the QP's send CQ. */

static void
set_probing(struct rdev_keepalive *keepalive, bool is_probing)
{
	keepalive->is_probing = is_probing;
	__atomic_fetch_add(&cq_of(keepalive)->probes, is_probing ? 1 : -1, __ATOMIC_RELAXED);
}

/*
 * Post and submit a keepalive probe. If the send queue is full, skip the probe: the outstanding
 * requests will detect a dead peer just as well.
 */
static void
post_probe(struct rdev_keepalive *keepalive)
{
	struct rdmadev_qp *qp = &keepalive->qp->pub;
	const struct rdmadev_qp *calls = keepalive->has_internal_cq ? &keepalive->calls : qp;
	const struct rdmadev_request probe = {
		.id = (uintptr_t)keepalive,
		.sge = &keepalive->qp->probe_buffer,
		.nb_sge = keepalive->reads_credit_word,
		.remote = keepalive->qp->peer_params.credit_word,
		.op = keepalive->probes_by_read ? RDMADEV_OP_READ : RDMADEV_OP_WRITE,
		.flags = RDMADEV_F_SIGNAL,
	};

	if (calls->post_burst(qp, &probe, 1) != 1)
		return;
	calls->submit(qp);
	keepalive->probed_at = rdev_now_ms();
	set_probing(keepalive, true);
}

/*
 * Return whether the outstanding keepalive probe has timed out.
 *
 * The timeout applies only to RDMA read probes on iWARP. There, TCP would otherwise retransmit to a
 * dead peer for many minutes.
 *
 * On RoCE, the QP's retry limit already detects a dead peer. A timeout could also fail a healthy
 * RoCE QP: the probe may be stuck behind a send that is waiting for the peer to post a receive.
 */
static bool
is_overdue(const struct rdev_keepalive *keepalive)
{
	return keepalive->reads_credit_word &&
	       rdev_now_ms() - keepalive->probed_at > keepalive->qp->conf.keepalive_ms / 3;
}

/**
 * Handle each QP on the CQ's list of QPs that are due for a keepalive probe. If the QP has no probe
 * in flight, post a probe. Otherwise, check whether the probe in flight has timed out.
 * @param is_cq_empty True if the caller has just emptied the CQ. The timeout is checked only then,
 *   because the probe's completion could otherwise still be waiting in the CQ.
 */
static void
serve_due_qps(struct rdev_cq *cq, bool is_cq_empty)
{
	struct rdev_keepalive *keepalive = __atomic_exchange_n(&cq->due, NULL, __ATOMIC_ACQUIRE);

	for (struct rdev_keepalive *next; keepalive != NULL; keepalive = next) {
		next = keepalive->next_due;
		if (!keepalive->is_probing)
			post_probe(keepalive);
		else if (is_cq_empty && is_overdue(keepalive))
			__atomic_store_n(&keepalive->outcome, PROBE_UNANSWERED, __ATOMIC_RELAXED);
		__atomic_store_n(&keepalive->is_due, false, __ATOMIC_RELEASE);
	}
}

/**
 * Remove the completions of keepalive probes from an array, and record the probes' outcomes.
 * @return The number of the application's completions, which are moved to the start of the array.
 */
static uint16_t
remove_probes(struct rdmadev_completion *completions, uint16_t count)
{
	uint16_t kept = 0;

	for (const struct rdmadev_completion *done = completions; count > 0; count--, done++) {
		struct rdev_keepalive *keepalive = rdev_qp_of(done->qp)->keepalive;

		/*
		 * Recognise a keepalive probe by its work request ID, which is the address of the
		 * QP's keepalive structure. The structure is private to the library, so the
		 * application's IDs do not collide with that address.
		 */
		if (keepalive == NULL || done->id != (uintptr_t)keepalive) {
			completions[kept++] = *done;
			continue;
		}
		set_probing(keepalive, false);
		if (done->status != RDMADEV_STATUS_OK && done->status != RDMADEV_STATUS_FLUSHED)
			__atomic_store_n(&keepalive->outcome, PROBE_FAILED, __ATOMIC_RELAXED);
	}
	return kept;
}

static __rte_noinline uint16_t
poll_with_probes(struct rdev_cq *cq, struct rdmadev_completion *out, uint16_t max)
{
	uint16_t count = 0, polled, kept;

	/*
	 * If completions of keepalive probes were removed from the array, poll again to fill the
	 * gap. Returning fewer than max completions would wrongly tell the application that the CQ
	 * is empty.
	 */
	do {
		polled = cq->driver_poll(&cq->pub, out + count, max - count);
		kept = remove_probes(out + count, polled);
		count += kept;
	} while (kept < polled);
	serve_due_qps(cq, count < max);
	return count;
}

static uint16_t
poll_with_keepalive(struct rdmadev_cq *handle, struct rdmadev_completion *out, uint16_t max)
{
	struct rdev_cq *cq = rdev_cq_of(handle);

	if (unlikely(rdev_cq_has_probes(cq)))
		return poll_with_probes(cq, out, max);
	return cq->driver_poll(handle, out, max);
}

/* The functions in this section run on the device's control thread. */

static void
mark_due(struct rdev_keepalive *keepalive)
{
	struct rdev_cq *cq = cq_of(keepalive);

	if (__atomic_exchange_n(&keepalive->is_due, true, __ATOMIC_ACQUIRE))
		return;
	keepalive->next_due = __atomic_load_n(&cq->due, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&cq->due, &keepalive->next_due, keepalive, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	rdev_cq_notify(cq);
}

/*
 * Report a failed keepalive by raising an event. If the application has no requests posted, it gets
 * no error completion, so the event is its only notification.
 */
static void
report(struct rdev_qp *qp, enum outcome outcome)
{
	if (outcome == PROBE_UNANSWERED && qp->conn != NULL && qp->conn->result > 0) {
		rdev_qp_set_cause(qp, RDMADEV_STATUS_RETRY_EXCEEDED);
		rdev_conn_break(qp->conn, -ETIMEDOUT, "a keepalive probe had no answer");
	}
	RDEV_LOG(NOTICE, "%s: the keepalive of QP 0x%06x has failed: %s", qp->obj.dev->info.name,
		 qp->qpn, rdmadev_status_str(__atomic_load_n(&qp->cause, __ATOMIC_RELAXED)));
	rdev_event_raise(&qp->obj, qp->conn != NULL ? RDMADEV_EVENT_CONN : RDMADEV_EVENT_QP_FATAL);
}

/*
 * Return whether the QP is healthy and its connection handshake has finished. Keepalive probes must
 * wait for this. A server that has just accepted a connection could otherwise probe a client QP
 * that is not ready to respond.
 */
static bool
is_connected(const struct rdev_qp *qp)
{
	return __atomic_load_n(&qp->cause, __ATOMIC_RELAXED) == RDMADEV_STATUS_OK &&
	       (qp->conn == NULL || __atomic_load_n(&qp->conn->result, __ATOMIC_RELAXED) > 0);
}

static void
schedule(struct rdev_keepalive *keepalive, uint64_t now)
{
	/*
	 * The control thread checks due_at only once every TICK_MS, so a keepalive probe could
	 * be up to that much late. Subtract half of that interval, so that probes are on time on
	 * average.
	 */
	keepalive->due_at =
		now + keepalive->qp->conf.keepalive_ms / PROBES_PER_PERIOD - TICK_MS / 2;
}

static uint64_t
run(struct rdev_task *task, uint64_t now)
{
	struct rdev_keepalive *keepalive = container_of(task, struct rdev_keepalive, task);
	struct rdmadev_completion none[BURST];
	enum outcome outcome;

	if (now >= keepalive->due_at) {
		schedule(keepalive, now);
		if (!keepalive->is_paused && is_connected(keepalive->qp))
			mark_due(keepalive);
	}
	if (keepalive->has_internal_cq && rdev_cq_has_probes(cq_of(keepalive)))
		rdmadev_poll(&cq_of(keepalive)->pub, none, BURST);
	outcome = __atomic_load_n(&keepalive->outcome, __ATOMIC_RELAXED);
	if (outcome == PROBE_FAILED || outcome == PROBE_UNANSWERED) {
		__atomic_store_n(&keepalive->outcome, REPORTED, __ATOMIC_RELAXED);
		report(keepalive->qp, outcome);
	}
	return now + TICK_MS;
}

/* The rest of this file creates, starts and stops a QP's keepalive, under the device's lock. */

static int
get_internal_cq(struct rdmadev *dev, struct rdmadev_cq **out)
{
	struct rdmadev_cq_conf conf = RDMADEV_CQ_CONF_DEFAULT;
	struct rdev_cq *cq;
	int ret;

	LIST_FOREACH(cq, &dev->keepalive_cqs, keepalive_link) {
		if (cq->reserved < cq->conf.depth) {
			*out = &cq->pub;
			return 0;
		}
	}
	conf.depth = INTERNAL_CQ_DEPTH;
	rdev_unlock(dev);
	ret = rdev_cq_create(dev, &conf, out);
	rdev_lock(dev);
	if (ret < 0)
		return ret;
	LIST_INSERT_HEAD(&dev->keepalive_cqs, rdev_cq_of(*out), keepalive_link);
	return 0;
}

int
rdev_keepalive_create(struct rdev_qp *init)
{
	struct rdmadev_qp_conf *conf = &init->conf;
	struct rdmadev *dev = init->obj.dev;
	struct rdev_keepalive *keepalive;
	int ret;

	if (conf->keepalive_ms == 0 || dev->has_keepalive)
		return 0;
	keepalive = rdev_zalloc(sizeof(*keepalive));
	if (keepalive == NULL)
		return -ENOMEM;
	keepalive->has_internal_cq = conf->send_depth == 0;
	if (keepalive->has_internal_cq) {
		ret = get_internal_cq(dev, &conf->send_cq);
		if (ret < 0) {
			free(keepalive);
			return ret;
		}
	}
	conf->send_depth = RTE_MIN(conf->send_depth + 1, dev->info.max_send_depth);
	init->keepalive = keepalive;
	return 0;
}

struct rdev_cq *
rdev_keepalive_free(struct rdev_keepalive *keepalive, struct rdmadev_cq *send_cq)
{
	struct rdev_cq *cq = rdev_cq_of(send_cq);
	const bool is_unused = keepalive != NULL && keepalive->has_internal_cq &&
			       cq->obj.users == 0 && cq->obj.pins == 0;

	free(keepalive);
	if (!is_unused)
		return NULL;
	LIST_REMOVE(cq, keepalive_link);
	rdev_object_unlink(&cq->obj);
	return cq;
}

static int
refuse_requests(struct rdmadev_qp *qp __rte_unused,
		const struct rdmadev_request *requests __rte_unused, uint16_t count __rte_unused)
{
	return rdev_fail(EINVAL, "the QP has no send queue: give it a send_depth");
}

static void
submit_nothing(struct rdmadev_qp *qp __rte_unused)
{
}

/**
 * Choose whether the QP's keepalive probes are RDMA reads or RDMA writes.
 * @return false if the peer allows neither kind of probe.
 */
static bool
choose_probe(struct rdev_keepalive *keepalive)
{
	const struct rdev_qp *qp = keepalive->qp;
	uint32_t denied = qp->peer_params.denied;
	bool can_read = (denied & RDMADEV_ACCESS_REMOTE_READ) == 0 && qp->max_reads_out > 0;
	bool can_write = (denied & RDMADEV_ACCESS_REMOTE_WRITE) == 0;

	/*
	 * On iWARP, an RDMA write completes without any response, so only an RDMA read proves that
	 * the peer is alive. The read must fetch at least one byte, because Linux's siw driver
	 * corrupts its response to a zero-length read when it is busy (see siw_activate_tx()).
	 *
	 * Such a read needs a valid remote address. The library has one only if both QPs belong to
	 * packet queues (rdmadev_pkt.h): the address of the peer's flow control counter. All other
	 * QPs probe with RDMA writes, and rely on TCP's timeout to detect a dead peer.
	 */
	if ((qp->obj.dev->info.caps & RDMADEV_CAP_ACK) == 0) {
		keepalive->reads_credit_word =
			can_read && qp->params.max_length != 0 && qp->peer_params.max_length != 0;
		keepalive->probes_by_read = keepalive->reads_credit_word;
		return true;
	}
	/*
	 * Keepalive probes are normally RDMA writes. Use RDMA reads instead if reads are allowed
	 * and a write might be refused. A write might be refused in three cases:
	 * - The peer has said that it denies writes.
	 * - The peer could not send its access rights, because its private data was full.
	 * - This QP belongs to a packet queue (rdmadev_pkt.h). The peer may then be a packet queue
	 *   too, and packet queues deny writes.
	 */
	keepalive->probes_by_read = can_read && (!can_write || qp->peer_params.are_unknown ||
						 qp->params.max_length != 0);
	return can_read || can_write;
}

void
rdev_keepalive_start(struct rdev_qp *qp)
{
	struct rdev_keepalive *keepalive = qp->keepalive;
	struct rdev_cq *cq = rdev_cq_of(qp->conf.send_cq);

	if (keepalive == NULL)
		return;
	keepalive->qp = qp;
	if (!choose_probe(keepalive)) {
		RDEV_LOG(WARNING,
			 "%s: QP 0x%06x has no keepalive, since its peer allows neither writes nor "
			 "reads: give the peer's QP one of those rights",
			 qp->obj.dev->info.name, qp->qpn);
		return;
	}
	if (keepalive->has_internal_cq) {
		keepalive->calls = qp->pub;
		qp->pub = rdev_qp_by_bursts(refuse_requests, submit_nothing, qp->pub.recv_burst);
		qp->pub.recv = keepalive->calls.recv;
	}
	if (cq->keepalives++ == 0)
		__atomic_store_n(&cq->pub.poll, poll_with_keepalive, __ATOMIC_RELAXED);
	keepalive->is_started = true;
	keepalive->outcome = ALIVE;
	schedule(keepalive, rdev_now_ms());
	rdev_task_add(qp->obj.dev, &keepalive->task, run);
}

void
rdev_keepalive_stop(struct rdev_qp *qp)
{
	struct rdev_keepalive *keepalive = qp->keepalive, **link;
	struct rdev_cq *cq = rdev_cq_of(qp->conf.send_cq);

	if (keepalive == NULL || !keepalive->is_started)
		return;
	rdev_task_remove(&keepalive->task);
	if (keepalive->is_due) {
		for (link = &cq->due; *link != keepalive;)
			link = &(*link)->next_due;
		*link = keepalive->next_due;
	}
	if (keepalive->is_probing)
		set_probing(keepalive, false);
	if (keepalive->has_internal_cq)
		qp->pub = keepalive->calls;
	if (--cq->keepalives == 0)
		cq->pub.poll = cq->driver_poll;
	keepalive->is_started = keepalive->is_due = false;
}

void
rdev_keepalive_pause(struct rdev_qp *qp, bool is_paused)
{
	if (qp->keepalive != NULL)
		qp->keepalive->is_paused = is_paused;
}
