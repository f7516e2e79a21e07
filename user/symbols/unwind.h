/* SPDX-License-Identifier: BSD-2-Clause */
/* A file's unwind table, as the BPF unwinder reads it. */
#ifndef NETTRACE_SYMBOLS_UNWIND_H
#define NETTRACE_SYMBOLS_UNWIND_H

#include "bpf/abi.h"
#include "symbols/elf.h"
#include "util/vec.h"

/* Sorted by address, from 0. A row that repeats the one before is left out. */
struct unwind_table {
	vec(struct nt_row) rows;
};

/*
 * Leaves @table empty if the file has no usable .eh_frame, or too large a one. With
 * @has_coroutines, it looks for the function that makecontext() returns to.
 */
int unwind_table_build(const struct elf_file *file, bool has_coroutines,
		       struct unwind_table *table);

#endif
