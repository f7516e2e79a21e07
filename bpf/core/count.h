/* SPDX-License-Identifier: BSD-2-Clause */
/* Counting keys and storing stacks, for the loader to drain. */
#ifndef NETTRACE_CORE_COUNT_H
#define NETTRACE_CORE_COUNT_H

#include "core/common.h"

extern struct nt_clock slice_clock;

PER_CPU_ARRAY(struct nt_stats, 1) nt_stats __weak SEC(".maps");

static __always_inline void advance_slice(__u64 now)
{
	__u64 origin = READ_ONCE(slice_clock.start_ns);

	if (origin && now >= origin + (READ_ONCE(slice_clock.slice) + 1) * NT_SLICE_NS)
		WRITE_ONCE(slice_clock.slice, (now - origin) / NT_SLICE_NS);
}

/* The verifier makes one load of bpf_jiffies64(). Only a jiffy's first event reads the time. */
static __always_inline __u32 current_slice(void)
{
	__u64 jiffies = bpf_jiffies64();

	if (unlikely(jiffies != READ_ONCE(slice_clock.jiffies))) {
		advance_slice(bpf_ktime_get_ns());
		WRITE_ONCE(slice_clock.jiffies, jiffies);
	}
	return READ_ONCE(slice_clock.slice);
}

/* A hook builds its key in a scratch slot of its own. SAMPLER_SLOT means that none is free. */
int scratch_claim(void);
int scratch_release(__u32 slot);

int stack_store(__u32 slot);
int stack_store_as(__u32 slot, __u64 hash);
int stack_is_stored(__u64 hash);
int count_scratch(__u32 slot);
__hidden void count_key(const struct nt_key *key, __u64 value);
__hidden bool count_if_room(const struct nt_key *key, __u64 value);
int stat_add(__u32 measure, __u32 stat);
int duration_bucket(__u64 ns);
int spill_check(void);
/* Wakes the loader. */
int ring_doorbell(void);

#endif
