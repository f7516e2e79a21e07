/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the measures polls and durations do for every poll. It is inlined in nt_poll, since each
 * return is mispredicted on a CPU with a return thunk. Only a poll's first share is counted here,
 * and only if its tally has a slot.
 */
#ifndef NETTRACE_MEASURES_POLLS_H
#define NETTRACE_MEASURES_POLLS_H

#include "device/poll.h"
#include "measures/measures.h"

#define POLL_NOT_TIMED (-1)

static __always_inline void polls_fill_id(struct nt_tally_id *id, struct poll_state *state,
					  bool used_budget, __u32 index)
{
	poll_fill_id(id, state, index);
	id->measure = MEASURE_POLLS;
	id->detail = share_at(state, index)->work;
	id->flags = used_budget;
}

static __always_inline void polls_on_poll(struct poll_state *state, bool used_budget)
{
	struct nt_tally_id id = {};

	polls_fill_id(&id, state, used_budget, 0);
	if (!tally_count_in_slot(&id))
		polls_count_share(used_budget, 0);
}

static __always_inline void durations_fill_id(struct nt_tally_id *id, struct poll_state *state,
					      int bucket, __u32 index)
{
	poll_fill_id(id, state, index);
	id->measure = MEASURE_DURATIONS;
	id->detail = bucket;
	id->flags = 0;
}

static __always_inline void durations_on_poll(struct poll_state *state, int bucket)
{
	struct nt_tally_id id = {};

	durations_fill_id(&id, state, bucket, 0);
	if (!tally_count_in_slot(&id))
		durations_count_share(bucket, 0);
}

/* Gives the bucket of the poll that has just ended, or POLL_NOT_TIMED. The next one starts now. */
static __always_inline int durations_time_poll(struct poll_state *state, bool in_softirq)
{
	__u64 now, took;

	state->last.flags = 0;
	if (unlikely(!in_softirq || !state->started_at)) {
		state->started_at = 0;
		stat_add(MEASURE_DURATIONS, NT_STAT_NO_START);
		return POLL_NOT_TIMED;
	}
	now = bpf_ktime_get_ns();
	took = now - state->started_at;
	state->started_at = now;
	if (took >= config.slower_than_ns)
		state->last.flags = NT_KEY_SLOW;
	return duration_bucket(took);
}

#endif
