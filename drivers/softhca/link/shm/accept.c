/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file accepts connections on the shm link. The first message on a connection is either an
 * Ethernet frame, which ends the connection, or a hello that passes a ring.
 */

#include <stdlib.h>

#include <rte_cycles.h>

#include "private_fd.h"
#include "softhca/hca.h"
#include "shm.h"

/*
 * Frames are accepted in small batches, so that the driver can repost its receive buffers in
 * between.
 */
#define ACCEPTS_PER_SERVICE 64
/* The time after which a socket that lacked a descriptor or memory is tried again. */
#define RETRY_US 50000
/*
 * A caller that runs as another user may be a member that has dropped its privileges, which its
 * first message would prove. At most MAX_UNPROVEN such callers wait, each for UNPROVEN_US, so that
 * other users cannot use up the process's descriptors.
 */
#define MAX_UNPROVEN 16
#define UNPROVEN_US 1000000

static void
retry_by(struct shm_link *shm, uint64_t time)
{
	if (shm->retry_at == 0 || time < shm->retry_at)
		__atomic_store_n(&shm->retry_at, time, __ATOMIC_RELAXED);
}

static void
retry_soon(struct shm_link *shm, const struct shca_shard *shards)
{
	retry_by(shm, rte_rdtsc() + shca_us_to_ticks(shards->hca, RETRY_US));
}

/*
 * Stop watching a socket until the next retry, because of the shortage @p ret. The socket stays
 * readable, so the service thread would otherwise spin.
 */
static void
postpone(struct shm_link *shm, const struct shm_end *end, int ret, const struct shca_shard *shards)
{
	shca_link_note_error(&shm->link, ret);
	shca_link_count(&shm->link, SHCA_LINK_REFUSED, 1);
	shm_unwatch(shm, end);
	retry_soon(shm, shards);
}

static void
remove_caller(struct shm_link *shm, struct shm_end *caller)
{
	LIST_REMOVE(caller, link);
	shm->unproven_callers -= caller->refuse_at != 0;
}

static void
close_caller(struct shm_link *shm, struct shm_end *caller)
{
	remove_caller(shm, caller);
	shm_unwatch(shm, caller);
	shm_disconnect(caller);
	free(caller);
}

static void
refuse(struct shm_link *shm, struct shm_end *caller, int ret)
{
	shca_link_note_error(&shm->link, ret);
	shca_link_count(&shm->link, SHCA_LINK_REFUSED, 1);
	close_caller(shm, caller);
}

static void
start_reader(struct shm_link *shm, struct shm_end *reader, struct shca_shard *shard)
{
	remove_caller(shm, reader);
	reader->role = SHM_READER;
	reader->shard = shard;
	yield_lock(&shard->lock);
	shm_count_ring(shm, reader);
	shm_add_reader(&shm->shards[shard->index], reader);
	yield_unlock(&shard->lock);
	/* If this call fails, the sender goes on without the bells, as bell.c allows. */
	shm_pass_bells(&shm->fabric, reader);
}

void
shm_hear_caller(struct shm_link *shm, struct shm_end *caller, struct shca_shard *shards)
{
	struct shm_frame frame;
	int ret = shm_read_hello(&shm->fabric, caller, &frame);

	if (ret > 0) {
		shm_take_frame(shm, shards, frame.bytes, ret);
		close_caller(shm, caller);
	} else if (ret == -ECONNRESET && caller->refuse_at == 0) {
		/* The caller could not send its message, and has counted that itself. */
		close_caller(shm, caller);
	} else if ((ret == -EAGAIN || ret == -EMFILE) && caller->refuse_at != 0 &&
		   shm->unproven_callers > MAX_UNPROVEN) {
		refuse(shm, caller, -EACCES);
	} else if (ret == -EMFILE) {
		postpone(shm, caller, ret, shards);
	} else if ((ret != 0 && ret != -EAGAIN) || shm_watch(shm, caller) < 0) {
		refuse(shm, caller, ret);
	} else if (ret == 0) {
		start_reader(shm, caller, &shards[caller->path.dst_shard]);
	} else if (caller->refuse_at != 0) {
		retry_by(shm, caller->refuse_at);
	}
}

static int
accept_caller(struct shm_link *shm, const struct shm_end *listener, struct shca_shard *shards)
{
	int fd = shm_accept(listener->socket);
	struct shm_end *caller;

	if (fd < 0)
		return fd;
	caller = shca_zalloc(sizeof(*caller));
	if (caller == NULL) {
		private_fd_close(fd);
		return -ENOMEM;
	}
	caller->role = SHM_CALLER;
	caller->socket = fd;
	if (!shm_is_same_user(&shm->fabric, fd)) {
		caller->refuse_at = rte_rdtsc() + shca_us_to_ticks(shards->hca, UNPROVEN_US);
		shm->unproven_callers++;
	}
	LIST_INSERT_HEAD(&shm->callers, caller, link);
	shm_hear_caller(shm, caller, shards);
	return 0;
}

void
shm_accept_callers(struct shm_link *shm, const struct shm_end *listener, struct shca_shard *shards)
{
	int ret = 0;

	for (int i = 0; i < ACCEPTS_PER_SERVICE && ret == 0; i++)
		ret = accept_caller(shm, listener, shards);
	if (ret < 0 && ret != -EAGAIN)
		postpone(shm, listener, ret, shards);
}

void
shm_retry_callers(struct shm_link *shm, struct shca_shard *shards)
{
	struct shm_end *caller, *next;

	__atomic_store_n(&shm->retry_at, 0, __ATOMIC_RELAXED);
	for (caller = LIST_FIRST(&shm->callers); caller != NULL; caller = next) {
		next = LIST_NEXT(caller, link);
		if (caller->refuse_at != 0 && rte_rdtsc() >= caller->refuse_at)
			refuse(shm, caller, -EACCES);
		else
			shm_hear_caller(shm, caller, shards);
	}
	for (uint32_t i = 0; i < SHM_LISTENERS; i++)
		if (shm_watch(shm, &shm->listeners[i]) < 0)
			retry_soon(shm, shards);
}
