/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file handles the shm link's Unix sockets. It builds their names, checks the peer's user ID,
 * and passes rings and bells over them.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "private_fd.h"
#include "shm.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

#define MAX_DESCRIPTORS 2

/* The descriptors that are attached to a message. */
struct descriptors {
	uint32_t count;
	int fds[MAX_DESCRIPTORS];
};

struct control_buffer {
	char bytes[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
} __rte_aligned(sizeof(size_t));

static struct shm_name
name_of(const struct shm_fabric *fabric, const char *kind, const uint8_t *bytes, size_t count)
{
	static const char digits[] = "0123456789abcdef";
	struct shm_name name = {.address.sun_family = AF_UNIX};
	/* A leading NUL byte puts the name in Linux's abstract socket namespace. */
	char *at = name.address.sun_path + 1;

	at += sprintf(at, "rdmadev/%u/%.32s/%.3s/", fabric->uid, fabric->name, kind);
	for (size_t i = 0; i < count; i++) {
		*at++ = digits[bytes[i] >> 4];
		*at++ = digits[bytes[i] & 0xf];
	}
	name.size = (socklen_t)(at - (char *)&name.address);
	return name;
}

struct shm_name
shm_name_of_mac(const struct shm_fabric *fabric, const uint8_t mac[6])
{
	return name_of(fabric, "mac", mac, 6);
}

struct shm_name
shm_name_of_ip(const struct shm_fabric *fabric, const uint8_t ip[ROCE_GID_SIZE])
{
	return name_of(fabric, "ip", ip, ROCE_GID_SIZE);
}

struct shm_name
shm_name_of_number(const struct shm_fabric *fabric, uint32_t number)
{
	const rte_be32_t bytes = rte_cpu_to_be_32(number);

	return name_of(fabric, "no", (const uint8_t *)&bytes, sizeof(bytes));
}

static int
close_and_return(int fd, int ret)
{
	private_fd_close(fd);
	return ret;
}

static int
new_socket(void)
{
	int fd = private_fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0));

	return fd < 0 ? -errno : fd;
}

