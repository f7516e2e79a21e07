// SPDX-License-Identifier: BSD-2-Clause
/* What each row of the registry gets from the views, with no code of its own. */
#include "live/families.h"
#include "live/metrics.h"
#include "live/page.h"
#include "reading.h"

static const struct view_options unfiltered;

/* Two seconds in which @measure counted 40 for @stack. */
static struct profile *profile_of(enum measure measure, const char *stack)
{
	struct profile *profile = profile_new();
	struct sample_draft sample = sample_of(profile, stack);

	profile->duration_ns = 2000000000;
	profile->first_measure = measure;
	profile->series[measure].present = true;
	assert_int_equal(series_add(&profile->series[measure], &sample, 40), 0);
	return profile;
}

static void assert_shows(struct profile *profile, const char *format, const char *part)
{
	char *text = render(profile, format, &unfiltered);

	if (!strstr(text, part))
		fail_msg("no '%s' in: %s", part, text);
	free(text);
}

TEST(every_measure_shows_a_sample_that_has_only_a_root_in_every_view)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		struct profile *profile = profile_of(measure, "eth4"), *copy;
		char *json = render(profile, "json", &unfiltered);
		struct selection selection;
		struct page page = {};

		copy = read_text(json);
		assert_int_equal(copy->first_measure, measure);
		assert_folded(copy, &unfiltered, "eth4 40\n");
		assert_shows(copy, "text", "eth4");
		assert_shows(copy, "svg", "eth4");
		assert_int_equal(selection_make(&selection, copy, &unfiltered, measure), 0);
		assert_int_equal(page_make(&page, &selection,
					   &(struct subject){ selection.items.at->sample->root,
							      NO_LABEL, 40 },
					   PAGE_FUNCTIONS, NULL),
				 0);
		assert_int_equal(page.lines.count, 1);
		vec_free(&page.lines);
		selection_free(&selection);
		free(json);
		profile_free(copy);
		profile_free(profile);
	}
}

/* The row of calls says nothing of how it is shown. */
TEST(by_default_the_report_has_the_count_and_the_rate_of_each_leaf)
{
	static const char *const cases[][2] = {
		{ "eth4|f|leaf", " leaf " },
		{ "eth4|f|[work:3]", " [work:3] " },
		{ "eth4", " all " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct profile *profile = profile_of(MEASURE_CALLS, cases[i][0]);

		assert_shows(profile, "text", cases[i][1]);
		assert_shows(profile, "text", " 40     20/s\n");
		profile_free(profile);
	}
}

TEST(a_row_with_a_metric_is_served_by_its_label)
{
	struct profile *period = profile_of(MEASURE_DROPS, "[unknown]|udp_rcv|[drop:NO_SOCKET]");
	struct metrics metrics = {};
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_int_equal(metrics_add(&metrics, period), 0);
	assert_int_equal(metrics_write(&metrics, out), 0);
	fclose(out);
	assert_non_null(strstr(text, "\nnettrace_interface_drops_total{interface=\"[unknown]\","
				     "reason=\"NO_SOCKET\"} 40\n"));
	free(text);
	metrics_free(&metrics);
	profile_free(period);
}

TEST(every_label_of_a_metric_but_its_root_is_in_the_table_of_labels)
{
	for_each_sample_metric(metric) {
		const char *const *labels = metric->family.labels;

		for (size_t i = 1; i < FAMILY_LABELS && labels[i]; i++) {
			if (strcmp(labels[i], "le") != 0 && label_by_name(labels[i]) < 0)
				fail_msg("%s has the label %s", metric->family.name, labels[i]);
		}
	}
}

RUN(CASE(every_label_of_a_metric_but_its_root_is_in_the_table_of_labels),
    CASE(every_measure_shows_a_sample_that_has_only_a_root_in_every_view),
    CASE(by_default_the_report_has_the_count_and_the_rate_of_each_leaf),
    CASE(a_row_with_a_metric_is_served_by_its_label))
