// SPDX-License-Identifier: BSD-2-Clause
#include "findings/known.h"

#include <inttypes.h>
#include <string.h>

/* What these call is not their callers' cost: interrupts, and the rules of a nested hook. */
#define OTHER_WORK                                                                                 \
	"asm_* common_interrupt do_IRQ el0_interrupt el1_interrupt el1_irq do_softirq* "           \
	"__do_softirq handle_softirqs net_rx_action nft_do_chain* ipt_do_table ip6t_do_table "     \
	"arpt_do_table"
/* A sample in one of these is its caller's own time. */
#define GLUE                                                                                       \
	"srso_* its_* __x86_indirect_* __x86_return_thunk __rcu_read_* __fentry__ memcmp bcmp "    \
	"__pi_memcmp __pi___x86_*"

struct match {
	const struct rule *rule; /* or NULL */
	const char *function;
};

static bool lists(const char *list, const char *function)
{
	return list && text_in_list(function, list);
}

static struct known_frame describe(const struct rule *const *tables, const char *name)
{
	struct known_frame frame = { .is_described = true,
				     .is_other_work = lists(OTHER_WORK, name),
				     .is_glue = lists(GLUE, name) };

	for (; *tables && !frame.first; tables++) {
		for (const struct rule *rule = *tables; rule->id && !frame.first; rule++) {
			if (lists(rule->known.own, name) || lists(rule->known.total, name))
				frame.first = rule;
		}
	}
	return frame;
}

static int describe_stack(struct evidence *evidence, const struct rule *const *tables,
			  const struct item *item)
{
	const struct profile *profile = evidence->profile;
	typeof(evidence->known.frames) *cache = &evidence->known.frames;
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, item->sample->stack, &depth);

	for (size_t i = 0; i < depth; i++) {
		uint32_t frame = frames[i];

		if (frame >= cache->count && !vec_extend(cache, frame + 1 - cache->count))
			return -ENOMEM;
		/* An import may call a kernel function FRAME_USER. */
		if (!cache->at[frame].is_described &&
		    (profile->imported || profile_frame_kind(profile, frame) != FRAME_USER))
			cache->at[frame] = describe(tables, profile_frame_name(profile, frame));
	}
	return 0;
}

/* Whether the row's function, @back frames from the leaf, is where the row wants it. */
static bool fits(const struct rule *rule, const struct profile *profile, const struct item *item,
		 size_t back)
{
	const struct known_cost *known = &rule->known;

	if ((rule->stage && rule->stage != item->stage) ||
	    (known->unless && sample_has_frame(profile, item->sample, known->unless)))
		return false;
	if (!known->caller)
		return true;
	do
		back++;
	while (text_in_list(sample_frame(profile, item->sample, back), LOCKING));
	return text_in_list(sample_frame(profile, item->sample, back), known->caller);
}

/* Rows that share a function, and differ in its caller, follow each other in one table. */
static const struct rule *row_of(const struct rule *first, const struct profile *profile,
				 const struct item *item, size_t back, bool is_leaf)
{
	const char *function = sample_frame(profile, item->sample, back);

	for (const struct rule *rule = first; rule->id; rule++) {
		bool is_total = lists(rule->known.total, function);

		if (!is_total && !lists(rule->known.own, function))
			break;
		if ((is_total || is_leaf) && fits(rule, profile, item, back))
			return rule;
	}
	return NULL;
}

/* A guest's functions have the names of the host's, but the advice would not be for the host. */
static struct match match_of(const struct evidence *evidence, const struct item *item)
{
	const struct profile *profile = evidence->profile;
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, item->sample->stack, &depth);
	bool is_leaf = true;

	for (size_t back = 0; item->stage != STAGE_GUEST && back < depth; back++) {
		const struct known_frame *frame =
			&evidence->known.frames.at[frames[depth - 1 - back]];
		const struct rule *rule =
			frame->first ? row_of(frame->first, profile, item, back, is_leaf) : NULL;

		if (rule)
			return (struct match){ rule, sample_frame(profile, item->sample, back) };
		if (frame->is_other_work)
			break;
		is_leaf &= frame->is_glue;
	}
	return (struct match){};
}

/* A part of a capture keeps only the settings, which are too little for a rule about facts. */
bool has_facts(const struct profile *profile)
{
	for_each_fact(fact, profile) {
		if (fact.kind != FACT_SETTING)
			return true;
	}
	return false;
}

