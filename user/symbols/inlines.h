/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions that were inlined at an address, from DWARF. */
#ifndef NETTRACE_SYMBOLS_INLINES_H
#define NETTRACE_SYMBOLS_INLINES_H

#include "symbols/elf.h"

#define MAX_INLINED 32

struct inlines;

/* Sets @out to NULL if @file, which must outlive it, has no usable DWARF. */
int inlines_open(const struct elf_file *file, struct inlines **out);
/*
 * Reads all that small DWARF says of inlining into a table, some twenty times smaller, and closes
 * the DWARF. Gives whether that is done: @inlines then has no more need of its file.
 */
bool inlines_pack(struct inlines *inlines);
bool inlines_is_packed(const struct inlines *inlines);
void inlines_free(struct inlines *inlines);

/* Gives their number, and their raw names with the outermost first. */
size_t inlines_at(struct inlines *inlines, uint64_t address, const char *names[MAX_INLINED]);

#endif
