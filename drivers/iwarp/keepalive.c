/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file detects that the peer's host has died. TCP sends the keepalive probes, and the QP's
 * timer decides when the peer has been silent for too long. TCP_USER_TIMEOUT is unsuitable for that
 * decision: it restarts when an idle connection sends data, and it also closes a connection whose
 * peer is alive but has a zero window.
 *
 * Neither problem affects an idle QP. So if the timeout is long enough for several probes, an idle
 * QP has no timer and relies on TCP_USER_TIMEOUT.
 */

#include <linux/tcp.h>
#include <netinet/in.h>

#include <rte_cycles.h>

#include "iwarp.h"

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* Linux 6.15 added this socket option. Older kernels reject it. */
#endif
#define RTO_MAX_LOWEST_MS 1000u
#define RTO_MAX_HIGHEST_MS 120000u
/*
 * The value of TCP_ESTABLISHED. Its header, netinet/tcp.h, cannot be included together with
 * linux/tcp.h.
 */
#define STATE_ESTABLISHED 1

/*
 * TCP times its keepalive probes in whole seconds, so a silence shorter than this does not show
 * that the peer is dead.
 */
#define MIN_SILENCE_MS 2000u
/*
 * A silent peer is declared dead at keepalive_ms minus this margin. The margin lets the QP fail
 * within keepalive_ms even if the driver's timer runs late.
 */
#define MARGIN_MS 250u
/*
 * The driver makes TCP send extra keepalive probes during this final period before a silent peer is
 * declared dead.
 */
#define LAST_PROBES_MS 500u
/* A check of an idle QP comes at least this long before the peer would be declared dead. */
#define MIN_LAST_PROBES_MS 125u
/*
 * Idle QPs are checked only at multiples of one of these periods, so that they all share one
 * wake-up of the control thread. A QP with a short timeout uses the short period.
 */
#define SHORT_PERIOD_MS 512u
#define LONG_PERIOD_MS (2 * SHORT_PERIOD_MS)
/* With a limit of at least this length, TCP sends four probes before it gives up by itself. */
#define MIN_TCP_LIMIT_MS 8000u

static uint32_t
silence_limit(const struct iw_qp *qp)
{
	uint32_t limit = RTE_MAX(iw_dev_of(&qp->base.obj)->timeout_ms, MIN_SILENCE_MS);
	uint32_t keepalive = qp->base.conf.keepalive_ms;

	return keepalive != 0 ? RTE_MIN(limit, keepalive - MARGIN_MS) : limit;
}

/* TCP gives up only when a probe is due, which is too coarse for the promise of keepalive_ms. */
static bool
tcp_decides_when_idle(const struct iw_qp *qp)
{
	return qp->base.conf.keepalive_ms == 0 && silence_limit(qp) >= MIN_TCP_LIMIT_MS;
}

static void
set_user_timeout(struct iw_qp *qp, int value)
{
	if (value != qp->keepalive.user_timeout)
		iw_socket_set(qp->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, value);
	qp->keepalive.user_timeout = value;
}

static int
idle_seconds(uint32_t limit)
{
	return (int)RTE_MAX(limit / MS_PER_S / 2, 1u);
}

/*
 * Set the socket's TCP_USER_TIMEOUT to a long but finite value. It is long so that the driver's own
 * timer detects a dead peer before TCP does. It is finite so that the kernel eventually drops the
 * socket if this process is killed.
 * @param stalled_ms The time since the peer last acknowledged data, which is added to the timeout.
 */
static void
set_long_timeout(struct iw_qp *qp, uint64_t stalled_ms)
{
	uint64_t timeout = RTE_MAX(iw_dev_of(&qp->base.obj)->timeout_ms, MIN_SILENCE_MS);

	set_user_timeout(
		qp, (int)RTE_MIN(IW_STALL_TIMEOUTS * timeout + stalled_ms, (uint64_t)INT32_MAX));
}

void
iw_keepalive_set_idle(struct iw_qp *qp, bool is_idle)
{
	if (qp->fd < 0 || !tcp_decides_when_idle(qp))
		return;
	/* TCP checks this timeout once a second, so it is half a second late on average. */
	if (is_idle)
		set_user_timeout(qp, (int)(silence_limit(qp) - MS_PER_S / 2));
	else
		set_long_timeout(qp, 0);
	qp->keepalive.acked_at = qp->progressed_at;
}

static void
extend_user_timeout(struct iw_qp *qp, const struct tcp_info *info, uint64_t now)
{
	struct iw_keepalive *keepalive = &qp->keepalive;

	if (info->tcpi_bytes_acked != keepalive->last_tcpi_bytes_acked ||
	    (info->tcpi_unacked == 0 && info->tcpi_notsent_bytes == 0))
		keepalive->acked_at = now;
	keepalive->last_tcpi_bytes_acked = info->tcpi_bytes_acked;
	set_long_timeout(qp, now - RTE_MIN(keepalive->acked_at, now));
}

