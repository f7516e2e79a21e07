// SPDX-License-Identifier: BSD-2-Clause
#include "formats/svg_timeline.h"

#include <math.h>

#include "profile/pause.h"
#include "report/wording.h"
#include "util/clock.h"
#include "view/delay.h"

#define MIN_SLICES 3
#define CAPTION 16
#define CHART 70
#define DROPS 9
/* The least rate that fills the strip of drops, so that a stray drop does not look like a flood. */
#define FULL_DROP_RATE 1000
#define AXIS 20
#define MAX_MARKS 12
#define DROP_COLOUR "#c0392b"
#define WAITS 30
#define WAIT_COLOUR "#7d3c98"

struct chart {
	const struct timeline *timeline;
	size_t count;
	int left, top, width;
	FILE *out;
};

/* The strip of the longest waits has its own caption, under the axis. */
static int waits_height(const struct profile *profile)
{
	/* A pause would look like a calm stretch. */
	return profile->series[MEASURE_DELAY].total && !measure_paused_ns(profile, MEASURE_DELAY)
		       ? CAPTION + WAITS
		       : 0;
}

int svg_timeline_height(const struct result *result)
{
	const struct profile *profile = result->profile;

	return !result->diff && timeline_count(&profile->timeline) >= MIN_SLICES &&
			       profile->series[profile->first_measure].total
		       ? CAPTION + CHART + DROPS + AXIS + waits_height(profile)
		       : 0;
}

static double x_at(const struct chart *chart, uint64_t ns)
{
	const struct timeline *timeline = chart->timeline;

	return chart->left + (double)chart->width * (ns - timeline->start_ns) /
				     (timeline->end_ns - timeline->start_ns);
}

static void write_bar(const struct chart *chart, size_t index, double y, double height,
		      const char *colour, const char *what)
{
	uint64_t start = timeline_start_ns(chart->timeline, index);
	double x = x_at(chart, start);

	fprintf(chart->out,
		"<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\">"
		"<title>%s s: %s</title></rect>\n",
		x, y, x_at(chart, timeline_start_ns(chart->timeline, index + 1)) - x, height,
		colour, timeline_seconds(start).text, what);
}

/* A unit comes from a file, so the captions have only the measure's name. */
static struct phrase caption_of(const struct selection *selection, double peak)
{
	struct phrase caption = {};

	if (selection->series->period_ns != UNMEASURED)
		return phrase_peak(selection, peak);
	phrase_append(caption, "peak %s/s", figure_count(peak).text);
	return caption;
}

static void write_stages(const struct chart *chart, const struct selection *selection,
			 const double *rates)
{
	double peak = 0;

	for (size_t i = 0; i < chart->count; i++) {
		double sum = 0;

		for (enum stage stage = 0; stage < STAGES; stage++)
			sum += rates[stage * chart->count + i];
		peak = fmax(peak, sum);
	}
	fprintf(chart->out, "<text class=\"note\" x=\"%d\" y=\"%d\">Over time, by %s: %s</text>\n",
		chart->left, chart->top + CAPTION - 5,
		selection_measure(selection) == MEASURE_DELAY ? "cause" : "stage",
		caption_of(selection, peak).text);
	for (size_t i = 0; peak && i < chart->count; i++) {
		double y = chart->top + CAPTION + CHART;

		for (enum stage stage = 0; stage < STAGES; stage++) {
			double height = CHART * rates[stage * chart->count + i] / peak;

			y -= height;
			if (height > 0)
				write_bar(chart, i, y, height, stage_colour(stage),
					  stage_name(stage));
		}
	}
}

static void write_drops(const struct chart *chart, const struct selection *selection,
			const double *rates)
{
	double peak = 0, full;

	for (size_t i = 0; i < chart->count; i++)
		peak = fmax(peak, rates[i]);
	full = fmax(peak, FULL_DROP_RATE);
	if (!peak)
		return;
	fprintf(chart->out,
		"<text x=\"%d\" y=\"%d\" text-anchor=\"end\" style=\"fill: " DROP_COLOUR
		"\">Drops, below: %s%s</text>\n",
		chart->left + chart->width, chart->top + CAPTION - 5,
		caption_of(selection, peak).text,
		peak < full ? phrase_of(", on a scale of %s/s", figure_count(full).text).text : "");
	for (size_t i = 0; i < chart->count; i++) {
		struct phrase what = {};

		phrase_append(what, "%s drops/s", figure_count(rates[i]).text);
		if (rates[i])
			write_bar(chart, i, chart->top + CAPTION + CHART + 1,
				  1 + (DROPS - 2) * rates[i] / full, DROP_COLOUR, what.text);
	}
}

