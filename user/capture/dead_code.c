// SPDX-License-Identifier: BSD-2-Clause
#include "capture/dead_code.h"

#include <stdbool.h>
#include <string.h>

#include "util/vec.h"

#define LOAD_IMM64 (BPF_LD | BPF_IMM | BPF_DW)
#define CALL (BPF_JMP | BPF_CALL)
#define GOTO (BPF_JMP | BPF_JA)

/* What is known of a register on every path to an instruction. */
enum known {
	NOTHING,
	NUMBER,
	OFFSET_IN_CONSTANTS
};

struct registers {
	uint64_t values[MAX_BPF_REG];
	uint8_t known[MAX_BPF_REG];
};

struct mark {
	uint32_t entry; /* where a block starts: an index of walk.entries plus 1 */
	uint32_t moved_to;
	bool is_reached;
	bool jumps, goes_on; /* of a jump, on some path */
};

struct walk {
	const struct code *code;
	const struct constants *constants;
	struct mark *marks;
	vec(struct registers) entries;
	vec(uint32_t) pending; /* the blocks of which less is known than when they were walked */
	int err;
};

static bool is_jump(const struct bpf_insn *insn)
{
	return (BPF_CLASS(insn->code) == BPF_JMP || BPF_CLASS(insn->code) == BPF_JMP32) &&
	       BPF_OP(insn->code) != BPF_CALL && BPF_OP(insn->code) != BPF_EXIT;
}

/* Its immediate is then the distance to that function. */
static bool names_function(const struct bpf_insn *insn)
{
	return (insn->code == CALL && insn->src_reg == BPF_PSEUDO_CALL) ||
	       (insn->code == LOAD_IMM64 && insn->src_reg == BPF_PSEUDO_FUNC);
}

static void set(struct registers *registers, int reg, enum known known, uint64_t value)
{
	registers->known[reg] = known;
	registers->values[reg] = value;
}

/* Keeps in @entry only what @registers agree with. Gives whether anything was forgotten. */
static bool merge(struct registers *entry, const struct registers *registers)
{
	bool has_changed = false;

	for (int reg = 0; reg < MAX_BPF_REG; reg++) {
		if (entry->known[reg] && (entry->known[reg] != registers->known[reg] ||
					  entry->values[reg] != registers->values[reg])) {
			entry->known[reg] = NOTHING;
			has_changed = true;
		}
	}
	return has_changed;
}

static void enter(struct walk *walk, uint32_t at, const struct registers *registers)
{
	if (!walk->err && at >= walk->code->count)
		walk->err = -ENOTSUP;
	if (walk->err)
		return;
	if (!walk->marks[at].entry) {
		walk->err = vec_add(&walk->entries, *registers);
		walk->marks[at].entry = walk->entries.count;
	} else if (!merge(&walk->entries.at[walk->marks[at].entry - 1], registers)) {
		return;
	}
	if (!walk->err)
		walk->err = vec_add(&walk->pending, at);
}

static enum known source_of(const struct bpf_insn *insn, const struct registers *registers,
			    uint64_t *value)
{
	bool is_register = BPF_SRC(insn->code) == BPF_X;

	*value = is_register ? registers->values[insn->src_reg] : (uint64_t)(int64_t)insn->imm;
	return is_register ? registers->known[insn->src_reg] : NUMBER;
}

/* Follows only what tests of flags and bits take. An offset marks a signed or other variant. */
static void calculate(const struct bpf_insn *insn, struct registers *registers)
{
	bool is_wide = BPF_CLASS(insn->code) == BPF_ALU64;
	uint64_t mask = is_wide ? UINT64_MAX : UINT32_MAX, shifts = is_wide ? 63 : 31, source;
	uint64_t value = registers->values[insn->dst_reg] & mask;
	enum known known = source_of(insn, registers, &source);
	int op = BPF_OP(insn->code);

	if (op != BPF_MOV && (known != NUMBER || registers->known[insn->dst_reg] != NUMBER))
		known = NOTHING;
	if (insn->off || (!is_wide && known != NUMBER))
		known = NOTHING;

	if (op == BPF_MOV)
		value = source;
	else if (op == BPF_AND)
		value &= source;
	else if (op == BPF_OR)
		value |= source;
	else if (op == BPF_LSH)
		value <<= source & shifts;
	else if (op == BPF_RSH)
		value >>= source & shifts;
	else
		known = NOTHING;
	set(registers, insn->dst_reg, known, value & mask);
}

/* Both architectures are little-endian. */
static void load(const struct bpf_insn *insn, const struct constants *constants,
		 struct registers *registers)
{
	static const uint8_t sizes[] = { [BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8 };
	uint64_t offset = registers->values[insn->src_reg] + insn->off, value = 0;
	size_t size = sizes[BPF_SIZE(insn->code)];
	bool is_constant = registers->known[insn->src_reg] == OFFSET_IN_CONSTANTS &&
			   BPF_MODE(insn->code) == BPF_MEM && offset < constants->size &&
			   size <= constants->size - offset;

	if (is_constant)
		memcpy(&value, (const char *)constants->bytes + offset, size);
	set(registers, insn->dst_reg, is_constant ? NUMBER : NOTHING, value);
}

static void step(const struct bpf_insn *insn, const struct constants *constants,
		 struct registers *registers)
{
	int class = BPF_CLASS(insn->code);

