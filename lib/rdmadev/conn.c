/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file starts a QP's connection by IP address, tracks the connection's state, and closes it.
 */

#include <string.h>

#include "private.h"
#include "roce.h"

#define MAX_TIMEOUT_MS 600000u

int
rdev_target_parse(const struct rdmadev *dev, const char *ip, uint16_t port, uint64_t service_id,
		  struct rdev_target *target)
{
	int ret = rdev_check_cap(dev, RDMADEV_CAP_CONNECT, "connections by address");

	if (ret < 0)
		return ret;
	*target = (struct rdev_target){.port = port, .service_id = service_id};
	if (service_id != 0 && port != 0)
		return rdev_fail(EINVAL, "a service id takes the place of the port: give port 0");
	if (ip != NULL) {
		ret = rdev_ip_parse(ip, target->gid);
		if (ret < 0)
			return ret;
	}
	if (service_id != 0)
		return rdev_check_cap(dev, RDMADEV_CAP_SERVICE_ID, "raw service ids");
	return 0;
}

int
rdev_check_data(const void *data, size_t length, size_t max)
{
	if (length > max)
		return rdev_fail(EMSGSIZE,
				 "%zu bytes of private data are too many: the limit here is %zu",
				 length, max);
	if (data == NULL && length > 0)
		return rdev_fail(EINVAL, "the private data is NULL");
	return 0;
}

int
rdev_private_data_init(struct rdev_private_data *to, const void *data, size_t length,
		       size_t field_size)
{
	int ret = rdev_check_data(data, length, field_size);

	*to = (struct rdev_private_data){.length = length};
	if (ret == 0 && length > 0)
		memcpy(to->bytes, data, length);
	return ret;
}

void
rdev_conn_set_data(struct rdev_conn *conn, const void *data, size_t length)
{
	conn->info.length = data != NULL ? RTE_MIN(length, sizeof(conn->info.data)) : 0;
	memset(conn->info.data, 0, sizeof(conn->info.data));
	if (data != NULL)
		memcpy(conn->info.data, data, conn->info.length);
	conn->peer_params = rdev_conn_params_remove(&conn->info);
}

static void
set_needs_finish(struct rdev_conn *conn, bool needs_finish)
{
	__atomic_store_n(&conn->needs_finish, needs_finish, __ATOMIC_RELAXED);
}

static void
defer_finish(struct rdev_conn *conn)
{
	set_needs_finish(conn, true);
	rdev_event_raise(&conn->qp->obj, RDMADEV_EVENT_CONN);
}

void
rdev_conn_accepted(struct rdev_conn *conn)
{
	conn->is_accepted = true;
	if (!rdev_conn_max_length_is_respected(conn->qp, &conn->peer_params, conn->has_sent_params))
		rdev_conn_break(conn, -EPROTO,
				"the peer's max_length exceeds this QP's, which could not be sent: "
				"give at most 48 bytes of private data");
	else if (conn->qp->obj.dev->conn_ops->connect_qp != NULL)
		rdev_qp_start_work(conn->qp, RDEV_QP_CONNECT);
	else
		defer_finish(conn);
}

/*
 * Return the connection for which the worker thread must connect the QP, or NULL. While the job was
 * queued, the connection may have failed, and the QP may even have started a new connection.
 */
static struct rdev_conn *
claim_for_connecting(struct rdev_qp *qp)
{
	RDEV_LOCKED(qp->obj.dev);
	struct rdev_conn *conn = qp->conn;

	if (conn == NULL || conn->result < 0 || !conn->is_accepted || conn->uses_qp)
		return NULL;
	conn->uses_qp = true;
	return conn;
}

void
rdev_conn_connect_qp(struct rdev_qp *qp)
{
	struct rdev_conn *conn = claim_for_connecting(qp);
	int ret;

	if (conn == NULL)
		return;
	ret = qp->obj.dev->conn_ops->connect_qp(conn, qp);
	RDEV_LOCKED(qp->obj.dev);
	if (conn->result < 0)
		return;
	if (ret < 0)
		rdev_conn_break(conn, ret, "our QP could not be made ready");
	else
		defer_finish(conn);
}

