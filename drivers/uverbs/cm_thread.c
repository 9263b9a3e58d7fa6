/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file implements the CM thread, which makes a port's librdmacm calls and reads its events. */

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "cm.h"
#include "private_fd.h"

/* The thread alternates between this many events and this many calls, so that neither starves. */
#define BURST 64
/* The time after which the thread reads the channel again if reading has failed. */
#define RETRY_MS 1000
/* An exiting process stops waiting for the thread if no call has finished for this long. */
#define PATIENCE_MS 1000

struct uverbs_cm {
	pthread_t thread;
	int wake_fd;
	/* Only the CM thread uses the next two fields. */
	struct rdma_event_channel *channel; /* NULL until the first listen or connect. */
	LIST_HEAD(, uverbs_id) ids;
	/* The device's lock protects the other fields. An exit reads the last two without it. */
	TAILQ_HEAD(, uverbs_call) calls;
	uint32_t helpers; /* The number of helper threads that are running. */
	bool is_stopping;
	uint32_t pending; /* The number of calls that are queued or running. */
	uint64_t progress_ms; /* The time at which "pending" last changed. */
};

struct waited_call {
	struct uverbs_call call;
	struct rdmadev *dev;
	int (*function)(void *arg);
	void *arg;
	int result;
	char error[256];
	uint32_t is_done;
};

struct helper {
	struct uverbs_port *port;
	void (*function)(void *arg);
	void *arg;
};

static void
count_pending(struct uverbs_cm *cm, int change)
{
	__atomic_store_n(&cm->progress_ms, rdev_now_ms(), __ATOMIC_RELAXED);
	__atomic_fetch_add(&cm->pending, change, __ATOMIC_RELEASE);
}

uint32_t
uverbs_cm_pending(struct rdmadev *dev)
{
	const struct uverbs_cm *cm = ((const struct uverbs_port *)dev->conn_state)->cm;
	const uint32_t pending = __atomic_load_n(&cm->pending, __ATOMIC_ACQUIRE);

	if (rdev_now_ms() > __atomic_load_n(&cm->progress_ms, __ATOMIC_RELAXED) + PATIENCE_MS)
		return 0;
	return pending;
}

void
uverbs_cm_queue(struct uverbs_port *port, struct uverbs_call *call,
		void (*run)(struct uverbs_call *))
{
	struct uverbs_cm *cm = port->cm;

	if (call->is_queued)
		return;
	call->run = run;
	call->is_queued = true;
	if (cm->pending == 0)
		rdev_eventfd_signal(cm->wake_fd);
	TAILQ_INSERT_TAIL(&cm->calls, call, link);
	count_pending(cm, 1);
}

static void
run_waited_call(struct uverbs_call *call)
{
	struct waited_call *waited = container_of(call, struct waited_call, call);

	waited->result = waited->function(waited->arg);
	if (waited->result < 0)
		rte_strlcpy(waited->error, rdmadev_last_error(), sizeof(waited->error));
	/* The lock keeps the waiter from returning, and so keeps its stack frame valid. */
	RDEV_LOCKED(waited->dev);
	__atomic_store_n(&waited->is_done, true, __ATOMIC_RELEASE);
	syscall(SYS_futex, &waited->is_done, FUTEX_WAKE_PRIVATE, 1);
}

