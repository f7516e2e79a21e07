// SPDX-License-Identifier: BSD-2-Clause
/* A series: its samples, and how each one's value is spread over the slices of time. */
#include <string.h>

#include "profile/profile.h"

struct retention {
	struct series *series;
	map_test test;
	void *arg;
	uint32_t seen, kept;
	size_t ticks_seen, ticks_kept;
};

/* The key of a series' label_sets. A sample has few of the labels, so it lists only those. */
struct label_key {
	uint32_t pairs[LABELS][2];
	size_t size;
};

struct sample_draft sample_new(uint32_t root, uint32_t stack)
{
	struct sample_draft sample = { .root = root, .stack = stack };

	for (size_t i = 0; i < LABELS; i++)
		sample.labels[i] = NO_LABEL;
	return sample;
}

struct sample_draft sample_copy(const struct sample *sample)
{
	struct sample_draft draft = { .root = sample->root, .stack = sample->stack };

	memcpy(draft.labels, sample->labels, sizeof(draft.labels));
	return draft;
}

static void make_key(struct label_key *key, const uint32_t *labels)
{
	size_t count = 0;

	for (enum label label = 0; label < LABELS; label++) {
		if (labels[label] == NO_LABEL)
			continue;
		key->pairs[count][0] = label;
		key->pairs[count++][1] = labels[label];
	}
	key->size = count * sizeof(key->pairs[0]);
}

/* The series' own copy of the draft's labels, which never moves. NULL if out of memory. */
static const uint32_t *share_labels(struct series *series, const struct sample_draft *sample)
{
	struct label_key key;
	uint32_t **set;

	make_key(&key, sample->labels);
	set = map_put(&series->label_sets, key.pairs, key.size);
	if (!set)
		return NULL;
	if (!*set && (*set = malloc(sizeof(sample->labels))))
		memcpy(*set, sample->labels, sizeof(sample->labels));
	return *set;
}

int series_put(struct series *series, const struct sample_draft *sample)
{
	struct sample kept = { sample->root, sample->stack, share_labels(series, sample) };
	const uint64_t *sum = kept.labels ? map_put(&series->samples, &kept, sizeof(kept)) : NULL;

	return sum ? sum - series->samples.values.at : -ENOMEM;
}

int series_add_to(struct series *series, uint32_t index, uint64_t value, uint32_t slice)
{
	if (value > MAX_TOTAL - series->total)
		return -EOVERFLOW;
	if (slice != NO_SLICE && value &&
	    vec_add(&series->ticks, ((struct tick){ index, slice, value })))
		return -ENOMEM;
	series->samples.values.at[index] += value;
	series->total += value;
	return 0;
}

int series_add_at(struct series *series, const struct sample_draft *sample, uint64_t value,
		  uint32_t slice)
{
	int index = value > MAX_TOTAL - series->total ? -EOVERFLOW : series_put(series, sample);

	return index < 0 ? index : series_add_to(series, index, value, slice);
}

int series_add(struct series *series, const struct sample_draft *sample, uint64_t value)
{
	return series_add_at(series, sample, value, NO_SLICE);
}

static void free_samples(struct series *series)
{
	vec_for_each(set, &series->label_sets.values)
		free(*set);
	map_free(&series->label_sets);
	map_free(&series->samples);
}

void series_free(struct series *series)
{
	free_samples(series);
	vec_free(&series->ticks);
	series->sorted = 0;
}

uint64_t series_sample_count(const struct series *series)
{
	return series->sample_count ? series->sample_count : series->total;
}

const char *series_unit(const struct series *series)
{
	return series->event[0] && !strcmp(series->unit, UNIT_EVENTS) ? series->event
								      : series->unit;
}

