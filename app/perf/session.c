/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The device, memory and queues of one end. */

#include <inttypes.h>
#include <unistd.h>

#include "perf.h"

#define RX_DEPTH UINT64_C(512)

static int
check_limit(const char *option, uint64_t value, uint32_t limit, const struct rdmadev_info *info)
{
	if (value != PERF_UNSET && value > limit)
		return perf_usage("%s %" PRIu64 " is past the limit of device %s: give at most %u",
				  option, value, info->name, limit);
	return 0;
}

int
session_start(struct session *s)
{
	const struct perf_options *o = s->options;
	const struct rdmadev_info *info = rdmadev_info(s->dev);

	if (rdmadev_link_up(s->dev) == 0)
		return perf_fail("device %s has no link: check its cable and the switch",
				 info->name);
	if (check_limit("-s", o->max_size, info->max_msg_size, info) < 0 ||
	    check_limit("-m", o->mtu, info->mtu, info) < 0 ||
	    check_limit("-t", o->tx_depth, info->max_send_depth, info) < 0 ||
	    check_limit("-I", o->inline_size, info->max_inline, info) < 0)
		return -1;
	if (o->test->verb == PERF_ATOMIC && (info->caps & RDMADEV_CAP_ATOMIC) == 0)
		return perf_fail("device %s has no atomics", info->name);

	s->mtu = o->mtu != PERF_UNSET ? (uint32_t)o->mtu : info->mtu;
	s->cycle_buffer = (uint32_t)sysconf(_SC_PAGESIZE);
	s->cache_line = RTE_CACHE_LINE_SIZE;
	if (o->inline_size != PERF_UNSET)
		s->inline_size = (uint32_t)o->inline_size;
	else if (!o->test->bandwidth && !perf_fetches(o->test) && !o->dm)
		s->inline_size =
			RTE_MIN(o->test->verb == PERF_SEND ? 236u : 220u, info->max_inline);
	s->rx_depth = o->test->verb == PERF_SEND ? (uint32_t)RTE_MIN(RX_DEPTH, o->iterations) : 0;
	return 0;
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

	qp_conf.access = rights[s->options->test->verb];
	qp_conf.send_depth = (uint32_t)s->options->tx_depth;
	qp_conf.recv_depth = s->rx_depth;
	qp_conf.max_inline = s->inline_size;
	qp_conf.mtu = s->mtu;
	cq_conf.depth = qp_conf.send_depth + qp_conf.recv_depth;
	if (perf_library(rdmadev_cq_create(s->dev, &cq_conf, &s->cq)) < 0)
		return -1;
	qp_conf.send_cq = s->cq;
	if (perf_library(rdmadev_qp_create(s->dev, &qp_conf, &s->qp)) < 0 ||
	    buffer_create(s, RDMADEV_ACCESS_LOCAL_WRITE | qp_conf.access) < 0)
		return -1;
	return perf_library(rdmadev_qp_endpoint(s->qp, &s->local));
}

/* As in perftest, small messages of a bandwidth test walk through the cycle buffer. */
void
session_set_size(struct session *s, uint32_t size)
{
	const struct perf_options *o = s->options;

	s->size = size;
	s->stride = RTE_ALIGN_CEIL(size, s->cache_line);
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
	return perf_library(rdmadev_recv(
		s->qp, message,
		rdmadev_mr_sge(s->mr, s->area_size + slot_offset(s, message), s->size)));
}

int
session_start_receiving(struct session *s, bool receives)
{
	const struct perf_options *o = s->options;

	if (o->verify && o->test->bandwidth)
		s->rx_depth = RTE_MIN((uint32_t)RTE_MIN(RX_DEPTH, o->iterations), s->slots);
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

	if (news == CHANNEL_CLOSED)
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

void
session_close(struct session *s)
{
	channel_close(&s->channel);
	rdmadev_qp_destroy(s->qp);
	buffer_destroy(s);
}
