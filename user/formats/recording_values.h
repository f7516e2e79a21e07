/* SPDX-License-Identifier: BSD-2-Clause */
/* The JSON values that the parts of a recording's writer share. */
#ifndef NETTRACE_FORMATS_RECORDING_VALUES_H
#define NETTRACE_FORMATS_RECORDING_VALUES_H

#include <jansson.h>

#include "profile/profile.h"
#include "util/text.h"

/* Takes over @value. Jansson's functions pass a failure on as NULL, so only the end is checked. */
static inline json_t *with(json_t *object, const char *key, json_t *value)
{
	if (key ? !json_object_set_new(object, key, value) : !json_array_append_new(object, value))
		return object;
	json_decref(object);
	return NULL;
}

static inline json_t *figure(uint64_t value)
{
	return value > INT64_MAX ? json_null() : json_integer(value);
}

static inline json_t *text_or_null(const char *text)
{
	char clean[256];

	/* A name that was cut to fit its field may end in half a character. */
	text_copy(clean, sizeof(clean), text);
	text_clean(clean);
	return *clean ? json_string(clean) : json_null();
}

static inline json_t *cpu_time(const struct profile *profile, uint64_t value)
{
	const struct series *cpu = &profile->series[MEASURE_CPU];

	if (!cpu->present || cpu->period_ns == UNMEASURED ||
	    __builtin_mul_overflow(value, cpu->period_ns, &value))
		return json_null();
	return figure(value);
}

/* Adds the ticks of @sample to @object as pairs of numbers, if it has any. */
static inline json_t *with_slices(json_t *object, const char *key, const struct series *series,
				  const struct sample_draft *sample)
{
	int index = series_find(series, sample);
	struct ticks ticks = index < 0 ? (struct ticks){} : series_ticks(series, index);
	json_t *pairs = ticks.count ? json_array() : NULL;

	for (size_t i = 0; i < ticks.count; i++)
		pairs = with(with(pairs, NULL, figure(ticks.at[i].slice)), NULL,
			     figure(ticks.at[i].value));
	return ticks.count ? with(object, key, pairs) : object;
}

/* The series that are no measure's have an empty stack. */
static inline struct sample_draft stackless(const struct profile *profile, uint32_t root)
{
	return sample_new(root, intern_find(&profile->stacks, "", 0));
}

#endif
