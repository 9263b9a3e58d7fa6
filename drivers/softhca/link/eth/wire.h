/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file defines a "wire", the device on which the eth link sends and receives frames. The link
 * makes sure that only one thread receives and only one thread transmits at a time.
 */

#ifndef SHCA_WIRE_H
#define SHCA_WIRE_H

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "softhca/link/link.h"

#define SHCA_WIRE_BURST 32

struct shca_wire;

struct shca_wire_ops {
	uint16_t (*receive)(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t max);
	/**
	 * Transmit frames, and return how many were accepted. The caller retries the others later.
	 */
	uint16_t (*transmit)(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t count);
	/**
	 * Return whether the port or interface has a carrier. The service thread calls this
	 * operation when changes_fd is readable, or periodically if there is no such descriptor.
	 */
	bool (*check)(struct shca_wire *wire);
	void (*close)(struct shca_wire *wire);
	/** Make the port or interface receive frames sent to @p mac. This operation may be NULL. */
	bool (*accept_mac)(struct shca_wire *wire, const uint8_t mac[6]);
	/**
	 * If check() has found the interface gone, look for a new one of the same name. This
	 * operation may be NULL.
	 * @return Whether the wire has moved to a new interface.
	 */
	bool (*reattach)(struct shca_wire *wire);
};

struct shca_wire {
	const struct shca_wire_ops *ops;
	/*
	 * The link that uses this port or interface. When the link is opened, it copies its
	 * addresses and MTU from the port or interface. Values in the device's options take
	 * precedence.
	 */
	struct shca_link *link;
	struct rte_mempool *pool;
	/* A file descriptor that is readable when frames are waiting, or -1 if there is none. */
	int fd;
	/* A file descriptor that is readable when the carrier may have changed, or -1. */
	int changes_fd;
};

/**
 * Explain why a system call has failed, and return the negative errno.
 * @param action What could not be done, as in "open a socket".
 */
static inline int
shca_explain_errno(char why[SOFTHCA_WHY_SIZE], const char *action)
{
	const int error = errno;

	return shca_explain(why, error, "cannot %s: %s%s", action, strerror(error),
			    error == EMFILE ? ". Raise the limit with `ulimit -n`" : "");
}

typedef int shca_wire_opener_t(const struct softhca_options *options, struct shca_link *link,
			       struct shca_wire **wire, char why[SOFTHCA_WHY_SIZE]);
shca_wire_opener_t shca_port_open, shca_iface_open, shca_shared_open;

/* The following function is defined in port.c. */
/**
 * Find the DPDK port that the port= option names. The link takes the port's MAC address and MTU,
 * unless the options gave other values.
 */
int shca_port_find(const struct softhca_options *options, struct shca_link *link, uint16_t *port,
		   char why[SOFTHCA_WHY_SIZE]);

/* Dequeue the frames that the application must transmit on a shared port. Defined in shared.c. */
uint16_t shca_shared_output(struct shca_wire *wire, struct rte_mbuf **frames, uint16_t max);

/* The following functions are defined in pool.c. */
/**
 * Set wire->pool to an mbuf pool whose buffers fit the link's MTU.
 * @param gapless Lay the mbufs out contiguously, as af_xdp needs. Such mbufs have no IOVA.
 */
int shca_pool_get(struct shca_wire *wire, int socket, bool gapless, char why[SOFTHCA_WHY_SIZE]);
void shca_pool_put(struct rte_mempool *pool);
/** Create an rte_ring on the C heap, so that it needs no DPDK memory and no unique name. */
struct rte_ring *shca_ring_create(uint32_t size, unsigned int flags);
/** Free a ring and the mbufs that are still in it. */
void shca_ring_free(struct rte_ring *ring);

#endif
