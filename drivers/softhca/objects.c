/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file allocates and numbers the firmware's objects, and releases their resources and
 * references when they are destroyed.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "dma.h"
#include "softhca/transport/qp.h"
#include "softhca/transport/steering.h"

#define SPARSE_LOG_STEP 2
/*
 * The number of QPs that can be created is the advertised maximum minus this value, as on a real
 * card. The entry SHCA_REPORT_QP_LIMIT in fw/reports.c gives the error for one QP too many.
 */
#define RESERVED_QPS 200

/*
 * This table gives the size of each kind of object, and the log2 of its maximum count (log_max).
 * The counts are our own choice, and are lower than a real card's. If log_max is 0, the count
 * depends on which card model is emulated.
 */
static const struct {
	size_t size;
	uint8_t log_max;
	uint8_t first; /* First slot that can be allocated. Lower slots are reserved. */
	/*
	 * Some emulated cards give their objects large, non-consecutive numbers. On those cards,
	 * the numbers of this kind of object start from this value. If it is 0, the numbers are
	 * small and consecutive on every card.
	 */
	uint32_t sparse_base;
} kinds[SHCA_KINDS] = {
	[SHCA_FLOW] = {sizeof(struct shca_flow), 12, 1, 0},
	[SHCA_FLOW_GROUP] = {sizeof(struct shca_flow_group), 10, 1, 0},
	[SHCA_FLOW_TABLE] = {sizeof(struct shca_flow_table), 8, 1, 0x40001},
	[SHCA_TIR] = {sizeof(struct shca_tir), 10, 1, 0x10000},
	[SHCA_RQT] = {sizeof(struct shca_rqt), 10, 1, 0x20000},
	[SHCA_MEMBER] = {sizeof(struct shca_member), 12, 1, 0},
	[SHCA_TIS] = {sizeof(struct shca_tis), 10, 1, 0x30000},
	[SHCA_TRANSPORT_DOMAIN] = {sizeof(struct shca_object), 12, 1, 0x50000},
	[SHCA_XRC_SRQ] = {sizeof(struct shca_xrc_srq), 8, 1, 0},
	[SHCA_XRCD] = {sizeof(struct shca_object), 8, 1, 0},
	[SHCA_USER] = {sizeof(struct shca_object), 12, 1, 0},
	[SHCA_QP] = {sizeof(struct shca_qp), 0, 1, 0x180000},
	[SHCA_SRQ] = {sizeof(struct shca_srq), 16, 1, 0x900000},
	[SHCA_CQ] = {sizeof(struct shca_cq), 16, 1, 0xa00000},
	[SHCA_EQ] = {sizeof(struct shca_eq), 6, 1, 0},
	/*
	 * Mkey indices start at 2. Index 1 would give the lkey 0x100, which mlx5 reserves to mark
	 * the end of a scatter list.
	 */
	[SHCA_MKEY] = {sizeof(struct shca_mkey), SHCA_LOG_MKEYS, 2, 0xe00000},
	[SHCA_UMEM] = {sizeof(struct shca_umem), 19, 1, 0x800000},
	[SHCA_MEMIC] = {sizeof(struct shca_block), 8, 1, 0},
	[SHCA_ICM] = {sizeof(struct shca_block), 13, 1, 0},
	[SHCA_COUNTER_SET] = {sizeof(struct shca_counter_set), 0, 1, 0},
	/* The first four pages of the BAR are not available as UARs. */
	[SHCA_UAR] = {sizeof(struct shca_uar), 0, 4, 0},
	[SHCA_PD] = {sizeof(struct shca_object), 16, 1, 0x700000},
};

void *
shca_zalloc(size_t size)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));

	return memory != NULL ? memset(memory, 0, size) : NULL;
}

uint8_t *
shca_bar_pages(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages != MAP_FAILED ? pages : NULL;
}

static uint32_t
table_size(const struct softhca *hca, enum shca_kind kind)
{
	switch (kind) {
	case SHCA_QP:
		return UINT32_C(1) << hca->profile.log_max_qp;
	case SHCA_COUNTER_SET:
		return hca->profile.counter_sets + kinds[kind].first;
	case SHCA_UAR:
		return hca->profile.uar_pages;
	default:
		return UINT32_C(1) << kinds[kind].log_max;
	}
}

uint8_t
shca_log_max_objects(const struct softhca *hca, enum shca_kind kind)
{
	return rte_log2_u32(hca->tables[kind].size);
}

