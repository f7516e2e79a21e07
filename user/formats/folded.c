// SPDX-License-Identifier: BSD-2-Clause
/*
 * Folded stacks, for flamegraph.pl. The format has no escaping, so names are made safe instead.
 *
 * A line is a row of pieces: a frame's text, and a semicolon unless it is the leaf. No other piece
 * starts with one that has a semicolon, so lines sort as their pieces do, and need not be kept.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/format.h"
#include "formats/pieces.h"

struct folder {
	struct view view;
	struct pieces pieces;  /* names that differ can be equal once they are safe */
	struct view_value sum; /* of the stacks that make the next line */
	double before;	       /* of the lines so far */
	FILE *out;
};

/* flamegraph.pl would take a leaf that ends in a space and a number for a second count. */
static void make_safe(char *name, size_t length, enum piece_place place)
{
	size_t end = length;

	for (size_t i = 0; i < length; i++) {
		if (name[i] == ';')
			name[i] = ':';
	}
	while (end && strchr("0123456789.", name[end - 1]))
		end--;
	if (place & AT_LEAF && end && name[end - 1] == ' ')
		name[end - 1] = '_';
	if (place & AT_ROOT && (name[0] == '#' || name[0] == ' '))
		name[0] = '_';
}

static char *spell(const struct profile *profile, uint32_t frame, enum piece_place place,
		   const void *options)
{
	bool annotate = ((const struct view_options *)options)->annotate;
	enum frame_kind kind = annotate ? profile_frame_kind(profile, frame) : FRAME_PLAIN;
	const char *name = profile_frame_name(profile, frame);
	const char *mark = kind == FRAME_KERNEL ? "_[k]" : kind == FRAME_INLINED ? "_[i]" : "";
	char *text;

	if (asprintf(&text, "%s%s%s", name, mark, place & AT_LEAF ? "" : ";") < 0)
		return NULL;
	make_safe(text, strlen(name), place);
	return text;
}

static int print_line(const struct sorted_line *line, void *arg)
{
	struct folder *folder = arg;
	struct view_value *sum = &folder->sum;

	sum->now += line->value.now;
	sum->before += line->value.before;
	if (line->same_as_next)
		return 0;
	for (size_t i = 0; i < line->stack.depth; i++) {
		const struct piece *piece = piece_at(&folder->pieces, &line->stack, i);

		fwrite_unlocked(piece->text, 1, piece->length, folder->out);
	}
	/* Rounding the running sum keeps the total right, where most counts are 1. */
	if (folder->view.is_diff)
		fprintf(folder->out, " %.0f",
			round(folder->before + sum->before) - round(folder->before));
	folder->before += sum->before;
	fprintf(folder->out, " %" PRIu64 "\n", sum->now);
	*sum = (struct view_value){};
	return 0;
}

int folded_write(const struct result *result, FILE *out)
{
	struct folder folder = { .out = out };
	int err = result_view(result, &folder.view);

	if (!err)
		err = pieces_sort(&folder.pieces, &folder.view, spell, result->options);
	if (!err)
		err = pieces_visit(&folder.pieces, &folder.view, print_line, &folder);
	pieces_free(&folder.pieces);
	view_free(&folder.view);
	return err;
}
