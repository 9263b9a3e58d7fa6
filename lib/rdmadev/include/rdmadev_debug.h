/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/**
 * @file
 * This header declares the functions that inspect a device, and that inject faults into a software
 * device.
 */

#ifndef RDMADEV_DEBUG_H
#define RDMADEV_DEBUG_H

#include <stdint.h>
#include <stdio.h>

#include <rdmadev.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Change some of the key=value arguments of an open device. Either all the changes take effect, or
 * none does.
 *
 * Only the software HCA supports this function. It accepts the fault injection keys loss, dup,
 * reorder and seed. It also accepts pcap, which names a packet capture file; "pcap=off" stops the
 * capture. The key hold makes firmware commands wait until "hold=off": "hold=all" covers every
 * command but the queries of counters, and "hold=OPCODE" covers one kind.
 *
 * @param dev An open device.
 * @param keys Comma-separated key=value pairs, such as "loss=0.01,seed=7".
 * @return 0 on success, or a negative errno:
 * - -ENOTSUP: the device is not the software HCA.
 * - -EINVAL: an argument is NULL, or a key or its value is invalid.
 * - -EBUSY: a device is already writing to the capture file.
 * - Any other errno from opening the capture file.
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_configure(struct rdmadev *dev, const char *keys);

/** The index that makes the rdmadev_dump_*() functions print the most recent entry of a queue. */
#define RDMADEV_LATEST UINT32_MAX

/*
 * The rdmadev_dump_*() functions print one entry of an mlx5 queue, both as raw bytes and field by
 * field. The output is meant for people, and its format may change.
 */

/**
 * Print one work queue entry (WQE) of a QP's send queue.
 *
 * @param qp A QP of the mlx5 driver.
 * @param index The index of the WQE's first 64-byte block (WQEBB), as it appears in a CQE's
 *   wqe_counter field, or RDMADEV_LATEST.
 * @param to The stream to print to.
 * @return 0 on success, or a negative errno:
 * - -ENOENT: the send queue holds no WQE at @p index.
 * - -ENOTSUP: the device does not use the mlx5 driver.
 * - -EINVAL: @p qp or @p to is NULL.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
int rdmadev_dump_send_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to);

/**
 * Print one work queue entry (WQE) of a QP's receive queue.
 *
 * @param qp A QP of the mlx5 driver.
 * @param index Which receive to print, counting from 0 for the first receive that was posted to the
 *   QP. RDMADEV_LATEST selects the most recent receive.
 * @param to The stream to print to.
 * @return 0 on success, or a negative errno:
 * - -ENOENT: the receive queue holds no WQE at @p index.
 * - -ENOTSUP: the device does not use the mlx5 driver.
 * - -EINVAL: @p qp or @p to is NULL.
 *
 * Thread safety: only the thread that currently polls the QP's receive CQ may call this function.
 */
int rdmadev_dump_recv_wqe(struct rdmadev_qp *qp, uint32_t index, FILE *to);

/**
 * Print one completion queue entry (CQE).
 *
 * @param cq A CQ of the mlx5 driver.
 * @param index Which CQE to print, counting from 0 for the first CQE that the device wrote.
 *   RDMADEV_LATEST selects the most recent CQE.
 * @param to The stream to print to.
 * @return 0 on success, or a negative errno:
 * - -ENOENT: the CQ holds no CQE at @p index.
 * - -ENOTSUP: the device does not use the mlx5 driver.
 * - -EINVAL: @p cq or @p to is NULL.
 *
 * Thread safety: only the thread that currently polls the CQ may call this function.
 */
int rdmadev_dump_cqe(struct rdmadev_cq *cq, uint32_t index, FILE *to);

/**
 * A named value that describes a device or one field of a firmware command. Its strings are valid
 * only until the callback that received them returns. The names are meant for people, and may
 * change. Later versions may add fields at the end.
 */
struct rdmadev_fact {
	/** The value's name as a dotted path, such as "qpc.primary_address_path.sl". */
	const char *name;
	const char *text; /**< The value as text, or NULL if the value is a number. */
	/** The value as a number. It is meaningful only if text is NULL. */
	uint64_t number;
};

/**
 * The callback that rdmadev_describe() calls for each fact about a device. A fact is one named
 * value, such as a firmware capability.
 *
 * @param fact The fact, which is valid only until the callback returns.
 * @param arg The pointer that was passed to rdmadev_describe().
 *
 * The callback cannot report an error.
 *
 * Thread safety: the callback runs on the thread that called rdmadev_describe().
 */
