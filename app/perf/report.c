/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The output: perftest's table as it is measured, or one JSON document at the end. */

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include <jansson.h>

#include "perf.h"

#define RULE \
	"---------------------------------------------------------------------------------------"
#define SMALL_PAGE_LIMIT 65536

static __thread bool silent;
static __thread bool begun;
static __thread json_t *document;

void
report_silence(void)
{
	silent = true;
}

static bool
is_huge(const struct rdmadev_info *info)
{
	return info->page_size > SMALL_PAGE_LIMIT;
}

static void
print_address(const struct session *s, const char *side, const struct rdmadev_endpoint *endpoint)
{
	char gid[RDMADEV_GID_STRLEN];

	printf(" %-16s: GID %s QPN 0x%06x", side, rdmadev_gid_format(endpoint->gid, gid),
	       endpoint->qpn);
	if (!s->by_address)
		printf(" PSN 0x%06x", endpoint->psn);
	putchar('\n');
}

static void
print_header(const struct session *s)
{
	const struct rdmadev_info *info = rdmadev_info(s->dev);
	const struct perf_options *o = s->options;

	printf(RULE "\n                    %s\n", o->test->title);
	printf(" Device          : %s (%s)%s\n", info->name, info->description,
	       o->device == NULL ? ", by default" : "");
	printf(" Driver          : rdmadev %s, %s\n", rdmadev_version(), info->driver);
	printf(" Memory          : %" PRIu64 " KiB %s\n", info->page_size >> 10,
	       is_huge(info) ? "hugepages" : "pages, no hugepages");
	if (o->dm)
		printf(" Buffers         : on-chip memory\n");
	printf(" Connection type : %s%s\n", o->datagrams ? "UD" : "RC",
	       s->by_address ? ", made by address" : "");
	printf(" TX depth        : %" PRIu64 "\n", o->tx_depth);
	if (o->test->bandwidth)
		printf(" CQ Moderation   : %" PRIu64 "\n Post List       : %" PRIu64 "\n",
		       o->cq_mod, o->post_list);
	printf(" Mtu             : %u[B]\n", s->mtu);
	if (perf_fetches(o->test))
		printf(" Outstand reads  : %u\n",
		       RTE_MIN(s->local.max_reads_in, s->peer.max_reads_in));
	else
		printf(" Max inline data : %u[B]\n", s->inline_size);
	if (o->verify)
		printf(" Verify          : ON, and the figures include it\n");
	print_address(s, "local address", &s->local);
	print_address(s, "remote address", &s->peer);
	puts(RULE);
	if (o->test->bandwidth)
		puts(" #bytes     #iterations    BW peak[MiB/sec]    BW average[MiB/sec]   "
		     "MsgRate[Mpps]");
	else if (s->channel.is_client || !perf_fetches(o->test))
		puts(" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    "
		     "t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% "
		     "percentile[usec]");
	else
		puts(" The client has the figures.");
	fflush(stdout);
}

static void
set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string(text));
}

static void
set_switch(json_t *object, const char *key, bool on)
{
	set_text(object, key, on ? "ON" : "OFF");
}

static void
set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

/* A server repeats its client's figures, and JSON has no word for one that is not a number. */
static void
set_figure(json_t *object, const char *key, double figure)
{
	json_object_set_new(object, key, isfinite(figure) ? json_real(figure) : json_null());
}

