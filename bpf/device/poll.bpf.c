// SPDX-License-Identifier: BSD-2-Clause
/*
 * The two receive hooks, which keep each CPU's struct poll_state, and the choice of how to find a
 * receive sample's device. Softirqs run on top of any task, so all state is per CPU.
 */
#include "device/poll.h"
#include "device/napi.h"
#include "measures/polls.h"

/*
 * bpf_get_stack() can truncate silently and hide net_rx_action(). So a poll counts as finished only
 * after this many samples in a row outside NAPI.
 */
#define QUIET_TICKS 4

/* A bridge receives its port's packet again, further down the same stack. */
static __always_inline bool is_passed_up(struct poll_state *state, struct sk_buff *skb, __u64 frame)
{
	struct nt_iface_id lower;

	if (likely(!skb->skb_iif) || frame == state->packet.frame ||
	    state->packet.frame - frame >= MAX_NESTING_BYTES)
		return false;
	if (!is_poll_hook_in_doubt())
		return true;
	lower = device_id(state->upper ? state->upper : state->packet.dev);
	if (lower.ifindex == skb->skb_iif && lower.netns == skb->dev->nd_net.net->ns.inum)
		return true;
	/* Only napi_poll tells an earlier poll's packet.frame from a bond or a VLAN in between. */
	hooks_note(VERDICT_NO_OWNER);
	return is_hooked(NT_HOOK_POLL);
}

static __always_inline void count_share(struct poll_state *state, struct sk_buff *skb)
{
	struct poll_shares *shares = &state->shares;
	__u64 dev = as_number(&state->scalar, skb->dev);

	if (!shares->count) {
		shares->at[0] =
			(struct poll_share){ dev, skb->dev->ifindex, skb->queue_mapping, 1 };
		shares->count = 1;
		shares->last = 0;
	} else if (likely(share_at(state, shares->last)->dev == dev)) {
		share_at(state, shares->last)->work++;
	} else {
		shares_add(dev, skb->dev->ifindex, skb->queue_mapping);
	}
}

static __always_inline void note_packet_nohook(struct poll_state *state, struct sk_buff *skb,
					       __u64 frame)
{
	/* First, so that a sample is either confirmed here or knows of this packet. */
	state->packet = (struct packet){ (__u64)skb->dev, frame, skb->queue_mapping, 0, 0 };
	barrier();
	if (unlikely(READ_ONCE(state->parked.head) != state->parked.done))
		nohook_confirm();
}

static __always_inline void note_packet_hooked(struct poll_state *state, struct sk_buff *skb,
					       __u64 frame, __u64 origin)
{
	struct parked_marks *marks = &state->parked;
	__u32 head = READ_ONCE(marks->head);

	if (config.follow)
		state->is_mixed |= state->packet.frame && origin != state->packet.origin;
	if (frame != state->packet.frame) {
		/* Another call chain: whatever came before was no packet of this poll. */
		marks->named = READ_ONCE(marks->done);
		state->packet.frame = frame;
		state->first_dev = (__u64)skb->dev;
		state->shares.count = 0;
	} else if (unlikely(head != marks->named)) {
		hooked_name(marks->named, head, state->packet.dev, packet_queue(&state->packet),
			    state->packet.origin);
		marks->named = head;
	}
	if (counts_polls())
		count_share(state, skb);
	if (config.tallies)
		state->packet.ifindex = skb->dev->ifindex;
	state->packet.dev = (__u64)skb->dev;
	state->packet.mapping = skb->queue_mapping;
	if (config.follow)
		state->packet.origin = origin;
}

/* Only packets tell the device of a backlog poll, and the queue of any poll. */
SEC("tp_btf/netif_receive_skb")
int BPF_PROG(nt_packet, struct sk_buff *skb)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	__u64 frame, origin = 0;
	bool passed_up;

	if (!state)
		return 0;
	WRITE_ONCE(state->scalar, (__u64)ctx);
	frame = READ_ONCE(state->scalar);
	if (is_measured(MEASURE_DROPS))
		state->packets++;
	passed_up = is_passed_up(state, skb, frame);
	if (unlikely(packets_are_recorded()))
		origin = packet_on_receive(skb, passed_up);
	if (unlikely(passed_up)) {
		state->upper = (__u64)skb->dev;
		return 0;
	}
	state->upper = 0;
	if (is_hooked(NT_HOOK_POLL))
		note_packet_hooked(state, skb, frame, origin);
	else
		note_packet_nohook(state, skb, frame);
	return 0;
}

/* False for a poll by the NAPI's own thread, a busy loop, or netpoll, which gives no budget. */
static __always_inline bool is_run_by_softirq(struct napi_struct *napi, int budget)
{
	if (bpf_core_field_exists(napi->thread) && napi->thread &&
	    (__u64)napi->thread == bpf_get_current_task())
		return false;
	return budget && !(napi->state >> NAPI_STATE_IN_BUSY_POLL & 1);
}

/* The loop has no frame of its own, since a tally's key leaves little of BPF's stack. */
static __always_inline void count_poll(void *ctx, struct poll_state *state,
				       struct napi_struct *napi, int work, int budget, int bucket)
{
	__u32 shares = shares_finish(state, work);
	bool used_budget = budget && work >= budget;

