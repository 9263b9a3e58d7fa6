/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the vfio-user server. It reads and answers the client's messages, and runs
 * the software HCA between messages.
 */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_cycles.h>

#include "pci.h"
#include "vfio_user.h"

#define ACCESS_HEADER offsetof(struct vfio_user_access, data)
/* No doorbell announces a receive that is posted to a failed QP, so the HCA runs this often. */
#define RECORD_POLL_US 4000u
#define MESSAGES_PER_POLL 64
#define STALLED_CLIENT_SECONDS 10

/** A vfio-user request. Its handler overwrites the message in place with the reply. */
struct request {
	struct vfio_user_message message;
	size_t received;
	int fds[VFIO_USER_MAX_FDS];
	uint32_t fd_count;
};

/* Each vfio-user request handler returns the size of the reply's body, or a negative errno. */

static int
version(struct softhca_pci *pci __rte_unused, struct request *request)
{
	struct vfio_user_version *version = &request->message.version;

	if (version->major != 0)
		return -ENOTSUP;
	version->minor = 0;
	return offsetof(struct vfio_user_version, capabilities) + 1 +
	       sprintf(version->capabilities,
		       "{\"capabilities\":{\"max_msg_fds\":%d,\"max_data_xfer_size\":%d}}",
		       VFIO_USER_MAX_FDS, VFIO_USER_MAX_DATA);
}

static bool
is_range(uint64_t iova, uint64_t size)
{
	return size > 0 && iova + (size - 1) >= iova;
}

/*
 * Add a DMA mapping. A request without a file descriptor succeeds but maps nothing. QEMU sends such
 * requests for ROM and for this device's own BAR.
 */
static int
dma_map(struct softhca_pci *pci, struct request *request)
{
	const struct vfio_user_dma_map *map = &request->message.map;

	if (!is_range(map->iova, map->size) || request->fd_count > 1)
		return -EINVAL;
	if (request->fd_count == 0)
		return 0;
	return shca_mappings_add(&pci->mappings, request->fds[0], map->offset, map->iova,
				 map->iova + (map->size - 1),
				 (map->flags & VFIO_DMA_MAP_FLAG_WRITE) != 0);
}

static int
dma_unmap(struct softhca_pci *pci, struct request *request)
{
	const struct vfio_user_dma_unmap *unmap = &request->message.unmap;
	int ret = -EINVAL;

	if (unmap->flags == VFIO_DMA_UNMAP_FLAG_ALL)
		ret = shca_mappings_remove(&pci->mappings, 0, UINT64_MAX);
	else if (unmap->flags == 0 && is_range(unmap->iova, unmap->size))
		ret = shca_mappings_remove(&pci->mappings, unmap->iova,
					   unmap->iova + (unmap->size - 1));
	if (ret < 0)
		return ret;
	return sizeof(*unmap);
}

static int
device_info(struct softhca_pci *pci __rte_unused, struct request *request)
{
	struct vfio_user_device_info *info = &request->message.device;

	*info = (struct vfio_user_device_info){sizeof(*info),
					       VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
					       VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS};
	return sizeof(*info);
}

static uint64_t
region_size(const struct softhca_pci *pci, uint32_t region)
{
	if (region == VFIO_PCI_BAR0_REGION_INDEX)
		return pci->profile->bar_size;
	return region == VFIO_PCI_CONFIG_REGION_INDEX ? PCI_CFG_SPACE_EXP_SIZE : 0;
}

/*
 * Describe one PCI region to the client. The BAR cannot be mapped with mmap(), so QEMU forwards
 * each BAR write as a message. These writes are posted: QEMU does not wait for a reply.
 */
static int
region_info(struct softhca_pci *pci, struct request *request)
{
	struct vfio_region_info *info = &request->message.region;
	uint32_t index = info->index;

	*info = (struct vfio_region_info){
		.argsz = sizeof(*info), .index = index, .size = region_size(pci, index)};
	if (info->size > 0)
		info->flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	return index < VFIO_PCI_NUM_REGIONS ? (int)sizeof(*info) : -EINVAL;
}

static uint32_t
vectors_of(uint32_t index)
{
	return index == VFIO_PCI_MSIX_IRQ_INDEX ? SHCA_VECTORS : index == VFIO_PCI_ERR_IRQ_INDEX;
}

