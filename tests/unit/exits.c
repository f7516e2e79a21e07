// SPDX-License-Identifier: BSD-2-Clause
#include "capture/exit_format.h"
#include "profile/vm.h"
#include "profiles.h"

#include "bpf/vm/exit.h"

/* Shaped like the kernel's format files, with a few of their reasons. */
static const char x86[] =
	"name: kvm_exit\nID: 1601\nformat:\n"
	"\tfield:unsigned int exit_reason;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:unsigned long guest_rip;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u32 isa;\toffset:24;\tsize:4;\tsigned:0;\n"
	"\tfield:u64 info1;\toffset:32;\tsize:8;\tsigned:0;\n"
	"\tfield:unsigned int vcpu_id;\toffset:56;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"vcpu %u reason %s%s%s\", REC->vcpu_id, (REC->isa == 1) ? "
	"__print_symbolic(REC->exit_reason & 0xffff, { 0, \"EXCEPTION_NMI\" }, { 12, \"HLT\" }, "
	"{ 33, \"INVALID_STATE\" }, { 49, \"EPT_MISCONFIG\" }) : "
	"__print_symbolic_u64(REC->exit_reason, { 0x000, \"read_cr0\" }, "
	"{ 0x040 + 1, \"DB excp\" }, { 0x078, \"hlt\" }, { 0x0a6, \"idle-halt\" }, "
	"{ 0x400, \"npf\" }, "
	"{ -1ull, \"invalid_guest_state\" }), "
	"__print_flags(REC->exit_reason & ~0xffff, \" \", { 0x80000000, \"FAILED_VMENTRY\" })\n";

static const char arm64[] =
	"name: kvm_exit\nID: 70\nformat:\n"
	"\tfield:int ret;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:unsigned long vcpu_pc;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:unsigned int esr_ec;\toffset:12;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%s: HSR_EC: 0x%04x (%s)\", "
	"__print_symbolic(REC->ret, {0, \"IRQ\" }, {1, \"SERROR\" }, {2, \"TRAP\" }), REC->esr_ec, "
	"__print_symbolic(REC->esr_ec, { (0x00), \"UNKNOWN\" }, { (0x01), \"WFx\" }, "
	"{ ((((0x24UL)))), \"DABT_LOW\" })\n";

static void assert_reason(const char *text, uint32_t kind, uint32_t reason, const char *expected)
{
	struct exit_format format;
	char name[EXIT_NAME_SIZE];

	assert_int_equal(exit_format_parse(text, &format), 0);
	exit_format_name(&format, NT_EXIT(kind, reason), name);
	assert_string_equal(name, expected);
	exit_format_free(&format);
}

TEST(intel_reasons_are_named_without_their_flags)
{
	assert_reason(x86, 1, 0, "EXCEPTION_NMI");
	assert_reason(x86, 1, 12, "HLT");
	assert_reason(x86, 1, 49, "EPT_MISCONFIG");
	assert_reason(x86, 1, 0x80000021, "INVALID_STATE");
	assert_reason(x86, 1, 0x78, "0x78");
}

TEST(amd_reasons_are_named_from_their_own_table)
{
	assert_reason(x86, 2, 0, "read_cr0");
	assert_reason(x86, 2, 0x41, "DB excp");
	assert_reason(x86, 2, 0x400, "npf");
	assert_reason(x86, 2, 0xffffffff, "invalid_guest_state");
	assert_reason(x86, 2, 12, "0xc");
}

TEST(every_reason_that_the_kernel_calls_a_halt_is_one)
{
	struct exit_format format;
	size_t halts = 0;

	assert_int_equal(exit_format_parse(x86, &format), 0);
	for (uint32_t isa = 1; isa <= 2; isa++) {
		vec_for_each(reason, &format.tables[isa - 1]) {
			bool is_halt =
				strcasestr(reason->name, "hlt") || strstr(reason->name, "halt");

			assert_int_equal(exit_is_halt(NT_EXIT(isa, reason->value)), is_halt);
			halts += is_halt;
		}
	}
	assert_int_equal(halts, 3);
	exit_format_free(&format);
}

/* The orders of vmx_vcpu_run(), svm_vcpu_run() and their callers. */
TEST(a_guest_sample_waits_for_kvm_exit_only_where_that_is_still_to_come)
{
	const struct nt_vcpu early = {}, late = { .exits_late = true };

	/* Intel on 5.10 and 6.1, with the clock and with a PMU. */
	assert_true(exit_precedes_sample(&early, false, true));
	assert_true(exit_precedes_sample(&early, true, true));
	/* Intel and AMD on 6.12. */
	assert_true(exit_precedes_sample(&early, false, false));
	assert_false(exit_precedes_sample(&early, true, false));
	/* AMD on 6.1, and arm64. */
	assert_false(exit_precedes_sample(&late, false, false));
	assert_false(exit_precedes_sample(&late, true, false));
}

