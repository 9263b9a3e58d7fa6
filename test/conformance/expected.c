/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * The lists of --expect. Each line is one that the output has after "N/A": a test or a part of one,
 * and the reason. So the label can hide neither a new gap nor an old gap with a new cause.
 */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "runner.h"

#define MAX_INCLUDE_DEPTH 8

static json_t *expected; /* an object whose keys are the lines; NULL without a list */

static bool
is_about(const char *line, const char *test)
{
	size_t length = strlen(test);

	return strncmp(line, test, length) == 0 && (line[length] == ':' || line[length] == '/');
}

static bool
names_a_test(const char *line)
{
	char name[TEST_NAME_SIZE];

	for (const struct suite *const *suite = all_suites; *suite != NULL; suite++) {
		for (size_t i = 0; i < (*suite)->count; i++) {
			snprintf(name, sizeof(name), "%s.%s", (*suite)->name,
				 (*suite)->tests[i].name);
			if (is_about(line, name))
				return true;
		}
	}
	return false;
}

static bool load(const char *path, unsigned int depth);

static bool
take_line(const char *path, const char *line, unsigned int depth)
{
	static const char include[] = "include ";
	char other[PATH_MAX];

	if (line[0] == '\0' || line[0] == '#')
		return true;
	if (strncmp(line, include, strlen(include)) == 0 && depth < MAX_INCLUDE_DEPTH) {
		snprintf(other, sizeof(other), "%.*s%s", (int)(basename(path) - path), path,
			 line + strlen(include));
		return load(other, depth + 1);
	}
	if (names_a_test(line) && json_object_set_new(expected, line, json_true()) == 0)
		return true;
	fprintf(stderr, "rdmadev-conformance: %s names no test in: %s\n", path, line);
	return false;
}

static bool
load(const char *path, unsigned int depth)
{
	FILE *file = fopen(path, "re");
	bool good = true;
	char line[512];

	while (file != NULL && good && fgets(line, sizeof(line), file) != NULL) {
		line[strcspn(line, "\n")] = '\0';
		good = take_line(path, line, depth);
	}
	if (file == NULL || ferror(file)) {
		fprintf(stderr, "rdmadev-conformance: cannot read %s: %s\n", path, strerror(errno));
		good = false;
	}
	if (file != NULL)
		fclose(file);
	return good;
}

bool
expected_load(const char *path)
{
	if (expected == NULL)
		expected = json_object();
	return load(path, 0);
}

/** Write the test's lines that are in @p these and not in @p those. */
static void
write_surplus(FILE *to, const char *test, const char *label, const json_t *these,
	      const json_t *those)
{
	const char *line;
	json_t *value;

	json_object_foreach((json_t *)these, line, value) {
		if (is_about(line, test) && json_object_get(those, line) == NULL)
			fprintf(to, "%s%s: %s", ftell(to) > 0 ? "\n" : "", label, line);
	}
}

char *
expected_difference(const char *test, const json_t *found)
{
	char *text = NULL;
	size_t size = 0;
	FILE *to;

	if (expected == NULL)
		return NULL;
	to = open_memstream(&text, &size);
	if (to == NULL)
		abort();
	write_surplus(to, test, "not applicable, and not on the expected list", found, expected);
	write_surplus(to, test, "on the expected list, and not reported", expected, found);
	fclose(to);
	if (size > 0)
		return text;
	free(text);
	return NULL;
}
