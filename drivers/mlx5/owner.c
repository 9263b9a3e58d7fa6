/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <string.h>

#include "barrier.h"
#include "owner.h"

#define LIFETIME(create, destroy, answer, command, number) \
	{ \
		PRM_CMD_OP_##create, PRM_CMD_OP_##destroy, PRM_FIELD(answer, number), \
			PRM_FIELD(command, number), 0, PRM_SIZE(command) \
	}

static const struct lifetime {
	uint16_t create;
	uint16_t destroy;
	prm_field_t made; /* the number, in the answer to one and in the other; 0 if we chose it */
	prm_field_t named;
	prm_field_t within; /* what both commands also say, if anything */
	size_t destroy_size;
} lifetimes[] = {
	LIFETIME(ALLOC_PD, DEALLOC_PD, alloc_pd_out, dealloc_pd_in, pd),
	LIFETIME(ALLOC_UAR, DEALLOC_UAR, alloc_uar_out, dealloc_uar_in, uar),
	LIFETIME(ALLOC_Q_COUNTER, DEALLOC_Q_COUNTER, alloc_q_counter_out, dealloc_q_counter_in,
		 counter_set_id),
	LIFETIME(CREATE_UMEM, DESTROY_UMEM, create_umem_out, destroy_umem_in, umem_id),
	LIFETIME(CREATE_MKEY, DESTROY_MKEY, create_mkey_out, destroy_mkey_in, mkey_index),
	LIFETIME(CREATE_EQ, DESTROY_EQ, create_eq_out, destroy_eq_in, eq_number),
	LIFETIME(CREATE_CQ, DESTROY_CQ, create_cq_out, destroy_cq_in, cqn),
	LIFETIME(CREATE_RMP, DESTROY_RMP, create_rmp_out, destroy_rmp_in, rmpn),
	LIFETIME(CREATE_QP, DESTROY_QP, create_qp_out, destroy_qp_in, qpn),
	LIFETIME(ALLOC_TRANSPORT_DOMAIN, DEALLOC_TRANSPORT_DOMAIN, alloc_transport_domain_out,
		 dealloc_transport_domain_in, transport_domain),
	LIFETIME(CREATE_TIS, DESTROY_TIS, create_tis_out, destroy_tis_in, tisn),
	LIFETIME(CREATE_TIR, DESTROY_TIR, create_tir_out, destroy_tir_in, tirn),
	LIFETIME(CREATE_SQ, DESTROY_SQ, create_sq_out, destroy_sq_in, sqn),
	LIFETIME(CREATE_RQ, DESTROY_RQ, create_rq_out, destroy_rq_in, rqn),
	LIFETIME(CREATE_FLOW_TABLE, DESTROY_FLOW_TABLE, create_flow_table_out,
		 destroy_flow_table_in, table_id),
	{PRM_CMD_OP_CREATE_FLOW_GROUP, PRM_CMD_OP_DESTROY_FLOW_GROUP,
	 PRM_FIELD(create_flow_group_out, group_id), PRM_FIELD(destroy_flow_group_in, group_id),
	 PRM_FIELD(destroy_flow_group_in, table_id), PRM_SIZE(destroy_flow_group_in)},
	{PRM_CMD_OP_SET_FLOW_TABLE_ENTRY, PRM_CMD_OP_DELETE_FLOW_TABLE_ENTRY, 0,
	 PRM_FIELD(delete_fte_in, flow_index), PRM_FIELD(delete_fte_in, table_id),
	 PRM_SIZE(delete_fte_in)},
	{PRM_CMD_OP_CREATE_GENERAL_OBJECT, PRM_CMD_OP_DESTROY_GENERAL_OBJECT,
	 PRM_FIELD(general_obj_out_cmd_hdr, obj_id), PRM_FIELD(general_obj_in_cmd_hdr, obj_id),
	 PRM_FIELD(general_obj_in_cmd_hdr, obj_type), PRM_SIZE(general_obj_in_cmd_hdr)},
};

static const struct lifetime *
lifetime_of(uint32_t create)
{
	for (size_t i = 0; i < RTE_DIM(lifetimes); i++)
		if (lifetimes[i].create == create)
			return &lifetimes[i];
	return NULL;
}