int
shm_listen(const struct shm_name *name)
{
	int fd = new_socket();

	if (fd < 0)
		return fd;
	if (bind(fd, (const struct sockaddr *)&name->address, name->size) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return close_and_return(fd, -errno);
	return fd;
}

/*
 * Abstract sockets have no file permissions, so any user could connect to them or bind their names.
 * The kernel reports the user that called connect() or listen(), so a listener passes this check
 * even after its process has dropped its privileges.
 */
bool
shm_is_same_user(const struct shm_fabric *fabric, int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == fabric->uid;
}

/** Map a memfd in such a way that a forked child neither sees it nor keeps it alive. */
static void *
map_shared(int memfd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

static int
map_ring(struct shm_end *end, int memfd)
{
	end->ring = map_shared(memfd, sizeof(*end->ring));
	end->slots = 0;
	end->bulk = 0;
	return end->ring != NULL ? 0 : -errno;
}

static int
send_message(int socket, struct iovec *parts, size_t count, struct descriptors attached)
{
	const size_t size = attached.count * sizeof(int);
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
	struct control_buffer control = {0};

	if (attached.count > 0) {
		struct cmsghdr *rights = (struct cmsghdr *)&control;

		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(size);
		rights->cmsg_len = CMSG_LEN(size);
		rights->cmsg_level = SOL_SOCKET;
		rights->cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(rights), attached.fds, size);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* Send a connection's first message, with a proof of membership if the receiver will need one. */
static int
send_first_message(const struct shm_fabric *fabric, int socket, struct iovec *parts, size_t count,
		   struct descriptors attached)
{
	if (geteuid() != fabric->uid)
		attached.fds[attached.count++] = fabric->bells_fd;
	return send_message(socket, parts, count, attached);
}

static int
create_sealed(const char *name, size_t size)
{
	int memfd = private_fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));

	if (memfd < 0)
		return -errno;
	if (ftruncate(memfd, (off_t)size) < 0 ||
	    fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return close_and_return(memfd, -errno);
	return memfd;
}

static int
pass_new_ring(const struct shm_fabric *fabric, struct shm_end *writer)
{
	struct shm_hello hello = {SHM_MAGIC, writer->path};
	int memfd = create_sealed("rdmadev-ring", sizeof(struct shm_ring));
	int ret;

	if (memfd < 0)
		return memfd;
	ret = map_ring(writer, memfd);
	if (ret == 0)
		ret = send_first_message(fabric, writer->socket,
					 &(struct iovec){&hello, sizeof(hello)}, 1,
					 (struct descriptors){1, {memfd}});
	return close_and_return(memfd, ret);
}

int
shm_create_bells(struct shm_fabric *fabric, struct shm_bells **bells)
{
	fabric->bells_fd = create_sealed("rdmadev-bells", sizeof(**bells));
	if (fabric->bells_fd < 0)
		return fabric->bells_fd;
	*bells = map_shared(fabric->bells_fd, sizeof(**bells));
	if (*bells == NULL)
		return -errno;
	(*bells)->magic = SHM_MAGIC;
	memcpy((*bells)->fabric, fabric->name, sizeof(fabric->name));
	return 0;
}

int
shm_pass_bells(const struct shm_fabric *fabric, const struct shm_end *reader)
{
	uint8_t bit = reader->bell_bit;

	return send_message(reader->socket, &(struct iovec){&bit, sizeof(bit)}, 1,
			    (struct descriptors){1, {fabric->bells_fd}});
}

static int
connect_to(const struct shm_fabric *fabric, int fd, const struct shm_name *name)
{
	if (connect(fd, (const struct sockaddr *)&name->address, name->size) < 0)
		return -errno;
	return shm_is_same_user(fabric, fd) ? 0 : -EACCES;
}

int
shm_connect(const struct shm_fabric *fabric, struct shm_end *writer)
{
	const struct shm_name name = shm_name_of_mac(fabric, writer->path.dst_mac);
	int ret = new_socket();

	if (ret < 0)
		return ret;
	writer->socket = ret;
	ret = connect_to(fabric, writer->socket, &name);
	if (ret == 0)
		ret = pass_new_ring(fabric, writer);
	if (ret < 0)
		shm_disconnect(writer);
	return ret;
}

int
shm_pass_frame(const struct shm_fabric *fabric, const struct shm_name *name, int *spare,
	       const uint8_t *frame, uint32_t size)
{
	uint32_t magic = SHM_FRAME_MAGIC;
	struct iovec parts[] = {{&magic, sizeof(magic)}, {(void *)(uintptr_t)frame, size}};
	int fd = *spare >= 0 ? *spare : new_socket(), ret;

	if (fd < 0)
		return fd;
	ret = connect_to(fabric, fd, name);
	*spare = ret == -ECONNREFUSED ? fd : -1;
	if (ret == -ECONNREFUSED)
		return ret;
	if (ret == 0)
		ret = send_first_message(fabric, fd, parts, RTE_DIM(parts),
					 (struct descriptors){0});
	return close_and_return(fd, ret);
}

int
shm_accept(int listener)
{
	int fd = private_fd(accept4(listener, NULL, NULL, SOCKET_FLAGS));

	return fd < 0 ? -errno : fd;
}

/*
 * Check that a received memfd has the expected size and is sealed against shrinking. If the peer
 * could shrink the memfd, an access to its memory would crash this process with SIGBUS.
 */
static bool
is_sealed(int memfd, size_t size)
{
	int seals = fcntl(memfd, F_GET_SEALS);
	struct stat status;

	return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstat(memfd, &status) == 0 &&
	       status.st_size == (off_t)size;
}

static bool
proves_membership(const struct shm_fabric *fabric, int memfd)
{
	struct shm_bells bells;
	struct stat status;

	return is_sealed(memfd, sizeof(bells)) && fstat(memfd, &status) == 0 &&
	       status.st_uid == fabric->uid &&
	       pread(memfd, &bells, sizeof(bells), 0) == sizeof(bells) &&
	       bells.magic == SHM_MAGIC &&
	       strncmp(bells.fabric, fabric->name, sizeof(bells.fabric)) == 0;
}

static void
close_all(const struct descriptors *attached)
{
	for (uint32_t i = 0; i < attached->count; i++)
		private_fd_close(attached->fds[i]);
}

/**
 * Receive one message. The caller must close the attached descriptors, even after an error.
 * @return The size of the message, or a negative errno. -EMFILE means that the process had no room
 *   for a descriptor.
 */
static int
receive_message(int socket, void *bytes, size_t capacity, int flags, struct descriptors *attached)
{
	struct iovec iov = {bytes, capacity};
	struct control_buffer control;
	struct msghdr message = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		/* The kernel closes any descriptors that do not fit. */
		.msg_controllen = CMSG_LEN(sizeof(attached->fds)),
	};
	ssize_t size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | flags);
	const struct cmsghdr *rights;

	attached->count = 0;
	if (size < 0)
		return -errno;
	rights = CMSG_FIRSTHDR(&message);
	if (rights != NULL && rights->cmsg_type == SCM_RIGHTS) {
		attached->count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(attached->fds, CMSG_DATA(rights), attached->count * sizeof(int));
	}
	for (uint32_t i = 0; i < attached->count; i++)
		private_fd(attached->fds[i]);
	if ((message.msg_flags & MSG_CTRUNC) != 0 && attached->count < MAX_DESCRIPTORS)
		return -EMFILE;
	return (int)size;
}

