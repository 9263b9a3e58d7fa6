/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file holds the table of all that the verbs driver knows about particular providers, such as
 * Linux's rxe and siw. provider.h explains each quirk and how the driver works round it.
 */

#include <stdio.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>
#include <rdma/siw-abi.h>

#include "provider.h"

bool
verbs_is_software(const struct ibv_device *device)
{
	char vendor[IBV_SYSFS_PATH_MAX + sizeof("/device/vendor")];

	snprintf(vendor, sizeof(vendor), "%s/device/vendor", device->ibdev_path);
	return access(vendor, F_OK) != 0;
}

/*
 * An rxe or siw device can have any name, so the driver cannot identify it by name. A software
 * device is taken to be siw if its transport is iWARP, and rxe otherwise.
 */
static bool
is_rxe(struct ibv_device *device)
{
	return verbs_is_software(device) && device->transport_type != IBV_TRANSPORT_IWARP;
}

static bool
is_siw(struct ibv_device *device)
{
	return verbs_is_software(device) && device->transport_type == IBV_TRANSPORT_IWARP;
}

static const struct verbs_counter_file rxe_counter_files[] = {
	{"rx_packets", "hw_counters/rcvd_pkts"},
	{"tx_packets", "hw_counters/sent_pkts"},
	{"rx_no_buffer", "hw_counters/send_rnr_err"},
	{"rx_out_of_sequence", "hw_counters/out_of_seq_request"},
	{"rnr_naks", "hw_counters/rcvd_rnr_err"},
	{"sequence_naks", "hw_counters/rcvd_seq_err"},
	{0},
};

static const struct verbs_provider providers[] = {
	/* This row is for libmlx5, which drives a ConnectX that was opened with driver=verbs. */
	{
		.drives = mlx5dv_is_supported,
		.scatters_to_cqe = true,
	},
	/*
	 * This row is for rxe, Linux's software RoCE. The following rxe bugs have no flag here,
	 * because the driver's workarounds for them apply to every provider:
	 * - rxe may never flush a receive that is posted while the QP is failing. See
	 *   verbs_flush_poll().
	 * - rxe omits its NAK to the peer if the driver moves the failing QP to the error state too
	 *   soon. See verbs_qp_note_failure().
	 * - rxe flushes a request with a bad lkey, and gives no cause. See verbs_qp_find_failure().
	 */
	{
		.drives = is_rxe,
		.counter_files = rxe_counter_files,
		.retry_7_is_infinite = true,
		.doorbell_is_cancellable = true,
	},
	/*
	 * This row is for siw, Linux's software iWARP. siw can also leave a destroyed QP's flush
	 * completions in a CQ, and then give the same QP number to a new QP. That bug has no flag
	 * here, because destroy_ibv_qp() removes such completions on every provider.
	 */
	{
		.drives = is_siw,
		.padding_cq_depth = SIW_INVAL_UOBJ_KEY / sizeof(struct siw_cqe),
		.mishandles_pending_reads = true,
		.needs_all_signalled = true,
		.garbles_page_crossings = true,
		.needs_one_sge = true,
		.lacks_last_wqe_event = true,
		.doorbell_is_cancellable = true,
	},
	/* The default row must come last. It matches every other provider, and has no quirks. */
	{0},
};

const struct verbs_provider *
verbs_provider_find(struct ibv_device *device)
{
	const struct verbs_provider *provider = providers;

	while (provider->drives != NULL && !provider->drives(device))
		provider++;
	return provider;
}