int
mlx_owner_object_create(struct mlx_dev *dev, struct mlx_command command, struct mlx_object *object)
{
	const struct lifetime *lifetime = lifetime_of(PRM_GET(nop_in, command.in, opcode));
	int ret = lifetime != NULL ? mlx_command(dev, NULL, command)
				   : rdev_fail(EINVAL, "this command makes no object");

	if (ret == 0) {
		object->id = lifetime->made != 0 ? prm_get(command.out, lifetime->made)
						 : prm_get(command.in, lifetime->named);
		object->made_by = lifetime->create;
		if (lifetime->within != 0)
			object->within = prm_get(command.in, lifetime->within);
	}
	return ret;
}

void
mlx_owner_object_destroy(struct mlx_dev *dev, struct mlx_object *object)
{
	const struct lifetime *lifetime = lifetime_of(object->made_by);
	uint8_t in[PRM_SIZE(delete_fte_in)] = {0}, out[PRM_SIZE(nop_out)];

	PRM_SET(nop_in, in, opcode, lifetime->destroy);
	if (lifetime->within != 0)
		prm_set(in, lifetime->within, object->within);
	prm_set(in, lifetime->named, object->id);
	if (mlx_command(dev, object,
			(struct mlx_command){in, lifetime->destroy_size, out, sizeof(out)}) < 0 &&
	    !mlx_dev_failed(dev))
		RDEV_LOG(ERR, "%s", rdmadev_last_error());
}

static int
allocate(struct mlx_dev *dev, uint16_t opcode, struct mlx_object *object)
{
	uint8_t in[PRM_SIZE(nop_in)] = {0}, out[PRM_SIZE(nop_out)];

	PRM_SET(nop_in, in, opcode, opcode);
	return mlx_owner_object_create(dev, MLX_COMMAND(in, out), object);
}

int
mlx_owner_pd_alloc(struct mlx_dev *dev, struct mlx_object *pd)
{
	return allocate(dev, PRM_CMD_OP_ALLOC_PD, pd);
}

int
mlx_owner_uar_alloc(struct mlx_dev *dev, struct mlx_uar *uar)
{
	return allocate(dev, PRM_CMD_OP_ALLOC_UAR, &uar->object);
}

int
mlx_owner_key_create(struct mlx_dev *dev, uint8_t in[PRM_SIZE(create_mkey_in)], uint8_t mode,
		     const struct mlx_object *pd, uint64_t start, uint64_t length, uint32_t access,
		     struct mlx_key *key)
{
	uint8_t *mkc = PRM_AT(create_mkey_in, in, memory_key_mkey_entry);
	uint8_t out[PRM_SIZE(create_mkey_out)], key_byte = dev->next_key_byte++;
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_CREATE_MKEY);
	PRM_SET(mkc, mkc, access_mode_1_0, mode);
	PRM_SET(mkc, mkc, access_mode_4_2, mode >> 2);
	PRM_SET(mkc, mkc, lr, 1);
	PRM_SET(mkc, mkc, lw, (access & RDMADEV_ACCESS_LOCAL_WRITE) != 0);
	PRM_SET(mkc, mkc, rr, (access & RDMADEV_ACCESS_REMOTE_READ) != 0);
	PRM_SET(mkc, mkc, rw, (access & RDMADEV_ACCESS_REMOTE_WRITE) != 0);
	PRM_SET(mkc, mkc, a, (access & RDMADEV_ACCESS_REMOTE_ATOMIC) != 0);
	PRM_SET(mkc, mkc, pd, pd->id);
	PRM_SET(mkc, mkc, qpn, prm_low24(UINT32_MAX));
	PRM_SET(mkc, mkc, mkey_7_0, key_byte);
	PRM_SET(mkc, mkc, start_addr, start);
	PRM_SET(mkc, mkc, len, length);
	ret = mlx_owner_object_create(
		dev, (struct mlx_command){in, PRM_SIZE(create_mkey_in), out, sizeof(out)},
		&key->object);
	key->key = key->object.id << 8 | key_byte;
	return ret;
}

