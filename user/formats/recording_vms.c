// SPDX-License-Identifier: BSD-2-Clause
#include "formats/recording_vms.h"

#include "formats/recording_values.h"
#include "profile/vm.h"

/* Adds "details" to @exit, if it has any. @sample is that of the exit. */
static json_t *with_details(json_t *exit, const struct profile *profile,
			    const struct profile_vm *vm, struct sample_draft sample)
{
	struct exit_totals totals;
	json_t *details = vm_details(profile, vm, sample.labels[LABEL_TID],
				     profile_text(profile, sample.labels[LABEL_EXIT]), &totals)
				  ? NULL
				  : json_array();

	vec_for_each(row, &totals.rows) {
		json_t *detail =
			json_pack("{ss so so}", "detail", profile_text(profile, row->name), "count",
				  figure(row->count), "cpu_ns", cpu_time(profile, row->handling));

		sample.labels[LABEL_DETAIL] = row->name;
		details = with(details, NULL,
			       with_slices(detail, "slices", &profile->details, &sample));
	}
	vec_free(&totals.rows);
	if (!details || json_array_size(details))
		return with(exit, "details", details);
	json_decref(details);
	return exit;
}

static json_t *exits_of(const struct profile *profile, const struct profile_vm *vm, uint32_t tid)
{
	struct exit_totals totals;
	struct sample_draft sample = stackless(profile, vm->root);
	json_t *exits;

	if (!profile->exits.present)
		return json_null();
	sample.labels[LABEL_PID] = vm->pid;
	sample.labels[LABEL_TID] = tid;
	exits = vm_exits(profile, vm, tid, &totals) ? NULL : json_array();
	vec_for_each(row, &totals.rows) {
		const char *reason = profile_text(profile, row->name);
		json_t *exit =
			json_pack("{ss so so so}", "reason", reason, "count", figure(row->count),
				  "cpu_ns", cpu_time(profile, row->handling), "halt_poll_ns",
				  cpu_time(profile, row->polling));

		sample.labels[LABEL_EXIT] = row->name;
		exit = with_slices(exit, "slices", &profile->exits, &sample);
		exits = with(exits, NULL, with_details(exit, profile, vm, sample));
	}
	vec_free(&totals.rows);
	return exits;
}

json_t *recording_vm(const struct profile *profile, const struct profile_vm *vm)
{
	json_t *requests = json_object(), *vcpus = json_array();

	for (size_t i = 0; i < REQUEST_KINDS; i++)
		requests = with(requests, request_kinds[i].name, figure(vm->requests[i]));
	vec_for_each(vcpu, &profile->vcpus) {
		if (vcpu->pid == vm->pid)
			vcpus = with(vcpus, NULL,
				     json_pack("{so so so}", "tid", figure(vcpu->tid), "index",
					       figure(vcpu->index == NO_LABEL ? UNMEASURED
									      : vcpu->index),
					       "exits", exits_of(profile, vm, vcpu->tid)));
	}
	return json_pack("{ss so* so so so so so}", "name", profile_frame_name(profile, vm->root),
			 "server", vm->is_server ? json_true() : NULL, "pid", figure(vm->pid),
			 "cpu_ns", cpu_time(profile, vm_total(profile, vm, MEASURE_CPU, NULL)),
			 "requests", requests, "exits", exits_of(profile, vm, ALL_THREADS), "vcpus",
			 vcpus);
}
