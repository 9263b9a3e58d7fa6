/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The device, memory and queues of one end. */

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "perf.h"

#define US_PER_MS 1000
#define NS_PER_US 1000
#define RX_DEPTH UINT64_C(512)
#define DATAGRAM_RX_DEPTH 16000u /* nothing makes their sender wait */
#define LINGER_SECONDS 1.0

static int
check_limit(const char *option, uint64_t value, uint32_t limit, const struct rdmadev_info *info)
{
	if (value != PERF_UNSET && value > limit)
		return perf_usage("%s %" PRIu64 " is past the limit of device %s: give at most %u",
				  option, value, info->name, limit);
	return 0;
}

static uint32_t
default_inline_size(const struct perf_options *o)
{
	if (o->test->bandwidth || perf_fetches(o->test) || o->dm)
		return 0;
	if (o->datagrams)
		return 188;
	return o->test->verb == PERF_SEND ? 236 : 220;
}

int
session_start(struct session *s)
{
	const struct perf_options *o = s->options;
	const struct rdmadev_info *info = rdmadev_info(s->dev);

	uint64_t rx_depth =
		o->datagrams ? RTE_MIN(DATAGRAM_RX_DEPTH, info->max_recv_depth) : RX_DEPTH;

	s->by_address = o->by_address || (info->caps & RDMADEV_CAP_ENDPOINT) == 0;
	if (check_limit("-s", o->max_size, info->max_msg_size, info) < 0 ||
	    check_limit("-m", o->mtu, info->mtu, info) < 0 ||
	    check_limit("-t", o->tx_depth, info->max_send_depth, info) < 0 ||
	    check_limit("-I", o->inline_size, info->max_inline, info) < 0)
		return -1;
	if (o->test->verb == PERF_ATOMIC && (info->caps & RDMADEV_CAP_ATOMIC) == 0)
		return perf_fail("device %s has no atomics", info->name);

	if (o->datagrams && (info->caps & RDMADEV_CAP_UD) == 0)
		return perf_fail("device %s has no datagram QPs", info->name);
	s->mtu = o->mtu != PERF_UNSET ? (uint32_t)o->mtu : info->mtu;
	s->cycle_buffer = (uint32_t)sysconf(_SC_PAGESIZE);
	s->cache_line = RTE_CACHE_LINE_SIZE;
	s->inline_size = o->inline_size != PERF_UNSET
				 ? (uint32_t)o->inline_size
				 : RTE_MIN(default_inline_size(o), info->max_inline);
	s->rx_depth = o->test->verb == PERF_SEND ? (uint32_t)RTE_MIN(rx_depth, o->iterations) : 0;
	return 0;
}

int
session_wait_for_link(struct session *s)
{
	double deadline = perf_now() + s->options->timeout;

	while (rdmadev_link_up(s->dev) == 0) {
		if (perf_check_signals() < 0 || perf_now() > deadline)
			return perf_fail("device %s has no link: check its cable and the switch",
					 rdmadev_info(s->dev)->name);
		usleep(US_PER_MS);
	}
	return 0;
}

uint32_t
session_ack_timeout_us(const struct session *s)
{
	return (uint32_t)((UINT64_C(4096) << s->options->qp_timeout) / NS_PER_US);
}

static int
fit_sizes(struct session *s)
{
	const struct perf_options *o = s->options;

	if (o->datagrams && o->size_given && o->max_size > s->mtu)
		return perf_usage("a datagram is limited to the MTU: give -s at most %u", s->mtu);
	s->max_size = (uint32_t)(o->datagrams ? RTE_MIN(o->max_size, s->mtu) : o->max_size);
	s->min_size = RTE_MIN((uint32_t)o->min_size, s->max_size);
	s->headroom = o->datagrams ? RTE_ALIGN_CEIL(RDMADEV_GRH_SIZE, s->cache_line) : 0;
	return 0;
}

/* A connection by address chooses its own PSNs, and not every device has endpoints. */
static int
describe_qp(struct session *s)
{
	struct rdmadev_qp_info info = RDMADEV_QP_INFO_DEFAULT;

	if (!s->by_address)
		return perf_library(rdmadev_qp_endpoint(s->qp, &s->local));
	if (perf_library(rdmadev_qp_query(s->qp, &info)) < 0)
		return -1;
	s->local.qpn = info.qpn;
	s->local.max_reads_in = rdmadev_info(s->dev)->max_reads;
	memcpy(s->local.gid, rdmadev_info(s->dev)->gid, sizeof(s->local.gid));
	return 0;
}

static bool
checks_writes_by_reading(const struct session *s)
{
	return s->options->verify && s->options->test->verb == PERF_WRITE &&
	       (rdmadev_info(s->dev)->caps & RDMADEV_CAP_ACK) == 0;
}

