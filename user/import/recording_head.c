// SPDX-License-Identifier: BSD-2-Clause
/* Reads what a recording says of its host, its interfaces and its VMs. */
#include <math.h>
#include <string.h>

#include "import/recording_reader.h"
#include "util/clock.h"

#define COPY(reader, object, key, field) reader_copy(reader, object, key, field, sizeof(field))

static uint64_t number_or_zero(struct recording_reader *reader, const struct token *object,
			       const char *key, uint64_t max)
{
	uint64_t value = reader_number(reader, object, key, max);

	return value == UNMEASURED ? 0 : value;
}

static void take_times(struct recording_reader *reader)
{
	const struct token *duration = token_get(reader_top(reader), "duration_s");
	const char *start = reader_text(reader, reader_top(reader), "start");
	double ns = token_number(duration) * NS_PER_S;
	struct tm time = {};
	long offset;

	/* Tools that rewrite JSON may spell the zone as an offset, or part the time with a space.
	 */
	if (*start && !strptime(start, "%FT%T%z", &time) && !strptime(start, "%F %T%z", &time))
		reader_fail(reader, "start", "a time such as 2026-12-25T08:00:00Z");
	offset = time.tm_gmtoff;
	reader->profile->start = *start ? timegm(&time) - offset : 0;

	reader->profile->duration_ns = UNMEASURED;
	if ((token_is(duration, TOKEN_INTEGER) || token_is(duration, TOKEN_REAL)) && ns >= 0 &&
	    ns <= MAX_TOTAL)
		reader->profile->duration_ns = llround(ns);
	else if (duration && !token_is(duration, TOKEN_NULL))
		reader_fail(reader, "duration_s", "a number of seconds");
}

/* A recording with no "paths" has receive work alone. */
static void take_coverage(struct recording_reader *reader)
{
	const struct token *paths = reader_member(reader, reader_top(reader), "paths", TOKEN_ARRAY);
	const struct token *left_out =
		reader_member(reader, reader_top(reader), "left_out", TOKEN_OBJECT);
	const struct token *harmless =
		reader_member(reader, reader_top(reader), "harmless_frees", TOKEN_OBJECT);
	struct profile *profile = reader->profile;

	if (paths)
		profile->paths = 0;
	for (enum path path = 0; path < PATHS; path++) {
		token_for_each(name, paths) {
			if (name->type == TOKEN_STRING &&
			    !strcmp(token_text(name), path_names[path]))
				profile->paths |= 1U << path;
		}
		profile->left_out.paths[path] =
			reader_number(reader, left_out, path_names[path], MAX_TOTAL);
	}
	if (!profile->paths)
		reader_fail(reader, "paths", "a list with rx, read or tx");
	profile->left_out.other_interfaces =
		reader_number(reader, left_out, "other_interfaces", MAX_TOTAL);
	for (enum harmless kind = 0; kind < HARMLESS_KINDS; kind++) {
		uint64_t frees = reader_number(reader, harmless, harmless_names[kind], MAX_TOTAL);

		profile->harmless[kind] = frees == UNMEASURED ? 0 : frees;
	}
	profile->follow = token_flag(reader_top(reader), "follow");
	profile->hooked_packets = token_flag(reader_top(reader), "hooked_packets");
}

void reader_take_head(struct recording_reader *reader)
{
	const struct token *host = reader_member(reader, reader_top(reader), "host", TOKEN_OBJECT);
	const struct token *target =
		reader_member(reader, reader_top(reader), "target", TOKEN_OBJECT);
	const struct token *filters =
		reader_member(reader, reader_top(reader), "filters", TOKEN_OBJECT);
	const struct token *own =
		reader_member(reader, reader_top(reader), "own_cost", TOKEN_OBJECT);
	struct profile *profile = reader->profile;

	COPY(reader, host, "name", profile->host.name);
	COPY(reader, host, "kernel", profile->host.kernel);
	COPY(reader, host, "arch", profile->host.arch);
	profile->host.cpus = number_or_zero(reader, host, "cpus", INT32_MAX);
	profile->host.has_pmu = token_flag(host, "pmu");
	COPY(reader, target, "name", profile->target);
	profile->named_interfaces = token_flag(target, "named_interfaces");
	profile->all_vms = token_flag(target, "all_vms");
	profile->imported = token_flag(target, "imported");
	COPY(reader, filters, "cpus", profile->cpu_filter);
	profile->slower_than_ns = number_or_zero(reader, filters, "slower_than_ns", MAX_TOTAL);
	profile->slow_wait_ns = number_or_zero(reader, filters, "slow_wait_ns", MAX_TOTAL);
	profile->own.sampler_ns = reader_number(reader, own, "sampler_ns", MAX_TOTAL);
	profile->own.process_ns = reader_number(reader, own, "process_ns", MAX_TOTAL);
	take_times(reader);
	reader_take_timeline(reader);
	reader_take_trigger(reader);
	take_coverage(reader);
}

