/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates and destroys the queues of a kernel-bound card.
 *
 * RC QPs are created through DEVX, as other drivers do on real cards. No known driver creates a UD
 * QP through DEVX, so UD QPs are created through verbs. A verbs QP accepts only verbs CQs and SRQs,
 * so all CQs and SRQs are created through verbs too, as in UCX 1.13. For each verbs queue, libmlx5
 * gets the ring from this file's allocator, and mlx5dv_init_obj() reveals the ring's layout. The
 * driver's own datapath then uses the ring directly.
 *
 * A UD QP changes state through verbs. An RC QP changes state through the driver's own firmware
 * commands even if verbs created it, as in UCX's uct_ib_mlx5_devx_modify_qp().
 *
 * A waitable CQ has a completion channel. A DEVX event channel cannot serve it, because Linux
 * subscribes such a channel only to objects that were created through DEVX (see
 * MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT in devx.c).
 *
 * libmlx5 normally cleans a CQ when one of its QPs is reset or destroyed. mlx5dv_init_obj() turns
 * that off for the CQ (MLX5_CQ_FLAGS_DV_OWNED), so another thread may poll the CQ meanwhile.
 */

#include <stdlib.h>
#include <string.h>

#include "kernel.h"
#include "mlx5/arm.h"
#include "private_fd.h"

/**
 * The state of a CQ, SRQ or QP that was created through verbs. The queue's mlx_object.handle points
 * to this structure.
 */
struct kernel_queue {
	struct mlx_dev *dev;
	struct mlx_ring *ring; /* The ring that alloc_callback() allocates for libmlx5. */
	/* The verbs parent domain, which gives libmlx5 the allocator callbacks. */
	struct ibv_pd *parent;
	struct ibv_comp_channel *channel; /* NULL unless the queue is a waitable CQ. */
	uint32_t number;
	union {
		struct ibv_cq *cq;
		struct ibv_srq *srq;
		struct ibv_qp *qp;
	};
	/*
	 * A CQ's verbs thread domains. A QP that is created through verbs cannot use the driver's
	 * own UARs, so it gets its BlueFlame register from thread_domains[0] of its CQ.
	 * thread_domains[1] is never used. It only reserves the other register of the same UAR
	 * page, which libmlx5 could otherwise hand out through DEVX.
	 */
	struct ibv_td *thread_domains[2];
	/*
	 * The doorbell register for QPs that are created through verbs. If this structure describes
	 * a CQ, the register is shared by the CQ's QPs. If it describes a QP that has no verbs
	 * thread domain, the register is the one that libmlx5 assigned to that QP.
	 */
	struct mlx_doorbell doorbell;
};

struct kernel_group {
	const struct mlx_object *qp;
	union ibv_gid gid;
	int socket;
	LIST_ENTRY(kernel_group) link;
};

/*
 * Allocate a queue's memory for libmlx5. libmlx5 asks for the ring first and for the doorbell
 * record second, so the second call returns the record that was allocated with the ring.
 */
static void *
alloc_callback(struct ibv_pd *pd __rte_unused, void *context, size_t size, size_t alignment,
	       uint64_t type)
{
	struct kernel_queue *queue = context;

	if (type == MLX5DV_RES_TYPE_DBR)
		return queue->ring->record;
	if (queue->ring->memory != NULL ||
	    mlx_ring_alloc(queue->dev, queue->ring, size, alignment) < 0) {
		errno = ENOMEM;
		return NULL;
	}
	return queue->ring->memory;
}

/*
 * This callback deliberately frees nothing. mlx_ring_destroy() frees the ring, after it has
 * confirmed that the card no longer uses the ring.
 */
static void
free_callback(struct ibv_pd *pd __rte_unused, void *context __rte_unused, void *memory __rte_unused,
	      uint64_t type __rte_unused)
{
}

