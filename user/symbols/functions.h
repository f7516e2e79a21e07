/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a file's functions are, named or not, and which are only ever jumped to by another. */
#ifndef NETTRACE_SYMBOLS_FUNCTIONS_H
#define NETTRACE_SYMBOLS_FUNCTIONS_H

#include "symbols/elf.h"
#include "util/vec.h"

struct function {
	uint64_t start;
	uint64_t size;
	uint64_t jumper; /* see functions_only_jumper() */
};

/* Zeroed, it is empty. */
struct functions {
	vec(struct function) all;
	bool scanned;
};

int functions_load(struct functions *functions, const struct elf_file *file);
void functions_free(struct functions *functions);

const struct function *functions_find(const struct functions *functions, uint64_t address);

/*
 * The start of the one function that jumps to @function, if nothing else refers to it; else 0.
 * A jump leaves no frame, so this is the only trace of a stub. x86-64 alone.
 */
uint64_t functions_only_jumper(struct functions *functions, const struct elf_file *file,
			       const struct function *function);

#endif
