// SPDX-License-Identifier: BSD-2-Clause
#include "view/view.h"

#include <stdio.h>
#include <string.h>

#include "profile/timeline.h"

enum match {
	MATCH_KNOWN = 1 << 0,
	MATCH_FOCUS = 1 << 1,
	MATCH_IGNORE = 1 << 2,
};

/* A cache of enum match, so that regexec() runs once for each frame and pattern. */
struct matches {
	vec(uint8_t) by_frame;
};

const struct view_options view_unfiltered;

bool view_may_hide(const struct profile *profile, uint32_t root)
{
	return profile_is_marker(profile, root, ROOT_SHARED) ||
	       profile_is_marker(profile, root, ROOT_SOCKETS);
}

bool view_hides(const struct profile *profile, enum measure measure, uint32_t root)
{
	return profile->named_interfaces && measure_types[measure].sampled &&
	       view_may_hide(profile, root);
}

bool view_is_filtered(const struct view_options *options)
{
	return options->focus.count || options->ignore.count;
}

/* Padded with zeros, so that a flame graph, which sorts by name, has the slices in order. */
static const char *spell_time(const struct timeline *timeline, const struct tick *tick,
			      char buffer[LABEL_SIZE])
{
	struct figure time = timeline_seconds(tick->slice * SLICE_NS);
	int width = strlen(timeline_seconds((timeline->end_ns - 1) / SLICE_NS * SLICE_NS).text);

	snprintf(buffer, LABEL_SIZE, "%.*s%.14s", width - (int)strlen(time.text), "000000000",
		 time.text);
	return buffer;
}

const char *label_value(const struct profile *profile, const struct item *item, enum label label,
			char buffer[LABEL_SIZE])
{
	if (label == LABEL_TIME)
		return item->tick ? spell_time(&profile->timeline, item->tick, buffer) : NULL;
	return label == LABEL_STAGE ? stage_name(item->stage)
				    : sample_label(profile, item->sample, label, buffer);
}

static int add_label(struct selection *selection, const struct item *item, enum label label)
{
	char buffer[LABEL_SIZE];
	const char *value = label_value(selection->profile, item, label, buffer);
	int frame = profile_frame(selection->profile, label_spell(label, value ? value : "?").name,
				  FRAME_MARKER);

	return frame < 0 ? frame : vec_add(&selection->frames, frame);
}

/* Those of the item's labels that are always spelled at @position. */
static int add_labels(struct selection *selection, const struct item *item,
		      enum label_position position)
{
	int err = 0;

	for (enum label label = 0; !err && label < LABELS; label++) {
		if (item->sample->labels[label] != NO_LABEL &&
		    label_types[label].position == position)
			err = add_label(selection, item, label);
	}
	return err;
}

static int add_stack(struct selection *selection, uint32_t stack)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(selection->profile, stack, &depth);
	uint32_t *copy = vec_extend(&selection->frames, depth);

	if (!copy)
		return -ENOMEM;
	memcpy(copy, frames, depth * sizeof(*frames));
	return 0;
}

static bool has_attributes(const struct sample *sample)
{
	for (enum label label = FIRST_ATTRIBUTE; label < LABELS; label++) {
		if (sample->labels[label] != NO_LABEL)
			return true;
	}
	return false;
}

int sample_spelled_stack(struct profile *profile, const struct sample *sample)
{
	struct selection layout = { .profile = profile };
	struct item item = { .sample = sample };
	int stack = -ENOMEM;

	if (!has_attributes(sample))
		return sample->stack;
	if (!add_labels(&layout, &item, SPELLED_BEFORE_STACK) &&
	    !add_stack(&layout, sample->stack) && !add_labels(&layout, &item, SPELLED_AFTER_STACK))
		stack = profile_stack(profile, layout.frames.at, layout.frames.count);
	selection_free(&layout);
	return stack;
}

/* A wait's length would split each function of a flame graph of delay into dozens of boxes. */
static int shown_stack(struct profile *profile, enum measure measure, const struct sample *sample)
{
	struct sample_draft shown;

	if (measure != MEASURE_DELAY)
		return sample_spelled_stack(profile, sample);
	shown = sample_copy(sample);
	shown.labels[LABEL_DURATION] = NO_LABEL;
	return sample_spelled_stack(profile, draft_sample(&shown));
}

int selection_lay_out_head(struct selection *selection, const struct item *item)
{
	int err;

	selection->frames.count = 0;
	err = vec_add(&selection->frames, item->sample->root);
	if (!err)
		err = add_labels(selection, item, SPELLED_AFTER_ROOT);
	for (size_t i = 0; !err && i < selection->options->by_count; i++)
		err = add_label(selection, item, selection->options->by[i]);
	return err;
}

