/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/**
 * @file
 * This header declares the functions that use on-chip memory (device memory, or DM), and that
 * export and import memory as dma-bufs. Applications include rdmadev.h instead of this file.
 */

#ifndef RDMADEV_DM_H
#define RDMADEV_DM_H

#include <stddef.h>
#include <stdint.h>

#include <rdmadev_types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An allocation of the device's on-chip memory. */
struct rdmadev_dm;

/**
 * The types of on-chip memory. MEMIC is general-purpose memory. All the other types are
 * software-managed interconnect context memory (SW ICM). SW ICM holds a card's packet steering
 * tables, and software fills it with RDMA writes.
 */
enum rdmadev_dm_type {
	/** General-purpose on-chip memory. This is the only type that the CPU can access. */
	RDMADEV_DM_MEMIC,
	/**
	 * On-chip memory for the entries of the card's packet steering tables. It is a type of
	 * software-managed interconnect context memory (SW ICM).
	 */
	RDMADEV_DM_STEERING,
	/**
	 * On-chip memory for packet steering actions that modify packet headers. It is a type of
	 * software-managed interconnect context memory (SW ICM).
	 */
	RDMADEV_DM_HEADER_MODIFY,
	/**
	 * On-chip memory for header-modify patterns, which packet steering actions use when they
	 * rewrite packet headers. It is a type of software-managed interconnect context memory (SW
	 * ICM).
	 */
	RDMADEV_DM_HEADER_PATTERN,
	/**
	 * On-chip memory for the headers that packet steering actions add when they encapsulate a
	 * packet. It is a type of software-managed interconnect context memory (SW ICM).
	 */
	RDMADEV_DM_ENCAP,
};

/**
 * The capacity and limits of one type of on-chip memory. Initialise it with
 * RDMADEV_DM_INFO_DEFAULT.
 */
struct rdmadev_dm_info {
	/** The size of this structure in bytes, which the _DEFAULT initialiser sets. */
	uint32_t size;
	/** The RDMADEV_ACCESS_* rights that an MR of this type of memory may have. */
	uint32_t access;
	uint64_t total; /**< The total size in bytes, which is also the limit for one allocation. */
	/**
	 * An estimate of the number of bytes that are still free. An allocation of this size may
	 * still fail, because the space may be fragmented or in use by other processes.
	 */
	uint64_t free;
	/**
	 * The allocation granularity in bytes. For RDMADEV_DM_MEMIC, an allocation's size is
	 * rounded up to a multiple of this value. For the other types of memory, the size is
	 * rounded up to a power of two, and is at least this value.
	 */
	uint64_t grain;
	/** The largest alignment that an allocation may ask for, in bytes. */
	uint64_t max_align;
};

/** The initialiser for a struct rdmadev_dm_info, which sets its size field. */
#define RDMADEV_DM_INFO_DEFAULT \
	{ \
		.size = sizeof(struct rdmadev_dm_info), .access = 0, .total = 0, .free = 0, \
		.grain = 0, .max_align = 0 \
	}

/**
 * Get the capacity and limits of one type of on-chip memory.
 *
 * @param dev An open device.
 * @param type A value of enum rdmadev_dm_type.
 * @param info Receives the result. The caller must initialise it with RDMADEV_DM_INFO_DEFAULT.
 * @return 0 on success, or a negative errno:
 * - -ENOTSUP: the device lacks this type of memory, in which case the total in @p info is 0; or
 *   @p info comes from a newer version of the library.
 * - -EINVAL: @p dev or @p info is NULL, or the size field of @p info is invalid.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dm_query(struct rdmadev *dev, uint32_t type, struct rdmadev_dm_info *info);

/**
 * Make an allocation exportable with rdmadev_dm_export(). The flag rounds the allocation up to
 * whole pages, and applies to general-purpose on-chip memory (MEMIC).
 */
#define RDMADEV_DM_F_EXPORTABLE (1u << 0)

/** The configuration of an on-chip allocation. Initialise it with RDMADEV_DM_CONF_DEFAULT. */
struct rdmadev_dm_conf {
	/** The size of this structure in bytes, which the _DEFAULT initialiser sets. */
	uint32_t size;
	uint32_t flags; /**< Either 0 or RDMADEV_DM_F_EXPORTABLE. */
	/** The number of bytes to allocate, which must not be 0. */
	uint64_t length;
	/**
	 * The alignment in bytes, or 0 for the default alignment of this type of memory. It must be
	 * a power of two, and at most the max_align that rdmadev_dm_query() reports.
	 */
	uint64_t align;
	uint32_t type; /**< The type of memory, from enum rdmadev_dm_type. */
	uint32_t reserved; /**< This field is reserved and must be 0. */
};

