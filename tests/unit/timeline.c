// SPDX-License-Identifier: BSD-2-Clause
/* Slices add up to the whole however they are merged, edited and cut, and bursts stand out. */
#include "profile/timeline.h"

#include "findings/findings.h"
#include "reading.h"

#define STACKS 300

static struct profile *new_profile(uint32_t first, uint32_t end)
{
	struct profile *profile = profile_new();

	profile->timeline = (struct timeline){ 1000, first * SLICE_NS, end * SLICE_NS, 1 };
	profile->duration_ns = (end - first) * SLICE_NS;
	profile->series[MEASURE_CPU].present = true;
	profile->series[MEASURE_CPU].period_ns = 1000000;
	return profile;
}

static void add(struct profile *profile, const char *stack, uint32_t cpu, uint32_t slice,
		uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	sample.labels[LABEL_CPU] = cpu;
	assert_int_equal(series_add_at(&profile->series[MEASURE_CPU], &sample, value, slice), 0);
}

static void assert_adds_up(struct series *series)
{
	uint64_t total = 0;

	series_sort(series);
	for (size_t i = 0; i < series_count(series); i++) {
		struct ticks ticks = series_ticks(series, i);
		uint64_t sum = 0;

		for (size_t k = 0; k < ticks.count; k++)
			sum += ticks.at[k].value;
		assert_int_equal(sum, series_value(series, i));
		total += sum;
	}
	assert_int_equal(total, series->total);
}

static int halve_cpu(struct sample_draft *sample, void *unused)
{
	(void)unused;
	sample->labels[LABEL_CPU] /= 2;
	return 0;
}

TEST(a_long_capture_keeps_few_ticks_and_they_add_up_through_every_change)
{
	struct profile *profile = new_profile(0, 1);
	struct series *cpu = &profile->series[MEASURE_CPU];
	struct time_range range = { 100 * SLICE_NS, 9000 * SLICE_NS };
	uint64_t seed = 16, untimed[MEASURES] = {}, total;

	for (uint32_t slice = 0; slice < 12000; slice++) {
		profile->timeline.end_ns = (slice + 1) * SLICE_NS;
		for (int i = 0; i < 20; i++)
			add(profile, "eth4|f", random_below(&seed, STACKS), slice,
			    1 + random_below(&seed, 999));
		timeline_limit(profile);
		assert_true(cpu->ticks.count < 45000);
	}
	total = cpu->total;
	timeline_settle(profile);
	assert_in_range(timeline_count(&profile->timeline), 50, MAX_SLICES);
	assert_adds_up(cpu);
	assert_int_equal(series_edit(cpu, halve_cpu, NULL), 0);
	assert_adds_up(cpu);
	series_divide(cpu, 1000);
	assert_adds_up(cpu);
	assert_int_equal(cpu->total, total / 1000);
	assert_int_equal(timeline_cut(profile, &range, false, untimed), 0);
	assert_adds_up(cpu);
	assert_true(range.from_ns <= 100 * SLICE_NS && range.to_ns >= 9000 * SLICE_NS);
	assert_int_equal(untimed[MEASURE_CPU], 0);
	profile_free(profile);
}

/* Ten seconds of @calm samples a slice, give or take, and @rise more for three slices in @every. */
static void expect_bursts(uint64_t seed, uint32_t calm, uint32_t rise, uint32_t every,
			  const char *text)
{
	struct profile *profile = new_profile(0, 100);
	struct findings findings = {};
	const char *found = "";

	for (uint32_t slice = 0; slice < 100; slice++) {
		uint32_t samples = 0;

		for (uint32_t i = 0; i < 10 * calm; i++)
			samples += !random_below(&seed, 10);
		add(profile, "eth4|udp_rcv", slice % 2, slice, samples);
		if (slice % every >= 12 && slice % every < 15)
			add(profile, "eth4|br_handle_frame", 0, slice, rise);
	}
	timeline_settle(profile);
	assert_int_equal(findings_make(profile, &findings), 0);
	for (size_t i = 0; i < findings.count; i++)
		found = strcmp(findings.at[i].id, "cpu-bursts") ? found : findings.at[i].text;
	if (text)
		assert_contains(found, text);
	else
		assert_string_equal(found, "");
	findings_free(&findings);
	profile_free(profile);
}

