/* SPDX-License-Identifier: BSD-2-Clause */
/* What the kernel's functions mean: to the sampler, and in a stack that it took. */
#ifndef NETTRACE_TRACER_KERNEL_H
#define NETTRACE_TRACER_KERNEL_H

#include "capture/capture.h"
#include "symbols/kernel.h"

struct kernel {
	struct capture *capture;
	struct ksyms *ksyms;
	bool programs_changed;
};

/* A kernel stack with its names, the leaf first. They last until the next one is named. */
struct kernel_stack {
	size_t depth;
	bool truncated;
	const char *names[NT_MAX_FRAMES]; /* "" if unknown */
	uint64_t starts[NT_MAX_FRAMES];
};

/* Reads the symbols, and tells the sampler which functions mark the receive path. */
int kernel_open(struct kernel *kernel, struct capture *capture);
/* Notices new modules and BPF programs. */
int kernel_refresh(struct kernel *kernel);
void kernel_close(struct kernel *kernel);

/* @raw may be NULL. */
int kernel_name_stack(struct kernel *kernel, const struct nt_stack *raw,
		      struct kernel_stack *stack);

bool kernel_stack_has(const struct kernel_stack *stack, const char *list);

/* Whether an interrupt's work lies on top of what the thread itself called. */
bool kernel_stack_is_interrupt(const struct kernel_stack *stack);

/* How many frames, from the leaf, are nettrace's own hook and the kernel's way into it. */
size_t kernel_stack_hook_depth(const struct kernel_stack *stack);

#endif
