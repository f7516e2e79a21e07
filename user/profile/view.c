// SPDX-License-Identifier: BSD-2-Clause
#include "profile/view.h"

#include <stdio.h>
#include <string.h>

enum match {
	MATCH_KNOWN = 1 << 0,
	MATCH_FOCUS = 1 << 1,
	MATCH_IGNORE = 1 << 2,
};

struct builder {
	struct profile *profile;
	const struct view_options *options;
	vec(uint32_t) frames;
	vec(uint8_t) matches; /* by frame, so that each name meets each pattern once */
};

static bool any_matches(const struct patterns *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (!regexec(&patterns->at[i], name, 0, NULL, 0))
			return true;
	}
	return false;
}

/* Whether the stack in hand passes --focus and --ignore, or a negative errno. */
static int is_wanted(struct builder *builder)
{
	const struct view_options *options = builder->options;
	size_t frames = intern_count(&builder->profile->frames);
	unsigned int found = 0;

	if (!options->focus.count && !options->ignore.count)
		return true;
	if (!vec_extend(&builder->matches, frames - builder->matches.count))
		return -ENOMEM;
	vec_for_each(frame, &builder->frames) {
		const char *name = profile_frame_name(builder->profile, *frame);
		uint8_t *match = &builder->matches.at[*frame];

		if (!*match)
			*match = MATCH_KNOWN |
				 (any_matches(&options->focus, name) ? MATCH_FOCUS : 0) |
				 (any_matches(&options->ignore, name) ? MATCH_IGNORE : 0);
		found |= *match;
	}
	return !(found & MATCH_IGNORE) && (!options->focus.count || found & MATCH_FOCUS);
}

static int add_label(struct builder *builder, const struct sample *sample, enum label label)
{
	const struct label_type *type = &label_types[label];
	uint32_t value = sample->labels[label];
	char name[256];
	int frame;

	if (value == NO_LABEL)
		snprintf(name, sizeof(name), "[%s:?]", type->name);
	else if (label == LABEL_ROLE)
		snprintf(name, sizeof(name), "[%.200s]", profile_text(builder->profile, value));
	else if (type->is_text)
		snprintf(name, sizeof(name), "[%s:%.200s]", type->name,
			 profile_text(builder->profile, value));
	else
		snprintf(name, sizeof(name), "[%s:%u]", type->name, value);
	frame = profile_frame(builder->profile, name, FRAME_MARKER);
	return frame < 0 ? frame : vec_add(&builder->frames, frame);
}

static int lay_out(struct builder *builder, const struct sample *sample)
{
	const uint32_t *frames;
	uint32_t *copy;
	size_t depth;
	int err;

	builder->frames.count = 0;
	err = vec_add(&builder->frames, sample->root);
	if (!err && sample->labels[LABEL_ROLE] != NO_LABEL)
		err = add_label(builder, sample, LABEL_ROLE);
	for (size_t i = 0; !err && i < builder->options->by_count; i++)
		err = add_label(builder, sample, builder->options->by[i]);
	if (err)
		return err;

	frames = profile_stack_frames(builder->profile, sample->stack, &depth);
	copy = vec_extend(&builder->frames, depth);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, frames, depth * sizeof(*frames));
	return 0;
}

bool view_hides(const struct profile *profile, enum measure measure, uint32_t root)
{
	return profile->named_interfaces && measure != MEASURE_CALLS &&
	       profile_is_marker(profile, root, ROOT_SHARED);
}

static int add_sample(struct builder *builder, const struct sample *sample, uint64_t value,
		      struct view *view)
{
	const struct profile *profile = builder->profile;
	uint64_t *total;
	int result;

	if (view_hides(profile, builder->options->measure, sample->root))
		return 0;
	result = lay_out(builder, sample);
	if (!result)
		result = is_wanted(builder);
	if (result <= 0)
		return result;
	total = map_put(&view->stacks, builder->frames.at,
			builder->frames.count * sizeof(uint32_t));
	if (!total)
		return -ENOMEM;
	*total += value;
	return 0;
}

int view_build(struct profile *profile, const struct view_options *options, struct view *view)
{
	const struct series *series = &profile->series[options->measure];
	struct builder builder = { .profile = profile, .options = options };
	int err = 0;

	*view = (struct view){};
	for (size_t i = 0; !err && i < series_count(series); i++)
		err = add_sample(&builder, series_sample(series, i), series_value(series, i), view);
	vec_free(&builder.frames);
	vec_free(&builder.matches);
	if (err)
		view_free(view);
	return err;
}

size_t view_count(const struct view *view)
{
	return view->stacks.values.count;
}

const uint32_t *view_frames(const struct view *view, size_t index, size_t *depth)
{
	*depth = intern_size(&view->stacks.keys, index) / sizeof(uint32_t);
	return intern_get(&view->stacks.keys, index);
}

uint64_t view_value(const struct view *view, size_t index)
{
	return view->stacks.values.at[index];
}

void view_free(struct view *view)
{
	map_free(&view->stacks);
}
