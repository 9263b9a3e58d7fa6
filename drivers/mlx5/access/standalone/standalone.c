/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates and destroys firmware objects with raw commands, and reads the event queue
 * (EQ). The VFIO and software access layers share this code.
 */

#include <stdio.h>
#include <stdlib.h>

#include "mlx5/barrier.h"
#include "standalone.h"

/*
 * During a long run of events, the driver frees the EQ's entries this many at a time, as
 * rdma-core's mlx5_eq_update_cc() does. The arming doorbell frees the rest.
 */
#define EQ_UPDATE_BATCH 128

#define LIFETIME(create, destroy, answer, command, number) \
	{ \
		PRM_CMD_OP_##create, PRM_CMD_OP_##destroy, PRM_FIELD(answer, number), \
			PRM_FIELD(command, number), 0, PRM_SIZE(command) \
	}

static const struct lifetime {
	uint16_t create;
	uint16_t destroy;
	/*
	 * The field of the create command's output that holds the new object's id, or 0 if the
	 * driver chooses the id.
	 */
	prm_field_t id_in_output;
	/* The field of the destroy command's input that holds the object's id. */
	prm_field_t id_in_input;
	/*
	 * Identifies an extra field, such as a flow table's id, that the destroy command must
	 * repeat from the create command. It is 0 if this type of object has no such field.
	 */
	prm_field_t scope;
	size_t destroy_size;
} lifetimes[] = {
	LIFETIME(ALLOC_PD, DEALLOC_PD, alloc_pd_out, dealloc_pd_in, pd),
	LIFETIME(ALLOC_UAR, DEALLOC_UAR, alloc_uar_out, dealloc_uar_in, uar),
	LIFETIME(ALLOC_Q_COUNTER, DEALLOC_Q_COUNTER, alloc_q_counter_out, dealloc_q_counter_in,
		 counter_set_id),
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
mlx_standalone_object_create(struct mlx_dev *dev, struct mlx_command command,
			     struct mlx_object *object)
{
	const struct lifetime *lifetime = lifetime_of(PRM_GET(nop_in, command.in, opcode));
	int ret;

	if (lifetime == NULL)
		return rdev_fail(EINVAL, "this command creates no object");
	ret = mlx_command(dev, NULL, command);
	if (ret < 0)
		return ret;
	object->id = lifetime->id_in_output != 0 ? prm_get(command.out, lifetime->id_in_output)
						 : prm_get(command.in, lifetime->id_in_input);
	object->create_opcode = lifetime->create;
	if (lifetime->scope != 0)
		object->scope = prm_get(command.in, lifetime->scope);
	return 0;
}

int
mlx_standalone_object_destroy(struct mlx_dev *dev, struct mlx_object *object)
{
	const struct lifetime *lifetime = lifetime_of(object->create_opcode);
	uint8_t in[PRM_SIZE(delete_fte_in)] = {0}, out[PRM_SIZE(nop_out)];

	PRM_SET(nop_in, in, opcode, lifetime->destroy);
	if (lifetime->scope != 0)
		prm_set(in, lifetime->scope, object->scope);
	prm_set(in, lifetime->id_in_input, object->id);
	return mlx_command(dev, object,
			   (struct mlx_command){in, lifetime->destroy_size, out, sizeof(out)});
}

static int
allocate(struct mlx_dev *dev, uint16_t opcode, struct mlx_object *object)
{
	uint8_t in[PRM_SIZE(nop_in)] = {0}, out[PRM_SIZE(nop_out)];

	PRM_SET(nop_in, in, opcode, opcode);
	return mlx_standalone_object_create(dev, MLX_COMMAND(in, out), object);
}

int
mlx_standalone_pd_alloc(struct mlx_dev *dev, struct mlx_object *pd)
{
	return allocate(dev, PRM_CMD_OP_ALLOC_PD, pd);
}

int
mlx_standalone_uar_alloc(struct mlx_dev *dev, bool shared, struct mlx_uar *uar)
{
	uar->doorbell = shared ? MLX_DOORBELL_PLAIN : ((struct mlx_standalone *)dev)->doorbell;
	return allocate(dev, PRM_CMD_OP_ALLOC_UAR, &uar->object);
}

void
mlx_standalone_eq_command(const struct mlx_uar *uar, uint32_t log_size,
			  uint8_t in[PRM_SIZE(create_eq_in)])
{
	static const uint8_t wanted[] = {
		PRM_EVENT_TYPE_CQ_ERROR,	   PRM_EVENT_TYPE_WQ_CATAS_ERROR,
		PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR, PRM_EVENT_TYPE_WQ_ACCESS_ERROR,
		PRM_EVENT_TYPE_SRQ_LAST_WQE,	   PRM_EVENT_TYPE_SRQ_RQ_LIMIT,
		PRM_EVENT_TYPE_SRQ_CATAS_ERROR,	   PRM_EVENT_TYPE_PORT_CHANGE,
	};
	uint8_t *eqc = PRM_AT(create_eq_in, in, eq_context_entry);
	uint64_t mask = 0;

	for (size_t i = 0; i < RTE_DIM(wanted); i++)
		mask |= UINT64_C(1) << wanted[i];
	memset(in, 0, PRM_SIZE(create_eq_in));
	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_CREATE_EQ);
	PRM_SET(eqc, eqc, log_eq_size, log_size);
	PRM_SET(eqc, eqc, uar_page, uar->object.id);
	prm_store64(PRM_AT(create_eq_in, in, event_bitmask), mask);
}

