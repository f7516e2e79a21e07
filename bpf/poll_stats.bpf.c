// SPDX-License-Identifier: BSD-2-Clause
/* How much work each poll did, and how long it took. */
#include "poll.h"

/* In a softirq, a poll starts with it or where the one before ended. Elsewhere there is no sign. */
SEC("tp_btf/softirq_entry")
int BPF_PROG(nt_polls_begin, unsigned int vector)
{
	struct poll_state *state = array_at(&nt_polls, 0);

	if (state && vector == NET_RX_SOFTIRQ)
		state->started_at = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(nt_polls_end)
{
	struct poll_state *state = array_at(&nt_polls, 0);

	if (state)
		state->started_at = 0;
	return 0;
}

__noinline int poll_count(__u32 measure, __u32 detail, __u32 flags)
{
	struct nt_key key = { .measure = measure, .detail = detail, .flags = flags };
	struct poll_state *state = array_at(&nt_polls, 0);
	__u64 dev;
	int queue;

	if (!state)
		return 0;
	dev = last_device(state, &queue);
	device_own(&key, dev, queue);
	key.cpu = bpf_get_smp_processor_id();
	count_key(&key, 1);
	return 0;
}

__noinline int poll_time(void)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	__u64 took;

	if (!state)
		return 0;
	took = bpf_ktime_get_ns() - state->started_at;
	state->last.flags = 0;
	if (!state->started_at)
		return stat_add(NT_MEASURE_DURATIONS, NT_STAT_NO_START);
	if (took >= config.slower_than_ns)
		state->last.flags = NT_KEY_SLOW;
	return poll_count(NT_MEASURE_DURATIONS, duration_bucket(took), 0);
}
