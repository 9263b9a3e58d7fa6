/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file defines the software HCA's QP, and declares the transport functions that act on it. */

#ifndef SHCA_QP_H
#define SHCA_QP_H

#include "softhca/hca.h"
#include "offload.h"

/* Service type of a raw Ethernet SQ or RQ. No QP context uses this value. */
#define SHCA_ST_RAW 0xff
/*
 * Maximum number of packets that a QP sends each time it is scheduled. The requester and the
 * responder each have this budget.
 */
#define SHCA_TURN_BUDGET 32

/**
 * The parsed form of a send WQE. It is stored in qp->sends at the index of the WQE's first WQEBB.
 */
struct shca_send {
	uint32_t psn;
	uint32_t packets;
	uint32_t length;
	uint8_t opcode;
	uint8_t flags;
	uint8_t ds;
	/* If nonzero, the WQE completes with this error once all earlier WQEs have completed. */
	uint8_t syndrome;
};

/*
 * The send state of a QP. The first four fields are free-running SQ indices, counted in WQEBBs,
 * with done <= next <= parsed <= submitted:
 * - done: the oldest uncompleted WQE.
 * - next: the next WQE to transmit.
 * - parsed: the next WQE to parse.
 * - submitted: the end of the WQEs for which the driver has rung a doorbell.
 */
struct shca_requester {
	uint16_t done;
	uint16_t next;
	uint16_t parsed;
	uint16_t submitted;
	/*
	 * Four PSNs, with unacked <= next_psn <= sent_psn <= free_psn:
	 * - unacked: the oldest unacknowledged PSN.
	 * - next_psn: the next PSN to transmit.
	 * - sent_psn: the first PSN that has never been sent.
	 * - free_psn: the first PSN that is not yet assigned to a WQE.
	 */
	uint32_t unacked;
	uint32_t next_psn;
	uint32_t sent_psn;
	uint32_t free_psn;
	uint32_t ack_req_psn; /* PSN just after the newest packet that had the AckReq bit set. */
	uint32_t ack_request_mask;
	/*
	 * The fields from window to round_trip hold the congestion control state; see congestion.h.
	 */
	uint32_t window;
	uint32_t threshold;
	uint32_t credit;
	uint32_t window_ack_mask;
	uint32_t timed_psn;
	/* TSC time at which the current round-trip measurement began, or 0 if none is running. */
	uint64_t timed_at;
	uint64_t round_trip;
	/* Number of RDMA reads and atomics that have been sent and have not completed. */
	uint8_t reads;
	uint8_t max_reads;
	uint8_t retries;
	uint8_t retries_left;
	/* Retries that were used up with nothing sent. An answer from the peer restores them. */
	uint8_t unsent_retries;
	uint8_t rnr_retries;
	uint8_t rnr_retries_left;
	/* A retransmission has started, and no packet has been acknowledged since then. */
	bool rewound;
	bool rnr_wait;
	/*
	 * Set once the connection has lost a packet. From then on, the QP retransmits
	 * unacknowledged packets early, without waiting for the full ACK timeout.
	 */
	bool lossy;
	/* The ACK timeout expired while a retransmission was waiting for its turn to be sent. */
	bool held_back;
	uint64_t timeout; /* ACK timeout in TSC ticks, or 0 for no timeout. */
	uint64_t expiry; /* TSC time at which the ACK timeout expires. */
	/*
	 * The TSC time at which the QP began to wait for its next ACK or response, and the time at
	 * which it last sent the request again. They are equal until the first retry.
	 */
	uint64_t waiting_since;
	uint64_t sent_at;
	/* TSC ticks to wait for an ACK before retransmitting early, ahead of the ACK timeout. */
	uint64_t early;
};

/**
 * The responder's record of an incoming RDMA read or atomic. The record is kept after the response
 * is sent, so that the responder can answer a duplicate request.
 */
struct shca_response {
	/* The address to read for an RDMA read, or the original value for an atomic. */
	uint64_t value;
	uint32_t rkey;
	uint32_t length;
	uint32_t psn;
	uint32_t packets;
	/*
	 * Index of the first packet to send in this RDMA read response. It is normally 0, but a
	 * retransmitted read request may ask to resume partway through the data.
	 */
	uint32_t first;
	uint32_t next;
	uint32_t msn;
	bool atomic;
};

enum shca_message { SHCA_NO_MESSAGE, SHCA_IN_SEND, SHCA_IN_WRITE };

