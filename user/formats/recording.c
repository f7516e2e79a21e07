// SPDX-License-Identifier: BSD-2-Clause
/* Writes a recording: JSON, with one element of each long array a line, never as one tree. */
#include <inttypes.h>
#include <jansson.h>

#include "formats/format.h"
#include "formats/recording.h"
#include "formats/recording_findings.h"
#include "formats/recording_head.h"
#include "formats/recording_values.h"
#include "formats/recording_vms.h"
#include "profile/pause.h"

/* 15 digits keep the nanoseconds of a duration of up to a week. */
#define FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

struct writer {
	struct profile *profile;
	FILE *out;
	bool is_first; /* in the array being written */
	int err;
};

/* Writes @value and frees it. With JSON_EMBED, an object goes without its braces. */
static void emit(struct writer *writer, json_t *value, size_t flags)
{
	char *text = json_dumps(value, FLAGS | flags);

	if (text)
		fputs(text, writer->out);
	else
		writer->err = -ENOMEM;
	free(text);
	json_decref(value);
}

static void open_array(struct writer *writer, const char *key)
{
	fprintf(writer->out, ",\n\"%s\":[", key);
	writer->is_first = true;
}

static void emit_element(struct writer *writer, json_t *value)
{
	fputs(writer->is_first ? "\n" : ",\n", writer->out);
	writer->is_first = false;
	emit(writer, value, 0);
}

static json_t *with_counters(json_t *interface, const struct profile *profile, uint32_t root)
{
	static const char *const names[PROFILE_COUNTERS] = RECORDING_COUNTERS;
	struct sample_draft sample = stackless(profile, root);
	json_t *slices = json_object();

	for (size_t i = 0; i < PROFILE_COUNTERS; i++)
		slices = with_slices(slices, names[i], &profile->counters[i], &sample);
	if (!slices || json_object_size(slices))
		return with(interface, "slices", slices);
	json_decref(slices);
	return interface;
}

static json_t *interface_of(const char *name, const struct profile_interface *interface,
			    json_t *cpu_ns)
{
	return json_pack("{ss so so so so so so sb sb so so sb sb so so so*}", "name", name,
			 "packets", figure(interface->packets), "bytes", figure(interface->bytes),
			 "tx_packets", figure(interface->tx_packets), "tx_bytes",
			 figure(interface->tx_bytes), "gro_packets", figure(interface->gro_packets),
			 "cpu_ns", cpu_ns, "partial", interface->partial, "unsure",
			 interface->unsure, "kind", text_or_null(interface->kind), "taken_by",
			 text_or_null(interface->taken_by), "gro_is_off", interface->gro_is_off,
			 "tso_is_off", interface->tso_is_off, "container",
			 text_or_null(interface->container), "fed_by",
			 text_or_null(interface->fed_by), "gro_skips_tcp",
			 interface->gro_skips_tcp ? json_true() : NULL);
}

static json_t *with_unseen(json_t *object, const struct profile *profile,
			   const struct profile_interface *interface)
{
	if (!measure_paused_ns(profile, MEASURE_DROPS))
		return object;
	object = with(object, "unseen_packets", figure(interface->unseen_packets));
	return with(object, "unseen_tx_packets", figure(interface->unseen_tx_packets));
}

static void write_interfaces(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct series *cpu = &profile->series[MEASURE_CPU];
	uint64_t *totals = calloc(intern_count(&profile->frames) + 1, sizeof(*totals));

	if (!totals) {
		writer->err = -ENOMEM;
		return;
	}
	for (size_t i = 0; i < series_count(cpu); i++)
		totals[series_sample(cpu, i)->root] += series_value(cpu, i);
	open_array(writer, "interfaces");
	vec_for_each(interface, &profile->interfaces.values) {
		uint32_t root = *(const uint32_t *)map_key(&profile->interfaces, interface);
		json_t *object = interface_of(profile_frame_name(profile, root), interface,
					      cpu_time(profile, totals[root]));

		emit_element(writer,
			     with_counters(with_unseen(object, profile, interface), profile, root));
	}
	fputs("]", writer->out);
	free(totals);
}

