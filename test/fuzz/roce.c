/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* RoCE frames, arriving at an RC QP that has requests out, and at a UD QP. */

#include <stdlib.h>

#include "scripted_wire.h"
#include "ledger.h"
#include "rig.h"

enum { WHOLE_FRAME, FOR_RC, FOR_UD, REQUEST, KINDS };

static struct side *side;
static struct rdmadev_qp *qps[KINDS];
static uint32_t qpns[KINDS];
static struct ledger ledger;

void
fuzz_start(void)
{
	void *state;

	side = plug_in(&state, "ip=192.0.2.1/24");
	ledger_start(&ledger, side);
	side->conf.psn = 0;
	side->conf.mtu = 256;
	side->conf.max_reads_in = 2;
	side->conf.send_depth = side->conf.recv_depth = 16;
	for (int kind = FOR_RC; kind <= FOR_UD; kind++) {
		side->conf.type = kind == FOR_RC ? RDMADEV_QP_RC : RDMADEV_QP_UD;
		assert_ok(rdmadev_qp_create(side->dev, &side->conf, &qps[kind]));
		qpns[kind] = query(qps[kind]).qpn;
	}
}

static void
arrive(uint32_t qpn, const uint8_t *bytes, uint32_t size)
{
	struct shca_shard *shard = &hca_a->shards[shca_shard_of_qpn(qpn)];
	uint8_t *frame = exact_copy(bytes, size);

	yield_lock(&shard->lock);
	shca_frame_arrive(shard, frame, size);
	yield_unlock(&shard->lock);
	free(frame);
}

/* With true outer headers and ICRC, whatever is inside. */
static void
wrap(struct frame *frame, const uint8_t *transport, uint32_t size)
{
	const uint32_t in_bth = RTE_MIN(size, (uint32_t)sizeof(struct roce_bth));
	struct roce_headers headers = {0};

	size = RTE_MIN(size, (uint32_t)ROCE_MAX_MTU);
	memcpy(&headers, transport, in_bth);
	memcpy(frame->bytes + shca_frame_outer_size(&inbound), transport, size);
	frame->size = shca_frame_build(frame->bytes, &inbound, &headers, sizeof(headers.bth),
				       size - in_bth);
}

void
fuzz_one(struct input *input)
{
	struct rdmadev_endpoint peer = {.qpn = 0x22, .mtu = 256, .max_reads_in = 2};
	static struct frame frame;

	memcpy(peer.gid, inbound.src_gid, sizeof(peer.gid));
	memcpy(peer.mac, inbound.src_mac, sizeof(peer.mac));
	assert_ok(rdmadev_qp_connect_endpoint(qps[FOR_RC], &peer));
	for (uint32_t i = 0; i < 4; i++)
		ledger_receive(&ledger, qps[FOR_RC + i % 2], i < 2 ? 600 : 50);
	FOREACH_RECORD(record, input, 32) {
		uint8_t kind = record->kind % KINDS;

		ledger_bind(&ledger, record);
		record_bind(record, QPN_WORD, qpns[kind]);
		if (kind == WHOLE_FRAME) {
			arrive(qpns[FOR_RC], record->bytes, record->size);
		} else if (kind != REQUEST) {
			wrap(&frame, record->bytes, record->size);
			arrive(qpns[kind], frame.bytes, frame.size);
		} else if (record->size >= 2) {
			ledger_post(&ledger, qps[FOR_RC], record->bytes[0] % 8,
				    record->bytes[1] * 4u);
		}
		ledger_poll(&ledger);
		while (try_fetch(&frame))
			continue;
	}
	assert_ok(rdmadev_qp_flush(qps[FOR_RC]));
	assert_ok(rdmadev_qp_flush(qps[FOR_UD]));
	ledger_settle(&ledger);
	assert_ok(rdmadev_qp_reset(qps[FOR_RC]));
	assert_ok(rdmadev_qp_reset(qps[FOR_UD]));
}

static void
seed_packet(uint8_t opcode, uint8_t psn, const char *extension, size_t size, size_t payload)
{
	uint8_t bytes[400] = {opcode, 0, 0xff, 0xff, 0, 'Q', 'P', '!', 0x80, 0, 0, psn};

	memcpy(bytes + sizeof(struct roce_bth), extension, size);
	seed_add(opcode >= ROCE_UD_SEND_ONLY ? FOR_UD : FOR_RC, bytes,
		 shca_opcodes[opcode].header_size + payload);
}

#define PACKET(opcode, psn, extension, payload) \
	seed_packet(opcode, psn, extension, sizeof(extension) - 1, payload)
#define RETH(length) ADDRESS_WORD "\0\0" KEY_WORD "\0\0" length

void
fuzz_seeds(void)
{
	struct frame frame;

	PACKET(ROCE_RC_SEND_FIRST, 0, "", 256);
	PACKET(ROCE_RC_SEND_LAST, 1, "", 8);
	PACKET(ROCE_RC_SEND_ONLY, 2, "", 8);
	PACKET(ROCE_UD_SEND_ONLY, 0, "\x11\x11\x11\x11\0\0\0\x22", 8);
	seed_end();
	PACKET(ROCE_RC_RDMA_WRITE_FIRST, 0, RETH("\1\4"), 256);
	PACKET(ROCE_RC_RDMA_WRITE_LAST, 1, "", 4);
	PACKET(ROCE_RC_RDMA_READ_REQUEST, 2, RETH("\1\4"), 0);
	PACKET(ROCE_RC_FETCH_ADD, 4, RETH("\0\0"), 0);
	seed_end();
	seed_add(REQUEST, (uint8_t[]){RDMADEV_OP_READ, 65}, 2);
	seed_add(REQUEST, (uint8_t[]){RDMADEV_OP_FETCH_ADD, 0}, 2);
	seed_add(REQUEST, (uint8_t[]){RDMADEV_OP_SEND, 100}, 2);
	PACKET(ROCE_RC_RDMA_READ_RESPONSE_FIRST, 0, "\x1f", 256);
	PACKET(ROCE_RC_RDMA_READ_RESPONSE_LAST, 1, "\x1f", 4);
	PACKET(ROCE_RC_ATOMIC_ACKNOWLEDGE, 2, "\x1f", 0);
	PACKET(ROCE_RC_ACKNOWLEDGE, 3, "\x21", 0);
	PACKET(ROCE_RC_ACKNOWLEDGE, 3, "\x60", 0);
	PACKET(ROCE_RC_ACKNOWLEDGE, 4, "\x1f", 0);
	seed_end();
	for (int variant = 0; variant < 2; variant++) {
		struct shca_path path = inbound;

		path.tagged = variant;
		path.src_gid[0] = path.dst_gid[0] = variant ? 0xfd : 0;
		frame = roce_frame(&path, (struct roce_headers){.bth.opcode = ROCE_RC_SEND_ONLY},
				   "text", 4);
		seed_add(WHOLE_FRAME, frame.bytes, frame.size);
	}
	seed_end();
}