int
mlx_owner_mr_register(struct mlx_dev *dev, const struct mlx_object *pd, void *addr, size_t size,
		      uint32_t access, struct mlx_key *key)
{
	uint8_t in[PRM_SIZE(create_mkey_in)] = {0};
	uint8_t *mkc = PRM_AT(create_mkey_in, in, memory_key_mkey_entry);
	bool writable = (access & RDMADEV_ACCESS_LOCAL_WRITE) != 0;
	/* An octword holds the addresses of two pages. */
	uint64_t octwords =
		((uintptr_t)addr % PRM_ADAPTER_PAGE_SIZE + size - 1) / PRM_ADAPTER_PAGE_SIZE / 2 +
		1;
	int ret = dev->access->umem_register(dev, addr, size, writable, &key->umem);

	if (ret < 0)
		return ret;
	PRM_SET(create_mkey_in, in, mkey_umem_valid, 1);
	PRM_SET(create_mkey_in, in, mkey_umem_id, key->umem.id);
	PRM_SET(mkc, mkc, log_page_size, PRM_ADAPTER_PAGE_SHIFT);
	PRM_SET(mkc, mkc, translations_octword_size, octwords);
	PRM_SET(create_mkey_in, in, translations_octword_actual_size, octwords);
	ret = mlx_owner_key_create(dev, in, PRM_MKC_ACCESS_MODE_MTT, pd, (uintptr_t)addr, size,
				   access, key);
	if (ret < 0)
		dev->access->umem_deregister(dev, &key->umem);
	return ret;
}

void
mlx_owner_mr_deregister(struct mlx_dev *dev, struct mlx_key *key)
{
	mlx_object_destroy(dev, &key->object);
	if (key->umem.made_by != 0)
		dev->access->umem_deregister(dev, &key->umem);
}

int
mlx_owner_set_member(struct mlx_dev *dev, struct mlx_command command, bool member __rte_unused)
{
	return mlx_command(dev, NULL, command);
}

void
mlx_owner_eq_command(const struct mlx_uar *uar, uint8_t in[PRM_SIZE(create_eq_in)])
{
	static const uint8_t wanted[] = {
		PRM_EVENT_TYPE_CQ_ERROR,	   PRM_EVENT_TYPE_WQ_CATAS_ERROR,
		PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR, PRM_EVENT_TYPE_WQ_ACCESS_ERROR,
		PRM_EVENT_TYPE_SRQ_LAST_WQE,	   PRM_EVENT_TYPE_SRQ_RQ_LIMIT,
		PRM_EVENT_TYPE_PORT_CHANGE,
	};
	uint8_t *eqc = PRM_AT(create_eq_in, in, eq_context_entry);
	uint64_t mask = 0;

	for (size_t i = 0; i < RTE_DIM(wanted); i++)
		mask |= UINT64_C(1) << wanted[i];
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_CREATE_EQ);
	PRM_SET(eqc, eqc, log_eq_size, MLX_LOG_EQ_SIZE);
	PRM_SET(eqc, eqc, uar_page, uar->object.id);
	prm_store64(PRM_AT(create_eq_in, in, event_bitmask), mask);
}

void
mlx_owner_eq_attach(struct mlx_owner *owner, void *ring, const struct mlx_uar *uar)
{
	owner->eq_ring = ring;
	/* The control thread polls, so the EQ is never armed. */
	owner->eq_doorbell = (rte_be32_t *)(uar->page + PRM_EQ_DOORBELL_UPDATE);
	for (uint32_t i = 0; i < 1u << MLX_LOG_EQ_SIZE; i++)
		owner->eq_ring[i].owner = 1;
}

bool
mlx_owner_next_event(struct mlx_dev *dev, struct prm_eqe *eqe)
{
	struct mlx_owner *owner = (struct mlx_owner *)dev;
	struct prm_eqe *slot = &owner->eq_ring[owner->eq_consumer % (1u << MLX_LOG_EQ_SIZE)];

	if (((__atomic_load_n(&slot->owner, __ATOMIC_RELAXED) ^
	      owner->eq_consumer >> MLX_LOG_EQ_SIZE) &
	     1) != 0)
		return false;
	mlx_owner_bit_seen(slot);
	mlx_from_device_barrier();
	*eqe = *slot;
	mlx_release_barrier();
	mlx_record_write(owner->eq_doorbell, dev->eqn << 24 | prm_low24(++owner->eq_consumer));
	return true;
}
