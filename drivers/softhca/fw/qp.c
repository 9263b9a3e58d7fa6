/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the commands that create, query and destroy QPs. QP0 is supported only
 * because Linux always creates it: QP0 goes through the state transitions, receives nothing, and
 * executes only NOP WQEs.
 */

#include <stdlib.h>

#include <rte_cycles.h>

#include "fw.h"
#include "softhca/trace.h"
#include "softhca/transport/qp.h"

#define LOG_RQ_STRIDE_BASE 4

static bool
check_creation(struct shca_cmd *cmd, const uint8_t *qpc)
{
	uint32_t service = PRM_GET(qpc, qpc, st), rq_type = PRM_GET(qpc, qpc, rq_type);
	uint32_t cs_req = PRM_GET(qpc, qpc, cs_req);

	return shca_require_reported(cmd,
				     (service != PRM_QPC_ST_RC || cmd->hca->port.roce_enabled) &&
					     (service != PRM_QPC_ST_QP0 || cmd->hca->infiniband),
				     SHCA_REPORT_QP_SERVICE) &&
	       shca_require_modelled(
		       cmd,
		       service == PRM_QPC_ST_RC || service == PRM_QPC_ST_UD ||
			       service == PRM_QPC_ST_QP0 || service == PRM_QPC_ST_QP1 ||
			       (service == PRM_QPC_ST_UMR && cmd->hca->bus.lends_pages),
		       "unsupported service type") &&
	       shca_require_reported(cmd,
				     shca_has_ts_format(cmd->hca, PRM_GET(qpc, qpc, ts_format)),
				     SHCA_REPORT_QP_CLOCK) &&
	       shca_require_inferred(cmd, service != PRM_QPC_ST_QP1 || cmd->hca->qp1 == NULL,
				     "the port has its QP1 already") &&
	       shca_require_modelled(cmd, PRM_GET(qpc, qpc, pm_state) == PRM_QPC_PM_STATE_MIGRATED,
				     "the path must be in the migrated state") &&
	       shca_require_modelled(cmd,
				     rq_type == PRM_NON_ZERO_RQ || rq_type == PRM_SRQ_RQ ||
					     rq_type == PRM_ZERO_LEN_RQ,
				     "unsupported type of receive queue") &&
	       shca_require_inferred(
		       cmd,
		       1u << (PRM_GET(qpc, qpc, log_rq_stride) + LOG_RQ_STRIDE_BASE) <=
			       SHCA_MAX_RECV_WQE,
		       "unsupported size of receive WQE") &&
	       shca_require_inferred(cmd,
				     PRM_GET(qpc, qpc, cs_res) <= PRM_QPC_CS_RES_UP_TO_64B &&
					     (cs_req == 0 || cs_req == PRM_QPC_CS_REQ_UP_TO_32B ||
					      cs_req == PRM_QPC_CS_REQ_UP_TO_64B),
				     "unknown mode of scatter to CQE");
}

/*
 * Find the pages of a QP's rings and doorbell record. In the QP's buffer, the receive ring comes
 * first and the send ring follows.
 */
static bool
resolve_rings(struct shca_cmd *cmd, const uint8_t *qpc, struct shca_qp *qp)
{
	struct shca_ring_location location = {
		.umem_valid = PRM_GET(create_qp_in, cmd->in, wq_umem_valid),
		.umem_id = PRM_GET(create_qp_in, cmd->in, wq_umem_id),
		.umem_offset = PRM_GET64(create_qp_in, cmd->in, wq_umem_offset),
		.list_at = PRM_OFFSET(create_qp_in, pas),
		.log_page_size = PRM_GET(qpc, qpc, log_page_size),
		.page_offset = PRM_GET(qpc, qpc, page_offset),
	};
	uint64_t rq_size = qp->has_rq ? UINT64_C(1) << (qp->rq.log_size + qp->rq.log_stride) : 0;

	if (!shca_require_inferred(cmd, rq_size % PRM_SEND_WQE_BB == 0,
				   "a receive ring must have at least 64 bytes"))
		return false;
	if (qp->has_rq && !shca_ring_resolve(cmd, &qp->rq.pages, &location, 0, rq_size, false))
		return false;
	if (qp->sq_wqebbs > 0) {
		qp->sends = calloc(qp->sq_wqebbs, sizeof(*qp->sends));
		if (qp->sends == NULL)
			return shca_refuse_inferred(cmd, PRM_CMD_STAT_LIM_ERR,
						    "no room for the send queue's state");
		if (!shca_ring_resolve(cmd, &qp->sq_ring, &location, rq_size,
				       (uint64_t)qp->sq_wqebbs * PRM_SEND_WQE_BB, false))
			return false;
	}
	return shca_dbr_resolve(cmd, &qp->record, PRM_GET(qpc, qpc, dbr_umem_valid),
				PRM_GET(qpc, qpc, dbr_umem_id), PRM_GET64(qpc, qpc, dbr_addr));
}

static bool
check_scatter(struct shca_cmd *cmd, uint32_t size, const struct shca_cq *cq)
{
	return shca_require_inferred(cmd, 2 * size <= 1u << cq->log_stride,
				     "scattering 64 bytes needs 128-byte CQEs");
}

/*
 * Return how many payload bytes (0, 32 or 64) a CQE can carry in the scatter-to-CQE mode @p mode.
 * The requester and the responder encode the 64-byte mode differently, so the caller passes the
 * encoding in @p up_to_64.
 */
