// SPDX-License-Identifier: BSD-2-Clause
/* The rules of rules_limits.c fire at their thresholds, and not just under them. */
#include "findings.h"

static struct profile *on_two_cpus(uint64_t first, uint64_t second, uint32_t queue)
{
	struct profile *profile = new_profile();
	struct sample_draft sample = sample_of(profile, "eth4|ip_rcv");

	sample.labels[LABEL_QUEUE] = queue;
	sample.labels[LABEL_CPU] = 3;
	add(profile, MEASURE_CPU, &sample, first);
	sample.labels[LABEL_CPU] = 4;
	add(profile, MEASURE_CPU, &sample, second);
	return profile;
}

TEST(one_cpu_must_have_nine_tenths_and_be_busy)
{
	struct profile *filtered = on_two_cpus(9000, 1, NO_LABEL);
	struct profile *alone = on_two_cpus(9000, 1, NO_LABEL);

	expect(on_two_cpus(9000, 1000, NO_LABEL), "one-cpu",
	       "CPU 3 has 90% of it, which keeps a CPU 90%");
	expect_none(on_two_cpus(9000, 1001, NO_LABEL));
	expect(on_two_cpus(6000, 1, NO_LABEL), "one-cpu", "One CPU");
	expect_none(on_two_cpus(5999, 1, NO_LABEL));
	snprintf(filtered->cpu_filter, sizeof(filtered->cpu_filter), "3");
	expect_none(filtered);
	alone->host.cpus = 1;
	expect_none(alone);
}

TEST(one_queue_is_no_trouble_once_rps_spreads_it)
{
	expect(on_two_cpus(4000, 4000, 2), "one-cpu", "queue 2 has 100%");
	expect_none(on_two_cpus(6000, 6000, 2));
}

TEST(queues_that_share_a_cpu_need_no_more_queues)
{
	struct profile *shared = on_two_cpus(4000, 1, 0);
	struct sample_draft sample = sample_copy(series_sample(&shared->series[MEASURE_CPU], 0));

	sample.labels[LABEL_QUEUE] = 1;
	add(shared, MEASURE_CPU, &sample, 4000);
	expect_advice(shared, "interrupt-placement", "smp_affinity_list", "ethtool -L");
	expect_advice(on_two_cpus(8000, 1, 0), "one-cpu", "(ethtool -L), which resets the link",
		      NULL);
}

static struct profile *squeezed(struct profile *profile, uint64_t times)
{
	add_stack(profile, "eth4|ip_rcv", 5, 1000);
	assert_int_equal(profile_add_cpu(profile, &(struct profile_cpu){ 5, times, 0 }), 0);
	return profile;
}

TEST(the_budget_goes_by_the_polls)
{
	expect(polled(100, 400), "budget-exhausted", "20% of eth4's 500 polls");
	expect_none(polled(100, 401));
	expect_none(polled(99, 1));
	expect_none(squeezed(polled(1, 1000), 500));
}

TEST(the_budget_goes_by_time_squeeze_only_without_polls)
{
	struct profile *others = new_profile();

	expect(squeezed(new_profile(), 500), "budget-exhausted",
	       "CPU 5's receive softirq stopped with work left 500 times");
	expect_none(squeezed(new_profile(), 499));
	count(others, MEASURE_POLLS, "eth6|[budget:left]|[work:3]", 10);
	expect_none(squeezed(others, 500));
}

TEST(time_squeeze_is_judged_on_each_cpu_that_the_interface_uses)
{
	struct profile *large = squeezed(new_profile(), 499), *elsewhere = new_profile();

	for (uint32_t cpu = 6; cpu < 256; cpu++)
		assert_int_equal(profile_add_cpu(large, &(struct profile_cpu){ cpu, 10, 0 }), 0);
	expect_none(large);
	add_stack(elsewhere, "eth4|ip_rcv", 0, 1000);
	assert_int_equal(profile_add_cpu(elsewhere, &(struct profile_cpu){ 5, 9000, 0 }), 0);
	expect_none(elsewhere);
}