struct shca_responder {
	uint32_t psn; /* PSN that the responder expects next. */
	uint32_t msn;
	uint32_t rights;
	enum shca_message message;
	/* Number of bytes of the current message that have been written to memory. */
	uint32_t bytes_received;
	uint32_t write_rkey;
	uint32_t write_length;
	uint64_t write_addr;
	uint16_t recv_index;
	bool holds_recv;
	/*
	 * A NAK has been issued for the expected PSN, so packets with later PSNs get no further
	 * NAK.
	 */
	bool nak_sent;
	bool ack_due;
	/* The QP will enter the error state as soon as the pending NAK has been sent. */
	bool error_pending;
	uint8_t ack_syndrome;
	uint8_t error_event;
	uint8_t rnr_timer;
	uint8_t max_reads;
	/* Index of the entry in responses[] that the next RDMA read or atomic will overwrite. */
	uint8_t oldest;
	uint16_t pending; /* Bit mask of the entries in responses[] that have packets to send. */
	/*
	 * Bit mask of the entries in responses[] whose first transmission has not finished.
	 * Resending a response for a duplicate request does not set its bit again.
	 */
	uint16_t unanswered;
	struct shca_response responses[1 << SHCA_LOG_MAX_READS];
};

/** The events from which pcie.c works out a QP's PCIe transactions, if tracing is on. */
struct shca_pcie_counts {
	uint64_t doorbells;
	uint64_t wqes;
	uint64_t copies; /* Number of doorbells that were BlueFlame copies. */
	uint64_t copied_wqebbs;
	uint64_t reads; /* Number of DMA reads, except those that fetch send WQEs. */
	uint64_t writes;
};

struct shca_qp {
	/* The fields from obj to rq, inclusive, are set when the QP is created. */
	struct shca_object obj;
	uint32_t qpn;
	uint8_t service;
	/* Size of the largest received message that is scattered to its CQE: 0, 32 or 64 bytes. */
	uint8_t recv_scatter;
	bool has_rq;
	bool strips_tags;
	/*
	 * Set if the queue does not flush its WQEs in the error state. Only a raw Ethernet queue
	 * can be created that way.
	 */
	bool never_flushes;
	bool real_time; /* CQE timestamps give the time of day instead of the free-running clock. */
	rte_be32_t user_index;
	bool is_qp1; /* This UD QP is the GSI QP, which packets address as QP number 1. */
	/* RDMA read and atomic responses of up to this many bytes are delivered inside the CQE. */
	uint8_t send_scatter;
	struct shca_object *tis;
	struct shca_shard *shard;
	struct shca_object *pd;
	struct shca_uar *uar;
	struct shca_cq *send_cq;
	struct shca_cq *recv_cq;
	struct shca_srq *srq;
	struct shca_send *sends;
	uint32_t sq_wqebbs; /* Size of the SQ in WQEBBs, or 0 if the QP has no SQ. */
	struct shca_pages sq_ring;
	struct shca_pages record;
	struct shca_recv_ring rq;

	/* shca_qp_reset() zeroes every field from `state` to `resp`, inclusive. */
	enum prm_qp_state state;
	uint8_t log_mtu;
	bool is_active;
	bool is_watched;
	bool drained;
	bool responder_first;
	bool has_many_peers; /* This UD QP has sent to more than one MAC address. */
	uint32_t max_message;
	uint32_t remote_qpn;
	uint32_t qkey;
	uint16_t pkey;
	/* The shard's epoch when the QP was last found to suit the fast path for receiving. */
	uint64_t suited_in;
	/* TSC time at which the QP's timer fires, or 0 if the timer is stopped. */
	uint64_t deadline;
	/* The time of the QP's entry in the heap of timers, or 0 if it has no entry. */
	uint64_t timer_due;
	uint32_t timer_index;
	struct shca_route *route;
	/* An RC QP's peer. A UD QP has a peer only while its next datagram waits for a turn. */
	struct shca_peer *peer;
	struct shca_qp_list *waits_in; /* The peer's queue in which the QP is waiting, or NULL. */
	uint64_t queued_at; /* TSC time at which the QP last went to the back of that queue. */
	struct shca_counter_set *counter_set;
	struct shca_path path; /* For a UD QP, only dst_mac is set, to the last destination. */
	TAILQ_ENTRY(shca_qp) active_link;
	TAILQ_ENTRY(shca_qp) waiting_link;
	TAILQ_ENTRY(shca_qp) failed_link;
	struct shca_requester req;
	struct shca_responder resp;

	/* The QP context that QUERY_QP returns. shca_qp_reset() does not clear it. */
	uint8_t context[PRM_SIZE(qpc)];
	/* Holds a small RDMA read or atomic response until it is copied into the send CQE. */
	uint8_t response_data[2 * PRM_CQE_SCATTER_SIZE];
	struct shca_pcie_counts pcie;
};

/**
 * The state of a QP's turn to send, which the scheduler gives to each active QP in rotation.
 * - budget: the number of packets that the QP may still send in this turn.
 * - more: set if the QP has work left and must be scheduled again.
 */
struct shca_turn {
	uint32_t budget;
	bool more;
};

