// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/probes.h"

#include <stdio.h>
#include <string.h>

#include "util/log.h"
#include "util/text.h"

/* For tests: "kprobe" does without fentry, and "tracepoint" without kprobes too. */
#define SWITCH "NETTRACE_HOOKS"

/* kvm_intel has this function where it leaves NMIs to vmx_handle_exit_irqoff(), as in 6.1. */
#define SIGN_OF_LATE_NMI "vmx_do_interrupt_nmi_irqoff"

static bool is_loaded(const struct probes *probes, enum probe_scope scope)
{
	if (scope == PROBE_KVM)
		return kernel_has_function(probes->kernel, "kvm_arch_vcpu_ioctl_run");
	return scope != PROBE_VHOST || kernel_has_function(probes->kernel, "vhost_dev_init");
}

static bool is_traced(const struct probes *probes, enum probe_scope scope)
{
	if (scope <= PROBE_RECEIVE)
		return probes->wanted->receive;
	return scope == PROBE_DRIVERS ? probes->wanted->drivers : probes->wanted->vms;
}

/* Whether it belongs in the kernel now, and is not yet there. */
static bool is_missing(const struct probes *probes, const struct probe *probe)
{
	return is_traced(probes, probe->scope) && probe->scope != PROBE_VMM &&
	       !probes->mechanisms[probe->site] && is_loaded(probes, probe->scope);
}

/* fentry takes a program for each function. */
static size_t programs_for(const struct probe *probe)
{
	size_t most = 1;

	if (probe->scope == PROBE_POLLS || probe->scope == PROBE_VMM)
		return (probe->scope == PROBE_VMM) + (probe->return_site != NT_SITE_NONE);
	for (size_t i = 0; i < ARRAY_SIZE(probe->targets); i++) {
		while (most < MAX_PROBED_FUNCTIONS && probe->targets[i].functions[most])
			most++;
	}
	return most;
}

size_t probes_count_programs(const struct capture_options *wanted)
{
	const struct probes *probes = &(struct probes){ .wanted = wanted };
	size_t count = 0;

	for_each_probe(probes, measure, probe) {
		if (is_traced(probes, probe->scope))
			count += programs_for(probe);
	}
	return count;
}

static bool is_switched_off(bool is_fentry)
{
	const char *choice = getenv(SWITCH);

	return choice && text_in_list(choice, is_fentry ? "kprobe tracepoint" : "tracepoint");
}

/* All of the target's functions that exist, or none. */
static int attach_functions(struct probes *probes, struct counter *counter,
			    const struct probe_target *target, enum mechanism mechanism)
{
	struct counters *counters = capture_counters(probes->capture);
	int err = is_switched_off(mechanism == BY_FENTRY || mechanism == BY_FEXIT) ? -EPERM : 0;

	counter->mechanism = mechanism;
	for (size_t i = 0; !err && i < MAX_PROBED_FUNCTIONS && target->functions[i]; i++) {
		counter->name = target->functions[i];
		if (kernel_has_function(probes->kernel, counter->name))
			err = counters_attach(counters, counter);
		else if (i == 0)
			err = -ENOENT;
	}
	if (err)
		counters_detach_site(counters, counter->probe.site);
	return err;
}

static int attach_target(struct probes *probes, enum measure measure, const struct probe *probe,
			 const struct probe_target *target)
{
	struct counter counter = counter_for(measure, probe, BY_TRACEPOINT);
	int err = probe->scope == PROBE_POLLS ? 0 : -ENOENT;

	if (target->tracepoint) {
		counter.name = target->tracepoint;
		err = counters_attach(capture_counters(probes->capture), &counter);
	} else if (target->functions[0]) {
		err = attach_functions(probes, &counter, target,
				       target->on_return ? BY_FEXIT : BY_FENTRY);
		if (err)
			err = attach_functions(probes, &counter, target,
					       target->on_return ? BY_KRETPROBE : BY_KPROBE);
	}
	if (!err)
		probes->mechanisms[probe->site] = mechanism_name(counter.mechanism);
	return err;
}

/* Says once what is loaded but could not be hooked. */
static void warn_unhooked(struct probes *probes)
{
	char unhooked[256] = "";

	for_each_probe(probes, measure, probe) {
		if (probes->warned[probe->site] || !is_missing(probes, probe))
			continue;
		probes->warned[probe->site] = true;
		text_append(unhooked, sizeof(unhooked), "%s%s", *unhooked ? ", " : "", probe->what);
	}
	if (*unhooked)
		log_warn("cannot count %s: this kernel allows neither fentry nor a kprobe there",
			 unhooked);
	if (probes->exits_error && !probes->warned_exits)
		log_warn("cannot hook VM exits: %s; it takes tracefs, or CAP_SYS_ADMIN to reach it",
			 strerror(-probes->exits_error));
	probes->warned_exits |= probes->exits_error != 0;
}

static void list_probe(const struct probes *probes, const struct probe *probe, char *list,
		       size_t size)
{
	if (probe->what && probes->mechanisms[probe->site])
		text_append(list, size, "%s%s%s by %s", *list ? ", " : "",
			    probe->scope == PROBE_VMM ? "the VMM's " : "", probe->what,
			    probes->mechanisms[probe->site]);
}

int probes_attach_kernel(struct probes *probes)
{
	struct exits *exits = capture_exits(probes->capture);
	char added[256] = "";

	if (probes->wanted->needs & NEED_VHOST_LAYOUT && is_loaded(probes, PROBE_KVM))
		virtio_read_layout(capture_virtio(probes->capture));
	for_each_probe(probes, measure, probe) {
		if (!is_missing(probes, probe))
			continue;
		for (size_t i = 0;
		     !probes->mechanisms[probe->site] && i < ARRAY_SIZE(probe->targets); i++) {
			if (attach_target(probes, measure, probe, &probe->targets[i]) == -ENOMEM)
				return -ENOMEM;
		}
		list_probe(probes, probe, added, sizeof(added));
	}
	if (probes->wanted->vms && !exits_attached(exits) && is_loaded(probes, PROBE_KVM))
		probes->exits_error = exits_attach(exits);
	if (probes->wanted->vms)
		exits_set_nmi_order(exits, kernel_has_function(probes->kernel, SIGN_OF_LATE_NMI));
	if (probes->announced && *added)
		log_info("a module was loaded, and now hooked are: %s", added);
	if (probes->announced)
		warn_unhooked(probes);
	return 0;
}

static void announce_unloaded(const struct probes *probes)
{
	bool no_kvm = probes->wanted->vms && !is_loaded(probes, PROBE_KVM);
	bool no_vhost = probes->wanted->vms && probes->wanted->needs & NEED_PROBES &&
			!is_loaded(probes, PROBE_VHOST);

	if (no_kvm || no_vhost)
		log_info("%s not loaded, so nothing of %s is counted until that changes",
			 !no_vhost ? "KVM is"
			 : no_kvm  ? "KVM and vhost are"
				   : "vhost is",
			 no_kvm && no_vhost ? "theirs" : "it");
}

void probes_announce(struct probes *probes)
{
	char used[512] = "";

	for_each_probe(probes, measure, probe) {
		list_probe(probes, probe, used, sizeof(used));
		if (probe[1].site)
			continue;
		log_info("-m %s costs more than the default, since it counts every one: %s",
			 measure_types[measure].name, *used ? used : "nothing is hooked yet");
		used[0] = '\0';
	}
	announce_unloaded(probes);
	warn_unhooked(probes);
	probes->announced = true;
}
