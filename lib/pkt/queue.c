/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Making, resetting and ending packet queues. */

#include <stdlib.h>

#include "private.h"
#include "queue.h"

#define DEFAULT_DEPTH 512
#define DEFAULT_SEGMENTS 3 /* as many as fit the shortest WQE */

static void
free_queue(struct rdev_layer *layer)
{
	struct rdmadev_pkt *pkt = (struct rdmadev_pkt *)layer;

	rdev_layer_remove(layer);
	rdmadev_qp_destroy(pkt->qp);
	rdmadev_cq_destroy(pkt->out.cq);
	rdmadev_cq_destroy(pkt->in.cq);
	pkt_credit_free(pkt->credit);
	pkt_tx_free(&pkt->out.tx);
	pkt_rx_free(&pkt->in.rx);
	pkt_keys_release(pkt->keys, pkt->pool);
	free(pkt);
}

static int
resolve_qp_conf(const struct rdmadev *dev, const struct rdmadev_pkt_conf *conf,
		struct rdmadev_qp_conf *qp)
{
	int ret;

	*qp = (struct rdmadev_qp_conf)RDMADEV_QP_CONF_DEFAULT;
	qp->send_depth = qp->recv_depth = DEFAULT_DEPTH;
	qp->max_send_sge = RTE_MIN(dev->info.max_send_sge, (uint32_t)DEFAULT_SEGMENTS);
	ret = rdev_conf_read("rdmadev_qp_conf", qp, conf->qp);
	if (ret < 0)
		return ret;
	qp->access = qp->max_reads_in = qp->max_reads_out = qp->max_inline = 0;
	if (qp->send_cq != NULL || qp->recv_cq != NULL || qp->srq != NULL)
		return rdev_fail(EINVAL,
				 "a packet queue makes its own CQs and receive queue: name none");
	if (conf->pool == NULL && (qp->recv_depth > 0 || conf->max_length == RDMADEV_AUTO))
		return rdev_fail(EINVAL, "give a pool, or else a max_length and a recv_depth of 0");
	return rdev_check_range("max_send_sge", qp->max_send_sge, 1, PKT_MAX_SEGMENTS)
		?: rdev_check_range("send_depth", qp->send_depth, 0, dev->info.max_send_depth)
		?: rdev_check_range("recv_depth", qp->recv_depth, 0, dev->info.max_recv_depth);
}

/* A datagram too long for its receive would fail the QP, so those have room for any. */
static int
plan(struct rdmadev_pkt *pkt, const struct rdmadev_qp_conf *qp, uint32_t max_length)
{
	const struct rdmadev_info *info = &pkt->layer.dev->info;
	uint32_t limit = pkt->datagrams ? (qp->mtu != RDMADEV_AUTO ? qp->mtu : info->mtu)
					: info->max_msg_size;
	uint32_t lead = pkt->datagrams ? RDMADEV_GRH_SIZE : 0;
	int ret;

	if (max_length == RDMADEV_AUTO)
		max_length = RTE_MIN((uint32_t)RTE_MAX(rte_pktmbuf_data_room_size(pkt->pool) -
							       RTE_PKTMBUF_HEADROOM,
						       1),
				     limit);
	pkt->max_length = pkt->out.max_length = max_length;
	ret = rdev_check_range("max_length", max_length, 1, limit);
	if (ret < 0 || qp->recv_depth == 0)
		return ret;
	return pkt_rx_plan(&pkt->in.rx, pkt->keys, pkt->pool, qp->recv_depth,
			   RTE_PKTMBUF_HEADROOM - lead, pkt->datagrams ? lead + limit : max_length)
		       ?: pkt_rx_start(&pkt->in.rx);
}

static int
make_cq(struct rdmadev *dev, uint32_t depth, struct rdmadev_cq **cq)
{
	struct rdmadev_cq_conf conf = RDMADEV_CQ_CONF_DEFAULT;

	conf.depth = depth ?: 1;
	return rdmadev_cq_create(dev, &conf, cq);
}

static void
fill(struct rdmadev_pkt *pkt)
{
	pkt->out.tx.head = pkt->out.tx.tail = pkt->in.rx.posted = 0;
	if (pkt->credit != NULL)
		pkt_credit_start(pkt->credit, pkt->qp, pkt->in.cq);
	pkt_rx_refill(&pkt->in.rx);
	if (pkt->credit != NULL)
		pkt_credit_grant(pkt->credit, pkt->in.rx.posted);
}

static int
start(struct rdmadev_pkt *pkt, struct rdmadev_qp_conf *qp, uint32_t max_length)
{
	struct rdmadev *dev = pkt->layer.dev;
	int ret = plan(pkt, qp, max_length) ?: pkt_tx_start(&pkt->out.tx, qp->send_depth);

	if (ret == 0 && !pkt->datagrams && (dev->info.caps & RDMADEV_CAP_RNR) == 0)
		ret = pkt_credit_create(dev, qp, &pkt->credit);
	ret = ret ?: make_cq(dev, qp->send_depth, &pkt->out.cq) ?: make_cq(dev, qp->recv_depth, &pkt->in.cq);
	qp->send_cq = pkt->out.cq;
	qp->recv_cq = pkt->in.cq;
	qp->max_recv_sge = pkt->in.rx.segments ?: 1;
	ret = ret ?: rdmadev_qp_create(dev, qp, &pkt->qp);
	if (ret < 0)
		return ret;
	pkt->out.key.keys = pkt->in.rx.key.keys = pkt->keys;
	pkt->out.max_segments = qp->max_send_sge;
	for (size_t i = 0; i < PKT_BURST; i++)
		pkt->out.requests[i] =
			(struct rdmadev_request){.sge = &pkt->out.sges[i], .nb_sge = 1};
	pkt->in.rx.qp = pkt->qp;
	fill(pkt);
	return 0;
}