static int
begin_queue(struct mlx_dev *dev, struct mlx_ring *ring, struct ibv_pd *pd, struct ibv_td *td,
	    struct kernel_queue **out)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = pd,
		.td = td,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = alloc_callback,
		.free = free_callback,
	};
	struct kernel_queue *queue;
	int ret = mlx_dev_check(dev);

	if (ret < 0)
		return ret;
	attr.pd_context = queue = rdev_zalloc(sizeof(*queue));
	if (queue == NULL)
		return -ENOMEM;
	queue->dev = dev;
	queue->ring = ring;
	queue->parent = ibv_alloc_parent_domain(pd->context, &attr);
	if (queue->parent == NULL) {
		free(queue);
		return rdev_fail(ENOMEM, "out of memory for a queue's parent domain");
	}
	*out = queue;
	return 0;
}

static void
end_queue(struct kernel_queue *queue)
{
	pthread_mutex_t *uar_lock = &kernel_of(queue->dev)->uar_lock;

	uverbs_channel_destroy(queue->channel);
	ibv_dealloc_pd(queue->parent);
	if (queue->thread_domains[0] != NULL) {
		pthread_mutex_lock(uar_lock);
		for (size_t i = 0; i < RTE_DIM(queue->thread_domains); i++)
			if (queue->thread_domains[i] != NULL)
				ibv_dealloc_td(queue->thread_domains[i]);
		pthread_mutex_unlock(uar_lock);
	}
	free(queue);
}

/**
 * Undo begin_queue() after a verbs call has failed, and return the error that the call left in
 * errno.
 */
static int
abandon_queue(struct kernel_queue *queue, const char *doing)
{
	int error = errno;
	/*
	 * If the ring's allocation failed, mlx_ring_alloc() has already set a more specific error
	 * message.
	 */
	bool explained = error == ENOMEM && queue->ring->memory == NULL;

	end_queue(queue);
	return explained ? -ENOMEM : uverbs_fail(error, doing);
}

static struct mlx_object
object_of(struct kernel_queue *queue, uint16_t create_opcode, uint32_t number)
{
	queue->number = number;
	return (struct mlx_object){.id = number,
				   .create_opcode = create_opcode,
				   .through_verbs = true,
				   .handle = queue};
}

static int
check_layout(bool as_ours)
{
	if (as_ours)
		return 0;
	return rdev_fail(ENOTSUP, "libmlx5 has laid out a ring in a way that the driver "
				  "does not know: unset MLX5_QP_SIGNATURE and "
				  "MLX5_SRQ_SIGNATURE, or add driver=verbs");
}

int
kernel_cq_create(struct mlx_dev *dev, struct mlx_cq *cq)
{
	struct ibv_cq_init_attr_ex attr = {.cqe = (UINT32_C(1) << cq->log_size) - 1,
					   .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD};
	struct mlx5dv_cq_init_attr format = {.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
					     .cqe_size = sizeof(struct prm_cqe64)};
	struct mlx5dv_cq direct = {0};
	struct kernel_queue *queue;
	int ret = begin_queue(dev, &cq->memory, kernel_of(dev)->pd, NULL, &queue);

	if (ret != 0)
		return ret;
	if ((cq->base.conf.flags & RDMADEV_CQ_F_WAITABLE) != 0) {
		ret = uverbs_channel_create(&kernel_of(dev)->port, &queue->channel);
		if (ret < 0) {
			end_queue(queue);
			return ret;
		}
	}
	attr.channel = queue->channel;
	attr.cq_context = queue;
	attr.parent_domain = queue->parent;
	queue->cq = ibv_cq_ex_to_cq(mlx5dv_create_cq(queue->parent->context, &attr, &format));
	if (queue->cq == NULL)
		return abandon_queue(queue, "create a CQ");
	mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {queue->cq, &direct}}, MLX5DV_OBJ_CQ);
	cq->object = object_of(queue, PRM_CMD_OP_CREATE_CQ, direct.cqn);
	cq->arming.page = direct.cq_uar;
	return check_layout(direct.buf == cq->memory.memory && direct.dbrec == cq->memory.record &&
			    direct.cqe_cnt == UINT32_C(1) << cq->log_size);
}

