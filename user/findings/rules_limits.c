// SPDX-License-Identifier: BSD-2-Clause
/* Findings about a CPU, a NAPI budget or a thread that cannot keep up. */
#include <inttypes.h>
#include <string.h>

#include "findings/quota.h"
#include "findings/rules.h"
#include "util/clock.h"
#include "view/devices.h"

/* A CPU's time_squeeze for each second. */
#define MIN_SQUEEZE_RATE 50
/* An I/O thread is often woken on the CPU of the vCPU that kicked it. */
#define OWN_VCPU_SHARE 0.5

#define MORE_IOTHREADS                                                                             \
	"see whether it only polls: its time is then in the stage event-loop, and its "            \
	"poll-max-ns sets how long. Else give each disk an iothread of its own, which takes "      \
	"plugging the disk in again or restarting the VM."

#define USE_VHOST                                                                                  \
	"With a tap, QEMU's vhost=on gives the packets a thread of their own. That takes "         \
	"plugging the NIC in again or restarting the VM."

#define SPREAD_THREADS                                                                             \
	"the VM's own threads add to that. If its I/O must be faster, let them use more CPUs "     \
	"(iothreadpin and emulatorpin in libvirt, else taskset), which other work then shares."

#define TAP_CALLS "tun_chr_read_iter tun_chr_write_iter tap_read_iter tap_write_iter"

#define RAISE_QUOTA                                                                                \
	"raise that quota (cpu.max, or cpu.cfs_quota_us in cgroup v1) in whatever manages the "    \
	"cgroup. That leaves less CPU time to the host's other work."

/* clang-format off */
static const struct cause one_cpu_causes[] = {
	{ "interrupt-placement", COST, "queues",
	  .advice = "its queues share that CPU. Give each queue's interrupt a CPU of its own, in "
		    "/proc/irq/N/smp_affinity_list, which irqbalance may overwrite. With RPS, give "
		    "rps_cpus more CPUs." },
	{},
};
/* clang-format on */

static const char *first_row(const struct evidence *evidence)
{
	return evidence->rows.all.count
		       ? profile_text(evidence->profile, evidence->rows.all.at->name)
		       : "?";
}

/* Whether the receive work is spread over queues. Gives that or a negative errno. */
static int has_busy_queues(struct evidence *evidence)
{
	static const enum label label = LABEL_QUEUE;
	int err =
		digest_labels(&evidence->received, &evidence->subject, &label, 1, &evidence->rows);
	size_t busy = 0;

	vec_for_each(row, &evidence->rows.all)
		busy += row->self >= evidence->rows.sum / 10 &&
			strcmp(profile_text(evidence->profile, row->name), "?") != 0;
	return err ? err : busy > 1;
}

/* More queues and RPS spread only receive work, so the other paths do not count. */
static int one_cpu(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	static const enum label labels[] = { LABEL_CPU, LABEL_QUEUE };
	double share, cpus;
	int result;

	if (!evidence_is_interface(evidence) || evidence->profile->host.cpus < 2 ||
	    profile_is_filtered(evidence->profile))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (digest_labels(&evidence->received, &evidence->subject, &labels[i], 1,
				  &evidence->rows))
			return -ENOMEM;
		if (!evidence->rows.all.count || !strcmp(first_row(evidence), "?") ||
		    !evidence_share(evidence, evidence->rows.all.at->self))
			continue;
		share = (double)evidence->rows.all.at->self / evidence->rows.sum;
		cpus = evidence_cpus(evidence, MEASURE_CPU, evidence->rows.all.at->self);
		/* More than a CPU's worth from one queue is RPS at work. */
		if (share < 0.9 || cpus < rule->threshold || cpus > 1.05)
			continue;
		add_figure(finding, i ? "queue" : "cpu", strtod(first_row(evidence), NULL));
		cite_label(&finding->cited, labels[i], first_row(evidence));
		add_figure(finding, "share", share);
		add_figure(finding, "cpus", cpus);
		(void)report(finding, weigh_limit(evidence, cpus),
			     "One %s takes nearly all of %s's %swork: %s %s has %.0f%% of it, "
			     "which keeps a CPU %.0f%% busy.",
			     i ? "queue" : "CPU", evidence->name,
			     evidence->rows.sum < evidence->cpu ? "receive " : "",
			     i ? "queue" : "CPU", first_row(evidence), 100 * share, 100 * cpus);
		result = has_busy_queues(evidence);
		if (result > 0)
			blame(finding, cause_named(rule, "queues"));
		return result < 0 ? result : 0;
	}
	return 0;
}

