// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/tracer.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tracer/account.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/rights.h"
#include "util/text.h"

/* Reading the counters of every namespace is slow, so it gets at most 1% of the time. */
#define REFRESH_PAUSE_FACTOR 100

struct tracer {
	const struct tracer_options *options;
	struct capture *capture;
	struct kernel kernel;
	struct ifaces *ifaces;
	struct vms vms;
	struct account account;
	uint64_t period_start, stopped_at, next_drain, next_refresh;
	uint64_t losses[MEASURES][LOSSES]; /* that earlier profiles have reported */
};

static bool wants_receive(const struct tracer_options *options)
{
	return !options->virtio || options->ifaces.names.count || options->ifaces.netns;
}

static int begin_profile(struct tracer *tracer)
{
	const struct tracer_options *options = tracer->options;
	const struct event *event = options->sampler.event;
	struct profile *profile = profile_new();
	struct series *cpu;
	struct utsname host;

	tracer->account.profile = profile;
	if (!profile)
		return -ENOMEM;
	uname(&host);
	text_copy(profile->host.name, sizeof(profile->host.name), host.nodename);
	text_copy(profile->host.kernel, sizeof(profile->host.kernel), host.release);
	text_copy(profile->host.arch, sizeof(profile->host.arch), host.machine);
	profile->host.cpus = sysconf(_SC_NPROCESSORS_ONLN);
	profile->start = time(NULL);
	profile->named_interfaces = options->ifaces.names.count;
	if (options->cpu_list)
		text_copy(profile->cpu_filter, sizeof(profile->cpu_filter), options->cpu_list);

	cpu = &profile->series[MEASURE_CPU];
	cpu->present = true;
	text_copy(cpu->event, sizeof(cpu->event), event->name);
	text_copy(cpu->unit, sizeof(cpu->unit), event_is_clock(event) ? "samples" : "events");
	cpu->period_ns = event_is_clock(event) ? sampler_period_ns(&options->sampler) : UNMEASURED;
	if (tracer->ifaces)
		ifaces_restart(tracer->ifaces);
	return 0;
}

static int find_targets(struct tracer *tracer, struct processes *processes)
{
	const struct tracer_options *options = tracer->options;
	int err = wants_receive(options) ? ifaces_open(&options->ifaces, &tracer->ifaces) : 0;

	for (size_t i = 0; !err && i < options->processes.count; i++)
		err = match_processes(options->processes.at[i], processes);
	return err;
}

static int open_capture(struct tracer *tracer)
{
	struct capture_options options = {
		.sampler = &tracer->options->sampler,
		.receive = tracer->ifaces,
		.taps = tracer->ifaces && ifaces_may_have_taps(tracer->ifaces),
		.vms = tracer->options->virtio,
	};
	int err = capture_open(&options, &tracer->capture);

	tracer->vms.capture = tracer->capture;
	tracer->account = (struct account){
		.kernel = &tracer->kernel,
		.ifaces = tracer->ifaces,
		.vms = &tracer->vms,
		.weighted = !event_is_clock(options.sampler->event),
	};
	return err ? err : kernel_open(&tracer->kernel, tracer->capture);
}

static int refresh_ifaces(struct tracer *tracer)
{
	uint64_t start = clock_now();
	int err = tracer->ifaces ? ifaces_refresh(tracer->ifaces) : 0;

	tracer->next_refresh = start + (clock_now() - start) * REFRESH_PAUSE_FACTOR;
	return err;
}

static int start(struct tracer *tracer)
{
	struct processes processes = {};
	int err = capture_check();

	if (!err)
		err = find_targets(tracer, &processes);
	if (!err)
		err = open_capture(tracer);
	for (size_t i = 0; !err && i < processes.all.count; i++)
		err = vms_add(&tracer->vms, &processes.all.at[i]);
	vec_free(&processes.all);
	if (!err)
		err = capture_attach(tracer->capture);
	/* Packets and samples must cover the same time, so nothing slow comes between these. */
	if (!err)
		err = refresh_ifaces(tracer);
	if (!err)
		err = capture_start(tracer->capture);
	if (err)
		return err;
	tracer->period_start = clock_now();
	tracer->next_drain = tracer->period_start + capture_interval_ns(tracer->capture);
	return begin_profile(tracer);
}

int tracer_start(const struct tracer_options *options, struct tracer **out)
{
	bool raised;
	int err;

	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->options = options;
	raised = rights_set(true);
	err = start(*out);
	rights_set(raised);
	return err;
}

static int collect(struct tracer *tracer, bool refresh)
{
	bool raised = rights_set(true);
	int err = tracer->ifaces ? ifaces_rescan(tracer->ifaces) : 0;

	tracer->next_drain = clock_now() + capture_interval_ns(tracer->capture);
	if (!err && refresh)
		err = refresh_ifaces(tracer);
	if (!err)
		err = kernel_refresh(&tracer->kernel);
	if (!err)
		err = capture_drain(tracer->capture, account_count, &tracer->account);
	vms_refresh(&tracer->vms);
	rights_set(raised);
	return err;
}

