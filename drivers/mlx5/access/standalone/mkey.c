/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file creates mkeys whose values have not been used recently, so that a revoked rkey does not
 * give access to a new MR.
 *
 * An mkey consists of an index, which the firmware chooses, and a low byte, which the driver
 * chooses. The firmware may reuse an index as soon as it is freed, and then only the low byte tells
 * the new mkey from the old one. So the driver cycles each index through all 256 bytes.
 *
 * CREATE_MKEY takes the byte as input and returns the index as output, so the driver has to guess
 * which index it will get. If the byte is wrong for the returned index, the driver destroys the
 * mkey and creates it again with the right byte. If the firmware then returns a different index,
 * the driver accepts any byte that the index has not had in its last RECENT_BYTES uses.
 */

#include <string.h>

#include "standalone.h"

/*
 * Number of CREATE_MKEY attempts in which the driver insists on the next low byte in sequence. The
 * firmware chooses an mkey's upper 24 bits (the index) and may reuse them, so the driver increments
 * the low byte on each reuse. The first attempt reveals the index, and the second supplies the
 * right byte for it. If the index keeps changing, the driver settles for any byte that was not
 * recently used with the index.
 */
#define SEQUENTIAL_TRIES 2
#define RECENT_BYTES 32
/*
 * Maximum number of CREATE_MKEY attempts to get an mkey value that was not used recently. Running
 * out is very unlikely (1 in 2^42): each of the last 14 attempts picks a random low byte, and fails
 * with probability 1/8.
 */
#define MAX_TRIES 16

struct index_history {
	uint8_t count;
	/* The most recent low bytes of the mkeys created with this mkey index, newest first. */
	uint8_t bytes[RECENT_BYTES];
};

/**
 * Return the history of an mkey index, or NULL if there is no memory for it. Only the thread whose
 * mkey has the index uses the history, so only finding it needs the lock.
 */
static struct index_history *
history_of(struct mlx_standalone *standalone, uint32_t index)
{
	RDEV_LOCKED(&standalone->dev.base);
	if (standalone->mkey_history.entry_size == 0)
		rdev_map_init(&standalone->mkey_history, sizeof(struct index_history));
	return rdev_map_make_entry(&standalone->mkey_history, index);
}

static bool
is_recent(const struct index_history *history, uint8_t byte)
{
	return memchr(history->bytes, byte, history->count) != NULL;
}

static uint8_t
next_byte(const struct index_history *history)
{
	uint8_t byte = history->bytes[0];

	while (is_recent(history, byte))
		byte++;
	return byte;
}

static bool
is_acceptable(const struct index_history *history, uint8_t byte, uint32_t tries)
{
	if (history->count == 0 || byte == next_byte(history))
		return true;
	return tries >= SEQUENTIAL_TRIES && !is_recent(history, byte);
}

static void
remember(struct index_history *history, uint8_t byte)
{
	memmove(history->bytes + 1, history->bytes, RECENT_BYTES - 1);
	history->bytes[0] = byte;
	if (history->count < RECENT_BYTES)
		history->count++;
}

int
mlx_standalone_mkey_issue(struct mlx_dev *dev, uint8_t *in, size_t in_size, struct mlx_mkey *key)
{
	struct mlx_standalone *standalone = (struct mlx_standalone *)dev;
	uint8_t out[PRM_SIZE(create_mkey_out)],
		byte = __atomic_load_n(&dev->next_mkey_byte, __ATOMIC_RELAXED);
	struct mlx_command command = {in, in_size, out, sizeof(out)};
	struct index_history *history;

	for (uint32_t tries = 1;; tries++) {
		int ret;

		PRM_SET(mkc, PRM_AT(create_mkey_in, in, memory_key_mkey_entry), mkey_7_0, byte);
		ret = mlx_standalone_object_create(dev, command, &key->object);
		if (ret < 0)
			return ret;
		history = history_of(standalone, key->object.id);
		if (history == NULL) {
			mlx_object_destroy(dev, &key->object);
			return -ENOMEM;
		}
		/*
		 * If this mkey's value may have been used recently, destroy the mkey and try again
		 * with another low byte. Keep the mkey anyway on the last attempt. Also keep it if
		 * the firmware refuses to destroy it, because it then gives access to the memory
		 * regardless.
		 */
		if (is_acceptable(history, byte, tries) || tries == MAX_TRIES ||
		    mlx_object_destroy(dev, &key->object) < 0)
			break;
		byte = tries < SEQUENTIAL_TRIES ? next_byte(history) : (uint8_t)rdev_random();
	}
	remember(history, byte);
	__atomic_store_n(&dev->next_mkey_byte, byte, __ATOMIC_RELAXED);
	key->key = key->object.id << 8 | byte;
	return 0;
}

int
mlx_standalone_mkey_revoke(struct mlx_dev *dev, struct mlx_mkey *key)
{
	if (key->object.create_opcode != 0)
		__atomic_store_n(&dev->next_mkey_byte, (uint8_t)(key->key + 1), __ATOMIC_RELAXED);
	return mlx_object_destroy(dev, &key->object);
}
