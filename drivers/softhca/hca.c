/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* This file creates, resets and destroys a software HCA, and reads its counters. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_cycles.h>
#include <rte_ether.h>

#include "softhca/link/capture.h"
#include "softhca/link/frame.h"
#include "softhca/transport/qp.h"
#include "trace.h"

static void
init_shards(struct softhca *hca)
{
	for (uint32_t i = 0; i < SHCA_SHARDS; i++) {
		struct shca_shard *shard = &hca->shards[i];

		shard->hca = hca;
		shard->index = i;
		shard->next_timer = UINT64_MAX;
		TAILQ_INIT(&shard->active);
		TAILQ_INIT(&shard->busy);
		TAILQ_INIT(&shard->failed);
		STAILQ_INIT(&shard->inter_shard.packets);
	}
}

int
shca_apply_live(struct softhca *hca, const struct softhca_live *live, char why[SOFTHCA_WHY_SIZE])
{
	bool faulty = live->loss > 0 || live->dup > 0 || live->reorder > 0;
	int ret = 0;

	shca_lock_all(hca);
	for (uint32_t i = 0; faulty && i < SHCA_SHARDS; i++) {
		if (shca_faults_prepare(&hca->shards[i]) < 0) {
			ret = shca_explain(why, ENOMEM, "out of memory for fault injection");
			goto unlock;
		}
	}
	if (strcmp(live->pcap, "off") == 0) {
		shca_capture_stop(hca->link->capture);
	} else if (live->pcap[0] != '\0') {
		ret = shca_capture_start(live->pcap, &hca->link->capture, why);
		if (ret < 0)
			goto unlock;
	}
	hca->live = *live;
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		shca_faults_restart(&hca->shards[i]);
unlock:
	shca_unlock_all(hca);
	return ret;
}

int
softhca_create(const struct softhca_options *options, const struct softhca_bus *bus,
	       struct shca_link *link, struct softhca **out, char why[SOFTHCA_WHY_SIZE])
{
	struct softhca *hca;
	int ret;

	if (link == NULL) {
		ret = options->eth ? shca_eth_open(options, &link, why)
				   : shca_shm_open(options, &link, why);
		if (ret < 0)
			return ret;
	}
	hca = shca_zalloc(sizeof(*hca));
	if (hca == NULL) {
		link->ops->close(link);
		return shca_explain(why, ENOMEM, "out of memory for the software HCA");
	}
	hca->link = link;
	hca->bus = *bus;
	hca->profile = softhca_profile_of(options->model, options->vf, &options->variant);
	memcpy(hca->permanent_mac, link->mac, sizeof(link->mac));
	hca->mac_unassigned =
		options->vf && rte_is_zero_ether_addr((const struct rte_ether_addr *)options->mac);
	hca->free_mtt_entries = SHCA_CQ_MTT_ENTRIES;
	hca->blueflame = options->blueflame;
	hca->whole_writes = options->whole_writes;
	hca->infiniband = options->infiniband;
	hca->manager_delay_ms = options->sm_delay;
	hca->memic_busy = options->memic_busy;
	hca->memic = shca_bar_pages(SOFTHCA_MEMIC_WINDOW);
	hca->ticks_per_ms = rte_get_tsc_hz() / MS_PER_S;
	pthread_mutex_init(&hca->command_lock, NULL);
	pthread_mutex_init(&hca->live_lock, NULL);
	pthread_cond_init(&hca->live_changed, NULL);
	init_shards(hca);
	if (hca->memic == NULL || shca_tables_init(hca) < 0) {
		ret = shca_explain(why, ENOMEM, "out of memory for the software HCA");
		goto destroy;
	}
	shca_tear_down(hca);
	ret = shca_trace_open(hca, options->trace, why);
	if (ret < 0)
		goto destroy;
	ret = shca_apply_live(hca, &options->live, why);
	if (ret < 0)
		goto destroy;
	*out = hca;
	return 0;

destroy:
	softhca_destroy(hca);
	return ret;
}

void
softhca_destroy(struct softhca *hca)
{
	shca_objects_free_all(hca);
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		if (hca->shards[i].inter_shard.count > 0)
			shca_inter_shard_deliver(&hca->shards[i]);
	shca_tables_free(hca);
	shca_trace_close(hca);
	shca_capture_close(hca->link->capture);
	hca->link->ops->close(hca->link);
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		free(hca->shards[i].faults);
	if (hca->memic != NULL)
		munmap(hca->memic, SOFTHCA_MEMIC_WINDOW);
	pthread_mutex_destroy(&hca->command_lock);
	pthread_mutex_destroy(&hca->live_lock);
	pthread_cond_destroy(&hca->live_changed);
	free(hca);
}

