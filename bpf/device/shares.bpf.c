// SPDX-License-Identifier: BSD-2-Clause
/*
 * Which devices a poll has served, for the measures that count polls. A backlog poll counts for
 * every device that had a packet in it.
 */
#include "device/poll.h"

/* Counts a packet whose device is not that of the one before. */
__noinline int shares_add(__u64 dev, int ifindex, int mapping)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	struct poll_share *share;

	if (!counts_polls() || !state)
		return 0;
	for (__u32 i = 0; i < MAX_SHARES && i < READ_ONCE(state->shares.count); i++) {
		if (state->shares.at[i].dev == dev) {
			state->shares.last = i;
			state->shares.at[i].work++;
			return 0;
		}
	}
	if (state->shares.count < MAX_SHARES) {
		state->shares.last = state->shares.count++;
		*share_at(state, state->shares.last) =
			(struct poll_share){ dev, ifindex, mapping, 1 };
		return 0;
	}
	share = &state->shares.at[MAX_SHARES - 1];
	*share = (struct poll_share){ .work = share->work + 1 };
	return 0;
}

__hidden __noinline void poll_describe(struct nt_key *key, __u32 index)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	const struct poll_share *share;
	__u64 dev;

	if (!state)
		return;
	share = share_at(state, index);
	dev = READ_ONCE(share->dev);
	device_own(key, dev,
		   device_queue(dev, state->last.ifindex ? state->last.napi : 0, share->mapping));
	if (key->owner == NT_OWNER_UNKNOWN && !is_hooked(NT_HOOK_PACKET))
		key->owner = NT_OWNER_UNTRACED;
}
