/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs one function's call frame instructions, for x86-64, and gives a row wherever the rules
 * change. libdw can only answer for one address, by running the function from its start each time.
 */
#ifndef NETTRACE_SYMBOLS_CFI_H
#define NETTRACE_SYMBOLS_CFI_H

#include "bpf/abi.h"
#include "symbols/ehframe.h"

typedef int (*cfi_visitor)(const struct nt_row *row, void *arg);

/* The function must end below 4 GiB. Stops when @visit gives other than 0, and gives that. */
int cfi_run(const struct ehframe_entry *entry, cfi_visitor visit, void *arg);

#endif
