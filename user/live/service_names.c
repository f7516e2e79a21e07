// SPDX-License-Identifier: BSD-2-Clause
#include "live/service_names.h"

#include <stdio.h>
#include <string.h>

#include "account/heaviest.h"

/* A service earns its name with this much of its root's recent work, in any one measure. */
#define MIN_WORK 5
#define PERCENT_IF_REPEATED 1
#define PERCENT_AT_ONCE 10 /* one drop of a flood stands for up to a few percent */
#define HALF_LIFE_NS (30 * NS_PER_S)
#define MAX_PAIRS 4096

struct pair_key {
	char text[600];
};

struct folding {
	const struct service_names *names;
	struct profile *period;
};

static struct pair_key pair_key(const char *root, const char *service)
{
	struct pair_key key;

	snprintf(key.text, sizeof(key.text), "%s\n%s", root, service);
	return key;
}

bool service_is_named(const struct service_names *names, const char *root, const char *service)
{
	struct pair_key key = pair_key(root, service);
	const struct service_name *name = map_get(&names->pairs, key.text, strlen(key.text));

	return name && name->is_named;
}

static int weigh(struct service_names *names, const struct profile *period, enum measure measure,
		 size_t index)
{
	const struct sample *sample = series_sample(&period->series[measure], index);
	const char *root = profile_frame_name(period, sample->root);
	uint64_t value = series_value(&period->series[measure], index);
	struct service_name *name;
	struct recent_work *all;
	struct pair_key key;

	if (sample->labels[LABEL_SERVICE] == NO_LABEL)
		return 0;
	all = map_put(&names->roots, root, strlen(root));
	if (!all)
		return -ENOMEM;
	all->of[measure] += value;
	if (sample_label_in(period, sample, LABEL_SERVICE, OTHER_VALUE))
		return 0;
	key = pair_key(root, profile_text(period, sample->labels[LABEL_SERVICE]));
	name = map_put(&names->pairs, key.text, strlen(key.text));
	if (!name)
		return -ENOMEM;
	name->work.of[measure] += value;
	name->first_ns = name->first_ns ? name->first_ns : names->now_ns;
	name->last_ns = names->now_ns;
	return 0;
}

static bool has_earned(const struct service_names *names, const struct service_name *name)
{
	const char *key = map_key(&names->pairs, name);
	const struct recent_work *all = map_get(&names->roots, key, strcspn(key, "\n"));
	uint64_t percent = name->first_ns < name->last_ns ? PERCENT_IF_REPEATED : PERCENT_AT_ONCE;

	for (enum measure measure = 0; all && measure < MEASURES; measure++) {
		uint64_t work = name->work.of[measure];

		if (work >= MIN_WORK && work * 100 >= all->of[measure] * percent)
			return true;
	}
	return false;
}

/* Gives whether any is left. */
static bool halve(struct recent_work *work)
{
	bool is_left = false;

	for (enum measure measure = 0; measure < MEASURES; measure++)
		is_left |= (work->of[measure] /= 2) != 0;
	return is_left;
}

static bool stays_halved(const void *key, void *value, void *unused)
{
	struct service_name *name = value;

	(void)key, (void)unused;
	return halve(&name->work) || name->is_named;
}

static bool root_stays_halved(const void *key, void *work, void *unused)
{
	(void)key, (void)unused;
	return halve(work);
}

/* In a scan, only the services that have come more than once stay candidates. */
static void forget(struct service_names *names)
{
	if (names->now_ns - names->halved_ns >= HALF_LIFE_NS) {
		names->halved_ns = names->now_ns;
		map_retain(&names->pairs, stays_halved, NULL);
		map_retain(&names->roots, root_stays_halved, NULL);
	}
	map_keep_if(name, &names->pairs, names->now_ns - name->last_ns <= SERVICE_IDLE_NS);
	if (names->pairs.values.count > MAX_PAIRS)
		map_keep_if(name, &names->pairs, name->is_named || name->first_ns < name->last_ns);
	if (names->pairs.values.count > MAX_PAIRS)
		map_keep_if(name, &names->pairs, name->is_named);
}

static int fold(struct sample_draft *sample, void *arg)
{
	const struct folding *folding = arg;
	uint32_t service = sample->labels[LABEL_SERVICE];

	if (service == NO_LABEL ||
	    service_is_named(folding->names, profile_frame_name(folding->period, sample->root),
			     profile_text(folding->period, service)))
		return 0;
	return sample_set_text(folding->period, sample, LABEL_SERVICE, OTHER_VALUE);
}

int service_names_fold(struct service_names *names, struct profile *period)
{
	int err = 0;

	/* One more, so that no period ends at 0 or with the one before. */
	names->now_ns += 1 + (period->duration_ns == UNMEASURED ? 0 : period->duration_ns);
	forget(names);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		for (size_t i = 0; !err && i < series_count(&period->series[measure]); i++)
			err = weigh(names, period, measure, i);
	}
	names->named = 0;
	vec_for_each(name, &names->pairs.values)
		names->named += name->is_named;
	vec_for_each(name, &names->pairs.values) {
		if (!name->is_named && names->named < MAX_NAMED_SERVICES &&
		    name->last_ns == names->now_ns && has_earned(names, name)) {
			name->is_named = true;
			names->named++;
		}
	}
	for (enum measure measure = 0; !err && names->pairs.values.count && measure < MEASURES;
	     measure++)
		err = series_edit(&period->series[measure], fold,
				  &(struct folding){ names, period });
	return err;
}

void service_names_free(struct service_names *names)
{
	map_free(&names->pairs);
	map_free(&names->roots);
}
