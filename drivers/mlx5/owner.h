/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * What a process does when the whole HCA is its own, and no kernel driver does it: objects by
 * raw commands, the GID, and an event queue. These fill most of struct mlx_access.
 */

#ifndef MLX_OWNER_H
#define MLX_OWNER_H

#include "mlx.h"
#include "net_options.h"

/* 64 bytes each. An event for every QP of a large program fits between two collections. */
#define MLX_LOG_EQ_SIZE 14

#define MLX_MIN_IP_MTU 576u

struct mlx_owner {
	struct mlx_dev dev;
	struct prm_eqe *eq_ring;
	rte_be32_t *eq_doorbell;
	uint32_t eq_consumer;
	uint8_t *memic; /* the window, as the CPU sees it */
	uint8_t *dm_bitmaps[MLX_DM_TYPES];
};

static inline void
mlx_uar_at(struct mlx_uar *uar, uint8_t *page)
{
	uar->page = page;
	uar->send_register = page + PRM_BF_OFFSET;
}

int mlx_owner_object_create(struct mlx_dev *dev, struct mlx_command command,
			    struct mlx_object *object);
void mlx_owner_object_destroy(struct mlx_dev *dev, struct mlx_object *object);
int mlx_owner_pd_alloc(struct mlx_dev *dev, struct mlx_object *pd);
/** The caller maps the page, with mlx_uar_at(). */
int mlx_owner_uar_alloc(struct mlx_dev *dev, struct mlx_uar *uar);
int mlx_owner_mr_register(struct mlx_dev *dev, const struct mlx_object *pd, void *addr, size_t size,
			  uint32_t access, struct mlx_key *key);
/** Finish and run a CREATE_MKEY, of which @p in has all that concerns translations. */
int mlx_owner_key_create(struct mlx_dev *dev, uint8_t in[PRM_SIZE(create_mkey_in)], uint8_t mode,
			 const struct mlx_object *pd, uint64_t start, uint64_t length,
			 uint32_t access, struct mlx_key *key);
void mlx_owner_mr_deregister(struct mlx_dev *dev, struct mlx_key *key);
int mlx_owner_set_member(struct mlx_dev *dev, struct mlx_command command, bool member);
bool mlx_owner_next_event(struct mlx_dev *dev, struct prm_eqe *eqe);

/* owner_dm.c */
int mlx_owner_dm_alloc(struct mlx_dev *dev, uint64_t align, struct mlx_block *block);
void mlx_owner_dm_free(struct mlx_dev *dev, struct mlx_block *block);
int mlx_owner_dm_register(struct mlx_dev *dev, const struct mlx_object *pd,
			  const struct mlx_block *block, uint64_t offset, uint64_t length,
			  uint32_t access, struct mlx_key *key);
void mlx_owner_dm_close(struct mlx_owner *owner);

/**
 * Set the MTU, MAC and GID, raise the link, and start ARP and connections (port.c).
 * On InfiniBand, only raise the link, and wait a while for the subnet manager.
 * @param options Without an address, the MAC's IPv6 link-local one is taken.
 * @param trains Whether to wait a while for the link.
 */
int mlx_owner_start_port(struct mlx_dev *dev, uint32_t ip_mtu, struct net_options options,
			 bool trains);

int mlx_owner_link_up(struct mlx_dev *dev);
/** Fill in CREATE_EQ, all but the ring's pages. */
void mlx_owner_eq_command(const struct mlx_uar *uar, uint8_t in[PRM_SIZE(create_eq_in)]);
/** Take the ring of the EQ that is now dev.eqn, before any event can come. */
void mlx_owner_eq_attach(struct mlx_owner *owner, void *ring, const struct mlx_uar *uar);

#endif
