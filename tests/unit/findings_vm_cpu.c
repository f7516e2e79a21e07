// SPDX-License-Identifier: BSD-2-Clause
/* Steal time, throttling and pauses: the rules, and the arithmetic behind their facts. */
#include "facts/vm_watch.h"
#include "findings.h"
#include "profile/pause.h"
#include "util/clock.h"

#define VCPU 7
#define VM "web1 (pid 812)"

static void put(struct profile *profile, struct about about, const char *name, uint64_t rise,
		const char *text)
{
	struct fact fact = { about, name, text ? FACT_SETTING : FACT_RISE, rise, 0, text };

	assert_int_equal(profile_add_fact(profile, &fact), 0);
}

static const struct about whole = { OF_VM, VM, "" }, vcpu = { OF_VM, VM, "vcpu 7" };

static struct profile *stolen(uint64_t ms)
{
	struct profile *profile = new_profile();

	vm_sample(profile, "web1|[guest]", "vcpu", VCPU);
	profile->series[MEASURE_WAIT].period_ns = 1000;
	put(profile, whole, FACT_WATCHED, profile->duration_ns, NULL);
	put(profile, whole, FACT_STEAL, ms * NS_PER_MS, NULL);
	put(profile, vcpu, FACT_STEAL, ms * NS_PER_MS, NULL);
	put(profile, vcpu, "index", 0, "0");
	return profile;
}

static struct profile *waits(struct profile *profile, const char *stack, enum label label,
			     const char *value, uint64_t ms)
{
	struct sample_draft sample = vm_sample(profile, stack, "vcpu", VCPU);

	assert_int_equal(sample_set_text(profile, &sample, label, value), 0);
	if (!strcmp(value, BEHIND_VM))
		assert_int_equal(sample_set_text(profile, &sample, LABEL_BEHIND_PID, "900"), 0);
	add(profile, MEASURE_WAIT, &sample, ms * 1000);
	return profile;
}

static struct profile *behind(struct profile *profile, const char *stack, const char *kind,
			      uint64_t ms)
{
	return waits(profile, stack, LABEL_BEHIND_KIND, kind, ms);
}

TEST(steal_is_a_problem_from_a_fifth_of_the_time_or_half_if_it_is_not_divided)
{
	struct profile *brief = new_profile();
	struct finding finding =
		expect(stolen(5000), "vm-steal",
		       "its vCPU 0 waited for a CPU 50% of the time. A capture with -m wait");

	assert_string_equal(finding.subject, "web1");
	expect_figure(&finding, "steal_ns", 5e9);
	expect_figure(&finding, "pid", PID);
	expect_none(stolen(4999));
	expect(behind(stolen(2000), "web1|[behind:hog]", BEHIND_PROCESS, 2000), "vm-steal", "20%");
	expect_none(behind(stolen(1999), "web1|[behind:hog]", BEHIND_PROCESS, 1999));
	vm_sample(brief, "web1|[guest]", "vcpu", VCPU);
	put(brief, whole, FACT_WATCHED, 600 * NS_PER_MS, NULL);
	put(brief, whole, FACT_STEAL, 499 * NS_PER_MS, NULL);
	put(brief, vcpu, FACT_STEAL, 499 * NS_PER_MS, NULL);
	expect_none(brief);
}

TEST(steal_names_who_took_most_and_not_a_waking_cpu_or_nettrace)
{
	struct profile *profile = behind(stolen(4000), "web1|[behind:db1]", BEHIND_VM, 3000);
	struct finding finding =
		expect(behind(profile, "web1|[behind:hog]", BEHIND_PROCESS, 1000), "vm-steal",
		       "40% of the time. 75% of that was behind the VM db1 (pid 900).");

	expect_figure(&finding, "behind_pid", 900);
	expect_none(behind(stolen(4000), "web1|[waking]", "?", 4000));
	expect_none(behind(stolen(4000), "web1|[behind:nettrace]", BEHIND_PROCESS, 4000));
	expect_none(behind(stolen(4999), "web1|[behind:web1]", BEHIND_OWN, 4999));
	expect(behind(stolen(5000), "web1|[behind:web1]", BEHIND_OWN, 5000), "vm-steal",
	       "behind its own threads");
}

TEST(a_few_samples_blame_nobody_unless_wait_was_paused)
{
	struct profile *paused = behind(stolen(4000), "web1|[behind:hog]", BEHIND_PROCESS, 400);
	struct finding finding = expect(
		behind(stolen(4000), "web1|[behind:hog]", BEHIND_PROCESS, 400), "vm-steal", "40%");

	assert_null(strstr(finding.text, "hog"));
	assert_int_equal(
		pause_add(paused, MEASURE_WAIT, (struct time_range){ NS_PER_S, 10 * NS_PER_S }), 0);
	expect(paused, "vm-steal", "40% of the time. 100% of that was behind hog.");
}

static struct profile *allowed_on(const char *cpus)
{
	struct profile *profile = stolen(6000);

	put(profile, (struct about){ OF_HOST, SUBJECT_HOST, "" }, "online_cpus", 0, "0-7");
	put(profile, vcpu, "cpus", 0, cpus);
	return profile;
}

TEST(only_a_pinned_vcpu_is_told_to_use_other_cpus)
{
	expect_advice(allowed_on("3"), "vm-steal", "let thread 7 run", "another host");
	expect_advice(allowed_on("0-255"), "vm-steal", "another host", "taskset");
}

