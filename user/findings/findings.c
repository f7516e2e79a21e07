// SPDX-License-Identifier: BSD-2-Clause
#include "findings/findings.h"

#include <string.h>

#include "findings/known.h"
#include "findings/sockets.h"

/* Only the busiest subjects are examined, since each check goes through every sample. */
#define SUBJECTS_PER_MEASURE 16

const char *const severity_names[SEVERITIES] = { "problem", "cost" };

/* vm_tap_rules come first: each must replace its symptom before a cause replaces it. */
const struct rule *const rule_tables[] = {
	vm_tap_rules,	 burst_rules,	 cost_rules,	  drop_rules,	      label_rules,
	limit_rules,	 tc_rules,	 vm_rules,	  known_filter_rules, known_stack_rules,
	device_rules,	 nic_rules,	 conntrack_rules, ip_rules,	      table_rules,
	socket_rules,	 transfer_rules, path_rules,	  service_rules,      reader_rules,
	queue_rules,	 unread_rules,	 vm_ring_rules,	  vm_cpu_rules,	      vm_disk_rules,
	vm_memory_rules, NULL,
};

/* A subject that the rules look at, with its samples and those of nettrace's hooks. */
struct candidate {
	struct subject subject;
	uint64_t cpu, own;
	bool is_examined;
};

struct candidates {
	map(struct candidate) all; /* by root and pid */
};

/* The packets of all traced paths, but at least as many as were dropped. */
static uint64_t count_packets(const struct evidence *evidence)
{
	const struct profile *profile = evidence->profile;
	uint64_t packets = 0, drops = profile->series[MEASURE_DROPS].total;
	bool sends = profile->paths & 1U << PATH_ID_TX;

	vec_for_each(item, &evidence->measures[MEASURE_DROPS].items) {
		bool is_sent = item_direction(profile, item) == DIRECTION_OUT;

		sends |= is_sent;
		if (is_sent || sample_has_marker(profile, item->sample, FRAME_DEVICE))
			packets += item->value;
	}
	vec_for_each(interface, &profile->interfaces.values) {
		uint64_t in =
			evidence_seen(evidence, interface->packets, interface->unseen_packets);
		uint64_t out = evidence_seen(evidence, interface->tx_packets,
					     interface->unseen_tx_packets);

		packets += in == UNMEASURED ? 0 : in;
		packets += !sends || out == UNMEASURED ? 0 : out;
	}
	return packets > drops ? packets : drops;
}

/* An import may have the idle task's samples, which are no work. */
static void leave_idle_out(struct evidence *evidence)
{
	struct selection *cpu = &evidence->measures[MEASURE_CPU];
	size_t all = cpu->items.count;

	vec_keep(item, &cpu->items, item->stage != STAGE_IDLE);
	evidence->has_idle = cpu->items.count < all;
}

static int select_received(struct evidence *evidence)
{
	const struct selection *cpu = &evidence->measures[MEASURE_CPU];

	return selection_where(
		&evidence->received, item, cpu,
		!sample_label_in(cpu->profile, item->sample, LABEL_PATH, PATH_READ " " PATH_TX));
}

static uint64_t subject_total(const struct selection *selection, const struct subject *subject)
{
	uint64_t value = 0;

	vec_for_each(item, &selection->items)
		value += subject_has(subject, item) ? item->value : 0;
	return value;
}

/* A quiet subject past the busiest is no candidate, so it does not count as unexamined. */
static int gather_candidates(const struct evidence *evidence, struct candidates *candidates)
{
	const struct selection *cpu = &evidence->measures[MEASURE_CPU];
	struct subjects subjects = {};
	int err = 0;

	for (enum measure measure = 0; !err && measure < MEASURES; measure++) {
		err = digest_subjects(&evidence->measures[measure], &subjects);
		for (size_t i = 0; !err && i < subjects.all.count; i++) {
			const struct subject *subject = &subjects.all.at[i];
			uint32_t key[] = { subject->root, subject->pid };
			struct candidate *candidate;

			if (i >= SUBJECTS_PER_MEASURE && subject->value < MIN_EVENTS)
				break;
			candidate = map_put(&candidates->all, key, sizeof(key));
			if (!candidate)
				err = -ENOMEM;
			else if (i < SUBJECTS_PER_MEASURE && !candidate->is_examined)
				*candidate =
					(struct candidate){ *subject, subject_total(cpu, subject),
							    subject_own(cpu, subject), true };
		}
	}
	vec_free(&subjects.all);
	return err;
}

static bool can_check(const struct rule *rule, const struct profile *profile)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (rule->needs & 1U << measure && !profile->series[measure].present)
			return false;
	}
	return true;
}

/*
 * The first of the rule's measures that was paused, or else one that never is. The figures of a
 * rule about facts are those of the whole capture.
 */