/* Whether the subject has a quarter of @cpu's receive work. time_squeeze names no interface. */
static bool works_on(const struct evidence *evidence, uint32_t cpu)
{
	uint64_t its = 0, all = 0;

	if (!evidence->profile->series[MEASURE_CPU].present)
		return true;
	vec_for_each(item, &evidence->received.items) {
		if (item->sample->labels[LABEL_CPU] != cpu)
			continue;
		all += item->value;
		its += subject_has(&evidence->subject, item) ? item->value : 0;
	}
	return evidence_share(evidence, its) && its >= all / 4;
}

/* netdev_budget is for each CPU's softirq, so time_squeeze is judged for each CPU, not summed. */
static const struct profile_cpu *most_squeezed(const struct evidence *evidence)
{
	double least = MIN_SQUEEZE_RATE * clock_seconds(evidence->profile->duration_ns);
	const struct profile_cpu *worst = NULL;

	vec_for_each(cpu, &evidence->profile->cpus) {
		if (cpu->squeezed >= MIN_EVENTS && cpu->squeezed >= least &&
		    (!worst || cpu->squeezed > worst->squeezed) && works_on(evidence, cpu->cpu))
			worst = cpu;
	}
	return worst;
}

static int budget(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	struct poll_totals totals =
		polls_of(&evidence->measures[MEASURE_POLLS], &evidence->subject);
	const struct profile_cpu *worst;

	if (!evidence_is_interface(evidence) || evidence_is_disturbed(evidence))
		return 0;
	if (totals.full >= MIN_EVENTS && (double)totals.full / totals.polls >= rule->threshold) {
		evidence->measure = finding->cited.measure = MEASURE_POLLS;
		cite_label(&finding->cited, LABEL_BUDGET, BUDGET_FULL);
		add_figure(finding, "polls", totals.polls);
		add_figure(finding, "full_polls", totals.full);
		return report(finding, weigh_limit(evidence, (double)totals.full / totals.polls),
			      "The budget is exhausted: %.0f%% of %s's %" PRIu64
			      " polls used all of it.",
			      100.0 * totals.full / totals.polls, evidence->name, totals.polls);
	}
	/* Without -m polls, go by time_squeeze. It misses a lone NAPI whose polls are all full. */
	worst = evidence->profile->series[MEASURE_POLLS].present ? NULL : most_squeezed(evidence);
	if (!worst)
		return 0;
	add_figure(finding, "cpu", worst->cpu);
	add_figure(finding, "time_squeeze", worst->squeezed);
	return report(
		finding, weigh_limit(evidence, rule->threshold),
		"The budget is exhausted: CPU %u's receive softirq stopped with work left %" PRIu64
		" times. -m polls tells for which interface.",
		worst->cpu, worst->squeezed);
}

/* Whether the VMM's own threads of @role move packets, which vhost would do in the kernel. */
static bool serves_nic(const struct evidence *evidence, const char *role)
{
	const struct profile *profile = evidence->profile;

	for_each_item(item, evidence, MEASURE_REQUESTS) {
		if (sample_label_in(profile, item->sample, LABEL_ROLE, role) &&
		    sample_label_in(profile, item->sample, LABEL_TYPE, NETWORK_TYPES) &&
		    sample_has_marker(profile, item->sample, request_kinds[REQUESTS_VMM].frame))
			return true;
	}
	for_each_item(item, evidence, MEASURE_CPU) {
		if (sample_label_in(profile, item->sample, LABEL_ROLE, role) &&
		    sample_has_frame(profile, item->sample, TAP_CALLS))
			return true;
	}
	return false;
}

