// SPDX-License-Identifier: BSD-2-Clause
/* The end of a diagnosis: what is well, what could not be checked, and how long each measure ran.
 */
#include <inttypes.h>
#include <string.h>

#include "findings/evidence.h"
#include "report/diagnosis.h"
#include "report/lines.h"
#include "report/wording.h"
#include "util/clock.h"

/* About four lines. What does not fit is counted. */
#define LIST_SIZE 230

/* Something that a user may suspect. It is well if its evidence is whole, and no finding is its. */
static const struct area {
	const char *name;
	const char *ids;
	const char *sources[2]; /* of the facts that it goes by */
	enum measure measure;	/* with no sources, it goes by this */
	const char *vm_item;	/* if its facts are a VM's, how their item starts */
} areas[] = {
	{ "listeners' queues", "accept-queue-full syn-queue-full",
	  .sources = { "snmp", "sockets" } },
	{ "local ports", "local-ports-exhausted", .sources = { "sockets" } },
	{ "socket buffers", "socket-b* tcp-buffer-full slow-reader window-limited",
	  .sources = { "sockets" } },
	{ "socket memory", "socket-memory-full", .sources = { "snmp", "socket memory" } },
	{ "conntrack and NAT", "conntrack-full conntrack-clash conntrack-invalid nat-*",
	  .sources = { "conntrack" } },
	{ "fragments", "reassembly-full fragments-*", .sources = { "snmp", "ip" } },
	{ "neighbours", "neighbour-*", .sources = { "neighbours", "neighbour tables" } },
	{ "devices' counters", "device-* cloud-allowance tap-full",
	  .sources = { "link", "ethtool" } },
	{ "qdiscs", "qdisc-*", .sources = { "qdiscs" } },
	{ "waits for a CPU",
	  "thread-starved reader-starved reader-throttled softirq-delay vm-steal vm-throttled",
	  .measure = MEASURE_WAIT },
	{ "servers' reading", "reader-* slow-reader", .measure = MEASURE_DELAYS },
	{ "VMs' memory", "vm-swapping cgroup-reclaim memory-reclaim", .sources = { "memory" },
	  .vm_item = "memory" },
	{ "VMs' taps", "guest-not-draining tap-*", .sources = { "taps" }, .vm_item = "tap " },
	{ "VMs' disks", "disk-*", .measure = MEASURE_LATENCY },
};

struct list {
	char text[LIST_SIZE + 32];
	size_t unnamed;
};

static void list_add(struct list *list, const char *item)
{
	if (strlen(list->text) + strlen(item) < LIST_SIZE)
		text_append(list->text, sizeof(list->text), "%s%s", *list->text ? ", " : "", item);
	else
		list->unnamed++;
}

static void list_write(struct list *list, const char *lead, FILE *out)
{
	if (list->unnamed)
		text_append(list->text, sizeof(list->text), ", and %zu more", list->unnamed);
	report_list(out, lead, list->text);
}

/* What the profile's facts cover. */
struct coverage {
	bool has_namespaces;
	struct intern unread; /* the names of sources */
};

static int find_unread(const struct profile *profile, struct coverage *coverage,
		       struct list *unchecked)
{
	for_each_fact(fact, profile) {
		size_t known = intern_count(&coverage->unread);
		struct phrase what;

		coverage->has_namespaces |= fact.about.scope == OF_NAMESPACE && !*fact.about.item;
		if (strcmp(fact.about.item, ITEM_UNREAD) != 0)
			continue;
		if (intern_add(&coverage->unread, fact.name, strlen(fact.name)) < 0)
			return -ENOMEM;
		if (intern_count(&coverage->unread) == known)
			continue;
		what = phrase_of("%.40s", fact.name);
		if (fact.about.scope != OF_HOST)
			phrase_append(what, " of %.40s", fact.about.subject);
		phrase_append(what, " (%.70s)", fact.text);
		list_add(unchecked, what.text);
	}
	return 0;
}

static bool was_read(const struct coverage *coverage, const char *source)
{
	return !source || intern_find(&coverage->unread, source, strlen(source)) < 0;
}

static bool has_reads(const struct profile *profile)
{
	const struct series *waits = &profile->series[MEASURE_DELAYS];

	for (size_t i = 0; i < series_count(waits); i++) {
		if (sample_label_in(profile, series_sample(waits, i), LABEL_PLACE,
				    "socket accept") &&
		    !sample_label_in(profile, series_sample(waits, i), LABEL_PACKET, PACKET_REPLY))
			return true;
	}
	return false;
}

static bool has_vm_facts(const struct profile *profile, const char *item)
{
	bool has = false;

	for_each_fact(fact, profile)
		has |= fact.about.scope == OF_VM && text_starts(fact.about.item, item);
	return has;
}

