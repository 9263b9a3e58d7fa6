/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file decides how long the service thread may sleep on the eth link, and wakes the thread.
 *
 * A Linux interface signals its frames and its changes through descriptors. A thread that leaves
 * frames in a shard's inbox or batch signals an eventfd. So only a DPDK port needs to be polled.
 */

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_ring.h>

#include "softhca/hca.h"
#include "eth.h"
#include "private_fd.h"

/* A DPDK port's carrier is read at most this often. */
#define CHECK_US 50000
/* The thread polls every BUSY_SLEEP_US for a shard that has had a frame in the last BUSY_FOR_US. */
#define BUSY_SLEEP_US 100
#define BUSY_FOR_US 100000
/*
 * Once a shard has been idle for longer, the thread sleeps for the idle time divided by IDLE_SHARE.
 * A connected QP limits the sleep, because its peer gives up after a few ACK timeouts. ARP and the
 * CM are more patient.
 */
#define IDLE_SHARE 4
#define IDLE_SLEEP_US 2000
#define CONNECTED_SLEEP_US 8000
#define LONGEST_SLEEP_US 500000

enum source { WAKE, FRAMES, CHANGES, SOURCES };

static int
watch(const struct eth_link *eth, int operation, int fd, uint32_t events, enum source source)
{
	struct epoll_event event = {.events = events, .data.u32 = source};

	return fd >= 0 ? epoll_ctl(eth->link.fd, operation, fd, &event) : 0;
}

int
eth_wake_open(struct eth_link *eth, char why[SOFTHCA_WHY_SIZE])
{
	eth->link.fd = private_fd(epoll_create1(EPOLL_CLOEXEC));
	if (eth->link.fd >= 0)
		eth->wake_fd = private_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	/* Each write to an eventfd is an edge, so nothing needs to read wake_fd. */
	if (eth->wake_fd < 0 ||
	    watch(eth, EPOLL_CTL_ADD, eth->wake_fd, EPOLLIN | EPOLLET, WAKE) < 0 ||
	    watch(eth, EPOLL_CTL_ADD, eth->wire->fd, EPOLLONESHOT, FRAMES) < 0 ||
	    watch(eth, EPOLL_CTL_ADD, eth->wire->changes_fd, EPOLLIN, CHANGES) < 0)
		return shca_explain_errno(why, "watch the link");
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		eth->shards[i].asked_at = rte_rdtsc();
	return 0;
}

void
eth_wake(struct eth_link *eth, uint32_t index)
{
	const uint32_t bit = UINT32_C(1) << index;
	const uint64_t one = 1;

	/*
	 * This operation pairs with the one in eth_arm(). Either eth_arm() sees the frame that the
	 * caller has queued, or the caller sees the bit. Unlike write(), syscall() cannot cancel a
	 * thread that holds a lock.
	 */
	if ((__atomic_fetch_and(&eth->asleep, ~bit, __ATOMIC_ACQ_REL) & bit) != 0)
		syscall(SYS_write, eth->wake_fd, &one, sizeof(one));
}

/* Choose whether the wire's next frame signals the link's descriptor. */
static void
arm_wire(struct eth_link *eth, bool armed)
{
	const uint32_t events = EPOLLONESHOT | (armed ? EPOLLIN : 0);

	yield_lock(&eth->arm_lock);
	if (eth->armed != armed && watch(eth, EPOLL_CTL_MOD, eth->wire->fd, events, FRAMES) == 0)
		eth->armed = armed;
	yield_unlock(&eth->arm_lock);
}

static uint64_t
us_since(const struct shca_shard *shard, uint64_t time)
{
	return (shard->now - RTE_MIN(time, shard->now)) / shard->hca->ticks_per_ms * 1000;
}

static uint32_t
back_off(struct eth_shard *own, const struct shca_shard *shard)
{
	const uint64_t idle_us = us_since(shard, RTE_MAX(shard->last_rx_at, own->asked_at));
	const uint64_t limit_us = own->routes > 0 ? CONNECTED_SLEEP_US : LONGEST_SLEEP_US;
	const uint64_t sleep_us = RTE_MIN(idle_us / IDLE_SHARE, limit_us);

	own->expects_nothing = sleep_us > CONNECTED_SLEEP_US;
	return RTE_MAX((uint32_t)sleep_us, (uint32_t)IDLE_SLEEP_US);
}

uint32_t
eth_arm(struct shca_link *link, struct shca_shard *shard)
{
	struct eth_link *eth = (struct eth_link *)link;
	struct eth_shard *own = &eth->shards[shard->index];
	const bool polled = eth_wire_is_polled(eth, shard);

	/* No thread is about to reply, so an ACK that waits for a reply must leave now. */
	shca_shard_flush(shard);
	if (shard->unsent)
		return BUSY_SLEEP_US;
	__atomic_fetch_or(&eth->asleep, UINT32_C(1) << shard->index, __ATOMIC_ACQ_REL);
	if (!rte_ring_empty(own->inbox))
		return 0;
	if (eth->shared)
		return UINT32_MAX;
	/*
	 * While a thread polls the wire, a signal for each frame would only waste time. That thread
	 * may stop without notice, so the service thread looks again soon.
	 */
	if (eth->wire->fd >= 0) {
		arm_wire(eth, !polled);
		if (!polled)
			return UINT32_MAX;
	}
	if (us_since(shard, shard->last_rx_at) < BUSY_FOR_US)
		return BUSY_SLEEP_US;
	return polled ? IDLE_SLEEP_US : back_off(own, shard);
}

/* Take the link's pending signals. Return whether the wire's carrier may have changed. */
static bool
take_signals(struct eth_link *eth)
{
	struct epoll_event events[SOURCES];
	const int count = epoll_wait(eth->link.fd, events, SOURCES, 0);
	bool changed = false;

	for (int i = 0; i < count; i++) {
		changed |= events[i].data.u32 == CHANGES || (events[i].events & EPOLLERR) != 0;
		if (events[i].data.u32 == FRAMES) {
			yield_lock(&eth->arm_lock);
			eth->armed = false;
			yield_unlock(&eth->arm_lock);
		}
	}
	return changed;
}

void
eth_service(struct shca_link *link, struct shca_shard shards[SHCA_SHARDS])
{
	struct eth_link *eth = (struct eth_link *)link;
	struct shca_wire *wire = eth->wire;
	bool check;

	/* The thread is awake, and arms its shards again before it sleeps. */
	if (__atomic_load_n(&eth->asleep, __ATOMIC_RELAXED) != 0)
		__atomic_store_n(&eth->asleep, 0, __ATOMIC_RELAXED);
	check = take_signals(eth);
	if (wire->changes_fd < 0 && rte_rdtsc() >= eth->next_check) {
		eth->next_check = rte_rdtsc() + shca_us_to_ticks(shards->hca, CHECK_US);
		check = true;
	}
	if (!check)
		return;
	shca_set_carrier(shards->hca, wire->ops->check(wire));
	/* The loss of the old interface is reported first, however soon a new one has appeared. */
	if (wire->ops->reattach != NULL && wire->ops->reattach(wire))
		shca_set_carrier(shards->hca, wire->ops->check(wire));
}
