// SPDX-License-Identifier: BSD-2-Clause
/* The findings and the depths that go by a VM's rings. */
#include "findings.h"
#include "profile/rings.h"
#include "profile/timeline.h"
#include "view/rings.h"

#define S UINT64_C(1000000000)
#define VM "web1 (pid 812)"

static void add_fact(struct profile *profile, const char *item, const char *name,
		     enum fact_kind kind, uint64_t value, const char *text)
{
	char number[24];

	snprintf(number, sizeof(number), "%llu", (unsigned long long)value);
	assert_int_equal(
		profile_add_fact(profile, &(struct fact){ .about = { OF_VM, VM, item },
							  .name = name,
							  .kind = kind,
							  .value = kind == FACT_SETTING ? 0 : value,
							  .text = kind != FACT_SETTING ? ""
								  : text	       ? text
										       : number }),
		0);
}

static struct profile *idle_vm(void)
{
	struct profile *profile = new_profile();

	vm_sample(profile, "web1|f", "main", 1);
	return profile;
}

static struct profile *ending(struct profile *profile, uint64_t oldest, uint64_t stalled,
			      const char *since, const char *held_by)
{
	add_fact(profile, "virtio d0", RING_OLDEST, FACT_LEVEL, oldest, NULL);
	add_fact(profile, "virtio d0", RING_END_IN_FLIGHT, FACT_SETTING, 32, NULL);
	add_fact(profile, "virtio d0", RING_END_OLDEST, FACT_SETTING, oldest, NULL);
	add_fact(profile, "virtio d0", RING_END_STALLED, FACT_SETTING, stalled, NULL);
	add_fact(profile, "virtio d0", RING_END_SINCE, FACT_SETTING, 0, since);
	add_fact(profile, "virtio d0", RING_END_HELD_BY, FACT_SETTING, 0, held_by);
	return profile;
}

static struct profile *stuck(uint64_t ns, const char *since, const char *held_by)
{
	return ending(idle_vm(), ns, ns, since, held_by);
}

static struct profile *timed(const char *stack)
{
	struct profile *profile = idle_vm();
	struct sample_draft sample = vm_sample(profile, stack, "iothread", 2);

	sample.labels[LABEL_DEVICE] = profile_string(profile, "d0");
	add(profile, MEASURE_LATENCY, &sample, 1);
	return profile;
}

static struct profile *stalled(struct profile *profile, uint64_t ns)
{
	add_fact(profile, "stall 2500 d0", RING_STALLED, FACT_LEVEL, ns, NULL);
	return profile;
}

TEST(a_disk_hangs_after_3_s_with_no_completion)
{
	struct finding finding = expect(
		stalled(stuck(3 * S, SINCE_START, HELD_BY_STORAGE), 3 * S), "disk-hung",
		"d0 has 32 requests in flight, the oldest for at least 3.00 s. It was there");

	expect_figure(&finding, "in_flight", 32);
	expect_figure(&finding, "oldest_ns", 3 * S);
	expect_figure(&finding, "began_before", 1);
	expect(stuck(3 * S, SINCE_POP, HELD_BY_STORAGE), "disk-hung",
	       "the oldest for 3.00 s. QEMU");
	expect_none(stuck(3 * S - 1, SINCE_START, HELD_BY_STORAGE));
}

TEST(the_advice_is_for_whoever_holds_the_requests)
{
	expect_advice(stuck(4 * S, SINCE_START, HELD_BY_STORAGE), "disk-hung", "iostat", "thread");
	expect_advice(stuck(4 * S, SINCE_START, HELD_BY_RING), "disk-hung", "thread", "iostat");
	expect_advice(stuck(4 * S, SINCE_START, HELD_BY_VHOST), "disk-hung", "back end", "iostat");
	expect_advice(stuck(4 * S, SINCE_START, HELD_BY_BROKEN), "disk-hung", "reset", "iostat");
}

