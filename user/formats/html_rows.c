// SPDX-License-Identifier: BSD-2-Clause
#include "formats/html_rows.h"

#include <string.h>

#include "report/wording.h"
#include "view/counts.h"
#include "view/delay.h"
#include "view/devices.h"

struct builder {
	struct html_rows *rows;
	struct html *html;
	struct tree *tree;
	struct selection layout; /* has no --by: the page adds those frames itself */
};

/* What the items of one merged row share. */
struct merge_key {
	uint32_t root, pid, stage, request, duration;
};

static struct row_name name_by_place(const struct selection *selection, const struct item *item)
{
	return delay_sample_name(selection->profile, item->sample);
}

static struct row_name name_by_device(const struct selection *selection, const struct item *item)
{
	char buffer[LABEL_SIZE];
	const char *device = label_value(selection->profile, item, LABEL_DEVICE, buffer);
	struct row_name name;

	text_copy(name.text, sizeof(name.text), device ? device : "?");
	return name;
}

row_namer html_group_namer(const struct selection *selection)
{
	enum measure_table table = selection_type(selection)->table;

	if (measure_shown_as(selection_measure(selection)) == MEASURE_DELAY)
		return name_by_place;
	if (table == TABLE_OF_DEVICES)
		return name_by_device;
	return table == TABLE_OF_DURATIONS ? name_by_labels : count_namers[table];
}

enum html_request html_request_kind(const struct selection *selection, const struct item *item)
{
	const struct profile *profile = selection->profile;

	if (selection_measure(selection) != MEASURE_REQUESTS)
		return HTML_OTHER;
	if (sample_is_request(profile, item->sample))
		return HTML_REQUEST;
	if (sample_has_marker(profile, item->sample, request_kinds[REQUESTS_KICKS].frame))
		return HTML_KICK;
	if (sample_has_marker(profile, item->sample, request_kinds[REQUESTS_INTERRUPTS].frame))
		return HTML_INTERRUPT;
	return HTML_OTHER;
}

/* A histogram's rare, long waits are what it is read for, so its counts weigh their time. */
static double weight_of(const struct selection *selection, const struct item *item)
{
	uint64_t ns =
		selection_measure(selection) == MEASURE_DELAY ? 0 : delay_length(item->sample);

	return (double)item->value * (ns ? ns : 1);
}

static int by_weight(const void *a, const void *b, void *selection)
{
	const struct item *left = a, *right = b;
	int order = COMPARE(weight_of(selection, right), weight_of(selection, left));

	return order ? order : COMPARE(left->index, right->index);
}

static struct merge_key merge_key(const struct selection *selection, const struct item *item)
{
	struct subject subject = item_subject(selection->profile, item);

	return (struct merge_key){ subject.root, subject.pid, item->stage,
				   html_request_kind(selection, item),
				   item->sample->labels[LABEL_DURATION] };
}

static int by_merge_key(const void *a, const void *b, void *selection)
{
	struct merge_key left = merge_key(selection, a), right = merge_key(selection, b);

	return memcmp(&left, &right, sizeof(left));
}

static int add_row(struct builder *builder, struct html_row row)
{
	struct html *html = builder->html;
	struct subject subject = item_subject(html->profile, row.item);
	uint32_t key[] = { subject.root, subject.pid };
	struct subject *known = map_put(&html->subjects, key, sizeof(key));

	if (!known || row.node < 0 || row.self < 0 || row.group < 0)
		return -ENOMEM;
	*known = subject;
	row.subject = known - html->subjects.values.at;
	return vec_add(&builder->rows->all, row);
}

/*
 * Gives the last node of the item's stack, and sets @self to the name that has its self time. As in
 * digest_functions(), the frames under [guest] are no functions of the host.
 */
static int add_stack(struct builder *builder, const struct item *item, int *self)
{
	const struct profile *profile = builder->html->profile;
	const typeof(builder->layout.frames) *frames = &builder->layout.frames;
	size_t depth, first;
	int node = NO_NODE;
	bool is_guest;

	if (selection_lay_out(&builder->layout, item))
		return -ENOMEM;
	profile_stack_frames(profile, item->stack, &depth);
	first = frames->count - depth;
	is_guest = depth && profile_is_marker(profile, frames->at[first], FRAME_GUEST);
	for (size_t i = 0; i < frames->count; i++) {
		bool is_marker =
			is_guest || profile_frame_kind(profile, frames->at[i]) == FRAME_MARKER;

		node = tree_add(builder->tree, node, frames->at[i],
				i < first   ? NODE_ROOT
				: is_marker ? NODE_MARKER
					    : NODE_FUNCTION);
		if (node < 0)
			return node;
		if (!i || i == first || (i > first && !is_guest))
			*self = builder->tree->nodes.values.at[node].name;
	}
	return node;
}

