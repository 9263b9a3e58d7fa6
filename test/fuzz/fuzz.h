/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * What a fuzz target supplies, and may use. An input is a list of records, each with a byte that
 * says what to do and a length of two bytes. Parsers get each record in a heap buffer of its size.
 */

#ifndef FUZZ_H
#define FUZZ_H

#include "support.h"

struct record {
	uint8_t kind;
	uint32_t size;
	uint8_t *bytes;
};

struct input {
	const uint8_t *at;
	size_t left;
	unsigned int taken;
	struct record record; /* the latest */
};

/* The target's part. */

/** Once, after EAL has started. */
void fuzz_start(void);
void fuzz_one(struct input *input);
/** Make the well-formed inputs from which fuzzing starts, with seed_add() and seed_end(). */
void fuzz_seeds(void);

/** Repeat the following statement with @p name pointing to each record, up to @p max. */
#define FOREACH_RECORD(name, input, max) \
	for (struct record *name = &(input)->record; (input)->taken < (max) && next_record(input);)

/** @return NULL at the end. The last record is cut short if the input is. */
struct record *next_record(struct input *input);
/** A heap buffer of exactly that size. */
uint8_t *exact_copy(const void *bytes, size_t size);

/* An input cannot know what differs from run to run, so it has these words in their places. */
#define KEY_WORD "KEY!"
#define ADDRESS_WORD "ADDR!!" /* and two bytes of offset */
#define QPN_WORD "QP!"

/** Replace each @p word with as many bytes of @p value, big-endian. */
void record_bind(struct record *record, const char *word, uint64_t value);
/** Replace the first two of those words. */
void record_bind_region(struct record *record, uint64_t address, uint32_t key);

void seed_add(uint8_t kind, const void *bytes, size_t size);
void seed_end(void);

#define SEED_TEXT(kind, literal) seed_add(kind, literal, sizeof(literal) - 1)

/* For the two main programs. */

void fuzz_run(const uint8_t *bytes, size_t size);
void fuzz_each_seed(void (*take)(const uint8_t *bytes, size_t size));

#endif
