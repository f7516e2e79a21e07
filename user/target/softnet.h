/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's own counters of each CPU's receive softirq. They cover every interface. */
#ifndef NETTRACE_TARGET_SOFTNET_H
#define NETTRACE_TARGET_SOFTNET_H

#include <stdbool.h>

#include "util/vec.h"

struct softnet_cpu {
	bool seen;
	uint32_t dropped;  /* because its backlog was full */
	uint32_t squeezed; /* times that it stopped with work left */
};

struct softnet {
	vec(struct softnet_cpu) cpus;
};

/* @path is /proc/net/softnet_stat, or a file like it. If it is missing, there are no CPUs. */
int softnet_read(const char *path, struct softnet *softnet);

#endif
