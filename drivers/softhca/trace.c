/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file writes the trace of the commands and WQEs that a driver gives the software HCA. Every
 * command gets one line. A WQE gets a line only if its pattern (its opcode, flags and set of
 * nonzero fields) has not been seen since a queue was last created. The same holds for the
 * doorbells of CQs and EQs. When a QP is destroyed, a line gives its PCIe transactions.
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_jhash.h>

#include "dma.h"
#include "pcie.h"
#include "trace.h"
#include "softhca/transport/wqe.h"

/*
 * A traced command is truncated to this many bytes. Only commands with long page lists are longer.
 */
#define MAX_BYTES 8192u
/*
 * The trace holds the first 16 bytes of a response, which contain the status, the syndrome and a
 * new object's number.
 */
#define ANSWER_BYTES 16u
#define PATTERN_SLOTS 2048u
#define MAX_PATTERNS (PATTERN_SLOTS / 2)
#define MKEY_CONTEXT_SIZE 64u
/*
 * A WQE above this size is traced even if a similar but shorter WQE has been traced already. The
 * threshold is Linux's size limit for an RDMA read WQE (MLX5_MAX_SGE_RD).
 */
#define LONG_WQE_SIZE 512u

struct shca_trace {
	pthread_mutex_t lock;
	int fd; /* The trace file's descriptor, or -1 after a write has failed. */
	/*
	 * The label that identifies this HCA on each trace line, such as "1234.0 eth". It holds the
	 * process ID, a serial number within the process, and the link type.
	 */
	char device[32];
	uint32_t pattern_count;
	/*
	 * Hashes of the kinds of WQE that have been traced, so that each kind is recorded only
	 * once. The value 0 marks a free slot.
	 */
	uint32_t patterns[PATTERN_SLOTS];
	char line[2 * (MAX_BYTES + ANSWER_BYTES) + 128];
};

int
shca_trace_open(struct softhca *hca, const char *path, char why[SOFTHCA_WHY_SIZE])
{
	static unsigned int opened;
	struct shca_trace *trace;
	struct stat status;
	int fd, error;

	if (path[0] == '\0')
		return 0;
	fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
	if (fd < 0) {
		error = errno;
		return shca_explain(why, error, "cannot trace to %.150s: %s", path,
				    strerror(error));
	}
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
		close(fd);
		return shca_explain(why, EINVAL, "cannot trace to %.150s: it is not a regular file",
				    path);
	}
	trace = calloc(1, sizeof(*trace));
	if (trace == NULL) {
		close(fd);
		return shca_explain(why, ENOMEM, "out of memory for the trace");
	}
	pthread_mutex_init(&trace->lock, NULL);
	trace->fd = fd;
	snprintf(trace->device, sizeof(trace->device), "%d.%u %s", (int)getpid(),
		 __atomic_fetch_add(&opened, 1, __ATOMIC_RELAXED), hca->infiniband ? "ib" : "eth");
	hca->trace = trace;
	return 0;
}

void
shca_trace_close(struct softhca *hca)
{
	if (hca->trace == NULL)
		return;
	if (hca->trace->fd >= 0)
		close(hca->trace->fd);
	pthread_mutex_destroy(&hca->trace->lock);
	free(hca->trace);
	hca->trace = NULL;
}

/**
 * Append a space and then @p bytes in hexadecimal, and return the new end of the line. Trailing
 * zero bytes are omitted, but the first byte is always written.
 */
static char *
put_hex(char *at, const uint8_t *bytes, size_t size)
{
	while (size > 1 && bytes[size - 1] == 0)
		size--;
	*at++ = ' ';
	for (size_t i = 0; i < size; i++) {
		*at++ = "0123456789abcdef"[bytes[i] >> 4];
		*at++ = "0123456789abcdef"[bytes[i] & 15];
	}
	return at;
}

/*
 * Append one line to the trace with a single write(), so that lines from several processes do not
 * interleave.
 */