TEST(a_sample_waits_for_an_msr_or_a_kicks_address_but_not_in_a_page_fault)
{
	assert_true(exit_gets_detail_late(NT_EXIT(1, 32), 0));
	assert_true(exit_gets_detail_late(NT_EXIT(1, 44), 0));
	assert_true(exit_gets_detail_late(NT_EXIT(1, 84), 0));
	assert_true(exit_gets_detail_late(NT_EXIT(1, 85), 0));
	assert_true(exit_gets_detail_late(NT_EXIT(2, 0x400), 0x10000000f));
	assert_false(exit_gets_detail_late(NT_EXIT(2, 0x400), 0x100000006));
	assert_false(exit_gets_detail_late(NT_EXIT(1, 48), 0xf));
	assert_false(exit_gets_detail_late(NT_EXIT(2, 0x78), 0));
}

TEST(arm64_traps_are_named_by_class_and_the_rest_by_kind)
{
	assert_reason(arm64, 0, 0, "IRQ");
	assert_reason(arm64, 2, 0, "UNKNOWN");
	assert_reason(arm64, 2, 1, "WFx");
	assert_reason(arm64, 2, 0x24, "DABT_LOW");
}

TEST(fields_are_found_by_name)
{
	struct exit_format format;

	assert_int_equal(exit_format_parse(x86, &format), 0);
	assert_memory_equal(&format.layout, (&(struct nt_exit_layout){ 24, 8, 56, 16, 32 }),
			    sizeof(format.layout));
	exit_format_free(&format);
	assert_int_equal(exit_format_parse(arm64, &format), 0);
	assert_memory_equal(&format.layout, (&(struct nt_exit_layout){ 8, 12, 0, 16, 0 }),
			    sizeof(format.layout));
	exit_format_free(&format);
	assert_int_equal(exit_format_parse("name: kvm_exit\n", &format), -EINVAL);
}

static void add(struct profile *profile, struct series *series, const char *stack, uint32_t tid,
		uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	sample.labels[LABEL_PID] = 10;
	sample.labels[LABEL_TID] = tid;
	series_add(series, &sample, value);
}

TEST(exit_time_is_kept_by_reason_and_vcpu_with_halt_polling_apart)
{
	struct profile *profile = profile_new();
	struct profile_vm vm = { .root = sample_of(profile, "vm").root, .pid = 10 };
	struct series *cpu = &profile->series[MEASURE_CPU];
	struct exit_totals totals;

	add(profile, &profile->exits, "vm|[exit:hlt]", 11, 100);
	add(profile, &profile->exits, "vm|[exit:io]", 11, 70);
	add(profile, &profile->exits, "vm|[exit:io]", 12, 80);
	add(profile, cpu, "vm|[guest]", 11, 1000);
	add(profile, cpu, "vm|[exit:io]|emulate", 12, 1);
	add(profile, cpu, "vm|[exit:hlt]|kvm_vcpu_halt|ktime_get", 11, 2);
	add(profile, cpu, "vm|[exit:hlt]|kvm_vcpu_halt|kvm_vcpu_block", 11, 4);
	add(profile, cpu, "vm|[exit:hlt]|kvm_vcpu_block|schedule", 11, 8);

	assert_int_equal(vm_exits(profile, &vm, ALL_THREADS, &totals), 0);
	assert_string_equal(profile_text(profile, totals.rows.at[0].name), "io");
	assert_int_equal(totals.rows.at[0].count, 150);
	assert_int_equal(totals.rows.at[1].polling, 2);
	assert_int_equal(totals.rows.at[1].handling, 12);
	vec_free(&totals.rows);

	assert_int_equal(vm_exits(profile, &vm, 12, &totals), 0);
	assert_int_equal(totals.sum.count, 80);
	assert_int_equal(totals.sum.handling, 1);
	vec_free(&totals.rows);
	profile_free(profile);
}

RUN(CASE(a_sample_waits_for_an_msr_or_a_kicks_address_but_not_in_a_page_fault),
    CASE(intel_reasons_are_named_without_their_flags),
    CASE(amd_reasons_are_named_from_their_own_table),
    CASE(every_reason_that_the_kernel_calls_a_halt_is_one),
    CASE(a_guest_sample_waits_for_kvm_exit_only_where_that_is_still_to_come),
    CASE(arm64_traps_are_named_by_class_and_the_rest_by_kind), CASE(fields_are_found_by_name),
    CASE(exit_time_is_kept_by_reason_and_vcpu_with_halt_polling_apart))
