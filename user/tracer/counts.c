// SPDX-License-Identifier: BSD-2-Clause
/* Drains the kernel's counts into the period's profile, and tells the targets what was in them. */
#include "measures/measures.h"
#include "profile/timeline.h"
#include "tracer/state.h"
#include "util/clock.h"
#include "util/log.h"

/* Under --virtio, a VM is found by its first exits. */
static int visit_exits(const struct exit_count *count, void *arg)
{
	struct tracer *tracer = arg;
	const struct vm *vm = vms_find(&tracer->vms, count->vcpu->vm);
	int err = 0;

	if ((!vm || vm->gone) && !tracer->vms.named)
		err = vms_discover(&tracer->vms, count->vcpu->vm, count->vcpu->process);
	return err ? err : account_exits(&tracer->account, count, tracer->exits_slice);
}

/* Another VM's requests in a shared back end are left out, but take their uprobes all the same. */
static int add_request(struct tracer *tracer, const struct capture_count *count)
{
	struct capture_count routed = *count;
	struct nt_key key = *count->key;
	int is_kept = back_ends_route(tracer, &key);

	routed.key = &key;
	if (!is_kept)
		pauses_count(&tracer->pauses, key.measure, key.cpu_id, count->value);
	return is_kept > 0 ? measures_add(&tracer->account, &routed) : is_kept;
}

static int visit_count(const struct capture_count *count, void *arg)
{
	const struct nt_key *key = count->key;
	unsigned int needs = key->owner == NT_OWNER_IFACE ? measure_types[key->measure].needs : 0;
	struct iface_id id = { key->iface.netns, key->iface.ifindex };
	struct tracer *tracer = arg;
	const struct series *series = &tracer->account.profile->series[key->measure];
	uint64_t before = series->total;
	char root[ROOT_SIZE];
	int err;

	/*
	 * The hooks count every interface until one is ignored here, so a new interface loses no
	 * events.
	 */
	if (needs & NEED_IFACE_FILTER && !ifaces_root(tracer->ifaces, id, key->iface.name, root))
		capture_ignore(tracer->capture, (struct nt_iface_id){ id.netns, id.ifindex }, true);
	/* A busy loop or a socket call has samples whether or not packets arrive. */
	if (needs & NEED_SAMPLER && key->path == NT_PATH_RX &&
	    key->context != NT_LANDMARK_BUSY_POLL)
		ifaces_sampled(tracer->ifaces, id, tracer->account.weighted ? 1 : count->value);
	if (is_completion(key->site))
		vms_note_completion(&tracer->vms, key->vm);
	err = measure_types[key->measure].needs & NEED_DEVICES
		      ? add_request(tracer, count)
		      : measures_add(&tracer->account, count);
	/* Of a VM's requests, only those that take a uprobe are dear. */
	if (key->measure != MEASURE_REQUESTS || key->site == NT_SITE_VMM_REQUEST)
		pauses_count(&tracer->pauses, key->measure, key->cpu_id, series->total - before);
	return err;
}

/* An id that was ignored may since have joined a traced bridge, or a namespace made anew. */
static void stop_ignoring_traced(struct tracer *tracer)
{
	for (size_t i = 0; i < ifaces_count(tracer->ifaces); i++) {
		struct iface_id id = ifaces_at(tracer->ifaces, i)->id;

		capture_ignore(tracer->capture, (struct nt_iface_id){ id.netns, id.ifindex },
			       false);
	}
}

static void check_search(struct tracer *tracer)
{
	struct nt_search_checks checks = receive_search_checks(capture_receive(tracer->capture));

	if (!(tracer->wanted.needs & NEED_FLOWS) || !NT_SEARCH_IS_WRONG(checks) ||
	    tracer->told_of_search)
		return;
	tracer->told_of_search = true;
	log_warn("the search for a sample's packet cannot be trusted on this kernel, so from here "
		 "on flows are ? in GRO and in batches of packets; see `nettrace check`");
}

int counts_drain_exits(struct tracer *tracer, uint32_t slice)
{
	tracer->exits_slice = slice;
	return exits_drain(capture_exits(tracer->capture), visit_exits, tracer);
}

int counts_drain(struct tracer *tracer)
{
	struct account *account = &tracer->account;
	int err;

	tracer->drained_at = clock_now();
	tracer->exits_slice = slices_now(tracer);
	vms_check(&tracer->vms);
	if (tracer->wanted.needs & NEED_IFACE_FILTER &&
	    (tracer->wanted.named || tracer->options->ifaces.netns))
		stop_ignoring_traced(tracer);
	readers_check(tracer);
	err = capture_flip(tracer->capture);
	if (!err)
		err = readers_unwind_copies(tracer);
	if (!err)
		err = capture_drain(tracer->capture, visit_exits, visit_count, tracer);
	if (!err)
		err = readers_refresh(tracer);
	if (!err)
		err = threads_limit(&account->threads, &account->roles, account->profile);
	if (!err)
		err = traffic_limit(&account->traffic, account->profile);
	slices_now(tracer);
	timeline_limit(account->profile);
	check_search(tracer);
	vms_refresh(&tracer->vms);
	/* The hooks may be detached when the warm-up ends, so their cost gets no warning yet. */
	if (tracer->was_warming_up)
		overhead_excuse_receive(&account->overhead);
	tracer->was_warming_up = false;
	if (!tracer->options->may_pause)
		overhead_check(&account->overhead, &tracer->wanted);
	if (tracer->ifaces)
		ifaces_drained(tracer->ifaces);
	return err;
}
