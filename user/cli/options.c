// SPDX-License-Identifier: BSD-2-Clause
#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "util/log.h"
#include "util/text.h"

#define DEFAULT_FREQUENCY 997
/* The kernel's sampling timer runs no faster. */
#define MAX_FREQUENCY 100000
#define FIRST_LONG_ONLY 256

#define usage_error(...) log_error(-EUSAGE, __VA_ARGS__)

struct option_row {
	const char *heading; /* starts a section of the help */
	const char *name;
	char letter;
	const char *argument;
	unsigned int commands;
	int (*set)(struct options *options, const char *value);
	const char *help;
};

static int set_iface(struct options *options, const char *value)
{
	return vec_add(&options->tracer.ifaces.names, value);
}

static int set_netns(struct options *options, const char *value)
{
	if (options->tracer.ifaces.netns)
		return usage_error("--netns can be given only once; with no target, every "
				   "namespace is traced");
	options->tracer.ifaces.netns = value;
	return 0;
}

static int set_virtio(struct options *options, const char *value)
{
	(void)value;
	options->tracer.virtio = true;
	return 0;
}

static int set_pid(struct options *options, const char *value)
{
	options->tracer.virtio = true;
	return vec_add(&options->tracer.processes, value);
}

static int set_duration(struct options *options, const char *value)
{
	options->has_duration = true;
	if (parse_duration(value, &options->duration_ns))
		return usage_error("bad duration '%s': give a time such as 30, 1.5s, 500ms or 2m",
				   value);
	return 0;
}

static int set_frequency(struct options *options, const char *value)
{
	uint64_t *frequency = &options->tracer.sampler.frequency;

	if (parse_number(value, MAX_FREQUENCY, frequency) || !*frequency)
		return usage_error("bad frequency '%s': give a whole number from 1 to %d", value,
				   MAX_FREQUENCY);
	return 0;
}

static int set_event(struct options *options, const char *value)
{
	options->tracer.sampler.event = event_by_name(value);
	if (!options->tracer.sampler.event)
		return usage_error("unknown event '%s': choose from %s", value, event_names());
	return 0;
}

static int set_cpus(struct options *options, const char *value)
{
	struct cpu_list *cpus = &options->tracer.sampler.cpus;

	if (options->tracer.cpu_list)
		return usage_error("--cpu can be given only once; it takes a list such as 0-3,8");
	options->tracer.cpu_list = value;
	if (parse_cpu_list(value, cpus))
		return usage_error("bad CPU list '%s': give one such as 0-3,8", value);
	return 0;
}

static int set_format(struct options *options, const char *value)
{
	options->format = format_by_name(value);
	if (!options->format)
		return usage_error("unknown format '%s': choose from %s", value, format_names());
	return 0;
}

static int set_output(struct options *options, const char *value)
{
	return vec_add(&options->outputs, value);
}

static int add_label(struct options *options, const char *name)
{
	struct view_options *view = &options->view;
	char known[128] = "";

	for (size_t i = 0; i < view->by_count; i++) {
		if (!strcmp(name, label_types[view->by[i]].name))
			return usage_error("--by names '%s' twice", name);
	}
	for (enum label label = 0; label < LABELS; label++) {
		if (label == LABEL_ROLE)
			continue;
		if (!strcmp(name, label_types[label].name)) {
			view->by[view->by_count++] = label;
			return 0;
		}
		text_append(known, sizeof(known), "%s%s", label ? ", " : "",
			    label_types[label].name);
	}
	return usage_error("unknown label '%s' for --by: choose from %s", name, known);
}

static int for_each_word(struct options *options, const char *list,
			 int (*add)(struct options *options, const char *word))
{
	char *copy = strdup(list), *rest = copy;
	int err = copy ? 0 : -ENOMEM;

	while (!err && rest)
		err = add(options, strsep(&rest, ","));
	free(copy);
	return err;
}

static int set_by(struct options *options, const char *value)
{
	return for_each_word(options, value, add_label);
}

static int add_measure(struct options *options, const char *name)
{
	char known[128] = "";

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (!strcmp(name, measure_types[measure].name)) {
			if (!options->has_measure)
				options->view.measure = measure;
			options->tracer.measures[measure] = options->has_measure = true;
			return 0;
		}
		text_append(known, sizeof(known), "%s%s", measure ? ", " : "",
			    measure_types[measure].name);
	}
	return usage_error("unknown measure '%s': choose from %s", name, known);
}

static int set_measures(struct options *options, const char *value)
{
	return for_each_word(options, value, add_measure);
}

static int add_pattern(struct patterns *patterns, const char *value)
{
	char cause[128];
	int code;

	if (patterns->count == MAX_PATTERNS)
		return usage_error("over %d patterns; join them with |", MAX_PATTERNS);
	code = regcomp(&patterns->at[patterns->count], value, REG_EXTENDED | REG_NOSUB);
	if (code) {
		regerror(code, &patterns->at[patterns->count], cause, sizeof(cause));
		return usage_error("bad regular expression '%s': %s", value, cause);
	}
	patterns->count++;
	return 0;
}

static int set_focus(struct options *options, const char *value)
{
	return add_pattern(&options->view.focus, value);
}

static int set_ignore(struct options *options, const char *value)
{
	return add_pattern(&options->view.ignore, value);
}

