// SPDX-License-Identifier: BSD-2-Clause
#include "profile/merge.h"
#include "reading.h"

static uint32_t random_frame(struct profile *profile, uint64_t *seed)
{
	static const char *const pieces[] = { "ip_rcv", "udp_", "[",	"]",	    "\"", "\\", ";",
					      " 1",	"\x1b", "\xff", "\xc3\xa9", "{",  "," };
	char name[64] = "";

	for (uint32_t count = 1 + random_below(seed, 3); count--;)
		text_append(name, sizeof(name), "%s",
			    pieces[random_below(seed, ARRAY_SIZE(pieces))]);
	return profile_frame(profile, name, random_below(seed, FRAME_KINDS));
}

static struct profile *random_profile(uint64_t *seed)
{
	struct profile *profile = profile_new();
	struct series *series = &profile->series[MEASURE_CPU];

	series->present = true;
	series->period_ns = 1 + random_below(seed, 1000000);
	series->losses[random_below(seed, LOSSES)] = random_below(seed, 1000);
	profile->duration_ns = random_below(seed, INT32_MAX);
	profile->start = random_below(seed, INT32_MAX);
	profile->named_interfaces = random_below(seed, 2);
	for (uint32_t count = random_below(seed, 30); count--;) {
		uint32_t frames[8], depth = random_below(seed, ARRAY_SIZE(frames));
		struct sample_draft sample = sample_new(random_frame(profile, seed), 0);

		for (size_t i = 0; i < depth; i++)
			frames[i] = random_frame(profile, seed);
		sample.stack = profile_stack(profile, frames, depth);
		for (size_t i = 0; i < LABELS; i++) {
			/* The reader fills in a missing path. */
			if (!label_types[i].is_derived &&
			    (i == LABEL_PATH || random_below(seed, 2)))
				sample.labels[i] =
					label_types[i].type == VALUE_TEXT
						? profile_frame_string(profile,
								       random_frame(profile, seed))
						: random_below(seed, 4);
		}
		/* A wait that has a stack has both a place and a cause. */
		if (sample.labels[LABEL_PLACE] == NO_LABEL ||
		    sample.labels[LABEL_CAUSE] == NO_LABEL)
			sample.labels[LABEL_PLACE] = sample.labels[LABEL_CAUSE] = NO_LABEL;
		assert_int_equal(series_add(series, &sample, 1 + random_below(seed, INT32_MAX)), 0);
	}
	return profile;
}

TEST(every_view_of_a_recording_is_that_of_its_profile)
{
	static const char *const formats[] = { "folded", "text", "svg" };
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		struct view_options options = { .by_count = random_below(&seed, 4),
						.annotate = true };
		struct profile *profile = random_profile(&seed), *copy;
		char *json = render(profile, "json", &options);

		for (size_t i = 0; i < options.by_count; i++)
			options.by[i] = random_below(&seed, LABELS);
		copy = read_text(json);
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			char *now = render(profile, formats[i], &options);
			char *later = render(copy, formats[i], &options);

			assert_string_equal(later, now);
			free(now);
			free(later);
		}
		free(json);
		profile_free(copy);
		profile_free(profile);
	}
}

static struct profile *recording(const char *start, const char *event, const char *period,
				 const char *packets)
{
	char text[1024];

	snprintf(
		text, sizeof(text),
		"{\"format\":\"nettrace\",\"version\":1,\"start\":\"%s\",\"duration_s\":2,"
		"\"interfaces\":[{\"name\":\"eth4\",\"packets\":%s}],\"frames\":[{\"name\":\"f\"}],"
		"\"profiles\":[{\"measure\":\"cpu\",\"event\":\"%s\",\"period_ns\":%s,"
		"\"stacks\":[{\"root\":\"eth4\",\"frames\":[0],\"value\":3}]}]}",
		start, packets, event, period);
	return read_text(text);
}

static void assert_merges(struct profile *sum, struct profile *more, const char *folded,
			  uint64_t packets)
{
	assert_null(profile_mismatch(sum, more));
	assert_int_equal(profile_merge(sum, more), 0);
	assert_folded(sum, &(struct view_options){}, folded);
	assert_int_equal(sum->interfaces.values.at->packets, packets);
	profile_free(more);
}

TEST(merging_adds_counts_and_turns_unequal_periods_into_time)
{
	struct profile *sum = recording("1970-01-01T02:00:00Z", "cpu-clock", "1000", "10");

	assert_merges(sum, recording("1970-01-01T02:00:00+01:00", "cpu-clock", "1000", "5"),
		      "eth4;f 6\n", 15);
	assert_int_equal(sum->start, 3600);
	assert_int_equal(sum->duration_ns, 4000000000);
	assert_merges(sum, recording("", "cpu-clock", "10", "null"), "eth4;f 6030\n", UNMEASURED);
	assert_string_equal(sum->series[MEASURE_CPU].unit, UNIT_NANOSECONDS);
	assert_int_equal(series_sample_count(&sum->series[MEASURE_CPU]), 9);
	profile_free(sum);
}

TEST(an_unsure_count_stays_unsure_in_a_recording_and_in_a_sum)
{
	struct profile *sum = recording("", "cpu-clock", "1000", "10");
	struct profile *unsure = recording("", "cpu-clock", "1000", "5,\"unsure\":true"), *copy;
	char *json;

	assert_false(sum->interfaces.values.at->unsure);
	assert_merges(sum, unsure, "eth4;f 6\n", 15);
	assert_merges(sum, recording("", "cpu-clock", "1000", "1"), "eth4;f 9\n", 16);
	json = render(sum, "json", &(struct view_options){});
	copy = read_text(json);
	assert_true(copy->interfaces.values.at->unsure);
	free(json);
	profile_free(copy);
	profile_free(sum);
}

TEST(different_events_do_not_merge)
{
	struct profile *time = recording("", "cpu-clock", "1000", "1");
	struct profile *cycles = recording("", "cycles", "null", "1");

	assert_string_equal(profile_mismatch(time, cycles), "they sample different events");
	profile_free(time);
	profile_free(cycles);
}

RUN(CASE(every_view_of_a_recording_is_that_of_its_profile),
    CASE(merging_adds_counts_and_turns_unequal_periods_into_time),
    CASE(an_unsure_count_stays_unsure_in_a_recording_and_in_a_sum),
    CASE(different_events_do_not_merge))
