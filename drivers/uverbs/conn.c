/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file sets up connections through librdmacm. The driver creates each QP itself, and gives
 * librdmacm only the QP's number.
 */

#include <stdlib.h>

#include "roce.h"
#include "uverbs.h"

#define RESOLVE_MS 3000
/*
 * The InfiniBand CM's reject reason for an invalid service ID. It means that the peer has no
 * listener on the requested RDMA CM port number.
 */
#define REJECTED_FOR_SERVICE 8

struct uverbs_listener {
	struct rdmadev_listener base;
	struct rdma_cm_id *id;
};

struct uverbs_conn {
	struct rdev_conn base;
	struct uverbs_port *port;
	/* The librdmacm identifier, or NULL once the connection is closed. */
	struct rdma_cm_id *id;
	bool has_route;
	/* The connection request has been accepted, either by our side or by the peer. */
	bool accepted;
	uint8_t peer_reads_in;
	uint8_t peer_reads_out;
	uint8_t length;
	uint8_t data[RDEV_CONNECT_DATA_MAX];
	/* The time in ms at which the attempt to connect times out, or 0 for no timeout. */
	uint64_t deadline;
	LIST_ENTRY(uverbs_conn) link;
};

/**
 * Return whether the port's GID is an IP address. If so, listeners and connections must bind to
 * that address.
 */
static bool
has_address(const struct uverbs_port *port)
{
	return port->roce || (port->iwarp && !roce_gid_is_unset(port->dev->info.gid));
}

static int
create_id(struct uverbs_port *port, void *context, struct rdma_cm_id **id)
{

	if (port->channel == NULL) {
		port->channel = rdma_create_event_channel();
		if (port->channel == NULL)
			return rdev_fail(
				ENOTSUP,
				"the kernel offers no connections by address: modprobe rdma_ucm");
		uverbs_watch(port, port->channel->fd);
	}
	if (rdma_create_id(port->channel, id, context, RDMA_PS_TCP) != 0)
		return uverbs_fail(errno, "start a connection");
	return 0;
}

static bool
is_on_our_device(const struct uverbs_port *port, const struct rdma_cm_id *id)
{
	return id->verbs != NULL && id->port_num == port->number &&
	       strcmp(ibv_get_device_name(id->verbs->device), port->dev->info.name) == 0;
}

static void
unlisten(struct rdmadev_listener *base)
{
	struct uverbs_listener *listener = (struct uverbs_listener *)base;

	if (listener->id != NULL)
		rdma_destroy_id(listener->id);
	free(listener);
}

static int
fail_wrong_address(const struct uverbs_port *port)
{
	return rdev_fail(EADDRNOTAVAIL, "device %s can listen only on its own address",
			 port->dev->info.name);
}

static int
fail_listen(int error)
{
	if (error == EADDRINUSE)
		return rdev_fail(EADDRINUSE, "another listener has that port");
	return uverbs_fail(error, "listen");
}

static int
bind_and_listen(const struct uverbs_port *port, struct rdma_cm_id *id, struct rdev_target *at,
		uint32_t backlog)
{
	bool named = !roce_gid_is_unset(at->gid);
	union ip_address address = ip_address_of(
		named || !has_address(port) ? at->gid : port->dev->info.gid, at->port);

	if (rdma_bind_addr(id, &address.any) != 0) {
		if (errno == EADDRNOTAVAIL || errno == ENODEV)
			return fail_wrong_address(port);
		return fail_listen(errno);
	}
	if (named && !is_on_our_device(port, id))
		return fail_wrong_address(port);
	if (rdma_listen(id, (int)backlog) < 0)
		return fail_listen(errno);
	at->port = be16toh(rdma_get_src_port(id));
	return 0;
}

static int
start_listening(struct rdmadev *base, struct rdev_target *at, uint32_t backlog,
		struct rdmadev_listener **out)
{
	struct uverbs_listener *listener = rdev_zalloc(sizeof(*listener));
	struct uverbs_port *port = base->conn_state;
	int ret;

	if (listener == NULL)
		return -ENOMEM;
	ret = create_id(port, listener, &listener->id);
	if (ret < 0)
		goto free_listener;
	ret = bind_and_listen(port, listener->id, at, backlog);
	if (ret < 0)
		goto free_listener;
	*out = &listener->base;
	return 0;
free_listener:
	unlisten(&listener->base);
	return ret;
}

static void
stop_timer(struct uverbs_conn *conn)
{
	if (conn->deadline != 0)
		LIST_REMOVE(conn, link);
	conn->deadline = 0;
}

/*
 * Close a connection at any stage. The kernel sends the peer the necessary reject or disconnect
 * message, and finishes that exchange without us.
 */
static void
close_conn(struct rdev_conn *base)
{
	struct uverbs_conn *conn = (struct uverbs_conn *)base;

	stop_timer(conn);
	if (conn->id == NULL)
		return;
	if (conn->accepted)
		rdma_disconnect(conn->id);
	rdma_destroy_id(conn->id);
	conn->id = NULL;
}

