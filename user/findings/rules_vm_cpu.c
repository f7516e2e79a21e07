// SPDX-License-Identifier: BSD-2-Clause
/*
 * A VM whose vCPUs do not run: other tasks have their CPUs, a quota throttles them, or it is
 * paused. The scheduler's counters give a vCPU's steal time, and the samples of -m wait divide it.
 */
#include <math.h>
#include <string.h>

#include "findings/quota.h"
#include "findings/rules.h"
#include "profile/pause.h"
#include "util/clock.h"
#include "util/figure.h"
#include "util/parse.h"
#include "view/steal.h"

/* A shorter wait, in a short capture, may be a passing one. */
#define MIN_STEAL_NS (NS_PER_S / 2)
/* Samples divide a steal time if they have this part of what it comes to while -m wait ran. */
#define MIN_COVERAGE 0.5
/* A VM's I/O threads are often woken on the vCPU's own CPU, and do that vCPU's work there. */
#define OWN_THREADS_SHARE 0.5
/* A shorter pause is part of a snapshot, a migration or a change of devices. */
#define MIN_PAUSE_NS (2 * NS_PER_S)

enum wait_part {
	PART_THROTTLED,
	PART_TAKEN,	/* by another process, or by another vCPU of the VM */
	PART_OWN,	/* by the VM's other threads */
	PART_BLAMELESS, /* its CPU was waking, or ran nettrace */
	WAIT_PARTS,
};

struct split {
	double shares[WAIT_PARTS]; /* of the time */
	bool is_sampled;
};

static enum wait_part part_of(const struct evidence *evidence, const struct sample *sample)
{
	const struct profile *profile = evidence->profile;

	if (sample_has_marker(profile, sample, FRAME_THROTTLED))
		return PART_THROTTLED;
	if (wait_is_blameless(profile, sample))
		return PART_BLAMELESS;
	return sample_label_in(profile, sample, LABEL_BEHIND_KIND, BEHIND_OWN) &&
			       !wait_is_behind_vcpu(profile, sample)
		       ? PART_OWN
		       : PART_TAKEN;
}

/* Without samples it goes by cpu.stat, which sums the throttling of all the cgroup's CPUs. */
static struct split split_steal(const struct evidence *evidence, const struct vm_steal *steal,
				const struct vcpu_steal *vcpu)
{
	double throttled = evidence_fact(evidence, OF_VM, vcpu->item, "throttled_ns").value;
	uint64_t parts[WAIT_PARTS] = {}, all = 0;
	struct split split = {};

	for_each_item(item, evidence, MEASURE_WAIT) {
		if (item->sample->labels[LABEL_TID] != vcpu->tid)
			continue;
		parts[part_of(evidence, item->sample)] += item->value;
		all += item->value;
	}
	split.is_sampled =
		all && evidence_cpus(evidence, MEASURE_WAIT, all) >= MIN_COVERAGE * vcpu->share;
	for (size_t i = 0; split.is_sampled && i < WAIT_PARTS; i++)
		split.shares[i] = vcpu->share * ((double)parts[i] / all);
	if (!split.is_sampled) {
		split.shares[PART_THROTTLED] = fmin(vcpu->share, throttled / steal->watched_ns);
		split.shares[PART_TAKEN] = vcpu->share - split.shares[PART_THROTTLED];
	}
	return split;
}

/* The vCPU that has most of one part of the steal time. */
struct victim {
	struct vcpu_steal vcpu;
	struct split split;
	enum wait_part part;
	size_t count; /* of the vCPUs that reach the threshold; 0 if there is no victim */
	uint64_t steal_ns, part_ns; /* of the whole VM, and that part for those vCPUs */
};

static int find_victim(const struct evidence *evidence, enum wait_part part, double threshold,
		       struct victim *victim)
{
	struct vm_steal steal;
	int err = steal_of(evidence->profile, &evidence->subject, threshold, &steal);

