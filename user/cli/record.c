// SPDX-License-Identifier: BSD-2-Clause
/* nettrace record: capture, then print. */
#include <inttypes.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_S)

struct recording {
	const struct options *options;
	struct outputs outputs;
	struct tracer *tracer;
	struct child child;
	uint64_t duration_ns;
	int signals;
	bool interrupted;
	bool reader_gone;
};

static void read_signals(struct recording *recording)
{
	for (int signal; (signal = signals_next(recording->signals));)
		recording->interrupted |= signal != SIGCHLD;
}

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
	}
	if (options->tracer.measures[MEASURE_CPU])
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

static int wait_for_end(struct recording *recording)
{
	uint64_t start = clock_now(), now = start;
	uint64_t deadline = recording->duration_ns ? start + recording->duration_ns : UINT64_MAX;
	struct pollfd fds[] = {
		{ .fd = recording->signals, .events = POLLIN },
		{ .fd = outputs_only_stream(&recording->outputs) },
	};
	int err = 0;

	while (!err && now < deadline && !recording->interrupted && !recording->reader_gone) {
		if (recording->options->command ? child_has_ended(&recording->child)
						: tracer_done(recording->tracer))
			break;
		/* A command's own output would run into the line. */
		if (!recording->options->command)
			show_progress(recording, now - start);
		err = tracer_poll(recording->tracer, fds, ARRAY_SIZE(fds), deadline);
		read_signals(recording);
		recording->reader_gone = fds[1].revents & (POLLERR | POLLHUP);
		now = clock_now();
	}
	log_progress(NULL);
	tracer_stop(recording->tracer);
	return err;
}

static int capture(struct recording *recording)
{
	const struct options *options = recording->options;
	struct profile *profile = NULL;
	int err = options->command ? child_start(&recording->child, options->command) : 0;
	int capture_err;

	if (err)
		return err;
	/* What was captured before a failure is still worth having. */
	capture_err = wait_for_end(recording);
	if (!recording->reader_gone)
		err = tracer_take(recording->tracer, &profile);
	if (!err && profile)
		err = summary_log(profile, &options->view);
	if (outputs_only_stream(&recording->outputs) >= 0 && !recording->child.pid)
		signals_relent();
	if (!err && profile)
		err = outputs_write(&recording->outputs,
				    &(struct result){ profile, &options->view, NULL });
	profile_free(profile);
	return capture_err ? capture_err : err;
}

int cmd_record(const struct options *options)
{
	struct recording recording = { .options = options, .signals = -1 };
	int err, child_err;

	recording.duration_ns = options->has_duration ? options->duration_ns
				: options->command    ? 0
						      : DEFAULT_DURATION_NS;
	err = outputs_open(
		&recording.outputs, options,
		format_by_name(isatty(STDOUT_FILENO) || options->view.callers ? "text" : "folded"));
	if (!err && options->command)
		err = child_check(options->command[0]);
	if (!err)
		recording.signals = err = signals_catch((int[]){ SIGCHLD, 0 });
	if (err >= 0)
		err = tracer_start(&options->tracer, &recording.tracer);
	if (!err) {
		announce(&recording);
		err = capture(&recording);
	}

	child_err = child_finish(&recording.child);
	tracer_free(recording.tracer);
	outputs_free(&recording.outputs);
	if (recording.signals >= 0)
		close(recording.signals);
	return err ? err : child_err;
}
