// SPDX-License-Identifier: BSD-2-Clause
#include "capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/delay_hooks.h"
#include "capture/kernel_types.h"
#include "capture/sections.h"
#include "capture/skeleton.h"
#include "capture/used_types.h"
#include "util/file.h"
#include "util/text.h"

/* How many packets in flight have a record: if they are followed across queues, and else. */
#define MAX_RECORDS 65536
#define MIN_RECORDS 2048
/* With flows, other CPUs' packets must seldom take a slot while it is needed. */
#define RECORDS_PER_CPU 2048
#define MAX_ENDED_BYTES (32 << 20)

/* For NEED_DETAILS. */
#define DETAIL_HOOKS "nt_mmio nt_fast_mmio nt_msr"

#define MIN_TALLIES 8192
#define TALLIES_PER_CPU 128

/* The kernel gives the initial PID namespace this inode. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFC

/* For tests: has the hook on napi_poll name every poll, in place of the sampler's search. */
#define NO_NAPI_SEARCH "NETTRACE_NO_NAPI_SEARCH"
/* For tests: with named interfaces, starts as if the hooks had been detached after the warm-up. */
#define NO_WARM_UP "NETTRACE_NO_WARM_UP"
/* For tests: as if the search for a sample's packet had failed its checks. */
#define NO_PACKET_SEARCH "NETTRACE_NO_PACKET_SEARCH"

static bool shows_receive(const struct capture_options *options)
{
	return options->receive && options->paths & 1 << NT_PATH_RX;
}

/* Whether a measure other than the sampler is counted in the hook on napi_poll. */
static bool counts_polls(const struct capture_options *options)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		unsigned int needs = options->measures[measure] ? measure_types[measure].needs : 0;

		if (needs & NEED_OWNERS && !(needs & NEED_SAMPLER))
			return true;
	}
	return false;
}

/* A PMU's samples can interrupt any update of a NAPI, so the search cannot be trusted with them. */
static bool can_do_without_hooks(const struct capture_options *options)
{
	struct capture_options in_pause = *options;

	if (options->pauses && !options->measures[MEASURE_CALLS] && !options->slower_than_ns) {
		in_pause.measures[MEASURE_DROPS] = in_pause.measures[MEASURE_POLLS] = false;
		in_pause.needs &= ~NEED_PACKETS;
		options = &in_pause;
	} else if (options->pauses) {
		return false;
	}
	if (!options->named &&
	    (counts_polls(options) || options->needs & (NEED_FLOWS | NEED_CONTAINERS)))
		return false;
	return shows_receive(options) && !options->follow && options->needs & NEED_SAMPLER &&
	       !(options->needs & (NEED_QUEUES | NEED_PACKETS)) &&
	       event_is_clock(options->sampler->event);
}

static bool names_containers(const struct capture_options *options)
{
	return options->receive && options->needs & NEED_CONTAINERS;
}

static bool takes_user_stacks(const struct capture_options *options)
{
	return (options->vms && options->needs & NEED_USER_STACKS) ||
	       options->measures[MEASURE_DELAY];
}

static uint32_t count_records(const struct capture_options *options)
{
	int wanted = options->needs & NEED_FLOWS ? RECORDS_PER_CPU * libbpf_num_possible_cpus() : 0;
	int records = options->follow || names_containers(options) ? MAX_RECORDS : MIN_RECORDS;

	while (records < MAX_RECORDS && records < wanted)
		records *= 2;
	return options->receive ? records : 1;
}

bool programs_watch_isolated(const struct capture_options *options)
{
	return options->needs & NEED_TICKS && !options->sampler->cpus.has.count;
}

