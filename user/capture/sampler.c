// SPDX-License-Identifier: BSD-2-Clause
#include "capture/sampler.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"
#define MAX_RATE_PATH "/proc/sys/kernel/perf_event_max_sample_rate"

struct cpu_event {
	bool is_open;
	int fd;
	uint64_t period_ns;
	uint64_t enabled_ns;
};

struct sampler {
	const struct sampler_options *options;
	int program_fd;
	vec(struct cpu_event) events; /* by CPU */
	size_t cpus;
	uint64_t due_of_closed;
};

static const struct event events[] = {
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

const struct event *event_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (!strcmp(name, events[i].name))
			return &events[i];
	}
	return NULL;
}

const char *event_names(void)
{
	static char names[128];

	names[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		text_append(names, sizeof(names), "%s%s", i ? ", " : "", events[i].name);
	return names;
}

bool event_is_clock(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE;
}

uint64_t sampler_period_ns(const struct sampler_options *options)
{
	return NS_PER_S / options->frequency;
}

/*
 * A sample stalls its CPU, and so idles any CPU that this one feeds. With equal periods the other
 * CPU's ticks can keep falling into that gap, and miss most of its work. So each CPU's period is
 * off by its own amount, 0.5% at most, which the golden ratio spreads evenly.
 */
static uint64_t cpu_period_ns(uint64_t frequency, size_t cpu)
{
	const uint64_t scale = 1000000, golden = 618034;
	uint64_t spread = (scale / 4 + cpu * golden) % scale / 100;

	return NS_PER_S / frequency * (scale - scale / 200 + spread) / scale;
}

static int open_event(const struct event *event, uint64_t frequency, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config,
		.sample_period = event_is_clock(event) ? cpu_period_ns(frequency, cpu) : frequency,
		.freq = !event_is_clock(event),
		.sample_type = PERF_SAMPLE_PERIOD,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static bool explain(const struct event *event, int err, struct reason *why)
{
	if (err == -EACCES || err == -EPERM)
		return probe_failed(
			why,
			"the kernel refuses to sample (kernel.perf_event_paranoid=%ld): "
			"run it with sudo, or grant CAP_SYS_ADMIN",
			file_number("/proc/sys/kernel/perf_event_paranoid", 0));
	if (err == -EMFILE)
		return probe_failed(why,
				    "sampling takes a file descriptor a CPU: raise `ulimit -n`");
	if (!event_is_clock(event) && (err == -ENOENT || err == -EOPNOTSUPP || err == -ENODEV))
		return probe_failed(why,
				    "the event %s needs a PMU that can sample it, and this host "
				    "has none (VMs seldom do): use -e cpu-clock",
				    event->name);
	return probe_failed(why, "cannot sample %s: %s", event->name, strerror(-err));
}

bool sampler_probe(const struct event *event, struct reason *why)
{
	int fd = open_event(event, 1, sched_getcpu());

	if (fd < 0)
		return explain(event, fd, why);
	close(fd);
	return true;
}

static int read_online(struct cpu_list *online, char *text, size_t size)
{
	int err = file_read(text, size, ONLINE_PATH) < 0 ? -ENOENT : parse_cpu_list(text, online);

	return err ? log_error(err, "cannot read " ONLINE_PATH "; is /sys mounted?") : 0;
}

static bool is_wanted(const struct sampler *sampler, const struct cpu_list *online, size_t cpu)
{
	const struct cpu_list *wanted = &sampler->options->cpus;

	return cpu_list_has(online, cpu) && (!wanted->has.count || cpu_list_has(wanted, cpu));
}

static int count_cpus(struct sampler *sampler)
{
	const struct cpu_list *wanted = &sampler->options->cpus;
	struct cpu_list online = {};
	char text[4096];
	int err = read_online(&online, text, sizeof(text));

	for (size_t cpu = 0; !err && cpu < wanted->has.count; cpu++) {
		if (wanted->has.at[cpu] && !cpu_list_has(&online, cpu))
			err = log_error(-ENODEV, "CPU %zu is not online; this host has %s", cpu,
					text);
	}
	for (size_t cpu = 0; cpu < online.has.count; cpu++)
		sampler->cpus += is_wanted(sampler, &online, cpu);
	vec_free(&online.has);
	return err;
}

uint64_t sampler_max_frequency(void)
{
	return file_number(MAX_RATE_PATH, INT32_MAX);
}

int sampler_open(const struct sampler_options *options, struct sampler **out)
{
	uint64_t max_rate = sampler_max_frequency();
	struct reason why;

	if (!sampler_probe(options->event, &why))
		return log_error(-ENODEV, "%s", why.text);
	if (options->frequency > max_rate)
		return log_error(-ERANGE,
				 "%" PRIu64 " Hz is over kernel.perf_event_max_sample_rate: "
				 "use -F %" PRIu64 " or less",
				 options->frequency, max_rate);
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->options = options;
	return count_cpus(*out);
}

static int start_cpu(struct sampler *sampler, size_t cpu)
{
	const struct sampler_options *options = sampler->options;
	int fd = open_event(options->event, options->frequency, cpu);
	struct reason why;

	if (fd == -ENODEV) /* it has just gone offline */
		return 0;
	if (fd < 0) {
		explain(options->event, fd, &why);
		return log_error(fd, "%s", why.text);
	}
	sampler->events.at[cpu] =
		(struct cpu_event){ true, fd, cpu_period_ns(options->frequency, cpu), 0 };
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler->program_fd) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return log_error(-errno, "cannot start sampling CPU %zu: %m", cpu);
	return 0;
}

/* Gives whether the event has run since the last call. */
static bool read_time(struct cpu_event *event)
{
	uint64_t values[2], before = event->enabled_ns;

	if (read(event->fd, values, sizeof(values)) == sizeof(values))
		event->enabled_ns = values[1];
	return event->enabled_ns != before;
}

static void close_cpu(struct sampler *sampler, struct cpu_event *event)
{
	sampler->due_of_closed += event->enabled_ns / event->period_ns;
	close(event->fd);
	*event = (struct cpu_event){};
}

int sampler_follow_cpus(struct sampler *sampler)
{
	struct cpu_list online = {};
	char text[4096];
	int err = read_online(&online, text, sizeof(text));

	if (!err && online.has.count > sampler->events.count &&
	    !vec_extend(&sampler->events, online.has.count - sampler->events.count))
		err = -ENOMEM;
	for (size_t cpu = 0; !err && cpu < sampler->events.count; cpu++) {
		struct cpu_event *event = &sampler->events.at[cpu];

		/* An event stops for good when its CPU goes offline, even for a moment. */
		if (event->is_open && !read_time(event))
			close_cpu(sampler, event);
		if (!event->is_open && is_wanted(sampler, &online, cpu))
			err = start_cpu(sampler, cpu);
	}
	vec_free(&online.has);
	return err;
}

int sampler_start(struct sampler *sampler, int program_fd)
{
	sampler->program_fd = program_fd;
	return sampler_follow_cpus(sampler);
}

void sampler_stop(struct sampler *sampler)
{
	vec_for_each(event, &sampler->events) {
		if (event->is_open) {
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
			read_time(event);
		}
	}
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	vec_for_each(event, &sampler->events) {
		if (event->is_open)
			close_cpu(sampler, event);
	}
	vec_free(&sampler->events);
	free(sampler);
}

size_t sampler_cpus(const struct sampler *sampler)
{
	return sampler->cpus;
}

uint64_t sampler_due(const struct sampler *sampler)
{
	uint64_t due = sampler->due_of_closed;

	vec_for_each(event, &sampler->events)
		due += event->is_open ? event->enabled_ns / event->period_ns : 0;
	return due;
}