void
rdev_conn_report(struct rdev_conn *conn, int result, const char *why)
{
	if (conn->result < 0)
		return;
	conn->why = why;
	set_needs_finish(conn, false);
	if (result > 0)
		rdev_qp_set_peer(conn->qp, &conn->peer_params);
	__atomic_store_n(&conn->result, result, __ATOMIC_RELEASE);
	/* Fail the QP last, so that a thread that polls a flushed completion finds the result. */
	if (result < 0 && conn->uses_qp)
		rdev_qp_fail_later(conn->qp, RDMADEV_STATUS_FLUSHED);
	if (conn->qp != NULL)
		rdev_event_raise(&conn->qp->obj, RDMADEV_EVENT_CONN);
	else if (conn->listener != NULL)
		rdev_conn_withdraw(conn);
}

void
rdev_conn_close(struct rdmadev *dev, struct rdev_conn *conn)
{
	int result = __atomic_load_n(&conn->result, __ATOMIC_ACQUIRE);

	/*
	 * Set conn->result with a compare-and-swap, because the driver may store an error in it
	 * from another thread at the same time.
	 */
	if (result < 0 || !__atomic_compare_exchange_n(&conn->result, &result, -ENOTCONN, false,
						       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return;
	set_needs_finish(conn, false);
	dev->conn_ops->close(conn);
	conn->why = NULL;
}

void
rdev_conn_break(struct rdev_conn *conn, int result, const char *why)
{
	rdev_conn_report(conn, result, why);
	conn->qp->obj.dev->conn_ops->close(conn);
}

void
rdev_conn_detach(struct rdev_qp *qp)
{
	struct rdev_conn *conn = qp->conn;

	if (conn == NULL)
		return;
	rdev_conn_close(qp->obj.dev, conn);
	qp->conn = NULL;
	conn->qp = NULL;
	qp->obj.dev->conn_ops->release(conn);
}

int
rdev_conn_explain(const struct rdev_conn *conn, int result)
{
	static const char *const causes[] = {
		[ENETUNREACH] = "there is no route to it",
		[EHOSTUNREACH] =
			"nothing answers ARP or neighbour discovery for it, or for its gateway",
		[ECONNREFUSED] = "nothing listens on that port",
		[ECONNABORTED] = "the peer rejected the connection, or gave up",
		[ETIMEDOUT] = "the peer did not answer in time",
		[ECONNRESET] = "the peer has disconnected",
		[ENOTCONN] = "we have disconnected",
	};
	const char *cause = (size_t)-result < RTE_DIM(causes) ? causes[-result] : NULL;
	char ip[RDMADEV_GID_STRLEN];

	return rdev_fail(-result, "no connection with %s, port %u: %s%s%s",
			 rdmadev_gid_format(conn->info.peer_gid, ip), conn->info.peer_port,
			 cause != NULL ? cause : strerror(-result),
			 conn->why != NULL ? ", since " : "", conn->why != NULL ? conn->why : "");
}

static int
check_request(const struct rdev_target *to, const struct rdmadev_connect_conf *conf)
{
	if (!roce_gid_is_unicast(to->gid))
		return rdev_fail(EINVAL, "a connection needs a unicast address");
	if (to->port == 0 && to->service_id == 0)
		return rdev_fail(EINVAL, "cannot connect to port 0: give the listener's port");
	return rdev_check_range("timeout_ms", conf->timeout_ms, 1, MAX_TIMEOUT_MS);
}

int
rdmadev_connect(struct rdmadev_qp *handle, const char *ip, uint16_t port,
		const struct rdmadev_connect_conf *given)
{
	struct rdmadev_connect_conf conf = RDMADEV_CONNECT_CONF_DEFAULT;
	struct rdev_qp *qp = rdev_qp_of(handle);
	struct rdev_private_data data;
	struct rdev_target to;
	struct rdev_conn *conn;
	int ret;

	if (qp == NULL || ip == NULL)
		return rdev_null_argument();
	ret = rdev_conf_read("rdmadev_connect_conf", &conf, given);
	if (ret < 0)
		return ret;
	ret = rdev_target_parse(qp->obj.dev, ip, port, conf.service_id, &to);
	if (ret < 0)
		return ret;
	ret = check_request(&to, &conf);
	if (ret < 0)
		return ret;
	ret = rdev_private_data_init(&data, conf.data, conf.length, RDMADEV_CONNECT_DATA_MAX);
	if (ret != 0)
		return ret;
	RDEV_LOCKED_IF_RUNNING(qp->obj.dev);
	ret = rdev_check_running(qp->obj.dev);
	if (ret < 0)
		return ret;
	ret = rdev_qp_check_idle(qp);
	if (ret != 0)
		return ret;
	rdev_conn_params_append(qp, conf.service_id != 0, RDMADEV_CONNECT_DATA_MAX, &data);
	conf.data = data.bytes;
	conf.length = data.length;
	ret = qp->obj.dev->conn_ops->connect(qp, &to, &conf, &conn);
	if (ret != 0)
		return ret;
	rdev_conn_detach(qp);
	memcpy(conn->info.peer_gid, to.gid, sizeof(to.gid));
	conn->info.peer_port = port;
	conn->has_sent_params = data.has_params;
	qp->conn = conn;
	qp->is_with_acceptor = false;
	return 0;
}

static void
finish_if_due(struct rdev_conn *conn)
{
	struct rdmadev *dev = conn->qp->obj.dev;

	if (!__atomic_load_n(&conn->needs_finish, __ATOMIC_RELAXED))
		return;
	RDEV_LOCKED(dev);
	if (!conn->needs_finish)
		return;
	set_needs_finish(conn, false);
	if (conn->uses_qp)
		dev->ops->qp_allow_sends(conn->qp, true);
	dev->conn_ops->finish(conn);
}

static int
get_result(struct rdev_qp *qp)
{
	struct rdev_conn *conn = qp->conn;
	uint8_t cause;
	int result;

	finish_if_due(conn);
	if (__atomic_load_n(&conn->result, __ATOMIC_ACQUIRE) > 0 &&
	    qp->obj.dev->ops->qp_find_failure != NULL)
		qp->obj.dev->ops->qp_find_failure(qp);
	cause = __atomic_load_n(&qp->cause, __ATOMIC_ACQUIRE);
	result = __atomic_load_n(&conn->result, __ATOMIC_ACQUIRE);
	/*
	 * If a connected QP has failed, return -EIO with the cause. RDMADEV_STATUS_FLUSHED does not
	 * count as a cause, because it is only a side effect of closing the connection. The reason
	 * for the closure is in conn->result, which is returned below.
	 */
	if (result > 0 && cause != RDMADEV_STATUS_OK && cause != RDMADEV_STATUS_FLUSHED)
		return rdev_fail(EIO, "the connection's QP has failed: %s",
				 rdmadev_status_str(cause));
	return result >= 0 ? result : rdev_conn_explain(conn, result);
}

int
rdmadev_conn_poll(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	if (qp == NULL)
		return rdev_null_argument();
	if (qp->conn == NULL)
		return rdev_fail(ENOTCONN, "the QP has not been connected by address");
	if (__atomic_load_n(&qp->conn->result, __ATOMIC_ACQUIRE) == 0)
		rdev_help_control(qp->obj.dev);
	return get_result(qp);
}

int
rdmadev_disconnect(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	if (qp == NULL)
		return rdev_null_argument();
	if (qp->conn == NULL)
		return rdev_fail(ENOTCONN, "the QP has not been connected by address");
	return rdmadev_qp_flush(handle);
}

/*
 * Wait until a QP's handshake has succeeded or failed. Treat -ECONNRESET as success: it means that
 * the handshake completed, and that the peer then disconnected before the next poll.
 */
int
rdev_conn_wait(struct rdmadev_qp *handle)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	for (;;) {
		const uint32_t changes = rdev_change_count(qp->obj.dev);
		int ret = rdev_check_running(qp->obj.dev) ?: get_result(qp);

		if (ret != 0)
			return ret == -ECONNRESET ? 0 : RTE_MIN(ret, 0);
		rdev_await_change(qp->obj.dev, changes, RDEV_NEVER);
	}
}

int
rdmadev_connect_wait(struct rdmadev_qp *qp, const char *ip, uint16_t port,
		     const struct rdmadev_connect_conf *conf)
{
	int ret = rdmadev_connect(qp, ip, port, conf);

	if (ret < 0)
		return ret;
	return rdev_conn_wait(qp);
}

int
rdev_conn_query(struct rdmadev *dev, const struct rdev_conn *conn, struct rdmadev_conn_info *out)
{
	RDEV_LOCKED(dev);
	struct rdmadev_conn_info info = conn->info;

	info.size = sizeof(info);
	return rdev_info_write("rdmadev_conn_info", out, &info);
}

int
rdmadev_conn_query(struct rdmadev_qp *handle, struct rdmadev_conn_info *info)
{
	struct rdev_qp *qp = rdev_qp_of(handle);

	if (qp == NULL || info == NULL)
		return rdev_null_argument();
	if (qp->conn == NULL)
		return rdev_fail(ENOTCONN, "the QP has not been connected by address");
	return rdev_conn_query(qp->obj.dev, qp->conn, info);
}
