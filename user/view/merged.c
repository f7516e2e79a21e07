// SPDX-License-Identifier: BSD-2-Clause
#include "view/merged.h"

struct key {
	uint32_t head;
	uint32_t stack;
};

/* Lays the item out in frames of @profile. Gives the depth of its head, or -ENOMEM. */
static int lay_out_copy(struct profile *profile, struct selection *layout, const struct item *item)
{
	size_t depth;

	if (selection_lay_out(layout, item))
		return -ENOMEM;
	vec_for_each(frame, &layout->frames) {
		int copy = profile_copy_frame(profile, layout->profile, *frame);

		if (copy < 0)
			return copy;
		*frame = copy;
	}
	profile_stack_frames(layout->profile, item->stack, &depth);
	return layout->frames.count - depth;
}

static struct view_value *total_of(struct view *view, struct profile *profile,
				   struct selection *layout, const struct item *item)
{
	int head, head_depth, stack = item->stack;

	if (layout->profile == profile) {
		head_depth =
			selection_lay_out_head(layout, item) ? -ENOMEM : (int)layout->frames.count;
	} else {
		head_depth = lay_out_copy(profile, layout, item);
		if (head_depth >= 0)
			stack = profile_stack(profile, layout->frames.at + head_depth,
					      layout->frames.count - head_depth);
	}
	if (head_depth < 0 || stack < 0)
		return NULL;
	head = intern_add(&view->heads, layout->frames.at, head_depth * sizeof(uint32_t));
	return head < 0
		       ? NULL
		       : map_put(&view->stacks, (&(struct key){ head, stack }), sizeof(struct key));
}

int view_add(struct view *view, struct profile *profile, const struct selection *selection,
	     double scale)
{
	struct selection layout = { .profile = selection->profile, .options = selection->options };
	int err = 0;

	view->profile = profile;
	vec_for_each(item, &selection->items) {
		struct view_value *total;

		if (err || item->hidden)
			continue;
		total = total_of(view, profile, &layout, item);
		if (!total) {
			err = -ENOMEM;
		} else if (selection->profile != profile) {
			total->before += scale * item->value;
		} else {
			total->after += scale * item->value;
			total->now += item->value;
		}
	}
	selection_free(&layout);
	return err;
}

int view_build(struct view *view, struct profile *profile, const struct view_options *options)
{
	struct selection selection;
	int err = selection_make_for_stacks(&selection, profile, options, profile->first_measure);

	if (!err)
		err = view_add(view, profile, &selection, 1);
	selection_free(&selection);
	return err;
}

size_t view_count(const struct view *view)
{
	return view->stacks.values.count;
}

struct view_stack view_stack(const struct view *view, size_t index)
{
	const struct key *key = intern_get(&view->stacks.keys, index);
	struct view_stack stack = { .head = intern_get(&view->heads, key->head),
				    .head_depth = intern_size(&view->heads, key->head) /
						  sizeof(uint32_t) };

	stack.rest = profile_stack_frames(view->profile, key->stack, &stack.depth);
	stack.depth += stack.head_depth;
	return stack;
}

struct view_value view_value(const struct view *view, size_t index)
{
	return view->stacks.values.at[index];
}

void view_prefetch(const struct view *view, size_t index)
{
	const struct key *key = intern_get(&view->stacks.keys, index);

	__builtin_prefetch(&view->stacks.values.at[index]);
	__builtin_prefetch(&view->profile->stacks.entries.at[key->stack]);
}

void view_free(struct view *view)
{
	intern_free(&view->heads);
	map_free(&view->stacks);
}