/* Give the card the EQ's consumer index, as rdma-core's eq_update_ci() does. */
static void
ring_eq_doorbell(struct mlx_standalone *standalone, uint32_t doorbell)
{
	standalone->eq.unreported = 0;
	mlx_record_write((rte_be32_t *)(standalone->eq.uar_page + doorbell),
			 standalone->dev.eqn << 24 | prm_low24(standalone->eq.consumer));
}

void
mlx_standalone_eq_start(struct mlx_standalone *standalone, void *ring, uint32_t log_size,
			const struct mlx_uar *uar)
{
	standalone->eq = (struct mlx_eq){.ring = ring, .uar_page = uar->page, .log_size = log_size};
	for (uint32_t i = 0; i < 1u << log_size; i++)
		standalone->eq.ring[i].owner = 1;
	ring_eq_doorbell(standalone, PRM_EQ_DOORBELL_ARM);
}

bool
mlx_standalone_next_event(struct mlx_dev *dev, struct prm_eqe *eqe)
{
	struct mlx_standalone *standalone = (struct mlx_standalone *)dev;
	struct mlx_eq *eq = &standalone->eq;
	const struct prm_eqe *slot = &eq->ring[eq->consumer % (1u << eq->log_size)];

	if (((__atomic_load_n(&slot->owner, __ATOMIC_RELAXED) ^ eq->consumer >> eq->log_size) &
	     1) != 0) {
		/*
		 * If an EQE has arrived meanwhile, the card sees that the doorbell's consumer index
		 * is behind, and interrupts again. Linux's mlx5_eq_async_int() relies on that too.
		 */
		if (__atomic_exchange_n(&eq->needs_arming, false, __ATOMIC_RELAXED))
			ring_eq_doorbell(standalone, PRM_EQ_DOORBELL_ARM);
		return false;
	}
	mlx_owner_bit_seen(slot);
	mlx_from_device_barrier();
	*eqe = *slot;
	mlx_release_barrier();
	eq->consumer++;
	__atomic_store_n(&eq->needs_arming, true, __ATOMIC_RELAXED);
	if (++eq->unreported == EQ_UPDATE_BATCH)
		ring_eq_doorbell(standalone, PRM_EQ_DOORBELL_UPDATE);
	return true;
}

/* The firmware version is formatted in the same way as Linux formats it. */
void
mlx_standalone_set_firmware(struct mlx_standalone *standalone, uint16_t major, uint16_t minor,
			    uint16_t subminor)
{
	snprintf(standalone->firmware, sizeof(standalone->firmware), "%u.%u.%04u", major, minor,
		 subminor);
	standalone->dev.base.info.firmware = standalone->firmware;
}

void
mlx_standalone_close(struct mlx_standalone *standalone)
{
	rdev_map_free(&standalone->mkey_history);
	free(standalone->vport.multicast);
	for (size_t type = 0; type < RTE_DIM(standalone->dm_bitmaps); type++)
		free(standalone->dm_bitmaps[type]);
}
