// SPDX-License-Identifier: BSD-2-Clause
#include "profile/findings.h"

#include <stdio.h>

#include "profile/rules.h"

/* Only the busiest are looked at, since each look goes through every sample. */
#define SUBJECTS_PER_MEASURE 8

static void offer(struct findings *findings, const struct finding *finding)
{
	size_t place = findings->count < MAX_FINDINGS ? findings->count++ : MAX_FINDINGS;

	for (; place && findings->at[place - 1].weight < finding->weight; place--) {
		if (place < MAX_FINDINGS)
			findings->at[place] = findings->at[place - 1];
	}
	if (place < MAX_FINDINGS)
		findings->at[place] = *finding;
}

/* The CPU's subjects come first, so one that is new after them has no samples. */
static int gather_subjects(const struct evidence *evidence, struct subjects *all)
{
	struct subjects subjects = {};
	int err = 0;

	for (enum measure measure = 0; !err && measure < MEASURES; measure++) {
		err = digest_subjects(&evidence->measures[measure], &subjects);
		for (size_t i = 0; !err && i < subjects.all.count && i < SUBJECTS_PER_MEASURE;
		     i++) {
			struct subject subject = subjects.all.at[i];
			bool known = false;

			vec_for_each(other, &all->all)
				known |= other->root == subject.root && other->pid == subject.pid;
			subject.value = measure == MEASURE_CPU ? subject.value : 0;
			err = known ? 0 : vec_add(&all->all, subject);
		}
	}
	vec_free(&subjects.all);
	return err;
}

/* A rule speaks once, of the subject that it has the most to say about. */
static int apply(const struct rule *rule, struct evidence *evidence,
		 const struct subjects *subjects, struct findings *findings)
{
	struct finding best = {};
	int err = 0;

	for (size_t i = 0; !err && i < subjects->all.count; i++) {
		struct finding finding = { .advice = rule->advice };

		evidence->subject = subjects->all.at[i];
		snprintf(evidence->name, sizeof(evidence->name), "%s",
			 evidence->subject.root == EVERY_ROOT
				 ? "this profile"
				 : subject_name(evidence->profile, &evidence->subject));
		err = rule->check(evidence, &finding);
		if (finding.weight > best.weight)
			best = finding;
	}
	if (best.weight > 0)
		offer(findings, &best);
	return err;
}

int findings_make(struct profile *profile, struct findings *findings)
{
	static const struct view_options unfiltered;
	struct evidence evidence = { .profile = profile };
	struct subjects subjects = {};
	int err = 0;

	findings->count = 0;
	for (enum measure measure = 0; !err && measure < MEASURES; measure++)
		err = selection_make(&evidence.measures[measure], profile, &unfiltered, measure);
	if (!err)
		err = gather_subjects(&evidence, &subjects);
	for (const struct rule *rule = rules; !err && rule->check; rule++)
		err = apply(rule, &evidence, &subjects, findings);

	for (enum measure measure = 0; measure < MEASURES; measure++)
		selection_free(&evidence.measures[measure]);
	vec_free(&evidence.rows.all);
	vec_free(&subjects.all);
	return err;
}
