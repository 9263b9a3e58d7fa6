/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* A software HCA with no driver, and commands that it accepts, for tests to spoil. */

#ifndef UNIT_COMMANDS_H
#define UNIT_COMMANDS_H

#include "softhca/dma.h"
#include "support.h"

enum { PAGE = 4096, PAGES = 16, BASE = 0x100000, MAX_COMMAND = 4200 };

struct command {
	uint8_t bytes[MAX_COMMAND];
	size_t size;
};

struct spoil {
	size_t at; /* of the layout that holds the field */
	prm_field_t field;
	uint64_t value;
	enum prm_status status;
	const char *why;
};

#define PARAM PRM_CMD_STAT_BAD_PARAM_ERR
#define MISSING PRM_CMD_STAT_BAD_RES_ERR
#define UMEM PRM_OFFSET(create_umem_in, umem)
#define CQC PRM_OFFSET(create_cq_in, cq_context)
#define QPC PRM_OFFSET(create_qp_in, qpc)
#define PATH (QPC + PRM_OFFSET(qpc, primary_address_path))
#define MKC PRM_OFFSET(create_mkey_in, memory_key_mkey_entry)
#define RMPC PRM_OFFSET(create_rmp_in, ctx)
#define WQ (RMPC + PRM_OFFSET(rmpc, wq))
#define GID PRM_OFFSET(set_roce_address_in, roce_address)
#define SQC PRM_OFFSET(create_sq_in, ctx)
#define SQ_RING (SQC + PRM_OFFSET(sqc, wq))
#define REGISTER PRM_OFFSET(access_register_in, register_data)

/** A test of a running HCA that has these keys, and one object of each kind below. */
#define RUNNING_WITH(function, keys) \
	cmocka_unit_test_prestate_setup_teardown(function, bring_up, power_off, (void *)(keys))
#define RUNNING(function) RUNNING_WITH(function, NULL)

extern uint8_t memory[PAGES * PAGE], out[MAX_COMMAND];
extern struct softhca *hca;
extern uint32_t pd, uar, umem, eq, cq;

struct command command(uint16_t opcode, size_t size);
struct command on(uint16_t opcode, uint32_t id);
uint32_t run(struct command in);
void refused(struct command in, enum prm_status status, const char *why);
uint32_t each_refused(struct command good, const struct spoil *spoils, size_t count);
struct command create_umem(void);
struct command create_cq(void);
struct command create_qp(void);
struct command create_mkey(uint64_t start, uint64_t length);
struct command transition(uint16_t opcode, uint32_t qpn);
int power_on(void **state);
int bring_up(void **state);
int power_off(void **state);
struct command with_ring(struct command in, size_t wq, uint32_t log_stride);
struct command enable_roce(bool enable);
struct command set_gid(void);
struct command create_sq(void);
struct command create_rmp(void);
struct command create_mkey_in_umem(uint64_t start, uint64_t length);
struct command port_register(uint16_t id, uint16_t operation);
struct command with(struct command in, size_t at, prm_field_t field, uint64_t value);

#endif