static int
irq_info(struct softhca_pci *pci __rte_unused, struct request *request)
{
	struct vfio_irq_info *info = &request->message.irq;

	info->argsz = sizeof(*info);
	info->count = vectors_of(info->index);
	info->flags = info->count > 0 ? VFIO_IRQ_INFO_EVENTFD : 0;
	return info->index < VFIO_PCI_NUM_IRQS ? (int)sizeof(*info) : -EINVAL;
}

static int
set_irqs(struct softhca_pci *pci, struct request *request)
{
	struct vfio_user_irq_set set = request->message.irq_set;
	uint32_t vectors = vectors_of(set.index);

	if (set.flags == (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE) && set.count == 0)
		set = (struct vfio_user_irq_set){.count = vectors};
	else if (set.flags != (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD))
		return -ENOTSUP;
	if (set.start > vectors || set.count > vectors - set.start ||
	    (request->fd_count != 0 && request->fd_count != set.count))
		return -EINVAL;
	/*
	 * Accept and ignore the eventfd for PCIe errors. QEMU expects that interrupt to exist, but
	 * the software HCA never raises it.
	 */
	if (request->message.irq_set.index != VFIO_PCI_MSIX_IRQ_INDEX)
		return 0;
	for (uint32_t i = 0; i < set.count; i++)
		shca_pci_set_interrupt(pci, set.start + i,
				       request->fd_count > 0 ? request->fds[i] : -1);
	request->fd_count = 0;
	return 0;
}

static bool
is_within_region(const struct softhca_pci *pci, const struct vfio_user_access *access)
{
	uint64_t size = region_size(pci, access->region);

	return access->count <= VFIO_USER_MAX_DATA && access->offset < size &&
	       access->count <= size - access->offset;
}

static int
region_read(struct softhca_pci *pci, struct request *request)
{
	struct vfio_user_access *access = &request->message.access;

	if (!is_within_region(pci, access))
		return -EINVAL;
	if (access->region == VFIO_PCI_CONFIG_REGION_INDEX)
		memcpy(access->data, pci->config + access->offset, access->count);
	else
		shca_bar_read(pci, access->offset, access->data, access->count);
	return ACCESS_HEADER + access->count;
}

static int
region_write(struct softhca_pci *pci, struct request *request)
{
	const struct vfio_user_access *access = &request->message.access;

	if (!is_within_region(pci, access) ||
	    request->received != sizeof(struct vfio_user_header) + ACCESS_HEADER + access->count)
		return -EINVAL;
	if (access->region == VFIO_PCI_CONFIG_REGION_INDEX)
		shca_config_write(pci, access->offset, access->data, access->count);
	else
		shca_bar_write(pci, access->offset, access->data, access->count);
	return ACCESS_HEADER;
}

static int
device_reset(struct softhca_pci *pci, struct request *request __rte_unused)
{
	shca_pci_reset(pci);
	return 0;
}

static int
handle(struct softhca_pci *pci, struct request *request)
{
	static const struct {
		int (*handler)(struct softhca_pci *, struct request *);
		size_t body;
	} commands[] = {
		[VFIO_USER_VERSION] = {version, offsetof(struct vfio_user_version, capabilities)},
		[VFIO_USER_DMA_MAP] = {dma_map, sizeof(struct vfio_user_dma_map)},
		[VFIO_USER_DMA_UNMAP] = {dma_unmap, sizeof(struct vfio_user_dma_unmap)},
		[VFIO_USER_DEVICE_GET_INFO] = {device_info, sizeof(struct vfio_user_device_info)},
		[VFIO_USER_DEVICE_GET_REGION_INFO] = {region_info, sizeof(struct vfio_region_info)},
		[VFIO_USER_DEVICE_GET_IRQ_INFO] = {irq_info, sizeof(struct vfio_irq_info)},
		[VFIO_USER_DEVICE_SET_IRQS] = {set_irqs, sizeof(struct vfio_user_irq_set)},
		[VFIO_USER_REGION_READ] = {region_read, ACCESS_HEADER},
		[VFIO_USER_REGION_WRITE] = {region_write, ACCESS_HEADER},
		[VFIO_USER_DEVICE_RESET] = {device_reset, 0},
	};
	const struct vfio_user_header *header = &request->message.header;

	if (header->command >= RTE_DIM(commands) || commands[header->command].handler == NULL)
		return -ENOTSUP;
	if ((header->flags & VFIO_USER_TYPE_MASK) != 0 ||
	    header->size < sizeof(*header) + commands[header->command].body)
		return -EINVAL;
	return commands[header->command].handler(pci, request);
}

