// SPDX-License-Identifier: BSD-2-Clause
#include "profile/merge.h"

#include <string.h>

#include "profile/timeline.h"
#include "util/text.h"

struct merger {
	struct profile *into;
	const struct profile *from;
	vec(int) frames; /* each of @from's, in @into */
	vec(uint32_t) stack;
	vec(uint32_t) samples; /* the same, of the series being merged */
};

const char *series_mismatch(const struct series *a, const struct series *b)
{
	if (a->present != b->present)
		return "they hold different measures; pick one that all have with -m";
	if (!a->present || (a->period_ns != UNMEASURED && b->period_ns != UNMEASURED))
		return NULL;
	if (a->event[0] && b->event[0] && !event_matches(a->event, b->event) &&
	    !event_matches(b->event, a->event))
		return "they sample different events";
	return strcmp(a->unit, b->unit) != 0 ? "they count in different units" : NULL;
}

const char *profile_mismatch(const struct profile *a, const struct profile *b)
{
	const char *why = NULL;

	if (a->slower_than_ns != b->slower_than_ns ||
	    (a->series[MEASURE_DELAY].present && b->series[MEASURE_DELAY].present &&
	     profile_slow_wait_ns(a) != profile_slow_wait_ns(b)))
		return "their --slower-than differs";
	if (a->paths != b->paths)
		return "their --path differs";
	if (a->follow != b->follow)
		return "only one has --follow";
	for (size_t i = 0; !why && i < MEASURES; i++)
		why = series_mismatch(&a->series[i], &b->series[i]);
	return why;
}

static int copy_sample(struct merger *merger, struct sample_draft *sample)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(merger->from, sample->stack, &depth);
	int id;

	merger->stack.count = 0;
	if (!vec_extend(&merger->stack, depth))
		return -ENOMEM;
	for (size_t i = 0; i < depth; i++)
		merger->stack.at[i] = merger->frames.at[frames[i]];
	id = profile_stack(merger->into, merger->stack.at, depth);
	sample->root = merger->frames.at[sample->root];
	sample->stack = id;
	for (size_t i = 0; id >= 0 && i < LABELS; i++) {
		if (label_types[i].type == VALUE_TEXT && sample->labels[i] != NO_LABEL) {
			id = profile_string(merger->into,
					    profile_text(merger->from, sample->labels[i]));
			sample->labels[i] = id;
		}
	}
	return id < 0 ? id : 0;
}

static int scale(uint64_t *value, uint64_t factor)
{
	return __builtin_mul_overflow(*value, factor, value) || *value > MAX_TOTAL ? -EOVERFLOW : 0;
}

/* Gives what each value of @from must be multiplied by, in @factor. */
static int agree_on_unit(struct series *into, const struct series *from, uint64_t *factor)
{
	*factor = 1;
	into->sample_count = series_sample_count(into) + series_sample_count(from);
	if (into->period_ns == from->period_ns)
		return 0;
	if (into->period_ns == UNMEASURED || from->period_ns == UNMEASURED) {
		into->period_ns = UNMEASURED;
		return 0;
	}
	if (scale(&into->total, into->period_ns))
		return -EOVERFLOW;
	vec_for_each(value, &into->samples.values)
		*value *= into->period_ns;
	vec_for_each(tick, &into->ticks)
		tick->value *= into->period_ns;
	into->period_ns = 1;
	text_copy(into->unit, sizeof(into->unit), UNIT_NANOSECONDS);
	*factor = from->period_ns;
	return 0;
}

static int merge_series(struct merger *merger, struct series *into, const struct series *from)
{
	uint64_t factor;
	int err = agree_on_unit(into, from, &factor);

	for (size_t i = 0; i < LOSSES; i++)
		into->losses[i] += from->losses[i];
	merger->samples.count = 0;
	for (size_t i = 0; !err && i < series_count(from); i++) {
		struct sample_draft sample = sample_copy(series_sample(from, i));
		uint64_t value = series_value(from, i);

		err = scale(&value, factor);
		if (!err)
			err = copy_sample(merger, &sample);
		if (!err)
			err = series_add(into, &sample, value);
		if (!err && from->ticks.count)
			err = vec_add(&merger->samples, series_find(into, &sample));
	}
	for (size_t i = 0; !err && merger->samples.at && i < from->ticks.count; i++) {
		const struct tick *tick = &from->ticks.at[i];

		err = vec_add(&into->ticks, ((struct tick){ merger->samples.at[tick->sample],
							    tick->slice, tick->value * factor }));
	}
	return err;
}