static void
release(struct rdev_conn *conn)
{
	close_conn(conn);
	free(conn);
}

static void
fail(struct uverbs_conn *conn, int error, const char *why)
{
	close_conn(&conn->base);
	rdev_conn_report(&conn->base, -error, why);
}

static int
start_connecting(struct rdev_qp *qp, const struct rdev_target *to,
		 const struct rdmadev_connect_conf *conf, struct rdev_conn **out)
{
	struct uverbs_port *port = qp->obj.dev->conn_state;
	union ip_address source = ip_address_of(port->dev->info.gid, 0),
			 peer = ip_address_of(to->gid, to->port);
	struct uverbs_conn *conn;
	int ret;

	if (has_address(port)) {
		ret = rdev_check_family(port->dev, to->gid);
		if (ret < 0)
			return ret;
	}
	conn = rdev_zalloc(sizeof(*conn));
	if (conn == NULL)
		return -ENOMEM;
	ret = create_id(port, conn, &conn->id);
	if (ret < 0)
		goto free_conn;
	if (rdma_resolve_addr(conn->id, has_address(port) ? &source.any : NULL, &peer.any,
			      RESOLVE_MS) < 0) {
		ret = uverbs_fail(errno, "find a route to the peer");
		goto free_conn;
	}
	conn->base.qp = qp;
	conn->port = port;
	conn->length = conf->length;
	if (conf->length > 0)
		memcpy(conn->data, conf->data, conf->length);
	conn->deadline = rdev_now_ms() + conf->timeout_ms;
	LIST_INSERT_HEAD(&port->connecting, conn, link);
	*out = &conn->base;
	return 0;
free_conn:
	release(&conn->base);
	return ret;
}

static struct rdma_conn_param
conn_params_of(const struct rdev_qp *qp, const void *data, size_t length)
{
	return (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = length,
		.responder_resources = qp->conf.max_reads_in,
		.initiator_depth = qp->max_reads_out,
		.retry_count = uverbs_retries(qp->obj.dev->conn_state, qp),
		.rnr_retry_count = qp->conf.rnr_retries,
		.srq = qp->conf.srq != NULL,
		.qp_num = qp->qpn,
	};
}

/*
 * Make a connection's QP ready, with the path and PSNs that the kernel has negotiated. On iWARP the
 * kernel changes the QP's state itself.
 */
static int
make_ready(struct rdev_conn *base, struct rdev_qp *qp)
{
	struct uverbs_conn *conn = (struct uverbs_conn *)base;
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR}, sending = {.qp_state = IBV_QPS_RTS};
	struct ibv_qp_attr initial = {.qp_state = IBV_QPS_INIT};
	int mask;

	qp->max_reads_out = RTE_MIN(qp->conf.max_reads_out, (uint32_t)conn->peer_reads_in);
	if (conn->port->iwarp) {
		qp->mtu = conn->port->dev->info.mtu;
		return conn->port->qp_ops->make_ready(qp, NULL);
	}
	if (rdma_init_qp_attr(conn->id, &initial, &mask) < 0 ||
	    rdma_init_qp_attr(conn->id, &attr, &mask) < 0 ||
	    rdma_init_qp_attr(conn->id, &sending, &mask) < 0)
		return uverbs_fail(errno, "get the QP attributes of the connection");
	attr.pkey_index = initial.pkey_index;
	attr.sq_psn = qp->psn = sending.sq_psn;
	qp->mtu = 1u << roce_mtu_log(attr.path_mtu);
	return conn->port->qp_ops->make_ready(qp, &attr);
}

static int
accept_request(struct rdev_conn *base, const void *data, size_t length)
{
	struct uverbs_conn *conn = (struct uverbs_conn *)base;
	struct rdma_conn_param params;

	params = conn_params_of(base->qp, data, length);
	params.responder_resources = RTE_MIN(params.responder_resources, conn->peer_reads_out);
	conn->accepted = rdma_accept(conn->id, &params) == 0;
	if (conn->accepted)
		return 0;
	return uverbs_fail(errno, "accept the connection");
}

static void
reject_request(struct rdev_conn *conn, const void *data, size_t length)
{
	rdma_reject(((struct uverbs_conn *)conn)->id, data, length);
	close_conn(conn);
}

static void
finish(struct rdev_conn *base)
{
	struct uverbs_conn *conn = (struct uverbs_conn *)base;

	conn->accepted = true;
	if (conn->port->iwarp || rdma_establish(conn->id) == 0)
		rdev_conn_report(base, 1, NULL);
	else
		fail(conn, ECONNABORTED, NULL);
}

const struct rdev_conn_ops uverbs_conn_ops = {
	.listen = start_listening,
	.unlisten = unlisten,
	.connect = start_connecting,
	.connect_qp = make_ready,
	.accept = accept_request,
	.reject = reject_request,
	.finish = finish,
	.close = close_conn,
	.release = release,
};

/*
 * Save the peer's read depths and private data. librdmacm swaps the two depths to our point of
 * view. So initiator_depth is how many reads we may have outstanding, which is the number that the
 * peer can accept.
 */
