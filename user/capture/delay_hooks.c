// SPDX-License-Identifier: BSD-2-Clause
#include "capture/delay_hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/kernel_types.h"
#include "capture/skeleton.h"
#include "util/text.h"
#include "util/vec.h"

/* For tests: a list of tracepoints and functions that the kernel is taken to lack. */
#define LACKS "NETTRACE_KERNEL_LACKS"

/* Each is loaded if the kernel has what its section names, and lacks the tracepoint @unless. */
static const struct hook {
	const char *program;
	const char *unless;
} hooks[] = {
	{ "nt_data_ready", NULL },
	{ "nt_tcp_segment", "sk_data_ready" },
	{ "nt_udp_ready", "sk_data_ready" },
	{ "nt_udp_read", NULL },
	{ "nt_udp_consumed", "sock_recv_length" },
	{ "nt_accept", NULL },
	{ "nt_enqueue", NULL },
	{ "nt_enqueue_any", "qdisc_enqueue" },
	{ "nt_dequeue", NULL },
};

static bool is_taken_away(const char *name)
{
	const char *list = secure_getenv(LACKS);

	return list && text_in_list(name, list);
}

static bool has_tracepoint(const struct kernel_types *kernel, const char *name)
{
	return !is_taken_away(name) && kernel_types_tracepoint(kernel, name);
}

/* One program that the kernel refuses would fail the whole object, so an empty one goes first. */
static bool loads_fentry(const struct kernel_types *kernel, const char *function)
{
	static const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int id = kernel_types_find(kernel, function, BTF_KIND_FUNC), fd;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = id);

	if (!id || is_taken_away(function))
		return false;
	fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "Dual BSD/GPL", nothing,
			   ARRAY_SIZE(nothing), &options);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static bool is_fentry(const struct bpf_program *program)
{
	return bpf_program__expected_attach_type(program) == BPF_TRACE_FENTRY;
}

static bool suits(const struct kernel_types *kernel, const struct hook *hook,
		  const struct bpf_program *program)
{
	const char *target = strchr(bpf_program__section_name(program), '/') + 1;

	if (hook->unless && has_tracepoint(kernel, hook->unless))
		return false;
	return is_fentry(program) ? loads_fentry(kernel, target) : has_tracepoint(kernel, target);
}

void delay_hooks_choose(struct nettrace_bpf *skeleton)
{
	struct kernel_types *kernel = kernel_types_open();

	for (const struct hook *hook = hooks; kernel && hook < hooks + ARRAY_SIZE(hooks); hook++) {
		struct bpf_program *program =
			bpf_object__find_program_by_name(skeleton->obj, hook->program);

		if (!suits(kernel, hook, program))
			bpf_program__set_autoload(program, false);
		if (is_fentry(program))
			bpf_program__set_autoattach(program, false);
	}
	kernel_types_close(kernel);
}

static struct bpf_link *attach(const struct bpf_program *program)
{
	return bpf_program__autoload(program) ? bpf_program__attach_trace(program) : NULL;
}

/* With no hook on reads, every datagram would seem to be left unread. */
void delay_hooks_attach(struct nettrace_bpf *skeleton)
{
	skeleton->links.nt_accept = attach(skeleton->progs.nt_accept);
	skeleton->links.nt_udp_consumed = attach(skeleton->progs.nt_udp_consumed);
	if (skeleton->links.nt_udp_consumed)
		skeleton->links.nt_udp_ready = attach(skeleton->progs.nt_udp_ready);
}

bool delay_hooks_see_udp(const struct nettrace_bpf *skeleton)
{
	return skeleton->links.nt_udp_read || skeleton->links.nt_udp_ready;
}

bool delay_hooks_see_accept(const struct nettrace_bpf *skeleton)
{
	return skeleton->links.nt_accept;
}