static uint32_t take_root(struct recording_reader *reader, const struct token *object,
			  enum frame_kind kind)
{
	const char *name = reader_text(reader, object, "name");

	if (!*name)
		reader_fail(reader, "name", "there");
	return reader_keep(reader, profile_frame(reader->profile, name, kind));
}

static void take_counters(struct recording_reader *reader, const struct token *interface,
			  uint32_t root)
{
	static const char *const names[PROFILE_COUNTERS] = RECORDING_COUNTERS;
	const struct token *slices = reader_member(reader, interface, "slices", TOKEN_OBJECT);
	struct sample_draft sample =
		sample_new(root, reader_keep(reader, profile_stack(reader->profile, &root, 0)));

	for (size_t i = 0; slices && i < PROFILE_COUNTERS; i++)
		reader_add_sliced(reader, &reader->profile->counters[i], &sample, UNMEASURED,
				  slices, names[i]);
}

void reader_take_interface(struct recording_reader *reader, const struct token *interface)
{
	uint32_t root = take_root(reader, interface, FRAME_INTERFACE);
	struct profile_interface *entry =
		map_put(&reader->profile->interfaces, &root, sizeof(root));

	if (!entry) {
		reader_keep(reader, -ENOMEM);
		return;
	}
	entry->packets = reader_number(reader, interface, "packets", MAX_TOTAL);
	entry->bytes = reader_number(reader, interface, "bytes", MAX_TOTAL);
	entry->tx_packets = reader_number(reader, interface, "tx_packets", MAX_TOTAL);
	entry->tx_bytes = reader_number(reader, interface, "tx_bytes", MAX_TOTAL);
	entry->gro_packets = reader_number(reader, interface, "gro_packets", MAX_TOTAL);
	if (token_get(interface, "unseen_packets")) {
		entry->unseen_packets =
			reader_number(reader, interface, "unseen_packets", MAX_TOTAL);
		entry->unseen_tx_packets =
			reader_number(reader, interface, "unseen_tx_packets", MAX_TOTAL);
	}
	COPY(reader, interface, "kind", entry->kind);
	COPY(reader, interface, "taken_by", entry->taken_by);
	COPY(reader, interface, "fed_by", entry->fed_by);
	COPY(reader, interface, "container", entry->container);
	entry->gro_is_off = token_flag(interface, "gro_is_off");
	entry->gro_skips_tcp = token_flag(interface, "gro_skips_tcp");
	entry->tso_is_off = token_flag(interface, "tso_is_off");
	entry->partial = token_flag(interface, "partial");
	entry->unsure = token_flag(interface, "unsure");
	take_counters(reader, interface, root);
}

void reader_take_cpu(struct recording_reader *reader, const struct token *cpu)
{
	struct profile_cpu entry = { number_or_zero(reader, cpu, "cpu", UINT16_MAX),
				     number_or_zero(reader, cpu, "time_squeeze", MAX_TOTAL),
				     number_or_zero(reader, cpu, "backlog_drops", MAX_TOTAL) };

	reader_keep(reader, vec_add(&reader->profile->cpus, entry));
}

