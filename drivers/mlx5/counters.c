/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file reports device and QP counters. It widens the card's 32-bit counters to 64 bits, and
 * adds the counters that the driver maintains for each QP.
 */

#include "mlx5/net/net.h"

#define REFRESH_MS 10000u

static const struct {
	const char *name;
	prm_field_t field;
} transport_counters[MLX_TRANSPORT_COUNTERS] = {
	{"rx_write_requests", PRM_FIELD(query_q_counter_out, rx_write_requests)},
	{"rx_read_requests", PRM_FIELD(query_q_counter_out, rx_read_requests)},
	{"rx_atomic_requests", PRM_FIELD(query_q_counter_out, rx_atomic_requests)},
	{"rx_no_buffer", PRM_FIELD(query_q_counter_out, out_of_buffer)},
	{"rx_out_of_sequence", PRM_FIELD(query_q_counter_out, out_of_sequence)},
	{"rx_duplicates", PRM_FIELD(query_q_counter_out, duplicate_request)},
	{"rnr_naks", PRM_FIELD(query_q_counter_out, rnr_nak_retry_err)},
	{"sequence_naks", PRM_FIELD(query_q_counter_out, packet_seq_err)},
	{"implied_naks", PRM_FIELD(query_q_counter_out, implied_nak_seq_err)},
	{"ack_timeouts", PRM_FIELD(query_q_counter_out, local_ack_timeout_err)},
	{"early_retransmits", PRM_FIELD(query_q_counter_out, roce_adp_retrans)},
	{"requester_errors", PRM_FIELD(query_q_counter_out, req_cqe_error)},
	{"responder_errors", PRM_FIELD(query_q_counter_out, resp_cqe_error)},
};

static int
refresh(struct mlx_dev *dev, struct mlx_counter_set *set)
{
	uint8_t in[PRM_SIZE(query_q_counter_in)] = {0}, out[PRM_SIZE(query_q_counter_out)];
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_Q_COUNTER);
	PRM_SET(query_q_counter_in, in, counter_set_id, set->object.id);
	ret = mlx_command(dev, &set->object, MLX_COMMAND(in, out));
	if (ret < 0)
		return ret;
	for (size_t i = 0; i < MLX_TRANSPORT_COUNTERS; i++) {
		uint32_t more =
			(uint32_t)(prm_get(out, transport_counters[i].field) - set->values[i]);

		set->values[i] += more;
		dev->counter_totals[i] += more;
	}
	return 0;
}

/** Read every counter set, and copy the device's totals to @p totals. */
static int
refresh_all(struct mlx_dev *dev, uint64_t totals[MLX_TRANSPORT_COUNTERS])
{
	struct mlx_counter_set *set;
	int ret = 0;

	pthread_mutex_lock(&dev->counters_lock);
	for (set = LIST_FIRST(&dev->counter_sets); set != NULL && ret == 0;
	     set = LIST_NEXT(set, link))
		ret = refresh(dev, set);
	memcpy(totals, dev->counter_totals, sizeof(dev->counter_totals));
	pthread_mutex_unlock(&dev->counters_lock);
	return ret;
}

static void
refresh_in_background(struct rdev_job *job)
{
	uint64_t totals[MLX_TRANSPORT_COUNTERS];

	refresh_all(container_of(job, struct mlx_dev, counters_job), totals);
}

static void
start_refresh(struct rdev_timer *timer, uint64_t now)
{
	struct mlx_dev *dev = container_of(timer, struct mlx_dev, counters_timer);

	if (mlx_dev_failed(dev))
		return;
	rdev_job_start(&dev->base, &dev->counters_job, refresh_in_background);
	rdev_timer_start(&dev->base, timer, now + REFRESH_MS, start_refresh);
}

void
mlx_counters_start(struct mlx_dev *dev)
{
	RDEV_LOCKED(&dev->base);
	rdev_timer_start(&dev->base, &dev->counters_timer, rdev_now_ms() + REFRESH_MS,
			 start_refresh);
}

