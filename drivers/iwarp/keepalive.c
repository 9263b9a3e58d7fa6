/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Noticing that the peer's host has vanished. TCP sends the probes, and the QP's timer decides when
 * the silence has lasted too long. TCP_USER_TIMEOUT cannot decide that: it starts again when an
 * idle connection sends, and it also ends a connection whose live peer keeps its window closed.
 */

#include <linux/tcp.h>
#include <netinet/in.h>

#include <rte_cycles.h>

#include "iwarp.h"

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* Linux 6.15 added it, and older kernels refuse it. */
#endif
#define RTO_MAX_LOWEST_MS 1000u
#define RTO_MAX_HIGHEST_MS 120000u
#define STATE_ESTABLISHED 1 /* TCP_ESTABLISHED, whose header clashes with linux/tcp.h */

/* TCP probes after whole seconds, so a shorter silence proves nothing. */
#define MIN_SILENCE_MS 2000u
/* The QP fails this long before keepalive_ms is over, since the timer may run late. */
#define MARGIN_MS 250u
/* In this last part of the silence, every run of the timer sends another probe. */
#define LAST_PROBES_MS 500u

static uint32_t
silence_limit(const struct iw_qp *qp)
{
	uint32_t limit = RTE_MAX(iw_dev_of(&qp->base.obj)->timeout_ms, MIN_SILENCE_MS);
	uint32_t keepalive = qp->base.conf.keepalive_ms;

	return keepalive != 0 ? RTE_MIN(limit, keepalive - MARGIN_MS) : limit;
}

static int
idle_seconds(uint32_t limit)
{
	return (int)RTE_MAX(limit / MS_PER_S / 2, 1u);
}

/*
 * TCP must not give up before the QP's timer does, yet the socket of a killed process keeps this
 * option. So the value is finite, and the timer extends it while the peer's window stays closed.
 */
static void
set_user_timeout(struct iw_qp *qp, uint64_t stalled_ms)
{
	uint64_t timeout = RTE_MAX(iw_dev_of(&qp->base.obj)->timeout_ms, MIN_SILENCE_MS);
	int value = (int)RTE_MIN(IW_STALL_TIMEOUTS * timeout + stalled_ms, (uint64_t)INT32_MAX);

	if (value != qp->keepalive.user_timeout)
		iw_socket_set(qp->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, value);
	qp->keepalive.user_timeout = value;
}

static void
extend_user_timeout(struct iw_qp *qp, const struct tcp_info *info, uint64_t now)
{
	struct iw_keepalive *keepalive = &qp->keepalive;

	if (info->tcpi_bytes_acked != keepalive->bytes_acked ||
	    (info->tcpi_unacked == 0 && info->tcpi_notsent_bytes == 0))
		keepalive->acked_at = now;
	keepalive->bytes_acked = info->tcpi_bytes_acked;
	set_user_timeout(qp, now - RTE_MIN(keepalive->acked_at, now));
}

void
iw_keepalive_start(struct iw_qp *qp)
{
	uint32_t limit = silence_limit(qp);
	int idle = idle_seconds(limit);

	iw_socket_set(qp->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	iw_socket_set(qp->fd, IPPROTO_TCP, TCP_KEEPIDLE, idle);
	iw_socket_set(qp->fd, IPPROTO_TCP, TCP_KEEPINTVL, RTE_MAX(idle / 4, 1));
	/* While data waits, retransmissions or window probes replace the keepalive probes. */
	if (qp->base.conf.keepalive_ms != 0)
		iw_socket_set(
			qp->fd, IPPROTO_TCP, TCP_RTO_MAX_MS,
			(int)RTE_MIN(RTE_MAX(limit / 4, RTO_MAX_LOWEST_MS), RTO_MAX_HIGHEST_MS));
	qp->keepalive = (struct iw_keepalive){.acked_at = rdev_now_ms()};
	set_user_timeout(qp, 0);
}

/*
 * TCP probes a closed window at ever longer intervals (RFC 9293 section 3.8.6.1). A live peer that
 * has answered the last probe sends nothing until the next, so that silence does not count against
 * it.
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
	/* If the peer has closed or reset the connection, reading the socket reports that. */
	if (getsockopt(qp->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}) < 0 ||
	    info.tcpi_state != STATE_ESTABLISHED)
		return false;
	extend_user_timeout(qp, &info, now);
	silence = RTE_MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);
	if (silence < limit - answer_time) {
		keepalive->check_at = now + (limit - answer_time - silence);
		return false;
	}
	if (has_answered_window_probe(&info))
		keepalive->answered_at = now;
	if (silence >= limit)
		return now - keepalive->answered_at >= answer_time;
	/* Linux probes at once when this option is set to a time that has already passed. */
	if (limit - silence <= LAST_PROBES_MS)
		iw_socket_set(qp->fd, IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds(limit));
	return false;
}
