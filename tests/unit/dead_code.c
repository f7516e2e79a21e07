#include "capture/dead_code.h"

#include <stdbool.h>

#include "unit.h"
#include "util/vec.h"

#define FD 7
#define INSN(op, dst, src, offset, value)                                                          \
	((struct bpf_insn){ .code = (op),                                                          \
			    .dst_reg = (dst),                                                      \
			    .src_reg = (src),                                                      \
			    .off = (offset),                                                       \
			    .imm = (value) })
#define POINT(dst, fd)                                                                             \
	INSN(BPF_LD | BPF_IMM | BPF_DW, dst, BPF_PSEUDO_MAP_VALUE, 0, fd), INSN(0, 0, 0, 0, 0)
#define LOAD(dst, src, offset) INSN(BPF_LDX | BPF_MEM | BPF_B, dst, src, offset, 0)
#define MOVE(dst, value) INSN(BPF_ALU64 | BPF_MOV, dst, 0, 0, value)
#define IF(op, dst, value, offset) INSN(BPF_JMP | (op), dst, 0, offset, value)
#define GOTO(offset) IF(BPF_JA, 0, 0, offset)
#define CALL(offset) INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, offset)
#define EXIT INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

static const uint8_t bytes[] = { 0, 1, 2, 0xff };
static const struct constants constants = { FD, bytes, sizeof(bytes) };

static uint32_t count_kept(struct bpf_insn *insns, size_t size)
{
	struct code code = { .insns = insns, .count = size / sizeof(*insns) };

	assert_int_equal(dead_code_remove(&code, &constants), 0);
	return code.count;
}

TEST(a_function_that_is_off_goes_with_its_records)
{
	struct bpf_insn insns[] = {
		POINT(6, FD), LOAD(1, 6, 0), IF(BPF_JEQ, 1, 0, 1),
		CALL(4),      LOAD(1, 6, 1), IF(BPF_JEQ, 1, 0, 1),
		CALL(3),      EXIT,	     MOVE(0, 1),
		EXIT,	      MOVE(0, 2),    EXIT,
	};
	const struct bpf_insn left[] = {
		POINT(6, FD), LOAD(1, 6, 0), GOTO(0),	 LOAD(1, 6, 1),
		CALL(1),      EXIT,	     MOVE(0, 2), EXIT,
	};
	uint32_t functions[][2] = { { 0, 10 }, { 9, 11 }, { 11, 12 } };
	uint32_t lines[][2] = { { 0, 20 }, { 4, 21 }, { 6, 22 }, { 7, 23 }, { 9, 24 }, { 11, 25 } };
	const uint32_t functions_left[][2] = { { 0, 10 }, { 7, 12 } };
	const uint32_t lines_left[][2] = { { 0, 20 }, { 5, 23 }, { 7, 25 } };
	struct code code = { insns,
			     ARRAY_SIZE(insns),
			     { functions, ARRAY_SIZE(functions), sizeof(*functions) },
			     { lines, ARRAY_SIZE(lines), sizeof(*lines) } };

	assert_int_equal(dead_code_remove(&code, &constants), 0);
	assert_int_equal(code.count, ARRAY_SIZE(left));
	assert_memory_equal(insns, left, sizeof(left));
	assert_int_equal(code.functions.count, ARRAY_SIZE(functions_left));
	assert_memory_equal(functions, functions_left, sizeof(functions_left));
	assert_int_equal(code.lines.count, ARRAY_SIZE(lines_left));
	assert_memory_equal(lines, lines_left, sizeof(lines_left));
}

/* Whether a branch on r1 outlives @between, which follows its load from a map at @offset. */
static bool keeps_branch(int fd, int16_t offset, struct bpf_insn between)
{
	struct bpf_insn insns[] = {
		POINT(6, fd), LOAD(1, 6, offset), between, IF(BPF_JEQ, 1, 0, 1), MOVE(0, 1), EXIT,
	};

	return count_kept(insns, sizeof(insns)) == ARRAY_SIZE(insns);
}

TEST(a_branch_stays_unless_its_value_is_certain)
{
	assert_false(keeps_branch(FD, 0, MOVE(0, 0)));
	assert_true(keeps_branch(FD + 1, 0, MOVE(0, 0)));
	assert_true(keeps_branch(FD, sizeof(bytes), MOVE(0, 0)));
	assert_true(keeps_branch(FD, -1, MOVE(0, 0)));
	assert_true(keeps_branch(FD, 0, INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ktime_get_ns)));
	assert_true(keeps_branch(FD, 0, INSN(BPF_STX | BPF_ATOMIC | BPF_DW, 10, 1, -8, BPF_XCHG)));
	assert_true(keeps_branch(FD, 0, INSN(BPF_ALU64 | BPF_MOV | BPF_X, 1, 6, 0, 0)));
}

