// SPDX-License-Identifier: BSD-2-Clause
#include "formats/read.h"

#include <ctype.h>
#include <string.h>

#include "formats/perf_line.h"
#include "util/log.h"
#include "util/text.h"

#define PREVIEW_LINES 64
#define WHITE_SPACE " \t\r\n"

#define MAGIC(text) text, sizeof(text) - 1

/* What people pass by mistake. */
static const struct {
	const char *magic;
	size_t size;
	const char *advice;
} others[] = {
	{ MAGIC("PERFILE2"),
	  "is perf's binary data; run: perf script -i FILE | nettrace report -" },
	{ MAGIC("\xfd"
		"7zXZ"),
	  "is packed by xz; run: xzcat FILE | nettrace report -" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "is packed by zstd; run: zstdcat FILE | nettrace report -" },
	{ MAGIC("BZh91AY"), "is packed by bzip2; run: bzcat FILE | nettrace report -" },
	{ MAGIC("PK\x03\x04"), "is a zip archive; run: unzip -p FILE | nettrace report -" },
	{ MAGIC("<?xml"), "is a picture, not a profile; save a recording with -o FILE.json" },
	{ MAGIC("<svg"), "is a picture, not a profile; save a recording with -o FILE.json" },
};

enum kind {
	KIND_EMPTY,
	KIND_FOLDED,
	KIND_PERF_SCRIPT,
	KIND_PERF_REPORT,
	KIND_UNKNOWN,
};

/* "  11.78%  bash ..." */
static bool starts_with_percentage(const char *line)
{
	line += strspn(line, " ");
	return isdigit((unsigned char)*line) && line[strspn(line, "0123456789.,")] == '%';
}

/* A perf header with few fields, "bash 1234", is folded text too. Its other lines tell. */
static enum kind kind_of_line(const char *line, size_t length, enum kind so_far)
{
	struct perf_header header;

	if (text_in_list(line + strspn(line, "# "), "Overhead* Children*") && *line == '#')
		return KIND_PERF_REPORT;
	if (!length || line[strspn(line, " \t")] == '#')
		return so_far;
	if (so_far == KIND_EMPTY && starts_with_percentage(line))
		return KIND_PERF_REPORT;
	if (folded_has_count(line, length) && memchr(line, ';', length))
		return KIND_FOLDED;
	perf_parse_header(line, length, true, &header);
	if (perf_is_frame(line, length) || perf_header_is_certain(&header) ||
	    (*line == ' ' && (header.has_period || header.tid != NO_LABEL)))
		return KIND_PERF_SCRIPT;
	if (so_far == KIND_EMPTY && folded_has_count(line, length))
		return KIND_FOLDED;
	return so_far == KIND_EMPTY ? KIND_UNKNOWN : so_far;
}

static enum kind kind_of(const struct input *input)
{
	enum kind kind = KIND_EMPTY;
	const char *at = input->at, *line;
	size_t length, lines = 0;

	while (lines < PREVIEW_LINES && perf_preview_line(&at, input->end, &line, &length)) {
		kind = kind_of_line(line, length, kind);
		lines += length && *line != '#';
		if (kind == KIND_PERF_SCRIPT || kind == KIND_PERF_REPORT ||
		    (kind == KIND_FOLDED && memchr(line, ';', length)))
			break;
	}
	return kind;
}

/* Comments may fill the first window, and more. */
static int skip_comments(struct input *input)
{
	int result = 1;
	size_t length;
	char *line;

	while (result > 0 && kind_of(input) == KIND_EMPTY) {
		const char *last = memrchr(input->at, '\n', input->end - input->at);

		while (result > 0 && last && input->at <= last)
			result = input_line(input, &line, &length);
		if (result > 0 && input->end - input->at > MAX_LINE)
			return input_line(input, &line, &length);
		if (result > 0)
			result = input_fill(input);
	}
	return result;
}

static bool is_json(const char *text)
{
	text += strspn(text, WHITE_SPACE);
	return *text == '{' && strchr("\"}", text[1 + strspn(text + 1, WHITE_SPACE)]);
}

static int read_text(struct input *input, const char *event, struct profile *profile)
{
	int result = skip_comments(input);

	if (result < 0)
		return result;
	profile->imported = profile->series[MEASURE_CPU].present = true;
	profile->duration_ns = UNMEASURED;
	switch (kind_of(input)) {
	case KIND_EMPTY:
		log_warn("%s holds no samples", input->name);
		return 0;
	case KIND_FOLDED:
		return folded_read(input, profile);
	case KIND_PERF_SCRIPT:
		return perf_read(input, event, profile);
	case KIND_PERF_REPORT:
		return log_error(-EINVAL,
				 "%s is the text of `perf report`, which has no whole stacks; run: "
				 "perf script | nettrace report -",
				 input->name);
	default:
		if (input->end - input->at >= (1 << 17) && !memchr(input->at, '\n', 1 << 17))
			return folded_read(input, profile);
		return log_error(
			-EINVAL,
			"%s is not a recording, folded stacks or the text of `perf script`",
			input->name);
	}
}

static int read_input(struct input *input, const char *event, struct profile *profile)
{
	size_t size = input->end - input->at;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (size >= others[i].size && !memcmp(input->at, others[i].magic, others[i].size))
			return log_error(-EINVAL, "%s %s", input->name, others[i].advice);
	}
	if (memchr(input->at, '\0', size < 64 ? size : 64))
		return log_error(
			-EINVAL,
			"%s is binary, not a recording, folded stacks or the text of `perf "
			"script`; pprof files can be written, but not read",
			input->name);
	return is_json(input->at) ? recording_read(input, profile)
				  : read_text(input, event, profile);
}

int profile_read(int fd, const char *name, const char *event, struct profile **out)
{
	struct input input;
	int err = input_open(&input, fd, name);

	*out = profile_new();
	if (!err)
		err = *out ? read_input(&input, event, *out) : -ENOMEM;
	if (err == -EOVERFLOW)
		input_error(&input, "the counts add up to over 2^62, which is the limit");
	input_close(&input);
	return err;
}
