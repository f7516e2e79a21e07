// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "capture/programs.h"
#include "util/intern.h"
#include "util/log.h"
#include "util/text.h"

#define KALLSYMS "/proc/kallsyms"
#define MODULES "/proc/modules"

/* Which of these exist, and which are inlined, varies from kernel to kernel. */
static const struct {
	const char *name;
	enum nt_mark mark;
} marked[] = {
	{ "net_rx_action", NT_MARK_SOFTIRQ },
	{ "napi_threaded_poll", NT_MARK_THREADED },
	{ "napi_threaded_poll_loop", NT_MARK_THREADED },
	{ "run_backlog_napi", NT_MARK_THREADED },
	{ "napi_busy_loop", NT_MARK_BUSY_POLL },
	{ "napi_busy_loop_rcu", NT_MARK_BUSY_POLL },
	{ "__napi_busy_loop", NT_MARK_BUSY_POLL },
	{ "busy_poll_stop", NT_MARK_BUSY_POLL },
	{ "tun_chr_write_iter", NT_MARK_TAP },
	{ "tun_sendmsg", NT_MARK_TAP },
	{ "tun_get_user", NT_MARK_TAP },
	{ "tun_xdp_one", NT_MARK_TAP },
	{ "__napi_poll", NT_MARK_POLLER },
	{ "process_backlog", NT_MARK_BACKLOG },
	{ "napi_gro_flush", NT_MARK_FLUSH },
	{ "gro_flush_normal", NT_MARK_FLUSH },
	{ "__gro_flush", NT_MARK_FLUSH },
	{ "gro_normal_list", NT_MARK_FLUSH },
	{ "netif_receive_skb_list_internal", NT_MARK_FLUSH },
	{ "netif_receive_skb", NT_MARK_DELIVER },
	{ "vring_interrupt", NT_MARK_DRIVER },
	{ "virtnet_poll", NT_MARK_DRIVER },
	{ "virtnet_poll_tx", NT_MARK_DRIVER },
	{ "virtnet_xdp_xmit", NT_MARK_DRIVER },
	{ "start_xmit", NT_MARK_DRIVER },
	{ "virtio_queue_rq", NT_MARK_DRIVER },
	{ "virtio_queue_rqs", NT_MARK_DRIVER },
	{ "virtio_commit_rqs", NT_MARK_DRIVER },
	{ "virtblk_poll", NT_MARK_DRIVER },
	{ "virtblk_request_done", NT_MARK_DRIVER },
	{ "virtblk_complete_batch", NT_MARK_DRIVER },
	{ "virtscsi_queuecommand", NT_MARK_DRIVER },
	{ "virtscsi_commit_rqs", NT_MARK_DRIVER },
	{ "virtscsi_mq_poll", NT_MARK_DRIVER },
	{ "virtqueue_notify", NT_MARK_DRIVER },
	{ "virtqueue_kick", NT_MARK_DRIVER },
	{ "handle_softirqs", NT_MARK_BOUNDARY },
	{ "__do_softirq", NT_MARK_BOUNDARY },
};

#define INTERRUPT_ENTRIES                                                                          \
	"asm_common_interrupt asm_sysvec_* common_interrupt sysvec_* irq_exit irq_exit_rcu "       \
	"__irq_exit_rcu el1_interrupt el0_interrupt el1_irq el0_irq*"
/* On its way out of an interrupt, a thread does its own scheduling and signal work. */
#define INTERRUPT_EXITS "irqentry_exit* exit_to_user_mode* preempt_schedule_irq do_notify_resume"
/* The frame outside these was interrupted: its address is no return address. */
#define EXCEPTION_ENTRIES "asm_* el1h_64_*"

/* The kernel's way from a tracepoint to a program, and the places that nettrace hooks. */
#define HOOK_GLUE                                                                                  \
	"__traceiter_* __bpf_trace_* bpf_trace_run* perf_trace_kvm_exit bpf_trampoline* "          \
	"perf_trace_run_bpf_submit perf_trace_buf_* trace_call_bpf __bpf_prog_enter* "             \
	"__bpf_prog_exit* __bpf_tramp_* ftrace_trampoline ftrace_regs_call* ftrace_ops_* "         \
	"arch_ftrace_ops_* kprobe_* kretprobe_* pre_handler_kretprobe arch_rethook_* rethook_*"