/*
 * BTH opcodes for masked atomics. The packets that cards use are not publicly documented, so
 * these opcodes are our own, from InfiniBand's manufacturer-specific range.
 *
 * In a request, a RETH gives the target's address and size, and the payload holds the WQE's
 * operands unchanged. The response is an ordinary atomic acknowledgement.
 */
enum { SHCA_RC_MASKED_COMPARE_SWAP = 0xc0, SHCA_RC_MASKED_FETCH_ADD = 0xc1 };

enum shca_packet_kind {
	SHCA_PACKET_INVALID,
	SHCA_PACKET_SEND,
	SHCA_PACKET_WRITE,
	SHCA_PACKET_READ,
	SHCA_PACKET_ATOMIC,
	SHCA_PACKET_READ_RESPONSE,
	SHCA_PACKET_ATOMIC_ACK,
	SHCA_PACKET_ACK,
	SHCA_PACKET_DATAGRAM,
};

struct shca_opcode {
	uint8_t kind;
	uint8_t header_size;
	bool first : 1;
	bool last : 1;
	bool immediate : 1;
	bool payload : 1;
} __rte_aligned(4);

extern const struct shca_opcode shca_opcodes[UINT8_MAX + 1];

static inline struct shca_qp *
shca_find_qp(const struct softhca *hca, uint32_t qpn)
{
	struct shca_qp *qp = shca_find(hca, SHCA_QP, qpn >> SHCA_LOG_SHARDS);

	return qp != NULL && qp->qpn == qpn ? qp : NULL;
}

static inline struct shca_send *
shca_send_at(const struct shca_qp *qp, uint16_t index)
{
	return &qp->sends[index & (qp->sq_wqebbs - 1)];
}

static inline bool
shca_qp_receives(const struct shca_qp *qp)
{
	return qp->state >= PRM_QPC_STATE_RTR && qp->state != PRM_QPC_STATE_ERR;
}

static inline void
shca_count(struct shca_qp *qp, enum shca_counter counter)
{
	if (qp->counter_set != NULL)
		qp->counter_set->shards[qp->shard->index].values[counter]++;
}

static inline void
shca_qp_activate(struct shca_qp *qp)
{
	if (!qp->is_active)
		TAILQ_INSERT_TAIL(&qp->shard->active, qp, active_link);
	qp->is_active = true;
}

/* The following functions are defined in timer.c. */
/** Make room for a timer for each of the shard's QPs. Return false if memory has run out. */
bool shca_timers_reserve(struct shca_shard *shard);
void shca_timers_free(struct shca_shard *shard);
/** Move the QP's entry in the heap forward to qp->deadline, or create the entry. */
void shca_timer_advance(struct shca_qp *qp);
void shca_timer_remove(struct shca_qp *qp);
/** Handle a limited number of the timers that have expired. */
void shca_timers_run(struct shca_shard *shard);

/** Start or restart the QP's timer. To stop the timer, set qp->deadline to 0. */
static inline void
shca_qp_set_deadline(struct shca_qp *qp, uint64_t deadline)
{
	qp->deadline = deadline;
	if (unlikely(qp->timer_due == 0 || deadline < qp->timer_due))
		shca_timer_advance(qp);
}

/* Free the peers that remain after all of a shard's QPs are destroyed. Defined in peer.c. */
void shca_peers_free(struct shca_shard *shard);

/* The following functions are defined in schedule.c. */
/** Give turns to a limited number of QPs. Return the number of turns in which work was done. */
uint32_t shca_schedule(struct shca_shard *shard);
/**
 * Check the next few failed QPs, of which there must be at least one, and schedule those that have
 * new receives to flush.
 */
void shca_watch_failed(struct shca_shard *shard);

/* The following functions are defined in qp.c. */
/**
 * Assign a new QP to a shard (an independently locked group of QPs). The ID of the QP's UAR
 * determines the shard. Also set the QP number, whose low bits hold the shard's index.
 */
void shca_qp_enter_shard(struct softhca *hca, struct shca_qp *qp, const struct shca_uar *uar);
void shca_qp_adjust_shard_counts(struct shca_qp *qp, int change);
void shca_qp_reset(struct shca_qp *qp);
/** Set the user index and the timestamp format that the QP's CQEs will carry. */
void shca_qp_set_cqe_fields(const struct softhca *hca, struct shca_qp *qp, uint32_t user_index,
			    uint32_t ts_format);
/**
 * Add the QP's user index and a timestamp to a CQE, and write the CQE to @p cq. If the CQE cannot
 * be written, the QP enters the error state.
 */
void shca_qp_complete(struct shca_qp *qp, struct shca_cq *cq, struct prm_cqe64 *cqe);
/** Write a CQE as shca_qp_complete() does, with a payload of 1 to 64 bytes scattered to the CQE. */
void shca_qp_complete_inline(struct shca_qp *qp, struct shca_cq *cq, struct prm_cqe64 *cqe,
			     const uint8_t *payload, uint32_t size);