static bool
has_random_numbers(const struct softhca *hca, enum shca_kind kind)
{
	return kind == SHCA_MKEY && !hca->profile.variant.reuse_mkeys;
}

int
shca_tables_init(struct softhca *hca)
{
	for (int kind = 0; kind < SHCA_KINDS; kind++) {
		struct shca_table *table = &hca->tables[kind];

		table->size = table_size(hca, kind);
		table->capacity =
			table->size - (kind == SHCA_QP ? RESERVED_QPS : kinds[kind].first);
		if (has_random_numbers(hca, kind)) {
			if (shca_mkey_pool_init(&hca->mkey_pool, &table->base) < 0)
				return -ENOMEM;
		} else if (hca->profile.sparse_numbers && kinds[kind].sparse_base != 0) {
			table->base = kinds[kind].sparse_base;
			table->log_step = SPARSE_LOG_STEP;
		}
		table->next = kinds[kind].first;
		table->slots = calloc(table->size, sizeof(struct shca_object *));
		if (table->slots == NULL)
			return -ENOMEM;
	}
	return 0;
}

void
shca_tables_free(struct softhca *hca)
{
	for (int kind = 0; kind < SHCA_KINDS; kind++)
		free(hca->tables[kind].slots);
	free(hca->mkey_pool.ring);
}

static uint32_t
take_slot(struct softhca *hca, enum shca_kind kind)
{
	struct shca_table *table = &hca->tables[kind];
	uint32_t slot;

	if (has_random_numbers(hca, kind))
		return shca_mkey_pool_take(&hca->mkey_pool);
	do {
		slot = table->next;
		table->next = slot + 1 < table->size ? slot + 1 : kinds[kind].first;
	} while (table->slots[slot] != NULL);
	return slot;
}

static void
free_slot(struct softhca *hca, enum shca_kind kind, uint32_t slot)
{
	struct shca_table *table = &hca->tables[kind];

	table->slots[slot] = NULL;
	table->count--;
	if (has_random_numbers(hca, kind))
		shca_mkey_pool_give(&hca->mkey_pool, slot);
	else if (kind == SHCA_MKEY)
		table->next = RTE_MIN(table->next, slot);
}

void *
shca_object_new(struct softhca *hca, enum shca_kind kind)
{
	struct shca_table *table = &hca->tables[kind];
	struct shca_object *obj;
	uint32_t slot;

	if (table->count == table->capacity)
		return NULL;
	obj = shca_zalloc(kinds[kind].size);
	if (obj == NULL)
		return NULL;
	slot = take_slot(hca, kind);
	obj->id = table->base + (slot << table->log_step);
	table->slots[slot] = obj;
	table->count++;
	return obj;
}

void
shca_sharing_add(struct shca_sharing *sharing, uint32_t shard, int qps)
{
	uint32_t others = sharing->shards & ~(UINT32_C(1) << shard);

	sharing->qps[shard] += qps;
	/*
	 * Update the mask of the shards (groups of QPs) that use this queue. The store is atomic
	 * because softhca_poll() reads the mask without a lock.
	 */
	__atomic_store_n(&sharing->shards, others | (uint32_t)(sharing->qps[shard] > 0) << shard,
			 __ATOMIC_RELAXED);
}

static void
put_ref(void *held)
{
	if (held != NULL)
		((struct shca_object *)held)->users--;
}

static void
release_qp(struct shca_qp *qp)
{
	if (qp->shard != NULL) {
		shca_qp_reset(qp);
		shca_qp_adjust_shard_counts(qp, -1);
		if (qp->is_qp1)
			qp->shard->hca->qp1 = NULL;
	}
	shca_pages_release(&qp->sq_ring);
	shca_pages_release(&qp->rq.pages);
	shca_pages_release(&qp->record);
	put_ref(qp->pd);
	put_ref(qp->uar);
	put_ref(qp->send_cq);
	put_ref(qp->recv_cq);
	put_ref(qp->srq);
	put_ref(qp->tis);
	free(qp->sends);
}

void
shca_action_release(struct shca_action *action)
{
	for (uint32_t i = 0; i < action->tir_count; i++)
		put_ref(action->tirs[i]);
	put_ref(action->next_table);
}

void
shca_rqt_empty(struct shca_rqt *rqt)
{
	while (rqt->size > 0)
		put_ref(rqt->rqs[--rqt->size]);
}

