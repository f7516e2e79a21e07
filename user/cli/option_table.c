// SPDX-License-Identifier: BSD-2-Clause
#include "cli/option_table.h"

#include <math.h>
#include <string.h>

#include "cli/by.h"
#include "util/clock.h"
#include "util/pattern.h"
#include "util/text.h"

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

static int set_slower_than(struct options *options, const char *value)
{
	if (parse_duration(value, &options->tracer.slower_than_ns) ||
	    !options->tracer.slower_than_ns)
		return usage_error("bad --slower-than '%s': give a time such as 500us or 2ms",
				   value);
	return 0;
}

static int set_time(struct options *options, const char *value, uint64_t *ns)
{
	options->has_range = true;
	if (parse_duration(value, ns))
		return usage_error("bad time '%s': give one such as 4.2, 500ms or 2m, from the "
				   "start of the capture",
				   value);
	return 0;
}

static int set_from(struct options *options, const char *value)
{
	return set_time(options, value, &options->range.from_ns);
}

static int set_to(struct options *options, const char *value)
{
	return set_time(options, value, &options->range.to_ns);
}

static int set_last(struct options *options, const char *value)
{
	if (parse_duration(value, &options->last_ns) || options->last_ns < 2 * NS_PER_S)
		return usage_error("bad --last '%s': give a time of 2 s or more, such as 30s",
				   value);
	return 0;
}

static int set_delay_trigger(struct options *options, const char *time)
{
	uint64_t ns;

	if (parse_duration(time, &ns) || !ns)
		return usage_error("bad --trigger 'delay=%s': give a time such as 20ms", time);
	options->tracer.triggers[MEASURE_DELAY] = clock_seconds(ns);
	options->has_trigger = true;
	return 0;
}

static int set_trigger(struct options *options, const char *value)
{
	bool is_cpu = text_starts(value, "cpu=");
	const char *number = strchr(value, '=');
	char *end = NULL;
	double limit = number ? strtod(number + 1, &end) : 0;

	if (text_starts(value, "delay="))
		return set_delay_trigger(options, value + strlen("delay="));
	if (!(is_cpu || text_starts(value, "drops=")) || !end || *end || !isfinite(limit) ||
	    limit <= 0)
		return usage_error("bad --trigger '%s': give cpu=N for N CPUs, drops=N for N a "
				   "second, or delay=TIME for one wait",
				   value);
	options->tracer.triggers[is_cpu ? MEASURE_CPU : MEASURE_DROPS] = limit;
	options->has_trigger = true;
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

static int set_listen(struct options *options, const char *value)
{
	if (address_parse(value, &options->address))
		return usage_error("bad --listen '%s': give an IP address and a port, such as "
				   "10.0.0.1:9782 or [::1]:9782, or :9782 for every address",
				   value);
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
	return for_each_word(options, value, by_add);
}

static int add_measure(struct options *options, const char *name)
{
	char known[128] = "all";

	if (!strcmp(name, "all")) {
		options->all_measures = true;
		return 0;
	}
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (!strcmp(name, measure_types[measure].name)) {
			if (!options->has_measure && !options->all_measures)
				options->tracer.first_measure = measure;
			options->tracer.measures[measure_shown_as(measure)] = true;
			options->has_measure = true;
			return 0;
		}
		if (measure_shown_as(measure) == measure)
			text_append(known, sizeof(known), ", %s", measure_types[measure].name);
	}
	return usage_error("unknown measure '%s': choose from %s", name, known);
}

static int set_measures(struct options *options, const char *value)
{
	return for_each_word(options, value, add_measure);
}

static int add_path(struct options *options, const char *name)
{
	for (enum path path = 0; path < PATHS; path++) {
		if (!strcmp(name, path_names[path]) || !strcmp(name, "all"))
			options->tracer.paths |= 1U << path;
		if (!strcmp(name, path_names[path]))
			return 0;
	}
	return strcmp(name, "all")
		       ? usage_error("unknown path '%s': choose from rx, read, tx, all", name)
		       : 0;
}

static int set_paths(struct options *options, const char *value)
{
	return for_each_word(options, value, add_path);
}

