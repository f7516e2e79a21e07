/* SPDX-License-Identifier: BSD-2-Clause */
/* The interfaces and VMs of a selection, and the packets or requests that each handled. */
#ifndef NETTRACE_VIEW_SUBJECT_H
#define NETTRACE_VIEW_SUBJECT_H

#include "view/view.h"

#define EVERY_ROOT UINT32_MAX

/* What gets a table of its own: an interface, a VM, [shared], or all of an import. */
struct subject {
	uint32_t root;
	uint32_t pid; /* of a VM */
	uint64_t value;
};

/* All the items of a selection, the hidden ones too. */
extern const struct subject every_subject;

struct subjects {
	vec(struct subject) all; /* the largest first */
};

#define subject_for_each(item, selection, subject)                                                 \
	vec_for_each(item, &(selection)->items)                                                    \
		if (subject_has(subject, item))

int digest_subjects(const struct selection *selection, struct subjects *subjects);

/* The subject that @item belongs to, with no value. */
struct subject item_subject(const struct profile *profile, const struct item *item);
/* The subject's part of @selection->own. */
uint64_t subject_own(const struct selection *selection, const struct subject *subject);
bool subject_has(const struct subject *subject, const struct item *item);
const char *subject_name(const struct profile *profile, const struct subject *subject);
/* Whether view_hides() its root. */
bool subject_is_hidden(const struct selection *selection, const struct subject *subject);
/* Whether it is an interface whose counters the profile has. */
bool subject_is_interface(const struct profile *profile, const struct subject *subject);
/* NULL unless it is a VM that the profile knows. */
const struct profile_vm *subject_vm(const struct profile *profile, const struct subject *subject);

/* With fewer packets or requests than this, a cost for each is mostly that of other work. */
#define MIN_WORKLOAD 100

/* The packets or bytes of an interface, or the requests of a VM. */
struct workload {
	const char *unit;   /* "packet", "KiB" or "request" */
	uint64_t count;	    /* or UNMEASURED */
	uint64_t paused_ns; /* in which they were not counted */
	bool in_bytes;	    /* @count is bytes, and a cost is for 1024 of them */
	bool has_cost; /* there are enough, and the count and the samples cover the same work */
	bool partial;  /* there were more than were counted */
	bool unsure;   /* the counter cannot be trusted, nor can a rate or a cost from it */
};

/* For an interface, the packets that it received. traffic.h has the rest. */
struct workload subject_workload(const struct profile *profile, const struct subject *subject);

/*
 * The cost of @value for each packet, KiB or request: in ns, or in its own unit if @period_ns is
 * UNMEASURED. Every view gives it the value under the subject's root, without nettrace's own time.
 * So [shared] and [unknown] are in no subject's cost.
 */
double workload_cost(const struct workload *workload, uint64_t period_ns, uint64_t value);

#endif
