// SPDX-License-Identifier: BSD-2-Clause
#include "report/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "profile/timeline.h"
#include "util/clock.h"
#include "view/devices.h"

#define OWN_LEFT_OUT "nettrace's own, left out: "
/* From this on, a cost is hard to read in ns. */
#define LARGE_COST 1e6

struct phrase phrase_of(const char *format, ...)
{
	struct phrase phrase;
	va_list args;

	va_start(args, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, args);
	va_end(args);
	return phrase;
}

struct phrase phrase_more(size_t count)
{
	return phrase_of("(%zu more)", count);
}

struct phrase phrase_capture(const struct profile *profile)
{
	const struct series *series = &profile->series[profile->first_measure];
	const char *source = series->event[0]	 ? series->event
			     : profile->imported ? "imported stacks"
						 : NULL;
	const char *measure = measure_types[profile->first_measure].name;
	struct phrase phrase = phrase_of("%s", source ? source : measure);
	char time[32];

	/* "4 s of delay" would read as the delay's sum. */
	if (profile_has_duration(profile)) {
		clock_describe(profile->duration_ns, time, sizeof(time));
		phrase = source ? phrase_of("%s of %s", time, source)
				: phrase_of("%s, measured for %s", measure, time);
	}
	if (!strcmp(series->unit, UNIT_SAMPLES) && series->period_ns != UNMEASURED)
		phrase_append(phrase, " at %.0f Hz", (double)NS_PER_S / series->period_ns);
	if (profile->is_cut)
		phrase_append(phrase, ", from %s s",
			      timeline_seconds(profile->timeline.start_ns).text);
	if (profile->slower_than_ns)
		phrase_append(phrase, ", slower than %s",
			      figure_time(profile->slower_than_ns).text);
	if (profile->cpu_filter[0])
		phrase_append(phrase, ", on CPUs %s", profile->cpu_filter);
	return phrase;
}

struct phrase phrase_host(const struct profile *profile)
{
	const struct profile_host *host = &profile->host;
	struct phrase phrase = {};
	char start[32];
	struct tm time;

	phrase_append(phrase, "%s", host->name);
	if (host->kernel[0])
		phrase_append(phrase, "%sLinux %s", *phrase.text ? ", " : "", host->kernel);
	if (host->cpus)
		phrase_append(phrase, "%s%u CPUs", *phrase.text ? ", " : "", host->cpus);
	if (profile->start && gmtime_r(&profile->start, &time) &&
	    strftime(start, sizeof(start), "%F %R UTC", &time))
		phrase_append(phrase, "%s%s", *phrase.text ? ", " : "", start);
	return phrase;
}

struct phrase phrase_trigger(const struct profile *profile)
{
	const struct profile_trigger *trigger = &profile->trigger;
	struct phrase phrase = {};

	if (trigger->has_fired) {
		phrase_append(
			phrase, "%s reached --trigger %s at %s s", trigger->root,
			trigger_spell(trigger->measure, trigger->limits[trigger->measure]).text,
			timeline_seconds(trigger->at_ns).text);
		if (profile->timeline.origin_ms)
			phrase_append(phrase, " (%s UTC)",
				      timeline_clock(&profile->timeline, trigger->at_ns).text);
		return phrase;
	}
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (trigger->limits[measure])
			phrase_append(phrase, "%s --trigger %s",
				      *phrase.text ? " or" : "nothing reached",
				      trigger_spell(measure, trigger->limits[measure]).text);
	}
	return phrase;
}

struct figure figure_cost(double cost)
{
	struct figure figure;

	if (fabs(cost) >= LARGE_COST)
		return figure_count(cost);
	snprintf(figure.text, sizeof(figure.text), "%.*f",
		 fabs(cost) >= 10 || cost == floor(cost) ? 0
		 : fabs(cost) >= 1			 ? 1
							 : 3,
		 cost);
	return figure;
}

/* "9.41 Gbit/s". */
static struct figure figure_bits(double rate)
{
	struct figure count = figure_count(rate), figure;
	int digits = strspn(count.text, "0123456789.");

	snprintf(figure.text, sizeof(figure.text), "%.*s %.1sbit/s", digits < 8 ? digits : 8,
		 count.text, count.text + digits);
	return figure;
}

struct figure figure_rate(const struct profile *profile, enum measure measure, uint64_t count)
{
	struct figure figure;

	if (!profile_has_duration(profile) || !measure_ran_ns(profile, measure))
		return figure_count(count);
	figure = figure_count(count / clock_seconds(measure_ran_ns(profile, measure)));
	phrase_append(figure, "/s");
	return figure;
}

struct cost_column cpus_column(const struct selection *selection)
{
	const struct series *series = selection->series;
	struct cost_column column = { .factor = 1 };

