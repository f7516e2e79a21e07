// SPDX-License-Identifier: BSD-2-Clause
/* pprof's profile.proto. A message's fields may come in any order, so it is written as it goes. */
#include "formats/pprof.h"

#include <string.h>

#include "formats/gzip.h"
#include "report/wording.h"
#include "util/clock.h"
#include "util/text.h"

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	FUNCTION_NAME = 2,
};

/* A set of labels has a bit for each enum label, and one for each key that a root can have. */
enum {
	KEY_INTERFACE = LABELS,
	KEY_VM,
	KEY_ROOT,
	KEYS,
};

_Static_assert(KEYS <= 64, "a set of labels is one word");

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

struct message {
	vec(uint8_t) bytes;
};

/* A value of each sample. CPU samples have two: their number, and their time. */
struct column {
	enum measure measure;
	uint64_t factor;
};

struct encoder {
	struct profile *profile;
	FILE *out;
	struct intern strings;
	uint64_t labels;
	vec(uint32_t) ids; /* of functions and their locations, by the string of the name; or 0 */
	uint32_t last_id;
	struct column columns[2 * MEASURES];
	size_t column_count;
	struct message top, outer, inner;
	int err;
};

static void put_number(struct encoder *encoder, struct message *message, uint64_t number)
{
	do {
		uint8_t byte = (number & 0x7f) | (number > 0x7f ? 0x80 : 0);

		if (message->bytes.count < message->bytes.capacity)
			message->bytes.at[message->bytes.count++] = byte;
		else if (vec_add(&message->bytes, byte))
			encoder->err = -ENOMEM;
		number >>= 7;
	} while (number);
}

static void put_field(struct encoder *encoder, struct message *message, int field, uint64_t number)
{
	put_number(encoder, message, field << 3 | WIRE_NUMBER);
	put_number(encoder, message, number);
}

static void put_bytes(struct encoder *encoder, struct message *message, int field,
		      const void *bytes, size_t size)
{
	uint8_t *copy;

	put_number(encoder, message, field << 3 | WIRE_BYTES);
	put_number(encoder, message, size);
	copy = vec_extend(&message->bytes, size);
	if (!copy)
		encoder->err = -ENOMEM;
	else if (size)
		memcpy(copy, bytes, size);
}

/* Moves @inner into @message. */
static void put_message(struct encoder *encoder, struct message *message, int field,
			struct message *inner)
{
	put_bytes(encoder, message, field, inner->bytes.at, inner->bytes.count);
	inner->bytes.count = 0;
}

static void flush(struct encoder *encoder)
{
	if (encoder->top.bytes.count)
		fwrite(encoder->top.bytes.at, 1, encoder->top.bytes.count, encoder->out);
	encoder->top.bytes.count = 0;
}

static uint64_t string(struct encoder *encoder, const char *text)
{
	size_t known = intern_count(&encoder->strings);
	int id = intern_add(&encoder->strings, text, strlen(text));

	if (id < 0)
		encoder->err = id;
	else if ((size_t)id == known)
		put_bytes(encoder, &encoder->top, PROFILE_STRING, text, strlen(text));
	return id;
}

/* A value's type and a label are both two strings. */
static void put_pair(struct encoder *encoder, struct message *message, int field, const char *first,
		     const char *second)
{
	put_field(encoder, &encoder->inner, 1, string(encoder, first));
	put_field(encoder, &encoder->inner, 2, string(encoder, second));
	put_message(encoder, message, field, &encoder->inner);
}