	if (is_measured(MEASURE_CALLS))
		calls_on_poll(ctx, is_run_by_softirq(napi, budget), shares);
	if (config.slower_than_ns && bucket != POLL_NOT_TIMED)
		durations_on_poll(state, bucket);
	if (measures_polls())
		polls_on_poll(state, used_budget);
	if (likely(shares == 1))
		return;
	for (__u32 i = 1; i < MAX_SHARES && i < shares; i++) {
		if (config.slower_than_ns)
			durations_count_share(bucket, i);
		if (measures_polls())
			polls_count_share(used_budget, i);
	}
}

static __always_inline void note_poll(struct poll_state *state, struct napi_struct *napi, int work)
{
	struct finished_poll *last = &state->last;
	struct packet *packet = &state->packet;

	WRITE_ONCE(state->scalar, (__u64)napi);
	if (READ_ONCE(state->scalar) != last->napi)
		last->origin = last->mapping = 0;
	last->napi = (__u64)napi;
	WRITE_ONCE(last->dev, (__u64)napi->dev);
	/* Only napi_of_busy_loop() needs it, and a helper call is dear here. */
	last->thread = unlikely(napi->state >> NAPI_STATE_IN_BUSY_POLL & 1) ? current_thread() : 0;
	if (counts_polls())
		last->ifindex = READ_ONCE(last->dev) ? napi->dev->ifindex : 0;

	if (!packet->frame || !work)
		packet->dev = 0;
	else if (packet->dev == READ_ONCE(last->dev))
		last->mapping = packet->mapping;
	if (config.follow) {
		packet->origin = packet->dev ? packet->origin : 0;
		last->origin = packet->dev ? packet->origin : last->origin;
		last->is_mixed = state->is_mixed;
		state->is_mixed = false;
	}
	last->packet = *packet;
	packet->frame = 0;
	packet_on_poll_end();
}

SEC("tp_btf/napi_poll")
int BPF_PROG(nt_poll, struct napi_struct *napi, int work, int budget)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	int bucket = POLL_NOT_TIMED;
	bool has_samples;
	__u32 head;

	if (!state)
		return 0;
	note_poll(state, napi, work);
	if (config.slower_than_ns)
		bucket = durations_time_poll(state, is_run_by_softirq(napi, budget));
	head = READ_ONCE(state->parked.head);
	has_samples = head != state->parked.done;
	if (unlikely(has_samples))
		hooked_finish(head);
	if (counts_polls())
		count_poll(ctx, state, napi, work, budget, bucket);
	if (config.taps && READ_ONCE(state->last.dev))
		tap_polled(state->last.dev);
	/* Work that takes much longer than reading the clock is kept out of the next poll's time.
	 */
	if (config.slower_than_ns && unlikely(has_samples || is_measured(MEASURE_CALLS)) &&
	    state->started_at)
		state->started_at = bpf_ktime_get_ns();
	return 0;
}

static __always_inline enum verdict find_device(__u32 slot, const struct scan *scan)
{
	if (NT_IS_DEFERRED(scan->context))
		return deferred_find(slot);
	if (scan->in_backlog && !is_hooked(NT_HOOK_PACKET))
		return backlog_find(slot);
	if (is_hooked(NT_HOOK_POLL))
		return hooked_find(slot);
	if (napi_find_by_thread(slot))
		return VERDICT_SETTLED;
	return nohook_find(slot, hooks_note_search());
}

/* Counts or parks a sample of any receive work but a tap's write. */
__noinline int poll_sample(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	enum verdict verdict;

	if (!scratch)
		return 0;
	if (is_warming_up())
		hooks_note_sample(scratch->scan.context);
	verdict = find_device(slot, &scratch->scan);
	if (verdict == VERDICT_PARKED)
		return 0;
	if (config.lazy_hooks)
		hooks_note(verdict);
	return count_scratch(slot);
}

__noinline int poll_count_oldest(void)
{
	return count_oldest_parked(NT_RING_POLL);
}

/*
 * Counts the samples that are ready. One that is still parked @between_polls was taken just
 * behind the last tracepoint, unless this is PREEMPT_RT, where a poll can be preempted.
 */
__noinline int poll_release(bool between_polls)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	struct nt_parked_ring *ring = parked_ring(NT_RING_POLL);
	struct parked_marks *marks;

	if (!state || !ring)
		return 0;
	marks = &state->parked;
	marks->quiet_ticks = between_polls ? marks->quiet_ticks + 1 : 0;
	if (marks->quiet_ticks >= QUIET_TICKS && marks->done != marks->head &&
	    !bpf_core_field_exists(struct task_struct, softirq_disable_cnt)) {
		if (config.lazy_hooks && parked_at(ring, marks->done)->device)
			nohook_confirm();
		else
			hooked_finish(marks->head);
	}
	for (__u32 i = 0; i < NT_MAX_PARKED && READ_ONCE(ring->tail) != READ_ONCE(marks->done); i++)
		poll_count_oldest();
	return 0;
}