int
kernel_cq_fd(const struct mlx_cq *cq)
{
	return ((const struct kernel_queue *)cq->object.handle)->channel->fd;
}

void
kernel_cq_take_events(struct mlx_cq *cq)
{
	const struct kernel_queue *queue = cq->object.handle;

	for (uint32_t events = uverbs_channel_clear(queue->channel); events > 0; events--)
		mlx_cq_count_event(cq);
}

/*
 * libmlx5 may allocate twice as many WQEs as requested. The driver links only the first rq.mask + 1
 * WQEs into the SRQ's list, so the card never uses the extra WQEs.
 */
int
kernel_srq_create(struct mlx_dev *dev, struct mlx_srq *srq)
{
	struct ibv_srq_init_attr attr = {
		.attr = {.max_wr = srq->rq.mask, .max_sge = srq->rq.slots}};
	struct mlx5dv_srq direct = {.comp_mask = MLX5DV_SRQ_MASK_SRQN};
	struct kernel_queue *queue;
	int ret = begin_queue(dev, &srq->memory, mlx_pd_object(srq->rq.pd)->handle, NULL, &queue);

	if (ret != 0)
		return ret;
	attr.srq_context = queue;
	queue->srq = ibv_create_srq(queue->parent, &attr);
	if (queue->srq == NULL)
		return abandon_queue(queue, "create a shared receive queue");
	mlx5dv_init_obj(&(struct mlx5dv_obj){.srq = {queue->srq, &direct}}, MLX5DV_OBJ_SRQ);
	srq->object = object_of(queue, PRM_CMD_OP_CREATE_RMP, direct.srqn);
	return check_layout(direct.buf == srq->memory.memory &&
			    direct.dbrec == srq->memory.record && direct.stride == srq->rq.stride &&
			    direct.tail >= srq->rq.mask);
}

int
kernel_srq_arm(struct mlx_srq *srq, uint32_t limit)
{
	const struct kernel_queue *queue = srq->object.handle;
	int error = ibv_modify_srq(queue->srq, &(struct ibv_srq_attr){.srq_limit = limit},
				   IBV_SRQ_LIMIT);

	return error == 0 ? 0 : uverbs_fail(error, "arm the shared receive queue");
}

/**
 * Return the thread domain for QPs that are created through verbs on this CQ. It gives those QPs a
 * shared BlueFlame register, and is created on first use. Return NULL if BlueFlame is not
 * available.
 */
static struct ibv_td *
thread_domain_of(const struct mlx_cq *cq)
{
	struct kernel_queue *queue = cq->object.handle;
	struct ibv_td **domains = queue->thread_domains, *first;

	if (cq->uar.doorbell == MLX_DOORBELL_PLAIN)
		return NULL;
	pthread_mutex_lock(&kernel_of(queue->dev)->uar_lock);
	if (domains[0] == NULL)
		domains[0] = ibv_alloc_td(queue->cq->context, &(struct ibv_td_init_attr){0});
	if (domains[0] != NULL && domains[1] == NULL)
		domains[1] = ibv_alloc_td(queue->cq->context, &(struct ibv_td_init_attr){0});
	first = domains[0];
	pthread_mutex_unlock(&kernel_of(queue->dev)->uar_lock);
	return first;
}

/*
 * Create a QP through verbs. The driver wants an SQ of an exact number of WQEBBs, but verbs sizes
 * an SQ in requests (max_send_wr). So the driver asks for a QP that supports only sends with no
 * SGEs. libmlx5 then reserves one WQEBB per request, which makes the two numbers equal.
 */
