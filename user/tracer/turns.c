// SPDX-License-Identifier: BSD-2-Clause
/* Pauses and resumes measures as pauses.c decides. */
#include "tracer/state.h"
#include "util/clock.h"
#include "util/log.h"

/* For benchmarks: a measure that was paused stays so. */
#define NO_TURNS "NETTRACE_NO_TURNS"
/* For tests: delay is paused after its first turn, as if the host had been saturated. */
#define PAUSE_DELAY "NETTRACE_PAUSE_DELAY"
#define FLOOD_OF_WAITS 1000000

#define NEED_RECEIVE_HOOKS (1U << MEASURE_DROPS | 1U << MEASURE_POLLS)

static int pause_measure(struct tracer *tracer, enum measure measure, uint64_t now)
{
	int err;

	log_debug("pausing %s", measure_types[measure].name);
	/* The probes of all measures stop together, long before the kernel has removed them. */
	tracer->paused_at[measure] = measure_types[measure].needs & NEED_PROBES ? now : clock_now();
	err = capture_pause(tracer->capture, measure);
	/* Keeps the probes from new VMs and modules too. */
	if (measure_types[measure].needs & NEED_PROBES)
		tracer->wanted.measures[measure] = false;
	if (!err && measure == MEASURE_DROPS) {
		err = refresh_ifaces(tracer);
		note_unseen(tracer, true);
	}
	return err;
}

static int resume_measure(struct tracer *tracer, enum measure measure)
{
	int err = capture_resume(tracer->capture, measure);
	uint64_t now = clock_now();

	log_debug("resuming %s", measure_types[measure].name);
	if (!err && measure == MEASURE_DROPS)
		err = refresh_ifaces(tracer);
	return err ? err : note_pause(tracer, measure, now);
}

/* The measures of the capture that are not in @paused, as bits. */
static unsigned int running(const struct tracer *tracer, unsigned int paused)
{
	unsigned int all = 0;

	for (enum measure measure = 0; measure < MEASURES; measure++)
		all |= (unsigned int)tracer->options->measures[measure] << measure;
	return all & ~paused;
}

static int take_turns(struct tracer *tracer)
{
	struct receive *receive = capture_receive(tracer->capture);
	uint64_t now = clock_now();
	unsigned int paused = pauses_review(&tracer->pauses, now - tracer->origin) &
			      running(tracer, 0) & tracer->options->may_pause;
	bool needs_hooks;
	int err = 0;

	paused |= secure_getenv(NO_TURNS) ? tracer->paused : 0;
	needs_hooks = running(tracer, paused) & NEED_RECEIVE_HOOKS;
	if (paused == tracer->paused)
		return 0;
	if (paused & ~tracer->paused & 1U << MEASURE_REQUESTS) {
		err = probes_watch_failures(&tracer->probes);
		now = clock_now();
	}
	if (!err && tracer->ifaces && needs_hooks)
		err = receive_hold(receive);
	for (enum measure measure = 0; !err && measure < MEASURES; measure++) {
		if ((paused ^ tracer->paused) & 1U << measure)
			err = paused & 1U << measure ? pause_measure(tracer, measure, now)
						     : resume_measure(tracer, measure);
	}
	tracer->paused = paused;
	if (tracer->ifaces && !needs_hooks)
		receive_release(receive);
	return err ? err : attach_receive_hooks(tracer);
}

int turns_review(struct tracer *tracer)
{
	int err;

	if (!tracer->pauses.reviewed_ns && secure_getenv(PAUSE_DELAY))
		tracer->pauses.events[MEASURE_DELAYS] = FLOOD_OF_WAITS;
	err = take_turns(tracer);
	if (err || !(running(tracer, 0) & tracer->options->may_pause & 1U << MEASURE_DELAYS))
		return err;
	return pauses_read_load(&tracer->pauses, "/proc/stat", clock_now() - tracer->origin);
}