static int set_annotate(struct options *options, const char *value)
{
	(void)value;
	options->view.annotate = true;
	return 0;
}

static int set_quiet(struct options *options, const char *value)
{
	(void)options, (void)value;
	log_set_level(LOG_WARNING);
	return 0;
}

static int set_verbose(struct options *options, const char *value)
{
	(void)options, (void)value;
	log_set_level(LOG_DEBUG);
	return 0;
}

static int set_help(struct options *options, const char *value)
{
	(void)value;
	options->help = true;
	return 0;
}

static int set_version(struct options *options, const char *value)
{
	(void)value;
	options->version = true;
	return 0;
}

#define FOR_ALL (FOR_RECORD | FOR_CHECK)

/* clang-format off */
static const struct option_row rows[] = {
	{ "Targets (default: the receive path of every interface in every namespace)",
	  "iface", 'i', "NAME", FOR_RECORD, set_iface,
	  "an interface's receive path; repeat for more" },
	{ NULL, "netns", 0, "NAME|PID|PATH", FOR_RECORD, set_netns,
	  "where --iface is; alone, every interface there" },
	{ NULL, "virtio", 0, NULL, FOR_RECORD, set_virtio,
	  "every VM, and a guest's own virtio drivers" },
	{ NULL, "pid", 'p', "PID|NAME", FOR_RECORD, set_pid,
	  "a VM or other process; repeat for more" },

	{ "Capture", "duration", 'd', "TIME", FOR_RECORD, set_duration,
	  "30, 1.5s, 500ms, 2m; 0 until a signal (10)" },
	{ NULL, "frequency", 'F', "HZ", FOR_RECORD, set_frequency,
	  "samples a second on each CPU (997)" },
	{ NULL, "event", 'e', "NAME", FOR_RECORD, set_event,
	  "cpu-clock (default); with a PMU also cycles,\n"
	  "instructions, cache-misses, branch-misses" },
	{ NULL, "cpu", 'C', "LIST", FOR_RECORD, set_cpus,
	  "only these CPUs, as in 0-3,8" },
	{ NULL, "measure", 'm', "LIST", FOR_RECORD, set_measures,
	  "cpu (default), calls, requests; folded text\n"
	  "shows the first" },

	{ "View", "format", 0, "NAME", FOR_RECORD, set_format,
	  "folded" },
	{ NULL, "output", 'o', "FILE", FOR_RECORD, set_output,
	  "write there instead of stdout; repeat for more" },
	{ NULL, "by", 0, "LABEL,...", FOR_RECORD, set_by,
	  "split by cpu, queue, context, comm, pid, tid" },
	{ NULL, "focus", 0, "REGEX", FOR_RECORD, set_focus,
	  "keep only the stacks with a matching frame" },
	{ NULL, "ignore", 0, "REGEX", FOR_RECORD, set_ignore,
	  "drop the stacks with a matching frame" },
	{ NULL, "annotate", 0, NULL, FOR_RECORD, set_annotate,
	  "end kernel frames in _[k], inlined ones in _[i]" },

	{ "General", "quiet", 'q', NULL, FOR_ALL, set_quiet, "only warnings and errors on stderr" },
	{ NULL, "verbose", 'v', NULL, FOR_ALL, set_verbose, "add libbpf's log" },
	{ NULL, "help", 'h', NULL, FOR_ALL, set_help, "show this" },
	{ NULL, "version", 0, NULL, FOR_ALL, set_version, "show the version" },
};
/* clang-format on */

void options_explain(FILE *out)
{
	for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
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
	return row->letter ? row->letter : FIRST_LONG_ONLY + (int)(row - rows);
}

static const struct option_row *row_of(int code)
{
	for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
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

	if (code == 1)
		return usage_error("unexpected argument '%s': name an interface with --iface, and "
				   "put a command after --; see `nettrace --help`",
				   optarg);
	if (!row)
		return unknown_option(word);
	if (code == ':' || (row->argument && !*optarg))
		return usage_error("--%s needs a value: %s", row->name, row->argument);
	if (!(row->commands & command))
		return usage_error("--%s does not apply to this command", row->name);
	return row->set(options, optarg);
}

static int check_together(const struct options *options, enum command_bit command)
{
	if (options->command && command != FOR_RECORD)
		return usage_error("only a capture can run a command");
	if (options->command && !options->command[0])
		return usage_error("no command follows --");
	if (options->format && options->outputs.count > 1)
		return usage_error("--format cannot go with several -o: each file's name decides");
	if (options->tracer.measures[MEASURE_REQUESTS] && !options->tracer.virtio)
		return usage_error("-m requests is about VMs: add --virtio or --pid");
	return 0;
}

int options_parse(struct options *options, enum command_bit command, int argc, char **argv)
{
	struct option longs[ARRAY_SIZE(rows) + 1] = {};
	char shorts[2 * ARRAY_SIZE(rows) + 3] = "-:";
	int code, before, err = 0;

	*options = (struct options){};
	options->tracer.sampler.event = event_by_name("cpu-clock");
	options->tracer.sampler.frequency = DEFAULT_FREQUENCY;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct option_row *row = &rows[i];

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
	options->tracer.measures[MEASURE_CPU] |= !options->has_measure;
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
	free_patterns(&options->view.focus);
	free_patterns(&options->view.ignore);
}
