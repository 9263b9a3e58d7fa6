/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/**
 * @file
 * This header defines the fast path, which enqueues requests, submits them and polls for their
 * completions. Applications include rdmadev.h instead of this file.
 *
 * A request on the send queue does not start until the next rdmadev_submit(). A receive takes
 * effect as soon as it is posted. The device owns a request's buffers until the application has
 * polled the completion of that request, or of a later request on the same queue. Fast-path
 * functions do not check their pointer arguments for NULL.
 *
 * A function that cannot enqueue a request leaves the queue unchanged, and returns one of these
 * enqueue errors:
 * - -ENOSPC: the queue is full. Submit, poll and try again.
 * - -E2BIG: the request has more scatter/gather entries than the queue or the device allows.
 * - -EMSGSIZE: the request is longer than the limit for a message, a datagram or inline data.
 * - -ENOTCONN: the QP is not connected.
 * - -ENOTSUP: the device or the type of QP does not support the operation.
 * - -EINVAL: the request is malformed, or the QP was created without the queue that it needs. A
 *   read or an atomic also gets this error if the QP's max_reads_out, or the peer's
 *   max_reads_in, is 0.
 *
 * Every enqueue error except -ENOSPC also sets the text of rdmadev_last_error().
 */

#ifndef RDMADEV_IO_H
#define RDMADEV_IO_H

#include <stddef.h>
#include <stdint.h>

#include <rdmadev_types.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Describe a completion status in words, together with its usual cause.
 *
 * @param status A value of enum rdmadev_status.
 * @return A static string, which is "unknown status" for any other value. This function cannot
 *   fail.
 *
 * Thread safety: any thread may call this function.
 */
const char *rdmadev_status_str(uint32_t status);

/**
 * Build a scatter/gather entry for part of an MR. This function does not check the range; the
 * device checks it when it executes the request.
 *
 * @param mr The MR that contains the buffer.
 * @param offset The buffer's offset in bytes from the start of the MR.
 * @param length The buffer's length in bytes.
 * @return The entry, with the MR's lkey. This function cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
static inline struct rdmadev_sge
rdmadev_mr_sge(const struct rdmadev_mr *mr, uint64_t offset, uint32_t length)
{
	struct rdmadev_sge sge = {mr->addr + offset, length, mr->lkey};

	return sge;
}

/**
 * Get the address and rkey that a peer needs in order to access a local MR.
 *
 * @param mr An MR that has remote access rights.
 * @param offset The offset in bytes from the start of the MR.
 * @return The location, for the application to send to the peer. This function cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
static inline struct rdmadev_remote
rdmadev_mr_remote(const struct rdmadev_mr *mr, uint64_t offset)
{
	struct rdmadev_remote remote = {mr->addr + offset, mr->rkey};

	return remote;
}

/**
 * Compute a location further on in the same MR of the peer.
 *
 * @param remote A location in the peer's MR.
 * @param offset The number of bytes to add to the address.
 * @return The new location, with the same rkey. This function cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
static inline struct rdmadev_remote
rdmadev_remote_at(struct rdmadev_remote remote, uint64_t offset)
{
	remote.addr += offset;
	return remote;
}

/**
 * Build a scatter/gather entry for memory that is not registered. The request that uses the entry
 * must have RDMADEV_F_INLINE, or else it fails because the entry has no valid lkey.
 *
 * @param data The bytes to send or write.
 * @param length The number of bytes, up to the QP's max_inline.
 * @return The entry. This function cannot fail.
 *
 * Thread safety: any thread may call this function.
 */
static inline struct rdmadev_sge
rdmadev_inline_sge(const void *data, uint32_t length)
{
	struct rdmadev_sge sge = {(uintptr_t)data, length, 0};

	return sge;
}

