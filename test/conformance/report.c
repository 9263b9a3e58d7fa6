/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The file of --report. doc/conformance.md describes its format. */

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <rte_version.h>

#include "runner.h"

#define FORMAT 1
#define SAVE_SECONDS 5.0

static const char *const result_names[RESULTS] = {"passed", "failed", "skipped", "not_applicable"};

static json_t *report; /* NULL without --report */
static json_t *device; /* the part of it that is being filled */
static const char *report_path;
static int report_fd = -1;

/* These libraries have no call for their version, but their files end in it: libmlx5.so.1.24.44.0
 * is of rdma-core 44.0. */
static int
note_library(struct dl_phdr_info *library, size_t size __rte_unused, void *versions)
{
	static const char *const names[] = {"libmlx5", "libibverbs"};
	char path[PATH_MAX];
	int skipped = 0;

	if (realpath(library->dlpi_name, path) == NULL)
		return 0;
	for (size_t i = 0; i < RTE_DIM(names); i++) {
		const char *version = strstr(basename(path), ".so.");

		if (version == NULL || strncmp(basename(path), names[i], strlen(names[i])) != 0)
			continue;
		version += strlen(".so.");
		json_object_set_new(versions, names[i], redact_version(version));
		sscanf(version, "%*u.%*u.%n", &skipped);
		if (skipped > 0)
			json_object_set_new(versions, "rdma-core",
					    redact_version(version + skipped));
	}
	return 0;
}

static json_t *
read_versions(void)
{
	struct utsname system = {0};
	json_t *versions;

	uname(&system);
	versions = json_pack("{sssssoss}", "rdmadev", rdmadev_version(), "dpdk", rte_version(),
			     "kernel", redact_version(system.release), "machine", system.machine);
	dl_iterate_phdr(note_library, versions);
	return versions;
}

static bool
cannot_write(void)
{
	fprintf(stderr, "rdmadev-conformance: cannot write %s: %s\n", report_path, strerror(errno));
	return false;
}

bool
report_open(const char *path)
{
	report_path = path;
	report_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (report_fd < 0)
		return cannot_write();
	report = json_pack("{sisbsos[]}", "format", FORMAT, "complete", false, "versions",
			   read_versions(), "devices");
	return true;
}

void
report_device(const char *name, const char *second_name)
{
	if (report == NULL)
		return;
	device = json_pack("{soso*sbsbs{sisisisisi}s[]s[]}", "name", redact_device(name), "second",
			   second_name != NULL ? redact_device(second_name) : NULL, "one_device",
			   share_one_device, "lossy", link_is_lossy, "totals", result_names[PASSED],
			   0, result_names[FAILED], 0, result_names[SKIPPED], 0,
			   result_names[NOT_APPLICABLE], 0, "parts_not_applicable", 0, "tests",
			   "refused_commands");
	json_array_append_new(json_object_get(report, "devices"), device);
}

void
report_fact(const char *path, json_t *value)
{
	json_t *parent = device;
	const char *dot;

	if (report == NULL)
		return;
	for (; (dot = strchr(path, '.')) != NULL; path = dot + 1) {
		char key[TEST_NAME_SIZE];

		snprintf(key, sizeof(key), "%.*s", (int)(dot - path), path);
		if (json_object_get(parent, key) == NULL)
			json_object_set_new(parent, key, json_object());
		parent = json_object_get(parent, key);
	}
	json_object_set(parent, path, value);
}

static void
add_to(json_t *object, const char *key, json_int_t amount)
{
	json_t *number = json_object_get(object, key);

	json_integer_set(number, json_integer_value(number) + amount);
}

void
report_test(const char *name, enum result result, const char *message, double seconds,
	    json_t *left_out)
{
	json_t *totals = json_object_get(device, "totals"), *test;

	if (report == NULL)
		return;
	test = json_pack("{sssssf}", "name", name, "result", result_names[result], "seconds",
			 (double)(long)(seconds * 1000) / 1000);
	if (result != PASSED)
		json_object_set_new(test, result == FAILED ? "message" : "reason", redact(message));
	if (json_object_size(left_out) > 0)
		json_object_set(test, "parts_not_applicable", left_out);
	json_array_append_new(json_object_get(device, "tests"), test);
	add_to(totals, result_names[result], 1);
	add_to(totals, "parts_not_applicable", (json_int_t)json_object_size(left_out));
}

static bool
is_repeat(const json_t *one, const json_t *other)
{
	static const char *const keys[] = {"test", "seen_by", "command", "status", "syndrome"};

	for (size_t i = 0; i < RTE_DIM(keys); i++)
		if (!json_equal(json_object_get(one, keys[i]), json_object_get(other, keys[i])))
			return false;
	return true;
}

void
report_refusal(const char *test, const json_t *refusal)
{
	json_t *list = json_object_get(device, "refused_commands"), *entry, *earlier;
	size_t i;

	if (report == NULL)
		return;
	entry = json_pack("{ss}", "test", test);
	json_object_update(entry, (json_t *)refusal);
	json_array_foreach(list, i, earlier)
	{
		if (is_repeat(entry, earlier)) {
			add_to(earlier, "count",
			       json_integer_value(json_object_get(entry, "count")));
			json_decref(entry);
			return;
		}
	}
	json_array_append_new(list, entry);
}

static bool
is_regular_file(void)
{
	struct stat status;

	return fstat(report_fd, &status) == 0 && S_ISREG(status.st_mode);
}

static bool
write_report(void)
{
	char *text = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(7));
	bool written = text != NULL;

	if (written && is_regular_file())
		written = ftruncate(report_fd, 0) == 0 && lseek(report_fd, 0, SEEK_SET) == 0;
	written = written && dprintf(report_fd, "%s\n", text) == (int)strlen(text) + 1;
	free(text);
	return written;
}

void
report_save(void)
{
	static double next_save;

	/* The first test brings the card's description, which must not wait. */
	if (report == NULL || !is_regular_file() ||
	    (seconds_now() < next_save && json_array_size(json_object_get(device, "tests")) > 1))
		return;
	if (write_report())
		fdatasync(report_fd);
	next_save = seconds_now() + SAVE_SECONDS;
}

bool
report_close(void)
{
	bool written;

	if (report == NULL)
		return true;
	json_object_set_new(report, "complete", json_true());
	written = write_report() && close(report_fd) == 0;
	if (!written)
		return cannot_write();
	printf("The report is in %s\n", report_path);
	return true;
}
