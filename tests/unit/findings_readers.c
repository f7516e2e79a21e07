// SPDX-License-Identifier: BSD-2-Clause
/* Late reads are a problem only where a peer waits for a server that is otherwise prompt. */
#include "delays.h"
#include "findings.h"
#include "profile/pause.h"

#define SERVICE "tcp/80"
#define MS_48 48234496
#define MS_50 50331648
#define SPINS "busy|main|handle|spin"
#define SLEEPS "asleep|main|write_log|fsync|io_schedule_k"

static struct profile *made;

static void level(const char *service, const char *name, uint64_t value)
{
	struct fact fact = {
		{ OF_NAMESPACE, SUBJECT_HOST, service }, name, FACT_LEVEL, value, .text = ""
	};

	assert_int_equal(profile_add_fact(made, &fact), 0);
}

/* A reader with @count waits of @ns, which sends nothing back. */
static void start_reader(uint64_t count, uint64_t ns)
{
	struct fact netns = {
		{ OF_INTERFACE, "eth4", "" }, FACT_NAMESPACE, FACT_SETTING, .text = SUBJECT_HOST
	};

	made = delay_profile();
	assert_int_equal(profile_add_fact(made, &netns), 0);
	WAITS(made, .service = SERVICE, .ns = ns, .count = count);
}

static void start_server(uint64_t count, uint64_t ns)
{
	start_reader(count, ns);
	level(SERVICE, "segments_sent", count + 1000);
}

static struct profile *delayed(uint64_t ns, uint64_t count, const char *why)
{
	WAITS(made, .service = SERVICE, .ns = ns, .count = count, .why = why, .slice = 32,
	      .cgroup = "/web");
	return made;
}

/* One wait among 500,000. */
static struct profile *once(uint64_t ns, const char *why)
{
	start_server(500000, US_16);
	return delayed(ns, 1, why);
}

/* @each waits of 2 ms in each of @slices, among 100,000 of 16 us. */
static struct profile *often(uint32_t slices, uint64_t each, const char *why)
{
	start_server(100000, US_16);
	while (slices--)
		WAITS(made, .service = SERVICE, .ns = MS_2, .count = each, .why = why,
		      .slice = slices);
	return made;
}

struct new_label {
	enum label label;
	const char *text;
};

static int set_label(struct sample_draft *sample, void *arg)
{
	const struct new_label *new = arg;

	return sample_set_text(made, sample, new->label, new->text);
}

static struct profile *labelled(struct profile *profile, enum label label, const char *text)
{
	struct new_label new = { label, text };

	assert_int_equal(series_edit(&profile->series[MEASURE_DELAY], set_label, &new), 0);
	timeline_settle(profile);
	return profile;
}

TEST(one_stall_is_found_with_its_process_function_and_time)
{
	struct finding finding = expect(
		once(MS_101, SLEEPS), "reader-stalled",
		"server (pid 77) stalls: data for tcp/80 on eth4 waited up to 101 ms to be read, "
		"at 3.2 s (08:00:03.2 UTC). Of 500k waits, the median is 16.4 us and the p99 16.4 us. "
		"It was asleep in fsync < write_log < main.");

	assert_int_equal(finding.severity, PROBLEM);
	expect_figure(&finding, "max_ns", MS_101);
	expect_figure(&finding, "at_ns", 3.2e9);
	expect_figure(&finding, "port", 80);
	expect_figure(&finding, "owner_pid", 77);
	expect(once(MS_50, SPINS), "reader-stalled", "busy in spin < handle < main");
	expect_none(once(MS_48, SPINS));
}

TEST(of_two_services_the_slow_one_is_named)
{
	once(MS_101, SPINS);
	level("tcp/443", "segments_sent", 9000000);
	WAITS(made, .service = "tcp/443", .ns = US_16, .count = 9000000);
	WAITS(made, .service = "tcp/443", .ns = MS_2, .count = 900, .why = SPINS);
	assert_null(strstr(expect(made, "reader-stalled", SERVICE).text, "more service"));

	once(MS_101, SPINS);
	level("tcp/443", "segments_sent", 100);
	WAITS(made, .service = "tcp/443", .ns = US_16, .count = 100);
	WAITS(made, .service = "tcp/443", .ns = MS_50, .why = SPINS);
	expect(made, "reader-stalled", "1 more service suffers");
}

