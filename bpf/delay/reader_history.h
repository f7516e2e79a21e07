/* SPDX-License-Identifier: BSD-2-Clause */
/* A reader's history: a ring of spans of time, in each of which the thread did one thing. */
#ifndef NETTRACE_DELAY_READER_HISTORY_H
#define NETTRACE_DELAY_READER_HISTORY_H

#include "core/sched.h"
#include "core/thread.h"
#include "delay/turn.h"

#define READER_SETS 512
#define READER_WAYS 4
#define READERS (READER_SETS * READER_WAYS)
#define NO_READER READERS
#define SPANS 128 /* a power of two */

/* See reader_grain(). */
#define FINEST_GRAIN_NS 500000
#define COARSEST_GRAIN_NS 64000000
#define GRAINS_IN_STALL 16

/* For so long after a slow wait, a reader's stacks are taken even while it keeps reading. */
#define LATE_NS 10000000000ULL

struct activity {
	union {
		struct {
			__u64 kernel_stack; /* of NT_CAUSE_BUSY and NT_CAUSE_ASLEEP, or 0 */
			__u64 user_stack;
		};
		char name[NT_NAME_SIZE]; /* of NT_CAUSE_BEHIND */
		__u64 cgroup;		 /* of NT_CAUSE_THROTTLED */
	};
	__u32 pid; /* whose user stack or name it is */
	__u32 cause;
};

/* It lasts until the next one starts. */
struct span {
	__u64 started_at;
	struct activity activity;
};

struct reader {
	bool has_read; /* since @stalled_at was last set */
	bool is_off_cpu;
	__u32 count;	  /* of all the spans that there have been */
	__u64 until;	  /* the end of the last span */
	__u64 stalled_at; /* about when it last read, or woke from a long sleep */
	__u64 late_at;	  /* the end of its last slow wait */
	__u32 slice;
	__u32 parts;		 /* that were counted in that slice */
	struct activity current; /* what it has been doing since @until */
	struct activity busy;	 /* at its last sample */
	__u64 sampled_at;
	__u64 samples_spent_until; /* its ration of stacks while it keeps reading */
	struct activity asleep;	   /* in its last sleep whose stacks were taken */
	__u64 sleep_site;	   /* a hash of that sleep's user registers */
	__u64 slept_at;
	__u64 overdrawn_until;	/* its own ration of sleeps' stacks, once its CPU's is spent */
	struct sched_mark left; /* when it left its CPU */
	__u64 moved_at;		/* when it was last moved to another CPU's run queue */
	__u32 moved_from;
	struct span spans[SPANS];
};

/* Most threads are no readers, and this small table tells so. */
struct reader_set {
	__u32 tids[READER_WAYS];
};

MAP(ARRAY, __u32, struct reader_set, READER_SETS) nt_reader_sets __weak SEC(".maps");
MAP(ARRAY, __u32, struct reader, READERS) nt_readers __weak SEC(".maps");

/* Before Linux 6.8 a global function is verified even if it is never called, and needs its maps. */
static __always_inline struct reader *reader_at(__u32 index)
{
	return is_measured(MEASURE_DELAY) ? array_at(&nt_readers, index) : NULL;
}

/* A thread's index in nt_readers, or NO_READER. */
static __always_inline __u32 reader_index(__u32 tid)
{
	const struct reader_set *set = array_at(&nt_reader_sets, tid % READER_SETS);

	if (!set || !tid)
		return NO_READER;
#pragma unroll
	for (__u32 way = 0; way < READER_WAYS; way++) {
		if (set->tids[way] == tid)
			return tid % READER_SETS * READER_WAYS + way;
	}
	return NO_READER;
}

/* Spans that together are shorter than this merge. It grows with a stall, so that a long one fits.
 */
static __always_inline __u64 reader_grain(const struct reader *reader, __u64 now)
{
	__u64 grain = now > reader->stalled_at ? (now - reader->stalled_at) / GRAINS_IN_STALL : 0;

	if (grain < FINEST_GRAIN_NS)
		return FINEST_GRAIN_NS;
	return grain < COARSEST_GRAIN_NS ? grain : COARSEST_GRAIN_NS;
}

static __always_inline bool reader_was_late(const struct reader *reader, __u64 now)
{
	return reader->late_at && now < reader->late_at + LATE_NS;
}

/* A ration gives one each @interval, and saves up to @burst. Gives whether one was left. */
static __always_inline bool take_ration(__u64 *spent_until, __u64 now, __u64 interval, __u32 burst)
{
	if (*spent_until > now + burst * interval)
		return false;
	*spent_until = (*spent_until > now ? *spent_until : now) + interval;
	return true;
}

/* Records that the current activity went on until @end. */
int reader_advance(__u32 index, __u64 end);

#endif
