// SPDX-License-Identifier: BSD-2-Clause
/* A tracer's event loop: waits, drains the kernel's counts, and hands out each period's profile. */
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracer/state.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/rights.h"

#define LONGEST_WAIT_NS NS_PER_S
/* A refresh is put off if the caller's deadline is nearer than this many times its cost. */
#define NEAR_END_FACTOR 50
/* A JIT can ring the doorbell without end. */
#define DOORBELL_PAUSE_NS (40 * NS_PER_MS)

static bool refresh_is_due(const struct tracer *tracer)
{
	return clock_now() >= tracer->next_refresh ||
	       (tracer->ifaces && ifaces_want_refresh(tracer->ifaces));
}

/*
 * Whether the drain can be put off. A VM's mappings and a namespace's name must be read before they
 * go, but a named interface's root is already known.
 */
static bool can_wait(const struct tracer *tracer)
{
	return tracer->wanted.named && !tracer->options->virtio && !tracer->options->follow &&
	       !(tracer->wanted.needs & NEED_CONTAINERS) &&
	       !tracer->options->triggers[MEASURE_CPU] &&
	       clock_now() - tracer->drained_at < LONGEST_WAIT_NS &&
	       !capture_is_filling(tracer->capture) && !ifaces_want_drain(tracer->ifaces);
}

/* One round: follows changes of the host, and drains the maps. @completely puts nothing off. */
static int collect(struct tracer *tracer, bool completely)
{
	bool raised = rights_set(true);
	/* The hooks come first, since samples have no owner without them. */
	int err = attach_receive_hooks(tracer);

	tracer->next_collect = clock_now() + capture_interval_ns(tracer->capture);
	if (!err && !tracer->counters_are_final && (completely || refresh_is_due(tracer)))
		err = refresh_ifaces(tracer);
	else if (!err && tracer->ifaces)
		err = ifaces_rescan(tracer->ifaces);
	if (tracer->ifaces && tracer->options->measures[MEASURE_DELAY])
		capture_limit_sockets(tracer->capture, ifaces_only_netns(tracer->ifaces));
	if (!err)
		err = kernel_refresh(&tracer->kernel);
	if (!err)
		err = capture_tend(tracer->capture);
	/* Before the drain, which can be slow: requests go untimed without these uprobes. */
	if (!err && !tracer->stopped_at)
		err = probes_attach_pop_callers(&tracer->probes);
	if (!err)
		err = follow_receive_path(tracer);
	if (!err && tracer->ifaces && !tracer->stopped_at)
		firewall_update(&tracer->firewall, tracer->kernel.generation, false);
	/* Before the drain, so that `record` ends when it sees its last process exit. */
	if (!err && !tracer->stopped_at)
		err = vms_find_restarted(&tracer->vms);
	if (!err)
		err = vms_try_locks(&tracer->vms);
	if (!err && (completely || !can_wait(tracer)))
		err = counts_drain(tracer);
	/* A take has just read the counters with which its period ends. */
	if (!err && !completely && !tracer->stopped_at && tracer->options->may_pause)
		err = turns_review(tracer);
	if (!err && !tracer->stopped_at)
		err = follow_changes(tracer);
	if (!err && !completely)
		err = read_facts(tracer, MEANWHILE);
	if (!err && !completely)
		err = read_rings(tracer, MEANWHILE);
	rights_set(raised);
	return err;
}

static int advance_slice(struct tracer *tracer)
{
	bool raised = rights_set(true);
	int err = slices_advance(tracer);

	if (!err && tracer->options->virtio)
		err = counts_drain_exits(tracer, tracer->open_slice - 1);
	rights_set(raised);
	return err;
}