TEST(a_server_that_is_never_prompt_is_no_problem)
{
	start_server(500000, MS_17);
	assert_int_equal(
		expect(delayed(MS_101, 9000, SPINS), "reader-stalled", "seldom prompt").severity,
		COST);
	start_server(18, US_16);
	assert_int_equal(expect(delayed(MS_101, 1, SPINS), "reader-stalled", "").severity, COST);
	expect_none(often(100, 500, SPINS));
}

TEST(a_reader_that_answers_nobody_may_poll)
{
	struct sample_draft sends;

	start_reader(500000, US_16);
	expect_none(delayed(MS_101, 90, SLEEPS));

	start_reader(500000, US_16);
	sends = sample_of(made, "eth4|udp_sendmsg");
	set_if_given(made, &sends, LABEL_PATH, PATH_TX);
	set_if_given(made, &sends, LABEL_SERVICE, SERVICE);
	sends.labels[LABEL_PID] = 77;
	add(made, MEASURE_CPU, &sends, 1);
	expect(delayed(MS_101, 90, SLEEPS), "reader-stalled", "stalls");
}

TEST(a_stream_is_no_stall)
{
	once(MS_101, SLEEPS);
	level(SERVICE, "slow_ns", NS_PER_S);
	expect_none(made);
	once(MS_101, SLEEPS);
	level(SERVICE, "bytes_received", 1000000);
	level(SERVICE, "bytes_sent", 9000);
	expect_none(made);
	expect_none(labelled(once(MS_101, SLEEPS), LABEL_DATA, DATA_BACKLOG));
}

TEST(data_that_its_reader_does_not_want_yet_is_no_stall)
{
	expect_none(labelled(once(MS_101, SLEEPS), LABEL_PACKET, PACKET_REPLY));
	expect_none(once(MS_101, "asleep|main|epoll_wait|ep_poll"));
	expect_none(once(MS_101, "asleep"));
	expect_none(labelled(once(MS_101, SPINS), LABEL_DATA, DATA_UNREAD));
	expect(labelled(once(MS_101, SLEEPS), LABEL_DATA, DATA_UNREAD), "reader-stalled", "fsync");
	for (uint64_t working = 3; working <= 4; working++) {
		once(MS_101, "busy|main|send|tcp_sendmsg");
		delayed(MS_101, working, SPINS);
		if (working < 4)
			expect_none(made);
		else
			expect(made, "reader-stalled", "spin");
	}
}

TEST(a_throttled_reader_s_cgroup_and_quota_are_named)
{
	struct fact quota = { { OF_HOST, SUBJECT_HOST, ITEM_CGROUP "/web" },
			      "cpu_quota_us",
			      FACT_LEVEL,
			      20000,
			      100000,
			      "" };

	once(MS_101, SPINS);
	delayed(MS_101, 9, "throttled");
	assert_int_equal(profile_add_fact(made, &quota), 0);
	expect(made, "reader-throttled", "/web has a quota of 0.20 CPUs");
	expect(often(50, 30, "throttled"), "reader-throttled", "is throttled");
	expect_none(once(MS_17, "throttled"));
}

TEST(a_hog_is_named_if_it_keeps_moving_the_p99_or_holds_the_cpu_for_long)
{
	assert_int_equal(
		expect(often(50, 30, "behind:backup"), "reader-starved", "behind backup for 100%")
			.severity,
		PROBLEM);
	expect_none(often(49, 30, "behind:backup"));
	expect_none(often(100, 9, "behind:backup"));
	expect(once(MS_50, "behind:backup"), "reader-starved", "behind backup");
	expect_none(once(MS_48, "behind:backup"));
	/* The server's own work is most of what its data waits for. */
	often(50, 30, "behind:backup");
	expect_none(delayed(MS_17, 500, SPINS));
}

TEST(a_reader_s_own_kind_and_nettrace_are_no_hogs)
{
	expect_none(once(MS_101, "behind:server"));
	expect_none(once(MS_101, "behind:nettrace"));
	expect_none(once(MS_101, "behind:ksoftirqd/1"));
}

