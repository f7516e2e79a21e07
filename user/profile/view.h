/* SPDX-License-Identifier: BSD-2-Clause */
/* A profile's stacks as the user asked to see them: with label frames, filtered and merged. */
#ifndef NETTRACE_PROFILE_VIEW_H
#define NETTRACE_PROFILE_VIEW_H

#include <regex.h>

#include "profile/profile.h"

#define MAX_PATTERNS 16

struct patterns {
	regex_t at[MAX_PATTERNS];
	size_t count;
};

struct view_options {
	enum measure measure;
	enum label by[LABELS];
	size_t by_count;
	struct patterns focus; /* a stack must match one of these, if there are any */
	struct patterns ignore;
	bool annotate;
};

struct view {
	map(uint64_t) stacks; /* by an array of the profile's frames, the root first */
};

/* With --iface, [shared] is left out, except that calls of net_rx_action have no other root. */
bool view_hides(const struct profile *profile, enum measure measure, uint32_t root);

/* Adds the frames that it needs to @profile. */
int view_build(struct profile *profile, const struct view_options *options, struct view *view);
size_t view_count(const struct view *view);
const uint32_t *view_frames(const struct view *view, size_t index, size_t *depth);
uint64_t view_value(const struct view *view, size_t index);
void view_free(struct view *view);

#endif