/** Move the QP to the error state. Its WQEs are flushed when the QP is next scheduled. */
void shca_qp_fail(struct shca_qp *qp);
/**
 * Move the QP to the error state and raise an asynchronous event. Use this function for errors that
 * no CQE reports.
 */
void shca_qp_fail_with_event(struct shca_qp *qp, enum prm_event_type event);
/**
 * Complete the oldest send WQE. If @p syndrome is nonzero, the WQE completes with that error, and
 * the QP (or only the SQ of a UD QP) enters the error state.
 */
void shca_send_complete(struct shca_qp *qp, uint8_t syndrome);
/**
 * Let a QP send a limited number of packets, or flush its WQEs if it is in an error state.
 * @param more Set to true if the QP has work left and must be scheduled again.
 * @return The number of packets sent and WQEs flushed.
 */
uint32_t shca_qp_turn(struct shca_qp *qp, bool *more);

/* The following functions, in fast_path.c, return false if the slow path must be used instead. */
/** Send the next posted WQE of an RC QP on the fast path. The QP must be in the RTS state. */
bool shca_fast_path_send(struct shca_qp *qp);
/** Send the ACK of a QP that has nothing else to send. */
bool shca_fast_path_acknowledge(struct shca_qp *qp);

/**
 * Check a packet that the fast path has not handled, and pass it to its QP. Defined in deliver.c.
 * @param qp The QP that the packet names, or NULL if the shard has no such QP.
 */
void shca_deliver_slow(struct shca_shard *shard, struct shca_qp *qp,
		       const struct shca_packet *packet);

/* Send request packets for an RC QP's posted WQEs. Defined in requester.c. */
void shca_requester_send(struct shca_qp *qp, struct shca_turn *turn);

/* The following functions are defined in retransmit.c. */
void shca_requester_receive(struct shca_qp *qp, const struct shca_packet *packet);
void shca_requester_start_timer(struct shca_qp *qp);
/** Give the peer a whole ACK timeout to answer a request that is being sent again. */
void shca_requester_restart_timer(struct shca_qp *qp);
void shca_requester_timer(struct shca_qp *qp);

/* The following functions are defined in responder.c. */
void shca_responder_receive(struct shca_qp *qp, const struct shca_packet *packet);
/**
 * Reject the request at the expected PSN with a fatal NAK. The QP enters the error state once the
 * NAK has been sent.
 * @param event The asynchronous event to raise, or 0 if a CQE has already reported the error.
 */
void shca_responder_refuse(struct shca_qp *qp, uint8_t nak, uint8_t event);

/* Send an RC QP's pending read responses, atomic responses and ACK. Defined in response.c. */
void shca_responder_send(struct shca_qp *qp, struct shca_turn *turn);

/* The following functions are defined in inter_shard.c. */
void shca_inter_shard_post(struct shca_shard *from, const struct shca_qp *qp,
			   const struct shca_packet *packet);
void shca_inter_shard_post_frame(struct shca_shard *from, const struct shca_qp *rq,
				 const uint8_t *frame, uint32_t size,
				 const struct shca_rx_metadata *metadata);
uint32_t shca_inter_shard_deliver(struct shca_shard *shard);

/* The following function is defined in masked_atomic.c. */
/**
 * Execute a masked atomic request that the caller has validated. The target must be aligned, and
 * must be 4 or 8 bytes long.
 * @return The target's original value.
 */
uint64_t shca_masked_atomic_run(const struct shca_packet *packet, void *target, uint32_t size);

/* The following functions are defined in raw.c. */
/**
 * Send the frames of a raw Ethernet WQE. If a frame cannot be sent yet, set turn->more.
 * @return 0, or the syndrome for an error CQE.
 */
uint8_t shca_raw_send(struct shca_qp *qp, struct shca_send *send, const uint8_t *wqe,
		      struct shca_turn *turn);
/** Receive a frame on a raw Ethernet RQ. Stripping a VLAN tag modifies @p frame in place. */
void shca_raw_receive(struct shca_qp *qp, uint8_t *frame, uint32_t size,
		      const struct shca_rx_metadata *metadata);

/* The following function is defined in umr.c. */
/** Execute a UMR WQE, which modifies an mkey. Return 0, or the syndrome for an error CQE. */
uint8_t shca_umr_run(struct shca_qp *qp, const struct shca_send *send, const uint8_t *wqe);

/*
 * The following functions are defined in datagram.c. shca_datagram_send() executes the send WQEs of
 * raw Ethernet SQs and UMR QPs as well as those of UD QPs.
 */
void shca_datagram_send(struct shca_qp *qp, struct shca_turn *turn);
void shca_datagram_receive(struct shca_qp *qp, const struct shca_packet *packet);

#endif
