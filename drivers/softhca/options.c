/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file parses and checks the key=value options in the name of a software HCA. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <rte_common.h>

#include "devargs.h"
#include "hca.h"

#define AT(field) offsetof(struct softhca_options, field)
#define FRACTION "a fraction from 0 to 1, such as 0.01"

static bool
parse_link(const struct devarg *arg __rte_unused, const char *text, void *out)
{
	*(bool *)out = strcmp(text, "eth") == 0;
	return *(bool *)out || strcmp(text, "shm") == 0;
}

static bool
parse_port_type(const struct devarg *arg __rte_unused, const char *text, void *out)
{
	*(bool *)out = strcmp(text, "ib") == 0;
	return *(bool *)out || strcmp(text, "eth") == 0;
}

static bool
parse_model(const struct devarg *arg __rte_unused, const char *text, void *out)
{
	for (enum softhca_model model = 0; model < SOFTHCA_MODELS; model++) {
		if (strcmp(text, softhca_model_key(model)) == 0) {
			*(enum softhca_model *)out = model;
			return true;
		}
	}
	return false;
}

static bool
parse_event_mask(const struct devarg *arg __rte_unused, const char *text, void *out)
{
	enum softhca_event_mask *mask = out;

	if (strcmp(text, "full") == 0)
		*mask = SOFTHCA_EVENT_MASK_FULL;
	else if (strcmp(text, "empty") == 0)
		*mask = SOFTHCA_EVENT_MASK_EMPTY;
	else
		return strcmp(text, "absent") == 0;
	return true;
}

static bool
parse_pkey(const struct devarg *arg, const char *text, void *out)
{
	return devarg_u32(arg, text, out) && *(uint32_t *)out > ROCE_PKEY_FULL_MEMBER;
}

static bool
parse_mtu(const struct devarg *arg, const char *text, void *out)
{
	return devarg_u32(arg, text, out) && *(uint32_t *)out >= 576;
}

static bool
parse_hold(const struct devarg *arg, const char *text, void *out)
{
	uint32_t *hold = out;

	if (strcmp(text, "all") == 0)
		*hold = SOFTHCA_HOLD_ALL;
	else if (strcmp(text, "off") == 0)
		*hold = 0;
	else
		return devarg_u32(arg, text, out) && *hold != 0;
	return true;
}

#define LIVE_KEYS \
	{"pcap", devarg_text, AT(live.pcap), \
	 255,	 false,	      "a file's name, of up to 255 bytes, or off"}, \
		{"loss", devarg_fraction, AT(live.loss), 0, false, FRACTION}, \
		{"dup", devarg_fraction, AT(live.dup), 0, false, FRACTION}, \
		{"reorder", devarg_fraction, AT(live.reorder), 0, false, FRACTION}, \
	{ \
		"seed", devarg_u32, AT(live.seed), UINT32_MAX, false, "0 to 4294967295" \
	}

static const struct devarg live_keys[] = {
	LIVE_KEYS,
	/* A device's name cannot have this key, because opening the device would never finish. */
	{"hold", parse_hold, AT(live.hold), UINT16_MAX, false,
	 "all, off or a command's opcode, such as 0x500"},
	{0},
};

static const struct devarg keys[] = {
	{"model", parse_model, AT(model), 0, false, "cx4lx, cx5, cx6dx or cx7"},
	{"vf", devarg_bool, AT(vf), 0, false, "0 or 1"},
	{"port_type", parse_port_type, AT(infiniband), 0, false, "eth or ib"},
	{"sm_delay", devarg_u32, AT(sm_delay), 3600000, false, "0 to 3600000 milliseconds"},
	{"link", parse_link, AT(eth), 0, false, "shm or eth"},
	{"fabric", devarg_word, AT(fabric), SOFTHCA_FABRIC_MAX, false,
	 "up to 32 letters, digits, '.', '_' or '-'"},
	{"port", devarg_text, AT(port), 63, false, "a DPDK port's name or number"},
	{"iface", devarg_text, AT(iface), 15, false, "a Linux interface's name"},
	{"shared", devarg_bool, AT(shared), 0, false, "0 or 1"},
	{"mac", devarg_mac, AT(mac), 0, false, "an address such as 02:00:00:00:00:01"},
	{"mtu", parse_mtu, AT(mtu), UINT16_MAX, false, "the network's IP MTU, from 576"},
	NET_OPTIONS_KEYS(AT(net)),
	LIVE_KEYS,
	{"memic_busy", devarg_u32, AT(memic_busy), SOFTHCA_MEMIC_WINDOW / 4096, false,
	 "0 to 128 pages"},
	{"trace", devarg_text, AT(trace), 255, false, "a file's name, of up to 255 bytes"},
	{"blueflame", devarg_bool, AT(blueflame), 0, false, "0 or 1"},
	{"write_combining", devarg_bool, AT(write_combining), 0, false, "0 or 1"},
	{"whole_writes", devarg_bool, AT(whole_writes), 0, false, "0 or 1"},
	{"host_atomics", devarg_bool, AT(host_atomics), 0, false, "0 or 1"},
	{"relaxed_only", devarg_bool, AT(variant.relaxed_only), 0, false, "0 or 1"},
	{"real_time", devarg_bool, AT(variant.real_time), 0, false, "0 or 1"},
	{"memic_short", devarg_bool, AT(variant.memic_short), 0, false, "0 or 1"},
	{"extended_atomics", devarg_bool, AT(variant.extended_atomics), 0, false, "0 or 1"},
	{"flush_unsignalled", devarg_bool, AT(variant.flush_unsignalled), 0, false, "0 or 1"},
	{"reuse_mkeys", devarg_bool, AT(variant.reuse_mkeys), 0, false, "0 or 1"},
	{"refuse_paos", devarg_bool, AT(variant.refuse_paos), 0, false, "0 or 1"},
	{"lag", devarg_bool, AT(variant.lag), 0, false, "0 or 1"},
	{"ib_virt", devarg_bool, AT(variant.ib_virt), 0, false, "0 or 1"},
	{"grh_required", devarg_bool, AT(variant.grh_required), 0, false, "0 or 1"},
	{"event_mask", parse_event_mask, AT(variant.event_mask), 0, false, "absent, full or empty"},
	{"partition", parse_pkey, AT(variant.pkey), UINT16_MAX, false,
	 "a P_Key from 0x8001 to 0xffff"},
	{0},
};

