// SPDX-License-Identifier: BSD-2-Clause
/* Findings about what uses the CPU time up. A threshold is a share of the subject's samples. */
#include <inttypes.h>

#include "findings/known.h"

#define TCP_FUNCTIONS "tcp_* __tcp_*"
/* The mean packet of bulk traffic, in bytes. Above a jumbo frame, GRO or TSO is at work. */
#define MIN_BULK_SIZE 1000
#define MAX_BULK_SIZE 9216

/* A chain with fewer rules gains little from a set. */
#define LONG_CHAIN 20

#define SHORTEN_CHAIN                                                                              \
	"turn the long chain into one lookup: in a set to filter, or in a map for NAT, as "        \
	"kube-proxy's nftables mode does. Moving busy rules up helps too, but changes the "        \
	"verdict where rules overlap. --by chain,rule has them all."
#define SEE_SHORT_CHAINS                                                                           \
	"see with --by chain,rule whether the time is in one dear rule, or in many short chains "  \
	"that each packet passes."
#define USE_FLOWTABLE                                                                              \
	"this host does NAT or routes, so keep its connections tracked. If it forwards them, an "  \
	"nftables flowtable lets established ones skip conntrack's lookup. They then skip every "  \
	"rule and counter after ingress too."

static int dear_stage(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	struct cost cost = {};
	uint64_t known = 0;

	for_each_item(item, evidence, MEASURE_CPU) {
		if (item->stage != rule->stage)
			continue;
		cost_add(&cost, evidence, item);
		known += known_part(evidence, item);
	}
	if (evidence_share(evidence, cost.all) < rule->threshold ||
	    is_mostly_known(known, cost.all))
		return 0;
	return report_cost(evidence, finding, rule->verdict, &cost);
}

static int dear_firewall(const struct rule *rule, struct evidence *evidence,
			 struct finding *finding)
{
	int err = dear_stage(rule, evidence, finding);
	uint32_t rules;

	if (err || !*finding->text)
		return err;
	err = report_chain(evidence, MEASURE_CPU, finding, &rules);
	if (rules)
		advise(finding, rules >= LONG_CHAIN ? SHORTEN_CHAIN : SEE_SHORT_CHAINS);
	return err;
}

/* NAT on any interface counts, since a connection's two directions come in by different ones. */
static int dear_conntrack(const struct rule *rule, struct evidence *evidence,
			  struct finding *finding)
{
	int err = dear_stage(rule, evidence, finding);

	if (err || !*finding->text)
		return err;
	/* NAT can be too cheap to be in any sample. */
	if (evidence_fact(evidence, OF_NAMESPACE, "", "IpForwDatagrams").value)
		advise(finding, USE_FLOWTABLE);
	vec_for_each(item, &evidence->measures[MEASURE_CPU].items) {
		if (sample_has_frame(evidence->profile, item->sample, "nf_nat_* __nf_nat_*")) {
			advise(finding, USE_FLOWTABLE);
			break;
		}
	}
	return 0;
}

/* The counters tell that the traffic is bulk, and the samples that it is TCP. */
static int offload_is_off(const struct rule *rule, struct evidence *evidence,
			  struct finding *finding, enum direction direction, uint64_t bytes)
{
	struct workload workload = evidence_workload(evidence, direction);
	uint64_t value = 0, size;

	if (bytes == UNMEASURED || workload.count == UNMEASURED || workload.count < MIN_WORKLOAD ||
	    workload.unsure)
		return 0;
	size = bytes / workload.count;
	if (size < MIN_BULK_SIZE || size > MAX_BULK_SIZE)
		return 0;
	for_each_item(item, evidence, MEASURE_CPU) {
		if (item_direction(evidence->profile, item) == direction &&
		    sample_has_frame(evidence->profile, item->sample, TCP_FUNCTIONS))
			value += item->value;
	}
	if (evidence_share(evidence, value) < rule->threshold)
		return 0;
	add_share(finding, evidence, value);
	add_figure(finding, "packet_bytes", size);
	cite_functions(&finding->cited, TCP_FUNCTIONS);
	return report(finding, weigh_cost(evidence, value),
		      "%s: %s %s packets of %" PRIu64
		      " bytes on average, and TCP's work on them takes %.0f%% of its CPU time.",
		      rule->verdict, evidence->name,
		      direction == DIRECTION_OUT ? "sends" : "receives", size,
		      100 * evidence_share(evidence, value));
}

