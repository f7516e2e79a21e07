// SPDX-License-Identifier: BSD-2-Clause
/*
 * Finds an address that is above all RAM in the direct map, and below the vmalloc area. high_memory
 * would do, but only a kernel with CONFIG_KALLSYMS_ALL tells where that variable is.
 */
#include "packet/objects.h"

#define GIB (1ULL << 30)

/*
 * On x86-64 and arm64 the vmalloc area lies above the direct map, and starts on a whole GiB. The
 * stack of PID 1 is among the first things in it, so halfway there is safe. As a rule that is also
 * terabytes past RAM. If not, as without CONFIG_VMAP_STACK, each higher slab object moves it on.
 */
__noinline int direct_map_extend(__u64 slab_object)
{
	struct pid *pid = BPF_CORE_READ(current_task(), thread_pid);
	struct upid *first = (void *)pid + bpf_core_field_offset(pid->numbers);
	__u64 stack = (__u64)BPF_CORE_READ(first, ns, child_reaper, stack);
	__u64 halfway = slab_object / 2 + stack / 2;

	/* A task that is exiting has no struct pid. */
	if (stack)
		direct_map_end = halfway > slab_object + GIB ? halfway & ~(GIB - 1)
							     : (slab_object | (GIB - 1)) + 1;
	return 0;
}