static void
release_steering(struct softhca *hca, enum shca_kind kind, struct shca_object *obj)
{
	struct shca_flow_table *table = (struct shca_flow_table *)obj;
	struct shca_member *member = (struct shca_member *)obj;
	struct shca_flow *flow = (struct shca_flow *)obj;
	struct shca_tir *tir = (struct shca_tir *)obj;

	if (kind == SHCA_FLOW) {
		LIST_REMOVE(flow, link);
		put_ref(flow->group);
		shca_action_release(&flow->action);
	} else if (kind == SHCA_FLOW_GROUP) {
		put_ref(((struct shca_flow_group *)obj)->table);
	} else if (kind == SHCA_FLOW_TABLE) {
		put_ref(table->on_miss);
		if (hca->root_table == table)
			hca->root_table = NULL;
	} else if (kind == SHCA_TIR) {
		put_ref(tir->rq);
		put_ref(tir->rqt);
		put_ref(tir->domain);
	} else if (kind == SHCA_RQT) {
		shca_rqt_empty((struct shca_rqt *)obj);
	} else if (kind == SHCA_TIS) {
		put_ref(((struct shca_tis *)obj)->domain);
	} else if (kind == SHCA_MEMBER) {
		LIST_REMOVE(member, link);
		put_ref(member->qp);
	}
}

static void
release(struct softhca *hca, enum shca_kind kind, struct shca_object *obj)
{
	union {
		struct shca_object *obj;
		struct shca_qp *qp;
		struct shca_srq *srq;
		struct shca_cq *cq;
		struct shca_eq *eq;
		struct shca_mkey *mkey;
		struct shca_umem *umem;
		struct shca_uar *uar;
		struct shca_block *block;
		struct shca_xrc_srq *xrc_srq;
	} as = {obj};

	switch (kind) {
	case SHCA_QP:
		release_qp(as.qp);
		break;
	case SHCA_SRQ:
		shca_pages_release(&as.srq->ring.pages);
		shca_pages_release(&as.srq->record);
		put_ref(as.srq->ring.pd);
		break;
	case SHCA_XRC_SRQ:
		put_ref(as.xrc_srq->domain);
		put_ref(as.xrc_srq->cq);
		put_ref(as.xrc_srq->pd);
		break;
	case SHCA_CQ:
		shca_cq_cancel_delayed_event(as.cq);
		hca->free_mtt_entries += as.cq->mtt_entries;
		shca_pages_release(&as.cq->ring);
		shca_pages_release(&as.cq->record);
		put_ref(as.cq->eq);
		put_ref(as.cq->uar);
		break;
	case SHCA_EQ:
		shca_pages_release(&as.eq->ring);
		put_ref(as.eq->uar);
		break;
	case SHCA_MKEY:
		shca_pages_release(&as.mkey->pages);
		put_ref(as.mkey->pd);
		put_ref(as.mkey->block);
		break;
	case SHCA_UMEM:
		shca_pages_release(&as.umem->pages);
		break;
	case SHCA_UAR:
		if (as.uar->page != NULL)
			munmap(as.uar->page, PRM_ADAPTER_PAGE_SIZE);
		break;
	case SHCA_ICM:
		free(as.block->bytes);
		break;
	default:
		release_steering(hca, kind, obj);
		break;
	}
}

void
shca_object_free(struct softhca *hca, enum shca_kind kind, struct shca_object *obj)
{
	release(hca, kind, obj);
	free_slot(hca, kind, shca_slot_of(&hca->tables[kind], obj->id));
	free(obj);
}

/*
 * Unlink the flow tables from each other, by clearing their on_miss pointers, before freeing them
 * all. Freeing a table follows its on_miss pointer, which could otherwise lead to a table that was
 * freed earlier.
 */
static void
unchain_tables(const struct softhca *hca)
{
	const struct shca_table *all = &hca->tables[SHCA_FLOW_TABLE];

	for (uint32_t slot = 0; slot < all->size && all->count > 0; slot++)
		if (all->slots[slot] != NULL)
			((struct shca_flow_table *)all->slots[slot])->on_miss = NULL;
}

void
shca_objects_free_all(struct softhca *hca)
{
	unchain_tables(hca);
	for (int kind = 0; kind < SHCA_KINDS; kind++)
		for (uint32_t id = 0; hca->tables[kind].count > 0; id++)
			if (hca->tables[kind].slots[id] != NULL)
				shca_object_free(hca, kind, hca->tables[kind].slots[id]);
	for (uint32_t i = 0; i < SHCA_SHARDS; i++) {
		shca_peers_free(&hca->shards[i]);
		shca_timers_free(&hca->shards[i]);
	}
}
