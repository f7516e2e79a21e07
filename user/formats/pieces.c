// SPDX-License-Identifier: BSD-2-Clause
/*
 * Comparing two stacks would miss the cache for each. So a pass packs the ranks of a few frames
 * into a word and sorts the words, and the stacks that tie get another pass, further down.
 */
#include "formats/pieces.h"

#include <string.h>
#include <sys/param.h>

#define BATCH 64

/* Stacks whose first @depth pieces are the same. */
struct tie {
	struct sorted_stack *stacks;
	size_t count;
	size_t depth;
};

struct sorter {
	const struct pieces *pieces;
	const struct view *view;
	unsigned int rank_bits;
	vec(struct tie) ties;
};

static int spell_stack(struct pieces *pieces, const struct view *view, size_t index,
		       piece_speller spell, const void *arg)
{
	struct view_stack stack = view_stack(view, index);

	for (size_t i = 0; i < stack.depth; i++) {
		uint32_t frame = view_frame(&stack, i);
		enum piece_place place = piece_place(&stack, i);
		struct piece *piece;

		if (pieces->of_frame[frame][place])
			continue;
		piece = vec_push(&pieces->all);
		if (!piece || !(piece->text = spell(view->profile, frame, place, arg)))
			return -ENOMEM;
		piece->length = strlen(piece->text);
		pieces->of_frame[frame][place] = pieces->all.count;
	}
	return vec_add(&pieces->order, ((struct sorted_stack){ .index = index }));
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp((*(struct piece *const *)a)->text, (*(struct piece *const *)b)->text);
}

static int rank_pieces(struct pieces *pieces)
{
	vec(struct piece *) sorted = {};
	uint32_t rank = 0;

	if (!vec_extend(&sorted, pieces->all.count))
		return -ENOMEM;
	for (size_t i = 0; i < sorted.count; i++)
		sorted.at[i] = &pieces->all.at[i];
	vec_sort(&sorted, compare_texts);
	for (size_t i = 0; i < sorted.count; i++) {
		rank += !i || compare_texts(&sorted.at[i - 1], &sorted.at[i]) != 0;
		sorted.at[i]->rank = rank;
	}
	vec_free(&sorted);
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	const struct sorted_stack *left = a, *right = b;

	return left->key != right->key ? COMPARE(left->key, right->key)
				       : COMPARE(left->index, right->index);
}

/* The ranks from @depth up to @end. Those past the leaf are 0. */
static uint64_t key_of(const struct sorter *sorter, size_t index, size_t depth, size_t end)
{
	struct view_stack stack = view_stack(sorter->view, index);
	uint64_t key = 0;

	for (size_t i = depth; i < end; i++)
		key = key << sorter->rank_bits |
		      (i < stack.depth ? piece_at(sorter->pieces, &stack, i)->rank : 0);
	return key;
}

static int break_tie(struct sorter *sorter, struct tie tie)
{
	size_t depth = tie.depth + 64 / sorter->rank_bits;
	struct sorted_stack *stacks = tie.stacks;
	bool is_sorted = true;

	for (size_t i = 0; i < tie.count; i++) {
		stacks[i].key = key_of(sorter, stacks[i].index, tie.depth, depth);
		is_sorted &= !i || stacks[i - 1].key <= stacks[i].key;
	}
	if (!is_sorted)
		qsort(stacks, tie.count, sizeof(*stacks), compare_keys);
	for (size_t start = 0, end = 1; start < tie.count; start = end++) {
		for (; end < tie.count && stacks[end].key == stacks[start].key; end++)
			stacks[end - 1].same_as_next = !stacks[end].key;
		if (end - start > 1 && stacks[start].key &&
		    vec_add(&sorter->ties, ((struct tie){ stacks + start, end - start, depth })))
			return -ENOMEM;
	}
	return 0;
}

int pieces_sort(struct pieces *pieces, const struct view *view, piece_speller spell,
		const void *arg)
{
	struct sorter sorter = { .pieces = pieces, .view = view, .rank_bits = 1 };
	int err = 0;

	if (!view_count(view))
		return 0;
	pieces->of_frame = calloc(intern_count(&view->profile->frames), sizeof(*pieces->of_frame));
	if (!pieces->of_frame)
		return -ENOMEM;
	for (size_t i = 0; !err && i < view_count(view); i++)
		err = spell_stack(pieces, view, i, spell, arg);
	if (!err)
		err = rank_pieces(pieces);
	while (pieces->all.count >> sorter.rank_bits)
		sorter.rank_bits++;
	if (!err)
		err = break_tie(&sorter, (struct tie){ pieces->order.at, pieces->order.count, 0 });
	while (!err && sorter.ties.count)
		err = break_tie(&sorter, sorter.ties.at[--sorter.ties.count]);
	vec_free(&sorter.ties);
	return err;
}

/* Sorted stacks lie all over memory. Fetching a batch at once lets their cache misses overlap. */
int pieces_visit(const struct pieces *pieces, const struct view *view,
		 int (*visit)(const struct sorted_line *line, void *arg), void *arg)
{
	struct sorted_line lines[BATCH];
	int err = 0;

	for (size_t first = 0; !err && first < pieces->order.count; first += BATCH) {
		const struct sorted_stack *order = pieces->order.at + first;
		size_t count = MIN(BATCH, pieces->order.count - first);

		for (size_t i = 0; i < count; i++) {
			view_prefetch(view, order[i].index);
			lines[i].same_as_next = order[i].same_as_next;
		}
		for (size_t i = 0; i < count; i++) {
			lines[i].value = view_value(view, order[i].index);
			lines[i].stack = view_stack(view, order[i].index);
			__builtin_prefetch(lines[i].stack.rest);
		}
		for (size_t i = 0; !err && i < count; i++)
			err = visit(&lines[i], arg);
	}
	return err;
}

void pieces_free(struct pieces *pieces)
{
	vec_for_each(piece, &pieces->all)
		free(piece->text);
	vec_free(&pieces->all);
	vec_free(&pieces->order);
	free(pieces->of_frame);
}
