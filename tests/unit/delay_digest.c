// SPDX-License-Identifier: BSD-2-Clause
#include "delays.h"
#include "profile/merge.h"
#include "reading.h"
#include "view/delay.h"

static struct delay_digest digest_of(struct profile *profile)
{
	struct selection waits, slow;
	struct delay_digest digest;

	assert_int_equal(selection_make(&waits, profile, &view_unfiltered, MEASURE_DELAYS), 0);
	assert_int_equal(selection_make(&slow, profile, &view_unfiltered, MEASURE_DELAY), 0);
	assert_int_equal(delay_digest_make(&digest, &waits, &slow, &every_subject), 0);
	selection_free(&waits);
	selection_free(&slow);
	return digest;
}

static void assert_calls(struct profile *profile, const char *expected)
{
	struct delay_digest digest = digest_of(profile);

	assert_string_equal(delay_calls(profile, digest.rows.at->causes.at, DELAY_CALLS).text,
			    expected);
	delay_digest_free(&digest);
	profile_free(profile);
}

TEST(one_stall_among_many_fast_waits_has_its_service_its_time_and_its_cause)
{
	struct profile *profile = delay_profile();
	struct delay_digest digest;
	const struct delay_row *row;

	WAITS(profile, .service = "tcp:80", .ns = US_16, .count = 900000);
	WAITS(profile, .service = "tcp:6379", .ns = US_16, .count = 500000);
	WAITS(profile, .service = "tcp:6379", .ns = MS_2, .slice = 7, .why = "behind:backup");
	WAITS(profile, .service = "tcp:6379", .ns = MS_101, .slice = 32, .why = "busy|main|keys");
	WAITS(profile, .service = "tcp:6379", .ns = MS_17, .count = 9, .slice = 32,
	      .why = "throttled", .cgroup = "/db");
	digest = digest_of(profile);
	row = digest.rows.at;
	assert_int_equal(digest.rows.count, 2);
	assert_string_equal(delay_row_name(profile, row).text, "socket tcp:6379");
	assert_int_equal(row->count, 500011);
	assert_int_equal(row->slow, 11);
	assert_int_equal(row->p99, US_16);
	assert_int_equal(row->max, MS_101);
	assert_int_equal(row->slow_ns / NS_PER_MS, 253);
	assert_string_equal(profile_text(profile, row->causes.at->cgroup), "/db");
	assert_string_equal(profile_text(profile, row->causes.at[2].name), "behind:backup");
	assert_int_equal(row->causes.at[2].ns, 2097000);
	assert_int_equal(row->worst_count, 2);
	assert_int_equal(row->worst->ns, MS_101);
	assert_int_equal(row->worst->at_ns, 32 * SLICE_NS);
	assert_int_equal(row->worst->slow, 10);
	assert_string_equal(delay_calls(profile, &row->worst->cause, 1).text, "keys");
	assert_int_equal(row[1].worst_count + row[1].slow + row[1].causes.count, 0);
	delay_digest_free(&digest);
	profile_free(profile);
}

TEST(the_flows_of_a_queueing_discipline_share_one_row)
{
	struct profile *profile = delay_profile();
	struct delay_digest digest;

	WAITS(profile, .place = "qdisc", .qdisc = "htb 1:", .service = "udp:9", .ns = MS_2,
	      .count = 98);
	WAITS(profile, .place = "qdisc", .qdisc = "htb 1:", .service = "tcp:22", .ns = MS_17,
	      .count = 2);
	digest = digest_of(profile);
	assert_int_equal(digest.rows.count, 1);
	assert_string_equal(delay_row_name(profile, digest.rows.at).text, "qdisc htb 1:");
	assert_int_equal(digest.rows.at->p50, MS_2);
	assert_int_equal(digest.rows.at->p99, MS_17);
	delay_digest_free(&digest);
	profile_free(profile);
}

TEST(a_cause_names_the_function_whose_callees_share_its_time)
{
	static const char *const stacks[] = { "busy|main|serve|keys|a", "busy|main|serve|keys|b",
					      "busy|main|serve|keys|c", "busy|main|serve|keys|d",
					      "busy|main|log" };
	struct profile *profile = delay_profile();

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		WAITS(profile, .ns = MS_17, .why = stacks[i]);
	assert_calls(profile, "keys < serve < main");
}

TEST(a_sleep_names_the_readers_call_and_another_task_its_kernel_function)
{
	struct profile *profile = delay_profile();

	WAITS(profile, .ns = MS_17, .why = "asleep|main|log|fsync|__syscall_cancel|sys_k|io_k");
	assert_calls(profile, "fsync < log < main");
	profile = delay_profile();
	WAITS(profile, .ns = MS_17, .why = "behind:cat|main|read|sys_k|stat_show_k");
	assert_calls(profile, "stat_show_k < sys_k");
	profile = delay_profile();
	WAITS(profile, .ns = MS_17, .why = "asleep|sys_k|io_k");
	assert_calls(profile, "io_k < sys_k");
}

TEST(folded_delay_has_no_lengths_and_a_recording_keeps_them_and_the_threshold)
{
	struct profile *profile = delay_profile(), *copy;
	struct delay_digest digest;
	char *json;

	profile->slow_wait_ns = 10 * NS_PER_MS;
	WAITS(profile, .ns = MS_2);
	WAITS(profile, .ns = MS_17, .why = "busy|main");
	WAITS(profile, .ns = MS_101, .slice = 5, .why = "busy|main");
	json = render(profile, "json", &view_unfiltered);
	copy = read_text(json);
	assert_folded(copy, &view_unfiltered, "eth4;[delay:socket];[busy];main 117440\n");
	digest = digest_of(copy);
	assert_int_equal(digest.count, 3);
	assert_int_equal(digest.slow, 2);
	assert_string_equal(profile_text(copy, digest.rows.at->worst->cause.name), CAUSE_BUSY);
	assert_null(profile_mismatch(profile, copy));
	copy->slow_wait_ns = 0;
	assert_non_null(profile_mismatch(profile, copy));
	delay_digest_free(&digest);
	free(json);
	profile_free(copy);
	profile_free(profile);
}

TEST(a_marker_is_a_cause_only_after_a_place)
{
	struct profile *profile = profile_new();
	struct sample_draft sample = sample_of(profile, "vm|[exit:io]|[guest]");

	assert_int_equal(sample.labels[LABEL_CAUSE], NO_LABEL);
	assert_string_equal(sample_frame(profile, draft_sample(&sample), 0), "[guest]");
	profile_free(profile);
}

RUN(CASE(one_stall_among_many_fast_waits_has_its_service_its_time_and_its_cause),
    CASE(the_flows_of_a_queueing_discipline_share_one_row),
    CASE(a_cause_names_the_function_whose_callees_share_its_time),
    CASE(a_sleep_names_the_readers_call_and_another_task_its_kernel_function),
    CASE(folded_delay_has_no_lengths_and_a_recording_keeps_them_and_the_threshold),
    CASE(a_marker_is_a_cause_only_after_a_place))