static void draw_waits(const struct chart *chart, const double *longest)
{
	int top = chart->top + CAPTION + CHART + DROPS + AXIS;
	double peak = 0;

	for (size_t i = 0; i < chart->count; i++)
		peak = fmax(peak, longest[i]);
	if (!peak)
		return;
	fprintf(chart->out,
		"<text x=\"%d\" y=\"%d\" style=\"fill: " WAIT_COLOUR
		"\">The longest wait that ended in each slice: peak %s</text>\n"
		"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f8f9f9\"/>\n",
		chart->left, top + CAPTION - 5, figure_time(peak).text, chart->left, top + CAPTION,
		chart->width, WAITS);
	for (size_t i = 0; i < chart->count; i++) {
		double height = 1 + (WAITS - 1) * longest[i] / peak;

		if (longest[i])
			write_bar(chart, i, top + CAPTION + WAITS - height, height, WAIT_COLOUR,
				  phrase_of("a wait of %s", figure_time(longest[i]).text).text);
	}
}

static int write_waits(const struct chart *chart, const struct result *result)
{
	struct selection slow;
	int err = selection_make(&slow, result->profile, result->options, MEASURE_DELAY);
	double *longest = err ? NULL : delay_longest(&slow, &every_subject);

	if (longest)
		draw_waits(chart, longest);
	err = longest ? 0 : -ENOMEM;
	free(longest);
	selection_free(&slow);
	return err;
}

/* At every 1, 2 or 5 times a power of ten. */
static void write_axis(const struct chart *chart)
{
	const struct timeline *timeline = chart->timeline;
	uint64_t step = SLICE_NS;

	for (int i = 0; (timeline->end_ns - timeline->start_ns) / step > MAX_MARKS; i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	for (uint64_t ns = (timeline->start_ns + step - 1) / step * step;
	     x_at(chart, ns) < chart->left + chart->width - 40; ns += step)
		fprintf(chart->out,
			"<path d=\"M%.1f %dv%d\" stroke=\"#aeb6bf\"/>"
			"<text class=\"note\" x=\"%.1f\" y=\"%d\">%.10g s</text>\n",
			x_at(chart, ns), chart->top + CAPTION + CHART, DROPS + 12,
			x_at(chart, ns) + 3, chart->top + CAPTION + CHART + DROPS + 11,
			clock_seconds(ns));
}

static int write_rates(const struct chart *chart, const struct selection *selection, bool by_stage)
{
	double *rates = digest_times(selection, NULL, by_stage);

	if (!rates)
		return -ENOMEM;
	(by_stage ? write_stages : write_drops)(chart, selection, rates);
	free(rates);
	return 0;
}

static int write_drop_rates(const struct chart *chart, const struct result *result)
{
	struct selection drops;
	int err = selection_make(&drops, result->profile, result->options, MEASURE_DROPS);

	if (!err)
		err = write_rates(chart, &drops, false);
	selection_free(&drops);
	return err;
}

int svg_timeline_write(const struct result *result, const struct selection *selection, int left,
		       int top, int width, FILE *out)
{
	const struct profile *profile = result->profile;
	struct chart chart = {
		&profile->timeline, timeline_count(&profile->timeline), left, top, width, out
	};
	int err;

	if (!svg_timeline_height(result))
		return 0;
	fprintf(out,
		"<g id=\"timeline\" shape-rendering=\"crispEdges\">\n"
		"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f8f9f9\"/>\n",
		left, top + CAPTION, width, CHART);
	write_axis(&chart);
	err = write_rates(&chart, selection, true);
	if (!err)
		err = write_drop_rates(&chart, result);
	if (!err && waits_height(profile))
		err = write_waits(&chart, result);
	fputs("</g>\n", out);
	return err;
}
