/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file lets a ConnectX receive into memory that the CPU cannot access, such as GPU memory.
 *
 * By default, an RC QP of libmlx5 receives small messages inside their CQEs ("scatter to CQE").
 * ibv_poll_cq() then copies each message to the receive buffer with the CPU, which would crash on
 * GPU memory. The driver therefore disables scatter to CQE on a new QP whose PD contains such
 * memory. A QP that already uses scatter to CQE refuses receives into such memory.
 */

#include <infiniband/mlx5dv.h>

#include "verbs.h"

static uint32_t *
scattering_qps_of(const struct verbs_qp *qp)
{
	return &((struct verbs_srq *)qp->base.conf.srq)->scattering_qps;
}

static bool
has_cpu_inaccessible_mrs(const struct rdmadev_pd *pd)
{
	return __atomic_load_n(&((const struct verbs_pd *)pd)->cpu_inaccessible_mrs,
			       __ATOMIC_RELAXED) > 0;
}

void
verbs_placement_add_qp(struct verbs_qp *qp)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;

	RDEV_LOCKED(qp->base.obj.dev);
	qp->scatters = verbs_dev_of(&qp->base.obj)->provider.scatters_to_cqe &&
		       conf->type == RDMADEV_QP_RC &&
		       (conf->flags & RDMADEV_QP_F_DEVICE_PLACES) == 0 &&
		       !has_cpu_inaccessible_mrs(conf->srq != NULL ? rdev_srq_of(conf->srq)->conf.pd
								   : conf->pd);
	if (qp->scatters && conf->srq != NULL)
		__atomic_fetch_add(scattering_qps_of(qp), 1, __ATOMIC_RELAXED);
}

void
verbs_placement_remove_qp(struct verbs_qp *qp)
{
	if (qp->scatters && qp->base.conf.srq != NULL)
		__atomic_fetch_sub(scattering_qps_of(qp), 1, __ATOMIC_RELAXED);
}

struct ibv_qp *
verbs_placement_create_qp(const struct verbs_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	struct mlx5dv_qp_init_attr direct = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE,
	};

	if (!verbs_dev_of(&qp->base.obj)->provider.scatters_to_cqe || attr->qp_type != IBV_QPT_RC ||
	    qp->scatters)
		return ibv_create_qp_ex(attr->pd->context, attr);
	return mlx5dv_create_qp(attr->pd->context, attr, &direct);
}

/*
 * The map of MRs that the CPU cannot access is keyed by the upper 24 bits of the lkey. On mlx5,
 * those bits are an index that is unique to the MR.
 */
int
verbs_placement_add_mr(struct rdmadev_pd *pd, struct rdev_mr *mr)
{
	RDEV_LOCKED(pd->obj.dev);
	int ret =
		rdev_map_set(&verbs_dev_of(&pd->obj)->cpu_inaccessible_mrs, mr->pub.lkey >> 8, pd);

	if (ret == 0)
		__atomic_fetch_add(&((struct verbs_pd *)pd)->cpu_inaccessible_mrs, 1,
				   __ATOMIC_RELAXED);
	return ret;
}

void
verbs_placement_remove_mr(struct rdev_mr *mr)
{
	RDEV_LOCKED(mr->obj.dev);
	rdev_map_clear(&verbs_dev_of(&mr->obj)->cpu_inaccessible_mrs, mr->pub.lkey >> 8);
	__atomic_fetch_sub(&((struct verbs_pd *)mr->obj.pd)->cpu_inaccessible_mrs, 1,
			   __ATOMIC_RELAXED);
}

int
verbs_placement_check(const struct rdmadev_pd *pd, const struct rdmadev_recv_request *request)
{
	const struct rdev_map *mrs = &verbs_dev_of(&pd->obj)->cpu_inaccessible_mrs;

	if (!has_cpu_inaccessible_mrs(pd))
		return 0;
	for (uint16_t i = 0; i < request->nb_sge; i++)
		if (request->sge[i].length > 0 &&
		    rdev_map_get(mrs, request->sge[i].lkey >> 8) == pd)
			return rdev_fail(
				EINVAL,
				"the CPU cannot reach this memory, and a QP of this receive "
				"queue was created before it was registered: register it "
				"first, or create the QP with RDMADEV_QP_F_DEVICE_PLACES");
	return 0;
}