/* Parca refuses a profile unless the function and the location at index i have the id i + 1. */
static void put_location(struct encoder *encoder, uint32_t name)
{
	if (name >= encoder->ids.count &&
	    !vec_extend(&encoder->ids, name + 1 - encoder->ids.count)) {
		encoder->err = -ENOMEM;
		return;
	}
	encoder->ids.at[name] = ++encoder->last_id;
	put_field(encoder, &encoder->outer, ID, encoder->last_id);
	put_field(encoder, &encoder->outer, FUNCTION_NAME,
		  string(encoder, profile_text(encoder->profile, name)));
	put_message(encoder, &encoder->top, PROFILE_FUNCTION, &encoder->outer);

	put_field(encoder, &encoder->inner, ID, encoder->last_id);
	put_field(encoder, &encoder->outer, ID, encoder->last_id);
	put_field(encoder, &encoder->outer, LOCATION_MAPPING, 1);
	put_message(encoder, &encoder->outer, LOCATION_LINE, &encoder->inner);
	put_message(encoder, &encoder->top, PROFILE_LOCATION, &encoder->outer);
}

/* NULL for an attribute, which is in the stack instead. */
static const char *key_name(unsigned int key)
{
	static const char *const roots[] = { "interface", "vm", "root" };

	if (key >= KEY_INTERFACE)
		return roots[key - KEY_INTERFACE];
	return label_is_attribute(key) ? NULL : label_types[key].name;
}

/* Labels are all strings, since pprof drops a number that is 0. */
static void put_label(struct encoder *encoder, unsigned int key, const char *value)
{
	if (value && *value && key_name(key) && (encoder->labels & UINT64_C(1) << key))
		put_pair(encoder, &encoder->outer, SAMPLE_LABEL, key_name(key), value);
}

static void put_labels(struct encoder *encoder, const struct item *item)
{
	const struct profile *profile = encoder->profile;
	enum frame_kind kind = profile_frame_kind(profile, item->sample->root);
	char buffer[LABEL_SIZE];

	put_label(encoder,
		  kind == FRAME_INTERFACE ? KEY_INTERFACE
		  : kind == FRAME_VM	  ? KEY_VM
					  : KEY_ROOT,
		  profile_frame_name(profile, item->sample->root));
	for (enum label label = 0; label < LABELS; label++) {
		if (label_code(item, label) != NO_LABEL)
			put_label(encoder, label, label_value(profile, item, label, buffer));
	}
}

static void put_sample(struct encoder *encoder, struct selection *selection, enum measure measure,
		       const struct item *item)
{
	if (selection_lay_out(selection, item)) {
		encoder->err = -ENOMEM;
		return;
	}
	/* Each frame gives way to the string of its name. */
	vec_for_each(frame, &selection->frames) {
		*frame = profile_frame_string(encoder->profile, *frame);
		if (*frame >= encoder->ids.count || !encoder->ids.at[*frame])
			put_location(encoder, *frame);
	}
	if (encoder->err)
		return;
	for (size_t i = selection->frames.count; i--;)
		put_number(encoder, &encoder->inner, encoder->ids.at[selection->frames.at[i]]);
	put_message(encoder, &encoder->outer, SAMPLE_LOCATIONS, &encoder->inner);
	for (size_t i = 0; i < encoder->column_count; i++) {
		const struct column *column = &encoder->columns[i];

		put_number(encoder, &encoder->inner,
			   column->measure == measure ? item->value * column->factor : 0);
	}
	put_message(encoder, &encoder->outer, SAMPLE_VALUES, &encoder->inner);
	put_labels(encoder, item);
	put_message(encoder, &encoder->top, PROFILE_SAMPLE, &encoder->outer);
	flush(encoder);
}

static void add_column(struct encoder *encoder, enum measure measure, uint64_t factor,
		       const char *type, const char *unit)
{
	encoder->columns[encoder->column_count++] = (struct column){ measure, factor };
	put_pair(encoder, &encoder->top, PROFILE_SAMPLE_TYPE, type, unit);
	/* If this field is repeated, readers take the last. */
	if (measure == encoder->profile->first_measure)
		put_field(encoder, &encoder->top, PROFILE_DEFAULT_TYPE, string(encoder, type));
}

