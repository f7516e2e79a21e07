// SPDX-License-Identifier: BSD-2-Clause
/* Findings about a VM's disks that go by their rings: requests that do not come back. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "findings/rules.h"
#include "profile/rings.h"
#include "util/clock.h"
#include "util/figure.h"
#include "view/devices.h"

#define HUNG_NS (3 * NS_PER_S)
/* A request that others overtake hangs if it is this old, and far older than any that finished. */
#define OVERTAKEN_NS (5 * NS_PER_S)
#define OVERTAKEN_FACTOR 2
/* A timed request that took this part of a stall has shown it. */
#define TIMED_PART 0.9

#define LOOK_AT_STORAGE                                                                            \
	"look at the storage behind it: `dmesg` and `iostat -x 1` on the host, or its NFS, Ceph, " \
	"iSCSI or NBD server."

static const struct holder {
	const char *name, *what, *advice;
} holders[] = {
	{ HELD_BY_STORAGE, "QEMU has taken the oldest, and waits for its storage.",
	  LOOK_AT_STORAGE " The requests go on once that answers. Until then, pausing, resetting "
			  "or migrating the VM waits for them too, and freezes QEMU's monitor." },
	{ HELD_BY_VHOST, "Its vhost back end has not answered.",
	  "see whether the back end runs, such as SPDK or qemu-storage-daemon, and then look at "
	  "the storage behind that. Restarting it fails or loses these requests, unless QEMU is "
	  "set to reconnect." },
	{ HELD_BY_RING, "QEMU has not taken them from the ring.",
	  "the QEMU thread that serves this disk is blocked, or has not been woken. `ps -Lo "
	  "comm,stat,wchan:32 -p PID` shows where each waits. A thread that is blocked on other "
	  "storage holds up every disk that it serves." },
	{ HELD_BY_BROKEN, "QEMU has marked the device as broken, and serves it no more.",
	  "QEMU's log says what it found wrong in the guest's ring. The guest must reset the "
	  "device, which for a disk in use takes a reboot." },
};

struct hang {
	struct about about;
	const char *device;
	uint64_t oldest_ns, stalled_ns;
};

static bool is_of_vm(const struct evidence *evidence, const struct fact *fact, const char *item,
		     const char *name)
{
	return fact->about.scope == OF_VM && !strcmp(fact->name, name) &&
	       text_starts(fact->about.item, item) &&
	       !strcmp(fact->about.subject, evidence->vm.text);
}

static uint64_t number_at(const struct profile *profile, struct about about, const char *name)
{
	return strtoull(profile_fact(profile, about, name).text, NULL, 10);
}

/* Sets @longest to the time of the device's slowest timed request, or to 0. */
static int longest_timed(const struct evidence *evidence, const char *name, uint64_t *longest)
{
	struct device_totals devices;
	int err = devices_of(&evidence->measures[MEASURE_REQUESTS],
			     &evidence->measures[MEASURE_LATENCY], &evidence->subject, &devices);
	const struct device_total *device = vec_find(
		each, &devices.all, !strcmp(profile_text(evidence->profile, each->name), name));

	*longest = device && device->all.latency.count ? device->all.latency.max : 0;
	devices_free(&devices);
	return err;
}

/* Gives 1, 0 or a negative errno. A long queue before a slow disk is old too, but it moves. */
static int is_hung(const struct evidence *evidence, const struct hang *hang)
{
	const struct profile *profile = evidence->profile;
	uint64_t longest;
	int err;

	/* A part of a capture keeps the settings, which are of another time, and no level. */
	if (!profile_fact(profile, hang->about, RING_OLDEST).value)
		return false;
	if (hang->stalled_ns >= HUNG_NS)
		return true;
	if (hang->oldest_ns < OVERTAKEN_NS ||
	    strcmp(profile_fact(profile, hang->about, RING_END_SINCE).text, SINCE_POP) != 0)
		return false;
	err = longest_timed(evidence, hang->device, &longest);
	return err ? err : longest && hang->oldest_ns > OVERTAKEN_FACTOR * longest;
}

