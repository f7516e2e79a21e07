// SPDX-License-Identifier: BSD-2-Clause
/* Folded stacks, for flamegraph.pl. The format has no escaping, so names are made safe instead. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/format.h"

struct line {
	const char *stack;
	struct view_value value;
};

struct folder {
	const struct profile *profile;
	bool annotate;
	vec(char) text;
	bool is_diff;
	map(struct view_value) lines; /* names that differ can be equal once they are safe */
};

static int append(struct folder *folder, const char *text)
{
	size_t length = strlen(text);
	char *copy = vec_extend(&folder->text, length);

	if (!copy)
		return -ENOMEM;
	mempcpy(copy, text, length);
	return 0;
}

/* flamegraph.pl would take a leaf that ends in a space and a number for a second count. */
static void make_safe(char *name, size_t length, bool is_root, bool is_leaf)
{
	size_t end = length;

	for (size_t i = 0; i < length; i++) {
		if (name[i] == ';')
			name[i] = ':';
	}
	while (end && strchr("0123456789.", name[end - 1]))
		end--;
	if (is_leaf && end && name[end - 1] == ' ')
		name[end - 1] = '_';
	if (is_root && (name[0] == '#' || name[0] == ' '))
		name[0] = '_';
}

static int append_frame(struct folder *folder, uint32_t frame, bool is_root, bool is_leaf)
{
	enum frame_kind kind = profile_frame_kind(folder->profile, frame);
	int err = is_root ? 0 : append(folder, ";");
	size_t start = folder->text.count;

	if (!err)
		err = append(folder, profile_frame_name(folder->profile, frame));
	if (err)
		return err;
	make_safe(folder->text.at + start, folder->text.count - start, is_root, is_leaf);
	if (!folder->annotate)
		return 0;
	return append(folder, kind == FRAME_KERNEL ? "_[k]" : kind == FRAME_INLINED ? "_[i]" : "");
}

static int fold(struct folder *folder, const struct view *view, size_t index)
{
	size_t depth;
	const uint32_t *frames = view_frames(view, index, &depth);
	struct view_value *total;

	folder->text.count = 0;
	for (size_t i = 0; i < depth; i++) {
		if (append_frame(folder, frames[i], i == 0, i + 1 == depth))
			return -ENOMEM;
	}
	total = map_put(&folder->lines, folder->text.at, folder->text.count);
	if (!total)
		return -ENOMEM;
	total->now += view_value(view, index).now;
	total->before += view_value(view, index).before;
	return 0;
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

static int print_sorted(const struct folder *folder, FILE *out)
{
	vec(struct line) lines = {};
	double before = 0;

	vec_for_each(value, &folder->lines.values) {
		if (vec_add(&lines, ((struct line){ map_key(&folder->lines, value), *value }))) {
			vec_free(&lines);
			return -ENOMEM;
		}
	}
	vec_sort(&lines, compare_lines);
	vec_for_each(line, &lines) {
		fputs(line->stack, out);
		/* Rounding the running sum keeps the total right, where most counts are 1. */
		if (folder->is_diff)
			fprintf(out, " %.0f", round(before + line->value.before) - round(before));
		before += line->value.before;
		fprintf(out, " %" PRIu64 "\n", line->value.now);
	}
	vec_free(&lines);
	return 0;
}

int folded_write(const struct result *result, FILE *out)
{
	struct folder folder = {
		.profile = result->profile,
		.annotate = result->options->annotate,
		.is_diff = result->diff,
	};
	struct view view;
	int err = result_view(result, &view);

	for (size_t i = 0; !err && i < view_count(&view); i++)
		err = fold(&folder, &view, i);
	if (!err)
		err = print_sorted(&folder, out);
	view_free(&view);
	vec_free(&folder.text);
	map_free(&folder.lines);
	return err;
}