static int gro_is_off(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct profile_interface *interface = evidence_interface(evidence);

	return interface && interface->gro_is_off && !interface->gro_skips_tcp
		       ? offload_is_off(rule, evidence, finding, DIRECTION_IN, interface->bytes)
		       : 0;
}

static int tso_is_off(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct profile_interface *interface = evidence_interface(evidence);

	return interface && interface->tso_is_off
		       ? offload_is_off(rule, evidence, finding, DIRECTION_OUT, interface->tx_bytes)
		       : 0;
}

/* Tail calls spread one datapath over many programs, so the threshold is for all together. */
static int dear_program(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	struct stage_walk dearest = {};
	map(struct cost) programs = {};
	struct cost most = {};
	uint64_t all = 0, known = 0;
	char verdict[160];
	const char *name;
	int err = 0;

	for_each_item(item, evidence, MEASURE_CPU) {
		struct stage_walk walk;
		struct cost *cost;
		uint32_t key[2];

		if (!item->in_program)
			continue;
		walk = stages_walk(&evidence->stages, evidence->profile, item->sample);
		key[0] = walk.program;
		key[1] = walk.stage;
		cost = map_put(&programs, key, sizeof(key));
		if (!cost) {
			err = -ENOMEM;
			break;
		}
		all += item->value;
		known += known_part(evidence, item);
		cost_add(cost, evidence, item);
		if (cost->all > most.all) {
			most = *cost;
			dearest = walk;
		}
	}
	map_free(&programs);
	if (err || evidence_share(evidence, all) < rule->threshold || is_mostly_known(known, all))
		return err;

	name = bpf_program_name(profile_frame_name(evidence->profile, dearest.program));
	snprintf(verdict, sizeof(verdict), "The BPF program %.100s, in the stage %s, is dear",
		 name ? name : "that the kernel interprets", stage_name(dearest.stage));
	err = report_cost(evidence, finding, verdict, &most);
	cite_function(&finding->cited, profile_frame_name(evidence->profile, dearest.program));
	if (all - most.all > evidence->cpu / 100)
		say(finding, " All BPF programs together take %.0f%%.",
		    100.0 * all / evidence->cpu);
	finding->weight = weigh_cost(evidence, all);
	return err;
}

enum spinning {
	NOT_LOOKED_UP,
	DOES_NOT_SPIN,
	SPINS,
};

/* Every sample is asked, so @by_frame keeps the enum spinning of each frame. */
static bool is_spinning(const struct profile *profile, const struct sample *sample,
			uint8_t *by_frame)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	while (depth--) {
		uint8_t *known = &by_frame[frames[depth]];

		if (*known == NOT_LOOKED_UP)
			*known = text_in_list(profile_frame_name(profile, frames[depth]), SPINNING)
					 ? SPINS
					 : DOES_NOT_SPIN;
		if (*known == SPINS)
			return true;
	}
	return false;
}