static enum measure measure_of(const struct rule *rule, const struct profile *profile)
{
	for (enum measure measure = 0; rule->scope == FOR_SAMPLES && measure < MEASURES;
	     measure++) {
		if (rule->needs & 1U << measure && measure_paused_ns(profile, measure))
			return measure;
	}
	return MEASURE_CPU;
}

static void say_how_long(const struct evidence *evidence, struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	uint64_t ran = measure_ran_ns(profile, evidence->measure);

	if (ran == profile->duration_ns)
		return;
	add_figure(finding, "measured_ns", ran);
	say(finding, " That is for the %s s of %s in which -m %s ran.", timeline_seconds(ran).text,
	    timeline_seconds(profile->duration_ns).text,
	    measure_types[measure_shown_as(evidence->measure)].name);
	if (evidence->measure == MEASURE_DELAY)
		say(finding, " In between, it looked only for stalls of TCP servers.");
}

/* The stacks of the first measure that the rule needs. Of delay and delays, only delay has any. */
static void cite_rule(const struct rule *rule, const struct evidence *evidence,
		      struct citation *cited)
{
	cited->scope = *evidence->vm.text ? OF_VM : evidence->about.scope;
	cited->root = evidence->subject.root;
	cited->pid = evidence->subject.pid;
	cited->measure = rule->needs & NEEDS(DELAY) ? MEASURE_DELAY
			 : rule->needs		    ? (enum measure)__builtin_ctz(rule->needs)
						    : MEASURES;
	if (rule->scope != FOR_SAMPLES && rule->drops) {
		cited->measure = MEASURE_DROPS;
		cited->drops = rule->drops;
	}
	if (rule->stage)
		cite_label(cited, LABEL_STAGE, stage_name(rule->stage));
}

static int apply(const struct rule *rule, struct evidence *evidence, struct findings *findings)
{
	struct finding finding = { .id = rule->id,
				   .severity = rule->severity,
				   .explains = rule->explains,
				   .is_host_wide = rule->scope == FOR_HOST };
	int err;

	if (rule->advice)
		advise(&finding, "%s", rule->advice);
	evidence->measure = measure_of(rule, evidence->profile);
	evidence->all_packets = evidence->packets[evidence->measure == MEASURE_DROPS];
	cite_rule(rule, evidence, &finding.cited);
	evidence->cited = &finding.cited;
	err = rule->check(rule, evidence, &finding);
	evidence->cited = NULL;
	if (err || !*finding.text)
		return err;
	say_how_long(evidence, &finding);
	localise_advice(evidence, &finding);
	text_copy(finding.subject, sizeof(finding.subject), evidence->about.subject);
	if (evidence->subject.pid != NO_LABEL) {
		finding.vm = evidence->subject.pid;
		add_figure(&finding, "pid", finding.vm);
	}
	/* A name that was cut to fit may end in half a UTF-8 character. */
	text_clean(finding.subject);
	text_clean(finding.text);
	text_clean(finding.advice);
	return vec_add(findings, finding);
}

static int apply_all(enum rule_scope scope, struct evidence *evidence, struct findings *findings)
{
	int err = 0;

	for (const struct rule *const *table = rule_tables; *table; table++) {
		for (const struct rule *rule = *table; !err && rule->id; rule++) {
			if (rule->scope == scope && can_check(rule, evidence->profile))
				err = apply(rule, evidence, findings);
		}
	}
	return err;
}

static int examine(const struct candidate *candidate, enum rule_scope scope,
		   struct evidence *evidence, struct findings *findings)
{
	char name[sizeof(findings->at->subject)];

	text_copy(name, sizeof(name), subject_name(evidence->profile, &candidate->subject));
	evidence->about = (struct about){ OF_INTERFACE, name, "" };
	evidence->subject = candidate->subject;
	evidence->cpu = candidate->cpu;
	evidence->own = candidate->own;
	text_copy(evidence->name, sizeof(evidence->name),
		  evidence->subject.root == EVERY_ROOT ? "this profile" : name);
	evidence->vm.text[0] = '\0';
	if (evidence->subject.pid != NO_LABEL)
		evidence->vm = vm_fact_subject(name, evidence->subject.pid);
	if (scope == FOR_SAMPLES && known_costs_sum(evidence, rule_tables))
		return -ENOMEM;
	return apply_all(scope, evidence, findings);
}

static int examine_vms(const struct candidates *candidates, struct evidence *evidence,
		       struct findings *findings)
{
	int err = 0;

	vec_for_each(vm, &evidence->profile->vms) {
		uint32_t key[] = { vm->root, vm->pid };
		const struct candidate *busy = map_get(&candidates->all, key, sizeof(key));
		struct candidate quiet = { .subject = { .root = vm->root, .pid = vm->pid } };

		if (!err && !vm->is_server)
			err = examine(busy && busy->is_examined ? busy : &quiet, FOR_VM, evidence,
				      findings);
	}
	return err;
}