static void
write_line(struct shca_trace *trace, char *end)
{
	*end++ = '\n';
	if (trace->fd < 0 || write(trace->fd, trace->line, end - trace->line) == end - trace->line)
		return;
	SHCA_LOG(ERR, "the trace has stopped: its file cannot be written");
	close(trace->fd);
	trace->fd = -1;
}

void
shca_trace_command(struct softhca *hca, const uint8_t *in, size_t in_size, const uint8_t *out,
		   size_t out_size)
{
	struct shca_trace *trace = hca->trace;
	uint32_t opcode;
	char *at;

	if (in_size < sizeof(uint32_t))
		return;
	opcode = PRM_GET(nop_in, in, opcode);
	pthread_mutex_lock(&trace->lock);
	at = trace->line + sprintf(trace->line, "command %s %zu", trace->device, in_size);
	at = put_hex(at, in, RTE_MIN(in_size, (size_t)MAX_BYTES));
	write_line(trace, put_hex(at, out, RTE_MIN(out_size, (size_t)ANSWER_BYTES)));
	/*
	 * When a queue is created, forget which kinds of WQE have been traced. Each kind is
	 * normally traced only once, but the new queue may belong to another program, whose WQEs
	 * must appear in the trace too.
	 */
	if (opcode == PRM_CMD_OP_CREATE_QP || opcode == PRM_CMD_OP_CREATE_SQ ||
	    opcode == PRM_CMD_OP_CREATE_RQ) {
		memset(trace->patterns, 0, sizeof(trace->patterns));
		trace->pattern_count = 0;
	}
	pthread_mutex_unlock(&trace->lock);
}

/**
 * Remember that a kind of WQE has been traced. @p pattern is a hash of the WQE's opcode, flags and
 * set of nonzero fields. Return false if the hash was already known, or if the set is full.
 */
static bool
remember(struct shca_trace *trace, uint32_t pattern)
{
	uint32_t slot = pattern % PATTERN_SLOTS;

	for (; trace->patterns[slot] != 0; slot = (slot + 1) % PATTERN_SLOTS)
		if (trace->patterns[slot] == pattern)
			return false;
	if (trace->pattern_count == MAX_PATTERNS)
		return false;
	trace->patterns[slot] = pattern;
	trace->pattern_count++;
	return true;
}

static void
write_wqe(const struct shca_qp *qp, const char *queue, uint32_t pattern, const uint8_t *wqe,
	  uint32_t size)
{
	struct shca_trace *trace = qp->shard->hca->trace;
	char *at = trace->line;

	pattern = rte_jhash_3words(qp->service, qp->obj.uid, queue[1], pattern);
	pthread_mutex_lock(&trace->lock);
	if (remember(trace, pattern ?: 1)) {
		at += sprintf(at, "%s %s %u %u %u", queue, trace->device, size, qp->obj.uid,
			      qp->service);
		write_line(trace, put_hex(at, wqe, size));
	}
	pthread_mutex_unlock(&trace->lock);
}

/**
 * Split @p bytes into fields of @p width bytes. For each field, mix into the hash @p pattern
 * whether the field is zero or nonzero. Return the new hash.
 */
static uint32_t
add_nonzero(uint32_t pattern, const uint8_t *bytes, uint32_t size, uint32_t width)
{
	static const uint8_t zeros[sizeof(uint64_t)];

	for (uint32_t i = 0; i + width <= size; i += width)
		pattern = rte_jhash_1word(memcmp(bytes + i, zeros, width) != 0, pattern);
	return pattern;
}

/**
 * Update the running hash @p pattern with the kinds of data segment that a WQE contains, such as
 * inline or empty segments. The number of segments and their payloads do not affect the hash.
 */
