/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * A key-value store whose server's CPU serves no request. Clients get with RDMA reads, and put with
 * writes, under a lock in the server's on-chip memory. They reconnect after a failure, and the
 * server frees the lock of one that has died.
 *
 *   kv [EAL options]              serve until SIGINT or SIGTERM
 *   kv [EAL options] -- ADDRESS   for each line of input, put (KEY VALUE) or get (KEY)
 */

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_jhash.h>

#include <rdmadev.h>

#define PORT 7474
#define SLOTS 4096
#define CLIENTS 64
#define ATTEMPTS 20
#define NOW (RDMADEV_F_SIGNAL | RDMADEV_F_SUBMIT)

/* One packet, so a writer that dies leaves no half. A reader may still see one, hence the sum. */
struct slot {
	char key[28];
	char value[96];
	uint32_t sum;
};

/* The acceptance's private data. Both hosts are taken to have one byte order. */
struct welcome {
	uint64_t table;
	uint32_t table_key;
	uint32_t lock_key; /* on-chip regions start at address 0 */
	uint64_t ticket; /* what this client puts in the lock */
};

static struct rdmadev *dev;
static struct rdmadev_cq *cq;
static struct rdmadev_qp_conf qp_conf = RDMADEV_QP_CONF_DEFAULT;
static volatile sig_atomic_t stopping;

static void
check(bool ok, const char *why)
{
	if (!ok) {
		fprintf(stderr, "kv: %s\n", why);
		exit(1);
	}
}

static void
try(int ret)
{
	check(ret >= 0, rdmadev_last_error());
}

static uint32_t
sum_of(const struct slot *slot)
{
	return rte_jhash(slot, offsetof(struct slot, sum), 0);
}

/* The server. */

static struct rdmadev_qp *clients[CLIENTS];
static struct rdmadev_dm *lock;

static void
stop(int signal)
{
	stopping = signal;
}

static void
admit(struct rdmadev_incoming *incoming, struct welcome welcome)
{
	size_t i = 0;

	while (i < CLIENTS && clients[i] != NULL)
		i++;
	welcome.ticket = i + 1;
	if (i == CLIENTS || rdmadev_qp_create(dev, &qp_conf, &clients[i]) < 0)
		rdmadev_reject(incoming, NULL, 0);
	else if (rdmadev_accept(incoming, clients[i], &welcome, sizeof(welcome)) < 0)
		rdmadev_reject(incoming, NULL, 0); /* the next round finds its QP unconnected */
}

/* A QP that only serves never learns that its peer has died. An empty read finds out. */
static void
look_after(size_t i)
{
	uint32_t holder, nobody = 0; /* the lock's low word; its high one is always 0 */
	int connected = rdmadev_conn_poll(clients[i]);

	if (connected > 0)
		rdmadev_read(clients[i], 0, (struct rdmadev_sge){0}, (struct rdmadev_remote){0},
			     NOW);
	if (connected >= 0)
		return;
	/* First cut it off, so that nothing of its own can still arrive. */
	try(rdmadev_qp_destroy(clients[i]));
	clients[i] = NULL;
	try(rdmadev_dm_read(lock, 0, &holder, sizeof(holder)));
	if (holder == i + 1)
		try(rdmadev_dm_write(lock, 0, &nobody, sizeof(nobody)));
}

static void
serve(void)
{
	static struct slot table[SLOTS];
	struct rdmadev_mr *table_mr, *lock_mr;
	struct rdmadev_listener *listener;
	struct rdmadev_incoming *incoming;
	struct rdmadev_completion probe;
	char ip[RDMADEV_GID_STRLEN];
	uint64_t next_round = 0;

	for (size_t i = 0; i < SLOTS; i++)
		table[i].sum = sum_of(&table[i]);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	try(rdmadev_mr_register(dev, NULL, table, sizeof(table), RDMADEV_ACCESS_ALL, &table_mr));
	try(rdmadev_dm_alloc(dev, NULL, &lock));
	try(rdmadev_dm_register(lock, NULL, 0, sizeof(uint64_t), RDMADEV_ACCESS_ALL, &lock_mr));
	try(rdmadev_listen(dev, NULL, PORT, NULL, &listener));
	puts(rdmadev_gid_format(rdmadev_info_get(dev)->gid, ip));
	fflush(stdout);
	while (!stopping) {
		rdmadev_poll(cq, &probe, 1);
		if (rdmadev_listener_poll(listener, &incoming) == 1)
			admit(incoming, (struct welcome){rdmadev_mr_remote(table_mr, 0).addr,
							 rdmadev_mr_remote(table_mr, 0).rkey,
							 rdmadev_mr_remote(lock_mr, 0).rkey, 0});
		if (rte_get_timer_cycles() < next_round)
			continue;
		next_round = rte_get_timer_cycles() + rte_get_timer_hz() / 10;
		for (size_t i = 0; i < CLIENTS; i++)
			if (clients[i] != NULL)
				look_after(i);
	}
}

/* The client. Each step gives false if the connection has failed. */

