/* SPDX-License-Identifier: BSD-2-Clause */
/* Which programs a capture needs, and how large their maps are. What is not asked for costs
 * nothing. */
#ifndef NETTRACE_CAPTURE_PROGRAMS_H
#define NETTRACE_CAPTURE_PROGRAMS_H

#include "capture/capture.h"

struct bpf_program;

/* Sets up an object that is open but not loaded. */
void programs_choose(struct nettrace_bpf *skeleton, const struct capture_options *options);

/* Visits the compiled functions of everyone's BPF programs. Without CAP_SYS_ADMIN there are none.
 */
void programs_each_function(void (*visit)(uint64_t start, uint32_t size, void *arg), void *arg);

/* How often the kernel kept @program from running, because it was already running on that CPU. */
uint64_t programs_misses(const struct bpf_program *program);

#endif
