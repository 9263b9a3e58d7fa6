/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares the code that the verbs driver and the mlx5 driver share for a kernel-bound
 * port. That code opens the port, chooses its GID, handles its asynchronous events, and sets up
 * connections through librdmacm.
 */

#ifndef UVERBS_H
#define UVERBS_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "devargs.h"
#include "ip_address.h"
#include "rdmadev_driver_conn.h"

struct uverbs_options {
	uint32_t port;
	uint32_t gid;
	struct devarg_prefix ip;
	/* Use the verbs driver even for a card that the mlx5 driver supports. */
	bool through_verbs;
};

/**
 * The callbacks through which the librdmacm code changes a QP's state. The driver that owns the QP
 * supplies them.
 */
struct uverbs_qp_ops {
	/**
	 * Make a QP ready to send and receive.
	 * @param attr The path, the peer's QP number and both PSNs; or NULL on iWARP, where the
	 *   kernel changes the QP's state.
	 */
	int (*make_ready)(struct rdev_qp *qp, struct ibv_qp_attr *attr);
	void (*fail)(struct rdev_qp *qp);
};

struct uverbs_port {
	struct rdmadev *dev; /* The device that uses this port. dev->control_fd is an epoll set. */
	const struct uverbs_qp_ops *qp_ops;
	struct ibv_context *context;
	/* The librdmacm event channel, or NULL until the first listen or connect. */
	struct rdma_event_channel *channel;
	uint8_t number;
	uint8_t gid_index;
	/* The ifindex of the network interface that the port's GID belongs to. */
	uint32_t interface;
	uint16_t pkey_index;
	struct uverbs_options options;
	int gid_table_size;
	/*
	 * The GID that was chosen when the port was opened. The port uses this GID whenever the GID
	 * table contains it.
	 */
	struct ibv_gid_entry first_gid;
	char firmware[64];
	uint8_t max_retries;
	bool roce;
	bool iwarp;
	bool failed;
	LIST_HEAD(, uverbs_conn) connecting;
};

static inline uint8_t
uverbs_retries(const struct uverbs_port *port, const struct rdev_qp *qp)
{
	return RTE_MIN((uint8_t)qp->conf.retries, port->max_retries);
}

static inline int
uverbs_access(uint32_t access)
{
	return ((access & RDMADEV_ACCESS_LOCAL_WRITE) != 0 ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       ((access & RDMADEV_ACCESS_REMOTE_WRITE) != 0 ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       ((access & RDMADEV_ACCESS_REMOTE_READ) != 0 ? IBV_ACCESS_REMOTE_READ : 0) |
	       ((access & RDMADEV_ACCESS_REMOTE_ATOMIC) != 0 ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
	       ((access & RDMADEV_ACCESS_RELAXED_ORDERING) != 0 ? IBV_ACCESS_RELAXED_ORDERING : 0);
}

/* The functions in port.c open a port and wrap common rdma-core calls. */
/**
 * Set the text of rdmadev_last_error() for a failed rdma-core call, and return the negative errno.
 */
int uverbs_fail(int error, const char *doing);
/**
 * Return whether rdma-core has a device called @p name. If @p test is not NULL, the device must
 * also pass that test.
 */
bool uverbs_exists(const char *name, bool (*test)(struct ibv_device *device));
int uverbs_options_parse(const char *name, const char *keys, struct uverbs_options *options);
/**
 * Open a port, and fill in the device's name, MTU and addresses. The caller sets port->dev and
 * port->qp_ops first, and must call uverbs_close() even if this function fails.
 */
int uverbs_open(struct uverbs_port *port, const char *name, const struct uverbs_options *options,
		struct ibv_context *(*open)(struct ibv_device *device));
void uverbs_close(struct uverbs_port *port);
/**
 * Make a file descriptor non-blocking, and wake the control thread whenever the descriptor is
 * readable.
 */
int uverbs_watch(const struct uverbs_port *port, int fd);
int uverbs_link_up(const struct uverbs_port *port);
/**
 * Handle an asynchronous event of the port or the device. Return whether the event reports a fatal
 * device error.
 */
bool uverbs_handle_event(struct uverbs_port *port, const struct ibv_async_event *event);
struct ibv_ah_attr uverbs_path_to(const struct uverbs_port *port,
				  const struct rdmadev_endpoint *peer);
/**
 * Register host memory. On failure, return NULL, store the negative errno in @p error, and set the
 * text of rdmadev_last_error().
 */
struct ibv_mr *uverbs_register(struct ibv_pd *pd, void *addr, size_t length, uint32_t access,
			       int *error);
/** Register part of a dma-buf. Failures are reported in the same way as by uverbs_register(). */
struct ibv_mr *uverbs_import(struct ibv_pd *pd, const struct rdev_import *import, int *error);
/**
 * Join a multicast group with a UDP socket, so that the kernel sends IGMP or MLD reports for the
 * group.
 * @return The socket, which the caller closes to leave the group; or a negative errno.
 */
int uverbs_join(const struct uverbs_port *port, const uint8_t gid[ROCE_GID_SIZE]);

/* The functions in gid.c choose the port's source address from its GID table. */
int uverbs_gid_choose(struct uverbs_port *port);
/**
 * Find the port's address in the GID table again, because Linux rewrites the table when IP
 * addresses change.
 * @return 0, or -EADDRNOTAVAIL if the address was removed and no other address can replace it.
 */
int uverbs_gid_follow(struct uverbs_port *port);

/* The code in conn.c sets up connections through librdmacm. */
extern const struct rdev_conn_ops uverbs_conn_ops;
void uverbs_conn_progress(struct uverbs_port *port);

#endif
