// SPDX-License-Identifier: BSD-2-Clause
#include "profile/diff.h"

#include <math.h>
#include <string.h>

#include "util/clock.h"

/* Standard deviations. Of twenty stages, one passes this by chance in a hundredth of diffs. */
#define CONFIDENCE 3.5
/* Caches and neighbours move a stage's cost by about this much, however many samples it has. */
#define WOBBLE 0.05
/* A wake-up is dear only if its reader sleeps on an idle CPU, and that is up to the scheduler. */
#define WAKEUP_WOBBLE 0.25
/* A machine that is more than this much faster or slower has itself changed. */
#define MAX_DRIFT 1.35
#define MIN_SAMPLES_FOR_DRIFT 10

typedef int (*digester)(const struct selection *selection, const struct subject *subject,
			struct rows *rows);

struct ratio {
	double value;
	double weight;
};

static const struct subject everything = { EVERY_ROOT, NO_LABEL, 0 };

const char *per_name(enum per per)
{
	static const char *const names[] = { "packet", "request", "second", "total" };

	return names[per];
}

/* Only what has samples counts, so a bridge does not count its ports' packets again. */
static double count_work(struct profile *profile, enum per per)
{
	struct view_options unfiltered = {};
	struct subjects subjects = {};
	struct selection selection;
	bool allowed = !selection_make(&selection, profile, &unfiltered, profile->first_measure) &&
		       !digest_subjects(&selection, &subjects);
	double sum = 0;

	vec_for_each(subject, &subjects.all) {
		struct workload workload = subject_workload(profile, subject);

		if (subject->root == EVERY_ROOT || strcmp(workload.unit, per_name(per)) != 0 ||
		    profile_frame_kind(profile, subject->root) == FRAME_MARKER || !workload.count)
			continue;
		allowed &= workload.has_cost;
		sum += workload.count;
	}
	selection_free(&selection);
	vec_free(&subjects.all);
	return allowed ? sum : 0;
}

static double divisor_of(struct profile *profile, enum per per)
{
	if (per == PER_SECOND)
		return profile->duration_ns == UNMEASURED ? 0 : clock_seconds(profile->duration_ns);
	return per == PER_TOTAL ? 1 : count_work(profile, per);
}

bool diff_allows(struct profile *profile, enum per per)
{
	return divisor_of(profile, per) > 0;
}

/* Counting samples is a Poisson process: the variance of a count is the count. */
static bool stands_out(const struct diff *diff, const struct change *change, double drift)
{
	double expected = drift * change->cost[BEFORE], after = change->cost[AFTER];
	double mean = (expected + after) / 2;
	double variance = mean * (drift * diff->sides[BEFORE].grain + diff->sides[AFTER].grain) +
			  pow(WOBBLE * mean, 2) + pow(WAKEUP_WOBBLE * change->wakeups, 2);

	return fabs(after - expected) > CONFIDENCE * sqrt(variance);
}

bool diff_is_real(const struct diff *diff, const struct change *change)
{
	double before = change->cost[BEFORE], after = change->cost[AFTER];

	return stands_out(diff, change, 1) && stands_out(diff, change, diff->drift) &&
	       (after > before) == (after > diff->drift * before);
}

static int by_ratio(const void *a, const void *b)
{
	return COMPARE(((const struct ratio *)a)->value, ((const struct ratio *)b)->value);
}

/* The median over the stages, which a change in one or two of them hardly moves. */
static double find_drift(const struct diff *diff)
{
	struct ratio ratios[STAGES];
	size_t count = 0, i = 0;
	double rest = 0;

	vec_for_each(stage, &diff->stages.all) {
		double samples = fmin(stage->cost[BEFORE] / diff->sides[BEFORE].grain,
				      stage->cost[AFTER] / diff->sides[AFTER].grain);

		if (samples < MIN_SAMPLES_FOR_DRIFT)
			continue;
		ratios[count] =
			(struct ratio){ stage->cost[AFTER] / stage->cost[BEFORE], sqrt(samples) };
		rest += ratios[count++].weight / 2;
	}
	if (count < 3)
		return 1;
	qsort(ratios, count, sizeof(*ratios), by_ratio);
	for (; i + 1 < count && rest > ratios[i].weight; i++)
		rest -= ratios[i].weight;
	return fmax(1 / MAX_DRIFT, fmin(MAX_DRIFT, ratios[i].value));
}

static int by_importance(const void *a, const void *b)
{
	const struct change *left = a, *right = b;
	int order = COMPARE(right->is_real, left->is_real);

	if (!order)
		order = COMPARE(fabs(right->cost[AFTER] - right->cost[BEFORE]),
				fabs(left->cost[AFTER] - left->cost[BEFORE]));
	return order ? order : strcmp(left->name, right->name);
}

static void judge(const struct diff *diff, struct changes *changes)
{
	vec_for_each(change, &changes->all)
		change->is_real = diff_is_real(diff, change);
	vec_sort(&changes->all, by_importance);
}

