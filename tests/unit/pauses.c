// SPDX-License-Identifier: BSD-2-Clause
/* When diagnose pauses a measure, and that a paused measure's figures are those of its turns. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/unread.h"
#include "findings.h"
#include "profile/merge.h"
#include "tracer/pauses.h"
#include "util/clock.h"

#define BIT(measure) (1U << MEASURE_##measure)
#define ROUND_NS (250 * NS_PER_MS)

/* For how many of @rounds a measure ran, with @rate events of it a second. */
static int rounds_on(struct pauses *pauses, enum measure measure, uint64_t rate, int rounds)
{
	bool is_on = true;
	int on = 0;

	while (rounds--) {
		on += is_on;
		pauses->events[measure] = is_on ? rate / 4 : 0;
		is_on = !(pauses_review(pauses, pauses->reviewed_ns + ROUND_NS) & 1U << measure);
	}
	return on;
}

TEST(a_cheap_hook_stays)
{
	assert_int_equal(rounds_on(&(struct pauses){}, MEASURE_DROPS, 19000, 4000), 4000);
	assert_int_equal(rounds_on(&(struct pauses){}, MEASURE_POLLS, 9000, 4000), 4000);
}

TEST(a_flood_gets_a_second_and_then_short_turns)
{
	assert_int_equal(rounds_on(&(struct pauses){}, MEASURE_DROPS, 5000000, 12), 4);
	assert_int_equal(rounds_on(&(struct pauses){}, MEASURE_DROPS, 5000000, 40), 4 + 2);
}

TEST(a_hook_stays_once_the_flood_has_passed)
{
	struct pauses pauses = {};

	rounds_on(&pauses, MEASURE_DROPS, 1000000, 4);
	assert_in_range(rounds_on(&pauses, MEASURE_DROPS, 100, 100), 85, 87);
}

TEST(busy_polls_leave_the_drops_on_and_uprobes_never_return)
{
	struct pauses pauses = { .events[MEASURE_POLLS] = 1000000 };

	assert_int_equal(pauses_review(&pauses, NS_PER_S), BIT(POLLS) | BIT(WAIT) | BIT(IRQ));
	assert_int_equal(rounds_on(&(struct pauses){}, MEASURE_REQUESTS, 100000, 400), 4);
}

/* A round in which CPU 0 was idle for 100 ms and CPU 1 for 40 ms, with @waits on @cpu. */
static unsigned int round_of_waits(struct pauses *pauses, uint32_t cpu, uint64_t waits)
{
	uint64_t now = pauses->reviewed_ns + ROUND_NS, round = now / ROUND_NS;
	int fd = memfd_create("stat", 0);
	unsigned int paused;
	char path[32];

	dprintf(fd, "cpu 0 0 0 0 0\ncpu0 0 0 0 %d 0\ncpu1 0 0 0 %d 0\n", (int)round * 10,
		(int)round * 4);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	pauses_count(pauses, MEASURE_DELAYS, cpu, waits);
	paused = pauses_review(pauses, now);
	assert_int_equal(pauses_read_load(pauses, path, now), 0);
	close(fd);
	return paused;
}

TEST(delay_pauses_only_for_many_waits_on_a_saturated_cpu)
{
	struct pauses pauses = {};

	for (int i = 0; i < 40; i++)
		assert_int_equal(round_of_waits(&pauses, 0, 1000000), 0);
	for (int i = 0; i < 40; i++)
		assert_int_equal(round_of_waits(&pauses, 1, 4900), 0);
	assert_int_equal(round_of_waits(&pauses, 1, 30000), BIT(DELAY) | BIT(DELAYS));
	pauses_free(&pauses);
}

