// SPDX-License-Identifier: BSD-2-Clause
/* Starts and frees a tracer, and attaches the hooks that its targets need. loop.c runs it. */
#include "tracer/tracer.h"

#include <malloc.h>
#include <string.h>

#include "capture/kernel_types.h"
#include "tracer/state.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/rights.h"
#include "util/text.h"

/* Reading the counters of every namespace is slow, so it gets at most 1% of the time. */
#define REFRESH_PAUSE_FACTOR 100
#define LONGEST_PARTIAL_WARM_UP_NS (2 * NS_PER_S)

bool tracer_wants_receive(const struct tracer_options *options)
{
	return !options->virtio || options->with_interfaces || options->ifaces.names.count ||
	       options->ifaces.netns;
}

static int find_targets(struct tracer *tracer, struct processes *processes)
{
	const struct tracer_options *options = tracer->options;
	int err =
		tracer_wants_receive(options) ? ifaces_open(&options->ifaces, &tracer->ifaces) : 0;

	for (size_t i = 0; !err && i < options->processes.count; i++) {
		match_warn_of_vm_id(options->processes.at[i]);
		err = match_processes(options->processes.at[i], processes);
	}
	if (!err && options->virtio && !options->processes.count)
		err = match_vms(processes);
	return err;
}

static int open_capture(struct tracer *tracer)
{
	const struct tracer_options *options = tracer->options;
	bool all_vms = options->virtio && !options->processes.count;
	struct reason ignored;
	struct capture_options *wanted = &tracer->wanted;
	int err;

	*wanted = (struct capture_options){
		.sampler = &options->sampler,
		.needs = measures_needs(options->measures) | options->label_needs,
		.slower_than_ns = options->slower_than_ns,
		.slow_wait_ns = options->slow_wait_ns,
		.trigger_wait_ns = options->triggers[MEASURE_DELAY] * NS_PER_S,
		.paths = options->paths,
		.receive = tracer->ifaces,
		.follow = options->follow,
		.named = options->ifaces.names.count,
		.taps = tracer->ifaces && ifaces_may_have_taps(tracer->ifaces),
		.vms = options->virtio,
		.all_vms = all_vms,
		.guest_symbols = tracer->guest_symbols,
		.drivers = all_vms && probe_virtio(&ignored),
		.pauses = options->may_pause,
	};
	memcpy(wanted->measures, options->measures, sizeof(wanted->measures));
	wanted->probe_programs = probes_count_programs(wanted);
	err = capture_open(wanted, &tracer->capture);
	if (!err && wanted->needs & NEED_DROP_COUNTERS)
		err = drop_reasons_load(&tracer->reasons);
	if (err)
		return err;
	tracer->vms = (struct vms){ .capture = tracer->capture,
				    .named = !all_vms,
				    .finds_servers = options->diagnoses && !all_vms };
	tracer->probes = (struct probes){ .wanted = wanted,
					  .capture = tracer->capture,
					  .kernel = &tracer->kernel,
					  .vms = &tracer->vms };
	tracer->account = (struct account){
		.names = &host_names,
		.host = tracer,
		.cpus = &options->sampler.cpus,
		.traffic = { options->flows, .names_chains = options->label_needs & NEED_CHAINS },
		.guests = { tracer->guest_symbols, options->guest_symbols },
		.uprobes = wanted->needs & NEED_PROBES,
		.weighted = !event_is_clock(options->sampler.event),
		.knows_core_drops = drop_reasons_have(&tracer->reasons, "CPU_BACKLOG"),
		.knows_old_sequence = drop_reasons_have(&tracer->reasons, "TCP_OLD_SEQUENCE"),
	};
	tracer->has_pmu = wanted->needs & NEED_SAMPLER && probe_pmu(&ignored);
	tracer->firewall.rules = capture_rules(tracer->capture);
	flows_complete(&tracer->account.traffic.flows);
	return kernel_open(&tracer->kernel, tracer->capture, wanted);
}

