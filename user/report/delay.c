// SPDX-License-Identifier: BSD-2-Clause
/* The report's section on delay: percentiles, the causes of slow waits, and the longest waits. */
#include <string.h>

#include "profile/timeline.h"
#include "report/sections.h"
#include "report/sparkline.h"

#define NAME_WIDTH 32
#define FIGURES "%7s %7s %9s %9s %9s"
#define TIMELINE_WIDTH 50
#define MIN_TIMELINE_SLICES 10
/* A cause with less of its row's slow time gets no line. */
#define CAUSE_PERCENT 5

struct longest {
	const struct delay_row *row;
	const struct worst_wait *wait;
};

int delay_section_make(struct delay_section *section, const struct overview *overview)
{
	const struct selection *slow = &overview->of[MEASURE_DELAY].selection;

	section->slow = slow;
	section->longest = delay_longest(slow, &every_subject);
	if (!section->longest)
		return -ENOMEM;
	return delay_digest_make(&section->digest, &overview->of[MEASURE_DELAYS].selection, slow,
				 &every_subject);
}

void delay_section_free(struct delay_section *section)
{
	delay_digest_free(&section->digest);
	free(section->longest);
}

struct phrase phrase_delay_row(const struct profile *profile, const struct delay_row *row)
{
	return phrase_of("%.64s %.180s", profile_frame_name(profile, row->id.root),
			 delay_row_name(profile, row).text);
}

struct phrase phrase_delay_cause(const struct profile *profile, const struct delay_cause *cause,
				 size_t calls)
{
	const char *name =
		cause->name == NO_LABEL ? CAUSE_UNKNOWN : profile_text(profile, cause->name);
	struct phrase phrase = phrase_of("%.100s", name);

	if (!strcmp(name, CAUSE_UNKNOWN))
		phrase = phrase_of("cause unknown");
	else if (text_starts(name, CAUSE_BEHIND))
		phrase = phrase_of("behind %.100s", name + strlen(CAUSE_BEHIND));
	else if (text_starts(name, CAUSE_QDISC))
		phrase = phrase_of("queued in %.100s", name + strlen(CAUSE_QDISC));
	if (cause->cgroup != NO_LABEL)
		phrase_append(phrase, " by the cgroup %s", profile_text(profile, cause->cgroup));
	if (cause->call_count)
		phrase_append(phrase, "%s in %s",
			      2 * cause->function_ns < cause->ns ? ", partly" : "",
			      delay_calls(profile, cause, calls).text);
	return phrase;
}

static void write_title(const struct delay_section *section, FILE *out)
{
	const struct profile *profile = section->slow->profile;
	const struct delay_digest *digest = &section->digest;
	struct figure threshold = figure_time(profile_slow_wait_ns(profile));

	if (!digest->rows.count)
		fputs("delay: no waits", out);
	else if (!digest->count)
		fprintf(out, "delay: %s in waits over %s", figure_time(digest->slow_ns).text,
			threshold.text);
	else
		fprintf(out, "delay: %s wait%s, %s slow (over %s)",
			figure_count(digest->count).text, digest->count == 1 ? "" : "s",
			digest->slow ? figure_count(digest->slow).text : "none", threshold.text);
	if (selection_ran_ns(section->slow) != profile->duration_ns)
		fprintf(out, ", in the %s s for which it ran",
			timeline_seconds(selection_ran_ns(section->slow)).text);
	fputc('\n', out);
}

static void write_row(const struct profile *profile, const struct delay_row *row, FILE *out)
{
	struct phrase figures = phrase_of(FIGURES, "-", "-", "-", "-", "-");

	if (row->count)
		figures = phrase_of(FIGURES, figure_count(row->count).text,
				    figure_count(row->slow).text, figure_time(row->p50).text,
				    figure_time(row->p99).text, figure_time(row->max).text);
	report_row(out, "  ", phrase_delay_row(profile, row).text, NAME_WIDTH, figures.text);
}

/* " for nginx (pid 12)", for the places that have a reader. */
static struct phrase phrase_reader(const struct profile *profile, const struct delay_row *row)
{
	const uint32_t *labels = row->reader->labels;
	struct phrase phrase = {};

	if (labels[LABEL_COMM] == NO_LABEL || !(delay_row_is_at(profile, row, NT_PLACE_SOCKET) ||
						delay_row_is_at(profile, row, NT_PLACE_ACCEPT)))
		return phrase;
	phrase_append(phrase, " for %.64s", profile_text(profile, labels[LABEL_COMM]));
	if (labels[LABEL_PID] != NO_LABEL)
		phrase_append(phrase, " (pid %u)", labels[LABEL_PID]);
	if (row->processes > 1)
		phrase_append(phrase, " and %zu more", row->processes - 1);
	return phrase;
}

/* On a crowded CPU each task has a small share, and only together are they a cause. */
static struct phrase phrase_rest(const struct profile *profile, const struct delay_row *row,
				 size_t shown)
{
	size_t tasks = 0, rest = row->causes.count - shown;

	for (size_t i = shown; i < row->causes.count; i++)
		tasks += sample_label_in(profile, row->causes.at[i].sample, LABEL_CAUSE,
					 CAUSE_BEHIND "*");
	if (tasks < 2)
		return phrase_more(rest);
	if (tasks == rest)
		return phrase_of("(behind %zu more tasks)", tasks);
	return phrase_of("(behind %zu more tasks, and %zu more)", tasks, rest - tasks);
}

/* Such waits are long on a healthy host too, so the report must not show them as stalls. */
static void write_data(const struct delay_row *row, uint64_t ns, const char *what, FILE *out)
{
	if (ns && ns >= row->slow_ns / 100 * CAUSE_PERCENT)
		report_line(out, "    %s of it is %s.", figure_share(ns, row->slow_ns).text, what);
}

