/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The keys of a software HCA's name. */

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
parse_mtu(const struct devarg *arg, const char *text, void *out)
{
	return devarg_u32(arg, text, out) && *(uint32_t *)out >= 576;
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

static const struct devarg live_keys[] = {LIVE_KEYS, {0}};

static const struct devarg keys[] = {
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
	{"host_atomics", devarg_bool, AT(host_atomics), 0, false, "0 or 1"},
	{0},
};

/** @return What is wrong with the keys together, or NULL. */
static const char *
conflict_in(const struct softhca_options *o)
{
	static const uint8_t no_mac[sizeof(o->mac)];
	bool port = o->port[0] != '\0', iface = o->iface[0] != '\0';

	if (!o->eth && (port || iface || o->shared || o->mtu != 0 ||
			memcmp(o->mac, no_mac, sizeof(no_mac)) != 0))
		return "port, iface, shared, mac and mtu are keys of the eth link: add link=eth";
	if (o->infiniband && o->eth)
		return "port_type=ib needs the shm link";
	if (o->eth && o->fabric[0] != '\0')
		return "fabric is a key of the shm link: leave it out";
	if (iface && (port || o->shared))
		return "iface goes with neither port nor shared: give one";
	if (o->eth && !port && !iface && !o->shared)
		return "link=eth needs iface=NAME, port=NAME or shared=1";
	return NULL;
}

int
softhca_options_parse(const char *text, struct softhca_options *options, char why[SOFTHCA_WHY_SIZE])
{
	const char *conflict;

	*options = (struct softhca_options){
		.live.seed = 1, .blueflame = true, .sm_delay = 50, .net = NET_OPTIONS_DEFAULT};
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
	struct softhca_options options = {.live = hca->live};

	options.live.pcap[0] = '\0';
	return devargs_parse(text, live_keys, &options, why, SOFTHCA_WHY_SIZE)
		       ?: shca_go_live(hca, &options.live, why);
}