void series_clear(struct series *series)
{
	series_free(series);
	memset(series->losses, 0, sizeof(series->losses));
	series->total = series->sample_count = 0;
	series->present = false;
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

int series_find(const struct series *series, const struct sample_draft *sample)
{
	struct sample kept = { sample->root, sample->stack, NULL };
	struct label_key key;
	uint32_t *const *set;

	make_key(&key, sample->labels);
	set = map_get(&series->label_sets, key.pairs, key.size);
	if (!set)
		return -ENOENT;
	kept.labels = *set;
	return intern_find(&series->samples.keys, &kept, sizeof(kept));
}

int series_edit(struct series *series, int (*edit)(struct sample_draft *sample, void *arg),
		void *arg)
{
	vec(uint32_t) moved = {};
	struct series edited = {};
	int err = 0;

	for (size_t i = 0; !err && i < series_count(series); i++) {
		struct sample_draft sample = sample_copy(series_sample(series, i));

		err = edit(&sample, arg);
		if (!err)
			err = series_add(&edited, &sample, series_value(series, i));
		if (!err && series->ticks.count)
			err = vec_add(&moved, series_find(&edited, &sample));
	}
	for (size_t i = 0; !err && moved.at && i < series->ticks.count; i++)
		series->ticks.at[i].sample = moved.at[series->ticks.at[i].sample];
	vec_free(&moved);
	if (err) {
		free_samples(&edited);
		return err;
	}
	free_samples(series);
	series->samples = edited.samples;
	series->label_sets = edited.label_sets;
	series->sorted = 0;
	return 0;
}

static int compare_ticks(const void *a, const void *b)
{
	const struct tick *left = a, *right = b;

	return left->sample != right->sample ? COMPARE(left->sample, right->sample)
					     : COMPARE(left->slice, right->slice);
}

/* Ticks that were read from a file are in order of sample, so each sample's are sorted apart. */
static void sort_ticks(struct tick *ticks, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (ticks[i - 1].sample > ticks[i].sample) {
			qsort(ticks, count, sizeof(*ticks), compare_ticks);
			return;
		}
	}
	for (size_t start = 0, end = 1; start < count; start = end++) {
		bool is_sorted = true;

		for (; end < count && ticks[end].sample == ticks[start].sample; end++)
			is_sorted &= ticks[end - 1].slice <= ticks[end].slice;
		if (!is_sorted)
			qsort(ticks + start, end - start, sizeof(*ticks), compare_ticks);
	}
}

void series_sort(struct series *series)
{
	struct tick *ticks = series->ticks.at;
	size_t kept = 0;

	if (series->sorted == series->ticks.count)
		return;
	sort_ticks(ticks, series->ticks.count);
	for (size_t i = 0; i < series->ticks.count; i++) {
		if (kept && !compare_ticks(&ticks[kept - 1], &ticks[i]))
			ticks[kept - 1].value += ticks[i].value;
		else
			ticks[kept++] = ticks[i];
	}
	series->ticks.count = series->sorted = kept;
}

struct ticks series_ticks(const struct series *series, size_t index)
{
	size_t low = 0, high = series->ticks.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (series->ticks.at[middle].sample < index)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < series->ticks.count && series->ticks.at[high].sample == index)
		high++;
	return high > low ? (struct ticks){ series->ticks.at + low, high - low } : (struct ticks){};
}

static bool retain_with_ticks(const void *sample, void *value, void *arg)
{
	struct retention *at = arg;
	struct series *series = at->series;
	bool stays = at->test(sample, value, at->arg);

	for (; at->ticks_seen < series->ticks.count &&
	       series->ticks.at[at->ticks_seen].sample == at->seen;
	     at->ticks_seen++) {
		struct tick tick = series->ticks.at[at->ticks_seen];

		if (stays)
			series->ticks.at[at->ticks_kept++] =
				(struct tick){ at->kept, tick.slice, tick.value };
	}
	at->seen++;
	at->kept += stays;
	series->total += stays ? *(uint64_t *)value : 0;
	return stays;
}

void series_retain(struct series *series, map_test test, void *arg)
{
	struct retention retention = { .series = series, .test = test, .arg = arg };

	series_sort(series);
	series->total = 0;
	map_retain(&series->samples, retain_with_ticks, &retention);
	series->ticks.count = series->sorted = retention.ticks_kept;
}

/* Rounding the running sum keeps the total right, and each sample's ticks adding up to it. */
void series_divide(struct series *series, uint64_t divisor)
{
	struct tick *tick = series->ticks.at;
	uint64_t sum = 0;

	series_sort(series);
	for (size_t i = 0, next = 0; i < series_count(series); i++) {
		uint64_t *value = &series->samples.values.at[i], before = sum, timed = sum;

		for (; next < series->ticks.count && tick[next].sample == i; next++) {
			uint64_t start = timed;

			timed += tick[next].value;
			tick[next].value = timed / divisor - start / divisor;
		}
		sum += *value;
		*value = sum / divisor - before / divisor;
	}
	series->total = sum / divisor;
}
