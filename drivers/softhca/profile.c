/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The cards that the software HCA can stand for. Each value is marked "published" or "guessed".
 *
 * PCI ids are from Linux's mlx5/core/main.c. The other published values are from reports of real
 * cards:
 *   ConnectX-4 Lx  Snabb 4575dc738, openucx/ucx#4388, and DPDK's guide to net_mlx5;
 *   ConnectX-5     open-mpi/ompi#6137, ofiwg/libfabric#8256;
 *   ConnectX-6 Dx  the capability dump in the README of saeedtx/mlx5ctl;
 *   ConnectX-7     k8snetworkplumbingwg/sriov-network-device-plugin#601.
 * Limits that no profile changes are in hca.h and objects.c.
 */

#include "prm_cmd.h"
#include "profile.h"

/* Published for ConnectX-4 Lx and ConnectX-6 Dx, and guessed for the others. */
#define PF_BAR_SIZE (32u << 20)
/* Published for a ConnectX-5 Ex in cloud-hypervisor/cloud-hypervisor#4507. */
#define VF_BAR_SIZE (2u << 20)

static const struct softhca_profile cx4lx = {
	.device_id = 0x1015, /* published */
	.firmware = {14, 32, 1000}, /* guessed, but for the major number */
	.memic_size = 0, /* published */
	.max_group_qps = 240, /* guessed */
	.counter_sets = 127, /* guessed */
	.log_max_qp = 14, /* published */
	.ts_formats = PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING, /* guessed */
	.link_mode = 27, /* guessed: 25GBASE-CR */
	.has_infiniband = false, /* guessed */
	.inline_header = true, /* published, for some settings of the e-switch */
	.relaxed_ordering = false, /* guessed */
	.sparse_numbers = false, /* guessed */
};

static const struct softhca_profile cx5 = {
	.device_id = 0x1017, /* published */
	.firmware = {16, 35, 1000}, /* guessed, but for the major number */
	.memic_size = 256 << 10, /* guessed: only its presence is published */
	.max_group_qps = 4095, /* guessed */
	.counter_sets = 255, /* guessed */
	.log_max_qp = 17, /* published */
	.ts_formats = PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING, /* guessed */
	.link_mode = 20, /* guessed: 100GBASE-CR4 */
	.has_infiniband = true, /* published */
	.inline_header = false, /* published */
	.relaxed_ordering = true, /* guessed */
	.sparse_numbers = false, /* guessed */
};

static const struct softhca_profile cx6dx = {
	.device_id = 0x101d, /* published */
	.firmware = {22, 36, 1000}, /* published, but for the last number */
	.memic_size = 128 << 10, /* published */
	.max_group_qps = 240, /* published */
	.counter_sets = 127, /* published */
	.log_max_qp = 17, /* published */
	.ts_formats = PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING, /* published */
	.link_mode = 9, /* guessed: 100GBASE-CR4 */
	.extended_link_modes = true, /* guessed */
	.has_infiniband = false, /* guessed */
	.inline_header = false, /* published */
	.relaxed_ordering = true, /* published */
	.sparse_numbers = true, /* guessed */
};

static const struct softhca_profile cx7 = {
	.device_id = 0x1021, /* published */
	.firmware = {28, 39, 1000}, /* guessed */
	.memic_size = 256 << 10, /* published, as a configured limit */
	.max_group_qps = 240, /* guessed */
	.counter_sets = 127, /* guessed */
	.log_max_qp = 17, /* guessed */
	.ts_formats = PRM_TIMESTAMP_FORMAT_CAP_FREE_RUNNING_AND_REAL_TIME, /* guessed */
	.link_mode = 12, /* guessed: 200GBASE-CR4 */
	.extended_link_modes = true, /* guessed */
	.has_infiniband = true, /* published */
	.inline_header = false, /* published */
	.relaxed_ordering = true, /* guessed */
	.sparse_numbers = true, /* guessed */
};

static const struct {
	const char *key;
	const struct softhca_profile *pf;
	uint16_t vf_device_id; /* published */
} models[SOFTHCA_MODELS] = {
	[SOFTHCA_CX4LX] = {"cx4lx", &cx4lx, 0x1016},
	[SOFTHCA_CX5] = {"cx5", &cx5, 0x1018},
	[SOFTHCA_CX6DX] = {"cx6dx", &cx6dx, 0x101e},
	[SOFTHCA_CX7] = {"cx7", &cx7, 0x101e},
};

const char *
softhca_model_key(enum softhca_model model)
{
	return models[model].key;
}

struct softhca_profile
softhca_profile_of(enum softhca_model model, bool vf, const struct softhca_variant *variant)
{
	struct softhca_profile profile = *models[model].pf;

	profile.variant = *variant;
	profile.bar_size = vf ? VF_BAR_SIZE : PF_BAR_SIZE;
	/* The layout of the BAR is guessed: UARs fill its first half, and MEMIC lies beyond. */
	profile.uar_pages = profile.bar_size / 2 / PRM_ADAPTER_PAGE_SIZE;
	profile.memic_at = profile.bar_size / 4 * 3;
	profile.relaxed_ordering |= variant->relaxed_only;
	if (variant->real_time)
		profile.ts_formats = PRM_TIMESTAMP_FORMAT_CAP_REAL_TIME;
	if (vf) {
		/* No VF's capabilities are published, so we guess that it has its PF's. */
		profile.vf = true;
		profile.device_id = models[model].vf_device_id;
		profile.sparse_numbers = true;
		profile.variant.grh_required = true; /* guessed */
	}
	return profile;
}
