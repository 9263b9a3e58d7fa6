/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* perftest's key message, K: text on TCP, and a structure on a device. */

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "perf.h"

#define KEY_FIELDS 23 /* six, sixteen bytes of GID, and the SRQ */

/* Big-endian. Later versions insert a field before the GID, which -R has no use for. */
struct binary_key {
	uint32_t lid;
	uint32_t reads;
	uint32_t qpn;
	uint32_t psn;
	uint32_t rkey;
	uint32_t padding;
	uint64_t addr;
	uint8_t gid[16];
	uint32_t srqn;
	uint32_t gid_index;
};

size_t
key_size(const struct session *s)
{
	return s->channel.queues != NULL ? sizeof(struct binary_key) : PERF_KEY_SIZE;
}

void
key_format(struct session *s)
{
	struct rdmadev_remote exposed = s->credit.mr != NULL
						? rdmadev_mr_remote(s->credit.mr, 0)
						: rdmadev_mr_remote(s->mr, s->area_size);
	struct binary_key key = {.reads = htobe32(s->local.max_reads_in),
				 .qpn = htobe32(s->local.qpn),
				 .rkey = htobe32(exposed.rkey),
				 .addr = htobe64(exposed.addr)};
	char text[2 * PERF_KEY_SIZE];
	int used;

	if (s->channel.queues != NULL) {
		memcpy(key.gid, s->local.gid, sizeof(key.gid));
		memcpy(s->key_message, &key, sizeof(key));
		return;
	}
	used = sprintf(text, "%04x:%04x:%06x:%06x:%08x:%016" PRIx64 ":", s->local.lid,
		       s->local.max_reads_in, s->local.qpn, s->local.psn, exposed.rkey,
		       exposed.addr);
	for (size_t i = 0; i < sizeof(s->local.gid); i++)
		used += sprintf(text + used, "%02x:", s->local.gid[i]);
	sprintf(text + used, "00000000:");
	memcpy(s->key_message, text, PERF_KEY_SIZE);
}

static bool
parse_text(struct session *s, const char *text)
{
	static const int widths[KEY_FIELDS] = {4, 4, 6, 6, 8, 16, [KEY_FIELDS - 1] = 8};
	uint64_t fields[KEY_FIELDS];

	for (size_t i = 0; i < KEY_FIELDS; i++) {
		size_t width = strspn(text, "0123456789abcdefABCDEF");

		if (width != (size_t)(widths[i] ?: 2) || text[width] != ':')
			return false;
		fields[i] = strtoull(text, NULL, 16);
		text += width + 1;
	}
	s->peer.lid = (uint16_t)fields[0];
	s->peer.max_reads_in = (uint32_t)fields[1];
	s->peer.qpn = (uint32_t)fields[2];
	s->peer.psn = (uint32_t)fields[3];
	s->remote = (struct rdmadev_remote){fields[5], (uint32_t)fields[4]};
	for (size_t i = 0; i < sizeof(s->peer.gid); i++)
		s->peer.gid[i] = (uint8_t)fields[6 + i];
	return true;
}

bool
key_parse(struct session *s, const char message[PERF_KEY_SIZE + 1])
{
	struct binary_key key;

	if (s->channel.queues == NULL)
		return parse_text(s, message);
	memcpy(&key, message, sizeof(key));
	s->peer.max_reads_in = be32toh(key.reads);
	s->peer.qpn = be32toh(key.qpn);
	s->remote = (struct rdmadev_remote){be64toh(key.addr), be32toh(key.rkey)};
	memcpy(s->peer.gid, s->meeting.peer, sizeof(s->peer.gid));
	return true;
}
