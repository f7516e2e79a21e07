/* SPDX-License-Identifier: BSD-2-Clause */
/* What every place of the measure delay shares: the fair sample of waits, and their histogram. */
#ifndef NETTRACE_DELAY_DELAY_H
#define NETTRACE_DELAY_DELAY_H

#include "core/count.h"
#include "delay/turn.h"

/*
 * Call this at the end of every wait. Gives how many waits it stands for, or 0 to skip it. @group
 * is any number, such as a port, that keeps a quiet source's waits apart from a busy one's.
 */
int delay_weight(__u32 place, __u32 group, __u64 ns);

static __always_inline bool delay_is_slow(__u64 ns)
{
	return ns >= config.slow_wait_ns;
}

/* Adds to the histogram. The caller fills in @key's owner, labels, thread, slice and place. */
static __always_inline void delay_count(struct nt_key *key, __u64 ns, __u32 weight)
{
	key->measure = MEASURE_DELAYS;
	key->delays.bucket = duration_bucket(ns);
	count_key(key, NT_ONE_TIMED_WAIT + weight);
}

#endif
