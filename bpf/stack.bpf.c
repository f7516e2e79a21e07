// SPDX-License-Identifier: BSD-2-Clause
/* A kernel stack, where perf has none to give. */
#include "stack.h"

/*
 * perf gives no call chain while KVM marks the CPU as in a guest, which covers the host's
 * interrupts and softirqs right after an exit. The task's own stack is whole, but starts in this
 * program, so it is cut at @ip unless that is 0.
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
	if (!ip)
		return 0;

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
