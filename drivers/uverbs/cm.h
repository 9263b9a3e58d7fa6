/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares what the files that use librdmacm share.
 *
 * Almost any call of librdmacm can wait, because librdmacm allocates a PD for a device's first
 * identifier and frees it with the last, under a lock that its other calls need. So each port has a
 * thread, the CM thread, which makes all those calls. The device's lock protects the state of
 * connections and listeners, but only the CM thread and its helper threads touch a librdmacm
 * identifier.
 */

#ifndef UVERBS_CM_H
#define UVERBS_CM_H

#include <string.h>

#include "roce.h"
#include "uverbs.h"

/** A librdmacm identifier, to embed in a listener or a connection. Its context points here. */
struct uverbs_id {
	struct rdma_cm_id *cm; /* NULL until the identifier is created, and once it is destroyed. */
	bool is_listener;
	LIST_ENTRY(uverbs_id) link;
};

/** A function for the CM thread to call, without the device's lock. A zeroed call is idle. */
struct uverbs_call {
	void (*run)(struct uverbs_call *call);
	bool is_queued;
	TAILQ_ENTRY(uverbs_call) link;
};

struct uverbs_listener {
	struct rdmadev_listener base;
	struct uverbs_port *port;
	struct uverbs_id id;
	bool is_closing;
	/* The requests that found the backlog full, oldest first. */
	TAILQ_HEAD(, rdev_conn) held;
	uint32_t held_count;
	struct uverbs_call admit_call;
};

/**
 * Return whether the port's GID is an IP address. If so, listeners and connections must bind to
 * that address. The caller holds the device's lock.
 */
static inline bool
uverbs_has_address(const struct uverbs_port *port)
{
	return port->roce || (port->iwarp && !roce_gid_is_unset(port->dev->info.gid));
}

static inline bool
uverbs_is_on_port(const struct uverbs_port *port, const struct rdma_cm_id *id)
{
	return id->verbs != NULL && id->port_num == port->number &&
	       strcmp(ibv_get_device_name(id->verbs->device), port->dev->info.name) == 0;
}

/* The functions in cm_thread.c give work to the CM thread. */
/** Queue a call unless it is queued already. The caller holds the device's lock. */
void uverbs_cm_queue(struct uverbs_port *port, struct uverbs_call *call,
		     void (*run)(struct uverbs_call *call));
/**
 * Run a function on the CM thread after the calls that are queued, and return its result and its
 * error text. The caller holds the device's lock, which is released while the caller waits.
 */
int uverbs_cm_run(struct uverbs_port *port, int (*function)(void *arg), void *arg);
/**
 * Run a function on a helper thread of its own, because it may wait for the network. If no thread
 * can be started, run the function at once. Only the CM thread calls this function.
 */
void uverbs_cm_run_aside(struct uverbs_port *port, void (*function)(void *arg), void *arg);
/** Implement rdev_conn_ops.disconnecting. */
uint32_t uverbs_cm_pending(struct rdmadev *dev);
/** Create an identifier, on the CM thread. @return 0, or a negative errno with its text set. */
int uverbs_id_create(struct uverbs_port *port, struct uverbs_id *id);
/** Take over the identifier of a connection request, on the CM thread. */
void uverbs_id_adopt(struct uverbs_port *port, struct uverbs_id *id, struct rdma_cm_id *cm);
/** Call this function on the CM thread before any thread destroys the identifier. */
void uverbs_id_retire(struct uverbs_id *id);

/* The functions in listen.c manage listeners. */
int uverbs_listen(struct rdmadev *dev, struct rdev_target *at, uint32_t backlog,
		  struct rdmadev_listener **listener);
void uverbs_unlisten(struct rdmadev_listener *listener);
/** Move held requests into the backlog while it has room. The caller holds the device's lock. */
void uverbs_listener_admit(struct rdmadev_listener *listener);
/** Handle a connection request, on the CM thread. */
void uverbs_listener_request(struct uverbs_listener *listener, const struct rdma_cm_event *event);

/* The functions in conn.c manage connections. */
/** Make a connection for a request, on the CM thread. Return NULL if there is no memory. */
struct rdev_conn *uverbs_conn_for_request(struct uverbs_port *port,
					  const struct rdma_cm_event *event);
/** Close a connection and let it be freed. The caller holds the device's lock. */
void uverbs_conn_release(struct rdev_conn *conn);
/** Handle an event of a connection, on the CM thread. */
void uverbs_conn_event(struct uverbs_id *id, const struct rdma_cm_event *event);

#endif