/* The hook on napi_poll writes to a parked key's nt_cpu_fields, whatever is measured. */
static uint32_t parked_size(size_t key_size)
{
	size_t least = offsetof(struct nt_key, cpu) + sizeof(struct nt_cpu_fields);
	size_t size = offsetof(struct nt_parked, key) + (key_size > least ? key_size : least);

	return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

static struct nt_config make_config(const struct capture_options *options)
{
	long max_frames = file_number("/proc/sys/kernel/perf_event_max_stack", NT_MAX_FRAMES);
	uint32_t pid_namespace = file_inode("/proc/self/ns/pid");
	struct nt_config config = {
		.slower_than_ns = options->slower_than_ns,
		.slow_wait_ns = slow_wait_or_default(options->slow_wait_ns),
		.pid_namespace = pid_namespace == INITIAL_PID_NAMESPACE ? 0 : pid_namespace,
		.max_frames = max_frames < NT_MAX_FRAMES ? max_frames : NT_MAX_FRAMES,
		.records = count_records(options),
		.paths = options->receive ? options->paths : 0,
		.receive = shows_receive(options),
		.follow = options->follow,
		.flows = options->needs & NEED_FLOWS,
		.services = options->receive && options->needs & NEED_SERVICES,
		.key_size = programs_key_size(options),
		.parked_size = parked_size(programs_key_size(options)),
		.containers = names_containers(options),
		.lazy_hooks = can_do_without_hooks(options),
		.pauses = options->pauses,
		.taps = options->taps && shows_receive(options) && options->needs & NEED_SAMPLER,
		.vms = options->vms,
		.all_vms = options->all_vms,
		.guest_symbols = options->guest_symbols,
		.unwind = takes_user_stacks(options) && tables_supported(),
		.drivers = options->drivers,
		.tallies = options->receive && options->needs & NEED_TALLIES,
		.weigh_period = !event_is_clock(options->sampler->event),
	};

	config.surveys_all = config.lazy_hooks && !options->named;
	config.napi_search = config.lazy_hooks && !secure_getenv(NO_NAPI_SEARCH);
	for (enum measure measure = 0; measure < MEASURES; measure++)
		config.measures |= (uint32_t)options->measures[measure] << measure;
	return config;
}

static bool is_listed(const char *name, const char *list)
{
	return list && text_in_list(name, list);
}

bool programs_is_kvm_hook(const struct bpf_program *program)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (is_listed(bpf_program__name(program), measure_types[measure].kvm_hooks))
			return true;
	}
	return is_listed(bpf_program__name(program), DETAIL_HOOKS);
}

bool programs_is_hook_of(const struct nt_config *config, enum measure measure,
			 const struct bpf_program *program)
{
	const struct measure_type *type = &measure_types[measure];
	const char *name = bpf_program__name(program);

	return config->measures >> measure & 1 &&
	       (is_listed(name, type->hooks) ||
		(config->receive && is_listed(name, type->interface_hooks)) ||
		(config->vms && is_listed(name, type->kvm_hooks)));
}

struct bpf_program *programs_sampler(const struct nettrace_bpf *skeleton)
{
	const struct nt_config *config = &skeleton->rodata->config;
	bool is_plain = config->paths == 1 << NT_PATH_RX && !config->vms && !config->flows &&
			!config->services && !config->containers && !config->weigh_period &&
			!config->slower_than_ns && !(config->measures >> MEASURE_DELAY & 1);

	return is_plain ? skeleton->progs.nt_sample_plain : skeleton->progs.nt_sample;
}

static void choose_programs(struct nettrace_bpf *skeleton, const struct capture_options *options)
{
	const struct nt_config *config = &skeleton->rodata->config;
	bool samples = options->needs & NEED_SAMPLER;
	bool owners = config->receive && options->needs & NEED_OWNERS;
	bool samples_irqs = config->receive && samples && config->weigh_period;
	bool watches = programs_watch_isolated(options);
	const struct {
		struct bpf_program *program;
		bool wanted;
	} shared[] = {
		{ programs_sampler(skeleton), options->needs & NEED_TICKS },
		{ skeleton->progs.nt_lookup, lookup_supported() },
		{ skeleton->progs.nt_peek, options->receive },
		{ skeleton->progs.nt_poll, owners },
		{ skeleton->progs.nt_packet, owners },
		{ skeleton->progs.nt_xmit, owners && (config->follow || config->containers) },
		{ skeleton->progs.nt_queued, owners && config->containers },
		{ skeleton->progs.nt_gro, owners && config->containers },
		{ skeleton->progs.nt_survey, config->lazy_hooks },
		{ skeleton->progs.nt_tap_packet, config->taps },
		{ skeleton->progs.nt_irq_entry, samples_irqs },
		{ skeleton->progs.nt_irq_exit, samples_irqs },
		{ skeleton->progs.nt_exit, options->vms },
		{ skeleton->progs.nt_unwind_copy,
		  config->unwind && options->measures[MEASURE_DELAY] },
		{ skeleton->progs.nt_watch_poll, watches && config->receive },
		{ skeleton->progs.nt_watch_packet, watches && config->paths },
		{ skeleton->progs.nt_watch_switch, watches && config->vms },
		{ skeleton->progs.nt_watch_any,
		  watches && (config->paths & 1 << NT_PATH_READ || config->drivers) },
	};
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj) {
		bool wanted = config->vms && options->needs & NEED_DETAILS &&
			      is_listed(bpf_program__name(program), DETAIL_HOOKS);

		for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
			wanted |= program == shared[i].program && shared[i].wanted;
		for (enum measure measure = 0; measure < MEASURES; measure++)
			wanted |= programs_is_hook_of(config, measure, program);
		bpf_program__set_autoload(program, wanted);
		bpf_program__set_autoattach(program, !programs_is_kvm_hook(program));
	}
	bpf_program__set_autoattach(skeleton->progs.nt_poll, false);
	bpf_program__set_autoattach(skeleton->progs.nt_packet, false);
}

