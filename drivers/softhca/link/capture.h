/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file declares the packet capture that the pcap=FILE option enables. The capture records a
 * link's traffic as Ethernet frames, and any thread may write to it.
 */

#ifndef SHCA_CAPTURE_H
#define SHCA_CAPTURE_H

#include "link.h"

/**
 * Start capturing to the file @p path. The first call allocates the capture object, which then
 * exists until the HCA is destroyed.
 */
int shca_capture_start(const char *path, struct shca_capture **capture, char why[SOFTHCA_WHY_SIZE]);
void shca_capture_frame(struct shca_capture *capture, const uint8_t *frame, uint32_t size);
/**
 * Build the Ethernet frame for a packet and capture it. This function is for the shm link, which
 * carries packets without their Ethernet, IP and UDP headers.
 */
void shca_capture_packet(struct shca_capture *capture, const struct shca_packet *packet);
/** The stop and close functions do nothing if @p capture is NULL. */
void shca_capture_stop(struct shca_capture *capture);
void shca_capture_close(struct shca_capture *capture);

#endif
