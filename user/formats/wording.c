// SPDX-License-Identifier: BSD-2-Clause
#include "formats/wording.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/clock.h"
#include "util/text.h"

#define append(phrase, ...) text_append((phrase).text, sizeof((phrase).text), __VA_ARGS__)

static bool has_duration(const struct profile *profile)
{
	return profile->duration_ns && profile->duration_ns != UNMEASURED;
}

struct phrase phrase_capture(const struct profile *profile)
{
	const struct series *series = &profile->series[profile->first_measure];
	struct phrase phrase = {};

	if (has_duration(profile)) {
		clock_describe(profile->duration_ns, phrase.text, sizeof(phrase.text));
		append(phrase, " of ");
	}
	append(phrase, "%s",
	       series->event[0]	   ? series->event
	       : profile->imported ? "imported stacks"
				   : measure_types[profile->first_measure].name);
	if (!strcmp(series->unit, UNIT_SAMPLES) && series->period_ns != UNMEASURED)
		append(phrase, " at %.0f Hz", (double)NS_PER_S / series->period_ns);
	if (profile->slower_than_ns)
		append(phrase, ", slower than %s", figure_time(profile->slower_than_ns).text);
	if (profile->cpu_filter[0])
		append(phrase, ", on CPUs %s", profile->cpu_filter);
	return phrase;
}

struct phrase phrase_host(const struct profile *profile)
{
	const struct profile_host *host = &profile->host;
	struct phrase phrase = {};
	char start[32];
	struct tm time;

	append(phrase, "%s", host->name);
	if (host->kernel[0])
		append(phrase, "%sLinux %s", *phrase.text ? ", " : "", host->kernel);
	if (host->cpus)
		append(phrase, "%s%u CPUs", *phrase.text ? ", " : "", host->cpus);
	if (profile->start && gmtime_r(&profile->start, &time) &&
	    strftime(start, sizeof(start), "%F %R UTC", &time))
		append(phrase, "%s%s", *phrase.text ? ", " : "", start);
	return phrase;
}

struct figure figure_cost(double cost)
{
	struct figure figure;

	if (fabs(cost) >= 1e6)
		return figure_count(cost);
	snprintf(figure.text, sizeof(figure.text), "%.*f",
		 fabs(cost) >= 10 || cost == floor(cost) ? 0
		 : fabs(cost) >= 1			 ? 1
							 : 3,
		 cost);
	return figure;
}

struct figure figure_rate(const struct profile *profile, uint64_t count)
{
	struct figure figure;

	if (!has_duration(profile))
		return figure_count(count);
	figure = figure_count(count / clock_seconds(profile->duration_ns));
	append(figure, "/s");
	return figure;
}

struct cost_column cpus_column(const struct selection *selection)
{
	const struct series *series = selection->series;
	struct cost_column column = { .factor = 1 };

	column.is_cpus = series->period_ns != UNMEASURED && has_duration(selection->profile);
	if (column.is_cpus)
		column.factor = (double)series->period_ns / selection->profile->duration_ns;
	text_copy(column.heading, sizeof(column.heading),
		  column.is_cpus			   ? "CPUs"
		  : strcmp(series->unit, UNIT_NANOSECONDS) ? series->unit
							   : "ns");
	return column;
}

struct cost_column cost_column(const struct selection *selection, const struct subject *subject)
{
	struct workload workload = subject_workload(selection->profile, subject);
	bool is_time = selection->series->period_ns != UNMEASURED;
	struct cost_column column = {};

	if (!workload.has_cost)
		return cpus_column(selection);
	column.factor = (is_time ? (double)selection->series->period_ns : 1) / workload.count;
	snprintf(column.heading, sizeof(column.heading), "%s%s", is_time ? "ns/" : "per ",
		 workload.unit);
	return column;
}

struct figure cost_figure(const struct cost_column *column, uint64_t value)
{
	double cost = column->factor * value;
	struct figure figure;

	if (!column->is_cpus)
		return figure_cost(cost);
	snprintf(figure.text, sizeof(figure.text), "%.*f", cost < 0.1 ? 3 : 2, cost);
	return figure;
}

/* Where values are sums of periods, this takes the periods to be equal. */
static double samples_in(const struct series *series, uint64_t value)
{
	return (double)value * series_sample_count(series) / series->total;
}

bool has_few_samples(const struct selection *selection, const struct subject *subject)
{
	const struct series *series = selection->series;

	return series == &selection->profile->series[MEASURE_CPU] &&
	       samples_in(series, subject->value) < TRUSTED_SAMPLES;
}

struct phrase phrase_subject(const struct selection *selection, const struct subject *subject)
{
	const struct profile *profile = selection->profile;
	struct cost_column cpus = cpus_column(selection), cost = cost_column(selection, subject);
	struct workload workload = subject_workload(profile, subject);
	struct phrase phrase = {};

	if (workload.count != UNMEASURED && has_duration(profile))
		append(phrase, "%s %ss/s, ",
		       figure_count(workload.count / clock_seconds(profile->duration_ns)).text,
		       workload.unit);
	if (cpus.is_cpus)
		append(phrase, "%s CPUs, ", cost_figure(&cpus, subject->value).text);
	if (workload.has_cost)
		append(phrase, "%s %s, ", cost_figure(&cost, subject->value).text, cost.heading);
	if (cpus.is_cpus && selection->series->period_ns == 1 && selection->series->total)
		append(phrase, "%.0f " UNIT_SAMPLES, samples_in(selection->series, subject->value));
	else if (subject->value == 1 && !strcmp(selection->series->unit, UNIT_SAMPLES))
		append(phrase, "1 sample");
	else
		append(phrase, "%" PRIu64 " %s", subject->value, selection->series->unit);
	return phrase;
}

struct phrase phrase_diff_unit(const struct diff *diff)
{
	struct phrase phrase = {};

	append(phrase, "%s %s %s", diff->is_time ? "ns" : diff->sides[AFTER].selection.series->unit,
	       diff->per == PER_TOTAL ? "in" : "per", per_name(diff->per));
	return phrase;
}