TEST(a_loop_keeps_its_way_out_and_its_way_back)
{
	struct bpf_insn insns[] = { MOVE(1, 4), INSN(BPF_ALU64 | BPF_RSH, 1, 0, 0, 1),
				    IF(BPF_JNE, 1, 0, -2), EXIT };

	assert_int_equal(count_kept(insns, sizeof(insns)), ARRAY_SIZE(insns));
	assert_int_equal(insns[2].code, BPF_JMP | BPF_JNE);
}

TEST(code_with_a_long_or_a_stray_jump_is_left_alone)
{
	struct bpf_insn far[] = { INSN(BPF_JMP32 | BPF_JA, 0, 0, 0, 1), EXIT, MOVE(0, 0), EXIT };
	struct bpf_insn stray[] = { GOTO(1), EXIT, GOTO(5) };

	assert_int_equal(count_kept(far, sizeof(far)), ARRAY_SIZE(far));
	assert_int_equal(count_kept(stray, sizeof(stray)), ARRAY_SIZE(stray));
}

static uint64_t calculate(int op, uint64_t left, uint64_t right, unsigned int bits)
{
	switch (op) {
	case BPF_ADD:
		return left + right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_LSH:
		return left << right % bits;
	case BPF_RSH:
		return left >> right % bits;
	default:
		return right;
	}
}

/* Runs what random_insn() makes, and hashes every result on the way. r0 is the input. */
static uint64_t interpret(const struct bpf_insn *insn, uint64_t input)
{
	uint64_t registers[4] = { input }, hash = 0;

	for (; insn->code != (BPF_JMP | BPF_EXIT); insn++) {
		int class = BPF_CLASS(insn->code), op = BPF_OP(insn->code);
		unsigned int bits = class == BPF_ALU || class == BPF_JMP32 ? 32 : 64;
		uint64_t mask = UINT64_MAX >> (64 - bits), *to = &registers[insn->dst_reg];
		uint64_t left = *to & mask, right = (int64_t)insn->imm & mask;

		if (BPF_SRC(insn->code) == BPF_X)
			right = registers[insn->src_reg] & mask;
		if (class == BPF_ALU || class == BPF_ALU64) {
			*to = calculate(op, left, right, bits) & mask;
			hash = hash * 31 + *to + 1;
		} else if (op == BPF_JA || (op == BPF_JEQ && left == right) ||
			   (op == BPF_JNE && left != right) || (op == BPF_JGT && left > right)) {
			insn += insn->off;
		}
	}
	return hash;
}

static struct bpf_insn random_insn(uint64_t *seed, uint32_t following)
{
	static const int ops[] = { BPF_MOV, BPF_MOV, BPF_ADD, BPF_AND, BPF_OR, BPF_LSH, BPF_RSH };
	static const int tests[] = { BPF_JEQ, BPF_JNE, BPF_JGT };
	static const int values[] = { 0, 1, 2, 31, 32, -1 };
	struct bpf_insn insn = { .code = random_below(seed, 2) ? BPF_X : BPF_K };

	insn.dst_reg = random_below(seed, 4);
	insn.src_reg = random_below(seed, 4);
	insn.imm = values[random_below(seed, ARRAY_SIZE(values))];
	if (random_below(seed, 4)) {
		insn.code |= random_below(seed, 2) ? BPF_ALU : BPF_ALU64;
		insn.code |= ops[random_below(seed, ARRAY_SIZE(ops))];
		return insn;
	}
	insn.code |= random_below(seed, 2) ? BPF_JMP32 : BPF_JMP;
	insn.code |= tests[random_below(seed, ARRAY_SIZE(tests))];
	insn.off = (int16_t)random_below(seed, following < 6 ? following : 6);
	return insn;
}

TEST(random_programs_do_what_they_did)
{
	struct bpf_insn before[40] = { [39] = EXIT }, after[ARRAY_SIZE(before)];
	uint64_t seed = 1, removed = 0;

	for (int round = 0; round < 5000; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(before) - 1; i++)
			before[i] = random_insn(&seed, ARRAY_SIZE(before) - 1 - i);
		memcpy(after, before, sizeof(before));
		removed += ARRAY_SIZE(after) - count_kept(after, sizeof(after));
		for (uint64_t input = 0; input < 3; input++)
			assert_int_equal(interpret(after, input), interpret(before, input));
	}
	assert_true(removed > 5000);
}

RUN(CASE(a_function_that_is_off_goes_with_its_records),
    CASE(a_branch_stays_unless_its_value_is_certain),
    CASE(a_loop_keeps_its_way_out_and_its_way_back),
    CASE(code_with_a_long_or_a_stray_jump_is_left_alone), CASE(random_programs_do_what_they_did))
