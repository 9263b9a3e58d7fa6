/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file runs calls into libmlx5's VFIO provider on a separate thread, while the caller monitors
 * a timeout and the card's health. guard.h explains why.
 */

#include <dirent.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_io.h>
#include <rte_string_fns.h>

#include "guard.h"
#include "private_fd.h"

/* A thread that waits for a command checks the card's health this often. */
#define CHECKS_PER_SECOND 10
#define IDLE_CHECK_MS 1000u
/* The card has failed if its health counter is unchanged for as long as Linux allows. */
#define MAX_STALL_MS 4000u
#define MAX_FDS 256
#define DEVICE_FILE "anon_inode:[vfio-device]"
#define CONTAINER_FILE "/dev/vfio/vfio"

struct fd_list {
	int fds[MAX_FDS];
	size_t count;
};

struct vfio_guard {
	struct vfio_state state;
	struct mlx_dev *dev;
	/* The card's PCI vendor and device ids, as in the first word of configuration space. */
	uint32_t identity;
	uint32_t timeout_s;
	pthread_mutex_t lock;
	pthread_t thread;
	sem_t started;
	sem_t finished;
	vfio_job_t *job; /* The job to run next, or NULL to make the thread exit. */
	int result;
	/*
	 * The helper thread is still inside a libmlx5 call that the caller has stopped waiting for.
	 */
	bool stuck;

	int device_fd;
	int container_fd;
	int group_fd;
	char group_file[sizeof("/dev/vfio/-2147483648")];
	bool opening;
	/* The VFIO device descriptors that were already open before this card was opened. */
	struct fd_list other_devices;

	/* This lock protects the remaining fields. No thread holds it while it waits for a job. */
	pthread_mutex_t health_lock;
	const uint8_t *bar;
	uint64_t checked_at_ms;
	uint32_t health_count;
	uint32_t stalled_ms;
};

/*
 * This mutex serialises the opening of cards, so that a VFIO descriptor which appears during an
 * open can be attributed to the card being opened.
 */
static pthread_mutex_t one_open_at_a_time = PTHREAD_MUTEX_INITIALIZER;

static void *
run_jobs(void *arg)
{
	struct vfio_guard *guard = arg;

	for (;;) {
		while (sem_wait(&guard->started) < 0)
			continue;
		if (guard->job == NULL)
			return NULL;
		guard->result = guard->job(&guard->state);
		sem_post(&guard->finished);
	}
}

static bool
has_fd(const struct fd_list *list, int fd)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->fds[i] == fd)
			return true;
	return false;
}

/**
 * List this process's open descriptors that refer to @p file, except those in @p known. The
 * function searches /proc because libmlx5 does not expose its VFIO descriptors.
 */
static void
list_fds(const char *file, const struct fd_list *known, struct fd_list *list)
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;

	list->count = 0;
	while (directory != NULL && list->count < MAX_FDS && (entry = readdir(directory)) != NULL) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		char target[64] = "";

		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    strcmp(target, file) == 0 && (known == NULL || !has_fd(known, fd)))
			list->fds[list->count++] = fd;
	}
	if (directory != NULL)
		closedir(directory);
}

static bool
access_config(int fd, uint32_t offset, void *bytes, size_t size, bool write)
{
	struct vfio_region_info region = {.argsz = sizeof(region),
					  .index = VFIO_PCI_CONFIG_REGION_INDEX};

	if (ioctl(fd, VFIO_DEVICE_GET_REGION_INFO, &region) < 0)
		return false;
	return (write ? pwrite(fd, bytes, size, region.offset + offset)
		      : pread(fd, bytes, size, region.offset + offset)) == (ssize_t)size;
}

static void
find_device_fd(struct vfio_guard *guard)
{
	struct fd_list devices;
	rte_le32_t identity;

	list_fds(DEVICE_FILE, &guard->other_devices, &devices);
	for (size_t i = 0; i < devices.count; i++)
		if (access_config(devices.fds[i], PCI_VENDOR_ID, &identity, sizeof(identity),
				  false) &&
		    rte_le_to_cpu_32(identity) == guard->identity)
			guard->device_fd = devices.fds[i];
}

/*
 * Bus mastering is disabled before the device is marked as failed. Once the device has failed, the
 * application may free its buffers, so the card must no longer be able to write to them.
 */
int
vfio_guard_fail(struct vfio_guard *guard, const char *why)
{
	rte_le16_t command = RTE_LE16(PCI_COMMAND_MEMORY);

	if (guard->opening)
		find_device_fd(guard);
	if (!access_config(guard->device_fd, PCI_COMMAND, &command, sizeof(command), true))
		RDEV_LOG(ERR, "cannot disable bus mastering (DMA) of card %s", guard->state.name);
	mlx_dev_fail(guard->dev, why);
	return mlx_dev_check(guard->dev);
}

