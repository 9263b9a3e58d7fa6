/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file opens and closes the outbound RC connections on which an IPoIB port sends. */

#include <stdlib.h>

#include "ipoib.h"

#define CONNECT_MS 4000u
/* After a connection attempt fails, the port sends datagrams for this long before it retries. */
#define FALLBACK_MS 5000u

/*
 * Build the CM service ID on which an IPoIB port listens, from the number of the port's UD QP.
 * Linux and the RFC use different prefixes. If service_index is 0, use Linux's (IPOIB_CM_IETF_ID in
 * ipoib_cm.c). If service_index is 1, use the prefix in RFC 4755, section 3.5.
 */
uint64_t
ipoib_service_id(uint32_t service_index, uint32_t qpn)
{
	return (service_index == 0 ? UINT64_C(0x1000000000000000) : UINT64_C(0x0100000000000000)) |
	       qpn;
}

struct ipoib_private_data
ipoib_private_data(const struct rdmadev_ipoib *port)
{
	return (struct ipoib_private_data){rte_cpu_to_be_32(ipoib_qpn(&port->address)),
					   rte_cpu_to_be_32(port->conf.mtu + IPOIB_HEADER_SIZE)};
}

static struct ipoib_peer *
peer_of(struct ipoib_job *job)
{
	return container_of(job, struct ipoib_peer, context.job);
}

static int
free_ring(struct ipoib_job *job)
{
	struct pkt_tx *tx = &peer_of(job)->sender.tx;

	free(tx->ring);
	*tx = (struct pkt_tx){0};
	return 0;
}

static void
finish_releasing(struct ipoib_job *job, int result __rte_unused)
{
	struct ipoib_peer *peer = peer_of(job);
	struct rdmadev_ipoib *port = job->port;

	peer->context.state = IPOIB_UNCONNECTED;
	TAILQ_REMOVE(&port->with_qp, peer, link);
	TAILQ_INSERT_TAIL(&port->unconnected, peer, link);
	ipoib_send_waiting(port, peer);
}

/* Destroy a peer's QP, which has stopped or was never created. */
static void
release(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	struct ipoib_sender *sender = &peer->sender;

	rdmadev_qp_destroy(sender->qp);
	sender->qp = NULL;
	ipoib_count(port, IPOIB_TX_ERRORS, sender->tx.head - sender->tx.tail);
	pkt_tx_retire(&sender->tx, sender->tx.head);
	peer->context.state = IPOIB_RELEASING;
	ipoib_job_start(port, &peer->context.job, free_ring, finish_releasing);
}

void
ipoib_outbound_close(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	const enum ipoib_state state = peer->context.state;

	if (state != IPOIB_CONNECTING && state != IPOIB_READY)
		return;
	ipoib_count(port, IPOIB_CONNECTIONS_OUT, -(state == IPOIB_READY));
	peer->context.state = IPOIB_STOPPING;
	peer->pace.full_since = 0;
	ipoib_submit(port);
	rdmadev_qp_stop(peer->sender.qp);
}

static void
fall_back(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	if (peer->sender.qp != NULL)
		ipoib_outbound_close(port, peer);
	else
		release(port, peer);
	peer->connect_at = port->now + FALLBACK_MS;
	ipoib_count(port, IPOIB_FALLBACKS, 1);
	ipoib_send_waiting(port, peer);
}

static int
send_request(struct rdmadev_ipoib *port, struct ipoib_peer *peer, uint32_t service_index)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;
	struct ipoib_private_data data = ipoib_private_data(port);
	char ip[RDMADEV_GID_STRLEN];

	peer->service_index = service_index;
	conf.timeout_ms = CONNECT_MS;
	conf.service_id = ipoib_service_id(service_index, ipoib_qpn(&peer->address));
	conf.data = &data;
	conf.length = sizeof(data);
	return rdmadev_connect(peer->sender.qp, rdmadev_gid_format(peer->address.gid, ip), 0,
			       &conf);
}

/*
 * Linux's ipoib_cm_send_req() sets the retry counts to 0, but this QP uses the default counts.
 * Ethernet drops packets, and without retries every lost packet would break the connection.
 */
static int
create_queues(struct ipoib_job *job)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;
	struct ipoib_peer *peer = peer_of(job);
	int ret;

	conf.context = &peer->context;
	conf.send_depth = job->port->conf.tx_depth;
	conf.recv_depth = 0;
	ret = pkt_tx_init(&peer->sender.tx, conf.send_depth);
	if (ret < 0)
		return ret;
	return ipoib_qp_create(job->port, &conf, &peer->sender.qp);
}

/* The request goes to the peer's present address, which may have changed during the job. */
static void
finish_creating(struct ipoib_job *job, int result)
{
	struct ipoib_peer *peer = peer_of(job);
	struct rdmadev_ipoib *port = job->port;

	peer->context.state = IPOIB_CONNECTING;
	peer->requested_at = port->now;
	if (result == 0 && !ipoib_uses_connection(port, peer))
		ipoib_outbound_close(port, peer);
	else if (result < 0 || send_request(port, peer, 0) < 0)
		fall_back(port, peer);
}

void
ipoib_connect(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	TAILQ_REMOVE(&port->unconnected, peer, link);
	TAILQ_INSERT_TAIL(&port->with_qp, peer, link);
	peer->context.state = IPOIB_CREATING;
	ipoib_job_start(port, &peer->context.job, create_queues, finish_creating);
}

static bool
handle_reply(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct ipoib_private_data data;

	rdmadev_conn_query(peer->sender.qp, &info);
	memcpy(&data, info.data, sizeof(data));
	if (rte_be_to_cpu_32(data.size) <= IPOIB_HEADER_SIZE)
		return false;
	peer->mtu = RTE_MIN(rte_be_to_cpu_32(data.size) - IPOIB_HEADER_SIZE, port->conf.mtu);
	/* The time for which frames have waited so far is not charged to the peer. */
	ipoib_pace_update(port, peer);
	peer->context.state = IPOIB_READY;
	peer->used_at = port->now;
	peer->pace.full_since = 0;
	ipoib_count(port, IPOIB_CONNECTIONS_OUT, 1);
	ipoib_send_waiting(port, peer);
	return true;
}

static void
advance_handshake(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	int result = rdmadev_conn_poll(peer->sender.qp);

	if (result == -ECONNREFUSED && peer->service_index + 1 < IPOIB_SERVICES)
		result = send_request(port, peer, peer->service_index + 1);
	if (result < 0 || (result > 0 && !handle_reply(port, peer)))
		fall_back(port, peer);
}

void
ipoib_outbound_event(struct rdmadev_ipoib *port, struct ipoib_peer *peer,
		     enum rdmadev_event_type type)
{
	if (type == RDMADEV_EVENT_QP_STOPPED)
		release(port, peer);
	else if (peer->context.state == IPOIB_CONNECTING)
		advance_handshake(port, peer);
	else if (peer->context.state == IPOIB_READY &&
		 (type != RDMADEV_EVENT_CONN || rdmadev_conn_poll(peer->sender.qp) < 0))
		ipoib_outbound_close(port, peer);
}