/* Any process has a main thread. It is an I/O thread only if it serves a guest's device. */
static bool main_serves_devices(const struct evidence *evidence)
{
	for_each_item(item, evidence, MEASURE_REQUESTS) {
		if (sample_label_in(evidence->profile, item->sample, LABEL_ROLE, "main") &&
		    sample_label_in(evidence->profile, item->sample, LABEL_TYPE,
				    DISK_TYPES " " NETWORK_TYPES))
			return true;
	}
	return serves_nic(evidence, "main");
}

/* The I/O thread with the most of @measure, and its heaviest stack. @counts may be NULL. */
static int busiest_io_thread(struct evidence *evidence, enum measure measure,
			     bool (*counts)(const struct profile *, const struct sample *),
			     uint64_t *most, const struct item **example)
{
	struct thread {
		uint64_t value;
		const struct item *heaviest;
	};
	map(struct thread) threads = {};
	const char *roles = measure == MEASURE_WAIT && main_serves_devices(evidence)
				    ? "vhost iothread main"
				    : "vhost iothread";
	char buffer[LABEL_SIZE];
	int err = 0;

	for_each_item(item, evidence, measure) {
		const char *role = label_value(evidence->profile, item, LABEL_ROLE, buffer);
		struct thread *thread;

		if ((role ? !text_in_list(role, roles)
			  : measure == MEASURE_CPU || !evidence_is_interface(evidence)) ||
		    wait_is_blameless(evidence->profile, item->sample) ||
		    (counts && !counts(evidence->profile, item->sample)))
			continue;
		/* A sample with no tid is the sum of many light threads; see account/threads.h. */
		if (role && item->sample->labels[LABEL_TID] == NO_LABEL)
			continue;
		thread = map_put(&threads, &item->sample->labels[LABEL_TID], sizeof(uint32_t));
		if (!thread) {
			err = -ENOMEM;
			break;
		}
		thread->value += item->value;
		if (!thread->heaviest || item->value > thread->heaviest->value)
			thread->heaviest = item;
		if (thread->value > *most) {
			*most = thread->value;
			*example = thread->heaviest;
		}
	}
	map_free(&threads);
	return err;
}

static const char *thread_kind(const struct evidence *evidence, const struct item *item)
{
	uint32_t role = item->sample->labels[LABEL_ROLE];

	if (role == NO_LABEL)
		return "NAPI thread";
	if (!strcmp(profile_text(evidence->profile, role), "main"))
		return "main thread";
	return strcmp(profile_text(evidence->profile, role), "vhost") ? "iothread" : "vhost worker";
}

static int saturated(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct item *item = NULL;
	uint64_t most = 0;
	int err = busiest_io_thread(evidence, MEASURE_CPU, NULL, &most, &item);
	double cpus = evidence_cpus(evidence, MEASURE_CPU, most);

	if (err || !item || !evidence_share(evidence, most) || cpus < rule->threshold)
		return err;
	if (sample_label_in(evidence->profile, item->sample, LABEL_ROLE, "iothread"))
		advise(finding, MORE_IOTHREADS);
	cite_sample(&finding->cited, evidence->profile, item->sample, LABEL_TID);
	add_figure(finding, "tid", item->sample->labels[LABEL_TID]);
	add_figure(finding, "cpus", cpus);
	return report(finding, weigh_limit(evidence, cpus),
		      "The %s of %s is saturated: thread %u keeps a CPU %.0f%% busy.",
		      thread_kind(evidence, item), evidence->name, item->sample->labels[LABEL_TID],
		      100 * cpus);
}

/* Ends the text with what took the most of the thread's wait. */
static void say_why_starved(const struct evidence *evidence, struct finding *finding,
			    const struct item *item)
{
	const struct profile *profile = evidence->profile;
	char buffer[LABEL_SIZE];
	const char *behind = label_value(profile, item, LABEL_BEHIND, buffer);
	const char *comm = label_value(profile, item, LABEL_BEHIND_COMM, buffer);

	if (sample_has_marker(profile, item->sample, FRAME_THROTTLED)) {
		say(finding, "because it was throttled.");
		say_quota(finding, evidence, label_value(profile, item, LABEL_CGROUP, buffer));
		advise(finding, RAISE_QUOTA);
	} else if (comm && sample_label_in(profile, item->sample, LABEL_BEHIND_KIND, BEHIND_OWN)) {
		say(finding, "behind %.63s's own thread %.16s.", evidence->name, comm);
	} else {
		say(finding, "behind %s%.63s.",
		    sample_label_in(profile, item->sample, LABEL_BEHIND_KIND, BEHIND_VM) ? "the VM "
											 : "",
		    behind ? behind : "?");
	}
}

