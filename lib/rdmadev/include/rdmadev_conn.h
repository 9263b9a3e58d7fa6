/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/**
 * @file
 * This header declares the functions that connect RC QPs by IP address and port. Applications
 * include rdmadev.h instead of this file.
 *
 * Only rdmadev_connect_wait() and rdmadev_accept_wait() wait for the peer.
 */

#ifndef RDMADEV_CONN_H
#define RDMADEV_CONN_H

#include <stddef.h>
#include <stdint.h>

#include <rdmadev_types.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The most bytes of private data that a connection request can carry. This limit is safe on every
 * device.
 *
 * It comes from the InfiniBand CM's REQ message, which has 92 bytes of private data, of which the
 * IP addressing header takes 36. The limits for accepting and rejecting come from the REP and REJ
 * messages. Linux lists these sizes in enum ib_cm_data_size.
 */
#define RDMADEV_CONNECT_DATA_MAX 56u
/**
 * The most bytes of private data that rdmadev_accept() can send. This limit is safe on every
 * device.
 */
#define RDMADEV_ACCEPT_DATA_MAX 196u
/**
 * The most bytes of private data that rdmadev_reject() can send. This limit is safe on every
 * device.
 */
#define RDMADEV_REJECT_DATA_MAX 148u

/** A listener, which receives the connection requests for one port or service ID. */
struct rdmadev_listener;
/** A connection request that the application has fetched but not yet accepted or rejected. */
struct rdmadev_incoming;

/** The configuration of a listener. Initialise it with RDMADEV_LISTEN_CONF_DEFAULT. */
struct rdmadev_listen_conf {
	/** The size of this structure in bytes, which the _DEFAULT initialiser sets. */
	uint32_t size;
	/**
	 * The number of connection requests that may wait to be fetched: 1 to 65535. While the
	 * backlog is full, further clients have to retry.
	 */
	uint32_t backlog;
	/** An InfiniBand service ID to listen on instead of a port, or 0 to use the port. */
	uint64_t service_id;
};

/** The initialiser that gives a struct rdmadev_listen_conf its default values. */
#define RDMADEV_LISTEN_CONF_DEFAULT \
	{ \
		.size = sizeof(struct rdmadev_listen_conf), .backlog = 4096, .service_id = 0 \
	}

