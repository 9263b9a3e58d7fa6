/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "channel.h"
#include "outcome.h"

#define TAG_DATA 'D'
#define TAG_FAILURE 'E'
#define SIGNAL_CHECK_MS 100
#define LINGER_SECONDS 0.2
#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

static double
seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/** @param deadline 0 for none. @return 1 when ready, 0 at the deadline, -1 on a signal. */
static int
wait_for(int fd, short events, double deadline)
{
	struct pollfd poller = {.fd = fd, .events = events};

	while (perf_check_signals() == 0) {
		double left_ms = deadline > 0 ? (deadline - seconds_now()) * 1000 : SIGNAL_CHECK_MS;

		if (poll(&poller, 1,
			 left_ms < 0		     ? 0
			 : left_ms < SIGNAL_CHECK_MS ? (int)left_ms + 1
						     : SIGNAL_CHECK_MS) > 0)
			return 1;
		if (left_ms < 0)
			return 0;
	}
	return -1;
}

static int
listen_on(const struct sockaddr *address, socklen_t size)
{
	int fd = socket(address->sa_family, SOCKET_TYPE, 0), on = 1, off = 0, error;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (address->sa_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	if (bind(fd, address, size) == 0 && listen(fd, 1) == 0)
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static int
cannot_listen(uint16_t port, int error)
{
	return perf_fail("cannot listen on TCP port %u: %s; choose another with -p", port,
			 strerror(error));
}

static void
adopt(struct channel *channel, int fd, bool is_client)
{
	int on = 1;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	channel->fd = fd;
	channel->is_client = is_client;
}

static int
accept_one(struct channel *channel, int listener)
{
	int fd = -1;

	while (fd < 0 && wait_for(listener, POLLIN, 0) > 0) {
		fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
			return perf_fail("cannot accept a client: %s", strerror(errno));
	}
	if (fd >= 0)
		adopt(channel, fd, false);
	return fd < 0 ? -1 : 0;
}

int
channel_serve(struct channel *channel, uint16_t port)
{
	struct sockaddr_in6 any6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
	struct sockaddr_in any4 = {.sin_family = AF_INET, .sin_port = htons(port)};
	int listener = listen_on((struct sockaddr *)&any6, sizeof(any6)), ret;

	if (listener < 0)
		listener = listen_on((struct sockaddr *)&any4, sizeof(any4));
	if (listener < 0)
		return cannot_listen(port, -listener);
	fprintf(stderr, "Waiting for a client on TCP port %u\n", port);
	ret = accept_one(channel, listener);
	close(listener);
	return ret;
}

/** @return 0 or an errno. */
static int
connect_to(struct channel *channel, const struct sockaddr *address, socklen_t size)
{
	int fd = socket(address->sa_family, SOCKET_TYPE, 0), error = ETIMEDOUT;
	socklen_t error_size = sizeof(error);

	if (fd < 0)
		return errno;
	if (connect(fd, address, size) < 0 && errno != EINPROGRESS)
		error = errno;
	else if (wait_for(fd, POLLOUT, seconds_now() + channel->timeout) > 0)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &error_size);
	if (error == 0)
		adopt(channel, fd, true);
	else
		close(fd);
	return error;
}

int
channel_connect(struct channel *channel, const char *host, uint16_t port)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
	char service[8];
	int error;

	snprintf(service, sizeof(service), "%u", port);
	error = getaddrinfo(host, service, &hints, &found);
	if (error != 0)
		return perf_fail("cannot find host '%.100s': %s", host, gai_strerror(error));
	error = EADDRNOTAVAIL;
	for (const struct addrinfo *at = found; at != NULL && error != 0; at = at->ai_next)
		error = connect_to(channel, at->ai_addr, at->ai_addrlen);
	freeaddrinfo(found);
	if (error != 0)
		return perf_fail(
			"cannot connect to %.100s, TCP port %u: %s; start the server first", host,
			port, strerror(error));
	return 0;
}