/* Loads unwind tables for new code, and attaches probes to new VMs and modules. */
int follow_changes(struct tracer *tracer)
{
	struct tables *tables = capture_tables(tracer->capture);
	int err = back_ends_follow(tracer);

	if (!err && tables)
		err = unwind_sync(&tracer->unwind, &tracer->vms, tables);
	if (!err)
		vms_release_images(&tracer->vms);
	/* The kernel's come first: a VM that can have no uprobe is told what it still has. */
	if (!err && tracer->hooked_generation != tracer->kernel.generation) {
		tracer->hooked_generation = tracer->kernel.generation;
		err = probes_attach_kernel(&tracer->probes);
	}
	vec_for_each(vm, &tracer->vms.by_pid.values) {
		if (!err && !vm->hooked && !vm->gone)
			err = probes_attach_process(&tracer->probes, vm);
	}
	return err ? err : probes_attach_pop_callers(&tracer->probes);
}

int refresh_ifaces(struct tracer *tracer)
{
	uint64_t start = clock_now(), spent = clock_own_cpu();
	int err = tracer->ifaces ? ifaces_refresh(tracer->ifaces) : 0;

	tracer->refresh_ns = clock_own_cpu() - spent;
	tracer->next_refresh = start + (clock_now() - start) * REFRESH_PAUSE_FACTOR;
	return err;
}

static bool tell_survey(const struct tracer *tracer, struct receive *receive)
{
	for (size_t i = 0; i < ifaces_count(tracer->ifaces); i++) {
		const struct iface *iface = ifaces_at(tracer->ifaces, i);
		struct nt_iface_id id = { iface->id.netns, iface->id.ifindex };

		if (!iface->gone && !receive_trace(receive, id))
			return false;
	}
	return true;
}

/*
 * Runs before draining. If RPS was just enabled, backlog samples tagged NT_OWNER_UNTRACED may be a
 * traced device's, and must become [unknown].
 */
int attach_receive_hooks(struct tracer *tracer)
{
	struct receive *receive = capture_receive(tracer->capture);
	int added = tracer->ifaces ? receive_attach(receive) : 0;

	if (added < 0)
		return added;
	if (added & NT_HOOK_POLL)
		log_debug("hooked napi_poll");
	if (added & NT_HOOK_PACKET)
		log_debug("hooked netif_receive_skb");
	if (added & NT_HOOK_PACKET && tracer->period_start && tracer->wanted.named)
		log_info(
			"traced packets may now pass through a backlog, as with RPS, or be deferred, as by an ifb, so from here on "
			"each packet is hooked");
	tracer->account.backlog_is_hooked = receive_has(receive, NT_HOOK_PACKET);
	return 0;
}

int follow_receive_path(struct tracer *tracer)
{
	struct receive *receive = capture_receive(tracer->capture);

	if (!tracer->ifaces)
		return 0;
	if (tracer->wanted.named && !tell_survey(tracer, receive)) {
		/* nt_traced may be full of interfaces that have gone. */
		receive_forget(receive);
		if (!tell_survey(tracer, receive))
			receive_want_all(receive);
	}
	tracer->was_warming_up |= receive_is_warming_up(receive);
	receive_review(receive);
	/* The hooks slow every CPU's packets, and the CPUs of -C may never see enough of them. */
	if (tracer->wanted.named && tracer->options->cpu_list && tracer->origin &&
	    clock_now() - tracer->origin > LONGEST_PARTIAL_WARM_UP_NS)
		receive_end_warm_up(receive);
	return attach_receive_hooks(tracer);
}

/* Names the running containers at once, since one may be gone before its samples are drained. */
static int find_containers(struct tracer *tracer)
{
	struct containers *containers;
	int err;

	if (!tracer->ifaces || !(tracer->wanted.needs & NEED_CONTAINERS))
		return 0;
	containers = ifaces_containers(tracer->ifaces);
	err = containers_scan(containers);
	containers_age(containers);
	if (!rights_have(CAP_SYS_PTRACE) || !rights_have(CAP_SYS_ADMIN) || containers->denied)
		log_warn(
			"containers may be named by their namespaces: reading their host names takes "
			"CAP_SYS_ADMIN and CAP_SYS_PTRACE");
	return err;
}

