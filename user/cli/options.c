// SPDX-License-Identifier: BSD-2-Clause
#include "cli/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "capture/beat.h"
#include "cli/by.h"
#include "cli/diagnose.h"
#include "cli/option_table.h"
#include "util/clock.h"
#include "util/text.h"
#include "view/events.h"

#define DEFAULT_FREQUENCY 997
#define SERVE_FREQUENCY 99
#define FIRST_LONG_ONLY 256
/* Four times the smallest frames of a link of 1.6 Tbit/s. */
#define MAX_DROPS_PER_S 1e10

void options_explain(FILE *out)
{
	for (const struct option_row *row = option_rows; row->name; row++) {
		char form[64] = "    ";

		if (row->heading)
			fprintf(out, "\n%s:\n", row->heading);
		if (row->letter)
			snprintf(form, sizeof(form), "-%c, ", row->letter);
		text_append(form, sizeof(form), "--%s %s", row->name,
			    row->argument ? row->argument : "");
		for (const char *line = row->help; *line; line += *line == '\n', form[0] = '\0') {
			int length = strcspn(line, "\n");

			fprintf(out, "  %-27s %.*s\n", form, length, line);
			line += length;
		}
	}
}

static int code_of(const struct option_row *row)
{
	return row->letter ? row->letter : FIRST_LONG_ONLY + (int)(row - option_rows);
}

static const struct option_row *row_of(int code)
{
	for (const struct option_row *row = option_rows; row->name; row++) {
		if (code_of(row) == code)
			return row;
	}
	return NULL;
}

static int unknown_option(const char *word)
{
	const struct option_row *row = row_of(optopt);

	if (row)
		return usage_error("--%s takes no value", row->name);
	if (optopt)
		return usage_error("unknown option '-%c'; see `nettrace --help`", optopt);
	return usage_error("unknown option '%s'; see `nettrace --help`", word);
}

static int apply(struct options *options, enum command_bit command, int code, const char *word)
{
	const struct option_row *row = row_of(code == ':' ? optopt : code);

	if (code == 1 && command & FOR_FILES)
		return vec_add(&options->files, optarg);
	if (code == 1)
		return usage_error("unexpected argument '%s': a word such as diagnose comes before "
				   "the options, an interface after --iface, and a program to run "
				   "after --; see `nettrace --help`",
				   optarg);
	if (!row)
		return unknown_option(word);
	if (code == ':' || (row->argument && !*optarg))
		return usage_error("--%s needs a value: %s", row->name, row->argument);
	if (command == FOR_SERVE && !strcmp(row->name, "by"))
		return usage_error(
			"--by does not apply to serve: its profiles have service and the labels "
			"that every capture has, and never an address");
	if (!(row->commands & command))
		return usage_error("--%s does not apply to this command", row->name);
	if (row->set.call)
		return row->set.call(options, optarg);
	if (row->argument)
		*(const char **)((char *)options + row->set.offset) = optarg;
	else
		*((bool *)options + row->set.offset) = true;
	return 0;
}

static int check_measures(struct options *options)
{
	struct tracer_options *tracer = &options->tracer;

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const struct measure_type *type = &measure_types[measure];
		bool is_on_path = tracer->paths & (1U << PATH_ID_RX | type->other_paths);
		bool suits = (type->for_vms && tracer->virtio) ||
			     (type->for_interfaces && tracer_wants_receive(tracer) && is_on_path);

		if (tracer->measures[measure] && !suits && type->for_interfaces && !is_on_path)
			return usage_error("-m %s has nothing on that path: add rx to --path",
					   type->name);
		if (tracer->measures[measure] && !suits)
			return usage_error("-m %s is about %s", type->name,
					   type->for_vms ? "VMs: add --virtio or --pid"
							 : "interfaces: add --iface");
		if (type->needs & NEED_THRESHOLD && tracer->measures[measure] &&
		    !tracer->slower_than_ns)
			return usage_error("-m %s comes with --slower-than", type->name);
		if (tracer->no_vmm && type->needs & NEED_DEVICES)
			continue;
		if (type->needs & NEED_THRESHOLD ? tracer->slower_than_ns
						 : options->all_measures && suits && type->in_all)
			tracer->measures[measure] = true;
	}
	tracer->measures[MEASURE_DELAYS] = tracer->measures[MEASURE_DELAY];
	if (options->all_measures)
		tracer->label_needs |= NEED_DETAILS;
	tracer->ifaces.drops = tracer->measures[MEASURE_DROPS];
	if (tracer->guest_symbols && !(tracer->virtio && tracer->measures[MEASURE_CPU]))
		return usage_error("--guest-symbols names a VM's CPU time: %s",
				   tracer->virtio ? "add cpu to -m" : "add --virtio or --pid");
	tracer->ifaces.irqs |= (measures_needs(tracer->measures) & NEED_IRQ_NAMES) != 0;
	if (tracer->slower_than_ns && tracer->slower_than_ns < LOW_THRESHOLD_NS)
		log_warn(LOW_THRESHOLD_WARNING);
	return by_check_capture(options);
}

