// SPDX-License-Identifier: BSD-2-Clause
/* Reads folded stacks. The first frame of each becomes its root. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "formats/read.h"
#include "util/log.h"
#include "util/parse.h"
#include "util/text.h"

struct reader {
	struct input *input;
	struct profile *profile;
	vec(uint32_t) frames;
	uint64_t lines, two_counts, rounded;
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Where the number at the end of @line starts, or 0 if there is none. */
static size_t count_start(const char *line, size_t length)
{
	size_t start = length;

	while (start && (isdigit((unsigned char)line[start - 1]) || line[start - 1] == '.'))
		start--;
	return start > 1 && is_blank(line[start - 1]) && start < length &&
			       isdigit((unsigned char)line[start])
		       ? start
		       : 0;
}

bool folded_has_count(const char *line, size_t length)
{
	return count_start(line, length);
}

static int parse_count(struct reader *reader, char *text, uint64_t *count)
{
	char *fraction = strchr(text, '.');

	if (fraction && strchr(fraction + 1, '.'))
		return input_error(reader->input, "'%.40s' is no count", text);
	if (fraction)
		*fraction++ = '\0';
	if (parse_number(text, MAX_TOTAL, count))
		return -EOVERFLOW;
	if (fraction && fraction[strspn(fraction, "0")]) {
		*count += *fraction >= '5';
		reader->rounded++;
	}
	return 0;
}

static int add_frame(struct reader *reader, char *name)
{
	enum frame_kind kind = reader->frames.count ? FRAME_PLAIN : FRAME_COMMAND;
	int frame;

	if (reader->frames.count > MAX_DEPTH)
		return input_error(reader->input,
				   "its stack is over %d frames deep, which is the limit",
				   MAX_DEPTH);
	if (text_ends(name, "_[k]") || text_ends(name, "_[i]")) {
		kind = text_ends(name, "_[k]") ? FRAME_KERNEL : FRAME_INLINED;
		name[strlen(name) - strlen("_[k]")] = '\0';
	} else if (name[0] == '[' && text_ends(name, "]") && !strpbrk(name, "+.")) {
		kind = FRAME_MARKER;
	}
	frame = profile_frame(reader->profile, name, kind);
	return frame < 0 ? frame : vec_add(&reader->frames, frame);
}

static int add_line(struct reader *reader, char *line, size_t length)
{
	size_t end = count_start(line, length);
	struct sample sample;
	uint64_t count = 0;
	int result;

	if (!end)
		return input_error(reader->input,
				   "a folded stack must end in a space and a count, but "
				   "this one ends in '%s'; is the file cut off?",
				   line + (length > 30 ? length - 30 : 0));
	result = parse_count(reader, line + end, &count);
	while (is_blank(line[end - 1]))
		end--;
	line[end] = '\0';
	reader->lines++;
	reader->two_counts += folded_has_count(line, end);

	reader->frames.count = 0;
	while (!result && line)
		result = add_frame(reader, strsep(&line, ";"));
	if (result || !count)
		return result;
	result = profile_stack(reader->profile, reader->frames.at + 1, reader->frames.count - 1);
	sample = sample_new(reader->frames.at[0], result);
	return result < 0 ? result
			  : series_add(&reader->profile->series[MEASURE_CPU], &sample, count);
}

int folded_read(struct input *input, struct profile *profile)
{
	struct reader reader = { .input = input, .profile = profile };
	int result, err = 0;
	size_t length;
	char *line;

	while (!err && (result = input_line(input, &line, &length))) {
		size_t indent = result > 0 ? strspn(line, " \t") : 0;

		if (result < 0)
			err = result;
		else if (length && line[indent] != '#')
			err = add_line(&reader, line + indent, length - indent);
	}
	vec_free(&reader.frames);
	if (!err && reader.lines > 1 && reader.two_counts == reader.lines)
		return log_error(
			-EINVAL,
			"%s has two counts a line, so it is a diff: give it to flamegraph.pl, "
			"or give nettrace the two profiles",
			input->name);
	if (!err && reader.rounded)
		log_warn("%s: %" PRIu64 " counts had a fraction, and were rounded", input->name,
			 reader.rounded);
	return err;
}
