// SPDX-License-Identifier: BSD-2-Clause
#include "import/attributes.h"

#include <stdio.h>
#include <string.h>

#include "bpf/abi.h"
#include "util/text.h"

/* The bucket that the BPF programs put a duration in. */
static uint32_t bucket_of(uint64_t ns)
{
	uint32_t shift = 0;

	for (; ns >> NT_BUCKET_BITS; shift++)
		ns >>= 1;
	return shift << NT_BUCKET_BITS | ns;
}

/* Sets @label if @frame spells it. Gives whether it did, or a negative errno. */
static int parse_frame(struct profile *profile, struct sample_draft *sample, enum label label,
		       uint32_t frame)
{
	const char *name = profile_frame_name(profile, frame), *value;
	char text[sizeof(struct label_frame)];
	struct label_frame empty;
	uint64_t number;
	size_t start;

	if (profile_frame_kind(profile, frame) != FRAME_MARKER)
		return false;
	empty = label_spell(label, "");
	start = strlen(empty.name) - 1;
	if (strncmp(name, empty.name, start) != 0 || !name[start])
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)strlen(name + start) - 1, name + start);
	number = strtoull(text, NULL, 10);
	if (label_types[label].type != VALUE_TEXT)
		sample->labels[label] =
			label_types[label].type == VALUE_BUCKET ? bucket_of(number) : number;
	else if (sample_set_text(profile, sample, label, text))
		return -ENOMEM;

	value = sample_label(profile, draft_sample(sample), label, text);
	if (value && !strcmp(label_spell(label, value).name, profile_frame_name(profile, frame)))
		return true;
	sample->labels[label] = NO_LABEL;
	return false;
}

static bool is_duration(const struct profile *profile, uint32_t frame)
{
	const char *name = profile_frame_name(profile, frame);

	return *name && text_starts(name + 1, label_types[LABEL_DURATION].prefix);
}

int attributes_parse(struct profile *profile, struct sample_draft *sample)
{
	size_t depth, first = 0, end;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);
	uint32_t *rest;
	int result = 0;

	if (!depth || (profile_frame_kind(profile, frames[0]) != FRAME_MARKER &&
		       profile_frame_kind(profile, frames[depth - 1]) != FRAME_MARKER))
		return 0;
	end = depth;
	for (enum label label = 0; result >= 0 && first < end && label < LABELS; label++) {
		/* A cause has no prefix, so only the place before it tells it from other markers.
		 */
		if (label_types[label].position != SPELLED_BEFORE_STACK ||
		    (label == LABEL_CAUSE && (sample->labels[LABEL_PLACE] == NO_LABEL ||
					      is_duration(profile, frames[first]))))
			continue;
		result = parse_frame(profile, sample, label, frames[first]);
		first += result > 0;
	}
	for (enum label label = LABELS; result >= 0 && first < end && label--;) {
		if (label_types[label].position != SPELLED_AFTER_STACK)
			continue;
		result = parse_frame(profile, sample, label, frames[end - 1]);
		end -= result > 0;
	}
	if (result < 0 || end - first == depth)
		return result < 0 ? result : 0;

	/* profile_stack() may move the frames that it already has. */
	rest = malloc(depth * sizeof(*rest));
	if (!rest)
		return -ENOMEM;
	memcpy(rest, frames, depth * sizeof(*rest));
	result = profile_stack(profile, rest + first, end - first);
	free(rest);
	sample->stack = result;
	return result < 0 ? result : 0;
}
