// SPDX-License-Identifier: BSD-2-Clause
#include "cli/diagnose.h"

#include <string.h>

#include "findings/findings.h"
#include "target/match.h"
#include "util/file.h"
#include "util/rights.h"

static uint32_t netns_of(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/ns/net", pid);
	return file_inode(path);
}

/*
 * A process that is no VMM is diagnosed with the interfaces of its network namespace. If the
 * processes are in several namespaces, every interface is traced.
 */
static void choose_for_processes(struct options *options, const struct processes *processes)
{
	struct tracer_options *tracer = &options->tracer;
	const struct process *server = NULL;
	bool is_one_netns = true;

	tracer->no_vmm = true;
	vec_for_each(process, &processes->all) {
		if (process_is_vmm(process))
			tracer->no_vmm = false;
		else if (!server)
			server = process;
		else
			is_one_netns &= netns_of(process->pid) == netns_of(server->pid);
	}
	if (!server || tracer_wants_receive(tracer))
		return;
	tracer->with_interfaces = true;
	snprintf(options->server_pid, sizeof(options->server_pid), "%u", server->pid);
	tracer->ifaces.netns = is_one_netns ? options->server_pid : NULL;
}

/* Tracing VMs doubles the start, so that is done only if there is one, or time for one to come. */
static int choose_everything(struct options *options)
{
	struct processes vms = {};
	bool is_open_ended = options->command || options->last_ns || options->has_trigger ||
			     (options->has_duration && !options->duration_ns);
	int err = is_open_ended ? 0 : match_vms(&vms);

	options->tracer.virtio = is_open_ended || vms.all.count || options->has_measure ||
				 options->tracer.guest_symbols;
	options->tracer.with_interfaces = options->tracer.virtio;
	vec_free(&vms.all);
	return err;
}

static int choose_targets(struct options *options)
{
	struct tracer_options *tracer = &options->tracer;
	struct processes processes = {};
	bool raised = rights_set(true);
	int err = 0;

	for (size_t i = 0; !err && i < tracer->processes.count; i++)
		err = match_processes(tracer->processes.at[i], &processes);
	if (!err && processes.all.count)
		choose_for_processes(options, &processes);
	if (!tracer->virtio && !tracer->ifaces.names.count && !tracer->ifaces.netns)
		err = choose_everything(options);
	rights_set(raised);
	vec_free(&processes.all);
	return err;
}

/* A measure that -m names runs throughout, and so does one that something else relies on. */
static unsigned int choose_pauses(const struct options *options)
{
	const struct tracer_options *tracer = &options->tracer;
	const struct event *event = event_by_name(options->event ? options->event : "");
	bool keeps_probes = false;
	unsigned int may_pause = 0;

	for (enum measure measure = 0; measure < MEASURES; measure++)
		keeps_probes |=
			tracer->measures[measure] && measure_types[measure].needs & NEED_PROBES;
	for (enum measure measure = 0; !options->all_measures && measure < MEASURES; measure++) {
		enum measure named = measure_shown_as(measure);
		bool is_kept = tracer->measures[named] || tracer->triggers[named] ||
			       (keeps_probes && measure_types[measure].needs & NEED_PROBES) ||
			       (measure == MEASURE_IRQ && event && !event_is_clock(event));

		may_pause |= (unsigned int)!is_kept << measure;
	}
	return may_pause;
}

int diagnose_choose(struct options *options)
{
	struct tracer_options *tracer = &options->tracer;
	int err = choose_targets(options);

	tracer->label_needs |= NEED_SERVICES;
	tracer->may_pause = choose_pauses(options);
	tracer->diagnoses = tracer->facts = options->all_measures = true;
	if (!tracer->paths && tracer_wants_receive(tracer) && !tracer->slower_than_ns)
		tracer->paths = (1U << PATHS) - 1;
	return err;
}

int diagnose_status(struct profile *profile)
{
	struct findings findings = {};
	int err = findings_make(profile, &findings);

	if (!err && findings.count && findings.at->severity == PROBLEM)
		err = -EPROBLEM;
	findings_free(&findings);
	return err;
}
