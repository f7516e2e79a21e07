// SPDX-License-Identifier: BSD-2-Clause
/* nettrace record and nettrace diagnose: capture, then print. */
#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/diagnose.h"
#include "cli/output.h"
#include "cli/range.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "live/window.h"
#include "report/wording.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_S)
#define ANNOUNCE_NS (100 * NS_PER_MS)
/* --last forgets a period at a time. */
#define LAST_PERIODS 60
#define MIN_PERIOD_NS (500 * NS_PER_MS)
#define TRIM_INTERVAL_NS (5 * NS_PER_S)
/* For tests: a file that gets the folded stacks so far at each SIGUSR1. See docs/testing.md. */
#define PEEK "NETTRACE_PEEK"

struct recording {
	const struct options *options;
	struct outputs outputs;
	struct tracer *tracer;
	struct child child;
	struct window last;
	/* What --last had when every interface went, in case none comes back. */
	struct window before_absence;
	bool is_absent;
	struct profile *profile; /* the result */
	uint64_t duration_ns, next_trim;
	const char *peek; /* a path, or NULL */
	int signals;
	bool reader_gone;
};

static void announce(const struct recording *recording)
{
	const struct options *options = recording->options;
	char target[3072], end[128] = "until a signal";

	tracer_describe(recording->tracer, true, target, sizeof(target));
	if (recording->duration_ns) {
		text_copy(end, sizeof(end), "for ");
		clock_describe(recording->duration_ns, end + 4, sizeof(end) - 4);
	} else if (options->command) {
		snprintf(end, sizeof(end), "until %.64s ends", options->command[0]);
	} else if (options->has_trigger) {
		text_copy(end, sizeof(end), "until the trigger");
	}
	if (measures_needs(options->tracer.measures) & NEED_SAMPLER)
		text_append(target, sizeof(target), " at %" PRIu64 " Hz",
			    options->tracer.sampler.frequency);
	log_info("tracing %s %s", target, end);
}

static void show_progress(const struct recording *recording, uint64_t elapsed)
{
	char text[128];

	snprintf(text, sizeof(text), "%.1f", clock_seconds(elapsed));
	if (recording->duration_ns)
		text_append(text, sizeof(text), " of %g", clock_seconds(recording->duration_ns));
	text_append(text, sizeof(text), " s, %" PRIu64 " %s", tracer_total(recording->tracer),
		    recording->options->has_measure ? "counted" : "samples");
	log_progress(text);
}

static int take_period(struct recording *recording)
{
	struct profile *period = NULL;
	int err = tracer_take(recording->tracer, &period);

	/* Without this, glibc keeps the memory of the busiest periods for good. */
	if (clock_now() >= recording->next_trim) {
		malloc_trim(0);
		recording->next_trim = clock_now() + TRIM_INTERVAL_NS;
	}
	if (!err)
		return window_add(&recording->last, period);
	profile_free(period);
	return err;
}

static uint64_t period_length(uint64_t last_ns)
{
	return last_ns / LAST_PERIODS > MIN_PERIOD_NS ? last_ns / LAST_PERIODS : MIN_PERIOD_NS;
}

static uint64_t next_period(const struct recording *recording)
{
	uint64_t last_ns = recording->last.length_ns;

	return last_ns ? clock_now() + tracer_period_ns(recording->tracer, period_length(last_ns))
		       : UINT64_MAX;
}

/* A period may run over by half before the window takes that for a stall. */
static struct window empty_window(uint64_t last_ns)
{
	return (struct window){ .length_ns = last_ns,
				.least_ns = last_ns ? last_ns - period_length(last_ns) * 3 / 2 : 0,
				.after_trigger_ns = SLICE_NS + AFTER_TRIGGER_NS };
}

