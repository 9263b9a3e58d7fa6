/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file manages the completion channel through which the kernel wakes a CQ's sleeper. */

#include <fcntl.h>

#include "private_fd.h"
#include "uverbs.h"

int
uverbs_channel_create(const struct uverbs_port *port, struct ibv_comp_channel **out)
{
	*out = ibv_create_comp_channel(port->context);
	if (*out == NULL)
		return uverbs_fail(errno, "create a waitable CQ");
	fcntl(private_fd((*out)->fd), F_SETFL, O_NONBLOCK);
	return 0;
}

void
uverbs_channel_destroy(struct ibv_comp_channel *channel)
{
	if (channel == NULL)
		return;
	private_fd_forget(channel->fd);
	ibv_destroy_comp_channel(channel);
}

/*
 * ibv_destroy_cq() waits until every event that was read has been acknowledged. The thread must
 * therefore not be cancelled between those two calls.
 */
uint32_t
uverbs_channel_clear(struct ibv_comp_channel *channel)
{
	uint32_t events = 0;
	struct ibv_cq *cq;
	int cancel_state;
	void *context;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (; ibv_get_cq_event(channel, &cq, &context) == 0; events++)
		ibv_ack_cq_events(cq, 1);
	pthread_setcancelstate(cancel_state, NULL);
	return events;
}
