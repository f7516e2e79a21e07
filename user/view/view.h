/* SPDX-License-Identifier: BSD-2-Clause */
/* A profile as the user asked to see it: filtered, and with label frames. */
#ifndef NETTRACE_VIEW_VIEW_H
#define NETTRACE_VIEW_VIEW_H

#include <regex.h>

#include "profile/pause.h"
#include "view/stage.h"

#define MAX_PATTERNS 16

struct patterns {
	regex_t at[MAX_PATTERNS];
	size_t count;
};

struct view_options {
	enum label by[LABELS];
	size_t by_count;
	struct patterns focus; /* a stack must match one of these, if there are any */
	struct patterns ignore;
	const char *callers;
	bool annotate;
	bool full; /* the text report is not shortened */
};

extern const struct view_options view_unfiltered;

struct item {
	const struct sample *sample;
	uint64_t value;
	uint32_t stack; /* as it is shown: see sample_spelled_stack() */
	uint32_t index; /* of the sample */
	enum stage stage;
	bool in_program; /* a BPF program, as its struct stage_walk says */
	bool hidden;	 /* see view_hides() */
	/* With --by time, a sample has an item for each tick, and one for what has no time. */
	bool is_split;
	const struct tick *tick;
};

/* The samples of one measure that pass --focus and --ignore. */
struct selection {
	struct profile *profile; /* views add the strings and frames that they need to it */
	const struct view_options *options;
	const struct series *series;
	vec(struct item) items;
	vec(struct item) own; /* what selection_make_without_own() kept out of @items */
	vec(uint32_t) frames; /* what selection_lay_out() last gave */
};

/* Whether @root is [shared] or [sockets]. */
bool view_may_hide(const struct profile *profile, uint32_t root);
/* With --iface, stack views hide the CPU time of [shared] and [sockets], but not their counts. */
bool view_hides(const struct profile *profile, enum measure measure, uint32_t root);

/* The timeline must be settled. Free it even if this fails. */
int selection_make(struct selection *selection, struct profile *profile,
		   const struct view_options *options, enum measure measure);
/* As selection_make(), but quicker: the items have no stages unless --by asks for them. */
int selection_make_for_stacks(struct selection *selection, struct profile *profile,
			      const struct view_options *options, enum measure measure);
/* As selection_make(), but the CPU time of nettrace's own hooks goes into @selection->own. */
int selection_make_without_own(struct selection *selection, struct profile *profile,
			       const struct view_options *options, enum measure measure);
/* Sets @part to each @item of @whole for which @condition holds. Free it even if this fails. */
#define selection_where(part, item, whole, condition)                                              \
	({                                                                                         \
		int err_ = 0;                                                                      \
		*(part) = (struct selection){ (whole)->profile, (whole)->options,                  \
					      .series = (whole)->series };                         \
		vec_for_each(item, &(whole)->items) {                                              \
			if (!err_ && (condition))                                                  \
				err_ = vec_add(&(part)->items, *(item));                           \
		}                                                                                  \
		err_;                                                                              \
	})
void selection_free(struct selection *selection);

struct ticks item_ticks(const struct selection *selection, const struct item *item);

static inline bool profile_has_duration(const struct profile *profile)
{
	return profile->duration_ns && profile->duration_ns != UNMEASURED;
}

static inline enum measure selection_measure(const struct selection *selection)
{
	return selection->series - selection->profile->series;
}

static inline const struct measure_type *selection_type(const struct selection *selection)
{
	return &measure_types[selection_measure(selection)];
}

static inline uint64_t selection_ran_ns(const struct selection *selection)
{
	return measure_ran_ns(selection->profile, selection_measure(selection));
}

bool selection_is_cpu(const struct selection *selection);
bool view_splits_by(const struct view_options *options, enum label label);
/* Whether there is a --focus or an --ignore. */
bool view_is_filtered(const struct view_options *options);

/* Sets @selection->frames to the item's root, role, labels and stack. */
int selection_lay_out(struct selection *selection, const struct item *item);
/* The same without the stack. */
int selection_lay_out_head(struct selection *selection, const struct item *item);

/* The sample's stack with its attributes as frames, or -ENOMEM. */
int sample_spelled_stack(struct profile *profile, const struct sample *sample);

/* The item's value for @label, or NULL. It may lie in @buffer. */
const char *label_value(const struct profile *profile, const struct item *item, enum label label,
			char buffer[LABEL_SIZE]);

/* A number that stands for that value, and is cheaper to get. NO_LABEL if it has none. */
static inline uint32_t label_code(const struct item *item, enum label label)
{
	if (label == LABEL_TIME)
		return item->tick ? item->tick->slice : NO_LABEL;
	return label == LABEL_STAGE ? (uint32_t)item->stage : item->sample->labels[label];
}

#endif
