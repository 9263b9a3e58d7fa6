/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lock.h"

/* Ending a favour interrupts every running thread of the process, so one is not soon given. */
#define STREAK_FOR_FAVOUR 2048

__thread uint32_t shca_seat __attribute__((tls_model("initial-exec")));
static uint32_t seats_taken;
static bool can_fence_others;

void
shca_locks_prepare(void)
{
	if (!__atomic_load_n(&can_fence_others, __ATOMIC_RELAXED) &&
	    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0)
		__atomic_store_n(&can_fence_others, true, __ATOMIC_RELAXED);
}

static void
end_favour(struct shca_lock *lock)
{
	const bool *inside = &lock->inside[lock->favourite];

	__atomic_store_n(&lock->favourite, 0, __ATOMIC_RELAXED);
	while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
		sched_yield();
	while (__atomic_load_n(inside, __ATOMIC_ACQUIRE))
		sched_yield();
}

static void
favour_caller(struct shca_lock *lock)
{
	if (shca_seat == 0 && __atomic_load_n(&seats_taken, __ATOMIC_RELAXED) < SHCA_SEATS) {
		uint32_t seat = __atomic_add_fetch(&seats_taken, 1, __ATOMIC_RELAXED);

		shca_seat = seat < SHCA_SEATS ? seat : 0;
	}
	if (__atomic_load_n(&can_fence_others, __ATOMIC_RELAXED))
		__atomic_store_n(&lock->favourite, shca_seat, __ATOMIC_RELAXED);
}

bool
shca_lock_plainly(struct shca_lock *lock, bool wait, bool often)
{
	if (wait)
		yield_lock(&lock->plain);
	else if (!yield_trylock(&lock->plain))
		return false;
	if (lock->favourite != 0)
		end_favour(lock);
	lock->streak = lock->last_taker == &shca_seat ? lock->streak + often : 0;
	lock->last_taker = &shca_seat;
	if (lock->streak >= STREAK_FOR_FAVOUR)
		favour_caller(lock);
	return true;
}
