/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file writes the frames that a link sends and receives to a pcap file. Each frame is written
 * at once, so the file is always complete and no thread needs to wake up to flush it.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include "capture.h"
#include "frame.h"
#include "private_fd.h"
#include "softhca/hca.h"

#define SNAP_LENGTH 65535

struct shca_capture {
	pthread_mutex_t lock;
	pcap_t *format;
	pcap_dumper_t *dumper; /* The open capture file, or NULL if the capture has stopped. */
};

/*
 * The cookie that is passed to fopencookie() for the capture file. It packs two values into one
 * pointer: the file descriptor, and the ID of the process that opened the file. Only that process
 * may write to the file.
 */
union sink {
	void *cookie;
	struct {
		int fd;
		pid_t pid;
	};
};

_Static_assert(sizeof(union sink) == sizeof(void *), "the cookie holds both fields");

/*
 * Write to the capture file, but only from the process that opened it. A forked child that calls
 * exit() flushes its copy of the stdio buffer, which would corrupt the file. Unlike write(),
 * syscall() cannot cancel a thread that holds a shard's lock.
 */
static ssize_t
sink_write(void *cookie, const char *bytes, size_t size)
{
	const union sink sink = {.cookie = cookie};
	ssize_t written =
		sink.pid == getpid() ? syscall(SYS_write, sink.fd, bytes, size) : (ssize_t)size;

	return RTE_MAX(written, 0);
}

static int
sink_close(void *cookie)
{
	const union sink sink = {.cookie = cookie};

	private_fd_close(sink.fd);
	return 0;
}

static FILE *
open_stream(int fd)
{
	const union sink sink = {.fd = fd, .pid = getpid()};

	return fopencookie(sink.cookie, "w",
			   (cookie_io_functions_t){.write = sink_write, .close = sink_close});
}

/*
 * Open, lock and truncate the capture file. The lock keeps a second writer from corrupting the
 * file. Only a regular file is accepted, because a pipe with a slow reader would stall the device.
 */
static FILE *
claim_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR), error;
	FILE *file = NULL;

	if (fd < 0)
		return NULL;
	private_fd(fd);
	if (flock(fd, LOCK_EX | LOCK_NB) == 0 && ftruncate(fd, 0) == 0)
		file = open_stream(fd);
	error = errno == EWOULDBLOCK ? EBUSY : errno;
	if (file == NULL)
		private_fd_close(fd);
	errno = error;
	return file;
}

static struct shca_capture *
new_capture(void)
{
	struct shca_capture *capture = calloc(1, sizeof(*capture));

	if (capture == NULL)
		return NULL;
	pthread_mutex_init(&capture->lock, NULL);
	capture->format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, SNAP_LENGTH,
							       PCAP_TSTAMP_PRECISION_NANO);
	if (capture->format != NULL)
		return capture;
	free(capture);
	return NULL;
}

/* Close the current capture file, and use @p dumper instead. The caller holds capture->lock. */
static void
switch_to(struct shca_capture *capture, pcap_dumper_t *dumper)
{
	if (capture->dumper != NULL)
		pcap_dump_close(capture->dumper);
	__atomic_store_n(&capture->dumper, dumper, __ATOMIC_RELAXED);
}

/* Write out the buffered bytes, or else stop the capture. The caller holds capture->lock. */
static void
flush(struct shca_capture *capture)
{
	if (pcap_dump_flush(capture->dumper) < 0 || ferror(pcap_dump_file(capture->dumper))) {
		SHCA_LOG(ERR, "the capture has stopped: its file cannot be written");
		switch_to(capture, NULL);
	}
}

static const char *
capture_error_str(int error)
{
	if (error == EBUSY)
		return "this or another device is writing it";
	if (error == EINVAL)
		return "it is not a regular file";
	return strerror(error);
}

int
shca_capture_start(const char *path, struct shca_capture **at, char why[SOFTHCA_WHY_SIZE])
{
	struct shca_capture *capture = *at ?: new_capture();
	pcap_dumper_t *dumper;
	FILE *file;
	int error;

	if (capture == NULL)
		goto fail;
	__atomic_store_n(at, capture, __ATOMIC_RELEASE);
	file = claim_file(path);
	if (file == NULL)
		goto fail;
	dumper = pcap_dump_fopen(capture->format, file);
	if (dumper == NULL)
		goto fail;
	pthread_mutex_lock(&capture->lock);
	switch_to(capture, dumper);
	flush(capture);
	pthread_mutex_unlock(&capture->lock);
	return 0;

fail:
	error = errno ?: EIO;
	return shca_explain(why, error, "cannot capture to %.150s: %s", path,
			    capture_error_str(error));
}

void
shca_capture_frame(struct shca_capture *capture, const uint8_t *frame, uint32_t size)
{
	struct pcap_pkthdr header = {.caplen = RTE_MIN(size, (uint32_t)SNAP_LENGTH), .len = size};
	struct timespec now;

	pthread_mutex_lock(&capture->lock);
	clock_gettime(CLOCK_REALTIME, &now);
	header.ts = (struct timeval){now.tv_sec, now.tv_nsec};
	if (capture->dumper != NULL) {
		pcap_dump((u_char *)capture->dumper, &header, frame);
		flush(capture);
	}
	pthread_mutex_unlock(&capture->lock);
}

void
shca_capture_packet(struct shca_capture *capture, const struct shca_packet *packet)
{
	uint8_t frame[SHCA_MAX_FRAME] __rte_aligned(2);

	if (packet->header_size < sizeof(struct roce_bth) ||
	    __atomic_load_n(&capture->dumper, __ATOMIC_RELAXED) == NULL)
		return;
	memcpy(frame + shca_frame_outer_size(packet->path) + packet->header_size, packet->payload,
	       packet->payload_size);
	shca_capture_frame(capture, frame,
			   shca_frame_build(frame, packet->path, &packet->headers,
					    packet->header_size, packet->payload_size));
}

void
shca_capture_stop(struct shca_capture *capture)
{
	if (capture == NULL)
		return;
	pthread_mutex_lock(&capture->lock);
	switch_to(capture, NULL);
	pthread_mutex_unlock(&capture->lock);
}

void
shca_capture_close(struct shca_capture *capture)
{
	if (capture == NULL)
		return;
	shca_capture_stop(capture);
	pcap_close(capture->format);
	pthread_mutex_destroy(&capture->lock);
	free(capture);
}
