// SPDX-License-Identifier: BSD-2-Clause
/* The rules about packets that wait for the receive softirq, or in a queueing discipline. */
#include "findings.h"
#include "util/clock.h"

#define IN_KERNEL "[shared]|ksys_read|seq_read|memcg_stat_show"

static uint32_t bucket_of(uint64_t ms)
{
	uint64_t ns = ms * NS_PER_MS;
	uint32_t shift = 0;

	for (; ns >> NT_BUCKET_BITS; shift++)
		ns >>= 1;
	return shift << NT_BUCKET_BITS | ns;
}

static void label(struct profile *profile, struct sample_draft *sample, enum label which,
		  const char *text)
{
	if (text)
		assert_int_equal(sample_set_text(profile, sample, which, text), 0);
}

/* Waits of @ms each, of which @total_ms in all have this cause. */
static struct profile *hold(struct profile *profile, const char *stack, const char *cause,
			    const char *context, uint64_t ms, uint64_t total_ms)
{
	struct sample_draft sample = sample_of(profile, stack);

	label(profile, &sample, LABEL_PLACE, "softirq");
	label(profile, &sample, LABEL_CAUSE, cause);
	label(profile, &sample, LABEL_CONTEXT, context);
	sample.labels[LABEL_DURATION] = bucket_of(ms);
	sample.labels[LABEL_CPU] = 3;
	label(profile, &sample, LABEL_BEHIND_PID, "812");
	profile->series[MEASURE_DELAY].period_ns = 1000;
	add(profile, MEASURE_DELAY, &sample, total_ms * 1000);
	return profile;
}

static struct profile *held(const char *stack, const char *cause, uint64_t ms, uint64_t total_ms)
{
	return hold(new_profile(), stack, cause, NULL, ms, total_ms);
}

TEST(one_stall_of_the_softirq_names_the_task_and_its_function)
{
	struct finding finding = expect(
		held(IN_KERNEL, "behind:cadvisor", 64, 64), "softirq-delay",
		"behind cadvisor (pid 812) on CPU 3, which was in the kernel: memcg_stat_show <");

	expect_figure(&finding, "wait_ns", 64e6);
	expect_figure(&finding, "cpu", 3);
	expect_none(held(IN_KERNEL, "behind:cadvisor", 45, 45));
}

TEST(shorter_holds_count_from_10_ms_and_a_twentieth_of_the_time)
{
	expect(held(IN_KERNEL, "behind:cadvisor", 11, 500), "softirq-delay", "500 ms in all");
	expect_none(held(IN_KERNEL, "behind:cadvisor", 11, 499));
	expect_none(held(IN_KERNEL, "behind:cadvisor", 9, 5000));
}

TEST(ksoftirqd_may_wait_its_turn_but_not_starve)
{
	expect_none(hold(new_profile(), "[shared]", "behind:nginx", "ksoftirqd", 24, 5000));
	expect_advice(hold(new_profile(), "[shared]", "behind:hog", "ksoftirqd", 300, 300),
		      "softirq-delay", "chrt", "kernel code");
}

TEST(no_task_is_blamed_for_the_load_for_nettrace_or_for_a_hypervisor)
{
	expect_none(held("[shared]|net_rx_action|ip_rcv", "behind:wrk", 64, 5000));
	expect_none(held(IN_KERNEL, "behind:nettrace", 64, 5000));
	expect_none(hold(held("[shared]", "?", 200, 198), IN_KERNEL, "behind:wrk", NULL, 200, 2));
}

static struct profile *queue(struct profile *profile, const char *qdisc, const char *service,
			     uint64_t ms, uint64_t packets)
{
	struct sample_draft sample = sample_of(profile, "eth4");

	label(profile, &sample, LABEL_PLACE, "qdisc");
	label(profile, &sample, LABEL_QDISC, qdisc);
	label(profile, &sample, LABEL_SERVICE, service);
	sample.labels[LABEL_DURATION] = bucket_of(ms);
	add(profile, MEASURE_DELAYS, &sample, packets);
	label(profile, &sample, LABEL_CAUSE, CAUSE_QDISC);
	profile->series[MEASURE_DELAY].period_ns = 1000;
	add(profile, MEASURE_DELAY, &sample, packets * ms * 1000);
	return profile;
}

static struct profile *queued(const char *qdisc, uint64_t ms, uint64_t packets)
{
	return queue(new_profile(), qdisc, "udp/9000", ms, packets);
}

TEST(a_long_queue_is_named_with_the_service_that_fills_it)
{
	expect(queue(queued("htb 1:", 1700, 3000), "htb 1:", "tcp/22", 1700, 1000), "qdisc-delay",
	       "in 'htb 1:' of eth4, and 100% of its 4000 packets for over 0.2 s. 75% of the queue "
	       "is udp/9000.");
	expect_advice(queued("htb 1:", 1700, 3000), "qdisc-delay", "`tc -s class show dev eth4`",
		      NULL);
}

TEST(a_queue_is_long_if_a_hundredth_and_ten_of_its_packets_wait_200_ms)
{
	expect(queue(queued("htb 1:", 210, 10), "htb 1:", NULL, 2, 990), "qdisc-delay", "1% of");
	expect_none(queue(queued("htb 1:", 210, 10), "htb 1:", NULL, 2, 991));
	expect_none(queued("htb 1:", 210, 9));
	expect_none(queued("htb 1:", 190, 5000));
}

TEST(netem_is_meant_to_delay_as_a_root_or_under_one)
{
	struct fact netem = {
		{ OF_INTERFACE, "eth4", "qdisc netem 10:" }, "parent", FACT_SETTING, .text = "1:1"
	};
	struct profile *profile = queued("htb 1:", 500, 5000);

	assert_int_equal(profile_add_fact(profile, &netem), 0);
	expect_none(profile);
	expect_none(queued("netem 1:", 500, 5000));
}

RUN(CASE(one_stall_of_the_softirq_names_the_task_and_its_function),
    CASE(shorter_holds_count_from_10_ms_and_a_twentieth_of_the_time),
    CASE(ksoftirqd_may_wait_its_turn_but_not_starve),
    CASE(no_task_is_blamed_for_the_load_for_nettrace_or_for_a_hypervisor),
    CASE(a_long_queue_is_named_with_the_service_that_fills_it),
    CASE(a_queue_is_long_if_a_hundredth_and_ten_of_its_packets_wait_200_ms),
    CASE(netem_is_meant_to_delay_as_a_root_or_under_one))
