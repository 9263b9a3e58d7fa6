/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * A lock that nearly always has one taker. A locked instruction would make that thread wait for its
 * last packet to reach the peer's core, so it is favoured, and only sets a flag. Anyone else ends
 * the favour, and has the kernel fence that thread (membarrier(2)) before looking at its flag.
 */

#ifndef SHCA_LOCK_H
#define SHCA_LOCK_H

#include "yield_lock.h"

#define SHCA_SEATS 64 /* threads that can ever be favoured; the first seat is no one's */

struct shca_lock {
	struct yield_lock plain;
	uint32_t favourite; /* a seat; 0 for none */
	uint32_t streak;
	const void *last_taker;
	bool inside[SHCA_SEATS];
};

extern __thread uint32_t shca_seat __attribute__((tls_model("initial-exec")));

/** Once for a process. Until it has been done, no thread is favoured. */
void shca_locks_prepare(void);
/** @param often Whether the caller is of those that come again and again. */
bool shca_lock_plainly(struct shca_lock *lock, bool wait, bool often);

static inline bool
shca_lock_by_favour(struct shca_lock *lock)
{
	const uint32_t seat = shca_seat;

	if (seat == 0 || __atomic_load_n(&lock->favourite, __ATOMIC_RELAXED) != seat)
		return false;
	__atomic_store_n(&lock->inside[seat], true, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (likely(__atomic_load_n(&lock->favourite, __ATOMIC_ACQUIRE) == seat))
		return true;
	__atomic_store_n(&lock->inside[seat], false, __ATOMIC_RELEASE);
	return false;
}

static inline void
shca_lock(struct shca_lock *lock, bool often)
{
	if (!shca_lock_by_favour(lock))
		shca_lock_plainly(lock, true, often);
}

static inline bool
shca_trylock(struct shca_lock *lock, bool often)
{
	return shca_lock_by_favour(lock) || shca_lock_plainly(lock, false, often);
}

static inline void
shca_unlock(struct shca_lock *lock)
{
	if (likely(__atomic_load_n(&lock->inside[shca_seat], __ATOMIC_RELAXED)))
		__atomic_store_n(&lock->inside[shca_seat], false, __ATOMIC_RELEASE);
	else
		yield_unlock(&lock->plain);
}

#endif
