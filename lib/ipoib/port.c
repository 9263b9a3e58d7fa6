/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates and destroys IPoIB ports, runs their periodic work, and reports their counters.
 */

#include <stdlib.h>

#include "ipoib.h"

/*
 * Default multicast addresses for IPoIB broadcasts, on IPv6 and IPv4 devices. GROUP_V6 is the
 * broadcast GID of the default partition (RFC 4391, section 4). In GROUP_V4, the last two bytes
 * (64.27) are the IPoIB signature, 0x401b.
 */
#define GROUP_V6 "ff12:401b:ffff::ffff:ffff"
#define GROUP_V4 "239.255.64.27"
#define MAX_RINGS 4096
#define MAX_PEERS 16384
#define MAX_DEPTH 8192
#define MAX_IDLE_SECONDS 86400
#define EVENTS_PER_TICK 16
/* A longer gap between two bursts adds only this much to port->running_ms. */
#define MAX_STEP_MS 4u

int
ipoib_qp_create(const struct rdmadev_ipoib *port, struct rdmadev_qp_conf *conf,
		struct rdmadev_qp **qp)
{
	conf->send_cq = port->send_cq;
	conf->recv_cq = port->recv_cq;
	conf->max_send_sge = port->max_segments;
	conf->access = conf->max_reads_in = conf->max_reads_out = conf->max_inline = 0;
	return rdmadev_qp_create(port->layer.dev, conf, qp);
}

void
ipoib_qp_failed(struct rdmadev_ipoib *port, struct ipoib_context *context)
{
	if (context->role == IPOIB_INBOUND)
		ipoib_inbound_close(port, container_of(context, struct ipoib_inbound, context));
	else if (context->role == IPOIB_OUTBOUND)
		ipoib_outbound_close(port, container_of(context, struct ipoib_peer, context));
	else
		ipoib_datagrams_stop(port);
}

/* The receive CQ reports the events of all the port's QPs. */
static void
handle_events(struct rdmadev_ipoib *port)
{
	struct rdmadev_event event;

	for (int i = 0; i < EVENTS_PER_TICK && rdmadev_cq_event_poll(port->recv_cq, &event) == 1;
	     i++) {
		struct ipoib_context *context = event.qp != NULL ? rdev_qp_context(event.qp) : NULL;

		if (context == NULL)
			continue;
		if (context->role == IPOIB_INBOUND)
			ipoib_inbound_event(port,
					    container_of(context, struct ipoib_inbound, context),
					    event.type);
		else if (context->role == IPOIB_OUTBOUND)
			ipoib_outbound_event(port,
					     container_of(context, struct ipoib_peer, context),
					     event.type);
		else
			ipoib_datagrams_event(port, event.type);
	}
}

void
ipoib_tick(struct rdmadev_ipoib *port, uint64_t now)
{
	port->running_ms += RTE_MIN(now - port->now, MAX_STEP_MS);
	port->now = now;
	ipoib_datagrams_tick(port);
	if (port->hellos_sent < IPOIB_HELLOS && port->now >= port->next_hello_at) {
		port->hellos_sent++;
		port->next_hello_at = port->now + IPOIB_HELLO_INTERVAL_MS;
		ipoib_send_hello(port, NULL);
	}
	ipoib_inbound_tick(port);
	handle_events(port);
	ipoib_peers_tick(port);
}

static void
free_port(struct rdev_layer *layer)
{
	struct rdmadev_ipoib *port = (struct rdmadev_ipoib *)layer;

	rdev_layer_remove(layer);
	ipoib_ethdev_destroy(port);
	ipoib_jobs_cancel(port);
	rte_pktmbuf_free_bulk(port->held + port->held_from, port->held_to - port->held_from);
	ipoib_inbound_free(port);
	ipoib_peers_free(port);
	rdmadev_qp_destroy(port->datagram_sender.qp);
	rdmadev_srq_destroy(port->shared_ring.rx.srq);
	rdmadev_cq_destroy(port->send_cq);
	rdmadev_cq_destroy(port->recv_cq);
	rdmadev_mr_deregister(port->headers_mr);
	pkt_tx_free(&port->datagram_sender.tx);
	pkt_rx_free(&port->datagram_ring.rx);
	pkt_rx_free(&port->shared_ring.rx);
	pkt_keys_put(port->keys, port->conf.pool);
	free(port);
}