static json_t *
test_info(const struct session *s)
{
	const struct rdmadev_info *info = rdmadev_info(s->dev);
	const struct perf_options *o = s->options;
	char gid[RDMADEV_GID_STRLEN];
	json_t *object = json_object();

	set_text(object, "test", o->test->json_name);
	set_text(object, "Device", info->name);
	set_count(object, "Number_of_qps", 1);
	set_text(object, "Transport_type", "IB");
	set_text(object, "Connection_type", o->datagrams ? "UD" : "RC");
	set_text(object, "Link_type", "Ethernet");
	set_text(object, "Data_ex_method", s->channel.queues != NULL ? "rdma_cm" : "Ethernet");
	set_switch(object, "Using_SRQ", false);
	set_switch(object, "rdma_cm_QPs", s->by_address);
	set_count(object, "Mtu", s->mtu);
	set_count(object, "TX_depth", o->tx_depth);
	if (o->test->verb == PERF_SEND)
		set_count(object, "RX_depth", s->rx_depth);
	set_count(object, "CQ_Moderation", o->cq_mod);
	set_count(object, "Post_List", o->post_list);
	if (perf_fetches(o->test))
		set_count(object, "Outstand_reads",
			  RTE_MIN(s->local.max_reads_in, s->peer.max_reads_in));
	else
		set_count(object, "Max_inline_data", s->inline_size);

	set_text(object, "Version", rdmadev_version());
	set_text(object, "Driver", info->driver);
	set_text(object, "Device_description", info->description);
	set_switch(object, "Software_device", (info->caps & RDMADEV_CAP_SOFTWARE) != 0);
	set_switch(object, "Hugepages", is_huge(info));
	set_switch(object, "Verify", o->verify);
	set_switch(object, "On_chip_memory", o->dm);
	set_text(object, "Local_GID", rdmadev_gid_format(s->local.gid, gid));
	set_text(object, "Remote_GID", rdmadev_gid_format(s->peer.gid, gid));
	return object;
}

void
report_header(const struct session *s)
{
	begun = !silent;
	if (begun && s->options->json)
		document = json_pack("{s:o, s:[]}", "test_info", test_info(s), "results");
	else if (begun)
		print_header(s);
}

static json_t *
new_row(uint64_t size, uint64_t iterations)
{
	json_t *row = json_object();

	set_count(row, "MsgSize", size);
	set_count(row, "n_iterations", iterations);
	return json_array_append_new(json_object_get(document, "results"), row) == 0 ? row : NULL;
}

void
report_latency(const struct session *s, const struct latency_result *r)
{
	json_t *row;

	if (!begun)
		return;
	if (!s->options->json) {
		printf(" %-7u %-13" PRIu64
		       " %-14.2f %-12.2f %-18.2f %-14.2f %-15.2f %-22.2f %.2f\n",
		       s->size, s->options->iterations, r->min, r->max, r->median, r->mean,
		       r->deviation, r->p99, r->p99_9);
		fflush(stdout);
		return;
	}
	row = new_row(s->size, s->options->iterations);
	set_figure(row, "t_min", r->min);
	set_figure(row, "t_max", r->max);
	set_figure(row, "t_typical", r->median);
	set_figure(row, "t_avg", r->mean);
	set_figure(row, "t_stdev", r->deviation);
	set_figure(row, "percentile_99", r->p99);
	set_figure(row, "percentile_99.9", r->p99_9);
}

void
report_bandwidth(const struct session *s, const struct bandwidth_result *r)
{
	json_t *row;

	if (!begun)
		return;
	if (!s->options->json) {
		printf(" %-10" PRIu64 " %-14" PRIu64 " %-19.2f %-21.2f %.6f\n", r->size,
		       r->iterations, r->peak, r->average, r->mpps);
		fflush(stdout);
		return;
	}
	row = new_row(r->size, r->iterations);
	set_figure(row, "BW_peak", r->peak);
	set_figure(row, "BW_average", r->average);
	set_figure(row, "MsgRate", r->mpps);
}

void
report_end(const struct perf_options *options)
{
	if (begun && options->json) {
		if (perf_failure() != NULL)
			set_text(document, "error", perf_failure());
		json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(8));
		json_decref(document);
		putchar('\n');
	} else if (begun) {
		puts(RULE);
	}
	if (fflush(stdout) != 0 || ferror(stdout))
		perf_record(1, "cannot write to the standard output");
	if (!silent && perf_failure() != NULL)
		fprintf(stderr, "rdmadev-perf: %s\n", perf_failure());
}