typedef void rdmadev_fact_visitor(const struct rdmadev_fact *fact, void *arg);

/**
 * Open a device, report its model and its firmware's capabilities, and close it again.
 *
 * The report consists of facts, which are named values. Each fact is reported as soon as the driver
 * learns it, so some facts are reported even if the open fails. The same fact may be reported
 * twice. The facts contain no host addresses, network addresses or serial numbers.
 *
 * @param name The device's name and key=value arguments, as for rdmadev_open(), or NULL for the
 *   default device.
 * @param visit The callback to call for each fact, on the calling thread.
 * @param arg A pointer that is passed to @p visit unchanged.
 * @return 0 on success, -EINVAL if @p visit is NULL, or an error of rdmadev_open() or
 *   rdmadev_close().
 *
 * Thread safety: any thread may call this function.
 */
int rdmadev_describe(const char *name, rdmadev_fact_visitor *visit, void *arg);

/** A command that a card's firmware has refused. Later versions may add fields at the end. */
struct rdmadev_refusal {
	/** The command's opcode, which rdmadev_mlx5_command_str() converts to a name. */
	uint32_t opcode;
	/** The status that the firmware returned, which rdmadev_mlx5_status_str() describes. */
	uint32_t status;
	/**
	 * The syndrome: a code from the firmware that identifies which of its internal checks
	 * rejected the command.
	 */
	uint32_t syndrome;
	/** The number of entries in the fields array. */
	uint32_t nb_fields;
	/**
	 * An array of the refused command's nonzero fields, with their names and values. To keep
	 * addresses private, a field that holds an address has the text "withheld" in place of its
	 * value.
	 */
	const struct rdmadev_fact *const *fields;
	/**
	 * The software HCA's explanation of why it refused the command, or NULL if there is none.
	 */
	const char *explanation;
};

/**
 * The callback that reports a refused firmware command. It runs on the thread that issued the
 * command, which may be a background thread. It must not call functions on any device.
 *
 * @param refusal The refused command, which is valid only until the callback returns.
 * @param arg The pointer that was passed to rdmadev_refusal_watch().
 *
 * The callback cannot report an error.
 *
 * Thread safety: the library never runs two calls of the callback at the same time.
 */
typedef void rdmadev_refusal_handler(const struct rdmadev_refusal *refusal, void *arg);

/**
 * Install a handler that is called whenever a device's firmware refuses a command. The handler
 * covers all devices in this process, including a device that then fails to open.
 *
 * Some refusals are normal, such as when the driver searches for free on-chip memory. The handler
 * does not see the commands that libmlx5 or the kernel issue themselves.
 *
 * @param handler The new handler, or NULL for none. The previous handler is never called after this
 *   function has returned.
 * @param arg A pointer that is passed to @p handler unchanged.
 *
 * This function cannot fail.
 *
 * Thread safety: any thread may call this function, but not from inside the handler.
 */
void rdmadev_refusal_watch(rdmadev_refusal_handler *handler, void *arg);

/**
 * Get the name of an mlx5 firmware command.
 *
 * @param opcode The command's opcode, as in struct rdmadev_refusal.
 * @return A static string such as "CREATE_QP", or NULL if the opcode is unknown. There are no other
 *   errors.
 *
 * Thread safety: any thread may call this function.
 */
const char *rdmadev_mlx5_command_str(uint32_t opcode);

/**
 * Describe the status of a refused mlx5 firmware command in words.
 *
 * @param status The status that the firmware returned, as in struct rdmadev_refusal.
 * @return A static string. An unknown status is described as an internal fault. This function
 *   cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
const char *rdmadev_mlx5_status_str(uint32_t status);

/**
 * Look up the meaning of an mlx5 firmware syndrome. The meanings come from a built-in table, which
 * was compiled from public reports of firmware errors.
 *
 * @param syndrome The syndrome that the firmware returned, as in struct rdmadev_refusal.
 * @param source Receives a static string that cites the report. It may be NULL.
 * @return A static string with the meaning, or NULL if the syndrome is not in the table. There are
 *   no other errors.
 *
 * Thread safety: any thread may call this function.
 */
const char *rdmadev_mlx5_syndrome_str(uint32_t syndrome, const char **source);

#ifdef __cplusplus
}
#endif

#endif
