/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Keeping every QP of a bandwidth test full, and its receives posted. */

#ifndef PERF_STREAM_H
#define PERF_STREAM_H

#include "perf.h"

#define STREAM_MARKS 20000 /* above this many messages, as in perftest, no peak is worked out */

struct stream {
	struct session *s;
	struct rdmadev_request *requests;
	struct rdmadev_sge *sges;
	bool sends;
	bool receives;
	uint64_t window; /* messages in flight on each flow */
	uint64_t end; /* of each flow's messages, for now */
	STAILQ_HEAD(, flow) ready; /* which may have room */

	/* Of all flows together. */
	uint64_t posted;
	uint64_t completed;
	uint64_t received;
	struct mark first_arrival; /* since it was last zeroed */
	uint64_t last_arrival; /* of a datagram */

	uint64_t *post_times; /* a ring for each flow, of its signalled requests */
	uint32_t times_mask;

	bool marking;
	size_t post_marks;
	size_t completion_marks;
	struct mark posts[STREAM_MARKS];
	struct mark completions[STREAM_MARKS];
};

/** @return NULL, with the failure recorded, for lack of memory. */
struct stream *stream_create(struct session *s);
void stream_destroy(struct stream *stream);
/** Start on the session's size. */
void stream_reset(struct stream *stream);
/** Go on until each flow has had @p end messages, or time is up, or datagrams have stopped. */
int stream_until(struct stream *stream, uint64_t end);

#endif
