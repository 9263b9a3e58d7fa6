/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Refused commands. The driver decodes its own. Of those that libmlx5 and the kernel make for us,
 * only the command, the status and the syndrome can be seen.
 */

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_pci.h>

#include "runner.h"

json_t *
fact_value(const struct rdmadev_fact *fact)
{
	if (fact->text != NULL)
		return redact(fact->text);
	/* Most readers of JSON keep only 53 bits of a number. */
	if (fact->number >> 53 != 0)
		return json_sprintf("0x%" PRIx64, fact->number);
	return json_integer((json_int_t)fact->number);
}

static json_t *
make_refusal(const char *seen_by, json_t *command, uint32_t status, uint32_t syndrome,
	     json_int_t count)
{
	const char *source = NULL, *meaning = rdmadev_mlx5_syndrome_str(syndrome, &source);

	return json_pack("{sssosIsosssoss?ss*}", "seen_by", seen_by, "command", command, "count",
			 count, "status", json_sprintf("0x%x", status), "status_meaning",
			 rdmadev_mlx5_status_str(status), "syndrome",
			 json_sprintf("0x%x", syndrome), "syndrome_meaning", meaning,
			 "syndrome_source", source);
}

static json_t *
command_name(uint32_t opcode)
{
	const char *name = rdmadev_mlx5_command_str(opcode);

	return name != NULL ? json_string(name) : json_sprintf("0x%x", opcode);
}

json_t *
refusal_from_driver(const struct rdmadev_refusal *refusal)
{
	json_t *json = make_refusal("rdmadev", command_name(refusal->opcode), refusal->status,
				    refusal->syndrome, 1);
	json_t *fields = json_object();

	if (refusal->explanation != NULL)
		json_object_set_new(json, "explanation", redact(refusal->explanation));
	for (uint32_t i = 0; i < refusal->nb_fields; i++)
		json_object_set_new(fields, refusal->fields[i]->name,
				    fact_value(refusal->fields[i]));
	json_object_set_new(json, "fields", fields);
	return json;
}

/* The line is that of mlx5_vfio_cmd_check() in rdma-core. */
json_t *
refusal_from_libmlx5(const char *line)
{
	unsigned int opcode, op_mod, status, syndrome;
	const char *start = strstr(line, "mlx5_vfio_op_code(");
	json_t *json;

	if (start == NULL ||
	    sscanf(start,
		   "mlx5_vfio_op_code(%x), op_mod(%x) failed, status %*[^(](%x), syndrome (%x)",
		   &opcode, &op_mod, &status, &syndrome) != 4)
		return NULL;
	json = make_refusal("libmlx5", command_name(opcode), status, syndrome, 1);
	json_object_set_new(json, "fields", json_pack("{si}", "op_mod", op_mod));
	return json;
}

static uint64_t
read_number(const char *folder, const char *name)
{
	char path[PATH_MAX], text[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "re");
	if (file == NULL)
		return 0;
	if (fgets(text, sizeof(text), file) == NULL)
		text[0] = '\0';
	fclose(file);
	return strtoull(text, NULL, 0);
}

/** A card is named by its PCI address, or by its name in the kernel. */
static bool
find_pci_address(const char *device, char address[PCI_PRI_STR_SIZE])
{
	char name[RDMADEV_NAME_STRLEN], path[PATH_MAX], function[PATH_MAX];
	struct rte_pci_addr parsed;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/device", name);
	if (rte_pci_addr_parse(realpath(path, function) != NULL ? basename(function) : name,
			       &parsed) != 0)
		return false;
	rte_pci_device_name(&parsed, address, PCI_PRI_STR_SIZE);
	return true;
}

/*
 * Linux logs no refusal of a user's command, but counts each in debugfs, where root can read the
 * latest status and syndrome: see its cmd_status_log(). Other processes' refusals count there too.
 */
json_t *
refusals_from_kernel(const char *device)
{
	static json_t *counts; /* by command, at the last call */
	char address[PCI_PRI_STR_SIZE], pattern[PATH_MAX];
	json_t *refusals;
	glob_t folders;

	if (!find_pci_address(device, address))
		return NULL;
	snprintf(pattern, sizeof(pattern), "/sys/kernel/debug/mlx5/%s/commands/[A-Z0-9]*", address);
	if (glob(pattern, 0, NULL, &folders) != 0)
		return NULL;
	if (counts == NULL)
		counts = json_object();
	refusals = json_array();
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *folder = folders.gl_pathv[i], *command = basename(folder);
		json_int_t count = (json_int_t)read_number(folder, "failed_mbox_status");
		json_int_t earlier = json_integer_value(json_object_get(counts, command));

		if (count > earlier)
			json_array_append_new(
				refusals,
				make_refusal("kernel", json_string(command),
					     read_number(folder, "last_failed_mbox_status"),
					     read_number(folder, "last_failed_syndrome"),
					     count - earlier));
		json_object_set_new(counts, command, json_integer(count));
	}
	globfree(&folders);
	return refusals;
}
