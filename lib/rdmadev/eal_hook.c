/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Hooking into rte_eal_cleanup(), which rte_exit() calls too.
 *
 * That function waits for the worker lcores, has each bus close its ports, and then unmaps DPDK's
 * memory (lib/eal/linux/eal.c). A bus's cleanup operation is the only callback on the way, so we
 * wrap that of the first bus. The other ways are weaker:
 *
 * - A destructor or atexit() runs after the memory has gone.
 * - A vdev is removed after the PCI ports, one of which our control thread may be polling.
 * - A bus of our own would show in the application's list of buses, and would depend on the whole
 *   layout of struct rte_bus, where this depends on one offset.
 * - Defining rte_eal_cleanup() ourselves would depend on the order of linking, and would clash with
 *   a static DPDK.
 */

#include <rte_bus.h>
#include <rte_memory.h>
#include <rte_version.h>

#include "private.h"

/*
 * DPDK declares struct rte_bus in bus_driver.h, which distributions do not install. Each member
 * between the list's links and the cleanup operation takes one word.
 */
#if RTE_VERSION < RTE_VERSION_NUM(26, 7, 0, 0)
#define WORDS_BEFORE_CLEANUP 15
#else
#define WORDS_BEFORE_CLEANUP 19
#endif

struct bus_layout {
	TAILQ_ENTRY(bus_layout) link;
	void *others[WORDS_BEFORE_CLEANUP];
	int (*cleanup)(struct bus_layout *bus); /* The argument is passed from DPDK 26.07 on. */
};

static struct bus_layout *first_bus;
static int (*wrapped_cleanup)(struct bus_layout *bus);

/* rte_eal_memory_detach() does not unmap a list that is marked as external. */
static int
keep_mapped(const struct rte_memseg_list *list, void *arg __rte_unused)
{
	((struct rte_memseg_list *)list)->external = 1;
	return 0;
}

static int
on_cleanup(struct bus_layout *bus __rte_unused)
{
	/*
	 * A forked child shares DPDK's memory with its parent. Closing the ports here would free
	 * those that the parent's devices use, so end the child's own copy of the list of buses.
	 */
	if (rdev_devices_are_inherited()) {
		TAILQ_NEXT(first_bus, link) = NULL;
		return 0;
	}
	/*
	 * DPDK does not wait for threads that are not lcores, and one may still be polling a ring.
	 * So while a device is open the memory stays until the process ends, as with --in-memory.
	 */
	if (rdev_devices_stop(RDEV_STOP_FOR_CLEANUP) > 0)
		rte_memseg_list_walk(keep_mapped, NULL);
	return wrapped_cleanup != NULL ? wrapped_cleanup(first_bus) : 0;
}

static int
any_bus(const struct rte_bus *bus __rte_unused, const void *data __rte_unused)
{
	return 0;
}

/* There is always a bus, because the library links to the ring PMD, which needs the vdev bus. */
void
rdev_eal_hook_install(void)
{
	if (first_bus != NULL)
		return;
	first_bus = (struct bus_layout *)rte_bus_find(NULL, any_bus, NULL);
	if (first_bus == NULL)
		return;
	wrapped_cleanup = first_bus->cleanup;
	first_bus->cleanup = on_cleanup;
}

void
rdev_eal_hook_remove(void)
{
	if (first_bus != NULL && first_bus->cleanup == on_cleanup)
		first_bus->cleanup = wrapped_cleanup;
}