static void describe_hang(const struct evidence *evidence, const struct hang *hang,
			  struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	const char *since = profile_fact(profile, hang->about, RING_END_SINCE).text;
	const char *held_by = profile_fact(profile, hang->about, RING_END_HELD_BY).text;
	uint64_t in_flight = number_at(profile, hang->about, RING_END_IN_FLIGHT);

	say(finding, "A disk of %s hangs: %.64s has %" PRIu64 " request%s in flight, ",
	    evidence->name, hang->device, in_flight, in_flight == 1 ? "" : "s");
	say(finding, "%sfor %s%s", in_flight == 1 ? "" : "the oldest ",
	    strcmp(since, SINCE_POP) ? "at least " : "", figure_time(hang->oldest_ns).text);
	if (!strcmp(since, SINCE_START))
		say(finding, ". It was there at nettrace's first look, and may be far older.");
	else
		say(finding, hang->stalled_ns < HUNG_NS ? ", while others finish." : ".");
	for (const struct holder *each = holders; each < holders + ARRAY_SIZE(holders); each++) {
		if (strcmp(each->name, held_by) != 0)
			continue;
		say(finding, " %s", each->what);
		advise(finding, "%s", each->advice);
	}
	add_figure(finding, "in_flight", in_flight);
	add_figure(finding, "oldest_ns", hang->oldest_ns);
	add_figure(finding, "began_before", !strcmp(since, SINCE_START));
}

static int find_hangs(const struct evidence *evidence, struct hang *worst)
{
	const struct profile *profile = evidence->profile;
	int count = 0;

	/* Its storage may well have answered. */
	if (text_in_list(evidence_fact(evidence, OF_VM, "", "run_state").text, "frozen stopped"))
		return 0;
	for_each_fact(fact, profile) {
		struct hang hang = { .about = fact.about };
		int result;

		if (!is_of_vm(evidence, &fact, ITEM_VIRTIO, RING_END_OLDEST))
			continue;
		hang.device = fact.about.item + strlen(ITEM_VIRTIO);
		hang.oldest_ns = strtoull(fact.text, NULL, 10);
		hang.stalled_ns = number_at(profile, fact.about, RING_END_STALLED);
		result = is_hung(evidence, &hang);
		if (result < 0)
			return result;
		if (result && (!count++ || hang.oldest_ns > worst->oldest_ns))
			*worst = hang;
	}
	return count;
}

static int hung_disks(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	struct hang worst = {};
	int count = find_hangs(evidence, &worst);

	(void)rule;
	if (count <= 0)
		return count;
	describe_hang(evidence, &worst, finding);
	if (count > 1)
		say(finding, " %d more of its disks hang%s.", count - 1, count == 2 ? "s" : "");
	add_figure(finding, "disks", count);
	/* Whatever else ails the VM, it is not as bad. */
	finding->weight = 1;
	return 0;
}

/* The age of a timed discard that had not finished when a period ended, or 0. */
static uint64_t longest_discard(const struct evidence *evidence, const char *device)
{
	char item[160];

	snprintf(item, sizeof(item), ITEM_VIRTIO "%s", device);
	return evidence_fact(evidence, OF_VM, item, RING_DISCARD).value;
}

/* The longest stall that no timed request shows: it began before the uprobes, or after them. */
static int untimed_stall(const struct rule *rule, struct evidence *evidence,
			 struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	uint64_t stall = 0, at_ms = 0, longest;
	char *device = NULL;
	int err;

	for_each_fact(fact, profile) {
		if (!is_of_vm(evidence, &fact, ITEM_STALL, RING_STALLED) || fact.value <= stall)
			continue;
		stall = fact.value;
		at_ms = strtoull(fact.about.item + strlen(ITEM_STALL), &device, 10);
	}
	if (!device || *device++ != ' ' || stall < rule->threshold * NS_PER_S)
		return 0;
	err = find_hangs(evidence, &(struct hang){});
	err = err ? err : longest_timed(evidence, device, &longest);
	if (err || MAX(longest, longest_discard(evidence, device)) >= TIMED_PART * stall)
		return err < 0 ? err : 0;
	add_figure(finding, "disks", 1);
	add_figure(finding, "stall_ns", stall);
	add_figure(finding, "stall_at_ns", (double)at_ms * NS_PER_MS);
	return report(finding,
		      stall < profile->duration_ns ? (double)stall / profile->duration_ns : 1,
		      "A disk of %s stalled: a queue of %.64s finished none of its requests for at "
		      "least %s, from %.1f s into the capture.",
		      evidence->name, device, figure_time(stall).text, at_ms / 1e3);
}

/* clang-format off */
const struct rule vm_ring_rules[] = {
	/* Against the calm of a hang, the work before it looks like a burst. */
	{ "disk-hung", PROBLEM, hung_disks, .scope = FOR_VM, .explains = "cpu-bursts",
	  .advice = LOOK_AT_STORAGE },
	{ "disk-slow", PROBLEM, untimed_stall, .scope = FOR_VM, .threshold = 1 /* s */,
	  .advice = LOOK_AT_STORAGE },
	{},
};
/* clang-format on */
