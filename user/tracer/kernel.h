/* SPDX-License-Identifier: BSD-2-Clause */
/* What the kernel's functions mean: to the sampler, and in a stack that it took. */
#ifndef NETTRACE_TRACER_KERNEL_H
#define NETTRACE_TRACER_KERNEL_H

#include "capture/capture.h"
#include "symbols/kernel.h"

struct kernel {
	struct capture *capture;
	struct ksyms *ksyms;
	unsigned int generation; /* grows whenever the modules change */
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

bool kernel_has_function(const struct kernel *kernel, const char *name);

/* @raw may be NULL. */
int kernel_name_stack(struct kernel *kernel, const struct nt_stack *raw,
		      struct kernel_stack *stack);

bool kernel_stack_has(const struct kernel_stack *stack, const char *list);

/* Whether an interrupt's work lies on top of what the thread itself called. */
bool kernel_stack_is_interrupt(const struct kernel_stack *stack);

/* How many frames, from the leaf, are nettrace's own hook and the kernel's way into it. */
size_t kernel_stack_hook_depth(const struct kernel_stack *stack);
bool kernel_stack_is_uprobe(const struct kernel_stack *stack);

/* Keeps the @depth frames nearest the leaf. */
void kernel_stack_cut(struct kernel_stack *stack, size_t depth);
/* Removes the hook's own frames from a stack that a hook took. */
void kernel_stack_drop_hook(struct kernel_stack *stack);
/* Removes the frames at the leaf that are in @list. */
void kernel_stack_drop_leaves(struct kernel_stack *stack, const char *list);

#endif
