/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file defines a shard, which is an independently locked part of the software HCA. A shard has
 * its own QPs, their timers, and its own rings on the link.
 *
 * A QP's UAR determines its shard. Drivers give each thread its own UAR, so threads rarely contend
 * for a shard. The low bits of a QP number hold the shard's index, which lets a sender steer a
 * packet to the right shard. The shard's lock protects everything in the shard, and firmware
 * commands take the locks of all shards.
 */

#ifndef SHCA_SHARD_H
#define SHCA_SHARD_H

#include <sys/queue.h>

#include <rte_common.h>

#include "roce.h"
#include "yield_lock.h"

#define SHCA_LOG_SHARDS 3
#define SHCA_SHARDS (1u << SHCA_LOG_SHARDS)
/*
 * The eth link may hold an ACK for about 4 ms. It holds none for a program that chooses an ACK
 * timeout below this value, because the program's peers probably have the same timeout.
 */
#define SHCA_SHORT_TIMEOUT_US 16000
#define SHCA_PEER_BUCKETS 256u

TAILQ_HEAD(shca_qp_list, shca_qp);
LIST_HEAD(shca_peer_list, shca_peer);

enum shca_stat {
	SHCA_RX_PACKETS,
	SHCA_RX_BYTES,
	SHCA_TX_PACKETS,
	SHCA_TX_BYTES,
	/*
	 * The driver reads the four packet and byte counters above with firmware commands, as on a
	 * card. The counters below exist only in the software HCA, and are read with
	 * softhca_counter().
	 */
	SHCA_RX_MALFORMED,
	SHCA_RX_TRUNCATED,
	SHCA_RX_BAD_ICRC,
	SHCA_RX_MISADDRESSED,
	SHCA_RX_NO_QP,
	SHCA_RX_BAD_QKEY,
	SHCA_RX_STALE,
	SHCA_RX_NO_RULE,
	SHCA_RX_MISSED,
	SHCA_PORT_DROPS,
	SHCA_TX_NO_PEER,
	SHCA_TX_STALLED,
	SHCA_LINK_REFUSED,
	SHCA_BAD_DOORBELLS,
	SHCA_EVENTS_LOST,
	SHCA_FAULT_LOST,
	SHCA_FAULT_DUPLICATED,
	SHCA_FAULT_REORDERED,
	SHCA_COMMANDS,
	SHCA_COMMANDS_HELD,
	SHCA_STATS,
};

/**
 * A queue of incoming packets for one shard (a group of QPs with one lock). When another shard
 * receives a packet for one of these QPs, it adds the packet here. The queue has its own lock,
 * because that other shard does not hold this shard's lock.
 */
struct shca_inter_shard_queue {
	struct yield_lock lock;
	uint32_t count;
	STAILQ_HEAD(, shca_queued_packet) packets;
};

/*
 * The objects that a shard has used most recently, or NULL. The next message often uses the same
 * ones, and the CPU can then start on an object before it has decoded the object's number.
 */
struct shca_recent {
	struct shca_qp *sender;
	struct shca_qp *receiver; /* This QP is known to suit the fast path. */
	const struct shca_mkey *source; /* The mkey from which a message was sent. */
	const struct shca_mkey *sink; /* The mkey of a receive's buffer. */
	const struct shca_mkey *target; /* The mkey of an incoming RDMA write. */
};

struct shca_shard {
	struct yield_lock lock;
	/*
	 * The number of times that the whole HCA has been locked, as for a firmware command. While
	 * the number stays the same, so does the configuration of the port and of every queue.
	 */
	uint64_t epoch;
	struct shca_recent recent;
	/*
	 * The cache line to which the link will probably write the shard's next packet, or NULL.
	 * The address is only ever prefetched, so the memory need not exist any more.
	 */
	const void *next_tx_line;
	uint32_t index;
	uint32_t qps;
	/*
	 * Set while the link holds outgoing packets in a buffer. The link's flush() sends them.
	 * Store this flag atomically, because it is also read without the lock.
	 */
	bool unsent;
	/* Set once any of the shard's QPs has had an ACK timeout below SHCA_SHORT_TIMEOUT_US. */
	bool has_short_timeout;
	/* Cached TSC value, refreshed before each round of packet and timer processing. */
	uint64_t now;
	/*
	 * TSC time at which an application thread last polled this shard. It is read without the
	 * lock.
	 */
	uint64_t polled_at;
	/*
	 * TSC time at which the sleeping service thread will next run this shard. It is 0 if that
	 * thread is awake, or looks at the shard regularly (see service.c). Access it atomically.
	 */
	uint64_t service_at;
	uint64_t last_rx_at; /* TSC time at which the shard last received a packet. */
	uint64_t next_timer; /* TSC time before which no QP timer expires. */
	struct softhca *hca;
	/* Fault injection state, or NULL if fault injection has never been enabled. */
	struct shca_faults *faults;
	struct shca_qp_list active; /* QPs that have new packets to send or WQEs to flush. */
	TAILQ_HEAD(, shca_peer) busy; /* Peers for which QPs or datagrams are waiting. */
	/* QPs in the error state. Their doorbell records are polled for new receives to flush. */
	struct shca_qp_list failed;
	struct shca_inter_shard_queue inter_shard;
	uint64_t stats[SHCA_STATS];
	uint64_t worked_at; /* TSC time at which a QP last had new work, or did any. */
	uint64_t watched_at; /* TSC time at which failed QPs were last polled. */
	struct shca_timer *timers; /* The heap of QP timers; see transport/timer.c. */
	uint32_t timer_count;
	uint32_t timer_capacity;
	struct shca_peer_list peers[SHCA_PEER_BUCKETS];
	/*
	 * If an outgoing packet is going to be dropped, the sender writes its payload here instead
	 * of to the link. The shared-memory link also holds a multicast payload here before sending
	 * it.
	 */
	uint8_t scratch_payload[ROCE_MAX_MTU];
} __rte_cache_aligned;

static inline void
shca_prefetch_for_writing(const void *at)
{
#ifdef __x86_64__
	__asm__("prefetchw (%0)" : : "r"(at));
#else
	__builtin_prefetch(at, 1);
#endif
}

/*
 * Call this function when the shard is about to send a packet. The peer's core is polling the
 * packet's cache line, and can give the line up while the packet is being prepared.
 */
static inline void
shca_shard_expect_tx(const struct shca_shard *shard)
{
	if (shard->next_tx_line != NULL)
		shca_prefetch_for_writing(shard->next_tx_line);
}

/* The next two functions are defined in service.c. */
/** Make the service thread look at a shard soon. The caller need not hold the shard's lock. */
void shca_service_wake(struct shca_shard *shard);
void shca_service_check(struct shca_shard *shard);

/**
 * Unlock a shard in which the caller may have left work, such as a timer or a half-sent message.
 * Wake the service thread if it would otherwise sleep through that work.
 */
static inline void
shca_shard_release(struct shca_shard *shard)
{
	if (unlikely(__atomic_load_n(&shard->service_at, __ATOMIC_RELAXED) != 0))
		shca_service_check(shard);
	yield_unlock(&shard->lock);
}

/** Return whether the shard has packets to send or WQEs to flush. */
static inline bool
shca_shard_has_work(const struct shca_shard *shard)
{
	return !TAILQ_EMPTY(&shard->active) || !TAILQ_EMPTY(&shard->busy);
}

static inline uint32_t
shca_shard_of_qpn(uint32_t qpn)
{
	return qpn % SHCA_SHARDS;
}

#endif