static int
check_device(const struct rdmadev *dev)
{
	const struct rdmadev_info *info = rdmadev_info_get(dev);

	if (rdev_is_infiniband(dev))
		return rdev_fail(ENOTSUP, "IPoIB on InfiniBand needs a client for the subnet "
					  "administrator, which rdmadev lacks: use a RoCE port");
	if ((info->caps & RDMADEV_CAP_SERVICE_ID) == 0)
		return rdev_fail(ENOTSUP,
				 "IPoIB needs a RoCE port whose QP1 rdmadev controls, and %s has "
				 "no such port: use soft, or a card under VFIO",
				 info->name);
	return 0;
}

static int
resolve_conf(struct rdmadev_ipoib *port)
{
	const struct rdmadev_info *info = rdmadev_info_get(port->layer.dev);
	struct rdmadev_ipoib_conf *conf = &port->conf;
	int mbuf_payload =
		rte_pktmbuf_data_room_size(conf->pool) - RTE_PKTMBUF_HEADROOM - RTE_ETHER_HDR_LEN;
	uint32_t max_mtu = conf->mode == RDMADEV_IPOIB_DATAGRAM ? info->mtu - IPOIB_HEADER_SIZE
								: RDMADEV_IPOIB_MAX_MTU;

	if (conf->mode == RDMADEV_IPOIB_AUTO)
		conf->mode = (info->caps & RDMADEV_CAP_SRQ) != 0 ? RDMADEV_IPOIB_SHARED_QUEUE
								 : RDMADEV_IPOIB_RINGS;
	if (mbuf_payload < RTE_ETHER_MTU / 2)
		return rdev_fail(EINVAL,
				 "the mbufs of pool '%s' are too small: give them 1 KiB of data",
				 conf->pool->name);
	if (memcmp(conf->reserved, &(struct rte_ether_addr){0}, sizeof(conf->reserved)) != 0)
		return rdev_fail(EINVAL, "the reserved bytes of rdmadev_ipoib_conf must be zero");
	if (conf->mtu == RDMADEV_AUTO)
		conf->mtu = RTE_MIN((uint32_t)mbuf_payload, max_mtu);
	port->datagram_mtu = RTE_MIN(conf->mtu, info->mtu - IPOIB_HEADER_SIZE);
	/*
	 * A send needs one gather entry for the IPoIB header, one for each mbuf of an MTU-sized
	 * chain, and one spare entry.
	 */
	port->max_segments = RTE_MIN(conf->mtu / mbuf_payload + 3,
				     RTE_MIN(info->max_send_sge, PKT_MAX_SEGMENTS));
	return rdev_check_range("mode", conf->mode, 0, RDMADEV_IPOIB_DATAGRAM)
		?: rdev_check_range("mtu", conf->mtu, RTE_ETHER_MIN_MTU, max_mtu)
		?: rdev_check_range("rx_depth", conf->rx_depth, 2, MAX_DEPTH)
		?: rdev_check_range("tx_depth", conf->tx_depth, 2, MAX_DEPTH)
		?: rdev_check_range("max_rings", conf->max_rings, 1, MAX_RINGS)
		?: rdev_check_range("max_peers", conf->max_peers, 1, MAX_PEERS)
		?: rdev_check_range("idle_seconds", conf->idle_seconds, 1, MAX_IDLE_SECONDS);
}

static bool
has_same_group(const struct rdev_layer *layer, const struct rdev_layer *other)
{
	return memcmp(((const struct rdmadev_ipoib *)layer)->group.gid,
		      ((const struct rdmadev_ipoib *)other)->group.gid, ROCE_GID_SIZE) == 0;
}

/*
 * Select the multicast group that this IPoIB port uses for broadcasts. Two IPoIB ports on one
 * device must use different groups. They have the same GID, so peers in one group could not tell
 * them apart.
 */
