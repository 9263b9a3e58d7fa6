/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Queue pairs: creation and the state machine. Each transition reads only its own fields. */

#include <stdlib.h>

#include <rte_cycles.h>

#include "congestion.h"
#include "fw.h"
#include "qp.h"

#define LOG_RQ_STRIDE_BASE 4

static bool
check_creation(struct shca_cmd *cmd, const uint8_t *qpc)
{
	uint32_t service = PRM_GET(qpc, qpc, st), rq_type = PRM_GET(qpc, qpc, rq_type);
	uint32_t cs_req = PRM_GET(qpc, qpc, cs_req);

	return shca_require(cmd,
			    service == PRM_QPC_ST_RC || service == PRM_QPC_ST_UD ||
				    service == PRM_QPC_ST_QP1,
			    "unsupported service type") &&
	       shca_require(cmd, service != PRM_QPC_ST_QP1 || cmd->hca->qp1 == NULL,
			    "the port has its QP1 already") &&
	       shca_require(cmd, PRM_GET(qpc, qpc, pm_state) == PRM_QPC_PM_STATE_MIGRATED,
			    "the path must be in the migrated state") &&
	       shca_require(cmd,
			    rq_type == PRM_NON_ZERO_RQ || rq_type == PRM_SRQ_RQ ||
				    rq_type == PRM_ZERO_LEN_RQ,
			    "unsupported type of receive queue") &&
	       shca_require(cmd,
			    1u << (PRM_GET(qpc, qpc, log_rq_stride) + LOG_RQ_STRIDE_BASE) <=
				    SHCA_MAX_RECV_WQE,
			    "unsupported size of receive WQE") &&
	       shca_require(cmd,
			    PRM_GET(qpc, qpc, cs_res) <= PRM_QPC_CS_RES_UP_TO_64B &&
				    (cs_req == 0 || cs_req == PRM_QPC_CS_REQ_UP_TO_32B ||
				     cs_req == PRM_QPC_CS_REQ_UP_TO_64B),
			    "unknown mode of scatter to CQE");
}

/* The receive ring comes first in the memory, then the send ring. */
static bool
resolve_rings(struct shca_cmd *cmd, const uint8_t *qpc, struct shca_qp *qp)
{
	struct shca_ring_place place = {
		.umem_valid = PRM_GET(create_qp_in, cmd->in, wq_umem_valid),
		.umem_id = PRM_GET(create_qp_in, cmd->in, wq_umem_id),
		.umem_offset = PRM_GET64(create_qp_in, cmd->in, wq_umem_offset),
		.list_at = PRM_OFFSET(create_qp_in, pas),
		.log_page_size = PRM_GET(qpc, qpc, log_page_size),
		.page_offset = PRM_GET(qpc, qpc, page_offset),
	};
	uint64_t rq_size = qp->has_rq ? UINT64_C(1) << (qp->rq.log_size + qp->rq.log_stride) : 0;

	if (!shca_require(cmd, rq_size % PRM_SEND_WQE_BB == 0,
			  "a receive ring has at least 64 bytes") ||
	    (qp->has_rq && !shca_ring_resolve(cmd, &qp->rq.pages, &place, 0, rq_size, false)))
		return false;
	if (qp->sq_blocks > 0) {
		qp->sends = calloc(qp->sq_blocks, sizeof(*qp->sends));
		if (qp->sends == NULL)
			return shca_refuse(cmd, PRM_CMD_STAT_LIM_ERR,
					   "no room for the send queue's state");
		if (!shca_ring_resolve(cmd, &qp->sq_ring, &place, rq_size,
				       (uint64_t)qp->sq_blocks * PRM_SEND_WQE_BB, false))
			return false;
	}
	return shca_record_resolve(cmd, &qp->record, PRM_GET(qpc, qpc, dbr_umem_valid),
				   PRM_GET(qpc, qpc, dbr_umem_id), PRM_GET64(qpc, qpc, dbr_addr));
}

