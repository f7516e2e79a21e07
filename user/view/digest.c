// SPDX-License-Identifier: BSD-2-Clause
#include "view/digest.h"

#include <string.h>

#include "profile/timeline.h"
#include "util/clock.h"
#include "util/text.h"

#define LABEL_SEPARATOR ", "
#define MIN_TIMELINE_SLICES 10

/* Rows by name, while they are being added up. */
struct totals {
	const struct selection *selection;
	struct profile *profile;
	vec(struct row) by_string;
	vec(size_t) counted; /* by name: the last item added to its total, plus one */
	map(int) names;	     /* for by_labels(): a row's name plus one, by the labels' values */
	size_t item;
	uint64_t value;
	const void *arg;
};

/* Calls totals_add() for @item. Gives whether it counted, or a negative errno. */
typedef int (*classifier)(struct totals *totals, const struct item *item);

struct label_list {
	const enum label *labels;
	size_t count;
};

/* A name that an item has twice, as a recursive function's, adds to its row's total once. */
static int totals_add(struct totals *totals, int name, bool is_self)
{
	size_t missing = name >= 0 && (size_t)name >= totals->counted.count
				 ? name + 1 - totals->counted.count
				 : 0;

	if (name < 0 || (missing && (!vec_extend(&totals->by_string, missing) ||
				     !vec_extend(&totals->counted, missing))))
		return -ENOMEM;
	totals->by_string.at[name].name = name;
	if (is_self)
		totals->by_string.at[name].self += totals->value;
	if (totals->counted.at[name] != totals->item + 1)
		totals->by_string.at[name].total += totals->value;
	totals->counted.at[name] = totals->item + 1;
	return true;
}

static int compare_rows(const void *a, const void *b, void *profile)
{
	const struct row *left = a, *right = b;

	if (left->self != right->self)
		return COMPARE(right->self, left->self);
	if (left->total != right->total)
		return COMPARE(right->total, left->total);
	return strcmp(profile_text(profile, left->name), profile_text(profile, right->name));
}

static int digest(const struct selection *selection, const struct subject *subject,
		  classifier classify, const void *arg, struct rows *rows)
{
	struct totals totals = { selection, selection->profile, .arg = arg };
	int result = 0;

	rows->all.count = rows->sum = 0;
	for (; result >= 0 && totals.item < selection->items.count; totals.item++) {
		const struct item *item = &selection->items.at[totals.item];

		totals.value = item->value;
		result = subject_has(subject, item) ? classify(&totals, item) : false;
		rows->sum += result > 0 ? item->value : 0;
	}
	vec_for_each(row, &totals.by_string) {
		if (result >= 0 && row->total)
			result = vec_add(&rows->all, *row);
	}
	if (rows->all.count)
		qsort_r(rows->all.at, rows->all.count, sizeof(struct row), compare_rows,
			totals.profile);
	vec_free(&totals.by_string);
	vec_free(&totals.counted);
	map_free(&totals.names);
	return result < 0 ? result : 0;
}

static int spell_labels(struct profile *profile, const struct label_list *list,
			const struct item *item)
{
	char name[256] = "", buffer[LABEL_SIZE];

	for (size_t i = 0; i < list->count; i++) {
		const char *value = label_value(profile, item, list->labels[i], buffer);

		text_append(name, sizeof(name), "%s%s", i ? LABEL_SEPARATOR : "",
			    value ? value : "?");
	}
	return profile_string(profile, name);
}

static int by_labels(struct totals *totals, const struct item *item)
{
	const struct label_list *list = totals->arg;
	uint32_t values[LABELS];
	int *name;

	for (size_t i = 0; i < list->count; i++)
		values[i] = label_code(item, list->labels[i]);
	name = map_put(&totals->names, values, list->count * sizeof(*values));
	if (name && !*name)
		*name = spell_labels(totals->profile, list, item) + 1;
	return totals_add(totals, name ? *name - 1 : -ENOMEM, true);
}

int digest_labels(const struct selection *selection, const struct subject *subject,
		  const enum label *labels, size_t count, struct rows *rows)
{
	return digest(selection, subject, by_labels, &(struct label_list){ labels, count }, rows);
}

void labels_heading(const enum label *labels, size_t count, char *heading, size_t size)
{
	*heading = '\0';
	for (size_t i = 0; i < count; i++)
		text_append(heading, size, "%s%s", i ? LABEL_SEPARATOR : "",
			    label_types[labels[i]].name);
}

int digest_asked(const struct selection *selection, const struct subject *subject,
		 struct rows *rows)
{
	return digest_labels(selection, subject, selection->options->by,
			     selection->options->by_count, rows);
}

struct row_name name_by_labels(const struct selection *selection, const struct item *item)
{
	const struct measure_type *type = selection_type(selection);
	struct row_name name = {};
	char buffer[LABEL_SIZE];

	for (enum label label = 0; type->rows_by >> label; label++) {
		const char *value = label_value(selection->profile, item, label, buffer);

		if (value && type->rows_by >> label & 1)
			text_append(name.text, sizeof(name.text), "%s%s", *name.text ? " " : "",
				    value);
	}
	if (!*name.text)
		text_copy(name.text, sizeof(name.text), type->unlabelled ? type->unlabelled : "?");
	return name;
}

static int by_name(struct totals *totals, const struct item *item)
{
	struct row_name name = (*(const row_namer *)totals->arg)(totals->selection, item);

	return totals_add(totals, profile_string(totals->profile, name.text), true);
}

