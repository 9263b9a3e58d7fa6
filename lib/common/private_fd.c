/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file records which descriptors are the library's, and takes them from a forked child. */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_common.h>

#include "private_fd.h"

/* This is 16 times Linux's default limit, fs.nr_open. Unused parts of the bitmap take no memory. */
#define MAX_FDS (1 << 24)
#define WORD_BITS 64
#define CHILD_TIMEOUT_S 5

static uint64_t marks[MAX_FDS / WORD_BITS];
static int words_used;

int
private_fd(int fd)
{
	int used = __atomic_load_n(&words_used, __ATOMIC_RELAXED);

	if (fd < 0 || fd >= MAX_FDS)
		return fd;
	while (used <= fd / WORD_BITS &&
	       !__atomic_compare_exchange_n(&words_used, &used, fd / WORD_BITS + 1, true,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	__atomic_fetch_or(&marks[fd / WORD_BITS], UINT64_C(1) << fd % WORD_BITS, __ATOMIC_SEQ_CST);
	return fd;
}

void
private_fd_forget(int fd)
{
	if (fd >= 0 && fd < MAX_FDS)
		__atomic_fetch_and(&marks[fd / WORD_BITS], ~(UINT64_C(1) << fd % WORD_BITS),
				   __ATOMIC_SEQ_CST);
}

void
private_fd_close(int fd)
{
	int cancel_state;

	if (fd < 0)
		return;
	private_fd_forget(fd);
	/* The thread must not be cancelled in close(), because it may be holding a lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	close(fd);
	pthread_setcancelstate(cancel_state, NULL);
}

/*
 * Replace each marked descriptor with an idle eventfd. Merely closing the descriptor would let the
 * child reuse its number, and an inherited object would then read or write the child's own file.
 */
static void
take_from_child(void)
{
	int idle = -1;

	for (int word = 0; word < words_used; word++) {
		for (; marks[word] != 0; marks[word] &= marks[word] - 1) {
			int fd = word * WORD_BITS + __builtin_ctzll(marks[word]);

			close(fd);
			if (idle < 0)
				idle = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
			if (idle != fd)
				dup3(idle, fd, O_CLOEXEC);
		}
	}
}

/*
 * fork() may return in the parent before the child has run at all. The parent could then close a
 * listener, and find that the child still holds its port. So the parent waits until the child
 * writes to this pipe. If fork() fails or the child dies, the pipe closes instead.
 */
static __thread int released[2];

static void
prepare_fork(void)
{
	if (__atomic_load_n(&words_used, __ATOMIC_RELAXED) == 0 || pipe2(released, O_CLOEXEC) < 0)
		released[0] = released[1] = -1;
}

static void
wait_for_child(void)
{
	struct pollfd child = {.fd = released[0], .events = POLLIN};
	/* The system call counts this time down. A debugger may keep the child stopped. */
	struct timespec left = {.tv_sec = CHILD_TIMEOUT_S};
	const int fork_error = errno;

	if (released[0] < 0)
		return;
	syscall(SYS_close, released[1]);
	while (syscall(SYS_ppoll, &child, 1, &left, NULL, 0) < 0 && errno == EINTR)
		;
	syscall(SYS_close, released[0]);
	errno = fork_error;
}

static void
start_child(void)
{
	take_from_child();
	if (released[0] < 0)
		return;
	syscall(SYS_write, released[1], "", 1);
	syscall(SYS_close, released[0]);
	syscall(SYS_close, released[1]);
}

RTE_INIT(register_fork_handlers)
{
	pthread_atfork(prepare_fork, wait_for_child, start_child);
}