static void
save_peer_params(struct uverbs_conn *conn, const struct rdma_conn_param *params)
{
	conn->peer_reads_in = params->initiator_depth;
	conn->peer_reads_out = params->responder_resources;
	rdev_conn_set_data(&conn->base, params->private_data, params->private_data_len);
}

static void
handle_request(struct uverbs_port *port, struct uverbs_listener *listener,
	       const struct rdma_cm_event *event)
{
	const union ip_address *peer = (const union ip_address *)rdma_get_peer_addr(event->id);
	struct uverbs_conn *conn = NULL;

	if (!rdev_backlog_is_full(&listener->base) && is_on_our_device(port, event->id))
		conn = rdev_zalloc(sizeof(*conn));
	if (conn == NULL) {
		rdma_destroy_id(event->id);
		return;
	}
	conn->port = port;
	conn->id = event->id;
	conn->id->context = conn;
	save_peer_params(conn, &event->param.conn);
	conn->base.info.peer_port = ip_address_split(peer, conn->base.info.peer_gid);
	rdev_conn_arrived(&listener->base, &conn->base);
}

static void
handle_resolved(struct uverbs_conn *conn, enum rdma_cm_event_type done)
{
	uint8_t timeout = roce_ack_timeout_code(conn->base.qp->conf.ack_timeout_us);
	struct rdma_conn_param params = conn_params_of(conn->base.qp, conn->data, conn->length);
	int ret;

	if (!is_on_our_device(conn->port, conn->id)) {
		fail(conn, ENETUNREACH, "the route leads through another device");
		return;
	}
	conn->has_route = done == RDMA_CM_EVENT_ROUTE_RESOLVED;
	rdma_set_option(conn->id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
			sizeof(timeout));
	if (done == RDMA_CM_EVENT_ADDR_RESOLVED)
		ret = rdma_resolve_route(conn->id, RESOLVE_MS);
	else
		ret = rdma_connect(conn->id, &params);
	if (ret < 0)
		fail(conn, errno, NULL);
}

static void
handle_event(struct uverbs_conn *conn, const struct rdma_cm_event *event)
{
	bool refused = event->status == REJECTED_FOR_SERVICE || event->status == -ECONNREFUSED;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		handle_resolved(conn, event->event);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
	case RDMA_CM_EVENT_ESTABLISHED:
		stop_timer(conn);
		if (conn->accepted) {
			rdev_conn_report(&conn->base, 1, NULL);
			break;
		}
		save_peer_params(conn, &event->param.conn);
		/*
		 * On iWARP, the kernel reports the peer's inbound read depth in
		 * responder_resources. save_peer_params() took that depth from initiator_depth, so
		 * correct it here.
		 */
		if (conn->port->iwarp)
			conn->peer_reads_in = event->param.conn.responder_resources;
		rdev_conn_accepted(&conn->base);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		fail(conn, event->status == -ENETUNREACH ? ENETUNREACH : EHOSTUNREACH, NULL);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		fail(conn, ENETUNREACH, NULL);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		fail(conn, ETIMEDOUT, NULL);
		break;
	case RDMA_CM_EVENT_REJECTED:
		if (conn->deadline != 0)
			rdev_conn_set_data(&conn->base, event->param.conn.private_data,
					   event->param.conn.private_data_len);
		fail(conn, refused ? ECONNREFUSED : ECONNABORTED, NULL);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		fail(conn, conn->accepted ? ECONNRESET : ECONNABORTED, NULL);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		fail(conn, EIO, NULL);
		break;
	default:
		break;
	}
}

/*
 * Handle all pending librdmacm events. Each event is copied and acknowledged first, because
 * rdma_destroy_id() blocks while an event of that identifier is unacknowledged.
 */
static void
handle_events(struct uverbs_port *port)
{
	uint8_t data[UINT8_MAX + 1];
	struct rdma_cm_event *next, event;
	struct rdev_object *obj;

	while (rdma_get_cm_event(port->channel, &next) == 0) {
		bool of_listener = false;

		event = *next;
		if (event.param.conn.private_data != NULL)
			event.param.conn.private_data = memcpy(data, event.param.conn.private_data,
							       event.param.conn.private_data_len);
		rdma_ack_cm_event(next);
		TAILQ_FOREACH(obj, &port->dev->objects[RDEV_LISTENER], link)
			of_listener |=
				container_of(obj, struct uverbs_listener, base.obj)->id == event.id;
		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
			handle_request(port, event.listen_id->context, &event);
		else if (!of_listener)
			handle_event(event.id->context, &event);
	}
}

void
uverbs_conn_progress(struct uverbs_port *port)
{
	struct uverbs_conn *conn, *next;
	uint64_t now = rdev_now_ms();

	if (port->channel != NULL)
		handle_events(port);
	for (conn = LIST_FIRST(&port->connecting); conn != NULL; conn = next) {
		next = LIST_NEXT(conn, link);
		if (now >= conn->deadline)
			fail(conn, conn->has_route ? ETIMEDOUT : EHOSTUNREACH, NULL);
	}
}
