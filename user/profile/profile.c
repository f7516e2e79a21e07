// SPDX-License-Identifier: BSD-2-Clause
#include "profile/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

/* Longer names are cut. Only C++ templates come near it. */
#define MAX_NAME 4096
/* In CPUs' worth of samples: for each CPU, and at most, lest a large host hide its one busy CPU. */
#define MISSED_TOLERANCE 0.02
#define MAX_MISSED_TOLERANCE 0.25

const char *const frame_kind_names[FRAME_KINDS] = {
	"kernel", "user", "inlined", "marker", "plain", "interface", "vm", "command",
};

const struct request_type request_kinds[REQUEST_KINDS] = {
	[REQUESTS_VMM] = { "vmm", "[requests:vmm]", "requests by the VMM" },
	[REQUESTS_VHOST] = { "vhost", "[requests:vhost]", "requests by vhost" },
	[REQUESTS_KICKS] = { "kicks", "[kicks]", "kicks" },
	[REQUESTS_INTERRUPTS] = { "interrupts", "[interrupts]", "interrupts" },
};

/* clang-format off */
const struct loss_type loss_types[LOSSES] = {
	[LOSS_MAP_FULL] = { "map_full", "were lost because the map of counts was full" },
	[LOSS_NO_STACK] = { "no_stack", "lost their stack, and show as " FRAME_NO_STACK },
	[LOSS_PARK_FULL] = { "long_poll",
		"fell in very long polls, and show as " ROOT_UNKNOWN "; lower -F" },
	[LOSS_UNTOLD] = { "cut_stack",
		"had too little of their stack to tell whose they were; "
		"see kernel.perf_event_max_stack" },
	[LOSS_MISSED] = { "missed",
		"were due but never taken, so times are too low by as much; "
		"the kernel throttled the sampler, or the CPU was away" },
	[LOSS_THROTTLED] = { "throttled",
		"were due while the kernel throttled the event, so figures are too low; lower -F" },
	[LOSS_MULTIPLEXED] = { "multiplexed",
		"were due while other events had all of the PMU's counters, so counts are too low" },
	[LOSS_ISOLATED] = { "isolated",
		"were due on isolated CPUs before their sampling started; -C samples them always" },
	[LOSS_NESTED] = { "nested", "came while a hook was already running, and were not counted" },
	[LOSS_EXITS] = { "exits", "were not counted, because there were too many vCPUs" },
	[LOSS_NO_START] = { "no_start",
		"ran in a NAPI thread or a busy loop, where their start cannot be seen; they were "
		"not timed, and their samples are left out" },
	[LOSS_NO_POP] = { "no_pop", "were not timed, since they were popped before that was hooked" },
	[LOSS_NO_ENQUEUE] = { "no_enqueue",
		"in a queueing discipline were not timed: their packets were queued before the "
		"capture, were cut into segments there, or were too many" },
	[LOSS_DETAILS] = { "details",
		"have no detail, because there were too many ports, MSRs and addresses" },
	[LOSS_ORIGINS] = { "origins",
		"may have lost their origin, and --follow their later work, "
		"because too many were in flight" },
	[LOSS_UNWIND_NO_TABLE] = { "unwind_no_table", "end in code with no unwind table" },
	[LOSS_UNWIND_GUESSED] = { "unwind_guessed",
		"cross code with no table by frame pointers, and may skip a frame" },
	[LOSS_UNWIND_RULE] = { "unwind_rule", "end at an unwind rule that nettrace cannot follow" },
	[LOSS_UNWIND_MEMORY] = { "unwind_memory", "end where the stack could not be read" },
	[LOSS_UNWIND_DEPTH] = { "unwind_depth", "are over 127 frames deep" },
};
/* clang-format on */

const char *const harmless_names[HARMLESS_KINDS] = { "teardown", "duplicate", "copy", "control" };

bool event_matches(const char *event, const char *wanted)
{
	size_t length = strlen(wanted);

	return !strncmp(event, wanted, length) && (!event[length] || event[length] == ':');
}

