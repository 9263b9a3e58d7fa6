/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file runs firmware commands and creates firmware objects on a kernel-bound card. The
 * commands go through DEVX, where the kernel checks each of them.
 */

#include <stdlib.h>
#include <string.h>

#include "kernel.h"

/*
 * libmlx5 allocates the two BlueFlame registers of a UAR page separately. A CQ with a dedicated UAR
 * allocates both registers, so that nothing else uses the page.
 */
struct kernel_uar {
	struct mlx5dv_devx_uar *registers[2];
};

/*
 * Return 0 if a DEVX call delivered its command to the firmware, or a negative errno if it did not.
 * A command that the firmware refused counts as delivered: its output holds an error status, which
 * the caller reports.
 */
static int
delivery_status(struct mlx_dev *dev, struct mlx_command command, int error)
{
	if (error == 0 || PRM_GET(nop_out, command.out, status) != PRM_CMD_STAT_OK)
		return 0;
	if (mlx_dev_failed(dev))
		return mlx_dev_check(dev);
	return uverbs_fail(error, "pass a command to the firmware");
}

/*
 * Change the state of a QP that was created through verbs. For an RC QP, the firmware command is
 * sent through DEVX. For a UD QP, the command is converted to an ibv_modify_qp() call, because no
 * known driver modifies a UD QP through DEVX.
 * @return 0, or a positive errno.
 */