int tracer_poll(struct tracer *tracer, struct pollfd *fds, size_t count, uint64_t deadline)
{
	uint64_t now = clock_now(), wait;
	uint64_t until = MIN(deadline, MIN(tracer->next_collect, tracer->next_slice));
	struct sampler *sampler = capture_sampler(tracer->capture);
	struct pollfd all[2 + TRACER_MAX_FDS] = {
		{ .fd = -1, .events = POLLIN },
		{ .fd = sampler_throttle_fd(sampler, &until), .events = POLLIN },
	};
	struct timespec timeout;
	int err;

	if (now >= tracer->next_answer)
		all[0].fd = capture_doorbell(tracer->capture);
	else
		until = MIN(until, tracer->next_answer);
	wait = until > now ? until - now : 0;
	timeout = (struct timespec){ wait / NS_PER_S, wait % NS_PER_S };
	memcpy(all + 2, fds, count * sizeof(*fds));
	if (ppoll(all, 2 + count, &timeout, NULL) < 0 && errno != EINTR)
		return log_error(-errno, "cannot wait: %m");
	memcpy(fds, all + 2, count * sizeof(*fds));
	if (all[1].revents)
		sampler_unthrottle(sampler);

	now = clock_now();
	err = now >= tracer->next_slice ? advance_slice(tracer) : 0;
	if (err)
		return err;
	if (all[0].revents)
		tracer->next_answer = now + DOORBELL_PAUSE_NS;
	else if (now < tracer->next_collect)
		return 0;
	/* The end of a capture or a period reads every interface anyway. */
	if (deadline < now + NEAR_END_FACTOR * tracer->refresh_ns)
		tracer->next_refresh = MAX(tracer->next_refresh, deadline);
	return collect(tracer, false);
}

void tracer_stop(struct tracer *tracer)
{
	bool raised = rights_set(true);

	/* For the facts, which must follow the stop closely. If this fails, they lack host names.
	 */
	if (tracer->ifaces && tracer->options->diagnoses)
		(void)containers_scan(ifaces_containers(tracer->ifaces));
	/* While the uprobes still see requests finish. If this fails, the reading before stands. */
	if (!vms_try_locks(&tracer->vms))
		(void)read_rings(tracer, AT_STOP);
	/* Read the counters now: later drops, which no hook sees, would pass for the driver's. */
	if (tracer->wanted.needs & NEED_DROP_COUNTERS || tracer->options->facts)
		tracer->counters_are_final = !refresh_ifaces(tracer);
	tracer->stopped_at = clock_now();
	capture_stop(tracer->capture);
	/* Before the last drain, which can be slow. If this fails, period_end() tries again. */
	(void)read_facts(tracer, AT_STOP);
	rights_set(raised);
}

/* Once a profile has told of a VM's end, nothing needs the VM, or the files that only it mapped. */
static int release_vms(struct tracer *tracer)
{
	if (tracer->stopped_at || !vms_prune(&tracer->vms))
		return 0;
	return release_code(tracer, &tracer->vms);
}

int tracer_take(struct tracer *tracer, struct profile **out)
{
	uint64_t end = tracer->stopped_at ? tracer->stopped_at : clock_now();
	bool raised = rights_set(true);
	int err;

	capture_end_period(tracer->capture);
	err = collect(tracer, true);
	if (!err)
		probes_check_completions(&tracer->probes);
	if (!err)
		err = period_end(tracer, end);
	if (!err)
		err = release_vms(tracer);
	rights_set(raised);
	if (err)
		return err;
	*out = tracer->account.profile;
	return period_begin(tracer);
}

int tracer_peek(struct tracer *tracer, int (*visit)(struct profile *profile, void *arg), void *arg)
{
	int err, status;
	pid_t copy;

	tracer->drained_at = 0;
	err = collect(tracer, false);
	if (err)
		return err;
	/* A lock that the log's thread holds at fork() would stay locked in the child. */
	if (!background_wait(log_writer(), 60 * NS_PER_S))
		return log_error(-EIO, "cannot peek at the capture while stderr is blocked");
	/* period_end() rewrites the samples' labels, which cannot be undone. */
	copy = fork();
	if (!copy) {
		log_set_level(LOG_ERROR);
		_exit(period_end(tracer, clock_now()) || visit(tracer->account.profile, arg));
	}
	if (copy < 0 || waitpid(copy, &status, 0) < 0 || status)
		return log_error(-EIO, "cannot peek at the capture");
	return 0;
}
