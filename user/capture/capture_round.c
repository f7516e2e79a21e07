// SPDX-License-Identifier: BSD-2-Clause
/* The kernel's side of each round: follows the CPUs, drains the maps, and reads the losses. */

#include "capture/programs.h"
#include "capture/state.h"

uint64_t capture_interval_ns(const struct capture *capture)
{
	return capture->sizes.interval_ns;
}

int capture_tend(struct capture *capture)
{
	struct drain_stats stats;
	int err;

	ring_buffer__consume(capture->doorbell);
	if (!(capture->options.needs & NEED_TICKS) || capture->stopped)
		return 0;
	unread_check(&capture->unread, UNREAD_MEANWHILE);
	if (capture->options.trigger_wait_ns)
		unread_count_unaccepted(&capture->unread, capture->options.trigger_wait_ns);
	err = drain_stats(capture->drain, &stats);
	if (!err)
		err = sampler_follow_cpus(capture->sampler, stats.by_cpu.at, stats.by_cpu.count);
	vec_free(&stats.by_cpu);
	return err;
}

/* Events have no set rate, so their maps can fill at any moment. */
bool capture_is_filling(const struct capture *capture)
{
	return sizes_has_events(&capture->options) || capture->skeleton->bss->spill.is_used ||
	       capture->skeleton->bss->insertions - capture->drained >
		       capture->sizes.counts / HEADROOM;
}

int capture_flip(struct capture *capture)
{
	capture->drained = capture->skeleton->bss->insertions;
	if (!capture->stopped && capture->skeleton->rodata->config.tallies)
		tallies_switch(&capture->tallies, true);
	return capture->stopped ? 0 : drain_flip(capture->drain);
}

int capture_drain(struct capture *capture, exits_visitor visit_exits, capture_visitor visit,
		  void *arg)
{
	int err = capture->options.vms ? exits_drain(capture->exits, visit_exits, arg) : 0;

	if (!err)
		err = drain_run(capture->drain, capture->stopped, visit, arg);
	return err ? err : tallies_drain(&capture->tallies, capture->drain, visit, arg);
}

int capture_stats(const struct capture *capture, struct nt_stats *stats, uint64_t untaken[LOSSES])
{
	struct drain_stats read;
	int err = drain_stats(capture->drain, &read);

	if (!err)
		err = sampler_losses(capture->sampler, read.by_cpu.at, read.by_cpu.count, untaken);
	vec_free(&read.by_cpu);
	if (err)
		return err;
	*stats = read.sum;
	programs_add_misses(capture->skeleton, stats);
	counters_add_misses(capture->counters, stats);
	return 0;
}