static int add_pattern(struct patterns *patterns, const char *value)
{
	char cause[128];

	if (patterns->count == MAX_PATTERNS)
		return usage_error("over %d patterns; join them with |", MAX_PATTERNS);
	if (pattern_compile(&patterns->at[patterns->count], value, cause, sizeof(cause)))
		return usage_error("bad regular expression '%.200s%s': %s", value,
				   strlen(value) > 200 ? "..." : "", cause);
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

static int set_per(struct options *options, const char *value)
{
	for (options->per = 0; options->per <= PER_TOTAL; options->per++) {
		if (!strcmp(value, per_name(options->per)))
			return 0;
	}
	return usage_error("bad --per '%s': choose from packet, byte, request, second, total",
			   value);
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

/* clang-format off */
#define CALL(function) { .call = (function) }
#define STORE(member) { .offset = offsetof(struct options, member) }

const struct option_row option_rows[MAX_OPTIONS + 1] = {
	{ "Targets (default: the receive path of every interface in every namespace)",
	  "iface", 'i', "NAME", FOR_TRACING | FOR_FILES, CALL(set_iface),
	  "an interface's receive path; repeat for more" },
	{ NULL, "netns", 0, "NAME|PID|PATH", FOR_TRACING, CALL(set_netns),
	  "where --iface is; alone, every interface there" },
	{ NULL, "path", 0, "LIST", FOR_TRACING, CALL(set_paths),
	  "rx (default), read (socket calls), tx, or all" },
	{ NULL, "follow", 0, NULL, FOR_TRACING, STORE(tracer.follow),
	  "follow --iface's packets through other devices" },
	{ NULL, "virtio", 0, NULL, FOR_TRACING, STORE(tracer.virtio),
	  "every VM, and a guest's own virtio drivers" },
	{ NULL, "pid", 'p', "PID|NAME", FOR_TRACING | FOR_FILES, CALL(set_pid),
	  "a VM or other process; repeat for more" },

	{ "Capture", "duration", 'd', "TIME", FOR_TRACING, CALL(set_duration),
	  "30, 1.5s, 500ms, 2m; 0 until a signal (10)" },
	{ NULL, "trigger", 0, "LIMIT", FOR_RECORD, CALL(set_trigger),
	  "end 1 s after cpu=N CPUs, drops=N a second, or\n"
	  "a wait of delay=TIME" },
	{ NULL, "last", 0, "TIME", FOR_RECORD, CALL(set_last),
	  "keep only this much, up to the end" },
	{ NULL, "frequency", 'F', "HZ", FOR_TRACING, CALL(set_frequency),
	  "samples a second on each CPU (997; serve 99)" },
	{ NULL, "event", 'e', "NAME", FOR_VIEW, STORE(event),
	  "cpu-clock (default); with a PMU also cycles,\n"
	  "instructions, cache-misses, branch-misses" },
	{ NULL, "cpu", 'C', "LIST", FOR_CAPTURE, CALL(set_cpus),
	  "only these CPUs, as in 0-3,8" },
	{ NULL, "measure", 'm', "LIST", FOR_VIEW | FOR_SERVE, CALL(set_measures),
	  "cpu (default), calls, drops, delay, wait, irq,\n"
	  "polls, retransmits, requests, latency, or all;\n"
	  "folded and SVG show the first" },
	{ NULL, "slower-than", 0, "TIME", FOR_CAPTURE, CALL(set_slower_than),
	  "only the polls and VM exits that took this long;\n"
	  "with -m delay, which waits get a cause (1ms)" },
	{ NULL, "guest-symbols", 0, "FILE", FOR_CAPTURE, STORE(tracer.guest_symbols),
	  "a copy of the guest's /proc/kallsyms" },
	{ NULL, "listen", 0, "ADDR:PORT", FOR_SERVE, CALL(set_listen),
	  "where serve listens (" DEFAULT_ADDRESS ")" },

	{ "View", "format", 0, "NAME", FOR_OUTPUT, CALL(set_format),
	  "folded, text, svg, html, pprof, json or diagnosis;\n"
	  "a capture is text on a terminal, and else folded" },
	{ NULL, "output", 'o', "FILE", FOR_OUTPUT, CALL(set_output),
	  "repeat for more; the name decides the format:\n"
	  ".folded .txt .svg .html .pb.gz .json .json.gz\n"
	  ".diagnosis" },
	{ NULL, "by", 0, "LABEL,...", FOR_VIEW, CALL(set_by),
	  "cpu, queue, context, comm, pid, tid, path, via,\n"
	  "stage, chain, rule, container, service, packet,\n"
	  "flow, src, dst, proto, sport, dport, vlan;\n"
	  "src/24 by prefix; mtu, timeouts, cgroup, qdisc,\n"
	  "behind_kind, behind_pid, behind_comm,\n"
	  "data, time; a VM's device, type, lun, op, status,\n"
	  "detail, guest" },
	{ NULL, "from", 0, "TIME", FOR_OUTPUT, CALL(set_from),
	  "only from this long after the capture's start" },
	{ NULL, "to", 0, "TIME", FOR_OUTPUT, CALL(set_to),
	  "only up to then; diff of one file holds that\n"
	  "part against the rest" },
	{ NULL, "focus", 0, "REGEX", FOR_VIEW, CALL(set_focus),
	  "keep only stacks with a matching frame or label" },
	{ NULL, "ignore", 0, "REGEX", FOR_VIEW, CALL(set_ignore),
	  "drop the stacks with a matching frame or label" },
	{ NULL, "callers", 0, "FUNCTION", FOR_RECORD | FOR_REPORT, STORE(view.callers),
	  "in text, its callers and callees" },
	{ NULL, "full", 0, NULL, FOR_RECORD | FOR_REPORT, STORE(view.full),
	  "in text, do not shorten the report" },
	{ NULL, "per", 0, "UNIT", FOR_DIFF, CALL(set_per),
	  "diff by packet, byte, request, second or total" },
	{ NULL, "annotate", 0, NULL, FOR_OUTPUT, STORE(view.annotate),
	  "end kernel frames in _[k], inlined ones in _[i]" },

	{ "General", "quiet", 'q', NULL, FOR_ALL, CALL(set_quiet), "only warnings and errors on stderr" },
	{ NULL, "verbose", 'v', NULL, FOR_ALL, CALL(set_verbose), "add libbpf's log" },
	{ NULL, "help", 'h', NULL, FOR_ALL, STORE(help), "show this" },
	{ NULL, "version", 0, NULL, FOR_ALL, STORE(version), "show the version" },
};
/* clang-format on */