static size_t sampled_cpus(const struct cpu_list *cpus)
{
	size_t count = 0;

	vec_for_each(has, &cpus->has)
		count += *has;
	return count ? count : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Refuses a trigger that nothing can reach. */
static int check_triggers(const struct tracer_options *tracer)
{
	size_t cpus = sampled_cpus(&tracer->sampler.cpus);

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (tracer->triggers[measure] && !tracer->measures[measure])
			return usage_error("--trigger %s needs that measure: add it to -m",
					   measure_types[measure].name);
	}
	if (tracer->triggers[MEASURE_DELAY] &&
	    tracer->triggers[MEASURE_DELAY] <
		    clock_seconds(slow_wait_or_default(tracer->slow_wait_ns)))
		return usage_error(
			"--trigger %s would end on a wait that is too short to get its "
			"cause: give a --slower-than that is no longer",
			trigger_spell(MEASURE_DELAY, tracer->triggers[MEASURE_DELAY]).text);
	if (tracer->triggers[MEASURE_CPU] && !event_is_clock(tracer->sampler.event))
		return usage_error(
			"--trigger cpu counts CPU time, which takes the event cpu-clock");
	if (tracer->triggers[MEASURE_CPU] > cpus)
		return usage_error("--trigger cpu=%g can never fire: it counts whole CPUs, as in "
				   "cpu=0.5, and %s %zu",
				   tracer->triggers[MEASURE_CPU],
				   tracer->cpu_list ? "-C names" : "this host has", cpus);
	if (tracer->triggers[MEASURE_DROPS] > MAX_DROPS_PER_S)
		return usage_error("--trigger drops=%g can never fire: no interface gets so many "
				   "packets a second",
				   tracer->triggers[MEASURE_DROPS]);
	return 0;
}

/* --trigger cpu judges single slices, so their samples must not beat against paced work. */
static void avoid_beats(struct sampler_options *sampler, bool was_given)
{
	uint64_t frequency = beat_free_frequency(sampler->frequency);

	if (was_given && frequency != sampler->frequency)
		log_info("at %" PRIu64 " Hz, work that is paced each millisecond could fire the "
			 "trigger, so sampling at %" PRIu64 " Hz",
			 sampler->frequency, frequency);
	sampler->frequency = frequency;
}

static uint64_t default_frequency(enum command_bit command)
{
	uint64_t usual = command == FOR_SERVE ? SERVE_FREQUENCY : DEFAULT_FREQUENCY;
	uint64_t limit = sampler_max_frequency();

	if (limit >= usual)
		return usual;
	/* At the limit itself, the kernel throttles a sampler now and then. */
	limit = (limit / 2) | 1;
	log_warn("kernel.perf_event_max_sample_rate is low, so sampling at %" PRIu64 " Hz", limit);
	return limit;
}

/*
 * --slower-than says which waits are slow. If -m names delay and not durations, that is all that it
 * does, so CPU time stays whole.
 */
static void share_threshold(struct tracer_options *tracer)
{
	tracer->slow_wait_ns = tracer->slower_than_ns;
	if (tracer->measures[MEASURE_DELAY] && !tracer->measures[MEASURE_DURATIONS])
		tracer->slower_than_ns = 0;
}

