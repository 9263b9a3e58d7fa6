/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The keys of a software HCA's name. */

#include <string.h>

#include <rte_common.h>

#include "devargs.h"
#include "softhca.h"

#define AT(field) offsetof(struct softhca_options, field)
#define FRACTION "a fraction from 0 to 1, such as 0.01"

static bool
parse_link(const struct devarg *arg __rte_unused, const char *text, void *out __rte_unused)
{
	return strcmp(text, "shm") == 0;
}

static const struct devarg keys[] = {
	{"link", parse_link, 0, 0, false, "shm"},
	{"fabric", devarg_word, AT(fabric), SOFTHCA_FABRIC_MAX, false,
	 "up to 32 letters, digits, '.', '_' or '-'"},
	{"ip", devarg_own_ip, AT(ip), 0, false, DEVARG_OWN_IP_ALLOWED},
	{"loss", devarg_fraction, AT(loss), 0, false, FRACTION},
	{"dup", devarg_fraction, AT(dup), 0, false, FRACTION},
	{"reorder", devarg_fraction, AT(reorder), 0, false, FRACTION},
	{"seed", devarg_u32, AT(seed), UINT32_MAX, false, "0 to 4294967295"},
	{"memic_busy", devarg_u32, AT(memic_busy), SOFTHCA_MEMIC_WINDOW / 4096, false,
	 "0 to 128 pages"},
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
