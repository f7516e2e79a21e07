// SPDX-License-Identifier: BSD-2-Clause
#include "findings/rules.h"

#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@"

/* A direction with less of a cost than this is not mentioned. */
#define MIN_PART 0.05

struct shell_word shell_word(const char *name, const char *placeholder)
{
	struct shell_word word = {};

	/* A backtick would end the command in the advice. Shells differ on ' and \ in quotes. */
	if (!*name || *name == '-' || strpbrk(name, "`'\\") ||
	    strlen(name) + 2 >= sizeof(word.text))
		text_copy(word.text, sizeof(word.text), placeholder);
	else if (name[strspn(name, PLAIN_CHARACTERS)])
		text_append(word.text, sizeof(word.text), "'%s'", name);
	else
		text_copy(word.text, sizeof(word.text), name);
	return word;
}

void add_figure(struct finding *finding, const char *name, double value)
{
	if (finding->figure_count < MAX_FIGURES)
		finding->figures[finding->figure_count++] = (struct finding_figure){ name, value };
}

void add_share(struct finding *finding, const struct evidence *evidence, uint64_t samples)
{
	double cpus = evidence_cpus(evidence, MEASURE_CPU, samples);

	add_figure(finding, "share", (double)samples / evidence->cpu);
	if (cpus >= 0)
		add_figure(finding, "cpus", cpus);
}

int compare_findings(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;
	int order = COMPARE(left->severity, right->severity);

	order = order ? order : COMPARE(right->weight, left->weight);
	order = order ? order : strcmp(left->id, right->id);
	return order ? order : strcmp(left->subject, right->subject);
}

bool wait_is_blameless(const struct profile *profile, const struct sample *sample)
{
	return sample_has_marker(profile, sample, FRAME_WAKING) ||
	       sample_label_in(profile, sample, LABEL_BEHIND, "nettrace*");
}

bool wait_is_behind_vcpu(const struct profile *profile, const struct sample *sample)
{
	char buffer[LABEL_SIZE];
	const char *comm = sample_label(profile, sample, LABEL_BEHIND_COMM, buffer);

	return comm && (text_starts(comm, "CPU ") || strstr(comm, "vcpu"));
}

void blame(struct finding *finding, const struct cause *cause)
{
	if (!cause || !cause->id)
		return;
	finding->id = cause->id;
	finding->severity = cause->severity;
	advise(finding, "%s", cause->advice);
}

void cost_add(struct cost *cost, const struct evidence *evidence, const struct item *item)
{
	/* A VM's cost is for each request, whatever it sends for one. */
	bool is_interface = evidence_is_interface(evidence);

	cost->all += item->value;
	cost->by_direction[is_interface ? item_direction(evidence->profile, item) : DIRECTION_IN] +=
		item->value;
}

int report_cost(const struct evidence *evidence, struct finding *finding, const char *verdict,
		const struct cost *cost)
{
	static const char *const words[DIRECTIONS] = { " received", " sent" };
	const struct series *cpu = &evidence->profile->series[MEASURE_CPU];
	uint64_t period = cpu->period_ns;
	bool sends = cost->by_direction[DIRECTION_OUT] >= MIN_PART * cost->all;
	bool has_own = evidence->own > evidence->cpu / 100;
	char each[128] = "";

	for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
		struct workload workload = evidence_workload(evidence, direction);
		uint64_t value = cost->by_direction[direction];

		if (workload.has_cost && !workload.unsure && value >= MIN_PART * cost->all)
			text_append(each, sizeof(each), "%s %.0f %.32s a %s%s",
				    *each ? " and" : ", or",
				    workload_cost(&workload, period, value),
				    period == UNMEASURED ? series_unit(cpu) : "ns", workload.unit,
				    sends ? words[direction] : "");
	}
	add_share(finding, evidence, cost->all);
	return report(finding, weigh_cost(evidence, cost->all),
		      "%s: %.0f%% of the CPU time of %s%s%s.", verdict,
		      100.0 * cost->all / evidence->cpu, evidence->name,
		      has_own		   ? " without nettrace's own"
		      : evidence->has_idle ? " without idle time"
					   : "",
		      each);
}

const struct cause *cause_named(const struct rule *rule, const char *name)
{
	for (const struct cause *cause = rule->causes; cause && cause->names; cause++) {
		if (text_in_list(name, cause->names))
			return cause;
	}
	return NULL;
}