TEST(bursts_are_found_with_their_times_and_their_stage)
{
	expect_bursts(
		1, 5, 80, 50,
		"eth4 has 2 bursts of 0.3 s, one every 5.0 s, at 1.2 s (00:00:02.2 UTC), 6.2 s");
	expect_bursts(1, 5, 80, 50, "of the rise is in the stage bridge.");
	expect_bursts(1, 5, 80, 100, "a burst of 0.3 s, at 1.2 s");
	expect_bursts(1, 5, 80, 100, "--from 1.2 --to 1.5 FILE");
}

TEST(chance_is_no_burst_and_nor_is_a_lone_load_on_an_idle_interface)
{
	for (uint64_t seed = 0; seed < 100; seed++)
		expect_bursts(seed, 1 + seed, 0, 50, NULL);
	expect_bursts(1, 0, 80, 100, NULL);
	expect_bursts(1, 0, 14, 50, NULL);
	expect_bursts(1, 0, 80, 50, "2 bursts");
}

TEST(work_that_catches_up_after_a_stall_is_no_burst)
{
	struct profile *profile = new_profile(0, 100);
	struct findings findings = {};

	for (uint32_t slice = 0; slice < 100; slice++)
		add(profile, "eth4|udp_rcv", slice % 2, slice,
		    slice % 40 == 9    ? 0
		    : slice % 40 == 10 ? 80
				       : 30);
	timeline_settle(profile);
	assert_int_equal(findings_make(profile, &findings), 0);
	assert_int_equal(findings.count, 0);
	findings_free(&findings);
	profile_free(profile);
}

TEST(the_beat_of_paced_work_against_the_sampler_is_no_burst)
{
	static const unsigned int wave[] = { 90, 9, 8, 8 };
	struct profile *profile = new_profile(0, 100);
	struct findings findings = {};

	for (uint32_t slice = 0; slice < 100; slice++)
		add(profile, "eth4|udp_rcv", slice % 2, slice, wave[slice % 4]);
	timeline_settle(profile);
	assert_int_equal(findings_make(profile, &findings), 0);
	assert_int_equal(findings.count, 0);
	findings_free(&findings);
	profile_free(profile);
}

/* Twenty seconds of 3 samples a slice, and what @rise adds. */
static void expect_shape(uint32_t (*rise)(uint32_t slice), const char *text)
{
	struct profile *profile = new_profile(0, 200);
	struct findings findings = {};

	for (uint32_t slice = 0; slice < 200; slice++)
		add(profile, "eth4|udp_rcv", slice % 2, slice, 3 + rise(slice));
	timeline_settle(profile);
	assert_int_equal(findings_make(profile, &findings), 0);
	assert_int_equal(findings.count, 1);
	assert_contains(findings.at[0].text, text);
	findings_free(&findings);
	profile_free(profile);
}

static uint32_t plateau(uint32_t slice)
{
	if (slice < 100 || slice > 140)
		return 0;
	return slice % 10 ? 13 : 18;
}

static uint32_t uneven_spikes(uint32_t slice)
{
	return slice == 20 || slice == 30 || slice == 120 ? 80 : 0;
}

TEST(a_plateau_near_the_threshold_is_one_burst)
{
	expect_shape(plateau, "a burst of 4.1 s, at 10.0 s");
}

TEST(uneven_bursts_have_no_period)
{
	expect_shape(uneven_spikes, "3 bursts of 0.1 s, one every 5.0 s on average, at 2.0 s");
}

RUN(CASE(a_plateau_near_the_threshold_is_one_burst), CASE(uneven_bursts_have_no_period),
    CASE(the_beat_of_paced_work_against_the_sampler_is_no_burst),
    CASE(work_that_catches_up_after_a_stall_is_no_burst),
    CASE(a_long_capture_keeps_few_ticks_and_they_add_up_through_every_change),
    CASE(bursts_are_found_with_their_times_and_their_stage),
    CASE(chance_is_no_burst_and_nor_is_a_lone_load_on_an_idle_interface))
