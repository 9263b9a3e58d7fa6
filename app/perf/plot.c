/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* --plot: the distribution of one size, or a sweep of many. */

#include <inttypes.h>
#include <math.h>

#include "report.h"
#include "svg.h"

#define WIDTH 900
#define HEIGHT 400
#define MARGIN 80

/** One of @p columns side by side. */
static struct chart
panel(FILE *to, int column, int columns)
{
	double pitch = (double)(WIDTH - 36) / columns;

	return (struct chart){.to = to,
			      .left = MARGIN + column * pitch,
			      .top = SVG_HEADING + 24,
			      .width = pitch - MARGIN,
			      .height = HEIGHT - SVG_HEADING - 76};
}

static void
plot_histogram(struct chart chart, const struct latency_result *l, const char *time)
{
	chart.x = (struct axis){AXIS_LOG, time, l->min, l->max};
	chart.y = (struct axis){AXIS_LOG, "Samples", 0.5, 1};
	for (size_t i = 0; i < STATS_BINS; i++)
		chart.y.max = fmax(chart.y.max, (double)l->bins[i]);
	chart_frame(&chart);
	for (size_t i = 0; i < STATS_BINS; i++)
		if (l->bins[i] > 0)
			chart_bar(&chart, stats_bin_edge(l, i), stats_bin_edge(l, i + 1),
				  (double)l->bins[i]);
}

/* It stops where the samples do. */
static void
plot_percentiles(struct chart chart, const struct latency_result *l, const char *time)
{
	size_t points = RTE_MIN((size_t)(STATS_STEPS_PER_NINE * log10((double)l->count)) + 1,
				(size_t)STATS_CURVE);
	double nines[STATS_CURVE] = {0};

	for (size_t i = 0; i < points; i++)
		nines[i] = (double)i / STATS_STEPS_PER_NINE;
	chart.x = (struct axis){AXIS_NINES, "Percentile", 0, fmax(ceil(nines[points - 1]), 1)};
	chart.y = (struct axis){AXIS_LOG, time, l->min, l->max};
	chart_frame(&chart);
	chart_line(&chart, NULL, nines, l->curve, points);
	chart_line(&chart, "maximum", (double[]){0, chart.x.max}, (double[]){l->max, l->max}, 2);
}

static void
plot_sweep(struct chart chart, const struct report *report, const char *const *names,
	   const size_t *fields, size_t lines, double unit)
{
	double sizes[REPORT_MAX_ROWS], ys[4][REPORT_MAX_ROWS];

	chart.x = (struct axis){AXIS_BYTES, "Message size [bytes]", (double)report->results[0].size,
				(double)report->results[report->count - 1].size};
	chart.y.min = INFINITY;
	for (size_t i = 0; i < report->count; i++) {
		sizes[i] = (double)report->results[i].size;
		for (size_t line = 0; line < lines; line++) {
			ys[line][i] = *(const double *)((const char *)&report->results[i] +
							fields[line]) /
				      unit;
			chart.y.min = fmin(chart.y.min, ys[line][i]);
			chart.y.max = fmax(chart.y.max, ys[line][i]);
		}
	}
	chart_frame(&chart);
	for (size_t line = 0; line < lines; line++)
		chart_line(&chart, names != NULL ? names[line] : NULL, sizes, ys[line],
			   report->count);
}

static void
plot_latency_sweep(const struct report *report, FILE *to, const char *time)
{
	static const char *const names[] = {"median", "99%", "99.9%", "maximum"};
	static const size_t fields[] = {
		offsetof(struct result, latency.median), offsetof(struct result, latency.p99),
		offsetof(struct result, latency.p99_9), offsetof(struct result, latency.max)};
	struct chart chart = panel(to, 0, 1);

	chart.y = (struct axis){.kind = AXIS_LOG, .label = time};
	plot_sweep(chart, report, names, fields, RTE_DIM(fields), 1);
}

static void
plot_bandwidth_sweep(const struct report *report, FILE *to)
{
	struct chart left = panel(to, 0, 2), right = panel(to, 1, 2);
	char label[32];

	snprintf(label, sizeof(label), "BW average [%s]", report_bandwidth_name(report->options));
	left.y.label = label;
	right.y.label = "MsgRate [Mpps]";
	plot_sweep(left, report, NULL, (size_t[]){offsetof(struct result, average)}, 1,
		   report_bandwidth_unit(report->options));
	plot_sweep(right, report, NULL, (size_t[]){offsetof(struct result, mpps)}, 1, 1);
}

void
plot_results(const struct report *report, FILE *to)
{
	const struct perf_options *o = report->options;
	const struct result *first = &report->results[0];
	char subtitle[256], time[80];
	int used = snprintf(subtitle, sizeof(subtitle), "%.60s: %.100s",
			    json_string_value(json_object_get(report->info, "Device")),
			    json_string_value(json_object_get(report->info, "Device_description")));

	if (report->count == 1)
		snprintf(subtitle + used, sizeof(subtitle) - used,
			 ". %" PRIu64 " samples of %" PRIu64 " bytes.", first->latency.count,
			 first->size);
	snprintf(time, sizeof(time), "%s [%s]", report_sample_name(o), report_time_name(o));
	svg_begin(to, WIDTH, HEIGHT, report_title(o), subtitle);
	if (report->count == 1) {
		plot_histogram(panel(to, 0, 2), &first->latency, time);
		plot_percentiles(panel(to, 1, 2), &first->latency, time);
	} else if (o->test->bandwidth) {
		plot_bandwidth_sweep(report, to);
	} else {
		plot_latency_sweep(report, to, time);
	}
	svg_end(to);
}
