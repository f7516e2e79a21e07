// SPDX-License-Identifier: BSD-2-Clause
/* Reads a recording's timeline, its trigger, and the slices of its values. */
#include <string.h>

#include "import/recording_reader.h"
#include "profile/timeline.h"

/* Merging must not overflow a slice's number. That is three years. */
#define MAX_SLICE (UINT32_MAX / 4)

void reader_take_timeline(struct recording_reader *reader)
{
	const struct token *object =
		reader_member(reader, reader_top(reader), "timeline", TOKEN_OBJECT);
	uint64_t origin = reader_number(reader, object, "origin_ms", MAX_TOTAL / 1000);
	uint64_t start = reader_number(reader, object, "start_ns", MAX_SLICE * SLICE_NS);
	uint64_t end = reader_number(reader, object, "end_ns", MAX_SLICE * SLICE_NS);
	uint64_t slice = reader_number(reader, object, "slice_ns", MAX_SLICE * SLICE_NS);

	if (!object || reader->err)
		return;
	if (end == UNMEASURED || start > end || !slice || slice % SLICE_NS)
		reader_fail(reader, "timeline",
			    "a start, a later end, and slices in tenths of a second");
	else
		reader->profile->timeline = (struct timeline){ origin == UNMEASURED ? 0 : origin,
							       start, end, slice / SLICE_NS };
}

void reader_take_trigger(struct recording_reader *reader)
{
	const struct token *object =
		reader_member(reader, reader_top(reader), "trigger", TOKEN_OBJECT);
	const struct token *limits = reader_member(reader, object, "limits", TOKEN_OBJECT);
	uint64_t at = reader_number(reader, object, "at_ns", MAX_SLICE * SLICE_NS);
	const char *fired = reader_text(reader, object, "measure");
	struct profile_trigger trigger = { .has_fired = token_flag(object, "fired"),
					   .measure = MEASURES };

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const char *name = measure_types[measure].name;

		trigger.limits[measure] = token_number(token_get(limits, name));
		if (!strcmp(name, fired))
			trigger.measure = measure;
	}
	/* A later version may have a trigger on a measure that this one lacks. */
	if (trigger.has_fired && trigger.measure == MEASURES)
		return;
	if (trigger.has_fired && at == UNMEASURED)
		reader_fail(reader, "at_ns", "there");
	trigger.at_ns = trigger.has_fired ? at : 0;
	reader_copy(reader, object, "root", trigger.root, sizeof(trigger.root));
	reader->profile->trigger = trigger;
}

void reader_add_sliced(struct recording_reader *reader, struct series *series,
		       const struct sample_draft *sample, uint64_t value,
		       const struct token *object, const char *key)
{
	const struct token *pairs = reader_member(reader, object, key, TOKEN_ARRAY);
	const struct token *slice = pairs && pairs[1].type != TOKEN_END ? pairs + 1 : NULL;
	uint64_t left = value == UNMEASURED ? MAX_TOTAL : value;
	uint32_t index;

	if (reader->err || (!slice && value == UNMEASURED))
		return;
	index = reader_keep(reader, series_put(series, sample));
	for (; !reader->err && slice && slice->type != TOKEN_END; slice += 2) {
		const struct token *part = slice + 1;

		if (slice->type != TOKEN_INTEGER || (uint64_t)slice->integer > MAX_SLICE ||
		    part->type != TOKEN_INTEGER || (uint64_t)part->integer > left) {
			reader_fail(reader, key, "pairs of a slice and its part of the value");
			return;
		}
		left -= part->integer;
		reader_keep(reader, series_add_to(series, index, part->integer, slice->integer));
	}
	if (!reader->err && value != UNMEASURED)
		reader_keep(reader, series_add_to(series, index, left, NO_SLICE));
}