static void merge_interface(struct profile_interface *into, const struct profile_interface *from)
{
	figure_add(&into->packets, from->packets);
	figure_add(&into->bytes, from->bytes);
	figure_add(&into->tx_packets, from->tx_packets);
	figure_add(&into->tx_bytes, from->tx_bytes);
	figure_add(&into->gro_packets, from->gro_packets);
	figure_add(&into->unseen_packets, from->unseen_packets);
	figure_add(&into->unseen_tx_packets, from->unseen_tx_packets);
	if (strcmp(into->kind, from->kind) != 0)
		into->kind[0] = '\0';
	if (!into->taken_by[0])
		text_copy(into->taken_by, sizeof(into->taken_by), from->taken_by);
	if (!into->fed_by[0])
		text_copy(into->fed_by, sizeof(into->fed_by), from->fed_by);
	if (!into->container[0])
		text_copy(into->container, sizeof(into->container), from->container);
	else if (from->container[0] && strcmp(into->container, from->container) != 0)
		text_copy(into->container, sizeof(into->container), "various");
	into->gro_is_off &= from->gro_is_off;
	into->gro_skips_tcp |= from->gro_skips_tcp;
	into->tso_is_off &= from->tso_is_off;
	into->to_reader += from->to_reader;
	into->partial |= from->partial;
	into->unsure |= from->unsure;
}

static int merge_interfaces(struct merger *merger)
{
	vec_for_each(from, &merger->from->interfaces.values) {
		int root = merger->frames.at[map_key_u32(&merger->from->interfaces, from)];
		bool is_new = !map_get(&merger->into->interfaces, &root, sizeof(root));
		struct profile_interface *into =
			map_put(&merger->into->interfaces, &root, sizeof(root));

		if (!into)
			return -ENOMEM;
		if (is_new)
			*into = *from;
		else
			merge_interface(into, from);
	}
	return 0;
}

static int merge_vm(struct profile *profile, struct profile_vm from)
{
	vec_for_each(into, &profile->vms) {
		if (into->root != from.root || into->pid != from.pid)
			continue;
		for (size_t kind = 0; kind < REQUEST_KINDS; kind++)
			figure_add(&into->requests[kind], from.requests[kind]);
		return 0;
	}
	return vec_add(&profile->vms, from);
}

static int merge_contents(struct profile *into, const struct profile *from)
{
	struct merger merger = { .into = into, .from = from };
	int err = 0;

	for (uint32_t i = 0; !err && i < intern_count(&from->frames); i++) {
		int frame = profile_copy_frame(into, from, i);

		err = frame < 0 ? frame : vec_add(&merger.frames, frame);
	}
	for (size_t i = 0; !err && i < ALL_SERIES; i++)
		err = merge_series(&merger, profile_series(into, i), profile_series(from, i));
	if (!err)
		err = merge_interfaces(&merger);
	for (size_t i = 0; !err && merger.frames.at && i < from->vms.count; i++) {
		struct profile_vm vm = from->vms.at[i];

		vm.root = merger.frames.at[vm.root];
		err = merge_vm(into, vm);
	}
	for (size_t i = 0; !err && merger.frames.at && i < from->vectors.values.count; i++) {
		struct profile_vector vector = from->vectors.values.at[i];

		vector.id.root = merger.frames.at[vector.id.root];
		err = profile_add_vector(into, &vector);
	}
	vec_for_each(chain, &from->chains.values)
		err = err ? err : profile_add_chain(into, chain);
	for_each_fact(fact, from)
		err = err ? err : profile_add_fact(into, &fact);
	vec_for_each(vcpu, &from->vcpus)
		err = err ? err : profile_add_vcpu(into, vcpu);
	vec_for_each(cpu, &from->cpus)
		err = err ? err : profile_add_cpu(into, cpu);
	vec_free(&merger.frames);
	vec_free(&merger.stack);
	vec_free(&merger.samples);
	if (into->timeline.width)
		timeline_limit(into);
	else
		timeline_forget(into);
	return err;
}

