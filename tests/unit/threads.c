// SPDX-License-Identifier: BSD-2-Clause
#include "account/threads.h"

#include "profiles.h"

#define CHURN 100000
#define VM_PID 7
#define VCPU_TID 8
#define BUSY_TID 50000

static void add_thread(struct profile *profile, enum frame_kind kind, uint32_t pid, uint32_t tid,
		       uint64_t value)
{
	struct sample_draft sample = sample_of(profile, "eth4|f");

	sample.root = profile_frame(profile, "root", kind);
	sample.labels[LABEL_PID] = pid;
	sample.labels[LABEL_TID] = tid;
	assert_int_equal(series_add(&profile->series[MEASURE_CPU], &sample, value), 0);
}

static uint64_t total_with(const struct profile *profile, enum label label, uint32_t value)
{
	const struct series *cpu = &profile->series[MEASURE_CPU];
	uint64_t total = 0;

	for (size_t i = 0; i < series_count(cpu); i++)
		total += series_sample(cpu, i)->labels[label] == value ? series_value(cpu, i) : 0;
	return total;
}

TEST(processes_that_come_and_go_leave_few_rows_an_exact_total_and_the_busy_one)
{
	struct profile *profile = profile_new();
	struct threads threads = {};
	struct roles roles = {};

	for (uint32_t id = 1; id <= CHURN; id++) {
		add_thread(profile, FRAME_INTERFACE, id, id, id == BUSY_TID ? 9 : 1);
		assert_int_equal(threads_limit(&threads, &roles, profile), 0);
		assert_in_range(series_count(&profile->series[MEASURE_CPU]), 1, 2 * MAX_THREADS);
	}
	assert_int_equal(threads_finish(&threads, &roles, profile), 0);
	assert_int_equal(total_with(profile, LABEL_CPU, NO_LABEL), CHURN + 8);
	assert_int_equal(total_with(profile, LABEL_TID, BUSY_TID), 9);
	assert_int_equal(total_with(profile, LABEL_PID, NO_LABEL), CHURN - MAX_THREADS);
	profile_free(profile);
}

TEST(merged_threads_keep_their_vm_and_their_role_and_no_vcpu_is_merged)
{
	struct profile *profile = profile_new();
	struct threads threads = {};
	struct roles roles = {};

	assert_int_equal(vec_add(&profile->vms, (struct profile_vm){ .pid = VM_PID }), 0);
	assert_int_equal(roles_note(&roles, VM_PID, VCPU_TID, ROLE_VCPU), 0);
	add_thread(profile, FRAME_VM, VM_PID, VCPU_TID, 1);
	for (uint32_t i = 0; i < CHURN; i++) {
		assert_int_equal(
			roles_note(&roles, VM_PID, 100 + i, i % 2 ? ROLE_IOTHREAD : ROLE_OTHER), 0);
		add_thread(profile, FRAME_VM, VM_PID, 100 + i, 2);
		assert_int_equal(threads_limit(&threads, &roles, profile), 0);
		assert_in_range(roles.by_thread.values.count, 1, 2 * MAX_THREADS);
	}
	assert_int_equal(roles_apply(&roles, profile), 0);
	assert_int_equal(total_with(profile, LABEL_PID, VM_PID), 2 * CHURN + 1);
	assert_int_equal(total_with(profile, LABEL_TID, VCPU_TID), 1);
	assert_int_equal(total_with(profile, LABEL_ROLE, profile_string(profile, "iothread")),
			 CHURN);
	roles_free(&roles);
	profile_free(profile);
}

static void assert_comm(struct threads *threads, const char *given, const char *expected)
{
	char comm[16];

	snprintf(comm, sizeof(comm), "%s", given);
	assert_int_equal(threads_limit_comm(threads, comm, sizeof(comm)), 0);
	assert_string_equal(comm, expected);
}

TEST(names_past_the_limit_become_other_unless_they_tell_a_role_or_a_context)
{
	struct threads threads = {};
	char name[16];

	for (int i = 0; i < 2 * MAX_THREADS; i++) {
		snprintf(name, sizeof(name), "job%d", i);
		assert_comm(&threads, name, i < MAX_THREADS ? name : "other");
	}
	assert_comm(&threads, "job0", "job0");
	assert_comm(&threads, "ksoftirqd/3", "ksoftirqd/3");
	assert_comm(&threads, "CPU 1/KVM", "CPU 1/KVM");
	threads_free(&threads);
}

RUN(CASE(processes_that_come_and_go_leave_few_rows_an_exact_total_and_the_busy_one),
    CASE(merged_threads_keep_their_vm_and_their_role_and_no_vcpu_is_merged),
    CASE(names_past_the_limit_become_other_unless_they_tell_a_role_or_a_context))