static int
take_hello(const struct shm_fabric *fabric, struct shm_end *caller, const struct shm_frame *frame,
	   int size, const struct descriptors *attached)
{
	struct shm_hello hello;

	if (caller->refuse_at != 0 &&
	    (attached->count == 0 ||
	     !proves_membership(fabric, attached->fds[attached->count - 1])))
		return -EACCES;
	if (size > (int)sizeof(frame->magic) && frame->magic == SHM_FRAME_MAGIC)
		return size - (int)sizeof(frame->magic);
	if (size != sizeof(hello) || attached->count == 0)
		return -EPROTO;
	memcpy(&hello, frame, sizeof(hello));
	if (hello.magic != SHM_MAGIC || hello.path.dst_shard >= SHCA_SHARDS ||
	    !is_sealed(attached->fds[0], sizeof(struct shm_ring)))
		return -EPROTO;
	caller->path = hello.path;
	return map_ring(caller, attached->fds[0]);
}

int
shm_read_hello(const struct shm_fabric *fabric, struct shm_end *caller, struct shm_frame *frame)
{
	struct descriptors attached;
	/*
	 * Only peek at first. If the process has no room for the ring's descriptor, reading the
	 * message would destroy the descriptor, and with it the packets that are in the ring.
	 */
	int ret = receive_message(caller->socket, frame, sizeof(*frame), MSG_PEEK, &attached);

	if (ret == 0)
		ret = -ECONNRESET;
	if (ret > 0)
		ret = take_hello(fabric, caller, frame, ret, &attached);
	/* Only a hello must be removed. After any other message, the connection is closed. */
	if (ret == 0)
		recv(caller->socket, NULL, 0, 0);
	close_all(&attached);
	return ret;
}

bool
shm_read_message(struct shm_end *end)
{
	struct descriptors attached;
	uint8_t bit = 0;
	int size = receive_message(end->socket, &bit, sizeof(bit), 0, &attached);

	/* A sender that cannot receive or map the bells goes on without them, as bell.c allows. */
	if (attached.count > 0 && end->role == SHM_WRITER && end->bells == NULL &&
	    is_sealed(attached.fds[0], sizeof(*end->bells))) {
		end->bells = map_shared(attached.fds[0], sizeof(*end->bells));
		end->bell_bit = bit % SHM_BELL_BITS;
	}
	close_all(&attached);
	return size > 0 || size == -EAGAIN || size == -EMFILE;
}

void
shm_disconnect(struct shm_end *end)
{
	if (end->ring != NULL)
		munmap(end->ring, sizeof(*end->ring));
	if (end->bells != NULL)
		munmap(end->bells, sizeof(*end->bells));
	private_fd_close(end->socket);
	end->ring = NULL;
	end->bells = NULL;
	end->socket = -1;
}