/* Names the function that asked for the lock in the heaviest stack. */
static int contention(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const struct item *heaviest = NULL;
	uint64_t value = 0, known = 0;
	uint8_t *by_frame = calloc(intern_count(&evidence->profile->frames) + 1, 1);
	size_t back = 0;

	if (!by_frame)
		return -ENOMEM;
	for_each_item(item, evidence, MEASURE_CPU) {
		if (!is_spinning(evidence->profile, item->sample, by_frame))
			continue;
		value += item->value;
		known += known_part(evidence, item);
		heaviest = !heaviest || item->value > heaviest->value ? item : heaviest;
	}
	free(by_frame);
	if (!heaviest || evidence_share(evidence, value) < rule->threshold ||
	    is_mostly_known(known, value))
		return 0;
	while (text_in_list(sample_frame(evidence->profile, heaviest->sample, back), LOCKING))
		back++;
	add_share(finding, evidence, value);
	cite_functions(&finding->cited, SPINNING);
	return report(
		finding, weigh_cost(evidence, value),
		"Lock contention: %.0f%% of the CPU time of %s is spent spinning, most of all in %.100s.",
		100 * evidence_share(evidence, value), evidence->name,
		sample_frame(evidence->profile, heaviest->sample, back));
}

/* clang-format off */
const struct rule cost_rules[] = {
	{ "netfilter-cost", COST, dear_firewall, NEEDS(CPU),
	  .stage = STAGE_NETFILTER, .threshold = 0.3, .verdict = "Netfilter dominates",
	  .advice = "list the rules with `nft list ruleset` and `iptables-save -c`. Where a "
		    "packet passes many, one lookup in a set or a map can do their work." },
	{ "conntrack-cost", COST, dear_conntrack, NEEDS(CPU),
	  .stage = STAGE_CONNTRACK, .threshold = 0.3,
	  .verdict = "Conntrack dominates",
	  .advice = "only traffic that needs no NAT and no rule on its state can be exempted, "
		    "with notrack in both directions. First accept it by a rule of its own, "
		    "since it will no longer be established." },
	{ "raw-sockets", COST, dear_stage, NEEDS(CPU),
	  .stage = STAGE_RAW, .threshold = 0.25,
	  .verdict = "Raw or packet sockets dominate",
	  .advice = "find them with `ss -w -0 -ap`, and close those not needed: every packet is "
		    "offered to each. DHCP, LLDP and routing daemons need theirs." },
	{ "iommu-cost", COST, dear_stage, NEEDS(CPU),
	  .stage = STAGE_IOMMU, .threshold = 0.15, .verdict = "The IOMMU is dear",
	  .advice = "read /sys/kernel/iommu_groups/*/type. If it is DMA, iommu.strict=0 batches "
		    "the flushes. If it is DMA-FQ, only iommu.passthrough=1 is cheaper. Each "
		    "takes a reboot, and weakens the protection from every device." },
	{ "halt-polling", COST, dear_stage, NEEDS(CPU),
	  .stage = STAGE_HALT_POLL, .threshold = 0.25,
	  .verdict = "Halt polling burns CPU",
	  .advice = "lower /sys/module/kvm/parameters/halt_poll_ns, if that CPU time matters: "
		    "polling gives way to other tasks. It is one setting for the host, so every "
		    "VM then wakes more slowly." },
	{ "gro-off", COST, gro_is_off, NEEDS(CPU),
	  .threshold = 0.25, .verdict = "GRO is off under bulk TCP",
	  .advice = "turn it on with `ethtool -K DEVICE gro on`, so that the stack handles many "
		    "segments at once. It may be off to avoid a driver's fault, and some "
		    "drivers reset the link for the change." },
	{ "tso-off", COST, tso_is_off, NEEDS(CPU),
	  .threshold = 0.25, .verdict = "TSO is off under bulk TCP",
	  .advice = "turn it on, with the offloads that it needs: `ethtool -K DEVICE tx on sg "
		    "on tso on`. They may be off to avoid a NIC's fault, and some drivers reset "
		    "the link for the change." },
	{ "bpf-program-cost", COST, dear_program, NEEDS(CPU),
	  .threshold = 0.25,
	  .advice = "find its owner with `bpftool net` and `bpftool prog`. --focus with its name "
		    "shows the helpers and maps that it spends the time in." },
	{ "lock-contention", COST, contention, NEEDS(CPU),
	  .threshold = 0.15,
	  .advice = "see what the CPUs share there with --callers, and give each its own: a "
		    "socket, a queue or a rule." },
	{},
};
/* clang-format on */
