/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <dirent.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_io.h>
#include <rte_string_fns.h>

#include "vfio_guard.h"

#define LOOKS_PER_SECOND 10
#define STILL_LOOKS (4 * LOOKS_PER_SECOND) /* with the health counter standing, as Linux allows */
#define MAX_OTHER_DEVICES 256

struct vfio_guard {
	struct vfio_state state;
	struct mlx_dev *dev;
	uint32_t identity; /* vendor and device, as configuration space starts */
	uint32_t timeout_s;
	pthread_mutex_t lock;
	pthread_t thread;
	sem_t started;
	sem_t finished;
	vfio_job_t *job; /* NULL ends the thread */
	int result;
	bool stuck; /* the thread is in a job that nobody waits for */

	int device_fd;
	bool opening;
	int other_fds[MAX_OTHER_DEVICES]; /* VFIO devices that were open before ours */
	size_t other_count;

	const uint8_t *bar;
	uint64_t next_look; /* TSC */
	uint32_t beat;
	uint32_t still_looks;
};

/* So that a device descriptor that appears during an open is that open's. */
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

/* The provider has no call that gives its device descriptor. */
static size_t
list_device_fds(int fds[MAX_OTHER_DEVICES])
{
	static const char wanted[] = "anon_inode:[vfio-device]";
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	char target[sizeof(wanted)];
	size_t count = 0;

	while (directory != NULL && count < MAX_OTHER_DEVICES &&
	       (entry = readdir(directory)) != NULL)
		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target)) ==
			    sizeof(wanted) - 1 &&
		    memcmp(target, wanted, sizeof(wanted) - 1) == 0)
			fds[count++] = (int)strtol(entry->d_name, NULL, 10);
	if (directory != NULL)
		closedir(directory);
	return count;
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
	int fds[MAX_OTHER_DEVICES];
	size_t count = list_device_fds(fds);

	for (size_t i = 0; i < count; i++) {
		size_t other = 0;
		rte_le32_t identity;

		while (other < guard->other_count && guard->other_fds[other] != fds[i])
			other++;
		if (other == guard->other_count &&
		    access_config(fds[i], PCI_VENDOR_ID, &identity, sizeof(identity), false) &&
		    rte_le_to_cpu_32(identity) == guard->identity)
			guard->device_fd = fds[i];
	}
}

/* Bus mastering stops first: once the device has failed, its users take their memory back. */
int
vfio_guard_fail(struct vfio_guard *guard, const char *why)
{
	rte_le16_t command = RTE_LE16(PCI_COMMAND_MEMORY);

	if (guard->opening)
		find_device_fd(guard);
	if (!access_config(guard->device_fd, PCI_COMMAND, &command, sizeof(command), true))
		RDEV_LOG(ERR, "card %s could not be cut off from memory", guard->state.name);
	mlx_dev_fail(guard->dev, why);
	return mlx_dev_check(guard->dev);
}

/* Registers are read as whole words. */
static uint32_t
read_register(const uint8_t *base, prm_field_t field)
{
	uint32_t offset = field >> 8, word = rte_read32(base + offset / 32 * sizeof(word));

	return (uint32_t)prm_get((const uint8_t *)&word, offset % 32 << 8 | (field & UINT8_MAX));
}

/** The signs on which the provider would abort. @return What is wrong, or NULL. */
static const char *
diagnose(struct vfio_guard *guard)
{
	const uint8_t *health = PRM_AT(initial_seg, guard->bar, health_buffer);
	uint32_t beat = read_register(guard->bar, PRM_FIELD(initial_seg, health_counter));

	guard->still_looks = beat == guard->beat ? guard->still_looks + 1 : 0;
	guard->beat = beat;
	if (read_register(health, PRM_FIELD(health_buffer, fw_version)) == UINT32_MAX)
		return "it no longer answers on the PCI bus";
	if (read_register(guard->bar, PRM_FIELD(initial_seg, nic_interface)) !=
	    PRM_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER)
		return "its firmware has been disabled or reset";
	if (read_register(health, PRM_FIELD(health_buffer, rfr)) != 0 &&
	    read_register(health, PRM_FIELD(health_buffer, synd)) != 0)
		return "its firmware reports a fatal error";
	return guard->still_looks >= STILL_LOOKS ? "its health counter has stopped" : NULL;
}

bool
vfio_guard_check(struct vfio_guard *guard)
{
	const char *sickness;

	if (guard->bar == NULL || rte_rdtsc() < guard->next_look)
		return true;
	guard->next_look = rte_rdtsc() + rte_get_tsc_hz() / LOOKS_PER_SECOND;
	sickness = diagnose(guard);
	if (sickness != NULL)
		vfio_guard_fail(guard, sickness);
	return sickness == NULL;
}

int
vfio_guard_device_fd(const struct vfio_guard *guard)
{
	return guard->device_fd;
}

void
vfio_guard_watch(struct vfio_guard *guard, const uint8_t *bar)
{
	guard->bar = bar;
}

static bool
finishes_soon(struct vfio_guard *guard)
{
	struct timespec until;
	int ret;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += NS_PER_S / LOOKS_PER_SECOND;
	until.tv_sec += until.tv_nsec / NS_PER_S;
	until.tv_nsec %= NS_PER_S;
	do
		ret = sem_clockwait(&guard->finished, CLOCK_MONOTONIC, &until);
	while (ret < 0 && errno == EINTR);
	return ret == 0;
}

/* The deadline counts waits, so time that the process spends stopped is not the card's fault. */
int
vfio_guard_run(struct vfio_guard *guard, vfio_job_t *job)
{
	uint32_t waits = 0;

	guard->job = job;
	sem_post(&guard->started);
	while (!finishes_soon(guard)) {
		if (++waits == guard->timeout_s * LOOKS_PER_SECOND)
			vfio_guard_fail(guard, "its firmware did not answer a command in time");
		else if (vfio_guard_check(guard))
			continue;
		guard->stuck = true;
		return mlx_dev_check(guard->dev);
	}
	return guard->result;
}

int
vfio_guard_open(struct vfio_guard *guard, vfio_job_t *job)
{
	int ret;

	pthread_mutex_lock(&one_open_at_a_time);
	guard->other_count = list_device_fds(guard->other_fds);
	guard->opening = true;
	ret = vfio_guard_run(guard, job);
	guard->opening = false;
	find_device_fd(guard);
	pthread_mutex_unlock(&one_open_at_a_time);
	if (ret == 0 && guard->device_fd < 0)
		return rdev_fail(ENOENT, "cannot find the card's VFIO descriptor: mount /proc");
	return ret;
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
	guard->device_fd = -1;
	rte_strlcpy(guard->state.name, card->name, sizeof(guard->state.name));
	pthread_mutex_init(&guard->lock, NULL);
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
