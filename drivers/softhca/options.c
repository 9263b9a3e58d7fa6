/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The keys of a software HCA's name. */

#include <rte_common.h>

#include "devargs.h"
#include "roce.h"
#include "softhca.h"

#define AT(field) offsetof(struct softhca_options, field)
#define FRACTION "a fraction from 0 to 1, such as 0.01"

static bool
parse_link(const struct devarg *arg __rte_unused, const char *text, void *out __rte_unused)
{
	return strcmp(text, "shm") == 0;
}

static bool
parse_own_ip(const struct devarg *arg, const char *text, void *out)
{
	static const uint8_t unspecified[ROCE_GID_SIZE];
	const uint8_t *ip = out;

	if (!devarg_ip_prefix(arg, text, out))
		return false;
	if (roce_gid_is_ipv4(ip))
		return ip[12] != 0 && ip[12] < 224;
	return ip[0] != 0xff && memcmp(ip, unspecified, sizeof(unspecified)) != 0;
}

static const struct devarg keys[] = {
	{"link", parse_link, 0, 0, false, "shm"},
	{"fabric", devarg_word, AT(fabric), SOFTHCA_FABRIC_MAX, false,
	 "up to 32 letters, digits, '.', '_' or '-'"},
	{"ip", parse_own_ip, AT(ip), 0, false,
	 "a unicast address, such as 192.0.2.3/24 or fd00::3"},
	{"loss", devarg_fraction, AT(loss), 0, false, FRACTION},
	{"dup", devarg_fraction, AT(dup), 0, false, FRACTION},
	{"reorder", devarg_fraction, AT(reorder), 0, false, FRACTION},
	{"seed", devarg_u32, AT(seed), UINT32_MAX, false, "0 to 4294967295"},
	{"blueflame", devarg_bool, AT(blueflame), 0, false, "0 or 1"},
	{"host_atomics", devarg_bool, AT(host_atomics), 0, false, "0 or 1"},
	{0},
};

int
softhca_options_parse(const char *text, struct softhca_options *options, char why[SOFTHCA_WHY_SIZE])
{
	*options = (struct softhca_options){.fabric = "default", .seed = 1, .blueflame = true};
	return devargs_parse(text, keys, options, why, SOFTHCA_WHY_SIZE);
}
