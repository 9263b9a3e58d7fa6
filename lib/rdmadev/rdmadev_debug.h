/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/**
 * @file
 * Looking into a device, and upsetting a software one.
 */

#ifndef RDMADEV_DEBUG_H
#define RDMADEV_DEBUG_H

#include <stdint.h>
#include <stdio.h>

#include <rdmadev.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Change some keys of an open device, all or none. The software HCA takes loss, dup, reorder,
 * seed and pcap; "pcap=off" ends a capture.
 * @return -ENOTSUP if the device has no such keys.
 */
int rdmadev_configure(struct rdmadev *dev, const char *keys);

/** As an index below: the latest entry. */
#define RDMADEV_LATEST UINT32_MAX

/*
 * Write one entry of a ring, as bytes and field by field. The text is for people, and may change.
 * Each is a call of the queue's thread. They give -ENOTSUP where the rings are not ours, and
 * -ENOENT if nothing is at that index.
 */

/** @param index Of the WQE's first 64-byte block, as a CQE's wqe_counter has it. */
int rdmadev_dump_send_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to);
/** @param index Counts the receives that have been posted. */
int rdmadev_dump_recv_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to);
/** @param index Counts the CQEs that have been written. */
int rdmadev_dump_cqe(struct rdmadev_cq *cq, uint32_t index, FILE *to);

#ifdef __cplusplus
}
#endif

#endif