static bool was_checked(const struct profile *profile, const struct coverage *coverage,
			const struct area *area)
{
	if (area->measure == MEASURE_DELAYS)
		return has_reads(profile);
	if (!area->sources[0])
		return profile->series[area->measure].total;
	/* A part of a capture has lost the counters' rises. */
	return (area->vm_item ? has_vm_facts(profile, area->vm_item) : coverage->has_namespaces) &&
	       !profile->is_cut && was_read(coverage, "everything") &&
	       was_read(coverage, area->sources[0]) && was_read(coverage, area->sources[1]);
}

static void note_rare(const struct profile *profile, const struct findings *findings,
		      enum measure measure, struct list *well)
{
	const struct series *series = &profile->series[measure];
	bool has_problem = findings->count && findings->at->severity == PROBLEM;

	if (series->present && !series->total)
		list_add(well, phrase_of("no %s", measure_types[measure].name).text);
	else if (series->present && series->total < MIN_EVENTS && !has_problem)
		list_add(well, phrase_of("few %s (%" PRIu64 ")", measure_types[measure].name,
					 series->total)
				       .text);
}

static void note_vms(const struct profile *profile, struct list *unchecked)
{
	const struct profile_vm *vmm = vec_find(vm, &profile->vms, !vm->is_server);
	const struct profile_vm *unhooked = vec_find(
		vm, &profile->vms, !vm->is_server && vm->requests[REQUESTS_VMM] == UNMEASURED);

	if (!vmm || !profile->series[MEASURE_REQUESTS].present)
		return;
	if (!profile->exits.present)
		list_add(unchecked, "VM exits (no KVM, or no tracefs)");
	else if (vmm->requests[REQUESTS_KICKS] == UNMEASURED)
		list_add(unchecked, "VMs' kicks (no fentry or kprobes)");
	if (unhooked)
		list_add(unchecked, phrase_of("requests of %.40s (no uprobe%s)",
					      profile_frame_name(profile, unhooked->root),
					      unhooked->requests[REQUESTS_KICKS] == UNMEASURED
						      ? ""
						      : "; its kicks are counted")
					    .text);
}

static bool is_worth_naming(const struct profile *profile, enum measure measure)
{
	return profile->series[measure].present && measure_shown_as(measure) == measure &&
	       (measure_types[measure].for_interfaces || profile->vms.count);
}

/* A short COMMAND, such as one request, can end within milliseconds. */
static struct figure spell_seconds(uint64_t ns)
{
	return ns && ns < SLICE_NS / 2 ? (struct figure){ "under 0.1" } : timeline_seconds(ns);
}

/* Measures that ran for the same time, to a tenth of a second, are named together. */
static void write_times(const struct profile *profile, FILE *out)
{
	struct figure times[MEASURES];
	char text[512] = "";

	if (profile->duration_ns == UNMEASURED)
		return;
	for (enum measure measure = 0; measure < MEASURES; measure++)
		times[measure] = is_worth_naming(profile, measure)
					 ? spell_seconds(measure_ran_ns(profile, measure))
					 : (struct figure){};
	for (enum measure first = 0; first < MEASURES; first++) {
		struct figure time = times[first];
		struct phrase names = {};

		for (enum measure measure = first; *time.text && measure < MEASURES; measure++) {
			if (strcmp(times[measure].text, time.text) != 0)
				continue;
			phrase_add(&names, phrase_of("%s", measure_types[measure].name));
			times[measure].text[0] = '\0';
		}
		if (*time.text)
			text_append(text, sizeof(text), "%s%s for %s s", *text ? "; " : "",
				    names.text, time.text);
	}
	text_append(text, sizeof(text), "%s.",
		    strchr(text, ';') ? ". A dear hook takes turns, unless -m names it" : "");
	report_paragraph(out, "Measured:    ", text);
}

int diagnosis_write_checks(const struct profile *profile, const struct findings *findings,
			   FILE *out)
{
	struct list well = {}, unchecked = {};
	struct coverage coverage = {};
	int err = find_unread(profile, &coverage, &unchecked);

	note_rare(profile, findings, MEASURE_DROPS, &well);
	for (const struct area *area = areas; area < areas + ARRAY_SIZE(areas); area++) {
		if (was_checked(profile, &coverage, area) &&
		    !vec_find(finding, findings, text_in_list(finding->id, area->ids)) &&
		    !findings->left_out)
			list_add(&well, area->name);
	}
	note_rare(profile, findings, MEASURE_RETRANSMITS, &well);
	if (profile->interfaces.values.count && (!coverage.has_namespaces || profile->is_cut))
		list_add(&unchecked, "the kernel's counters (not in this profile)");
	if (measure_paused_ns(profile, MEASURE_DELAY))
		list_add(&unchecked, "waits between delay's turns (but for TCP servers' stalls)");
	note_vms(profile, &unchecked);
	if (profile_has_losses(profile))
		list_add(&unchecked, "some lost samples (--format text says why)");
	list_write(&well, "Found well:  ", out);
	list_write(&unchecked, "Not checked: ", out);
	write_times(profile, out);
	intern_free(&coverage.unread);
	return err;
}