TEST(a_saturated_server_is_not_starved_by_a_short_turn_or_by_its_client)
{
	struct sample_draft reply;

	start_server(500000, MS_2);
	delayed(MS_50, 5, "behind:bash");
	expect_none(delayed(MS_50, 5, "busy|main|send|tcp_sendmsg"));

	start_server(5000, MS_2);
	for (uint32_t slice = 0; slice < 100; slice++)
		WAITS(made, .service = SERVICE, .ns = MS_2, .count = 50, .why = "behind:wrk",
		      .slice = slice);
	assert_int_equal(expect(made, "reader-starved", "behind wrk").severity, COST);

	start_server(1000, MS_2);
	for (uint32_t slice = 0; slice < 100; slice++)
		WAITS(made, .service = SERVICE, .ns = MS_2, .count = 50, .why = "behind:hog",
		      .slice = slice);
	assert_int_equal(expect(made, "reader-starved", "behind hog").severity, PROBLEM);

	once(MS_101, "behind:wrk");
	reply = sample_of(made, "lo|[delay:socket]|[ns:16384]");
	set_if_given(made, &reply, LABEL_SERVICE, SERVICE);
	set_if_given(made, &reply, LABEL_PACKET, PACKET_REPLY);
	set_if_given(made, &reply, LABEL_COMM, "wrk");
	add(made, MEASURE_DELAYS, &reply, 1);
	timeline_settle(made);
	expect_none(made);
}

TEST(a_profile_with_no_times_needs_more_slow_waits)
{
	timeline_forget(often(100, 60, "behind:backup"));
	assert_null(strstr(expect(made, "reader-starved", "backup").text, ", at "));
	timeline_forget(often(100, 40, "behind:backup"));
	expect_none(made);
}

static struct profile *unread(const char *place, uint64_t ns, uint64_t count, const char *packet)
{
	made = delay_profile();
	WAITS(made, .place = place, .service = SERVICE, .ns = ns, .count = count, .why = "?",
	      .data = DATA_UNREAD, .packet = packet);
	return made;
}

TEST(a_server_that_hung_before_the_capture_is_named)
{
	const uint64_t long_ns = UINT64_C(1) << 30;

	assert_int_equal(
		expect(unread("accept", long_ns, 5, NULL), "reader-absent",
		       "accepted for tcp/80 on eth4: 5 connections waited for up to 1.07 s")
			.severity,
		PROBLEM);
	assert_int_equal(
		expect(unread("socket", long_ns, 5, NULL), "reader-absent", "5 sockets").severity,
		COST);
	expect_none(unread("accept", long_ns, 4, NULL));
	expect_none(unread("accept", MS_101, 50, NULL));
	expect_none(unread("socket", long_ns, 50, PACKET_REPLY));
	WAITS(unread("socket", long_ns, 50, NULL), .service = SERVICE, .ns = US_16);
	expect_none(made);
}

/* The hooks ran for the first 3 s. */
static struct profile *paused(struct profile *profile)
{
	struct time_range range = { 3 * NS_PER_S, 10 * NS_PER_S };

	assert_int_equal(pause_add(profile, MEASURE_DELAY, range), 0);
	assert_int_equal(pause_add(profile, MEASURE_DELAYS, range), 0);
	return profile;
}

TEST(a_steady_cause_is_judged_by_the_hooks_turns)
{
	expect(paused(often(15, 100, "throttled")), "reader-throttled", "for the 3.0 s of 10.0");
	expect_none(paused(often(14, 110, "throttled")));
}

TEST(a_stall_in_a_pause_is_found_but_makes_no_cause_steady)
{
	start_server(100000, US_16);
	WAITS(made, .service = SERVICE, .ns = MS_101, .why = SLEEPS, .slice = 50,
	      .data = DATA_PROBED);
	assert_int_equal(expect(paused(made), "reader-stalled", "at 5.0 s").severity, PROBLEM);

	start_server(1000, US_16);
	for (uint32_t slice = 30; slice < 100; slice++)
		WAITS(made, .service = SERVICE, .ns = MS_48, .why = "behind:backup", .slice = slice,
		      .data = DATA_PROBED);
	expect_none(paused(made));
}

RUN(CASE(a_steady_cause_is_judged_by_the_hooks_turns),
    CASE(a_stall_in_a_pause_is_found_but_makes_no_cause_steady),
    CASE(a_server_that_hung_before_the_capture_is_named),
    CASE(one_stall_is_found_with_its_process_function_and_time),
    CASE(of_two_services_the_slow_one_is_named), CASE(a_server_that_is_never_prompt_is_no_problem),
    CASE(a_reader_that_answers_nobody_may_poll), CASE(a_stream_is_no_stall),
    CASE(data_that_its_reader_does_not_want_yet_is_no_stall),
    CASE(a_throttled_reader_s_cgroup_and_quota_are_named),
    CASE(a_hog_is_named_if_it_keeps_moving_the_p99_or_holds_the_cpu_for_long),
    CASE(a_reader_s_own_kind_and_nettrace_are_no_hogs),
    CASE(a_saturated_server_is_not_starved_by_a_short_turn_or_by_its_client),
    CASE(a_profile_with_no_times_needs_more_slow_waits))
