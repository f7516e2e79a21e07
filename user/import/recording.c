// SPDX-License-Identifier: BSD-2-Clause
/* Reads a recording, a stack at a time. Members that it does not know are left alone. */
#include <string.h>

#include "import/attributes.h"
#include "import/read.h"
#include "import/recording_reader.h"
#include "profile/pause.h"
#include "util/log.h"
#include "util/text.h"

#define MAX_MEMBERS 64

typedef void (*element_taker)(struct recording_reader *reader, const struct token *element);

struct array_visit {
	struct recording_reader *reader;
	element_taker take;
};

static enum frame_kind take_kind(struct recording_reader *reader, const struct token *object,
				 const char *key, enum frame_kind otherwise)
{
	const char *name = reader_text(reader, object, key);

	for (enum frame_kind kind = 0; *name && kind < FRAME_KINDS; kind++) {
		if (!strcmp(name, frame_kind_names[kind]))
			return kind;
	}
	return otherwise;
}

static void take_frame(struct recording_reader *reader, const struct token *frame)
{
	enum frame_kind kind = take_kind(reader, frame, "kind", FRAME_PLAIN);
	uint32_t id = reader_keep(
		reader, profile_frame(reader->profile, reader_text(reader, frame, "name"), kind));

	if (!token_is(token_get(frame, "name"), TOKEN_STRING))
		reader_fail(reader, "name", "a string");
	reader_keep(reader, vec_add(&reader->frames, id));
}

static uint32_t take_frames(struct recording_reader *reader, const struct token *frames)
{
	uint32_t stack[MAX_DEPTH];
	size_t depth = 0;

	/* An array of numbers has a token for each, and two of its own. */
	if (!frames || frames->span > MAX_DEPTH + 2) {
		reader_fail(reader, "frames",
			    "an array of at most 4096 numbers, which is the limit");
		return 0;
	}
	token_for_each(number, frames) {
		if (number->type == TOKEN_INTEGER &&
		    (uint64_t)number->integer < reader->frames.count)
			stack[depth++] = reader->frames.at[number->integer];
		else
			reader_fail(reader, "frames",
				    "indexes of the \"frames\" that come before \"profiles\"");
	}
	return reader_keep(reader, profile_stack(reader->profile, stack, depth));
}

/* Older recordings have no label "path". All their network work is receive work. */
static bool lacks_path(const struct recording_reader *reader, const struct sample_draft *sample)
{
	const struct profile *profile = reader->profile;

	return sample->labels[LABEL_PATH] == NO_LABEL &&
	       !token_flag(token_get(reader_top(reader), "target"), "imported") &&
	       (profile_frame_kind(profile, sample->root) == FRAME_INTERFACE ||
		profile_is_marker(profile, sample->root, ROOT_SHARED) ||
		profile_is_marker(profile, sample->root, ROOT_UNKNOWN));
}

static void take_labels(struct recording_reader *reader, const struct token *labels,
			struct sample_draft *sample)
{
	token_for_each_key(key, labels) {
		const struct token *value = token_next(key);
		const char *name = token_text(key);
		int label = label_by_name(name);

		if (label < 0 || !recording_has_label(label))
			continue;
		if (value->type == TOKEN_NULL)
			sample->labels[label] = NO_LABEL;
		else if (label_types[label].type == VALUE_TEXT)
			reader_keep(reader, sample_set_text(reader->profile, sample, label,
							    reader_as_text(reader, value, name)));
		else
			sample->labels[label] = reader_as_number(reader, value, name, UINT32_MAX);
	}
}

static void take_stack(struct recording_reader *reader, const struct token *stack)
{
	const struct token *labels = reader_member(reader, stack, "labels", TOKEN_OBJECT);
	uint64_t value = reader_number(reader, stack, "value", MAX_TOTAL);
	const char *root = reader_text(reader, stack, "root");
	struct sample_draft sample = sample_new(
		0, take_frames(reader, reader_member(reader, stack, "frames", TOKEN_ARRAY)));

	take_labels(reader, labels, &sample);
	if (!*root || value == UNMEASURED)
		reader_fail(reader, *root ? "value" : "root", "there");
	sample.root = reader_keep(
		reader,
		profile_frame(reader->profile, root,
			      take_kind(reader, stack, "root_kind",
					recording_usual_kind(root, draft_sample(&sample)))));
	if (!reader->err && lacks_path(reader, &sample))
		reader_keep(reader, sample_set_text(reader->profile, &sample, LABEL_PATH, PATH_RX));
	if (!reader->err)
		reader_keep(reader, attributes_parse(reader->profile, &sample));
	reader_add_sliced(reader, &reader->body, &sample, value, stack, "slices");
}

static int visit_element(const char *key, void *arg)
{
	const struct array_visit *visit = arg;
	const struct token *element;

	(void)key;
	reader_keep(visit->reader, json_stream_value(&visit->reader->stream, &element));
	if (!visit->reader->err)
		visit->take(visit->reader, element);
	return visit->reader->err;
}

static int take_each(struct recording_reader *reader, element_taker take)
{
	return json_stream_array(&reader->stream, visit_element,
				 &(struct array_visit){ reader, take });
}

static int keep_member(struct recording_reader *reader, struct tokens *object, const char *key)
{
	const struct token *value;
	int err = json_stream_value(&reader->stream, &value);
	size_t members = 0;

	if (err)
		return err;
	token_for_each_key(kept, tokens_object(object))
		members++;
	return members < MAX_MEMBERS ? tokens_add_member(object, key, value)
				     : input_error(reader->stream.input,
						   "this is JSON, but not a nettrace recording");
}

