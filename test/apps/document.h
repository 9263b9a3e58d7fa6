/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Reading the JSON that an app has printed. */

#ifndef APPS_DOCUMENT_H
#define APPS_DOCUMENT_H

#include <jansson.h>

#include "process.h"

/** Strictly. */
json_t *parse(const struct process *process);
double number(const json_t *row, const char *key);
json_t *first_row(const json_t *document);

#endif
