/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel functions that mean something to the sampler. */
#ifndef NETTRACE_TRACER_MARKS_H
#define NETTRACE_TRACER_MARKS_H

#include <stddef.h>

#include "bpf/abi.h"

struct marked {
	const char *name;
	enum nt_mark mark;
};

/* It ends in a row with no name. */
extern const struct marked marked_functions[];

enum nt_mark marks_find(const char *name);

#endif
