/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * diagnose's choice of hooks. A hook costs nothing while its events are rare, so it stays. One
 * whose events use up their allowance is paused, and later gets a short turn to see if that has
 * passed.
 */
#ifndef NETTRACE_TRACER_PAUSES_H
#define NETTRACE_TRACER_PAUSES_H

#include <stdint.h>

#include "bpf/measures/registry.h"
#include "capture/idle.h"

#define ALLOWANCES 4

/* Zeroed, it is at the capture's start. */
struct pauses {
	uint64_t events[MEASURES]; /* drained since the last review */
	struct allowance_use {
		double used;	     /* events beyond the steady rate */
		uint64_t resumes_ns; /* 0 unless it is paused */
	} of[ALLOWANCES];
	uint64_t reviewed_ns;
	struct idle_times idle; /* at @load_read_ns */
	uint64_t load_read_ns;
	vec(bool) is_saturated; /* by CPU, between the last two readings */
};

void pauses_count(struct pauses *pauses, enum measure measure, uint32_t cpu, uint64_t events);
/* Finds the CPUs that have had no time to spare. @path has the format of /proc/stat. */
int pauses_read_load(struct pauses *pauses, const char *path, uint64_t now_ns);
void pauses_free(struct pauses *pauses);

/* The measures that should be paused at @now_ns from the capture's start, as bits. */
unsigned int pauses_review(struct pauses *pauses, uint64_t now_ns);

#endif