struct profile *profile_new(void)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	for (size_t i = 0; profile && i < MEASURES; i++) {
		profile->series[i].period_ns =
			measure_types[i].unit_ns ? measure_types[i].unit_ns : UNMEASURED;
		text_copy(profile->series[i].unit, sizeof(profile->series[i].unit),
			  measure_types[i].unit);
	}
	if (!profile)
		return NULL;
	profile->own = (struct profile_cost){ UNMEASURED, UNMEASURED };
	profile->paths = 1 << PATH_ID_RX;
	profile->left_out =
		(struct profile_left_out){ { UNMEASURED, UNMEASURED, UNMEASURED }, UNMEASURED };
	return profile;
}

struct series *profile_series(const struct profile *profile, size_t index)
{
	const struct series *others[] = { &profile->exits, &profile->details, &profile->pauses };

	if (index < MEASURES)
		return (struct series *)&profile->series[index];
	index -= MEASURES;
	return (struct series *)(index < ARRAY_SIZE(others)
					 ? others[index]
					 : &profile->counters[index - ARRAY_SIZE(others)]);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	intern_free(&profile->strings);
	intern_free(&profile->frames);
	intern_free(&profile->stacks);
	for (size_t i = 0; i < ALL_SERIES; i++)
		series_free(profile_series(profile, i));
	map_free(&profile->interfaces);
	vec_free(&profile->vms);
	vec_free(&profile->vcpus);
	vec_free(&profile->cpus);
	map_free(&profile->vectors);
	map_free(&profile->chains);
	map_free(&profile->facts);
	free(profile);
}

int profile_string(struct profile *profile, const char *text)
{
	int id = intern_find(&profile->strings, text, strlen(text));
	char clean[MAX_NAME];

	if (id >= 0)
		return id;
	text_copy(clean, sizeof(clean), text);
	text_clean(clean);
	return intern_add(&profile->strings, clean, strlen(clean));
}

int profile_frame(struct profile *profile, const char *name, enum frame_kind kind)
{
	int string = profile_string(profile, *name ? name : "?");
	struct frame frame = { string, kind };

	return string < 0 ? string : intern_add(&profile->frames, &frame, sizeof(frame));
}

int profile_stack(struct profile *profile, const uint32_t *frames, size_t depth)
{
	return intern_add(&profile->stacks, frames, depth * sizeof(*frames));
}

int profile_copy_frame(struct profile *profile, const struct profile *from, uint32_t frame)
{
	return profile_frame(profile, profile_frame_name(from, frame),
			     profile_frame_kind(from, frame));
}

int profile_add_chain(struct profile *profile, const struct profile_chain *chain)
{
	struct chain_text label = chain_label(chain);
	struct profile_chain *kept = map_put(&profile->chains, label.text, strlen(label.text));

	if (kept)
		*kept = *chain;
	return kept ? 0 : -ENOMEM;
}

int profile_add_vector(struct profile *profile, const struct profile_vector *vector)
{
	struct vector_id id = { vector->id.root, vector->id.number, vector->id.queue, "" };
	struct profile_vector *sum;

	text_copy(id.name, sizeof(id.name), vector->id.name);
	text_clean(id.name);
	sum = map_put(&profile->vectors, &id, sizeof(id));
	if (!sum)
		return -ENOMEM;
	sum->id = id;
	sum->count += vector->count;
	sum->ns += vector->ns;
	return sum->count > MAX_TOTAL || sum->ns > MAX_TOTAL ? -EOVERFLOW : 0;
}

int profile_add_vcpu(struct profile *profile, const struct profile_vcpu *vcpu)
{
	return vec_find(known, &profile->vcpus, known->pid == vcpu->pid && known->tid == vcpu->tid)
		       ? 0
		       : vec_add(&profile->vcpus, *vcpu);
}

int profile_add_cpu(struct profile *profile, const struct profile_cpu *cpu)
{
	vec_for_each(known, &profile->cpus) {
		if (known->cpu == cpu->cpu) {
			known->squeezed += cpu->squeezed;
			known->backlog_drops += cpu->backlog_drops;
			return 0;
		}
	}
	return vec_add(&profile->cpus, *cpu);
}

bool profile_is_filtered(const struct profile *profile)
{
	return profile->cpu_filter[0] || profile->slower_than_ns;
}

bool profile_loss_matters(const struct profile *profile, enum measure measure, enum loss loss)
{
	const struct series *series = &profile->series[measure];

	if ((loss != LOSS_MISSED && loss != LOSS_THROTTLED && loss != LOSS_ISOLATED) ||
	    series->period_ns == UNMEASURED)
		return series->losses[loss];
	return (double)series->losses[loss] * series->period_ns >
	       fmin(MISSED_TOLERANCE * profile->host.cpus, MAX_MISSED_TOLERANCE) *
		       profile->duration_ns;
}