TEST(a_request_that_others_overtake_hangs_but_a_long_queue_does_not)
{
	const char *quick = "web1|[request]|[ns:1048576]", *slow = "web1|[request]|[ns:4294967296]";

	expect(ending(timed(quick), 5 * S, 0, SINCE_POP, HELD_BY_STORAGE), "disk-hung",
	       "while others finish");
	expect_none(ending(timed(quick), 5 * S - 1, 0, SINCE_POP, HELD_BY_STORAGE));
	expect_none(ending(timed(slow), 5 * S, 0, SINCE_POP, HELD_BY_STORAGE));
	expect_none(ending(timed(quick), 9 * S, 0, SINCE_START, HELD_BY_STORAGE));
	/* If no completion is seen at all, every pop looks old. */
	expect_none(ending(idle_vm(), 9 * S, 0, SINCE_POP, HELD_BY_STORAGE));
}

TEST(a_hang_that_has_ended_is_a_stall_unless_a_timed_request_shows_it)
{
	struct finding finding = expect(
		ending(stalled(stuck(4 * S, SINCE_START, HELD_BY_STORAGE), 4 * S), 0, 0, "", ""),
		"disk-slow", "at least 4.00 s, from 2.5 s");

	expect_figure(&finding, "stall_at_ns", 2.5 * S);
	expect(stalled(idle_vm(), S), "disk-slow", "d0 finished none");
	expect_none(stalled(idle_vm(), S - 1));
	expect_none(stalled(timed("web1|[request]|[ns:4294967296]"), 4 * S));
}

TEST(a_discard_that_is_still_in_flight_is_no_stall)
{
	struct profile *profile = stalled(idle_vm(), 4 * S);

	add_fact(profile, "virtio d0", RING_DISCARD, FACT_LEVEL, 4 * S, NULL);
	expect_none(profile);
}

TEST(a_taps_depth_is_that_of_its_nics_ring)
{
	struct profile *profile = idle_vm();

	add_fact(profile, "virtio net0", RING_READINGS, FACT_RISE, 40, NULL);
	add_fact(profile, "virtio net0/1", RING_DEPTH_SUM, FACT_RISE, 100, NULL);
	assert_true(ring_depth(profile, VM, "vnet3", 1) < 0);
	add_fact(profile, "virtio net0", RING_TAP, FACT_SETTING, 0, "vnet3");
	assert_true(ring_depth(profile, VM, "vnet3", 1) == 2.5);
	assert_true(ring_depth(profile, VM, "vnet3", 3) == 0);
	profile_free(profile);
}

static struct profile *busy_at_first(struct profile *profile)
{
	struct sample_draft sample = vm_sample(profile, "web1|f", "iothread", 2);

	profile->timeline = (struct timeline){ 0, 0, 100 * SLICE_NS, 1 };
	profile->series[MEASURE_CPU].present = true;
	for (uint32_t slice = 0; slice < 100; slice++)
		assert_int_equal(series_add_at(&profile->series[MEASURE_CPU], &sample,
					       slice < 20 ? 60 : 3, slice),
				 0);
	timeline_settle(profile);
	return profile;
}

TEST(the_work_before_a_hang_is_no_burst)
{
	expect(busy_at_first(idle_vm()), "cpu-bursts", "a burst of 2.0 s");
	expect(busy_at_first(stuck(8 * S, SINCE_START, HELD_BY_STORAGE)), "disk-hung", "d0 has 32");
}

RUN(CASE(the_work_before_a_hang_is_no_burst), CASE(a_disk_hangs_after_3_s_with_no_completion),
    CASE(the_advice_is_for_whoever_holds_the_requests),
    CASE(a_request_that_others_overtake_hangs_but_a_long_queue_does_not),
    CASE(a_hang_that_has_ended_is_a_stall_unless_a_timed_request_shows_it),
    CASE(a_discard_that_is_still_in_flight_is_no_stall),
    CASE(a_taps_depth_is_that_of_its_nics_ring))
