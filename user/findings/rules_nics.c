// SPDX-License-Identifier: BSD-2-Clause
/* Findings about CPU time that a NIC's settings cause: its checksum offload and its interrupts. */
#include <inttypes.h>
#include <string.h>

#include "findings/rules.h"
#include "util/parse.h"

#define NEEDS_CHECKSUM "tcp_* __tcp_* skb_checksum_help skb_segment*"
#define MIN_BULK_SIZE 1000
/* More would not fit in the advice. */
#define MAX_VECTORS 64
/* A vector is busy if it has this part of the busiest one's interrupts. */
#define BUSY_DIVISOR 20

static const char *setting_of(const struct evidence *evidence, const char *name)
{
	return evidence_fact(evidence, OF_INTERFACE, "", name).text;
}

/* A NIC has one of the two features, and the other is "off [fixed]". */
static bool checksum_was_turned_off(const struct evidence *evidence)
{
	const char *generic = setting_of(evidence, "tx-checksum-ip-generic");
	const char *ipv4 = setting_of(evidence, "tx-checksum-ipv4");

	return (!strcmp(generic, "off") && strcmp(ipv4, "on") != 0) ||
	       (!strcmp(ipv4, "off") && strcmp(generic, "on") != 0);
}

/* An offload that is "off [requested on]" comes back by itself, once what it needs is on. */
static const char *if_turned_off(const struct evidence *evidence, const char *feature,
				 const char *words)
{
	return strcmp(setting_of(evidence, feature), "off") ? "" : words;
}

static int checksum_is_off(const struct rule *rule, struct evidence *evidence,
			   struct finding *finding)
{
	const struct profile_interface *interface = evidence_interface(evidence);
	struct workload sent = evidence_workload(evidence, DIRECTION_OUT);
	uint64_t value = 0;

	if (!interface || !checksum_was_turned_off(evidence) || sent.count == UNMEASURED ||
	    sent.count < MIN_WORKLOAD || interface->tx_bytes == UNMEASURED ||
	    interface->tx_bytes / sent.count < MIN_BULK_SIZE)
		return 0;
	for_each_item(item, evidence, MEASURE_CPU) {
		if (item_direction(evidence->profile, item) == DIRECTION_OUT &&
		    sample_has_frame(evidence->profile, item->sample, NEEDS_CHECKSUM))
			value += item->value;
	}
	if (evidence_share(evidence, value) < rule->threshold)
		return 0;
	add_share(finding, evidence, value);
	cite_functions(&finding->cited, NEEDS_CHECKSUM);
	add_figure(finding, "packet_bytes", (uint64_t)(interface->tx_bytes / sent.count));
	advise(finding,
	       "turn it on: `ethtool -K DEVICE tx on%s%s`. TSO cannot be on without it. It may be "
	       "off to avoid wrong checksums from a NIC or a tunnel, and some drivers reset the "
	       "link for the change.",
	       if_turned_off(evidence, "tx-scatter-gather", " sg on"),
	       if_turned_off(evidence, "tx-tcp-segmentation", " tso on"));
	return report(
		finding, weigh_cost(evidence, value),
		"The checksum offload is off, and TSO with it: the CPU cuts and sums all that "
		"%s sends, in packets of %" PRIu64 " bytes on average. Sending them takes "
		"%.0f%% of its CPU time.",
		evidence->name, interface->tx_bytes / sent.count,
		100 * evidence_share(evidence, value));
}

/* The interrupts of a NIC's receive queues. A queue that only sends does little work. */
struct vectors {
	struct vector {
		uint64_t interrupts;
		uint32_t number, cpu;
	} at[MAX_VECTORS];
	size_t count;
};

/* One that may go to several CPUs has no place of its own. */
static bool read_vector(const struct evidence *evidence, struct fact fact, struct vector *vector)
{
	uint64_t number, cpu;

	if (fact.about.scope != OF_INTERFACE || strcmp(fact.name, "interrupts") != 0 ||
	    strcmp(fact.about.subject, evidence->about.subject) != 0 ||
	    !text_starts(fact.about.item, ITEM_IRQ) ||
	    !profile_fact(evidence->profile, fact.about, "rx_queue").name ||
	    parse_number(fact.about.item + strlen(ITEM_IRQ), UINT32_MAX, &number) ||
	    parse_number(profile_fact(evidence->profile, fact.about, "cpus").text, MAX_CPU, &cpu))
		return false;
	*vector = (struct vector){ fact.value, number, cpu };
	return true;
}

static int compare_vectors(const void *a, const void *b)
{
	return COMPARE(((const struct vector *)a)->number, ((const struct vector *)b)->number);
}

/* Gives false if they are too many to advise on. */
static bool find_busy_vectors(const struct evidence *evidence, struct vectors *vectors)
{
	struct vector vector;
	uint64_t most = 0;

	for_each_fact(fact, evidence->profile) {
		if (read_vector(evidence, fact, &vector) && vector.interrupts > most)
			most = vector.interrupts;
	}
	for_each_fact(fact, evidence->profile) {
		if (!read_vector(evidence, fact, &vector) || vector.interrupts < MIN_EVENTS ||
		    vector.interrupts < most / BUSY_DIVISOR)
			continue;
		if (vectors->count == MAX_VECTORS)
			return false;
		vectors->at[vectors->count++] = vector;
	}
	vec_sort(vectors, compare_vectors);
	return true;
}

