// SPDX-License-Identifier: BSD-2-Clause
#include "capture/lookup.h"

#include <bpf/bpf.h>
#include <string.h>

#include "capture/skeleton.h"
#include "util/text.h"

/* The probe of a helper says yes if the kernel does not know the type of program. */
bool lookup_supported(void)
{
	return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SYSCALL, NULL) == 1 &&
	       libbpf_probe_bpf_helper(BPF_PROG_TYPE_SYSCALL, BPF_FUNC_kallsyms_lookup_name,
				       NULL) == 1;
}

static bool run(const struct nettrace_bpf *skeleton)
{
	LIBBPF_OPTS(bpf_test_run_opts, once);

	return bpf_program__autoload(skeleton->progs.nt_lookup) &&
	       !bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.nt_lookup), &once);
}

uint64_t lookup_name(struct lookup *lookup, const char *name)
{
	struct nt_lookup *shared = &lookup->skeleton->bss->lookup;

	*shared = (struct nt_lookup){};
	text_copy(shared->text, sizeof(shared->text), name);
	return run(lookup->skeleton) ? shared->address : 0;
}

/* The kernel answers "veth_poll+0x1a/0x2b0 [veth]", or with the bare address. */
bool lookup_address(struct lookup *lookup, uint64_t address, struct lookup_symbol *symbol)
{
	struct nt_lookup *shared = &lookup->skeleton->bss->lookup;
	char *rest;

	shared->address = address;
	if (!address || !run(lookup->skeleton))
		return false;
	text_copy(symbol->name, sizeof(symbol->name), shared->text);
	rest = strchr(symbol->name, '+');
	if (!rest)
		return false;
	*rest++ = '\0';
	symbol->start = address - strtoull(rest, &rest, 16);
	symbol->size = *rest == '/' ? strtoul(rest + 1, NULL, 16) : 0;
	return symbol->size;
}
