/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares the guard, which protects the process from a faulty card during calls into
 * libmlx5's VFIO provider.
 *
 * The provider waits for a firmware command without a timeout, returns early if a signal arrives,
 * and aborts the process if it finds the card unhealthy. So every provider call runs as a "job" on
 * a thread that blocks all signals, while the caller monitors a timeout and the card's health. If
 * the job times out or the card fails, the guard disables the card's DMA, and abandons the thread
 * and the provider's context.
 */

#ifndef MLX_VFIO_GUARD_H
#define MLX_VFIO_GUARD_H

#include <infiniband/mlx5dv.h>

#include "mlx5/access/card.h"
#include "mlx5/mlx.h"

/*
 * Largest input or output of a firmware command. It is enough for the page list of a 15 TiB mkey.
 */
#define VFIO_MAX_COMMAND ((size_t)64 << 10)

/**
 * The arguments and results of calls into libmlx5. Each call runs on a helper thread, and the
 * caller may time out and return while the call is still running. The helper thread must therefore
 * use only this structure, and never the caller's memory.
 */
struct vfio_state {
	char name[PCI_PRI_STR_SIZE];
	struct ibv_device **devices;
	struct ibv_context *context;
	struct mlx5dv_devx_uar *uar;
	struct mlx5dv_devx_msi_vector *vector;
	struct mlx5dv_devx_eq *eq;
	size_t eq_size; /* The size of the EQ's ring in bytes. */

	/* The input and output buffers of the firmware command that is being run. */
	uint8_t in[VFIO_MAX_COMMAND];
	uint8_t out[VFIO_MAX_COMMAND];
	size_t in_size;
	size_t out_size;
};

/**
 * A job is a call into libmlx5 that runs on a helper thread, so that the caller can time out. A job
 * returns 0 or a positive errno, as libmlx5 does.
 */
typedef int vfio_job_t(struct vfio_state *state);

struct vfio_guard;

int vfio_guard_create(struct mlx_dev *dev, const struct mlx_card *card, uint32_t timeout_s,
		      struct vfio_guard **guard);
/**
 * Destroy the guard, which supervises calls into libmlx5. Call this function only after libmlx5's
 * context has been closed, or after the card has failed.
 */
void vfio_guard_destroy(struct vfio_guard *guard);

/**
 * Take the lock that serialises calls into libmlx5. vfio_guard_leave() releases the lock.
 * @return The structure that holds the call's input and output, or NULL with the error message set
 *   if the card has failed.
 */
struct vfio_state *vfio_guard_enter(struct vfio_guard *guard);
/**
 * Run @p job, a call into libmlx5, on the helper thread and wait for it. Return the job's result,
 * or -EIO if the job timed out or the card failed.
 */
int vfio_guard_run(struct vfio_guard *guard, vfio_job_t *job);
/** Disable the card's DMA (bus mastering), mark the device as failed, and return -EIO. */
int vfio_guard_fail(struct vfio_guard *guard, const char *why);
void vfio_guard_leave(struct vfio_guard *guard);

/**
 * Run @p job, which opens the card through libmlx5, and then find the VFIO device and container
 * descriptors that libmlx5 opened. No child process will keep those descriptors.
 */
int vfio_guard_open(struct vfio_guard *guard, vfio_job_t *job);
/** Stop monitoring the card's health, and run @p job, which closes the card through libmlx5. */
void vfio_guard_close(struct vfio_guard *guard, vfio_job_t *job);
int vfio_guard_device_fd(const struct vfio_guard *guard);
int vfio_guard_container_fd(const struct vfio_guard *guard);
/** Read a field of a register in the card's BAR. The BAR allows only aligned 32-bit reads. */
uint32_t vfio_read_register(const uint8_t *base, prm_field_t field);
/**
 * Start monitoring the card's health registers in the BAR mapped at @p bar. No child process will
 * keep that mapping.
 */
void vfio_guard_watch(struct vfio_guard *guard, uint8_t *bar);
/**
 * Check the card's health if it has not been checked for a second, and mark the device as failed if
 * the card is unhealthy. This function does not wait for a command, and needs no lock.
 * @return The number of microseconds after which to call the function again, or RDEV_FOREVER.
 */
uint32_t vfio_guard_check_idle(struct vfio_guard *guard);

#endif
