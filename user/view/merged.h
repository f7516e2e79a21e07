/* SPDX-License-Identifier: BSD-2-Clause */
/* A selection's stacks as they are shown, with the values of equal ones added up. */
#ifndef NETTRACE_VIEW_MERGED_H
#define NETTRACE_VIEW_MERGED_H

#include "view/view.h"

struct view_value {
	uint64_t now;
	double before, after; /* the sides of a diff, each scaled; @after is from @now */
};

/* The merged stacks of a profile's first measure. Zeroed, it is empty. */
struct view {
	const struct profile *profile; /* whose frames and stacks it refers to */
	struct intern heads;	       /* arrays of frames: a root, and the labels after it */
	map(struct view_value) stacks; /* by a head and a stack */
	bool is_diff;
};

/* The frames of a head, and then those of a stack. It lasts until the profile gets a new stack. */
struct view_stack {
	const uint32_t *head, *rest;
	size_t head_depth;
	size_t depth; /* of both */
};

static inline uint32_t view_frame(const struct view_stack *stack, size_t i)
{
	return i < stack->head_depth ? stack->head[i] : stack->rest[i - stack->head_depth];
}

int view_build(struct view *view, struct profile *profile, const struct view_options *options);
/*
 * Adds the items of @selection that are not hidden to a view of @profile. Those of another profile
 * are the earlier side of a diff. @scale multiplies what goes into @before or @after.
 */
int view_add(struct view *view, struct profile *profile, const struct selection *selection,
	     double scale);
size_t view_count(const struct view *view);
struct view_stack view_stack(const struct view *view, size_t index);
struct view_value view_value(const struct view *view, size_t index);
/* Starts to bring into the cache what those two will read. */
void view_prefetch(const struct view *view, size_t index);
void view_free(struct view *view);

#endif
