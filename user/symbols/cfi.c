// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/cfi.h"

#include <dwarf.h>

#define MAX_REMEMBERED 16
#define PRIMARY_MASK 0xc0

enum where {
	UNCHANGED,
	UNDEFINED,
	AT_CFA,
	AT_BP,
	IN_REGISTER,
	ELSEWHERE,
};

struct location {
	enum where where;
	int64_t value;
};

struct rules {
	enum nt_rule cfa;
	uint64_t cfa_register;
	int64_t cfa_offset;
	int64_t cfa_extra;
	struct location saved[3]; /* of the frame pointer, stack pointer and return address */
};

enum {
	BP,
	SP,
	IP,
	UNTRACKED,
};

struct machine {
	const struct ehframe_entry *entry;
	struct cursor code;
	uint64_t advance; /* asked for by the last instruction */
	struct rules now, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static int slot_of(uint64_t number)
{
	return number == NT_REGISTER_BP	  ? BP
	       : number == NT_REGISTER_SP ? SP
	       : number == NT_REGISTER_IP ? IP
					  : UNTRACKED;
}

static void save(struct machine *machine, uint64_t number, enum where where, uint64_t value)
{
	if (slot_of(number) != UNTRACKED)
		machine->now.saved[slot_of(number)] = (struct location){ where, value };
}

static void restore(struct machine *machine, uint64_t number)
{
	if (slot_of(number) != UNTRACKED)
		machine->now.saved[slot_of(number)] = machine->initial.saved[slot_of(number)];
}

static struct cursor take_block(struct cursor *code)
{
	uint64_t size = cursor_uleb(code);
	const uint8_t *start = cursor_take(code, size);

	return (struct cursor){ start ? start : code->end, code->at, false };
}

static bool accept(struct cursor *cursor, uint8_t byte)
{
	return cursor->at < cursor->end && *cursor->at == byte && cursor_take(cursor, 1);
}

/* What follows "rsp + 8" in a linker's PLT: + (((rip & 15) >= N) << 3). */
static bool is_plt(struct cursor *block, int64_t *threshold)
{
	if (!accept(block, DW_OP_breg16) || !accept(block, 0) || !accept(block, DW_OP_lit15) ||
	    !accept(block, DW_OP_and))
		return false;
	*threshold = (int64_t)cursor_fixed(block, 1) - DW_OP_lit0;
	return accept(block, DW_OP_ge) && accept(block, DW_OP_lit3) && accept(block, DW_OP_shl) &&
	       accept(block, DW_OP_plus);
}

/* Besides the PLT's, the usual expression is that of a realigned stack: *(register + N) + M. */
static void define_by_expression(struct rules *rules, struct cursor block)
{
	rules->cfa_register = cursor_fixed(&block, 1) - DW_OP_breg0;
	rules->cfa_offset = cursor_sleb(&block);
	rules->cfa_extra = 0;
	if (accept(&block, DW_OP_deref)) {
		rules->cfa = NT_RULE_INDIRECT;
		if (accept(&block, DW_OP_plus_uconst))
			rules->cfa_extra = cursor_uleb(&block);
	} else {
		rules->cfa = is_plt(&block, &rules->cfa_extra) ? NT_RULE_PLT : NT_RULE_ODD;
	}
	if (block.failed || block.at != block.end)
		rules->cfa = NT_RULE_ODD;
}

static void save_by_expression(struct machine *machine, uint64_t number)
{
	struct cursor block = take_block(&machine->code);
	bool from_bp = accept(&block, DW_OP_breg6);
	uint64_t offset = cursor_sleb(&block);

	save(machine, number, from_bp && !block.failed && block.at == block.end ? AT_BP : ELSEWHERE,
	     offset);
}

/* The instructions whose first operand is the register that they are about. */
static bool run_register_instruction(struct machine *machine, uint8_t opcode)
{
	uint64_t factor = machine->entry->data_factor, number = cursor_uleb(&machine->code);
	struct cursor *code = &machine->code;

	switch (opcode) {
	case DW_CFA_offset_extended:
		save(machine, number, AT_CFA, cursor_uleb(code) * factor);
		return true;
	case DW_CFA_offset_extended_sf:
		save(machine, number, AT_CFA, cursor_sleb(code) * factor);
		return true;
	case DW_CFA_restore_extended:
		restore(machine, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		save(machine, number, opcode == DW_CFA_undefined ? UNDEFINED : UNCHANGED, 0);
		return true;
	case DW_CFA_register:
		save(machine, number, IN_REGISTER, cursor_uleb(code));
		return true;
	case DW_CFA_expression:
		save_by_expression(machine, number);
		return true;
	case DW_CFA_val_expression:
		take_block(code);
		save(machine, number, ELSEWHERE, 0);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		save(machine, number, ELSEWHERE, cursor_uleb(code));
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		machine->now.cfa_offset =
			opcode == DW_CFA_def_cfa ? cursor_uleb(code) : cursor_sleb(code) * factor;
		/* fallthrough */
	case DW_CFA_def_cfa_register:
		machine->now.cfa = NT_RULE_OFFSET;
		machine->now.cfa_register = number;
		machine->now.cfa_extra = 0;
		return true;
	default:
		return false;
	}
}

/* Gives false if the instruction is unknown, after which nothing more can be trusted. */
static bool run_instruction(struct machine *machine)
{
	struct cursor *code = &machine->code;
	uint8_t opcode = cursor_fixed(code, 1), operand = opcode & ~PRIMARY_MASK;

	switch (opcode & PRIMARY_MASK ? opcode & PRIMARY_MASK : opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(code);
		return true;
	case DW_CFA_advance_loc:
		machine->advance = operand;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		machine->advance = cursor_fixed(code, 1 << (opcode - DW_CFA_advance_loc1));
		return true;
	case DW_CFA_offset:
		save(machine, operand, AT_CFA, cursor_uleb(code) * machine->entry->data_factor);
		return true;
	case DW_CFA_restore:
		restore(machine, operand);
		return true;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->depth++] = machine->now;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		machine->now = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_def_cfa_offset:
		machine->now.cfa_offset = cursor_uleb(code);
		return machine->now.cfa == NT_RULE_OFFSET;
	case DW_CFA_def_cfa_offset_sf:
		machine->now.cfa_offset = cursor_sleb(code) * machine->entry->data_factor;
		return machine->now.cfa == NT_RULE_OFFSET;
	case DW_CFA_def_cfa_expression:
		define_by_expression(&machine->now, take_block(code));
		return true;
	default:
		return run_register_instruction(machine, opcode);
	}
}

static bool is_register(const struct location *location)
{
	return location->where == IN_REGISTER && (uint64_t)location->value < NT_REGISTER_IP;
}

static void encode_bp(const struct location *bp, struct nt_row *row)
{
	row->bp_saved = bp->value != (int16_t)bp->value ? NT_SAVED_LOST
			: bp->where == UNCHANGED	? NT_SAVED_UNCHANGED
			: bp->where == AT_CFA		? NT_SAVED_AT_CFA
			: bp->where == AT_BP		? NT_SAVED_AT_BP
			: is_register(bp)		? NT_SAVED_IN_REGISTER
							: NT_SAVED_LOST;
	row->bp_value = row->bp_saved == NT_SAVED_LOST ? 0 : bp->value;
}

static struct nt_row encode(const struct rules *rules)
{
	const struct location *sp = &rules->saved[SP], *ip = &rules->saved[IP];
	struct nt_row row = {
		.rule = rules->cfa,
		.cfa_register = rules->cfa_register,
		.cfa_offset = rules->cfa_offset,
		.cfa_extra = rules->cfa_extra,
		.ip_register = is_register(ip) ? ip->value : NT_REGISTER_IP,
	};