	*victim = (struct victim){ .part = part, .steal_ns = steal.steal_ns };
	vec_for_each(vcpu, &steal.vcpus) {
		struct split split = split_steal(evidence, &steal, vcpu);
		double share = split.shares[part];

		if (share < threshold || share * steal.watched_ns < MIN_STEAL_NS)
			continue;
		victim->count++;
		victim->part_ns += share * steal.watched_ns;
		if (share > victim->split.shares[part]) {
			victim->vcpu = *vcpu;
			victim->split = split;
		}
	}
	vec_free(&steal.vcpus);
	return err;
}

/* Sets @top to a sample with the value of @label that has most of the victim's part, or to NULL. */
static int find_top(struct evidence *evidence, const struct victim *victim, enum label label,
		    const struct sample **top, double *share)
{
	map(uint64_t) sums = {};
	uint64_t most = 0, all = 0;

	*top = NULL;
	for_each_item(item, evidence, MEASURE_WAIT) {
		const uint32_t *labels = item->sample->labels;
		/* Several processes of one name are one taker, but several VMs are not. */
		bool is_vm = sample_label_in(evidence->profile, item->sample, LABEL_BEHIND_KIND,
					     BEHIND_VM);
		uint32_t key[] = { labels[label], is_vm ? labels[LABEL_BEHIND_PID] : 0 };
		uint64_t *sum;

		if (!victim->split.is_sampled || labels[LABEL_TID] != victim->vcpu.tid ||
		    part_of(evidence, item->sample) != victim->part)
			continue;
		all += item->value;
		if (labels[label] == NO_LABEL ||
		    sample_label_in(evidence->profile, item->sample, label, "? other"))
			continue;
		sum = map_put(&sums, key, sizeof(key));
		if (!sum) {
			map_free(&sums);
			return -ENOMEM;
		}
		*sum += item->value;
		*top = *sum > most ? item->sample : *top;
		most = *sum > most ? *sum : most;
	}
	*share = all ? (double)most / all : 0;
	map_free(&sums);
	return 0;
}

static void describe_victim(const struct evidence *evidence, const struct victim *victim,
			    struct finding *finding)
{
	double share = victim->split.shares[victim->part];

	finding->weight = weigh_wait(evidence, share);
	add_figure(finding, "share", share);
	add_figure(finding, "steal_ns", victim->steal_ns);
	add_figure(finding, "vcpus", victim->count);
	add_figure(finding, "tid", victim->vcpu.tid);
	if (victim->count > 1)
		say(finding, ", the worst of %zu such vCPUs", victim->count);
	say(finding, ".");
}

static void say_taker(const struct evidence *evidence, const struct sample *taker, double share,
		      struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	char buffers[3][LABEL_SIZE];
	const char *name = sample_label(profile, taker, LABEL_BEHIND, buffers[0]);
	const char *comm = sample_label(profile, taker, LABEL_BEHIND_COMM, buffers[1]);
	const char *pid = sample_label(profile, taker, LABEL_BEHIND_PID, buffers[2]);
	uint32_t number = pid ? strtoul(pid, NULL, 10) : 0;

	if (sample_label_in(profile, taker, LABEL_BEHIND_KIND, BEHIND_OWN)) {
		say(finding, " %.0f%% of that was behind its own threads, such as %.16s.",
		    100 * share, comm ? comm : "?");
		return;
	}
	say(finding, " %.0f%% of that was behind %s%.63s", 100 * share,
	    sample_label_in(profile, taker, LABEL_BEHIND_KIND, BEHIND_VM) ? "the VM " : "", name);
	if (number) {
		add_figure(finding, "behind_pid", number);
		say(finding, " (pid %u)", number);
	}
	say(finding, ".");
}

/* An affinity mask may also list the possible CPUs that are off line. */
static bool leaves_cpus_out(const char *allowed, const char *online)
{
	struct cpu_list its = {}, all = {};
	bool leaves_out = false;

	if (!parse_cpu_list(allowed, &its) && !parse_cpu_list(online, &all)) {
		for (size_t cpu = 0; cpu < all.has.count; cpu++)
			leaves_out |= cpu_list_has(&all, cpu) && !cpu_list_has(&its, cpu);
	}
	vec_free(&its.has);
	vec_free(&all.has);
	return leaves_out;
}

