// SPDX-License-Identifier: BSD-2-Clause
#include "reading.h"

static void assert_label(const struct profile *profile, const struct sample *sample,
			 enum label label, const char *expected)
{
	char buffer[LABEL_SIZE];

	assert_non_null(sample_label(profile, sample, label, buffer));
	assert_string_equal(sample_label(profile, sample, label, buffer), expected);
}

TEST(attributes_leave_the_stack_and_are_spelled_where_they_were)
{
	struct profile *profile = profile_new();
	struct sample_draft sample =
		sample_of(profile, "vm|[exit:io]|f|[budget:full]|[work:64]|[ns:992]");

	assert_label(profile, draft_sample(&sample), LABEL_EXIT, "io");
	assert_label(profile, draft_sample(&sample), LABEL_BUDGET, BUDGET_FULL);
	assert_int_equal(sample.labels[LABEL_WORK], 64);
	assert_int_equal(label_number(LABEL_DURATION, sample.labels[LABEL_DURATION]), 992);
	assert_string_equal(sample_frame(profile, draft_sample(&sample), 0), "f");
	assert_string_equal(sample_frame(profile, draft_sample(&sample), 1), "");
	assert_int_equal(series_add(&profile->series[MEASURE_CPU], &sample, 1), 0);
	assert_folded(profile, &(struct view_options){ .by = { LABEL_STAGE }, .by_count = 1 },
		      "vm;[stage:exit];[exit:io];f;[budget:full];[work:64];[ns:992] 1\n");
	profile_free(profile);
}

TEST(a_frame_that_no_attribute_would_be_spelled_as_stays_a_frame)
{
	static const char *const frames[] = { "[work:]",  "[work:064]",	       "[work:-1]",
					      "[work:6",  "[work:4294967295]", "[work:",
					      "[ns:993]", "[drop:cut" };
	struct profile *profile = profile_new();
	char stack[64];

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		struct sample_draft sample, plain;

		snprintf(stack, sizeof(stack), "eth4|%s", frames[i]);
		sample = sample_of(profile, stack);
		plain = sample_new(sample.root, sample.stack);
		assert_string_equal(sample_frame(profile, draft_sample(&sample), 0), frames[i]);
		assert_memory_equal(&sample, &plain, sizeof(sample));
	}
	profile_free(profile);
}

TEST(the_attributes_are_the_last_labels_that_a_sample_stores)
{
	for (enum label label = 0; label < LABELS; label++)
		assert_int_equal(label_is_attribute(label),
				 label >= FIRST_ATTRIBUTE && !label_types[label].is_derived);
}

TEST(receive_work_in_a_recording_without_paths_gets_the_path_rx)
{
	struct profile *profile = profile_new(), *copy;
	struct view_options by_path = { .by = { LABEL_PATH }, .by_count = 1 };
	char *json;

	add_stack(profile, "eth4|f", 0, 1);
	add_stack(profile, "[shared]|f", 0, 2);
	add_stack(profile, "[virtio]|f", 0, 3);
	json = render(profile, "json", &by_path);
	copy = read_text(json);
	assert_folded(copy, &by_path,
		      "[shared];[path:rx];f 2\n[virtio];[path:?];f 3\neth4;[path:rx];f 1\n");
	free(json);
	profile_free(copy);
	profile_free(profile);
}

RUN(CASE(attributes_leave_the_stack_and_are_spelled_where_they_were),
    CASE(a_frame_that_no_attribute_would_be_spelled_as_stays_a_frame),
    CASE(the_attributes_are_the_last_labels_that_a_sample_stores),
    CASE(receive_work_in_a_recording_without_paths_gets_the_path_rx))
