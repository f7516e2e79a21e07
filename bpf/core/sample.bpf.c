// SPDX-License-Identifier: BSD-2-Clause
/* The sampler: takes the stacks, and hands each sample to whatever can tell its owner. */
#include "delay/sample.h"
#include "core/stack.h"
#include "device/poll.h"
#include "device/socket.h"
#include "firewall/search.h"
#include "measures/measures.h"
#include "packet/packet.h"
#include "packet/service.h"
#include "vm/kvm.h"

/* Scans the sample's stack for landmarks, and counts the parked samples that are ready. */
static __always_inline void find_path(struct scan *scan, bool in_kernel)
{
	bool is_whole = !in_kernel || scan_stack(SAMPLER_SLOT);

	if (!is_whole)
		stat_add(MEASURE_CPU, NT_STAT_CUT_STACK);
	if (config.receive)
		poll_release(is_whole && (!scan->context || NT_IS_DEFERRED(scan->context)));
	if (config.taps)
		tap_release();
	if (scan->context == NT_LANDMARK_TAP ? !config.taps : !config.receive) {
		scan->left_out = config.paths && scan->context;
		scan->context = NT_LANDMARK_NONE;
		scan->depth = 0;
	}
}

static __always_inline int leave_out(const struct scratch *scratch)
{
	struct nt_stats *stats = array_at(&nt_stats, 0);
	__u64 path = scratch->scan.path;

	barrier_var(path);
	if (stats && path < NT_PATHS)
		stats->left_out[path] += scratch->value;
	return 0;
}

static __always_inline void keep_registers(struct registers *registers,
					   const bpf_user_pt_regs_t *regs)
{
	registers->sp = regs->sp;
#pragma unroll
	for (int i = 0; i < KEPT_REGISTERS; i++) {
#ifdef __TARGET_ARCH_arm64
		registers->kept[i] = READ_ONCE(regs->regs[19 + i]);
#else
		registers->kept[i] = READ_ONCE((&regs->r15)[i]);
#endif
	}
}

/* Takes the kernel stack, and finds which path it is on. */
static __always_inline void classify(struct bpf_perf_event_data *ctx, struct scratch *scratch,
				     __u32 vm, bool in_kernel)
{
	struct scan *scan = &scratch->scan;

	*scan = (struct scan){};
	scratch->stack.depth = 0;
	scratch->value = config.weigh_period ? ctx->sample_period : 1;
	if (in_kernel && (vm || config.paths || config.drivers))
		take_kernel_stack(ctx, SAMPLER_SLOT, &scratch->stack, PT_REGS_IP(&ctx->regs));
	if (config.paths || config.drivers)
		find_path(scan, in_kernel);
	if (!current_thread() && !scan->context)
		stat_add(MEASURE_CPU, NT_STAT_IDLE_TICKS);
	if (shows_sockets() || scan->context)
		keep_registers(&scratch->registers, &ctx->regs);
}

static __always_inline void start_key(struct scratch *scratch, __u32 vm, bool in_kernel,
				      const bool is_plain)
{
	const struct scan *scan = &scratch->scan;
	struct nt_key *key = &scratch->key;

	thread_describe(SAMPLER_SLOT, vm);
	key->measure = MEASURE_CPU;
	key->path = scan->path;
	key->context = scan->context;
	key->path_depth = scan->depth;
	key->driver_depth = scan->driver_depth;
	if (!in_kernel)
		key->flags |= NT_KEY_USER;
	/* A PMU also interrupts KVM's own code under PF_VCPU. perf has a stack only for that. */
	if (config.weigh_period && !(scratch->stack.flags & NT_STACK_FROM_TASK))
		key->flags &= ~NT_KEY_VCPU;
	if (scan->left_out)
		key->owner = NT_OWNER_LEFT_OUT;
	else if (!is_plain && shows_sockets() && scan->path != NT_PATH_RX)
		socket_own(SAMPLER_SLOT);
}

