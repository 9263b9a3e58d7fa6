/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This program measures what a control operation costs beside many QPs, and beside few.
 * Usage: bench-control soft|iwarp MANY FEW
 *
 * Each size has a client process and a server process. The parent gives both pairs the same steps
 * in turn, so that a change in the machine's speed affects both alike. It prints a line for each
 * operation: the name, and the CPU time in microseconds beside MANY and beside FEW QPs.
 */

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <rte_common.h>

#include "bench.h"
#include "eal.h"

#define BATCH 250 /* The number of operations in one measured step. */
#define ROUNDS 16
#define DEPTH 4
#define BUFFER_SIZE 4096
/* Linux is slow to find a free port once most ports to one destination are taken. */
#define LISTENERS 16
#define SPARE_DESCRIPTORS 200
#define PATIENCE_MS 60000

enum operation { CONNECT, DISCONNECT, FLUSH, DESTROY, REGISTER, DEREGISTER, CREATE, OPERATIONS };

/* A step applies one operation to BATCH slots, from the slot "first" onwards. */
struct step {
	enum operation operation;
	uint32_t first;
};

struct slot {
	struct rdmadev_qp *qp;
	struct rdmadev_mr *mr;
	bool is_connected;
};

/* The state of a client or a server. */
struct end {
	bool is_server;
	const char *server_ip;
	uint16_t first_port;
	struct rdmadev *dev;
	struct rdmadev_cq *cq;
	struct rdmadev_mr *receive_mr;
	char *buffers;
	struct slot *slots;
	uint32_t count;
	uint32_t connected;
};

/* The parent's view of a server and its client. */
struct pair {
	uint32_t count;
	pid_t pids[2];
	int fds[2];
	double total_us[OPERATIONS];
};

/* The prime stride scatters each batch, so that it is at neither end of any list in the library. */
static uint32_t
slot_index(const struct end *end, uint32_t position)
{
	return (uint32_t)(position * UINT64_C(1000003) % end->count);
}

static void
accept_requests(struct end *end, struct rdmadev_listener *listener)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct rdmadev_incoming *incoming;
	uint32_t index;

	while (rdmadev_listener_poll(listener, &incoming) > 0) {
		try(rdmadev_incoming_query(incoming, &info));
		memcpy(&index, info.data, sizeof(index));
		try(rdmadev_accept(incoming, end->slots[index].qp, NULL, 0));
	}
}

static void
update_connection(struct end *end, struct slot *slot)
{
	const bool is_connected = rdmadev_conn_poll(slot->qp) > 0;

	end->connected += is_connected - slot->is_connected;
	slot->is_connected = is_connected;
}

/* This function sleeps between events, because spinning would count as CPU time. */
static void
await_connections(struct end *end, uint32_t wanted)
{
	struct pollfd events = {.fd = rdmadev_event_fd(end->dev), .events = POLLIN};
	struct rdmadev_event event;

	while (end->connected != wanted) {
		if (rdmadev_event_poll(end->dev, &event) == 0)
			check(poll(&events, 1, PATIENCE_MS) == 1, "a connection is stuck");
		else if (event.type == RDMADEV_EVENT_INCOMING)
			accept_requests(end, event.listener);
		else if (event.type == RDMADEV_EVENT_CONN)
			update_connection(end, rdmadev_qp_context(event.qp));
	}
}

static void
reap_flushed_receives(struct end *end)
{
	struct rdmadev_completion done[32];

	for (uint32_t left = BATCH * DEPTH; left > 0;) {
		const uint16_t count = rdmadev_poll(end->cq, done, RTE_DIM(done));

		if (count == 0)
			usleep(1000);
		left -= count;
	}
}

static void
create_qp(struct end *end, struct slot *slot)
{
	struct rdmadev_qp_conf conf = RDMADEV_QP_CONF_DEFAULT;

	conf.send_cq = end->cq;
	conf.send_depth = conf.recv_depth = DEPTH;
	conf.context = slot;
	try(rdmadev_qp_create(end->dev, &conf, &slot->qp));
	for (int i = 0; i < DEPTH; i++)
		try(rdmadev_recv(slot->qp, 0, rdmadev_mr_sge(end->receive_mr, 0, BUFFER_SIZE)));
}