static int start(struct tracer *tracer)
{
	struct processes processes = {};
	struct kernel_types *types;
	int err = capture_check();

	if (!err)
		err = find_targets(tracer, &processes);
	/* Several steps read them. If this fails, so does the first of those, which says why. */
	types = err ? NULL : kernel_types_open();
	if (!err)
		err = open_capture(tracer);
	for (size_t i = 0; !err && i < processes.all.count; i++)
		err = vms_add(&tracer->vms, &processes.all.at[i]);
	vec_free(&processes.all);
	if (!err)
		err = find_containers(tracer);
	if (!err)
		err = capture_attach(tracer->capture);
	if (!err)
		err = follow_receive_path(tracer);
	if (!err)
		err = follow_changes(tracer);
	if (!err && tracer->ifaces && tracer->wanted.needs & (NEED_CHAINS | NEED_SAMPLER))
		firewall_update(&tracer->firewall, tracer->kernel.generation, true);
	kernel_types_close(types);
	if (!err)
		err = capture_start(tracer->capture);
	if (err)
		return err;
	slices_start(tracer);
	tracer->period_start = tracer->drained_at = tracer->origin;
	tracer->process_ns = clock_own_cpu();
	tracer->next_collect = tracer->period_start + capture_interval_ns(tracer->capture);
	/* Packets and samples must cover the same time, so nothing slow comes before this. */
	err = refresh_ifaces(tracer);
	if (!tracer->options->diagnoses)
		probes_announce(&tracer->probes);
	return err ? err : period_begin(tracer);
}

static int read_guest_symbols(struct tracer *tracer, const char *path)
{
	int err = ksyms_load(path, NULL, &tracer->guest_symbols);

	if (err == -EPERM || err == -EILSEQ)
		return log_error(err,
				 "%s has no kernel symbols with addresses: copy the guest's "
				 "/proc/kallsyms as root there, as plain text",
				 path);
	if (err == -EFBIG)
		return log_error(err, "%s is over %d MiB, which is the limit for symbols", path,
				 KSYMS_MAX_SIZE >> 20);
	return err ? log_error(err, "cannot read %s: %s", path, strerror(-err)) : 0;
}

int tracer_start(const struct tracer_options *options, struct tracer **out)
{
	bool raised;
	int err;

	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->options = options;
#ifdef M_MMAP_THRESHOLD
	/* With a dynamic threshold, glibc keeps 14 MB that building unwind tables has freed. */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
	/* Read the file with the user's own rights, and not the binary's capabilities. */
	err = options->guest_symbols ? read_guest_symbols(*out, options->guest_symbols) : 0;
	if (err)
		return err;
	raised = rights_set(true);
	err = start(*out);
	rights_set(raised);
	return err;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	capture_free(tracer->capture);
	log_limit_flush(&tracer->probes.unhooked_vms);
	drop_reasons_free(&tracer->reasons);
	account_free(&tracer->account);
	vec_free(&tracer->softnet.cpus);
	facts_free(&tracer->facts);
	rings_free(&tracer->rings);
	pauses_free(&tracer->pauses);
	firewall_free(&tracer->firewall);
	unwind_free(&tracer->unwind);
	vms_free(&tracer->vms);
	vms_free(&tracer->readers);
	back_ends_free(&tracer->back_ends);
	intern_free(&tracer->unknown_sockets);
	vm_names_free(&tracer->vm_names);
	ifaces_free(tracer->ifaces);
	ksyms_free(tracer->guest_symbols);
	kernel_close(&tracer->kernel);
	free(tracer);
}

bool tracer_done(const struct tracer *tracer)
{
	const struct tracer_options *options = tracer->options;

	return (!tracer->ifaces || options->with_interfaces || ifaces_all_gone(tracer->ifaces)) &&
	       (!options->virtio || (options->processes.count && vms_all_gone(&tracer->vms)));
}

bool tracer_may_resume(const struct tracer *tracer)
{
	return tracer->ifaces && ifaces_may_return(tracer->ifaces);
}

uint64_t tracer_total(const struct tracer *tracer)
{
	const struct measure_type *type = &measure_types[tracer->options->first_measure];

	return tracer->account.total / (type->unit_ns ? type->unit_ns : 1);
}

struct nt_search_checks tracer_search_checks(const struct tracer *tracer)
{
	return receive_search_checks(capture_receive(tracer->capture));
}