static int check_capture(struct options *options, enum command_bit command)
{
	const char *event = options->event ? options->event : "cpu-clock";
	bool has_frequency = options->tracer.sampler.frequency;
	int err;

	if (options->command && !(command & FOR_RECORD))
		return usage_error("only record and diagnose can run a command");
	if (options->command && !options->command[0])
		return usage_error("no command follows --");
	share_threshold(&options->tracer);
	err = command & FOR_DIAGNOSE ? diagnose_choose(options) : 0;
	if (err)
		return err;
	if (options->tracer.follow && !options->tracer.ifaces.names.count)
		return usage_error("--follow needs --iface: it follows that interface's packets");
	if (options->tracer.paths && !tracer_wants_receive(&options->tracer))
		return usage_error("--path is about interfaces: add --iface");
	if (!options->tracer.paths)
		options->tracer.paths = 1U << PATH_ID_RX;
	if (options->tracer.follow && !(options->tracer.paths & 1U << PATH_ID_RX))
		return usage_error("--follow follows received packets: add rx to --path");
	if (options->tracer.label_needs & NEED_CONTAINERS && options->tracer.ifaces.names.count &&
	    options->tracer.paths & 1U << PATH_ID_RX)
		options->tracer.follow = true;
	if (options->tracer.slower_than_ns && options->tracer.paths != 1U << PATH_ID_RX)
		return usage_error("--slower-than times polls, which only the path rx has");
	options->tracer.sampler.event = event_by_name(event);
	if (!options->tracer.sampler.event)
		return usage_error("unknown event '%s': choose from %s", event, event_names());
	if (!has_frequency)
		options->tracer.sampler.frequency = default_frequency(command);
	options->tracer.ifaces.irqs = !event_is_clock(options->tracer.sampler.event);
	err = check_measures(options);
	if (!err)
		err = check_triggers(&options->tracer);
	if (!err && options->tracer.triggers[MEASURE_CPU])
		avoid_beats(&options->tracer.sampler, has_frequency);
	return err;
}

static int check_files(const struct options *options, enum command_bit command)
{
	size_t from_stdin = 0;

	vec_for_each(file, &options->files)
		from_stdin += !strcmp(*file, "-");
	if (from_stdin > 1)
		return usage_error("stdin can be read only once");
	if (command == FOR_DIFF && options->files.count != 2 &&
	    !(options->files.count == 1 && options->has_range))
		return usage_error(
			"diff takes two files: BEFORE and AFTER, or one with --from or --to");
	return options->files.count ? 0 : usage_error("report needs a file, or - for stdin");
}

static int check_together(struct options *options, enum command_bit command)
{
	if (options->format && options->outputs.count > 1)
		return usage_error("--format cannot go with several -o: each file's name decides");
	if (options->range.to_ns <= options->range.from_ns)
		return usage_error("--to must be later than --from");
	return command & FOR_FILES ? check_files(options, command)
				   : check_capture(options, command);
}

int options_parse(struct options *options, enum command_bit command, int argc, char **argv)
{
	struct option longs[MAX_OPTIONS + 1] = {};
	char shorts[2 * MAX_OPTIONS + 3] = "-:";
	int code, before, err = 0;

	*options = (struct options){};
	address_parse(DEFAULT_ADDRESS, &options->address);
	options->per = PER_FIRST_ALLOWED;
	options->range.to_ns = UINT64_MAX;
	for (size_t i = 0; option_rows[i].name; i++) {
		const struct option_row *row = &option_rows[i];

		longs[i] = (struct option){ row->name, !!row->argument, NULL, code_of(row) };
		if (row->letter)
			text_append(shorts, sizeof(shorts), "%c%s", row->letter,
				    row->argument ? ":" : "");
	}

	optind = 0;
	for (before = 1; !err && (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1;
	     before = optind)
		err = apply(options, command, code, argv[optind - 1]);
	if (!err && before < argc) /* getopt stopped at "--" */
		options->command = argv + optind;
	for (; !err && command & FOR_FILES && options->command && *options->command;
	     options->command++)
		err = vec_add(&options->files, *options->command);
	if (command == FOR_SERVE || command == FOR_TOP)
		options->tracer.label_needs |= NEED_SERVICES;
	options->tracer.measures[MEASURE_CPU] |= !options->has_measure || command == FOR_SERVE;
	return err || options->help || options->version ? err : check_together(options, command);
}

static void free_patterns(struct patterns *patterns)
{
	while (patterns->count)
		regfree(&patterns->at[--patterns->count]);
}

void options_free(struct options *options)
{
	vec_free(&options->tracer.ifaces.names);
	vec_free(&options->tracer.processes);
	vec_free(&options->tracer.sampler.cpus.has);
	vec_free(&options->outputs);
	vec_free(&options->files);
	free_patterns(&options->view.focus);
	free_patterns(&options->view.ignore);
}
