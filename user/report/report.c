// SPDX-License-Identifier: BSD-2-Clause
#include "report/report.h"

#include <inttypes.h>

#include "report/sections.h"

/* All that the report shows of a profile, worked out before its first line is written. */
struct contents {
	struct overview overview;
	struct cpu_digest cpu[MEASURES];      /* for a measure with TABLE_BY_STAGE */
	struct count_digest counts[MEASURES]; /* for any other */
	struct delay_section delay;
	struct breakdowns labels;
	struct neighbours neighbours;
	struct device_digest devices;
	struct notes notes;
	struct fact_rows facts;
	struct findings findings;
};

static int contents_make(struct contents *contents, const struct result *result)
{
	const struct measure_digest *of = contents->overview.of;
	/* The findings come first, so that their selections are freed before the tables' are made.
	 */
	int err = findings_make(result->profile, &contents->findings);

	err = err ? err : overview_make(&contents->overview, result->profile, result->options);
	for (enum measure measure = 0; !err && measure < MEASURES; measure++) {
		if (measure_types[measure].table == TABLE_BY_STAGE)
			err = cpu_digest_make(&contents->cpu[measure], &of[measure]);
		else if (measure_shown_as(measure) != MEASURE_DELAY)
			err = count_digest_make(&contents->counts[measure], &of[measure]);
	}
	err = err ? err : delay_section_make(&contents->delay, &contents->overview);
	if (!err && result->options->callers)
		err = digest_neighbours(&of[result->profile->first_measure].selection,
					&contents->neighbours);
	err = err ? err : breakdowns_make(&contents->labels, &contents->overview);
	err = err ? err : device_digest_make(&contents->devices, &contents->overview);
	err = err ? err : notes_make(&contents->notes, result->profile);
	return err ? err : fact_rows_make(&contents->facts, result->profile);
}

static void contents_free(struct contents *contents)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		cpu_digest_free(&contents->cpu[measure]);
		count_digest_free(&contents->counts[measure]);
	}
	delay_section_free(&contents->delay);
	breakdowns_free(&contents->labels);
	vec_free(&contents->neighbours.functions.all);
	vec_free(&contents->neighbours.callers.all);
	vec_free(&contents->neighbours.callees.all);
	device_digest_free(&contents->devices);
	overview_free(&contents->overview);
	map_free(&contents->facts.by_name);
	findings_free(&contents->findings);
}

static void write_heading(const struct overview *overview, FILE *out)
{
	const struct profile *profile = overview->profile;
	struct phrase host = phrase_host(profile), trigger = phrase_trigger(profile);

	report_line(out, "%.200s%s%s", profile->target, profile->target[0] ? ": " : "",
		    phrase_capture(profile).text);
	if (*host.text)
		report_line(out, "%s", host.text);
	if (*trigger.text)
		report_line(out, "%s", trigger.text);
	if (view_is_filtered(overview->options))
		report_line(
			out,
			"Filtered by --focus or --ignore, but for packets, requests, exits and findings.");
}

static void write_losses(const struct profile *profile, FILE *out)
{
	const char *lead = "Losses: ";
	char text[512];

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		for (enum loss loss = 0; loss < LOSSES; loss++) {
			if (!profile_loss_matters(profile, measure, loss))
				continue;
			if (*lead != ' ')
				fputc('\n', out);
			snprintf(text, sizeof(text), "%" PRIu64 " %s %s",
				 profile->series[measure].losses[loss], loss_unit(measure, loss),
				 loss_types[loss].meaning);
			report_paragraph(out, lead, text);
			lead = "        ";
		}
	}
}