uint32_t
vfio_read_register(const uint8_t *base, prm_field_t field)
{
	uint32_t offset = field >> 8;
	/*
	 * Copy the 32-bit register into a 64-bit variable to avoid a compiler warning. prm_get()
	 * has a branch that reads 64 bits, and compilers warn that it could overrun a 32-bit
	 * variable.
	 */
	uint64_t copy = 0;
	uint32_t word = rte_read32(base + offset / 32 * sizeof(word));

	memcpy(&copy, &word, sizeof(word));

	return (uint32_t)prm_get((const uint8_t *)&copy, offset % 32 << 8 | (field & UINT8_MAX));
}

/**
 * Check the card for the faults that would make libmlx5 abort the process. Return a description of
 * the fault, or NULL if the card is healthy.
 */
static const char *
diagnose(struct vfio_guard *guard, uint64_t elapsed_ms)
{
	const uint8_t *health = PRM_AT(initial_seg, guard->bar, health_buffer);
	uint32_t health_count =
		vfio_read_register(guard->bar, PRM_FIELD(initial_seg, health_counter));

	/* Count at most one period, because the machine may have been suspended meanwhile. */
	guard->stalled_ms += (uint32_t)RTE_MIN(elapsed_ms, (uint64_t)IDLE_CHECK_MS);
	if (health_count != guard->health_count)
		guard->stalled_ms = 0;
	guard->health_count = health_count;
	if (vfio_read_register(health, PRM_FIELD(health_buffer, fw_version)) == UINT32_MAX)
		return "it no longer answers on the PCI bus";
	if (vfio_read_register(guard->bar, PRM_FIELD(initial_seg, nic_interface)) !=
	    PRM_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER)
		return "its firmware has been disabled or reset";
	if (vfio_read_register(health, PRM_FIELD(health_buffer, rfr)) != 0 &&
	    vfio_read_register(health, PRM_FIELD(health_buffer, synd)) != 0)
		return "its firmware reports a fatal error";
	return guard->stalled_ms >= MAX_STALL_MS ? "its health counter has stopped" : NULL;
}

/*
 * Check the card's health, unless the last check was less than @p period_ms ago. Return the number
 * of milliseconds until the next check is due.
 */
static uint32_t
check_health(struct vfio_guard *guard, uint32_t period_ms)
{
	uint64_t elapsed_ms;

	pthread_mutex_lock(&guard->health_lock);
	elapsed_ms = rdev_now_ms() - guard->checked_at_ms;
	if (elapsed_ms >= period_ms) {
		const char *fault = guard->bar != NULL && !mlx_dev_failed(guard->dev)
					    ? diagnose(guard, elapsed_ms)
					    : NULL;

		if (fault != NULL)
			vfio_guard_fail(guard, fault);
		guard->checked_at_ms += elapsed_ms;
		elapsed_ms = 0;
	}
	pthread_mutex_unlock(&guard->health_lock);
	return period_ms - (uint32_t)elapsed_ms;
}

uint32_t
vfio_guard_check_idle(struct vfio_guard *guard)
{
	const uint32_t wait_ms = check_health(guard, IDLE_CHECK_MS);

	return mlx_dev_failed(guard->dev) ? RDEV_FOREVER : wait_ms * (US_PER_S / MS_PER_S);
}

int
vfio_guard_device_fd(const struct vfio_guard *guard)
{
	return guard->device_fd;
}

int
vfio_guard_container_fd(const struct vfio_guard *guard)
{
	return guard->container_fd;
}

static void
set_bar(struct vfio_guard *guard, const uint8_t *bar)
{
	pthread_mutex_lock(&guard->health_lock);
	guard->bar = bar;
	pthread_mutex_unlock(&guard->health_lock);
}

void
vfio_guard_watch(struct vfio_guard *guard, uint8_t *bar)
{
	struct vfio_region_info region = {.argsz = sizeof(region),
					  .index = VFIO_PCI_BAR0_REGION_INDEX};

	/* A mapping keeps the VFIO device open, as a descriptor does. */
	if (ioctl(guard->device_fd, VFIO_DEVICE_GET_REGION_INFO, &region) < 0 ||
	    madvise(bar, region.size, MADV_DONTFORK) < 0)
		RDEV_LOG(WARNING, "a forked child would keep card %s open: %s", guard->state.name,
			 strerror(errno));
	set_bar(guard, bar);
}

