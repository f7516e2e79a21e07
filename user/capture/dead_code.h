/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Removes the code that a BPF program's constants turn off. The verifier would remove it too, but
 * only after several passes over it, and before Linux 6.8 after checking each function in it.
 */
#ifndef NETTRACE_CAPTURE_DEAD_CODE_H
#define NETTRACE_CAPTURE_DEAD_CODE_H

#include <linux/bpf.h>
#include <stdint.h>

/* Records that start with an instruction's index, and are in that order. */
struct code_records {
	void *at;
	uint32_t count, size;
};

/* A relocated program with all its functions, as the kernel would get it. */
struct code {
	struct bpf_insn *insns;
	uint32_t count;
	struct code_records functions, lines;
};

/* The value of a frozen map. */
struct constants {
	int fd;
	const void *bytes;
	uint32_t size;
};

/* Works in place. Code with a jump that it cannot follow is left as it is. */
int dead_code_remove(struct code *code, const struct constants *constants);

#endif
