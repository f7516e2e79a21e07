// SPDX-License-Identifier: BSD-2-Clause
#include "capture/attach_ids.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "capture/kernel_types.h"
#include "util/log.h"

/* libbpf reads no BTF for a program whose target is another program. set_id() undoes this. */
static int hide_target(struct bpf_program *program, long cookie)
{
	(void)cookie;
	return bpf_program__set_attach_target(program, INT_MAX, NULL);
}

static int set_id(struct bpf_program *program, struct bpf_prog_load_opts *options, long attach_type)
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
		return 0;
	log_debug("the kernel's BTF has no %s", bpf_program__section_name(program));
	return -ESRCH;
}

static int attach(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
	(void)cookie;
	*link = bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

static bool handle(const char *section, enum bpf_attach_type type)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = type, .prog_setup_fn = hide_target,
		    .prog_prepare_load_fn = set_id, .prog_attach_fn = attach);

	return libbpf_register_prog_handler(section, BPF_PROG_TYPE_TRACING, type, &options) >= 0;
}

int attach_ids_take_over(void)
{
	static bool is_done;

	if (!is_done)
		is_done =
			handle("tp_btf/", BPF_TRACE_RAW_TP) && handle("fentry/", BPF_TRACE_FENTRY);
	return is_done ? 0 : -errno;
}
