// SPDX-License-Identifier: BSD-2-Clause
#include "capture/sections.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "capture/dead_code.h"
#include "capture/kernel_types.h"
#include "util/log.h"

/* Finds .rodata among the maps that @code points into. libbpf has filled and frozen it by now. */
static int read_constants(const struct code *code, struct constants *constants)
{
	int other = -1;

	for (const struct bpf_insn *insn = code->insns; insn < code->insns + code->count; insn++) {
		struct bpf_map_info info = {};
		void *bytes;

		if (insn->code != (BPF_LD | BPF_IMM | BPF_DW) ||
		    insn->src_reg != BPF_PSEUDO_MAP_VALUE || insn->imm == other)
			continue;
		other = insn->imm;
		if (bpf_obj_get_info_by_fd(insn->imm, &info, &(uint32_t){ sizeof(info) }))
			return -errno;
		if (!(info.map_flags & BPF_F_RDONLY_PROG))
			continue;
		bytes = malloc(info.value_size);
		*constants = (struct constants){ insn->imm, bytes, info.value_size };
		return bytes ? bpf_map_lookup_elem(insn->imm, &(uint32_t){ 0 }, bytes) : -ENOMEM;
	}
	return 0;
}

/* The records are libbpf's, for this load alone, and are changed in place. */
static int remove_dead_code(struct bpf_program *program, struct bpf_prog_load_opts *options,
			    long cookie)
{
	size_t count = bpf_program__insn_cnt(program), size = count * sizeof(struct bpf_insn);
	struct constants constants = { .fd = -1 };
	struct code code = {
		.insns = malloc(size),
		.count = count,
		.functions = { (void *)options->func_info, options->func_info_cnt,
			       options->func_info_rec_size },
		.lines = { (void *)options->line_info, options->line_info_cnt,
			   options->line_info_rec_size },
	};
	int err;

	(void)cookie;
	if (!code.insns)
		return -ENOMEM;
	memcpy(code.insns, bpf_program__insns(program), size);
	err = read_constants(&code, &constants);
	if (!err)
		err = dead_code_remove(&code, &constants);
	if (!err)
		err = bpf_program__set_insns(program, code.insns, code.count);
	options->func_info_cnt = code.functions.count;
	options->line_info_cnt = code.lines.count;
	free((void *)constants.bytes);
	free(code.insns);
	return err;
}

/* libbpf reads no BTF for a program whose target is another program. prepare_hook() undoes this. */
static int hide_target(struct bpf_program *program, long cookie)
{
	(void)cookie;
	return bpf_program__set_attach_target(program, INT_MAX, NULL);
}

static int prepare_hook(struct bpf_program *program, struct bpf_prog_load_opts *options,
			long attach_type)
{
	const char *name = strchr(bpf_program__section_name(program), '/') + 1;
	struct kernel_types *kernel = kernel_types_open();

	if (!kernel)
		return -errno;
	options->attach_prog_fd = 0;
	options->attach_btf_id = attach_type == BPF_TRACE_FENTRY
					 ? kernel_types_find(kernel, name, BTF_KIND_FUNC)
					 : kernel_types_tracepoint(kernel, name);
	kernel_types_close(kernel);
	if (options->attach_btf_id)
		return remove_dead_code(program, options, 0);
	log_debug("the kernel's BTF has no %s", bpf_program__section_name(program));
	return -ESRCH;
}

static int attach(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
	(void)cookie;
	*link = bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

static bool handle_sampler(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = remove_dead_code);

	return libbpf_register_prog_handler("perf_event", BPF_PROG_TYPE_PERF_EVENT, 0, &options) >=
	       0;
}

static bool handle_hooks(const char *section, enum bpf_attach_type type)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = type, .prog_setup_fn = hide_target,
		    .prog_prepare_load_fn = prepare_hook, .prog_attach_fn = attach);

	return libbpf_register_prog_handler(section, BPF_PROG_TYPE_TRACING, type, &options) >= 0;
}

int sections_take_over(void)
{
	static bool is_done;

	if (!is_done)
		is_done = handle_sampler() && handle_hooks("tp_btf/", BPF_TRACE_RAW_TP) &&
			  handle_hooks("fentry/", BPF_TRACE_FENTRY);
	return is_done ? 0 : -errno;
}
