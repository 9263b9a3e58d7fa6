/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What a device can do, and which of its addresses we use. */

#include <stdio.h>
#include <unistd.h>

#include <rdma/siw-abi.h>

#include "devargs.h"
#include "roce.h"
#include "verbs.h"

#define MAX_INLINE 1024u
#define MAX_READS 128
#define MAX_DEPTH (1 << 16)

struct options {
	uint32_t port;
	uint32_t gid;
	struct devarg_prefix ip;
};

/* Version 2 is routable, and a peer that looked our name up has most likely found IPv4. */
static int
rank_of(const struct ibv_gid_entry *entry)
{
	const uint8_t *gid = entry->gid.raw;

	return 1 + 4 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2) + 2 * roce_gid_is_ipv4(gid) +
	       (gid[0] != 0xfe);
}

static int
choose_gid(struct verbs_dev *dev, const struct options *options, int table_size)
{
	bool by_address = !roce_gid_is_unset(options->ip.address);
	struct ibv_gid_entry entry;
	int best = 0;

	for (uint32_t i = 0; i < (uint32_t)table_size && i <= UINT8_MAX; i++) {
		if ((options->gid != RDMADEV_AUTO && i != options->gid) ||
		    ibv_query_gid_ex(dev->context, dev->port, i, &entry, 0) != 0 ||
		    (by_address &&
		     memcmp(entry.gid.raw, options->ip.address, ROCE_GID_SIZE) != 0) ||
		    rank_of(&entry) <= best)
			continue;
		best = rank_of(&entry);
		dev->gid_index = i;
		dev->interface = entry.ndev_ifindex;
		memcpy(dev->base.info.gid, entry.gid.raw, ROCE_GID_SIZE);
	}
	return best > 0 ? 0
			: rdev_fail(EINVAL,
				    "%s has no such GID: `ibv_devinfo -v` shows those it has",
				    dev->base.info.name);
}

/* Verbs has no query for the inline limit, or for resizing. */
static void
try_out(struct ibv_context *context, struct rdmadev_info *info)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 2, NULL, NULL, 0);
	uint32_t size = pd != NULL && cq != NULL ? MAX_INLINE : 0;

	for (; size > 0; size /= 2) {
		struct ibv_qp_init_attr attr = {.send_cq = cq,
						.recv_cq = cq,
						.cap = {1, 1, 1, 1, size},
						.qp_type = IBV_QPT_RC};
		struct ibv_qp *qp = ibv_create_qp(pd, &attr);

		if (qp != NULL && ibv_destroy_qp(qp) == 0)
			break;
	}
	info->max_inline = size;
	if (cq != NULL && ibv_resize_cq(cq, 4) == 0)
		info->caps |= RDMADEV_CAP_CQ_RESIZE;
	if (cq != NULL)
		ibv_destroy_cq(cq);
	if (pd != NULL)
		ibv_dealloc_pd(pd);
}

