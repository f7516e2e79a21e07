/* SPDX-License-Identifier: BSD-2-Clause */
/* Small profiles to test views and formats with. */
#ifndef NETTRACE_TESTS_UNIT_PROFILES_H
#define NETTRACE_TESTS_UNIT_PROFILES_H

#include "formats/format.h"
#include "import/attributes.h"
#include "unit.h"

/* @stack is "ROOT|FRAME|FRAME". Its frames are the kernel's, unless they are in brackets. */
static inline struct sample_draft sample_of(struct profile *profile, const char *stack)
{
	char *copy = strdup(stack), *rest = copy;
	struct sample_draft sample;
	uint32_t frames[64];
	size_t depth = 0;

	do {
		const char *name = strsep(&rest, "|");

		frames[depth] = profile_frame(profile, name,
					      *name == '[' ? FRAME_MARKER
					      : depth	   ? FRAME_KERNEL
							   : FRAME_INTERFACE);
		depth++;
	} while (rest);
	free(copy);
	sample = sample_new(frames[0], profile_stack(profile, frames + 1, depth - 1));
	assert_int_equal(attributes_parse(profile, &sample), 0);
	return sample;
}

static inline void add_stack(struct profile *profile, const char *stack, uint32_t cpu,
			     uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	sample.labels[LABEL_CPU] = cpu;
	profile->series[MEASURE_CPU].present = true;
	assert_int_equal(series_add(&profile->series[MEASURE_CPU], &sample, value), 0);
}

/* To be freed. */
static inline char *render(struct profile *profile, const char *format,
			   const struct view_options *options)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_int_equal(
		format_by_name(format)->write(&(struct result){ profile, options, NULL }, out), 0);
	fclose(out);
	return text;
}

static inline void assert_folded(struct profile *profile, const struct view_options *options,
				 const char *expected)
{
	char *text = render(profile, "folded", options);

	assert_string_equal(text, expected);
	free(text);
}

#endif