static int add_item(struct builder *builder, const struct item *item)
{
	const struct timeline *timeline = &builder->html->profile->timeline;
	struct html_rows *rows = builder->rows;
	struct ticks ticks = item_ticks(&rows->selection, item);
	struct html_row row = { item, .value = item->value };
	row_namer namer = html_group_namer(&rows->selection);

	row.node = add_stack(builder, item, &row.self);
	if (namer)
		row.group = html_string(&builder->html->json, namer(&rows->selection, item).text);
	for (; timeline_count(timeline) && row.ticks < ticks.count; row.ticks++) {
		struct html_tick tick = { timeline_index(timeline, ticks.at[row.ticks].slice),
					  ticks.at[row.ticks].value };

		if (vec_add(&rows->ticks, tick))
			return -ENOMEM;
	}
	return add_row(builder, row);
}

/* ROOT;[merged:STAGE]. An import has any number of roots, so those merge too. */
static int add_merged_stack(struct builder *builder, const struct item *item)
{
	struct profile *profile = builder->html->profile;
	int root = profile->imported ? profile_frame(profile, FRAME_MERGED, FRAME_MARKER)
				     : (int)item->sample->root;
	int leaf = profile_frame(profile, phrase_of("[merged:%s]", stage_name(item->stage)).text,
				 FRAME_MARKER);
	int node =
		root < 0 || leaf < 0 ? -ENOMEM : tree_add(builder->tree, NO_NODE, root, NODE_ROOT);

	if (node >= 0)
		node = tree_add(builder->tree, node, leaf, NODE_MARKER);
	if (node >= 0)
		builder->tree->nodes.values.at[node].walk.stage = item->stage;
	return node;
}

/* One row for the items from @first up to @end. */
static int add_merged(struct builder *builder, const struct item *first, const struct item *end)
{
	const struct timeline *timeline = &builder->html->profile->timeline;
	struct html_rows *rows = builder->rows;
	struct html_row row = { first, .is_merged = true };
	size_t count = timeline_count(timeline);
	uint64_t *sums = calloc(count + 1, sizeof(*sums));
	int err = 0;

	if (!sums)
		return -ENOMEM;
	row.node = add_merged_stack(builder, first);
	row.self = row.group = html_string(&builder->html->json, FRAME_MERGED);
	for (const struct item *item = first; item < end; item++) {
		struct ticks ticks = item_ticks(&rows->selection, item);

		row.value += item->value;
		for (size_t i = 0; count && i < ticks.count; i++)
			sums[timeline_index(timeline, ticks.at[i].slice)] += ticks.at[i].value;
	}
	for (size_t i = 0; !err && i < count; i++) {
		row.ticks += sums[i] != 0;
		if (sums[i])
			err = vec_add(&rows->ticks, ((struct html_tick){ i, sums[i] }));
	}
	free(sums);
	return err ? err : add_row(builder, row);
}

static int merge_rest(struct builder *builder)
{
	struct selection *selection = &builder->rows->selection;
	struct item *first = selection->items.at + builder->rows->kept;
	struct item *end = selection->items.at + selection->items.count;
	int err = 0;

	qsort_r(first, end - first, sizeof(*first), by_merge_key, selection);
	for (struct item *next = first + 1; !err && next <= end; next++) {
		if (next < end && !by_merge_key(first, next, selection))
			continue;
		err = add_merged(builder, first, next);
		first = next;
	}
	return err;
}

int html_rows_make(struct html_rows *rows, struct html *html, struct tree *tree,
		   struct html_room room)
{
	struct builder builder = {
		rows, html, tree, { .profile = html->profile, .options = &view_unfiltered }
	};
	struct selection *selection = &rows->selection;
	size_t count = selection->items.count, last_node = tree->nodes.values.count + room.nodes;
	int err = 0;

	if (!count)
		return 0;
	qsort_r(selection->items.at, count, sizeof(struct item), by_weight, selection);
	while (!err && rows->kept < count && rows->kept < room.stacks &&
	       tree->nodes.values.count < last_node && rows->ticks.count < room.ticks)
		err = add_item(&builder, &selection->items.at[rows->kept++]);
	if (!err && rows->kept < count)
		err = merge_rest(&builder);
	selection_free(&builder.layout);
	return err;
}

void html_rows_free(struct html_rows *rows)
{
	selection_free(&rows->selection);
	vec_free(&rows->all);
	vec_free(&rows->ticks);
}
