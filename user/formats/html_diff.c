// SPDX-License-Identifier: BSD-2-Clause
/* A page's diff: its tables, and its two flame graphs with a verdict on each box. */
#include <math.h>

#include "formats/html_data.h"
#include "report/sections.h"

#define MAX_CHANGE_ROWS 2000

struct stack {
	size_t index; /* in the view */
	struct change change;
	int upright, inverted; /* its last node in each tree */
};

struct graphs {
	struct view view;
	struct tree upright, inverted;
	vec(struct stack) stacks;
};

static int verdict_of(const struct change *change, bool is_real)
{
	return is_real ? COMPARE(change->cost[AFTER], change->cost[BEFORE]) : 0;
}

static void write_change(struct html_json *json, const char *key, const struct change *change)
{
	put_open(json, key, '{');
	put_text(json, "name", change->name);
	put_real(json, "before", change->cost[BEFORE]);
	put_real(json, "after", change->cost[AFTER]);
	put_integer(json, "verdict", verdict_of(change, change->is_real));
	put_close(json, '}');
}

static double ratio_of(double before, double after)
{
	return before > 0 ? after / before : 1e9;
}

static void write_changes(struct html *html, const char *title, const char *heading,
			  const struct changes *changes)
{
	const struct diff *diff = html->result->diff;
	size_t count = changes->all.count;
	struct html_json *json = &html->json;
	struct phrase note = {};

	if (!count)
		return;
	put_table(json, NULL, title,
		  (const char *const[]){ heading, "before", "after", "change", "%", "verdict",
					 NULL });
	for (size_t i = 0; i < count && i < MAX_CHANGE_ROWS; i++) {
		const struct change *change = &changes->all.at[i];
		double before = change->cost[BEFORE], after = change->cost[AFTER];
		struct change_words words = change_words(diff, change);

		put_open(json, NULL, '[');
		put_text(json, NULL, change->name);
		put_cell(json, figure_diff(diff, before).text, before);
		put_cell(json, figure_diff(diff, after).text, after);
		put_cell(json, words.delta, after - before);
		put_cell(json, words.percent, ratio_of(before, after));
		put_text(json, NULL, words.verdict);
		put_close(json, ']');
	}
	if (changes == &diff->roots && diff->per <= PER_REQUEST)
		note = phrase_of("Each is for its own %ss. ", per_name(diff->per));
	if (count > MAX_CHANGE_ROWS)
		phrase_append(note, "%zu smaller changes are left out.", count - MAX_CHANGE_ROWS);
	put_table_end(json, note.text);
}

static void write_percentile(struct html *html, const struct delay_change *change,
			     enum percentile percentile)
{
	enum side_index named = change->rows[AFTER] ? AFTER : BEFORE;
	const struct profile *profile = html->result->diff->sides[named].selection.profile;
	struct html_json *json = &html->json;

	put_open(json, NULL, '[');
	put_text(json, NULL, phrase_delay_row(profile, change->rows[named]).text);
	put_text(json, NULL, percentile == P50 ? "p50" : "p99");
	for (size_t side = BEFORE; side <= AFTER; side++) {
		const struct delay_row *row = change->rows[side];
		uint64_t ns = !row ? 0 : percentile == P50 ? row->p50 : row->p99;

		put_cell(json, ns ? figure_time(ns).text : "-", ns);
	}
	put_text(json, NULL, delay_verdict(change, percentile));
	put_close(json, ']');
}

static void write_delays(struct html *html)
{
	static const char *const columns[] = { "place", "percentile", "before",
					       "after", "verdict",    NULL };
	const struct delay_diff *delay = &html->result->diff->delay;

	if (!delay->changes.count)
		return;
	put_table(&html->json, NULL, "Delay", columns);
	vec_for_each(change, &delay->changes) {
		write_percentile(html, change, P50);
		write_percentile(html, change, P99);
	}
	put_table_end(&html->json, "");
}

static void write_settings(struct html *html)
{
	static const char *const columns[] = { "setting", "before", "after", "of", "item", NULL };
	const struct profile *before = html->result->diff->sides[BEFORE].selection.profile;
	struct html_json *json = &html->json;
	size_t count = 0;

	for_each_fact(now, html->profile) {
		const char *cells[] = { now.name, earlier_setting(before, now), now.text,
					now.about.subject, now.about.item };

		if (!cells[1])
			continue;
		if (!count++)
			put_table(json, NULL, "Settings", columns);
		put_open(json, NULL, '[');
		for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
			put_text(json, NULL, cells[i]);
		put_close(json, ']');
	}
	if (count)
		put_table_end(json, "");
}

static void write_tables(struct html *html)
{
	const struct view_options *options = html->result->options;
	const struct diff *diff = html->result->diff;
	char labels[128];

	labels_heading(options->by, options->by_count, labels, sizeof(labels));
	put_open(&html->json, "tables", '[');
	write_changes(html, "Stages", "stage", &diff->stages);
	write_changes(html, "Functions", "function (self)", &diff->functions);
	write_changes(html, "New or gone", "function (with callees)", &diff->new_or_gone);
	write_changes(html, "Labels", labels, &diff->labels);
	write_changes(html, "Roots", "root", &diff->roots);
	write_changes(html, "Not in the total", "root", &diff->left_out_roots);
	write_delays(html);
	write_settings(html);
	put_close(&html->json, ']');
}

static int by_cost(const void *a, const void *b)
{
	const struct stack *left = a, *right = b;
	int order = COMPARE(right->change.cost[BEFORE] + right->change.cost[AFTER],
			    left->change.cost[BEFORE] + left->change.cost[AFTER]);

	return order ? order : COMPARE(left->index, right->index);
}

