// SPDX-License-Identifier: BSD-2-Clause
/* What --last keeps of its periods, through stalls, steps of the clock and floods. */
#include "live/window.h"

#include "account/bounds.h"
#include "profile/timeline.h"
#include "profiles.h"

#define ORIGIN_MS 1000
#define VCPU_TID 7

static const struct view_options by_time = { .by = { LABEL_TIME }, .by_count = 1 };

/* As --last 5s makes it. */
static const struct window five_seconds = { .length_ns = 50 * SLICE_NS,
					    .least_ns = 425 * SLICE_NS / 10,
					    .after_trigger_ns = 11 * SLICE_NS };

static struct profile *new_period(uint32_t first, uint32_t end)
{
	struct profile *period = profile_new();

	period->timeline = (struct timeline){ 0, first * SLICE_NS, end * SLICE_NS, 1 };
	timeline_set_origin(period, ORIGIN_MS);
	period->duration_ns = (end - first) * SLICE_NS;
	period->series[MEASURE_CPU].present = true;
	period->series[MEASURE_CPU].period_ns = 1000000;
	return period;
}

static struct profile *with(struct profile *period, uint32_t slice, uint64_t value)
{
	struct sample_draft sample = sample_of(period, "eth4|f");

	assert_int_equal(series_add_at(&period->series[MEASURE_CPU], &sample, value, slice), 0);
	return period;
}

static struct profile *fired(struct profile *period, uint32_t slice)
{
	period->trigger = (struct profile_trigger){ .has_fired = true, .at_ns = slice * SLICE_NS };
	return period;
}

static void add(struct window *window, struct profile *period)
{
	assert_int_equal(window_add(window, period), 0);
}

static void add_calm(struct window *window, uint32_t first, uint32_t end)
{
	for (; first < end; first += 5)
		add(window, new_period(first, first + 5));
}

/* What it keeps must reach from the slice @first to @end. */
static struct profile *take(struct window *window, uint32_t first, uint32_t end)
{
	struct profile *whole;

	assert_int_equal(window_take(window, &whole), 0);
	assert_int_equal(window->periods.count, 0);
	assert_int_equal(whole->timeline.start_ns, first * SLICE_NS);
	assert_int_equal(whole->timeline.end_ns, end * SLICE_NS);
	timeline_restart(whole);
	return whole;
}

TEST(a_window_keeps_its_last_periods_and_counts_time_from_their_start)
{
	struct window window = { .length_ns = 10 * SLICE_NS };
	struct profile *whole;

	for (uint32_t first = 0; first < 70000; first += 5)
		add(&window, with(new_period(first, first + 5), first + 1, first));
	assert_int_equal(window_whole(&window, &whole), 0);
	timeline_restart(whole);
	assert_folded(whole, &by_time, "eth4;[time:0.1];f 69990\neth4;[time:0.6];f 69995\n");
	assert_int_equal(whole->timeline.origin_ms, ORIGIN_MS + 6999000);
	profile_free(whole);
	window_free(&window);
}

TEST(the_period_of_a_stall_stays_until_enough_has_come_after_it)
{
	struct window window = five_seconds;

	add_calm(&window, 0, 100);
	add(&window, new_period(100, 170));
	add(&window, new_period(170, 171));
	profile_free(take(&window, 100, 171));

	add(&window, new_period(100, 170));
	add_calm(&window, 170, 220);
	profile_free(take(&window, 170, 220));
}

TEST(a_trigger_that_is_seen_late_keeps_its_spike_and_what_led_up_to_it)
{
	struct window window = five_seconds;
	struct profile *whole;

	add_calm(&window, 0, 100);
	add(&window, fired(with(new_period(100, 300), 102, 9), 102));
	add(&window, fired(new_period(300, 301), 102));
	whole = take(&window, 70, 301);
	assert_folded(whole, &by_time, "eth4;[time:03.2];f 9\n");
	assert_true(whole->trigger.has_fired);
	assert_int_equal(whole->trigger.at_ns, 32 * SLICE_NS);
	profile_free(whole);
}