/**
 * Start listening for connection requests.
 *
 * @param dev An open device.
 * @param ip A numeric IP address of the device, or NULL for its default address.
 * @param port The port to listen on, or 0 to choose any free port. It must be 0 if @p conf has a
 *   service ID.
 * @param conf The configuration, which is copied, or NULL for RDMADEV_LISTEN_CONF_DEFAULT.
 * @param listener Receives the new listener.
 * @return 0 on success, or a negative errno:
 * - -EADDRINUSE: another listener has the same port or service ID.
 * - -EADDRNOTAVAIL: @p ip is not an address of the device.
 * - -EINVAL: @p dev or @p listener is NULL, @p ip is not a numeric address, both a port and a
 *   service ID are given, or a field of @p conf is invalid.
 * - -ENOTSUP: the device lacks RDMADEV_CAP_CONNECT, a service ID is given and the device lacks
 *   RDMADEV_CAP_SERVICE_ID, or @p conf comes from a newer version of the library.
 * - -ENOMEM: host memory or a resource of the device has run out.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_listen(struct rdmadev *dev, const char *ip, uint16_t port,
		   const struct rdmadev_listen_conf *conf, struct rdmadev_listener **listener);

/**
 * Get the port that a listener listens on. This is useful if rdmadev_listen() chose the port.
 *
 * @param listener A listener. It must not be NULL.
 * @return The port in host byte order. This function cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
uint16_t rdmadev_listener_port(const struct rdmadev_listener *listener);

/**
 * Destroy a listener, and reject the connection requests that have not been fetched. Requests that
 * have been fetched, and established connections, are not affected.
 *
 * @param listener The listener, or NULL to do nothing.
 * @return Always 0.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_listener_destroy(struct rdmadev_listener *listener);

/**
 * Fetch the oldest connection request from a listener, without waiting.
 *
 * @param listener The listener to poll.
 * @param incoming Receives the request, which the caller must pass to rdmadev_accept() or
 *   rdmadev_reject().
 * @return 1 if a request was stored, 0 if no request is waiting, or -EINVAL if an argument is NULL.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_listener_poll(struct rdmadev_listener *listener, struct rdmadev_incoming **incoming);

/**
 * Accept a connection request on a QP. The handshake finishes after this function has returned.
 *
 * Post the QP's receives before this call. Do not send until rdmadev_conn_poll() has returned 1 or
 * a message has arrived.
 *
 * On a card, this function waits for the firmware to connect the QP. A server can therefore create
 * and accept QPs on a thread of its own, while its lcores go on polling the QPs' CQs. After a
 * successful call, the QP belongs to the thread that polls its CQs. After a failed call, the QP
 * still belongs to the accepting thread, and rdmadev_cq_event_poll() reports nothing for it. Call
 * rdmadev_qp_stop() then: the polling thread gets RDMADEV_EVENT_QP_STOPPED, and can destroy the QP.
 *
 * @param incoming The request. It is freed on success. On failure it stays valid, and the caller
 *   must still accept or reject it.
 * @param qp An idle RC QP of the same device as the listener.
 * @param data Private data for the client, which is copied. It may be NULL if @p length is 0.
 * @param length The length of @p data in bytes, up to RDMADEV_ACCEPT_DATA_MAX.
 * @return 0 on success, or a negative errno:
 * - -ECONNABORTED: the client has abandoned the request.
 * - Another error of rdmadev_conn_poll(): the handshake has already failed for that reason.
 * - -EISCONN: the QP is already connected, or has failed. Call rdmadev_qp_reset() first.
 * - -EALREADY: rdmadev_connect() has started to connect the QP.
 * - -EMSGSIZE: the private data is too long. For a QP of the packet API (rdmadev_pkt.h), the limit
 *   may be 8 bytes lower, because the library uses those bytes to tell the peer the maximum packet
 *   length.
 * - -EINVAL: a required argument is NULL, or the QP is not RC or belongs to another device.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: only the thread that currently uses the QP may call this function. Another thread
 * may be polling the QP's CQs.
 */
int rdmadev_accept(struct rdmadev_incoming *incoming, struct rdmadev_qp *qp, const void *data,
		   size_t length);

/**
 * Reject a connection request.
 *
 * @param incoming The request. It is freed on success, and stays valid on failure.
 * @param data Private data for the client, which is copied. It may be NULL if @p length is 0.
 * @param length The length of @p data in bytes, up to RDMADEV_REJECT_DATA_MAX.
 * @return 0 on success, or a negative errno:
 * - -EMSGSIZE: the private data is too long.
 * - -EINVAL: a required argument is NULL.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_reject(struct rdmadev_incoming *incoming, const void *data, size_t length);

/** The configuration of an outgoing connection. Initialise it with RDMADEV_CONNECT_CONF_DEFAULT. */
struct rdmadev_connect_conf {
	/** The size of this structure in bytes, which the _DEFAULT initialiser sets. */
	uint32_t size;
	/** The time limit for establishing the connection: 1 to 600000 milliseconds. */
	uint32_t timeout_ms;
	/** An InfiniBand service ID to connect to instead of a port, or 0 to use the port. */
	uint64_t service_id;
	/** Private data for the listener, which rdmadev_connect() copies, or NULL for none. */
	const void *data;
	/** The length of the private data in bytes, up to RDMADEV_CONNECT_DATA_MAX. */
	size_t length;
};

/** The initialiser that gives a struct rdmadev_connect_conf its default values. */
#define RDMADEV_CONNECT_CONF_DEFAULT \
	{ \
		.size = sizeof(struct rdmadev_connect_conf), .timeout_ms = 10000, .service_id = 0, \
		.data = NULL, .length = 0 \
	}