/**
 * Start all requests that have been enqueued on a QP's send queue, by ringing the doorbell once.
 *
 * @param qp The QP. If it has no new requests, the function does nothing.
 *
 * This function returns no error. A request that fails is reported in its completion.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline void
rdmadev_submit(struct rdmadev_qp *qp)
{
	qp->submit(qp);
}

/**
 * Enqueue an array of requests on the send queue in order, and stop at the first request that is
 * rejected.
 *
 * If the last request in the array has RDMADEV_F_SUBMIT, the function submits the requests that it
 * enqueued, even if it stopped early.
 *
 * @param qp The QP to post to.
 * @param requests The requests, which the caller may reuse as soon as the function returns.
 * @param count The number of entries in @p requests.
 * @return The number of requests that were enqueued. If the first request is rejected, the result
 *   is the negative errno that rdmadev_post() would return for that request.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_post_burst(struct rdmadev_qp *qp, const struct rdmadev_request *requests, uint16_t count)
{
	int ret = qp->post_burst(qp, requests, count);

	if (ret > 0 && count > 0 && (requests[count - 1].flags & RDMADEV_F_SUBMIT) != 0)
		qp->submit(qp);
	return ret;
}

/**
 * @internal Ring the QP's doorbell if the enqueue succeeded (@p ret is 0) and @p flags has
 *   RDMADEV_F_SUBMIT. Return @p ret.
 */
static inline int
rdmadev_enqueued_(struct rdmadev_qp *qp, int ret, uint32_t flags)
{
	if ((flags & RDMADEV_F_SUBMIT) != 0 && ret == 0)
		qp->submit(qp);
	return ret;
}

/** @internal Return the index of the function in rdmadev_qp.post that takes @p request. */
static inline unsigned int
rdmadev_post_index_(const struct rdmadev_request *request)
{
	const unsigned int op = request->op;

	return op < RDMADEV_POSTS_ ? op : RDMADEV_POSTS_ - 1;
}

/**
 * Enqueue one request of any kind on the send queue.
 *
 * @param qp The QP to post to.
 * @param request The request, which the caller may reuse as soon as the function returns.
 * @return 0 on success, or any of the enqueue errors that are listed at the top of rdmadev_io.h. An
 *   atomic can also fail with a device error (see rdmadev.h), if its result buffer is in memory
 *   that the CPU cannot access, such as GPU memory.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_post(struct rdmadev_qp *qp, const struct rdmadev_request *request)
{
	const uint32_t flags = request->flags;

	return rdmadev_enqueued_(qp, qp->post[rdmadev_post_index_(request)](qp, request), flags);
}

/**
 * @internal Pack an lkey or rkey into the upper 32 bits of one 64-bit argument, and a length or
 *   flags into the lower 32 bits.
 */
static inline uint64_t
rdmadev_keyed_(uint32_t key, uint32_t value)
{
	return (uint64_t)key << 32 | value;
}