static int
choose_group(struct rdmadev_ipoib *port)
{
	struct rdmadev *dev = port->layer.dev;
	const char *default_group =
		roce_gid_is_ipv4(rdmadev_info_get(dev)->gid) ? GROUP_V4 : GROUP_V6;
	int ret = rdmadev_group_endpoint(dev, port->conf.group ?: default_group, port->conf.qkey,
					 &port->group);

	if (ret < 0)
		return ret;
	if (rdev_layer_has_conflict(&port->layer, has_same_group))
		return rdev_fail(EEXIST, "the device already has an IPoIB port in that group: give "
					 "a different group");
	return 0;
}

static int
create_cqs(struct rdmadev_ipoib *port)
{
	const struct rdmadev_ipoib_conf *conf = &port->conf;
	struct rdmadev_cq_conf send = RDMADEV_CQ_CONF_DEFAULT, recv = send;
	bool connects = conf->mode != RDMADEV_IPOIB_DATAGRAM;
	int ret;

	send.depth = conf->tx_depth * (1 + (connects ? conf->max_peers : 0));
	recv.depth = conf->rx_depth *
		     (1 + (conf->mode == RDMADEV_IPOIB_RINGS ? conf->max_rings : connects));
	recv.flags = RDMADEV_CQ_F_OWN_EVENTS;
	port->recv_cq_depth = recv.depth;
	ret = rdmadev_cq_create(port->layer.dev, &send, &port->send_cq);
	if (ret < 0)
		return ret;
	return rdmadev_cq_create(port->layer.dev, &recv, &port->recv_cq);
}

static int
fill(struct ipoib_ring *ring)
{
	if (pkt_rx_refill(&ring->rx))
		return 0;
	return rdev_fail(ENOMEM,
			 "pool '%s' lacks the %u mbufs for a receive ring: give a larger one, or a "
			 "lower rx_depth",
			 ring->rx.pool->name, ring->rx.depth * ring->rx.segments);
}

static int
start(struct rdmadev_ipoib *port)
{
	int ret;

	port->key.keys = port->keys;
	port->headers[IPOIB_IPV4] = RTE_BE32(RTE_ETHER_TYPE_IPV4 << 16);
	port->headers[IPOIB_IPV6] = RTE_BE32((uint32_t)RTE_ETHER_TYPE_IPV6 << 16);
	port->headers[IPOIB_ARP] = RTE_BE32(RTE_ETHER_TYPE_ARP << 16);
	ret = resolve_conf(port);
	if (ret < 0)
		return ret;
	ret = choose_group(port);
	if (ret < 0)
		return ret;
	ret = create_cqs(port);
	if (ret < 0)
		return ret;
	ret = rdmadev_mr_register(port->layer.dev, NULL, port->headers, sizeof(port->headers), 0,
				  &port->headers_mr);
	if (ret < 0)
		return ret;
	ret = ipoib_peers_init(port);
	if (ret < 0)
		return ret;
	ret = ipoib_datagrams_start(port);
	if (ret < 0)
		return ret;
	ret = ipoib_listen(port);
	if (ret < 0)
		return ret;
	ret = fill(&port->datagram_ring);
	if (ret < 0)
		return ret;
	if (port->conf.mode == RDMADEV_IPOIB_SHARED_QUEUE) {
		ret = fill(&port->shared_ring);
		if (ret < 0)
			return ret;
	}
	return ipoib_ethdev_create(port);
}

static int
read_counters(const struct rdev_layer *layer, struct rdmadev_counter *out, unsigned int max)
{
	return rdmadev_ipoib_counters((const struct rdmadev_ipoib *)layer, out, max);
}

int
rdmadev_ipoib_create(struct rdmadev *dev, const struct rdmadev_ipoib_conf *given,
		     struct rdmadev_ipoib **out)
{
	struct rdmadev_ipoib_conf conf = RDMADEV_IPOIB_CONF_DEFAULT;
	struct rdmadev_ipoib *port;
	int ret;

