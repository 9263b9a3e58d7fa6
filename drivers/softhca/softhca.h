/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file declares the external interface of the software HCA. Like a card, the HCA accepts
 * firmware commands and doorbells, and accesses memory by DMA.
 *
 * The HCA has no thread of its own. It does its work inside softhca_doorbell(), softhca_poll(),
 * softhca_progress() and softhca_service(), which may run concurrently on different threads.
 */

#ifndef SOFTHCA_H
#define SOFTHCA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "net_options.h"
#include "profile.h"

#define SOFTHCA_FABRIC_MAX 32
#define SOFTHCA_WHY_SIZE 320
#define SOFTHCA_HOLD_ALL UINT32_MAX

struct rte_mbuf;
struct softhca;
struct shca_link;

/** The bus through which the HCA accesses host memory. The HCA has no other access to memory. */
struct softhca_bus {
	/**
	 * Translate a bus address (IOVA) to a CPU address.
	 * @param run Receives the number of bytes from @p iova on that are contiguous for the CPU.
	 * @return The CPU address, or NULL if @p iova is not mapped for this kind of access.
	 */
	uint8_t *(*translate)(void *context, uint64_t iova, bool write, uint64_t *run);
	void *context;
	/**
	 * Set if memory always stays mapped while the HCA's objects use it. The HCA may then cache
	 * address translations.
	 */
	bool stable;
	/**
	 * Deliver an interrupt. The calling thread holds the lock of the EQ, so the function must
	 * not call the HCA. Inside the driver's process, it may write to the EQ's doorbells.
	 */
	void (*interrupt)(void *context, uint32_t vector);
	/**
	 * Have softhca_service() called soon. This function may be NULL if one thread makes all
	 * calls to the HCA, and calls softhca_service() before it sleeps.
	 */
	void (*wake)(void *context);
	/*
	 * The remaining fields are set only when the HCA runs as a PCI device, and are otherwise
	 * zero.
	 */
	uint32_t vectors;
	/* If set, the firmware asks the driver for pages of host memory, as a real card does. */
	bool lends_pages;
};

/** The options that softhca_configure() can change while the HCA is running. */
struct softhca_live {
	/*
	 * loss, dup and reorder are the fractions of received packets to drop, duplicate and
	 * reorder.
	 */
	double loss;
	double dup;
	double reorder;
	uint32_t seed;
	char pcap[256];
	/* The opcode of the firmware commands that must wait, SOFTHCA_HOLD_ALL, or 0 for none. */
	uint32_t hold;
};

/** The options that are parsed from the key=value pairs in a device's name. */
struct softhca_options {
	enum softhca_model model;
	bool vf;
	struct softhca_variant variant;
	char fabric[SOFTHCA_FABRIC_MAX + 1];
	bool infiniband;
	/* Milliseconds from InfiniBand link-up until the simulated subnet manager assigns a LID. */
	uint32_t sm_delay;
	/*
	 * Send real Ethernet frames (the eth link) instead of using shared memory (the shm link).
	 * The next five fields apply only to the eth link.
	 */
	bool eth;
	char port[64];
	char iface[16];
	/* The MAC address is aligned because DPDK reads it as 16-bit words. */
	_Alignas(uint16_t) uint8_t mac[6];
	uint32_t mtu; /* IP MTU, or 0 to use the MTU of the DPDK port or Linux interface. */
	bool shared;
	/*
	 * Receive all frames from a Linux interface, not only RoCE, ARP and ICMPv6. This field is
	 * set when the HCA runs as a PCI device, and has no key=value option.
	 */
	bool all_frames;

	/*
	 * Network options. The software HCA uses only the IP address, net.ip. The other fields are
	 * for the mlx5 driver that runs on top of it.
	 */
	struct net_options net;
	struct softhca_live live;
	/*
	 * Number of pages at the start of the on-chip memory (MEMIC) window that the firmware
	 * treats as already in use. It refuses to allocate from them.
	 */
	uint32_t memic_busy;
	bool blueflame;
	/*
	 * If set, the mlx5 driver treats the UARs as a write-combining mapping. Otherwise it treats
	 * them as uncached, as under VFIO.
	 */
	bool write_combining;
	/*
	 * If clear, the HCA behaves as if each 64-byte write reached it in pieces, so a BlueFlame
	 * copy acts as a plain doorbell.
	 */
	bool whole_writes;
	/*
	 * If set, the mlx5 driver asks the HCA to return the results of RDMA atomic operations in
	 * host byte order.
	 */
	bool host_atomics;
	/* Name of a file in which to record commands and WQEs, or an empty string. */
	char trace[256];
};

/**
 * Parse a comma-separated list of key=value options.
 * @return 0, or a negative errno with an error message in @p why.
 */
int softhca_options_parse(const char *keys, struct softhca_options *options,
			  char why[SOFTHCA_WHY_SIZE]);

/**
 * Create a software HCA.
 * @param link The link to use, or NULL to open the link that the options describe. The HCA takes
 *   ownership of the link, even if this call fails.
 * @return 0, or a negative errno with an error message in @p why.
 */
int softhca_create(const struct softhca_options *options, const struct softhca_bus *bus,
		   struct shca_link *link, struct softhca **hca, char why[SOFTHCA_WHY_SIZE]);

void softhca_destroy(struct softhca *hca);

const struct softhca_profile *softhca_profile(const struct softhca *hca);

/**
 * Apply the key=value options in @p keys to a running HCA. Only the options in struct softhca_live
 * can be changed. If the call fails, nothing changes.
 */
int softhca_configure(struct softhca *hca, const char *keys, char why[SOFTHCA_WHY_SIZE]);

