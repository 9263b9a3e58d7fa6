/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file decides what happens to a frame whose peer's queue is full. The port can wait for room,
 * which loses nothing, but holds up the frames for all other peers. Or it can drop the frame.
 *
 * Waiting is right as long as it delays nobody else: when the peer is the only destination, or when
 * the other destinations have a backlog too. A peer therefore runs up a debt only for the time in
 * which it has a backlog while other peers take their frames at once. A peer whose debt reaches the
 * limit is slow. The port does not wait for a slow peer until the debt has drained away, or until
 * no other peer has traffic.
 */

#include "ipoib.h"

/* The longest time for which the port waits for one frame, even if no other peer has traffic. */
#define STALL_MS 100u
/*
 * A millisecond of backlog adds this much debt, and every millisecond takes 1 away. A peer can
 * therefore have a backlog for an eighth of the time, as after a hiccup, without becoming slow.
 */
#define DEBT_PER_MS 8u
#define MAX_DEBT (STALL_MS * (DEBT_PER_MS - 1))
/*
 * For each frame that another peer takes at once, up to this much time with a backlog adds debt. So
 * a few frames a second to other peers, such as pings, never make a busy peer slow.
 */
#define EXPOSURE_PER_FRAME_MS 25u
/* Other peers count as having traffic for this long after their latest frame. */
#define TRAFFIC_MS 250u

static bool
others_have_traffic(const struct rdmadev_ipoib *port)
{
	return port->running_ms - port->served_at < TRAFFIC_MS;
}

static bool
awaits_connection(const struct rdmadev_ipoib *port, const struct ipoib_peer *peer)
{
	return peer->context.state != IPOIB_READY && ipoib_uses_connection(port, peer);
}

/* Frames that wait for a connection say nothing about the peer's speed. */
static bool
has_backlog(const struct rdmadev_ipoib *port, const struct ipoib_peer *peer)
{
	return peer->waiting_count > 0 && !awaits_connection(port, peer);
}

void
ipoib_pace_update(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	struct ipoib_pace *pace = &peer->pace;
	const uint64_t elapsed = port->running_ms - pace->accounted_at;
	const uint64_t frames = port->prompt_frames - pace->prompt_frames_seen;
	uint64_t charged = 0, debt;

	if (elapsed == 0)
		return;
	pace->accounted_at = port->running_ms;
	pace->prompt_frames_seen = port->prompt_frames;
	pace->exposure_ms =
		(uint32_t)RTE_MIN(pace->exposure_ms + frames * EXPOSURE_PER_FRAME_MS, 2 * STALL_MS);
	/* While a slow peer's frames are dropped, the others may build up backlogs of their own. */
	if (has_backlog(port, peer))
		charged = pace->is_slow && others_have_traffic(port)
				  ? elapsed
				  : RTE_MIN(elapsed, pace->exposure_ms);
	pace->exposure_ms -= (uint32_t)RTE_MIN(elapsed, pace->exposure_ms);
	debt = pace->debt + charged * DEBT_PER_MS;
	pace->debt = (uint32_t)RTE_MIN(debt - RTE_MIN(debt, elapsed), MAX_DEBT);
	if (pace->debt == 0 || pace->debt == MAX_DEBT)
		pace->is_slow = pace->debt == MAX_DEBT;
}

bool
ipoib_pace_may_block(struct rdmadev_ipoib *port, struct ipoib_peer *peer)
{
	struct ipoib_pace *pace = &peer->pace;
	uint64_t waited;

	if (pace->full_since == 0) {
		pace->full_since = port->now;
		pace->full_since_running = port->running_ms;
	}
	/* A connection's set-up advances only in bursts, so gaps between them do not count. */
	waited = awaits_connection(port, peer) ? port->running_ms - pace->full_since_running
					       : port->now - pace->full_since;
	return waited < STALL_MS && !(pace->is_slow && others_have_traffic(port));
}