	if (ip->where == UNDEFINED)
		return (struct nt_row){ .rule = NT_RULE_END };
	if (row.rule == NT_RULE_ODD || rules->cfa_register >= NT_REGISTER_IP ||
	    row.cfa_offset != rules->cfa_offset || row.cfa_extra != rules->cfa_extra ||
	    !(is_register(ip) || (ip->where == AT_CFA && ip->value == -8)))
		return (struct nt_row){ .rule = NT_RULE_ODD };
	encode_bp(&rules->saved[BP], &row);
	if (sp->where == UNCHANGED)
		return row;

	/* longjmp(), which QEMU switches coroutines with, holds its target's frame in registers. */
	if (!is_register(sp) || !is_register(ip) || row.bp_saved == NT_SAVED_AT_CFA)
		return (struct nt_row){ .rule = NT_RULE_ODD };
	row.rule = NT_RULE_OFFSET;
	row.cfa_register = sp->value;
	row.cfa_offset = row.cfa_extra = 0;
	return row;
}

/* Runs up to the next advance. Gives false if that went wrong. */
static bool run_to_advance(struct machine *machine)
{
	machine->advance = 0;
	while (!machine->advance && machine->code.at < machine->code.end) {
		if (!run_instruction(machine) || machine->code.failed)
			return false;
	}
	return true;
}

int cfi_run(const struct ehframe_entry *entry, cfi_visitor visit, void *arg)
{
	uint64_t offset = 0, step;
	struct machine machine;
	int result;
	bool sound;

	if (entry->is_signal_frame)
		return visit(&(struct nt_row){ .address = entry->start, .rule = NT_RULE_SIGNAL },
			     arg);

	/* Field by field, since clearing the remembered states would double the time. */
	machine.entry = entry;
	machine.code = entry->initial;
	machine.now = machine.initial = (struct rules){ .cfa = NT_RULE_ODD };
	machine.depth = 0;
	sound = run_to_advance(&machine) && !machine.advance;
	machine.initial = machine.now;
	machine.code = entry->instructions;

	do {
		struct nt_row row = { .rule = NT_RULE_ODD };

		sound = sound && run_to_advance(&machine);
		if (sound)
			row = encode(&machine.now);
		row.address = entry->start + offset;
		result = visit(&row, arg);
		if (!sound || __builtin_mul_overflow(machine.advance, entry->code_factor, &step) ||
		    __builtin_add_overflow(offset, step, &offset))
			break;
	} while (!result && step && offset < entry->size);
	return result;
}