static int visit_series_member(const char *key, void *arg)
{
	struct recording_reader *reader = arg;

	return strcmp(key, "stacks") ? keep_member(reader, &reader->head, key)
				     : take_each(reader, take_stack);
}

static void describe_series(struct recording_reader *reader, enum measure measure)
{
	const struct token *losses =
		reader_member(reader, reader_head(reader), "losses", TOKEN_OBJECT);
	uint64_t samples = reader_number(reader, reader_head(reader), "sample_count", MAX_TOTAL);
	struct series *series = &reader->body;

	series->present = true;
	reader_copy(reader, reader_head(reader), "event", series->event, sizeof(series->event));
	reader_copy(reader, reader_head(reader), "unit", series->unit, sizeof(series->unit));
	if (!series->unit[0])
		text_copy(series->unit, sizeof(series->unit), measure_types[measure].unit);
	series->period_ns = reader_number(reader, reader_head(reader), "period_ns", MAX_TOTAL);
	if (!series->period_ns ||
	    (series->period_ns != UNMEASURED && series->total > INT64_MAX / series->period_ns))
		reader_fail(reader, "period_ns", "neither 0 nor huge");
	series->sample_count = samples == UNMEASURED ? 0 : samples;
	for (size_t i = 0; i < LOSSES; i++) {
		uint64_t lost = reader_number(reader, losses, loss_types[i].name, MAX_TOTAL);

		series->losses[i] = lost == UNMEASURED ? 0 : lost;
	}
}

static void take_pauses(struct recording_reader *reader, enum measure measure)
{
	uint64_t paused = reader_number(reader, reader_head(reader), "paused_ns", MAX_TOTAL);
	struct sample_draft sample = {};

	if (paused == UNMEASURED || !paused)
		return;
	reader_keep(reader, pause_sample(reader->profile, measure, &sample));
	reader_add_sliced(reader, &reader->profile->pauses, &sample, paused, reader_head(reader),
			  "paused_slices");
}

static int visit_series(const char *key, void *arg)
{
	struct recording_reader *reader = arg;
	struct profile *profile = reader->profile;
	const char *name;
	int measure;

	(void)key;
	reader->head.all.count = 0;
	reader_keep(reader, json_stream_object(&reader->stream, visit_series_member, reader));
	name = reader_text(reader, reader_head(reader), "measure");
	measure = measure_by_name(name);
	if (!*name || (measure >= 0 && profile->series[measure].present))
		reader_fail(reader, "measure", "there, and differ in each profile");
	if (!reader->err && measure < 0)
		log_warn("%s has the measure '%s', which only a newer nettrace knows",
			 reader->stream.input->name, name);
	if (!reader->err && measure >= 0) {
		describe_series(reader, measure);
		take_pauses(reader, measure);
		profile->series[measure] = reader->body;
		reader->body = (struct series){};
		if (!reader->series_read++)
			profile->first_measure = measure;
	}
	series_clear(&reader->body);
	return reader->err;
}

static int check_version(struct recording_reader *reader, bool at_end)
{
	const struct token *format = token_get(reader_top(reader), "format");
	const struct token *version = token_get(reader_top(reader), "version");
	const char *name = reader->stream.input->name;

	if (!at_end && !(format && version))
		return 0;
	if (!token_is(format, TOKEN_STRING) || strcmp(token_text(format), RECORDING_FORMAT) != 0 ||
	    token_number(version) < 1)
		return log_error(-EINVAL, "%s is JSON, but not a nettrace recording", name);
	if (token_number(version) > RECORDING_VERSION)
		return log_error(
			-EINVAL,
			"%s is a recording of version %g, and this nettrace reads up to version "
			"%d; use a newer nettrace",
			name, token_number(version), RECORDING_VERSION);
	return 0;
}

static int visit_member(const char *key, void *arg)
{
	struct recording_reader *reader = arg;
	int err;

	if (!strcmp(key, "interfaces"))
		return take_each(reader, reader_take_interface);
	if (!strcmp(key, "cpus"))
		return take_each(reader, reader_take_cpu);
	if (!strcmp(key, "interrupts"))
		return take_each(reader, reader_take_vector);
	if (!strcmp(key, "facts"))
		return take_each(reader, reader_take_fact);
	if (!strcmp(key, "chains"))
		return take_each(reader, reader_take_chain);
	if (!strcmp(key, "vms"))
		return take_each(reader, reader_take_vm);
	if (!strcmp(key, "frames"))
		return take_each(reader, take_frame);
	if (!strcmp(key, "profiles"))
		return json_stream_array(&reader->stream, visit_series, reader);
	err = keep_member(reader, &reader->top, key);
	return err ? err : check_version(reader, false);
}

int recording_read(struct input *input, struct profile *profile)
{
	struct recording_reader reader = { .profile = profile };

	reader_keep(&reader, json_stream_open(&reader.stream, input));
	if (!reader.err)
		reader_keep(&reader, json_stream_object(&reader.stream, visit_member, &reader));
	if (!reader.err)
		reader_keep(&reader, check_version(&reader, true));
	if (!reader.err)
		reader_keep(&reader, json_stream_end(&reader.stream));
	reader_take_head(&reader);
	if (!reader.series_read)
		reader_fail(&reader, "profiles", "there, with a measure that this nettrace knows");

	json_stream_close(&reader.stream);
	vec_free(&reader.top.all);
	vec_free(&reader.head.all);
	vec_free(&reader.frames);
	return reader.err;
}