static void
apply(struct end *end, enum operation operation, uint32_t index)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;
	struct slot *slot = &end->slots[index];

	if (operation == CREATE) {
		create_qp(end, slot);
	} else if (operation == DESTROY) {
		try(rdmadev_qp_destroy(slot->qp));
	} else if (operation == REGISTER) {
		try(rdmadev_mr_register(end->dev, NULL, end->buffers + (size_t)index * BUFFER_SIZE,
					BUFFER_SIZE, RDMADEV_ACCESS_ALL, &slot->mr));
	} else if (operation == DEREGISTER) {
		try(rdmadev_mr_deregister(slot->mr));
	} else if (end->is_server) {
		return;
	} else if (operation == CONNECT) {
		conf.data = &index;
		conf.length = sizeof(index);
		conf.timeout_ms = PATIENCE_MS;
		try(rdmadev_connect(slot->qp, end->server_ip, end->first_port + index % LISTENERS,
				    &conf));
	} else {
		try(operation == FLUSH ? rdmadev_qp_flush(slot->qp) : rdmadev_disconnect(slot->qp));
		update_connection(end, slot);
	}
}

static void
take_step(struct end *end, struct step step)
{
	const uint32_t connected = end->connected;

	for (uint32_t i = 0; i < BATCH; i++)
		apply(end, step.operation, slot_index(end, step.first + i));
	if (step.operation == CONNECT)
		await_connections(end, connected + BATCH);
	if (step.operation == DISCONNECT || step.operation == FLUSH)
		await_connections(end, connected - BATCH);
	if (step.operation == DISCONNECT)
		reap_flushed_receives(end);
}

static void
open_end(struct end *end, const char *driver)
{
	char *args[] = {program_invocation_name, (char *)"-m", (char *)"1024"};
	const size_t size = (size_t)end->count * BUFFER_SIZE;
	struct rdmadev_cq_conf conf = RDMADEV_CQ_CONF_DEFAULT;
	struct rdmadev_listener *listener;
	char name[64] = "iwarp";

	end->server_ip = "127.0.0.1";
	if (strcmp(driver, "soft") == 0) {
		end->server_ip = "192.0.2.1";
		snprintf(name, sizeof(name), "soft,fabric=control%u,ip=192.0.2.%d", end->first_port,
			 end->is_server ? 1 : 2);
	}
	check(app_eal_start(RTE_DIM(args), args, 0) == NULL, "cannot start EAL");
	end->slots = calloc(end->count, sizeof(*end->slots));
	end->buffers = aligned_alloc(BUFFER_SIZE, size);
	check(end->slots != NULL && end->buffers != NULL, "out of memory");
	memset(end->buffers, 0, size);
	try(rdmadev_open(name, &end->dev));
	try(rdmadev_mr_register(end->dev, NULL, end->buffers, BUFFER_SIZE,
				RDMADEV_ACCESS_LOCAL_WRITE, &end->receive_mr));
	conf.depth = end->count * 2 * DEPTH;
	try(rdmadev_cq_create(end->dev, &conf, &end->cq));
	for (int i = 0; end->is_server && i < LISTENERS; i++)
		try(rdmadev_listen(end->dev, end->server_ip, end->first_port + i, NULL, &listener));
}

static void
start_pair(struct pair *pair, const char *driver, uint16_t first_port)
{
	for (int i = 0; i < 2; i++) {
		struct end end = {
			.is_server = i == 0, .first_port = first_port, .count = pair->count};
		struct step step;
		int fds[2];

		check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds) == 0, "cannot make a socket");
		pair->fds[i] = fds[0];
		pair->pids[i] = fork();
		check(pair->pids[i] >= 0, "cannot fork");
		if (pair->pids[i] > 0) {
			close(fds[1]);
			continue;
		}
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		open_end(&end, driver);
		while (read(fds[1], &step, sizeof(step)) == sizeof(step)) {
			take_step(&end, step);
			check(write(fds[1], "", 1) == 1, "the parent has gone");
		}
		_exit(0);
	}
}

