// SPDX-License-Identifier: BSD-2-Clause
/* The unwind tables, against libdw's own interpreter of the same .eh_frame. */
#include "programs.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/unwind.h"

#define MIN_LIBC_ROWS 10000

struct tally {
	size_t rules[NT_RULE_PLT + 1];
	size_t rows;
};

/* A register's rule. No operations means unchanged if @ops is NULL, and otherwise undefined. */
struct saved {
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
};

static void read_saved(Dwarf_Frame *frame, int number, struct saved *saved)
{
	assert_int_equal(
		dwarf_frame_register(frame, number, saved->room, &saved->ops, &saved->count), 0);
}

static bool is_at_cfa(const struct saved *saved, int64_t offset)
{
	return saved->count == (offset ? 2 : 1) && saved->ops[0].atom == DW_OP_call_frame_cfa &&
	       (!offset || (saved->ops[1].atom == DW_OP_plus_uconst &&
			    (int64_t)saved->ops[1].number == offset));
}

static bool is_in_register(const struct saved *saved, unsigned int number)
{
	return saved->count == 1 && saved->ops[0].atom == DW_OP_regx &&
	       saved->ops[0].number == number;
}

static bool is_based_on(const Dwarf_Op *op, unsigned int number, int64_t offset)
{
	if (op->atom == DW_OP_bregx)
		return op->number == number && (int64_t)op->number2 == offset;
	return op->atom == DW_OP_breg0 + number && (int64_t)op->number == offset;
}

static bool same_bp(const struct nt_row *row, const struct saved *bp)
{
	switch (row->bp_saved) {
	case NT_SAVED_UNCHANGED:
		return !bp->count;
	case NT_SAVED_AT_CFA:
		return is_at_cfa(bp, row->bp_value);
	case NT_SAVED_AT_BP:
		return bp->count &&
		       is_based_on(&bp->ops[bp->count - 1], NT_REGISTER_BP, row->bp_value);
	case NT_SAVED_IN_REGISTER:
		return is_in_register(bp, row->bp_value);
	default:
		return bp->ops && (!bp->count || bp->ops[bp->count - 1].atom != DW_OP_plus_uconst);
	}
}

static bool same_cfa(const struct nt_row *row, const Dwarf_Op *cfa, size_t count)
{
	if (!count || !is_based_on(cfa, row->cfa_register, row->cfa_offset))
		return false;
	if (row->rule == NT_RULE_OFFSET)
		return count == 1;
	if (row->rule == NT_RULE_PLT)
		return count == 9 && cfa[4].atom == DW_OP_lit0 + row->cfa_extra;
	return count >= 2 && cfa[1].atom == DW_OP_deref &&
	       (count == 2 ? 0 : (int64_t)cfa[2].number) == row->cfa_extra;
}

static bool same_rules(const struct nt_row *row, Dwarf_Frame *frame)
{
	struct saved ip, bp, sp;
	bool is_signal, is_plain;
	Dwarf_Op *cfa;
	size_t count;

	dwarf_frame_info(frame, NULL, NULL, &is_signal);
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
	read_saved(frame, NT_REGISTER_IP, &ip);
	read_saved(frame, NT_REGISTER_BP, &bp);
	read_saved(frame, NT_REGISTER_SP, &sp);
	is_plain = count == 1 && is_at_cfa(&ip, -8);

	if (is_signal || row->rule == NT_RULE_SIGNAL)
		return is_signal && row->rule == NT_RULE_SIGNAL;
	if (!ip.count || row->rule == NT_RULE_END)
		return !ip.count && row->rule == NT_RULE_END;
	if (row->rule == NT_RULE_NONE || row->rule == NT_RULE_ODD)
		return row->rule == NT_RULE_ODD && !is_plain;
	if (!same_bp(row, &bp))
		return false;
	if (row->ip_register == NT_REGISTER_IP)
		return is_at_cfa(&ip, -8) && same_cfa(row, cfa, count);
	return is_in_register(&ip, row->ip_register) &&
	       (is_in_register(&sp, row->cfa_register) ? !row->cfa_offset
						       : same_cfa(row, cfa, count));
}

/* Gives the next address at which libdw's answer may differ. */
static uint64_t check_address(Dwarf_CFI *cfi, const struct nt_row *row, uint64_t address)
{
	Dwarf_Frame *frame;
	Dwarf_Addr end;

	if (dwarf_cfi_addrframe(cfi, address, &frame)) {
		/* Some linkers leave the PLT out. */
		if (row->rule != NT_RULE_NONE && row->rule != NT_RULE_PLT)
			fail_msg("libdw has no rule at %#lx", (unsigned long)address);
		return address + 1;
	}
	if (!same_rules(row, frame))
		fail_msg("rule %d at %#lx differs from libdw's", row->rule, (unsigned long)address);
	dwarf_frame_info(frame, NULL, &end, NULL);
	free(frame);
	return end > address ? end : address + 1;
}

static struct tally check_file(const char *path)
{
	struct unwind_table table;
	struct tally tally = {};
	struct elf_file file;
	Dwarf_CFI *cfi;

	assert_true(elf_file_from_fd(&file, elf_open_regular(path)));
	if (elf_machine(&file) != EM_X86_64) {
		print_message("# the tables are for x86-64\n");
		skip();
	}
	cfi = dwarf_getcfi_elf(file.elf);
	assert_non_null(cfi);
	assert_int_equal(unwind_table_build(&file, false, &table), 0);
	tally.rows = table.rows.count;
	for (size_t i = 0; i < table.rows.count; i++) {
		const struct nt_row *row = &table.rows.at[i];
		uint64_t end = i + 1 < table.rows.count ? row[1].address : row->address + 4096;

		assert_true(end > row->address);
		for (uint64_t address = row->address; address < end;)
			address = check_address(cfi, row, address);
		check_address(cfi, row, end - 1);
		tally.rules[row->rule]++;
	}
	vec_free(&table.rows);
	dwarf_cfi_end(cfi);
	elf_file_close(&file);
	return tally;
}

static const char *libc_path(void)
{
	Dl_info info;

	assert_true(dladdr(dlsym(RTLD_NEXT, "makecontext"), &info));
	return info.dli_fname;
}

TEST(every_row_of_libc_is_what_libdw_says)
{
	struct tally tally = check_file(libc_path());

	assert_true(tally.rows > MIN_LIBC_ROWS);
	assert_true(tally.rules[NT_RULE_SIGNAL] && tally.rules[NT_RULE_END]);
	assert_true(tally.rules[NT_RULE_ODD] < tally.rows / 1000);
}

TEST(every_row_of_this_program_is_what_libdw_says)
{
	struct tally tally = check_file("/proc/self/exe");

	assert_true(tally.rules[NT_RULE_OFFSET] && tally.rules[NT_RULE_PLT] &&
		    tally.rules[NT_RULE_END]);
	assert_int_equal(tally.rules[NT_RULE_ODD], 0);
}

TEST(every_row_of_a_realigned_stack_is_what_libdw_says)
{
	char path[PATH_MAX];

	assert_true(check_file(program_path("stacks", path)).rules[NT_RULE_INDIRECT]);
}

RUN(CASE(every_row_of_libc_is_what_libdw_says), CASE(every_row_of_this_program_is_what_libdw_says),
    CASE(every_row_of_a_realigned_stack_is_what_libdw_says))
