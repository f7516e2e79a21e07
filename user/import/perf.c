// SPDX-License-Identifier: BSD-2-Clause
/* Reads the text of `perf script`, a sample at a time. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "import/perf_event.h"
#include "import/perf_layout.h"
#include "import/read.h"
#include "profile/timeline.h"
#include "symbols/name.h"
#include "util/log.h"
#include "util/text.h"

/* Most frame lines repeat, and are then looked up, not parsed. */
#define MAX_CACHED_LINES 131072
#define MAX_CACHED_LENGTH 200
#define MAX_EVENTS 256
/* Timestamps that span more are not of one capture. */
#define MAX_SPAN_NS (SLICE_NS << 28)

struct reader {
	struct input *input;
	struct profile *profile;
	struct perf_layout layout;
	const char *wanted_event;
	map(uint64_t) events; /* the number of samples, by event */
	int chosen_event;
	map(uint32_t) lines; /* a cache of frames, by the text of their line */
	uint64_t first_ns, last_ns;
	uint64_t origin_ns; /* of the first sample in the file, or UINT64_MAX */
	bool has_periods;
	bool after_frame;
	/* The line of a frame with no file: an error unless the next line is its srcline. */
	uint64_t bare_line;
	size_t blank_lines; /* in a row */
	uint64_t strays;    /* lines that belong to no sample */
	char first_stray[96];

	/* The sample being read. */
	enum {
		NO_SAMPLE,
		SKIPPED,
		WANTED
	} state;
	struct sample_draft sample;
	uint64_t weight;
	uint32_t slice;
	int header_frame;
	vec(uint32_t) frames;
};

static const struct perf_header no_header = { .pid = NO_LABEL, .tid = NO_LABEL, .cpu = NO_LABEL };

static bool span_has(struct span span, const char *text)
{
	return span.length && memmem(span.at, span.length, text, strlen(text));
}

static int parse_frame(struct reader *reader, const char *line, size_t length)
{
	enum frame_kind kind = FRAME_USER;
	struct perf_frame frame;
	char name[NAME_SIZE];

	perf_parse_frame(line, length, &frame);
	if (reader->layout.has_file && !frame.file.at)
		reader->bare_line = reader->input->line;
	if (span_has(frame.file, "kernel.kallsyms") || span_has(frame.file, "vmlinux") ||
	    span_has(frame.file, ".ko") ||
	    (frame.address.length == 16 && !memcmp(frame.address.at, "ffff", 4)))
		kind = FRAME_KERNEL;
	if (perf_frame_is_inlined(&frame))
		kind = FRAME_INLINED;

	snprintf(name, sizeof(name), "%.*s", (int)frame.symbol.length, frame.symbol.at);
	if ((!*name || !strcmp(name, "[unknown]")) && frame.file.at && frame.file.length) {
		const char *slash = memrchr(frame.file.at, '/', frame.file.length);
		const char *base = slash ? slash + 1 : frame.file.at;

		snprintf(name, sizeof(name), *base == '[' ? "%.*s" : "[%.*s]",
			 (int)(frame.file.at + frame.file.length - base), base);
	} else if (!*name) {
		snprintf(name, sizeof(name), "0x%.*s", (int)frame.address.length, frame.address.at);
	} else {
		name_strip(name);
	}
	return profile_frame(reader->profile, name, kind);
}

static int frame_of(struct reader *reader, const char *line, size_t length)
{
	uint32_t *cached;
	int frame;

	if (length > MAX_CACHED_LENGTH)
		return parse_frame(reader, line, length);
	cached = map_get(&reader->lines, line, length);
	if (cached)
		return *cached;
	frame = parse_frame(reader, line, length);
	if (frame < 0 || reader->bare_line)
		return frame;
	if (reader->lines.values.count == MAX_CACHED_LINES)
		map_free(&reader->lines);
	cached = map_put(&reader->lines, line, length);
	if (!cached)
		return -ENOMEM;
	*cached = frame;
	return frame;
}

static int finish_sample(struct reader *reader)
{
	struct series *series = &reader->profile->series[MEASURE_CPU];
	bool wanted = reader->state == WANTED;
	int stack;

	reader->state = NO_SAMPLE;
	if (!wanted)
		return 0;
	if (!reader->frames.count) {
		int frame = reader->header_frame >= 0
				    ? reader->header_frame
				    : profile_frame(reader->profile, FRAME_NO_STACK, FRAME_MARKER);

		if (frame < 0 || vec_add(&reader->frames, frame))
			return -ENOMEM;
	}
	for (size_t i = 0, j = reader->frames.count - 1; i < j; i++, j--) {
		uint32_t leaf = reader->frames.at[i];

		reader->frames.at[i] = reader->frames.at[j];
		reader->frames.at[j] = leaf;
	}
	stack = profile_stack(reader->profile, reader->frames.at, reader->frames.count);
	reader->sample.stack = stack;
	series->sample_count++;
	return stack < 0 ? stack
			 : series_add_at(series, &reader->sample, reader->weight, reader->slice);
}