static void shrink_unless(struct bpf_map *map, bool used)
{
	if (!used)
		bpf_map__set_max_entries(map, 1);
}

/* The ring buffer holds a record for each sample of two seconds. Its size is a power of two. */
static void size_records(struct nettrace_bpf *skeleton, const struct capture_options *options)
{
	const struct nt_config *config = &skeleton->rodata->config;
	uint64_t rate = sysconf(_SC_NPROCESSORS_ONLN) * options->sampler->frequency;
	uint32_t size = bpf_map__max_entries(skeleton->maps.nt_ended);

	while (size < MAX_ENDED_BYTES &&
	       size < 2 * rate * (NT_RECORD_ENDS_SIZE + BPF_RINGBUF_HDR_SZ))
		size *= 2;
	bpf_map__set_max_entries(skeleton->maps.nt_ended, size);
	bpf_map__set_autocreate(skeleton->maps.nt_ended, config->containers);
	bpf_map__set_max_entries(skeleton->maps.nt_records, config->records);
	if (!config->flows && !config->containers)
		bpf_map__set_value_size(skeleton->maps.nt_records, NT_RECORD_BASE_SIZE);
}

static void size_ring(const struct nt_config *config, struct bpf_map *map, enum nt_ring_kind kind,
		      bool used)
{
	bpf_map__set_value_size(map, sizeof(struct nt_parked_ring) +
					     NT_RING_ENTRIES(kind) * config->parked_size);
	shrink_unless(map, used);
}

/* Each measure that keeps tallies has slots on each CPU. */
static void size_tallies(struct nettrace_bpf *skeleton, const struct capture_options *options,
			 const struct sizes *sizes)
{
	struct nt_config *config = &skeleton->rodata->config;
	uint32_t entries = MIN_TALLIES + TALLIES_PER_CPU * sizes->cpus, rows = 0;

	if (!config->tallies)
		return;
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		config->first_tally_slots[measure] = rows;
		if (options->measures[measure] && measure_types[measure].needs & NEED_TALLIES)
			rows += NT_TALLY_ROWS(measure) * libbpf_num_possible_cpus();
	}
	bpf_map__set_max_entries(skeleton->maps.nt_tally_slots, rows);
	bpf_map__set_max_entries(skeleton->maps.nt_tallies_a, entries);
	bpf_map__set_max_entries(skeleton->maps.nt_tallies_b, entries);
}

static void size_samples(struct nettrace_bpf *skeleton, const struct capture_options *options,
			 const struct sizes *sizes)
{
	struct nt_config *config = &skeleton->rodata->config;

	config->spill_bytes = sizes->spill_bytes;
	bpf_map__set_autocreate(skeleton->maps.nt_spill, sizes->spill_bytes);
	bpf_map__set_max_entries(skeleton->maps.nt_spill, sizes->spill_bytes);
	bpf_map__set_max_entries(skeleton->maps.nt_stacks, sizes->stacks);
	size_ring(config, skeleton->maps.nt_poll_rings, NT_RING_POLL,
		  config->receive && options->needs & NEED_SAMPLER);
	size_ring(config, skeleton->maps.nt_tap_rings, NT_RING_TAP, config->taps);
	/* The first slot is the sampler's. */
	shrink_unless(skeleton->maps.nt_scratch, sizes_has_events(options));
}

