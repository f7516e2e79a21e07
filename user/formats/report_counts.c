// SPDX-License-Identifier: BSD-2-Clause
/* The report's table for a measure whose stacks end in a marker that says what was counted. */
#include <inttypes.h>
#include <string.h>

#include "formats/report.h"

#define ROWS 12

static void write_row(const struct selection *selection, const struct subject *subject,
		      const struct row *row, FILE *out)
{
	const struct profile *profile = selection->profile;

	report_line(out, "  %s %s %12" PRIu64 " %10s",
		    cell_fit(subject_name(profile, subject), 18).text,
		    cell_fit(profile_text(profile, row->name), 35).text, row->self,
		    figure_rate(profile, row->self).text);
}

int report_counts(const struct selection *selection, enum measure measure, FILE *out)
{
	struct subjects subjects = {};
	struct rows rows = {};
	int err = digest_subjects(selection, &subjects);
	uint64_t sum = 0;
	size_t count = 0;

	vec_for_each(subject, &subjects.all)
		sum += subject->value;
	fprintf(out, "\n%s: %" PRIu64 " in all\n", measure_types[measure].name, sum);
	for (size_t i = 0; !err && i < subjects.all.count && count <= ROWS; i++) {
		err = digest_functions(selection, &subjects.all.at[i], &rows);
		vec_for_each(row, &rows.all) {
			if (row->self && count++ < ROWS)
				write_row(selection, &subjects.all.at[i], row, out);
		}
	}
	if (count > ROWS)
		report_line(out, "  (more with --format folded)");
	vec_free(&subjects.all);
	vec_free(&rows.all);
	return err;
}