static void write_causes(const struct profile *profile, const struct delay_row *row, size_t most,
			 FILE *out)
{
	uint64_t rest = row->slow_ns;
	size_t shown = 0;

	report_line(out, "    %s of slow waiting%s:", figure_time(row->slow_ns).text,
		    phrase_reader(profile, row).text);
	vec_for_each(cause, &row->causes) {
		if (shown && (shown >= most || cause->ns < row->slow_ns / 100 * CAUSE_PERCENT))
			break;
		report_paragraph(
			out, phrase_of("    %7s ", figure_share(cause->ns, row->slow_ns).text).text,
			phrase_delay_cause(profile, cause, DELAY_CALLS).text);
		rest -= cause->ns;
		shown++;
	}
	if (rest >= row->slow_ns / 100 * CAUSE_PERCENT && shown < row->causes.count)
		report_line(out, "    %7s %s", figure_share(rest, row->slow_ns).text,
			    phrase_rest(profile, row, shown).text);
	write_data(row, row->backlog_ns, "a backlog that the reader was working through", out);
	write_data(row, row->unread_ns, "the age of data that was not read", out);
}

/* Fills @found with the longest waits of all rows, in order, and gives their number. */
static size_t find_longest(const struct delay_digest *digest, struct longest found[WORST_WAITS])
{
	size_t count = 0;

	vec_for_each(row, &digest->rows) {
		for (size_t i = 0; i < row->worst_count; i++) {
			size_t at = count;

			for (; at && found[at - 1].wait->ns < row->worst[i].ns; at--) {
				if (at < WORST_WAITS)
					found[at] = found[at - 1];
			}
			if (at < WORST_WAITS)
				found[at] = (struct longest){ row, &row->worst[i] };
			count += count < WORST_WAITS;
		}
	}
	return count;
}

static void write_wait(const struct profile *profile, struct longest longest, FILE *out)
{
	const struct worst_wait *wait = longest.wait;
	char text[3 * sizeof(struct phrase)] = "";

	if (wait->at_ns != UNMEASURED) {
		text_append(text, sizeof(text), "at %s s", timeline_seconds(wait->at_ns).text);
		if (profile->timeline.origin_ms)
			text_append(text, sizeof(text), " (%s UTC)",
				    timeline_clock(&profile->timeline, wait->at_ns).text);
		text_append(text, sizeof(text), ", ");
	}
	text_append(text, sizeof(text), "%s", phrase_delay_row(profile, longest.row).text);
	if (wait->cause.ns && wait->cause.sample->labels[LABEL_DATA] != NO_LABEL)
		text_append(text, sizeof(text), " (%s)",
			    profile_text(profile, wait->cause.sample->labels[LABEL_DATA]));
	if (wait->cause.ns && longest.row->id.qdisc == NO_LABEL)
		text_append(text, sizeof(text), ", %s",
			    phrase_delay_cause(profile, &wait->cause, 1).text);
	report_list(out, phrase_of("  %9s ", figure_time(wait->ns).text).text, text);
}

static void write_longest(const struct delay_section *section, size_t most, FILE *out)
{
	struct longest found[WORST_WAITS];
	size_t count = find_longest(&section->digest, found);

	if (count && most)
		report_line(out, "  The longest, by when they ended:");
	for (size_t i = 0; i < count && i < most; i++)
		write_wait(section->slow->profile, found[i], out);
}

static void write_notes(const struct delay_section *section, FILE *out)
{
	const struct profile *profile = section->slow->profile;
	const struct series *waits = &profile->series[MEASURE_DELAYS];
	size_t slices = timeline_count(&profile->timeline);
	struct sparkline line = sparkline_of(section->longest, slices, TIMELINE_WIDTH);

	/* A pause would look like a calm stretch. */
	if (line.peak && slices >= MIN_TIMELINE_SLICES &&
	    !measure_paused_ns(profile, MEASURE_DELAY))
		report_line(out, "  |%s| longest wait %s", line.text, figure_time(line.peak).text);
	if (measure_paused_ns(profile, MEASURE_DELAY) && profile_has_duration(profile))
		report_line(
			out,
			"  Counts and percentiles are of %s s. Causes have the pauses' stalls too.",
			timeline_seconds(measure_ran_ns(profile, MEASURE_DELAY)).text);
	if (series_sample_count(waits) < waits->total)
		report_line(out, "  Counts and percentiles are from a fair sample of %s waits.",
			    figure_count(waits->sample_count).text);
}

void report_delay(const struct delay_section *section, const struct room *room, FILE *out)
{
	const struct profile *profile = section->slow->profile;
	const struct delay_digest *digest = &section->digest;
	size_t most = room->of[PART_DELAYS], details = room->of[PART_WAITS];

	write_title(section, out);
	if (digest->rows.count && most)
		report_row(out, "  ", "", NAME_WIDTH,
			   phrase_of(FIGURES, "waits", "slow", "p50", "p99", "max").text);
	for (size_t i = 0; i < digest->rows.count && i < most; i++) {
		const struct delay_row *row = &digest->rows.at[i];

		write_row(profile, row, out);
		/* A queueing discipline is its own cause. */
		if (row->slow_ns && i < details && row->id.qdisc == NO_LABEL)
			write_causes(profile, row, details, out);
	}
	if (digest->rows.count > most && most)
		report_line(out, "  (%zu more with --full)", digest->rows.count - most);
	write_longest(section, details, out);
	if (room->of[PART_NOTES])
		write_notes(section, out);
}
