// SPDX-License-Identifier: BSD-2-Clause
#include "view/delay.h"

#include <math.h>
#include <string.h>

#include "profile/timeline.h"
#include "util/text.h"
#include "view/delay_causes.h"
#include "view/events.h"

/* The items of one row. */
struct group {
	vec(const struct item *) waits, slow;
};

struct builder {
	const struct selection *waits, *slow;
	map(struct group) groups; /* by struct delay_id */
};

/* A row's slow waits that ended in one slice. */
struct ending {
	uint32_t slice;
	uint64_t longest;
	uint64_t count;
};

struct endings {
	map(struct ending) by_slice;
};

static struct delay_id id_of(const struct sample *sample)
{
	const uint32_t *labels = sample->labels;
	bool is_shared = labels[LABEL_QDISC] != NO_LABEL;

	return (struct delay_id){ sample->root,
				  labels[LABEL_PLACE],
				  is_shared ? NO_LABEL : labels[LABEL_SERVICE],
				  is_shared ? NO_LABEL : labels[LABEL_CONTAINER],
				  labels[LABEL_QDISC],
				  is_shared ? NO_LABEL : labels[LABEL_PACKET] };
}

bool delay_row_has(const struct delay_row *row, const struct sample *sample)
{
	struct delay_id id = id_of(sample);

	return !memcmp(&id, &row->id, sizeof(id));
}

bool delay_row_is_at(const struct profile *profile, const struct delay_row *row,
		     enum nt_place place)
{
	return row->id.place != NO_LABEL &&
	       !strcmp(profile_text(profile, row->id.place), place_names[place]);
}

uint64_t delay_length(const struct sample *sample)
{
	uint32_t bucket = sample->labels[LABEL_DURATION];

	return bucket == NO_LABEL ? 0 : label_number(LABEL_DURATION, bucket);
}

static uint64_t length_of(const struct item *item)
{
	return delay_length(item->sample);
}

static uint64_t ns_of(uint64_t value)
{
	return value * measure_types[MEASURE_DELAY].unit_ns;
}

static int group_items(struct builder *builder, const struct selection *selection,
		       const struct subject *subject)
{
	subject_for_each(item, selection, subject) {
		struct delay_id id = id_of(item->sample);
		struct group *group = map_put(&builder->groups, &id, sizeof(id));

		if (!group ||
		    vec_add(selection == builder->waits ? &group->waits : &group->slow, item))
			return -ENOMEM;
	}
	return 0;
}

uint64_t delay_quantile(const struct delay_row *row, double share)
{
	uint64_t below = 0, found = 0;

	vec_for_each(bucket, &row->buckets) {
		if (!below || below < share * row->count)
			found = bucket->ns;
		below += bucket->count;
	}
	return found;
}

uint64_t delay_count_from(const struct delay_row *row, uint64_t ns)
{
	uint64_t count = 0;

	vec_for_each(bucket, &row->buckets)
		count += bucket_middle(bucket->ns) >= ns ? bucket->count : 0;
	return count;
}

static int add_histogram(const struct profile *profile, const struct group *group,
			 struct delay_row *row)
{
	size_t kept = 0;

	vec_for_each(item, &group->waits) {
		if (vec_add(&row->buckets,
			    ((struct delay_bucket){ length_of(*item), (*item)->value })))
			return -ENOMEM;
		row->count += (*item)->value;
	}
	vec_sort(&row->buckets, compare_leading_u64);
	vec_for_each(bucket, &row->buckets) {
		if (kept && row->buckets.at[kept - 1].ns == bucket->ns)
			row->buckets.at[kept - 1].count += bucket->count;
		else
			row->buckets.at[kept++] = *bucket;
	}
	row->buckets.count = kept;
	row->p50 = delay_quantile(row, 0.5);
	row->p99 = delay_quantile(row, 0.99);
	row->max = kept ? row->buckets.at[kept - 1].ns : 0;
	row->slow = delay_count_from(row, profile_slow_wait_ns(profile));
	return 0;
}

