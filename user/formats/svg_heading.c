// SPDX-License-Identifier: BSD-2-Clause
#include "formats/svg_heading.h"

#include <stdarg.h>
#include <string.h>

#include "report/caveats.h"
#include "report/directions.h"
#include "util/text.h"

#define MAX_SUBJECTS 3

/* The bytes of @text that go on one line: whole words, or else whole characters. */
static size_t line_length(const char *text, size_t columns)
{
	size_t length = strlen(text);
	const char *space;

	if (length <= columns)
		return length;
	space = memrchr(text + 1, ' ', columns);
	if (space)
		return space - text;
	for (length = columns; length > 1 && (text[length] & 0xc0) == 0x80;)
		length--;
	return length;
}

__attribute__((format(printf, 2, 3))) static void add_paragraph(struct svg_heading *heading,
								const char *format, ...)
{
	char paragraph[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(paragraph, sizeof(paragraph), format, arguments);
	va_end(arguments);
	for (const char *text = paragraph; *text && !heading->err; text += strspn(text, " ")) {
		size_t length = line_length(text, heading->columns);

		heading->err = vec_add(&heading->lines, phrase_of("%.*s", (int)length, text));
		text += length;
	}
}

static void describe_directions(struct svg_heading *heading, const struct selection *selection,
				const struct subject *subject)
{
	struct direction_lines lines = direction_lines(selection, subject);
	char text[768] = "";

	for (size_t i = 0; i < lines.count; i++)
		text_append(text, sizeof(text), "%s%s%s", i ? "  |  " : "", lines.at[i].lead,
			    lines.at[i].phrase.text);
	if (lines.count)
		add_paragraph(heading, "%s %s", subject_name(selection->profile, subject), text);
}

/* The total and the busiest subjects, with their rates. The busiest also has its directions. */
static int describe_subjects(struct svg_heading *heading, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	struct subjects subjects = {};
	size_t drawn = 0;
	int err = digest_subjects(selection, &subjects);

	add_paragraph(heading, "%s", phrase_total(selection, &subjects).text);
	vec_for_each(subject, &subjects.all) {
		struct phrase own;

		if (subject->root != EVERY_ROOT &&
		    view_hides(profile, profile->first_measure, subject->root))
			continue;
		if (++drawn > MAX_SUBJECTS)
			continue;
		own = phrase_own(selection, subject);
		add_paragraph(heading, "%s: %s%s%s", subject_name(profile, subject),
			      phrase_subject(selection, subject).text, *own.text ? "; " : "",
			      own.text);
		if (drawn == 1)
			describe_directions(heading, selection, subject);
	}
	if (drawn > MAX_SUBJECTS)
		add_paragraph(heading, "and %zu more", drawn - MAX_SUBJECTS);
	if (drawn > 1)
		add_paragraph(heading, "The legend's shares are of all %zu together.", drawn);
	if (!heading->lines.count)
		add_paragraph(heading, "No samples.");
	add_paragraph(heading, "%s", phrase_host(profile).text);
	vec_free(&subjects.all);
	return err;
}

/* Any caveats take the place of the host. */
static void describe_diff(struct svg_heading *heading, const struct result *result)
{
	const struct diff *diff = result->diff;
	struct caveats caveats = diff_caveats(diff);
	struct phrase own = phrase_diff_own(diff);

	add_paragraph(heading, "%s to %s %s%s%s. Widths are the mean of the two.%s",
		      figure_diff(diff, diff->total.cost[BEFORE]).text,
		      figure_diff(diff, diff->total.cost[AFTER]).text, phrase_diff_unit(diff).text,
		      *own.text ? "; " : "", own.text,
		      diff->left_out_roots.all.count
			      ? " The text diff lists what is not in the total."
			      : "");
	for (size_t i = 0; i < caveats.count; i++)
		add_paragraph(heading, "Beware: %s", caveats.at[i].text);
	if (!caveats.count)
		add_paragraph(heading, "%s", phrase_host(result->profile).text);
}

int svg_heading_make(struct svg_heading *heading, const struct result *result,
		     const struct selection *selection, size_t columns)
{
	const struct profile *profile = result->profile;
	const struct diff *diff = result->diff;
	int err = 0;

	*heading = (struct svg_heading){ .columns = columns };
	if (diff) {
		snprintf(heading->title, sizeof(heading->title), "%.40s to %.40s",
			 basename(diff->sides[BEFORE].name), basename(diff->sides[AFTER].name));
		describe_diff(heading, result);
	} else {
		snprintf(heading->title, sizeof(heading->title), "%.50s%s%s", profile->target,
			 profile->target[0] ? ": " : "", phrase_capture(profile).text);
		err = describe_subjects(heading, selection);
	}
	if (profile_has_losses(profile))
		add_paragraph(heading, "There were some losses: see the text report.");
	return err ? err : heading->err;
}
