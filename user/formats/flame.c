// SPDX-License-Identifier: BSD-2-Clause
#include "formats/flame.h"

#include <stdio.h>

#include "formats/pieces.h"

struct layout {
	struct flame *flame;
	const struct profile *profile;
	const struct view *view;
	vec(struct box) open; /* the last stack's boxes, which the next stack may widen */
	double narrowest;
	double position;
};

/* In a diff both sides count, so that what has gone still shows. */
static double width_of(const struct view *view, struct view_value value)
{
	return view->is_diff ? (value.before + value.after) / 2 : value.now;
}

/* Names have no control characters, so this sorts by name, and callees before a caller's own. */
static char *spell(const struct profile *profile, uint32_t frame, enum piece_place place,
		   const void *unused)
{
	char *text;

	(void)unused;
	if (asprintf(&text, "%s%c", profile_frame_name(profile, frame), place & AT_LEAF ? 2 : 1) <
	    0)
		return NULL;
	return text;
}

static void widen(struct box *box, double width, struct view_value value)
{
	box->width += width;
	box->value.now += value.now;
	box->value.before += value.before;
	box->value.after += value.after;
}

static int close_boxes(struct layout *layout, size_t keep)
{
	struct flame *flame = layout->flame;

	while (layout->open.count > keep) {
		struct box box = layout->open.at[--layout->open.count];

		if (layout->open.count)
			widen(&layout->open.at[layout->open.count - 1], box.width, box.value);
		if (box.width < layout->narrowest)
			continue;
		flame->depth = box.depth > flame->depth ? box.depth : flame->depth;
		if (vec_add(&flame->boxes, box))
			return -ENOMEM;
	}
	return 0;
}

static bool have_same_name(const struct profile *profile, uint32_t a, uint32_t b)
{
	return a == b || profile_frame_string(profile, a) == profile_frame_string(profile, b);
}

static int add_stack(const struct sorted_line *line, void *arg)
{
	struct layout *layout = arg;
	const struct view_stack *stack = &line->stack;
	double width = width_of(layout->view, line->value);
	size_t common = 0;

	while (common < stack->depth && common < layout->open.count &&
	       have_same_name(layout->profile, layout->open.at[common].frame,
			      view_frame(stack, common)))
		common++;
	if (close_boxes(layout, common) || !vec_extend(&layout->open, stack->depth - common))
		return -ENOMEM;
	for (size_t i = common; i < stack->depth; i++) {
		struct box *box = &layout->open.at[i];

		box->frame = view_frame(stack, i);
		box->depth = i + 1;
		box->start = layout->position;
	}
	widen(&layout->open.at[stack->depth - 1], width, line->value);
	layout->position += width;
	return 0;
}

/* Backwards, a box's caller is the last box that was one level up. */
static int find_stages(struct flame *flame, const struct profile *profile)
{
	struct stage_walk *by_depth = calloc(flame->depth + 1, sizeof(*by_depth));
	struct stages stages = {};

	if (!by_depth)
		return -ENOMEM;
	for (size_t i = flame->boxes.count; i--;) {
		struct box *box = &flame->boxes.at[i];

		/* The root has no stage: an interface may well be called br_lan. */
		if (box->depth == 1)
			continue;
		box->walk = by_depth[box->depth - 1];
		stages_enter(&stages, profile, &box->walk, box->frame);
		by_depth[box->depth] = box->walk;
	}
	stages_free(&stages);
	free(by_depth);
	return 0;
}

int flame_build(struct flame *flame, const struct profile *profile, const struct view *view,
		double narrowest)
{
	struct layout layout = { .flame = flame, .profile = profile, .view = view };
	struct pieces pieces = {};
	int err = pieces_sort(&pieces, view, spell, NULL);

	*flame = (struct flame){};
	for (size_t i = 0; i < view_count(view); i++)
		widen(&flame->all, width_of(view, view_value(view, i)), view_value(view, i));
	layout.narrowest = narrowest * flame->all.width;
	if (!err)
		err = pieces_visit(&pieces, view, add_stack, &layout);
	if (!err)
		err = close_boxes(&layout, 0);
	if (!err)
		err = find_stages(flame, profile);
	vec_free(&layout.open);
	pieces_free(&pieces);
	return err;
}
