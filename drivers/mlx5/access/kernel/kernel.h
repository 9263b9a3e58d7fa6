/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header declares the access layer for a kernel-bound card. The card stays with the kernel's
 * mlx5_ib driver, and is reached through libmlx5's DEVX interface.
 */

#ifndef MLX_KERNEL_H
#define MLX_KERNEL_H

#include <infiniband/mlx5dv.h>

#include "uverbs/uverbs.h"
#include "mlx5/mlx_queue.h"

struct mlx_kernel {
	struct mlx_dev dev;
	struct uverbs_port port;
	struct mlx5dv_devx_event_channel *events;
	/*
	 * A PD for verbs objects that belong to none of the application's PDs, such as a CQ's
	 * parent domain.
	 */
	struct ibv_pd *pd;
	/* The firmware does not offer QP events to DEVX users. Access this field atomically. */
	bool lacks_qp_events;
	/*
	 * libmlx5 hands out the two registers of a UAR page to consecutive calls. This lock keeps
	 * such a pair of calls together, and protects the CQs' thread domains.
	 */
	pthread_mutex_t uar_lock;
	LIST_HEAD(, kernel_group) groups; /* The device's groups_lock protects this list. */
	char description[192];
};

static inline struct mlx_kernel *
kernel_of(struct mlx_dev *dev)
{
	return (struct mlx_kernel *)dev;
}

/*
 * The functions in the rest of this header implement the operations of struct mlx_access. The first
 * group is in objects.c.
 */
int kernel_command(struct mlx_dev *dev, const struct mlx_object *on, struct mlx_command command);
int kernel_object_create(struct mlx_dev *dev, struct mlx_command command,
			 struct mlx_object *object);
int kernel_object_destroy(struct mlx_dev *dev, struct mlx_object *object);
int kernel_pd_alloc(struct mlx_dev *dev, struct mlx_object *pd);
int kernel_uar_alloc(struct mlx_dev *dev, bool shared, struct mlx_uar *uar);
int kernel_export(struct mlx_dev *dev, const struct mlx_object *of, uint8_t *at, size_t size,
		  struct rdmadev_dmabuf *dmabuf);

/* The following functions are defined in queues.c. */
int kernel_cq_create(struct mlx_dev *dev, struct mlx_cq *cq);
int kernel_cq_fd(const struct mlx_cq *cq);
void kernel_cq_take_events(struct mlx_cq *cq);
int kernel_srq_create(struct mlx_dev *dev, struct mlx_srq *srq);
int kernel_srq_arm(struct mlx_srq *srq, uint32_t limit);
int kernel_qp_create(struct mlx_dev *dev, struct mlx_qp *qp);
/** Destroy a queue that was created through verbs. Return 0 or a positive errno. */
int kernel_queue_destroy(struct mlx_object *object);
struct ibv_qp *kernel_verbs_qp(const struct mlx_object *object);
/** Convert a verbs event of a CQ, SRQ or QP to an EQE. Return false for any other kind of event. */
bool kernel_queue_event(const struct ibv_async_event *event, struct prm_eqe *eqe);
int kernel_set_member(struct mlx_dev *dev, const struct mlx_object *qp, const uint8_t gid[16],
		      bool member);

/* The following functions are defined in memory.c. */
int kernel_ring_map(struct mlx_dev *dev, struct mlx_ring *ring);
void kernel_ring_unmap(struct mlx_dev *dev, struct mlx_ring *ring);
int kernel_mr_register(struct mlx_dev *dev, const struct mlx_object *pd, void *addr, size_t size,
		       uint32_t access, struct mlx_mkey *key);
int kernel_import(struct mlx_dev *dev, const struct mlx_object *pd,
		  const struct rdev_import *import, struct mlx_mkey *key);
int kernel_mr_deregister(struct mlx_dev *dev, struct mlx_mkey *key);
int kernel_dm_alloc(struct mlx_dev *dev, uint64_t align, struct mlx_dm_block *block);
void kernel_dm_free(struct mlx_dev *dev, struct mlx_dm_block *block);
int kernel_dm_register(struct mlx_dev *dev, const struct mlx_object *pd,
		       const struct mlx_dm_block *block, uint64_t offset, uint64_t length,
		       uint32_t access, struct mlx_mkey *key);

#endif