/* The CPUs that may take interrupts: on line, not isolated, and on the NIC's node if it has one. */
static int find_usable_cpus(const struct evidence *evidence, const struct cpu_list *local,
			    uint32_t cpus[MAX_VECTORS], size_t *count)
{
	static const char *const names[] = { "online_cpus", "isolated_cpus", "nohz_full_cpus" };
	struct cpu_list online = {}, isolated = {};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (parse_cpu_list(evidence_fact(evidence, OF_HOST, "", names[i]).text,
				   i ? &isolated : &online) == -ENOMEM)
			err = -ENOMEM;
	}
	for (uint32_t cpu = 0; cpu < online.has.count && *count < MAX_VECTORS; cpu++) {
		if (cpu_list_has(&online, cpu) && !cpu_list_has(&isolated, cpu) &&
		    (!local->has.count || cpu_list_has(local, cpu)))
			cpus[(*count)++] = cpu;
	}
	vec_free(&online.has);
	vec_free(&isolated.has);
	return err;
}

static void advise_moving(struct finding *finding, const struct vectors *vectors,
			  const uint32_t *cpus, size_t cpu_count)
{
	char pairs[MAX_VECTORS * 12] = "";

	for (size_t i = 0; i < vectors->count; i++)
		text_append(pairs, sizeof(pairs), " %u:%u", vectors->at[i].number,
			    cpus[i % cpu_count]);
	advise(finding,
	       "move them, as interrupt:CPU: `for i in%s; do echo ${i#*:} >/proc/irq/${i%%:*}/"
	       "smp_affinity_list; done`. That takes time from those CPUs' tasks. irqbalance, if it "
	       "runs, may move them again.",
	       pairs);
}

static uint64_t received_on(const struct evidence *evidence, const struct vectors *vectors)
{
	uint64_t value = 0;

	vec_for_each(item, &evidence->received.items) {
		if (subject_has(&evidence->subject, item) &&
		    vec_find(vector, vectors, vector->cpu == item->sample->labels[LABEL_CPU]))
			value += item->value;
	}
	return value;
}

static int judge_vectors(const struct rule *rule, struct evidence *evidence,
			 struct finding *finding, const struct vectors *vectors,
			 const struct cpu_list *local)
{
	bool is_shared =
		vectors->count > 1 && !vec_find(vector, vectors, vector->cpu != vectors->at[0].cpu);
	bool is_remote =
		local->has.count && !vec_find(vector, vectors, cpu_list_has(local, vector->cpu));
	uint64_t value = received_on(evidence, vectors);
	double busy = evidence_cpus(evidence, MEASURE_CPU, value);
	uint32_t cpus[MAX_VECTORS];
	size_t count = 0;
	int err = find_usable_cpus(evidence, local, cpus, &count);

	/* Moving them must not crowd them on fewer CPUs than they have. */
	if (err || (!is_shared && !is_remote) || count < (is_shared ? 2 : vectors->count) ||
	    !evidence_share(evidence, value) || busy < rule->threshold)
		return err;
	add_figure(finding, "vectors", vectors->count);
	add_figure(finding, "cpus", busy);
	if (is_shared) {
		add_figure(finding, "cpu", vectors->at[0].cpu);
		say(finding,
		    "All %zu busy receive queues of %s interrupt CPU %u, and keep it %.0f%% busy.",
		    vectors->count, evidence->name, vectors->at[0].cpu, 100 * busy);
	} else {
		/* One queue that fills its CPU does so on any node. */
		finding->explains = NULL;
	}
	if (is_remote)
		say(finding,
		    "%s%s is on NUMA node %.8s, with the CPUs %.64s, but its receive queues "
		    "interrupt only other nodes' CPUs.",
		    is_shared ? " " : "", evidence->name, setting_of(evidence, "numa_node"),
		    setting_of(evidence, "local_cpus"));
	say(finding, " The vectors are");
	for (size_t i = 0; i < vectors->count; i++)
		say(finding, "%s %u", i ? "," : "", vectors->at[i].number);
	advise_moving(finding, vectors, cpus, count);
	return report(finding, weigh_limit(evidence, busy), ".");
}

static int misplaced(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	struct vectors vectors = {};
	struct cpu_list local = {};
	int err = 0;

	if (strcmp(setting_of(evidence, "kind"), "nic") != 0 ||
	    profile_is_filtered(evidence->profile) || !find_busy_vectors(evidence, &vectors) ||
	    !vectors.count)
		return 0;
	if (parse_cpu_list(setting_of(evidence, "local_cpus"), &local) == -ENOMEM)
		err = -ENOMEM;
	if (!err)
		err = judge_vectors(rule, evidence, finding, &vectors, &local);
	vec_free(&local.has);
	return err;
}

/* clang-format off */
const struct rule nic_rules[] = {
	{ "checksum-offload-off", COST, checksum_is_off, NEEDS(CPU), .explains = "tso-off",
	  .threshold = 0.25 },
	{ "interrupt-placement", COST, misplaced, NEEDS(CPU),
	  .explains = "one-cpu interrupt-placement", .threshold = 0.25 },
	{},
};
/* clang-format on */