static void advise_on_steal(const struct evidence *evidence, const struct victim *victim,
			    const struct sample *taker, struct finding *finding)
{
	const char *cpus = evidence_fact(evidence, OF_VM, victim->vcpu.item, "cpus").text;
	const char *online = evidence_fact(evidence, OF_HOST, "", "online_cpus").text;

	if (leaves_cpus_out(cpus, online)) {
		say(finding, " It may run only on CPU%s %.60s.", strpbrk(cpus, ",-") ? "s" : "",
		    cpus);
		advise(finding,
		       "let thread %u run on a CPU that has room (vcpupin in libvirt, else taskset), "
		       "or move what shares its CPU. Either thread loses its warm caches, and a CPU "
		       "of another NUMA node slows its memory.",
		       victim->vcpu.tid);
	} else if (taker &&
		   sample_label_in(evidence->profile, taker, LABEL_BEHIND_KIND, BEHIND_OWN)) {
		advise(finding, "the VM has more busy threads than the host has free CPUs. Move it "
				"to a larger host, or give it fewer vCPUs, which takes a restart.");
	}
}

static int vm_steal(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct sample *taker;
	struct victim victim;
	double share;
	/* Without -m wait, all of the steal time may be behind the VM's own threads. */
	double least = evidence->profile->series[MEASURE_WAIT].present ? rule->threshold
								       : OWN_THREADS_SHARE;
	int err = find_victim(evidence, PART_TAKEN, least, &victim);

	if (!err && !victim.count)
		err = find_victim(evidence, PART_OWN, OWN_THREADS_SHARE, &victim);
	if (err || !victim.count)
		return err;
	if (find_top(evidence, &victim, LABEL_BEHIND, &taker, &share))
		return -ENOMEM;
	say(finding, "%s has steal time: its %s waited for a CPU %.0f%% of the time",
	    evidence->name, victim.vcpu.name, 100 * victim.split.shares[victim.part]);
	describe_victim(evidence, &victim, finding);
	finding->cited.measure = MEASURE_WAIT;
	if (taker)
		say_taker(evidence, taker, share, finding);
	else if (!evidence->profile->series[MEASURE_WAIT].present ||
		 measure_paused_ns(evidence->profile, MEASURE_WAIT))
		say(finding, " A capture with -m wait tells who had that CPU.");
	advise_on_steal(evidence, &victim, taker, finding);
	return 0;
}

static int vm_throttled(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct sample *top;
	char buffer[LABEL_SIZE];
	struct victim victim;
	const char *cgroup;
	double share;
	int err = find_victim(evidence, PART_THROTTLED, rule->threshold, &victim);

	if (err || !victim.count)
		return err;
	if (find_top(evidence, &victim, LABEL_CGROUP, &top, &share))
		return -ENOMEM;
	cgroup = top ? sample_label(evidence->profile, top, LABEL_CGROUP, buffer)
		     : evidence_fact(evidence, OF_VM, victim.vcpu.item, "quota_cgroup").text;
	say(finding, "%s is throttled: a CPU quota stopped its %s for %s%.0f%% of the time",
	    evidence->name, victim.vcpu.name, victim.split.is_sampled ? "" : "up to ",
	    100 * victim.split.shares[PART_THROTTLED]);
	describe_victim(evidence, &victim, finding);
	add_figure(finding, "throttled_ns", victim.part_ns);
	finding->cited.measure = MEASURE_WAIT;
	cite_function(&finding->cited, FRAME_THROTTLED);
	say_quota(finding, evidence, *cgroup ? cgroup : NULL);
	say(finding, " The guest counts that as steal time.");
	return 0;
}

