/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What carries packets between HCAs. Calls that name a lane or a route hold that lane's lock. */

#ifndef SHCA_LINK_H
#define SHCA_LINK_H

#include "lane.h"
#include "roce.h"
#include "softhca.h"

/** What the Ethernet and IP headers say. It has no padding, so it can be hashed and compared. */
struct shca_path {
	uint8_t src_gid[ROCE_GID_SIZE];
	uint8_t dst_gid[ROCE_GID_SIZE];
	uint8_t dst_mac[6];
	uint16_t dst_lane;
};

/** A packet that has arrived. The headers are a private copy; the payload may not be. */
struct shca_packet {
	struct roce_headers headers;
	uint32_t header_size;
	uint32_t payload_size; /* without padding */
	const uint8_t *payload;
	const struct shca_path *path;
};

/** A link's way from one lane along one path. */
struct shca_route;

struct shca_link_ops {
	/** @return NULL only if memory has run out: a path that leads nowhere drops packets. */
	struct shca_route *(*route_get)(struct shca_link *link, struct shca_lane *lane,
					const struct shca_path *path);
	void (*route_put)(struct shca_route *route);
	/** @return Where the next packet's payload goes, or NULL if the sender must wait. */
	uint8_t *(*reserve)(struct shca_route *route, uint32_t header_size, uint32_t payload_size);
	/** Send the packet that was reserved last. Not calling this cancels it. */
	void (*commit)(struct shca_route *route, const struct roce_headers *headers);
	/** Pass a burst to shca_arrive(). @return The number of packets. */
	uint32_t (*receive)(struct shca_link *link, struct shca_lane *lane);
	/** Make the link's descriptor readable when the lane next gets a packet. */
	void (*arm)(struct shca_link *link, struct shca_lane *lane);
	/** Connections and clean-up. Called with no lock, and takes those that it needs. */
	void (*service)(struct shca_link *link, struct shca_lane lanes[SHCA_LANES]);
	void (*close)(struct shca_link *link);
};

struct shca_link {
	const struct shca_link_ops *ops;
	int fd;
	uint8_t mac[6];
	uint8_t ip[ROCE_GID_SIZE];
};

int shca_shm_open(const struct softhca_options *options, struct shca_link **link,
		  char why[SOFTHCA_WHY_SIZE]);

/** Hand a packet to the engine, by way of the injected faults. */
void shca_arrive(struct shca_lane *lane, const struct shca_packet *packet);

#endif
