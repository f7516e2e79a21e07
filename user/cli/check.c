// SPDX-License-Identifier: BSD-2-Clause
/* nettrace check: what works on this host, and how to get the rest. */
#include "capture/capture.h"
#include "cli/commands.h"
#include "util/log.h"
#include "util/rights.h"
#include "util/text.h"

static bool probe_programs(struct reason *why)
{
	struct sampler_options sampler = { .event = event_by_name("cpu-clock"), .frequency = 1 };
	struct capture_options options = { &sampler, .receive = true, .taps = true, .vms = true };
	struct capture *capture = NULL;
	int err = capture_check();

	if (!err)
		err = capture_open(&options, &capture);
	if (!err)
		err = capture_attach(capture);
	capture_free(capture);
	return !err || probe_failed(why, "the kernel refuses them; stderr has the cause");
}

static const struct check {
	const char *name;
	const char *use;
	bool (*probe)(struct reason *why);
	bool required;
	bool needs_required; /* it can be tried only if the required ones before it passed */
} checks[] = {
	{ "privileges", "everything", probe_privileges, true, false },
	{ "BTF", "everything", probe_btf, true, false },
	{ "kernel symbols", "everything", probe_kernel_symbols, true, true },
	{ "sampler", "everything", probe_sampler, true, true },
	{ "tracepoints", "--iface", probe_programs, true, true },
	{ "processes", "--pid of another user", probe_process_access, false, true },
	{ "PMU", "-e cycles and the like", probe_pmu, false, true },
	{ "KVM", "[vcpu] and [guest]", probe_kvm, false, false },
	{ "vhost", "[vhost]", probe_vhost, false, false },
};

int cmd_check(const struct options *options)
{
	const char *missing = NULL;

	(void)options;
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		bool tried = !missing || !check->needs_required, works;
		struct reason why;

		rights_set(true);
		works = tried && check->probe(&why);
		rights_set(false);
		printf("%-8s %-15s for %s\n",
		       works   ? "ok"
		       : tried ? "missing"
			       : "untried",
		       check->name, check->use);
		if (works || !tried)
			continue;
		text_clean(why.text);
		printf("%-8s %s\n", "", why.text);
		if (check->required && !missing)
			missing = check->name;
	}
	fflush(stdout);
	return missing ? log_error(-EPERM, "nettrace cannot trace here without: %s", missing) : 0;
}