/**
 * Enqueue a send of one buffer.
 *
 * @param qp A connected RC QP.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param from The local buffer that holds the message.
 * @param flags A mask of RDMADEV_F_* flags.
 * @return 0 on success, or one of the enqueue errors that are listed at the top of rdmadev_io.h:
 *   -ENOSPC, -EMSGSIZE, -ENOTCONN, -ENOTSUP or -EINVAL.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_send(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge from, uint32_t flags)
{
	int ret;

	if ((flags & RDMADEV_F_INLINE) != 0)
		ret = qp->send_inline(qp, id, from.addr, from.length, flags);
	else
		ret = qp->send(qp, id, from.addr, rdmadev_keyed_(from.lkey, from.length), flags);
	return rdmadev_enqueued_(qp, ret, flags);
}

/**
 * Enqueue an RDMA write of one buffer into the peer's memory. The peer gets no completion.
 *
 * @param qp A connected RC QP.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param from The local buffer that holds the data.
 * @param to The destination, in an MR of the peer that has RDMADEV_ACCESS_REMOTE_WRITE.
 * @param flags A mask of RDMADEV_F_* flags.
 * @return 0 on success, or one of the enqueue errors that are listed at the top of rdmadev_io.h:
 *   -ENOSPC, -EMSGSIZE, -ENOTCONN, -ENOTSUP or -EINVAL.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_write(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge from, struct rdmadev_remote to,
	      uint32_t flags)
{
	uint64_t rkey_flags = rdmadev_keyed_(to.rkey, (uint8_t)flags);
	int ret;

	if ((flags & RDMADEV_F_INLINE) != 0)
		ret = qp->write_inline(qp, id, from.addr, from.length, to.addr, rkey_flags);
	else
		ret = qp->write_or_read(qp, id, from.addr, rdmadev_keyed_(from.lkey, from.length),
					to.addr, rkey_flags);
	return rdmadev_enqueued_(qp, ret, flags);
}

/**
 * Enqueue an RDMA read of the peer's memory into one buffer.
 *
 * @param qp A connected RC QP.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param to The local buffer, in an MR that has RDMADEV_ACCESS_LOCAL_WRITE. Its length is the
 *   number of bytes to read.
 * @param from The source, in an MR of the peer that has RDMADEV_ACCESS_REMOTE_READ.
 * @param flags A mask of RDMADEV_F_* flags, other than RDMADEV_F_INLINE.
 * @return 0 on success, or one of the enqueue errors that are listed at the top of rdmadev_io.h:
 *   -ENOSPC, -EMSGSIZE, -ENOTCONN, -ENOTSUP or -EINVAL.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_read(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge to, struct rdmadev_remote from,
	     uint32_t flags)
{
	int ret = qp->write_or_read(qp, id, to.addr, rdmadev_keyed_(to.lkey, to.length), from.addr,
				    rdmadev_keyed_(from.rkey, flags | RDMADEV_F_READ_));

	return rdmadev_enqueued_(qp, ret, flags);
}

/**
 * Enqueue a datagram that consists of one buffer.
 *
 * @param qp A UD QP.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param from The local buffer that holds the message, which must fit in the path MTU.
 * @param to The address handle of the destination, which must belong to the QP's PD.
 * @param flags A mask of RDMADEV_F_* flags.
 * @return 0 on success, or one of the enqueue errors that are listed at the top of rdmadev_io.h:
 *   -ENOSPC, -EMSGSIZE or -EINVAL.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_send_to(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge from,
		const struct rdmadev_ah *to, uint32_t flags)
{
	int ret = qp->send_to(qp, id, from.addr, rdmadev_keyed_(from.lkey, from.length), to, flags);

	return rdmadev_enqueued_(qp, ret, flags);
}

/**
 * Enqueue an atomic fetch-and-add on a 64-bit word in the peer's memory.
 *
 * @param qp A connected RC QP of a device that has RDMADEV_CAP_ATOMIC.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param old A local buffer of exactly 8 bytes. It holds the word's previous value, in host byte
 *   order, once the completion of this request or of a later request has been polled.
 * @param at The peer's word, aligned to 8 bytes, in an MR that has RDMADEV_ACCESS_REMOTE_ATOMIC.
 * @param add The value to add, modulo 2^64.
 * @param flags A mask of RDMADEV_F_* flags, other than RDMADEV_F_INLINE.
 * @return 0 on success, or one of the enqueue errors that are listed at the top of rdmadev_io.h:
 *   -ENOSPC, -ENOTCONN, -ENOTSUP or -EINVAL. A device error (see rdmadev.h) is also possible if
 *   @p old is in memory that the CPU cannot access, such as GPU memory.
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_fetch_add(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge old,
		  struct rdmadev_remote at, uint64_t add, uint32_t flags)
{
	struct rdmadev_request request = {
		id, &old, 1, RDMADEV_OP_FETCH_ADD, (uint8_t)flags, 0, at, NULL, add, 0};

	return rdmadev_post(qp, &request);
}

/**
 * Enqueue an atomic compare-and-swap on a 64-bit word in the peer's memory.
 *
 * @param qp A connected RC QP of a device that has RDMADEV_CAP_ATOMIC.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param old A local buffer of exactly 8 bytes. It holds the word's previous value, in host byte
 *   order, once the completion of this request or of a later request has been polled.
 * @param at The peer's word, aligned to 8 bytes, in an MR that has RDMADEV_ACCESS_REMOTE_ATOMIC.
 * @param compare The value that the word must have for the swap to happen.
 * @param swap The value to store in the word if it equals @p compare.
 * @param flags A mask of RDMADEV_F_* flags, other than RDMADEV_F_INLINE.
 * @return 0 on success, or the same errors as rdmadev_fetch_add().
 *
 * Thread safety: only the thread that currently polls the QP's send CQ may call this function.
 */
static inline int
rdmadev_compare_swap(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge old,
		     struct rdmadev_remote at, uint64_t compare, uint64_t swap, uint32_t flags)
{
	struct rdmadev_request request = {
		id, &old, 1, RDMADEV_OP_COMPARE_SWAP, (uint8_t)flags, 0, at, NULL, swap, compare};

	return rdmadev_post(qp, &request);
}

