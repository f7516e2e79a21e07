// SPDX-License-Identifier: BSD-2-Clause
/*
 * Chooses the waits that are counted, since counting one costs ten times as much as timing it. Each
 * class of waits has a quota for a slice on a CPU. Beyond that, a wait is taken with a chance of
 * one in N, and counts N. Slow waits are classed by length, so a stall never competes with shorter
 * ones.
 */
#include "delay/delay.h"

#define GROUP_BITS 3
#define LENGTHS 12 /* not slow, and then each doubling of the threshold */
#define FAST_QUOTA 128
#define SLOW_QUOTA 64
/* A group that has been busy for this many slices in a row gets a part of its quotas. */
#define STEADY_SLICES 3
#define STEADY_PART 8
/* Slices that are no further apart count as in a row. */
#define BURST_SLICES 10
/* On a CPU with fewer waits than this in a slice, a busy group keeps its quotas of slow ones. */
#define FLOOD 1024

struct quotas {
	__u32 slice;
	__u32 busy_slices;
	__u32 last_waits; /* in the slice before */
	struct quota {
		__u32 seen;
		__u32 size;
		__u32 least_weight;
	} of[LENGTHS];
};

#define GROUPS (1 << GROUP_BITS)

PER_CPU_ARRAY(struct quotas, NT_PLACES << GROUP_BITS) nt_quotas SEC(".maps");

__u32 delay_turn;

static __always_inline __u64 length_of(__u64 ns)
{
	__u64 length = 0;

	while (length < LENGTHS - 1 && ns >= config.slow_wait_ns << length)
		length++;
	return length;
}

/* About how many waits all the groups of a place had in the last slice. */
static __always_inline __u32 waits_at_place(__u32 index, __u32 slice)
{
	__u32 waits = 0;

	for (__u32 group = 0; group < GROUPS; group++) {
		const struct quotas *quotas = array_at(&nt_quotas, index / GROUPS * GROUPS + group);

		if (quotas && slice - quotas->slice <= 1)
			waits += quotas->last_waits;
	}
	return waits;
}

int quotas_renew(__u32 index, __u32 slice);

/* A steady class starts with the weight that would have kept it in its quota in the last slice. */
__noinline int quotas_renew(__u32 index, __u32 slice)
{
	struct quotas *quotas = is_measured(MEASURE_DELAY) ? array_at(&nt_quotas, index) : NULL;
	__u32 waits = 0;

	if (!quotas)
		return 0;
	for (int i = 0; i < LENGTHS; i++)
		waits += quotas->of[i].seen;
	if (waits > FAST_QUOTA && slice - quotas->slice <= BURST_SLICES)
		quotas->busy_slices++;
	else
		quotas->busy_slices = 0;
	quotas->slice = slice;
	quotas->last_waits = waits;
	waits = waits_at_place(index, slice);
	for (int i = 0; i < LENGTHS; i++) {
		struct quota *quota = &quotas->of[i];
		bool is_steady = quotas->busy_slices >= STEADY_SLICES && (!i || waits > FLOOD);

		quota->size = (i ? SLOW_QUOTA : FAST_QUOTA) / (is_steady ? STEADY_PART : 1);
		quota->least_weight = is_steady ? quota->seen / quota->size : 1;
		quota->seen = 0;
	}
	return 0;
}

__noinline int delay_weight(__u32 place, __u32 group, __u64 ns)
{
	__u32 index = place << GROUP_BITS | group * 0x9e3779b1 >> (32 - GROUP_BITS);
	struct quotas *quotas = array_at(&nt_quotas, index);
	__u32 slice = current_slice(), seen, weight;
	struct quota *quota;

	if (!quotas)
		return 0;
	if (quotas->slice != slice || !quotas->of[0].size)
		quotas_renew(index, slice);
	quota = &quotas->of[length_of(ns)];
	seen = quota->seen++;
	if (!seen || !quota->size)
		return 1;
	weight = 1 + seen / quota->size;
	if (weight < quota->least_weight)
		weight = quota->least_weight;
	/* A hash is as good as a random number here, and takes no helper. */
	return (hash_mix((__u64)slice << 32 | seen, ns) >> 32) * weight >> 32 ? 0 : weight;
}
