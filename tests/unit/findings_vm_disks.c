// SPDX-License-Identifier: BSD-2-Clause
/* The rules of rules_vm_disks.c fire at their thresholds, and not just under them. */
#include "findings.h"
#include "live/metrics.h"
#include "reading.h"

/* The starts of buckets. */
#define QUICK 65536
#define UNDER_10_MS 9961472
#define OVER_10_MS 10485760
#define UNDER_20_MS 19922944
#define OVER_20_MS 20971520
#define UNDER_100_MS 96468992
#define OVER_100_MS 100663296
#define UNDER_1_S 973078528
#define OVER_1_S 1006632960
#define NEAR_5_S 4831838208

struct requests {
	const char *op;
	uint64_t ns, count;
	const char *status, *lun, *type;
	uint32_t slice;
};

static void add_requests(struct profile *profile, enum measure measure, const char *stack,
			 const struct requests *requests)
{
	struct sample_draft sample = vm_sample(profile, stack, "iothread", 2);

	sample.labels[LABEL_DEVICE] = profile_string(profile, "d0");
	sample.labels[LABEL_TYPE] =
		profile_string(profile, requests->type ? requests->type : "blk");
	if (requests->op)
		sample.labels[LABEL_OP] = profile_string(profile, requests->op);
	if (requests->status)
		sample.labels[LABEL_STATUS] = profile_string(profile, requests->status);
	if (requests->lun)
		sample.labels[LABEL_LUN] = profile_string(profile, requests->lun);
	profile->series[measure].present = true;
	assert_int_equal(
		series_add_at(&profile->series[measure], &sample, requests->count, requests->slice),
		0);
}

/* @all ends in a row with no count. */
static struct profile *disk_of(const struct requests *all)
{
	struct profile *profile = new_profile();
	char stack[64];

	profile->timeline = (struct timeline){ .end_ns = profile->duration_ns, .width = 1 };
	for (; all->count; all++) {
		snprintf(stack, sizeof(stack), "web1|[request]|[ns:%ju]", (uintmax_t)all->ns);
		add_requests(profile, MEASURE_LATENCY, stack, all);
		add_requests(profile, MEASURE_REQUESTS, "web1|[requests:vmm]", all);
	}
	timeline_settle(profile);
	return profile;
}

#define DISK(...) disk_of((const struct requests[]){ __VA_ARGS__, {} })
#define TOOK(its_op, its_ns, its_count, ...)                                                       \
	{                                                                                          \
		.op = (its_op), .ns = (its_ns), .count = (its_count), __VA_ARGS__                  \
	}

TEST(a_disk_is_slow_from_a_median_of_10_ms)
{
	expect(DISK(TOOK(NULL, OVER_10_MS, 10)), "disk-slow", "d0 takes 10.5 ms a request");
	expect_none(DISK(TOOK(NULL, OVER_10_MS, 9)));
	expect_none(DISK(TOOK(NULL, UNDER_10_MS, 10)));
	expect_none(DISK(TOOK(NULL, OVER_10_MS, 10, .type = "gpu")));
	expect_advice(DISK(TOOK("read", OVER_10_MS, 10)), "disk-slow",
		      "`virsh blkdeviotune web1 DISK`", NULL);
}

TEST(one_lun_or_one_operation_is_named_among_quick_ones)
{
	struct finding finding = expect(DISK(TOOK("read", QUICK, 9000, .lun = "0:0"),
					     TOOK("read", OVER_10_MS, 10, .lun = "0:1"),
					     TOOK("write", OVER_10_MS, 10, .lun = "0:1")),
					"disk-slow", "d0 LUN 0:1 takes 10.5 ms a read");

	assert_null(strstr(finding.text, "0:0"));
	expect_figure(&finding, "disks", 1);
	expect(DISK(TOOK("read", QUICK, 9000), TOOK("write", OVER_10_MS, 10)), "disk-slow",
	       "a write (p99 10.5 ms), at 1 a second, but only 65.5 us a read.");
}

TEST(a_flush_may_take_twice_as_long_and_a_discard_any_time)
{
	expect_advice(DISK(TOOK("flush", OVER_20_MS, 10)), "disk-slow", "f_await", "blkdeviotune");
	expect_none(DISK(TOOK("flush", UNDER_20_MS, 10)));
	expect_none(DISK(TOOK("discard", NEAR_5_S, 10), TOOK("other", NEAR_5_S, 10)));
}

/* @late reads end in @slices slices. */
static struct profile *with_tail(uint64_t quick, uint64_t ns, uint32_t late, uint32_t slices)
{
	struct requests all[16] = { TOOK("read", QUICK, quick) };