/* For the rows that @changes already has, whose order is still that of their names. */
static int add_wakeups(const struct side *side, digester digest, struct changes *changes)
{
	struct selection wakeups = side->selection;
	struct rows rows = {};
	int err = 0;

	memset(&wakeups.items, 0, sizeof(wakeups.items));
	vec_for_each(item, &side->selection.items) {
		if (!err && item->stage == STAGE_WAKEUP)
			err = vec_add(&wakeups.items, *item);
	}
	if (!err)
		err = digest(&wakeups, &everything, &rows);
	vec_for_each(row, &rows.all) {
		const char *name = profile_text(wakeups.profile, row->name);
		int index = intern_find(&changes->names, name, strlen(name));

		if (index >= 0 && (size_t)index < changes->all.count)
			changes->all.at[index].wakeups += side->cost * row->self / 2;
	}
	vec_free(&wakeups.items);
	vec_free(&rows.all);
	return err;
}

static int compare(const struct diff *diff, digester digest, struct changes *changes)
{
	map(struct change) by_name = {};
	struct rows rows = {};
	int err = 0;

	for (size_t side = BEFORE; !err && side <= AFTER; side++) {
		const struct selection *selection = &diff->sides[side].selection;

		err = digest(selection, &everything, &rows);
		for (size_t i = 0; !err && i < rows.all.count && rows.all.at[i].self; i++) {
			const char *name = profile_text(selection->profile, rows.all.at[i].name);
			struct change *change = map_put(&by_name, name, strlen(name));

			if (change)
				change->cost[side] = diff->sides[side].cost * rows.all.at[i].self;
			err = change ? 0 : -ENOMEM;
		}
	}
	vec_for_each(change, &by_name.values) {
		change->name = map_key(&by_name, change);
		err = err ? err : vec_add(&changes->all, *change);
	}
	changes->names = by_name.keys;
	for (size_t side = BEFORE; !err && side <= AFTER; side++)
		err = add_wakeups(&diff->sides[side], digest, changes);
	vec_free(&by_name.values);
	vec_free(&rows.all);
	return err;
}

static int digest_with_callees(const struct selection *selection, const struct subject *subject,
			       struct rows *rows)
{
	int err = digest_functions(selection, subject, rows);

	vec_for_each(row, &rows->all)
		row->self = row->total;
	return err;
}

/* A new layer often spends its time in old functions, such as locks, and so shows in no self time.
 */
static void keep_arrivals(struct changes *changes)
{
	size_t kept = 0;

	vec_for_each(change, &changes->all) {
		if (change->is_real && (!change->cost[BEFORE] || !change->cost[AFTER]))
			changes->all.at[kept++] = *change;
	}
	changes->all.count = kept;
}

static int open_side(struct diff *diff, enum side_index index, struct profile *profile,
		     const struct view_options *options)
{
	const struct series *series = &profile->series[profile->first_measure];
	struct side *side = &diff->sides[index];
	int err = selection_make(&side->selection, profile, options, profile->first_measure);

	side->divisor = divisor_of(profile, diff->per);
	side->cost = (diff->is_time ? (double)series->period_ns : 1) / side->divisor;
	side->grain = side->cost *
		      (series->total ? (double)series->total / series_sample_count(series) : 1);
	vec_for_each(item, &side->selection.items) {
		diff->total.cost[index] += side->cost * item->value;
		if (item->stage == STAGE_WAKEUP)
			diff->total.wakeups += side->cost * item->value / 2;
	}
	return err;
}

int diff_make(struct diff *diff, struct profile *before, struct profile *after,
	      const struct view_options *options, enum per per)
{
	enum measure measure = after->first_measure;
	int err;

	before->first_measure = measure;
	*diff = (struct diff){ .per = per == PER_FIRST_ALLOWED ? PER_PACKET : per, .drift = 1 };
	while (per == PER_FIRST_ALLOWED && diff->per < PER_TOTAL &&
	       !(diff_allows(before, diff->per) && diff_allows(after, diff->per)))
		diff->per++;
	diff->is_time = before->series[measure].period_ns != UNMEASURED &&
			after->series[measure].period_ns != UNMEASURED;

	err = open_side(diff, BEFORE, before, options);
	if (!err)
		err = open_side(diff, AFTER, after, options);
	if (!err)
		err = compare(diff, digest_roots, &diff->roots);
	if (!err)
		err = compare(diff, digest_stages, &diff->stages);
	if (!err)
		err = compare(diff, digest_functions, &diff->functions);
	if (!err)
		err = compare(diff, digest_with_callees, &diff->arrivals);
	if (err)
		return err;

	if (measure == MEASURE_CPU)
		diff->drift = find_drift(diff);
	diff->total.name = "total";
	diff->total.is_real = diff_is_real(diff, &diff->total);
	judge(diff, &diff->roots);
	judge(diff, &diff->stages);
	judge(diff, &diff->functions);
	judge(diff, &diff->arrivals);
	keep_arrivals(&diff->arrivals);
	return 0;
}

static void changes_free(struct changes *changes)
{
	vec_free(&changes->all);
	intern_free(&changes->names);
}

void diff_free(struct diff *diff)
{
	selection_free(&diff->sides[BEFORE].selection);
	selection_free(&diff->sides[AFTER].selection);
	changes_free(&diff->roots);
	changes_free(&diff->stages);
	changes_free(&diff->functions);
	changes_free(&diff->arrivals);
}

int diff_view(const struct diff *diff, struct view *view)
{
	const struct side *before = &diff->sides[BEFORE], *after = &diff->sides[AFTER];
	const struct view_options *options = after->selection.options;
	int err;

	*view = (struct view){ .is_diff = true };
	err = view_build(view, after->selection.profile, options);
	return err ? err
		   : view_add_before(view, after->selection.profile, before->selection.profile,
				     options, before->cost / after->cost);
}
