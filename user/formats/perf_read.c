// SPDX-License-Identifier: BSD-2-Clause
/* Reads the text of `perf script`, a sample at a time. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "formats/perf_line.h"
#include "formats/read.h"
#include "symbols/name.h"
#include "util/log.h"
#include "util/text.h"

/* Most frame lines repeat, and are then looked up, not parsed. */
#define MAX_CACHED_LINES 131072
#define MAX_CACHED_LENGTH 200
#define MAX_EVENTS 256

/* What the start of the file shows of how it was printed. */
struct layout {
	bool has_headers, has_chains;
	bool has_tid, has_time, has_event, has_file; /* on every line */
};

struct reader {
	struct input *input;
	struct profile *profile;
	struct layout layout;
	const char *wanted_event;
	map(uint64_t) events; /* their numbers of samples */
	int chosen_event;
	map(uint32_t) lines; /* their frames */
	uint64_t first_ns, last_ns;
	bool has_periods;

	/* The sample being read. */
	enum {
		NO_SAMPLE,
		SKIPPED,
		WANTED
	} state;
	struct sample sample;
	uint64_t weight;
	int header_frame;
	vec(uint32_t) frames;
};

/* A command may start with '#', but not with "# ". Side-band records are no samples either. */
static bool is_comment(const char *line, size_t length)
{
	struct perf_header header;

	if (line[strspn(line, " \t")] != '#')
		return memmem(line, length, "PERF_RECORD_", strlen("PERF_RECORD_"));
	perf_parse_header(line, length, true, &header);
	return line[strspn(line, " \t") + 1] == ' ' || !header.has_time;
}

/* -F +srcline puts "  file.c:12" or "  file[address]" after each frame. */
static bool is_source_line(const char *line, size_t length)
{
	struct perf_header header;

	if (length < 4 || line[0] != ' ' || line[1] != ' ' || line[2] == ' ')
		return false;
	perf_parse_header(line, length, true, &header);
	return !perf_header_is_certain(&header) &&
	       (memchr(line, ':', length) || line[length - 1] == ']');
}

static void find_layout(const struct input *input, struct layout *layout)
{
	const char *at = input->at, *line;
	struct perf_header header;
	struct perf_frame frame;
	size_t length, frames = 0, headers = 0, tids = 0;
	bool any_blank = false, any_tab = false;

	while (headers < 256 && perf_preview_line(&at, input->end, &line, &length) &&
	       (at[-1] == '\n' || !headers)) {
		any_blank |= !length && frames;
		if (!length || is_comment(line, length) || is_source_line(line, length))
			continue;
		if (perf_is_frame(line, length)) {
			perf_parse_frame(line, length, &frame);
			any_tab |= *line == '\t';
			if (!frames++)
				layout->has_file = frame.file.at;
			continue;
		}
		perf_parse_header(line, length, true, &header);
		tids += header.tid != NO_LABEL || memmem(line, length, " -1", 3);
		if (headers++)
			continue;
		layout->has_time = header.has_time;
		layout->has_event = header.event.length;
	}
	layout->has_headers = headers;
	/* With neither headers nor call graphs, each line looks like a frame but is a sample. */
	layout->has_chains = headers ? frames : any_tab || any_blank;
	/* A few corrupt lines must not change how the rest are read. */
	layout->has_tid = tids >= headers - headers / 10;
}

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
		return input_error(reader->input,
				   "this frame has no (file) as the others do; is the "
				   "file cut off or corrupt?");
	if (span_has(frame.file, "kernel.kallsyms") || span_has(frame.file, "vmlinux") ||
	    span_has(frame.file, ".ko") ||
	    (frame.address.length == 16 && !memcmp(frame.address.at, "ffff", 4)))
		kind = FRAME_KERNEL;
	if (frame.file.length == strlen("inlined") && span_has(frame.file, "inlined"))
		kind = FRAME_INLINED;

	snprintf(name, sizeof(name), "%.*s", (int)frame.symbol.length, frame.symbol.at);
	if ((!*name || !strcmp(name, "[unknown]")) && frame.file.length) {
		const char *slash = memrchr(frame.file.at, '/', frame.file.length);
		const char *base = slash ? slash + 1 : frame.file.at;

		snprintf(name, sizeof(name), *base == '[' ? "%.*s" : "[%.*s]",
			 (int)(frame.file.at + frame.file.length - base), base);
	} else if (!*name) {
		snprintf(name, sizeof(name), "0x%.*s", (int)frame.address.length, frame.address.at);
	} else if (!text_ends(name, "@plt")) {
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
	if (frame < 0)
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
	return stack < 0 ? stack : series_add(series, &reader->sample, reader->weight);
}