/* Adds the firewall's rule, the flow, the service and the container. */
static __always_inline void describe_packet(const struct scan *scan, const bool is_plain)
{
	if (scan->rules_depth && scan->rules_depth < scan->depth)
		rules_find_sampled(SAMPLER_SLOT);
	if (!is_plain && config.flows)
		flow_of_sample(SAMPLER_SLOT);
	if (!is_plain && config.services)
		service_of_sample(SAMPLER_SLOT);
	if (!is_plain && config.containers && scan->context)
		container_of_packet(SAMPLER_SLOT);
	else if (!is_plain && config.containers && scan->depth)
		container_of_socket(SAMPLER_SLOT);
}

/* Counts the sample, or leaves it to whatever can tell its owner or its guest. */
static __always_inline int hand_over(const struct scan *scan, const bool is_plain)
{
	if (!is_plain && config.vms && !scan->depth && !scan->driver_depth &&
	    kvm_describe_sample(SAMPLER_SLOT))
		return 0;
	if (scan->context == NT_LANDMARK_TAP)
		return tap_sample(SAMPLER_SLOT);
	if (scan->context)
		return poll_sample(SAMPLER_SLOT);
	if (!is_plain && config.slower_than_ns)
		return durations_hold_sample(SAMPLER_SLOT);
	return count_scratch(SAMPLER_SLOT);
}

/* With @is_plain, the compiler leaves out all that a default capture of interfaces has off. */
static __always_inline int take_sample(struct bpf_perf_event_data *ctx, const bool is_plain)
{
	struct scratch *scratch = array_at(&nt_scratch, SAMPLER_SLOT);
	bool in_kernel = (__s64)PT_REGS_IP(&ctx->regs) < 0, in_irq;
	__u32 vm = is_plain ? 0 : thread_vm();
	const struct scan *scan;

	if (!scratch)
		return 0;
	scan = &scratch->scan;
	if (vm)
		isolated_note_vm();
	classify(ctx, scratch, vm, in_kernel);
	in_irq = !is_plain && config.weigh_period && config.receive && irq_is_running();
	if (!is_plain && (shows_sockets() || config.services))
		socket_note_task();
	if (config.paths && scan->entry && !scan->context && !scan->left_out && !in_irq)
		socket_find(SAMPLER_SLOT);
	if (!vm && !scan->depth && !scan->driver_depth && !in_irq)
		return scan->left_out ? leave_out(scratch) : 0;

	stat_add(MEASURE_CPU, NT_STAT_TAKEN);
	start_key(scratch, vm, in_kernel, is_plain);
	if (in_irq)
		irq_describe(SAMPLER_SLOT);
	else
		describe_packet(scan, is_plain);
	/* A VM's stack stays whole. The loader cuts it if the interface is a traced one. */
	if (!in_irq && !vm) {
		scratch->stack.depth = scan->depth ? scan->depth : scan->driver_depth;
		scratch->stack.flags = 0;
	}
	stack_store(SAMPLER_SLOT);
	scratch->key.kernel_stack = scratch->hash;
	if (!is_plain)
		store_user_stack(ctx, SAMPLER_SLOT, scratch);
	return in_irq ? count_scratch(SAMPLER_SLOT) : hand_over(scan, is_plain);
}

static __always_inline int time_sample(struct bpf_perf_event_data *ctx, const bool is_plain)
{
	__u64 start = bpf_ktime_get_ns();
	struct nt_stats *stats;

	advance_slice(start);
	stat_add(MEASURE_CPU, NT_STAT_TICKS);
	if (is_plain || is_measured(MEASURE_CPU))
		take_sample(ctx, is_plain);
	if (!is_plain && is_measured(MEASURE_DELAY))
		delay_on_sample(ctx, start);
	if (config.spill_bytes)
		spill_check();
	stats = array_at(&nt_stats, 0);
	if (stats)
		stats->sampler_ns += bpf_ktime_get_ns() - start;
	return 0;
}

SEC("perf_event")
int nt_sample(struct bpf_perf_event_data *ctx)
{
	return time_sample(ctx, false);
}

/* libbpf links in every function that a program may call, so this one loads sooner. */
SEC("perf_event")
int nt_sample_plain(struct bpf_perf_event_data *ctx)
{
	return time_sample(ctx, true);
}
