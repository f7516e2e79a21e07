// SPDX-License-Identifier: BSD-2-Clause
#include "capture/probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/kernel_types.h"
#include "util/file.h"
#include "util/rights.h"
#include "util/text.h"
#include "util/vec.h"

#define BTF_PATH BTF_DIRECTORY "/vmlinux"
#define CAPABILITIES                                                                               \
	"cap_bpf,cap_perfmon,cap_syslog,cap_sys_admin,cap_sys_ptrace,cap_dac_read_search"

bool probe_failed(struct reason *why, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return false;
}

static bool lacks(struct reason *why, const char *capabilities)
{
	char path[PATH_MAX] = "";
	const char *quote;

	if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0)
		text_copy(path, sizeof(path), "nettrace");
	quote = strchr(path, ' ') ? "'" : "";
	return probe_failed(
		why,
		"missing privileges (%s): run it with sudo, or grant them to all who may run that file, with: "
		"sudo setcap " CAPABILITIES "+ep %s%s%s",
		capabilities, quote, path, quote);
}

bool probe_privileges(struct reason *why)
{
	if (rights_have(CAP_SYS_ADMIN) || (rights_have(CAP_BPF) && rights_have(CAP_PERFMON)))
		return true;
	return lacks(why, "CAP_BPF and CAP_PERFMON");
}

bool probe_process_access(struct reason *why)
{
	if (rights_have(CAP_SYS_PTRACE) &&
	    (rights_have(CAP_DAC_READ_SEARCH) || rights_have(CAP_DAC_OVERRIDE)))
		return true;
	return lacks(why, "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, for other users' processes");
}

/*
 * Lockdown hides bpf_probe_read_kernel() from the verifier, which then fails with EINVAL. This
 * tries the helper, since a container seldom has /sys/kernel/security/lockdown.
 */
bool probe_lockdown(struct reason *why)
{
	/* It reads 0 bytes from address 0. */
	static const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual BSD/GPL", program,
			       ARRAY_SIZE(program), NULL);

	if (fd >= 0)
		close(fd);
	return fd != -EINVAL ||
	       probe_failed(why, "the kernel's lockdown is in confidentiality mode, where BPF "
				 "cannot read the kernel's memory; only a reboot with "
				 "lockdown=integrity lifts that");
}

bool probe_btf(struct reason *why)
{
	return !access(BTF_PATH, F_OK) ||
	       probe_failed(why, "this kernel offers no BTF (" BTF_PATH "): use a kernel built "
				 "with CONFIG_DEBUG_INFO_BTF=y, and mount /sys");
}

bool probe_kernel_symbols(struct reason *why)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	bool shown = false, is_text = false;
	char line[1024], *type;

	if (!file)
		return probe_failed(why, "cannot read /proc/kallsyms: %m");
	/* Per-CPU variables come first, and start at 0. */
	while (!is_text && fgets(line, sizeof(line), file)) {
		shown = strtoull(line, &type, 16);
		is_text = text_starts(type, " T ") || text_starts(type, " t ");
	}
	fclose(file);
	if (shown)
		return true;
	if (file_number("/proc/sys/kernel/kptr_restrict", 0) < 2)
		return lacks(why, "CAP_SYSLOG, to read the kernel's symbols");
	return probe_failed(why, "kernel.kptr_restrict=2 hides the kernel's symbols even from "
				 "root: run `sysctl kernel.kptr_restrict=1` first, which shows "
				 "their addresses to every process with CAP_SYSLOG");
}

bool probe_kvm(struct reason *why)
{
	return !access("/sys/class/misc/kvm", F_OK) ||
	       probe_failed(why, "KVM is not loaded: `modprobe kvm_intel` or `modprobe kvm_amd`");
}

bool probe_vhost(struct reason *why)
{
	return !access("/sys/class/misc/vhost-net", F_OK) ||
	       probe_failed(why, "vhost-net is not loaded: `modprobe vhost_net`");
}

bool probe_uprobes(struct reason *why)
{
	if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		return probe_failed(why, "use a kernel built with CONFIG_UPROBE_EVENTS=y");
	return rights_have(CAP_SYS_ADMIN) || lacks(why, "CAP_SYS_ADMIN");
}

bool probe_virtio(struct reason *why)
{
	glob_t devices = {};
	bool found = !glob("/sys/bus/virtio/devices/*", GLOB_NOSORT, NULL, &devices);

	globfree(&devices);
	return found || probe_failed(why, "this machine has no virtio devices of its own");
}
