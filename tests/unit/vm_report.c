// SPDX-License-Identifier: BSD-2-Clause
/* What the report and the diagnosis say of a VM. */
#include "findings.h"

#define NPF "web1|[exit:npf]|kvm_vcpu_ioctl|kvm_mmu_page_fault|"
#define FAULT NPF "kvm_tdp_page_fault|handle_mm_fault|"

/* The text with each run of spaces and newlines as one space. */
static const char *words_of(struct profile *profile, const char *format, bool full)
{
	static char joined[16384];
	char *text = render(profile, format, &(struct view_options){ .full = full });
	size_t length = 0;

	for (const char *at = text; *at; at++) {
		if (!strchr(" \n", *at) || (length && joined[length - 1] != ' '))
			joined[length++] = *at == '\n' ? ' ' : *at;
	}
	joined[length] = '\0';
	free(text);
	return joined;
}

static void expect_words(struct profile *profile, const char *format, const char *words,
			 bool is_there)
{
	const char *text = words_of(profile, format, false);

	if (!strstr(text, words) == is_there)
		fail_msg("%s \"%s\" in: %s", is_there ? "no" : "unwanted", words, text);
}

static void count_with(struct profile *profile, struct series *series, const char *stack,
		       enum label label, const char *text, uint64_t value)
{
	struct sample_draft sample = vm_sample(profile, stack, "vcpu", 1);

	if (text)
		assert_int_equal(sample_set_text(profile, &sample, label, text), 0);
	series->present = true;
	assert_int_equal(series_add(series, &sample, value), 0);
}

TEST(guest_time_is_kernel_and_user_with_no_option)
{
	struct profile *profile = new_profile();
	struct series *cpu = &profile->series[MEASURE_CPU];

	count_with(profile, cpu, "web1|[guest]", LABEL_GUEST, NULL, 1000);
	expect_words(profile, "text", "stage guest:", false);
	count_with(profile, cpu, "web1|[guest]", LABEL_GUEST, GUEST_USER, 2000);
	count_with(profile, cpu, "web1|[guest]", LABEL_GUEST, GUEST_KERNEL, 3000);
	count_with(profile, cpu, "web1|[guest]", LABEL_GUEST, "read_zero", 2000);
	count_with(profile, cpu, "web1|[exit:io]|f", LABEL_GUEST, GUEST_USER, 2000);
	expect_words(profile, "text", "stage guest: kernel 50%, user 20%, unknown 10% ", true);
	expect_words(profile, "diagnosis", "guest 80% (kernel 50%, user 20%, unknown 10%)", true);
	profile_free(profile);
}

TEST(first_touch_swapping_and_reclaim_are_told_from_each_other_and_from_kicks)
{
	struct profile *profile = vcpu_with(FAULT "do_anonymous_page", 4000, 900);

	count_in_vm(profile, MEASURE_CPU, FAULT "do_swap_page|clear_page_erms", "vcpu", 1, 300);
	count_in_vm(profile, MEASURE_CPU, FAULT "do_swap_page|try_to_free_mem_cgroup_pages", "vcpu",
		    1, 2000);
	count_in_vm(profile, MEASURE_CPU, FAULT "do_swap_page|migration_entry_wait", "vcpu", 1,
		    700);
	count_in_vm(profile, MEASURE_CPU, NPF "x86_emulate_instruction", "vcpu", 1, 2000);
	expect_words(profile, "text",
		     "stage memory: first touch 40%, swap-in 3%, reclaim 20%, mapping 7% ", true);
	expect_words(profile, "text", "page faults, in the stage memory 0.70 (the rest) 0.20 ",
		     true);
	expect_words(profile, "diagnosis", "memory 70% (first touch 40%, ", true);
	profile_free(profile);
}

TEST(an_exits_details_add_up_to_it)
{
	struct profile *profile = new_profile();
	struct series *cpu = &profile->series[MEASURE_CPU];
	const char *stack = "web1|[exit:msr]|f";

	count_with(profile, &profile->exits, "web1|[exit:msr]", LABEL_DETAIL, NULL, 900);
	count_with(profile, &profile->details, "web1|[exit:msr]", LABEL_DETAIL, "msr 0x1b", 900);
	count_with(profile, cpu, stack, LABEL_DETAIL, "msr 0x1b", 3000);
	expect_words(profile, "text", "(the rest)", false);
	count_with(profile, &profile->exits, "web1|[exit:msr]", LABEL_DETAIL, NULL, 90);
	count_with(profile, cpu, stack, LABEL_DETAIL, NULL, 2000);
	expect_words(profile, "text", "APIC's base 90/s 0.30 3.33 ms (the rest) 9/s 0.20 ", true);
	profile_free(profile);
}

static void count_on_device(struct profile *profile, enum measure measure, const char *stack,
			    const char *device, uint64_t value)
{
	count_with(profile, &profile->series[measure], stack, LABEL_DEVICE, device, value);
}

TEST(an_idle_device_is_only_counted_unless_it_is_slow_or_kicked)
{
	struct profile *profile = new_profile();
	const char *requests = "web1|[requests:vmm]";

	count_on_device(profile, MEASURE_REQUESTS, requests, "console0", 9);
	expect_words(profile, "text", "console0", true);
	count_on_device(profile, MEASURE_REQUESTS, requests, "busy0", 5000);
	count_on_device(profile, MEASURE_REQUESTS, requests, "quiet0", 10);
	count_on_device(profile, MEASURE_REQUESTS, "web1|[kicks]", "kicked0", 10);
	count_on_device(profile, MEASURE_LATENCY, "web1|[request]|[ns:10485760]", "slow0", 1);
	expect_words(profile, "text", "console0", false);
	expect_words(profile, "text", "(1 idle with --full)", true);
	expect_words(profile, "text", "quiet0", true);
	expect_words(profile, "text", "kicked0", true);
	expect_words(profile, "text", "slow0", true);
	assert_non_null(strstr(words_of(profile, "text", true), "console0"));
	profile_free(profile);
}

static void add_memory_fact(struct profile *profile, const char *name, uint64_t value)
{
	struct fact fact = {
		{ OF_VM, "web1 (pid 812)", "memory" }, name, FACT_LEVEL, value, .text = ""
	};

	assert_int_equal(profile_add_fact(profile, &fact), 0);
}

TEST(a_vms_memory_is_well_only_if_it_was_read_and_else_its_problem_leads)
{
	struct profile *profile = vcpu_with("web1|[exit:io]|f", 4000, 9000);

	expect_words(profile, "diagnosis", "VMs' memory", false);
	add_memory_fact(profile, "resident_bytes", 1 << 30);
	expect_words(profile, "diagnosis", "Found well: VMs' memory", true);
	add_memory_fact(profile, "swap_faults", 500);
	expect_words(profile, "diagnosis", "VMs' memory", false);
	expect_words(profile, "text", "8 CPUs Problems 1. The host swaps", true);
	profile_free(profile);
}

RUN(CASE(an_idle_device_is_only_counted_unless_it_is_slow_or_kicked),
    CASE(a_vms_memory_is_well_only_if_it_was_read_and_else_its_problem_leads),
    CASE(guest_time_is_kernel_and_user_with_no_option),
    CASE(first_touch_swapping_and_reclaim_are_told_from_each_other_and_from_kicks),
    CASE(an_exits_details_add_up_to_it))
