/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file declares the functions behind the option trace=FILE, which records the commands and
 * WQEs that a driver gives the HCA. doc/precedent.md describes the file's format.
 */

#ifndef SHCA_TRACE_H
#define SHCA_TRACE_H

#include "softhca/transport/qp.h"

/**
 * Open the trace file for appending. If @p path is empty, tracing is off: the call succeeds and
 * leaves hca->trace NULL.
 */
int shca_trace_open(struct softhca *hca, const char *path, char why[SOFTHCA_WHY_SIZE]);
void shca_trace_close(struct softhca *hca);

/*
 * The functions below write to the trace. Call them only if tracing is on (hca->trace is not NULL).
 * The caller must hold the lock of at least one shard (group of QPs).
 */

/** Record a firmware command and the start of its response. Refused commands are recorded too. */
void shca_trace_command(struct softhca *hca, const uint8_t *in, size_t in_size, const uint8_t *out,
			size_t out_size);
/**
 * Trace a doorbell, and the send WQEs that were posted since the QP's previous doorbell.
 * @param copy The start of the WQE if the doorbell was a BlueFlame copy, or else NULL.
 * @param end The WQEBB index just past the last new WQE.
 */
__rte_cold void shca_trace_doorbell(struct shca_qp *qp, const struct prm_wqe_ctrl_seg *copy,
				    uint16_t end);
/** Record a CQ's arming doorbell, together with the arming word of the CQ's doorbell record. */
__rte_cold void shca_trace_cq_doorbell(const struct softhca *hca, const struct shca_cq *cq,
				       uint32_t command, uint32_t cqn);
/** Record a write to an EQ's arming doorbell, or to its other doorbell. */
__rte_cold void shca_trace_eq_doorbell(const struct softhca *hca, const struct shca_eq *eq,
				       uint32_t value, bool arm);
/** Record the receive WQE that the QP has just consumed. */
__rte_cold void shca_trace_receive(struct shca_qp *qp);
/** Record the PCIe transactions of a QP that is about to be destroyed. */
void shca_trace_pcie(const struct shca_qp *qp);

#endif
