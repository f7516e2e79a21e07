// SPDX-License-Identifier: BSD-2-Clause
#include "cli/by.h"

#include <string.h>

#include "cli/option_table.h"
#include "util/text.h"

static const enum label addresses[NT_ENDS] = { LABEL_SRC, LABEL_DST };

static int add_prefix(struct options *options, enum label label, const char *word,
		      const char *lengths)
{
	for (enum nt_end end = 0; end < NT_ENDS; end++) {
		if (label != addresses[end])
			continue;
		if (!prefix_parse(lengths, &options->tracer.flows.prefixes[end]))
			return 0;
		return usage_error("bad prefix in '%s': give a length of up to 32 for IPv4, a "
				   "longer one for IPv6, or both, as in %s/24/48",
				   word, label_types[label].name);
	}
	return usage_error("bad label '%s' for --by: only src and dst take a prefix", word);
}

static bool is_by(const struct options *options, enum label label)
{
	for (size_t i = 0; i < options->view.by_count; i++) {
		if (options->view.by[i] == label)
			return true;
	}
	return false;
}

static int add_label(struct options *options, enum label label)
{
	struct view_options *view = &options->view;

	if (is_by(options, label))
		return usage_error("--by names '%s' twice", label_types[label].name);
	view->by[view->by_count++] = label;
	options->tracer.label_needs |= label_types[label].needs;
	options->tracer.flows.labels[label] = label_types[label].needs & NEED_FLOWS;
	return 0;
}

int by_add(struct options *options, const char *word)
{
	size_t length = strcspn(word, "/");
	char known[512] = "";
	int err;

	for (enum label label = 0; label < LABELS; label++) {
		const char *name = label_types[label].name;

		if (label_types[label].position != SPELLED_WITH_BY)
			continue;
		text_append(known, sizeof(known), "%s%s", label ? ", " : "", name);
		if (strlen(name) != length || strncmp(word, name, length) != 0)
			continue;
		err = add_label(options, label);
		return err || !word[length] ? err
					    : add_prefix(options, label, word, word + length + 1);
	}
	return usage_error("unknown label '%s' for --by: choose from %s", word, known);
}

int by_check_capture(const struct options *options)
{
	const struct tracer_options *tracer = &options->tracer;

	for (enum label label = 0; label < LABELS; label++) {
		bool is_asked = tracer->flows.labels[label] ||
				(label_types[label].needs & NEED_SERVICES && is_by(options, label));

		if (is_asked && !tracer_wants_receive(tracer))
			return usage_error("--by %s is about interfaces: add --iface",
					   label_types[label].name);
		if (tracer->flows.labels[label] && !tracer->measures[MEASURE_CPU] &&
		    !tracer->measures[MEASURE_DROPS] && !tracer->measures[MEASURE_RETRANSMITS])
			return usage_error(
				"--by %s splits CPU time, drops and retransmits: add one to -m",
				label_types[label].name);
	}
	return 0;
}

static bool lacks(const struct profile *profile, enum label label)
{
	bool has_samples = false;

	for (const struct series *series = profile->series; series < profile->series + MEASURES;
	     series++) {
		for (size_t i = 0; i < series_count(series); i++) {
			if (series_sample(series, i)->labels[label] != NO_LABEL)
				return false;
			has_samples = true;
		}
	}
	return has_samples;
}

static int forget_flow(struct sample_draft *sample, void *arg)
{
	(void)arg;
	sample->labels[LABEL_FLOW] = NO_LABEL;
	return 0;
}

static int regroup(const struct flow_options *flows, enum nt_end end, const char *name,
		   struct profile *profile)
{
	const char *label = label_types[addresses[end]].name;
	char wider[PREFIX_TEXT_SIZE];
	int err = prefix_apply(&flows->prefixes[end], profile, addresses[end], wider);

	if (err == -ERANGE)
		return log_error(err,
				 "%s holds %s only by wider prefixes, such as %s, which cannot be "
				 "split: capture with that --by, or with --by %s",
				 name, label, wider, label);
	/* Drop the label flow, which would keep the whole addresses in the output. */
	for (size_t i = 0; !err && !flows->labels[LABEL_FLOW] && i < MEASURES; i++)
		err = series_edit(&profile->series[i], forget_flow, NULL);
	return err;
}

int by_apply(const struct options *options, const char *name, struct profile *profile)
{
	const struct flow_options *flows = &options->tracer.flows;
	int err = 0;

	for (size_t i = 0; i < options->view.by_count; i++) {
		const struct label_type *type = &label_types[options->view.by[i]];

		if (type->needs & (NEED_FLOWS | NEED_CONTAINERS | NEED_SERVICES) &&
		    options->view.by[i] != LABEL_PACKET && lacks(profile, options->view.by[i]))
			log_warn("nothing in %s has the label %s, so it shows as ?; it is recorded "
				 "only by a capture with --by %s",
				 name, type->name, type->name);
	}
	for (enum nt_end end = 0; !err && end < NT_ENDS; end++) {
		if (prefix_is_given(&flows->prefixes[end]))
			err = regroup(flows, end, name, profile);
	}
	return err;
}