#define HOOK_SITES                                                                                 \
	"__napi_poll net_rx_action napi_busy_loop __napi_busy_loop busy_poll_stop "                \
	"__netif_receive_skb_core netif_receive_skb svm_* vmx_* vcpu_enter_guest vcpu_run "        \
	"kvm_arch_vcpu_ioctl_run kvm_set_msi_irq handle_softirqs __do_softirq vhost_* __vhost_* "  \
	"__kvm_io_bus_write ioeventfd_write virtqueue_get_buf* "                                   \
	"sk_skb_reason_drop kfree_skb* __raise_softirq_irqoff __napi_schedule* napi_schedule_rps " \
	"ttwu_* try_to_wake_up __schedule"
/* A uprobe traps twice: at its breakpoint, and after stepping the instruction that was there. */
#define UPROBE_TRAPS "asm_exc_int3 asm_exc_debug uprobe_notify_resume el0_dbg"
/* What a stack that a hook took starts with. */
#define HOOK_TOP HOOK_GLUE " bpf_prog_* bpf_get_* __bpf_get_* stack_trace_save*"
/* The functions that our hooks call directly, in whose prologue the hook's own frame is missing. */
#define OWN_SUBPROGRAMS                                                                            \
	"calls_* count_* device_* duration_* kvm_* mark_at napi_of_task place_* poll_* scratch_* " \
	"stack_* stat_* tap_* task_* thread_* thrift_* unwind_* veth_queue wait_*"
#define TRAMPOLINE "bpf_trampoline_"
#define OWN_TRAMPOLINE "bpf_trampoline_nettrace"
#define OTHER_TRACERS "perf_trace_* trace_event_* bpf_prog_*"

static int set_marks(const struct kernel *kernel)
{
	const struct ksyms *ksyms = kernel->ksyms;
	struct intern names = {};
	int result = 0;

	for (size_t i = 0; result >= 0 && i < ARRAY_SIZE(marked); i++)
		result = intern_add(&names, marked[i].name, strlen(marked[i].name));
	for (size_t i = 0; result >= 0 && i < ksyms_count(ksyms); i++) {
		const struct ksym *symbol = ksyms_at(ksyms, i);
		const char *name = ksyms_name(ksyms, symbol);
		int row = intern_find(&names, name, strlen(name));

		if (row < 0)
			continue;
		/* An alias has no size of its own. */
		symbol = ksyms_find(ksyms, symbol->start);
		result = capture_mark(
			kernel->capture,
			&(struct nt_range){ symbol->start, symbol->size, marked[row].mark });
	}
	intern_free(&names);
	return result < 0 ? result : 0;
}

/* Socket filters and seccomp's are compiled in among the BPF programs, but have no symbols. */
static void limit_program(uint64_t start, uint32_t size, void *ksyms)
{
	ksyms_limit(ksyms, start, size);
}

static int load(struct kernel *kernel)
{
	struct ksyms *ksyms;
	int err;

	capture_programs_changed(kernel->capture);
	kernel->programs_changed = false;
	err = ksyms_load(KALLSYMS, MODULES, &ksyms);
	if (err)
		return log_error(err, "cannot read " KALLSYMS ": %s", strerror(-err));
	kernel->generation += !kernel->ksyms || ksyms_modules_changed(kernel->ksyms, MODULES);
	ksyms_free(kernel->ksyms);
	kernel->ksyms = ksyms;
	programs_each_function(limit_program, ksyms);
	return set_marks(kernel);
}

int kernel_open(struct kernel *kernel, struct capture *capture)
{
	kernel->capture = capture;
	return load(kernel);
}

/* A new module may be tun, whose marks cannot wait. A new program can, until it is sampled. */
int kernel_refresh(struct kernel *kernel)
{
	kernel->programs_changed |= capture_programs_changed(kernel->capture);
	if (!ksyms_modules_changed(kernel->ksyms, MODULES))
		return 0;
	return load(kernel);
}

void kernel_close(struct kernel *kernel)
{
	ksyms_free(kernel->ksyms);
}

bool kernel_has_function(const struct kernel *kernel, const char *name)
{
	for (size_t i = 0; i < ksyms_count(kernel->ksyms); i++) {
		if (!strcmp(ksyms_name(kernel->ksyms, ksyms_at(kernel->ksyms, i)), name))
			return true;
	}
	return false;
}

static bool needs_reload(const struct kernel *kernel, const struct nt_stack *raw)
{
	for (size_t i = 0; kernel->programs_changed && i < raw->depth; i++) {
		if (!ksyms_is_core(kernel->ksyms, raw->ips[i]))
			return true;
	}
	return false;
}