int
session_create_queues(struct session *s)
{
	static const uint32_t rights[] = {
		[PERF_SEND] = 0,
		[PERF_WRITE] = RDMADEV_ACCESS_REMOTE_WRITE,
		[PERF_READ] = RDMADEV_ACCESS_REMOTE_READ,
		[PERF_ATOMIC] = RDMADEV_ACCESS_REMOTE_ATOMIC,
	};
	struct rdmadev_cq_conf cq_conf = RDMADEV_CQ_CONF_DEFAULT;
	struct rdmadev_qp_conf qp_conf = RDMADEV_QP_CONF_DEFAULT;

	qp_conf.access =
		credit_is_needed(s) ? RDMADEV_ACCESS_REMOTE_WRITE : rights[s->options->test->verb];
	if (checks_writes_by_reading(s))
		qp_conf.access |= RDMADEV_ACCESS_REMOTE_READ;
	qp_conf.send_depth = (uint32_t)s->options->tx_depth;
	qp_conf.recv_depth = s->rx_depth;
	qp_conf.max_inline =
		RTE_MAX(s->inline_size, credit_is_needed(s) ? (uint32_t)sizeof(uint32_t) : 0);
	qp_conf.mtu = s->mtu;
	qp_conf.type = s->options->datagrams ? RDMADEV_QP_UD : RDMADEV_QP_RC;
	qp_conf.ack_timeout_us = session_ack_timeout_us(s);
	cq_conf.depth = qp_conf.send_depth + qp_conf.recv_depth;
	if (fit_sizes(s) < 0 || perf_library(rdmadev_cq_create(s->dev, &cq_conf, &s->cq)) < 0)
		return -1;
	qp_conf.send_cq = s->cq;
	if (perf_library(rdmadev_qp_create(s->dev, &qp_conf, &s->qp)) < 0 ||
	    buffer_create(s, RDMADEV_ACCESS_LOCAL_WRITE | qp_conf.access) < 0 ||
	    credit_create(s) < 0)
		return -1;
	return describe_qp(s);
}

/* As in perftest, small messages of a bandwidth test walk through the cycle buffer. */
void
session_set_size(struct session *s, uint32_t size)
{
	const struct perf_options *o = s->options;

	s->size = size;
	s->stride = RTE_ALIGN_CEIL(size, s->cache_line) + s->headroom;
	if (!o->test->bandwidth)
		s->slots = 1;
	else if (o->verify)
		s->slots = (uint32_t)RTE_MIN(s->area_size / s->stride, o->tx_depth);
	else
		s->slots = RTE_MAX(s->cycle_buffer / s->stride, 1u);
}

int
session_post_recv(struct session *s, uint64_t message)
{
	uint32_t lead = s->headroom > 0 ? RDMADEV_GRH_SIZE : 0;

	return perf_library(
		rdmadev_recv(s->qp, message,
			     rdmadev_mr_sge(s->mr, exposed_slot(s, message) - lead - s->buffer,
					    lead + s->size)));
}

int
session_start_receiving(struct session *s, bool receives)
{
	const struct perf_options *o = s->options;

	if (o->verify && o->test->bandwidth)
		s->rx_depth = RTE_MIN((uint32_t)RTE_MIN(RX_DEPTH, o->iterations), s->slots);
	s->credit.told = s->credit.granted = 0;
	for (uint32_t i = 0; receives && i < s->rx_depth; i++)
		if (session_post_recv(s, i) < 0)
			return -1;
	return handshake_barrier(s);
}

static int
explain_completion(struct session *s, const struct rdmadev_completion *completion)
{
	struct rdmadev_qp_info info = RDMADEV_QP_INFO_DEFAULT;
	uint32_t status = completion->status;
	int news = channel_peek(&s->channel);

	if (news == CHANNEL_CLOSED || (s->by_address && rdmadev_conn_poll(s->qp) == -ECONNRESET))
		return channel_lost(&s->channel);
	if (status == RDMADEV_FLUSHED && rdmadev_qp_query(s->qp, &info) == 0)
		status = info.cause;
	return perf_fail("a %s failed: %s",
			 completion->op >= RDMADEV_OP_RECV ? "receive" : "request",
			 rdmadev_status_str(status));
}

int
session_poll(struct session *s, struct rdmadev_completion completions[PERF_POLL_BURST])
{
	int count = rdmadev_poll(s->cq, completions, PERF_POLL_BURST);

	for (int i = 0; i < count; i++)
		if (unlikely(completions[i].status != RDMADEV_OK))
			return explain_completion(s, &completions[i]);
	s->watch.heard |= count > 0;
	return watch_turn(s) < 0 ? -1 : count;
}

/* A read is answered only once the writes before it are in place. */
int
session_drain_writes(struct session *s)
{
	struct rdmadev_completion completions[PERF_POLL_BURST];
	int count = 0;

	if (!checks_writes_by_reading(s))
		return 0;
	if (perf_library(rdmadev_read(s->qp, 0, rdmadev_mr_sge(s->mr, s->area_size, 1), s->remote,
				      RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT)) < 0)
		return -1;
	while (count == 0)
		count = session_poll(s, completions);
	return RTE_MIN(count, 0);
}

/*
 * As in perftest, the server disconnects: it may still need our acknowledgement of its last word.
 * But siw fails a stock client's last write if the connection ends as that goes out.
 */
static bool
leaves_last(const struct session *s)
{
	return s->channel.is_client ||
	       (!s->channel.peer_is_ours && (rdmadev_info(s->dev)->caps & RDMADEV_CAP_ACK) == 0);
}

static void
outlast_peer(struct session *s)
{
	double deadline = perf_now() + LINGER_SECONDS;

	while (rdmadev_conn_poll(s->qp) > 0 && perf_now() < deadline && perf_nap() == 0)
		continue;
}

void
session_close(struct session *s)
{
	if (s->channel.queues != NULL && perf_failure() == NULL && leaves_last(s))
		outlast_peer(s);
	channel_close(&s->channel);
	rdmadev_listener_destroy(s->meeting.listener);
	rdmadev_qp_destroy(s->qp);
	rdmadev_ah_destroy(s->ah);
	rdmadev_mr_deregister(s->credit.mr);
	buffer_destroy(s);
}
