/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The iWARP driver's keepalive. A timeout of an hour ensures that nothing else can fail a QP. */

#include <linux/filter.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "raw_peer.h"

#define KEEPALIVE_MS 2000
#define KEEPALIVE_SECONDS (KEEPALIVE_MS / 1000.0)

/* What each connection is doing when its peer dies. They all run at once, to save time. */
enum { IDLE, SENDING, WINDOW_CLOSED, NO_KEEPALIVE, CONNECTIONS };

static struct rdmadev_qp *qps[CONNECTIONS];
static int peers[CONNECTIONS];

static void
set_loopback(bool up)
{
	struct ifreq request = {.ifr_name = "lo", .ifr_flags = up ? IFF_UP : 0};
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_ok(ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
}

/** The raw peers never read, so the large writes close that connection's window. */
static void
connect_all(struct side *side)
{
	for (int i = 0; i < CONNECTIONS; i++) {
		side->conf.keepalive_ms = i == NO_KEEPALIVE ? 0 : KEEPALIVE_MS;
		connect_raw_peer(side, 2, PEER_TO_PEER | BY_WRITE);
		say(side, tagged(WRITE, 0, 0, 0));
		qps[i] = side->qp;
		peers[i] = dup(raw_peer);
		side->qp = NULL;
	}
	for (int i = 0; i < 16; i++)
		assert_ok(rdmadev_write(qps[WINDOW_CLOSED], i, local(side, 0, BUFFER_SIZE),
					remote(side, 0), RDMADEV_F_SUBMIT));
}

/** Nothing polls a CQ meanwhile. The peers have just died. */
static void
expect_deaths_noticed(struct side *side)
{
	double died_at = seconds_now();

	assert_ok(rdmadev_send(qps[SENDING], 1, local(side, 0, 8), NOW));
	for (int i = 0; i < NO_KEEPALIVE; i++) {
		UNTIL(query(qps[i]).state == RDMADEV_QP_STATE_FAILED)
			usleep(1000);
		/* This leaves time for a busy machine, and an old kernel's rare window probes. */
		assert_true(i == WINDOW_CLOSED || seconds_now() - died_at < 2 * KEEPALIVE_SECONDS);
		assert_int_equal(query(qps[i]).cause, RDMADEV_STATUS_RETRY_EXCEEDED);
		assert_refused(rdmadev_conn_poll(qps[i]), ETIMEDOUT, "keepalive");
	}
	assert_int_equal(rdmadev_conn_poll(qps[NO_KEEPALIVE]), 1);
	for (int i = 0; i < CONNECTIONS; i++)
		close(peers[i]);
}

static void
slow_peers_live_until_the_link_goes_down(void **state)
{
	struct side *b = &((struct pair *)*state)->b;

	connect_all(b);
	usleep(2 * KEEPALIVE_MS * 1000);
	for (int i = 0; i < CONNECTIONS; i++)
		assert_int_equal(rdmadev_conn_poll(qps[i]), 1);
	set_loopback(false);
	expect_deaths_noticed(b);
	set_loopback(true);
}

/* A link that is down refuses packets. Here they leave, and nothing comes back. */
static void
a_black_hole_is_noticed(void **state)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = {1, &drop};
	struct side *b = &((struct pair *)*state)->b;

	connect_all(b);
	for (int i = 0; i < CONNECTIONS; i++) {
		int unacknowledged = 0;

		/* The filter drops only input, and a peer that retransmits is not silent. */
		UNTIL(ioctl(peers[i], SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0)
			usleep(1000);
		assert_ok(setsockopt(peers[i], SOL_SOCKET, SO_ATTACH_FILTER, &filter,
				     sizeof(filter)));
	}
	expect_deaths_noticed(b);
}

/* With this timeout, the driver has no timer for an idle QP, and relies on TCP. */
static void
tcp_notices_an_idle_qps_dead_peer(void **state)
{
	struct side *b = &((struct pair *)*state)->b;
	double died_at;

	connect_raw_peer(b, 2, PEER_TO_PEER | BY_WRITE);
	died_at = seconds_now();
	say(b, tagged(WRITE, 0, 0, 0));
	UNTIL(qp_counter(b->qp, "rx_packets") == 1)
		usleep(1000);
	set_loopback(false);
	UNTIL(rdmadev_conn_poll(b->qp) != 1)
		usleep(10000);
	set_loopback(true);
	assert_true(seconds_now() - died_at > 7);
	assert_refused(rdmadev_conn_poll(b->qp), ETIMEDOUT, "");
	assert_int_equal(query(b->qp).cause, RDMADEV_STATUS_RETRY_EXCEEDED);
}

static int
bring_loopback_up(void **state __rte_unused)
{
	struct ifreq request = {.ifr_name = "lo"};
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_ok(ioctl(fd, SIOCGIFFLAGS, &request));
	close(fd);
	/* Only a new namespace has it down, and no other one's may be touched. */
	if ((request.ifr_flags & IFF_UP) != 0)
		fail_msg("run this test under `unshare --map-root-user --net`");
	set_loopback(true);
	return 0;
}

int
main(int argc __rte_unused, char **argv)
{
	const struct CMUnitTest tests[] = {
		RAW_PEER_TEST(slow_peers_live_until_the_link_goes_down),
		RAW_PEER_TEST(a_black_hole_is_noticed),
	};
	const struct CMUnitTest timed[] = {RAW_PEER_TEST(tcp_notices_an_idle_qps_dead_peer)};
	int failed;

	device_name = "iwarp,ip=127.0.0.1,timeout_ms=3600000";
	start_eal(argv[0]);
	failed = cmocka_run_group_tests(tests, bring_loopback_up, NULL);
	if (failed != 0)
		return failed;
	device_name = "iwarp,ip=127.0.0.1,timeout_ms=8000";
	return cmocka_run_group_tests(timed, NULL, NULL);
}
