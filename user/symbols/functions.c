// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/functions.h"

#include "symbols/ehframe.h"

#define SEVERAL UINT64_MAX

static int add_function(const struct ehframe_entry *entry, void *arg)
{
	struct functions *functions = arg;

	return vec_add(&functions->all, ((struct function){ entry->start, entry->size, 0 }));
}

int functions_load(struct functions *functions, const struct elf_file *file)
{
	int err = ehframe_walk(file, add_function, functions);

	vec_sort(&functions->all, compare_leading_u64);
	return err;
}

void functions_free(struct functions *functions)
{
	vec_free(&functions->all);
	functions->scanned = false;
}

const struct function *functions_find(const struct functions *functions, uint64_t address)
{
	const struct function *function = vec_floor(&functions->all, address);

	return function && address - function->start < function->size ? function : NULL;
}

/* @jumper is the function that jumps to @target, or NULL for any other kind of reference. */
static void refer(struct functions *functions, uint64_t target, const struct function *jumper)
{
	struct function *function = (struct function *)functions_find(functions, target);

	if (!function || function->start != target || function == jumper)
		return;
	function->jumper = jumper && (!function->jumper || function->jumper == jumper->start)
				   ? jumper->start
				   : SEVERAL;
}

/*
 * Tries every byte as the start of an instruction, without disassembling. By chance, a 32-bit
 * displacement almost never hits a function's first byte. An 8-bit one often does, so a short jump
 * counts as a jump only if it is its function's last instruction.
 */
static void scan_byte(struct functions *functions, const uint8_t *code, uint64_t address)
{
	const struct function *from;
	int32_t far;

	memcpy(&far, code + 1, sizeof(far));
	if (code[0] == 0xe9 || (code[-1] == 0x0f && (code[0] & 0xf0) == 0x80)) { /* jmp, jcc */
		refer(functions, address + 5 + far, functions_find(functions, address));
	} else if (code[0] == 0xe8 ||
		   (code[-1] == 0x8d && (code[0] & 0xc7) == 0x05)) { /* call, lea */
		refer(functions, address + 5 + far, NULL);
	} else if (code[0] == 0xeb) {
		from = functions_find(functions, address);
		refer(functions, address + 2 + (int8_t)code[1],
		      from && address + 2 == from->start + from->size ? from : NULL);
	}
}

static void scan_code(struct functions *functions, const struct elf_file *file)
{
	GElf_Shdr text;
	uint8_t *code;

	if (!elf_find_section(file, ".text", &text) || text.sh_size > ELF_MAX_SECTION_SIZE)
		return;
	/* With room to look one byte back and four ahead. */
	code = calloc(1, text.sh_size + 5);
	if (code && elf_read(file, text.sh_addr, code + 1, text.sh_size)) {
		for (uint64_t i = 0; i < text.sh_size; i++)
			scan_byte(functions, code + 1 + i, text.sh_addr + i);
	}
	free(code);
}

/* Function pointers: in the relocations, or in place where those are packed or not needed. */
static void scan_data(struct functions *functions, const struct elf_file *file)
{
	static const char *const sections[] = { ".rela.dyn", ".data.rel.ro", ".data" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		uint64_t *words;

		if (!elf_find_section(file, sections[i], &header) ||
		    header.sh_size > ELF_MAX_SECTION_SIZE)
			continue;
		words = malloc(header.sh_size + 1);
		if (words && elf_read(file, header.sh_addr, words, header.sh_size)) {
			for (size_t j = 0; j < header.sh_size / sizeof(*words); j++)
				refer(functions, words[j], NULL);
		}
		free(words);
	}
}

uint64_t functions_only_jumper(struct functions *functions, const struct elf_file *file,
			       const struct function *function)
{
	if (!functions->scanned && elf_machine(file) == EM_X86_64) {
		scan_code(functions, file);
		scan_data(functions, file);
	}
	functions->scanned = true;
	return function->jumper == SEVERAL ? 0 : function->jumper;
}
