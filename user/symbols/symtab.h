/* SPDX-License-Identifier: BSD-2-Clause */
/* The named functions of a file, by address. A zeroed table is empty. */
#ifndef NETTRACE_SYMBOLS_SYMTAB_H
#define NETTRACE_SYMBOLS_SYMTAB_H

#include "symbols/elf.h"
#include "util/vec.h"

struct symbol {
	uint64_t start;
	uint64_t size;
	const char *name; /* lies in the file that it came from */
	unsigned int rank;
};

struct symtab {
	vec(struct symbol) symbols;
};

/* Adds the functions of @file's .symtab and .dynsym. The file must outlive the table. */
int symtab_add(struct symtab *symtab, const struct elf_file *file);
void symtab_free(struct symtab *symtab);

/* The function that holds @address, or NULL. It never settles for a neighbour. */
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);
const struct symbol *symtab_by_name(const struct symtab *symtab, const char *name);

#endif
