/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file listens for connection requests through librdmacm.
 *
 * The kernel cannot be told to drop a request and let its sender retry. A request that finds the
 * backlog full is therefore held in a second queue.
 */

#include <stdlib.h>

#include "cm.h"

/* This limit bounds the memory that a listener can take if its application never polls it. */
#define MAX_HELD UINT16_MAX
/*
 * A backlog of 0 selects the kernel's maximum, net.rdma_ucm.max_backlog. The kernel counts only the
 * requests that the CM thread has not read yet.
 */
#define KERNEL_BACKLOG 0

struct binding {
	struct uverbs_listener *listener;
	union ip_address address;
	bool is_named; /* The application chose the address. */
	uint16_t port; /* The port that the listener has been given. */
};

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
bind_and_listen(void *arg)
{
	struct binding *binding = arg;
	struct uverbs_port *port = binding->listener->port;
	struct uverbs_id *id = &binding->listener->id;
	int ret = uverbs_id_create(port, id);

	if (ret < 0)
		return ret;
	if (rdma_bind_addr(id->cm, &binding->address.any) != 0) {
		if (errno != EADDRNOTAVAIL && errno != ENODEV)
			return fail_listen(errno);
		return uverbs_lacks_descriptors() ? fail_listen(EMFILE) : fail_wrong_address(port);
	}
	if (binding->is_named && !uverbs_is_on_port(port, id->cm))
		return fail_wrong_address(port);
	if (rdma_listen(id->cm, KERNEL_BACKLOG) < 0)
		return fail_listen(errno);
	binding->port = be16toh(rdma_get_src_port(id->cm));
	return 0;
}

static struct rdev_conn *
take_held(struct uverbs_listener *listener)
{
	struct rdev_conn *conn = TAILQ_FIRST(&listener->held);

	TAILQ_REMOVE(&listener->held, conn, backlog_link);
	listener->held_count--;
	return conn;
}

void
uverbs_listener_admit(struct rdmadev_listener *base)
{
	struct uverbs_listener *listener = (struct uverbs_listener *)base;

	while (listener->held_count > 0 && !rdev_backlog_is_full(base)) {
		struct rdev_conn *conn = take_held(listener);

		/* The peer may have given up while its request was held. */
		if (conn->result < 0)
			uverbs_conn_release(conn);
		else
			rdev_conn_arrived(base, conn);
	}
}

static void
run_admit(struct uverbs_call *call)
{
	struct uverbs_listener *listener = container_of(call, struct uverbs_listener, admit_call);

	RDEV_LOCKED(listener->port->dev);
	uverbs_listener_admit(&listener->base);
}

void
uverbs_listener_request(struct uverbs_listener *listener, const struct rdma_cm_event *event)
{
	struct uverbs_port *port = listener->port;
	struct rdev_conn *conn =
		uverbs_is_on_port(port, event->id) ? uverbs_conn_for_request(port, event) : NULL;

	if (conn == NULL) {
		rdma_destroy_id(event->id);
		return;
	}
	RDEV_LOCKED(port->dev);
	if (listener->is_closing || listener->held_count == MAX_HELD) {
		uverbs_conn_release(conn);
		return;
	}
	TAILQ_INSERT_TAIL(&listener->held, conn, backlog_link);
	listener->held_count++;
	uverbs_listener_admit(&listener->base);
}

static int
destroy_id(void *arg)
{
	struct uverbs_id *id = arg;

	uverbs_id_retire(id);
	if (id->cm != NULL)
		rdma_destroy_id(id->cm);
	return 0;
}

void
uverbs_unlisten(struct rdmadev_listener *base)
{
	struct uverbs_listener *listener = (struct uverbs_listener *)base;

	listener->is_closing = true;
	while (listener->held_count > 0)
		uverbs_conn_release(take_held(listener));
	uverbs_cm_run(listener->port, destroy_id, &listener->id);
	free(listener);
}

int
uverbs_listen(struct rdmadev *dev, struct rdev_target *at, uint32_t backlog __rte_unused,
	      struct rdmadev_listener **out)
{
	struct uverbs_listener *listener = rdev_zalloc(sizeof(*listener));
	struct binding binding = {.listener = listener, .is_named = !roce_gid_is_unset(at->gid)};
	struct uverbs_port *port = dev->conn_state;
	int ret;

	if (listener == NULL)
		return -ENOMEM;
	listener->port = port;
	listener->id.is_listener = true;
	TAILQ_INIT(&listener->held);
	binding.address = ip_address_of(
		binding.is_named || !uverbs_has_address(port) ? at->gid : dev->info.gid, at->port);
	ret = uverbs_cm_run(port, bind_and_listen, &binding);
	if (ret < 0) {
		uverbs_unlisten(&listener->base);
		return ret;
	}
	/* The backlog has no room until the library has set it up, after this function returns. */
	if (listener->held_count > 0)
		uverbs_cm_queue(port, &listener->admit_call, run_admit);
	at->port = binding.port;
	*out = &listener->base;
	return 0;
}
