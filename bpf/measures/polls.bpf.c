// SPDX-License-Identifier: BSD-2-Clause
/* How much work each NAPI poll did. */
#include "measures/polls.h"

static __noinline void count_first_poll(const struct nt_tally_id *id, __u32 index)
{
	struct nt_tally tally = { .value = 1, .key.polls = { id->detail, id->flags } };

	poll_describe(&tally.key, index);
	tally_first(id, &tally);
}

__noinline int polls_count_share(bool used_budget, __u32 index)
{
	struct poll_state *state = array_at(&nt_polls, 0);

	if (!is_measured(MEASURE_POLLS) || !state)
		return 0;
	polls_fill_id(&state->id, state, used_budget, index);
	if (!tally_count(&state->id, 1))
		count_first_poll(&state->id, index);
	return 0;
}