int tracer_poll(struct tracer *tracer, struct pollfd *fds, size_t count, uint64_t deadline)
{
	uint64_t until = deadline < tracer->next_drain ? deadline : tracer->next_drain;
	uint64_t now = clock_now(), wait = until > now ? until - now : 0;
	struct timespec timeout = { wait / NS_PER_S, wait % NS_PER_S };
	int ready = ppoll(fds, count, &timeout, NULL);

	if (ready < 0 && errno != EINTR)
		return log_error(-errno, "cannot wait: %m");
	now = clock_now();
	if (now < tracer->next_drain || now >= deadline)
		return 0;
	return collect(tracer, now >= tracer->next_refresh);
}

void tracer_stop(struct tracer *tracer)
{
	capture_stop(tracer->capture);
	tracer->stopped_at = clock_now();
}

static int note_interfaces(const struct tracer *tracer, struct profile *profile)
{
	for (size_t i = 0; tracer->ifaces && i < ifaces_count(tracer->ifaces); i++) {
		const struct iface *iface = ifaces_at(tracer->ifaces, i);
		int root = profile_frame(profile, iface->root, FRAME_INTERFACE);
		struct profile_interface *entry =
			root < 0 ? NULL : map_put(&profile->interfaces, &root, sizeof(root));

		if (!entry)
			return -ENOMEM;
		if (!iface->counted || entry->packets == UNMEASURED)
			entry->packets = UNMEASURED;
		else
			entry->packets += iface->received;
		entry->partial |= iface->partial;
		if (iface->is_tap)
			entry->to_reader += iface->sent;
	}
	return 0;
}

static int note_vms(const struct tracer *tracer, struct profile *profile)
{
	vec_for_each(vm, &tracer->vms.by_pid.values) {
		int root = profile_frame(profile, process_name(&vm->process), FRAME_VM);

		if (root < 0 ||
		    vec_add(&profile->vms, ((struct profile_vm){ root, vm->process.pid })))
			return -ENOMEM;
	}
	return 0;
}

static int note_losses(struct tracer *tracer, struct profile *profile)
{
	struct nt_stats stats;
	uint64_t missed;
	int err = capture_stats(tracer->capture, &stats, &missed);

	for (size_t measure = 0; !err && measure < MEASURES; measure++) {
		uint64_t *reported = tracer->losses[measure];
		const uint64_t totals[LOSSES] = {
			[LOSS_MAP_FULL] = stats.count[measure][NT_STAT_MAP_FULL],
			[LOSS_PARK_FULL] = stats.count[measure][NT_STAT_PARK_FULL],
			[LOSS_UNTOLD] = stats.count[measure][NT_STAT_UNTOLD],
			[LOSS_MISSED] = measure == MEASURE_CPU ? missed : 0,
		};

		for (size_t loss = 0; loss < LOSSES; loss++) {
			if (totals[loss] <= reported[loss])
				continue;
			profile->series[measure].losses[loss] += totals[loss] - reported[loss];
			reported[loss] = totals[loss];
		}
	}
	return err;
}

int tracer_take(struct tracer *tracer, struct profile **out)
{
	uint64_t end = tracer->stopped_at ? tracer->stopped_at : clock_now();
	struct profile *profile = tracer->account.profile;
	int err = collect(tracer, true);
	bool raised = rights_set(true);

	if (!err)
		err = note_losses(tracer, profile);
	rights_set(raised);
	if (!err)
		err = note_interfaces(tracer, profile);
	if (!err)
		err = note_vms(tracer, profile);
	if (!err)
		err = roles_apply(&tracer->account.roles, profile);
	if (err)
		return err;
	profile->duration_ns = end - tracer->period_start;
	tracer->period_start = end;
	*out = profile;
	return begin_profile(tracer);
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	capture_free(tracer->capture);
	account_free(&tracer->account);
	vms_free(&tracer->vms);
	ifaces_free(tracer->ifaces);
	kernel_close(&tracer->kernel);
	free(tracer);
}

bool tracer_done(const struct tracer *tracer)
{
	const struct tracer_options *options = tracer->options;

	return (!tracer->ifaces || ifaces_all_gone(tracer->ifaces)) &&
	       (!options->virtio || (options->processes.count && vms_all_gone(&tracer->vms)));
}

uint64_t tracer_total(const struct tracer *tracer)
{
	return tracer->account.total;
}

void tracer_describe(const struct tracer *tracer, char *text, size_t size)
{
	text[0] = '\0';
	if (tracer->ifaces)
		ifaces_describe(tracer->ifaces, text, size);
	vec_for_each(vm, &tracer->vms.by_pid.values)
		text_append(text, size, "%s%s (pid %u)", *text ? ", " : "",
			    process_name(&vm->process), vm->process.pid);
}
