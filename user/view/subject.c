// SPDX-License-Identifier: BSD-2-Clause
#include "view/subject.h"

#include <string.h>

#include "profile/pause.h"

const struct subject every_subject = { EVERY_ROOT, NO_LABEL, 0 };

bool subject_has(const struct subject *subject, const struct item *item)
{
	if (!subject)
		return !item->hidden;
	return subject->root == EVERY_ROOT ||
	       (subject->root == item->sample->root &&
		(subject->pid == NO_LABEL || subject->pid == item->sample->labels[LABEL_PID]));
}

struct subject item_subject(const struct profile *profile, const struct item *item)
{
	struct subject subject = every_subject;

	if (profile->imported)
		return subject;
	subject.root = item->sample->root;
	if (profile_frame_kind(profile, subject.root) == FRAME_VM)
		subject.pid = item->sample->labels[LABEL_PID];
	return subject;
}

uint64_t subject_own(const struct selection *selection, const struct subject *subject)
{
	uint64_t value = 0;

	vec_for_each(item, &selection->own)
		value += subject_has(subject, item) ? item->value : 0;
	return value;
}

static int compare_subjects(const void *a, const void *b, void *profile)
{
	const struct subject *left = a, *right = b;
	int order = COMPARE(right->value, left->value);

	if (!order)
		order = strcmp(subject_name(profile, left), subject_name(profile, right));
	return order ? order : COMPARE(left->pid, right->pid);
}

int digest_subjects(const struct selection *selection, struct subjects *subjects)
{
	const struct profile *profile = selection->profile;
	map(struct subject) found = {};
	int err = 0;

	subjects->all.count = 0;
	for (size_t i = 0; !err && i < selection->items.count; i++) {
		const struct item *item = &selection->items.at[i];
		struct subject key = item_subject(profile, item);
		struct subject *subject = map_put(&found, &key, sizeof(key));

		if (subject)
			*subject =
				(struct subject){ key.root, key.pid, subject->value + item->value };
		err = subject ? 0 : -ENOMEM;
	}
	vec_for_each(subject, &found.values)
		err = err ? err : vec_add(&subjects->all, *subject);
	if (subjects->all.count)
		qsort_r(subjects->all.at, subjects->all.count, sizeof(struct subject),
			compare_subjects, selection->profile);
	map_free(&found);
	return err;
}

const char *subject_name(const struct profile *profile, const struct subject *subject)
{
	return subject->root == EVERY_ROOT ? "everything"
					   : profile_frame_name(profile, subject->root);
}

bool subject_is_hidden(const struct selection *selection, const struct subject *subject)
{
	return subject->root != EVERY_ROOT &&
	       view_hides(selection->profile, selection_measure(selection), subject->root);
}

bool subject_is_interface(const struct profile *profile, const struct subject *subject)
{
	return profile_interface_at(profile, subject->root);
}

const struct profile_vm *subject_vm(const struct profile *profile, const struct subject *subject)
{
	return vec_find(vm, &profile->vms,
			vm->root == subject->root &&
				(vm->pid == subject->pid || subject->pid == NO_LABEL));
}

struct workload subject_workload(const struct profile *profile, const struct subject *subject)
{
	const struct profile_interface *interface = profile_interface_at(profile, subject->root);
	const struct profile_vm *vm = subject_vm(profile, subject);
	struct workload workload = { .unit = vm ? "request" : "packet", .count = UNMEASURED };

	if (interface) {
		workload.count = interface->packets;
		workload.partial = interface->partial;
		/* Work with no packets: the counter stood still, or misses what XDP takes. */
		workload.unsure = interface->unsure || (!interface->packets && subject->value);
	}
	for (size_t kind = REQUESTS_VMM; vm && kind <= REQUESTS_VHOST; kind++) {
		if (vm->requests[kind] != UNMEASURED)
			workload.count = vm->requests[kind] +
					 (workload.count == UNMEASURED ? 0 : workload.count);
	}
	workload.paused_ns = vm ? measure_paused_ns(profile, MEASURE_REQUESTS) : 0;
	workload.has_cost = !workload.paused_ns && workload.count >= MIN_WORKLOAD &&
			    workload.count != UNMEASURED && !workload.partial &&
			    !profile_is_filtered(profile) && !(interface && interface->fed_by[0]);
	return workload;
}

double workload_cost(const struct workload *workload, uint64_t period_ns, uint64_t value)
{
	return (period_ns == UNMEASURED ? 1 : (double)period_ns) * value *
	       (workload->in_bytes ? 1024 : 1) / workload->count;
}