static void
describe(struct verbs_dev *dev, const struct ibv_device_attr *attr,
	 const struct ibv_port_attr *port)
{
	struct rdmadev_info *info = &dev->base.info;
	int reads = RTE_MIN(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom);
	char pci[IBV_SYSFS_PATH_MAX + sizeof("/device/vendor")];

	snprintf(pci, sizeof(pci), "%s/device/vendor", dev->context->device->ibdev_path);
	info->caps = (access(pci, F_OK) != 0 ? RDMADEV_CAP_SOFTWARE : 0) |
		     (attr->max_srq > 0 ? RDMADEV_CAP_SRQ : 0) |
		     (attr->atomic_cap != IBV_ATOMIC_NONE ? RDMADEV_CAP_ATOMIC : 0);
	if (!dev->iwarp)
		info->caps |= RDMADEV_CAP_UD | RDMADEV_CAP_SEND_IMM | RDMADEV_CAP_WRITE_IMM |
			      RDMADEV_CAP_ACK | RDMADEV_CAP_RNR | RDMADEV_CAP_ENDPOINT;
	snprintf(dev->description, sizeof(dev->description), "%s %s, through libibverbs",
		 dev->iwarp  ? "iWARP"
		 : dev->roce ? "RoCE"
			     : "InfiniBand",
		 (info->caps & RDMADEV_CAP_SOFTWARE) != 0 ? "in the kernel's software" : "card");
	info->description = dev->description;
	info->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
	info->mtu = RTE_MIN(1u << roce_mtu_log(port->active_mtu), (uint32_t)ROCE_MAX_MTU);
	info->max_msg_size = RTE_MIN(port->max_msg_sz ?: UINT32_MAX, UINT32_C(1) << 30);
	try_out(dev->context, info);
	dev->siw = dev->iwarp && (info->caps & RDMADEV_CAP_SOFTWARE) != 0;
	info->max_send_sge = RTE_MIN(attr->max_sge, VERBS_MAX_SGE);
	info->max_read_sge = RTE_MIN((uint32_t)attr->max_sge_rd ?: 1, info->max_send_sge);
	info->max_recv_sge = attr->max_srq > 0
				     ? RTE_MIN(info->max_send_sge, (uint32_t)attr->max_srq_sge)
				     : info->max_send_sge;
	info->max_send_depth = info->max_recv_depth = RTE_MIN(attr->max_qp_wr, MAX_DEPTH);
	info->max_srq_depth = RTE_MIN(attr->max_srq_wr, MAX_DEPTH);
	info->max_cq_depth = attr->max_cqe;
	info->max_reads = RTE_MIN(reads, MAX_READS);
	/* rxe takes 7 to mean for ever, as only the RNR count should. */
	dev->max_retries = (info->caps & RDMADEV_CAP_SOFTWARE) != 0 ? 6 : 7;
	dev->base.lid = dev->roce || dev->iwarp ? 0 : port->lid;
}

int
verbs_probe(struct verbs_dev *dev, const char *text)
{
	static const struct devarg keys[] = {
		{"port", devarg_u32, offsetof(struct options, port), UINT8_MAX, false,
		 "a port's number, from 1"},
		{"gid", devarg_u32, offsetof(struct options, gid), UINT8_MAX, false,
		 "an index in the GID table"},
		{"ip", devarg_own_ip, offsetof(struct options, ip), 0, false,
		 "one of the port's addresses"},
		{0},
	};
	struct options options = {.port = 1, .gid = RDMADEV_AUTO};
	struct rdmadev_info *info = &dev->base.info;
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	char why[256];
	int error;

	*info = (struct rdmadev_info){.name = ibv_get_device_name(dev->context->device),
				      .driver = "verbs",
				      .numa_node = -1};
	if (devargs_parse(text, keys, &options, why, sizeof(why)) < 0)
		return rdev_fail(EINVAL, "%s: %s", info->name, why);
	error = ibv_query_device(dev->context, &attr);
	if (error == 0 && (options.port == 0 || options.port > attr.phys_port_cnt))
		return rdev_fail(EINVAL, "%s: bad value '%u' for port: give 1 to %u", info->name,
				 options.port, attr.phys_port_cnt);
	dev->port = options.port;
	error = error ?: ibv_query_port(dev->context, dev->port, &port);
	if (error != 0)
		return verbs_fail(error, "query the device");
	dev->iwarp = dev->context->device->transport_type == IBV_TRANSPORT_IWARP;
	dev->roce = !dev->iwarp && port.link_layer == IBV_LINK_LAYER_ETHERNET;
	describe(dev, &attr, &port);
	/* On InfiniBand a group also needs the subnet administrator. */
	if (dev->roce && attr.max_mcast_grp > 0)
		info->caps |= RDMADEV_CAP_MULTICAST;
	/* libsiw takes one mapping offset to mean failure, so an unused CQ is put across it. */
	if (dev->siw)
		dev->ballast = ibv_create_cq(
			dev->context, SIW_INVAL_UOBJ_KEY / sizeof(struct siw_cqe), NULL, NULL, 0);
	/* iWARP has no GIDs: it uses the addresses of its interface. */
	if (dev->iwarp) {
		memcpy(info->gid, options.ip.address, sizeof(info->gid));
		return 0;
	}
	return choose_gid(dev, &options, port.gid_tbl_len);
}