static struct ibv_qp *
create_verbs_qp(const struct mlx_qp *qp, struct kernel_queue *queue)
{
	const struct rdmadev_qp_conf *conf = &qp->base.conf;
	const struct kernel_queue *send_cq = mlx_cq_of(conf->send_cq)->object.handle;
	const struct kernel_queue *recv_cq = mlx_cq_of(conf->recv_cq)->object.handle;
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = queue,
		.send_cq = send_cq->cq,
		.recv_cq = recv_cq->cq,
		.cap.max_send_wr = mlx_qp_sq_size(qp) / PRM_SEND_WQE_BB,
		.qp_type = conf->type == RDMADEV_QP_UD ? IBV_QPT_UD : IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = queue->parent,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct mlx5dv_qp_init_attr direct = {0};

	if (qp->srq != NULL) {
		attr.srq = ((const struct kernel_queue *)qp->srq->object.handle)->srq;
	} else if (conf->recv_depth > 0) {
		attr.cap.max_recv_wr = qp->rq.mask + 1;
		attr.cap.max_recv_sge = qp->rq.slots;
	}
	if (conf->type == RDMADEV_QP_RC && !qp->scatters) {
		direct.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
		direct.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
	}
	return mlx5dv_create_qp(queue->parent->context, &attr, &direct);
}

static int
create_qp_through_verbs(struct mlx_dev *dev, struct mlx_qp *qp)
{
	const struct mlx_cq *send_cq = mlx_cq_of(qp->base.conf.send_cq);
	struct ibv_td *td = qp->base.conf.send_depth > 0 ? thread_domain_of(send_cq) : NULL;
	struct mlx5dv_qp direct = {0};
	struct kernel_queue *queue, *doorbell_holder;
	int ret =
		begin_queue(dev, &qp->memory, mlx_pd_object(qp->base.conf.pd)->handle, td, &queue);

	if (ret != 0)
		return ret;
	queue->qp = create_verbs_qp(qp, queue);
	if (queue->qp == NULL)
		return abandon_queue(queue, "create a QP");
	mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {queue->qp, &direct}}, MLX5DV_OBJ_QP);
	qp->object = object_of(queue, PRM_CMD_OP_CREATE_QP, queue->qp->qp_num);
	doorbell_holder = td != NULL ? send_cq->object.handle : queue;
	rdev_lock(&dev->base);
	if (doorbell_holder->doorbell.half == NULL)
		doorbell_holder->doorbell =
			mlx_doorbell_at(dev, direct.bf.reg,
					td != NULL ? MLX_DOORBELL_COMBINED : MLX_DOORBELL_PLAIN);
	rdev_unlock(&dev->base);
	qp->sq.doorbell = &doorbell_holder->doorbell;
	return check_layout(direct.dbrec == qp->memory.record &&
			    direct.sq.buf == qp->memory.memory + mlx_qp_rq_size(qp) &&
			    (size_t)direct.sq.wqe_cnt * PRM_SEND_WQE_BB == mlx_qp_sq_size(qp) &&
			    (mlx_qp_rq_size(qp) == 0 || direct.rq.stride == qp->rq.stride));
}

static int
subscribe(const struct mlx_kernel *kernel, const struct mlx_object *qp)
{
	uint16_t types[] = {PRM_EVENT_TYPE_WQ_CATAS_ERROR, PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR,
			    PRM_EVENT_TYPE_WQ_ACCESS_ERROR, PRM_EVENT_TYPE_SRQ_LAST_WQE};

	return mlx5dv_devx_subscribe_devx_event(kernel->events, qp->handle, sizeof(types), types,
						0);
}

int
kernel_qp_create(struct mlx_dev *dev, struct mlx_qp *qp)
{
	struct mlx_kernel *kernel = kernel_of(dev);
	int ret, error;

	if (qp->base.conf.type == RDMADEV_QP_UD ||
	    __atomic_load_n(&kernel->lacks_qp_events, __ATOMIC_RELAXED))
		return create_qp_through_verbs(dev, qp);
	ret = mlx_qp_create_by_command(dev, qp);
	if (ret < 0)
		return ret;
	error = subscribe(kernel, &qp->object);
	if (error != EINVAL)
		return error == 0 ? 0 : uverbs_fail(error, "subscribe to a QP's events");
	/*
	 * This firmware does not deliver all the needed QP events to DEVX users. Verbs QPs always
	 * get those events, so create this QP and all later QPs through verbs.
	 */
	__atomic_store_n(&kernel->lacks_qp_events, true, __ATOMIC_RELAXED);
	mlx_ring_destroy(dev, &qp->object, &qp->memory);
	return create_qp_through_verbs(dev, qp);
}