static bool
finishes_soon(struct vfio_guard *guard)
{
	struct timespec until;
	int ret;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += NS_PER_S / CHECKS_PER_SECOND;
	until.tv_sec += until.tv_nsec / NS_PER_S;
	until.tv_nsec %= NS_PER_S;
	do
		ret = sem_clockwait(&guard->finished, CLOCK_MONOTONIC, &until);
	while (ret < 0 && errno == EINTR);
	return ret == 0;
}

/*
 * The timeout is measured by counting short waits instead of reading the clock. Time during which
 * the process is stopped, for example in a debugger, therefore does not count against the card.
 */
int
vfio_guard_run(struct vfio_guard *guard, vfio_job_t *job)
{
	uint32_t waits = 0;

	guard->job = job;
	sem_post(&guard->started);
	while (!finishes_soon(guard)) {
		if (++waits == guard->timeout_s * CHECKS_PER_SECOND)
			vfio_guard_fail(guard, "its firmware did not answer a command in time");
		else
			check_health(guard, 0);
		if (!mlx_dev_failed(guard->dev))
			continue;
		guard->stuck = true;
		return mlx_dev_check(guard->dev);
	}
	return guard->result;
}

/* libmlx5 opens the container and the group without O_CLOEXEC. */
static int
keep_from_children(int fd)
{
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return private_fd(fd);
}

int
vfio_guard_open(struct vfio_guard *guard, vfio_job_t *job)
{
	struct fd_list other_containers, containers, groups;
	int ret;

	pthread_mutex_lock(&one_open_at_a_time);
	list_fds(DEVICE_FILE, NULL, &guard->other_devices);
	list_fds(CONTAINER_FILE, NULL, &other_containers);
	guard->opening = true;
	ret = vfio_guard_run(guard, job);
	guard->opening = false;
	find_device_fd(guard);
	list_fds(CONTAINER_FILE, &other_containers, &containers);
	pthread_mutex_unlock(&one_open_at_a_time);
	if (ret != 0)
		return ret;
	/* The kernel lets a group be open only once. */
	list_fds(guard->group_file, NULL, &groups);
	if (guard->device_fd < 0 || containers.count == 0)
		return rdev_fail(ENOENT, "cannot find the card's VFIO descriptors: mount /proc");
	if (containers.count > 1)
		return rdev_fail(EAGAIN, "another thread opened a VFIO container while the card "
					 "was being opened: try again");
	keep_from_children(guard->device_fd);
	guard->container_fd = keep_from_children(containers.fds[0]);
	if (groups.count > 0)
		guard->group_fd = keep_from_children(groups.fds[0]);
	return 0;
}

/* The health checks read the BAR that the job unmaps. If the card hangs, the job times out. */
void
vfio_guard_close(struct vfio_guard *guard, vfio_job_t *job)
{
	set_bar(guard, NULL);
	private_fd_forget(guard->device_fd);
	private_fd_forget(guard->container_fd);
	private_fd_forget(guard->group_fd);
	vfio_guard_run(guard, job);
}

struct vfio_state *
vfio_guard_enter(struct vfio_guard *guard)
{
	pthread_mutex_lock(&guard->lock);
	if (mlx_dev_check(guard->dev) == 0)
		return &guard->state;
	pthread_mutex_unlock(&guard->lock);
	return NULL;
}

void
vfio_guard_leave(struct vfio_guard *guard)
{
	pthread_mutex_unlock(&guard->lock);
}

int
vfio_guard_create(struct mlx_dev *dev, const struct mlx_card *card, uint32_t timeout_s,
		  struct vfio_guard **out)
{
	struct vfio_guard *guard = rdev_zalloc(sizeof(*guard));
	int ret;

	if (guard == NULL)
		return -ENOMEM;
	guard->dev = dev;
	guard->identity = (uint32_t)card->device_id << 16 | card->vendor_id;
	guard->timeout_s = timeout_s;
	guard->device_fd = guard->container_fd = guard->group_fd = -1;
	snprintf(guard->group_file, sizeof(guard->group_file), "/dev/vfio/%d",
		 card->pub.iommu_group);
	rte_strlcpy(guard->state.name, card->name, sizeof(guard->state.name));
	pthread_mutex_init(&guard->lock, NULL);
	pthread_mutex_init(&guard->health_lock, NULL);
	sem_init(&guard->started, 0, 0);
	sem_init(&guard->finished, 0, 0);
	ret = rdev_thread_start(&guard->thread, "rdmadev-cmd", run_jobs, guard);
	if (ret < 0)
		free(guard);
	else
		*out = guard;
	return ret;
}

void
vfio_guard_destroy(struct vfio_guard *guard)
{
	if (guard->stuck) {
		pthread_detach(guard->thread);
		return;
	}
	guard->job = NULL;
	sem_post(&guard->started);
	pthread_join(guard->thread, NULL);
	free(guard);
}
