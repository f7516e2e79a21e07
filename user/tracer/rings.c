// SPDX-License-Identifier: BSD-2-Clause
/* Gives the watch on virtqueues its VMs, and what the probes know of their requests and taps. */
#include "tracer/state.h"

static void note_pop(const struct nt_vm_address *element, uint64_t popped_at, void *rings)
{
	rings_note_pop(rings, element->vm, element->address, popped_at);
}

static void note_tap(const struct nt_virtio_device *tap, void *rings)
{
	rings_note_tap(rings, tap->vhost.vm, tap->vhost.address, tap->path);
}

static bool is_timing(const struct tracer *tracer)
{
	return tracer->options->measures[MEASURE_LATENCY] && !is_paused(tracer, MEASURE_LATENCY);
}

static int read_vms(struct tracer *tracer, enum occasion occasion)
{
	struct rings *rings = &tracer->rings;

	rings->origin = tracer->origin;
	vec_for_each(vm, &tracer->vms.by_pid.values) {
		if (!vm->gone && !vm->is_server &&
		    rings_list(rings, &vm->process, is_timing(tracer) && vm->counts_requests,
			       vm->is_locked))
			return -ENOMEM;
	}
	return rings_read(rings, &tracer->facts, tracer->account.profile, occasion);
}

int read_rings(struct tracer *tracer, enum occasion occasion)
{
	struct rings *rings = &tracer->rings;
	int err = 0;

	if (tracer->options->facts && rings_are_due(rings, occasion))
		err = read_vms(tracer, occasion);
	if (!err && occasion >= AT_PERIOD_END && rings->by_pid.values.count && is_timing(tracer))
		virtio_visit_pops(capture_virtio(tracer->capture), note_pop, rings);
	return err;
}

int note_rings(struct tracer *tracer)
{
	int err = tracer->stopped_at ? 0 : read_rings(tracer, AT_PERIOD_END);

	if (err || !tracer->rings.by_pid.values.count)
		return err;
	if (tracer->options->measures[MEASURE_REQUESTS])
		virtio_visit_taps(capture_virtio(tracer->capture), note_tap, &tracer->rings);
	return rings_end_period(&tracer->rings, &tracer->facts, tracer->account.profile);
}