/* Return the CPU time of all threads of both processes, in microseconds. */
static double
cpu_time(const struct pair *pair)
{
	double total = 0;

	for (int i = 0; i < 2; i++) {
		struct timespec used;
		clockid_t clock;

		check(clock_getcpuclockid(pair->pids[i], &clock) == 0 &&
			      clock_gettime(clock, &used) == 0,
		      "cannot read a process's CPU time");
		total += (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
	}
	return total;
}

static void
order(const struct pair *pair, enum operation operation, uint32_t first)
{
	const struct step step = {operation, first};
	char done;

	for (int i = 0; i < 2; i++)
		check(write(pair->fds[i], &step, sizeof(step)) == sizeof(step), "a child has gone");
	for (int i = 0; i < 2; i++)
		check(read(pair->fds[i], &done, 1) == 1, "a child has failed");
}

/* Wait for the work that the library's threads still do in the background. Return cpu_time(). */
static double
settle(const struct pair *pair)
{
	double before, after = cpu_time(pair);

	do {
		before = after;
		usleep(3000);
		after = cpu_time(pair);
	} while (after - before > 100);
	return after;
}

static void
measure(struct pair *pair, enum operation operation, uint32_t first)
{
	const double start = settle(pair);

	order(pair, operation, first);
	pair->total_us[operation] += settle(pair) - start;
}

static void
connect_all(const struct pair *pair)
{
	for (uint32_t first = 0; first < pair->count; first += BATCH) {
		/* Linux does extra work the first two times that a page is registered. */
		order(pair, REGISTER, first);
		order(pair, DEREGISTER, first);
		order(pair, REGISTER, first);
		order(pair, CREATE, first);
		order(pair, CONNECT, first);
	}
}

static void
measure_beside_connected(struct pair *pair, uint32_t round)
{
	const uint32_t first = round * BATCH % pair->count;

	measure(pair, DISCONNECT, first);
	order(pair, DESTROY, first);
	order(pair, CREATE, first);
	measure(pair, CONNECT, first);
	measure(pair, DEREGISTER, first);
	measure(pair, REGISTER, first);
}

/* Return the first slot that flush_half() flushes. */
static uint32_t
first_flushed(const struct pair *pair)
{
	return (pair->count / BATCH + 1) / 2 * BATCH;
}

/* From now on nobody polls, so the CQ keeps the completions of these QPs. */
static void
flush_half(const struct pair *pair)
{
	for (uint32_t first = first_flushed(pair); first < pair->count; first += BATCH)
		order(pair, FLUSH, first);
}

static void
measure_beside_flushed(struct pair *pair, uint32_t round)
{
	const uint32_t first = round * BATCH % first_flushed(pair);

	measure(pair, FLUSH, first);
	measure(pair, DESTROY, first);
	order(pair, CREATE, first);
	order(pair, CONNECT, first);
}

static void
allow_descriptors(rlim_t needed)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max = RTE_MAX(files.rlim_max, needed);
	check(setrlimit(RLIMIT_NOFILE, &files) == 0,
	      "each iWARP connection needs a descriptor: raise the limit that `ulimit -Hn` shows");
}

/*
 * On one CPU, no result depends on how far apart two cores are. With SCHED_BATCH, a thread that
 * wakes does not preempt its waker, so the number of context switches varies little.
 */
static void
use_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	check(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "cannot choose a CPU");
	check(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0,
	      "cannot choose SCHED_BATCH");
}

int
main(int argc, char **argv)
{
	static const char *const names[] = {"connect", "disconnect", "flush",
					    "destroy", "register",   "deregister"};
	struct pair pairs[2] = {0};

	check(argc == 4, "give soft or iwarp, and two numbers of QPs");
	use_one_cpu();
	for (int i = 0; i < 2; i++) {
		pairs[i].count = strtoul(argv[2 + i], NULL, 10) / BATCH * BATCH + BATCH;
		check(pairs[i].count > BATCH, "give at least 250 QPs");
		if (strcmp(argv[1], "iwarp") == 0)
			allow_descriptors(pairs[i].count + SPARE_DESCRIPTORS);
		start_pair(&pairs[i], argv[1], 7000 + i * LISTENERS);
		connect_all(&pairs[i]);
	}
	for (uint32_t i = 0; i < 2 * ROUNDS; i++)
		measure_beside_connected(&pairs[i % 2], i / 2);
	for (int i = 0; i < 2; i++)
		flush_half(&pairs[i]);
	for (uint32_t i = 0; i < 2 * ROUNDS; i++)
		measure_beside_flushed(&pairs[i % 2], i / 2);
	for (size_t i = 0; i < RTE_DIM(names); i++)
		printf("%s %.2f %.2f\n", names[i], pairs[0].total_us[i] / (ROUNDS * BATCH),
		       pairs[1].total_us[i] / (ROUNDS * BATCH));
	for (int i = 0; i < 4; i++) {
		kill(pairs[i / 2].pids[i % 2], SIGKILL);
		waitpid(pairs[i / 2].pids[i % 2], NULL, 0);
	}
	return 0;
}
