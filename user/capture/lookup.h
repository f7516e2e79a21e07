/* SPDX-License-Identifier: BSD-2-Clause */
/* Kernel symbols, one at a time. That takes microseconds, and reading them all 50 ms or more. */
#ifndef NETTRACE_CAPTURE_LOOKUP_H
#define NETTRACE_CAPTURE_LOOKUP_H

#include <stdint.h>

#include "bpf/abi.h"

struct nettrace_bpf;

struct lookup {
	struct nettrace_bpf *skeleton;
};

struct lookup_symbol {
	uint64_t start;
	uint32_t size;
	char name[NT_SYMBOL_SIZE];
};

/* Whether this kernel can load the program. */
bool lookup_supported(void);

/* The address of the first symbol with this very name, or 0. */
uint64_t lookup_name(struct lookup *lookup, const char *name);
/* Whether a symbol holds @address. */
bool lookup_address(struct lookup *lookup, uint64_t address, struct lookup_symbol *symbol);

#endif