static bool
hold_objects(struct shca_cmd *cmd, const uint8_t *qpc, struct shca_qp *qp)
{
	bool shared = PRM_GET(qpc, qpc, rq_type) == PRM_SRQ_RQ;

	qp->pd = shca_cmd_hold(cmd, SHCA_PD, PRM_GET(qpc, qpc, pd));
	qp->uar = shca_cmd_hold(cmd, SHCA_UAR, PRM_GET(qpc, qpc, uar_page));
	qp->send_cq = shca_cmd_hold(cmd, SHCA_CQ, PRM_GET(qpc, qpc, cqn_snd));
	qp->recv_cq = shca_cmd_hold(cmd, SHCA_CQ, PRM_GET(qpc, qpc, cqn_rcv));
	if (shared)
		qp->srq = shca_cmd_hold(cmd, SHCA_SRQ, PRM_GET(qpc, qpc, srqn_rmpn_xrqn));
	if (qp->pd == NULL || qp->uar == NULL || qp->send_cq == NULL || qp->recv_cq == NULL ||
	    (shared && qp->srq == NULL))
		return false;
	if (qp->send_cq->failed || qp->recv_cq->failed)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_STATE_ERR, "the CQ has failed");
	return shca_require(cmd,
			    PRM_GET(qpc, qpc, cs_res) != PRM_QPC_CS_RES_UP_TO_64B ||
				    qp->recv_cq->ring.length >> qp->recv_cq->log_size >
					    sizeof(struct prm_cqe64),
			    "scattering 64 bytes needs 128-byte CQEs");
}

bool
shca_fw_create_qp(struct shca_cmd *cmd)
{
	const uint8_t *qpc = PRM_AT(create_qp_in, cmd->in, qpc);
	struct shca_qp *qp = check_creation(cmd, qpc) ? shca_cmd_make(cmd, SHCA_QP) : NULL;

	if (qp == NULL)
		return false;
	qp->is_qp1 = PRM_GET(qpc, qpc, st) == PRM_QPC_ST_QP1;
	qp->service = qp->is_qp1 ? PRM_QPC_ST_UD : PRM_GET(qpc, qpc, st);
	qp->scatter_to_cqe = PRM_GET(qpc, qpc, cs_res) != 0;
	qp->sq_blocks = PRM_GET(qpc, qpc, no_sq) ? 0 : 1u << PRM_GET(qpc, qpc, log_sq_size);
	qp->has_rq = PRM_GET(qpc, qpc, rq_type) == PRM_NON_ZERO_RQ;
	qp->rq.log_size = PRM_GET(qpc, qpc, log_rq_size);
	qp->rq.log_stride = PRM_GET(qpc, qpc, log_rq_stride) + LOG_RQ_STRIDE_BASE;
	if (!hold_objects(cmd, qpc, qp) || !resolve_rings(cmd, qpc, qp))
		return false;
	qp->rq.pd = qp->pd;
	shca_qp_enter_lane(cmd->hca, qp, qp->uar);
	if (qp->is_qp1)
		cmd->hca->qp1 = qp;
	shca_ask_for_pages(cmd->hca);
	PRM_SET(create_qp_out, cmd->out, qpn, qp->qpn);
	return true;
}

static struct shca_qp *
find_qp(struct shca_cmd *cmd, uint32_t qpn)
{
	struct shca_qp *qp = shca_find_qp(cmd->hca, qpn);

	if (qp != NULL && qp->service != SHCA_ST_RAW)
		return qp;
	shca_refuse(cmd, PRM_CMD_STAT_BAD_RES_ERR, "no such QP");
	return NULL;
}

bool
shca_fw_destroy_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp = find_qp(cmd, PRM_GET(destroy_qp_in, cmd->in, qpn));

	return qp != NULL && shca_cmd_destroy(cmd, SHCA_QP, qp->obj.id);
}