int selection_lay_out(struct selection *selection, const struct item *item)
{
	int err = selection_lay_out_head(selection, item);

	return err ? err : add_stack(selection, item->stack);
}

static unsigned int match(const struct patterns *patterns, const char *name, enum match result)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (!regexec(&patterns->at[i], name, 0, NULL, 0))
			return result;
	}
	return 0;
}

/* Whether @item passes --focus and --ignore, or a negative errno. */
static int is_wanted(struct selection *selection, struct matches *matches, const struct item *item)
{
	const struct view_options *options = selection->options;
	unsigned int found = 0;

	if (!view_is_filtered(options))
		return true;
	if (selection_lay_out(selection, item) ||
	    !vec_extend(&matches->by_frame,
			intern_count(&selection->profile->frames) - matches->by_frame.count))
		return -ENOMEM;
	vec_for_each(frame, &selection->frames) {
		const char *name = profile_frame_name(selection->profile, *frame);
		uint8_t *known = &matches->by_frame.at[*frame];

		if (!*known)
			*known = MATCH_KNOWN | match(&options->focus, name, MATCH_FOCUS) |
				 match(&options->ignore, name, MATCH_IGNORE);
		found |= *known;
	}
	return !(found & MATCH_IGNORE) && (!options->focus.count || found & MATCH_FOCUS);
}

static int offer(struct selection *selection, struct matches *matches, const struct item *item)
{
	int result = item->value ? is_wanted(selection, matches, item) : false;

	return result > 0 ? vec_add(&selection->items, *item) : result;
}

static int offer_by_time(struct selection *selection, struct matches *matches, struct item item)
{
	struct ticks ticks = series_ticks(selection->series, item.index);
	uint64_t untimed = item.value;
	int err = 0;

	item.is_split = true;
	for (size_t i = 0; !err && i < ticks.count; i++) {
		item.tick = &ticks.at[i];
		item.value = item.tick->value;
		untimed -= item.value;
		err = offer(selection, matches, &item);
	}
	item.tick = NULL;
	item.value = untimed;
	return err ? err : offer(selection, matches, &item);
}

struct ticks item_ticks(const struct selection *selection, const struct item *item)
{
	return item->is_split ? (struct ticks){ item->tick, !!item->tick }
			      : series_ticks(selection->series, item->index);
}

bool view_splits_by(const struct view_options *options, enum label label)
{
	for (size_t i = 0; i < options->by_count; i++) {
		if (options->by[i] == label)
			return true;
	}
	return false;
}

static int select_items(struct selection *selection, struct profile *profile,
			const struct view_options *options, enum measure measure, bool with_stages)
{
	const struct series *series = &profile->series[measure];
	struct matches matches = {};
	struct stages stages = {};
	int result = 0;

	*selection = (struct selection){ .profile = profile, .options = options, .series = series };
	for (size_t i = 0; result >= 0 && i < series_count(series); i++) {
		const struct sample *sample = series_sample(series, i);
		int stack = shown_stack(profile, measure, sample);
		struct stage_walk walk =
			with_stages ? stages_walk(&stages, profile, sample) : (struct stage_walk){};
		struct item item = { .sample = sample,
				     .stack = stack,
				     .value = series_value(series, i),
				     .stage = walk.stage,
				     .in_program = walk.in_program,
				     .hidden = view_hides(profile, measure, sample->root),
				     .index = i };

		if (stack < 0)
			result = stack;
		else if (view_splits_by(options, LABEL_TIME))
			result = offer_by_time(selection, &matches, item);
		else
			result = offer(selection, &matches, &item);
	}
	vec_free(&matches.by_frame);
	stages_free(&stages);
	return result < 0 ? result : 0;
}

int selection_make(struct selection *selection, struct profile *profile,
		   const struct view_options *options, enum measure measure)
{
	return select_items(selection, profile, options, measure, true);
}

int selection_make_for_stacks(struct selection *selection, struct profile *profile,
			      const struct view_options *options, enum measure measure)
{
	return select_items(selection, profile, options, measure,
			    view_splits_by(options, LABEL_STAGE));
}

bool selection_is_cpu(const struct selection *selection)
{
	return selection_type(selection)->sampled;
}

int selection_make_without_own(struct selection *selection, struct profile *profile,
			       const struct view_options *options, enum measure measure)
{
	int err = selection_make(selection, profile, options, measure);
	size_t kept = 0;

	vec_for_each(item, &selection->items) {
		if (!measure_types[measure].sampled || item->stage != STAGE_NETTRACE)
			selection->items.at[kept++] = *item;
		else if (!err)
			err = vec_add(&selection->own, *item);
	}
	selection->items.count = kept;
	return err;
}

void selection_free(struct selection *selection)
{
	vec_free(&selection->own);
	vec_free(&selection->items);
	vec_free(&selection->frames);
}