/** The initialiser that gives a struct rdmadev_dm_conf its default values. */
#define RDMADEV_DM_CONF_DEFAULT \
	{ \
		.size = sizeof(struct rdmadev_dm_conf), .flags = 0, .length = 64, .align = 0, \
		.type = RDMADEV_DM_MEMIC, .reserved = 0 \
	}

/**
 * Allocate on-chip memory. General-purpose on-chip memory (MEMIC) is filled with zeros.
 *
 * @param dev An open device.
 * @param conf The configuration, which is copied, or NULL for RDMADEV_DM_CONF_DEFAULT.
 * @param dm Receives the new allocation.
 * @return 0 on success, or a negative errno:
 * - -ENOMEM: the device has no room. The library never falls back to host memory.
 * - -ENOTSUP: the device lacks this type of memory, or @p conf comes from a newer version of the
 *   library.
 * - -EINVAL: @p dev or @p dm is NULL, or a field of @p conf is invalid.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child. On a
 *   kernel-bound card, -EPERM can also mean that the process lacks the privileges to allocate a
 *   type of memory other than MEMIC.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dm_alloc(struct rdmadev *dev, const struct rdmadev_dm_conf *conf,
		     struct rdmadev_dm **dm);

/**
 * Free an allocation of on-chip memory.
 *
 * @param dm The allocation, or NULL to do nothing.
 * @return 0 on success, or -EBUSY if part of the allocation is still registered as an MR.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dm_free(struct rdmadev_dm *dm);

/**
 * Get the card's internal address for an allocation of on-chip memory. Packet steering entries
 * refer to the allocation by this address, but work requests do not use it.
 *
 * @param dm An allocation. It must not be NULL.
 * @return The address. For RDMADEV_DM_MEMIC on a card that is bound to the kernel's driver, only
 *   the low bits of the result are correct. Use such a result only to check the alignment. This
 *   function cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
uint64_t rdmadev_dm_address(const struct rdmadev_dm *dm);

/**
 * Copy bytes from host memory into general-purpose on-chip memory (MEMIC). The card sees the bytes
 * before the caller's next doorbell.
 *
 * The card accepts only whole, aligned 4-byte words. To change part of a word, the function does a
 * read-modify-write of the whole word. No RDMA request may write to that word during the call.
 *
 * @param dm A MEMIC allocation.
 * @param offset The destination's offset in bytes within the allocation, at any alignment.
 * @param from The bytes to copy. It may be NULL if @p length is 0.
 * @param length The number of bytes to copy.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: a required argument is NULL, or the range extends past the end of the allocation.
 * - -ENOTSUP: the allocation is not MEMIC.
 * - -EIO: the device has failed.
 *
 * Thread safety: any thread may call this function. It never waits for the firmware.
 */
int rdmadev_dm_write(struct rdmadev_dm *dm, uint64_t offset, const void *from, size_t length);

/**
 * Copy bytes from general-purpose on-chip memory (MEMIC) into host memory. Each aligned 4-byte word
 * is read atomically, but a longer value is not.
 *
 * @param dm A MEMIC allocation.
 * @param offset The source's offset in bytes within the allocation, at any alignment.
 * @param to Receives the bytes. It may be NULL if @p length is 0.
 * @param length The number of bytes to copy.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: a required argument is NULL, or the range extends past the end of the allocation.
 * - -ENOTSUP: the allocation is not MEMIC.
 * - -EIO: the device has failed.
 *
 * Thread safety: any thread may call this function. It never waits for the firmware.
 */
int rdmadev_dm_read(struct rdmadev_dm *dm, uint64_t offset, void *to, size_t length);

/**
 * Get a pointer through which the CPU can directly access an allocation of general-purpose on-chip
 * memory (MEMIC).
 *
 * Access the memory only as whole, aligned 4-byte words, and never with memcpy().
 *
 * @param dm A MEMIC allocation.
 * @param words Receives the pointer, which is valid until the allocation is freed.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: an argument is NULL.
 * - -ENOTSUP: the allocation is not MEMIC.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dm_map(struct rdmadev_dm *dm, volatile uint32_t **words);

/**
 * Register part of an on-chip allocation as an MR.
 *
 * The MR's addresses start at zero and are not CPU pointers, so its bytes cannot be sent with
 * RDMADEV_F_INLINE.
 *
 * @param dm The allocation, which cannot be freed until the MR is deregistered.
 * @param pd A PD of the same device, or NULL for the device's default PD.
 * @param offset The start of the range, in bytes from the start of the allocation.
 * @param length The length of the range in bytes, which must not be 0.
 * @param access A mask of RDMADEV_ACCESS_* flags, limited to the rights that rdmadev_dm_query()
 *   reports. RDMADEV_ACCESS_RELAXED_ORDERING is ignored.
 * @param mr Receives the new MR.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: @p dm or @p mr is NULL, @p pd belongs to another device, the range is empty or extends
 *   past the allocation, or @p access has a right that the memory does not support.
 * - -ENOMEM: host memory or a resource of the device has run out.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dm_register(struct rdmadev_dm *dm, struct rdmadev_pd *pd, uint64_t offset,
			uint64_t length, uint32_t access, struct rdmadev_mr **mr);

/** The kinds of file descriptor that an export can return. */
enum rdmadev_dmabuf_kind {
	RDMADEV_DMABUF_BAR, /**< A dma-buf of part of a card's PCI BAR, for peer-to-peer DMA. */
	/** A dma-buf of a software device's memory, created through /dev/udmabuf. */
	RDMADEV_DMABUF_UDMABUF,
	/**
	 * A sealed memfd, which a software device returns instead of a dma-buf if /dev/udmabuf is
	 * unavailable.
	 */
	RDMADEV_DMABUF_MEMFD,
};