TEST(each_reader_of_a_server_s_sockets_in_use_is_probed)
{
	static struct nt_socket table[NT_SOCKETS];
	const struct nt_socket busy = { .filled_at = 9 * NS_PER_S, .tid = 7, .is_accepted = true };
	uint32_t chosen[NT_PROBED_SOCKETS];

	table[0] = table[1] = table[2] = table[3] = table[NT_SOCKETS - 1] = busy;
	table[0].is_accepted = false;
	table[1].filled_at = 7 * NS_PER_S;
	table[NT_SOCKETS - 1].tid = 8;
	assert_int_equal(unread_choose(table, chosen), 3);
	assert_memory_equal(chosen, ((uint32_t[]){ 2, NT_SOCKETS - 1, 3 }), 3 * sizeof(*chosen));

	for (size_t i = 4; i < 1000; i++)
		table[i] = busy;
	assert_int_equal(unread_choose(table, chosen), NT_PROBED_SOCKETS);
	assert_int_equal(chosen[1], NT_SOCKETS - 1);
}

/* A million packets in 10 s. The hook ran for the first second, and saw half of 100,000 dropped. */
static struct profile *flooded(void)
{
	struct profile *profile = new_profile();

	set_packets(profile, 1000000);
	profile->interfaces.values.at->unseen_packets = 900000;
	count(profile, MEASURE_DROPS, "eth4|enqueue_to_backlog|[drop:CPU_BACKLOG]", 50000);
	assert_int_equal(
		pause_add(profile, MEASURE_DROPS, (struct time_range){ NS_PER_S, 10 * NS_PER_S }),
		0);
	return profile;
}

TEST(a_share_of_drops_is_of_the_packets_that_the_hook_saw)
{
	struct finding finding =
		expect(flooded(), "backlog-full", "for the 1.0 s of 10.0 in which");

	expect_figure(&finding, "share", 0.5);
	expect_figure(&finding, "measured_ns", NS_PER_S);
}

TEST(a_share_of_the_time_is_of_the_time_that_the_hook_ran)
{
	struct profile *profile = new_profile();
	struct finding finding;

	count_in_vm(profile, MEASURE_WAIT, "web1|[behind:hog]", "vhost", 7, 800000);
	pause_add(profile, MEASURE_WAIT, (struct time_range){ 2 * NS_PER_S, 10 * NS_PER_S });
	finding = expect(profile, "thread-starved", "40% of the time");
	expect_figure(&finding, "wait_share", 0.4);
}

TEST(merges_add_pauses_and_a_part_keeps_its_own)
{
	struct profile *profile = flooded(), *other = flooded();
	struct time_range range = { NS_PER_S / 2, 3 * NS_PER_S };
	uint64_t untimed[MEASURES] = {};

	assert_int_equal(profile_merge(other, profile), 0);
	assert_int_equal(measure_ran_ns(other, MEASURE_DROPS), 2 * NS_PER_S);
	assert_int_equal(other->interfaces.values.at->unseen_packets, 1800000);

	profile->timeline = (struct timeline){ .end_ns = 10 * NS_PER_S, .width = 1 };
	assert_int_equal(timeline_cut(profile, &range, false, untimed), 0);
	assert_int_equal(measure_ran_ns(profile, MEASURE_DROPS), NS_PER_S / 2);
	assert_int_equal(measure_ran_ns(profile, MEASURE_CPU), 5 * NS_PER_S / 2);
	assert_int_equal(profile->interfaces.values.at->unseen_packets, UNMEASURED);
	profile_free(profile);
	profile_free(other);
}

RUN(CASE(delay_pauses_only_for_many_waits_on_a_saturated_cpu),
    CASE(each_reader_of_a_server_s_sockets_in_use_is_probed), CASE(a_cheap_hook_stays),
    CASE(a_flood_gets_a_second_and_then_short_turns), CASE(a_hook_stays_once_the_flood_has_passed),
    CASE(busy_polls_leave_the_drops_on_and_uprobes_never_return),
    CASE(a_share_of_drops_is_of_the_packets_that_the_hook_saw),
    CASE(a_share_of_the_time_is_of_the_time_that_the_hook_ran),
    CASE(merges_add_pauses_and_a_part_keeps_its_own))
