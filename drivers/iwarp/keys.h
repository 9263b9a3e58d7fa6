/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The sequence of a device's keys: a counter, encrypted under a random secret. A block cipher is a
 * permutation, so no key repeats while the secret stays, and earlier keys do not reveal the next.
 */

#ifndef IW_KEYS_H
#define IW_KEYS_H

#include <stdint.h>

#define SPECK_ROUNDS 22
/** The secret changes after this many registrations, long before the counter could wrap. */
#define IW_KEYS_PER_EPOCH (UINT32_C(1) << 28)

/** The time during which one secret is in use. */
struct iw_key_epoch {
	uint16_t round_keys[SPECK_ROUNDS];
	uint32_t counter; /* Every value below this one has been encrypted. */
};

struct iw_key_source {
	struct iw_key_epoch current;
	struct iw_key_epoch previous;
	uint32_t left; /* registrations until the next epoch; 0 on a new device */
};

void iw_key_epoch_start(struct iw_key_epoch *epoch, uint64_t secret);
/** Count a registration, and change the secret if that is due. */
void iw_key_source_count(struct iw_key_source *source);
/** @return A key that is not 0, and that neither this epoch nor the previous one has given. */
uint32_t iw_key_source_next(struct iw_key_source *source);

#endif