/** The result of rdmadev_dm_export() or rdmadev_doorbell_export(). */
struct rdmadev_dmabuf {
	/** The file descriptor, which the caller must close. Its close-on-exec flag is set. */
	int32_t fd;
	uint32_t kind; /**< The kind of descriptor, from enum rdmadev_dmabuf_kind. */
	/**
	 * The length of the dma-buf in bytes, which is a whole number of pages. The exported memory
	 * or doorbell page starts at offset 0 of the dma-buf.
	 */
	uint64_t length;
};

/**
 * Export an allocation of general-purpose on-chip memory (MEMIC) as a dma-buf.
 *
 * Exported memory is not reused while the device is open, even after rdmadev_dm_free(), because an
 * importer of the dma-buf may still access it.
 *
 * @param dm An allocation that was created with RDMADEV_DM_F_EXPORTABLE.
 * @param dmabuf Receives the file descriptor and its description.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: an argument is NULL, the allocation lacks RDMADEV_DM_F_EXPORTABLE, or the memory is
 *   not in a PCI BAR.
 * - -ENOTSUP: the kernel or rdma-core is too old to export a dma-buf.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dm_export(struct rdmadev_dm *dm, struct rdmadev_dmabuf *dmabuf);

/**
 * Export the doorbell (UAR) page of a CQ as a dma-buf. The send queues that complete into the CQ
 * ring their doorbells on that page.
 *
 * @param cq A CQ that was created with RDMADEV_CQ_F_EXPORTABLE.
 * @param dmabuf Receives the file descriptor and its description.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: an argument is NULL, or the CQ lacks RDMADEV_CQ_F_EXPORTABLE.
 * - -ENOTSUP: the kernel or rdma-core is too old to export a dma-buf.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_doorbell_export(struct rdmadev_cq *cq, struct rdmadev_dmabuf *dmabuf);

/**
 * Register part of a dma-buf as an MR.
 *
 * The library first tries to map the dma-buf and register the mapping. If that fails on a
 * kernel-bound device, the library asks the kernel to import the dma-buf. The CPU cannot access an
 * MR that the kernel has imported, and the MR's addresses are not pointers. Before receiving into
 * such an MR, read the description of RDMADEV_QP_F_DEVICE_PLACES.
 *
 * @param dev An open device.
 * @param pd A PD of the same device, or NULL for the device's default PD.
 * @param fd A dma-buf, or a memfd that has F_SEAL_SHRINK. The caller may close it afterwards.
 * @param offset The start of the range, in bytes from the start of the dma-buf.
 * @param length The length of the range in bytes, which must not be 0.
 * @param access A mask of RDMADEV_ACCESS_* flags.
 * @param mr Receives the new MR.
 * @return 0 on success, or a negative errno:
 * - -EINVAL: @p dev or @p mr is NULL, @p fd is another kind of file, @p access has unknown bits,
 *   @p pd belongs to another device, or the range is empty or extends past the end of the file.
 * - -EBADF: @p fd is not open.
 * - -EACCES: the dma-buf does not allow the requested access.
 * - -ENOTSUP: both methods failed. The library could not map and pin the dma-buf, and the kernel
 *   could not import it.
 * - -ENOMEM: address space, locked memory or a resource of the device has run out.
 * - -EPERM: rte_eal_cleanup() has stopped the device, or the caller is a forked child.
 * - A device error, as listed at the top of rdmadev.h.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_dmabuf_register(struct rdmadev *dev, struct rdmadev_pd *pd, int fd, uint64_t offset,
			    uint64_t length, uint32_t access, struct rdmadev_mr **mr);

#ifdef __cplusplus
}
#endif

#endif