TEST(nothing_is_blamed_for_a_cpu_that_nettrace_filled)
{
	struct profile *cpu = new_profile(), *polls = polled(500, 0);
	struct profile *backlog = new_profile();

	add_stack(cpu, "eth4|ip_rcv", 3, 2000);
	add_stack(cpu, "eth4|ip_rcv|[nettrace]", 3, 7900);
	expect_none(cpu);
	add_stack(polls, "eth4|ip_rcv", 3, 2000);
	add_stack(polls, "eth4|ip_rcv|[nettrace]", 3, 1000);
	expect_none(polls);
	add_stack(backlog, "eth4|ip_rcv|[nettrace]", 3, 1000);
	count(backlog, MEASURE_DROPS, "eth4|enqueue_to_backlog|[drop:CPU_BACKLOG]", 500);
	expect(backlog, "backlog-full", "nettrace's own hooks may have caused this.");
}

static struct profile *two_threads(enum measure measure, const char *stack, const char *role,
				   uint64_t value)
{
	struct profile *profile = new_profile();

	count_in_vm(profile, measure, stack, role, 7, value);
	count_in_vm(profile, measure, stack, role, 8, value / 2);
	return profile;
}

TEST(one_io_thread_must_be_saturated_by_itself)
{
	expect(two_threads(MEASURE_CPU, "web1|handle_tx", "vhost", 8500), "thread-saturated",
	       "The vhost worker of web1 is saturated: thread 7 keeps a CPU 85% busy.");
	expect(two_threads(MEASURE_CPU, "web1|aio_poll", "iothread", 8500), "thread-saturated",
	       "The iothread of web1");
	expect_none(two_threads(MEASURE_CPU, "web1|handle_tx", "vhost", 8499));
	expect_none(two_threads(MEASURE_CPU, "web1|[guest]", "vcpu", 10000));
}

TEST(a_thread_starves_behind_a_task_and_not_while_its_cpu_wakes)
{
	struct profile *napi = new_profile();

	expect(two_threads(MEASURE_WAIT, "web1|[behind:hog]", "vhost", 2500000), "thread-starved",
	       "thread 7 waited for a CPU 25% of the time, most of all behind hog.");
	expect_none(two_threads(MEASURE_WAIT, "web1|[behind:hog]", "vhost", 2499999));
	expect_none(two_threads(MEASURE_WAIT, "web1|[waking]", "vhost", 9000000));
	count(napi, MEASURE_WAIT, "eth4|[threaded]|[behind:hog]", 2500000);
	expect(napi, "thread-starved", "The NAPI thread of eth4 is starved");
}

static struct profile *waiting_with(const char *stack, enum label label, const char *value)
{
	struct profile *profile = new_profile();
	struct sample_draft sample = vm_sample(profile, stack, "iothread", 7);

	assert_int_equal(sample_set_text(profile, &sample, label, value), 0);
	assert_int_equal(sample_set_text(profile, &sample, LABEL_BEHIND_COMM, "CPU 0/KVM"), 0);
	add(profile, MEASURE_WAIT, &sample, 8000000);
	return profile;
}

TEST(a_starved_thread_is_told_its_quota_or_whose_thread_it_is_behind)
{
	struct profile *throttled = waiting_with("web1|[throttled]", LABEL_CGROUP, "/vms");
	struct fact quota = { { OF_HOST, SUBJECT_HOST, ITEM_CGROUP "/vms" },
			      "cpu_quota_us",
			      FACT_LEVEL,
			      20000,
			      100000,
			      "" };
	struct finding finding;

	assert_int_equal(profile_add_fact(throttled, &quota), 0);
	finding =
		expect(throttled, "thread-starved",
		       "throttled. Its cgroup /vms has a quota of 0.20 CPUs, 20 ms in every 100.");
	expect_figure(&finding, "quota_cpus", 0.2);
	assert_non_null(strstr(finding.advice, "raise that quota"));
	expect(waiting_with("web1|[throttled]", LABEL_CGROUP, "/vms"), "thread-starved",
	       "Its cgroup /vms has used up its quota.");
	expect(waiting_with("web1|[behind:db1]", LABEL_BEHIND_KIND, BEHIND_VM), "thread-starved",
	       "behind the VM db1.");
	expect(waiting_with("web1|[behind:web1]", LABEL_BEHIND_KIND, BEHIND_OWN), "thread-starved",
	       "behind web1's own thread CPU 0/KVM.");
}

static struct profile *behind_own(struct profile *profile, const char *comm, uint64_t value)
{
	struct sample_draft sample = vm_sample(profile, "web1|[behind:web1]", "vhost", 7);