	/* Data that waits takes no CPU. */
	if (selection_measure(selection) == MEASURE_DELAY && series->period_ns != UNMEASURED)
		return (struct cost_column){ "waited", series->period_ns, .has_unit = true };
	column.is_cpus = series->period_ns != UNMEASURED &&
			 profile_has_duration(selection->profile) && selection_ran_ns(selection);
	if (column.is_cpus)
		column.factor = (double)series->period_ns / selection_ran_ns(selection);
	text_copy(column.heading, sizeof(column.heading),
		  column.is_cpus			   ? "CPUs"
		  : strcmp(series->unit, UNIT_NANOSECONDS) ? series->unit
							   : "ns");
	return column;
}

/* A packet's cost is customarily in ns. A request's or a connection's is thousands of times that.
 */
static bool needs_unit(const char *unit, double ns)
{
	return text_in_list(unit, "request connection") || ns >= LARGE_COST;
}

struct workload shown_workload(const struct selection *selection, const struct subject *subject)
{
	struct workload workload = subject_workload(selection->profile, subject);
	struct traffic traffic;

	/* The packets are those of the whole capture, and a paused measure's values are not. */
	if (selection_ran_ns(selection) != selection->profile->duration_ns ||
	    selection_measure(selection) == MEASURE_DELAY)
		workload.has_cost = false;
	/* A VM whose devices are known gets a cost for each kind, from report_request_costs(). */
	if (subject_vm(selection->profile, subject) &&
	    devices_requests(selection->profile, subject, DISK_TYPES " " NETWORK_TYPES))
		workload.has_cost = false;
	if (!selection_is_cpu(selection) || !subject_is_interface(selection->profile, subject))
		return workload;
	traffic = traffic_of(selection, subject);
	return traffic_workload(selection->profile, &traffic);
}

struct cost_column workload_column(const struct selection *selection,
				   const struct workload *workload, uint64_t value)
{
	uint64_t period = selection->series->period_ns;
	struct cost_column column = {};
	const char *prefix = period == UNMEASURED ? "per " : "ns/";

	if (!workload->has_cost)
		return cpus_column(selection);
	column.factor = workload_cost(workload, period, 1);
	column.has_unit = period != UNMEASURED && needs_unit(workload->unit, column.factor * value);
	if (column.has_unit)
		prefix = selection_is_cpu(selection) ? "CPU/" : "per ";
	snprintf(column.heading, sizeof(column.heading), "%s%s", prefix, workload->unit);
	return column;
}

struct cost_column cost_column(const struct selection *selection, const struct subject *subject)
{
	struct workload workload = shown_workload(selection, subject);

	return workload_column(selection, &workload, subject->value);
}

struct figure cost_figure(const struct cost_column *column, uint64_t value)
{
	double cost = column->factor * value;
	struct figure figure;

	if (column->has_unit)
		return figure_time(cost);
	if (!column->is_cpus)
		return figure_cost(cost);
	snprintf(figure.text, sizeof(figure.text), "%.*f", cost < 0.1 ? 3 : 2, cost);
	return figure;
}

/* How many samples @value stands for. If each was weighted by its period, this is an average. */
static double samples_in(const struct series *series, uint64_t value)
{
	return (double)value * series_sample_count(series) / series->total;
}

bool has_few_samples(const struct selection *selection, const struct subject *subject)
{
	return selection_is_cpu(selection) &&
	       samples_in(selection->series, subject->value) < TRUSTED_SAMPLES;
}

struct phrase phrase_rate(const struct profile *profile, const struct workload *workload)
{
	struct phrase phrase = {};
	double rate;

	if (workload->count == UNMEASURED || !profile_has_duration(profile) ||
	    workload->paused_ns >= profile->duration_ns)
		return phrase;
	if (workload->unsure && !workload->count) {
		phrase_append(phrase, "no %ss counted (unsure)",
			      workload->in_bytes ? "byte" : workload->unit);
		return phrase;
	}
	rate = workload->count / clock_seconds(profile->duration_ns - workload->paused_ns);
	phrase_append(phrase, "%s", workload->partial ? "at least " : "");
	if (workload->in_bytes)
		phrase_append(phrase, "%s", figure_bits(8 * rate).text);
	else if (workload->count && rate < 0.01)
		phrase_append(phrase, "%" PRIu64 " %ss", workload->count, workload->unit);
	else
		phrase_append(phrase, "%s %ss/s", figure_count(rate).text, workload->unit);
	phrase_append(phrase, "%s", workload->unsure ? " (unsure)" : "");
	return phrase;
}

struct phrase phrase_cost(const struct selection *selection, const struct workload *workload,
			  uint64_t value)
{
	struct cost_column column = workload_column(selection, workload, value);
	struct phrase phrase = {};

	if (!workload->has_cost)
		return phrase;
	phrase_append(phrase, "%s ", cost_figure(&column, value).text);
	if (!strcmp(selection->series->unit, UNIT_EVENTS))
		phrase_append(phrase, "%s ", series_unit(selection->series));
	phrase_append(phrase, "%s%s", column.heading, workload->unsure ? " (unsure)" : "");
	return phrase;
}