static void merge_text(char *into, size_t size, const char *from)
{
	if (strcmp(into, from) != 0)
		text_copy(into, size, "various");
}

/* Adds a figure in the cpu measure's unit, which agree_on_unit() is about to make nanoseconds. */
static void add_cpu_figure(uint64_t *sum, uint64_t sum_period, uint64_t more, uint64_t period)
{
	if (sum_period != period && sum_period != UNMEASURED && period != UNMEASURED &&
	    (scale(sum, sum_period) || scale(&more, period)))
		*sum = UNMEASURED;
	figure_add(sum, more);
}

static void merge_left_out(struct profile *into, const struct profile *from)
{
	uint64_t sum_period = into->series[MEASURE_CPU].period_ns;
	uint64_t period = from->series[MEASURE_CPU].period_ns;

	for (enum path path = 0; path < PATHS; path++)
		add_cpu_figure(&into->left_out.paths[path], sum_period, from->left_out.paths[path],
			       period);
	add_cpu_figure(&into->left_out.other_interfaces, sum_period,
		       from->left_out.other_interfaces, period);
}

/* Only a capture's next period continues its times. */
static void merge_timeline(struct timeline *into, const struct timeline *from)
{
	if (!into->origin_ms || into->origin_ms != from->origin_ms ||
	    into->end_ns != from->start_ns) {
		*into = (struct timeline){};
		return;
	}
	into->end_ns = from->end_ns;
	into->width = from->width > into->width ? from->width : into->width;
}

int profile_merge(struct profile *into, const struct profile *from)
{
	merge_text(into->host.name, sizeof(into->host.name), from->host.name);
	merge_text(into->host.kernel, sizeof(into->host.kernel), from->host.kernel);
	merge_text(into->host.arch, sizeof(into->host.arch), from->host.arch);
	merge_text(into->target, sizeof(into->target), from->target);
	merge_text(into->cpu_filter, sizeof(into->cpu_filter), from->cpu_filter);
	if (into->host.cpus != from->host.cpus)
		into->host.cpus = 0;
	into->host.has_pmu &= from->host.has_pmu;
	if (from->start && (!into->start || from->start < into->start))
		into->start = from->start;
	figure_add(&into->duration_ns, from->duration_ns);
	figure_add(&into->own.sampler_ns, from->own.sampler_ns);
	figure_add(&into->own.process_ns, from->own.process_ns);
	merge_left_out(into, from);
	for (enum harmless kind = 0; kind < HARMLESS_KINDS; kind++)
		figure_add(&into->harmless[kind], from->harmless[kind]);
	merge_timeline(&into->timeline, &from->timeline);
	into->trigger = into->timeline.width ? from->trigger : (struct profile_trigger){};
	into->named_interfaces &= from->named_interfaces;
	into->hooked_packets &= from->hooked_packets;
	into->all_vms &= from->all_vms;
	into->imported |= from->imported;
	into->exits.present &= from->exits.present;
	return merge_contents(into, from);
}

static void copy_description(struct series *into, const struct series *from)
{
	into->present = from->present;
	into->period_ns = from->period_ns;
	memcpy(into->event, from->event, sizeof(into->event));
	memcpy(into->unit, from->unit, sizeof(into->unit));
}

int profile_clone(const struct profile *from, struct profile **out)
{
	struct profile *profile = profile_new();

	*out = profile;
	if (!profile)
		return -ENOMEM;
	memcpy(profile, from, offsetof(struct profile, strings));
	for (size_t i = 0; i < MEASURES; i++)
		copy_description(&profile->series[i], &from->series[i]);
	copy_description(&profile->exits, &from->exits);
	return merge_contents(profile, from);
}
