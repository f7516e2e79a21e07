// SPDX-License-Identifier: BSD-2-Clause
#include "profile/profile.h"

#include <string.h>

#include "util/text.h"

/* Longer names are cut. Only C++ templates come near it. */
#define MAX_NAME 4096

const struct label_type label_types[LABELS] = {
	[LABEL_CPU] = { "cpu", false },	       [LABEL_QUEUE] = { "queue", false },
	[LABEL_CONTEXT] = { "context", true }, [LABEL_COMM] = { "comm", true },
	[LABEL_PID] = { "pid", false },	       [LABEL_TID] = { "tid", false },
	[LABEL_ROLE] = { "role", true },
};

const struct measure_type measure_types[MEASURES] = {
	[MEASURE_CPU] = { "cpu", "samples" },
	[MEASURE_CALLS] = { "calls", "calls" },
	[MEASURE_REQUESTS] = { "requests", "requests" },
};

const struct request_type request_kinds[REQUEST_KINDS] = {
	[REQUESTS_VMM] = { "vmm", "[requests:vmm]", "requests by the VMM" },
	[REQUESTS_VHOST] = { "vhost", "[requests:vhost]", "requests by vhost" },
	[REQUESTS_KICKS] = { "kicks", "[kicks]", "kicks" },
	[REQUESTS_INTERRUPTS] = { "interrupts", "[interrupts]", "interrupts" },
};

/* clang-format off */
const struct loss_type loss_types[LOSSES] = {
	[LOSS_MAP_FULL] = { "map_full", "were lost because the map of counts was full" },
	[LOSS_NO_STACK] = { "no_stack", "lost their stack, and show as " FRAME_NO_STACK },
	[LOSS_PARK_FULL] = { "long_poll",
		"fell in very long polls, and show as " ROOT_UNKNOWN "; lower -F" },
	[LOSS_UNTOLD] = { "cut_stack",
		"had too little of their stack to tell whose they were; "
		"see kernel.perf_event_max_stack" },
	[LOSS_MISSED] = { "missed",
		"were due but never taken, so times are too low by as much; "
		"the kernel throttled the sampler, or the CPU was away" },
	[LOSS_NESTED] = { "nested", "came while a hook was already running, and were not counted" },
	[LOSS_EXITS] = { "exits", "were not counted, because there were too many vCPUs" },
	[LOSS_UNWIND_NO_TABLE] = { "unwind_no_table", "end in code with no unwind table" },
	[LOSS_UNWIND_GUESSED] = { "unwind_guessed",
		"cross code with no table by frame pointers, and may skip a frame" },
	[LOSS_UNWIND_RULE] = { "unwind_rule", "end at an unwind rule that nettrace cannot follow" },
	[LOSS_UNWIND_MEMORY] = { "unwind_memory", "end where the stack could not be read" },
	[LOSS_UNWIND_DEPTH] = { "unwind_depth", "are over 127 frames deep" },
};
/* clang-format on */

struct profile *profile_new(void)
{
	return calloc(1, sizeof(struct profile));
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	intern_free(&profile->strings);
	intern_free(&profile->frames);
	intern_free(&profile->stacks);
	for (size_t i = 0; i < MEASURES; i++)
		map_free(&profile->series[i].samples);
	map_free(&profile->interfaces);
	vec_free(&profile->vms);
	vec_free(&profile->vcpus);
	map_free(&profile->exits.samples);
	free(profile);
}

int profile_string(struct profile *profile, const char *text)
{
	int id = intern_find(&profile->strings, text, strlen(text));
	char clean[MAX_NAME];

	if (id >= 0)
		return id;
	text_copy(clean, sizeof(clean), text);
	text_clean(clean);
	return intern_add(&profile->strings, clean, strlen(clean));
}

int profile_frame(struct profile *profile, const char *name, enum frame_kind kind)
{
	int string = profile_string(profile, *name ? name : "?");
	struct frame frame = { string, kind };

	return string < 0 ? string : intern_add(&profile->frames, &frame, sizeof(frame));
}

int profile_stack(struct profile *profile, const uint32_t *frames, size_t depth)
{
	return intern_add(&profile->stacks, frames, depth * sizeof(*frames));
}

const char *profile_text(const struct profile *profile, uint32_t string)
{
	return intern_get(&profile->strings, string);
}

static const struct frame *frame_at(const struct profile *profile, uint32_t frame)
{
	return intern_get(&profile->frames, frame);
}

const char *profile_frame_name(const struct profile *profile, uint32_t frame)
{
	return profile_text(profile, frame_at(profile, frame)->name);
}

enum frame_kind profile_frame_kind(const struct profile *profile, uint32_t frame)
{
	return frame_at(profile, frame)->kind;
}

const uint32_t *profile_stack_frames(const struct profile *profile, uint32_t stack, size_t *depth)
{
	*depth = intern_size(&profile->stacks, stack) / sizeof(uint32_t);
	return intern_get(&profile->stacks, stack);
}

bool profile_is_marker(const struct profile *profile, uint32_t frame, const char *name)
{
	return profile_frame_kind(profile, frame) == FRAME_MARKER &&
	       !strcmp(profile_frame_name(profile, frame), name);
}

struct sample sample_new(uint32_t root, uint32_t stack)
{
	struct sample sample = { .root = root, .stack = stack };

	for (size_t i = 0; i < LABELS; i++)
		sample.labels[i] = NO_LABEL;
	return sample;
}

int series_add(struct series *series, const struct sample *sample, uint64_t value)
{
	uint64_t *total = map_put(&series->samples, sample, sizeof(*sample));

	if (!total)
		return -ENOMEM;
	*total += value;
	return 0;
}

size_t series_count(const struct series *series)
{
	return series->samples.values.count;
}

const struct sample *series_sample(const struct series *series, size_t index)
{
	return intern_get(&series->samples.keys, index);
}

uint64_t series_value(const struct series *series, size_t index)
{
	return series->samples.values.at[index];
}

int series_edit(struct series *series, int (*edit)(struct sample *sample, void *arg), void *arg)
{
	struct series edited = {};
	int err = 0;

	for (size_t i = 0; !err && i < series_count(series); i++) {
		struct sample sample = *series_sample(series, i);

		err = edit(&sample, arg);
		if (!err)
			err = series_add(&edited, &sample, series_value(series, i));
	}
	if (err) {
		map_free(&edited.samples);
		return err;
	}
	map_free(&series->samples);
	series->samples = edited.samples;
	return 0;
}