static void write_measure(const struct contents *contents, enum measure measure,
			  const struct room *room, FILE *out)
{
	const struct measure_digest *digest = &contents->overview.of[measure];
	const struct selection *selection = &digest->selection;
	const struct cpu_digest *cpu = &contents->cpu[measure];

	if (measure_types[measure].table == TABLE_BY_STAGE)
		report_subjects(selection, cpu, room, out);
	else if (measure_shown_as(measure) == MEASURE_DELAY)
		report_delay(&contents->delay, room, out);
	else
		report_counts(digest, &contents->counts[measure], room, out);
	if (digest == contents->labels.digest)
		report_labels(&contents->labels, room, out);
	if (selection->options->callers && measure == selection->profile->first_measure)
		report_callers(selection, &contents->neighbours, out);
	else
		report_functions(selection->profile, &cpu->functions, room->of[PART_FUNCTIONS],
				 out);
}

/* The parts that must fit one screen. */
static void write_screen(const struct contents *contents, const struct room *room, FILE *out)
{
	write_heading(&contents->overview, out);
	write_measure(contents, MEASURE_CPU, room, out);
	report_notes(contents->overview.profile, &contents->notes, room, out);
}

static void write_all(const struct contents *contents, const struct room *room, FILE *out)
{
	const struct profile *profile = contents->overview.profile;
	bool follows_counts = false;

	write_heading(&contents->overview, out);
	report_severity(&contents->findings, PROBLEM, room->of[PART_PROBLEMS], out);
	for (enum measure i = 0; i <= MEASURES; i++) {
		enum measure measure = i ? i - 1 : profile->first_measure;
		bool is_counts = measure_types[measure].table != TABLE_BY_STAGE;

		if (i &&
		    (!profile->series[measure].present || measure != measure_shown_as(measure) ||
		     measure == measure_shown_as(profile->first_measure)))
			continue;
		if (is_counts && (room->of[PART_NOTES] || !follows_counts))
			fputc('\n', out);
		write_measure(contents, measure, room, out);
		follows_counts = is_counts;
	}
	report_devices(profile, &contents->devices, room, out);
	report_notes(profile, &contents->notes, room, out);
	write_losses(profile, out);
	report_facts(profile, &contents->facts, room->of[PART_FACTS], out);
	report_severity(&contents->findings, COST, room->of[PART_COSTS], out);
}

/* A text that is written only to count its lines. */
struct draft {
	const struct contents *contents;
	void (*write)(const struct contents *contents, const struct room *room, FILE *out);
};

static ssize_t count_newlines(void *lines, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*(size_t *)lines += text[i] == '\n';
	return size;
}

/* Without memory it gives 0, so that the report is written whole. */
static size_t count_lines(const struct room *room, const void *arg)
{
	const struct draft *draft = arg;
	size_t lines = 0;
	FILE *out = fopencookie(&lines, "w", (cookie_io_functions_t){ .write = count_newlines });

	if (out) {
		draft->write(draft->contents, room, out);
		fclose(out);
	}
	return lines;
}

/* The most interfaces and VMs that any one measure has. */
static size_t count_subjects(const struct overview *overview)
{
	size_t most = 0;

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		size_t count = 0;

		vec_for_each(subject, &overview->of[measure].subjects.all)
			count += subject_is_interface(overview->profile, subject) ||
				 subject_vm(overview->profile, subject);
		most = count > most ? count : most;
	}
	return most;
}

static struct room choose_room(const struct contents *contents)
{
	const struct view_options *options = contents->overview.options;
	const struct profile *profile = contents->overview.profile;
	size_t subjects = count_subjects(&contents->overview);

	if (options->full)
		return room_full();
	if (subjects > 1)
		return room_fit_report(count_lines, &(struct draft){ contents, write_all });
	if (subjects && profile->paths == 1U << PATH_ID_RX && !profile->follow &&
	    !profile->vms.count && !options->by_count && !options->callers)
		return room_fit_screen(count_lines, &(struct draft){ contents, write_screen });
	return room_usual();
}

int report_write(const struct result *result, FILE *out)
{
	struct contents contents = {};
	int err;

	if (result->diff)
		return report_write_diff(result->diff, out);
	err = contents_make(&contents, result);
	if (!err) {
		struct room room = choose_room(&contents);

		write_all(&contents, &room, out);
		room_explain(&room, out);
	}
	contents_free(&contents);
	return err;
}