int
uverbs_cm_run(struct uverbs_port *port, int (*function)(void *), void *arg)
{
	struct waited_call waited = {.dev = port->dev, .function = function, .arg = arg};

	uverbs_cm_queue(port, &waited.call, run_waited_call);
	rdev_unlock(port->dev);
	/* Unlike the waits of libc, a futex is not a point at which the thread can be cancelled. */
	while (!__atomic_load_n(&waited.is_done, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &waited.is_done, FUTEX_WAIT_PRIVATE, 0, NULL);
	rdev_lock(port->dev);
	return waited.result < 0 ? rdev_fail(-waited.result, "%s", waited.error) : waited.result;
}

static int
do_nothing(void *arg __rte_unused)
{
	return 0;
}

void
uverbs_cm_settle(struct uverbs_port *port)
{
	RDEV_LOCKED(port->dev);
	if (port->cm->pending > 0)
		uverbs_cm_run(port, do_nothing, NULL);
}

static void *
helper_main(void *arg)
{
	const struct helper helper = *(struct helper *)arg;

	free(arg);
	helper.function(helper.arg);
	RDEV_LOCKED(helper.port->dev);
	helper.port->cm->helpers--;
	rdev_eventfd_signal(helper.port->cm->wake_fd);
	return NULL;
}

static void
count_helpers(struct uverbs_port *port, int change)
{
	RDEV_LOCKED(port->dev);
	port->cm->helpers += change;
}

/* A helper thread inherits the CM thread's blocked signals, its CPUs and its credentials. */
void
uverbs_cm_run_aside(struct uverbs_port *port, void (*function)(void *), void *arg)
{
	struct helper *helper = malloc(sizeof(*helper));
	pthread_t thread;

	if (helper != NULL) {
		*helper = (struct helper){port, function, arg};
		count_helpers(port, 1);
		if (pthread_create(&thread, NULL, helper_main, helper) == 0) {
			pthread_detach(thread);
			return;
		}
		count_helpers(port, -1);
		free(helper);
	}
	function(arg);
}

static struct rdma_event_channel *
open_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	if (channel != NULL)
		fcntl(private_fd(channel->fd), F_SETFL, O_NONBLOCK);
	return channel;
}

static void
close_channel(struct rdma_event_channel *channel)
{
	private_fd_forget(channel->fd);
	rdma_destroy_event_channel(channel);
}

void
uverbs_id_adopt(struct uverbs_port *port, struct uverbs_id *id, struct rdma_cm_id *cm)
{
	id->cm = cm;
	cm->context = id;
	LIST_INSERT_HEAD(&port->cm->ids, id, link);
}

int
uverbs_id_create(struct uverbs_port *port, struct uverbs_id *id)
{
	struct rdma_cm_id *fresh;

	if (port->cm->channel == NULL)
		port->cm->channel = open_channel();
	if (port->cm->channel == NULL && uverbs_lacks_descriptors())
		return uverbs_fail(EMFILE, "open the kernel's connection manager");
	if (port->cm->channel == NULL)
		return rdev_fail(ENOTSUP,
				 "the kernel offers no connections by address: modprobe rdma_ucm");
	if (rdma_create_id(port->cm->channel, &fresh, NULL, RDMA_PS_TCP) != 0)
		return uverbs_fail(errno, "start a connection");
	uverbs_id_adopt(port, id, fresh);
	return 0;
}

void
uverbs_id_retire(struct uverbs_id *id)
{
	if (id->cm != NULL)
		LIST_REMOVE(id, link);
}

static bool
has_helpers(struct uverbs_port *port)
{
	RDEV_LOCKED(port->dev);
	return port->cm->helpers > 0;
}

/*
 * Linux refuses every command on a channel once the thread's credentials have changed, as they do
 * when a daemon drops its privileges (see ib_safe_file_access()). So move the identifiers to a
 * channel that is opened with the new credentials. Return whether they were moved.
 */
static bool
replace_channel(struct uverbs_port *port)
{
	struct rdma_event_channel *fresh = has_helpers(port) ? NULL : open_channel();
	struct uverbs_cm *cm = port->cm;
	struct uverbs_id *id;

	if (fresh == NULL)
		return false;
	LIST_FOREACH(id, &cm->ids, link)
		if (rdma_migrate_id(id->cm, fresh) != 0)
			id->cm->channel = fresh;
	close_channel(cm->channel);
	cm->channel = fresh;
	return true;
}

/*
 * An event is acknowledged only after it has been handled. Until then rdma_destroy_id() waits, so a
 * helper thread cannot free the event's connection.
 */
