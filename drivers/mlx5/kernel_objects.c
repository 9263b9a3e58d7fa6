/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Firmware commands and objects, through the kernel's filter. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"

/* libmlx5 hands out a UAR page as two registers. A CQ takes both, so that the page is its own. */
struct kernel_uar {
	struct mlx5dv_devx_uar *registers[2];
};

struct kernel_group {
	uint8_t command[PRM_SIZE(attach_to_mcg_in)];
	struct mlx_object object;
	int socket;
	LIST_ENTRY(kernel_group) link;
};

/* A status in the answer means that the firmware has seen the command. */
static int
outcome(struct mlx_dev *dev, struct mlx_command command, int error)
{
	if (error == 0 || PRM_GET(nop_out, command.out, status) != PRM_CMD_STAT_OK)
		return 0;
	return mlx_dev_check(dev) ?: uverbs_fail(error, "pass a command to the firmware");
}

int
kernel_command(struct mlx_dev *dev, const struct mlx_object *on, struct mlx_command command)
{
	uint32_t opcode = PRM_GET(nop_in, command.in, opcode);
	int error;

	if (mlx_dev_failed(dev))
		return mlx_dev_check(dev);
	PRM_SET(nop_out, command.out, status, PRM_CMD_STAT_OK);
	if (on == NULL)
		error = mlx5dv_devx_general_cmd(kernel_of(dev)->port.context, command.in,
						command.in_size, command.out, command.out_size);
	else if (opcode == PRM_CMD_OP_QUERY_QP || opcode == PRM_CMD_OP_QUERY_Q_COUNTER)
		error = mlx5dv_devx_obj_query(on->handle, command.in, command.in_size, command.out,
					      command.out_size);
	else
		error = mlx5dv_devx_obj_modify(on->handle, command.in, command.in_size, command.out,
					       command.out_size);
	return outcome(dev, command, error);
}

static int
subscribe(struct mlx_dev *dev, const struct mlx_object *object)
{
	struct {
		uint16_t made_by;
		uint16_t count;
		uint16_t types[4];
	} wanted[] = {
		{PRM_CMD_OP_CREATE_CQ, 1, {PRM_EVENT_TYPE_CQ_ERROR}},
		{PRM_CMD_OP_CREATE_RMP, 1, {PRM_EVENT_TYPE_SRQ_RQ_LIMIT}},
		{PRM_CMD_OP_CREATE_QP,
		 4,
		 {PRM_EVENT_TYPE_WQ_CATAS_ERROR, PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR,
		  PRM_EVENT_TYPE_WQ_ACCESS_ERROR, PRM_EVENT_TYPE_SRQ_LAST_WQE}},
	};
	int error = 0;

	for (size_t i = 0; i < RTE_DIM(wanted); i++)
		if (wanted[i].made_by == object->made_by)
			error = mlx5dv_devx_subscribe_devx_event(
				kernel_of(dev)->events, object->handle,
				wanted[i].count * sizeof(uint16_t), wanted[i].types, 0);
	return error == 0 ? 0 : uverbs_fail(error, "subscribe to a queue's events");
}

int
kernel_object_create(struct mlx_dev *dev, struct mlx_command command, struct mlx_object *object)
{
	struct mlx5dv_devx_obj *handle;
	int ret;

	if (mlx_dev_failed(dev))
		return mlx_dev_check(dev);
	PRM_SET(nop_out, command.out, status, PRM_CMD_STAT_OK);
	handle = mlx5dv_devx_obj_create(kernel_of(dev)->port.context, command.in, command.in_size,
					command.out, command.out_size);
	ret = outcome(dev, command, handle != NULL ? 0 : errno ?: EIO) ?: mlx_command_status(dev, command);
	if (ret < 0)
		return ret;
	/* All that we make here have their number where a QP has. */
	*object = (struct mlx_object){.id = PRM_GET(create_qp_out, command.out, qpn),
				      .made_by = PRM_GET(nop_in, command.in, opcode),
				      .handle = handle};
	ret = subscribe(dev, object);
	if (ret < 0)
		mlx_object_destroy(dev, object);
	return ret;
}

static void
free_uar(struct kernel_uar *uar)
{
	for (size_t i = 0; i < RTE_DIM(uar->registers); i++)
		if (uar->registers[i] != NULL)
			mlx5dv_devx_free_uar(uar->registers[i]);
	free(uar);
}

void
kernel_object_destroy(struct mlx_dev *dev, struct mlx_object *object)
{
	int error = 0;

	if (object->made_by == PRM_CMD_OP_ALLOC_UAR)
		free_uar(object->handle);
	else if (object->made_by == PRM_CMD_OP_ALLOC_PD)
		error = ibv_dealloc_pd(object->handle);
	else
		error = mlx5dv_devx_obj_destroy(object->handle);
	if (error != 0 && !mlx_dev_failed(dev))
		RDEV_LOG(ERR, "the kernel would not undo command 0x%x: %s", object->made_by,
			 strerror(error));
}