static uint32_t
add_segments(uint32_t pattern, const uint8_t *wqe, uint32_t offset, uint32_t size, bool send)
{
	uint32_t kinds = 0;

	while (offset + PRM_SEND_WQE_DS <= size) {
		const struct prm_wqe_data_seg *segment = (const void *)(wqe + offset);
		uint32_t count = rte_be_to_cpu_32(segment->byte_count);
		uint32_t length = count & ~PRM_INLINE_SEG;
		bool is_inline = send && count != length;
		bool ends_list = !is_inline && segment->lkey == RTE_BE32(PRM_INVALID_LKEY);

		kinds |= 1u << ((count != length) | (length == 0) << 1 | ends_list << 2);
		if (ends_list)
			break;
		offset += PRM_SEND_WQE_DS *
			  (is_inline ? prm_inline_ds_count(RTE_MIN(length, size)) : 1);
	}
	return rte_jhash_1word(kinds, pattern);
}

/**
 * Return a hash of a send WQE's opcode, its flags, and which of its fields are nonzero.
 * @param wqe The WQE's @p size bytes, padded with zeros to the maximum size of a WQE.
 */
static uint32_t
send_pattern(const struct shca_qp *qp, const uint8_t *wqe, uint32_t size)
{
	const struct prm_wqe_ctrl_seg *ctrl = (const void *)wqe;
	const uint8_t *next = wqe + sizeof(*ctrl);
	uint32_t first = rte_be_to_cpu_32(ctrl->opmod_idx_opcode), header = 0;
	uint32_t pattern = rte_jhash_3words(first & 0xff0000ff, ctrl->fm_ce_se, ctrl->imm != 0, 0);
	uint8_t opcode = (uint8_t)first;

	pattern = rte_jhash_1word(size > LONG_WQE_SIZE, pattern);
	pattern = add_nonzero(pattern, ctrl->reserved0, sizeof(ctrl->reserved0), 1);
	if (opcode == PRM_OPCODE_UMR) {
		const struct prm_wqe_umr_ctrl_seg *umr = (const void *)next;

		pattern =
			rte_jhash_3words(umr->flags, umr->mkey_mask, umr->mkey_mask >> 32, pattern);
		return add_nonzero(pattern, next, sizeof(*umr) + MKEY_CONTEXT_SIZE, 4);
	}
	if (qp->service == SHCA_ST_RAW) {
		const struct prm_wqe_eth_seg *eth = (const void *)next;

		header = offsetof(struct prm_wqe_eth_seg, inline_start);
		pattern = add_nonzero(rte_jhash_1word(eth->cs_flags, pattern), next, header, 1);
		header = RTE_ALIGN_CEIL(header + rte_be_to_cpu_16(eth->inline_size),
					PRM_SEND_WQE_DS);
	} else if (qp->service == PRM_QPC_ST_UD) {
		const struct prm_av *av = (const void *)next;

		header = sizeof(*av);
		pattern = rte_jhash_3words(av->stat_rate_sl, av->grh_gid_fl,
					   av->dqp_dct & RTE_BE32(PRM_EXTENDED_UD_AV), pattern);
		pattern = add_nonzero(pattern, next, offsetof(struct prm_av, rgid), 1);
		pattern = add_nonzero(pattern, av->rgid, sizeof(av->rgid), 8);
	} else if (opcode != PRM_OPCODE_SEND && opcode != PRM_OPCODE_SEND_IMM) {
		header = sizeof(struct prm_wqe_raddr_seg) +
			 (shca_is_atomic(opcode) ? sizeof(struct prm_wqe_atomic_seg) : 0);
		pattern = add_nonzero(pattern, next, header, 4);
	}
	return add_segments(pattern, wqe, sizeof(*ctrl) + header, size, true);
}

void
shca_trace_doorbell(struct shca_qp *qp, const struct prm_wqe_ctrl_seg *copy, uint16_t end)
{
	shca_pcie_count_doorbell(qp);
	if (copy != NULL)
		shca_pcie_count_copy(qp, copy);
	for (uint16_t index = qp->req.submitted; (int16_t)(end - index) > 0;) {
		struct shca_wqe_buffer buffer, padded = {0};
		const uint8_t *wqe = shca_send_fetch(qp, index, 1, &buffer);
		uint32_t ds_count, size;

		if (wqe == NULL)
			return;
		ds_count = rte_be_to_cpu_32(((const struct prm_wqe_ctrl_seg *)wqe)->qpn_ds) &
			   PRM_WQE_CTRL_DS_MASK;
		if (ds_count == 0 || prm_wqebb_count(ds_count) > (uint16_t)(end - index))
			ds_count = 1;
		wqe = shca_send_fetch(qp, index, ds_count, &buffer);
		if (wqe == NULL)
			return;
		size = ds_count * PRM_SEND_WQE_DS;
		memcpy(padded.bytes, wqe, size);
		write_wqe(qp, "sq", send_pattern(qp, padded.bytes, size), padded.bytes, size);
		shca_pcie_count_send(qp, padded.bytes, ds_count);
		index += prm_wqebb_count(ds_count);
	}
}