static void
handle_event(struct rdma_cm_event *event)
{
	const bool is_request = event->event == RDMA_CM_EVENT_CONNECT_REQUEST;
	struct uverbs_id *id = (is_request ? event->listen_id : event->id)->context;

	if (is_request)
		uverbs_listener_request(container_of(id, struct uverbs_listener, id), event);
	else if (!id->is_listener)
		uverbs_conn_event(id, event);
	rdma_ack_cm_event(event);
}

/** Handle a burst of events. Return false if the channel cannot be read. */
static bool
handle_events(struct uverbs_port *port)
{
	struct rdma_cm_event *event;

	for (int i = 0; i < BURST; i++) {
		if (rdma_get_cm_event(port->cm->channel, &event) == 0)
			handle_event(event);
		else if (errno != EACCES)
			return errno == EAGAIN;
		else
			return replace_channel(port);
	}
	return true;
}

/** Run a burst of calls. Return whether more are queued. */
static bool
run_calls(struct uverbs_port *port)
{
	struct uverbs_cm *cm = port->cm;

	RDEV_LOCKED(port->dev);
	for (int i = 0; i < BURST && !TAILQ_EMPTY(&cm->calls); i++) {
		struct uverbs_call *call = TAILQ_FIRST(&cm->calls);
		void (*run)(struct uverbs_call *) = call->run;

		TAILQ_REMOVE(&cm->calls, call, link);
		call->is_queued = false;
		rdev_unlock(port->dev);
		run(call);
		rdev_lock(port->dev);
		count_pending(cm, -1);
	}
	return !TAILQ_EMPTY(&cm->calls);
}

static bool
may_end(struct uverbs_port *port)
{
	RDEV_LOCKED(port->dev);
	return port->cm->is_stopping && port->cm->pending == 0 && port->cm->helpers == 0;
}

static void *
cm_main(void *arg)
{
	struct uverbs_port *port = arg;
	struct uverbs_cm *cm = port->cm;

	while (!may_end(port)) {
		/* A stopped device ignores its peers, because lcores may still be using its QPs. */
		const bool is_running =
			__atomic_load_n(&port->dev->stop, __ATOMIC_ACQUIRE) == RDEV_RUNNING;
		const bool has_failed = is_running && cm->channel != NULL && !handle_events(port);
		struct pollfd fds[] = {{.fd = cm->wake_fd, .events = POLLIN},
				       {.fd = -1, .events = POLLIN}};

		if (run_calls(port) || may_end(port))
			continue;
		if (is_running && cm->channel != NULL && !has_failed)
			fds[1].fd = cm->channel->fd;
		poll(fds, RTE_DIM(fds), has_failed ? RETRY_MS : -1);
		if (fds[0].revents != 0)
			rdev_eventfd_clear(cm->wake_fd);
	}
	return NULL;
}

int
uverbs_cm_start(struct uverbs_port *port)
{
	struct uverbs_cm *cm = rdev_zalloc(sizeof(*cm));
	int ret;

	if (cm == NULL)
		return -ENOMEM;
	TAILQ_INIT(&cm->calls);
	cm->wake_fd = private_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (cm->wake_fd < 0) {
		ret = rdev_system_error("start the connection thread");
		goto free_state;
	}
	port->cm = cm;
	ret = rdev_thread_start(&cm->thread, "rdmadev-cm", cm_main, port);
	if (ret < 0)
		goto free_state;
	return 0;
free_state:
	private_fd_close(cm->wake_fd);
	port->cm = NULL;
	free(cm);
	return ret;
}

void
uverbs_cm_stop(struct uverbs_port *port)
{
	struct uverbs_cm *cm = port->cm;

	if (cm == NULL)
		return;
	rdev_lock(port->dev);
	cm->is_stopping = true;
	rdev_unlock(port->dev);
	rdev_eventfd_signal(cm->wake_fd);
	pthread_join(cm->thread, NULL);
	if (cm->channel != NULL)
		close_channel(cm->channel);
	private_fd_close(cm->wake_fd);
	port->cm = NULL;
	free(cm);
}
