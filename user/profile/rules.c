// SPDX-License-Identifier: BSD-2-Clause
#include "profile/rules.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "profile/vm.h"
#include "util/clock.h"
#include "util/text.h"

/* Below these, a share is noise or does not matter. */
#define MIN_SAMPLES 100
#define MIN_CPUS 0.05
#define MIN_EVENTS 100

#define SPINNING                                                                                     \
	"queued_spin_lock_slowpath native_queued_spin_lock_slowpath __pv_queued_spin_lock_slowpath " \
	"queued_read_lock_slowpath queued_write_lock_slowpath osq_lock mutex_spin_on_owner "         \
	"rwsem_spin_on_owner"
#define LOCKING SPINNING " _raw_* pv_* kvm_wait native_safe_halt __mutex_lock* mutex_* rwsem_*"
#define PORT_EXITS "[exit:io] [exit:IO_INSTRUCTION]"
#define MEMORY_EXITS "[exit:npf] [exit:EPT_MISCONFIG] [exit:EPT_VIOLATION] [exit:DABT_LOW]"
#define SOCKET_DROPS                                                                               \
	DROP_PREFIX "SOCKET_RCVBUFF] " DROP_PREFIX "SOCKET_BACKLOG] " DROP_PREFIX "PROTO_MEM]"

#define report(finding, share, ...)                                                                \
	((finding)->weight = (share),                                                              \
	 snprintf((finding)->evidence, sizeof((finding)->evidence), __VA_ARGS__), 0)

#define for_each_item(item, evidence, measure)                                                     \
	vec_for_each(item, &(evidence)->measures[measure].items)                                   \
		if (subject_has(&(evidence)->subject, item))

/* How many CPUs' worth a value is, or a negative number if that is not known. */
static double cpus_of(const struct evidence *evidence, enum measure measure, uint64_t value)
{
	uint64_t period = evidence->profile->series[measure].period_ns;
	uint64_t duration = evidence->profile->duration_ns;

	return period == UNMEASURED || duration == UNMEASURED || !duration
		       ? -1
		       : (double)value * period / duration;
}

/* Of the subject's samples, or 0 if @value is too little to go by. */
static double share_of(const struct evidence *evidence, uint64_t value)
{
	const struct series *cpu = &evidence->profile->series[MEASURE_CPU];
	double cpus = cpus_of(evidence, MEASURE_CPU, value);

	if (!value ||
	    (double)evidence->subject.value * series_sample_count(cpu) <
		    (double)MIN_SAMPLES * cpu->total ||
	    (cpus >= 0 && cpus < MIN_CPUS && !evidence->profile->slower_than_ns))
		return 0;
	return (double)value / evidence->subject.value;
}

static bool is_kind(const struct evidence *evidence, enum frame_kind kind)
{
	return evidence->subject.root != EVERY_ROOT &&
	       profile_frame_kind(evidence->profile, evidence->subject.root) == kind;
}

static const char *first_row(const struct evidence *evidence)
{
	return evidence->rows.all.count
		       ? profile_text(evidence->profile, evidence->rows.all.at->name)
		       : "?";
}

static bool has_frame(const struct profile *profile, const struct item *item, const char *list)
{
	const char *name;

	for (size_t back = 0; *(name = item_frame(profile, item, back)); back++) {
		if (text_in_list(name, list))
			return true;
	}
	return false;
}

static int one_cpu(struct evidence *evidence, struct finding *finding)
{
	static const enum label labels[] = { LABEL_CPU, LABEL_QUEUE };
	double share, cpus;

	if (!is_kind(evidence, FRAME_INTERFACE) || evidence->profile->host.cpus < 2 ||
	    profile_is_filtered(evidence->profile))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (digest_labels(&evidence->measures[MEASURE_CPU], &evidence->subject, &labels[i],
				  1, &evidence->rows))
			return -ENOMEM;
		if (!evidence->rows.all.count || !strcmp(first_row(evidence), "?"))
			continue;
		share = share_of(evidence, evidence->rows.all.at->self);
		cpus = cpus_of(evidence, MEASURE_CPU, evidence->rows.all.at->self);
		/* More than a CPU's worth from one queue is RPS at work. */
		if (share >= 0.9 && cpus >= 0.6 && cpus <= 1.05)
			return report(
				finding, cpus / 4,
				"One %s takes nearly all of %s's work: %s %s has %.0f%% of it, "
				"which keeps a CPU %.0f%% busy.",
				i ? "queue" : "CPU", evidence->name, i ? "queue" : "CPU",
				first_row(evidence), 100 * share, 100 * cpus);
	}
	return 0;
}