static void write_vectors(struct writer *writer)
{
	open_array(writer, "interrupts");
	vec_for_each(vector, &writer->profile->vectors.values) {
		const struct vector_id *id = &vector->id;

		emit_element(writer,
			     json_pack("{ss so so so so so}", "root",
				       profile_frame_name(writer->profile, id->root), "vector",
				       figure(id->number), "name", text_or_null(id->name), "queue",
				       figure(id->queue == NO_LABEL ? UNMEASURED : id->queue),
				       "count", figure(vector->count), "ns", figure(vector->ns)));
	}
	fputs("]", writer->out);
}

static void write_chains(struct writer *writer)
{
	open_array(writer, "chains");
	vec_for_each(chain, &writer->profile->chains.values)
		emit_element(writer,
			     json_pack("{so so so so sb so}", "family", text_or_null(chain->family),
				       "table", text_or_null(chain->table), "name",
				       text_or_null(chain->name), "netns",
				       text_or_null(chain->netns), "legacy", chain->is_legacy,
				       "rules", figure(chain->rules)));
	fputs("]", writer->out);
}

static void write_facts(struct writer *writer)
{
	open_array(writer, "facts");
	for_each_fact(fact, writer->profile) {
		json_t *object = json_pack(
			"{ss ss ss* ss ss}", "of", fact_scope_names[fact.about.scope], "subject",
			fact.about.subject, "item", *fact.about.item ? fact.about.item : NULL,
			"name", fact.name, "kind", fact_kind_names[fact.kind]);

		object = fact.kind == FACT_SETTING ? with(object, "text", json_string(fact.text))
						   : with(object, "value", figure(fact.value));
		emit_element(writer,
			     fact.limit ? with(object, "limit", figure(fact.limit)) : object);
	}
	fputs("]", writer->out);
}

static void write_findings(struct writer *writer, const struct findings *findings)
{
	open_array(writer, "findings");
	vec_for_each(finding, findings)
		emit_element(writer, recording_finding(finding));
	fputs("],\n", writer->out);
	emit(writer, recording_findings_left_out(findings), JSON_EMBED);
}

static json_t *stack_head(const struct profile *profile, const struct sample *sample)
{
	const char *root = profile_frame_name(profile, sample->root);
	enum frame_kind kind = profile_frame_kind(profile, sample->root);
	json_t *head = json_pack("{ss}", "root", root), *labels = json_object();

	if (kind != recording_usual_kind(root, sample))
		head = with(head, "root_kind", json_string(frame_kind_names[kind]));
	for (size_t i = 0; i < LABELS; i++) {
		uint32_t value = sample->labels[i];

		if (value != NO_LABEL && recording_has_label(i))
			labels = with(labels, label_types[i].name,
				      label_types[i].type == VALUE_TEXT
					      ? json_string(profile_text(profile, value))
					      : json_integer(value));
	}
	return with(head, "labels", labels);
}

/* The frame numbers are most of a recording, so they are printed without Jansson. */
static void write_stack(struct writer *writer, const struct series *series, size_t index,
			const uint32_t *numbers)
{
	const struct sample *sample = series_sample(series, index);
	int stack = sample_spelled_stack(writer->profile, sample);
	struct ticks ticks = series_ticks(series, index);
	const uint32_t *frames;
	size_t depth;

	if (stack < 0) {
		writer->err = stack;
		return;
	}
	frames = profile_stack_frames(writer->profile, stack, &depth);
	fputs(index ? ",\n{" : "\n{", writer->out);
	emit(writer, stack_head(writer->profile, sample), JSON_EMBED);
	fputs(",\"frames\":[", writer->out);
	for (size_t i = 0; i < depth; i++)
		fprintf(writer->out, i ? ",%u" : "%u", numbers[frames[i]] - 1);
	fputs(ticks.count ? "],\"slices\":[" : "", writer->out);
	for (size_t i = 0; i < ticks.count; i++)
		fprintf(writer->out, "%s%u,%" PRIu64, i ? "," : "", ticks.at[i].slice,
			ticks.at[i].value);
	fprintf(writer->out, "],\"value\":%" PRIu64 "}", series_value(series, index));
}

static json_t *with_pauses(json_t *head, const struct profile *profile, enum measure measure)
{
	int index = pause_find(profile, measure);
	struct sample_draft sample;

	if (index < 0)
		return head;
	sample = sample_copy(series_sample(&profile->pauses, index));
	return with_slices(with(head, "paused_ns", figure(series_value(&profile->pauses, index))),
			   "paused_slices", &profile->pauses, &sample);
}

