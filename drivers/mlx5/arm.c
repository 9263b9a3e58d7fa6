/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file arms CQs, and handles their completion events.
 *
 * The arming doorbell carries the consumer index, so the card raises the event at once if it has
 * written a CQE that the driver has not seen and that no earlier event has reported. The doorbell
 * also carries a sequence number, which counts the events that the driver has handled. After an
 * event, the card ignores doorbells until that number changes. So a CQ never has more than one
 * event in its EQ.
 */

#include "arm.h"

#define SEQUENCE_SHIFT 28
#define SEQUENCE_MASK 3u

/* Ask for an event for the next CQE of any kind, as rdma-core's mlx5_arm_cq() does. */
static void
ring_doorbell(struct mlx_cq *cq, uint32_t sequence)
{
	const struct mlx_access *access = mlx_dev_of(&cq->base.obj)->access;
	const uint32_t command =
		(sequence & SEQUENCE_MASK) << SEQUENCE_SHIFT | prm_low24(mlx_cq_consumer(cq));

	mlx_record_write(&cq->record[PRM_CQ_ARM_DB], command);
	/* The card may read the record when the doorbell arrives. */
	mlx_mmio_flush();
	if (access->cq_doorbell != NULL)
		access->cq_doorbell(cq, command);
	else
		*(volatile rte_be64_t *)(cq->arming.page + PRM_CQ_DOORBELL) =
			rte_cpu_to_be_64((uint64_t)command << 32 | cq->object.id);
	mlx_mmio_flush();
}

static bool
has_cqe(const struct mlx_cq *cq)
{
	return mlx_cq_has(cq, mlx_cq_consumer(cq));
}

/* Return whether mlx_poll_failed() has a request of this QP to flush. */
static bool
has_flush(const struct mlx_cq *cq, const struct mlx_qp *qp)
{
	const struct mlx_rq *rq = &qp->rq;

	if (qp->base.conf.send_cq == &cq->base.pub &&
	    qp->sq.tail.request != qp->sq.doorbell_head.request)
		return true;
	if (qp->srq != NULL && mlx_dev_failed(mlx_dev_of(&cq->base.obj)))
		rq = &qp->srq->rq;
	return qp->base.conf.recv_cq == &cq->base.pub && mlx_rq_tail(rq) != rq->head;
}

/* The card writes nothing more to a failed CQ. Only the requests posted so far will complete. */
static int
arm_failed(const struct mlx_cq *cq)
{
	struct mlx_dev *dev = mlx_dev_of(&cq->base.obj);
	const struct rdev_object *obj;

	RDEV_LOCKED(&dev->base);
	TAILQ_FOREACH(obj, &dev->base.objects[RDEV_QP], link)
		if (has_flush(cq, container_of(obj, const struct mlx_qp, base.obj)))
			return 1;
	return mlx_dev_check(dev);
}

int
mlx_cq_arm(struct rdev_cq *base)
{
	struct mlx_cq *cq = (struct mlx_cq *)base;
	const struct mlx_access *access = mlx_dev_of(&base->obj)->access;
	const bool failed = __atomic_load_n(&cq->failed, __ATOMIC_SEQ_CST);

	if (access->cq_take_events != NULL)
		access->cq_take_events(cq);
	if (has_cqe(cq))
		return 1;
	if (failed)
		return arm_failed(cq);
	if (access->cq_hand_over != NULL && (!access->cq_hand_over(cq) || has_cqe(cq)))
		return 1;
	/*
	 * If an event is on its way, the card ignores this doorbell. The event then wakes the
	 * caller, who arms the CQ again.
	 */
	ring_doorbell(cq, __atomic_load_n(&cq->arming.events, __ATOMIC_SEQ_CST));
	return 0;
}

int
mlx_cq_fd(struct rdev_cq *cq)
{
	const struct mlx_access *access = mlx_dev_of(&cq->obj)->access;

	return access->cq_fd != NULL ? access->cq_fd((const struct mlx_cq *)cq) : -1;
}

void
mlx_cq_arm_hidden(struct rdev_cq *base)
{
	struct mlx_cq *cq = (struct mlx_cq *)base;
	const uint32_t sequence = __atomic_load_n(&cq->arming.events, __ATOMIC_SEQ_CST);

	if (cq->arming.awaited == sequence + 1)
		return;
	cq->arming.awaited = sequence + 1;
	ring_doorbell(cq, sequence);
}

/* Count the event, as rdma-core's mlx5_cq_event() does. */
void
mlx_cq_count_event(struct mlx_cq *cq)
{
	__atomic_fetch_add(&cq->arming.events, 1, __ATOMIC_SEQ_CST);
}

void
mlx_cq_event(struct mlx_dev *dev, const struct prm_eqe *eqe)
{
	struct mlx_cq *cq = rdev_map_get(&dev->cqs, prm_low24(rte_be_to_cpu_32(eqe->qp_srq_n)));

	if (cq == NULL)
		return;
	mlx_cq_count_event(cq);
	if ((cq->base.conf.flags & RDMADEV_CQ_F_WAITABLE) != 0)
		rdev_cq_notify(&cq->base);
	else
		rdev_control_wake(&dev->base);
}