static void
drop_request(struct request *request)
{
	while (request->fd_count > 0)
		close(request->fds[--request->fd_count]);
	request->received = 0;
}

static int
send_reply(struct softhca_pci *pci, int connection, struct request *request)
{
	struct vfio_user_header *header = &request->message.header;
	bool wanted = (header->flags & VFIO_USER_NO_REPLY) == 0;
	int body = handle(pci, request);

	drop_request(request);
	header->flags = VFIO_USER_REPLY | (body < 0 ? VFIO_USER_ERROR : 0);
	header->error = body < 0 ? -body : 0;
	header->size = sizeof(*header) + (body < 0 ? 0 : body);
	if (wanted && send(connection, header, header->size, MSG_NOSIGNAL) != header->size)
		return -EPIPE;
	return 0;
}

/**
 * Read from the socket until the first @p until bytes of the request have arrived.
 * @return 0, -EAGAIN if no data is ready, -EPIPE if the connection is closed, or -EPROTO if the
 *   client sent too many file descriptors.
 */
static int
receive_part(int connection, struct request *request, size_t until)
{
	char control[CMSG_SPACE(sizeof(request->fds))] __rte_aligned(sizeof(size_t));
	struct iovec iov = {(uint8_t *)&request->message + request->received,
			    until - request->received};
	struct msghdr message = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = CMSG_LEN((VFIO_USER_MAX_FDS - request->fd_count) * sizeof(int)),
	};
	ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights;

	if (size <= 0)
		return size < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
	request->received += size;
	rights = CMSG_FIRSTHDR(&message);
	if (rights != NULL && rights->cmsg_type == SCM_RIGHTS) {
		memcpy(request->fds + request->fd_count, CMSG_DATA(rights),
		       rights->cmsg_len - CMSG_LEN(0));
		request->fd_count += (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	}
	return (message.msg_flags & MSG_CTRUNC) != 0 ? -EPROTO : 0;
}

static int
serve_one(struct softhca_pci *pci, int connection, struct request *request)
{
	const struct vfio_user_header *header = &request->message.header;
	int ret;

	while (request->received < sizeof(*header)) {
		ret = receive_part(connection, request, sizeof(*header));
		if (ret < 0)
			return ret;
	}
	if (header->size < sizeof(*header) || header->size > sizeof(request->message))
		return -EPROTO;
	while (request->received < header->size) {
		ret = receive_part(connection, request, header->size);
		if (ret < 0)
			return ret;
	}
	return send_reply(pci, connection, request);
}

int
softhca_pci_serve(struct softhca_pci *pci, int connection, int stop_fd)
{
	struct pollfd fds[] = {
		{connection, POLLIN, 0}, {stop_fd, POLLIN, 0}, {softhca_fd(pci->hca), POLLIN, 0}};
	struct timeval send_timeout = {.tv_sec = STALLED_CLIENT_SECONDS};
	struct request request = {0};
	int ret = 0;

	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof(send_timeout));
	while ((ret == 0 || ret == -EAGAIN) && fds[1].revents == 0) {
		/*
		 * After an injected failure, the card processes no work and does not poll its link.
		 */
		uint32_t wait_us = pci->failed ? US_PER_S - 1
					       : RTE_MIN(softhca_service(pci->hca), RECORD_POLL_US);
		struct timespec wait = {0, RTE_MIN(wait_us, shca_bf_tick(pci)) * 1000L};

		ppoll(fds, RTE_DIM(fds) - pci->failed, &wait, NULL);
		ret = 0;
		for (int i = 0; i < MESSAGES_PER_POLL && ret == 0; i++)
			ret = serve_one(pci, connection, &request);
	}
	drop_request(&request);
	shca_pci_detach(pci);
	return ret == -EPROTO ? ret : 0;
}