static void write_series(struct writer *writer, enum measure measure, const uint32_t *numbers)
{
	const struct series *series = &writer->profile->series[measure];
	json_t *losses = json_object(), *head;

	for (size_t i = 0; i < LOSSES; i++)
		losses = with(losses, loss_types[i].name, figure(series->losses[i]));
	fputs(measure == writer->profile->first_measure ? "\n{" : ",\n{", writer->out);
	head = json_pack("{ss so ss so so so}", "measure", measure_types[measure].name, "event",
			 text_or_null(series->event), "unit", series->unit, "period_ns",
			 figure(series->period_ns), "sample_count",
			 figure(series->sample_count ? series->sample_count : UNMEASURED), "losses",
			 losses);
	emit(writer, with_pauses(head, writer->profile, measure), JSON_EMBED);
	fputs(",\"stacks\":[", writer->out);
	for (size_t i = 0; !writer->err && i < series_count(series); i++)
		write_stack(writer, series, i, numbers);
	fputs("]}", writer->out);
}

/*
 * Writes the frames that are in stacks, which leaves out those of --by. Sets numbers[frame] to the
 * frame's index in the file, plus one.
 */
static void write_frames(struct writer *writer, uint32_t *numbers)
{
	const struct profile *profile = writer->profile;
	uint32_t count = 0;

	open_array(writer, "frames");
	for (uint32_t stack = 0; stack < intern_count(&profile->stacks); stack++) {
		size_t depth;
		const uint32_t *frames = profile_stack_frames(profile, stack, &depth);

		for (const uint32_t *frame = frames; frame < frames + depth; frame++) {
			if (numbers[*frame])
				continue;
			numbers[*frame] = ++count;
			emit_element(
				writer,
				json_pack("{ss ss}", "name", profile_frame_name(profile, *frame),
					  "kind",
					  frame_kind_names[profile_frame_kind(profile, *frame)]));
		}
	}
	fputs("]", writer->out);
}

/* Adds the stacks that spell attributes, so that write_frames() finds their frames. */
static int spell_attributes(struct profile *profile)
{
	for (const struct series *series = profile->series; series < profile->series + MEASURES;
	     series++) {
		for (size_t i = 0; i < series_count(series); i++) {
			if (sample_spelled_stack(profile, series_sample(series, i)) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

int recording_write(const struct result *result, FILE *out)
{
	struct profile *profile = result->profile;
	struct writer writer = { .profile = profile, .out = out };
	struct findings findings = {};
	uint32_t *numbers = NULL;

	if (!spell_attributes(profile) && !findings_make(profile, &findings))
		numbers = calloc(intern_count(&profile->frames) + 1, sizeof(*numbers));
	if (!numbers) {
		findings_free(&findings);
		return -ENOMEM;
	}
	fputs("{", out);
	emit(&writer, recording_header(profile), JSON_EMBED);
	fputs(",\n", out);
	emit(&writer, recording_coverage(profile), JSON_EMBED);
	fputs(",\n", out);
	emit(&writer, recording_timeline(&profile->timeline), JSON_EMBED);
	fputs(",\n", out);
	emit(&writer, recording_trigger(&profile->trigger), JSON_EMBED);
	write_findings(&writer, &findings);
	findings_free(&findings);
	write_interfaces(&writer);
	if (profile->vectors.values.count)
		write_vectors(&writer);
	if (profile->chains.values.count)
		write_chains(&writer);
	if (profile->facts.values.count)
		write_facts(&writer);
	open_array(&writer, "cpus");
	vec_for_each(cpu, &profile->cpus)
		emit_element(&writer, json_pack("{so so so}", "cpu", figure(cpu->cpu),
						"time_squeeze", figure(cpu->squeezed),
						"backlog_drops", figure(cpu->backlog_drops)));
	fputs("]", out);
	open_array(&writer, "vms");
	vec_for_each(vm, &profile->vms)
		emit_element(&writer, recording_vm(profile, vm));
	fputs("]", out);
	write_frames(&writer, numbers);

	open_array(&writer, "profiles");
	write_series(&writer, profile->first_measure, numbers);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (profile->series[measure].present && measure != profile->first_measure)
			write_series(&writer, measure, numbers);
	}
	fputs("]}\n", out);
	free(numbers);
	return writer.err;
}
