/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This header keeps the library's descriptors out of forked children.
 *
 * O_CLOEXEC closes a descriptor only at exec(). A worker process that never calls exec() would hold
 * the parent's ports and addresses after the parent has closed them, and would hide the parent's
 * death from its peers.
 */

#ifndef PRIVATE_FD_H
#define PRIVATE_FD_H

/**
 * Mark a descriptor so that a child of fork() loses it.
 * @param fd A new descriptor, or a negative number, which is ignored.
 * @return @p fd, with errno unchanged.
 */
int private_fd(int fd);
/** Remove the mark. Call this function before another library closes the descriptor. */
void private_fd_forget(int fd);
/** Remove the mark and close the descriptor. Do nothing if @p fd is negative. */
void private_fd_close(int fd);

#endif