bool
shca_fw_query_qp(struct shca_cmd *cmd)
{
	const struct shca_qp *qp = find_qp(cmd, PRM_GET(query_qp_in, cmd->in, qpn));
	uint8_t *qpc = PRM_AT(query_qp_out, cmd->out, qpc);

	if (qp == NULL)
		return false;
	PRM_SET(qpc, qpc, state, qp->state);
	PRM_SET(qpc, qpc, st, qp->is_qp1 ? PRM_QPC_ST_QP1 : qp->service);
	PRM_SET(qpc, qpc, pd, qp->pd->id);
	PRM_SET(qpc, qpc, cqn_snd, qp->send_cq->obj.id);
	PRM_SET(qpc, qpc, cqn_rcv, qp->recv_cq->obj.id);
	PRM_SET(qpc, qpc, remote_qpn, qp->remote_qpn);
	PRM_SET(qpc, qpc, q_key, qp->qkey);
	PRM_SET(qpc, qpc, next_send_psn, qp->req.next_psn);
	PRM_SET(qpc, qpc, next_rcv_psn, qp->resp.psn);
	return true;
}

/** The QP of a transition that carries a context, if it is in state @p from. */
static struct shca_qp *
find_in_state(struct shca_cmd *cmd, enum prm_qp_state from, uint32_t allowed_options)
{
	struct shca_qp *qp = find_qp(cmd, PRM_GET(rst2init_qp_in, cmd->in, qpn));

	if (qp == NULL)
		return NULL;
	if (qp->state != from) {
		shca_refuse(cmd, PRM_CMD_STAT_BAD_QP_STATE_ERR,
			    "the QP is not in the state that this transition leaves");
		return NULL;
	}
	return shca_require(cmd,
			    (PRM_GET(rst2init_qp_in, cmd->in, opt_param_mask) & ~allowed_options) ==
				    0,
			    "this transition lacks that optional parameter")
		       ? qp
		       : NULL;
}

#define RIGHTS_OPTIONS (PRM_QP_OPTPAR_RRE | PRM_QP_OPTPAR_RWE | PRM_QP_OPTPAR_RAE)

static void
set_rights(struct shca_qp *qp, const uint8_t *qpc, uint32_t options)
{
	static const struct {
		uint32_t option;
		prm_field_t field;
		uint32_t right;
	} rights[] = {
		{PRM_QP_OPTPAR_RRE, PRM_FIELD(qpc, rre), SHCA_REMOTE_READ},
		{PRM_QP_OPTPAR_RWE, PRM_FIELD(qpc, rwe), SHCA_REMOTE_WRITE},
		{PRM_QP_OPTPAR_RAE, PRM_FIELD(qpc, rae), SHCA_REMOTE_ATOMIC},
	};

	for (size_t i = 0; i < RTE_DIM(rights); i++)
		if ((options & rights[i].option) != 0)
			qp->resp.rights =
				(qp->resp.rights & ~rights[i].right) |
				(prm_get(qpc, rights[i].field) != 0 ? rights[i].right : 0);
}

bool
shca_fw_rst2init_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp = find_in_state(cmd, PRM_QPC_STATE_RST, RIGHTS_OPTIONS);
	const uint8_t *qpc = PRM_AT(rst2init_qp_in, cmd->in, qpc);
	const uint8_t *path = PRM_AT(qpc, qpc, primary_address_path);
	uint32_t counter_set = PRM_GET(qpc, qpc, counter_set_id);

	if (qp == NULL ||
	    !shca_require(cmd, PRM_GET(ads, path, vhca_port_num) == 1, "no such port") ||
	    !shca_require(cmd, PRM_GET(ads, path, pkey_index) == 0, "no such P_Key"))
		return false;
	if (counter_set != 0) {
		qp->counter_set = shca_cmd_hold(cmd, SHCA_COUNTER_SET, counter_set);
		if (qp->counter_set == NULL)
			return false;
	}
	set_rights(qp, qpc, RIGHTS_OPTIONS);
	qp->qkey = qp->is_qp1 ? ROCE_QP1_QKEY : PRM_GET(qpc, qpc, q_key);
	qp->state = PRM_QPC_STATE_INIT;
	return true;
}