const struct softhca_profile *
softhca_profile(const struct softhca *hca)
{
	return &hca->profile;
}

void
shca_tear_down(struct softhca *hca)
{
	shca_objects_free_all(hca);
	hca->port = (struct shca_port){.mtu = SHCA_DEFAULT_PORT_MTU,
				       .vport_mtu = SHCA_DEFAULT_PORT_MTU,
				       .description = "rdmadev software HCA"};
}

void
softhca_reset(struct softhca *hca)
{
	shca_lock_all(hca);
	shca_tear_down(hca);
	hca->phase = SHCA_DISABLED;
	hca->issi = 0;
	hca->host_atomics = hca->starts_down = false;
	hca->host_pages.count = hca->host_pages.wanted = 0;
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		memset(hca->shards[i].stats, 0, sizeof(hca->shards[i].stats));
	shca_unlock_all(hca);
}

struct softhca_link_info
softhca_link_info(const struct softhca *hca)
{
	return (struct softhca_link_info){hca->link->ip, hca->link->mtu ?: SHCA_MAX_IP_MTU,
					  &hca->link->ifindex, hca->link->needs_training};
}

int
softhca_link_shortage(const struct softhca *hca, uint64_t *age_ms)
{
	const uint64_t at = __atomic_load_n(&hca->link->shortage_at, __ATOMIC_ACQUIRE);
	const uint64_t now = rte_rdtsc();

	*age_ms = (now - RTE_MIN(at, now)) / hca->ticks_per_ms;
	return __atomic_load_n(&hca->link->shortage, __ATOMIC_RELAXED);
}

int
softhca_fd(const struct softhca *hca)
{
	return hca->link->fd;
}

uint8_t *
softhca_uar_page(struct softhca *hca, uint32_t number)
{
	struct shca_uar *uar = shca_find(hca, SHCA_UAR, number);

	return uar != NULL ? uar->page : NULL;
}

void
shca_lock_all(struct softhca *hca)
{
	pthread_mutex_lock(&hca->command_lock);
	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		yield_lock(&hca->shards[i].lock);
}

void
shca_unlock_all(struct softhca *hca)
{
	for (uint32_t i = 0; i < SHCA_SHARDS; i++) {
		/* The caller may have changed or freed any object. */
		hca->shards[i].epoch++;
		hca->shards[i].recent = (struct shca_recent){0};
		shca_shard_release(&hca->shards[i]);
	}
	pthread_mutex_unlock(&hca->command_lock);
}

uint64_t
shca_stat_sum(const struct softhca *hca, enum shca_stat stat)
{
	uint64_t sum = __atomic_load_n(&hca->link->stats[stat], __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < SHCA_SHARDS; i++)
		sum += hca->shards[i].stats[stat];
	return sum;
}

const char *
softhca_counter(struct softhca *hca, unsigned int index, uint64_t *value)
{
	static const char *const names[SHCA_STATS] = {
		[SHCA_RX_MALFORMED] = "rx_drop_malformed",
		[SHCA_RX_TRUNCATED] = "rx_drop_truncated",
		[SHCA_RX_BAD_ICRC] = "rx_drop_bad_icrc",
		[SHCA_RX_NO_RULE] = "rx_drop_no_rule",
		[SHCA_RX_MISSED] = "rx_drop_missed",
		[SHCA_RX_MISADDRESSED] = "rx_drop_misaddressed",
		[SHCA_RX_NO_QP] = "rx_drop_no_qp",
		[SHCA_RX_BAD_QKEY] = "rx_drop_bad_qkey",
		[SHCA_RX_STALE] = "rx_drop_stale",
		[SHCA_PORT_DROPS] = "port_drops",
		[SHCA_TX_NO_PEER] = "tx_drop_no_peer",
		[SHCA_TX_STALLED] = "tx_drop_stalled",
		[SHCA_LINK_REFUSED] = "link_refused",
		[SHCA_BAD_DOORBELLS] = "bad_doorbells",
		[SHCA_EVENTS_LOST] = "events_lost",
		[SHCA_FAULT_LOST] = "fault_lost",
		[SHCA_FAULT_DUPLICATED] = "fault_duplicated",
		[SHCA_FAULT_REORDERED] = "fault_reordered",
		[SHCA_COMMANDS] = "commands",
		[SHCA_COMMANDS_HELD] = "commands_held",
	};

	if (index >= SHCA_STATS - SHCA_RX_MALFORMED)
		return NULL;
	shca_lock_all(hca);
	*value = shca_stat_sum(hca, SHCA_RX_MALFORMED + index);
	shca_unlock_all(hca);
	return names[SHCA_RX_MALFORMED + index];
}