TEST(after_a_step_of_the_clock_every_period_has_its_new_setting)
{
	struct profile *stepped = with(new_period(100, 105), 100, 1), *whole;
	struct window window = five_seconds;

	add_calm(&window, 0, 100);
	timeline_set_origin(stepped, 3600500);
	add(&window, stepped);
	whole = take(&window, 55, 105);
	assert_int_equal(whole->timeline.origin_ms, 3606000);
	assert_int_equal(whole->start, 3606);
	profile_free(whole);
}

TEST(periods_that_were_set_aside_come_back_unless_there_is_a_gap)
{
	for (uint32_t end = 120; end <= 200; end += 80) {
		struct window earlier = five_seconds, window = five_seconds;

		add_calm(&earlier, 0, 100);
		add_calm(&window, 100, end);
		assert_int_equal(window_prepend(&window, &earlier), 0);
		profile_free(take(&window, end - 50, end));
	}
}

static void add_sample(struct profile *period, const char *source, uint32_t tid, uint64_t value)
{
	struct sample_draft sample = sample_of(period, "eth4|f");

	sample.root = profile_frame(period, "web1", FRAME_VM);
	sample.labels[LABEL_TID] = tid;
	sample_set_text(period, &sample, LABEL_ROLE, tid == VCPU_TID ? "vcpu" : "other");
	sample_set_text(period, &sample, LABEL_SRC, source);
	assert_int_equal(series_add(&period->series[MEASURE_CPU], &sample, value), 0);
}

static size_t count_values(const struct series *series, enum label label)
{
	struct intern values = {};
	size_t count;

	for (size_t i = 0; i < series_count(series); i++)
		intern_add(&values, &series_sample(series, i)->labels[label], sizeof(uint32_t));
	count = intern_count(&values);
	intern_free(&values);
	return count;
}

/* Each of ten periods has @count sources and threads of its own, and one source is in them all. */
static struct profile *take_flood(uint32_t count)
{
	struct window window = five_seconds;
	char source[32];

	for (uint32_t first = 0; first < 50; first += 5) {
		struct profile *period = new_period(first, first + 5);

		for (uint32_t id = 100 + first * count; id < 100 + (first + 1) * count; id++) {
			snprintf(source, sizeof(source), "s%u", id);
			add_sample(period, source, id, 20);
		}
		add_sample(period, "heavy", 1, 100);
		add_sample(period, "other", VCPU_TID, 1);
		add(&window, period);
	}
	return take(&window, 0, 50);
}

TEST(the_sum_of_many_periods_has_no_more_values_of_a_label_than_one_capture)
{
	struct profile *whole = take_flood(2000);
	const struct series *cpu = &whole->series[MEASURE_CPU];
	uint64_t heavy = 0, vcpu = 0;

	assert_int_equal(cpu->total, 10 * (2000 * 20 + 101));
	assert_in_range(count_values(cpu, LABEL_SRC), 2, KEPT_LABEL_VALUES + 1);
	assert_in_range(count_values(cpu, LABEL_TID), 2, MAX_THREADS + 2);
	assert_in_range(intern_count(&whole->strings), 1, KEPT_LABEL_VALUES + 10);
	for (size_t i = 0; i < series_count(cpu); i++) {
		const struct sample *sample = series_sample(cpu, i);

		heavy += sample_label_in(whole, sample, LABEL_SRC, "heavy") * series_value(cpu, i);
		vcpu += (sample->labels[LABEL_TID] == VCPU_TID) * series_value(cpu, i);
	}
	assert_int_equal(heavy, 1000);
	assert_int_equal(vcpu, 10);
	profile_free(whole);

	whole = take_flood(400);
	assert_int_equal(count_values(&whole->series[MEASURE_CPU], LABEL_SRC), 4002);
	profile_free(whole);
}

RUN(CASE(a_window_keeps_its_last_periods_and_counts_time_from_their_start),
    CASE(the_period_of_a_stall_stays_until_enough_has_come_after_it),
    CASE(a_trigger_that_is_seen_late_keeps_its_spike_and_what_led_up_to_it),
    CASE(after_a_step_of_the_clock_every_period_has_its_new_setting),
    CASE(periods_that_were_set_aside_come_back_unless_there_is_a_gap),
    CASE(the_sum_of_many_periods_has_no_more_values_of_a_label_than_one_capture))