/* A stack that starts in a trampoline can end there too, with no other frame to tell whose it is.
 */
static void claim_trampoline(const struct kernel *kernel, struct kernel_stack *stack)
{
	const char **last = &stack->names[stack->depth - 1];

	if (text_starts(*last, TRAMPOLINE) &&
	    counters_use_trampoline(capture_counters(kernel->capture),
				    strtoull(*last + strlen(TRAMPOLINE), NULL, 10)))
		*last = OWN_TRAMPOLINE;
}

int kernel_name_stack(struct kernel *kernel, const struct nt_stack *raw, struct kernel_stack *stack)
{
	int err = raw && needs_reload(kernel, raw) ? load(kernel) : 0;
	bool exact = true;

	stack->depth = raw ? raw->depth : 0;
	stack->truncated = raw && raw->flags & NT_STACK_TRUNCATED;
	for (size_t i = 0; i < stack->depth; i++) {
		/* A return address belongs to the instruction before it. */
		const struct ksym *symbol = ksyms_find(kernel->ksyms, raw->ips[i] - !exact);

		stack->names[i] = symbol ? ksyms_name(kernel->ksyms, symbol) : "";
		stack->starts[i] = symbol ? symbol->start : 0;
		exact = text_in_list(stack->names[i], EXCEPTION_ENTRIES);
	}
	if (stack->depth)
		claim_trampoline(kernel, stack);
	return err;
}

/* The innermost frame in @list, or the stack's depth. */
static size_t find_frame(const struct kernel_stack *stack, const char *list)
{
	size_t i = 0;

	while (i < stack->depth && !text_in_list(stack->names[i], list))
		i++;
	return i;
}

bool kernel_stack_has(const struct kernel_stack *stack, const char *list)
{
	return find_frame(stack, list) < stack->depth;
}

bool kernel_stack_is_interrupt(const struct kernel_stack *stack)
{
	size_t entry = find_frame(stack, INTERRUPT_ENTRIES);

	return entry < stack->depth && entry < find_frame(stack, INTERRUPT_EXITS);
}

/* kallsyms calls a program bpf_prog_TAG_NAME. */
static bool is_program(const char *name, const char *list)
{
	const size_t start = strlen("bpf_prog_0123456789abcdef_");

	return text_starts(name, "bpf_prog_") && strlen(name) > start &&
	       text_in_list(name + start, list);
}

/* Tail calls and a program's prologue can hide the glue, so a program of ours is proof enough. */
size_t kernel_stack_hook_depth(const struct kernel_stack *stack)
{
	bool ours = false, theirs = false;
	size_t depth = 0;

	for (size_t i = 0; i < stack->depth; i++) {
		const char *name = stack->names[i];
		bool own = is_program(name, "nt_*") || !strcmp(name, OWN_TRAMPOLINE);

		/* ftrace's trampolines may have no name. */
		if (own || text_in_list(name, HOOK_GLUE) || (depth && !*name))
			depth = i + 1;
		else if (depth && (ours || text_in_list(name, HOOK_SITES)))
			return ours || !theirs ? depth : 0;
		else if (text_in_list(name,
				      INTERRUPT_ENTRIES)) /* it is not the work of a hook below */
			break;
		else if (!is_program(name, OWN_SUBPROGRAMS))
			theirs |= text_in_list(name, OTHER_TRACERS);
		ours |= own;
	}
	return ours ? depth : 0;
}

bool kernel_stack_is_uprobe(const struct kernel_stack *stack)
{
	return kernel_stack_has(stack, UPROBE_TRAPS);
}

void kernel_stack_cut(struct kernel_stack *stack, size_t depth)
{
	if (stack->depth > depth)
		stack->depth = depth;
	stack->truncated = false;
}

static void drop_from(struct kernel_stack *stack, size_t top, const char *list)
{
	while (top < stack->depth && (!*stack->names[top] || text_in_list(stack->names[top], list)))
		top++;
	stack->depth -= top;
	memmove(stack->names, stack->names + top, stack->depth * sizeof(stack->names[0]));
	memmove(stack->starts, stack->starts + top, stack->depth * sizeof(stack->starts[0]));
}

void kernel_stack_drop_hook(struct kernel_stack *stack)
{
	drop_from(stack, kernel_stack_hook_depth(stack), HOOK_TOP);
}

void kernel_stack_drop_leaves(struct kernel_stack *stack, const char *list)
{
	drop_from(stack, 0, list);
}