static bool
connect_path(struct shca_cmd *cmd, const uint8_t *qpc, struct shca_qp *qp)
{
	struct softhca *hca = cmd->hca;
	const uint8_t *path = PRM_AT(qpc, qpc, primary_address_path);
	const uint8_t *peer = PRM_AT(ads, path, rgid_rip);
	uint32_t gid = PRM_GET(ads, path, src_addr_index);

	if (!shca_require(cmd, shca_path_from(hca, gid, PRM_GET(ads, path, eth_prio), &qp->path),
			  "no GID at the source address index") ||
	    !shca_require(cmd,
			  roce_gid_is_ipv4(peer) == roce_gid_is_ipv4(hca->port.gids[gid].address),
			  "the two GIDs are of different kinds") ||
	    !shca_require(cmd, PRM_GET(ads, path, udp_sport) >= ROCE_UDP_SPORT_MIN,
			  "the UDP source port is below RoCEv2's range") ||
	    !shca_require(cmd, !PRM_GET(ads, path, grh), "a RoCE path has no GRH bit"))
		return false;
	qp->remote_qpn = PRM_GET(qpc, qpc, remote_qpn);
	qp->path.udp_sport = PRM_GET(ads, path, udp_sport);
	qp->path.traffic_class = PRM_GET(ads, path, dscp) << 2;
	qp->path.hop_limit = PRM_GET(ads, path, hop_limit);
	memcpy(qp->path.dst_gid, peer, ROCE_GID_SIZE);
	memcpy(qp->path.dst_mac, PRM_AT(ads, path, rmac_47_32), sizeof(qp->path.dst_mac));
	qp->path.dst_lane = shca_lane_of_qpn(qp->remote_qpn);
	qp->lane->now = rte_rdtsc();
	qp->route = hca->link->ops->route_get(hca->link, qp->lane, &qp->path);
	return qp->route != NULL ||
	       shca_refuse(cmd, PRM_CMD_STAT_LIM_ERR, "no room for another path");
}

static bool
start_responder(struct shca_cmd *cmd, const uint8_t *qpc, struct shca_qp *qp)
{
	uint32_t options = PRM_GET(rst2init_qp_in, cmd->in, opt_param_mask);
	uint32_t atomic_mode = PRM_GET(qpc, qpc, atomic_mode);

	if (!shca_require(cmd, PRM_GET(qpc, qpc, log_rra_max) <= SHCA_LOG_MAX_READS,
			  "too many inbound reads") ||
	    !shca_require(cmd, atomic_mode <= PRM_QPC_ATOMIC_MODE_UP_TO_8B,
			  "unsupported atomic mode") ||
	    !connect_path(cmd, qpc, qp))
		return false;
	set_rights(qp, qpc, options);
	if (atomic_mode == 0)
		qp->resp.rights &= ~SHCA_REMOTE_ATOMIC;
	qp->resp.psn = PRM_GET(qpc, qpc, next_rcv_psn);
	qp->resp.max_reads = 1u << PRM_GET(qpc, qpc, log_rra_max);
	qp->resp.rnr_timer = PRM_GET(qpc, qpc, min_rnr_nak);
	return true;
}

