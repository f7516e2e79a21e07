/* SPDX-License-Identifier: BSD-2-Clause */
/* The boxes of a flame graph: a view's stacks, merged by their common starts. */
#ifndef NETTRACE_FORMATS_FLAME_H
#define NETTRACE_FORMATS_FLAME_H

#include "view/merged.h"

struct box {
	uint32_t frame;
	uint32_t depth;		/* a root's is 1 */
	struct stage_walk walk; /* has its stage */
	double start;
	double width;
	struct view_value value;
};

struct flame {
	vec(struct box) boxes; /* callees before their callers */
	struct box all;
	uint32_t depth;
};

/* Leaves out the boxes narrower than @narrowest of the whole. Free it even if this fails. */
int flame_build(struct flame *flame, const struct profile *profile, const struct view *view,
		double narrowest);

#endif
