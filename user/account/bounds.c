// SPDX-License-Identifier: BSD-2-Clause
#include "account/bounds.h"

#include <string.h>

struct editor {
	const struct bounds *bounds;
	struct profile *period;
};

/* Those whose values the traffic, a guest or a thread chooses. */
static const enum label bounded[] = {
	LABEL_COMM,   LABEL_VLAN,    LABEL_PROTO, LABEL_SRC,  LABEL_SPORT,  LABEL_DST,
	LABEL_DPORT,  LABEL_FLOW,    LABEL_CHAIN, LABEL_RULE, LABEL_DEVICE, LABEL_TYPE,
	LABEL_DETAIL, LABEL_SERVICE, LABEL_MTU,	  LABEL_LUN,
};

static int weigh(struct heaviest *values, const struct profile *period, enum label label)
{
	int result = 0;

	for (size_t i = 0; i < ALL_SERIES; i++) {
		const struct series *series = profile_series(period, i);
		/* A VM's exits are no measure, and are weighed with its requests. */
		enum measure measure = i < MEASURES ? i : MEASURE_REQUESTS;

		for (size_t k = 0; result >= 0 && k < series_count(series); k++) {
			uint32_t string = series_sample(series, k)->labels[label];
			const char *text =
				string == NO_LABEL ? OTHER_VALUE : profile_text(period, string);

			if (strcmp(text, OTHER_VALUE) != 0)
				result = heaviest_add(values, text, measure,
						      series_value(series, k));
		}
	}
	return result < 0 ? result : heaviest_limit(values, NULL, label);
}

int bounds_weigh(struct bounds *bounds, const struct profile *period)
{
	int err = 0;

	for (const enum label *label = bounded; label < bounded + ARRAY_SIZE(bounded); label++)
		err = err ? err : weigh(&bounds->values[*label], period, *label);
	return err;
}

static int merge_light_values(struct sample_draft *sample, void *arg)
{
	const struct editor *editor = arg;
	int err = 0;

	for (const enum label *label = bounded; label < bounded + ARRAY_SIZE(bounded); label++) {
		const struct heaviest *values = &editor->bounds->values[*label];
		uint32_t string = sample->labels[*label];

		if (!err && values->has_evicted && string != NO_LABEL &&
		    !heaviest_has(values, profile_text(editor->period, string)))
			err = sample_set_text(editor->period, sample, *label, OTHER_VALUE);
	}
	return err;
}

int bounds_apply(struct bounds *bounds, struct profile *period)
{
	bool has_evicted = false;
	int err = 0;

	for (const enum label *label = bounded; label < bounded + ARRAY_SIZE(bounded); label++) {
		err = err ? err : heaviest_choose(&bounds->values[*label], NULL, *label);
		has_evicted |= bounds->values[*label].has_evicted;
	}
	for (size_t i = 0; !err && has_evicted && i < ALL_SERIES; i++)
		err = series_edit(profile_series(period, i), merge_light_values,
				  &(struct editor){ bounds, period });
	if (bounds->values[LABEL_CHAIN].has_evicted)
		heaviest_retain_chains(&bounds->values[LABEL_CHAIN], period);
	return err;
}

int bounds_limit_threads(struct bounds *bounds, struct profile *sum)
{
	return threads_limit(&bounds->threads, &bounds->roles, sum);
}

int bounds_finish(struct bounds *bounds, struct profile *sum)
{
	for (const enum label *label = bounded; label < bounded + ARRAY_SIZE(bounded); label++)
		heaviest_log_merged(&bounds->values[*label], *label);
	return threads_finish(&bounds->threads, &bounds->roles, sum);
}

void bounds_free(struct bounds *bounds)
{
	for (const enum label *label = bounded; label < bounded + ARRAY_SIZE(bounded); label++)
		heaviest_free(&bounds->values[*label]);
	threads_free(&bounds->threads);
}