/**
 * Post a receive with one buffer. Every receive generates a completion.
 *
 * @param qp A QP that has its own receive queue. It does not have to be connected yet.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param to The buffer, in an MR that has RDMADEV_ACCESS_LOCAL_WRITE. On a UD QP it needs
 *   RDMADEV_GRH_SIZE bytes in addition to the message.
 * @return 0 on success, or a negative errno:
 * - -ENOSPC: the receive queue is full.
 * - -EMSGSIZE: the buffer is 2 GiB or longer.
 * - -EINVAL: the QP has no receive queue of its own.
 * - -EINVAL, on the verbs driver: the QP uses scatter to CQE, but the buffer is in memory that the
 *   CPU cannot access, such as GPU memory. See RDMADEV_QP_F_DEVICE_PLACES.
 *
 * Thread safety: only the thread that currently polls the QP's receive CQ may call this function.
 */
static inline int
rdmadev_recv(struct rdmadev_qp *qp, uint64_t id, struct rdmadev_sge to)
{
	return qp->recv(qp, id, to);
}

/**
 * Post an array of receives in order, and stop at the first receive that is rejected.
 *
 * @param qp A QP that has its own receive queue. It does not have to be connected yet.
 * @param requests The receives, which the caller may reuse as soon as the function returns.
 * @param count The number of entries in @p requests.
 * @return The number of receives that were posted. If the first receive is rejected, the result is
 *   -E2BIG for too many scatter entries, or one of the errors of rdmadev_recv().
 *
 * Thread safety: only the thread that currently polls the QP's receive CQ may call this function.
 */
static inline int
rdmadev_recv_burst(struct rdmadev_qp *qp, const struct rdmadev_recv_request *requests,
		   uint16_t count)
{
	return qp->recv_burst(qp, requests, count);
}

/**
 * Post an array of receives to an SRQ in order, and stop at the first receive that is rejected.
 *
 * @param srq The SRQ to post to.
 * @param requests The receives, which the caller may reuse as soon as the function returns.
 * @param count The number of entries in @p requests.
 * @return The number of receives that were posted. If the first receive is rejected, the result is
 *   -E2BIG for too many scatter entries, or one of the errors of rdmadev_srq_recv().
 *
 * Thread safety: only the thread that currently polls the receive CQs of the SRQ's QPs may call
 * this function.
 */
static inline int
rdmadev_srq_recv_burst(struct rdmadev_srq *srq, const struct rdmadev_recv_request *requests,
		       uint16_t count)
{
	return srq->recv_burst(srq, requests, count);
}

/**
 * Post a receive with one buffer to an SRQ.
 *
 * @param srq The SRQ to post to.
 * @param id A value of the caller's choice, which is returned in the completion.
 * @param to The buffer, in an MR of the SRQ's PD that has RDMADEV_ACCESS_LOCAL_WRITE.
 * @return 0 on success, or a negative errno:
 * - -ENOSPC: the SRQ is full.
 * - -EMSGSIZE: the buffer is 2 GiB or longer.
 * - -EINVAL, on the verbs driver: one of the SRQ's QPs uses scatter to CQE, but the buffer is in
 *   memory that the CPU cannot access, such as GPU memory. See RDMADEV_QP_F_DEVICE_PLACES.
 * - Any error from rdma-core, on the verbs driver.
 *
 * Thread safety: only the thread that currently polls the receive CQs of the SRQ's QPs may call
 * this function.
 */
static inline int
rdmadev_srq_recv(struct rdmadev_srq *srq, uint64_t id, struct rdmadev_sge to)
{
	return srq->recv(srq, id, to);
}

/**
 * Fetch completions from a CQ, without waiting.
 *
 * Polling also frees the send queue entries of unsignalled requests, so poll regularly even if no
 * completions are expected.
 *
 * @param cq The CQ to poll.
 * @param completions Receives the completions. Check the status of each one.
 * @param max The number of entries in @p completions.
 * @return The number of completions that were stored. The function itself cannot fail.
 *
 * Thread safety: one thread at a time may poll a CQ and post to the queues that complete into it.
 */
static inline uint16_t
rdmadev_poll(struct rdmadev_cq *cq, struct rdmadev_completion *completions, uint16_t max)
{
	return cq->poll(cq, completions, max);
}

#ifdef __cplusplus
}
#endif

#endif