/* Gives whether samples of this event are wanted, or a negative errno. */
static int note_event(struct reader *reader, struct span event)
{
	uint64_t *count = map_put(&reader->events, event.at ? event.at : "", event.length);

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

static int read_header(struct reader *reader, const char *line, size_t length)
{
	struct layout *layout = &reader->layout;
	struct perf_header header;

	perf_parse_header(line, length, layout->has_tid, &header);
	if (!layout->has_headers || (layout->has_time && !header.has_time) ||
	    (layout->has_event && !header.event.length))
		return input_error(reader->input,
				   "'%.60s' is neither a frame nor a sample's header like "
				   "the first; is the file cut off or corrupt?",
				   line);
	if (!layout->has_chains && header.frame.length && reader->state == NO_SAMPLE)
		layout->has_file = line[length - 1] == ')' && memmem(line, length, " (", 2);
	return start_sample(reader, &header);
}

static int read_frame(struct reader *reader, const char *line, size_t length)
{
	static const struct perf_header none = { .pid = NO_LABEL,
						 .tid = NO_LABEL,
						 .cpu = NO_LABEL };
	int result = 0;

	if (reader->state == NO_SAMPLE && reader->layout.has_headers)
		return input_error(reader->input,
				   "a frame comes before any sample's header; is the "
				   "file's start cut off?");
	if (reader->state == NO_SAMPLE ||
	    (!reader->layout.has_headers && !reader->layout.has_chains))
		result = start_sample(reader, &none);
	if (result || reader->state != WANTED)
		return result;
	if (reader->frames.count == MAX_DEPTH)
		return input_error(reader->input,
				   "the stack is over %d frames deep, which is the limit",
				   MAX_DEPTH);
	result = frame_of(reader, line, length);
	return result < 0 ? result : vec_add(&reader->frames, result);
}

static int read_line(struct reader *reader, const char *line, size_t length)
{
	const struct layout *layout = &reader->layout;

	if (!length)
		return layout->has_headers ? 0 : finish_sample(reader);
	if ((layout->has_chains || !layout->has_headers || *line == '\t') &&
	    perf_is_frame(line, length))
		return read_frame(reader, line, length);
	if (is_comment(line, length) || is_source_line(line, length))
		return 0;
	return read_header(reader, line, length);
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
	if (reader->last_ns > reader->first_ns && reader->last_ns - reader->first_ns <= MAX_TOTAL)
		reader->profile->duration_ns = reader->last_ns - reader->first_ns;
	return 0;
}

int perf_read(struct input *input, const char *event, struct profile *profile)
{
	struct reader reader = { .input = input,
				 .profile = profile,
				 .wanted_event = event,
				 .chosen_event = -1,
				 .first_ns = UINT64_MAX };
	int result, err = 0;
	size_t length;
	char *line;

	find_layout(input, &reader.layout);
	while (!err && (result = input_line(input, &line, &length)))
		err = result < 0 ? result : read_line(&reader, line, length);
	if (!err)
		err = finish_sample(&reader);
	if (!err)
		err = describe(&reader);
	map_free(&reader.events);
	map_free(&reader.lines);
	vec_free(&reader.frames);
	return err;
}