/* Whether @fact is of the subject's namespace or of the host, and of the kind that @wanted is. */
static bool is_beside(const struct evidence *evidence, const struct known_fact *wanted,
		      const struct fact *fact)
{
	const char *subject = wanted->scope == OF_HOST
				      ? SUBJECT_HOST
				      : namespace_of(evidence->profile, evidence->about.subject);

	return fact->about.scope == wanted->scope && fact->kind == wanted->kind &&
	       !strcmp(fact->about.item, wanted->item ? wanted->item : "") &&
	       !strcmp(fact->about.subject, subject);
}

/*
 * A counter that stood still has no fact, so another counter's rise shows that it was read.
 * --follow charges an interface with work in other namespaces, of which its own says nothing.
 */
static bool is_contradicted(const struct evidence *evidence, const struct known_fact *wanted)
{
	bool is_read = false;
	uint64_t sum = 0;

	if (!wanted->names || (wanted->scope == OF_NAMESPACE && evidence->profile->follow))
		return false;
	for_each_fact(fact, evidence->profile) {
		if (!is_beside(evidence, wanted, &fact))
			continue;
		is_read |= fact.kind == FACT_RISE;
		if (!lists(wanted->names, fact.name))
			continue;
		if (wanted->values && !lists(wanted->values, fact.text))
			return true;
		is_read = true;
		sum += fact.value;
	}
	return is_read && sum < wanted->least;
}

/* Rises add up to the figure "count", but levels do not: it is the first one that the row lists. */
static void quote(const struct evidence *evidence, const struct known_fact *wanted,
		  struct finding *finding)
{
	uint64_t count = 0;

	for_each_fact(fact, evidence->profile) {
		if (!lists(wanted->names, fact.name) || !is_beside(evidence, wanted, &fact))
			continue;
		say(finding, " %s%s%s ", fact.about.item, *fact.about.item ? " " : "", fact.name);
		if (fact.kind == FACT_SETTING)
			say(finding, "is %.64s.", fact.text);
		else
			say(finding, "%s %" PRIu64 ".", fact.kind == FACT_RISE ? "rose by" : "is",
			    fact.value);
		if (fact.kind == FACT_RISE || text_starts(wanted->names, fact.name))
			count += fact.value;
	}
	if (count)
		add_figure(finding, "count", count);
}

static bool is_found(const struct evidence *evidence, const struct known_sum *sum)
{
	const struct known_cost *known = &sum->rule->known;

	return evidence_share(evidence, sum->samples) >= sum->rule->threshold &&
	       !(known->without_facts && has_facts(evidence->profile)) &&
	       !is_contradicted(evidence, &known->fact);
}

static struct known_sum *sum_of(const struct evidence *evidence, const struct rule *rule)
{
	return vec_find(sum, &evidence->known.sums, sum->rule == rule);
}

int known_costs_sum(struct evidence *evidence, const struct rule *const *tables)
{
	typeof(evidence->known.sums) *sums = &evidence->known.sums;

	sums->count = 0;
	for_each_item(item, evidence, MEASURE_CPU) {
		const struct rule *rule;
		struct known_sum *sum;

		if (describe_stack(evidence, tables, item))
			return -ENOMEM;
		rule = match_of(evidence, item).rule;
		if (!rule)
			continue;
		sum = sum_of(evidence, rule);
		if (sum)
			sum->samples += item->value;
		else if (vec_add(sums, ((struct known_sum){ rule, item->value })))
			return -ENOMEM;
	}
	vec_keep(sum, sums, is_found(evidence, sum));
	return 0;
}

uint64_t known_part(const struct evidence *evidence, const struct item *item)
{
	return evidence->known.sums.count && sum_of(evidence, match_of(evidence, item).rule)
		       ? item->value
		       : 0;
}

int known_cost(const struct rule *rule, struct evidence *evidence, struct finding *finding)
{
	const char *function = "";
	struct cost cost = {};
	uint64_t most = 0;
	uint32_t rules;
	int err;

	if (!sum_of(evidence, rule))
		return 0;
	for_each_item(item, evidence, MEASURE_CPU) {
		struct match match = match_of(evidence, item);

		if (!match.rule || match.rule != rule)
			continue;
		cost_add(&cost, evidence, item);
		if (item->value > most) {
			most = item->value;
			function = match.function;
		}
	}
	err = report_cost(evidence, finding, rule->verdict, &cost);
	say(finding, " The function is %.100s.", function);
	cite_function(&finding->cited, function);
	quote(evidence, &rule->known.fact, finding);
	return err || !rule->known.names_chain
		       ? err
		       : report_chain(evidence, MEASURE_CPU, finding, &rules);
}

void known_costs_free(struct known_costs *known)
{
	vec_free(&known->frames);
	vec_free(&known->sums);
}