TEST(throttling_blames_the_quota_and_no_bystander)
{
	struct profile *profile =
		waits(stolen(8000), "web1|[throttled]", LABEL_CGROUP, "/vms", 7500);
	struct profile *unsampled = stolen(8000);

	count_in_vm(profile, MEASURE_WAIT, "web1|[throttled]", "iothread", 9, 5000000);
	expect(behind(profile, "web1|[behind:idler]", BEHIND_PROCESS, 500), "vm-throttled",
	       "stopped its vCPU 0 for 75% of the time. Its cgroup /vms");
	expect(waits(stolen(1000), "web1|[throttled]", LABEL_CGROUP, "/vms", 1000), "vm-throttled",
	       "10%");
	expect_none(waits(stolen(999), "web1|[throttled]", LABEL_CGROUP, "/vms", 999));
	put(unsampled, vcpu, "throttled_ns", 30 * NS_PER_S, NULL);
	put(unsampled, vcpu, "quota_cgroup", 0, "/vms");
	expect(unsampled, "vm-throttled", "for up to 80% of the time. Its cgroup /vms");
}

static struct profile *in_state(const char *state, const char *ns, bool is_named)
{
	struct profile *profile = stolen(0);

	profile->all_vms = !is_named;
	put(profile, whole, FACT_RUN_STATE, 0, state);
	put(profile, whole, FACT_PAUSED, 0, ns);
	return profile;
}

static enum severity severity_in(const char *state, bool is_named)
{
	return expect(in_state(state, "2000000000", is_named), "vm-paused", "at least 2").severity;
}

TEST(a_pause_is_a_problem_only_if_nobody_is_known_to_have_wanted_it)
{
	assert_int_equal(expect(in_state("io-error", "1", false), "vm-paused", "disk").severity,
			 PROBLEM);
	assert_int_equal(severity_in(STATE_OUTSIDE_KVM, true), PROBLEM);
	assert_int_equal(severity_in(STATE_OUTSIDE_KVM, false), COST);
	assert_int_equal(severity_in("paused", true), COST);
	expect_none(in_state("paused", "9000000000", false));
	expect_none(in_state(STATE_OUTSIDE_KVM, "1999999999", true));
	expect_none(in_state(STATE_RUNNING, "9000000000", true));
	expect_advice(in_state("postmigrate", "9000000000", true), "vm-paused", "leave it",
		      "resume");
}

TEST(two_vms_of_one_name_keep_their_own_facts)
{
	struct profile *profile = stolen(6000);
	struct profile_vm twin = { .root = profile->vms.at->root, .pid = PID + 1 };
	struct finding finding;

	assert_int_equal(vec_add(&profile->vms, twin), 0);
	finding = expect(profile, "vm-steal", "");
	expect_figure(&finding, "pid", PID);
}

static struct profile *starved_main(const char *work)
{
	struct profile *profile = stolen(0);

	count_in_vm(profile, MEASURE_WAIT, "web1|[behind:hog]", "main", PID, 5000000);
	count_in_vm(profile, MEASURE_CPU, work, "main", PID, 5);
	return profile;
}

TEST(a_main_thread_starves_only_if_it_serves_a_device)
{
	expect(starved_main("web1|tun_chr_write_iter"), "thread-starved",
	       "behind hog. A NIC of the VM has no vhost");
	expect_none(starved_main("web1|do_sys_poll"));
}

static uint64_t waited_s(struct watched_thread *thread, uint64_t run, uint64_t delay_s,
			 bool is_ready, uint64_t now_s)
{
	return thread_waited(thread, (struct schedstat){ run, delay_s * NS_PER_S }, is_ready,
			     now_s * NS_PER_S) /
	       NS_PER_S;
}

TEST(an_open_wait_counts_once_and_a_sleep_or_an_earlier_wait_does_not)
{
	struct watched_thread thread = { .found_at = NS_PER_S }, late = thread;

	assert_int_equal(waited_s(&thread, 0, 0, false, 1), 0);
	assert_int_equal(waited_s(&thread, 0, 0, true, 10), 0);
	assert_int_equal(waited_s(&thread, 0, 0, true, 11), 0);
	assert_int_equal(waited_s(&thread, 0, 0, true, 13), 3);
	assert_int_equal(waited_s(&thread, 0, 0, true, 14), 1);
	assert_int_equal(waited_s(&thread, 1, 5, true, 15), 1);
	assert_int_equal(waited_s(&late, 1, 600, true, 3), 2);
}

TEST(qemus_run_state_is_found_only_by_a_comparison_with_running)
{
	uint8_t code[] = { 0xf3, 0x0f, 0x1e, 0xfa, 0x83, 0x3d, 0xe0, 0xff, 0xff, 0xff, 0x09 };

	assert_int_equal(run_state_offset(code, sizeof(code)), 11 - 32);
	assert_int_equal(run_state_offset(code, sizeof(code) - 1), 0);
	code[10]++;
	assert_int_equal(run_state_offset(code, sizeof(code)), 0);
}

RUN(CASE(steal_is_a_problem_from_a_fifth_of_the_time_or_half_if_it_is_not_divided),
    CASE(steal_names_who_took_most_and_not_a_waking_cpu_or_nettrace),
    CASE(a_few_samples_blame_nobody_unless_wait_was_paused),
    CASE(only_a_pinned_vcpu_is_told_to_use_other_cpus),
    CASE(throttling_blames_the_quota_and_no_bystander),
    CASE(a_pause_is_a_problem_only_if_nobody_is_known_to_have_wanted_it),
    CASE(two_vms_of_one_name_keep_their_own_facts),
    CASE(a_main_thread_starves_only_if_it_serves_a_device),
    CASE(an_open_wait_counts_once_and_a_sleep_or_an_earlier_wait_does_not),
    CASE(qemus_run_state_is_found_only_by_a_comparison_with_running))