static int add_frames(struct graphs *graphs, struct stack *stack, const struct view_stack *frames)
{
	size_t depth = frames->depth;

	stack->upright = stack->inverted = NO_NODE;
	for (size_t i = 0; i < depth; i++) {
		stack->upright = tree_add(&graphs->upright, stack->upright, view_frame(frames, i),
					  NODE_FUNCTION);
		stack->inverted = tree_add(&graphs->inverted, stack->inverted,
					   view_frame(frames, depth - 1 - i), NODE_FUNCTION);
		if (stack->upright < 0 || stack->inverted < 0)
			return -ENOMEM;
	}
	if (depth && graphs->upright.nodes.values.at[stack->upright].walk.stage == STAGE_WAKEUP)
		stack->change.wakeups =
			(stack->change.cost[BEFORE] + stack->change.cost[AFTER]) / 2;
	return 0;
}

static void add_change(struct change *sum, const struct change *more)
{
	sum->cost[BEFORE] += more->cost[BEFORE];
	sum->cost[AFTER] += more->cost[AFTER];
	sum->wakeups += more->wakeups;
}

/* The stacks from @kept on become one. */
static int merge_rest(struct html *html, struct graphs *graphs, size_t kept)
{
	int frame = profile_frame(html->profile, FRAME_MERGED, FRAME_MARKER);
	struct stack *merged = &graphs->stacks.at[kept];

	html->stacks[html->profile->first_measure] = graphs->stacks.count;
	html->merged[html->profile->first_measure] = graphs->stacks.count - kept;
	while (graphs->stacks.count > kept + 1)
		add_change(&merged->change, &graphs->stacks.at[--graphs->stacks.count].change);
	if (frame < 0)
		return frame;
	return add_frames(
		graphs, merged,
		&(struct view_stack){ &(uint32_t){ frame }, .head_depth = 1, .depth = 1 });
}

static int make_graphs(struct html *html, struct graphs *graphs)
{
	int err = diff_view_total(html->result->diff, &graphs->view);

	for (size_t i = 0; !err && i < view_count(&graphs->view); i++) {
		struct view_value value = view_value(&graphs->view, i);

		err = vec_add(&graphs->stacks,
			      ((struct stack){ i, .change.cost = { value.before, value.after } }));
	}
	vec_sort(&graphs->stacks, by_cost);
	for (size_t i = 0; !err && i < graphs->stacks.count; i++) {
		struct view_stack frames = view_stack(&graphs->view, graphs->stacks.at[i].index);

		if (i == HTML_MAX_STACKS || graphs->inverted.nodes.values.count >= HTML_MAX_NODES ||
		    graphs->upright.nodes.values.count >= HTML_MAX_NODES)
			return merge_rest(html, graphs, i);
		err = add_frames(graphs, &graphs->stacks.at[i], &frames);
	}
	return err;
}

static void write_costs(struct html_json *json, const char *key, const struct graphs *graphs,
			enum side_index side)
{
	put_open(json, key, '[');
	vec_for_each(stack, &graphs->stacks)
		put_real(json, NULL, stack->change.cost[side]);
	put_close(json, ']');
}

static int write_graph(struct html *html, const struct graphs *graphs, bool is_inverted)
{
	const struct tree *tree = is_inverted ? &graphs->inverted : &graphs->upright;
	size_t count = tree->nodes.values.count;
	struct change *sums = calloc(count + 1, sizeof(*sums));
	struct html_json *json = &html->json;

	if (!sums)
		return -ENOMEM;
	vec_for_each(stack, &graphs->stacks)
		add_change(&sums[is_inverted ? stack->inverted : stack->upright], &stack->change);
	for (size_t i = count; i--;) {
		if (tree->nodes.values.at[i].parent != NO_NODE)
			add_change(&sums[tree->nodes.values.at[i].parent], &sums[i]);
	}
	put_open(json, is_inverted ? "inverted" : "upright", '{');
	tree_write(tree, false);
	put_open(json, "verdict", '[');
	for (size_t i = 0; i < count; i++)
		put_integer(json, NULL,
			    verdict_of(&sums[i], diff_is_real(html->result->diff, &sums[i])));
	put_close(json, ']');
	put_column(json, "node", stack, &graphs->stacks,
		   is_inverted ? stack->inverted : stack->upright);
	write_costs(json, "before", graphs, BEFORE);
	write_costs(json, "after", graphs, AFTER);
	put_close(json, '}');
	free(sums);
	return 0;
}

int html_write_diff(struct html *html)
{
	const struct tree empty = { .profile = html->profile, .json = &html->json };
	struct graphs graphs = { .upright = empty, .inverted = empty };
	const struct diff *diff = html->result->diff;
	struct html_json *json = &html->json;
	int err;

	if (!diff) {
		put_null(json, "diff");
		return 0;
	}
	put_open(json, "diff", '{');
	put_text(json, "unit", phrase_diff_unit(diff).text);
	put_bool(json, "isTime", diff_has_unit(diff));
	write_change(json, "total", &diff->total);
	put_open(json, "stages", '[');
	vec_for_each(change, &diff->stages.all)
		write_change(json, NULL, change);
	put_close(json, ']');
	write_tables(html);
	err = make_graphs(html, &graphs);
	err = err ? err : write_graph(html, &graphs, false);
	err = err ? err : write_graph(html, &graphs, true);
	put_close(json, '}');
	tree_free(&graphs.upright);
	tree_free(&graphs.inverted);
	vec_free(&graphs.stacks);
	view_free(&graphs.view);
	return err;
}