bool profile_has_losses(const struct profile *profile)
{
	for (enum loss loss = 0; loss < LOSS_UNWIND_NO_TABLE; loss++) {
		if (profile_loss_matters(profile, profile->first_measure, loss))
			return true;
	}
	return false;
}

const char *loss_unit(enum measure measure, enum loss loss)
{
	if (loss >= LOSS_UNWIND_NO_TABLE)
		return "user stacks";
	if (loss == LOSS_ORIGINS)
		return "packets";
	if (loss == LOSS_EXITS || loss == LOSS_DETAILS || loss == LOSS_NO_START)
		return loss == LOSS_NO_START ? "polls" : "exits";
	return measure_types[measure].events ? measure_types[measure].events
					     : measure_types[measure].unit;
}

const char *profile_text(const struct profile *profile, uint32_t string)
{
	return intern_get(&profile->strings, string);
}

static const struct frame *frame_at(const struct profile *profile, uint32_t frame)
{
	return intern_get(&profile->frames, frame);
}

uint32_t profile_frame_string(const struct profile *profile, uint32_t frame)
{
	return frame_at(profile, frame)->name;
}

const char *profile_frame_name(const struct profile *profile, uint32_t frame)
{
	return profile_text(profile, frame_at(profile, frame)->name);
}

enum frame_kind profile_frame_kind(const struct profile *profile, uint32_t frame)
{
	return frame_at(profile, frame)->kind;
}

const uint32_t *profile_stack_frames(const struct profile *profile, uint32_t stack, size_t *depth)
{
	*depth = intern_size(&profile->stacks, stack) / sizeof(uint32_t);
	return intern_get(&profile->stacks, stack);
}

bool profile_is_marker(const struct profile *profile, uint32_t frame, const char *name)
{
	return profile_frame_kind(profile, frame) == FRAME_MARKER &&
	       !strcmp(profile_frame_name(profile, frame), name);
}

int sample_set_text(struct profile *profile, struct sample_draft *sample, enum label label,
		    const char *text)
{
	int string = profile_string(profile, text);

	if (string < 0)
		return string;
	sample->labels[label] = string;
	return 0;
}

const char *sample_label(const struct profile *profile, const struct sample *sample,
			 enum label label, char buffer[LABEL_SIZE])
{
	if (sample->labels[label] == NO_LABEL)
		return NULL;
	if (label_types[label].type == VALUE_TEXT)
		return profile_text(profile, sample->labels[label]);
	snprintf(buffer, LABEL_SIZE, "%" PRIu64, label_number(label, sample->labels[label]));
	return buffer;
}

bool sample_label_in(const struct profile *profile, const struct sample *sample, enum label label,
		     const char *list)
{
	char buffer[LABEL_SIZE];
	const char *value = sample_label(profile, sample, label, buffer);

	return value && text_in_list(value, list);
}

enum path sample_path(const struct profile *profile, const struct sample *sample)
{
	uint32_t name = sample->labels[LABEL_PATH];

	for (enum path path = 0; name != NO_LABEL && path < PATHS; path++) {
		if (!strcmp(profile_text(profile, name), path_names[path]))
			return path;
	}
	return PATH_ID_RX;
}

const char *sample_hop(const struct profile *profile, const struct sample *sample)
{
	uint32_t via = sample->labels[LABEL_VIA];

	return via == NO_LABEL || via == profile_frame_string(profile, sample->root)
		       ? NULL
		       : profile_text(profile, via);
}

const char *sample_frame(const struct profile *profile, const struct sample *sample, size_t back)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	return back < depth ? profile_frame_name(profile, frames[depth - 1 - back]) : "";
}

bool sample_has_frame(const struct profile *profile, const struct sample *sample, const char *list)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	while (depth--) {
		if (text_in_list(profile_frame_name(profile, frames[depth]), list))
			return true;
	}
	return false;
}

bool sample_has_marker(const struct profile *profile, const struct sample *sample,
		       const char *marker)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	while (depth--) {
		if (profile_is_marker(profile, frames[depth], marker))
			return true;
	}
	return false;
}