static struct rdmadev_qp *qp;
static struct rdmadev_remote table_at, lock_at;
static uint64_t ticket;
static struct rdmadev_mr *landing_mr;
static union {
	struct slot slot;
	uint64_t holder;
} landing;

static bool
completes(int posted)
{
	struct rdmadev_completion done;

	if (posted < 0)
		return false;
	while (rdmadev_poll(cq, &done, 1) == 0)
		continue;
	return done.status == RDMADEV_STATUS_OK;
}

/* A server that has restarted has other keys, so they are fetched again. */
static void
reconnect(const char *address)
{
	struct rdmadev_conn_info info = RDMADEV_CONN_INFO_DEFAULT;
	struct welcome welcome;

	try(rdmadev_qp_reset(qp));
	if (rdmadev_connect_wait(qp, address, PORT, NULL) < 0) {
		fprintf(stderr, "kv: %s\n", rdmadev_last_error());
		rte_delay_us_sleep(500000);
		return;
	}
	try(rdmadev_conn_query(qp, &info));
	memcpy(&welcome, info.data, sizeof(welcome));
	table_at = (struct rdmadev_remote){welcome.table, welcome.table_key};
	lock_at = (struct rdmadev_remote){0, welcome.lock_key};
	ticket = welcome.ticket;
}

static bool
swap_lock(uint64_t from, uint64_t to)
{
	do {
		if (!completes(rdmadev_compare_swap(qp, 0, rdmadev_mr_sge(landing_mr, 0, 8),
						    lock_at, from, to, NOW)))
			return false;
	} while (landing.holder != from);
	return true;
}

/* Read the slot that has this key, or else the empty one where it would go. */
static bool
find(const char *key, struct rdmadev_remote *at)
{
	const struct rdmadev_sge into = rdmadev_mr_sge(landing_mr, 0, sizeof(struct slot));
	const uint32_t first = rte_jhash(key, sizeof(landing.slot.key), 0);

	for (uint32_t i = 0; i < SLOTS; i++) {
		*at = rdmadev_remote_at(table_at, (first + i) % SLOTS * sizeof(struct slot));
		do {
			if (!completes(rdmadev_read(qp, 0, into, *at, NOW)))
				return false;
		} while (landing.slot.sum != sum_of(&landing.slot));
		if (landing.slot.key[0] == '\0' || strcmp(landing.slot.key, key) == 0)
			return true;
	}
	*at = (struct rdmadev_remote){0};
	landing.slot.value[0] = '\0';
	return true;
}

static bool
put(const struct slot *slot)
{
	struct rdmadev_remote at;

	if (!swap_lock(0, ticket) || !find(slot->key, &at))
		return false;
	check(at.addr != 0, "the table is full");
	return completes(rdmadev_write(qp, 0, rdmadev_inline_sge(slot, sizeof(*slot)), at,
				       NOW | RDMADEV_F_INLINE)) &&
	       swap_lock(ticket, 0);
}

static void
obey(const char *address)
{
	struct rdmadev_remote at;
	char line[256];

	qp_conf.max_inline = sizeof(struct slot);
	try(rdmadev_qp_create(dev, &qp_conf, &qp));
	try(rdmadev_mr_register(dev, NULL, &landing, sizeof(landing), RDMADEV_ACCESS_LOCAL_WRITE,
				&landing_mr));
	while (fgets(line, sizeof(line), stdin) != NULL) {
		const char *key = strtok(line, " \r\n"), *value = strtok(NULL, "\r\n");
		struct slot slot = {0};

		if (key == NULL)
			continue;
		check(strlen(key) < sizeof(slot.key) && strlen(value ?: "") < sizeof(slot.value),
		      "a key has up to 27 bytes, and a value 95");
		snprintf(slot.key, sizeof(slot.key), "%s", key);
		snprintf(slot.value, sizeof(slot.value), "%s", value ?: "");
		slot.sum = sum_of(&slot);
		/* Both can be repeated. The first attempt of all fails, for lack of a connection.
		 */
		for (int i = 0; !(value != NULL ? put(&slot) : find(slot.key, &at)); i++) {
			check(i < ATTEMPTS, "giving up on the server");
			reconnect(address);
		}
		printf("%s=%s\n", key, value ?: landing.slot.value);
		fflush(stdout);
	}
}

int
main(int argc, char **argv)
{
	const char *name = NULL;
	int taken;

	try(rdmadev_args_take(&argc, argv, &name, 1));
	taken = rte_eal_init(argc, argv);
	check(taken >= 0, "EAL did not start; try --no-huge --no-shconf --no-pci");
	check(argc - taken <= 2, "give no argument to serve, or the server's address");
	try(rdmadev_open(name, &dev));
	try(rdmadev_cq_create(dev, NULL, &cq));
	qp_conf.send_cq = cq;
	qp_conf.send_depth = 4;
	qp_conf.recv_depth = 0;
	if (argc - taken == 1)
		serve();
	else
		obey(argv[argc - 1]);
	rdmadev_close(dev);
	return rte_eal_cleanup();
}