	for (uint32_t i = 0; i < late; i++)
		all[1 + i] = (struct requests)TOOK("read", ns, 1, .slice = i % slices);
	return disk_of(all);
}

TEST(a_tail_is_a_hundredth_of_the_requests_and_no_single_hiccup)
{
	expect(with_tail(990, OVER_100_MS, 10, 5), "disk-slow",
	       "over 100 ms for 1.0% of its reads");
	expect_none(with_tail(991, OVER_100_MS, 10, 5));
	expect_none(with_tail(990, UNDER_100_MS, 10, 5));
	expect_none(with_tail(90, OVER_100_MS, 9, 5));
	expect_none(with_tail(990, OVER_100_MS, 10, 4));
}

TEST(one_request_of_a_second_is_a_stall_and_has_its_time)
{
	struct finding finding =
		expect(DISK(TOOK("write", QUICK, 90000), TOOK("write", NEAR_5_S, 1, .slice = 70)),
		       "disk-slow", "d0 stalled for 4.97 s, from 2.1 s into the capture: 1 write ");

	expect_figure(&finding, "stall_ns", 4966055936);
	expect_figure(&finding, "stall_at_ns", 7050000000 - 4966055936);
	expect_advice(DISK(TOOK("read", OVER_1_S, 32)), "disk-slow", "at that time",
		      "blkdeviotune");
	expect_none(DISK(TOOK("read", UNDER_1_S, 1)));
}

TEST(one_failure_is_a_problem_and_a_refusal_is_none)
{
	struct finding finding = expect(DISK(TOOK("write", QUICK, 99, .status = "ok"),
					     TOOK("write", QUICK, 1, .status = "failed")),
					"disk-errors", "d0 failed 1 of 100 writes.");

	expect_figure(&finding, "failed_writes", 1);
	expect_none(DISK(TOOK("read", QUICK, 99, .status = "refused"),
			 TOOK("read", QUICK, 99, .status = "aborted"),
			 TOOK("other", QUICK, 99, .status = "failed")));
}

TEST(quick_failures_do_not_hide_slow_requests)
{
	size_t count;

	first_of(DISK(TOOK("write", QUICK, 99, .status = "failed"), TOOK("write", OVER_10_MS, 10)),
		 "disk-errors", &count);
	assert_int_equal(count, 2);
}

TEST(failures_in_a_pause_have_no_share)
{
	struct profile *profile = DISK(TOOK("write", QUICK, 5, .status = "failed"));

	add_requests(profile, MEASURE_REQUESTS, "web1|[failure]",
		     &(struct requests)TOOK("write", 0, 2, .status = "failed"));
	timeline_settle(profile);
	expect(profile, "disk-errors", "d0 failed 7 writes.");
}

TEST(the_report_and_the_metrics_have_the_failures)
{
	static const struct view_options view;
	struct profile *profile = DISK(TOOK("read", QUICK, 90, .lun = "0:1"),
				       TOOK("write", QUICK, 10, .lun = "0:1", .status = "failed"));
	char *text = render(profile, "text", &view);
	struct metrics metrics = {};
	size_t size;
	FILE *out;

	assert_contains(
		text,
		"  d0 LUN 0:1            write         1/s       10       -       -       -\n"
		"  d0 LUN 0:1            read          9/s        0 65.5 us 65.5 us 65.5 us\n");
	free(text);
	out = open_memstream(&text, &size);
	profile->vms.at->present = true;
	assert_int_equal(metrics_add(&metrics, profile), 0);
	assert_int_equal(metrics_write(&metrics, out), 0);
	fclose(out);
	assert_contains(text, "failures_total{vm=\"web1\",device=\"d0\",op=\"write\"} 10\n");
	assert_null(strstr(text, "op=\"read\""));
	free(text);
	metrics_free(&metrics);
	profile_free(profile);
}

RUN(CASE(a_disk_is_slow_from_a_median_of_10_ms),
    CASE(one_lun_or_one_operation_is_named_among_quick_ones),
    CASE(a_flush_may_take_twice_as_long_and_a_discard_any_time),
    CASE(a_tail_is_a_hundredth_of_the_requests_and_no_single_hiccup),
    CASE(one_request_of_a_second_is_a_stall_and_has_its_time),
    CASE(one_failure_is_a_problem_and_a_refusal_is_none),
    CASE(quick_failures_do_not_hide_slow_requests), CASE(failures_in_a_pause_have_no_share),
    CASE(the_report_and_the_metrics_have_the_failures))