bool
shca_fw_init2rtr_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp = find_in_state(cmd, PRM_QPC_STATE_INIT, RIGHTS_OPTIONS);
	const uint8_t *qpc = PRM_AT(rst2init_qp_in, cmd->in, qpc);
	uint32_t mtu = PRM_GET(qpc, qpc, mtu), log_message = PRM_GET(qpc, qpc, log_msg_max);

	if (qp == NULL)
		return false;
	if (!cmd->hca->port.roce_enabled)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_SYS_STATE_ERR,
				   "RoCE is not enabled on the port");
	if (!shca_require(cmd, mtu >= PRM_QPC_MTU_256_BYTES && mtu <= PRM_QPC_MTU_4K_BYTES,
			  "unknown MTU") ||
	    !shca_require(cmd, !qp->is_qp1 || mtu == PRM_QPC_MTU_256_BYTES,
			  "QP1 has an MTU of 256") ||
	    !shca_require(cmd,
			  log_message >= roce_mtu_log(mtu) &&
				  log_message <= (qp->service == PRM_QPC_ST_RC ? SHCA_LOG_MAX_MSG
									       : roce_mtu_log(mtu)),
			  "unsupported limit on a message's size") ||
	    (qp->service == PRM_QPC_ST_RC && !start_responder(cmd, qpc, qp)))
		return false;
	qp->log_mtu = roce_mtu_log(mtu);
	qp->max_message = 1u << log_message;
	qp->state = PRM_QPC_STATE_RTR;
	return true;
}

bool
shca_fw_rtr2rts_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp =
		find_in_state(cmd, PRM_QPC_STATE_RTR, RIGHTS_OPTIONS | PRM_QP_OPTPAR_RNR_TIMEOUT);
	const uint8_t *qpc = PRM_AT(rst2init_qp_in, cmd->in, qpc);
	uint32_t options = PRM_GET(rst2init_qp_in, cmd->in, opt_param_mask);
	uint32_t timeout = PRM_GET(ads, PRM_AT(qpc, qpc, primary_address_path), ack_timeout);
	struct shca_requester *req;

	if (qp == NULL || !shca_require(cmd, PRM_GET(qpc, qpc, log_sra_max) <= SHCA_LOG_MAX_READS,
					"too many outbound reads"))
		return false;
	set_rights(qp, qpc, options);
	if ((options & PRM_QP_OPTPAR_RNR_TIMEOUT) != 0)
		qp->resp.rnr_timer = PRM_GET(qpc, qpc, min_rnr_nak);
	req = &qp->req;
	req->unacked = req->next_psn = req->sent_psn = req->free_psn = req->asked_psn =
		PRM_GET(qpc, qpc, next_send_psn);
	req->ack_request_mask = (1u << PRM_GET(qpc, qpc, log_ack_req_freq)) - 1;
	req->threshold = SHCA_MAX_WINDOW;
	shca_window_set(req, cmd->hca->link->first_window ?: SHCA_MAX_WINDOW);
	req->max_reads = 1u << PRM_GET(qpc, qpc, log_sra_max);
	req->retries = req->retries_left = PRM_GET(qpc, qpc, retry_count);
	req->rnr_retries = req->rnr_retries_left = PRM_GET(qpc, qpc, rnr_retry);
	req->timeout =
		timeout == 0 ? 0 : shca_us_to_ticks(cmd->hca, roce_ack_timeout_ns(timeout) / 1000);
	qp->state = PRM_QPC_STATE_RTS;
	return true;
}

bool
shca_fw_2err_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp = find_qp(cmd, PRM_GET(qp_2err_in, cmd->in, qpn));
	bool more;

	if (qp == NULL)
		return false;
	if (qp->state == PRM_QPC_STATE_RST)
		return shca_refuse(cmd, PRM_CMD_STAT_BAD_QP_STATE_ERR,
				   "a QP in the reset state cannot fail");
	shca_qp_fail(qp);
	shca_qp_turn(qp, &more);
	return true;
}

bool
shca_fw_2rst_qp(struct shca_cmd *cmd)
{
	struct shca_qp *qp = find_qp(cmd, PRM_GET(qp_2err_in, cmd->in, qpn));

	if (qp != NULL)
		shca_qp_reset(qp);
	return qp != NULL;
}
