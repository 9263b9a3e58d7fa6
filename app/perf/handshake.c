/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* What is said on the side channel: perftest's messages, and one more between our own ends. */

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include <rte_bitops.h>

#include "perf.h"

/* From 6.28, perftest would send a block of its raw structures. It reads only up to the NUL. */
static const char version[16] = "6.24\0rdmadev1";
#define MARKER_AT 5
#define OLDEST_VERSION 5.70
#define MAX_CYCLE_BUFFER (1u << 20)

static int
exchange_versions(struct session *s, char theirs[sizeof(version) + 1])
{
	if (channel_exchange(&s->channel, version, theirs, sizeof(version)) < 0)
		return -1;
	s->channel.peer_is_ours = memcmp(theirs + MARKER_AT - 1, version + MARKER_AT - 1,
					 sizeof(version) - MARKER_AT + 1) == 0;
	if (!(strtod(theirs, NULL) >= OLDEST_VERSION))
		return perf_fail("the peer announces version '%s': it must be rdmadev-perf, or "
				 "perftest 5.70 or later",
				 theirs);
	if (s->options->verify && !s->channel.peer_is_ours)
		return perf_fail(
			"--verify needs rdmadev-perf at both ends, and the peer is stock perftest");
	return 0;
}

/** The options that two ends must share, each under the name that the user would type. */
static json_t *
shared_options(const struct perf_options *o)
{
	json_t *shared = json_pack("{s:s, s:s, s:b, s:I, s:I, s:b}", "the test", o->test->name,
				   "-c", o->datagrams ? "UD" : "RC", "-a", o->all_sizes, "-s",
				   (json_int_t)o->max_size, "-n", (json_int_t)o->iterations,
				   "--verify", o->verify);

	if (o->verify && o->test->bandwidth) {
		json_object_set_new(shared, "-t", json_integer((json_int_t)o->tx_depth));
		json_object_set_new(shared, "--dm", json_boolean(o->dm));
	}
	return shared;
}

static int
compare_options(json_t *ours, const json_t *theirs)
{
	char here[64] = "", there[64] = "";
	const char *name;
	json_t *value;

	json_object_foreach(ours, name, value) {
		const json_t *other = json_object_get(theirs, name);

		if (json_equal(value, other))
			continue;
		json_dumpb(value, here, sizeof(here) - 1, JSON_ENCODE_ANY);
		json_dumpb(other, there, sizeof(there) - 1, JSON_ENCODE_ANY);
		return perf_fail("the two ends differ in %s: %s here, and %s there", name, here,
				 there);
	}
	return 0;
}

static int
exchange_extras(struct session *s)
{
	char ours[CHANNEL_MAX_MESSAGE] = "", theirs[CHANNEL_MAX_MESSAGE];
	json_t *hello = json_pack("{s:o}", "options", shared_options(s->options)), *reply = NULL;
	int ret;

	json_dumpb(hello, ours, sizeof(ours) - 1, JSON_COMPACT);
	ret = channel_exchange(&s->channel, ours, theirs, sizeof(ours));
	if (ret == 0) {
		reply = json_loadb(theirs, strnlen(theirs, sizeof(theirs)), 0, NULL);
		ret = json_is_object(json_object_get(reply, "options"))
			      ? compare_options(json_object_get(hello, "options"),
						json_object_get(reply, "options"))
			      : perf_fail("the peer's greeting makes no sense");
	}
	json_decref(hello);
	json_decref(reply);
	return ret;
}

static int
agree_on_larger(struct session *s, uint32_t *value, const char *what)
{
	uint32_t ours = htobe32(*value), theirs;

	if (channel_exchange(&s->channel, &ours, &theirs, sizeof(ours)) < 0)
		return -1;
	theirs = be32toh(theirs);
	if (theirs > MAX_CYCLE_BUFFER || !rte_is_power_of_2(theirs))
		return perf_fail("the peer's %s of %u bytes is not a power of two up to %u", what,
				 theirs, MAX_CYCLE_BUFFER);
	*value = RTE_MAX(*value, theirs);
	return 0;
}

/* An MTU travels as its code, from '1' for 256 bytes to '5' for 4096. */
static int
agree_on_mtu(struct session *s)
{
	char ours[2] = {(char)('1' + rte_log2_u32(s->mtu / 256))}, theirs[2];

	if (channel_exchange(&s->channel, ours, theirs, sizeof(ours)) < 0)
		return -1;
	if (theirs[0] < '1' || theirs[0] > '5')
		return perf_fail("the peer's MTU code is not 1 to 5");
	s->peer.mtu = 256u << (theirs[0] - '1');
	s->mtu = RTE_MIN(s->mtu, s->peer.mtu);
	return 0;
}