int
rdmadev_pkt_create(struct rdmadev *dev, const struct rdmadev_pkt_conf *given,
		   struct rdmadev_pkt **out)
{
	struct rdmadev_pkt_conf conf = RDMADEV_PKT_CONF_DEFAULT;
	struct rdmadev_qp_conf qp;
	struct rdmadev_pkt *pkt;
	int ret;

	if (dev == NULL || given == NULL || out == NULL)
		return rdev_null_argument();
	ret = rdev_conf_read("rdmadev_pkt_conf", &conf, given);
	if (ret == 0)
		ret = resolve_qp_conf(dev, &conf, &qp);
	if (ret != 0)
		return ret;
	pkt = rdev_zalloc(sizeof(*pkt));
	if (pkt == NULL)
		return -ENOMEM;
	pkt->pool = conf.pool;
	pkt->datagrams = qp.type == RDMADEV_QP_UD;
	ret = pkt_keys_hold(dev, qp.pd, pkt->pool, &pkt->keys);
	rdev_layer_add(dev, &pkt->layer, free_queue);
	if (ret == 0)
		ret = start(pkt, &qp, conf.max_length);
	if (ret < 0)
		free_queue(&pkt->layer);
	else
		*out = pkt;
	return ret;
}

int
rdmadev_pkt_destroy(struct rdmadev_pkt *pkt)
{
	if (pkt != NULL && !rdev_is_stopped(pkt->layer.dev))
		free_queue(&pkt->layer);
	return 0;
}

struct rdmadev_qp *
rdmadev_pkt_qp(const struct rdmadev_pkt *pkt)
{
	return pkt->qp;
}

int
rdmadev_pkt_set_destination(struct rdmadev_pkt *pkt, const struct rdmadev_ah *ah)
{
	if (pkt == NULL || ah == NULL)
		return rdev_null_argument();
	if (!pkt->datagrams || ah->obj.pd != pkt->keys->pd)
		return rdev_fail(EINVAL,
				 "a destination is for a UD queue of the same protection domain");
	pkt->out.max_length = RTE_MIN(pkt->max_length, ah->mtu);
	for (size_t i = 0; i < PKT_BURST; i++)
		pkt->out.requests[i].ah = ah;
	return 0;
}

int
rdmadev_pkt_check(const struct rdmadev_pkt *pkt)
{
	if (!__atomic_load_n(&pkt->failed, __ATOMIC_ACQUIRE))
		return 0;
	return rdev_fail(
		EIO, "the packet queue has failed: %s",
		rdmadev_status_str(__atomic_load_n(&rdev_qp_of(pkt->qp)->cause, __ATOMIC_RELAXED)
					   ?: RDMADEV_STATUS_FLUSHED));
}

int
rdmadev_pkt_reset(struct rdmadev_pkt *pkt)
{
	int ret = pkt != NULL ? rdmadev_qp_reset(pkt->qp) : rdev_null_argument();

	if (ret < 0)
		return ret;
	pkt_tx_retire(&pkt->out.tx, pkt->out.tx.head);
	pkt_rx_discard_all(&pkt->in.rx);
	pkt->failed = false;
	fill(pkt);
	return 0;
}

int
rdmadev_pkt_counters(const struct rdmadev_pkt *pkt, struct rdmadev_counter *out, unsigned int max)
{
	static const char *const names[PKT_TX_COUNTERS + PKT_RX_COUNTERS] = {
		[PKT_TX_PACKETS] = "tx_packets",
		[PKT_TX_BYTES] = "tx_bytes",
		[PKT_TX_ERRORS] = "tx_errors",
		[PKT_TX_TOO_LONG] = "tx_drop_too_long",
		[PKT_TX_SEGMENTS] = "tx_drop_segments",
		[PKT_TX_UNREGISTERED] = "tx_drop_unregistered",
		[PKT_TX_COUNTERS + PKT_RX_PACKETS] = "rx_packets",
		[PKT_TX_COUNTERS + PKT_RX_BYTES] = "rx_bytes",
		[PKT_TX_COUNTERS + PKT_RX_ERRORS] = "rx_errors",
		[PKT_TX_COUNTERS + PKT_RX_NO_MBUF] = "rx_no_mbuf",
	};
	struct rdev_counters counters = {.out = out, .max = max};

	if (pkt == NULL || (out == NULL && max > 0))
		return rdev_null_argument();
	for (size_t i = 0; i < RTE_DIM(names); i++)
		rdev_counter_add(&counters, names[i],
				 __atomic_load_n(i < PKT_TX_COUNTERS
							 ? &pkt->out.counters[i]
							 : &pkt->in.counters[i - PKT_TX_COUNTERS],
						 __ATOMIC_RELAXED));
	return (int)counters.count;
}