static uint8_t
scatter_size(uint32_t mode, uint32_t up_to_64)
{
	if (mode == 0)
		return 0;
	return mode == up_to_64 ? 2 * PRM_CQE_SCATTER_SIZE : PRM_CQE_SCATTER_SIZE;
}

static bool
hold_objects(struct shca_cmd *cmd, const uint8_t *qpc, struct shca_qp *qp)
{
	bool shared = PRM_GET(qpc, qpc, rq_type) == PRM_SRQ_RQ;
	bool has_pd = qp->service != PRM_QPC_ST_UMR;

	if (has_pd)
		qp->pd = shca_cmd_hold(cmd, SHCA_PD, PRM_GET(qpc, qpc, pd));
	qp->uar = shca_cmd_hold(cmd, SHCA_UAR, PRM_GET(qpc, qpc, uar_page));
	qp->send_cq = shca_cmd_hold(cmd, SHCA_CQ, PRM_GET(qpc, qpc, cqn_snd));
	qp->recv_cq = shca_cmd_hold(cmd, SHCA_CQ, PRM_GET(qpc, qpc, cqn_rcv));
	if (shared)
		qp->srq = shca_cmd_hold(cmd, SHCA_SRQ, PRM_GET(qpc, qpc, srqn_rmpn_xrqn));
	if ((has_pd && qp->pd == NULL) || qp->uar == NULL || qp->send_cq == NULL ||
	    qp->recv_cq == NULL || (shared && qp->srq == NULL))
		return false;
	if (qp->send_cq->failed || qp->recv_cq->failed)
		return shca_refuse_inferred(cmd, PRM_CMD_STAT_BAD_RES_STATE_ERR,
					    "the CQ has failed");
	return check_scatter(cmd, qp->recv_scatter, qp->recv_cq) &&
	       check_scatter(cmd, qp->send_scatter, qp->send_cq);
}

bool
shca_fw_create_qp(struct shca_cmd *cmd)
{
	const uint8_t *qpc = PRM_AT(create_qp_in, cmd->in, qpc);
	struct shca_qp *qp;

	if (!check_creation(cmd, qpc))
		return false;
	qp = shca_cmd_create(cmd, SHCA_QP);
	if (qp == NULL)
		return false;
	qp->is_qp1 = PRM_GET(qpc, qpc, st) == PRM_QPC_ST_QP1;
	qp->service = qp->is_qp1 ? PRM_QPC_ST_UD : PRM_GET(qpc, qpc, st);
	qp->recv_scatter = scatter_size(PRM_GET(qpc, qpc, cs_res), PRM_QPC_CS_RES_UP_TO_64B);
	qp->send_scatter = scatter_size(PRM_GET(qpc, qpc, cs_req), PRM_QPC_CS_REQ_UP_TO_64B);
	qp->sq_wqebbs = PRM_GET(qpc, qpc, no_sq) ? 0 : 1u << PRM_GET(qpc, qpc, log_sq_size);
	qp->has_rq = PRM_GET(qpc, qpc, rq_type) == PRM_NON_ZERO_RQ;
	qp->rq.log_size = PRM_GET(qpc, qpc, log_rq_size);
	qp->rq.log_stride = PRM_GET(qpc, qpc, log_rq_stride) + LOG_RQ_STRIDE_BASE;
	if (!hold_objects(cmd, qpc, qp))
		return false;
	if (!resolve_rings(cmd, qpc, qp))
		return false;
	qp->rq.pd = qp->pd;
	memcpy(qp->context, qpc, sizeof(qp->context));
	shca_qp_set_cqe_fields(cmd->hca, qp, PRM_GET(qpc, qpc, user_index),
			       PRM_GET(qpc, qpc, ts_format));
	shca_qp_enter_shard(cmd->hca, qp, qp->uar);
	if (!shca_timers_reserve(qp->shard))
		return shca_refuse_inferred(cmd, PRM_CMD_STAT_LIM_ERR,
					    "no room for the QP's timer");
	if (qp->is_qp1)
		cmd->hca->qp1 = qp;
	shca_request_pages(cmd->hca);
	PRM_SET(create_qp_out, cmd->out, qpn, qp->qpn);
	return true;
}

struct shca_qp *
shca_cmd_find_qp(struct shca_cmd *cmd, uint32_t qpn)
{
	struct shca_qp *qp = shca_find_qp(cmd->hca, qpn);

	if (qp != NULL && qp->service != SHCA_ST_RAW)
		return shca_cmd_may_use(cmd, &qp->obj) ? qp : NULL;
	shca_refuse_inferred(cmd, PRM_CMD_STAT_BAD_RES_ERR, "no such QP");
	return NULL;
}

bool
shca_fw_destroy_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp = shca_cmd_find_qp(cmd, PRM_GET(destroy_qp_in, cmd->in, qpn));

	if (qp == NULL)
		return false;
	if (cmd->hca->trace != NULL && qp->obj.users == 0)
		shca_trace_pcie(qp);
	return shca_cmd_destroy(cmd, SHCA_QP, qp->obj.id);
}

bool
shca_fw_query_qp(struct shca_cmd *cmd)
{
	const struct shca_qp *qp = shca_cmd_find_qp(cmd, PRM_GET(query_qp_in, cmd->in, qpn));
	uint8_t *qpc = PRM_AT(query_qp_out, cmd->out, qpc);

	if (qp == NULL)
		return false;
	memcpy(qpc, qp->context, sizeof(qp->context));
	PRM_SET(qpc, qpc, state, qp->state);
	PRM_SET(qpc, qpc, next_send_psn, qp->req.next_psn);
	PRM_SET(qpc, qpc, next_rcv_psn, qp->resp.psn);
	return true;
}
