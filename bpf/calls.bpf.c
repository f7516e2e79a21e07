// SPDX-License-Identifier: BSD-2-Clause
/*
 * Hooks that count every call. 5.10 has no attach cookies, so the loader makes a copy of one of
 * these programs for each site, and tells it which in @site.
 */
#include "device.h"
#include "stack.h"

/* ioeventfd_write() has this many arguments, and fexit puts the result after them. */
#define KICK_ARGUMENTS 5

const volatile __u32 site = NT_SITE_NONE;

struct call {
	__u32 site;
	__u32 value;
	bool in_kernel;
	__u64 dev; /* of a poll */
	int queue;
};

static __always_inline void count_call(void *ctx, const struct call *call)
{
	__u32 measure = NT_SITE_MEASURE(call->site), vm = thread_vm(), slot;
	struct scratch *scratch;
	struct nt_key *key;

	if (!vm && call->site != NT_SITE_NET_RX_ACTION && call->site != NT_SITE_NAPI_POLL &&
	    call->site != NT_SITE_DRIVER_POP)
		return;
	stat_add(measure, NT_STAT_TAKEN);
	slot = scratch_claim();
	scratch = array_at(&nt_scratch, slot);
	if (slot == SAMPLER_SLOT || !scratch) {
		stat_add(measure, NT_STAT_NESTED);
		return;
	}

	thread_describe(slot, vm);
	key = &scratch->key;
	key->measure = measure;
	key->site = call->site;
	scratch->value = call->value;
	if (call->site == NT_SITE_NAPI_POLL)
		device_own(key, call->dev, call->queue);
	if (!call->in_kernel)
		key->flags |= NT_KEY_USER;
	if (measure == NT_MEASURE_CALLS && call->in_kernel) {
		take_kernel_stack(ctx, slot, &scratch->stack, 0);
		stack_store(slot);
		key->kernel_stack = scratch->hash;
	}
	if (measure == NT_MEASURE_CALLS)
		store_user_stack(ctx, slot, scratch);
	count_scratch(slot);
	scratch_release(slot);
}

/* The tracepoint alone sees every kind of poll, and can tell a backlog poll's device. */
__hidden __noinline void calls_count_poll(void *ctx, __u64 dev, int queue)
{
	count_call(ctx, &(struct call){ NT_SITE_NAPI_POLL, 1, true, dev, queue });
}

static __always_inline int count_in_kernel(void *ctx, __u32 value)
{
	count_call(ctx, &(struct call){ .site = site, .value = value, .in_kernel = true });
	return 0;
}

/* __vhost_add_used_n(vq, heads, count) finishes a batch of requests. */
SEC("fentry")
int nt_fentry(__u64 *ctx)
{
	return count_in_kernel(ctx, site == NT_SITE_VHOST_REQUESTS ? READ_ONCE(ctx[2]) : 1);
}

SEC("kprobe")
int nt_kprobe(struct pt_regs *ctx)
{
	return count_in_kernel(ctx, site == NT_SITE_VHOST_REQUESTS ? PT_REGS_PARM3(ctx) : 1);
}

/* A guest's write is offered to each ioeventfd at its address. The one that takes it gives 0. */
SEC("fexit")
int nt_fexit(__u64 *ctx)
{
	return (int)ctx[KICK_ARGUMENTS] ? 0 : count_in_kernel(ctx, 1);
}

SEC("kretprobe")
int nt_kretprobe(struct pt_regs *ctx)
{
	return (int)PT_REGS_RC(ctx) ? 0 : count_in_kernel(ctx, 1);
}

/* softirq_entry is the nearest tracepoint to net_rx_action. */
SEC("raw_tp")
int nt_tracepoint(struct bpf_raw_tracepoint_args *ctx)
{
	if (site == NT_SITE_NET_RX_ACTION && (__u32)ctx->args[0] != NET_RX_SOFTIRQ)
		return 0;
	return count_in_kernel(ctx, 1);
}

SEC("uprobe")
int nt_uprobe(struct pt_regs *ctx)
{
	count_call(ctx, &(struct call){ .site = site, .value = 1 });
	return 0;
}