int
channel_pair(struct channel *server, struct channel *client, uint16_t port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	socklen_t size = sizeof(address);
	int listener = listen_on((struct sockaddr *)&address, size), error, ret;

	if (listener < 0)
		return cannot_listen(port, -listener);
	getsockname(listener, (struct sockaddr *)&address, &size);
	error = connect_to(client, (struct sockaddr *)&address, size);
	ret = error == 0 ? accept_one(server, listener)
			 : perf_fail("cannot connect on loopback: %s", strerror(error));
	close(listener);
	return ret;
}

int
channel_lost(const struct channel *channel)
{
	return perf_fail("the other side quit during %s", channel->running ? "the test" : "set-up");
}

static int
read_all(struct channel *channel, void *buffer, size_t size)
{
	double deadline = seconds_now() + channel->timeout;

	for (size_t done = 0; done < size;) {
		int ready = wait_for(channel->fd, POLLIN, deadline);
		ssize_t got;

		if (ready <= 0)
			return perf_fail("the peer has been silent for %g s on the side channel; "
					 "--timeout sets this limit",
					 channel->timeout);
		got = recv(channel->fd, (char *)buffer + done, size - done, 0);
		if (got == 0 || (got < 0 && errno != EAGAIN))
			return channel_lost(channel);
		done += got > 0 ? (size_t)got : 0;
	}
	return 0;
}

static int
read_message(struct channel *channel, void *buffer, size_t size)
{
	char tag = TAG_DATA, text[CHANNEL_MAX_MESSAGE];

	if (channel->peer_is_ours && read_all(channel, &tag, 1) < 0)
		return -1;
	if (tag == TAG_DATA)
		return read_all(channel, buffer, size);
	if (tag != TAG_FAILURE)
		return perf_fail("the peer broke the side channel's protocol");
	if (read_all(channel, text, sizeof(text)) < 0)
		return -1;
	return perf_fail("the other side quit during %s: %.*s",
			 channel->running ? "the test" : "set-up", (int)sizeof(text), text);
}

/* One write for each message: a stock peer reads once, and fails if it gets less. */
static bool
write_message(const struct channel *channel, char tag, const void *message, size_t size)
{
	char buffer[1 + CHANNEL_MAX_MESSAGE] = {tag};
	size_t tagged = channel->peer_is_ours;

	memcpy(buffer + tagged, message, size);
	return send(channel->fd, buffer, tagged + size, MSG_NOSIGNAL) == (ssize_t)(tagged + size);
}

int
channel_exchange(struct channel *channel, const void *ours, void *theirs, size_t size)
{
	/* If the client's write fails, its read will say why. */
	if (channel->is_client)
		write_message(channel, TAG_DATA, ours, size);
	if (read_message(channel, theirs, size) < 0)
		return -1;
	return channel->is_client || write_message(channel, TAG_DATA, ours, size)
		       ? 0
		       : channel_lost(channel);
}

int
channel_peek(struct channel *channel)
{
	char tag;
	ssize_t got = recv(channel->fd, &tag, 1, MSG_PEEK);

	if (got <= 0)
		return got < 0 && errno == EAGAIN ? CHANNEL_QUIET : CHANNEL_CLOSED;
	if (channel->peer_is_ours && tag != TAG_DATA)
		return read_message(channel, NULL, 0);
	return CHANNEL_MESSAGE;
}

void
channel_close(struct channel *channel)
{
	double deadline = seconds_now() + LINGER_SECONDS;
	struct pollfd poller = {.fd = channel->fd, .events = POLLIN};
	char text[CHANNEL_MAX_MESSAGE] = "";

	if (channel->fd < 0)
		return;
	if (channel->peer_is_ours && perf_failure() != NULL) {
		snprintf(text, sizeof(text), "%s", perf_failure());
		write_message(channel, TAG_FAILURE, text, sizeof(text));
	}
	/* Closing with bytes unread resets the connection, and old perftests write a last word. */
	shutdown(channel->fd, SHUT_WR);
	while (seconds_now() < deadline)
		if (poll(&poller, 1, 10) > 0 && recv(channel->fd, text, sizeof(text), 0) <= 0)
			break;
	close(channel->fd);
	channel->fd = -1;
}