/* Gives whether samples of this event are wanted, or a negative errno. */
static int note_event(struct reader *reader, struct span event)
{
	char buffer[EVENT_NAME_SIZE];
	uint64_t *count;

	if (!reader->wanted_event || !strchr(reader->wanted_event, '/'))
		event = perf_event_without_pmu(event, buffer);
	count = map_put(&reader->events, event.at ? event.at : "", event.length);
	if (!count)
		return -ENOMEM;
	if (reader->events.values.count > MAX_EVENTS)
		return input_error(reader->input, "there are over %d events, which is the limit",
				   MAX_EVENTS);
	if (!(*count)++ && reader->chosen_event < 0 &&
	    (!reader->wanted_event ||
	     event_matches(map_key(&reader->events, count), reader->wanted_event)))
		reader->chosen_event = count - reader->events.values.at;
	return reader->chosen_event == count - reader->events.values.at;
}

/* perf script sorts by time. A sample that is out of order all the same joins the first slice. */
static uint32_t slice_of(struct reader *reader, const struct perf_header *header)
{
	uint64_t since;

	if (!header->has_time)
		return NO_SLICE;
	if (reader->origin_ns == UINT64_MAX)
		reader->origin_ns = header->time_ns;
	since = header->time_ns > reader->origin_ns ? header->time_ns - reader->origin_ns : 0;
	return since < MAX_SPAN_NS ? since / SLICE_NS : NO_SLICE;
}

static int start_sample(struct reader *reader, const struct perf_header *header)
{
	int root, result = finish_sample(reader);
	char comm[256];

	if (!result)
		result = note_event(reader, header->event);
	reader->state = result > 0 ? WANTED : SKIPPED;
	if (result <= 0)
		return result;

	*(char *)mempcpy(comm, header->comm.at ? header->comm.at : "",
			 header->comm.length < sizeof(comm) ? header->comm.length
							    : sizeof(comm) - 1) = '\0';
	root = profile_frame(reader->profile, *comm ? comm : ROOT_UNKNOWN,
			     *comm ? FRAME_COMMAND : FRAME_MARKER);
	if (root < 0)
		return root;
	reader->sample = sample_new(root, 0);
	reader->sample.labels[LABEL_COMM] =
		*comm ? profile_frame_string(reader->profile, root) : NO_LABEL;
	reader->sample.labels[LABEL_PID] = header->pid;
	reader->sample.labels[LABEL_TID] = header->tid;
	reader->sample.labels[LABEL_CPU] = header->cpu;
	reader->weight = header->has_period ? header->period : 1;
	reader->slice = slice_of(reader, header);
	reader->has_periods |= header->has_period;
	if (header->has_time && header->time_ns < reader->first_ns)
		reader->first_ns = header->time_ns;
	if (header->has_time && header->time_ns > reader->last_ns)
		reader->last_ns = header->time_ns;

	reader->frames.count = 0;
	reader->header_frame = -1;
	if (!header->frame.length)
		return 0;
	reader->header_frame = frame_of(reader, header->frame.at, header->frame.length);
	return reader->header_frame < 0 ? reader->header_frame : 0;
}

static int skip_stray(struct reader *reader, const char *line)
{
	if (!reader->strays++)
		snprintf(reader->first_stray, sizeof(reader->first_stray),
			 "line %" PRIu64 ", '%.60s'", reader->input->line, line);
	return 0;
}

/*
 * Text above the first sample is a title or a prompt. Further down it may be a damaged header,
 * whose frames would join the sample before, so only perf's own messages are skipped there.
 */
static int read_header(struct reader *reader, const char *line, size_t length)
{
	struct perf_layout *layout = &reader->layout;
	struct perf_header header;
	bool fits;

	perf_parse_header(line, length, layout->has_tid, &header);
	fits = perf_header_fits(layout, &header);
	if ((!fits && !reader->events.values.count) ||
	    (!header.has_exact_time && perf_is_message(line, length)))
		return skip_stray(reader, line);
	if (!fits)
		return input_error(reader->input,
				   "'%.60s' is neither a frame nor a sample's header like "
				   "the first; is the file cut off or corrupt?",
				   line);
	reader->after_frame = header.frame.length;
	return start_sample(reader, &header);
}

static int read_frame(struct reader *reader, const char *line, size_t length)
{
	int result = 0;

	reader->after_frame = true;
	if (reader->state == NO_SAMPLE && reader->layout.has_headers)
		return input_error(reader->input,
				   "a frame comes before any sample's header; is the "
				   "file's start cut off?");
	if (reader->state == NO_SAMPLE ||
	    (!reader->layout.has_headers && !reader->layout.has_chains))
		result = start_sample(reader, &no_header);
	if (result || reader->state != WANTED)
		return result;
	if (reader->frames.count == MAX_DEPTH)
		return input_error(reader->input,
				   "the stack is over %d frames deep, which is the limit",
				   MAX_DEPTH);
	result = frame_of(reader, line, length);
	return result < 0 ? result : vec_add(&reader->frames, result);
}