static int find_reader(const struct group *group, struct delay_row *row)
{
	map(uint64_t) by_pid = {};
	uint64_t most = 0;
	int err = 0;

	vec_for_each(item, group->slow.count ? &group->slow : &group->waits) {
		const struct sample *sample = (*item)->sample;
		uint64_t *sum = map_put(&by_pid, &sample->labels[LABEL_PID], sizeof(uint32_t));

		if (!sum) {
			err = -ENOMEM;
			break;
		}
		*sum += (*item)->value;
		if (*sum > most) {
			most = *sum;
			row->reader = sample;
		}
	}
	row->processes = by_pid.values.count;
	map_free(&by_pid);
	return err;
}

/* The part of the item's value that fell in @slice, which may be NO_SLICE. */
static uint64_t value_in(const struct selection *selection, const struct item *item, uint32_t slice)
{
	struct ticks ticks = item_ticks(selection, item);
	uint64_t untimed = item->value;

	for (size_t i = 0; i < ticks.count; i++) {
		if (ticks.at[i].slice == slice)
			return ticks.at[i].value;
		untimed -= ticks.at[i].value;
	}
	return slice == NO_SLICE ? untimed : 0;
}

static int add_ending(struct endings *endings, uint32_t slice, uint64_t length, uint64_t count)
{
	struct ending *ending = map_put(&endings->by_slice, &slice, sizeof(slice));

	if (!ending)
		return -ENOMEM;
	ending->slice = slice;
	ending->longest = length > ending->longest ? length : ending->longest;
	ending->count += count;
	return 0;
}

/* @is_count says that the item's value is a number of waits. */
static int add_endings(struct endings *endings, const struct selection *selection,
		       const struct item *item, bool is_count)
{
	struct ticks ticks = item_ticks(selection, item);
	uint64_t untimed = value_in(selection, item, NO_SLICE);
	int err = untimed ? add_ending(endings, NO_SLICE, length_of(item), is_count * untimed) : 0;

	for (size_t i = 0; !err && i < ticks.count; i++) {
		if (ticks.at[i].value)
			err = add_ending(endings, ticks.at[i].slice, length_of(item),
					 is_count * ticks.at[i].value);
	}
	return err;
}

static int longest_first(const void *a, const void *b)
{
	const struct ending *left = a, *right = b;

	return left->longest != right->longest ? COMPARE(right->longest, left->longest)
					       : COMPARE(left->slice, right->slice);
}

static int add_worst(const struct builder *builder, const struct group *group,
		     const struct ending *ending, struct delay_row *row)
{
	struct worst_wait *worst = &row->worst[row->worst_count++];
	struct delay_parts parts = {};
	struct delay_row own = {};
	int err = 0;

	*worst = (struct worst_wait){ ending->longest,
				      ending->slice == NO_SLICE ? UNMEASURED
								: ending->slice * SLICE_NS,
				      .slow = ending->count };
	vec_for_each(item, &group->slow) {
		struct delay_part part = { (*item)->sample,
					   ns_of(value_in(builder->slow, *item, ending->slice)) };

		if (!err && part.ns && length_of(*item) == ending->longest)
			err = vec_add(&parts.all, part);
	}
	err = err ? err : delay_causes_make(builder->slow->profile, &parts, &own);
	if (own.causes.count)
		worst->cause = own.causes.at[0];
	vec_free(&own.causes);
	vec_free(&parts.all);
	return err;
}

/* One stall delays many sockets at once, so each slice gives only its longest wait. */
static int find_worst(const struct builder *builder, const struct group *group,
		      struct delay_row *row)
{
	uint64_t threshold = profile_slow_wait_ns(builder->slow->profile);
	struct endings endings = {};
	int err = 0;

	vec_for_each(item, &group->waits) {
		if (!err && bucket_middle(length_of(*item)) >= threshold)
			err = add_endings(&endings, builder->waits, *item, true);
	}
	vec_for_each(item, &group->slow)
		err = err ? err : add_endings(&endings, builder->slow, *item, false);
	vec_sort(&endings.by_slice.values, longest_first);
	row->slow_slices = endings.by_slice.values.count;
	vec_for_each(ending, &endings.by_slice.values) {
		if (!err && ending->longest && row->worst_count < WORST_WAITS)
			err = add_worst(builder, group, ending, row);
	}
	map_free(&endings.by_slice);
	return err;
}