void reader_take_vector(struct recording_reader *reader, const struct token *vector)
{
	const char *root = reader_text(reader, vector, "root");
	enum frame_kind kind = strcmp(root, ROOT_UNKNOWN) ? FRAME_INTERFACE : FRAME_MARKER;
	struct profile_vector entry = {
		.id = { reader_keep(reader, profile_frame(reader->profile, root, kind)),
			number_or_zero(reader, vector, "vector", UINT32_MAX),
			reader_number(reader, vector, "queue", UINT32_MAX), "" },
		.count = number_or_zero(reader, vector, "count", MAX_TOTAL),
		.ns = number_or_zero(reader, vector, "ns", MAX_TOTAL),
	};

	if (!*root)
		reader_fail(reader, "root", "there");
	COPY(reader, vector, "name", entry.id.name);
	if (!reader->err)
		reader_keep(reader, profile_add_vector(reader->profile, &entry));
}

void reader_take_chain(struct recording_reader *reader, const struct token *chain)
{
	struct profile_chain entry = { .rules = number_or_zero(reader, chain, "rules", UINT32_MAX),
				       .is_legacy = token_flag(chain, "legacy") };

	COPY(reader, chain, "family", entry.family);
	COPY(reader, chain, "table", entry.table);
	COPY(reader, chain, "name", entry.name);
	COPY(reader, chain, "netns", entry.netns);
	if (!reader->err)
		reader_keep(reader, profile_add_chain(reader->profile, &entry));
}

static void take_details(struct recording_reader *reader, const struct token *exit,
			 struct sample_draft sample)
{
	const struct token *details = reader_member(reader, exit, "details", TOKEN_ARRAY);

	token_for_each(detail, details) {
		uint64_t count = number_or_zero(reader, detail, "count", MAX_TOTAL);

		reader_keep(reader, sample_set_text(reader->profile, &sample, LABEL_DETAIL,
						    reader_text(reader, detail, "detail")));
		reader_add_sliced(reader, &reader->profile->details, &sample, count, detail,
				  "slices");
	}
}

static void take_exits(struct recording_reader *reader, const struct token *owner,
		       const struct profile_vm *vm, uint32_t tid)
{
	const struct token *exits = reader_member(reader, owner, "exits", TOKEN_ARRAY);
	struct profile *profile = reader->profile;

	profile->exits.present |= exits != NULL;
	token_for_each(exit, exits) {
		uint64_t count = reader_number(reader, exit, "count", MAX_TOTAL);
		struct sample_draft sample =
			sample_new(vm->root, reader_keep(reader, profile_stack(profile, &tid, 0)));

		reader_keep(reader, sample_set_text(profile, &sample, LABEL_EXIT,
						    reader_text(reader, exit, "reason")));
		sample.labels[LABEL_PID] = vm->pid;
		sample.labels[LABEL_TID] = tid;
		reader_add_sliced(reader, &profile->exits, &sample, count, exit, "slices");
		take_details(reader, exit, sample);
	}
}

/* A VM's own "exits" are the sum of its vCPUs', so they count only if it lists none. */
void reader_take_vm(struct recording_reader *reader, const struct token *vm)
{
	const struct token *requests = reader_member(reader, vm, "requests", TOKEN_OBJECT);
	const struct token *vcpus = reader_member(reader, vm, "vcpus", TOKEN_ARRAY);
	struct profile_vm entry = { .root = take_root(reader, vm, FRAME_VM) };

	entry.pid = reader_number(reader, vm, "pid", UINT32_MAX);
	entry.is_server = token_flag(vm, "server");
	for (size_t i = 0; i < REQUEST_KINDS; i++)
		entry.requests[i] =
			reader_number(reader, requests, request_kinds[i].name, MAX_TOTAL);
	reader_keep(reader, vec_add(&reader->profile->vms, entry));

	if (!vcpus || vcpus[1].type == TOKEN_END)
		take_exits(reader, vm, &entry, NO_LABEL);
	token_for_each(object, vcpus) {
		struct profile_vcpu vcpu = { entry.pid,
					     reader_number(reader, object, "tid", UINT32_MAX),
					     reader_number(reader, object, "index", UINT32_MAX) };

		reader_keep(reader, vec_add(&reader->profile->vcpus, vcpu));
		take_exits(reader, object, &entry, vcpu.tid);
	}
}