/*
 * Return when to check a peer that has been silent for @p silence ms. Return @p now if the silence
 * is suspicious, so that the QP must be checked as often as an active QP.
 */
static uint64_t
next_check(uint32_t limit, uint32_t silence, uint64_t now)
{
	const uint32_t period = limit >= 4 * LONG_PERIOD_MS ? LONG_PERIOD_MS : SHORT_PERIOD_MS;
	const uint32_t suspicious = limit - limit / 4;

	if (silence >= suspicious || silence + period + MIN_LAST_PROBES_MS > limit)
		return now;
	return RTE_MAX((now + suspicious - silence) / period * period,
		       iw_next_multiple(now, period));
}

/* Check an idle QP, and hand it to the checks of active QPs if its peer is suspiciously silent. */
static void
check_idle(struct rdev_timer *timer, uint64_t now)
{
	struct iw_qp *qp = container_of(timer, struct iw_qp, keepalive_timer);
	uint64_t due = RDEV_NEVER;

	yield_lock(&qp->lock);
	if (qp->fd >= 0) {
		if (iw_keepalive_has_expired(qp, now) || qp->keepalive.check_at <= now)
			iw_qp_activate(qp);
		due = RTE_MAX(qp->keepalive.check_at, iw_next_multiple(now, SHORT_PERIOD_MS));
	}
	yield_unlock(&qp->lock);
	rdev_timer_start(qp->base.obj.dev, timer, due, check_idle);
}

void
iw_keepalive_start(struct iw_qp *qp)
{
	const uint64_t now = rdev_now_ms();
	uint32_t limit = silence_limit(qp);
	int idle = idle_seconds(limit);

	iw_socket_set(qp->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	iw_socket_set(qp->fd, IPPROTO_TCP, TCP_KEEPIDLE, idle);
	iw_socket_set(qp->fd, IPPROTO_TCP, TCP_KEEPINTVL,
		      tcp_decides_when_idle(qp) ? 1 : RTE_MAX(idle / 4, 1));
	/*
	 * While the socket has unacknowledged or unsent data, TCP sends retransmissions or window
	 * probes instead of keepalive probes. Cap the retransmission timeout, so that those packets
	 * also test the peer often enough.
	 */
	if (qp->base.conf.keepalive_ms != 0)
		iw_socket_set(
			qp->fd, IPPROTO_TCP, TCP_RTO_MAX_MS,
			(int)RTE_MIN(RTE_MAX(limit / 4, RTO_MAX_LOWEST_MS), RTO_MAX_HIGHEST_MS));
	qp->keepalive =
		(struct iw_keepalive){.acked_at = now, .check_at = next_check(limit, 0, now)};
	set_long_timeout(qp, 0);
	if (!tcp_decides_when_idle(qp))
		rdev_timer_start(qp->base.obj.dev, &qp->keepalive_timer, qp->keepalive.check_at,
				 check_idle);
}

/*
 * Return whether the peer has a closed receive window and has answered TCP's latest window probe.
 * TCP sends window probes at growing intervals (RFC 9293 section 3.8.6.1), so silence between two
 * probes does not mean that the peer is dead.
 */
static bool
has_answered_window_probe(const struct tcp_info *info)
{
	if (info->tcpi_snd_wnd >= info->tcpi_snd_mss || info->tcpi_probes > 0)
		return false;
	if (info->tcpi_unacked > 0)
		return info->tcpi_last_ack_recv <= info->tcpi_last_data_sent;
	return info->tcpi_notsent_bytes > 0;
}

bool
iw_keepalive_has_expired(struct iw_qp *qp, uint64_t now)
{
	struct iw_keepalive *keepalive = &qp->keepalive;
	uint32_t limit = silence_limit(qp), answer_time = limit / 4, silence;
	struct tcp_info info = {0};

	if (now < keepalive->check_at)
		return false;
	/*
	 * If the peer has closed or reset the connection, the next read of the socket reports the
	 * failure.
	 */
	if (getsockopt(qp->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}) < 0 ||
	    info.tcpi_state != STATE_ESTABLISHED)
		return false;
	extend_user_timeout(qp, &info, now);
	silence = RTE_MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);
	keepalive->check_at = next_check(limit, silence, now);
	if (silence < limit - answer_time)
		return false;
	if (has_answered_window_probe(&info))
		keepalive->answered_at = now;
	if (silence >= limit)
		return now - keepalive->answered_at >= answer_time;
	/*
	 * Setting TCP_KEEPIDLE to a time that has already elapsed makes Linux send a probe
	 * immediately.
	 */
	if (limit - silence <= LAST_PROBES_MS)
		iw_socket_set(qp->fd, IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds(limit));
	return false;
}
