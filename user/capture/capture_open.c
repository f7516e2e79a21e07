// SPDX-License-Identifier: BSD-2-Clause
/* Loads the programs and opens the parts of a capture, and frees them. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/programs.h"
#include "capture/state.h"
#include "util/log.h"
#include "util/rights.h"

/* Beside one for each CPU: for the maps and programs, and for the files that a VMM maps. */
#define OWN_FILES 96
#define VM_FILES 256
/* A probe's program has a descriptor of its own for each map. */
#define PROBE_FILES 48

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list args)
{
	char *text, *rest, *line;

	if (!log_is_shown(LOG_DEBUG) || vasprintf(&text, format, args) < 0)
		return 0;
	(void)level;
	for (rest = text; (line = strsep(&rest, "\n"));) {
		if (*line)
			log_debug("%s", line);
	}
	free(text);
	return 0;
}

int capture_check(void)
{
	struct reason why;

	rights_lift_limits();
	libbpf_set_print(print_libbpf);
	if (probe_privileges(&why) && probe_btf(&why) && probe_kernel_symbols(&why))
		return 0;
	return log_error(-EPERM, "%s", why.text);
}

static int load(struct capture *capture)
{
	struct reason why;
	int err;

	capture->types_fd = memfd_create("types", MFD_CLOEXEC);
	capture->skeleton = capture->types_fd < 0 ? NULL : programs_open(capture->types_fd);
	if (!capture->skeleton)
		return log_error(-errno, "cannot open the BPF programs: %m");
	err = programs_write_types(capture->skeleton, capture->types_fd);
	if (err)
		return log_error(err, "cannot read the kernel's types: %s", strerror(-err));
	programs_choose(capture->skeleton, &capture->options, &capture->sizes);
	err = programs_load(capture->skeleton, &capture->options);
	if (err && !probe_lockdown(&why))
		return log_error(err, "%s", why.text);
	if (err == -EPERM)
		return log_error(err, "the kernel refuses to load BPF programs: run it as root "
				      "outside any user namespace or lockdown, and before Linux "
				      "5.11 raise `ulimit -l`");
	if (err)
		return log_error(err, "cannot load the BPF programs: %s; -v shows the kernel's log",
				 strerror(-err));
	return 0;
}

static int open_drain(struct capture *capture)
{
	const struct nettrace_bpf *skeleton = capture->skeleton;
	struct drain_maps maps = {
		.stacks = bpf_map__fd(skeleton->maps.nt_stacks),
		.counts = bpf_map__fd(skeleton->maps.nt_counts),
		.rings = { [NT_RING_POLL] = bpf_map__fd(skeleton->maps.nt_poll_rings),
			   [NT_RING_TAP] = bpf_map__fd(skeleton->maps.nt_tap_rings) },
		.parked_size = skeleton->rodata->config.parked_size,
		.spill = bpf_map__fd(skeleton->maps.nt_spill),
		.spill_state = &skeleton->bss->spill,
		.stats = bpf_map__fd(skeleton->maps.nt_stats),
		.key_size = programs_key_size(&capture->options),
	};
	uint64_t longest_wait = NT_MAX_PARKED * sampler_period_ns(capture->options.sampler);

	if (skeleton->rodata->config.containers) {
		maps.records = bpf_map__fd(skeleton->maps.nt_records);
		maps.ended = bpf_map__fd(skeleton->maps.nt_ended);
		maps.records_miss_hops = &skeleton->bss->records_miss_hops;
	}
	return drain_open(&maps, capture->sizes.counts,
			  longest_wait + 2 * capture->sizes.interval_ns, &capture->drain);
}

static int ignore_ring(void *arg, void *data, size_t size)
{
	(void)arg, (void)data, (void)size;
	return 0;
}

static int open_parts(struct capture *capture)
{
	struct nettrace_bpf *skeleton = capture->skeleton;
	int err = counters_open(skeleton, capture->types_fd, &capture->counters);

	capture->receive.skeleton = capture->lookup.skeleton = capture->tallies.skeleton = skeleton;
	capture->receive.is_held = capture->options.pauses && capture->options.needs & NEED_PACKETS;
	capture->receive.frequency = capture->options.sampler->frequency;
	capture->rules.skeleton = capture->virtio.skeleton = skeleton;
	capture->isolated.skeleton = programs_watch_isolated(&capture->options) ? skeleton : NULL;
	capture->isolated.period_ns = sampler_period_ns(capture->options.sampler);
	capture->copies.skeleton = capture->pause.skeleton = skeleton;
	capture->pause.unread = &capture->unread;
	capture->tables.generation = &skeleton->bss->code_generation;
	capture->tables.code_fd = bpf_map__fd(skeleton->maps.nt_code);
	capture->tables.bundles_fd = bpf_map__fd(skeleton->maps.nt_bundles);
	capture->doorbell =
		ring_buffer__new(bpf_map__fd(skeleton->maps.nt_doorbell), ignore_ring, NULL, NULL);
	if (!capture->doorbell)
		return log_error(-errno, "cannot map a ring buffer: %m");
	if (!err)
		err = exits_open(skeleton, &capture->exits);
	if (!err && capture->options.measures[MEASURE_DELAY])
		err = unread_open(&capture->unread, skeleton);
	return err ? err : open_drain(capture);
}

/* Running out later would lose names and namespaces piecemeal. */
static int check_open_files(const struct capture_options *options)
{
	size_t needed = OWN_FILES + sysconf(_SC_NPROCESSORS_ONLN) +
			(options->vms || options->measures[MEASURE_DELAY] ? VM_FILES : 0) +
			options->probe_programs * PROBE_FILES;

	if (rights_open_files() >= needed)
		return 0;
	return log_error(-EMFILE, "tracing takes up to %zu open files: raise `ulimit -n` from %zu",
			 needed, rights_open_files());
}

int capture_open(const struct capture_options *options, struct capture **out)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	int err;

	if (!capture)
		return -ENOMEM;
	*out = capture;
	capture->options = *options;
	capture->types_fd = -1;
	err = check_open_files(options);
	if (!err)
		err = sampler_open(options->sampler, options->vms, &capture->sampler);
	if (err)
		return err;
	capture->sizes = sizes_choose(options, sampler_cpus(capture->sampler));
	err = load(capture);
	return err ? err : open_parts(capture);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	sampler_free(capture->sampler);
	isolated_free(&capture->isolated);
	unread_free(&capture->unread);
	vec_free(&capture->pause.detached);
	counters_free(capture->counters);
	exits_free(capture->exits);
	ring_buffer__free(capture->doorbell);
	drain_free(capture->drain);
	nettrace_bpf__destroy(capture->skeleton);
	if (capture->types_fd >= 0)
		close(capture->types_fd);
	free(capture);
}
