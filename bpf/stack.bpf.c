// SPDX-License-Identifier: BSD-2-Clause
/* A kernel stack, where perf has none to give. */
#include "stack.h"

/* The sampler's outermost frame, in the interrupt's entry code, as last seen. */
static __u64 sampler_entry;

int stack_find(__u32 slot, __u64 ip);

/* The innermost frame at @ip, or NT_MAX_FRAMES. */
__noinline int stack_find(__u32 slot, __u64 ip)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);

	for (__u32 i = 0; scratch && i < NT_MAX_FRAMES && i < READ_ONCE(scratch->stack.depth);
	     i++) {
		if (scratch->stack.ips[i] == ip)
			return i;
	}
	return NT_MAX_FRAMES;
}

/*
 * perf gives no call chain while KVM marks the CPU as in a guest, which covers the host's
 * interrupts and softirqs right after an exit. The task's own stack is whole, but starts in this
 * program, so it is cut at @ip unless that is 0.
 */
__noinline int stack_from_task(__u32 slot, __u64 ip)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	struct nt_stack *stack;
	__u64 leaf, above, kept;

	if (!scratch)
		return 0;
	stack = &scratch->stack;
	if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf))
		stack_set_size(stack, bpf_get_task_stack(bpf_get_current_task_btf(), stack->ips,
							 sizeof(stack->ips), 0));
	if (!ip)
		return 0;

	leaf = (__u32)stack_find(slot, ip);
	above = leaf - 1;
	barrier_var(above);
	/* The kernel leaves lock and scheduler functions out of a task's stack, so @ip may be gone.
	 */
	if (above < NT_MAX_FRAMES - 1)
		sampler_entry = stack->ips[above];
	else
		leaf = (__u32)stack_find(slot, sampler_entry);

	kept = stack->depth - leaf;
	barrier_var(leaf);
	barrier_var(kept);
	if (leaf < NT_MAX_FRAMES && kept <= NT_MAX_FRAMES) {
		bpf_probe_read_kernel(stack->ips, kept * sizeof(ip), &stack->ips[leaf]);
		stack->depth = kept;
	} else {
		stack->depth = 1;
		stack->flags = NT_STACK_TRUNCATED;
	}
	stack->ips[0] = ip;
	return 0;
}