static int fill_row(const struct builder *builder, const struct group *group, struct delay_row *row)
{
	const struct profile *profile = builder->slow->profile;
	struct delay_parts parts = {};
	int err = add_histogram(profile, group, row);

	vec_for_each(item, &group->slow) {
		struct delay_part part = { (*item)->sample, ns_of((*item)->value) };

		row->slow_ns += part.ns;
		if (sample_label_in(profile, part.sample, LABEL_DATA, DATA_BACKLOG))
			row->backlog_ns += part.ns;
		if (sample_label_in(profile, part.sample, LABEL_DATA, DATA_UNREAD))
			row->unread_ns += part.ns;
		err = err ? err : vec_add(&parts.all, part);
	}
	err = err ? err : delay_causes_make(profile, &parts, row);
	vec_free(&parts.all);
	err = err ? err : find_reader(group, row);
	return err ? err : find_worst(builder, group, row);
}

static int slowest_first(const void *a, const void *b, void *profile)
{
	const struct delay_row *left = a, *right = b;
	int order = COMPARE(right->slow_ns, left->slow_ns);

	order = order ? order : COMPARE(right->count, left->count);
	order = order ? order
		      : strcmp(profile_frame_name(profile, left->id.root),
			       profile_frame_name(profile, right->id.root));
	return order ? order
		     : strcmp(delay_row_name(profile, left).text,
			      delay_row_name(profile, right).text);
}

int delay_digest_make(struct delay_digest *digest, const struct selection *waits,
		      const struct selection *slow, const struct subject *subject)
{
	struct builder builder = { waits, .slow = slow };
	int err = group_items(&builder, waits, subject);

	*digest = (struct delay_digest){};
	err = err ? err : group_items(&builder, slow, subject);
	vec_for_each(group, &builder.groups.values) {
		struct delay_row *row = err ? NULL : vec_push(&digest->rows);

		if (row) {
			memcpy(&row->id, map_key(&builder.groups, group), sizeof(row->id));
			err = fill_row(&builder, group, row);
			digest->count += row->count;
			digest->slow += row->slow;
			digest->slow_ns += row->slow_ns;
		} else if (!err) {
			err = -ENOMEM;
		}
		vec_free(&group->waits);
		vec_free(&group->slow);
	}
	map_free(&builder.groups);
	if (digest->rows.count)
		qsort_r(digest->rows.at, digest->rows.count, sizeof(*digest->rows.at),
			slowest_first, slow->profile);
	return err;
}

void delay_digest_free(struct delay_digest *digest)
{
	vec_for_each(row, &digest->rows) {
		vec_free(&row->buckets);
		vec_free(&row->causes);
	}
	vec_free(&digest->rows);
}

struct row_name delay_row_name(const struct profile *profile, const struct delay_row *row)
{
	const uint32_t words[] = { row->id.qdisc, row->id.service, row->id.packet,
				   row->id.container };
	struct row_name name;

	text_copy(name.text, sizeof(name.text),
		  row->id.place == NO_LABEL ? "?" : profile_text(profile, row->id.place));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (words[i] != NO_LABEL)
			text_append(name.text, sizeof(name.text), " %s",
				    profile_text(profile, words[i]));
	}
	return name;
}

struct row_name delay_sample_name(const struct profile *profile, const struct sample *sample)
{
	return delay_row_name(profile, &(struct delay_row){ .id = id_of(sample) });
}

struct row_name delay_calls(const struct profile *profile, const struct delay_cause *cause,
			    size_t most)
{
	struct row_name name = {};

	for (size_t i = 0; i < cause->call_count && i < most; i++)
		text_append(name.text, sizeof(name.text), "%s%.90s", i ? " < " : "",
			    profile_frame_name(profile, cause->calls[i]));
	return name;
}

double *delay_longest(const struct selection *slow, const struct subject *subject)
{
	const struct timeline *timeline = &slow->profile->timeline;
	size_t count = timeline_count(timeline);
	double *longest = calloc(count + 1, sizeof(*longest));

	subject_for_each(item, slow, subject) {
		struct ticks ticks = longest && count ? item_ticks(slow, item) : (struct ticks){};

		for (size_t i = 0; i < ticks.count; i++) {
			double *most = &longest[timeline_index(timeline, ticks.at[i].slice)];

			*most = fmax(*most, length_of(item));
		}
	}
	return longest;
}