/**
 * Start connecting a QP to a listener, without waiting.
 *
 * The caller must then call rdmadev_conn_poll() until it returns a nonzero result. If the peer
 * refuses the connection or does not answer, the QP stays idle and its receives stay posted.
 *
 * @param qp An idle RC QP.
 * @param ip The listener's numeric IP address. Host names are not accepted, because resolving a
 *   name could block.
 * @param port The listener's port. Give either a nonzero port or a service ID in @p conf, but not
 *   both.
 * @param conf The configuration, which is copied, or NULL for RDMADEV_CONNECT_CONF_DEFAULT.
 * @return 0 if the attempt has started, or a negative errno:
 * - -EISCONN: the QP is already connected, or has failed. Call rdmadev_qp_reset() first.
 * - -EALREADY: an earlier attempt on the QP is still in progress.
 * - -EINVAL: @p qp or @p ip is NULL, the QP is not RC, @p ip is not a numeric unicast address, or
 *   @p port or a field of @p conf is invalid.
 * - -EMSGSIZE: the private data is too long.
 * - -ENOTSUP: the device lacks RDMADEV_CAP_CONNECT, a service ID is given and the device lacks
 *   RDMADEV_CAP_SERVICE_ID, or @p conf comes from a newer version of the library.
 * - -EAFNOSUPPORT: @p ip and the device's address have different IP versions.
 * - -ENETUNREACH: there is no route to @p ip.
 * - -ENOMEM: host memory or a resource of the device has run out.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: only the thread that currently uses the QP may call this function. Another thread
 * may be polling the QP's CQs.
 */
int rdmadev_connect(struct rdmadev_qp *qp, const char *ip, uint16_t port,
		    const struct rdmadev_connect_conf *conf);

/**
 * Advance the handshake of a QP's connection, and get the connection's state, without waiting.
 *
 * A connection cannot be established without calls to this function. Once the QP is connected, the
 * function is cheap enough to call in a polling loop.
 *
 * @param qp A QP that was passed to rdmadev_connect() or rdmadev_accept().
 * @return 1 while the QP is connected, 0 while the handshake is in progress, or a negative errno:
 * - -ENETUNREACH: there is no route to the peer.
 * - -EHOSTUNREACH: the peer does not answer ARP or neighbour discovery.
 * - -ECONNREFUSED: nothing listens on the peer's port.
 * - -ECONNABORTED: the peer rejected the connection, or abandoned the handshake.
 * - -ETIMEDOUT: the peer did not answer in time.
 * - -EPROTO: the peer uses another protocol, or asks for parameters that this QP cannot meet.
 * - -ECONNRESET: the peer has disconnected or restarted. The QP's requests are flushed.
 * - -ENOTCONN: the QP has been disconnected or flushed locally, or never started to connect.
 * - -EIO: the QP has failed, whether or not its completions have been polled. On iWARP, a failed QP
 *   may give one of the other errors instead.
 * - -EINVAL: @p qp is NULL.
 *
 * Thread safety: only the thread that currently uses the QP and polls its CQs may call this
 * function.
 */
int rdmadev_conn_poll(struct rdmadev_qp *qp);

/**
 * Close a connection or abandon a handshake, notify the peer, and flush the QP.
 *
 * Requests that have not completed are flushed on both sides. Flushing, resetting or destroying a
 * QP notifies the peer in the same way. Call rdmadev_qp_reset() before connecting the QP again.
 *
 * @param qp A QP that was passed to rdmadev_connect() or rdmadev_accept().
 * @return 0 on success, or a negative errno:
 * - -ENOTCONN: the QP has not been connected by IP address.
 * - -EINVAL: @p qp is NULL.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: only the thread that currently uses the QP and polls its CQs may call this
 * function.
 */
int rdmadev_disconnect(struct rdmadev_qp *qp);

