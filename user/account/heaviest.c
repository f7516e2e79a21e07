// SPDX-License-Identifier: BSD-2-Clause
#include "account/heaviest.h"

#include <string.h>

#include "util/log.h"

#define OTHER (NO_LABEL - 1)

struct renumbering {
	const struct heaviest *heaviest;
	struct profile *profile;
	enum label label;
	vec(uint32_t) numbers; /* the new one for each old one */
};

int heaviest_add(struct heaviest *heaviest, const char *text, enum measure measure, uint64_t value)
{
	struct weights *weights = map_put(&heaviest->values, text, strlen(text));

	if (!weights)
		return -ENOMEM;
	if (weights->of[measure] < heaviest->evicted.of[measure])
		weights->of[measure] = heaviest->evicted.of[measure];
	weights->of[measure] += value;
	return weights - heaviest->values.values.at;
}

bool heaviest_has(const struct heaviest *heaviest, const char *text)
{
	return map_get(&heaviest->values, text, strlen(text));
}

static int raise_thresholds(struct heaviest *heaviest)
{
	size_t count = heaviest->values.values.count;
	vec(uint64_t) sorted = {};

	if (!vec_extend(&sorted, count))
		return -ENOMEM;
	for (size_t measure = 0; measure < MEASURES; measure++) {
		for (size_t i = 0; i < count; i++)
			sorted.at[i] = heaviest->values.values.at[i].of[measure];
		vec_sort(&sorted, compare_leading_u64);
		if (sorted.at[count - KEPT_LABEL_VALUES - 1] > heaviest->evicted.of[measure])
			heaviest->evicted.of[measure] = sorted.at[count - KEPT_LABEL_VALUES - 1];
	}
	vec_free(&sorted);
	return 0;
}

static bool is_heavy(const struct weights *weights, const struct weights *evicted)
{
	for (size_t measure = 0; measure < MEASURES; measure++) {
		if (weights->of[measure] > evicted->of[measure])
			return true;
	}
	return false;
}

static int renumber(struct sample_draft *sample, void *arg)
{
	const struct renumbering *to = arg;
	uint32_t *number = &sample->labels[to->label];

	if (*number < to->numbers.count)
		*number = to->numbers.at[*number];
	return 0;
}

static int edit_samples(struct renumbering *to, int (*edit)(struct sample_draft *sample, void *arg))
{
	int err = 0;

	for (size_t i = 0; !err && i < MEASURES; i++)
		err = series_edit(&to->profile->series[i], edit, to);
	return err;
}

static int evict(struct heaviest *heaviest, struct profile *profile, enum label label)
{
	struct renumbering to = { heaviest, profile, label, {} };
	int err = raise_thresholds(heaviest);
	uint32_t kept = 0;

	vec_for_each(weights, &heaviest->values.values) {
		if (!err)
			err = vec_add(&to.numbers,
				      is_heavy(weights, &heaviest->evicted) ? kept++ : OTHER);
	}
	if (!err && profile)
		err = edit_samples(&to, renumber);
	if (!err)
		map_keep_if(weights, &heaviest->values, is_heavy(weights, &heaviest->evicted));
	heaviest->has_evicted = true;
	vec_free(&to.numbers);
	return err;
}

int heaviest_limit(struct heaviest *heaviest, struct profile *profile, enum label label)
{
	return heaviest->values.values.count > MAX_LABEL_VALUES ? evict(heaviest, profile, label)
								: 0;
}

static int give_string(struct sample_draft *sample, void *arg)
{
	const struct renumbering *to = arg;
	uint32_t number = sample->labels[to->label];

	if (number == NO_LABEL)
		return 0;
	return sample_set_text(to->profile, sample, to->label,
			       number == OTHER ? OTHER_VALUE
					       : intern_get(&to->heaviest->values.keys, number));
}

int heaviest_choose(struct heaviest *heaviest, struct profile *profile, enum label label)
{
	size_t limit = heaviest->has_evicted ? KEPT_LABEL_VALUES : MAX_LABEL_VALUES;
	bool is_over = !heaviest->has_chosen && heaviest->values.values.count > limit;

	heaviest->has_chosen = true;
	return is_over ? evict(heaviest, profile, label) : 0;
}

void heaviest_retain_chains(struct heaviest *heaviest, struct profile *profile)
{
	map_keep_if(chain, &profile->chains,
		    heaviest_has(heaviest, map_key(&profile->chains, chain)));
}

void heaviest_log_merged(struct heaviest *heaviest, enum label label)
{
	if (heaviest->has_evicted && !heaviest->has_told)
		log_info("there were over %d values of %s, so the lightest are merged as 'other'; "
			 "totals are exact",
			 MAX_LABEL_VALUES, label_types[label].name);
	heaviest->has_told |= heaviest->has_evicted;
}

int heaviest_finish(struct heaviest *heaviest, struct profile *profile, enum label label)
{
	struct renumbering to = { heaviest, profile, label, {} };
	int err = heaviest_choose(heaviest, profile, label);

	if (!err && (heaviest->values.values.count || heaviest->has_evicted))
		err = edit_samples(&to, give_string);
	heaviest_log_merged(heaviest, label);
	heaviest_free(heaviest);
	*heaviest = (struct heaviest){ .has_told = heaviest->has_told };
	return err;
}

void heaviest_free(struct heaviest *heaviest)
{
	map_free(&heaviest->values);
}
