/* SPDX-License-Identifier: BSD-2-Clause */
/* The entries of .eh_frame: one for each function, named or not. */
#ifndef NETTRACE_SYMBOLS_EHFRAME_H
#define NETTRACE_SYMBOLS_EHFRAME_H

#include "symbols/cursor.h"
#include "symbols/elf.h"

struct ehframe_entry {
	uint64_t start;
	uint64_t size;
	uint64_t code_factor;
	uint64_t data_factor;
	bool is_signal_frame;
	struct cursor initial; /* the instructions that its CIE holds */
	struct cursor instructions;
};

typedef int (*ehframe_visitor)(const struct ehframe_entry *entry, void *arg);

/* Visits each well-formed entry. Stops when @visit gives other than 0, and gives that. */
int ehframe_walk(const struct elf_file *file, ehframe_visitor visit, void *arg);

#endif