static int
exchange_keys(struct session *s, const char *peer_version)
{
	char theirs[PERF_KEY_SIZE + 1] = "";

	if (channel_exchange(&s->channel, s->key_message, theirs, key_size(s)) < 0)
		return -1;
	if (key_parse(s, theirs))
		return 0;
	return perf_fail("the peer's address message makes no sense: %s",
			 strcmp(peer_version, "6.28") == 0
				 ? "perftest 6.28 can talk to no other version"
				 : "it must use a GID, and run the same test");
}

/* The peer stores what it reads each time, so a barrier repeats the real values. */
int
handshake_barrier(struct session *s)
{
	char theirs[PERF_KEY_SIZE];
	int ret = channel_exchange(&s->channel, s->key_message, theirs, key_size(s));

	watch_start(s);
	return ret;
}

static int
connect_qp(struct session *s)
{
	if (s->by_address)
		return 0;
	s->peer.type = s->local.type;
	s->peer.qkey = s->local.qkey;
	if ((s->options->datagrams ? rdmadev_ah_create(s->dev, NULL, &s->peer, &s->ah)
				   : rdmadev_qp_connect(s->qp, &s->peer)) == 0)
		return 0;
	return perf_fail("cannot connect to %s: %s",
			 s->channel.peer_is_ours ? "the peer" : "stock perftest on this device",
			 rdmadev_last_error());
}

/* The ends of a pair keep their private channel, so there they learn where to meet. */
static int
arrange_meeting(struct session *s)
{
	struct meeting ours = {0}, theirs;
	char ip[RDMADEV_GID_STRLEN];

	meeting_own_address(s->dev, ours.peer);
	if (!s->channel.is_client &&
	    meeting_host(&s->meeting, s->dev, rdmadev_gid_format(ours.peer, ip), 0) < 0)
		return -1;
	ours.port = s->meeting.port;
	if (channel_exchange(&s->channel, &ours, &theirs, sizeof(ours)) < 0)
		return -1;
	memcpy(s->meeting.peer, theirs.peer, sizeof(theirs.peer));
	s->meeting.port = ours.port ?: theirs.port;
	s->meeting.met = true;
	return 0;
}

static int
connect_by_address(struct session *s)
{
	struct rdmadev_qp_info info = RDMADEV_QP_INFO_DEFAULT;

	if ((s->options->pair && arrange_meeting(s) < 0) || handshake_barrier(s) < 0 ||
	    meeting_join(&s->meeting, s->qp) < 0 ||
	    perf_library(rdmadev_qp_query(s->qp, &info)) < 0)
		return -1;
	s->mtu = info.mtu;
	return handshake_barrier(s);
}

int
handshake_connect(struct session *s)
{
	const struct perf_test *test = s->options->test;
	char peer_version[sizeof(version) + 1] = "";

	if (exchange_versions(s, peer_version) < 0)
		return -1;
	/* A failure so far has waited for now, when the peer can be told of it. */
	if (perf_failure() != NULL || (s->channel.peer_is_ours && exchange_extras(s) < 0))
		return -1;
	if (session_wait_for_link(s) < 0 ||
	    agree_on_larger(s, &s->cycle_buffer, "cycle buffer") < 0 ||
	    agree_on_larger(s, &s->cache_line, "cache line") < 0 || agree_on_mtu(s) < 0 ||
	    session_create_queues(s) < 0)
		return -1;
	key_format(s);
	if ((s->by_address && connect_by_address(s) < 0) || exchange_keys(s, peer_version) < 0)
		return -1;
	/* The number of barriers on each side of the connection is perftest's, for each test. */
	if (!test->bandwidth && test->verb != PERF_SEND && handshake_barrier(s) < 0)
		return -1;
	if (connect_qp(s) < 0 || handshake_barrier(s) < 0)
		return -1;
	report_header(s);
	if (handshake_barrier(s) < 0)
		return -1;
	s->channel.running = true;
	return 0;
}

int
handshake_share_result(struct session *s, struct bandwidth_result *result)
{
	void *const fields[] = {&result->size, &result->iterations, &result->peak, &result->average,
				&result->mpps};

	for (size_t i = 0; i < RTE_DIM(fields); i++) {
		uint64_t ours, theirs;

		memcpy(&ours, fields[i], sizeof(ours));
		ours = htobe64(ours);
		if (channel_exchange(&s->channel, &ours, &theirs, sizeof(ours)) < 0)
			return -1;
		theirs = be64toh(theirs);
		if (!s->channel.is_client)
			memcpy(fields[i], &theirs, sizeof(theirs));
	}
	return 0;
}
