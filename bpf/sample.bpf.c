// SPDX-License-Identifier: BSD-2-Clause
/* The sampler: takes the stacks, and hands each sample to whatever can tell its owner. */
#include "common.h"

static __always_inline void stack_set_size(struct nt_stack *stack, long bytes)
{
	stack->depth = bytes > 0 ? bytes / sizeof(stack->ips[0]) : 0;
	stack->flags = !stack->depth || stack->depth >= config.max_frames ? NT_STACK_TRUNCATED : 0;
	stack->code_pages = 0;
	stack->image = 0;
}

int stack_from_task(__u32 slot, __u64 ip);

/*
 * perf gives no call chain while KVM marks the CPU as in a guest, which covers the host's
 * interrupts and softirqs right after an exit. The task's own stack is whole, but starts in the
 * sampler, so it is cut at the sampled @ip.
 */
__noinline int stack_from_task(__u32 slot, __u64 ip)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	struct nt_stack *stack;
	__u64 skip, kept;

	if (!scratch)
		return 0;
	stack = &scratch->stack;
	if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf))
		stack_set_size(stack, bpf_get_task_stack(bpf_get_current_task_btf(), stack->ips,
							 sizeof(stack->ips), 0));

	for (skip = 0; skip < NT_MAX_FRAMES && skip < READ_ONCE(stack->depth); skip++) {
		if (stack->ips[skip] != ip)
			continue;
		kept = stack->depth - skip;
		barrier_var(kept);
		if (kept > NT_MAX_FRAMES)
			break;
		bpf_probe_read_kernel(stack->ips, kept * sizeof(ip), &stack->ips[skip]);
		stack->depth = kept;
		return 0;
	}
	stack->ips[0] = ip;
	stack->depth = 1;
	stack->flags = NT_STACK_TRUNCATED;
	return 0;
}

static __always_inline void take_kernel_stack(struct bpf_perf_event_data *ctx,
					      struct nt_stack *stack, __u64 ip)
{
	stack_set_size(stack, bpf_get_stack(ctx, stack->ips, sizeof(stack->ips), 0));
	if (!stack->depth)
		stack_from_task(SAMPLER_SLOT, ip);
}

static __always_inline void take_user_stack(struct bpf_perf_event_data *ctx, struct nt_stack *stack)
{
	struct mm_struct *mm = BPF_CORE_READ(current_task(), mm);

	stack_set_size(stack, bpf_get_stack(ctx, stack->ips, sizeof(stack->ips), BPF_F_USER_STACK));
	stack->code_pages = BPF_CORE_READ(mm, exec_vm);
	stack->image = BPF_CORE_READ(mm, start_stack) ^ BPF_CORE_READ(mm, end_code);
}

SEC("perf_event")
int nt_sample(struct bpf_perf_event_data *ctx)
{
	struct scratch *scratch = array_at(&nt_scratch, SAMPLER_SLOT);
	__u64 ip = PT_REGS_IP(&ctx->regs);
	bool in_kernel = (__s64)ip < 0, told = true;
	__u32 vm = thread_vm();
	struct place *place;
	struct nt_key *key;

	if (!scratch)
		return 0;
	stat_add(NT_MEASURE_CPU, NT_STAT_TICKS);
	key = &scratch->key;
	place = &scratch->place;
	*place = (struct place){};
	scratch->stack.depth = 0;

	if (in_kernel && (vm || config.receive))
		take_kernel_stack(ctx, &scratch->stack, ip);
	if (config.receive) {
		told = !in_kernel || place_find(SAMPLER_SLOT);
		if (!told)
			stat_add(NT_MEASURE_CPU, NT_STAT_UNTOLD);
		poll_release(told && !place->context);
		if (config.taps)
			tap_release();
		else if (place->context == NT_MARK_TAP)
			place->context = NT_MARK_NONE;
	}
	if (!vm && !place->context)
		return 0;

	stat_add(NT_MEASURE_CPU, NT_STAT_TAKEN);
	thread_describe(SAMPLER_SLOT, vm);
	scratch->value = config.weigh_period ? ctx->sample_period : 1;
	key->measure = NT_MEASURE_CPU;
	key->context = place->context;
	key->receive_depth = place->depth;
	if (!in_kernel)
		key->flags |= NT_KEY_USER;

	/* A VM keeps the receive work that it called, unless the interface is traced too. */
	if (!vm) {
		scratch->stack.depth = place->depth;
		scratch->stack.flags = 0;
	}
	stack_store(SAMPLER_SLOT);
	key->kernel_stack = scratch->hash;
	if (vm && !(key->flags & NT_KEY_WORKER)) {
		take_user_stack(ctx, &scratch->stack);
		stack_store(SAMPLER_SLOT);
		key->user_stack = scratch->hash;
	}

	if (place->context == NT_MARK_TAP)
		tap_sample(SAMPLER_SLOT);
	else if (place->context)
		poll_sample(SAMPLER_SLOT);
	else
		count_scratch(SAMPLER_SLOT);
	return 0;
}