/* clang-format off */
static const struct pause_reason {
	const char *states;
	enum { FAULT, UNEXPLAINED, ON_PURPOSE } kind;
	const char *why;
	const char *advice;
} reasons[] = {
	{ "io-error", FAULT, "QEMU stopped it because a disk's request failed.",
	  "by default that means that the disk's storage is full. The monitor's query-block, or "
	  "virsh domblkerror, names the disk. Make room or mend the storage, and then resume the "
	  "VM, which repeats the request. A restart would lose the guest's unwritten data." },
	{ "internal-error", FAULT, "QEMU stopped it because KVM could not go on.",
	  "read QEMU's log, which has KVM's error and the guest's registers. The VM cannot be "
	  "resumed: a reset loses what is in its memory." },
	{ "guest-panicked", FAULT, "Its guest's kernel has panicked.",
	  "save the guest's console, and its memory if you want a dump. Then reset the VM, which "
	  "loses both." },
	{ "watchdog", FAULT, "QEMU stopped it because its watchdog ran out.",
	  "the guest had hung. Save its console, and its memory if you want a dump. Then reset the "
	  "VM, which loses both." },
	{ STATE_STOPPED, UNEXPLAINED, "A signal has stopped its process.",
	  "unless that is meant, send it SIGCONT." },
	{ STATE_FROZEN, UNEXPLAINED, "Its cgroup is frozen.",
	  "unless that is meant, thaw the cgroup in whatever manages it. That resumes all of its "
	  "processes." },
	{ STATE_OUTSIDE_KVM, UNEXPLAINED, "They sleep in the VMM, and not in KVM as idle ones do.",
	  "ask whatever manages the VM for its state and the reason, before you resume it." },
	{ "paused prelaunch debug", ON_PURPOSE, "It was told to wait.",
	  "unless that is meant, resume it in whatever manages it." },
	{ "shutdown suspended", ON_PURPOSE, "Its guest has shut down or gone to sleep.",
	  "unless that is meant, start or wake it in whatever manages it." },
	{ "inmigrate postmigrate finish-migrate save-vm restore-vm colo", ON_PURPOSE,
	  "It is being migrated, saved or restored, or has been.",
	  "leave it to whatever manages it. A VM that runs on two hosts at once ruins its disks." },
};
/* clang-format on */

/* Any host may have a VM that was paused on purpose, so that is told only if the VM was named. */
static int vm_paused(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const char *state = evidence_fact(evidence, OF_VM, "", FACT_RUN_STATE).text;
	double paused = strtod(evidence_fact(evidence, OF_VM, "", FACT_PAUSED).text, NULL);
	const struct pause_reason *reason = reasons, *end = reasons + ARRAY_SIZE(reasons);
	bool is_named = !evidence->profile->all_vms;

	while (reason < end && !text_in_list(state, reason->states))
		reason++;
	/* A profile that was cut keeps this setting, which may be from after its end. */
	if (reason == end || evidence->profile->is_cut ||
	    (reason->kind != FAULT && !(paused >= rule->threshold)) ||
	    (reason->kind == ON_PURPOSE && !is_named))
		return 0;
	if (reason->kind == ON_PURPOSE || (reason->kind == UNEXPLAINED && !is_named))
		finding->severity = COST;
	paused = paused >= 0 && paused < (double)MAX_TOTAL ? paused : 0;
	add_figure(finding, "paused_ns", paused);
	advise(finding, "%s", reason->advice);
	return report(finding, 1, "%s is paused (%s): no vCPU has run for at least %s. %s",
		      evidence->name, state, figure_time(paused).text, reason->why);
}

/* clang-format off */
const struct rule vm_cpu_rules[] = {
	{ "vm-steal", PROBLEM, vm_steal, .scope = FOR_VM, .threshold = 0.2,
	  .explains = "guest-not-draining",
	  .advice = "move this VM, or what takes its CPU, to another host. Or raise its cgroup's "
		    "cpu.weight, which passes the wait on to the others." },
	{ "vm-throttled", PROBLEM, vm_throttled, .scope = FOR_VM, .threshold = 0.1,
	  .explains = "guest-not-draining thread-starved",
	  .advice = "unless the limit is meant, raise that quota (cpu.max, or cpu.cfs_quota_us in "
		    "cgroup v1) in whatever manages the cgroup. That leaves less CPU time to the "
		    "host's other work." },
	{ "vm-paused", PROBLEM, vm_paused, .scope = FOR_VM, .threshold = MIN_PAUSE_NS,
	  .explains = "guest-not-draining" },
	{},
};
/* clang-format on */