int
mlx_counter_set_create(struct mlx_dev *dev, struct mlx_counter_set *set)
{
	uint8_t in[PRM_SIZE(nop_in)] = {0}, out[PRM_SIZE(alloc_q_counter_out)];
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_ALLOC_Q_COUNTER);
	ret = dev->access->object_create(dev, MLX_COMMAND(in, out), &set->object);
	if (ret < 0)
		return ret;
	pthread_mutex_lock(&dev->counters_lock);
	LIST_INSERT_HEAD(&dev->counter_sets, set, link);
	pthread_mutex_unlock(&dev->counters_lock);
	return 0;
}

void
mlx_counter_set_destroy(struct mlx_dev *dev, struct mlx_counter_set *set)
{
	if (set->object.create_opcode == 0)
		return;
	pthread_mutex_lock(&dev->counters_lock);
	refresh(dev, set);
	LIST_REMOVE(set, link);
	pthread_mutex_unlock(&dev->counters_lock);
	mlx_object_destroy(dev, &set->object);
}

static void
add_transport_counters(struct rdev_counters *counters, const uint64_t *values)
{
	for (size_t i = 0; i < MLX_TRANSPORT_COUNTERS; i++)
		rdev_counter_add(counters, transport_counters[i].name, values[i]);
}

int
mlx_dev_counters(struct rdmadev *base, struct rdev_counters *counters)
{
	uint8_t in[PRM_SIZE(query_vport_counter_in)] = {0}, out[PRM_SIZE(query_vport_counter_out)];
	const uint8_t *rx = PRM_AT(query_vport_counter_out, out, received_ib_unicast);
	const uint8_t *tx = PRM_AT(query_vport_counter_out, out, transmitted_ib_unicast);
	struct mlx_dev *dev = (struct mlx_dev *)base;
	uint64_t totals[MLX_TRANSPORT_COUNTERS];
	int ret;

	PRM_SET(nop_in, in, opcode, PRM_CMD_OP_QUERY_VPORT_COUNTER);
	ret = mlx_command(dev, NULL, MLX_COMMAND(in, out));
	if (ret < 0)
		return ret;
	ret = refresh_all(dev, totals);
	if (ret < 0)
		return ret;
	rdev_counter_add(counters, "rx_packets", PRM_GET64(traffic_counter, rx, packets));
	rdev_counter_add(counters, "rx_bytes", PRM_GET64(traffic_counter, rx, octets));
	rdev_counter_add(counters, "tx_packets", PRM_GET64(traffic_counter, tx, packets));
	rdev_counter_add(counters, "tx_bytes", PRM_GET64(traffic_counter, tx, octets));
	if (dev->shared_counters.object.create_opcode != 0)
		add_transport_counters(counters, totals);
	mlx_net_counters(dev, counters);
	if (dev->access->counters != NULL)
		dev->access->counters(dev, counters);
	return 0;
}

int
mlx_qp_counters(struct rdev_qp *base, struct rdev_counters *counters)
{
	struct mlx_dev *dev = mlx_dev_of(&base->obj);
	struct mlx_qp *qp = (struct mlx_qp *)base;
	int ret;

	rdev_qp_counters_add(
		counters,
		&(struct rdev_qp_counts){mlx_sq_posted(&qp->sq),
					 (uint16_t)(qp->sq.head.request - qp->sq.tail.request),
					 qp->send_errors, qp->rq.head - mlx_rq_tail(&qp->rq),
					 qp->received, qp->received_bytes, qp->recv_errors});
	if (qp->counters.object.create_opcode == 0)
		return 0;
	pthread_mutex_lock(&dev->counters_lock);
	ret = refresh(dev, &qp->counters);
	add_transport_counters(counters, qp->counters.values);
	pthread_mutex_unlock(&dev->counters_lock);
	return ret;
}