/* While every interface is gone, --last would age the useful periods out, so they are set aside. */
static int note_absence(struct recording *recording, bool is_absent)
{
	int err;

	if (is_absent == recording->is_absent)
		return 0;
	recording->is_absent = is_absent;
	if (is_absent)
		log_info("waiting for an interface to come back");
	if (!recording->last.length_ns)
		return 0;
	if (!is_absent)
		return window_prepend(&recording->last, &recording->before_absence);
	err = take_period(recording);
	recording->before_absence = recording->last;
	recording->last = empty_window(recording->options->last_ns);
	return err;
}

static int merge_last(struct recording *recording)
{
	struct window *window = &recording->last;
	const struct timeline *timeline;
	int err;

	if (recording->before_absence.periods.count) {
		log_info("no interface came back, so the result ends soon after the last one went");
		window = &recording->before_absence;
	}
	err = window_take(window, &recording->profile);
	if (err) {
		profile_free(recording->profile);
		recording->profile = NULL;
		return err;
	}
	timeline = &recording->profile->timeline;
	if (timeline->end_ns - timeline->start_ns > recording->options->last_ns)
		log_info("the result has %s s, which is more than --last: nettrace was kept from "
			 "running, or has many interfaces to read",
			 timeline_seconds(timeline->end_ns - timeline->start_ns).text);
	timeline_restart(recording->profile);
	return 0;
}

/*
 * With --last or --trigger, the capture waits for an interface to be recreated, as by a driver's
 * reload.
 */
static bool has_lost_target(const struct recording *recording)
{
	const struct options *options = recording->options;

	return tracer_done(recording->tracer) && !((options->last_ns || options->has_trigger) &&
						   tracer_may_resume(recording->tracer));
}

static int write_peek(struct profile *profile, void *arg)
{
	const struct recording *recording = arg;
	FILE *file = fopen(recording->peek, "we");
	int err;

	if (!file)
		return -errno;
	err = folded_write(&(struct result){ profile, &recording->options->view, NULL }, file);
	return fclose(file) ? -errno : err;
}

static int wait_for_end(struct recording *recording)
{
	uint64_t start = clock_now(), now = start;
	uint64_t deadline = recording->duration_ns ? start + recording->duration_ns : UINT64_MAX;
	struct pollfd fds[] = {
		{ .fd = recording->signals, .events = POLLIN },
		{ .fd = outputs_only_stream(&recording->outputs) },
	};
	uint64_t period_end = next_period(recording), triggered;
	int err = 0;

	while (!err && now < deadline && !signals_ask_to_end() && !recording->reader_gone) {
		if (recording->options->command ? child_has_ended(&recording->child)
						: has_lost_target(recording))
			break;
		/* No progress line while a command runs: its output would mix with it. */
		if (!recording->options->command)
			show_progress(recording, now - start);
		err = tracer_poll(recording->tracer, fds, ARRAY_SIZE(fds),
				  period_end < deadline ? period_end : deadline);
		if (!err && clock_now() >= period_end) {
			period_end = next_period(recording);
			err = take_period(recording);
		}
		if (!err && !recording->options->command && !has_lost_target(recording))
			err = note_absence(recording, tracer_done(recording->tracer));
		if (!err && recording->peek && !signals_ask_to_end() && signals_take_extra())
			err = tracer_peek(recording->tracer, write_peek, recording);
		triggered = tracer_triggered_end(recording->tracer);
		deadline = triggered < deadline ? triggered : deadline;
		recording->reader_gone = fds[1].revents & (POLLERR | POLLHUP);
		now = clock_now();
	}
	log_progress(NULL);
	tracer_stop(recording->tracer);
	return err;
}

static int capture(struct recording *recording)
{
	char **command = recording->options->command;
	int err = 0, take_err = 0;

	announce(recording);
	if (command) {
		/* Let the announcement reach stderr before the command's own output. */
		background_wait(log_writer(), ANNOUNCE_NS);
		err = child_start(&recording->child, command);
	}
	if (err)
		return err;
	/* What was captured before a failure is still worth having. */
	err = wait_for_end(recording);
	if (!recording->reader_gone)
		take_err = recording->last.length_ns
				   ? take_period(recording)
				   : tracer_take(recording->tracer, &recording->profile);
	return err ? err : take_err;
}

