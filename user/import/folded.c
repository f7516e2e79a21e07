// SPDX-License-Identifier: BSD-2-Clause
/* Reads folded stacks. The first frame of each becomes its root. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "import/read.h"
#include "symbols/name.h"
#include "util/log.h"
#include "util/parse.h"
#include "util/text.h"

#define MILLION 1000000
/* Fractions are rounded away if that moves no more than one part in this many of the total. */
#define ROUNDING_PARTS 1000

struct reader {
	struct input *input;
	struct profile *profile;
	vec(uint32_t) frames;
	uint64_t lines, two_counts;
	bool has_tiny_fraction;
	struct series fractions; /* what the counts have after the point, in millionths */
};

/* Where the number at the end of @line starts, or 0 if there is none. */
static size_t count_start(const char *line, size_t length)
{
	size_t start = length;

	while (start && (isdigit((unsigned char)line[start - 1]) || line[start - 1] == '.'))
		start--;
	return start > 1 && isblank((unsigned char)line[start - 1]) && start < length &&
			       isdigit((unsigned char)line[start])
		       ? start
		       : 0;
}

bool folded_has_count(const char *line, size_t length)
{
	return count_start(line, length);
}

static int parse_count(struct reader *reader, char *text, uint64_t *count, uint64_t *millionths)
{
	char *fraction = strchr(text, '.');

	if (fraction && strchr(fraction + 1, '.'))
		return input_error(reader->input, "'%.40s' is no count", text);
	if (fraction)
		*fraction++ = '\0';
	if (parse_number(text, MAX_TOTAL, count))
		return -EOVERFLOW;
	for (uint64_t place = MILLION / 10; fraction && *fraction; place /= 10) {
		reader->has_tiny_fraction |= !place && *fraction != '0';
		*millionths += (*fraction++ - '0') * place;
	}
	return 0;
}

static int add_frame(struct reader *reader, char *name, bool is_function)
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
	if (is_function)
		name_strip(name);
	frame = profile_frame(reader->profile, name, kind);
	return frame < 0 ? frame : vec_add(&reader->frames, frame);
}

/*
 * Whether the first frame is a function, as in bpftrace's stacks: it and the leaf both have an
 * offset. Else it is a command, an interface or a VM, and "web+1" or "eth0@NS" must not be
 * stripped.
 */
static bool starts_with_function(char *stack)
{
	char *end = strchr(stack, ';');
	bool has_offset;

	if (!end || !name_has_offset(stack))
		return false;
	*end = '\0';
	has_offset = name_has_offset(stack);
	*end = ';';
	return has_offset;
}

static int add_line(struct reader *reader, char *line, size_t length)
{
	size_t end = count_start(line, length);
	struct sample_draft sample;
	uint64_t count = 0, millionths = 0;
	bool root_is_function;
	int result;

	if (!end)
		return input_error(reader->input,
				   "a folded stack must end in a space and a count, but "
				   "this one ends in '%s'; is the file cut off?",
				   line + (length > 30 ? length - 30 : 0));
	result = parse_count(reader, line + end, &count, &millionths);
	while (isblank((unsigned char)line[end - 1]))
		end--;
	line[end] = '\0';
	reader->lines++;
	reader->two_counts += folded_has_count(line, end);

	reader->frames.count = 0;
	root_is_function = starts_with_function(line);
	while (!result && line)
		result = add_frame(reader, strsep(&line, ";"),
				   reader->frames.count || root_is_function);
	if (result || !(count || millionths))
		return result;
	result = profile_stack(reader->profile, reader->frames.at + 1, reader->frames.count - 1);
	if (result < 0)
		return result;
	sample = sample_new(reader->frames.at[0], result);
	result = count ? series_add(&reader->profile->series[MEASURE_CPU], &sample, count) : 0;
	return result || !millionths ? result : series_add(&reader->fractions, &sample, millionths);
}

/* How many millionths rounding each stack's sum would move. */
static uint64_t rounding_error(const struct series *fractions)
{
	uint64_t error = 0;

	vec_for_each(sum, &fractions->samples.values)
		error += *sum % MILLION < MILLION / 2 ? *sum % MILLION : MILLION - *sum % MILLION;
	return error;
}

/* A profile holds whole numbers. If rounding would change the shares, it counts in millionths. */
static int add_fractions(struct reader *reader)
{
	struct series *series = &reader->profile->series[MEASURE_CPU];
	const struct series *fractions = &reader->fractions;
	uint64_t error = rounding_error(fractions), divisor = MILLION;
	double total = (double)series->total * MILLION + fractions->total;
	int err = 0;

	if ((double)error * ROUNDING_PARTS > total) {
		vec_for_each(value, &series->samples.values)
			*value *= MILLION;
		series->total *= MILLION;
		series->sample_count = total < MILLION ? 1 : llround(total / MILLION);
		text_copy(series->unit, sizeof(series->unit), "millionths");
		divisor = 1;
		log_info("%s: its counts have fractions, so they are shown in millionths",
			 reader->input->name);
	} else if (error) {
		log_warn(
			"%s: counts with a fraction were rounded, which moves at most 0.1%% of the total",
			reader->input->name);
	}
	if (reader->has_tiny_fraction && (divisor == 1 || !error))
		log_warn("%s: digits past the sixth after the point were left out",
			 reader->input->name);
	for (size_t i = 0; !err && i < series_count(fractions); i++) {
		struct sample_draft sample = sample_copy(series_sample(fractions, i));
		uint64_t value = (series_value(fractions, i) + divisor / 2) / divisor;

		if (value)
			err = series_add(series, &sample, value);
	}
	return err;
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
		err = log_error(
			-EINVAL,
			"%s has two counts a line, so it is a diff: give it to flamegraph.pl, "
			"or give nettrace the two profiles",
			input->name);
	if (!err)
		err = add_fractions(&reader);
	series_free(&reader.fractions);
	return err;
}
