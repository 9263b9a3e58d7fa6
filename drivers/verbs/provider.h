/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header describes the quirks of an rdma-core provider, which is the userspace and kernel
 * driver of one family of devices. The verbs driver tests these fields, and never a provider's
 * name.
 */

#ifndef VERBS_PROVIDER_H
#define VERBS_PROVIDER_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

/** A counter whose sysfs file has a provider-specific name. */
struct verbs_counter_file {
	const char *counter; /* The name that rdmadev_counters() reports. */
	const char *file; /* The path of the counter's file, below the port's sysfs directory. */
};

struct verbs_provider {
	/*
	 * Return whether a device belongs to this provider. The pointer is NULL in the table's last
	 * entry, which matches any device.
	 */
	bool (*drives)(struct ibv_device *device);
	/* The provider's own sysfs counter names, ending with a zeroed entry; or NULL if none. */
	const struct verbs_counter_file *counter_files;
	/*
	 * The depth of a dummy CQ to create when the device is opened, or 0 for none. This works
	 * round a bug in siw's library, which mistakes one valid mmap offset for an error, and so
	 * cannot create a queue at that offset. The dummy CQ's mapping covers the offset, so no
	 * real queue gets it.
	 */
	uint32_t padding_cq_depth;
	/*
	 * The provider has two bugs with requests that are posted behind an outstanding RDMA read.
	 * First, a send or write may complete before the read. Second, the provider stops answering
	 * the peer's reads while a request is blocked by a fence or by the limit on outstanding
	 * reads. Two peers can then deadlock. The driver avoids both bugs by holding such requests
	 * back until the reads have completed.
	 */
	bool mishandles_pending_reads;
	/*
	 * The provider may still be sending from an unsignalled request's buffer after a later
	 * request has completed: siw leaves the buffer's pages in TCP's send queue. The driver
	 * therefore signals every request.
	 */
	bool needs_all_signalled;
	/*
	 * The provider corrupts a payload of up to 32 bytes that crosses a page boundary (see
	 * siw_split.h). The driver therefore splits such a request at the boundary. Always set
	 * mishandles_pending_reads together with this flag, because later requests must wait until
	 * both parts of a split read have completed.
	 */
	bool garbles_page_crossings;
	/*
	 * The provider needs at least one SGE in every request. Without an SGE, it rejects a
	 * receive, and it uses a stale SGE for a read. The driver therefore gives an empty request
	 * one SGE of length 0.
	 */
	bool needs_one_sge;
	/*
	 * The provider never raises Last WQE Reached for a failed QP that uses an SRQ. The driver
	 * reports the QP as drained without waiting for that event.
	 */
	bool lacks_last_wqe_event;
	/*
	 * The provider rings its doorbell with write(), in which a thread can be cancelled. The
	 * caller may hold a lock, so the driver defers cancellation during ibv_post_send().
	 */
	bool doorbell_is_cancellable;
	/*
	 * The provider treats a transport retry count of 7 as infinite, although 7 should mean
	 * infinite only for the RNR retry count. The driver asks for at most 6 retries.
	 */
	bool retry_7_is_infinite;
	/*
	 * The provider receives small messages inside their CQEs, and uses the CPU to copy them to
	 * the receive buffer. placement.c prevents such copies to memory that the CPU cannot
	 * access.
	 */
	bool scatters_to_cqe;
};

/** Return the provider table's row for a device, or the default row if the provider is unknown. */
const struct verbs_provider *verbs_provider_find(struct ibv_device *device);

/** Return whether the kernel implements the device in software, without a PCI function. */
bool verbs_is_software(const struct ibv_device *device);

#endif