static int budget(struct evidence *evidence, struct finding *finding)
{
	struct poll_totals totals =
		polls_of(&evidence->measures[MEASURE_POLLS], &evidence->subject);
	const struct profile *profile = evidence->profile;
	struct profile_cpu worst, sum = softnet_totals(profile, &worst);

	if (!is_kind(evidence, FRAME_INTERFACE))
		return 0;
	if (totals.full >= MIN_EVENTS && 5 * totals.full >= totals.polls)
		return report(finding, 0.2,
			      "The budget is exhausted: %.0f%% of %s's %" PRIu64
			      " polls used all of it.",
			      100.0 * totals.full / totals.polls, evidence->name, totals.polls);
	/* One NAPI that is polled over and over is no time_squeeze, so the polls tell more. */
	if (!profile->series[MEASURE_POLLS].present && sum.squeezed >= MIN_EVENTS &&
	    sum.squeezed >= 50 * clock_seconds(profile->duration_ns))
		return report(
			finding, 0.2,
			"The budget is exhausted: the receive softirq stopped with work left %" PRIu64
			" times, %" PRIu64
			" of them on CPU %u. -m polls tells for which interface.",
			sum.squeezed, worst.squeezed, worst.cpu);
	return 0;
}

static uint64_t stage_total(const struct evidence *evidence, enum stage stage)
{
	uint64_t value = 0;

	for_each_item(item, evidence, MEASURE_CPU)
		value += item->stage == stage ? item->value : 0;
	return value;
}

/* Taking each drop's stack can cost more than all else, and must not hide what does the dropping.
 */
static int stage_dominates(struct evidence *evidence, struct finding *finding, enum stage stage,
			   double limit, const char *verdict)
{
	struct workload workload = subject_workload(evidence->profile, &evidence->subject);
	uint64_t period = evidence->profile->series[MEASURE_CPU].period_ns;
	uint64_t value = stage_total(evidence, stage), own = stage_total(evidence, STAGE_NETTRACE);
	char cost[64] = "";
	double share;

	if (!share_of(evidence, value))
		return 0;
	share = (double)value / (evidence->subject.value - own);
	if (share < limit)
		return 0;
	if (workload.has_cost && period != UNMEASURED)
		snprintf(cost, sizeof(cost), ", or %.0f ns a %s",
			 (double)value * period / workload.count, workload.unit);
	return report(finding, share, "%s: %.0f%% of the CPU time of %s%s%s.", verdict, 100 * share,
		      evidence->name,
		      own > evidence->subject.value / 100 ? " without nettrace's own" : "", cost);
}

static int netfilter(struct evidence *evidence, struct finding *finding)
{
	return stage_dominates(evidence, finding, STAGE_NETFILTER, 0.3, "Netfilter dominates");
}

static int conntrack(struct evidence *evidence, struct finding *finding)
{
	return stage_dominates(evidence, finding, STAGE_CONNTRACK, 0.3, "Conntrack dominates");
}

static int raw_sockets(struct evidence *evidence, struct finding *finding)
{
	return stage_dominates(evidence, finding, STAGE_RAW, 0.25,
			       "Raw or packet sockets dominate");
}

static int halt_polling(struct evidence *evidence, struct finding *finding)
{
	return stage_dominates(evidence, finding, STAGE_HALT_POLL, 0.25, "Halt polling burns CPU");
}

/* The holder is named from the heaviest stack, by the frame that asked for the lock. */
static int contention(struct evidence *evidence, struct finding *finding)
{
	const struct item *heaviest = NULL;
	uint64_t value = 0;
	size_t back = 0;

	for_each_item(item, evidence, MEASURE_CPU) {
		if (!has_frame(evidence->profile, item, SPINNING))
			continue;
		value += item->value;
		heaviest = !heaviest || item->value > heaviest->value ? item : heaviest;
	}
	if (!heaviest || share_of(evidence, value) < 0.15)
		return 0;
	while (text_in_list(item_frame(evidence->profile, heaviest, back), LOCKING))
		back++;
	return report(
		finding, share_of(evidence, value) + 0.5,
		"Lock contention: %.0f%% of the CPU time of %s is spent spinning, most of all in %.100s.",
		100 * share_of(evidence, value), evidence->name,
		item_frame(evidence->profile, heaviest, back));
}

static int socket_overflow(struct evidence *evidence, struct finding *finding)
{
	uint64_t packets = subject_workload(evidence->profile, &evidence->subject).count, drops = 0;
	char share[64] = "";

	for_each_item(item, evidence, MEASURE_DROPS)
		drops += text_in_list(item_frame(evidence->profile, item, 0), SOCKET_DROPS)
				 ? item->value
				 : 0;
	if (drops < MIN_EVENTS || (packets != UNMEASURED && drops < packets / 1000))
		return 0;
	/* Raw and multicast sockets each drop a copy of their own. */
	if (packets != UNMEASURED && drops <= packets)
		snprintf(share, sizeof(share), ", %.1f%% of those received",
			 100.0 * drops / packets);
	return report(finding, 0.6,
		      "Socket buffers overflow: %" PRIu64
		      " packets from %s were dropped at a full socket%s.",
		      drops, evidence->name, share);
}