/* With no headers, a blank line comes before and after each chain, even an empty one. */
static int read_blank(struct reader *reader)
{
	int err = 0;

	if (reader->layout.has_headers)
		return 0;
	if (reader->layout.has_blank_pairs && ++reader->blank_lines > 2 && reader->blank_lines % 2)
		err = start_sample(reader, &no_header);
	return err ? err : finish_sample(reader);
}

/* Under -F +srcline, "(inlined)" moves from the frame's line to this one. */
static int mark_inlined(struct reader *reader)
{
	char name[NAME_SIZE];
	uint32_t *last;
	int frame;

	reader->bare_line = 0;
	if (reader->state != WANTED || !reader->frames.count)
		return 0;
	last = &reader->frames.at[reader->frames.count - 1];
	text_copy(name, sizeof(name), profile_frame_name(reader->profile, *last));
	frame = profile_frame(reader->profile, name, FRAME_INLINED);
	*last = frame;
	return frame < 0 ? frame : 0;
}

static int check_bare_frame(struct reader *reader)
{
	if (!reader->bare_line)
		return 0;
	reader->input->line = reader->bare_line;
	return input_error(
		reader->input,
		"this frame has no (file) as the others do; is the file cut off or corrupt?");
}

static int read_line(struct reader *reader, const char *line, size_t length)
{
	const struct perf_layout *layout = &reader->layout;
	bool after_frame = reader->after_frame;

	reader->after_frame = false;
	if (after_frame && perf_is_source_line(line, length))
		return perf_says_inlined(line, length) ? mark_inlined(reader) : 0;
	if (reader->bare_line)
		return check_bare_frame(reader);
	if (!length)
		return read_blank(reader);
	if ((layout->has_chains || !layout->has_headers || *line == '\t') &&
	    perf_is_frame(line, length)) {
		reader->blank_lines = 0;
		return read_frame(reader, line, length);
	}
	return perf_is_comment(line, length) ? 0 : read_header(reader, line, length);
}

static int describe(struct reader *reader)
{
	struct series *series = &reader->profile->series[MEASURE_CPU];
	char others[512] = "";
	const char *event;

	vec_for_each(count, &reader->events.values) {
		if (count - reader->events.values.at != reader->chosen_event)
			text_append(others, sizeof(others), "%s%s (%" PRIu64 " samples)",
				    *others ? ", " : "",
				    (const char *)map_key(&reader->events, count), *count);
	}
	if (reader->chosen_event < 0)
		return !*others ? 0
				: log_error(-ENOENT, "%s has no event '%s'; it has %s",
					    reader->input->name, reader->wanted_event, others);
	event = intern_get(&reader->events.keys, reader->chosen_event);
	if (*others && !reader->wanted_event)
		log_info("%s has several events: using %s, the first; -e picks from the others: %s",
			 reader->input->name, event, others);

	text_copy(series->event, sizeof(series->event), event);
	text_clean(series->event);
	if (reader->has_periods &&
	    (event_matches(event, "cpu-clock") || event_matches(event, "task-clock")))
		series->period_ns = 1;
	if (reader->has_periods)
		text_copy(series->unit, sizeof(series->unit),
			  series->period_ns == 1 ? UNIT_NANOSECONDS : UNIT_EVENTS);
	if (reader->last_ns <= reader->first_ns ||
	    reader->last_ns - reader->first_ns > MAX_TOTAL / 2)
		return 0;
	reader->profile->duration_ns = reader->last_ns - reader->first_ns;
	/* The first sample stands for the period before it. */
	if (series->period_ns == 1)
		reader->profile->duration_ns += series->total / series->sample_count;
	if (reader->profile->duration_ns < MAX_SPAN_NS &&
	    reader->origin_ns - reader->first_ns < SLICE_NS)
		reader->profile->timeline =
			(struct timeline){ .end_ns = reader->profile->duration_ns + 1, .width = 1 };
	return 0;
}

int perf_read(struct input *input, const char *event, struct profile *profile)
{
	struct reader reader = { .input = input,
				 .profile = profile,
				 .wanted_event = event,
				 .chosen_event = -1,
				 .blank_lines = 1,
				 .first_ns = UINT64_MAX,
				 .origin_ns = UINT64_MAX };
	int result, err = 0;
	size_t length;
	char *line;

	perf_find_layout(input->at, input->end, &reader.layout);
	while (!err && (result = input_line(input, &line, &length)))
		err = result < 0 ? result : read_line(&reader, line, length);
	if (!err)
		err = check_bare_frame(&reader);
	if (!err)
		err = finish_sample(&reader);
	if (!err)
		err = describe(&reader);
	if (!err && reader.strays)
		log_warn("%s: skipped %" PRIu64 " %s part of no sample, starting with %s",
			 input->name, reader.strays,
			 reader.strays == 1 ? "line that is" : "lines that are",
			 reader.first_stray);
	map_free(&reader.events);
	map_free(&reader.lines);
	vec_free(&reader.frames);
	return err;
}