static void add_columns(struct encoder *encoder, enum measure measure)
{
	const struct series *series = &encoder->profile->series[measure];
	const char *name = measure_types[measure].name;
	bool is_samples = !strcmp(series->unit, UNIT_SAMPLES);

	if (is_samples)
		add_column(encoder, measure, 1, UNIT_SAMPLES, "count");
	if (series->period_ns != UNMEASURED) {
		add_column(encoder, measure, series->period_ns, name, UNIT_NANOSECONDS);
	} else if (!is_samples) {
		add_column(encoder, measure, 1, series->event[0] ? series->event : name, "count");
	}
	if (is_samples && series->period_ns != UNMEASURED) {
		put_pair(encoder, &encoder->top, PROFILE_PERIOD_TYPE, name, UNIT_NANOSECONDS);
		put_field(encoder, &encoder->top, PROFILE_PERIOD, series->period_ns);
	}
}

static void put_header(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	string(encoder, "");
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (profile->series[measure].present)
			add_columns(encoder, measure);
	}
	if (profile->start > 0)
		put_field(encoder, &encoder->top, PROFILE_TIME, profile->start * NS_PER_S);
	if (profile->duration_ns != UNMEASURED)
		put_field(encoder, &encoder->top, PROFILE_DURATION,
			  measure_ran_ns(profile, profile->first_measure));
	if (profile->host.name[0])
		put_field(encoder, &encoder->top, PROFILE_COMMENT,
			  string(encoder, phrase_host(profile).text));

	/* This keeps pprof from looking for a binary to get names from. */
	put_field(encoder, &encoder->outer, ID, 1);
	put_field(encoder, &encoder->outer, MAPPING_FILE, string(encoder, "[nettrace]"));
	put_field(encoder, &encoder->outer, MAPPING_HAS_FUNCTIONS, true);
	put_message(encoder, &encoder->top, PROFILE_MAPPING, &encoder->outer);
	flush(encoder);
}

static int encode(const struct result *result, uint64_t labels, FILE *out)
{
	struct encoder encoder = { .profile = result->profile, .out = out, .labels = labels };

	put_header(&encoder);
	for (enum measure measure = 0; !encoder.err && measure < MEASURES; measure++) {
		struct selection selection;

		encoder.err = selection_make(&selection, result->profile, result->options, measure);
		vec_for_each(item, &selection.items) {
			if (!encoder.err && !item->hidden)
				put_sample(&encoder, &selection, measure, item);
		}
		selection_free(&selection);
	}
	intern_free(&encoder.strings);
	vec_free(&encoder.ids);
	vec_free(&encoder.top.bytes);
	vec_free(&encoder.outer.bytes);
	vec_free(&encoder.inner.bytes);
	return encoder.err;
}

int pprof_write(const struct result *result, FILE *out)
{
	return encode(result, PPROF_ALL_LABELS, out);
}

int pprof_write_labelled(struct profile *profile, uint64_t labels, FILE *out)
{
	struct result result = { .profile = profile, .options = &(struct view_options){} };
	FILE *stream = gzip_wrap(out);
	int err;

	if (!stream)
		return -ENOMEM;
	err = encode(&result, labels, stream);
	fclose(stream);
	return err;
}

int pprof_parse_labels(const char *list, uint64_t *labels)
{
	for (*labels = 0; *list; list += *list == ',') {
		size_t length = strcspn(list, ",");
		unsigned int key = 0;

		while (key < KEYS && !(key_name(key) && strlen(key_name(key)) == length &&
				       text_starts(list, key_name(key))))
			key++;
		if (key == KEYS)
			return -EINVAL;
		*labels |= UINT64_C(1) << key;
		list += length;
	}
	return 0;
}

void pprof_list_labels(char *buffer, size_t size)
{
	for (unsigned int key = 0; key < KEYS; key++) {
		if (key_name(key))
			text_append(buffer, size, "%s%s", key ? ", " : "", key_name(key));
	}
}