	if (class == BPF_ALU || class == BPF_ALU64) {
		calculate(insn, registers);
	} else if (class == BPF_LDX) {
		load(insn, constants, registers);
	} else if (insn->code == LOAD_IMM64) {
		bool is_constants =
			insn->src_reg == BPF_PSEUDO_MAP_VALUE && insn->imm == constants->fd;

		set(registers, insn->dst_reg, is_constants ? OFFSET_IN_CONSTANTS : NOTHING,
		    (uint32_t)insn[1].imm);
	} else if (insn->code == CALL) {
		memset(registers->known, NOTHING, BPF_REG_6);
	} else if ((class != BPF_ST && class != BPF_STX) || BPF_MODE(insn->code) != BPF_MEM) {
		/* An atomic operation, for one, writes to registers. */
		memset(registers->known, NOTHING, sizeof(registers->known));
	}
}

/* Gives 1 if the jump is taken, 0 if it is not, and -1 if that is not known. */
static int decide(const struct bpf_insn *insn, const struct registers *registers)
{
	uint64_t mask = BPF_CLASS(insn->code) == BPF_JMP ? UINT64_MAX : UINT32_MAX, right;
	uint64_t left = registers->values[insn->dst_reg] & mask;

	if (insn->code == GOTO)
		return 1;
	if (source_of(insn, registers, &right) != NUMBER ||
	    registers->known[insn->dst_reg] != NUMBER)
		return -1;
	switch (BPF_OP(insn->code)) {
	case BPF_JEQ:
		return left == (right & mask);
	case BPF_JNE:
		return left != (right & mask);
	case BPF_JGT:
		return left > (right & mask);
	default:
		return -1;
	}
}

static void branch(struct walk *walk, uint32_t at, const struct registers *registers)
{
	const struct bpf_insn *insn = &walk->code->insns[at];
	int is_taken = decide(insn, registers);

	/* A long or an indirect jump. */
	if (BPF_OP(insn->code) == BPF_JA && insn->code != GOTO)
		walk->err = -ENOTSUP;
	if (is_taken != 0) {
		walk->marks[at].jumps = true;
		enter(walk, at + 1 + insn->off, registers);
	}
	if (is_taken != 1) {
		walk->marks[at].goes_on = true;
		enter(walk, at + 1, registers);
	}
}

/* Goes up to the next jump or exit. */
static void walk_block(struct walk *walk, uint32_t at)
{
	struct registers registers = walk->entries.at[walk->marks[at].entry - 1];

	for (; at < walk->code->count; at++) {
		const struct bpf_insn *insn = &walk->code->insns[at];

		walk->marks[at].is_reached = true;
		if (insn->code == (BPF_JMP | BPF_EXIT))
			return;
		if (insn->dst_reg >= MAX_BPF_REG || insn->src_reg >= MAX_BPF_REG ||
		    at + (insn->code == LOAD_IMM64) == walk->code->count)
			break;
		if (is_jump(insn)) {
			branch(walk, at, &registers);
			return;
		}
		if (names_function(insn))
			enter(walk, at + 1 + insn->imm, &(struct registers){});
		step(insn, walk->constants, &registers);
		if (insn->code == LOAD_IMM64)
			walk->marks[++at].is_reached = true;
	}
	walk->err = -ENOTSUP;
}

static bool is_kept(const struct mark *mark)
{
	return mark->is_reached && (mark->jumps || !mark->goes_on);
}

/* A jump that is never taken goes too. Whatever led to it then leads to the next instruction. */
static void move_insns(struct code *code, struct mark *marks)
{
	uint32_t kept = 0;

	for (uint32_t at = 0; at < code->count; at++) {
		marks[at].moved_to = kept;
		kept += is_kept(&marks[at]);
	}
	for (uint32_t at = 0; at < code->count; at++) {
		struct bpf_insn insn = code->insns[at];
		uint32_t next = marks[at].moved_to + 1;

		if (!is_kept(&marks[at]))
			continue;
		if (marks[at].jumps && !marks[at].goes_on)
			insn = (struct bpf_insn){ .code = GOTO, .off = insn.off };
		if (marks[at].jumps)
			insn.off = (int16_t)(marks[at + 1 + insn.off].moved_to - next);
		else if (names_function(&insn))
			insn.imm = (int32_t)(marks[at + 1 + insn.imm].moved_to - next);
		code->insns[next - 1] = insn;
	}
	code->count = kept;
}

/* The kernel allows one record for an instruction. Of two that meet, the later is its own. */
static void move_records(struct code_records *records, const struct mark *marks)
{
	char *all = records->at;
	uint32_t kept = 0, last = 0;

	for (size_t i = 0; i < records->count; i++) {
		uint32_t at;
		char *to;

		memcpy(&at, all + i * records->size, sizeof(at));
		if (!marks[at].is_reached)
			continue;
		kept += !kept || marks[at].moved_to != last;
		last = marks[at].moved_to;
		to = all + (size_t)(kept - 1) * records->size;
		memmove(to, all + i * records->size, records->size);
		memcpy(to, &last, sizeof(last));
	}
	records->count = kept;
}

int dead_code_remove(struct code *code, const struct constants *constants)
{
	struct walk walk = { .code = code, .constants = constants };

	walk.marks = calloc(code->count, sizeof(*walk.marks));
	if (!walk.marks)
		return -ENOMEM;
	enter(&walk, 0, &(struct registers){});
	while (!walk.err && walk.pending.count)
		walk_block(&walk, walk.pending.at[--walk.pending.count]);
	if (!walk.err) {
		move_insns(code, walk.marks);
		move_records(&code->functions, walk.marks);
		move_records(&code->lines, walk.marks);
	}
	vec_free(&walk.entries);
	vec_free(&walk.pending);
	free(walk.marks);
	return walk.err == -ENOTSUP ? 0 : walk.err;
}