/**
 * Connect a QP to a listener, and wait until the handshake has succeeded or failed.
 *
 * @param qp An idle RC QP.
 * @param ip The listener's numeric IP address.
 * @param port The listener's port. Give either a nonzero port or a service ID in @p conf, but not
 *   both.
 * @param conf The configuration, which includes the timeout, or NULL for
 *   RDMADEV_CONNECT_CONF_DEFAULT.
 * @return 0 if the connection was established, even if the peer has disconnected since. Otherwise
 *   the result is an error of rdmadev_connect() or rdmadev_conn_poll().
 *
 * Thread safety: only the thread that currently uses the QP may call this function. Another thread
 * may be polling the QP's CQs.
 */
int rdmadev_connect_wait(struct rdmadev_qp *qp, const char *ip, uint16_t port,
			 const struct rdmadev_connect_conf *conf);

/**
 * Wait for a connection request, accept it, and wait until the handshake has succeeded or failed.
 * If rdmadev_accept() fails, the request is rejected.
 *
 * @param listener The listener to take the request from.
 * @param qp An idle RC QP of the same device, with its receives posted.
 * @param data Private data for the client, which is copied. It may be NULL if @p length is 0.
 * @param length The length of @p data in bytes, up to RDMADEV_ACCEPT_DATA_MAX.
 * @param timeout_ms The time to wait for a request, in milliseconds. A negative value means no
 *   limit.
 * @return 0 if the connection was established, even if the peer has disconnected since, or a
 *   negative errno:
 * - -EAGAIN: no request arrived within @p timeout_ms.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - An error of rdmadev_accept() or rdmadev_conn_poll().
 *
 * Thread safety: only the thread that currently uses the QP may call this function. Another thread
 * may be polling the QP's CQs.
 */
int rdmadev_accept_wait(struct rdmadev_listener *listener, struct rdmadev_qp *qp, const void *data,
			size_t length, int timeout_ms);

/** The peer's address and private data. Initialise it with RDMADEV_CONN_INFO_DEFAULT. */
struct rdmadev_conn_info {
	/** The size of this structure in bytes, which the _DEFAULT initialiser sets. */
	uint32_t size;
	/** The peer's port in host byte order, or 0 if the connection uses a service ID. */
	uint16_t peer_port;
	/**
	 * The number of bytes of private data in the "data" field. On RoCE, the CM pads private
	 * data with zeros to a fixed size, and this length includes the padding.
	 */
	uint16_t length;
	/** The peer's IP address, with IPv4 in its IPv6-mapped form. */
	uint8_t peer_gid[16];
	/**
	 * The private data that the peer sent when it requested, accepted or rejected the
	 * connection.
	 */
	uint8_t data[256];
};

/** The initialiser for a struct rdmadev_conn_info, which sets its size field. */
#define RDMADEV_CONN_INFO_DEFAULT \
	{ \
		.size = sizeof(struct rdmadev_conn_info), .peer_port = 0, .length = 0, \
		.peer_gid = {0}, .data = { \
			0 \
		} \
	}

/**
 * Get the address and private data of the client that sent a connection request.
 *
 * @param incoming A request that has not been accepted or rejected yet.
 * @param info Receives the result. The caller must initialise it with RDMADEV_CONN_INFO_DEFAULT.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: an argument is NULL, or the size field of @p info is invalid.
 * - -ENOTSUP: @p info comes from a newer version of the library.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_incoming_query(struct rdmadev_incoming *incoming, struct rdmadev_conn_info *info);

/**
 * Get the peer's address and private data for a QP's most recent connection attempt, even if the
 * attempt failed.
 *
 * @param qp A QP that was passed to rdmadev_connect() or rdmadev_accept().
 * @param info Receives the result. The caller must initialise it with RDMADEV_CONN_INFO_DEFAULT.
 * @return 0 on success, or a negative errno:
 * - -ENOTCONN: the QP has made no attempt since it was created or reset.
 * - -EINVAL: an argument is NULL, or the size field of @p info is invalid.
 * - -ENOTSUP: @p info comes from a newer version of the library.
 *
 * Thread safety: only the thread that currently uses the QP and polls its CQs may call this
 * function.
 */
int rdmadev_conn_query(struct rdmadev_qp *qp, struct rdmadev_conn_info *info);

#ifdef __cplusplus
}
#endif

#endif