struct phrase phrase_cpus(const struct selection *selection, uint64_t value)
{
	struct cost_column cpus = cpus_column(selection);

	return cpus.is_cpus ? phrase_of("%s CPUs", cost_figure(&cpus, value).text)
			    : (struct phrase){};
}

struct phrase phrase_peak(const struct selection *selection, double rate)
{
	const struct series *series = selection->series;

	if (series->period_ns != UNMEASURED && selection_measure(selection) == MEASURE_DELAY)
		return phrase_of("peak %s of waiting a second",
				 figure_time(rate * series->period_ns).text);
	if (series->period_ns != UNMEASURED)
		return phrase_of("peak %.2f CPUs", rate * clock_seconds(series->period_ns));
	return phrase_of("peak %s %.12s/s", figure_count(rate).text, series_unit(series));
}

void phrase_add(struct phrase *list, struct phrase item)
{
	if (*item.text)
		phrase_append(*list, "%s%s", *list->text ? ", " : "", item.text);
}

/* "4.21 CPUs, 1076 ns/packet, 41900 samples". */
static struct phrase phrase_value(const struct selection *selection,
				  const struct workload *workload, uint64_t value)
{
	const struct series *series = selection->series;
	struct phrase phrase = phrase_cpus(selection, value), count = {};

	if (selection_measure(selection) == MEASURE_DELAY && series->period_ns != UNMEASURED)
		return phrase_of("%s of slow waiting",
				 figure_time((double)value * series->period_ns).text);
	if (*phrase.text && series->period_ns == 1 && series->total)
		phrase_append(count, "%.0f " UNIT_SAMPLES, samples_in(series, value));
	else if (value == 1 && !strcmp(series->unit, UNIT_SAMPLES))
		phrase_append(count, "1 sample");
	else
		phrase_append(count, "%" PRIu64 " %s", value, series_unit(series));
	phrase_add(&phrase, phrase_cost(selection, workload, value));
	phrase_add(&phrase, count);
	return phrase;
}

struct phrase phrase_headline(const struct selection *selection, const struct workload *workload,
			      uint64_t value)
{
	struct phrase phrase = phrase_rate(selection->profile, workload);

	phrase_add(&phrase, phrase_value(selection, workload, value));
	return phrase;
}

struct phrase phrase_subject(const struct selection *selection, const struct subject *subject)
{
	struct workload workload = shown_workload(selection, subject);

	return phrase_headline(selection, &workload, subject->value);
}

struct phrase phrase_own(const struct selection *selection, const struct subject *subject)
{
	struct workload workload = shown_workload(selection, subject);
	uint64_t own = subject_own(selection, subject);
	struct phrase phrase = {};

	if (own)
		phrase_append(phrase, OWN_LEFT_OUT "%s",
			      phrase_value(selection, &workload, own).text);
	return phrase;
}

bool diff_has_unit(const struct diff *diff)
{
	if (selection_measure(&diff->sides[AFTER].selection) == MEASURE_DELAY)
		return diff->is_time;
	return diff->is_time && diff->per <= PER_REQUEST &&
	       needs_unit(per_name(diff->per),
			  fmax(diff->total.cost[BEFORE], diff->total.cost[AFTER]));
}

struct phrase phrase_diff_unit(const struct diff *diff)
{
	const struct selection *after = &diff->sides[AFTER].selection;
	const char *unit = diff->is_time ? "ns" : series_unit(after->series);
	struct phrase phrase = {};

	if (diff_has_unit(diff))
		unit = selection_is_cpu(after)			   ? "CPU time"
		       : selection_measure(after) == MEASURE_DELAY ? "of slow waiting"
								   : "time";
	phrase_append(phrase, "%s %s %s", unit, diff->per == PER_TOTAL ? "in" : "per",
		      diff->per == PER_BYTE ? "KiB" : per_name(diff->per));
	return phrase;
}

struct figure figure_diff(const struct diff *diff, double cost)
{
	return diff_has_unit(diff) ? figure_time(cost) : figure_cost(cost);
}

struct phrase phrase_diff_own(const struct diff *diff)
{
	double before = diff->sides[BEFORE].own, after = diff->sides[AFTER].own;
	struct phrase phrase = {};

	if (before || after)
		phrase_append(phrase, OWN_LEFT_OUT "%s before, %s after",
			      figure_diff(diff, before).text, figure_diff(diff, after).text);
	return phrase;
}

bool describe_feeders(const struct profile *profile, const struct profile_interface *interface,
		      char text[FEEDERS_SIZE])
{
	uint32_t root = profile_interface_root(profile, interface);

	if (!interface->fed_by[0] || !profile_has_path(profile, PATH_ID_RX))
		return false;
	snprintf(
		text, FEEDERS_SIZE,
		"Packets of %.200s come by bpf_redirect_peer from %s, which has their receive work: "
		"trace that with --by container",
		profile_frame_name(profile, root), interface->fed_by);
	return true;
}