static void size_maps(struct nettrace_bpf *skeleton, const struct capture_options *options)
{
	const struct nt_config *config = &skeleton->rodata->config;
	uint32_t cpus = libbpf_num_possible_cpus();
	struct bpf_map *map;

	bpf_object__for_each_map(map, skeleton->obj) {
		if (!bpf_map__max_entries(map)) /* ONE_FOR_EACH_CPU */
			bpf_map__set_max_entries(map, cpus);
		for (enum measure measure = 0; measure < MEASURES; measure++) {
			if (is_listed(bpf_map__name(map), measure_types[measure].maps))
				shrink_unless(map, options->measures[measure]);
		}
		if (is_listed(bpf_map__name(map), measure_types[MEASURE_DELAY].maps) ||
		    is_listed(bpf_map__name(map), measure_types[MEASURE_DELAYS].maps))
			bpf_map__set_autocreate(map, options->measures[MEASURE_DELAYS]);
	}
	bpf_map__set_autocreate(skeleton->maps.nt_softirqs,
				options->measures[MEASURE_WAIT] ||
					options->measures[MEASURE_DELAY]);
	bpf_map__set_autocreate(skeleton->maps.nt_cgroups,
				options->measures[MEASURE_WAIT] ||
					options->measures[MEASURE_DELAY]);
	shrink_unless(skeleton->maps.nt_histories,
		      options->measures[MEASURE_WAIT] || options->measures[MEASURE_DELAY]);
	shrink_unless(skeleton->maps.nt_stack_copies, config->unwind);
	shrink_unless(skeleton->maps.nt_napis, config->lazy_hooks);
	shrink_unless(skeleton->maps.nt_traced, (config->lazy_hooks && options->named) ||
							config->follow ||
							skeleton->bss->watch_named_devices);
	shrink_unless(skeleton->maps.nt_devices, config->lazy_hooks && options->named);
	shrink_unless(skeleton->maps.nt_server_ports,
		      config->services || options->measures[MEASURE_DELAY]);
	shrink_unless(skeleton->maps.nt_vms, options->vms);
	shrink_unless(skeleton->maps.nt_vcpus, options->vms);
	shrink_unless(skeleton->maps.nt_details, options->vms);
	shrink_unless(skeleton->maps.nt_qemu_layouts, options->needs & NEED_DEVICES);
	shrink_unless(skeleton->maps.nt_virtio_names, options->needs & NEED_DEVICES);
	shrink_unless(skeleton->maps.nt_ignored, options->needs & NEED_IFACE_FILTER);
	/* Before 5.11, a trie's largest size counts against the limit on locked memory. */
	shrink_unless(skeleton->maps.nt_code, config->unwind);
	shrink_unless(skeleton->maps.nt_rows, config->unwind);
}

size_t programs_key_size(const struct capture_options *options)
{
	size_t own = 0;

	if (options->needs & NEED_FLOWS)
		return sizeof(struct nt_key);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const struct measure_type *type = &measure_types[measure];
		size_t size = type->fields_size - (names_containers(options) ? 0 : type->ends_size);

		if (options->measures[measure] && size > own)
			own = size;
	}
	return offsetof(struct nt_key, cpu) + own;
}

struct nettrace_bpf *programs_open(int types_fd)
{
	char path[32];
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);

	snprintf(path, sizeof(path), "/proc/self/fd/%d", types_fd);
	return sections_take_over() ? NULL : nettrace_bpf__open_opts(&options);
}

int programs_write_types(const struct nettrace_bpf *skeleton, int types_fd)
{
	struct kernel_types *kernel = kernel_types_open();
	struct btf *used = kernel ? used_types_of(kernel, bpf_object__btf(skeleton->obj)) : NULL;
	uint32_t size = 0;
	const void *bytes = used ? btf__raw_data(used, &size) : NULL;
	int err = bytes && write(types_fd, bytes, size) == (ssize_t)size ? 0 : -errno;

	btf__free(used);
	kernel_types_close(kernel);
	return err;
}

void programs_choose(struct nettrace_bpf *skeleton, const struct capture_options *options,
		     const struct sizes *sizes)
{
	skeleton->rodata->config = make_config(options);
	if (!skeleton->rodata->config.lazy_hooks)
		skeleton->bss->hooks.poll_wanted = skeleton->bss->hooks.packet_wanted = true;
	else if (!options->named || !secure_getenv(NO_WARM_UP))
		skeleton->bss->hooks.warm_up = NT_WARM_UP_RUNNING;
	if (secure_getenv(NO_PACKET_SEARCH))
		skeleton->bss->search_checks.wrong = UINT16_MAX;
	/* A followed packet is traced work on any device. */
	skeleton->bss->watch_named_devices =
		programs_watch_isolated(options) && options->named && !options->follow;
	choose_programs(skeleton, options);
	if (options->measures[MEASURE_DELAY])
		delay_hooks_choose(skeleton);
	size_maps(skeleton, options);
	size_samples(skeleton, options, sizes);
	size_tallies(skeleton, options, sizes);
	size_records(skeleton, options);
}

/* From libbpf 1.4, bpf_map__set_key_size() crashes on an inner map, so this makes the template. */
int programs_load(struct nettrace_bpf *skeleton, const struct capture_options *options)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, programs_key_size(options),
				sizeof(uint64_t), 1, NULL);
	int err;

	if (fd < 0)
		return fd;
	err = bpf_map__set_inner_map_fd(skeleton->maps.nt_counts, fd);
	if (!err)
		err = nettrace_bpf__load(skeleton);
	close(fd);
	return err;
}

uint64_t programs_misses(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);

	if (!bpf_program__autoload(program) ||
	    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
		return 0;
	return info.recursion_misses;
}

void programs_add_misses(const struct nettrace_bpf *skeleton, struct nt_stats *stats)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj) {
		for (enum measure measure = 0; measure < MEASURES; measure++) {
			if (programs_is_hook_of(&skeleton->rodata->config, measure, program))
				stats->count[measure][NT_STAT_NESTED] += programs_misses(program);
		}
	}
}