static int examine_facts(struct evidence *evidence, struct findings *findings)
{
	struct intern seen = {};
	int err = 0;

	evidence->subject = (struct subject){ .root = EVERY_ROOT, .pid = NO_LABEL };
	evidence->cpu = evidence->all_cpu;
	evidence->own = 0;
	evidence->vm.text[0] = '\0';
	for_each_fact(fact, evidence->profile) {
		char key[1 + sizeof(findings->at->subject)] = { (char)(FOR_HOST +
								       fact.about.scope) };

		text_copy(key + 1, sizeof(key) - 1, fact.about.subject);
		if (err || fact.about.scope == OF_VM || intern_find(&seen, key, strlen(key)) >= 0)
			continue;
		evidence->about = (struct about){ fact.about.scope, key + 1, "" };
		text_copy(evidence->name, sizeof(evidence->name), key + 1);
		err = intern_add(&seen, key, strlen(key)) < 0
			      ? -ENOMEM
			      : apply_all(key[0], evidence, findings);
	}
	intern_free(&seen);
	return err;
}

static bool is_same_subject(const struct finding *a, const struct finding *b)
{
	return !strcmp(a->subject, b->subject) && (!a->vm || !b->vm || a->vm == b->vm);
}

static bool is_on_its_tap(const struct profile *profile, const struct finding *cause,
			  const struct finding *symptom)
{
	struct vm_fact_subject vm = vm_fact_subject(cause->subject, cause->vm);
	char item[sizeof(ITEM_TAP) + sizeof(symptom->subject)];

	snprintf(item, sizeof(item), ITEM_TAP "%s", symptom->subject);
	return cause->vm &&
	       profile_fact(profile, (struct about){ OF_VM, vm.text, item }, "kind").name;
}

static bool explains(const struct profile *profile, const struct finding *cause,
		     const struct finding *symptom)
{
	return cause != symptom && cause->explains && text_in_list(symptom->id, cause->explains) &&
	       (cause->is_host_wide || is_same_subject(cause, symptom) ||
		is_on_its_tap(profile, cause, symptom) ||
		!strcmp(cause->subject, namespace_of(profile, symptom->subject)));
}

/* A cause takes its symptoms' place, and the greatest of their weights. */
static void drop_symptoms(const struct profile *profile, struct findings *findings)
{
	vec_for_each(cause, findings) {
		vec_for_each(symptom, findings) {
			if (!*cause->text || !explains(profile, cause, symptom))
				continue;
			cause->weight =
				symptom->weight > cause->weight ? symptom->weight : cause->weight;
			symptom->text[0] = '\0';
		}
	}
	vec_keep(finding, findings, *finding->text);
}

int findings_make(struct profile *profile, struct findings *findings)
{
	struct evidence evidence = { .profile = profile };
	struct candidates candidates = {};
	int err = 0;

	findings->count = findings->unexamined = 0;
	for (enum measure measure = 0; !err && measure < MEASURES; measure++)
		err = selection_make_without_own(&evidence.measures[measure], profile,
						 &view_unfiltered, measure);
	leave_idle_out(&evidence);
	if (!err)
		err = select_received(&evidence);
	if (!err)
		err = services_index(&evidence);
	if (!err)
		err = gather_candidates(&evidence, &candidates);
	vec_for_each(item, &evidence.measures[MEASURE_CPU].items)
		evidence.all_cpu += item->value;
	evidence.packets[false] = count_packets(&evidence);
	evidence.measure = MEASURE_DROPS;
	evidence.packets[true] = count_packets(&evidence);
	vec_for_each(candidate, &candidates.all.values) {
		findings->unexamined += !candidate->is_examined;
		if (!err && candidate->is_examined)
			err = examine(candidate, FOR_SAMPLES, &evidence, findings);
	}
	if (!err)
		err = examine_vms(&candidates, &evidence, findings);
	if (!err)
		err = examine_facts(&evidence, findings);
	drop_symptoms(profile, findings);
	vec_sort(findings, compare_findings);
	findings->left_out = findings->count > MAX_FINDINGS ? findings->count - MAX_FINDINGS : 0;
	findings->count -= findings->left_out;

	for (enum measure measure = 0; measure < MEASURES; measure++)
		selection_free(&evidence.measures[measure]);
	selection_free(&evidence.received);
	stages_free(&evidence.stages);
	vec_free(&evidence.services.all);
	map_free(&evidence.services.last);
	known_costs_free(&evidence.known);
	vec_free(&evidence.rows.all);
	map_free(&candidates.all);
	return err;
}

void findings_free(struct findings *findings)
{
	vec_free(findings);
}
