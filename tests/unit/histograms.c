#include "profiles.h"
#include "view/events.h"

static void count(struct profile *profile, enum measure measure, const char *stack, uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	profile->series[measure].present = true;
	assert_int_equal(series_add(&profile->series[measure], &sample, value), 0);
}

static const struct view_options unfiltered;

static struct subject subject_of(struct profile *profile, const char *root)
{
	return (struct subject){ profile_frame(profile, root, FRAME_INTERFACE), NO_LABEL, 0 };
}

TEST(each_name_gets_its_percentiles_and_the_longest_comes_first)
{
	struct profile *profile = profile_new();
	struct subject subject = subject_of(profile, "a");
	struct histograms histograms = {};
	struct selection selection;
	const struct histogram *at;

	profile->slower_than_ns = 4096;
	count(profile, MEASURE_DURATIONS, "a|[exit:io]|[ns:16384]", 1);
	count(profile, MEASURE_DURATIONS, "a|[exit:io]|[ns:992]", 50);
	count(profile, MEASURE_DURATIONS, "a|[exit:io]|[ns:4096]", 1);
	count(profile, MEASURE_DURATIONS, "a|[exit:io]|[ns:1024]", 48);
	count(profile, MEASURE_DURATIONS, "a|[exit:npf]|[ns:8589934592]", 1);
	count(profile, MEASURE_DURATIONS, "b|[exit:io]|[ns:64]", 1000);
	assert_int_equal(selection_make(&selection, profile, &unfiltered, MEASURE_DURATIONS), 0);
	assert_int_equal(histograms_of(&selection, &subject, &histograms), 0);

	assert_int_equal(histograms.all.count, 2);
	at = histograms.all.at;
	assert_string_equal(at[0].name, "npf");
	assert_int_equal(at[0].p50, 8589934592);
	assert_int_equal(at[0].p99, 8589934592);
	assert_int_equal(at[1].count, 100);
	assert_int_equal(at[1].slow, 2);
	assert_int_equal(at[1].p50, 992);
	assert_int_equal(at[1].p99, 4096);
	assert_int_equal(at[1].max, 16384);
	vec_free(&histograms.all);
	selection_free(&selection);
	profile_free(profile);
}

TEST(polls_add_up_their_work)
{
	struct profile *profile = profile_new();
	struct subject subject = subject_of(profile, "a");
	struct selection selection;
	struct poll_totals totals;

	count(profile, MEASURE_POLLS, "a|[budget:full]|[work:64]", 2);
	count(profile, MEASURE_POLLS, "a|[budget:left]|[work:3]", 5);
	count(profile, MEASURE_POLLS, "b|[budget:left]|[work:1]", 9);
	assert_int_equal(selection_make(&selection, profile, &unfiltered, MEASURE_POLLS), 0);
	totals = polls_of(&selection, &subject);
	assert_int_equal(totals.polls, 7);
	assert_int_equal(totals.full, 2);
	assert_int_equal(totals.work, 143);
	selection_free(&selection);
	profile_free(profile);
}

RUN(CASE(each_name_gets_its_percentiles_and_the_longest_comes_first), CASE(polls_add_up_their_work))
