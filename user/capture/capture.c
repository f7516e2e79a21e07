// SPDX-License-Identifier: BSD-2-Clause
/* Attaches, starts, pauses and stops a loaded capture, and hands out its parts. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <string.h>

#include "capture/delay_hooks.h"
#include "capture/pause.h"
#include "capture/programs.h"
#include "capture/state.h"
#include "util/clock.h"
#include "util/log.h"

int capture_attach(struct capture *capture)
{
	int err = nettrace_bpf__attach(capture->skeleton);

	if (err)
		return log_error(err, "cannot attach to the kernel's tracepoints: %s",
				 strerror(-err));
	if (!capture->options.measures[MEASURE_DELAY])
		return 0;
	delay_hooks_attach(capture->skeleton);
	if (!delay_hooks_see_udp(capture->skeleton))
		log_warn("-m delay leaves out UDP sockets: that takes Linux 6.3, or fentry");
	return 0;
}

bool capture_times_accept(const struct capture *capture)
{
	return delay_hooks_see_accept(capture->skeleton);
}

bool capture_times_udp(const struct capture *capture)
{
	return delay_hooks_see_udp(capture->skeleton);
}

int capture_start(struct capture *capture)
{
	int err = drain_start(capture->drain);

	if (capture->skeleton->rodata->config.tallies)
		tallies_switch(&capture->tallies, true);
	if (err || !(capture->options.needs & NEED_TICKS))
		return err;
	return sampler_start(capture->sampler, bpf_program__fd(programs_sampler(capture->skeleton)),
			     &capture->isolated);
}

void capture_end_period(struct capture *capture)
{
	if (!capture->stopped)
		unread_check(&capture->unread, UNREAD_AT_PERIOD_END);
}

/* The hooks stay until the end, so that the polls in progress can still name their samples. */
void capture_stop(struct capture *capture)
{
	unread_stop_probing(&capture->unread);
	unread_check(&capture->unread, UNREAD_AT_STOP);
	if (capture->skeleton->bss->accepts_were_inferred && !capture_times_accept(capture))
		log_info("this kernel has no fentry, so a wait for accept() lasts until the "
			 "connection's first read");
	sampler_stop(capture->sampler);
	tallies_switch(&capture->tallies, false);
	if (sizes_has_events(&capture->options))
		drain_stop(capture->drain);
	capture->stopped = true;
}

int capture_pause(struct capture *capture, enum measure measure)
{
	if (measure_types[measure].needs & NEED_PROBES) {
		capture->skeleton->bss->requests_are_paused = true;
		counters_detach_all_but(capture->counters, NT_SITE_VMM_FAILURE);
	}
	return pause_hooks(&capture->pause, measure);
}

int capture_resume(struct capture *capture, enum measure measure)
{
	return resume_hooks(&capture->pause, measure);
}

struct nt_clock *capture_clock(struct capture *capture)
{
	return &capture->skeleton->bss->slice_clock;
}

struct sampler *capture_sampler(const struct capture *capture)
{
	return capture->sampler;
}

struct lookup *capture_lookup(struct capture *capture)
{
	return &capture->lookup;
}

struct receive *capture_receive(struct capture *capture)
{
	return &capture->receive;
}

struct rules *capture_rules(struct capture *capture)
{
	return &capture->rules;
}

int capture_cgroups_fd(const struct capture *capture)
{
	return bpf_map__fd(capture->skeleton->maps.nt_cgroups);
}

struct virtio *capture_virtio(struct capture *capture)
{
	return &capture->virtio;
}

struct counters *capture_counters(const struct capture *capture)
{
	return capture->counters;
}

struct exits *capture_exits(const struct capture *capture)
{
	return capture->exits;
}

struct tables *capture_tables(struct capture *capture)
{
	return capture->skeleton->rodata->config.unwind ? &capture->tables : NULL;
}

struct copies *capture_copies(struct capture *capture)
{
	return bpf_program__autoload(capture->skeleton->progs.nt_unwind_copy) ? &capture->copies
									      : NULL;
}

int capture_doorbell(const struct capture *capture)
{
	return ring_buffer__epoll_fd(capture->doorbell);
}

bool capture_has_function(const struct capture *capture, const char *name)
{
	return btf__find_by_name_kind(bpf_object__btf(capture->skeleton->obj), name,
				      BTF_KIND_FUNC) > 0;
}

bool capture_programs_changed(struct capture *capture)
{
	uint32_t before = capture->newest_program, next;

	while (!bpf_prog_get_next_id(capture->newest_program, &next))
		capture->newest_program = next;
	if (errno == ENOENT)
		return capture->newest_program != before;

	/* Asking takes CAP_SYS_ADMIN. Without it, assume so every few seconds. */
	if (clock_now() - capture->programs_changed_at < 5 * NS_PER_S)
		return false;
	capture->programs_changed_at = clock_now();
	return true;
}