/* An exit for memory is a device's only if it leaves KVM for the VMM. A virtio kick does not. */
static int exit_storm(struct evidence *evidence, struct finding *finding)
{
	const struct profile_vm *vm = subject_vm(evidence->profile, &evidence->subject);
	const struct profile *profile = evidence->profile;
	struct exit_totals totals = {};
	uint64_t value = 0, exits = 0;
	int err;

	if (!vm)
		return 0;
	for_each_item(item, evidence, MEASURE_CPU) {
		if (has_frame(profile, item, PORT_EXITS) ||
		    (has_frame(profile, item, MEMORY_EXITS) &&
		     !has_frame(profile, item, "kvm_vcpu_ioctl")))
			value += item->value;
	}
	err = vm_exits(profile, vm, ALL_THREADS, &totals);
	vec_for_each(row, &totals.reasons)
		exits += text_in_list(profile_frame_name(profile, row->frame),
				      PORT_EXITS " " MEMORY_EXITS)
				 ? row->count
				 : 0;
	vec_free(&totals.reasons);
	if (err || exits < 10 * MIN_EVENTS || share_of(evidence, value) < 0.2)
		return err;
	return report(finding, share_of(evidence, value),
		      "Device emulation causes an exit storm: %s made %" PRIu64
		      " exits for ports and "
		      "device memory, and emulating them took %.0f%% of its CPU time.",
		      evidence->name, exits, 100 * share_of(evidence, value));
}

/* The I/O thread with the most of @measure, and its heaviest stack. */
static int busiest_io_thread(struct evidence *evidence, enum measure measure, uint64_t *most,
			     const struct item **example)
{
	struct thread {
		uint64_t value;
		const struct item *heaviest;
	};
	map(struct thread) threads = {};
	char buffer[16];
	int err = 0;

	for_each_item(item, evidence, measure) {
		const char *role = label_value(evidence->profile, item, LABEL_ROLE, buffer);
		struct thread *thread;

		if ((role ? !text_in_list(role, "vhost iothread")
			  : measure == MEASURE_CPU || !is_kind(evidence, FRAME_INTERFACE)) ||
		    !strcmp(item_frame(evidence->profile, item, 0), FRAME_WAKING))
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
	return strcmp(profile_text(evidence->profile, role), "vhost") ? "iothread" : "vhost worker";
}

static int saturated(struct evidence *evidence, struct finding *finding)
{
	const struct item *item = NULL;
	uint64_t most = 0;
	int err = busiest_io_thread(evidence, MEASURE_CPU, &most, &item);
	double cpus = cpus_of(evidence, MEASURE_CPU, most);

	if (err || !item || !share_of(evidence, most) || cpus < 0.85)
		return err;
	return report(finding, cpus / 2,
		      "The %s of %s is saturated: thread %u keeps a CPU %.0f%% busy.",
		      thread_kind(evidence, item), evidence->name, item->sample->labels[LABEL_TID],
		      100 * cpus);
}

static int starved(struct evidence *evidence, struct finding *finding)
{
	const struct item *item = NULL;
	uint64_t most = 0;
	int err = busiest_io_thread(evidence, MEASURE_WAIT, &most, &item);
	double time = cpus_of(evidence, MEASURE_WAIT, most);
	char holder[64];

	if (err || !item || time < 0.25)
		return err;
	marker_value(item_frame(evidence->profile, item, 0), holder, sizeof(holder));
	return report(
		finding, time + 0.25,
		"The %s of %s is starved: thread %u waited for a CPU %.0f%% of the time, most of all behind %s.",
		thread_kind(evidence, item), evidence->name, item->sample->labels[LABEL_TID],
		100 * time, holder);
}

/* clang-format off */
const struct rule rules[] = {
	{ one_cpu, "spread it over more queues (ethtool -L) or with RPS; one flow cannot be spread." },
	{ budget, "spread the load over more CPUs. If they have time left and time_squeeze is "
		  "high, raise net.core.netdev_budget and netdev_budget_usecs." },
	{ netfilter, "turn long chains of rules into sets or maps, and accept the bulk of the "
		     "traffic first." },
	{ conntrack, "mark the traffic that needs no state as notrack." },
	{ raw_sockets, "find them with `ss -w -0 -ap`, and close those not needed: every packet "
		       "is offered to each." },
	{ contention, "see what the CPUs share there with --callers, and give each its own: a "
		      "socket, a queue or a rule." },
	{ socket_overflow, "raise SO_RCVBUF and net.core.rmem_max to ride out bursts. If the "
			   "reader is too slow, add readers with SO_REUSEPORT." },
	{ exit_storm, "find the device under [exit:...] in the flame graph, and replace it with "
		      "a virtio one." },
	{ halt_polling, "lower /sys/module/kvm/parameters/halt_poll_ns, if the guest can bear "
			"slower wake-ups." },
	{ saturated, "give the device more queues, each with a thread of its own. An iothread "
		     "may also just be polling: see its poll-max-ns." },
	{ starved, "pin the two to different CPUs." },
	{},
};
/* clang-format on */
