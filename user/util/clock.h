/* SPDX-License-Identifier: BSD-2-Clause */
/* Time, in nanoseconds. */
#ifndef NETTRACE_UTIL_CLOCK_H
#define NETTRACE_UTIL_CLOCK_H

#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline uint64_t clock_own_cpu(void)
{
	return clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static inline double clock_seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

/* "10 s", "1.5 s" or "0.02 s". */
static inline void clock_describe(uint64_t ns, char *text, size_t size)
{
	double seconds = clock_seconds(ns);

	snprintf(text, size, seconds < 10 ? "%.2g s" : "%.0f s", seconds);
}

#endif
