/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Ordering between the CPU and a card. These follow rdma-core's util/udma_barrier.h. */

#ifndef MLX_BARRIER_H
#define MLX_BARRIER_H

#include <rte_byteorder.h>

#if defined(__x86_64__)
#define MLX_TO_DEVICE ""
#define MLX_FROM_DEVICE "lfence"
#define MLX_RELEASE ""
#define MLX_MMIO_FLUSH "sfence"
#elif defined(__aarch64__)
#define MLX_TO_DEVICE "dmb oshst"
#define MLX_FROM_DEVICE "dmb oshld"
#define MLX_RELEASE "dmb oshld"
#define MLX_MMIO_FLUSH "dsb st"
#else
#error "the mlx5 driver knows the barriers of x86-64 and aarch64 only"
#endif

/** Store a word of a doorbell record, after the ring entries that it announces or frees. */
static inline void
mlx_record_write(rte_be32_t *word, uint32_t value)
{
	__asm__ volatile(MLX_TO_DEVICE ::: "memory");
#ifdef __x86_64__
	/* A plain store here too, but one that a race detector understands. */
	__atomic_store_n(word, rte_cpu_to_be_32(value), __ATOMIC_RELEASE);
#else
	__atomic_store_n(word, rte_cpu_to_be_32(value), __ATOMIC_RELAXED);
#endif
}

/** Between reading an entry's owner bit and reading the rest of it. */
static inline void
mlx_from_device_barrier(void)
{
	__asm__ volatile(MLX_FROM_DEVICE ::: "memory");
}

/** After looking at a 64-byte entry's owner bit. ThreadSanitizer cannot see the barrier above. */
static inline void
mlx_owner_bit_seen(const void *entry __rte_unused)
{
#ifdef __SANITIZE_THREAD__
	/* It pairs by address, and the bit comes in a store of 8 bytes or of 4. */
	(void)__atomic_load_n((const uint64_t *)entry + 7, __ATOMIC_ACQUIRE);
	(void)__atomic_load_n((const uint32_t *)entry + 15, __ATOMIC_ACQUIRE);
#endif
}

/** Between reading entries and telling the card that it may overwrite them. */
static inline void
mlx_release_barrier(void)
{
	__asm__ volatile(MLX_RELEASE ::: "memory");
}

/** Before a doorbell, so that memory is written first; and after, to empty the CPU's buffer. */
static inline void
mlx_mmio_flush(void)
{
	__asm__ volatile(MLX_MMIO_FLUSH ::: "memory");
}

#endif