	if (dev == NULL || given == NULL || out == NULL)
		return rdev_null_argument();
	ret = rdev_check_running(dev);
	if (ret < 0)
		return ret;
	ret = rdev_conf_read("rdmadev_ipoib_conf", &conf, given);
	if (ret < 0)
		return ret;
	ret = check_device(dev);
	if (ret < 0)
		return ret;
	if (conf.pool == NULL)
		return rdev_fail(EINVAL, "an IPoIB port needs a pool of mbufs");
	port = rdev_zalloc(sizeof(*port));
	if (port == NULL)
		return -ENOMEM;
	port->conf = conf;
	TAILQ_INIT(&port->refill_list);
	TAILQ_INIT(&port->jobs);
	STAILQ_INIT(&port->done_jobs);
	ret = pkt_keys_get(dev, NULL, conf.pool, &port->keys);
	rdev_layer_add(dev, &port->layer, free_port);
	if (ret < 0)
		goto fail;
	ret = start(port);
	if (ret < 0)
		goto fail;
	rdev_layer_publish(&port->layer,
			   (struct rdev_layer_counters){"ipoib_", NULL, read_counters});
	*out = port;
	return 0;
fail:
	free_port(&port->layer);
	return ret;
}

uint16_t
rdmadev_ipoib_port_id(const struct rdmadev_ipoib *port)
{
	return port->port_id;
}

int
rdmadev_ipoib_destroy(struct rdmadev_ipoib *port)
{
	if (port != NULL && !rdev_is_stopped(port->layer.dev))
		free_port(&port->layer);
	return 0;
}

int
rdmadev_ipoib_counters(const struct rdmadev_ipoib *port, struct rdmadev_counter *out,
		       unsigned int max)
{
	static const char *const names[IPOIB_COUNTERS] = {
		[IPOIB_RX_PACKETS] = "rx_packets",
		[IPOIB_RX_BYTES] = "rx_bytes",
		[IPOIB_RX_DATAGRAMS] = "rx_datagrams",
		[IPOIB_RX_MALFORMED] = "rx_drop_malformed",
		[IPOIB_RX_PROTOCOL] = "rx_drop_protocol",
		[IPOIB_RX_TOO_LONG] = "rx_drop_too_long",
		[IPOIB_RX_ERRORS] = "rx_errors",
		[IPOIB_RX_NO_MBUF] = "rx_no_mbuf",
		[IPOIB_TX_PACKETS] = "tx_packets",
		[IPOIB_TX_BYTES] = "tx_bytes",
		[IPOIB_TX_DATAGRAMS] = "tx_datagrams",
		[IPOIB_TX_COPIED] = "tx_copied",
		[IPOIB_TX_MALFORMED] = "tx_drop_malformed",
		[IPOIB_TX_PROTOCOL] = "tx_drop_protocol",
		[IPOIB_TX_TOO_LONG] = "tx_drop_too_long",
		[IPOIB_TX_UNKNOWN] = "tx_drop_unknown_peer",
		[IPOIB_TX_UNREACHABLE] = "tx_drop_unreachable",
		[IPOIB_TX_STALLED] = "tx_drop_stalled",
		[IPOIB_TX_NO_MBUF] = "tx_drop_no_mbuf",
		[IPOIB_TX_ERRORS] = "tx_errors",
		[IPOIB_PEERS] = "peers",
		[IPOIB_PEERS_REFUSED] = "peers_refused",
		[IPOIB_CONNECTIONS_IN] = "connections_in",
		[IPOIB_CONNECTIONS_OUT] = "connections_out",
		[IPOIB_REJECTED] = "connections_rejected",
		[IPOIB_FALLBACKS] = "connections_failed",
		[IPOIB_REAPED] = "connections_reaped",
	};
	struct rdev_counters counters = {.out = out, .max = max};

	if (port == NULL || (out == NULL && max > 0))
		return rdev_null_argument();
	for (size_t i = 0; i < IPOIB_COUNTERS; i++)
		rdev_counter_add(&counters, names[i],
				 __atomic_load_n(&port->counters[i], __ATOMIC_RELAXED));
	return (int)counters.count;
}