/** Perform a PCI function reset, which discards every object and setting that a driver has made. */
void softhca_reset(struct softhca *hca);

/**
 * Network settings that the software HCA reports to its driver. With a physical card, an
 * administrator would have to supply them.
 */
struct softhca_link_info {
	struct devarg_prefix ip;
	uint32_t mtu; /* IP MTU of the link. */
	const int *ifindex; /* With iface=, points to the interface's current index. */
	bool needs_training; /* The link may need several seconds of training before it has a
				carrier. */
};

struct softhca_link_info softhca_link_info(const struct softhca *hca);

/**
 * Report the latest occasion on which the link could not send or receive, because the process
 * lacked file descriptors or memory. This function takes no lock.
 * @param age_ms Receives the number of milliseconds since that occasion.
 * @return A negative errno, or 0 if the link has never had such a shortage.
 */
int softhca_link_shortage(const struct softhca *hca, uint64_t *age_ms);

/**
 * Run one firmware command. The status and syndrome are written to @p out, which must hold at least
 * 8 bytes. Several threads may call this function at once. While the hold key covers the command,
 * the call waits without any lock.
 */
void softhca_command(struct softhca *hca, const uint8_t *in, size_t in_size, uint8_t *out,
		     size_t out_size);

/**
 * Return a message that explains why the firmware refused the calling thread's last failed command.
 * Return NULL if @p syndrome is not the syndrome of that command.
 */
const char *softhca_syndrome_str(struct softhca *hca, uint32_t syndrome);

/**
 * Return the page of a UAR, or NULL if the UAR is not allocated. After writing a send doorbell to
 * the page, call softhca_doorbell().
 */
uint8_t *softhca_uar_page(struct softhca *hca, uint32_t uar);

/** Return the page-aligned window through which the CPU accesses on-chip memory (MEMIC). */
uint8_t *softhca_memic(struct softhca *hca);

/**
 * Return whether an offset in BAR 0 lies in allocated MEMIC. Do not call this function while a
 * firmware command is running.
 */
bool softhca_memic_is_allocated(struct softhca *hca, uint64_t offset);

/**
 * Handle a write to an EQ's doorbell. The emulated PCI device calls this function when the driver
 * writes to the doorbell in a UAR page.
 */
void softhca_eq_doorbell(struct softhca *hca, uint32_t uar, uint32_t value, bool arm);

/** Handle a write to a CQ's doorbell, which arms the CQ. */
void softhca_cq_doorbell(struct softhca *hca, uint32_t uar, uint32_t command, uint32_t cqn);
/**
 * Handle a write to a UAR's send doorbell register. The data is either an 8-byte doorbell or a
 * BlueFlame copy of a WQE.
 */
void softhca_doorbell_write(struct softhca *hca, uint32_t uar, const uint8_t *bytes, uint32_t size);
/**
 * Report that a write which softhca_doorbell_write() has already handled as a plain doorbell was
 * the start of a BlueFlame copy. The call only corrects the counts of PCIe transactions.
 */
void softhca_doorbell_was_copy(struct softhca *hca, const uint8_t *wqe);
/** Return whether any EQ has subscribed to command completion events. */
bool softhca_reports_commands(struct softhca *hca);
/** Send a command completion event for the command queue slots in the bit mask @p slots. */
void softhca_commands_done(struct softhca *hca, uint32_t slots);

/* The next five functions run the HCA's datapath on the calling thread. */

/**
 * Process the send doorbells that were written to a UAR page, and start sending their WQEs. Only
 * one thread at a time may call this function for a given page.
 */
void softhca_doorbell(struct softhca *hca, uint32_t uar);

/**
 * Tell the HCA that receives were posted to a QP, which it flushes at once if the QP has failed.
 * The QP must not be reset or destroyed during the call.
 *
 * Posting a receive only writes to memory. Without this call, the HCA finds such receives by
 * polling the failed QPs in turn, which takes longer the more of them there are.
 */
void softhca_receives_posted(struct softhca *hca, uint32_t qpn);

/** Run the HCA's datapath briefly for the QPs that use the CQ @p cqn. The CQ must exist. */
void softhca_poll(struct softhca *hca, uint32_t cqn);

/** Run the HCA's datapath briefly for all QPs. */
void softhca_progress(struct softhca *hca);

/**
 * Leave the QPs that use the CQ @p cqn to softhca_service() at once, because the thread that polls
 * them is about to sleep. The CQ must exist.
 * @param all True to hand over all QPs. A thread that has called softhca_progress() needs this.
 */
void softhca_hand_over(struct softhca *hca, uint32_t cqn, bool all);

/**
 * Maintain the link's connections, and do the work of the QPs that no application thread is
 * polling. Only one thread may call this function.
 * @return The number of microseconds after which to call the function again, or UINT32_MAX if
 *   nothing is due. Call it sooner if softhca_fd() becomes readable, or the bus's wake() is called.
 */
uint32_t softhca_service(struct softhca *hca);
int softhca_fd(const struct softhca *hca);

/**
 * softhca_eth_input() and softhca_eth_output() implement rdmadev_eth_input() and
 * rdmadev_eth_output(). Both return -ENOTSUP unless the device was opened with shared=1.
 */
int softhca_eth_input(struct softhca *hca, struct rte_mbuf **frames, uint16_t count);
int softhca_eth_output(struct softhca *hca, struct rte_mbuf **frames, uint16_t max);

/**
 * Read one of the software HCA's extra counters, which a real card does not have.
 * @return The counter's name, or NULL if @p index is past the last counter. Indices start at 0.
 */
const char *softhca_counter(struct softhca *hca, unsigned int index, uint64_t *value);

#endif