	assert_int_equal(sample_set_text(profile, &sample, LABEL_BEHIND_KIND, BEHIND_OWN), 0);
	assert_int_equal(sample_set_text(profile, &sample, LABEL_BEHIND_COMM, comm), 0);
	add(profile, MEASURE_WAIT, &sample, value);
	return profile;
}

static int severity_of(struct profile *profile, const char *text)
{
	return expect(profile, "thread-starved", text).severity;
}

TEST(a_wait_behind_the_vms_own_io_is_a_cost_and_hides_no_hog)
{
	struct profile *hogged = two_threads(MEASURE_WAIT, "web1|[behind:hog]", "vhost", 2500000);

	expect_none(behind_own(new_profile(), "IO io", 2499999));
	assert_int_equal(severity_of(behind_own(new_profile(), "IO io", 2500000), "25%"), COST);
	assert_int_equal(severity_of(behind_own(new_profile(), "IO io", 6000000), "IO io"), COST);
	assert_int_equal(severity_of(behind_own(new_profile(), "CPU 0/KVM", 4999999), ""), COST);
	assert_int_equal(severity_of(behind_own(new_profile(), "CPU 0/KVM", 5000000), ""), PROBLEM);
	assert_int_equal(severity_of(behind_own(hogged, "IO io", 4000000), "behind hog"), PROBLEM);
}

TEST(a_vm_is_not_blamed_for_nettraces_own_time)
{
	expect_none(two_threads(MEASURE_CPU, "web1|handle_tx|[nettrace]", "vhost", 9000));
	expect_none(two_threads(MEASURE_WAIT, "web1|[behind:nettrace]", "vhost", 9000000));
	expect_none(vcpu_with("web1|[exit:io]|[nettrace]", 2000, 5000));
}

TEST(only_receive_work_is_to_be_spread_over_cpus)
{
	struct profile *reader = on_two_cpus(7000, 1, NO_LABEL), *busy = sender();

	count_on_path(busy, MEASURE_CPU, PATH_TX, "eth4|udp_sendmsg", 9000);
	expect_none(busy);
	count_on_path(reader, MEASURE_CPU, PATH_READ, "eth4|udp_recvmsg", 2000);
	expect(reader, "one-cpu",
	       "eth4's receive work: CPU 3 has 100% of it, which keeps a CPU 70% busy");
}

TEST(a_full_cpu_poll_or_worker_is_no_problem_but_a_starved_thread_is)
{
	struct finding cpu = expect(on_two_cpus(9000, 1000, NO_LABEL), "one-cpu", "");

	assert_int_equal(cpu.severity, COST);
	expect_figure(&cpu, "cpu", 3);
	expect_figure(&cpu, "cpus", 0.9);
	assert_int_equal(expect(polled(500, 1), "budget-exhausted", "").severity, COST);
	assert_int_equal(expect(two_threads(MEASURE_CPU, "web1|handle_tx", "vhost", 9900),
				"thread-saturated", "")
				 .severity,
			 COST);
	assert_int_equal(expect(two_threads(MEASURE_WAIT, "web1|[behind:hog]", "vhost", 2500000),
				"thread-starved", "")
				 .severity,
			 PROBLEM);
}

RUN(CASE(one_cpu_must_have_nine_tenths_and_be_busy),
    CASE(one_queue_is_no_trouble_once_rps_spreads_it),
    CASE(queues_that_share_a_cpu_need_no_more_queues), CASE(the_budget_goes_by_the_polls),
    CASE(the_budget_goes_by_time_squeeze_only_without_polls),
    CASE(time_squeeze_is_judged_on_each_cpu_that_the_interface_uses),
    CASE(nothing_is_blamed_for_a_cpu_that_nettrace_filled),
    CASE(one_io_thread_must_be_saturated_by_itself),
    CASE(a_thread_starves_behind_a_task_and_not_while_its_cpu_wakes),
    CASE(a_starved_thread_is_told_its_quota_or_whose_thread_it_is_behind),
    CASE(a_wait_behind_the_vms_own_io_is_a_cost_and_hides_no_hog),
    CASE(a_vm_is_not_blamed_for_nettraces_own_time),
    CASE(only_receive_work_is_to_be_spread_over_cpus),
    CASE(a_full_cpu_poll_or_worker_is_no_problem_but_a_starved_thread_is))