int digest_named(const struct selection *selection, const struct subject *subject, row_namer namer,
		 struct rows *rows)
{
	return digest(selection, subject, by_name, &namer, rows);
}

static int by_hop(struct totals *totals, const struct item *item)
{
	const struct sample *sample = item->sample;

	if (sample_path(totals->profile, sample) != PATH_ID_RX)
		return false;
	return totals_add(totals,
			  sample->labels[LABEL_VIA] == NO_LABEL
				  ? profile_frame_string(totals->profile, sample->root)
				  : sample->labels[LABEL_VIA],
			  true);
}

int digest_hops(const struct selection *selection, const struct subject *subject, struct rows *rows)
{
	return digest(selection, subject, by_hop, NULL, rows);
}

int digest_stages(const struct selection *selection, const struct subject *subject,
		  struct rows *rows)
{
	return digest_labels(selection, subject, &(enum label){ LABEL_STAGE }, 1, rows);
}

static int by_root(struct totals *totals, const struct item *item)
{
	return totals_add(totals, profile_frame_string(totals->profile, item->sample->root), true);
}

int digest_roots(const struct selection *selection, const struct subject *subject,
		 struct rows *rows)
{
	return digest(selection, subject, by_root, NULL, rows);
}

/* A marker such as [guest] stands for a function when it is the leaf. */
static int by_function(struct totals *totals, const struct item *item)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(totals->profile, item->stack, &depth);
	int result = depth ? 0 : by_root(totals, item);

	/* Stop at [guest], or the guest's functions would be summed with the host's of that name.
	 */
	if (depth && profile_is_marker(totals->profile, *frames, FRAME_GUEST))
		depth = 1;
	for (size_t i = 0; result >= 0 && i < depth; i++) {
		if (i + 1 == depth ||
		    profile_frame_kind(totals->profile, frames[i]) != FRAME_MARKER)
			result =
				totals_add(totals, profile_frame_string(totals->profile, frames[i]),
					   i + 1 == depth);
	}
	return result;
}

int digest_functions(const struct selection *selection, const struct subject *subject,
		     struct rows *rows)
{
	return digest(selection, subject, by_function, NULL, rows);
}

/* With recursion, the outermost call has the caller, and the innermost the callee. */
static int by_caller(struct totals *totals, const struct item *item)
{
	const struct profile *profile = totals->profile;
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, item->stack, &depth);

	for (size_t i = 0; i < depth; i++) {
		if (!strcmp(profile_frame_name(profile, frames[i]), totals->arg))
			return i ? totals_add(totals, profile_frame_string(profile, frames[i - 1]),
					      true)
				 : by_root(totals, item);
	}
	return false;
}

static int by_callee(struct totals *totals, const struct item *item)
{
	struct profile *profile = totals->profile;
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, item->stack, &depth);

	for (size_t i = depth; i--;) {
		if (!strcmp(profile_frame_name(profile, frames[i]), totals->arg))
			return totals_add(
				totals,
				i + 1 < depth ? (int)profile_frame_string(profile, frames[i + 1])
					      : profile_string(profile, "[self]"),
				true);
	}
	return false;
}

int digest_callers(const struct selection *selection, const struct subject *subject,
		   const char *function, struct rows *rows)
{
	return digest(selection, subject, by_caller, function, rows);
}

int digest_callees(const struct selection *selection, const struct subject *subject,
		   const char *function, struct rows *rows)
{
	return digest(selection, subject, by_callee, function, rows);
}

int digest_neighbours(const struct selection *selection, struct neighbours *neighbours)
{
	const char *function = selection->options->callers;
	int err = digest_functions(selection, &every_subject, &neighbours->functions);

	err = err ? err : digest_callers(selection, &every_subject, function, &neighbours->callers);
	return err ? err
		   : digest_callees(selection, &every_subject, function, &neighbours->callees);
}

double *digest_times(const struct selection *selection, const struct subject *subject,
		     bool by_stage)
{
	const struct timeline *timeline = &selection->profile->timeline;
	size_t count = timeline_count(timeline), rows = by_stage ? STAGES : 1;
	double *rates = calloc(rows * count + 1, sizeof(*rates));

	vec_for_each(item, &selection->items) {
		struct ticks ticks = rates && subject_has(subject, item)
					     ? item_ticks(selection, item)
					     : (struct ticks){};

		for (size_t i = 0; i < ticks.count; i++)
			rates[(by_stage ? item->stage * count : 0) +
			      timeline_index(timeline, ticks.at[i].slice)] += ticks.at[i].value;
	}
	for (size_t i = 0; rates && i < rows * count; i++) {
		uint64_t length = timeline_start_ns(timeline, i % count + 1) -
				  timeline_start_ns(timeline, i % count);

		/* The last slice may be very short. One sample in it must not look like a peak. */
		rates[i] /= clock_seconds(length > SLICE_NS / 2 ? length : SLICE_NS / 2);
	}
	return rates;
}

/* A pause would look like a lull, so a measure that had one gets no timeline. */
int digest_timeline(const struct selection *selection, const struct subject *subject,
		    double **rates)
{
	bool is_short = timeline_count(&selection->profile->timeline) < MIN_TIMELINE_SLICES ||
			measure_paused_ns(selection->profile, selection_measure(selection));

	*rates = is_short ? NULL : digest_times(selection, subject, false);
	return is_short || *rates ? 0 : -ENOMEM;
}

struct row rows_find(const struct rows *rows, const struct profile *profile, const char *name)
{
	const struct row *found =
		vec_find(row, &rows->all, !strcmp(profile_text(profile, row->name), name));

	return found ? *found : (struct row){};
}
