/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Making an mkey whose value has not been in use lately.
 *
 * An mkey is an index that the firmware chooses, and a low byte that we choose. A card may give
 * the index that was freed last, and then only the byte keeps a revoked key from opening the new
 * memory. So each index goes through all 256 bytes in turn. CREATE_MKEY takes the byte before it
 * answers with the index, so we guess the index, and make the key again if the byte does not suit.
 */

#include "owner.h"

/* If two tries miss the byte that is in turn, the firmware does not reuse an index at once. */
#define TRIES_IN_TURN 2
#define MAX_TRIES 8

struct index_history {
	bool used;
	uint8_t last_byte;
};

static bool
suits(const struct index_history *history, uint8_t byte, uint32_t tries)
{
	if (!history->used || byte == (uint8_t)(history->last_byte + 1))
		return true;
	return tries >= TRIES_IN_TURN && byte != history->last_byte;
}

int
mlx_owner_key_issue(struct mlx_dev *dev, uint8_t *in, size_t in_size, struct mlx_key *key)
{
	struct mlx_owner *owner = (struct mlx_owner *)dev;
	uint8_t out[PRM_SIZE(create_mkey_out)], byte = dev->next_key_byte;
	struct mlx_command command = {in, in_size, out, sizeof(out)};
	struct index_history *history;

	for (uint32_t tries = 1;; tries++) {
		int ret;

		PRM_SET(mkc, PRM_AT(create_mkey_in, in, memory_key_mkey_entry), mkey_7_0, byte);
		ret = mlx_owner_object_create(dev, command, &key->object);
		if (ret < 0)
			return ret;
		history =
			rdev_map_make_entry(&owner->key_indices, key->object.id, sizeof(*history));
		if (history == NULL) {
			mlx_object_destroy(dev, &key->object);
			return -ENOMEM;
		}
		/* A key that the firmware will not destroy maps the memory, so it must be used. */
		if (suits(history, byte, tries) || tries == MAX_TRIES ||
		    mlx_object_destroy(dev, &key->object) < 0)
			break;
		byte = tries < TRIES_IN_TURN ? history->last_byte + 1 : (uint8_t)rdev_random();
	}
	*history = (struct index_history){.used = true, .last_byte = byte};
	dev->next_key_byte = byte;
	key->key = key->object.id << 8 | byte;
	return 0;
}

int
mlx_owner_key_revoke(struct mlx_dev *dev, struct mlx_key *key)
{
	if (key->object.made_by != 0)
		dev->next_key_byte = (uint8_t)(key->key + 1);
	return mlx_object_destroy(dev, &key->object);
}