/** Check the options against each other. Return a message that names a conflict, or NULL. */
static const char *
conflict_in(const struct softhca_options *o)
{
	static const uint8_t no_mac[sizeof(o->mac)];
	bool port = o->port[0] != '\0', iface = o->iface[0] != '\0';

	if (!o->eth && (port || iface || o->shared || o->mtu != 0 ||
			memcmp(o->mac, no_mac, sizeof(no_mac)) != 0))
		return "port, iface, shared, mac and mtu are keys of the eth link: add link=eth";
	if (o->infiniband && !softhca_profile_of(o->model, o->vf, &o->variant).has_infiniband)
		return "this model has only Ethernet ports: for port_type=ib, give model=cx5 or "
		       "cx7";
	if (!o->infiniband && (!o->variant.ib_virt || o->variant.grh_required ||
			       o->variant.pkey != ROCE_DEFAULT_PKEY))
		return "ib_virt, grh_required and partition are keys of InfiniBand: add "
		       "port_type=ib";
	if (!o->variant.ib_virt && (o->vf || o->variant.grh_required))
		return "a VF, or a port that requires a GRH, is virtualised: leave out ib_virt=0";
	if (o->infiniband && o->variant.lag)
		return "only Ethernet ports can be bonded: leave out lag=1";
	if (o->variant.refuse_paos && !o->vf)
		return "refuse_paos is a key of a VF: add vf=1";
	if (o->infiniband && o->eth)
		return "port_type=ib needs the shm link";
	if (o->eth && o->fabric[0] != '\0')
		return "fabric is a key of the shm link: leave it out";
	if (iface && (port || o->shared))
		return "iface cannot be combined with port or shared: give only one of them";
	if (o->eth && !port && !iface && !o->shared)
		return "link=eth needs iface=NAME, port=NAME or shared=1";
	return NULL;
}

int
softhca_options_parse(const char *text, struct softhca_options *options, char why[SOFTHCA_WHY_SIZE])
{
	const char *conflict;

	*options = (struct softhca_options){
		.model = SOFTHCA_CX5,
		.variant = {.extended_atomics = true,
			    .flush_unsignalled = true,
			    .ib_virt = true,
			    .pkey = ROCE_DEFAULT_PKEY},
		.live.seed = 1,
		.blueflame = true,
		.host_atomics = true,
		.write_combining = true,
		.whole_writes = true,
		.sm_delay = 50,
		.net = NET_OPTIONS_DEFAULT,
	};
	if (devargs_parse(text, keys, options, why, SOFTHCA_WHY_SIZE) < 0)
		return -EINVAL;
	conflict = conflict_in(options);
	if (conflict != NULL) {
		snprintf(why, SOFTHCA_WHY_SIZE, "%s", conflict);
		return -EINVAL;
	}
	if (options->fabric[0] == '\0')
		snprintf(options->fabric, sizeof(options->fabric), "default");
	return 0;
}

int
softhca_configure(struct softhca *hca, const char *text, char why[SOFTHCA_WHY_SIZE])
{
	struct softhca_options options;
	int ret;

	pthread_mutex_lock(&hca->live_lock);
	options.live = hca->live;
	options.live.pcap[0] = '\0';
	ret = devargs_parse(text, live_keys, &options, why, SOFTHCA_WHY_SIZE);
	if (ret == 0)
		ret = shca_apply_live(hca, &options.live, why);
	pthread_cond_broadcast(&hca->live_changed);
	pthread_mutex_unlock(&hca->live_lock);
	return ret;
}
