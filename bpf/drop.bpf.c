// SPDX-License-Identifier: BSD-2-Clause
/* Packets dropped on the receive path, each with its stack and its reason. */
#include "poll.h"
#include "stack.h"

/*
 * By the time of a drop, UDP has overwritten skb->dev, TCP has cleared it or forwarding has
 * changed it. So the owner is the packet being received, if the drop at @frame is part of that:
 * the dropped packet has come that far, or the drop is deeper in the same call chain.
 */
static __always_inline void find_owner(struct nt_key *key, struct poll_state *state,
				       struct sk_buff *skb, __u64 frame, bool is_backlog)
{
	const struct packet *packet = &state->packet;
	bool has_arrived = BPF_CORE_READ(skb, skb_iif);

	if (!is_backlog && packet->frame &&
	    (has_arrived || packet->frame - frame < MAX_NESTING_BYTES))
		device_own(key, packet->dev, packet_queue(packet));
	else
		device_own(key, is_backlog || !has_arrived ? (__u64)BPF_CORE_READ(skb, dev) : 0,
			   NT_NO_QUEUE);
}

/* Kernels before 5.17 pass no reason. */
SEC("tp_btf/kfree_skb")
int nt_drop(__u64 *ctx)
{
	struct poll_state *state = array_at(&nt_polls, 0);
	__u32 slot = scratch_claim(), reason = 0;
	struct scratch *scratch = array_at(&nt_scratch, slot);
	bool is_backlog = false, told;
	struct place *place;

	if (slot == SAMPLER_SLOT || !scratch || !state)
		return stat_add(NT_MEASURE_DROPS, NT_STAT_NESTED);
	if (bpf_core_type_exists(enum skb_drop_reason))
		reason = READ_ONCE(ctx[2]);
	/* A full backlog drops in the context of whoever sent the packet, which may be no poll. */
	if (bpf_core_enum_value_exists(enum skb_drop_reason, SKB_DROP_REASON_CPU_BACKLOG))
		is_backlog = reason ==
			     bpf_core_enum_value(enum skb_drop_reason, SKB_DROP_REASON_CPU_BACKLOG);

	place = &scratch->place;
	*place = (struct place){};
	take_kernel_stack(ctx, slot, &scratch->stack, 0);
	told = place_find(slot);
	if (!place->context && !is_backlog) {
		if (!told)
			stat_add(NT_MEASURE_DROPS, NT_STAT_UNTOLD);
		return scratch_release(slot);
	}

	stat_add(NT_MEASURE_DROPS, NT_STAT_TAKEN);
	thread_describe(slot, 0);
	scratch->key.measure = NT_MEASURE_DROPS;
	scratch->key.detail = reason;
	scratch->key.context = place->context;
	WRITE_ONCE(scratch->hash, (__u64)ctx);
	find_owner(&scratch->key, state, (struct sk_buff *)ctx[0], READ_ONCE(scratch->hash),
		   is_backlog);
	if (place->context) {
		scratch->stack.depth = place->depth;
		scratch->stack.flags = 0;
	}
	stack_store(slot);
	scratch->key.kernel_stack = scratch->hash;
	scratch->value = 1;
	count_scratch(slot);
	return scratch_release(slot);
}
