/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorts a view's stacks by their pieces: the texts that a writer gives their frames. */
#ifndef NETTRACE_FORMATS_PIECES_H
#define NETTRACE_FORMATS_PIECES_H

#include "view/merged.h"

/* A frame's text may depend on its place in the stack. */
enum piece_place {
	AT_ROOT = 1 << 0,
	AT_LEAF = 1 << 1,
	PIECE_PLACES = 1 << 2,
};

struct piece {
	char *text;
	uint32_t length;
	uint32_t rank; /* from 1, in strcmp()'s order; equal texts have the same */
};

struct sorted_stack {
	uint64_t key;	/* while sorting: the ranks of as many pieces as fit */
	uint32_t index; /* in the view */
	bool same_as_next;
};

/* Zeroed, it is empty. */
struct pieces {
	vec(struct piece) all;
	uint32_t (*of_frame)[PIECE_PLACES]; /* a piece's index plus one */
	vec(struct sorted_stack) order;	    /* stacks with the same pieces keep the view's order */
};

/* Gives a text to free(), or NULL. */
typedef char *(*piece_speller)(const struct profile *profile, uint32_t frame,
			       enum piece_place place, const void *arg);

/* Free @pieces even if this fails. */
int pieces_sort(struct pieces *pieces, const struct view *view, piece_speller spell,
		const void *arg);
/* A stack in its turn. */
struct sorted_line {
	struct view_stack stack;
	struct view_value value;
	bool same_as_next;
};

/* Calls @visit for each stack, in order, until that fails. */
int pieces_visit(const struct pieces *pieces, const struct view *view,
		 int (*visit)(const struct sorted_line *line, void *arg), void *arg);
void pieces_free(struct pieces *pieces);

static inline enum piece_place piece_place(const struct view_stack *stack, size_t i)
{
	return (i ? 0 : AT_ROOT) | (i + 1 == stack->depth ? AT_LEAF : 0);
}

static inline const struct piece *piece_at(const struct pieces *pieces,
					   const struct view_stack *stack, size_t i)
{
	return &pieces->all.at[pieces->of_frame[view_frame(stack, i)][piece_place(stack, i)] - 1];
}

#endif