static int
modify_verbs_qp(struct ibv_qp *qp, struct mlx_command command)
{
	static const struct {
		uint16_t opcode;
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{PRM_CMD_OP_RST2INIT_QP, IBV_QPS_INIT,
		 IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
		{PRM_CMD_OP_INIT2RTR_QP, IBV_QPS_RTR, 0},
		{PRM_CMD_OP_RTR2RTS_QP, IBV_QPS_RTS, IBV_QP_SQ_PSN},
		{PRM_CMD_OP_2ERR_QP, IBV_QPS_ERR, 0},
		{PRM_CMD_OP_2RST_QP, IBV_QPS_RESET, 0},
	};

	for (size_t i = 0; qp->qp_type == IBV_QPT_UD && i < RTE_DIM(steps); i++) {
		struct ibv_qp_attr attr = {.qp_state = steps[i].state, .port_num = 1};

		if (steps[i].opcode != PRM_GET(nop_in, command.in, opcode))
			continue;
		/*
		 * The 2ERR_QP and 2RST_QP commands contain no QP context to read attributes from.
		 */
		if (steps[i].mask != 0) {
			const uint8_t *qpc = PRM_AT(rst2init_qp_in, command.in, qpc);

			attr.pkey_index =
				PRM_GET(ads, PRM_AT(qpc, qpc, primary_address_path), pkey_index);
			attr.qkey = PRM_GET(qpc, qpc, q_key);
			attr.sq_psn = PRM_GET(qpc, qpc, next_send_psn);
		}
		return ibv_modify_qp(qp, &attr, IBV_QP_STATE | steps[i].mask);
	}
	return mlx5dv_devx_qp_modify(qp, command.in, command.in_size, command.out,
				     command.out_size);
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
	else if (on->through_verbs && opcode == PRM_CMD_OP_QUERY_QP)
		error = mlx5dv_devx_qp_query(kernel_verbs_qp(on), command.in, command.in_size,
					     command.out, command.out_size);
	else if (on->through_verbs)
		error = modify_verbs_qp(kernel_verbs_qp(on), command);
	else if (opcode == PRM_CMD_OP_QUERY_QP || opcode == PRM_CMD_OP_QUERY_Q_COUNTER)
		error = mlx5dv_devx_obj_query(on->handle, command.in, command.in_size, command.out,
					      command.out_size);
	else
		error = mlx5dv_devx_obj_modify(on->handle, command.in, command.in_size, command.out,
					       command.out_size);
	return delivery_status(dev, command, error);
}

int
kernel_object_create(struct mlx_dev *dev, struct mlx_command command, struct mlx_object *object)
{
	struct mlx5dv_devx_obj *handle;
	int error = 0, ret;

	if (mlx_dev_failed(dev))
		return mlx_dev_check(dev);
	PRM_SET(nop_out, command.out, status, PRM_CMD_STAT_OK);
	handle = mlx5dv_devx_obj_create(kernel_of(dev)->port.context, command.in, command.in_size,
					command.out, command.out_size);
	if (handle == NULL)
		error = errno ?: EIO;
	ret = delivery_status(dev, command, error);
	if (ret < 0)
		return ret;
	ret = mlx_command_status(dev, command);
	if (ret < 0)
		return ret;
	/*
	 * Every create command that the driver sends through DEVX returns the new object's number
	 * at the same offset as CREATE_QP's qpn field.
	 */
	*object = (struct mlx_object){.id = PRM_GET(create_qp_out, command.out, qpn),
				      .create_opcode = PRM_GET(nop_in, command.in, opcode),
				      .handle = handle};
	return 0;
}

static void
free_uar(struct mlx_kernel *kernel, struct kernel_uar *uar)
{
	pthread_mutex_lock(&kernel->uar_lock);
	for (size_t i = 0; i < RTE_DIM(uar->registers); i++)
		if (uar->registers[i] != NULL)
			mlx5dv_devx_free_uar(uar->registers[i]);
	pthread_mutex_unlock(&kernel->uar_lock);
	free(uar);
}

int
kernel_object_destroy(struct mlx_dev *dev, struct mlx_object *object)
{
	int error = 0;

	if (object->through_verbs)
		error = kernel_queue_destroy(object);
	else if (object->create_opcode == PRM_CMD_OP_ALLOC_UAR)
		free_uar(kernel_of(dev), object->handle);
	else if (object->create_opcode == PRM_CMD_OP_ALLOC_PD)
		error = ibv_dealloc_pd(object->handle);
	else if (object->create_opcode == PRM_CMD_OP_CREATE_MKEY)
		error = ibv_dereg_mr(object->handle);
	else if (object->create_opcode == PRM_CMD_OP_CREATE_UMEM)
		error = mlx5dv_devx_umem_dereg(object->handle);
	else
		error = mlx5dv_devx_obj_destroy(object->handle);
	if (error != 0)
		return rdev_fail(
			error,
			"the kernel refused to destroy an object created by command 0x%x: %s",
			object->create_opcode, strerror(error));
	return 0;
}

int
kernel_pd_alloc(struct mlx_dev *dev, struct mlx_object *object)
{
	struct ibv_pd *pd = ibv_alloc_pd(kernel_of(dev)->port.context);
	struct mlx5dv_pd direct = {0};

	if (pd == NULL)
		return uverbs_fail(errno, "create a protection domain");
	mlx5dv_init_obj(&(struct mlx5dv_obj){.pd = {pd, &direct}}, MLX5DV_OBJ_PD);
	*object = (struct mlx_object){
		.id = direct.pdn, .create_opcode = PRM_CMD_OP_ALLOC_PD, .handle = pd};
	return 0;
}

/*
 * Allocate a UAR. For a dedicated UAR, first try a write-combining mapping, which BlueFlame needs.
 * The kernel refuses that mapping if the machine failed the kernel's write-combining test. In that
 * case, fall back on an uncached mapping.
 */
int
kernel_uar_alloc(struct mlx_dev *dev, bool shared, struct mlx_uar *uar)
{
	struct ibv_context *context = kernel_of(dev)->port.context;
	struct kernel_uar *own = rdev_zalloc(sizeof(*own));
	struct mlx5dv_devx_uar *first = NULL;
	int error;

	if (own == NULL)
		return -ENOMEM;
	pthread_mutex_lock(&kernel_of(dev)->uar_lock);
	if (!shared)
		first = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_BF);
	uar->doorbell = first != NULL ? MLX_DOORBELL_COMBINED : MLX_DOORBELL_PLAIN;
	if (first != NULL)
		own->registers[1] = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_BF);
	else
		first = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_NC);
	error = errno;
	pthread_mutex_unlock(&kernel_of(dev)->uar_lock);
	own->registers[0] = first;
	if (first == NULL) {
		free(own);
		return uverbs_fail(error, "map a doorbell page");
	}
	uar->object = (struct mlx_object){
		.id = first->page_id, .create_opcode = PRM_CMD_OP_ALLOC_UAR, .handle = own};
	uar->page = first->base_addr;
	uar->send_register = first->reg_addr;
	return 0;
}

#ifdef HAVE_DMABUF_EXPORT
static int
export_descriptor(const struct mlx_object *of)
{
	const struct kernel_uar *uar = of->handle;

	if (of->create_opcode != PRM_CMD_OP_ALLOC_UAR)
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