int
kernel_pd_alloc(struct mlx_dev *dev, struct mlx_object *object)
{
	struct ibv_pd *pd = ibv_alloc_pd(kernel_of(dev)->port.context);
	struct mlx5dv_pd direct = {0};

	if (pd == NULL)
		return uverbs_fail(errno, "create a protection domain");
	mlx5dv_init_obj(&(struct mlx5dv_obj){.pd = {pd, &direct}}, MLX5DV_OBJ_PD);
	*object =
		(struct mlx_object){.id = direct.pdn, .made_by = PRM_CMD_OP_ALLOC_PD, .handle = pd};
	return 0;
}

/* The kernel gives no write-combining page where its own test of that has failed. */
int
kernel_uar_alloc(struct mlx_dev *dev, struct mlx_uar *uar)
{
	struct ibv_context *context = kernel_of(dev)->port.context;
	struct kernel_uar *own = rdev_zalloc(sizeof(*own));
	struct mlx5dv_devx_uar *first;

	if (own == NULL)
		return -ENOMEM;
	first = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_BF);
	uar->blueflame = first != NULL;
	if (uar->blueflame)
		own->registers[1] = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_BF);
	else
		first = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_NC);
	own->registers[0] = first;
	if (first == NULL) {
		int error = errno;

		free_uar(own);
		return uverbs_fail(error, "map a doorbell page");
	}
	uar->object = (struct mlx_object){
		.id = first->page_id, .made_by = PRM_CMD_OP_ALLOC_UAR, .handle = own};
	uar->page = first->base_addr;
	uar->send_register = first->reg_addr;
	return 0;
}

#ifdef HAVE_DMABUF_EXPORT
static int
export_descriptor(const struct mlx_object *of)
{
	const struct kernel_uar *uar = of->handle;

	if (of->made_by != PRM_CMD_OP_ALLOC_UAR)
		return ibv_dm_export_dmabuf_fd(of->handle);
	if (uar->registers[1] != NULL && uar->registers[1]->page_id == of->id)
		return mlx5dv_devx_uar_export_dmabuf_fd(uar->registers[0]);
	errno = ENOTSUP;
	return -1;
}
#else
static int
export_descriptor(const struct mlx_object *of __rte_unused)
{
	errno = ENOTSUP;
	return -1;
}
#endif

int
kernel_export(struct mlx_dev *dev __rte_unused, const struct mlx_object *of,
	      uint8_t *at __rte_unused, size_t size, struct rdmadev_dmabuf *dmabuf)
{
	int fd = export_descriptor(of);

	if (fd < 0 && (errno == ENOTSUP || errno == EPROTONOSUPPORT))
		return rdev_fail(ENOTSUP,
				 "no dma-buf can be exported here: that needs rdma-core 62 and "
				 "Linux 7.0 or later, and for a doorbell page, write combining");
	if (fd < 0)
		return uverbs_fail(errno, "export the dma-buf");
	*dmabuf = (struct rdmadev_dmabuf){fd, RDMADEV_DMABUF_BAR, size};
	return 0;
}

static int
join(struct mlx_kernel *kernel, struct mlx_command command)
{
	struct kernel_group *group = rdev_zalloc(sizeof(*group));
	int ret;

	if (group == NULL)
		return -ENOMEM;
	memcpy(group->command, command.in, sizeof(group->command));
	group->socket =
		uverbs_join(&kernel->port, PRM_AT(attach_to_mcg_in, command.in, multicast_gid));
	ret = group->socket < 0 ? group->socket
				: kernel_object_create(&kernel->dev, command, &group->object);
	if (ret == 0) {
		LIST_INSERT_HEAD(&kernel->groups, group, link);
		return 0;
	}
	if (group->socket >= 0)
		close(group->socket);
	free(group);
	return ret;
}

/* To the kernel, a membership is an object. */
int
kernel_set_member(struct mlx_dev *dev, struct mlx_command command, bool member)
{
	const size_t from = PRM_OFFSET(attach_to_mcg_in, qpn);
	struct kernel_group *group;

	if (member)
		return join(kernel_of(dev), command);
	LIST_FOREACH(group, &kernel_of(dev)->groups, link) {
		if (memcmp(group->command + from, command.in + from,
			   sizeof(group->command) - from) != 0)
			continue;
		mlx_object_destroy(dev, &group->object);
		close(group->socket);
		LIST_REMOVE(group, link);
		free(group);
		break;
	}
	return 0;
}