/* Writes files before streams, so that a pipe whose reader has stalled cannot hold up the files. */
static int deliver(struct recording *recording, struct profile *profile)
{
	struct result result = { profile, &recording->options->view, NULL };
	/* If --from and --to miss the capture, all of it is written. */
	int range_err = range_apply(recording->options, "the capture", false, profile);
	int files_err = outputs_write_files(&recording->outputs, &result), summary_err = 0, err;
	bool diagnoses = recording->options->tracer.diagnoses;

	child_stop(&recording->child);
	if (recording->options->has_trigger && !profile->trigger.has_fired)
		log_info("%s", phrase_trigger(profile).text);
	if (diagnoses)
		summary_log_losses(profile);
	else
		summary_err = summary_log(profile, result.options);
	/*
	 * Reads the pending signals. sudo and timeout repeat a SIGINT, and the repeat must not
	 * abort the writes that follow.
	 */
	signals_ask_to_end();
	err = outputs_write_streams(&recording->outputs, &result);
	err = files_err ? files_err : err ? err : summary_err ? summary_err : range_err;
	return err || !diagnoses ? err : diagnose_status(profile);
}

/* diagnose prints its text beside any -o, unless one of those is stdout. */
static int open_outputs(struct outputs *outputs, const struct options *options)
{
	bool is_text = isatty(STDOUT_FILENO) || options->view.callers;
	const struct format *diagnosis = format_by_name("diagnosis");
	int err;

	if (!options->tracer.diagnoses)
		return outputs_open(outputs, options, format_by_name(is_text ? "text" : "folded"));
	err = outputs_open(outputs, options, diagnosis);
	return err ? err : outputs_add_stdout(outputs, diagnosis);
}

static bool uses_times(const struct options *options, const struct outputs *outputs)
{
	return options->has_range || options->has_trigger || options->last_ns ||
	       view_splits_by(&options->view, LABEL_TIME) ||
	       vec_find(output, &outputs->all, !output->format->untimed);
}

int cmd_record(const struct options *options)
{
	struct recording recording = { .options = options,
				       .outputs.rescues = true,
				       .last = empty_window(options->last_ns) };
	struct tracer_options tracing = options->tracer;
	int err, deliver_err = 0, child_err;

	recording.duration_ns = options->has_duration			   ? options->duration_ns
				: options->command || options->has_trigger ? 0
									   : DEFAULT_DURATION_NS;
	recording.peek = options->command ? NULL : secure_getenv(PEEK);
	err = open_outputs(&recording.outputs, options);
	/* Stacks that are written as such keep their roots: a back end would add one. */
	tracing.back_ends = tracing.diagnoses || !vec_find(output, &recording.outputs.all,
							   err || !output->format->uses_facts);
	vec_for_each(output, &recording.outputs.all)
		tracing.facts |= !err && output->format->uses_facts;
	tracing.untimed = !err && !uses_times(options, &recording.outputs);
	if (!err && options->command)
		err = child_check(options->command[0]);
	if (!err)
		recording.signals = err = signals_catch(recording.peek ? SIGUSR1 : SIGCHLD);
	if (err >= 0)
		err = tracer_start(&tracing, &recording.tracer);
	if (!err)
		err = capture(&recording);
	tracer_free(recording.tracer);

	if ((recording.last.periods.count || recording.before_absence.periods.count) &&
	    !recording.reader_gone)
		deliver_err = merge_last(&recording);
	if (recording.profile)
		deliver_err = deliver(&recording, recording.profile);
	child_stop(&recording.child);
	child_err = child_result(&recording.child);
	window_free(&recording.last);
	window_free(&recording.before_absence);
	profile_free(recording.profile);
	outputs_free(&recording.outputs);
	return err ? err : deliver_err ? deliver_err : child_err;
}