int
kernel_queue_destroy(struct mlx_object *object)
{
	struct kernel_queue *queue = object->handle;
	int error;

	if (object->create_opcode == PRM_CMD_OP_CREATE_CQ)
		error = ibv_destroy_cq(queue->cq);
	else if (object->create_opcode == PRM_CMD_OP_CREATE_RMP)
		error = ibv_destroy_srq(queue->srq);
	else
		error = ibv_destroy_qp(queue->qp);
	if (error == 0)
		end_queue(queue);
	return error;
}

struct ibv_qp *
kernel_verbs_qp(const struct mlx_object *object)
{
	return ((const struct kernel_queue *)object->handle)->qp;
}

static bool
as_eqe(uint8_t type, const struct kernel_queue *queue, struct prm_eqe *eqe)
{
	rte_be32_t number = rte_cpu_to_be_32(queue->number);

	*eqe = (struct prm_eqe){.type = type, .cqn = number, .qp_srq_n = number};
	return true;
}

bool
kernel_queue_event(const struct ibv_async_event *event, struct prm_eqe *eqe)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		return as_eqe(PRM_EVENT_TYPE_CQ_ERROR, event->element.cq->cq_context, eqe);
	case IBV_EVENT_SRQ_ERR:
		return as_eqe(PRM_EVENT_TYPE_SRQ_CATAS_ERROR, event->element.srq->srq_context, eqe);
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return as_eqe(PRM_EVENT_TYPE_SRQ_RQ_LIMIT, event->element.srq->srq_context, eqe);
	case IBV_EVENT_QP_FATAL:
		return as_eqe(PRM_EVENT_TYPE_WQ_CATAS_ERROR, event->element.qp->qp_context, eqe);
	case IBV_EVENT_QP_REQ_ERR:
		return as_eqe(PRM_EVENT_TYPE_WQ_INVAL_REQ_ERROR, event->element.qp->qp_context,
			      eqe);
	case IBV_EVENT_QP_ACCESS_ERR:
		return as_eqe(PRM_EVENT_TYPE_WQ_ACCESS_ERROR, event->element.qp->qp_context, eqe);
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return as_eqe(PRM_EVENT_TYPE_SRQ_LAST_WQE, event->element.qp->qp_context, eqe);
	default:
		return false;
	}
}

static int
join(struct mlx_kernel *kernel, const struct mlx_object *qp, const uint8_t gid[16])
{
	struct kernel_group *group = rdev_zalloc(sizeof(*group));
	int ret;

	if (group == NULL)
		return -ENOMEM;
	group->qp = qp;
	memcpy(group->gid.raw, gid, sizeof(group->gid.raw));
	ret = group->socket = uverbs_join(&kernel->port, gid);
	if (ret < 0)
		goto free_group;
	ret = ibv_attach_mcast(kernel_verbs_qp(qp), &group->gid, 0);
	if (ret != 0) {
		ret = uverbs_fail(ret, "join the group");
		goto close_socket;
	}
	LIST_INSERT_HEAD(&kernel->groups, group, link);
	return 0;
close_socket:
	private_fd_close(group->socket);
free_group:
	free(group);
	return ret;
}

int
kernel_set_member(struct mlx_dev *dev, const struct mlx_object *qp, const uint8_t gid[16],
		  bool member)
{
	struct kernel_group *group;
	int error;

	if (member)
		return join(kernel_of(dev), qp, gid);
	LIST_FOREACH(group, &kernel_of(dev)->groups, link)
		if (group->qp == qp && memcmp(group->gid.raw, gid, sizeof(group->gid.raw)) == 0)
			break;
	if (group == NULL)
		return 0;
	error = ibv_detach_mcast(kernel_verbs_qp(qp), &group->gid, 0);
	private_fd_close(group->socket);
	LIST_REMOVE(group, link);
	free(group);
	return error == 0 ? 0 : uverbs_fail(error, "leave the group");
}