static bool is_for_others(const struct profile *profile, const struct sample *sample)
{
	return !sample_label_in(profile, sample, LABEL_BEHIND_KIND, BEHIND_OWN);
}

static bool is_for_others_or_vcpus(const struct profile *profile, const struct sample *sample)
{
	return is_for_others(profile, sample) || wait_is_behind_vcpu(profile, sample);
}

/* A VM whose own I/O fills a CPU is at its limit, as with a saturated thread, and has no fault. */
static int starved(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct {
		bool (*counts)(const struct profile *, const struct sample *);
		double least;
	} tests[] = { { is_for_others, rule->threshold },
		      { is_for_others_or_vcpus, OWN_VCPU_SHARE },
		      { NULL, rule->threshold } };
	const struct item *item = NULL;
	double time = 0;

	for (size_t i = 0; !item && i < ARRAY_SIZE(tests); i++) {
		uint64_t most = 0;

		if (busiest_io_thread(evidence, MEASURE_WAIT, tests[i].counts, &most, &item))
			return -ENOMEM;
		time = evidence_cpus(evidence, MEASURE_WAIT, most);
		item = time >= tests[i].least ? item : NULL;
		if (item && !tests[i].counts) {
			finding->severity = COST;
			advise(finding, SPREAD_THREADS);
		}
	}
	if (!item)
		return 0;
	if (item->sample->labels[LABEL_TID] != NO_LABEL)
		add_figure(finding, "tid", item->sample->labels[LABEL_TID]);
	add_figure(finding, "wait_share", time);
	cite_sample(&finding->cited, evidence->profile, item->sample, LABEL_TID);
	(void)report(
		finding, weigh_wait(evidence, time),
		"The %s of %s is starved: thread %u waited for a CPU %.0f%% of the time, most of all ",
		thread_kind(evidence, item), evidence->name, item->sample->labels[LABEL_TID],
		100 * time);
	say_why_starved(evidence, finding, item);
	if (sample_label_in(evidence->profile, item->sample, LABEL_ROLE, "main") &&
	    serves_nic(evidence, "main")) {
		say(finding, " A NIC of the VM has no vhost, so its packets wait for that thread.");
		text_append(finding->advice, sizeof(finding->advice), " " USE_VHOST);
	}
	return 0;
}

/* clang-format off */
/* Healthy bulk TCP fills a CPU, its polls and a vhost worker, so those are no problems. */
const struct rule limit_rules[] = {
	{ "one-cpu", COST, one_cpu, NEEDS(CPU), .threshold = 0.6, .causes = one_cpu_causes,
	  .advice = "spread it with RPS, or over more queues (ethtool -L), which resets the "
		    "link with most drivers. One flow cannot be spread." },
	{ "budget-exhausted", COST, budget, .threshold = 0.2,
	  .advice = "see with -m wait whether another task keeps the softirq from its CPU. Else "
		    "spread the load over more CPUs. Raising net.core.netdev_budget and "
		    "netdev_budget_usecs helps only where time_squeeze is high, and makes every "
		    "CPU's tasks wait longer." },
	{ "thread-saturated", COST, saturated, NEEDS(CPU), .threshold = 0.85,
	  .advice = "give the NIC more queues (queues=, with mq=on), since each has a vhost "
		    "worker of its own. That takes plugging it in again or restarting the VM, "
		    "and one flow keeps to one queue." },
	{ "thread-starved", PROBLEM, starved, NEEDS(WAIT), .threshold = 0.25,
	  .advice = "pin the two to different CPUs." },
	{},
};
/* clang-format on */
