/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Connection messages, while the user listens, connects, answers and leaves. */

#include "scripted_wire.h"
#include "clock.h"
#include "cm_mad.h"
#include "fuzz.h"
#include "mlx5/net/net.h"
#include "private.h"

#define OUR_ID_WORD "OURS"
#define RPING_PORT 7174

enum { MESSAGE, CONNECT, ACCEPT, REJECT, DISCONNECT, PAUSE, KINDS };

static struct side *side;
static struct rdmadev_listener *listener;
static uint32_t our_id, qpn;

void
fuzz_start(void)
{
	struct rdmadev_listen_conf conf = RDMADEV_LISTEN_CONF_DEFAULT;
	void *state;

	side = plug_in(&state, "ip=192.0.2.1/24");
	conf.backlog = 2;
	assert_ok(rdmadev_listen(side->dev, NULL, RPING_PORT, &conf, &listener));
	create_qp(side);
	qpn = query(side->qp).qpn;
}

static void
step(const struct record *message)
{
	struct mlx_net *net = ((struct mlx_dev *)side->dev)->net;
	RDEV_LOCKED(side->dev);

	mlx_neighbour_learn(net, inbound.src_gid, inbound.src_mac, true);
	if (message != NULL)
		cm_receive(net->cm, inbound.src_gid, message->bytes, message->size);
	rdev_control_run(side->dev);
}

/* Whatever the device says must be well formed. */
static void
listen_to_device(void)
{
	static struct frame frame;
	struct shca_view view;

	rdmadev_conn_poll(side->qp);
	while (try_fetch(&frame)) {
		struct shca_packet packet;

		if (!shca_frame_view(frame.bytes, frame.size, &view) || !view.is_roce)
			continue;
		packet = packet_of(&frame);
		assert_int_equal(packet.payload_size, CM_MAD_SIZE);
		assert_int_equal(CM_GET(mad, packet.payload, signature), CM_SIGNATURE);
		our_id = CM_GET(mad, packet.payload, sender_id) ?: our_id;
	}
}

static bool
answer(bool accept)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct rdmadev_incoming *incoming;

	if (rdmadev_listener_poll(listener, &incoming) != 1)
		return false;
	assert_ok(rdmadev_incoming_query(incoming, &info));
	assert_true(info.length <= sizeof(info.data));
	if (!accept || rdmadev_accept(incoming, side->qp, "yes", 3) < 0)
		assert_ok(rdmadev_reject(incoming, "no", 2));
	return true;
}

void
fuzz_one(struct input *input)
{
	FOREACH_RECORD(record, input, 24) {
		uint8_t kind = record->kind % KINDS;

		record_bind(record, OUR_ID_WORD, our_id);
		record_bind(record, QPN_WORD, qpn);
		step(kind == MESSAGE ? record : NULL);
		if (kind == CONNECT)
			rdmadev_connect(side->qp, "192.0.2.2", RPING_PORT, NULL);
		else if (kind == ACCEPT || kind == REJECT)
			answer(kind == ACCEPT);
		else if (kind == DISCONNECT)
			rdmadev_disconnect(side->qp);
		else if (kind == PAUSE)
			skip_ms(UINT64_C(100) << record->size % 9);
		listen_to_device();
	}
	while (answer(false))
		continue;
	assert_ok(rdmadev_qp_reset(side->qp));
	/* Past every timer, and then past time-wait. */
	for (int i = 0; i < 2; i++) {
		skip_ms(60000);
		step(NULL);
	}
	listen_to_device();
}

static void
seed_message(unsigned int number, enum cm_attribute attribute)
{
	struct frame frame = captured("rxe-rping.pcap", number);
	uint8_t mad[CM_MAD_SIZE];

	memcpy(mad, packet_of(&frame).payload, sizeof(mad));
	CM_SET(mad, mad, attribute, attribute);
	if (attribute != CM_REQ)
		memcpy(mad + CM_HEADER_SIZE + 4, OUR_ID_WORD, sizeof(OUR_ID_WORD) - 1);
	if (attribute == CM_DREQ)
		memcpy(mad + CM_HEADER_SIZE + 8, QPN_WORD, sizeof(QPN_WORD) - 1);
	seed_add(MESSAGE, mad, sizeof(mad));
}

void
fuzz_seeds(void)
{
	seed_message(0, CM_REQ);
	SEED_TEXT(ACCEPT, "");
	seed_message(0, CM_RTU);
	seed_message(0, CM_DREQ);
	seed_end();
	SEED_TEXT(CONNECT, "");
	seed_message(1, CM_REP);
	SEED_TEXT(DISCONNECT, "");
	SEED_TEXT(PAUSE, "1");
	seed_message(1, CM_DREP);
	seed_end();
	SEED_TEXT(CONNECT, "");
	seed_message(1, CM_REJ);
	seed_end();
}