/* Doorbells have the same pattern if they differ only in nonzero values of the consumer index. */
static void
write_doorbell(struct shca_trace *trace, const char *name, uint16_t uid, const uint32_t *words,
	       uint32_t count)
{
	uint32_t pattern = uid;
	rte_be32_t bytes[3];
	char *at = trace->line;

	for (const char *letter = name; *letter != '\0'; letter++)
		pattern = rte_jhash_1word(*letter, pattern);
	for (uint32_t i = 0; i < count; i++) {
		bytes[i] = rte_cpu_to_be_32(words[i]);
		pattern = rte_jhash_3words(words[i] >> 24, prm_low24(words[i]) != 0,
					   words[i] == words[0], pattern);
	}
	pthread_mutex_lock(&trace->lock);
	if (remember(trace, pattern ?: 1)) {
		at += sprintf(at, "%s %s %zu %u", name, trace->device, count * sizeof(*bytes), uid);
		write_line(trace, put_hex(at, (const uint8_t *)bytes, count * sizeof(*bytes)));
	}
	pthread_mutex_unlock(&trace->lock);
}

void
shca_trace_cq_doorbell(const struct softhca *hca, const struct shca_cq *cq, uint32_t command,
		       uint32_t cqn)
{
	uint32_t words[] = {command, cqn, 0};

	shca_record_read(hca, &cq->record, PRM_CQ_ARM_DB, &words[2]);
	write_doorbell(hca->trace, "cq_arm", cq->obj.uid, words, RTE_DIM(words));
}

void
shca_trace_eq_doorbell(const struct softhca *hca, const struct shca_eq *eq, uint32_t value,
		       bool arm)
{
	write_doorbell(hca->trace, arm ? "eq_arm" : "eq_update", eq->obj.uid, &value, 1);
}

void
shca_trace_receive(struct shca_qp *qp)
{
	const struct shca_recv_ring *ring = qp->srq != NULL ? &qp->srq->ring : &qp->rq;
	uint64_t index = qp->resp.recv_index & ((1u << ring->log_size) - 1);
	uint32_t link = qp->srq != NULL ? sizeof(struct prm_wqe_srq_next_seg) : 0;
	struct shca_wqe_buffer wqe;
	uint32_t size = RTE_MIN(1u << ring->log_stride, (uint32_t)sizeof(wqe.bytes));

	shca_pcie_count_receive(qp);
	if (shca_dma_read(qp->shard->hca, &ring->pages, index << ring->log_stride, wqe.bytes, size))
		write_wqe(qp, qp->srq != NULL ? "srq" : "rq",
			  add_segments(add_nonzero(link, wqe.bytes, link, 2), wqe.bytes, link, size,
				       false),
			  wqe.bytes, size);
}

void
shca_trace_pcie(const struct shca_qp *qp)
{
	const struct shca_pcie_totals totals = shca_pcie_totals(qp);
	struct shca_trace *trace = qp->shard->hca->trace;
	int size;

	pthread_mutex_lock(&trace->lock);
	size = sprintf(trace->line, "pcie %s %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
		       trace->device, qp->is_qp1 ? PRM_QPC_ST_QP1 : qp->service, qp->pcie.wqes,
		       totals.mmio_writes, totals.dma_reads, totals.dma_writes);
	write_line(trace, trace->line + size);
	pthread_mutex_unlock(&trace->lock);
}
